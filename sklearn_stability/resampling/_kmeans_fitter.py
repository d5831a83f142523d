"""The default clusterer: k-means for all k in one batch, where neighbouring k share starts."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone

from .._kernels._gram_kmeans import fit_gram_path
from .._kernels._kmeans import fit_path, label_path
from .._kernels._rows import Rows
from ..cluster._bregman import BregmanKMeans
from ..cluster._divergences import SquaredEuclidean
from ..cluster._points import Points
from ..utils._dataset import Dataset
from ..utils._distances import as_features
from ..utils._fitting import features_of, fit_labels, fit_transform_through
from ..utils._pipelines import last_step, preprocessing_of, seeded_clone, settings_key, steps_of
from ..utils._typing import Array, Estimator
from ..utils._validation import check_memory
from ._boundaries import boundaries
from ._comparison import Extension
from ._evaluation import Candidate, SampleFits
from ._fitter import Fitter, Hint, batches, seen_and_unseen
from ._geometry import Members
from ._working_set import WorkingSet

MAX_ITER = 300
# A fit stops when a step gains less than this share of one row's cost. That is far below the
# sampling noise at any sample size, so stopping adds no instability.
TOLERANCE_IN_ROWS = 0.01
# Fits are scored in batches of about this many centres, which stay in the cache.
CENTRES_PER_BATCH = 128
# A fit that has no sample's fit to start from gets this many starts.
N_FRESH_STARTS = 10
# Two or three seeds often miss a small, far cluster. So a fit with this many is merged down.
FEWEST_SEEDS = 8


def fit_centres(rows: Rows, k_values: Array, seed: int, share_starts: bool = True) -> Array:
    """The stacked centres for each k, from a fresh start and, if shared, a split and a merge."""
    tol = TOLERANCE_IN_ROWS / rows.n_rows
    return fit_path(rows, k_values, 1, share_starts, MAX_ITER, tol, seed)[0]


def with_both_ends(ks: Array, n_rows: int) -> Array:
    """The k, and more at each end, so that each has a fit to split and one to merge."""
    ends = [ks[0] - 1, ks[-1] + 1, max(ks[-1] + 1, FEWEST_SEEDS)]
    return np.union1d(ks, np.clip(ends, min(ks[0], 2), max(n_rows, ks[-1])))


def prepares_once(estimator: Estimator) -> bool:
    """Whether the working set's features can stand for the steps before the last."""
    head = steps_of(estimator)[:-1]
    is_whole = len(preprocessing_of(estimator)) == len(head)
    return is_whole and all(hasattr(step, "transform") for _, step in head)


def fit_from_means(model: Estimator, name: str, data: Dataset, hint: Hint) -> Array:
    """As `fit_labels`, with the last step's parameter `name` set to the means of the hint."""
    *head, (prefix, last) = steps_of(model)
    data = data.of_step(prefix, fit_transform_through(head, data))
    members = Members(hint.labels, np.arange(len(hint.rows)), hint.weight)
    last.set_params(**{name: members.means(as_features(data.seen_from(hint.rows, hint.rows)))})
    return fit_labels(last, data)


class KMeansFitter(Fitter):
    """For `BregmanKMeans()`. Steps before it are fitted once, on the working set."""

    sample_cap, prefer, judged_share, is_round = 4000, "threads", 1, True
    is_seed_idle = share_starts = True

    def __init__(
        self,
        estimator: Estimator | None = None,
        param_name: str | None = None,
        kept_seeds: Collection[str] = (),
    ) -> None:
        self.is_given = estimator is not None
        super().__init__(estimator if self.is_given else BregmanKMeans(), param_name, kept_seeds)
        if not self.is_given and get_config()["enable_metadata_routing"]:
            self.estimator.set_fit_request(sample_weight=True)

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        if estimator is None:
            return True
        last = last_step(estimator)
        if type(last) is not BregmanKMeans or not prepares_once(estimator):
            return False
        plain = BregmanKMeans(last.n_clusters, random_state=last.random_state)
        return settings_key(last.get_params()) == settings_key(plain.get_params())

    def check_rows(self, rows: WorkingSet) -> None:
        if not rows.geometry.has_known_distance or getattr(rows.data.X, "ndim", 2) > 2:
            as_features(features_of(rows.estimator, rows.data.X))

    def n_workers(self, n_jobs: int | None, rows: WorkingSet) -> int:
        return rows.n_threads

    def fit_sample(
        self,
        rows: WorkingSet,
        drawn: Array,
        seed: int,
        candidates: Sequence[Candidate],
        measure: bool = True,
    ) -> SampleFits:
        counts = self.counts(candidates)
        if not counts.all():  # the estimator as it is, with its own number of clusters
            return super().fit_sample(rows, drawn, seed, candidates, measure)
        seen, unseen = seen_and_unseen(rows, drawn, seed)
        fits = SampleFits.blank(len(counts), len(rows), counts.max())
        fit = self._by_centres if rows.geometry.gram is None else self._by_inner_products
        fit(rows, seen, unseen, seed, counts, fits)
        ends, positions = np.cumsum(counts), np.arange(len(counts))
        used = fits.labels.take(seen, axis=1) + (ends - counts)[:, None]
        empty = positions.repeat(counts)[np.bincount(used.ravel(), minlength=ends[-1]) == 0]
        fits.failures = dict.fromkeys(empty.tolist(), "the samples have fewer distinct rows")
        return fits

    def _path(self, ks: Array, n_rows: int) -> Array:
        return with_both_ends(ks, n_rows) if self.share_starts else ks

    def _by_centres(
        self, rows: WorkingSet, seen: Array, unseen: Array, seed: int, ks: Array, fits: SampleFits
    ) -> None:
        geometry, points, ends = rows.geometry, rows.geometry.points, np.cumsum(ks)
        assert points is not None
        check_memory(
            16.0 * ends[-1] * points.X.shape[1],
            f"Fitting {ends[-1]:,} centres of {points.X.shape[1]:,} features at once",
            "Pass fewer k_values, or reduce the features, for example with TruncatedSVD.",
        )
        path = self._path(ks, len(seen))
        centres = fit_centres(points.rows(seen, rows.weight[seen]), path, seed, self.share_starts)
        centres = centres[np.isin(path, ks).repeat(path)]
        fits.labels[:] = label_path(points.rows(), centres, ks)
        centres -= 0 if sparse.issparse(points.X) else points.middle
        tested = geometry.spread_out(unseen).T
        for batch in batches(ks, np.arange(len(ks)), CENTRES_PER_BATCH):
            stacked = centres[ends[batch[0]] - ks[batch[0]] : ends[batch[-1]]]
            scores = stacked @ tested
            scores -= np.einsum("ij,ij->i", stacked, stacked)[:, None] / 2
            fits.boundaries[batch] = boundaries(scores, ks[batch], rows.effective_weight[unseen])

    def _by_inner_products(
        self, rows: WorkingSet, seen: Array, unseen: Array, seed: int, ks: Array, fits: SampleFits
    ) -> None:
        geometry, weight, everyone = rows.geometry, rows.weight[seen], np.arange(len(rows))
        assert geometry.gram is not None
        gram = geometry.gram[seen].take(seen, axis=1)
        path = self._path(ks, len(seen))
        labels = fit_gram_path(gram, weight, path, np.random.default_rng(seed))[np.isin(path, ks)]
        for batch in batches(ks, np.arange(len(ks)), 4 * CENTRES_PER_BATCH):
            members = Members(labels[batch], seen, rows.weight, ks[batch])
            scores, gains = geometry.centre_scores(members, everyone)
            of_fits = np.split(scores, np.cumsum(ks[batch])[:-1])
            fits.labels[batch] = [of_fit.argmax(axis=0) for of_fit in of_fits]
            scores = (scores + gains if len(geometry.lattice) else scores).take(unseen, axis=1)
            fits.boundaries[batch] = boundaries(scores, ks[batch], rows.effective_weight[unseen])

    def fit_final(
        self, candidate: Candidate, seed: int, data: Dataset, hint: Hint | None
    ) -> tuple[Estimator, Array]:
        if hint is None:
            return super().fit_final(candidate, seed, data, hint)
        model = seeded_clone(self.estimator, seed, self.kept_seeds).set_params(**candidate)
        init = last_step(model).init
        labels = fit_from_means(model, "init", data, hint)
        if self.is_given:  # the user's settings stay true of the result
            last_step(model).init = init
        return model, labels

    def from_scratch(self, model: Estimator) -> Estimator:
        prefix = steps_of(model)[-1][0]
        settings = {prefix + "init": "k-means++", prefix + "n_init": N_FRESH_STARTS}
        return clone(model).set_params(**settings)

    def extension(self, data: Dataset, rows: WorkingSet) -> Extension:
        if len(rows.drawn) == len(data):
            return super().extension(data, rows)
        points = Points(as_features(features_of(rows.estimator, data.X)), SquaredEuclidean())
        everyone, working = points.rows(), points.X[rows.rows]

        def extend(labels: Array) -> Array:
            counted = np.flatnonzero(rows.counted(labels))
            members = Members(labels[counted], counted, rows.weight)
            present = np.flatnonzero(members.sizes).astype(np.int32)
            nearest = label_path(everyone, members.means(working)[present], [len(present)])[0]
            extended = nearest if members.sizes.all() else present[nearest]
            extended[rows.drawn] = labels[rows.observation_of]
            return extended

        return extend
