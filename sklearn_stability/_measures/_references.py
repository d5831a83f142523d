"""Tables with one mode that are otherwise like the data, and how tightly k-means cuts them."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from .._data._working_set import WorkingSet, at_most
from .._kernels._kmeans import fit_path, label_path
from .._kernels._rows import DenseRows, Rows
from .._typing import Array
from ._one_peak import with_one_peak

MAX_ROWS = 1000
# Beyond this many columns, or half as many as rows, their correlations cannot be matched.
MAX_COLUMNS = 50
N_COMPONENTS = 20
# Rounds of adjusting the normal sample's correlations. They change little after the third.
N_ADJUSTMENTS = 4
MAX_ITER, COST_TOLERANCE = 300, 1e-4


class OneMode:
    """`table` holds some independent rows, at the places `index` of the working set.

    A narrow table keeps its columns. A reference has the same values in each, if those have one
    peak, ordered by the ranks of a normal sample so that the correlations are the table's (a
    Gaussian copula). A wide table is reduced to principal components, and a reference is normal
    with exactly their variances.
    """

    def __init__(
        self,
        rows: WorkingSet,
        eligible: Array,
        rng: np.random.Generator,
        most_rows: int = MAX_ROWS,
        most_columns: int = MAX_COLUMNS,
    ) -> None:
        self.index = at_most(_independent_rows(rows, eligible, rng), most_rows, 0)
        geometry, n_rows = rows.geometry, len(self.index)
        n_columns = geometry.coordinates.shape[1]
        self.is_reduced = geometry.points is None or n_columns > min(most_columns, n_rows / 2)
        if geometry.points is None or n_columns > n_rows / 2:
            table = _components(geometry.distances(self.index, self.index), rng)
        else:
            table = geometry.spread_out(self.index)
            table = table.toarray() if sparse.issparse(table) else table
        table = table - table.mean(axis=0)
        table /= np.abs(table).max(initial=0) or 1
        if self.is_reduced:
            table = table @ np.linalg.eigh(table.T @ table)[1][:, -N_COMPONENTS:]
        self.table = np.ascontiguousarray(table[:, table.std(axis=0) > 1e-9])
        self._mixing = np.diag(self.table.std(axis=0))
        if not self.is_reduced and self.table.size:
            self._values = np.array([with_one_peak(np.sort(column)) for column in self.table.T])
            self._match_correlations(rng)

    def draw(self, rng: np.random.Generator) -> Array:
        """One reference."""
        normal = rng.standard_normal(self.table.shape)
        normal -= normal.mean(axis=0)
        mixed = self._mixing.T @ _power(normal.T @ normal / len(normal), -0.5) @ normal.T
        if not self.is_reduced and self.table.size:
            np.put_along_axis(mixed, mixed.argsort(axis=1), self._values, axis=1)
        return np.ascontiguousarray(mixed.T)

    def _match_correlations(self, rng: np.random.Generator) -> None:
        """Skewed columns correlate less than the normal sample whose ranks they follow."""
        target = normal = _correlations(self.table)
        for _ in range(N_ADJUSTMENTS):
            self._mixing = _power(normal, 0.5)
            reached = np.mean([_correlations(self.draw(rng)) for _ in range(2)], axis=0)
            normal = np.clip(normal + target - reached, -1, 1)
        self._mixing = _power(normal, 0.5)


def log_costs(table: Array, k_values: Array, seed: int, n_starts: int = 1) -> Array:
    """For each k, the logarithm of the share of a table's variance that k-means leaves."""
    costs = fit_path(_rows(table), k_values, n_starts, True, MAX_ITER, COST_TOLERANCE, seed)[1]
    return np.log(costs / np.vdot(table, table) + 1e-12)


def kmeans_labels(table: Array, k: int, seed: int) -> Array:
    """The clusters that k-means cuts a table into."""
    rows = _rows(table)
    centres = fit_path(rows, [k], 1, False, MAX_ITER, COST_TOLERANCE, seed)[0]
    return label_path(rows, centres, [k])[0]


def _rows(table: Array) -> Rows:
    """The tables here are centred, and their values are at most about 1."""
    n_rows, n_columns = table.shape
    return DenseRows(table, np.arange(n_rows), np.ones(n_rows), np.zeros(n_columns), 1.0)


def _independent_rows(rows: WorkingSet, eligible: Array, rng: np.random.Generator) -> Array:
    """About as many rows as the weights are worth, and no more of a group than it is worth."""
    weight = rows.weight[eligible]
    index = eligible[rng.random(len(weight)) * (weight @ weight) < weight * weight.sum()]
    if rows.groups is not None:
        index = rng.permutation(index)
        index = index[np.argsort(rows.groups[index], kind="stable")]
        place = np.arange(len(index)) - np.searchsorted(rows.groups[index], rows.groups[index])
        index = np.sort(index[np.argsort(place, kind="stable")[: max(int(rows.n_independent), 2)]])
    return index


def _components(distances: Array, rng: np.random.Generator) -> Array:
    """The leading principal components of rows, from their distances (classical scaling)."""
    products = np.square(distances / (distances.max() or 1))
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    count = min(N_COMPONENTS, len(products) // 2)
    if len(products) > 10 * N_COMPONENTS and products.any():
        values, vectors = eigsh(
            -products, count, which="LA", v0=rng.random(len(products)), tol=1e-6
        )
    else:
        values, vectors = np.linalg.eigh(-products)
    leading = np.argsort(-values)[:count]
    leading = leading[values[leading] > 1e-9 * values.max()]
    return vectors[:, leading] * np.sqrt(values[leading])


def _correlations(table: Array) -> Array:
    return np.atleast_2d(np.corrcoef(table, rowvar=False))


def _power(symmetric: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * np.maximum(values, 1e-12) ** exponent @ vectors.T
