"""The observations on which candidates are judged, and how a fit's boundaries are measured."""

import numpy as np
from scipy import sparse

from .._distances._metrics import PRECOMPUTED
from .._kernels._valleys import measure_boundaries
from .._resampling._draws import draw_weighted_rows
from .._typing import Array, Estimator
from .._warnings import held_warnings
from .._wrapped._dataset import Dataset
from .._wrapped._fitting import fit_transform_through
from .._wrapped._own_metric import comparable_rows
from .._wrapped._pipelines import metric_of, preprocessing_of
from ._copies import design_effect, equal_rows, observations_in, split_weights
from ._geometry import Geometry
from ._members import Members
from ._outliers import find_outliers

# Boundaries are measured on at most this many unseen rows.
MAX_UNSEEN_ROWS = 5000
# On a line any chance gap is a whole boundary, which some k will find. Rows there count for less.
WORTH_ON_A_LINE = 0.4
# With fewer cells than this, starting threads takes longer than they save.
MIN_CELLS_FOR_THREADS = 10_000

VALLEY_TEST = {
    # Two clusters are adjacent if the rows between them are this share of the smaller one.
    "adjacent_share": 0.1,
    # A valley must be below this share of the lower peak. Cells of flat data dip a little too.
    "depth": 0.9,
    # One boundary with a z-score above this separates two modes.
    "mode_z": 1.8,
    # Fewer rows than this leave gaps by chance.
    "min_near_rows": 10.0,
}


class WorkingSet:
    """About `size` observations at most, with their geometry, weights and groups.

    `rows` holds the position in X of each observation. `drawn` holds the positions of all rows
    behind them, copies included, and `observation_of` says which each belongs to. Outliers are
    labelled, but only the observations `kept` count. With `classes`, rows are added until each
    class has `rows_per_class`.
    """

    def __init__(
        self,
        estimator: Estimator,
        data: Dataset,
        groups: Array | None,
        size: int,
        rng: np.random.Generator,
        n_threads: int,
        classes: Array | None = None,
        rows_per_class: int = 0,
    ) -> None:
        seed = int(rng.integers(2**31))
        drawn, weight = draw_weighted_rows(data.weight(), size, groups, seed)
        at_random = drawn
        if classes is not None and len(drawn) < len(data):
            drawn = _topped_up(drawn, classes, rows_per_class, rng)
            weight = np.ones(len(drawn))
        self.estimator, self.n_in_all = estimator, np.count_nonzero(data.weight())
        # What several candidates may ask, once the first has: each of all rows' nearest
        # observation, and whether the table is tighter than one with one mode.
        self.nearest: Array | None = None
        self.is_tighter: bool | None = None
        self.drawn, groups = drawn, None if groups is None else groups[drawn]
        with held_warnings():  # the fits will repeat them
            some = data if len(drawn) == len(data) else data.take(drawn, weight)
            features = fit_transform_through(preprocessing_of(estimator), some)
        features, metric = comparable_rows(features, metric_of(estimator))
        self.n_threads = n_threads = 1 if features.size < MIN_CELLS_FOR_THREADS else n_threads

        def geometry_of(index: Array) -> Geometry:
            if np.array_equal(index, np.arange(len(drawn))):
                return Geometry(features, metric, seed, n_threads)
            part = features[np.ix_(index, index)] if metric in PRECOMPUTED else features[index]
            return Geometry(part, metric, seed, n_threads)

        apart = [
            codes
            for codes in (groups, None if classes is None else classes[drawn])
            if codes is not None
        ]
        first, distinct_of = equal_rows(features, metric, apart)
        weight, self.geometry = np.bincount(distinct_of, weight), geometry_of(first)
        counts = observations_in(weight, self.geometry, size)
        index = first.repeat(counts)
        if len(index) > len(first):
            self.geometry = geometry_of(index)
        self.rows, self.observation_of = drawn[index], (np.cumsum(counts) - counts)[distinct_of]
        self.is_added = ~np.isin(self.rows, at_random)
        self._given_weight = split_weights(weight, counts)
        self.weight = self._given_weight / self._given_weight.max()
        is_whole = np.array_equal(self.rows, np.arange(len(data)))
        self.data = data if is_whole else data.take(self.rows)
        self.groups = None if groups is None else groups[index]

        self.is_kept = np.ones(len(index), dtype=bool)
        if self.geometry.is_own:
            self.is_kept = ~find_outliers(*self.geometry.neighbors)
        self.kept = np.flatnonzero(self.is_kept)
        self.worth = self.weight * (self.weight.sum() / (self.weight @ self.weight))
        self.n_independent = float(self.worth.sum())
        self._discount()

    def _discount(self) -> None:
        """Lower `worth`, each observation's worth in independent rows, where they are less."""
        X, kept = self.geometry.coordinates, self.kept
        if not self.geometry.is_own:
            return
        if self.groups is not None:
            self.worth /= design_effect(X[kept], self.groups[kept])
            self.n_independent = float(self.worth.sum())
        if self.geometry.gram is None:
            ranges = X[kept].max(axis=0) - X[kept].min(axis=0)
            if (ranges.nnz if sparse.issparse(ranges) else np.count_nonzero(ranges)) == 1:
                self.worth *= WORTH_ON_A_LINE

    def keep(self, outliers: Array) -> None:
        """Let the observations of this mask count after all."""
        self.is_kept |= outliers
        self.kept = np.flatnonzero(self.is_kept)

    def split(self, sample: Array, seed: int) -> tuple[Array, Array]:
        """The observations that a fit on `sample` sees, and some that it does not."""
        is_unseen = self.is_kept.copy()
        is_unseen[sample] = False
        seen = sample[self.is_kept[sample]]
        return seen, at_most(np.flatnonzero(is_unseen), MAX_UNSEEN_ROWS, seed)

    def sample_data(self, seen: Array) -> tuple[Array, Dataset]:
        """What an estimator is fitted on, and the observation in each of its rows.

        It gets weights only if the user gave some. Otherwise copies stay copies.
        """
        weight = self._given_weight[seen]
        if self.data.weight_name is None:
            seen = seen.repeat(weight.astype(int))
        return seen, self.data.take(seen, weight)

    def without_lattice(
        self, scores: Array, labels: Array, k_values: Array, seen: Array, unseen: Array
    ) -> Array:
        """Stacked scores of any kind, as if discrete values were spread over their cells.

        They move as the scores of the clusters' centres do, times the slope between the two.
        """
        if not len(self.geometry.lattice) or not len(unseen):
            return scores
        members = Members(labels[:, seen], seen, self.weight, k_values)
        linear, gains = self.geometry.centre_scores(members, unseen)
        unit, scores = np.abs(linear).max() or 1, scores.copy()
        for end, k in zip(np.cumsum(k_values), k_values, strict=True):
            fit = slice(end - k, end)
            lean = (linear[fit] - linear[fit].mean(axis=0)) / unit
            lean -= lean.mean(axis=1, keepdims=True)
            slope = np.vdot(lean, scores[fit]) / (np.vdot(lean, lean) or 1)
            scores[fit] += slope * (gains[fit] / unit)
        return scores

    def boundaries(
        self, scores: Array, k_values: Array, unseen: Array, is_distance: bool = False
    ) -> Array:
        """Strip mass, valley z-score and modes of stacked fits, from their scores on `unseen`."""
        scores = np.ascontiguousarray(scores)
        return measure_boundaries(scores, k_values, self.worth[unseen], VALLEY_TEST, is_distance)


def _topped_up(drawn: Array, classes: Array, least: int, rng: np.random.Generator) -> Array:
    counts = np.bincount(classes[drawn], minlength=classes.max() + 1)
    added = [
        rng.permutation(np.flatnonzero(classes == rare))[: least - counts[rare]]
        for rare in np.flatnonzero(counts < least)
    ]
    return np.unique(np.concatenate([drawn, *added]))


def at_most(rows: Array, size: int, seed: int) -> Array:
    """The rows, or `size` of them at random, in their order."""
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
