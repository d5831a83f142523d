"""A decision in plain sentences, made from its reason code. Nothing here measures or decides."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real

import numpy as np
from scipy import sparse

from ..resampling._evaluation import Candidate
from ..significance import _wording as verdicts
from ..utils._pipelines import last_step, preprocessing_of
from ..utils._summary import Report
from ..utils._typing import Array, Estimator
from ..utils._warnings import listed, warn
from ._choice import UNTESTED, Decision
from ._trials import Trial, Trials

MAX_ROWS_SHOWN = 15
# One column decides the distances if it varies this many times as much as all others together.
DOMINANT = 10
COLUMNS = {
    "k": ("k", "d"),
    "rank": ("rank", "d"),
    "score": ("score", ".2f"),
    "quality": ("quality", ".2f"),
    "n_clusters": ("clusters", "d"),
    "noise_share": ("noise", ".0%"),
    "stability": ("stability", ".2f"),
    "silhouette": ("silhouette", ".2f"),
    "separated": ("separated", ""),
    "params": ("candidate", ""),
}
REASONS = verdicts.REASONS | {
    "close_rival": "Another number of clusters, which is separated too, does nearly as well.",
    "too_many": "Even the coarsest candidate cuts clusters into pieces, so try fewer clusters.",
    "too_few": "The largest k is taken, because the data has still more clusters. Try larger ones.",
    "untested": "No candidate makes two or more clusters, so nothing was tested. Try others.",
    "too_small": "Every candidate has a cluster below min_cluster_share, so nothing was tested.",
    "all_one": "Every candidate puts nearly all rows in one cluster, so the grid misses.",
    "all_crumbs": "Every candidate gives only noise or tiny clusters, so the grid misses.",
}
# Which way each parameter must move to make clusters coarser.
COARSER = {
    **dict.fromkeys(["eps", "max_eps", "bandwidth", "threshold", "distance_threshold"], "larger"),
    **dict.fromkeys(["resolution", "preference"], "smaller"),
    # In density clusterers these decide first of all how many rows are noise.
    **dict.fromkeys(["min_samples", "min_cluster_size"], "smaller"),
}


def finding_and_reason(decision: Decision, params: Sequence[Candidate]) -> tuple[str, str]:
    """What a selector or a search says of the data, and why."""
    code, reason = decision.reason, REASONS[decision.reason]
    if code in ("all_one", "all_crumbs"):
        reason += _direction(code, params)
    if code in UNTESTED or decision.winner is None:
        return "The candidates say nothing about the data.", reason
    if code == "too_few":
        return "The data has more clusters than the largest candidate.", reason
    k = decision.winner.evaluation.n_clusters
    return verdicts.FINDINGS[decision.verdict.structure].format(k=k), reason


def methods_of(field: Trials, trials: list[Trial], decision: Decision) -> str:
    """A paragraph for a paper."""
    winner, fitters = decision.winner, (one.engine.fitter for one in field.all_series)
    series = trials[winner.at if winner else 0].series
    kinds = dict.fromkeys(type(last_step(one.estimator)).__name__ for one in fitters)
    n_samples = max(one.merit.evaluation.n_resamples for one in trials)
    how = (
        f"{len(trials)} candidates ({listed(kinds)}) were each fitted on up to {n_samples} samples "
        f"of {series.engine.sample_size:,} rows. They were ranked by a vote, in which stable and "
        "well-parted candidates count most."
    )
    if winner:
        kind, k = type(last_step(winner.final.model)).__name__, winner.evaluation.n_clusters
        how += f" The best, {kind} with {k} clusters, was fitted on all rows and tested."
    n_rows, seed = len(series.tested.independent), field.plan.user_seed
    return verdicts.methods_text(how, decision.verdict, series.cloud, n_rows, seed)


def advice_on(field: Trials, decision: Decision) -> list[str]:
    """What could have hidden clusters, of the things that the user has not seen to."""
    if decision.verdict.structure != "none" or decision.reason in UNTESTED:
        return []
    advice, rows = [], field.all_series[0].engine.rows
    X = rows.geometry.coordinates
    if rows.geometry.points is not None and not sparse.issparse(X) and X.shape[1] > 1:
        variances = np.var(X[rows.kept] / (np.abs(X).max() or 1), axis=0)
        if variances.max() > DOMINANT * (variances.sum() - variances.max()):
            advice.append(
                "One column varies far more than the rest, and so decides the distances. If you "
                "expected clusters, put the columns on one scale, as TableEncoder does."
            )
    is_prepared = bool(preprocessing_of(rows.estimator))
    if rows.geometry.points is not None and X.shape[1] > len(rows) and not is_prepared:
        advice.append("Among so many columns, noise can bury clusters. SelectCorrelated drops it.")
    if all(one.engine.fitter.is_round for one in field.all_series):
        advice.append(
            "Only round clusters were sought. The default search also finds other shapes."
        )
    return advice


def warn_of(field: Trials, trials: list[Trial], decision: Decision, n_delivered: int) -> None:
    """Warn where the candidates, or too few groups, may be to blame for the answer."""
    winner, is_none = decision.winner, decision.verdict.structure == "none"
    if decision.reason in UNTESTED[1:]:
        warn(finding_and_reason(decision, field.params)[1])
    elif is_none:
        verdicts.warn_if_few_groups(field.all_series[0].engine.rows)
    if is_none and n_delivered > 1 and not field.proposal.allows_one:
        warn(
            "The data does not support any of the candidates: it shows no clusters. "
            f"k={n_delivered} is used because 1 is not among them."
        )
    if winner and not is_none:
        tied = np.flatnonzero(np.isclose(decision.score, decision.score[winner.at]))
        edges = {
            at: list(
                _edges(
                    field.params[trials[at].place],
                    field.proposal.params,
                    trials[at].series.engine.fitter.count_name,
                )
            )
            for at in tied.tolist()
        }
        for message in edges[winner.at] if all(edges.values()) else ():
            warn(message)


def selector_report(selector: Estimator) -> Report:
    """The finding, the choice, its rivals, its weak spots, and advice."""
    results, k = selector.results_, selector.n_clusters_
    supported = results["k"][results["supported"]][0]
    sentences = [f"The choice is k = {k}."]
    if supported != k:
        sentences = [f"That is said of k = {supported}. By the rule, the choice is k = {k}."]
    elif len(results["k"]) > 1 and selector.structure_ != "none":
        runner_up = np.argsort(results["rank"])[1]
        sentences.append(f"The runner-up is k = {results['k'][runner_up]}.")
        sentences += _why_not(selector, runner_up)
    others = [f"labels_at({level})" for level in selector.levels_ if level != k]
    closing = [describe_dropped(selector.dropped_)] if selector.dropped_ else []
    if others and selector.verdict_ != "range_too_small":
        closing.append(f"If you expect nested classes, look at {' and '.join(others)} too.")
    shown = {name: v for name, v in results.items() if name not in ("n_clusters", "noise_share")}
    return _report(selector, sentences, closing, shown)


def search_report(search: Estimator) -> Report:
    """The finding, the winner and its lead, its weak spots, and the best rows of the table."""
    results, best = search.results_, search.best_index_
    names, order = np.array(list(map(describe, results["params"]))), np.argsort(results["rank"])
    sentences, scores = ["All rows get one label."], results["score"]
    if search.n_clusters_ > 1:
        sentences = [f"The best candidate is {names[best]}: {search.n_clusters_} clusters."]
        # The rival of interest is another clusterer, if the search has one.
        kinds = np.array([_clusterers(params) for params in results["params"]])
        fitted = order[~np.isnan(scores[order])]
        for rival in [*fitted[kinds[fitted] != kinds[best]], *fitted[1:]][:1]:
            own, theirs = f"{scores[best]:.2f}", f"{scores[rival]:.2f}"
            verb = "ties with" if own == theirs else "beats"
            sentences.append(f"It {verb} {names[rival]}, with a score of {own} against {theirs}.")
            sentences += _why_not(search, rival)
        finer = order[(results["separated"] & (results["n_clusters"] > search.n_clusters_))[order]]
        sentences += [
            f"{names[at]} finds {results['n_clusters'][at]} clusters that are separated too, so "
            f"look at labels_at({at})."
            for at in finer[:1]
        ]
    closing = [describe_failures(results["params"], search.dropped_)] if search.dropped_ else []
    shown = {name: v[order[:MAX_ROWS_SHOWN]] for name, v in (results | {"params": names}).items()}
    return _report(search, sentences, closing, shown)


def cluster_names(fitted: Estimator) -> Array:
    """The labels of the chosen clusters, in the order of `cluster_stability_`."""
    return np.unique(fitted.labels_)[-fitted.n_clusters_ :]


def describe_dropped(dropped: Mapping[int, str]) -> str:
    """The k that could not be fitted, with the first reason."""
    first = min(dropped)
    return f"Dropped k = {listed(sorted(dropped))}. At k = {first}: {dropped[first].rstrip('.')}."


def describe(params: Candidate) -> str:
    """A candidate in a few words."""
    settings = (
        f"{name}={v:.3g}" if isinstance(v, float) else f"{name}={v}" for name, v in params.items()
    )
    return " ".join(", ".join(settings).replace("estimator=", "").split()) or "the estimator"


def describe_failures(params: Sequence[Candidate], dropped: Mapping[int, str]) -> str:
    """How many candidates could not be fitted, with the first reason."""
    first = min(dropped)
    return (
        f"Dropped {len(dropped)} of {len(params)} candidates. For {describe(params[first])}: "
        f"{dropped[first].rstrip('.')}."
    )


def _edges(best: Candidate, grid: Sequence[Candidate], count_name: str | None) -> Iterator[str]:
    """For each number of the winner that is the least or the most of three or more in the grid."""
    for name, value in best.items():
        values = sorted({one[name] for one in grid if _is_number(one.get(name))})
        is_floor = name == count_name and value <= 2
        if name.endswith("random_state") or len(values) < 3 or not _is_number(value) or is_floor:
            continue
        for end, way in (values[0], "smaller"), (values[-1], "larger"):
            if value == end:
                yield (
                    f"The best {describe({name: value})} lies at the edge of the values that were "
                    f"tried, so a {way} one may be better still."
                )


def _report(fitted: Estimator, choice: list[str], closing: list[str], table: dict) -> Report:
    tests = verdicts.describe_tests(fitted.p_value_, fitted.cloud_p_value_)
    sentences = [fitted._finding, fitted.reason_, *tests, *choice, *_weak_spots(fitted)]
    return Report([*sentences, *closing, *fitted._advice], table, COLUMNS)


def _why_not(fitted: Estimator, rival: int) -> list[str]:
    """Why a rival with a higher score has not won."""
    results = fitted.results_
    best, n_samples = results["rank"].argmin(), results.get("n_resamples")
    if not results["score"][rival] > results["score"][best] + 1e-9:
        return []
    if fitted.verdict_ == "range_too_small":
        return ["That one scores higher, but has too few clusters for this data."]
    if n_samples is not None and n_samples[rival] < n_samples[best]:
        return ["That one scores higher, but its low quality got it too few samples to win."]
    if results["n_clusters"][rival] < fitted.n_clusters_:
        return ["That one scores higher, but joins clusters that seem to have a gap between them."]
    return ["That one scores higher, but is outside the limits that were set."]


def _weak_spots(fitted: Estimator) -> Iterator[str]:
    """What a reader should know of the clusters before using them."""
    if fitted.n_clusters_ > 1:
        names, stability = cluster_names(fitted), fitted.cluster_stability_
        yield verdicts.describe_stability(names, stability, fitted.sample_stability_)
    if fitted.driver_ is not None:
        split = "The clusters differ" if fitted.n_clusters_ > 1 else "The halves at k = 2 differ"
        yield f"{split} in {fitted.driver_} alone."
    if len(fitted.strays_):
        count = verdicts.count_rows(len(fitted.strays_))
        yield f"{count} had no say in the choice, being far from all others or mostly empty."


def _direction(reason: str, candidates: Sequence[Candidate]) -> str:
    """Which way to move a grid that misses."""
    names = dict.fromkeys(name.split("__")[-1] for params in candidates for name in params)
    opposite = {"larger": "smaller", "smaller": "larger"}
    moves = [
        f"{COARSER[name] if reason == 'all_crumbs' else opposite[COARSER[name]]} {name}"
        for name in names
        if name in COARSER
    ]
    wanted = "fewer and larger" if reason == "all_crumbs" else "more and smaller"
    return f" Try {' or '.join(moves) or f'settings that give {wanted} clusters'}."


def _clusterers(params: Candidate) -> str:
    return str([type(value) for value in params.values() if hasattr(value, "fit")])


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
