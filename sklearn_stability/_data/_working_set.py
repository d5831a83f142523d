"""The observations on which candidates are fitted and measured."""

import numpy as np
from scipy import sparse

from .._distances._metrics import PRECOMPUTED
from .._typing import Array, Estimator, Matrix
from .._warnings import held_warnings
from .._wrapped._dataset import Dataset
from .._wrapped._fitting import fit_transform_through
from .._wrapped._own_metric import comparable_rows, placed_rows
from .._wrapped._pipelines import last_step, metric_of, preprocessing_of
from ._copies import design_effect, equal_rows, observations_in, split_weights
from ._geometry import Geometry
from ._outliers import find_outliers
from ._subsets import draw_weighted_rows, topped_up

# On a line any chance gap is a whole boundary, which some k will find. Rows there count for less.
WEIGHT_ON_A_LINE = 0.4
# A valley needs about this many rows on each side to show.
ROWS_PER_CLASS = 30
# A cluster is thin if more than this share of it are outliers. Heavy tails leave about a tenth.
THIN_SHARE = 0.25
# With fewer cells than this, starting threads takes longer than they save.
MIN_CELLS_FOR_THREADS = 10_000


class WorkingSet:
    """About `size` observations at most, with their geometry, weights and groups. It never changes.

    `rows` holds the position in X of each observation. `drawn` holds the positions of all rows
    behind them, copies included, and `observation_of` says which each belongs to. Outliers are
    labelled, but only the observations `kept` count. `effective_weight` says for how many
    independent rows each one stands. With `classes`, rows of the rare ones are added, and
    `is_added` marks those.
    """

    def __init__(
        self,
        estimator: Estimator,
        data: Dataset,
        groups: Array | None,
        size: int,
        seed: int,
        n_threads: int,
        classes: Array | None = None,
    ) -> None:
        self.estimator, self.total_weight = estimator, float(data.weight().sum())
        drawn, weight = at_random = draw_weighted_rows(data.weight(), size, groups, seed)
        if classes is not None and len(drawn) < len(data):
            drawn = topped_up(drawn, classes, ROWS_PER_CLASS, np.random.default_rng(seed))
            weight = np.ones(len(drawn))
        with held_warnings():  # the fits will repeat them
            some = data if len(drawn) == len(data) else data.take(drawn, weight)
            features = fit_transform_through(preprocessing_of(estimator), some)
        features, placed = placed_rows(last_step(estimator), features)
        features, metric = comparable_rows(features, metric_of(estimator))
        self.drawn, weight = drawn[placed], weight[placed]
        self.n_threads = 1 if features.size < MIN_CELLS_FOR_THREADS else n_threads

        def geometry_of(index: Array) -> Geometry:
            part = features[np.ix_(index, index)] if metric in PRECOMPUTED else features[index]
            return Geometry(part, metric, seed, self.n_threads)

        apart = [codes[self.drawn] for codes in (groups, classes) if codes is not None]
        first, distinct_of = equal_rows(features, metric, apart)
        weight, self.geometry = np.bincount(distinct_of, weight), geometry_of(first)
        counts = observations_in(weight, self.geometry, size)
        if counts.max() > 1:
            self.geometry = geometry_of(first.repeat(counts))
        self.rows = self.drawn[first.repeat(counts)]
        self.observation_of = (np.cumsum(counts) - counts)[distinct_of]
        self.is_added = ~np.isin(self.rows, at_random[0])
        self.given_weight = split_weights(weight, counts)
        self.weight = self.given_weight / self.given_weight.max()
        self.data = data.take(self.rows)
        self.groups = None if groups is None else groups[self.rows]

        self.is_kept = np.ones(len(self.rows), dtype=bool)
        if self.geometry.has_known_distance:
            self.is_kept = ~find_outliers(*self.geometry.neighbors)
        self.kept = np.flatnonzero(self.is_kept)
        self.effective_weight = self.weight * (self.weight.sum() / (self.weight @ self.weight))
        if self.geometry.has_known_distance and self.groups is not None:
            self.effective_weight /= design_effect(
                self.geometry.coordinates[self.kept], self.groups[self.kept]
            )
        self.n_independent = float(self.effective_weight.sum())
        if self.geometry.has_known_distance and self.geometry.gram is None:
            is_line = _is_line(self.geometry.coordinates[self.kept])
            self.effective_weight *= WEIGHT_ON_A_LINE if is_line else 1

    def __len__(self) -> int:
        return len(self.rows)

    def counted(self, labels: Array) -> Array:
        """The mask of the observations that count: a cluster with many outliers keeps those too."""
        codes = labels.astype(np.intp) + 1
        is_outlying = np.bincount(codes, ~self.is_kept) > THIN_SHARE * np.bincount(codes)
        return self.is_kept | (is_outlying[codes] & (labels >= 0))


def _is_line(X: Matrix) -> bool:
    ranges = X.max(axis=0) - X.min(axis=0)
    return bool((ranges.nnz if sparse.issparse(ranges) else np.count_nonzero(ranges)) == 1)
