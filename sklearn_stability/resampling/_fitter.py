"""The fitter for any clusterer. A family that allows something better overrides that part."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..utils._dataset import Dataset
from ..utils._distances import in_own_units
from ..utils._fitting import (
    fit_labels,
    fit_transform_through,
    label_as_nearest,
    predict_params,
    predicted,
    reference_rows,
)
from ..utils._labels import by_size, encode_clusters
from ..utils._pipelines import (
    count_parameter,
    seed_parameters,
    seeded_clone,
    steps_of,
    transform_through,
)
from ..utils._typing import Array, Estimator, Table
from ..utils._warnings import held_warnings
from ._boundaries import boundaries, distance_scores, without_lattice
from ._comparison import Extension
from ._evaluation import Candidate, SampleFits
from ._samples import at_most
from ._working_set import WorkingSet

# Boundaries are measured on at most this many unseen rows. More would only raise every z-score.
MAX_UNSEEN_ROWS = 5000
# Each pass over the distances between rows serves about this many clusters, to bound its memory.
CLUSTERS_PER_PASS = 1024
# Comparing fits is quadratic in the clusters. In a fit with more, the smallest count as noise.
MAX_CLUSTERS = 500
# The share of the pairs among the best quarter of the fits. With one start, as few find the best
# optimum of ten clusters.
BEST_QUARTER = 1 / 19
MISCOUNTS = [f"the estimator returned {word} clusters than asked" for word in ("fewer", "more")]
COUNTS_OF_ROWS = ("min_samples", "min_cluster_size", "max_cluster_size", "min_bin_freq")
RADII = ("eps", "max_eps", "cluster_selection_epsilon")
# Below this, a count of neighbours measures chance and not density. The radius grows instead.
FEWEST_ROWS = 4


class OwnScores(NamedTuple):
    """A model's scores in shape (n_rows, k), and each row's term of the objective it maximises."""

    scores: Array
    objective: Array
    is_curved: bool


Labelled = tuple[Array, OwnScores | None]


class Hint(NamedTuple):
    """The positions of some rows, with their labels and weights."""

    rows: Array
    labels: Array
    weight: Array


@dataclass
class Sample:
    """One sample as the last step of a pipeline gets it. The steps before are fitted only once.

    `fitted` is the observation in each row of `data`. `everyone` is the working set after the same
    steps, or None if one of them cannot take new rows.
    """

    rows: WorkingSet
    fitted: Array
    prefix: str
    clusterer: Estimator
    data: Dataset
    everyone: Table | None

    def model(self, candidate: Candidate) -> Estimator:
        """An unfitted clusterer that acts on the sample as the candidate will on all rows."""
        own = {name.removeprefix(self.prefix): value for name, value in candidate.items()}
        model = clone(self.clusterer).set_params(**own)
        share = self.data.weight().sum() / self.rows.total_weight
        return model.set_params(**settings_for_sample(model, self.rows, share))


class Fitter:
    """Fits clones as given, but for the candidate's parameters and any seed not in `kept_seeds`."""

    # The cap on sample_size="auto". Scaled instability has a limit, so more rows would tell the
    # candidates apart no better. Many estimators are quadratic in the rows.
    sample_cap = 2000
    prefer: str | None = None
    # Local optima make the right k look unstable, so only this share of the pairs of fits count:
    # those among the better half of the fits, by their objective or else by their strip mass.
    judged_share = 1 / 4
    # Whether its clusters are ellipses, which must be made round for a silhouette.
    is_elliptic = False

    def __init__(
        self, estimator: Estimator, param_name: str | None = None, kept_seeds: Collection[str] = ()
    ) -> None:
        self.estimator, self.param_name, self.kept_seeds = estimator, param_name, kept_seeds

    @cached_property
    def count_name(self) -> str | None:
        """The parameter that sets the number of clusters, if there is one."""
        return count_parameter(self.estimator, self.param_name)

    @property
    def is_round(self) -> bool:
        """Whether its clusters are balls around centres, so that a silhouette can judge them."""
        return False

    @property
    def is_seed_idle(self) -> bool:
        """Whether another seed would change nothing in `fit_final`."""
        return not set(seed_parameters(self.estimator)) - set(self.kept_seeds)

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        """Whether the estimator belongs to this family."""
        return True

    def check_rows(self, rows: WorkingSet) -> None:
        """Refuse rows that the family's own code cannot fit."""

    def counts(self, candidates: Sequence[Candidate]) -> Array:
        """The number of clusters that each candidate asks for, or 0 if it leaves that open."""
        name = self.count_name or ""
        return np.array([candidate.get(name) or 0 for candidate in candidates], dtype=int)

    @property
    def starts_afresh(self) -> bool:
        """Whether the first fit on all rows goes without a hint, so that its seed repeats it."""
        return False

    def n_workers(self, n_jobs: int | None, rows: WorkingSet) -> int | None:
        """The joblib workers that share out the samples."""
        return n_jobs

    def final_bytes(self, n_rows: int) -> float:
        """The memory of a fit on so many rows, if that is known to grow faster than they do."""
        return 0

    def own_scores(self, model: Estimator, X: Table) -> OwnScores | None:
        """The scores whose highest is a row's cluster, if the family has any."""
        return None

    def label_together(self, sample: Sample, candidates: Sequence[Candidate]) -> list[Array] | None:
        """The working set's labels under several candidates, if the family can share the work."""
        return None

    def label(self, sample: Sample, candidate: Candidate) -> Labelled:
        """Fit one candidate on the sample, and label the working set."""
        model, X = sample.model(candidate), sample.everyone
        labels = fit_labels(model, sample.data)
        own = None if X is None else predicted(model, X, predict_params(model, sample.data))
        if own is None:
            return labels[sample.rows.geometry.nearest_of(sample.fitted)], None
        return own, self.own_scores(model, X)

    def fit_sample(
        self,
        rows: WorkingSet,
        drawn: Array,
        seed: int,
        candidates: Sequence[Candidate],
        measure: bool = True,
    ) -> SampleFits:
        """Fit each candidate on a sample, label the working set, and `measure` the boundaries."""
        counts, by_distance, lone = self.counts(candidates), [], []
        fits = SampleFits.blank(len(counts), len(rows), max(*counts, MAX_CLUSTERS))
        seen, unseen = seen_and_unseen(rows, drawn, seed)
        for position, (labels, own) in self._successes(rows, seen, seed, candidates, fits):
            labels = encode_clusters(labels) if counts[position] else largest_clusters(labels)
            k = labels.max() + 1
            if counts[position] not in (0, k):
                fits.failures[position] = MISCOUNTS[int(k > counts[position])]
                continue
            if counts[position] and np.bincount(labels[labels >= 0]).min() == 1:
                lone.append(position)  # a cluster spent on one row marks the poorest of fits
            fits.labels[position], counts[position] = labels, k
            if (
                measure
                and k > 1
                and rows.geometry.has_known_distance
                and (own is None or own.is_curved)
            ):
                by_distance.append(position)
            if measure and own is not None:
                fits.quality[position] = own.objective[rows.kept] @ rows.weight[rows.kept]
                scores = own.scores[unseen].T
                scores = without_lattice(rows, scores, labels[None], k[None], seen, unseen)
                fits.boundaries[position] = boundaries(
                    scores, k[None], rows.effective_weight[unseen]
                )
        for batch in batches(counts, np.array(by_distance, dtype=int), CLUSTERS_PER_PASS):
            scores = distance_scores(rows, seen, unseen, fits.labels[batch], counts[batch])
            found = boundaries(
                scores, counts[batch], rows.effective_weight[unseen], is_distance=True
            )
            if np.isnan(fits.boundaries[batch]).all():
                fits.boundaries[batch], fits.quality[batch] = found, -found[:, 0]
            else:  # rows bunch up along a curved margin, so its valleys need a second witness
                fits.boundaries[batch, 1:] = np.minimum(fits.boundaries[batch, 1:], found[:, 1:])
        fits.quality[lone] = -np.inf
        return fits

    def fit_final(
        self, candidate: Candidate, seed: int, data: Dataset, hint: Hint | None
    ) -> tuple[Estimator, Array]:
        """The candidate fitted on `data`, and its labels. `hint` is the result to aim for."""
        model = seeded_clone(self.estimator, seed, self.kept_seeds).set_params(**candidate)
        return model, fit_labels(model, data)

    def from_scratch(self, model: Estimator) -> Estimator:
        """An unfitted copy of a final model that owes nothing to the rows it was chosen on."""
        return clone(model)

    def extension(self, data: Dataset, rows: WorkingSet) -> Extension:
        """Each row is labelled as its nearest in the working set, or as noise if it has none."""
        nearest = np.full(len(data), -1)
        nearest[rows.drawn] = rows.observation_of
        others = np.flatnonzero(nearest < 0)
        if len(others):
            reference = reference_rows(rows.estimator, rows.data.X, np.arange(len(rows)))
            X = data.seen_from(rows.rows, others)
            nearest[others] = label_as_nearest(rows.estimator, *reference, X)
        return lambda labels: np.append(labels, np.int8(-1))[nearest]

    def _prepare(self, rows: WorkingSet, seen: Array, seed: int, names: Collection[str]) -> Sample:
        """The estimator gets weights only if the user gave some. Otherwise copies stay copies."""
        weight, model = rows.given_weight[seen], seeded_clone(self.estimator, seed, self.kept_seeds)
        fitted = seen.repeat(weight.astype(int)) if rows.data.weight_name is None else seen
        data, everyone = rows.data.take(fitted, weight), rows.data.seen_from(fitted)
        *head, (prefix, last) = steps_of(model)
        if not all(name.startswith(prefix) for name in names):
            return Sample(rows, fitted, "", model, data, everyone)
        model.set_params(**data.tied)
        data = data.of_step(prefix, fit_transform_through(head, data))
        can_extend = all(hasattr(step, "transform") for _, step in head)
        everyone = transform_through(head, everyone) if can_extend else None
        return Sample(rows, fitted, prefix, last, data, everyone)

    def _successes(
        self,
        rows: WorkingSet,
        seen: Array,
        seed: int,
        candidates: Sequence[Candidate],
        fits: SampleFits,
    ) -> Iterator[tuple[int, Labelled]]:
        with held_warnings() as shared:
            try:
                sample = self._prepare(rows, seen, seed, candidates[0])
            except Exception as error:
                fits.failures = dict.fromkeys(range(len(candidates)), error)
                return
            together = None
            if len(candidates) > 1:
                with suppress(Exception):  # fitting them one by one shows which is to blame
                    together = self.label_together(sample, candidates)
        for at, candidate in enumerate(candidates):
            with held_warnings() as held:
                try:
                    result = (together[at], None) if together else self.label(sample, candidate)
                except Exception as error:
                    fits.failures[at] = error
            fits.warned[at] = held + shared * (at == 0)
            if at not in fits.failures:
                yield at, result


def seen_and_unseen(rows: WorkingSet, drawn: Array, seed: int) -> tuple[Array, Array]:
    """The observations that a fit on a sample sees, and some that it does not."""
    is_unseen = rows.is_kept.copy()
    is_unseen[drawn] = False
    return drawn[rows.is_kept[drawn]], at_most(np.flatnonzero(is_unseen), MAX_UNSEEN_ROWS, seed)


def largest_clusters(labels: Array) -> Array:
    """Labels by falling size. One row is no cluster, so it becomes noise, as do the smallest."""
    codes = by_size(encode_clusters(labels))
    n_kept = min(np.count_nonzero(np.bincount(codes[codes >= 0]) > 1), MAX_CLUSTERS)
    return np.where(codes < n_kept, codes, -1)


def batches(counts: Array, positions: Array, n_clusters: int) -> list[Array]:
    """The positions, in runs whose counts add up to about `n_clusters`."""
    runs = np.cumsum(counts[positions]) // n_clusters
    return [positions[runs == run] for run in np.unique(runs)]


def settings_for_sample(step: Estimator, rows: WorkingSet, share: float) -> dict[str, Any]:
    """The parameters to change for a fit that sees this share of the total weight."""
    given, settings = step.get_params(deep=False), dict[str, Any]()
    for name in COUNTS_OF_ROWS:
        if isinstance(given.get(name), Integral) and given[name] > 0:
            settings[name] = max(round(given[name] * share), min(given[name], FEWEST_ROWS))
    factors = {}
    if "min_samples" in settings and any(given.get(name) for name in RADII):
        volume = settings["min_samples"] / (given["min_samples"] * share)
        factors = dict.fromkeys(RADII, radius_factor(step, rows, volume))
    # Ward's heights grow with the root of the rows, and those of single linkage are spacings.
    if given.get("linkage") == "ward":
        factors["distance_threshold"] = np.sqrt(share)
    elif given.get("linkage") == "single":
        factors["distance_threshold"] = radius_factor(step, rows, 1 / share)
    # What an exemplar of affinity propagation costs is set against a sum over the rows.
    factors["preference"] = share
    scaled = (name for name in factors if isinstance(given.get(name), Real))
    return settings | {name: given[name] * factors[name] for name in scaled}


def radius_factor(step: Estimator, rows: WorkingSet, volume: Any) -> Any:
    """How much a radius in the step's own distance must grow to hold `volume` times the rows."""
    if not rows.geometry.has_known_distance:
        return volume**0
    distances = rows.geometry.neighbors[0]
    distances = in_own_units(step, distances[distances.min(axis=1, initial=np.inf) > 0])
    ratios = distances[:, -1:] / distances[:, :-1]
    # The mean logarithm of these ratios is the inverse of the dimension.
    return volume ** (float(np.log(ratios).mean()) if ratios.size else 0.0)
