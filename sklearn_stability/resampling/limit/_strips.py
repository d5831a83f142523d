"""Integrals over the boundaries between clusters, as weighted sums over the rows near them."""

from typing import NamedTuple

import numpy as np

from ...utils._typing import Array


class Strip(NamedTuple):
    """The rows near the boundary of clusters i and j.

    ``weights @ g(X[rows])`` estimates the integral over it of density * g / |margin's gradient|.
    """

    i: int
    j: int
    rows: Array
    weights: Array


def top_two(scores: Array) -> tuple[Array, Array, Array]:
    """Each row's best and second-best cluster and the gap between them. Scores are (k, n_rows)."""
    best, second = np.zeros((2, scores.shape[1]), dtype=np.min_scalar_type(len(scores)))
    top, runner_up = scores[0].copy(), np.full(scores.shape[1], -np.inf)
    for i in range(1, len(scores)):
        wins = scores[i] > top
        second = np.where(wins, best, np.where(scores[i] > runner_up, i, second))
        best[wins] = i
        runner_up = np.maximum(runner_up, np.minimum(top, scores[i]))
        top = np.maximum(top, scores[i])
    return best.astype(np.intp), second.astype(np.intp), top - runner_up


def group_rows(keys: Array) -> dict[int, Array]:
    """The rows that hold each distinct non-negative integer."""
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {int(keys[rows[0]]): rows for rows in groups}


def find_strips(best: Array, second: Array, gap: Array, k: int) -> list[Strip]:
    """Smooth each pair's margin at zero, with Epanechnikov's kernel. Empty strips are left out."""
    sides, strips = group_rows(best * k + second), []
    for key, near in sides.items():
        i, j = divmod(key, k)
        far = sides.get(j * k + i, near[:0])
        if i > j or min(len(near), len(far)) < 2:
            continue
        rows = np.concatenate([near, far])
        width = 2 * min(_spread(gap[near]), _spread(gap[far])) * len(rows) ** -0.2
        rows = rows[gap[rows] < width]
        if len(rows):
            weights = 0.75 * (1 - (gap[rows] / width) ** 2) / width / len(gap)
            strips.append(Strip(i, j, rows, weights))
    return strips


def _spread(gaps: Array) -> float:
    """The standard deviation, capped so that a few far rows cannot widen the strip."""
    ordered = np.sort(gaps)
    unit = ordered[-1] or 1.0
    middle_half = ordered[3 * len(gaps) // 4] - ordered[len(gaps) // 4]
    return min(np.std(ordered / unit) * unit, 2 * middle_half or np.inf)
