"""The width and landmarks of a kernel that has no finite feature map."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from ..utils._typing import Array, Matrix
from ..utils._warnings import warn

# Landmarks are added until they reproduce all but this share of the kernel's trace.
RESIDUAL_SHARE = 1e-8
# A row this many times further out than 95% of the rows has no say in the kernel's width.
OUTLIER_FACTOR = 10


def default_gamma(X: Matrix, weight: Array, kernel: str) -> float:
    """One over the summed variances ("rbf") or standard deviations of X, moved to its middle."""
    X, weight = X[weight > 0], weight[weight > 0] / weight.max()
    unit = abs(X).max()
    if unit == 0:
        return 1.0
    with np.errstate(all="ignore"):
        X = X / max(unit, np.finfo(np.float64).tiny)
        reach = row_norms(X)
        weight = weight * (reach <= OUTLIER_FACTOR * (np.quantile(reach, 0.95) or np.inf))
        share = weight / weight.sum()
        squares = X.multiply(X) if sparse.issparse(X) else X * X
        variances = np.maximum(share @ squares - (share @ X) ** 2, 0)
        if not variances.any():
            return 1.0
        spread = variances.sum() * unit**2 if kernel == "rbf" else np.sqrt(variances).sum() * unit
    if not 1e-290 < spread < 1e290:
        raise ValueError(f"No gamma suits values that differ by {unit:g}. Rescale X.")
    return float(1 / spread)


def n_considered(n_landmarks: int) -> int:
    """How many rows are considered as landmarks."""
    return min(5 * n_landmarks, n_landmarks + 1000)


def pivoted_landmarks(
    X: Matrix,
    weight: Array,
    kernel: Callable[[Matrix], Array],
    limit: int,
    rng: np.random.RandomState,
) -> Array:
    """Up to `limit` rows, each drawn in proportion to what the earlier ones leave unexplained.

    This is a randomly pivoted Cholesky factorisation (Chen, Epperly, Tropp and Webber, 2025). It
    leaves far less error than uniform draws, and so less noise between fits, and it stops early
    when the kernel is smooth.
    """
    share = weight / weight.max()
    size = min(n_considered(limit), int(np.count_nonzero(share / share.sum())))
    considered = rng.choice(X.shape[0], size, replace=False, p=share / share.sum())
    gram = kernel(X[considered])
    residual, scale = gram.diagonal().copy(), np.abs(gram).max()
    enough = RESIDUAL_SHARE * np.abs(residual).sum()
    factor, chosen = np.empty((min(limit, size), size)), list[int]()
    while residual.min() >= -1e-4 * scale:
        left = np.maximum(residual, 0)
        if len(chosen) == len(factor) or left.sum() <= enough:
            return considered[chosen or [0]]
        pivot, done = rng.choice(size, p=left / left.sum()), factor[: len(chosen)]
        factor[len(chosen)] = (gram[pivot] - done[:, pivot] @ done) / np.sqrt(left[pivot])
        residual -= factor[len(chosen)] ** 2
        residual[pivot] = 0
        chosen.append(pivot)
    warn("The kernel is not positive semi-definite on X. Negative eigenvalues count as positive.")
    return considered[:limit]
