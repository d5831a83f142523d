"""A decision in plain sentences. Nothing here measures or decides."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..resampling._evaluation import Candidate
from ..resampling._working_set import WorkingSet
from ..utils._summary import Report
from ..utils._typing import Array, Estimator
from ..utils._warnings import listed, warn
from ._plain_cloud import FEW_ROWS, MAX_COLUMNS
from ._verdict import SOLID

MAX_ROWS_SHOWN = 15
SELECTOR_COLUMNS = {
    "k": ("k", "d"),
    "rank": ("rank", "d"),
    "score": ("score", ".3f"),
    "separated": ("separated", ""),
    "valley_z": ("valley z", ".1f"),
    "silhouette": ("silhouette", ".3f"),
    "evidence": ("evidence", ".2f"),
    "instability": ("instability", ".4f"),
    "instability_se": ("+/-", ".4f"),
}
SEARCH_COLUMNS = {
    "rank": ("rank", "d"),
    "score": ("score", ".2f"),
    "quality": ("quality", ".2f"),
    "n_clusters": ("clusters", "d"),
    "noise_share": ("noise", ".0%"),
    "stability": ("stability", ".2f"),
    "separated": ("separated", ""),
    "params": ("candidate", ""),
}
FINDINGS = {
    "separated": "The data has clusters, which valleys in the density set apart.",
    "overlapping": "The data has more structure than one mode, but the clusters are not separated.",
    "none": "The data shows no clusters.",
}
OVERLAP = "They may be overlapping classes, or pieces of one bent or skewed body."
REASONS = {
    "separated": "Every cluster comes back from sample to sample.",
    "close_rival": "A rival, which is separated too, scores nearly as high.",
    "no_valley": f"No valley in the density parts them all. {OVERLAP}",
    "unstable": f"Some cluster does not come back from sample to sample. {OVERLAP}",
    "scattered": "Some cluster has no region of its own: its rows lie among those of others.",
    "too_many": "Even the coarsest candidate cuts clusters into pieces, so try fewer clusters.",
    "too_few": "The largest k is taken, because the data has still more clusters. Try larger ones.",
    "unknown_distance": "The clusterer's distance is not known, so Gower's stands in for it, and "
    "only solid clusters count.",
    "one_mode": "Tables with one mode are cut as well.",
    "untested": "No candidate makes two or more clusters, so nothing was tested. Try others.",
    "all_one": "Every candidate puts nearly all rows in one cluster, so the grid misses.",
    "all_crumbs": "Every candidate gives only noise or tiny clusters, so the grid misses.",
}
UNTESTED = ("untested", "all_one", "all_crumbs")
# Which way each parameter must move to make clusters coarser.
COARSER = {
    **dict.fromkeys(["eps", "max_eps", "bandwidth", "threshold", "distance_threshold"], "larger"),
    **dict.fromkeys(["resolution", "preference"], "smaller"),
    # In density clusterers these decide first of all how many rows are noise.
    **dict.fromkeys(["min_samples", "min_cluster_size"], "smaller"),
}


def selector_report(selector: Estimator) -> Report:
    """The finding, the choice, its rivals, its weak spots, and advice."""
    results, k = selector.results_, selector.n_clusters_
    supported = results["k"][results["supported"]][0]
    sentences = [*finding(selector), f"The choice is k = {k}."]
    if supported != k:
        sentences[-1] = f"That is said of k = {supported}. By the rule, the choice is k = {k}."
    elif len(results["k"]) > 1 and selector.structure_ != "none":
        sentences.append(f"The runner-up is k = {results['k'][np.argsort(results['rank'])[1]]}.")
    sentences += weak_spots(selector)
    if selector.dropped_:
        sentences.append(describe_dropped(selector.dropped_))
    others = [f"labels_at({level})" for level in selector.levels_ if level != k]
    if selector.structure_ == "none":
        sentences += advice_for_none(selector)
        sentences.append("StabilitySearch also looks for shapes that are not round.")
    elif others and selector.verdict_ != "range_too_small":
        sentences.append(f"If you expect nested classes, look at {' and '.join(others)} too.")
    return Report(sentences, results, SELECTOR_COLUMNS)


def search_report(search: Estimator) -> Report:
    """The finding, the winner and its lead, its weak spots, and the best rows of the table."""
    results, best = search.results_, search.best_index_
    names, order = np.array(list(map(describe, results["params"]))), np.argsort(results["rank"])
    sentences, scores = finding(search), results["score"]
    if search.structure_ == "none":
        sentences += ["All rows get one label.", *advice_for_none(search)]
    else:
        sentences.append(f"The best candidate is {names[best]}: {search.n_clusters_} clusters.")
        # The rival of interest is another clusterer, if the search has one.
        kinds = np.array([_clusterers(params) for params in results["params"]])
        fitted = order[~np.isnan(scores[order])]
        for rival in [*fitted[kinds[fitted] != kinds[best]], *fitted[1:]][:1]:
            own, theirs = f"{scores[best]:.2f}", f"{scores[rival]:.2f}"
            verb = "ties with" if own == theirs else "beats"
            sentences.append(f"It {verb} {names[rival]}, with a score of {own} against {theirs}.")
        finer = order[(results["separated"] & (results["n_clusters"] > search.n_clusters_))[order]]
        sentences += [
            f"{names[at]} finds {results['n_clusters'][at]} clusters that are separated too, so "
            f"look at labels_at({at})."
            for at in finer[:1]
        ]
    sentences += weak_spots(search)
    if search.dropped_:
        sentences.append(describe_failures(results["params"], search.dropped_))
    shown = {name: v[order[:MAX_ROWS_SHOWN]] for name, v in (results | {"params": names}).items()}
    return Report(sentences, shown, SEARCH_COLUMNS)


def finding(fitted: Estimator) -> list[str]:
    """What a selector or a search says of the data, and why."""
    if is_untested(fitted.reason_):
        return ["The candidates say nothing about the data.", fitted.reason_]
    if fitted.verdict_ == "range_too_small":
        return ["The data has more clusters than the largest candidate.", fitted.reason_]
    return [FINDINGS[fitted.structure_], fitted.reason_]


def is_untested(reason: str) -> bool:
    """Whether the candidates are to blame for finding nothing."""
    return reason.startswith(tuple(REASONS[key] for key in UNTESTED))


def advice_for_none(fitted: Estimator) -> Iterator[str]:
    if not is_untested(fitted.reason_):
        yield "If you expected clusters, put the columns on one scale, as TableEncoder does."
        if getattr(fitted, "n_features_in_", 0) > min(MAX_COLUMNS, len(fitted.labels_) / 2):
            yield "In a wide table, columns of noise can hide them: try SelectCorrelated first."


def direction(reason: str, candidates: Sequence[Candidate]) -> str:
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


def cluster_names(fitted: Estimator) -> Array:
    """The labels of the chosen clusters, in the order of `cluster_stability_`."""
    return np.unique(fitted.labels_)[-fitted.n_clusters_ :]


def weak_spots(fitted: Estimator) -> Iterator[str]:
    """What a reader should know of a fitted selector's or search's clusters before using them."""
    if fitted.n_clusters_ > 1:
        names = cluster_names(fitted)
        yield describe_stability(names, fitted.cluster_stability_, fitted.sample_stability_)
    if fitted.driver_ is not None:
        split = "The clusters differ" if fitted.n_clusters_ > 1 else "The halves at k = 2 differ"
        yield f"{split} in {fitted.driver_} alone."
    if len(fitted.strays_):
        yield f"{_rows(len(fitted.strays_))} in sparse places had no say in the choice."


def describe_stability(names: Array, of_clusters: Array, of_rows: Array) -> str:
    """The solid clusters, the doubtful ones, and the number of doubtful rows."""
    is_solid = of_clusters >= SOLID
    weakest = f"The weakest cluster is {names[of_clusters.argmin()]}"
    found = "All clusters are solid." if is_solid.all() else "No cluster is solid."
    if is_solid.any() and not is_solid.all():
        found = f"Solid clusters: {listed(names[is_solid])}. Doubtful: {listed(names[~is_solid])}."
    return (
        f"{found} {weakest}, with stability {of_clusters.min():.2f}. "
        f"{_rows(int(np.sum(of_rows < SOLID)))} of {len(of_rows):,} changed cluster in more "
        f"than {1 - SOLID:.0%} of the fits."
    )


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


def warn_if_few_groups(rows: WorkingSet) -> None:
    """Say so if finding nothing may be owed to the groups, and not to the data."""
    if rows.groups is not None and min(rows.n_independent, len(rows.kept)) < 2 * FEW_ROWS:
        warn(
            f"The {len(np.unique(rows.groups))} groups are worth only about "
            f"{rows.n_independent:.0f} independent rows, which are too few to show clusters. "
            "Finding none does not mean that there are none."
        )


def _clusterers(params: Candidate) -> str:
    return str([type(value) for value in params.values() if hasattr(value, "fit")])


def _rows(count: int) -> str:
    return {0: "No row", 1: "One row"}.get(count, f"{count:,} rows")
