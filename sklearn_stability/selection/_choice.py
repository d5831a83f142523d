"""From evaluated candidates to the decision: rank them, refit the winner, and judge its labels."""

from dataclasses import dataclass, replace

import numpy as np

from ..resampling._evaluation import Evaluation
from ..resampling._final_fit import FinalFit, fit_final
from ..significance._splits import corrected, splits_between
from ..significance._verdict import Verdict, is_separating, judge
from ..utils._labels import encode_clusters
from ..utils._parallel import map_in_threads
from ..utils._typing import Array
from ._candidates import Proposal
from ._ranking import CLOSE, finer_rivals, put_first, ranked
from ._trials import Trial, finer_choice, labels_of_all_rows, standings

# This only words the advice on a grid: a cluster with less than this share of the rows is a crumb.
CRUMB = 0.05
# The reasons that blame the candidates, and not the data, for finding nothing.
UNTESTED = ("untested", "all_one", "all_crumbs", "too_small")
MEASURES = (
    *("n_clusters", "noise_share", "smallest_cluster", "n_resamples", "stability", "instability"),
    *("instability_se", "worst_cluster_instability", "silhouette", "valley_z", "n_modes"),
    *("strip_mass", "link_ratio"),
)


@dataclass(frozen=True)
class Refit:
    """A trial's fit on all rows, and its evaluation with the labels of that fit."""

    at: int
    final: FinalFit
    evaluation: Evaluation


@dataclass(frozen=True)
class Decision:
    """Each array has an entry for each trial, and `order` lists those from the best to the worst.

    `verdict` is about `winner`. `reason` is the verdict's, or one that concerns the candidates.
    """

    labels: Array
    score: Array
    order: Array
    is_separated: Array
    winner: Refit | None
    verdict: Verdict
    reason: str


def decide(trials: list[Trial], proposal: Proposal) -> Decision:
    """Each step is taken once."""
    evaluations = [one.merit.evaluation for one in trials]
    counts = np.array([one.n_clusters for one in evaluations])
    is_allowed, quality, score = standings(trials, proposal)

    is_outnumbered = _is_outnumbered(trials, quality) & proposal.is_unlimited
    n_samples = np.array([one.n_resamples for one in evaluations])
    order = ranked(score, n_samples, is_allowed, is_outnumbered)
    rivals = finer_rivals(order, counts, quality)
    rivals = rivals[n_samples[rivals] >= n_samples[order[0]]]
    order = put_first(order, finer_choice(trials, rivals, quality))

    hopeful = (
        at for at in order if quality[at] > 0 or (is_allowed[at] and not proposal.allows_one)
    )
    refits = (refit(trials, at) for at in hopeful)
    winner = next((one for one in refits if proposal.allows(one.evaluation)), None)
    labels = labels_of_all_rows(trials)  # only now, as it keeps a copy of all rows
    if winner is None and not proposal.allows_one:
        raise ValueError(proposal.describe_limits(counts))
    if winner is None:
        verdict = Verdict("plain", 1.0, trials[0].series.cloud.p_value)
        reason = _why_untested(trials, proposal)
        return Decision(labels, score, order, np.zeros(len(trials), bool), None, verdict, reason)

    at, order = winner.at, put_first(order, [winner.at])
    verdict = verdict_on(trials[at], winner.evaluation)
    losers, n_threads = order[1:], evaluations[0].rows.n_threads
    is_separated, reason = np.full(len(trials), verdict.structure == "separated"), verdict.reason
    is_separated[losers] = map_in_threads(
        lambda loser: _is_separated(trials[loser], loser in rivals), losers.tolist(), n_threads
    )
    is_rival = is_separated & (counts != counts[at]) & (quality >= CLOSE * quality.max())
    if verdict.structure == "none":
        reason = _missed_side(trials) or reason
    elif is_outnumbered[at]:
        reason = "too_few"
    elif is_separated[at] and is_rival.any():
        reason = "close_rival"
    elif not is_separated[at] and 2 <= evaluations[at].n_modes <= counts[quality > 0].min() / 2:
        reason = "too_many"
    return Decision(labels, score, order, is_separated, winner, verdict, reason)


def refit(trials: list[Trial], at: int) -> Refit:
    """Fit a trial on all rows."""
    one, engine = trials[at].merit.evaluation, trials[at].series.engine
    final = fit_final(engine, trials[at].own, one)
    codes = encode_clusters(final.labels)
    delivered = replace(one, labels=codes[one.rows.rows], least_clusters=int(codes.max()) + 1)
    return Refit(int(at), final, delivered)


def verdict_on(trial: Trial, evaluation: Evaluation) -> Verdict:
    """As `assess_clustering` gives it for these labels."""
    tested = trial.series.tested
    splits = corrected(list(splits_between(tested, tested.regions(evaluation.labels))))
    stability, is_known = evaluation.cluster_stability, tested.rows.geometry.has_known_distance
    return judge(splits, stability, trial.series.cloud.p_value, is_known)


def results_table(trials: list[Trial], decision: Decision, order: Array) -> dict[str, Array]:
    """The columns that a selector and a search share. The verdict is about the first in `order`."""
    evaluations, rank = [one.merit.evaluation for one in trials], np.argsort(order) + 1
    table = {"rank": rank, "score": decision.score, "supported": rank == 1}
    table["separated"] = decision.is_separated
    for name in "quality", "evidence", "evidence_se":
        table[name] = np.array([getattr(one.merit, name) for one in trials])
    table |= {name: np.array([getattr(one, name) for one in evaluations]) for name in MEASURES}
    if winner := decision.winner:
        for name in "n_clusters", "noise_share":
            table[name][winner.at] = getattr(winner.evaluation, name)
    scales = [one.series.engine.draws.scale for one in trials]
    return table | {"scaled_instability": table["instability"] * scales}


def _is_outnumbered(trials: list[Trial], quality: Array) -> Array:
    """Marks the largest k, if the data has more modes, or if its quality leads and still rises."""
    asked = np.array([one.series.engine.fitter.counts([one.own])[0] for one in trials])
    found, k = np.zeros(len(trials), dtype=bool), asked.max()
    for at in np.flatnonzero((asked == k) & (asked * quality > 0)):
        series, is_best = trials[at].series, quality[at] == quality.max()
        found[at] = series.is_outnumbered(k) or (is_best and series.is_beaten(k))
    return found


def _is_separated(trial: Trial, is_rival: bool) -> bool:
    """For a candidate that has not won. Unless it is a rival, it needs nearly as many modes."""
    one = trial.merit.evaluation
    has_valleys = trial.merit.quality > 0 and one.n_clusters <= one.n_modes + 1
    return bool(is_rival or has_valleys) and is_separating(trial.weakest_valley())


def _why_untested(trials: list[Trial], proposal: Proposal) -> str:
    has_clusters = any(one.merit.quality > 0 for one in trials)
    return (
        "too_small" if has_clusters and proposal.least_share else _missed_side(trials) or "untested"
    )


def _missed_side(trials: list[Trial]) -> str | None:
    """The reason, if every setting of a grid errs the same way. The data is then not to blame."""
    if any(one.series.engine.fitter.counts([one.own]).any() for one in trials):
        return None
    evaluations = [one.merit.evaluation for one in trials]
    largest = np.array([one.shares.max(initial=0) for one in evaluations])
    if (largest > 1 - CRUMB).all():
        return "all_one"
    is_mostly_noise = np.array([one.noise_share > 1 / 2 for one in evaluations])
    return "all_crumbs" if (is_mostly_noise | (largest < CRUMB)).all() else None
