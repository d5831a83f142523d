"""Tables with one mode that are otherwise like some rows of the data."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from .._data._subsets import at_most
from .._data._working_set import WorkingSet
from .._typing import Array, Matrix
from ._one_peak import with_one_peak

# More rows add time but little power, since a gain must also exceed a fixed allowance.
MAX_ROWS = 1000
# Beyond this many columns, or half as many as rows, their correlations cannot be matched.
MAX_COLUMNS = 50
# The test cuts a table into at most half this many clusters, which further components hardly help.
MAX_COMPONENTS = 20
# Flags and ratings, with up to this many values, go into the references as they are. Spreading
# them over their steps would hide clusters in the data, and not in the references.
FEW_VALUES = 7


class OneMode:
    """`table` holds some independent rows, at the places `index` of the working set.

    A narrow table keeps its columns. A reference has the same values in each, if those have one
    peak, ordered by the ranks of a normal sample so that the correlations are the table's (a
    Gaussian copula). A wide table is reduced to the principal components above its noise, and a
    reference has independent lognormal columns with their variance and skewness.
    """

    def __init__(self, rows: WorkingSet, eligible: Array, rng: np.random.Generator) -> None:
        self.index = at_most(_independent_rows(rows, eligible, rng), MAX_ROWS, 0)
        geometry, n_rows = rows.geometry, len(self.index)
        n_columns = geometry.coordinates.shape[1]
        self.is_reduced = geometry.points is None or n_columns > min(MAX_COLUMNS, n_rows / 2)
        if geometry.points is None or n_columns > n_rows / 2:
            table = _scaled_classically(geometry.distances(self.index, self.index), rng)
        else:
            table, given = map(
                _dense, (geometry.spread_out(self.index), geometry.coordinates[self.index])
            )
            if not self.is_reduced:
                is_coarse = (
                    np.count_nonzero(np.diff(np.sort(given, axis=0), axis=0), axis=0) < FEW_VALUES
                )
                table = np.where(is_coarse, given, table)
            table = table - table.mean(axis=0)
            table /= np.abs(table).max(initial=0) or 1
            if self.is_reduced:
                table = table @ _above_noise(table.T @ table, n_rows, rng)[1]
        self.table = table = np.ascontiguousarray(table[:, table.std(axis=0) > 1e-9])
        self._mixing = np.eye(table.shape[1])
        if self.is_reduced:
            skewness = np.mean((table / table.std(axis=0)) ** 3, axis=0)
            # The spread of the logarithm at which a lognormal law has that skewness.
            self._shape = (
                np.log(2 * np.cosh(np.arccosh(1 + skewness**2 / 2) / 3) - 1 + 1e-12) ** 0.5
            )
        elif table.size:
            self._values = np.array(list(map(_margin, table.T)))
            self._match_correlations(rng)

    def draw(self, rng: np.random.Generator) -> Array:
        """One reference."""
        normal = rng.standard_normal(self.table.shape)
        normal -= normal.mean(axis=0)
        mixed = self._mixing.T @ _power(normal.T @ normal / len(normal), -0.5) @ normal.T
        if self.is_reduced:
            skewed = np.expm1(np.ascontiguousarray(mixed.T) * self._shape)
            return (skewed - skewed.mean(axis=0)) * (self.table.std(axis=0) / skewed.std(axis=0))
        np.put_along_axis(mixed, mixed.argsort(axis=1), self._values, axis=1)
        return np.ascontiguousarray(mixed.T)

    def _match_correlations(self, rng: np.random.Generator) -> None:
        """Skewed columns correlate less than the normal sample whose ranks they follow."""
        target = normal = _correlations(self.table)
        for _ in range(4):  # they change little after the third round
            self._mixing = _power(normal, 0.5)
            reached = np.mean([_correlations(self.draw(rng)) for _ in range(2)], axis=0)
            normal = np.clip(normal + target - reached, -1, 1)
        self._mixing = _power(normal, 0.5)


def _dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def _margin(column: Array) -> Array:
    values = np.sort(column)
    return values if np.count_nonzero(np.diff(values)) < FEW_VALUES else with_one_peak(values)


def _independent_rows(rows: WorkingSet, eligible: Array, rng: np.random.Generator) -> Array:
    """About as many rows as the weights are worth, and no more of a group than it is worth."""
    weight = rows.weight[eligible]
    index = eligible[rng.random(len(weight)) * (weight @ weight) < weight * weight.sum()]
    if rows.groups is not None:
        index = rng.permutation(index)
        index = index[np.argsort(rows.groups[index], kind="stable")]
        place = np.arange(len(index)) - np.searchsorted(rows.groups[index], rows.groups[index])
        count = max(round(rows.n_independent * len(eligible) / len(rows)), 2)
        index = np.sort(index[np.argsort(place, kind="stable")[:count]])
    return index if len(index) else eligible[:1]


def _scaled_classically(distances: Array, rng: np.random.Generator) -> Array:
    """The principal components above the noise, from the rows' distances."""
    products = np.square(distances / (distances.max() or 1))
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = _above_noise(-products, len(products), rng)
    return vectors * np.sqrt(np.maximum(values, 0))


def _above_noise(products: Array, n_rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The first eigenpair, and any more beyond the Marchenko-Pastur edge of the remaining ones."""
    count = max(min(MAX_COMPONENTS, n_rows // 2), 1)
    if len(products) > 10 * MAX_COMPONENTS and products.any():
        values, vectors = eigsh(products, count, which="LA", v0=rng.random(len(products)), tol=1e-4)
    else:
        values, vectors = np.linalg.eigh(products)
    values, vectors, kept = values[::-1][:count], vectors[:, ::-1], 0
    total, squares = np.trace(products), np.vdot(products, products)
    while True:
        n_left = max(n_rows - 1 - kept, 1)
        mean = max(total - values[:kept].sum(), 1e-9 * total, 1e-300) / n_left
        variance = max((squares - values[:kept] @ values[:kept]) / n_left - mean**2, 0)
        above = int(np.sum(values > mean + 2 * variance**0.5 + variance / mean))
        if above <= kept:
            return values[: max(kept, 1)], vectors[:, : max(kept, 1)]
        kept = above


def _correlations(table: Array) -> Array:
    return np.atleast_2d(np.corrcoef(table, rowvar=False))


def _power(symmetric: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * np.maximum(values, 1e-12) ** exponent @ vectors.T
