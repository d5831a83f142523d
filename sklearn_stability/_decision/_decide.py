"""The one decision: from each candidate's score and verdict to ranks, a finding and its reason."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from .._resampling._evaluation import Evaluation
from .._typing import Array
from ._scores import CLOSE, leaders
from ._verdict import SIGNIFICANT, Verdict

RULES = ("graded", "cliff", "min_instability")
# Groupings differ if one has this many times the clusters of the other. The best three such are
# as good as the best three of any kind.
N_LEVELS, LEVEL_RATIO = 3, 1.25
# This only words the advice on a grid: a cluster with less than this share of the rows is a crumb.
CRUMB = 0.05


@dataclass(frozen=True)
class Decision:
    """`order` goes from the best candidate to the worst. The finding is about its first.

    `reason` is a key of `_wording.REASONS`.
    """

    order: Array
    structure: str
    verdict: str
    reason: str


def decide(
    verdicts: Sequence[Verdict],
    scores: Array,
    ranking: Array,
    outnumbered: Collection[int] = (),
    beaten: Collection[int] = (),
) -> Decision:
    """The best candidate by `ranking` in which the test finds structure, or else one cluster.

    A candidate without a score cannot win. The last two arguments hold the places of largest k:
    where the data has more modes than that, and where a still larger k scores higher.
    """
    counts = np.array([verdict.evaluation.n_clusters for verdict in verdicts])
    order = np.lexsort((counts == 1, -ranking.round(12)))  # of equals, the earlier comes first
    eligible = order[scores[order] > 0]
    separated = [at for at in eligible if verdicts[at].is_separated]
    finalists = [*distinct_levels(eligible, counts), *separated]
    best = next((at for at in order if at in outnumbered), None)
    # Several finalists are tested, so they share the level. Once one has passed, the data is known
    # to have structure, and the best that passes by itself will do.
    level = SIGNIFICANT / np.clip(len(eligible), 1, N_LEVELS) + 1e-12
    if best is None and (separated or any(verdicts[at].passes(level) for at in finalists)):
        best = next(at for at in finalists if verdicts[at].has_structure)
    if best is None:
        order = put_first(order, np.flatnonzero(counts == 1))
        is_known = verdicts[0].evaluation.rows.geometry.has_known_distance
        reason = ("one_mode" if is_known else "unknown_distance") if len(eligible) else "untested"
        return Decision(order, "none", "no_clusters", reason)
    order, chosen = put_first(order, [best]), verdicts[best]
    structure = "separated" if chosen.is_separated else "overlapping"
    if best in outnumbered or best in beaten:
        return Decision(order, structure, "range_too_small", "too_few")
    if not chosen.is_separated:
        is_too_fine = 2 <= chosen.evaluation.n_modes <= counts[eligible].min() / 2
        return Decision(order, structure, "ambiguous", "too_many" if is_too_fine else chosen.reason)
    if any(at in separated and counts[at] != counts[best] for at in leaders(scores, CLOSE)):
        return Decision(order, structure, "ambiguous", "close_rival")
    return Decision(order, structure, "clusters", "separated")


def missed_side(evaluations: Sequence[Evaluation]) -> str | None:
    """The reason, if every setting of a grid errs the same way. The data is then not to blame."""
    largest = np.array([one.shares.max(initial=0) for one in evaluations])
    if (largest > 1 - CRUMB).all():
        return "all_one"
    is_mostly_noise = np.array([one.noise_share > 1 / 2 for one in evaluations])
    return "all_crumbs" if (is_mostly_noise | (largest < CRUMB)).all() else None


def distinct_levels(order: Array, counts: Array) -> list[int]:
    """The first candidates in `order` whose numbers of clusters clearly differ."""
    levels: list[int] = []
    for at in order.tolist():
        ratios = counts[levels] / counts[at]
        if len(levels) < N_LEVELS and (np.maximum(ratios, 1 / ratios) >= LEVEL_RATIO).all():
            levels.append(at)
    return levels


def apply_rule(
    rule: str | Callable[[dict[str, Array]], int], results: dict[str, Array], decision: Decision
) -> Array:
    """The decision's order, with the choice of a selector's rule first. The finding stays."""
    k, order = results["k"], decision.order
    if rule == "min_instability":
        return np.lexsort((results["instability"], k == 1))
    if rule == "cliff" and decision.verdict != "range_too_small":
        is_separated = results["separated"] & (results["score"] > 0)
        return put_first(order, np.flatnonzero(is_separated if is_separated.any() else k == 1))
    if isinstance(rule, str):
        return order
    chosen = rule(
        {name: column.copy() for name, column in results.items()} | {"rank": ranks(order)}
    )
    if not isinstance(chosen, Real) or chosen not in k:
        raise ValueError(f"rule must return one of {k.tolist()}; got {chosen!r}.")
    return put_first(order, np.flatnonzero(k == chosen))


def ranks(order: Array) -> Array:
    """Each candidate's place in the order, from 1."""
    return np.argsort(order) + 1


def put_first(order: Array, chosen: Sequence[int] | Array) -> Array:
    """The order, with the places `chosen` before all others."""
    return order[np.argsort(~np.isin(order, chosen), kind="stable")]
