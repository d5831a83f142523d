"""One run of the selector: from the user's data to a pool, its resamples, and the fits on them."""

from typing import Any

import numpy as np
from sklearn.base import clone
from tqdm.auto import tqdm

from .._centroids._bregman import BregmanKMeans
from .._parallel import thread_count
from .._refitting import (
    Dataset,
    as_features,
    fit_transform_through,
    k_parameter,
    metric_of,
    nearest_fitted_rows,
    preprocessing_of,
    reference_rows,
    seed_parameters,
    seeded_clone,
)
from .._typing import Array, Estimator
from .._validation import check_memory
from ._diagnostics import candidate_labels, extend_by_centres, extend_by_nearest, stability_of
from ._dispatch import recorded_warnings, run_tasks
from ._final_fit import FinalFit, fit_final
from ._pool import Pool, cluster_means
from ._resampling import draw_resamples, draw_rows, resolve_sample_size
from ._search import Search, search_k
from ._trials import EstimatorTrials, KMeansTrials, Trial

# The caps on sample_size="auto". Scaled instability has a limit, so more rows would tell the
# candidates apart no better. Many estimators are quadratic in the rows, hence the lower cap.
KMEANS_SAMPLE_CAP = 4000
ESTIMATOR_SAMPLE_CAP = 2000
# The seeds tried in the final fit before its disagreement with the resamples is accepted.
N_FINAL_SEEDS = 6
# With fewer cells than this, starting threads takes longer than they save.
MIN_CELLS_FOR_THREADS = 10_000


class Study:
    """Everything that the candidates share. `rows` are the pool's positions in the data."""

    def __init__(
        self,
        estimator: Estimator | None,
        param_name: str | None,
        data: Dataset,
        groups: Array | None,
        *,
        sample_size: Any,
        n_resamples: int,
        sampling: str,
        n_jobs: int | None,
        seed: int,
    ) -> None:
        self.is_default, self.data, self.n_jobs = estimator is None, data, n_jobs
        self.estimator = BregmanKMeans() if estimator is None else estimator
        self.k_name = k_parameter(self.estimator, param_name)
        rng, n_threads = np.random.default_rng(seed), thread_count(n_jobs)

        weight = data.weight()
        counted = np.flatnonzero(weight)
        cap = KMEANS_SAMPLE_CAP if self.is_default else ESTIMATOR_SAMPLE_CAP
        self.sample_size = resolve_sample_size(sample_size, len(counted), sampling, cap)
        pool_size = 2 * max(self.sample_size, cap)
        counted_groups = None if groups is None else groups[counted]
        self.rows = counted[draw_rows(len(counted), pool_size, counted_groups, rng)]
        self.pool_data = data if len(self.rows) == len(data) else data.take(self.rows)
        if data.pairwise:
            check_memory(
                32.0 * len(self.rows) ** 2,
                f"Resampling a precomputed matrix of {len(self.rows):,} rows",
                "Lower sample_size.",
            )

        steps = [] if self.is_default else preprocessing_of(seeded_clone(self.estimator, seed))
        with recorded_warnings():  # the fits will repeat them
            self.features = as_features(fit_transform_through(steps, self.pool_data))
        groups = None if groups is None else groups[self.rows]
        metric = metric_of(self.estimator)
        n_threads = 1 if self.features.size < MIN_CELLS_FOR_THREADS else n_threads
        self.pool = Pool(self.features, metric, weight[self.rows], groups, rng, n_threads)
        self.resamples = draw_resamples(
            len(self.rows), self.sample_size, n_resamples, sampling, self.pool.groups, rng
        )
        self.final_seeds = rng.integers(2**31 - 1, size=N_FINAL_SEEDS)
        if self.is_default:
            self.n_jobs = n_threads

    def search(self, k_values: Array | None, *, verbose: bool) -> Search:
        """Fit the candidates on every resample."""
        trials: KMeansTrials | EstimatorTrials = KMeansTrials(self.pool)
        if not self.is_default:
            trials = EstimatorTrials(self.pool, self.estimator, self.k_name, self.pool_data)
        draws = list(zip(self.resamples.rows, self.resamples.seeds.tolist(), strict=True))

        with tqdm(total=len(draws), unit="sample", disable=not verbose) as bar:

            def run_trials(fitted: Array) -> list[Trial]:
                bar.total = bar.n + len(draws)  # a wider range is one more round
                bar.set_description(f"Fitting k up to {fitted[-1]}")
                arguments = [(rows, seed, fitted) for rows, seed in draws]
                return run_tasks(trials, arguments, self.n_jobs, trials.prefer, bar.update)

            return search_k(k_values, self.pool, self.resamples, run_trials)

    def fit_final(self, search: Search, k: int) -> FinalFit:
        """Fit k clusters on all rows."""
        kept, weight = self.pool.kept, self.pool.weight[self.pool.kept]
        typical = np.zeros(len(kept), dtype=np.int32)
        if k > 1:
            typical = search.labels_at(k, search.evidence.most_typical[k])[kept]
        estimator = clone(self.estimator).set_params(**{self.k_name: k})
        if self.is_default:
            estimator.set_params(init=cluster_means(self.features[kept], typical, k, weight))
        is_random = not self.is_default and seed_parameters(estimator)
        seeds = self.final_seeds if is_random else self.final_seeds[:1]
        worst = search.table["worst_cluster_instability"][search.table["k"] == k][0]
        return fit_final(estimator, seeds, self.data, self.rows[kept], typical, weight, worst)

    def diagnose(self, search: Search, k: int, final: FinalFit) -> tuple[Array, Array, Array]:
        """Stability by cluster and by row, and the labels of all rows at each candidate."""
        data, rows = self.data, self.rows
        if len(rows) < len(data) and self.is_default:
            extend = extend_by_centres(as_features(data.X), rows, self.pool)
        else:
            nearest = np.full(len(data), -1)
            nearest[rows] = np.arange(len(rows))
            others = np.flatnonzero(nearest < 0)
            if len(others):
                reference = reference_rows(final.model, self.pool_data.X)
                X = data.seen_from(rows, others)
                nearest[others] = nearest_fitted_rows(final.model, reference, X)
            extend = extend_by_nearest(nearest)
        by_cluster, by_row = stability_of(final.labels, k, search, rows, self.pool, extend)
        return by_cluster, by_row, candidate_labels(search, len(data), extend)
