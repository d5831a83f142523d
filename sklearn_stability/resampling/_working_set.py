"""The observations on which candidates are fitted and measured."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils.extmath import row_norms

from ..cluster._mixture import Standardised, standardised
from ..utils._dataset import Dataset
from ..utils._distances import AFFINITIES, PRECOMPUTED, Metric, comparable_rows, placed_rows
from ..utils._equal_rows import canonical, fingerprints, first_of_each
from ..utils._filled import filled_cells
from ..utils._fitting import fit_transform_through
from ..utils._pipelines import last_step, metric_of, preprocessing_of
from ..utils._typing import Array, Estimator, Matrix
from ..utils._warnings import held_warnings
from ._geometry import Geometry
from ._samples import draw_weighted_rows, topped_up

# On a line any chance gap is a whole boundary, which some k will find. Rows there count for less.
WEIGHT_ON_A_LINE = 0.4
# A valley needs about this many rows on each side to show.
ROWS_PER_CLASS = 30
# A cluster is thin if more than this share of it are outliers. Heavy tails leave about a tenth.
THIN_SHARE = 0.25
# With fewer cells than this, starting threads takes longer than they save.
MIN_CELLS_FOR_THREADS = 10_000
# With fewer distinct rows than this, each may well be a cluster, and its copies are its members.
MIN_DISTINCT_ROWS = 30
# One observation weighs as much as the heavier of the loneliest quarter of the rows.
LONELY_SHARE, HEAVY_QUANTILE = 0.25, 0.9
# A row's radius is the distance to this neighbour, so a tight group one row larger is kept.
RADIUS_RANK = 5
# Tukey's fence on the logarithm of the radii, as a factor on their upper quartile, and its bounds.
FENCE_POWER = 1.5
# With tighter ones, a small class in a table's tail, such as premature births, has no say.
FENCE_BOUNDS = (2.5, 5.0)
# But a row in the tail must not make new rows near it familiar.
STRICT_BOUNDS = (1.5, 3.0)


class WorkingSet:
    """About `size` observations at most, with their geometry, weights and groups. It never changes.

    `rows` holds the position in X of each observation. `drawn` holds the positions of all rows
    behind them, copies included, and `observation_of` says which each belongs to. Outliers are
    labelled, but only the observations `kept` count. `effective_weight` says for how many
    independent rows each one stands. With `classes`, rows of the rare ones are added, and
    `is_added` marks those. `blank` lists the drawn rows that were left out for saying too little.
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
        drawn, weight, is_filled = drawn[placed], weight[placed], filled_cells(features)
        is_blank = _blank_rows(features, metric, is_filled)
        self.has_filled, self.blank = is_filled is not None, drawn[is_blank]
        self.drawn, weight = drawn[~is_blank], weight[~is_blank]
        if len(self.blank):
            features = (
                features[~is_blank][:, ~is_blank] if metric in PRECOMPUTED else features[~is_blank]
            )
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

    @cached_property
    def standardised(self) -> Standardised:
        """Dense features as a mixture takes them. Outliers have no say in the units."""
        return standardised(self.geometry.features.astype(np.float64), self.weight * self.is_kept)

    def counted(self, labels: Array, is_strict: bool = False) -> Array:
        """The mask of the observations that count: a cluster with many outliers keeps those too."""
        codes, is_kept = labels.astype(np.intp) + 1, self.is_kept
        if is_strict and self.geometry.has_known_distance:
            is_kept = ~find_outliers(*self.geometry.neighbors, STRICT_BOUNDS)
        is_outlying = np.bincount(codes, ~is_kept) > THIN_SHARE * np.bincount(codes)
        return is_kept | (is_outlying[codes] & (labels >= 0))


def _blank_rows(features: Matrix, metric: Metric, is_filled: Array | None) -> Array:
    """Rows of which most was filled in, and nodes without links, unless most rows are such."""
    is_blank = np.zeros(features.shape[0], dtype=bool)
    if is_filled is not None:
        is_blank = is_filled.mean(axis=1) > 1 / 2
    elif metric == AFFINITIES and sparse.issparse(features):
        links = features != 0
        is_blank = np.asarray((links + links.T).sum(axis=1)).ravel() <= links.diagonal()
    return is_blank & (is_blank.mean() < 0.9)


def _is_line(X: Matrix) -> bool:
    ranges = X.max(axis=0) - X.min(axis=0)
    return bool((ranges.nnz if sparse.issparse(ranges) else np.count_nonzero(ranges)) == 1)


def equal_rows(features: Matrix, metric: Metric, apart: list[Array]) -> tuple[Array, Array]:
    """Where each distinct row first occurs, and each row's place in that list.

    Rows with different codes in one of the arrays `apart` are distinct too. The list goes by the
    rows' sums, so no later draw depends on the order in which the rows came.
    """
    first = place = np.arange(features.shape[0])
    if features.dtype == object:
        order = np.lexsort([first, *apart, *features.astype(str).T])
        return order, np.argsort(order)
    prints = fingerprints(features)
    for codes in apart:
        prints = prints * np.uint64(2 * codes.max() + 3) + (codes + 1).astype(np.uint64)
    if not (metric in PRECOMPUTED and sparse.issparse(features)):
        first, place = first_of_each(prints)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.asarray(canonical(features).sum(axis=1, dtype=np.float64)).ravel()
    order = np.lexsort((prints[first], sums[first]))
    return first[order], np.argsort(order)[place]


def observations_in(weight: Array, distinct: Geometry, most: int) -> Array:
    """How many observations each distinct row stands for: at least 1, and about `most` in all."""
    if len(weight) < MIN_DISTINCT_ROWS:
        unit = 1 if (weight % 1 == 0).all() else weight.min()
    elif weight.max() < 2 * weight.min() or not distinct.has_known_distance:
        unit = weight.max()
    else:
        lonely = np.argsort(-distinct.neighbors[0][:, -1], kind="stable")
        unit = np.quantile(weight[lonely[: int(LONELY_SHARE * len(weight))]], HEAVY_QUANTILE)
    return np.maximum(weight / max(unit, weight.sum() / most) + 1e-9, 1).astype(int)


def split_weights(weight: Array, counts: Array) -> Array:
    """Share each weight among its observations. Whole weights stay whole, to stand for repeats."""
    total, parts = weight.repeat(counts), counts.repeat(counts)
    if (weight % 1).any():
        return total / parts
    place = np.arange(len(total)) - (np.cumsum(counts) - counts).repeat(counts)
    return total // parts + (place < total % parts)


def design_effect(X: Matrix, groups: Array) -> float:
    """How many rows are worth one independent row, by the correlation within groups (Kish)."""
    groups = np.unique(groups, return_inverse=True)[1]
    n_rows, sizes = len(groups), np.bincount(groups)
    if not 1 < len(sizes) < n_rows:
        return 1.0
    members = sparse.csr_matrix((np.ones(n_rows), (groups, np.arange(n_rows))))
    squares = row_norms(X, squared=True).sum()
    total = squares - np.square(X.sum(axis=0)).sum() / n_rows
    within = squares - (row_norms(members @ X, squared=True) / sizes).sum()
    if not total > 0:
        return 1.0
    correlation = 1 - (within / (n_rows - len(sizes))) / (total / (n_rows - 1))
    return float(1 + (sizes @ sizes / n_rows - 1) * np.clip(correlation, 0, 1))


def find_outliers(
    distances: Array, neighbors: Array, bounds: tuple[float, float] = FENCE_BOUNDS
) -> Array:
    """Mask of the rows that lie far thinner than most, unless they form a cluster of their own.

    The arrays have shape (n_rows, n_neighbors), nearest first, without the row itself.
    """
    radius = distances[:, :RADIUS_RANK].max(axis=1, initial=0)
    if not radius.any():
        return np.zeros(len(radius), dtype=bool)
    # Copies have radius 0, which says nothing about the scale of the data.
    lower, upper = np.quantile(radius[radius > 0], [0.25, 0.75])
    factor = np.clip(min(upper / lower, bounds[1]) ** FENCE_POWER, *bounds)
    thin = np.flatnonzero(radius > factor * upper)
    # Steps between neighbours lead from any row into a group that they never leave. Each row is
    # held to the standard of the densest that it reaches: for noise a dense cluster, and for a row
    # of a thin cluster that cluster itself.
    standard, group = np.full(len(radius), upper), _closed_groups(neighbors)
    standard[thin] = np.inf
    for number in np.unique(group[thin][group[thin] >= 0]):
        standard[group == number] = max(np.quantile(radius[group == number], 0.75), upper)
    while len(thin):
        least = standard[neighbors[thin]].min(axis=1)
        if (least >= standard[thin]).all():
            break
        standard[thin] = np.minimum(least, standard[thin])
    return radius > factor * standard


def neighbor_graph(neighbors: Array) -> Matrix:
    """A link from each row to each of its neighbours."""
    n_rows, count = neighbors.shape
    layout = np.ones(neighbors.size), neighbors.ravel(), np.arange(n_rows + 1) * count
    return sparse.csr_matrix(layout, shape=(n_rows, n_rows))


def _closed_groups(neighbors: Array) -> Array:
    """For each row, the number of its group of mutual reach, or -1 if a step leads out of that."""
    group = connected_components(neighbor_graph(neighbors), connection="strong")[1]
    is_open = np.bincount(group, (group[neighbors] != group[:, None]).any(axis=1)) > 0
    return np.where(is_open[group], -1, group)
