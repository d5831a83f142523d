"""The distances, neighbours and centres of the rows that are worked on."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from .._kernels._cluster_sums import list_members, sum_members
from .._kernels._gram_kmeans import nearest_by_products
from ..cluster._divergences import SquaredEuclidean
from ..cluster._points import Points
from ..utils._distances import (
    COSINE,
    EUCLIDEAN,
    PRECOMPUTED,
    ROWS_PER_BATCH,
    Metric,
    distance_matrix,
    mixed_distances,
)
from ..utils._neighbors import nearest_neighbors
from ..utils._typing import Array, Matrix
from ..utils._validation import check_memory
from ._lattice import dither

# Enough to hold a cluster in a plane together, and few enough for one of eight rows to stand apart.
N_NEIGHBORS = 7
# Finding neighbours can be quadratic, so more rows than this are searched in random parts.
MAX_ROWS_AT_ONCE = 8000
# Inner products are the faster way with at least one column for this many rows...
ROWS_PER_COLUMN = 8
# ... and at least this many columns.
MIN_WIDE_COLUMNS = 32
# In a product of sparse rows, columns filled beyond this share are faster as dense ones.
DENSE_SHARE = 0.05
# BLAS does about this many times the arithmetic of a plain loop in the same time.
MATRIX_PRODUCT_SPEED = 6


class Members:
    """`labels` has one row for each fit, and a column for each of the rows `seen`.

    `weight` is indexed as `seen` is, by position among all rows. Noise is in no cluster.
    """

    def __init__(
        self, labels: Array, seen: Array, weight: Array, k_values: Array | None = None
    ) -> None:
        self.labels = np.ascontiguousarray(np.atleast_2d(labels), dtype=np.int32)
        self.k_values = self.labels.max(axis=1, initial=0) + 1 if k_values is None else k_values
        self._starts, places, self._shares = list_members(self.labels, self.k_values, weight[seen])
        self._rows, self.sizes = seen[places], np.diff(self._starts)

    def means(self, table: Matrix) -> Array:
        """Each cluster's weighted mean of the rows of a table. That of an empty cluster is 0."""
        if not sparse.issparse(table):
            table = np.ascontiguousarray(table, dtype=np.float64)
            return sum_members(self._starts, self._rows, self._shares, table)
        shape = len(self.sizes), table.shape[0]
        return (
            sparse.csr_matrix((self._shares, self._rows, self._starts), shape) @ table
        ).toarray()

    def own_means(self, table: Array) -> Array:
        """From a table of clusters by rows, each cluster's mean over its own rows."""
        cluster = np.arange(len(self.sizes)).repeat(self.sizes)
        return np.bincount(cluster, self._shares * table[cluster, self._rows], len(self.sizes))


class Geometry:
    """Euclidean rows have `points`, and wide ones `gram` too. All others have only distances.

    Without `has_known_distance`, another distance stands in for the clusterer's own.
    """

    def __init__(self, features: Matrix, metric: Metric, seed: int, n_threads: int) -> None:
        self.features, self.metric, self.n_threads = features, metric, n_threads
        self.n_rows, self.has_known_distance = features.shape[0], metric is not mixed_distances
        self.points: Points | None = None
        self.gram: Array | None = None
        self.coordinates = features
        if metric in (EUCLIDEAN, COSINE):
            rows = normalize(features) if metric == COSINE else features
            self.points = Points(rows, SquaredEuclidean())
            self.coordinates = X = self.points.centred()
            wide = max(self.n_rows / ROWS_PER_COLUMN, MIN_WIDE_COLUMNS)
            if X.shape[1] >= wide and self.n_rows <= MAX_ROWS_AT_ONCE:
                self.gram = _inner_products(X)
        self.lattice, self.offsets = np.zeros(0, dtype=int), np.zeros((self.n_rows, 0))
        if (
            self.has_known_distance
            and metric not in PRECOMPUTED
            and np.isfinite(self.coordinates.sum())
        ):
            self.lattice, self.offsets = dither(self.coordinates, np.random.default_rng(seed))

    @cached_property
    def _matrix(self) -> Array:
        what = f"Holding the distances between {self.n_rows:,} rows"
        check_memory(32.0 * self.n_rows**2, what, "Lower sample_size.")
        if callable(self.metric):
            return self.metric(self.features, self.features)
        return distance_matrix(self.features, self.metric)

    @cached_property
    def squared_lengths(self) -> Array:
        return row_norms(self.coordinates, squared=True)

    @cached_property
    def spread_lengths(self) -> Array:
        """The squared lengths, as if discrete values were spread over their cells."""
        return self.squared_lengths + np.square(self.offsets).sum(axis=1)

    def distances(self, rows: Array, others: Array) -> Array:
        """A new array of shape (len(rows), len(others))."""
        if self.points is None:
            return self._matrix[rows].take(others, axis=1)
        X, lengths = self.coordinates, self.squared_lengths
        if self.gram is not None:
            squared = self.gram[rows].take(others, axis=1)
        else:
            squared = X[rows] @ X[others].T
            squared = squared.toarray() if sparse.issparse(squared) else squared
        squared *= -2
        squared += lengths[others]
        squared += lengths[rows, None]
        return np.sqrt(np.abs(squared, out=squared), out=squared)

    def distances_to_own(self, anchors: Array, own: Array, rows: Array) -> Array:
        """The distance of each of `rows` to its `own` among a few anchors."""
        X, theirs = self.coordinates, anchors[own]
        if self.gram is not None:
            lengths = self.squared_lengths
            return np.sqrt(np.abs(lengths[rows] + lengths[theirs] - 2 * self.gram[theirs, rows]))
        if self.points is None or sparse.issparse(X):
            return self.distances(anchors, rows)[own, np.arange(len(rows))]
        gaps = X.take(rows, axis=0) - X.take(theirs, axis=0)
        return np.sqrt(np.einsum("ij,ij->i", gaps, gaps))

    def spread_out(self, rows: Array) -> Matrix:
        """The coordinates of some rows, with discrete values spread over their cells."""
        X, (n_rows, n_lattice) = self.coordinates[rows], (len(rows), len(self.lattice))
        if not n_lattice:
            return X
        layout = np.tile(self.lattice, n_rows), np.arange(n_rows + 1) * n_lattice
        offsets = sparse.csr_matrix((self.offsets[rows].ravel(), *layout), X.shape)
        return X + (offsets if sparse.issparse(X) else offsets.toarray())

    @cached_property
    def smoothed(self) -> "Geometry":
        """The same rows with discrete values spread over their cells, if they are Euclidean."""
        if self.points is None or not len(self.lattice):
            return self
        return Geometry(self.spread_out(np.arange(self.n_rows)), EUCLIDEAN, 0, self.n_threads)

    @cached_property
    def neighbors(self) -> tuple[Array, Array]:
        """The distances and positions of each row's nearest other rows, nearest first."""
        count = min(N_NEIGHBORS, self.n_rows // 4)
        if self.gram is not None:
            return nearest_by_products(self.gram, count)
        distances, found = np.zeros((self.n_rows, count)), np.zeros((self.n_rows, count), int)
        order = np.random.default_rng(0).permutation(self.n_rows)
        parts = np.array_split(order, -(-self.n_rows // MAX_ROWS_AT_ONCE)) if count else []
        for part in map(np.sort, parts):
            if self.points is not None:
                lists = nearest_neighbors(self.spread_out(part), count, n_threads=self.n_threads)
                distances[part], found[part] = lists[0], part[lists[1]]
                continue
            for batch in gen_batches(len(part), ROWS_PER_BATCH):
                table = self.distances(part[batch], part)
                np.fill_diagonal(table[:, batch], np.inf)
                near = np.argpartition(table, count)[:, :count]
                near = np.take_along_axis(near, np.take_along_axis(table, near, 1).argsort(), 1)
                distances[part[batch]] = np.take_along_axis(table, near, 1)
                found[part[batch]] = part[near]
        return distances, found

    def nearest_of(self, seen: Array) -> Array:
        """For each row, the place in `seen` of the nearest of those rows."""
        place = np.full(self.n_rows, -1)
        place[seen] = np.arange(len(seen))
        listed = np.column_stack([place, place[self.neighbors[1]]])
        nearest = listed[np.arange(self.n_rows), (listed >= 0).argmax(axis=1)]
        left = np.flatnonzero(nearest < 0)
        for start in range(0, len(left), ROWS_PER_BATCH):
            some = left[start : start + ROWS_PER_BATCH]
            nearest[some] = self.distances(some, seen).argmin(axis=1)
        return nearest

    def products(self, members: Members, rows: Array) -> tuple[Array, Array]:
        """The inner products of the clusters' centres with `rows`, and with themselves."""
        n_fits, (n_rows, n_columns) = len(members.k_values), self.coordinates.shape
        # Through the columns there are two steps, but the second is a fast matrix product.
        by_columns = n_columns * (n_fits + len(members.sizes) / MATRIX_PRODUCT_SPEED)
        is_wide = sparse.issparse(self.coordinates) or by_columns > n_rows * (n_fits + 1)
        if self.gram is not None and is_wide:
            products = members.means(self.gram)
            return products.take(rows, axis=1), members.own_means(products)
        centres = members.means(self.coordinates)
        is_most = 4 * len(rows) > n_rows  # then copying those rows would take longer
        products = (
            (centres @ self.coordinates.T).take(rows, axis=1)
            if is_most
            else centres @ self.coordinates[rows].T
        )
        return products, np.einsum("ij,ij->i", centres, centres)

    def centre_scores(self, members: Members, rows: Array) -> tuple[Array, Array]:
        """Minus half the squared distance of `rows` to each centre, up to a constant for each row.

        The second result is what the scores gain when discrete values are spread over their cells.
        """
        scores, lengths = self.products(members, rows)
        scores -= lengths[:, None] / 2
        if not len(self.lattice):
            return scores, np.zeros((1, 1))
        return scores, members.means(self.coordinates[:, self.lattice]) @ self.offsets[rows].T


def _inner_products(X: Matrix) -> Array:
    if not sparse.issparse(X):
        return X @ X.T
    is_filled = np.bincount(X.indices, minlength=X.shape[1]) > DENSE_SHARE * X.shape[0]
    filled, rest = X[:, is_filled].toarray(), X[:, ~is_filled]
    products = filled @ filled.T
    products += (rest @ rest.T).toarray()
    return products
