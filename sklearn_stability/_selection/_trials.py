"""One resample's fits for all k: in one batch for the default, or clone by clone for any other."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from .._agreement import encode_clusters
from .._kernels._kmeans import fit_path, label_path
from .._kernels._rows import Rows
from .._refitting import (
    Dataset,
    fit_and_extend,
    fit_transform_through,
    params_for,
    seeded_clone,
    steps_of,
    transform_through,
)
from .._typing import Array, Estimator, Table
from .._validation import check_memory
from ._dispatch import Complaint, recorded_warnings
from ._margins import OwnMargin, distance_scores, own_margin
from ._pool import Pool

MAX_ITER = 300
# A fit stops when a step gains less than this share of one row's cost. That is far below the
# sampling noise at any sample size, so stopping adds no instability.
TOLERANCE_IN_ROWS = 0.01
# Fits are scored in batches of about this many centres, which stay in the cache.
CENTRES_PER_BATCH = 128
# Each pass over the distances between rows serves about this many clusters.
CLUSTERS_PER_PASS = 1024
# The shares of the pairs of fits on which a user's estimator is judged: those of its best quarter
# of fits by its own objective, or without one, of the half whose boundaries are least crowded.
SHARE_BY_OBJECTIVE, SHARE_BY_STRIP = 1 / 19, 1 / 4


@dataclass
class Trial:
    """One row for each k: the labels of the pool, and strip mass, valley z-score and modes."""

    labels: Array
    boundaries: Array
    # Higher for a better fit. Only the best `judged_share` of the pairs of fits count.
    merits: Array
    judged_share: float = 1.0
    # The k that gave no usable fit, each with the error or a description.
    failures: dict[int, Exception | str] = field(default_factory=dict)
    complaints: dict[int, list[Complaint]] = field(default_factory=dict)


def _empty_trial(pool: Pool, k_values: Array) -> Trial:
    labels = np.zeros((len(k_values), len(pool.weight)), dtype=np.min_scalar_type(-k_values.max()))
    return Trial(labels, np.full((len(k_values), 3), np.nan), np.zeros(len(k_values)))


def _batches(k_values: Array, positions: Array, n_clusters: int) -> list[Array]:
    """The positions, in runs whose k add up to about `n_clusters`."""
    runs = np.cumsum(k_values[positions]) // n_clusters
    return [positions[runs == run] for run in np.unique(runs)]


def fit_centres(rows: Rows, k_values: Array, seed: int, share_starts: bool = True) -> Array:
    """The stacked centres for each k, from a fresh start and, if shared, a split and a merge."""
    tol = TOLERANCE_IN_ROWS / rows.n_rows
    return fit_path(rows, k_values, 1, share_starts, MAX_ITER, tol, seed)[0]


class KMeansTrials:
    """The default estimator, whose fits for neighbouring k lend each other their starts."""

    prefer = "threads"

    def __init__(self, pool: Pool, *, share_starts: bool = True) -> None:
        self.pool, self.share_starts = pool, share_starts

    def __sizeof__(self) -> int:
        return self.pool.__sizeof__()

    def __call__(self, sample: Array, seed: int, k_values: Array) -> Trial:
        pool, points = self.pool, self.pool.points
        assert points is not None
        check_memory(
            16.0 * k_values.sum() * points.X.shape[1],
            f"Fitting {k_values.sum():,} centres of {points.X.shape[1]:,} features at once",
            "Pass fewer k_values, or reduce the features, for example with TruncatedSVD.",
        )
        trial = _empty_trial(pool, k_values)
        seen, unseen = pool.split(sample, seed)
        centres = fit_centres(
            points.rows(seen, pool.weight[seen]), k_values, seed, self.share_starts
        )
        trial.labels[:] = label_path(points.rows(), centres, k_values)
        ends = np.cumsum(k_values)
        for batch in _batches(k_values, np.arange(len(k_values)), CENTRES_PER_BATCH):
            stacked = centres[ends[batch[0]] - k_values[batch[0]] : ends[batch[-1]]]
            scores = points.scores(unseen, stacked)
            trial.boundaries[batch] = pool.boundaries(scores, k_values[batch], unseen, stacked)
        used = trial.labels.take(seen, axis=1) + (ends - k_values)[:, None]
        empty = np.bincount(used.ravel(), minlength=ends[-1]) == 0
        for k in k_values.repeat(k_values)[empty].tolist():
            trial.failures[k] = "the samples have fewer distinct rows"
        return trial


class EstimatorTrials:
    """A user's estimator, fitted as given but for k and its seeds. `data` is that of the pool."""

    prefer = None

    def __init__(self, pool: Pool, estimator: Estimator, k_name: str, data: Dataset) -> None:
        self.pool, self.estimator, self.k_name, self.data = pool, estimator, k_name, data

    def __sizeof__(self) -> int:
        return 2 * self.pool.__sizeof__()

    def __call__(self, sample: Array, seed: int, k_values: Array) -> Trial:
        pool, trial = self.pool, _empty_trial(self.pool, k_values)
        seen, unseen = pool.split(sample, seed)
        by_distance = []
        for position, (labels, own) in self._fits(seen, seed, k_values, trial):
            k, labels = int(k_values[position]), encode_clusters(labels)
            if labels.max() + 1 != k:
                relation = "fewer" if labels.max() < k else "more"
                trial.failures[k] = f"the estimator returned {relation} clusters than asked"
                continue
            trial.labels[position] = labels
            if own is None or own.is_curved:
                by_distance.append(position)
            trial.judged_share = SHARE_BY_STRIP if own is None else SHARE_BY_OBJECTIVE
            if own is None:
                continue
            trial.merits[position] = own.fit_of_rows[pool.kept] @ pool.weight[pool.kept]
            scores = np.ascontiguousarray(own.scores[unseen].T)
            centres = pool.centres(labels[None], k_values[[position]], seen)
            trial.boundaries[position] = pool.boundaries(scores, np.array([k]), unseen, centres)
        for batch in _batches(k_values, np.array(by_distance, dtype=int), CLUSTERS_PER_PASS):
            labels, sizes = trial.labels[batch], k_values[batch]
            scores = distance_scores(pool, seen, unseen, seed, labels, sizes)
            centres = pool.centres(labels, sizes, seen)
            found = pool.boundaries(scores, sizes, unseen, centres, is_distance=True)
            if np.isnan(trial.boundaries[batch]).all():
                trial.boundaries[batch], trial.merits[batch] = found, -found[:, 0]
            else:  # rows bunch up along a curved margin, so its valleys need a second witness
                trial.boundaries[batch, 1:] = np.minimum(trial.boundaries[batch, 1:], found[:, 1:])
        return trial

    def _fits(
        self, seen: Array, seed: int, k_values: Array, trial: Trial
    ) -> Iterator[tuple[int, tuple[Array, OwnMargin | None]]]:
        """Each position whose fit succeeds, with its labels and any scores of its own."""
        sample, X = self.data.take(seen), self.data.seen_from(seen)
        prefix, last = steps_of(self.estimator)[-1]
        has_path = hasattr(last, "_label_path") and self.k_name == f"{prefix}n_clusters"
        batches = [k_values] if has_path else k_values[:, None]
        for batch in batches:
            fits: list[tuple[Array, OwnMargin | None]]
            with recorded_warnings() as complaints:
                try:
                    model = seeded_clone(self.estimator, seed, **{self.k_name: int(batch[0])})
                    if has_path:
                        fits = [(labels, None) for labels in _label_path(model, sample, X, batch)]
                    else:
                        labels = fit_and_extend(model, sample, X)
                        fits = [(labels, own_margin(model, X))]
                except Exception as error:
                    trial.failures.update(dict.fromkeys(batch.tolist(), error))
                    continue
            trial.complaints[int(batch[0])] = complaints
            yield from zip(np.searchsorted(k_values, batch).tolist(), fits, strict=True)


def _label_path(model: Estimator, sample: Dataset, X: Table, k_values: Array) -> list[Array]:
    """Labels for all k from an estimator that can share its work between them."""
    *head, (prefix, last) = steps_of(model)
    features = fit_transform_through(head, sample)
    params = params_for(prefix, sample)
    return last._label_path(features, transform_through(head, X), k_values, **params)
