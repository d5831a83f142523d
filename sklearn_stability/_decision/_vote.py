"""Letting the candidates of a search vote: the best is the one that the good ones agree with most.

Scores of different clusterers are only roughly comparable, so the highest often belongs to an
extreme. The clustering that is nearest to all of them, by their weight, hedges against that.
"""

import numpy as np

from .._agreement import adjusted_rand_index
from .._kernels._contingency import tables_with
from .._measures._stability import rival_support
from .._typing import Array
from ._scores import MOST_RIVALS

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
