"""Checks of an affinity matrix that the user, or the user's kernel, supplies."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from ..._kernels._survey import csr_survey, dense_survey
from ...utils._equal_rows import canonical
from ...utils._parallel import pieces_of
from ...utils._typing import Array, Matrix, Table
from ...utils._validation import check_memory
from ...utils._warnings import warn

# Asymmetry up to this share of the largest entry is rounding, and not worth a warning.
ASYMMETRY_TOLERANCE = 1e-5
# Mirrored entries of a dense matrix count as equal within this many units in the last place.
ROUNDING = 1000
PROBED_ROWS = 60


def check_square(matrix: Matrix, name: str) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be square, one column per row; got shape {matrix.shape}.")


def check_room_to_convert(matrix: Table) -> None:
    """Refuse a dense matrix whose copy as float64 in C order would not fit, before reading it."""
    if isinstance(matrix, np.ndarray) and not (matrix.dtype == float and matrix.flags.c_contiguous):
        what = f"Converting a matrix of shape {matrix.shape} to float64 in C order"
        check_memory(8.0 * matrix.size, what, "Pass it in that form, or as a sparse matrix.")


def check_not_negative(matrix: Matrix, name: str) -> None:
    smallest = (matrix.data if sparse.issparse(matrix) else matrix).min(initial=0)
    if smallest < 0:
        raise ValueError(
            f"Negative values in data: {name} must not be negative; got {smallest:g}. "
            "Clip the values at 0, or map them to positive ones."
        )


def narrowly_indexed(matrix: Matrix) -> Matrix:
    """A CSR matrix with 32-bit indices if they fit, as parts of SciPy and scikit-learn demand."""
    if not sparse.issparse(matrix) or matrix.indices.dtype == matrix.indptr.dtype == np.int32:
        return matrix
    return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape)


def degrees_if_fit(affinity: Matrix) -> Array | None:
    """The degrees of a canonical matrix; None unless it is symmetric, finite and not negative."""
    degrees = np.zeros(affinity.shape[0])
    if sparse.issparse(affinity):
        is_fit = csr_survey(affinity.data, affinity.indices, affinity.indptr, degrees)
    else:
        is_fit = dense_survey(affinity, ROUNDING * np.finfo(affinity.dtype).eps, degrees)
    return degrees if is_fit and np.isfinite(degrees).all() else None


def symmetrized(affinity: Matrix) -> Matrix:
    """The affinity in canonical form, averaged with its transpose if the two differ."""
    affinity = canonical(affinity)
    if degrees_if_fit(affinity) is not None:
        return affinity
    asymmetry = _largest_asymmetry(affinity)
    if asymmetry > ASYMMETRY_TOLERANCE * affinity.max():
        warn(
            f"The affinity is not symmetric: an entry differs from its mirror by {asymmetry:g}. "
            "Its mean with its transpose is used. If it holds distances to neighbours, use "
            "affinity='precomputed_nearest_neighbors'."
        )
    with np.errstate(over="ignore"):  # infinite degrees are refused later
        total = affinity + affinity.T
    total /= 2
    return canonical(total)


def looks_like_distances(affinity: Matrix) -> bool:
    """Whether the diagonal is 0, the rest is filled, and unlike rows have the large entries."""
    probed = np.unique(np.linspace(0, affinity.shape[0] - 1, PROBED_ROWS).astype(int))
    block = affinity[np.ix_(probed, probed)]
    block = block.toarray() if sparse.issparse(block) else block
    entries = squareform(block, checks=False)
    if len(probed) < 4 or np.mean(entries > 0) < 0.6 or block.trace() > 1e-6 * entries.max():
        return False
    block, entries = block / entries.max(), entries / entries.max()
    # A pair's own two columns would make any two rows with a large entry look unlike.
    unlikeness = pdist(block, "sqeuclidean") - 2 * entries**2
    if min(entries.std(), unlikeness.std()) < 1e-9:
        return False
    return bool(np.corrcoef(entries, unlikeness)[0, 1] > 0.3)


def _largest_asymmetry(affinity: Matrix) -> float:
    """The largest difference between mirrored entries."""
    if sparse.issparse(affinity):
        return float((affinity - affinity.T).data.max(initial=0))
    bands = pieces_of(*affinity.shape)
    return max(float((affinity[rows] - affinity[:, rows].T).max()) for rows in bands)
