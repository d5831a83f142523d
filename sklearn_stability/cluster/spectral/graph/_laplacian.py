"""The three graph Laplacians."""

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array

from ...._kernels._laplacians import csr_laplacian, dense_laplacian
from ....utils._equal_rows import canonical
from ....utils._typing import Array, Matrix, Table
from ....utils._validation import check_memory, check_option
from .._matrix_checks import check_not_negative, check_square, degrees_if_fit, symmetrized

LAPLACIANS = ("random_walk", "symmetric", "unnormalized")


def graph_laplacian(affinity: Table, *, laplacian: str = "symmetric") -> Matrix:
    """Laplacian of a weighted graph.

    Parameters
    ----------
    affinity : {array-like, sparse matrix} of shape (n_nodes, n_nodes)
        Non-negative edge weights K. The diagonal counts once in each degree. An asymmetric
        matrix draws a warning, and is averaged with its transpose.
    laplacian : {"symmetric", "random_walk", "unnormalized"}, default="symmetric"
        With D the diagonal matrix of degrees: ``I - D^-1/2 K D^-1/2``, ``I - D^-1 K`` or
        ``D - K``. A node of degree 0 gets a row of zeros, so that each connected component
        has one zero eigenvalue.

    Returns
    -------
    {ndarray, sparse matrix} of shape (n_nodes, n_nodes)
        Dense for dense input and CSR for sparse input. float32 stays float32, and every other
        type gives float64.

    Notes
    -----
    Time is linear in the stored entries. For a symmetric floating-point array in C order, the
    result is the only n_nodes x n_nodes array that is allocated.
    :func:`scipy.sparse.csgraph.laplacian` leaves the diagonal out of the degrees, so its
    normalized Laplacian is the same only where the diagonal is zero.

    Examples
    --------
    >>> from sklearn_stability import graph_laplacian
    >>> graph_laplacian([[1, 1], [1, 3]], laplacian="random_walk")
    array([[ 0.5 , -0.5 ],
           [-0.25,  0.25]])
    """
    check_option(laplacian, "laplacian", LAPLACIANS)
    if isinstance(affinity, np.ndarray):
        entry_bytes = 4.0 if affinity.dtype == np.float32 else 8.0
        check_memory(entry_bytes * affinity.size, "A dense Laplacian", "Pass a sparse affinity.")
    affinity = check_array(
        affinity,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        input_name="affinity",
    )
    check_square(affinity, "affinity")
    affinity = canonical(affinity)
    degrees = degrees_if_fit(affinity)
    if degrees is None:  # only now is it worth a pass for each thing that may be wrong
        assert_all_finite(affinity, input_name="affinity")
        check_not_negative(affinity, "affinity")
        affinity = symmetrized(affinity)
        degrees = degrees_if_fit(affinity)
    if degrees is None or degrees.max() > np.finfo(affinity.dtype).max:
        raise ValueError(f"The degrees overflow {affinity.dtype}. Scale the affinity down.")
    ones = np.ones(len(degrees))
    if laplacian == "unnormalized":
        return assemble(affinity, degrees, ones, ones)
    diagonal, divisor = np.sign(degrees), np.where(degrees > 0, degrees, 1)
    if laplacian == "random_walk":
        return assemble(affinity, diagonal, divisor, ones)
    return assemble(affinity, diagonal, np.sqrt(divisor), 1 / np.sqrt(divisor))


def assemble(affinity: Matrix, diagonal: Array, divisor: Array, factor: Array) -> Matrix:
    """``diag(diagonal) - affinity / divisor[:, None] * factor``, for a canonical affinity."""
    if not sparse.issparse(affinity):
        out = np.empty(affinity.shape, dtype=affinity.dtype)
        dense_laplacian(affinity, diagonal, divisor, factor, out)
        return out
    room = affinity.nnz + len(diagonal)
    index_type = affinity.indices.dtype if room < 2**31 else np.int64
    old_indices = affinity.indices.astype(index_type, copy=False)
    old_indptr = affinity.indptr.astype(index_type, copy=False)
    data, indices = np.empty(room, affinity.dtype), np.empty(room, index_type)
    indptr = np.empty(len(diagonal) + 1, index_type)
    csr_laplacian(
        affinity.data, old_indices, old_indptr, diagonal, divisor, factor, data, indices, indptr
    )
    return type(affinity)((data[: indptr[-1]], indices[: indptr[-1]], indptr), affinity.shape)
