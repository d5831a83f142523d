"""A small summary of some rows of each cluster, and how far other rows lie from it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from ..utils._distances import AFFINITIES, PRECOMPUTED, Metric
from ..utils._storage import Record
from ..utils._typing import Array, Matrix

# A prototype is the mean of this many rows (3 to 5), if its cluster has them, and so hides each.
ROWS_EACH = 5


@dataclass
class Prototypes(Record, kind="prototypes"):
    """`labels` has the cluster of each of the `points`, or of each column of precomputed input.

    Under a distance that has no means, the points are rows. Otherwise `centres` has the mean of
    each cluster, and last the mean of those. `ends` are the least and the greatest affinity.
    """

    labels: Array
    points: Matrix | None = None
    centres: Matrix | None = None
    ends: tuple[float, float] = (0.0, 1.0)

    @classmethod
    def of(cls, X: Matrix, labels: Array, metric: Metric) -> "Prototypes":
        """For rows in random order. Every other one gives the mean of the nearest of its cluster.

        So there are too few means to solve them for the rows.
        """
        order = np.argsort(labels, kind="stable")
        X, labels = X[order], labels[order]
        seeds = np.flatnonzero((np.arange(len(order)) - labels.searchsorted(labels)) % 2 == 0)
        if callable(metric) or not len(labels):
            return cls(labels[seeds], X[seeds])
        squares = np.where(labels[seeds, None] == labels, _squares(X[seeds], X)[0], np.inf)
        near = np.argpartition(squares, min(ROWS_EACH, len(labels)) - 1)[:, :ROWS_EACH]
        is_own = labels[near] == labels[seeds, None]
        points = means_by_label(X[near[is_own]], np.nonzero(is_own)[0])
        centres = means_by_label(X, labels)
        middle = means_by_label(centres, np.zeros(centres.shape[0]))
        return cls(labels[seeds], points, _stacked(centres, middle))

    def measure(self, X: Matrix, is_filled: Array | None, metric: Metric, k: int) -> Array:
        """Three tables of rows by clusters, with NaN for what cannot be measured.

        They hold the distance to the nearest prototype, the distance to the centre, and how far
        the row lies on the way from that centre to the middle of all clusters.
        """
        found, present = (
            np.full((3, X.shape[0], k), np.nan),
            np.unique(self.labels[self.labels >= 0]),
        )
        if not len(present):
            return found
        if metric in PRECOMPUTED:
            found[0] = self._by_columns(X, metric, k)
        elif callable(metric):
            found[0][:, present] = _least(metric(X, self.points), self.labels)
        elif self.centres is not None:
            squares, unit = _squares(X, _stacked(self.points, self.centres), is_filled)
            to_points, to_centres = np.split(squares, [len(self.labels)], axis=1)
            found[0][:, present] = np.sqrt(_least(to_points, self.labels)) * unit
            found[1][:, present] = np.sqrt(to_centres[:, :-1]) * unit
            ways, own_unit = _squares(self.centres, self.centres[-1:])
            way = np.sqrt(np.where(ways[:-1, 0] > 0, ways[:-1, 0], np.nan)) * (own_unit / unit)
            inward = (to_centres[:, :-1] - to_centres[:, -1:]) / way + way
            found[2][:, present] = inward * unit / 2
            if is_filled is not None:
                found[2, is_filled.any(axis=1)] = np.nan
        return np.where(np.isinf(found), np.nan, found)

    def _by_columns(self, X: Matrix, metric: Metric, k: int) -> Array:
        """The least distance, or a distance for the mean affinity, since links may all be equal."""
        columns = np.flatnonzero(self.labels >= 0)
        columns = columns[np.argsort(self.labels[columns], kind="stable")]
        X, labels, found = X[:, columns], self.labels[columns], np.full((X.shape[0], k), np.inf)
        if metric == AFFINITIES:
            means, (low, high) = means_by_label(X.T, labels).T, self.ends
            means = means.toarray() if sparse.issparse(means) else means
            with np.errstate(divide="ignore", invalid="ignore"):  # it undoes a Gaussian kernel
                squares = high - means if low < 0 else np.log(high / means)
            found[:, np.unique(labels)] = np.sqrt(np.maximum(squares, 0))
        elif sparse.issparse(X):
            stored = X.tocoo()
            np.minimum.at(found, (stored.row, labels[stored.col]), stored.data)
        else:
            found[:, np.unique(labels)] = _least(X, labels)
        return found


def _least(table: Array, labels: Array) -> Array:
    """Over the columns of each label. The labels are sorted."""
    return np.minimum.reduceat(table, np.unique(labels, return_index=True)[1], axis=1)


def means_by_label(X: Matrix, labels: Array) -> Matrix:
    """Of the rows of each label that occurs. They are sparse if X is."""
    sizes, order = np.unique(labels, return_counts=True)[1], np.argsort(labels, kind="stable")
    shares, starts = (1 / sizes).repeat(sizes), np.append(0, sizes.cumsum())
    return sparse.csr_matrix((shares, order, starts), (len(sizes), len(order))) @ X


def _stacked(some: Matrix, more: Matrix) -> Matrix:
    return sparse.vstack([some, more], "csr") if sparse.issparse(some) else np.vstack([some, more])


def _squares(X: Matrix, points: Matrix, is_filled: Array | None = None) -> tuple[Array, float]:
    """Squared distances, and their unit. The measured cells of a row stand for its filled ones."""
    if sparse.issparse(points):
        X, points = sparse.csr_matrix(X, dtype=float), points.astype(float)
    else:
        origin = points[-1].astype(float)
        X, points = (X.toarray() if sparse.issparse(X) else X) - origin, points - origin
    unit = float(abs(points).max() or 1)
    X, points = X / unit, points / unit
    lengths, scale = row_norms(points, squared=True), 1
    if is_filled is not None and not sparse.issparse(X):
        X[is_filled], lengths = 0, ~is_filled @ np.square(points.T)
        scale = 1 / np.maximum(1 - is_filled.mean(axis=1, keepdims=True), 1e-9)
    with np.errstate(over="ignore", invalid="ignore"):
        lengths = lengths + row_norms(X, squared=True)[:, None]
        squares = lengths - 2 * safe_sparse_dot(X, points.T, dense_output=True)
        squares[squares < 1e-12 * lengths] = 0  # what is left of a copy's distance is rounding
    return squares * scale, unit
