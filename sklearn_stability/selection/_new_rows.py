"""How sure a new row's label is, and whether the row is like any that were fitted.

Each half of the fitted rows is summed up in prototypes. How far the rows of the other half lie
from those shows what to expect of an ordinary new row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches, indexable

from ..resampling._samples import at_most, topped_up
from ..resampling._working_set import ROWS_PER_CLASS, WorkingSet
from ..utils._dataset import Dataset
from ..utils._distances import (
    COSINE,
    PRECOMPUTED,
    ROWS_PER_BATCH,
    Metric,
    comparable_rows,
    mixed_distances,
    placed_rows,
    rows_like,
)
from ..utils._filled import filled_cells
from ..utils._pipelines import last_step, metric_of
from ..utils._storage import Record
from ..utils._typing import Array, Estimator, Matrix, Table
from ._measured import known_share, stages_of, telling_columns
from ._prototypes import Prototypes

# This many rows give 500 prototypes, and bound the time that a new row takes.
MAX_ROWS = 1000
# A table with thousands of filled columns gets fewer, lest they outweigh all fits and fill pickles.
MAX_CELLS, FEWEST_ROWS = 2_000_000, 200
# The limit lies above a cluster's median by a multiple of the step to this quantile. Unlike the
# 99% quantile, a few outliers among the fitted rows cannot move it.
UPPER = 0.9
# The multiple (1.5 to 2) leaves 1% or 2% of ordinary rows beyond the limit. Quantiles of m values
# are rough, so it grows by the second number over the root of m.
MULTIPLE, ROUGHNESS = 1.75, 3.0
# However long the tails are, this share of the fitted rows would be familiar.
COVERED = 0.96
# With less than this share measured, a row is blank. One of three telling columns is enough.
LEAST_KNOWN = 0.25
# A typical row's confidence is at most the tanh of this. Steeper, it would jump at a boundary.
STEEPEST = 3.0
# Stands for a distance or a spread of 0, as among copies.
TINY = 1e-300


@dataclass
class KnownClusters(Record, kind="known_clusters"):
    """What is kept of the clusters `names`, for rows that come as `model` takes them.

    `middle` and `unit` have a column for each cluster, and a row for each of `_departures`.
    """

    model: Estimator
    names: Array
    first: Prototypes
    second: Prototypes
    telling: list[Array | None]
    least_known: float
    zero_is_empty: bool
    middle: Array = field(default_factory=lambda: np.zeros(0))
    unit: Array = field(default_factory=lambda: np.zeros(0))
    is_round: bool = False
    slopes: Array = field(default_factory=lambda: np.zeros(0))

    def assign(self, stages: list[Table], labels: Array) -> dict[str, Array]:
        """For rows as `stages_of` gives them, and their labels."""
        number = {name: at for at, name in enumerate(self.names.tolist())}
        codes = np.array([number.get(label, -1) for label in labels.tolist()], dtype=int)
        confidence, is_familiar = np.zeros(len(codes)), np.zeros(len(codes), dtype=bool)
        for at, measures in self.measure(stages[-1]):
            margin = _margins(measures[int(self.is_round)], codes[at])
            confidence[at] = np.tanh(np.append(self.slopes, 0)[codes[at]] * np.fmax(margin, 0))
            is_familiar[at] = self.strangeness(measures) <= 1
        known = known_share(stages, self.telling)
        is_familiar &= (known > 0) & (known >= self.least_known)
        # The last digits of a matrix product depend on the size of the batch.
        confidence = np.round(confidence * known, 6)
        return {"label": labels, "confidence": confidence, "is_familiar": is_familiar}

    def measure(self, features: Table) -> Iterator[tuple[Array, Array]]:
        """Batches of the rows that are not empty: their positions, and `Prototypes.measure`."""
        features, is_placed = placed_rows(last_step(self.model), features, least_share=0)
        if not is_placed.any():
            return
        points = self.first.points
        is_mixed = points is not None and points.dtype == object
        metric = mixed_distances if is_mixed else metric_of(self.model)
        X = rows_like(np.zeros(0, object if is_mixed else float), features, metric)
        places = np.flatnonzero(is_placed)
        for batch in gen_batches(len(places), ROWS_PER_BATCH):
            halves = self.first, self.second
            first, second = (_measured(half, X[batch], metric, self.names) for half in halves)
            both = np.fmin(first, second) / 2 + np.fmax(first, second) / 2
            is_kept = ~_is_zero(X[batch]) if self.zero_is_empty else slice(None)
            yield places[batch][is_kept], both[:, is_kept]

    def strangeness(self, measures: Array) -> Array:
        """For the cluster of the nearest prototype: 0 if a row is typical, and 1 at the limit."""
        own = nearest_cluster(measures[0])
        departures = _departures(measures[:, np.arange(len(own)), own])
        with np.errstate(over="ignore"):
            far, inward = (departures - self.middle[:, own]) / self.unit[:, own]
        return np.where(far == far, np.fmax(far, inward), np.inf)

    def calibrate(self, measures: Array, codes: Array) -> None:
        """From rows that had no part in the prototypes by which they were measured."""
        k, members = len(self.names), np.flatnonzero(codes >= 0)
        far, inward = _departures(measures[:, members, codes[members]])
        far[far <= np.log(TINY)] = np.nan  # a new row cannot be expected to be a copy
        middle, unit = _scales(far, codes[members], k, np.log(TINY))
        size = np.exp(middle)
        of_inward = _scales(inward / size[codes[members]], codes[members], k, np.nan) * size
        self.middle, self.unit = np.stack([(middle, unit), of_inward], axis=1)
        self.unit = np.maximum(self.unit, 1e-9 * np.array([np.ones(k), size]) + TINY)
        found = self.strangeness(measures)
        reach = np.quantile(np.append(found[found < np.inf], 1), COVERED, method="lower")
        self.unit *= max(reach, 1)

        by_points, by_centres = (_margins(one[members], codes[members]) for one in measures[:2])
        self.is_round = bool(np.sum(by_centres > 0) >= (np.sum(by_points > 0) or 1))
        margins = by_centres if self.is_round else by_points
        codes, margins = codes[members][margins == margins], margins[margins == margins]
        sizes = np.maximum(np.bincount(codes, minlength=k), 1)
        mean, square = (np.bincount(codes, margins**power, k) / sizes for power in (1, 2))
        mean = np.where(mean > 0, mean, 1)
        # For normal margins, the mean over the variance turns one into half of the log odds.
        self.slopes = np.minimum(mean / np.maximum(square - mean**2, 1e-9), STEEPEST / mean)


def learn_clusters(
    model: Estimator, data: Dataset, rows: WorkingSet, labels: Array, fitted: Array | None = None
) -> KnownClusters:
    """`labels` are those of all rows, and precomputed input has a column for each one `fitted`."""
    is_noise = labels < 0 if labels.dtype.kind in "if" else np.zeros(len(labels), dtype=bool)
    names = np.unique(labels[~is_noise]) if not is_noise.all() else np.zeros(1, labels.dtype)
    rng = np.random.default_rng(0)
    codes = np.where(is_noise, -1, names.searchsorted(labels))
    distinct = np.unique(rows.observation_of)  # copies would vouch for each other
    cells_per_row = 1 if data.pairwise else rows.geometry.features.size // len(rows) + 1
    most = int(np.clip(MAX_CELLS // cells_per_row, FEWEST_ROWS, MAX_ROWS))
    some = at_most(np.arange(len(distinct)), most, 0)
    some = topped_up(some, codes[rows.rows[distinct]], ROWS_PER_CLASS, rng)
    some = distinct[rng.permutation(some)]
    fitted = np.arange(len(data)) if fitted is None else fitted
    stages = stages_of(model, indexable(data.seen_from(fitted, rows.rows[some]))[0])
    telling = [
        None if data.pairwise else telling_columns(X, codes[rows.rows[some]]) for X in stages
    ]
    known = known_share(stages, telling)
    features, is_placed = placed_rows(last_step(model), stages[-1])
    (X, metric), some = comparable_rows(features, metric_of(model)), some[is_placed]

    own, half = codes[rows.rows[some]], np.zeros(len(some), dtype=int)
    half[np.argsort(own, kind="stable")[1::2]] = 1
    if rows.groups is not None:  # so would the rows of one group
        half = np.unique(rows.groups[some], return_inverse=True)[1] % 2
    if metric in PRECOMPUTED:
        of_all, ends = rng.integers(2, size=len(data)), (float(X.min()), float(X.max()))
        of_all[rows.rows[some]] = half
        halves = [Prototypes(np.where(of_all == h, codes, -1)[fitted], ends=ends) for h in (0, 1)]
    else:
        is_used = rows.counted(codes[rows.rows], is_strict=True)[some] & (own >= 0)
        parts = (is_used & (half == h) for h in (0, 1))
        halves = [Prototypes.of(_directed(X[at], metric), own[at], metric) for at in parts]
    least = min(float(np.quantile(known, (1 - COVERED) / 2)), LEAST_KNOWN)
    found = KnownClusters(
        model, names, halves[0], halves[1], telling, least, _is_zero_empty(X, metric)
    )
    order = np.argsort(half, kind="stable")
    measures = [
        _measured(halves[1 - h], X[half == h], metric, names) for h in np.unique(half).tolist()
    ]
    found.calibrate(np.hstack(measures), own[order])
    return found


def nearest_cluster(distances: Array) -> Array:
    """From a table of rows by clusters, which may have NaN."""
    return np.where(distances == distances, distances, np.inf).argmin(axis=1)


def _directed(X: Matrix, metric: Metric) -> Matrix:
    return normalize(X) if metric == COSINE and X.shape[0] else X


def _measured(half: Prototypes, X: Matrix, metric: Metric, names: Array) -> Array:
    return half.measure(_directed(X, metric), filled_cells(X), metric, len(names))


def _is_zero(X: Matrix) -> Array:
    return np.asarray((X != 0).sum(axis=1)).ravel() == 0


def _is_zero_empty(X: Matrix, metric: Metric) -> bool:
    """Zeros are rare, and the edge of the table: as for counts, texts and their components."""
    if X.dtype == object or metric in PRECOMPUTED:
        return False
    is_signed = np.asarray((X < 0).sum(axis=0)).all()
    return metric == COSINE or bool(not is_signed and _is_zero(X).mean() < 1 - UPPER)


def _departures(measures: Array) -> Array:
    """The two ways to be unlike a cluster. Many idle columns would hide the second in the first."""
    return np.stack([np.log(np.maximum(measures[0], TINY)), measures[2]])


def _margins(distances: Array, codes: Array) -> Array:
    """From 1 on the row's own cluster to 0 at the boundary with the next, and below beyond it."""
    others = np.column_stack([distances, np.full(len(codes), np.nan)])
    own, others[np.arange(len(codes)), codes] = others[np.arange(len(codes)), codes], np.inf
    with np.errstate(all="ignore"):
        return 2 / (1 + own / np.fmin.reduce(others, axis=1)) - 1


def _scales(values: Array, codes: Array, k: int, default: float) -> Array:
    """For each cluster the median, and how far above that is too far. Small ones borrow both."""
    values, codes = values[np.isfinite(values)], codes[np.isfinite(values)]
    if not len(values):
        return np.array([np.full(k, default), np.zeros(k)])
    ordered, sizes = values[np.lexsort((values, codes))], np.bincount(codes, minlength=k)
    places = np.cumsum(sizes) - sizes + np.rint(np.outer([0.5, UPPER], sizes - 1)).astype(int)
    middle, upper = np.where(sizes, ordered.take(places, mode="clip"), np.median(values))
    pooled = np.quantile(values - middle[codes], UPPER)
    tail = (sizes * (upper - middle) + ROWS_PER_CLASS * pooled) / (sizes + ROWS_PER_CLASS)
    return np.array([middle, tail * (MULTIPLE + ROUGHNESS / np.sqrt(np.maximum(sizes, 1)))])
