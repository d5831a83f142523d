"""The one test: could these rows, which some clusters cut so well, have a single mode?

Its statistic is the best of a few z-scores: the tightness of each given cut, and the deepest
valley. Reference tables with one mode are cut by k-means, and get the same statistic.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn import config_context
from sklearn.isotonic import isotonic_regression

from .._kernels._kmeans import fit_path, label_path, refine
from .._kernels._rows import DenseRows, Rows
from ..resampling._boundaries import MIN_VALLEY_Z, boundaries
from ..resampling._geometry import Members
from ..resampling._samples import at_most
from ..resampling._working_set import WorkingSet
from ..utils._typing import Array, Matrix

# References never fit exactly, and on many rows any misfit would be significant. So a cut must
# beat them by this share of the variance between its clusters. It is a trade: at 0.04 more flat
# bars that lie across the columns pass, and at 0.05 more close clusters are missed.
ALLOWANCE = 0.045
# K-means may polish a cut while twice as many rows stay as leave, in all and in the mean cluster.
# Without that, the poor optimum of a clusterer on a wide table would hide true clusters.
MUST_STAY = 2 / 3
# So many references give the statistic its scale. No further one will reach PLAIN_Z on it.
FEWEST_REFERENCES, PLAIN_Z = 10, 4.0
# With fewer independent rows than this, only a valley can count.
FEW_ROWS = 20
# More rows add time but little power, since a gain must also exceed a fixed allowance.
MAX_ROWS = 1000
# Beyond this many columns, or half as many as rows, their correlations cannot be matched.
MAX_COLUMNS = 50
# The test cuts a table into at most half this many clusters, which further components hardly help.
MAX_COMPONENTS = 20
# Flags and ratings, with up to this many values, go into the references as they are. Spreading
# them over their steps would hide clusters in the data, and not in the references.
FEW_VALUES = 7
# Two signs of several peaks, which even values, the worst case, each show about once in a hundred.
# A wide valley: filling it shifts some value by this many times the root of the rows, in rank.
WIDE_VALLEY = 1.4
# A gap: one step exceeds its fitted size by a factor of this plus the logarithm of the rows.
GAP = 4.6


class OneModeTest:
    """For the observations of the mask `among`. References are drawn once, for all cuts of them."""

    def __init__(self, rows: WorkingSet, seed: int, among: Array | bool = True) -> None:
        self.rows, self.among, self.seed = rows, among, seed
        self._measured: dict[tuple[int, ...], list[tuple[Array, float]]] = {}

    @cached_property
    def _one_mode(self) -> "OneMode | None":
        eligible = np.flatnonzero(self.rows.is_kept & ~self.rows.is_added & self.among)
        found = (
            OneMode(self.rows, eligible, np.random.default_rng(self.seed))
            if len(eligible)
            else None
        )
        return found if found and found.table.size else None

    def p_value(
        self,
        cuts: Sequence[Array],
        valley_z: float,
        level: float,
        most_references: int,
        handicap: float = 0,
    ) -> float:
        """The share of references that are cut as well, or 0 where plainly none would be.

        The `cuts` go from coarse to fine, and label the working set. `handicap` is added to the
        logarithm of the variance within their clusters. Drawing stops once the p-value cannot end
        at or below `level` (Besag and Clifford, 1991).
        """
        if valley_z >= PLAIN_Z:
            return 0.0
        if self._one_mode is None:
            return 1.0
        table, k_values = self._one_mode.table, np.array([cut.max() + 1 for cut in cuts])
        own = np.array([_log_cost(table, cut[self._one_mode.index]) for cut in cuts]) + handicap
        # Where no tightness is measured, the data and the references all get a z-score of 0.
        is_measured = len(table) >= np.maximum(FEW_ROWS, 2 * k_values)
        for count in range(min(FEWEST_REFERENCES, most_references), most_references + 1):
            costs, valleys = self._references(self._one_mode, k_values, count)
            costs = np.vstack([own + ALLOWANCE * (1 - np.exp(costs.mean(axis=0))), costs])
            lead = (_z_scores(costs[0], costs[1:]) * is_measured).max()
            if lead >= PLAIN_Z and count >= FEWEST_REFERENCES:
                return 0.0
            # The data shares in the scale here, so that it and the references are exchangeable.
            tightness = (_z_scores(costs, costs) * is_measured).max(axis=1)
            statistic = np.maximum(tightness, _depth(np.append(valley_z, valleys)))
            n_as_good = int(np.sum(statistic[1:] >= statistic[0]))
            if 1 + n_as_good > level * (1 + most_references):
                break
        return (1 + n_as_good) / (1 + count)

    def _references(self, one_mode: "OneMode", k_values: Array, count: int) -> tuple[Array, Array]:
        measured = self._measured.setdefault(tuple(k_values), [])
        while len(measured) < count:
            rng = np.random.default_rng([self.seed, len(measured)])
            measured.append(_cut_by_kmeans(one_mode.draw(rng), k_values, int(rng.integers(2**31))))
        costs, valleys = zip(*measured[:count], strict=True)
        return np.array(costs), np.array(valleys)


def _depth(valley_z: Array) -> Array:
    """Slighter valleys do not count: a clusterer can find those where k-means would not."""
    return np.where(valley_z > MIN_VALLEY_Z, valley_z, -np.inf)


def _z_scores(costs: Array, scale: Array) -> Array:
    return (scale.mean(axis=0) - costs) / (scale.std(axis=0) + 1e-9)


def _log_cost(table: Array, labels: Array) -> float:
    """The logarithm of the share of the variance that lies within the clusters."""
    labels = np.unique(labels, return_inverse=True)[1]
    members = Members(labels, np.arange(len(labels)), np.ones(len(labels)))
    centres, rows = members.means(table), _rows(table)
    polished = refine(rows, centres, 100, 1e-4)[0]
    moved = label_path(rows, polished, [len(centres)])[0]
    stays = moved == labels
    if min(stays.mean(), np.mean(np.bincount(labels, stays) / members.sizes)) >= MUST_STAY:
        centres, labels = polished, moved
    return float(np.log(np.square(table - centres[labels]).sum() / np.vdot(table, table) + 1e-12))


def _cut_by_kmeans(table: Array, k_values: Array, seed: int) -> tuple[Array, float]:
    """`_log_cost` at each k, and the z-score of the valley at the first."""
    # The data's cut is the best of many fits, and one start falls the further short of that, the
    # fewer the rows. So a small table gets as much work as the largest.
    n_starts = MAX_ROWS // len(table)
    centres, costs, _ = fit_path(_rows(table), k_values, n_starts, True, 100, 1e-4, seed)
    coarse = centres[: k_values[0]]
    scores = coarse @ table.T - np.square(coarse).sum(axis=1)[:, None] / 2
    valley = boundaries(scores, k_values[:1], np.ones(len(table)))[0, 1]
    return np.log(costs / np.vdot(table, table) + 1e-12), float(valley)


def _rows(table: Array) -> Rows:
    """The tables here are centred, and their values are at most about 1."""
    n_rows, n_columns = table.shape
    return DenseRows(table, np.arange(n_rows), np.ones(n_rows), np.zeros(n_columns), 1.0)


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


def with_one_peak(values: Array) -> Array:
    """Sorted values as they are, or with their valleys filled if they plainly have several peaks.

    Under one peak, the steps between values shrink towards it and grow beyond it.
    """
    n, steps, root = len(values), np.diff(values), int(np.sqrt(len(values)))
    if n <= 2 * root:
        return values
    peak = root + int(np.argmin(values[2 * root :] - values[: -2 * root]))
    with config_context(skip_parameter_validation=True):  # it would take longer than the fits
        before = isotonic_regression(steps[:peak], increasing=False)
        fitted = np.append(before, isotonic_regression(steps[peak:]))
    filled = values[0] + np.append(0, fitted.cumsum())
    shift = np.abs(np.interp(values, filled, np.arange(n)) - np.arange(n)).max()
    if shift < WIDE_VALLEY * root and (steps <= (GAP + np.log(n)) * fitted).all():
        return values
    return (filled - filled.mean()) * (values.std() / filled.std())
