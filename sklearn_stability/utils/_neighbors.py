"""Exact Euclidean nearest neighbours, whatever the units, offsets or outliers of the data.

In few dimensions a k-d tree finds them, and a few rows are all measured. Otherwise products give
lower bounds, and only pairs that could be neighbours are measured, from their differences in
float64. Rounding in the products can therefore cost time, but never changes the answer. Products
of sparse rows are in float64, and stand as the answer unless the rows are close enough to cancel.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.utils.extmath import row_norms

from .._kernels._nearest import in_float32, merge_dense, merge_dense_mutually, merge_sparse
from ._parallel import map_in_threads, slices_of
from ._typing import Array, Matrix

# Finds the neighbours of some rows, and writes their squared distances and ids in place.
Lookup = Callable[[Matrix, Array, Array], None]

QUERIES_PER_TASK = 4096
# Measuring so few rows takes less time than preparing their bounds.
MEASURED_ROWS = 100
# A tile of bounds stays in the cache between the product that writes it and the scan.
TILE_QUERIES, TILE_ROWS = 256, 1024
# The data is scaled to end here, where squares cannot overflow and the fewest underflow.
LARGEST_EXPONENT = 480
# Coordinates are clipped here for float32. That only shortens distances, so bounds stay bounds.
FLOAT32_REACH = 1e15
# The medians are those of about this many rows.
ROWS_FOR_MEDIAN = 63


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
    elif n_rows <= MEASURED_ROWS:
        search = _direct_search(scaled)
    elif own:
        squared, indices = _dense_self_search(scaled, n_neighbors, n_threads)
        return np.sqrt(squared) / unit, indices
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

    map_in_threads(answer, slices_of(rows.shape[0], QUERIES_PER_TASK), n_threads)
    return distances, indices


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


def _tree_search(tree: cKDTree) -> Lookup:
    def search(queries: Array, best: Array, best_ids: Array) -> None:
        distances, best_ids[:] = tree.query(queries, k=range(1, best.shape[1] + 1))
        np.square(distances, out=best)

    return search


def _direct_search(reference: Array) -> Lookup:
    ids = np.arange(len(reference), dtype=np.intp)

    def search(queries: Array, best: Array, best_ids: Array) -> None:
        zeros = np.zeros((len(queries), len(ids)), dtype=np.float32)  # bounds that exclude nothing
        merge_dense(zeros, np.zeros(len(queries)), 1.0, queries, reference, ids, best, best_ids)

    return search


def _visiting_order(n_rows: int) -> Array:
    """A fixed shuffle. In sorted data each row would beat the one before, and be measured."""
    return np.random.default_rng(0).permutation(n_rows).astype(np.intp)


def _float32_view(reference: Array) -> tuple[Callable[[Array], tuple[Array, Array]], float]:
    """A conversion of rows to float32, and the factor by which it scales squared distances."""
    origin = middle(reference)
    unit = max(spread(reference, origin) or 2.0**LARGEST_EXPONENT, 1e-100)
    shrink = 1 - 2 * (reference.shape[1] + 16) * float(np.finfo(np.float32).eps)

    def convert(rows: Array) -> tuple[Array, Array]:
        """The rows with a spare last column, and their squared norms less all rounding error."""
        padded, norms = in_float32(rows, origin, unit, FLOAT32_REACH)
        return padded, norms * shrink - 1 / FLOAT32_REACH**2

    return convert, unit**-2


def _dense_search(reference: Array) -> Lookup:
    ids = _visiting_order(len(reference))
    reference = reference[ids]
    convert, bound_unit = _float32_view(reference)

    tiles = []
    for tile in slices_of(len(reference), TILE_ROWS):
        factors, norms = convert(reference[tile])
        factors *= -2
        factors[:, -1] = norms
        tiles.append((factors.T, reference[tile], ids[tile]))

    def search(queries: Array, best: Array, best_ids: Array) -> None:
        for part in slices_of(len(queries), TILE_QUERIES):
            exact, lists = queries[part], (best[part], best_ids[part])
            padded, norms = convert(exact)
            for factors, rows, row_ids in tiles:
                merge_dense(padded @ factors, norms, bound_unit, exact, rows, row_ids, *lists)

    return search


def _dense_self_search(rows: Array, n_neighbors: int, n_threads: int) -> tuple[Array, Array]:
    """Squared distances and ids of each row's nearest other rows, from half of the products."""
    ids = _visiting_order(len(rows))
    rows = rows[ids]
    convert, bound_unit = _float32_view(rows)
    padded, norms = convert(rows)
    left = np.column_stack([padded, norms.astype(np.float32)])
    right = -2 * left
    right[:, -2], right[:, -1] = norms, 1
    best = np.full((len(rows), n_neighbors), np.inf)
    best_ids = np.full(best.shape, len(rows), dtype=np.intp)
    limits = np.empty(len(rows), dtype=np.float32)

    def compare_within(tile: slice) -> None:
        bounds, lists = left[tile] @ right[tile].T, (best[tile], best_ids[tile])
        np.fill_diagonal(bounds, np.nan)  # fails every test, so no row is its own neighbour
        no_offsets = np.zeros(len(bounds))
        merge_dense(bounds, no_offsets, bound_unit, rows[tile], rows[tile], ids[tile], *lists)
        with np.errstate(over="ignore"):
            limits[tile] = best[tile, -1] * bound_unit

    def compare(pair: tuple[slice, slice]) -> None:
        later, earlier = pair
        for query in range(later.start, later.stop, TILE_ROWS):
            for row in range(earlier.start, min(earlier.stop, query), TILE_ROWS):
                bounds = left[query : query + TILE_ROWS] @ right[row : row + TILE_ROWS].T
                merge_dense_mutually(
                    bounds, bound_unit, rows, ids, query, row, best, best_ids, limits
                )

    map_in_threads(compare_within, slices_of(len(rows), TILE_ROWS), n_threads)
    # A round-robin tournament: no block is in two pairs of a round, so threads share no list.
    tiles_per_block = -(-len(rows) // (TILE_ROWS * 4 * n_threads))
    blocks = slices_of(len(rows), min(tiles_per_block * TILE_ROWS, QUERIES_PER_TASK))
    for turn in range(len(blocks)):
        partners = ((first, (turn - first) % len(blocks)) for first in range(len(blocks)))
        pairs = [(blocks[a], blocks[b]) for a, b in partners if a >= b]
        map_in_threads(compare, pairs, n_threads)
    original_order = np.argsort(ids)
    return best[original_order], best_ids[original_order]


def _sparse_search(reference: Matrix) -> Lookup:
    ids = _visiting_order(reference.shape[0])
    # Columns that the reference never uses add nothing to a product, and there may be millions.
    used = np.unique(reference.indices)

    # An upper bound on the terms of any sum, and so on its rounding.
    rounding = 4 * (reference.shape[1] + 16) * float(np.finfo(np.float64).eps)

    def arrays(rows: Matrix) -> tuple[Array, Array, Array, Array]:
        indices, indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
        return row_norms(rows, squared=True), rows.data, indices, indptr

    tiles = []
    for tile in slices_of(len(ids), TILE_ROWS):
        rows = reference[ids[tile]]
        data, indices, starts = arrays(rows[:, used].T.tocsr())[1:]
        by_column = data, indices, np.append(starts, starts[-1])  # and an empty one, for the unused
        tiles.append((by_column, arrays(rows), ids[tile]))

    def search(queries: Matrix, best: Array, best_ids: Array) -> None:
        products = np.empty(TILE_ROWS)
        for part in slices_of(queries.shape[0], TILE_QUERIES):
            exact, lists = queries[part], (best[part], best_ids[part])
            columns = np.searchsorted(used, exact.indices).astype(np.int64)
            columns[np.append(used, [-1])[columns] != exact.indices] = len(used)
            asked = arrays(exact)
            for by_column, by_row, row_ids in tiles:
                merge_sparse(
                    rounding, products, columns, *by_column, *asked, *by_row, row_ids, *lists
                )

    return search


def middle(X: Matrix) -> Array:
    """A median of each column, in float64.

    It is 0 for a sparse column that is mostly empty, so moving X at most doubles what it stores.
    """
    if not sparse.issparse(X):
        return _median(_some_rows(X))
    origin = np.zeros(X.shape[1])
    filled = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2)
    if len(filled):
        origin[filled] = _median(_some_rows(X)[:, filled].toarray())
    return origin


def spread(X: Array, origin: Array) -> float:
    """How far a typical row lies from `origin` in its furthest column, or 0 if none seems to."""
    reaches = np.abs(_some_rows(X) - origin).max(axis=1)
    return float(_median(reaches) or reaches.max())


def moved(X: Matrix, origin: Array) -> Matrix:
    """A copy of X, measured from `origin`."""
    if not sparse.issparse(X):
        return X - origin
    return X - sparse.csr_matrix(np.ones((X.shape[0], 1))) @ sparse.csr_matrix(origin)


def _some_rows(X: Matrix) -> Matrix:
    return X[:: max(X.shape[0] // ROWS_FOR_MEDIAN, 1)].astype(np.float64, copy=False)


def _median(values: Array) -> Array:
    """One of the values along the first axis. A mean of two could round, or overflow."""
    return np.sort(values, axis=0)[len(values) // 2]
