"""The default clusterer: k-means for all k in one batch, where neighbouring k share starts."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone

from ..._centroids._bregman import BregmanKMeans
from ..._centroids._divergences import SquaredEuclidean
from ..._centroids._points import Points
from ..._data._members import Members
from ..._data._working_set import WorkingSet
from ..._kernels._gram_kmeans import fit_gram_path
from ..._kernels._kmeans import fit_path, label_path
from ..._kernels._rows import Rows
from ..._typing import Array, Estimator
from ..._validation import check_memory
from ..._wrapped._dataset import Dataset
from ..._wrapped._own_metric import as_features
from .._fits import Candidate, SampleFits
from ._base import Extension, Fitter, batches

MAX_ITER = 300
# A fit stops when a step gains less than this share of one row's cost. That is far below the
# sampling noise at any sample size, so stopping adds no instability.
TOLERANCE_IN_ROWS = 0.01
# Fits are scored in batches of about this many centres, which stay in the cache.
CENTRES_PER_BATCH = 128
# A fit that has no sample's fit to start from gets this many starts.
N_FRESH_STARTS = 10


def fit_centres(rows: Rows, k_values: Array, seed: int, share_starts: bool = True) -> Array:
    """The stacked centres for each k, from a fresh start and, if shared, a split and a merge."""
    tol = TOLERANCE_IN_ROWS / rows.n_rows
    return fit_path(rows, k_values, 1, share_starts, MAX_ITER, tol, seed)[0]


class KMeansFitter(Fitter):
    sample_cap, prefer, judged_share, is_given, is_round = 4000, "threads", 1, False, True
    fits_all_at_once = share_starts = True

    def __init__(self, estimator: None = None, param_name: str | None = None) -> None:
        super().__init__(BregmanKMeans(), param_name)
        if get_config()["enable_metadata_routing"]:
            self.estimator.set_fit_request(sample_weight=True)

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return estimator is None

    def check_rows(self, rows: WorkingSet) -> None:
        if not rows.geometry.is_own or getattr(rows.data.X, "ndim", 2) > 2:
            as_features(rows.data.X)

    def n_workers(self, n_jobs: int | None, rows: WorkingSet) -> int:
        return rows.n_threads

    def fit_sample(
        self, rows: WorkingSet, sample: Array, seed: int, candidates: Sequence[Candidate]
    ) -> SampleFits:
        counts = np.array([candidate["n_clusters"] for candidate in candidates])
        seen, unseen = rows.split(sample, seed)
        fits = SampleFits.blank(len(counts), len(rows.weight), counts.max())
        fit = self._by_centres if rows.geometry.gram is None else self._by_inner_products
        fit(rows, seen, unseen, seed, counts, fits)
        ends, positions = np.cumsum(counts), np.arange(len(counts))
        used = fits.labels.take(seen, axis=1) + (ends - counts)[:, None]
        empty = positions.repeat(counts)[np.bincount(used.ravel(), minlength=ends[-1]) == 0]
        fits.failures = dict.fromkeys(empty.tolist(), "the samples have fewer distinct rows")
        return fits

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
        centres = fit_centres(points.rows(seen, rows.weight[seen]), ks, seed, self.share_starts)
        fits.labels[:] = label_path(points.rows(), centres, ks)
        centres -= 0 if sparse.issparse(points.X) else points.middle
        tested = geometry.spread_out(unseen).T
        for batch in batches(ks, np.arange(len(ks)), CENTRES_PER_BATCH):
            stacked = centres[ends[batch[0]] - ks[batch[0]] : ends[batch[-1]]]
            scores = stacked @ tested
            scores -= np.einsum("ij,ij->i", stacked, stacked)[:, None] / 2
            fits.boundaries[batch] = rows.boundaries(scores, ks[batch], unseen)

    def _by_inner_products(
        self, rows: WorkingSet, seen: Array, unseen: Array, seed: int, ks: Array, fits: SampleFits
    ) -> None:
        geometry, weight, everyone = rows.geometry, rows.weight[seen], np.arange(len(rows.weight))
        assert geometry.gram is not None
        gram = geometry.gram[seen].take(seen, axis=1)
        labels = fit_gram_path(gram, weight, ks, np.random.default_rng(seed))
        for batch in batches(ks, np.arange(len(ks)), 4 * CENTRES_PER_BATCH):
            members = Members(labels[batch], seen, rows.weight, ks[batch])
            scores, gains = geometry.centre_scores(members, everyone)
            of_fits = np.split(scores, np.cumsum(ks[batch])[:-1])
            fits.labels[batch] = [of_fit.argmax(axis=0) for of_fit in of_fits]
            scores = (scores + gains if len(geometry.lattice) else scores).take(unseen, axis=1)
            fits.boundaries[batch] = rows.boundaries(scores, ks[batch], unseen)

    def final_models(
        self, candidate: Candidate, seeds: Array, rows: WorkingSet, typical: Array
    ) -> list[Estimator]:
        start = Members(typical[rows.kept], rows.kept, rows.weight).means(rows.geometry.features)
        return [BregmanKMeans(candidate["n_clusters"], init=start, random_state=int(seeds[0]))]

    def from_scratch(self, model: Estimator) -> Estimator:
        return clone(model).set_params(init="k-means++", n_init=N_FRESH_STARTS)

    def extension(self, data: Dataset, rows: WorkingSet) -> Extension:
        if len(rows.drawn) == len(data):
            return super().extension(data, rows)
        points = Points(as_features(data.X), SquaredEuclidean())
        everyone, working = points.rows(), points.X[rows.rows]

        def extend(labels: Array) -> Array:
            centres = Members(labels[rows.kept], rows.kept, rows.weight).means(working)
            extended = label_path(everyone, centres, [len(centres)])[0]
            extended[rows.drawn] = labels[rows.observation_of]
            return extended

        return extend
