"""The one rule that ranks candidates: each gets a quality, and then all vote with that weight.

The qualities of different candidates are only roughly comparable, so the highest often belongs to
an extreme. The clustering that is nearest to all of them, by their weight, hedges against that.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from .._kernels._contingency import tables_with
from ..resampling._comparison import rival_support
from ..resampling._evaluation import Evaluation
from ..resampling._fitter import Fitter
from ..significance._splits import SIGNIFICANT
from ..significance._valleys import Valley
from ..utils._labels import adjusted_rand_index
from ..utils._typing import Array

# Nine tenths of the best quality are then close, and half of it is far behind.
QUALITY_UNIT = 7
# What the logarithm of a quality gains, in those units, for each unit of: the log of the
# silhouette, the entropy that valleys back, the evidence, the stability, and the log of the share
# that is not noise.
TIGHT, PARTED, EVIDENT, STABLE, COVERED = 4.5, 7.5, 0.4, 12.0, 10.0
# A candidate's weight in the vote is its quality to this power (3 to 7).
SHARPNESS = 4
# Clusters with a link ratio of this or more touch, so their links are no sign of a gap.
FEW_LINKS = 0.1
# Round clusters are stable even where they are wrong, so other shapes get this lead over them.
OTHER_SHAPES = 6.0
# A clusterer that finds its own number of clusters often gives one giant with a few crumbs, which
# is as stable as one cluster. So the log of its entropy counts too, unless gaps part them (2 to 5).
TELLING = 3.5
# Below the first share of the best quality, a candidate gets no more samples. From the second on,
# it is a close rival.
FAR_BEHIND, CLOSE = 0.5, 0.9
# A valley with this p-value (0.05 to 0.2) may sway the choice. Only the verdict claims it.
LIKELY = 0.1
# Below this share of the best quality (0.55 to 0.75), the valley must be significant instead.
NEAR = 0.6
# On a flat curve of qualities, more rivals cost much time and change the choice by little.
MOST_RIVALS = 4
# More voters change no result, and would make the cost quadratic in a large grid.
MOST_VOTERS = 30
# Groupings differ if one has this many times the clusters of the other. The best three such are
# as good as the best three of any kind.
N_LEVELS, LEVEL_RATIO = 3, 1.25


class Merit(NamedTuple):
    """`step` is the stretch of log k that the candidate stands for in the vote."""

    evaluation: Evaluation
    evidence: float
    evidence_se: float
    quality: float
    step: float


def merits(evaluations: Sequence[Evaluation], fitter: Fitter, is_counted: bool) -> list[Merit]:
    """For the candidates of one family. If it `is_counted`, they go by rising k."""
    k = np.array([max(one.n_clusters, 1) for one in evaluations], dtype=float)
    evidence, error = evidence_for(evaluations) if is_counted else np.zeros((2, len(k)))
    steps = (np.gradient(k) if is_counted and len(k) > 1 else 1) / k
    can_win = [
        one.n_clusters > 1 and (one.smallest_cluster > 1 if is_counted else one.spans_groups)
        for one in evaluations
    ]
    widths = np.array([one.silhouette for one in evaluations])
    if (fitter.is_round or fitter.is_elliptic) and not np.isnan(widths).any():
        widths = np.maximum(widths, 1e-3)
        widths /= widths.max(where=can_win, initial=1e-3)
    else:
        widths[:] = 1
    heads = TIGHT * np.log(widths) + EVIDENT * evidence + OTHER_SHAPES * (not fitter.is_round)
    qualities = [
        float(np.exp((head + log_weight(one, is_counted)) / QUALITY_UNIT)) if may else 0.0
        for one, head, may in zip(evaluations, heads, can_win, strict=True)
    ]
    return list(map(Merit, evaluations, evidence, error, qualities, steps))


def log_weight(one: Evaluation, is_counted: bool) -> float:
    """Finer clusters tell more, but only as far as valleys part them and they come back."""
    entropy = float(entr(one.shares / one.shares.sum()).sum())
    joined = min((one.n_modes - 1) / (one.n_clusters - 1), 1)
    unlinked = np.exp(-one.link_ratio / FEW_LINKS)
    parted = np.nansum([one.parted, joined, unlinked]) / 3
    return (
        PARTED * entropy * parted
        - STABLE * (1 - one.stability)
        + COVERED * np.log1p(-one.noise_share)
        + (0 if is_counted else TELLING * np.log(entropy) * (1 - parted))
    )


def evidence_for(evaluations: Sequence[Evaluation]) -> tuple[Array, Array]:
    """How much weaker than each k even the best finer one is, and the spread of that.

    One cluster has none, and neither has a k without a finer rival.
    """
    weakness = np.array([one.weakness for one in evaluations])
    evidence, error = np.zeros((2, len(evaluations)))
    for at, one in enumerate(evaluations[:-1]):
        if one.n_clusters > 1:
            rival = at + 1 + int(weakness[at + 1 :].round(9).argmin())  # platforms round ties apart
            evidence[at] = weakness[rival] - weakness[at]
            error[at] = np.hypot(evaluations[rival].weakness_spread, one.weakness_spread)
    return evidence, error


def leaders(score: Array, qualities: Array) -> Array:
    """The places that deserve more samples: the best by the vote, and those that sway it most."""
    by_score = np.argsort(-score.round(9), kind="stable")[:MOST_RIVALS]
    by_quality = np.argsort(-qualities, kind="stable")[:MOST_RIVALS]
    return np.union1d(
        by_score[score[by_score] > CLOSE * score.max(initial=0)],
        by_quality[qualities[by_quality] > FAR_BEHIND * qualities.max(initial=0)],
    )


def votes(labels: Array, qualities: Array, steps: Array, row_weight: Array) -> Array:
    """Each candidate's weighted mean adjusted Rand index with all. `labels` has a row for each."""
    weights, found = _weights(qualities, steps), np.zeros(len(qualities))
    voters, labels = np.flatnonzero(weights), np.ascontiguousarray(labels, dtype=np.int32)
    theirs, k = labels[voters], labels[voters].max(initial=0) + 1
    for at in np.flatnonzero(qualities > 0):  # noise counts as one more cluster
        tables = tables_with(labels[at], theirs, max(k, labels[at].max() + 1), row_weight)
        rows, columns = (np.square(tables.sum(axis=axes)).sum(axis=-1) for axes in (1, 2))
        cells = np.einsum("vij,vij->v", tables, tables)
        found[at] = weights[voters] @ adjusted_rand_index(rows, columns, cells, row_weight)
    return np.clip(found, 0, 1)


def ranked(score: Array, n_samples: Array, is_allowed: Array, is_outnumbered: Array) -> Array:
    """The places from the best to the worst. Of equals, the earlier comes first.

    A candidate that got few samples cannot win, since it is known only roughly. If the data has
    more modes than a family's largest k, that one is the nearest to right, whatever the vote.
    """
    order = np.lexsort((-n_samples, -score.round(9), ~is_allowed))
    is_known = n_samples == n_samples.max(where=is_allowed & (score > 0), initial=0)
    may_win = is_outnumbered if is_outnumbered.any() else is_known & is_allowed & (score > 0)
    return put_first(order, order[may_win[order]][:1])


def finer_rivals(order: Array, counts: Array, quality: Array) -> Array:
    """Those in `order` that have more clusters than the first, and are not far behind."""
    is_rival = (counts > counts[order[0]]) & (quality >= FAR_BEHIND * quality.max()) & (quality > 0)
    return order[is_rival[order]]


def first_parted(places: Array, quality: Array, valley_of: Callable[[int], Valley]) -> list[int]:
    """Clusters that valleys part are different, so a vote may not join them.

    The shallower or the more doubtful a candidate's weakest valley, the nearer to the best
    quality it must be. The first that is near enough, if any, is listed.
    """
    for at in places.tolist():
        p_value, depth = valley_of(at)
        share = quality[at] / quality.max()
        if p_value <= (LIKELY if share >= NEAR else SIGNIFICANT) and depth < share:
            return [at]
    return []


def put_first(order: Array, chosen: Sequence[int] | Array) -> Array:
    """The order, with the places `chosen` before all others."""
    return order[np.argsort(~np.isin(order, chosen), kind="stable")]


def distinct_levels(order: Array, counts: Array) -> list[int]:
    """The first candidates in `order` whose numbers of clusters clearly differ."""
    levels: list[int] = []
    for at in order.tolist():
        ratios = counts[levels] / counts[at]
        if len(levels) < N_LEVELS and (np.maximum(ratios, 1 / ratios) >= LEVEL_RATIO).all():
            levels.append(at)
    return levels


def row_support(labels: Array, of_candidates: Array, qualities: Array, chosen: int) -> Array:
    """How well the best rivals of the choice, by their weight, agree on each row's cluster."""
    rivals = np.argsort(-qualities, kind="stable")[: MOST_RIVALS + 1]
    rivals = rivals[(rivals != chosen) & (qualities[rivals] > 0)]
    if not len(rivals) or not labels.any():
        return np.ones(len(labels))
    shares = (rival_support(labels, of_candidates[at]) for at in rivals)
    return np.minimum(sum(map(np.multiply, _weights(qualities[rivals]), shares)), 1)


def _weights(qualities: Array, steps: Array | float = 1.0) -> Array:
    """They add up to 1, unless no candidate has a quality."""
    weights = (qualities / (qualities.max() or 1)) ** SHARPNESS * steps
    weights[np.argsort(-weights, kind="stable")[MOST_VOTERS:]] = 0
    return weights / (weights.sum() or 1)
