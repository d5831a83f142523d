"""Exact Euclidean nearest neighbours, whatever the units, offsets or outliers of the data.

In few dimensions a k-d tree finds them. Otherwise matrix products give lower bounds on the
distances, and only pairs that could be neighbours are measured, from their differences in
float64. Rounding in the products can therefore cost time, but never changes the answer.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms
from sklearn.utils.parallel import Parallel, delayed

from ._kernels._nearest import merge_dense, merge_sparse
from ._parallel import serial_blas
from ._typing import Array, Matrix

# Finds the neighbours of some rows, and writes their squared distances and ids in place.
Search = Callable[[Matrix, Array, Array], None]

QUERIES_PER_TASK = 4096
# A tile of bounds stays in the cache between the product that writes it and the scan.
TILE_QUERIES, TILE_ROWS = 256, 512
# SciPy's sparse product has a high fixed cost, so it gets larger tiles.
SPARSE_TILE_QUERIES, SPARSE_TILE_ROWS = 512, 2048
# The data is scaled to end here, where squares cannot overflow and the fewest underflow.
LARGEST_EXPONENT = 480
# Coordinates are clipped here for float32. That only shortens distances, so bounds stay bounds.
FLOAT32_REACH = 1e15


def nearest_neighbors(
    reference: Matrix, n_neighbors: int, queries: Matrix | None = None, *, n_threads: int = 1
) -> tuple[Array, Array]:
    """Distances and indices of each query's nearest reference rows, nearest first.

    Both have shape (n_queries, n_neighbors). Without `queries`, each reference row gets its
    nearest other rows. A query's answer depends neither on the other queries nor on `n_threads`.
    Working memory is a few copies of `reference`, however many queries there are.
    """
    n_rows, n_features = reference.shape
    own = queries is None
    if not 1 <= n_neighbors <= n_rows - own:
        raise ValueError(f"Cannot find {n_neighbors} neighbours among {n_rows - own} rows.")
    rows = reference if queries is None else queries
    largest = max(_largest_magnitude(reference), _largest_magnitude(rows))
    unit = 2.0 ** min(LARGEST_EXPONENT - int(np.frexp(largest)[1]), 1000)
    as_sparse = sparse.issparse(reference)
    scaled = _rescale(reference, unit, as_sparse)

    order = None
    if as_sparse:
        search = _sparse_search(scaled)
    elif np.log2(n_rows) >= n_features + 6:  # a tree must split every feature to prune anything
        tree = cKDTree(scaled, balanced_tree=False)
        search = _tree_search(tree)
        order = tree.indices if own else None  # neighbouring queries share cached leaves
    else:
        search = _dense_search(scaled)

    distances = np.empty((rows.shape[0], n_neighbors))
    indices = np.empty((rows.shape[0], n_neighbors), dtype=np.intp)

    def answer(chunk: slice) -> None:
        chosen = np.arange(chunk.start, chunk.stop) if order is None else order[chunk]
        squared = np.full((len(chosen), n_neighbors + own), np.inf)
        ids = np.full(squared.shape, n_rows, dtype=np.intp)
        search(scaled[chosen] if own else _rescale(rows[chunk], unit, as_sparse), squared, ids)
        if own:
            others = ids != chosen[:, None]
            others[others.all(axis=1), -1] = False  # copies of the row crowded it out of its list
            squared, ids = (found[others].reshape(-1, n_neighbors) for found in (squared, ids))
        distances[chosen], indices[chosen] = np.sqrt(squared) / unit, ids

    for_each_chunk(answer, rows.shape[0], QUERIES_PER_TASK, n_threads)
    return distances, indices


def for_each_chunk(work: Callable[[slice], None], n_rows: int, size: int, n_threads: int) -> None:
    """Call `work` on successive slices of the rows, in threads that share this process's arrays."""
    chunks = list(gen_batches(n_rows, size))
    with serial_blas():
        if min(n_threads, len(chunks)) > 1:
            Parallel(n_threads, require="sharedmem")(delayed(work)(chunk) for chunk in chunks)
        else:
            for chunk in chunks:
                work(chunk)


def _largest_magnitude(X: Matrix) -> float:
    values = X.data if sparse.issparse(X) else X
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def _rescale(X: Matrix, unit: float, as_sparse: bool) -> Matrix:
    """A float64 copy times a power of two, which is exact, stored as the reference is."""
    if as_sparse:
        scaled = sparse.csr_matrix(X, dtype=np.float64, copy=True)
        scaled.sum_duplicates()
        scaled.data *= unit
        return scaled
    # Against a dense reference, one task's queries take no more room than a reference of that size.
    return np.multiply(X.toarray() if sparse.issparse(X) else X, unit, dtype=np.float64, order="C")


def _tree_search(tree: cKDTree) -> Search:
    def search(queries: Array, best: Array, best_ids: Array) -> None:
        distances, best_ids[:] = tree.query(queries, k=range(1, best.shape[1] + 1))
        np.square(distances, out=best)

    return search


def _visiting_order(n_rows: int) -> Array:
    """A fixed shuffle. In sorted data each row would beat the one before, and be measured."""
    return np.random.default_rng(0).permutation(n_rows).astype(np.intp)


def _dense_search(reference: Array) -> Search:
    ids = _visiting_order(len(reference))
    reference = reference[ids]
    # The middle and spread of a few rows, by medians so that outliers do not move them.
    sample = reference[:63]
    middle = np.sort(sample, axis=0)[len(sample) // 2]
    spreads = np.sort(np.abs(sample - middle).max(axis=1))
    spread = max(spreads[len(sample) // 2] or spreads[-1] or 2.0**LARGEST_EXPONENT, 1e-100)
    shrink = 1 - (reference.shape[1] + 16) * float(np.finfo(np.float32).eps)

    def in_float32(rows: Array) -> tuple[Array, Array]:
        """The rows with a spare last column, and their squared norms less all rounding error."""
        centred = rows - middle
        centred /= spread
        np.clip(centred, -FLOAT32_REACH, FLOAT32_REACH, out=centred)
        padded = np.ones((len(rows), rows.shape[1] + 1), dtype=np.float32)
        padded[:, :-1] = centred
        return padded, row_norms(centred, squared=True) * shrink - 1 / FLOAT32_REACH**2

    tiles = []
    for tile in gen_batches(len(reference), TILE_ROWS):
        factors, norms = in_float32(reference[tile])
        factors *= -2
        factors[:, -1] = norms
        tiles.append((factors.T, reference[tile], ids[tile]))

    def search(queries: Array, best: Array, best_ids: Array) -> None:
        for part in gen_batches(len(queries), TILE_QUERIES):
            exact, lists = queries[part], (best[part], best_ids[part])
            padded, norms = in_float32(exact)
            for factors, rows, row_ids in tiles:
                merge_dense(padded @ factors, norms, spread**-2, exact, rows, row_ids, *lists)

    return search


def _sparse_search(reference: Matrix) -> Search:
    ids = _visiting_order(reference.shape[0])
    # Columns that the reference never uses add nothing to a product, and there may be millions.
    used = np.unique(reference.indices)

    def arrays(rows: Matrix) -> tuple[Array, Array, Array]:
        return rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)

    def safe_norms(rows: Matrix) -> Array:
        shrink = 1 - 2 * (len(used) + np.diff(rows.indptr) + 16) * np.finfo(np.float64).eps
        return row_norms(rows, squared=True) * shrink

    tiles = []
    for tile in gen_batches(len(ids), SPARSE_TILE_ROWS):
        rows = reference[ids[tile]]
        tiles.append((-2 * rows[:, used].T.tocsr(), safe_norms(rows), arrays(rows), ids[tile]))

    def search(queries: Matrix, best: Array, best_ids: Array) -> None:
        for part in gen_batches(queries.shape[0], SPARSE_TILE_QUERIES):
            exact, lists = queries[part], (best[part], best_ids[part])
            narrow, norms, exact_arrays = exact[:, used], safe_norms(exact), arrays(exact)
            for factors, tile_norms, tile_arrays, row_ids in tiles:
                bounds = (narrow @ factors).toarray()
                bounds += tile_norms
                merge_sparse(bounds, norms, *exact_arrays, *tile_arrays, row_ids, *lists)

    return search
