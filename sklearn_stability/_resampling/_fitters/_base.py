"""The fitter for any clusterer. A family that allows something better overrides that part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import clone

from ..._agreement import by_size, encode_clusters
from ..._data._working_set import WorkingSet
from ..._measures._margins import distance_scores
from ..._typing import Array, Estimator, Table
from ..._warnings import held_warnings
from ..._wrapped._dataset import Dataset
from ..._wrapped._fitting import (
    fit_labels,
    nearest_fitted_rows,
    predict_params,
    predicted,
    reference_rows,
)
from ..._wrapped._pipelines import count_parameter, seed_parameters, seeded_clone
from .._fits import Candidate, SampleFits
from ._row_counts import settings_for_sample

# Takes the labels that a fit gave to the working set, and returns those of all rows.
Extension = Callable[[Array], Array]

# Each pass over the distances between rows serves about this many clusters.
CLUSTERS_PER_PASS = 1024
# Of a fit that is told no number, the clusters beyond this many count as noise.
MAX_FREE_CLUSTERS = 127
MISCOUNTS = [f"the estimator returned {word} clusters than asked" for word in ("fewer", "more")]


class OwnScores(NamedTuple):
    """A model's scores in shape (n_rows, k), and each row's term of the objective it maximises."""

    scores: Array
    objective: Array
    is_curved: bool


Labelled = tuple[Array, OwnScores | None]


class Fitter:
    """Fits clones as given, but for the candidate's parameters and the seeds."""

    families: ClassVar[list[type["Fitter"]]] = []
    # The cap on sample_size="auto". Scaled instability has a limit, so more rows would tell the
    # candidates apart no better. Many estimators are quadratic in the rows.
    sample_cap = 2000
    prefer: str | None = None
    # Local optima make the right k look unstable, so only this share of the pairs of fits count:
    # those of the half whose boundaries are least crowded.
    judged_share = 1 / 4
    fits_all_at_once = False
    # Whether the user chose the estimator, and so should hear which k it could not fit.
    is_given = True
    # Whether its clusters are balls around centres, so that a silhouette can judge them.
    is_round = False

    def __init_subclass__(cls) -> None:
        Fitter.families.insert(0, cls)

    def __init__(self, estimator: Estimator, param_name: str | None = None) -> None:
        self.estimator, self.param_name = estimator, param_name

    @property
    def count_name(self) -> str | None:
        """The parameter that sets the number of clusters, if there is one."""
        return count_parameter(self.estimator, self.param_name)

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        """Whether the estimator belongs to this family."""
        return False

    def check_rows(self, rows: WorkingSet) -> None:
        """Refuse rows that the family's own code cannot fit."""

    def counts(self, candidates: Sequence[Candidate]) -> Array:
        """The number of clusters that each candidate asks for, or 0 if it leaves that open."""
        name = self.count_name or ""
        return np.array([candidate.get(name) or 0 for candidate in candidates], dtype=int)

    def n_workers(self, n_jobs: int | None, rows: WorkingSet) -> int | None:
        """The joblib workers that share out the samples."""
        return n_jobs

    def final_bytes(self, n_rows: int) -> float:
        """The memory of a fit on so many rows, if that is known to grow faster than they do."""
        return 0

    def own_scores(self, model: Estimator, X: Table) -> OwnScores | None:
        """The scores whose highest is a row's cluster, if the family has any."""
        return None

    def label_all(
        self, rows: WorkingSet, seen: Array, seed: int, candidates: Sequence[Candidate]
    ) -> list[Labelled]:
        """Fit on `seen` and label the working set: one candidate, unless `fits_all_at_once`."""
        fitted, sample = rows.sample_data(seen)
        model = seeded_clone(self.estimator, seed, **candidates[0])
        model.set_params(**settings_for_sample(model, rows, len(fitted)))
        labels, X = fit_labels(model, sample), rows.data.seen_from(fitted)
        own = predicted(model, X, predict_params(model, sample))
        if own is None:
            return [(labels[rows.geometry.nearest_of(fitted)], None)]
        return [(own, self.own_scores(model, X))]

    def fit_sample(
        self, rows: WorkingSet, sample: Array, seed: int, candidates: Sequence[Candidate]
    ) -> SampleFits:
        """Fit each candidate on a sample, label the working set, and measure the boundaries."""
        counts, by_distance = self.counts(candidates), []
        fits = SampleFits.blank(len(counts), len(rows.weight), max(*counts, MAX_FREE_CLUSTERS))
        seen, unseen = rows.split(sample, seed)

        for position, (labels, own) in self._successes(rows, seen, seed, candidates, fits):
            labels = encode_clusters(labels) if counts[position] else largest_clusters(labels)
            k = labels.max() + 1
            if counts[position] not in (0, k):
                fits.failures[position] = MISCOUNTS[int(k > counts[position])]
                continue
            fits.labels[position], counts[position] = labels, k
            if k > 1 and rows.geometry.is_own and (own is None or own.is_curved):
                by_distance.append(position)
            if own is not None:
                fits.quality[position] = own.objective[rows.kept] @ rows.weight[rows.kept]
                scores = rows.without_lattice(
                    own.scores[unseen].T, labels[None], k[None], seen, unseen
                )
                fits.boundaries[position] = rows.boundaries(scores, k[None], unseen)
        for batch in batches(counts, np.array(by_distance, dtype=int), CLUSTERS_PER_PASS):
            scores = distance_scores(rows, seen, unseen, seed, fits.labels[batch], counts[batch])
            found = rows.boundaries(scores, counts[batch], unseen, is_distance=True)
            if np.isnan(fits.boundaries[batch]).all():
                fits.boundaries[batch], fits.quality[batch] = found, -found[:, 0]
            else:  # rows bunch up along a curved margin, so its valleys need a second witness
                fits.boundaries[batch, 1:] = np.minimum(fits.boundaries[batch, 1:], found[:, 1:])
        return fits

    def final_models(
        self, candidate: Candidate, seeds: Array, rows: WorkingSet, typical: Array
    ) -> list[Estimator]:
        """Unfitted models to try in turn on all rows. The kept rows should get `typical`."""
        model = clone(self.estimator).set_params(**candidate)
        return [
            seeded_clone(model, seed) for seed in seeds[: None if seed_parameters(model) else 1]
        ]

    def from_scratch(self, model: Estimator) -> Estimator:
        """An unfitted copy of a final model that owes nothing to the rows it was chosen on."""
        return clone(model)

    def extension(self, data: Dataset, rows: WorkingSet) -> Extension:
        """Each row is labelled as its nearest in the working set."""
        if rows.nearest is None:
            rows.nearest = nearest = np.full(len(data), -1)
            nearest[rows.drawn] = rows.observation_of
            others = np.flatnonzero(nearest < 0)
            if len(others):
                reference = reference_rows(rows.estimator, rows.data.X)
                X = data.seen_from(rows.rows, others)
                nearest[others] = nearest_fitted_rows(rows.estimator, reference, X)
        return lambda labels: labels[rows.nearest]

    def _successes(
        self,
        rows: WorkingSet,
        seen: Array,
        seed: int,
        candidates: Sequence[Candidate],
        fits: SampleFits,
    ) -> Iterator[tuple[int, Labelled]]:
        singles = [[at] for at in range(len(candidates))]
        is_shared = self.fits_all_at_once and self.counts(candidates).all()
        due = [list(range(len(candidates)))] if is_shared else singles
        for batch in due:
            with held_warnings() as held:
                try:
                    results = self.label_all(rows, seen, seed, [candidates[at] for at in batch])
                except Exception as error:
                    if len(batch) > 1:  # one candidate may be to blame
                        due += singles
                    else:
                        fits.failures[batch[0]] = error
                    continue
            fits.warned[batch[0]] = held
            yield from zip(batch, results, strict=True)


def fitter_for(estimator: Estimator | None, param_name: str | None = None) -> Fitter:
    """The fitter of the estimator's family. None stands for the default k-means."""
    family = next((family for family in Fitter.families if family.handles(estimator)), Fitter)
    return family(estimator, param_name)


def largest_clusters(labels: Array, most: int = MAX_FREE_CLUSTERS) -> Array:
    """Labels by falling size. One row is no cluster, so it becomes noise, as do the smallest."""
    codes = by_size(encode_clusters(labels))
    n_kept = min(np.count_nonzero(np.bincount(codes[codes >= 0]) > 1), most)
    return np.where(codes < n_kept, codes, -1)


def batches(counts: Array, positions: Array, n_clusters: int) -> list[Array]:
    """The positions, in runs whose counts add up to about `n_clusters`."""
    runs = np.cumsum(counts[positions]) // n_clusters
    return [positions[runs == run] for run in np.unique(runs)]


@dataclass(eq=False)
class SampleTask:
    """A fitter with its rows. Dask sends it to a worker once, if it reports its size."""

    fitter: Fitter
    rows: WorkingSet

    def __sizeof__(self) -> int:
        return 8 * self.rows.geometry.features.size

    def __call__(self, *arguments: Any) -> SampleFits:
        return self.fitter.fit_sample(self.rows, *arguments)
