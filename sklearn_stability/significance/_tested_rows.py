"""The rows as both tests see them: independent, in few columns, and each in a cluster's region."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .._kernels._kmeans import label_path
from ..cluster._divergences import SquaredEuclidean
from ..cluster._points import Points
from ..resampling._geometry import N_NEIGHBORS, Geometry, Members
from ..resampling._working_set import WorkingSet
from ..utils._neighbors import nearest_neighbors
from ..utils._typing import Array, Matrix

# A table with more columns than this, or than half of its rows, is reduced to as many at most.
MAX_COLUMNS = 50
# Shuffled labels of 60 rows get this far from chance towards a perfect guess once in fifty times.
BORNE_OUT = 1 / 3


class Regions(NamedTuple):
    """`of_rows` numbers each observation's region, and `owners` has each region's label.

    `are_round` says that centres tell the clusters apart about as well as neighbours do.
    """

    of_rows: Array
    owners: Array
    are_round: bool


class TestedRows:
    """What the tests need of a working set. No label has a part in it, so it serves all."""

    def __init__(self, rows: WorkingSet, seed: int) -> None:
        self.rows, self.seed = rows, seed
        self.independent = _independent_rows(rows, np.random.default_rng(seed))
        geometry = rows.geometry
        is_narrow = geometry.coordinates.shape[1] <= min(MAX_COLUMNS, len(rows) / 2)
        self.is_reduced = geometry.points is None or not is_narrow

    @cached_property
    def table(self) -> Array:
        """Dense, of a size about 1, and with discrete values spread over their cells."""
        geometry = self.rows.geometry
        if self.is_reduced:
            table = _principal_coordinates(geometry)
        else:
            table = dense(geometry.spread_out(np.arange(len(self.rows))))
        table = table - table[self.rows.kept].mean(axis=0)
        return table / (np.abs(table[self.rows.kept]).max() or 1)

    @cached_property
    def neighbors(self) -> tuple[Array, Array]:
        """The distances and positions of each row's nearest other rows in `table`."""
        return neighbors_in(self.table) if self.is_reduced else self.rows.geometry.neighbors

    def regions(self, labels: Array) -> Regions:
        """Where each label's rows lie. The valleys are sought between these, not the labels.

        Leaving out the rows that a clusterer calls noise would dig the very valleys that are then
        found, and wrong labels would bridge real gaps. So a row keeps its label only if its
        nearest centre or its neighbours bear that out. A label that they cannot guess much better
        than by chance has no region.
        """
        k = max(int(labels.max()) + 1, 1)
        has_region = np.bincount(labels[labels >= 0], minlength=k) > 1
        while has_region.sum() > 1:
            own = np.where(np.append(has_region, False)[labels], labels, -1).astype(np.intp)
            guesses = self._nearest_centres(own, k), majority(own[self.neighbors[1]], k)
            by_centres, by_neighbors = (_beyond_chance(own, guess, k) for guess in guesses)
            is_borne_out = np.maximum(by_centres, by_neighbors) >= BORNE_OUT
            if not is_borne_out[has_region].all():
                has_region &= is_borne_out
                continue
            misses = [np.mean((guess != own)[own >= 0]) for guess in guesses]
            are_round = bool(misses[0] <= 1.5 * misses[1] + 0.01)  # beyond the neighbours' luck
            found = guesses[0] if are_round else guesses[1]
            found = np.where((own >= 0) & (own == guesses[1]), own, found)
            found = np.where(own == guesses[0], own, found) if are_round else found
            if (lost := found < 0).any():
                nearest = nearest_neighbors(self.table[~lost], 1, self.table[lost])[1][:, 0]
                found[lost] = found[~lost][nearest]
            owners, of_rows = np.unique(found, return_inverse=True)
            return Regions(of_rows, owners, are_round)
        return Regions(np.zeros(len(labels), dtype=np.intp), np.array([has_region.argmax()]), True)

    def _nearest_centres(self, labels: Array, k: int) -> Array:
        """A row has no part in its own cluster's centre."""
        counted = np.flatnonzero(self.rows.counted(labels) & (labels >= 0))
        members = Members(labels[counted], counted, np.ones(len(labels)), np.array([k]))
        centres, sizes = members.means(self.table), members.sizes[labels[counted]]
        squares = np.square(centres).sum(axis=1) - 2 * self.table @ centres.T
        squares += np.einsum("ij,ij->i", self.table, self.table)[:, None]
        squares[counted, labels[counted]] *= np.square(sizes / np.maximum(sizes - 1, 1))
        squares[:, members.sizes == 0] = np.inf
        return squares.argmin(axis=1)


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def closest_centres(rows: Array, centres: Array) -> Array:
    """Without a table of rows by centres, which is slow for hundreds of clusters."""
    points = Points(rows, SquaredEuclidean(), centres)
    return label_path(points.rows(), points.inward(centres), [len(centres)])[0]


def neighbors_in(table: Array) -> tuple[Array, Array]:
    """As `Geometry.neighbors`."""
    count = min(N_NEIGHBORS, len(table) // 4)
    if not count:
        return np.zeros((len(table), 0)), np.zeros((len(table), 0), dtype=np.intp)
    return nearest_neighbors(table, count)


def majority(votes: Array, k: int) -> Array:
    """The commonest of k labels in each row, or -1 if all are. Earlier columns settle ties."""
    n_rows, n_votes = votes.shape
    say = np.tile(1 - np.arange(n_votes) / (n_votes**2 + 1), n_rows)
    cells = np.arange(n_rows)[:, None] * (k + 1) + votes + 1
    support = np.bincount(cells.ravel(), say, n_rows * (k + 1)).reshape(n_rows, -1)
    support[:, 0] = 0
    return support.argmax(axis=1) - 1


def leading_eigenpairs(products: Array, count: int) -> tuple[Array, Array]:
    """Of a symmetric matrix, the largest first."""
    if len(products) > 4 * MAX_COLUMNS:  # below that, finding all takes less time
        vectors = randomized_svd(products, count, n_iter=2, random_state=0)[0]
        values, turn = np.linalg.eigh(vectors.T @ products @ vectors)
        return values[::-1], vectors @ turn[:, ::-1]
    values, vectors = np.linalg.eigh(products)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _beyond_chance(labels: Array, guesses: Array, k: int) -> Array:
    """For each label, how often it is guessed, on a scale from chance (0) to always (1)."""
    guesses, labels = guesses[labels >= 0], labels[labels >= 0]
    sizes = np.bincount(labels, minlength=k)
    hits = np.bincount(labels, guesses == labels, k)
    chance = np.bincount(guesses + 1, minlength=k + 1)[1:] / len(labels)
    return (hits / np.maximum(sizes, 1) - chance) / np.maximum(1 - chance, 1e-9)


def _independent_rows(rows: WorkingSet, rng: np.random.Generator) -> Array:
    """About as many rows as the weights are worth, and no more of a group than it is worth."""
    weight = rows.weight
    index = np.flatnonzero(rng.random(len(weight)) * (weight @ weight) < weight * weight.sum())
    if rows.groups is not None:
        index = rng.permutation(index)
        index = index[np.argsort(rows.groups[index], kind="stable")]
        place = np.arange(len(index)) - np.searchsorted(rows.groups[index], rows.groups[index])
        index = np.sort(index[np.argsort(place, kind="stable")[: round(rows.n_independent)]])
    return index if len(index) else rows.kept[:1]


def _principal_coordinates(geometry: Geometry) -> Array:
    """The rows on the principal components that stand out from the noise."""
    X, everyone = geometry.coordinates, np.arange(geometry.n_rows)
    if geometry.points is not None and X.shape[1] < geometry.n_rows:
        X = X / (abs(X).max() or 1)
        mean = np.asarray(X.mean(axis=0)).ravel()
        axes = _above_noise(dense(X.T @ X) - len(everyone) * np.outer(mean, mean), len(everyone))[1]
        return geometry.spread_out(everyone) @ axes
    products = geometry.distances(everyone, everyone)
    products /= products.max() or 1
    products *= -products
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = _above_noise(products, len(products))
    table = vectors * np.sqrt(np.maximum(values, 0))
    if len(geometry.lattice) and X.shape[1] < len(table):
        X = dense(X) / (size := abs(X).max())  # the coordinates move with the discrete columns
        slopes = np.linalg.lstsq(X - X.mean(axis=0), table, rcond=1e-6)[0]
        table += geometry.offsets / size @ slopes[geometry.lattice]
    return table


def _above_noise(products: Array, n_rows: int) -> tuple[Array, Array]:
    """The first eigenpair, and any more beyond the Marchenko-Pastur edge of the remaining ones."""
    values, vectors = leading_eigenpairs(products, max(min(MAX_COLUMNS, n_rows // 4), 1))
    total, squares, kept = np.trace(products), np.vdot(products, products), 0
    is_used = values > 1e-6 * total
    if is_used.any() and values[is_used] @ values[is_used] > (1 - 1e-9) * squares:
        return values[is_used], vectors[:, is_used]  # a narrow table, with no bulk of noise
    while True:
        n_left = max(n_rows - 1 - kept, 1)
        mean = max(total - values[:kept].sum(), 1e-9 * total, 1e-300) / n_left
        variance = max((squares - values[:kept] @ values[:kept]) / n_left - mean**2, 0)
        above = int(np.sum(values > mean + 2 * variance**0.5 + variance / mean))
        if above <= kept:
            return values[: max(kept, 1)], vectors[:, : max(kept, 1)]
        kept = above
