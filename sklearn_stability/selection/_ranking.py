"""The two scores: one for round clusters, and one for clusters of any shape.

Both were chosen on tables with known classes. Each weight can move over the range beside it, one
at a time, and the mean adjusted Rand index on measured tables changes by about 0.01 at most.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from .._kernels._contingency import tables_with
from ..resampling._boundaries import MIN_VALLEY_Z
from ..resampling._comparison import rival_support
from ..resampling._evaluation import Evaluation, quartiles
from ..utils._labels import adjusted_rand_index
from ..utils._typing import Array

# Below this loss, a more stable cluster is no better. Otherwise lumped clusters would win.
INSTABILITY_FLOOR = 0.1
# A cut through flat density has a strip mass of 0.118, and must count against a k even if stable.
STRIP_WEIGHT = 45.0
# Stable and tight cuts are coarse ones, so finer ones need a bonus (0.1 to 0.2).
FINENESS_WEIGHT = 0.15
# With less, a cluster of 1% of the rows is lumped with another (0.05 to 0.08).
EVIDENCE_WEIGHT = 0.06
# It keeps topics of text from being cut into crumbs (1 to 2).
INSTABILITY_WEIGHT = 1.5
# Without a silhouette, the evidence (0.2 to 0.3) and the clusters' stability (2 to 4) say more.
SHAPE_EVIDENCE_WEIGHT, STABILITY_WEIGHT = 0.25, 3.0
# Calling rows noise makes every other measure look good, so it must cost much (6 to 10).
COVERAGE_POWER = 9
# A higher z-score (6 to 12) only shows that the clusters are large.
DEEP_VALLEY_Z = 8.0
# Below the first share of the best score, a candidate gets no more samples. At 0.8 some winners
# are lost. From the second on, it is too close to call on few samples.
FAR_BEHIND, CLOSE = 0.7, 0.9
# On a flat curve of scores, more rivals cost much time and change the choice by little.
MOST_RIVALS = 4
# A candidate's weight is its score to this power (3 to 6).
SHARPNESS = 3
# K-means cuts even a smooth body stably, so its scores are too high beside those of clusterers
# that can draw any shape. They are multiplied by this (0.25 to 0.5) before they become weights.
ROUND_DISCOUNT = 0.35
# Below this share of the best score, a voter is too light to get more samples. At 0.7 the labels
# vary more with the seed, and at 0 no less.
LIGHT_VOTER = 0.35
# More voters change no result, and would make the cost quadratic in a large grid.
MOST_VOTERS = 30


class Scores(NamedTuple):
    """One entry for each evaluation."""

    evidence: Array
    evidence_se: Array
    score: Array

    def take(self, places: Sequence[int]) -> "Scores":
        return Scores(*(column[list(places)] for column in self))


def score_series(
    evaluations: Sequence[Evaluation], is_round: bool, is_counted: bool, for_vote: bool = False
) -> Scores:
    """For one clusterer's evaluations. If it `is_counted`, they go by rising k.

    A vote compares clusterers, so there even round clusters get the score that suits all shapes.
    """

    def score(one: Evaluation, evidence: float) -> float:
        if one.n_clusters < 2 or not (one.smallest_cluster > 1 if is_counted else one.spans_groups):
            return 0.0
        if for_vote:
            return shape_score(one, evidence, min(one.valley_z, DEEP_VALLEY_Z))
        if is_round and one.rows.geometry.has_known_distance:
            return round_score(one, evidence)
        # Many chance valleys add up. With no vote to temper that, only the mean one counts.
        mean_valley_z = one.valley_z / np.sqrt(one.n_clusters - 1)
        return shape_score(one, evidence, min(mean_valley_z, MIN_VALLEY_Z))

    evidence, error = evidence_for(evaluations) if is_counted else np.zeros((2, len(evaluations)))
    scores = list(map(score, evaluations, evidence))
    return Scores(evidence, error, np.array(scores))


def round_score(one: Evaluation, evidence: float) -> float:
    exponent = FINENESS_WEIGHT * _entropy(one) + EVIDENCE_WEIGHT * evidence
    exponent -= INSTABILITY_WEIGHT * one.instability
    return float(max(one.silhouette, 1e-3) * np.exp(exponent))


def shape_score(one: Evaluation, evidence: float, valley_z: float) -> float:
    # Any cut shows a z-score of 1 by chance.
    gaps = np.fmax(valley_z, 1) / (1 + np.nan_to_num(one.link_ratio))
    exponent = SHAPE_EVIDENCE_WEIGHT * evidence - STABILITY_WEIGHT * (1 - one.stability)
    coverage = (1 - one.noise_share) ** COVERAGE_POWER
    return float(_entropy(one) * gaps * coverage * np.exp(exponent))


def weakness(worst_loss: Array | float, strip_mass: Array | float) -> Array:
    """Low where every cluster comes back and every boundary lies in a gap."""
    return np.log(worst_loss + INSTABILITY_FLOOR) + STRIP_WEIGHT * np.nan_to_num(strip_mass)


def evidence_for(evaluations: Sequence[Evaluation]) -> tuple[Array, Array]:
    """How much weaker than each k even the best finer one is, and the spread of that.

    One cluster has none, and neither has a k without a finer rival.
    """
    losses = np.array([one.worst_cluster_instability for one in evaluations])
    weak = weakness(losses, np.array([one.strip_mass for one in evaluations]))
    ends = [quartiles(weakness(one.pair_losses, one.pair_strips))[::2] for one in evaluations]
    spread = np.array([high - low for low, high in ends]) / 1.35  # as a standard deviation
    evidence, error = np.zeros((2, len(evaluations)))
    for at, one in enumerate(evaluations[:-1]):
        if one.n_clusters > 1:
            rival = at + 1 + int(weak[at + 1 :].argmin())
            evidence[at], error[at] = weak[rival] - weak[at], np.hypot(spread[rival], spread[at])
    return evidence, error


def leaders(scores: Array, least_share: float) -> Array:
    """The places of the best score, and of its nearest rivals with at least that share of it."""
    best = np.argsort(-scores, kind="stable")[: MOST_RIVALS + 1]
    return np.sort(best[(scores[best] > 0) & (scores[best] >= least_share * scores.max(initial=0))])


def _entropy(one: Evaluation) -> float:
    """Of the clusters' sizes: log(k) for equal ones, and near 0 if one holds nearly all rows."""
    return float(entr(one.shares / one.shares.sum()).sum())


def weights_of(scores: Array) -> Array:
    """They add up to 1, unless no candidate has a score."""
    weights = (scores / (scores.max() or 1)) ** SHARPNESS
    weights[np.argsort(-weights, kind="stable")[MOST_VOTERS:]] = 0
    return weights / (weights.sum() or 1)


def votes(labels: Array, scores: Array, is_round: Array, row_weight: Array) -> Array:
    """Each candidate's weighted mean adjusted Rand index with all. `labels` has a row for each."""
    weights = weights_of(np.where(is_round, ROUND_DISCOUNT, 1) * scores)
    found = np.zeros(len(scores))
    voters, labels = np.flatnonzero(weights), np.ascontiguousarray(labels, dtype=np.int32)
    theirs, k = labels[voters], labels[voters].max(initial=0) + 1
    for at in np.flatnonzero(scores > 0):  # noise counts as one more cluster
        tables = tables_with(labels[at], theirs, max(k, labels[at].max() + 1), row_weight)
        rows, columns = (np.square(tables.sum(axis=axes)).sum(axis=-1) for axes in (1, 2))
        cells = np.einsum("vij,vij->v", tables, tables)
        found[at] = weights[voters] @ adjusted_rand_index(rows, columns, cells, row_weight)
    return np.maximum(found, 0)


def row_support(labels: Array, of_candidates: Array, scores: Array, chosen: int) -> Array:
    """How well the best rivals of the choice, by their weight, agree on each row's cluster."""
    rivals = np.argsort(-scores, kind="stable")[: MOST_RIVALS + 1]
    rivals = rivals[(rivals != chosen) & (scores[rivals] > 0)]
    if not len(rivals) or not labels.any():
        return np.ones(len(labels))
    weights = weights_of(scores[rivals])
    found = sum(
        w * rival_support(labels, of_candidates[at]) for w, at in zip(weights, rivals, strict=True)
    )
    return np.minimum(found, 1)


def distinct_levels(order: Array, counts: Array) -> list[int]:
    """The first candidates in `order` whose numbers of clusters clearly differ."""
    levels: list[int] = []
    for at in order.tolist():
        ratios = counts[levels] / counts[at]
        if len(levels) < N_LEVELS and (np.maximum(ratios, 1 / ratios) >= LEVEL_RATIO).all():
            levels.append(at)
    return levels


N_LEVELS, LEVEL_RATIO = 3, 1.25
