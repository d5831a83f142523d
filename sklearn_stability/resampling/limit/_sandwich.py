"""The large-sample limit of scaled instability, from the sandwich covariance of one fit.

Each family gives the derivatives of its scores in parameters that are scaled so that J, the
Hessian of the objective, would be the identity if no row could change cluster.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from ...utils._typing import Array
from ...utils._validation import check_memory
from ._strips import Strip

# Diagonalising J cannot be interrupted, and at this size the whole takes a minute.
MAX_PARAMETERS = 5000
CELLS_PER_CHUNK = 2**18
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
    size = max(CELLS_PER_CHUNK // max(width, 1), 256)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def contrasts(
    derivatives: Derivatives, strips: list[Strip]
) -> Iterator[tuple[Array, Array, Array]]:
    """For each chunk of each strip: parameters, the margin's derivatives in them, and weights."""
    for i, j, rows, weights in strips:
        parameters = np.concatenate([derivatives.parameters[i], derivatives.parameters[j]])
        for chunk in in_chunks(np.arange(len(rows)), len(parameters)):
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
