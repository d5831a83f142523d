"""The one test: could these rows, which some clusters cut so well, have a single mode?

Its statistic is the best of a few z-scores: the tightness of each given cut, and the deepest
valley. Reference tables with one mode are cut by k-means, and get the same statistic.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .._data._members import Members
from .._data._working_set import WorkingSet
from .._kernels._kmeans import fit_path, label_path, refine
from .._kernels._rows import DenseRows, Rows
from .._typing import Array
from ._references import MAX_ROWS, OneMode
from ._valleys import MIN_VALLEY_Z, boundaries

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


class OneModeTest:
    """For the observations of the mask `among`. References are drawn once, for all cuts of them."""

    def __init__(self, rows: WorkingSet, seed: int, among: Array | bool = True) -> None:
        self.rows, self.among, self.seed = rows, among, seed
        self._measured: dict[tuple[int, ...], list[tuple[Array, float]]] = {}

    @cached_property
    def _one_mode(self) -> OneMode | None:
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

    def _references(self, one_mode: OneMode, k_values: Array, count: int) -> tuple[Array, Array]:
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
