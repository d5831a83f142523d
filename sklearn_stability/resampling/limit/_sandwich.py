"""The large-sample limit of scaled instability, from the sandwich covariance of one fit.

Each family gives the derivatives of its scores in parameters that are scaled so that J, the
Hessian of the objective, would be the identity if no row could change cluster.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from ...utils._parallel import pieces_of
from ...utils._typing import Array
from ...utils._validation import check_memory

# Diagonalising J cannot be interrupted, and at this size the whole takes a minute.
MAX_PARAMETERS = 5000
# A curvature within this many standard errors of zero does not show a strict optimum.
CURVATURE_MARGIN = 4
REMEDY = "Use fewer features or clusters, or resample with estimate_instability."


class Limit(NamedTuple):
    """The limit, with what tells whether to trust it."""

    value: float
    # The least eigenvalue of J, which is positive at a strict optimum, and its standard error.
    curvature: float
    curvature_se: float
    cluster_sizes: Array

    @classmethod
    def without_boundaries(cls, cluster_sizes: Array) -> "Limit":
        """No row can switch cluster, so the limit is 0 and J is the identity."""
        return cls(0.0, 1.0, 0.0, cluster_sizes)


class Strip(NamedTuple):
    """The rows near the boundary of clusters i and j.

    ``weights @ g(X[rows])`` estimates the integral over it of density * g / |margin's gradient|.
    """

    i: int
    j: int
    rows: Array
    weights: Array


class Derivatives(Protocol):
    """How each cluster's score depends on the parameters."""

    # For each cluster, the parameters on which its score depends.
    parameters: list[Array]

    def at(self, i: int, rows: Array) -> Array:
        """The derivatives of score i, in shape (len(parameters[i]), len(rows))."""


def check_parameter_count(count: int) -> None:
    """Refuse a Hessian that would take too much memory or time."""
    what = f"The limit of a fit with {count:,} parameters"
    check_memory(40 * count**2, what, REMEDY)
    if count > MAX_PARAMETERS:
        raise ValueError(f"{what} would take too long; the most is {MAX_PARAMETERS:,}. {REMEDY}")


def in_chunks(rows: Array, width: int) -> Iterator[Array]:
    """The rows, so few at a time that `width` values for each stay small."""
    return (rows[piece] for piece in pieces_of(len(rows), width))


def contrasts(
    derivatives: Derivatives, strips: list[Strip]
) -> Iterator[tuple[Array, Array, Array]]:
    """For each chunk of each strip: parameters, the margin's derivatives in them, and weights."""
    for i, j, rows, weights in strips:
        parameters = np.concatenate([derivatives.parameters[i], derivatives.parameters[j]])
        for chunk in pieces_of(len(rows), len(parameters)):
            contrast = np.vstack([derivatives.at(i, rows[chunk]), -derivatives.at(j, rows[chunk])])
            yield parameters, contrast, weights[chunk]


def diagonalise(hessian: Array) -> tuple[Array, Array]:
    """The eigenvalues of J, rising, and its eigenvectors. J is overwritten."""
    driver = "evd" if len(hessian) > 1 else "ev"  # in SciPy 1.11, "evd" fails on one number
    return linalg.eigh(_finite(hessian).T, overwrite_a=True, check_finite=False, driver=driver)


def away_from_zero(eigenvalues: Array, se: float) -> Array:
    """Raise eigenvalues that are within their noise of zero, so that the limit stays finite."""
    return np.maximum(eigenvalues, np.clip(se, 1e-6, 1))


def swept_mass(
    derivatives: Derivatives, strips: list[Strip], axes: Array, stiffness: Array, scatter: Array
) -> float:
    """Integrate the standard deviation of the margins over the boundaries.

    The parameters have covariance J⁻¹ V J⁻¹, where V is `scatter` and J has the eigenvectors `axes`
    and the eigenvalues `stiffness`.
    """
    root = axes / np.sqrt(stiffness)
    inverse = root @ root.T
    del root
    # Unscaled, the margins' variances would be fourth powers of the units of X.
    unit = scatter.diagonal().max() or 1.0
    covariance = inverse @ (scatter / unit) @ inverse
    total = 0.0
    for parameters, contrast, weights in contrasts(derivatives, strips):
        block = covariance[np.ix_(parameters, parameters)]
        total += weights @ np.sqrt(np.maximum(np.einsum("ij,ij->j", block @ contrast, contrast), 0))
    return float(_finite(2 * np.sqrt(unit / np.pi) * total))


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("X is so far from the fitted clusters that the limit overflows.")
    return values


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
