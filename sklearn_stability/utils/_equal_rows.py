"""Storing rows in one canonical way, and recognising equal rows."""

import numpy as np
from scipy import sparse

from .._kernels._fingerprint import csr_fingerprints, dense_fingerprints
from ._typing import Array, Matrix


def canonical(X: Matrix) -> Matrix:
    """X as the kernels need it: C order, or CSR with sorted and unique entries. X is untouched."""
    if not sparse.issparse(X):
        return np.require(X, requirements=["C", "A"])
    X = type(X)((canonical(X.data), canonical(X.indices), canonical(X.indptr)), shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def first_column(X: Matrix) -> Array:
    column = X[:, :1].toarray() if sparse.issparse(X) else X[:, :1]
    return column[:, 0].astype(np.float64)


def fingerprints(X: Matrix) -> Array:
    """One 64-bit hash per row. Among a million distinct rows, two collide with chance 3e-8."""
    X, out = canonical(X), np.empty(X.shape[0], dtype=np.uint64)
    if sparse.issparse(X):
        csr_fingerprints(X.data, X.indices, X.indptr, out)
    else:
        dense_fingerprints(X, out)
    return out


def first_of_each(prints: Array) -> tuple[Array, Array]:
    """Where each distinct fingerprint first occurs, and each row's position in that list."""
    if np.diff(np.sort(prints)).all():
        return np.arange(len(prints)), np.arange(len(prints))
    _, first, inverse = np.unique(prints, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]


def look_up(prints: Array, known: Array, order: Array) -> Array:
    """Each fingerprint's position in `known`, which `order` sorts, or -1."""
    position = order[np.minimum(np.searchsorted(known, prints, sorter=order), len(known) - 1)]
    return np.where(known[position] == prints, position, -1)


def row_lists(values: Array, columns: Array, n_columns: int) -> Matrix:
    """The CSR matrix that holds ``values[i, j]`` in row i, at ``columns[i, j]``."""
    # SciPy would look through wide indices to see whether narrow ones will do.
    kind = np.int32 if max(values.size, n_columns) < 2**31 else np.int64
    indptr = np.arange(len(values) + 1, dtype=kind) * values.shape[1]
    arrays = values.ravel(), columns.astype(kind).ravel(), indptr
    return sparse.csr_matrix(arrays, (len(values), n_columns))
