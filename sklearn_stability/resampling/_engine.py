"""How to resample: the user's settings, and what "auto" means."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from tqdm import tqdm

from ..utils._dataset import Dataset
from ..utils._parallel import map_in_threads, run_tasks, serial_worker, thread_count
from ..utils._pipelines import seeded_clone
from ..utils._typing import Array, Seed
from ..utils._validation import check_memory
from ..utils._warnings import held_warnings
from ._comparison import Extension
from ._evaluation import Candidate, Evaluation, ResampledFits, SampleFits, evaluate
from ._families import Fitter
from ._fitter import batches, largest_clusters
from ._samples import MAX_BLOCK, SAMPLINGS, check_resamples, draw_samples, resolve_sample_size
from ._working_set import WorkingSet

# With n_resamples="auto", all candidates get the first number of samples, which is the fewest
# that have a median. Those that lead get the second.
ROUNDS = (3, MAX_BLOCK)
# A clusterer that finds its own number of clusters finds another one on half of the rows. So it
# gets this share of the same working set.
LARGE_SHARE = 0.8
# The seeds tried in the final fit. If a quarter of the starts succeed, these seldom all fail.
N_FINAL_SEEDS = 6
# Up to here, one more fit on all rows costs about as much as the fits on the samples.
MAX_ROWS_FITTED_WHOLE = 20_000
# Candidates are measured in batches of about this many clusters times rows, to stay in the cache.
CELLS_PER_BATCH = 200_000


@dataclass(frozen=True)
class Plan:
    """`n_resamples` is None for "auto". `is_large` makes "auto" samples larger than half."""

    n_resamples: int | None
    sample_size: Any
    sampling: str
    n_jobs: int | None
    seed: int
    # The `random_state` that gives this plan again.
    user_seed: int
    # The first is told how many samples are planned, and the second is called as each is done.
    on_planned: Callable[[int], object]
    on_done: Callable[[], object]
    is_large: bool = False

    @property
    def rounds(self) -> tuple[int, ...]:
        return ROUNDS if self.n_resamples is None else (self.n_resamples,)

    def rows_per_fit(self, fitter: Fitter, n_rows: Any) -> int:
        share, cap = self._share_and_cap(fitter)
        return resolve_sample_size(self.sample_size, n_rows, self.sampling, cap, share)

    def working_size(self, fitter: Fitter, data: Dataset) -> int:
        """Room for a sample of the largest size, and for rows that it leaves unseen."""
        share, cap = self._share_and_cap(fitter)
        return round(max(self.rows_per_fit(fitter, np.count_nonzero(data.weight())), cap) / share)

    def working_set(
        self, fitter: Fitter, data: Dataset, groups: Array | None, classes: Array | None = None
    ) -> WorkingSet:
        estimator = seeded_clone(fitter.estimator, self.seed, fitter.kept_seeds)
        size, seed = (
            self.working_size(fitter, data),
            int(np.random.default_rng(self.seed).integers(2**31)),
        )
        return WorkingSet(estimator, data, groups, size, seed, thread_count(self.n_jobs), classes)

    def _share_and_cap(self, fitter: Fitter) -> tuple[float, int]:
        if self.is_large:
            return LARGE_SHARE, round(2 * Fitter.sample_cap * LARGE_SHARE)
        return 1 / 2, fitter.sample_cap


@contextmanager
def planned(
    n_resamples: Any,
    sample_size: Any,
    sampling: str,
    n_jobs: int | None,
    random_state: Seed,
    verbose: int = 0,
) -> Iterator[Plan]:
    """The plan, with one progress bar that grows as rounds are added."""
    count, given = check_resamples(n_resamples), random_state
    user_seed = (
        int(given) if isinstance(given, Integral) else check_random_state(given).randint(2**31 - 1)
    )
    seed = check_random_state(user_seed).randint(2**31 - 1)
    with tqdm(total=0, unit="sample", disable=not verbose) as bar:

        def grow(n_samples: int) -> None:
            bar.total += n_samples

        yield Plan(count, sample_size, sampling, n_jobs, seed, user_seed, grow, bar.update)


@dataclass(eq=False)
class SampleTask:
    """A fitter with its rows. Dask sends it to a worker once, if it reports its size."""

    fitter: Fitter
    rows: WorkingSet

    def __sizeof__(self) -> int:
        return 8 * self.rows.geometry.features.size

    def __call__(self, *arguments: Any) -> SampleFits:
        return self.fitter.fit_sample(self.rows, *arguments)


class Engine:
    """Every candidate is fitted on the same samples, so that all are compared fairly."""

    def __init__(self, fitter: Fitter, data: Dataset, rows: WorkingSet, plan: Plan) -> None:
        self.fitter, self.data, self.rows, self.plan = fitter, data, rows, plan
        fitter.check_rows(rows)
        self.sample_size = plan.rows_per_fit(fitter, np.count_nonzero(data.weight()))
        # Copies and weights make observations of rows, so it is the share that carries over.
        n, rng = len(rows), np.random.default_rng([plan.seed, 1])
        size = self.sample_size * n // len(rows.drawn)
        if plan.sample_size == "auto":
            size = plan.rows_per_fit(fitter, max(n, SAMPLINGS[plan.sampling], 2))
        self.draws = draw_samples(n, max(size, 1), plan.rounds[-1], plan.sampling, rows.groups, rng)
        self.final_seeds = rng.integers(2**31 - 1, size=N_FINAL_SEEDS).tolist()
        self._fits, self._own_labels = dict[str, ResampledFits](), dict[str, Array]()
        self._task = SampleTask(fitter, rows)

    @cached_property
    def capacity(self) -> int:
        """The fewest observations that a fit will see."""
        samples = self.draws.rows[: self.plan.n_resamples or MAX_BLOCK]
        return min(int(self.rows.is_kept[np.unique(sample)].sum()) for sample in samples)

    @cached_property
    def extension(self) -> Extension:
        """Carries labels from the working set to all rows."""
        return self.fitter.extension(self.data, self.rows)

    def evaluate(
        self, candidates: Sequence[Candidate], n_samples: int, given: Array | None = None
    ) -> list[Evaluation | None]:
        """Evaluate on at least so many samples. None means that too many fits failed.

        `given` are the user's own labels of the working set, which stand for the candidate.
        """
        rows, counts = self.rows, self.fitter.counts(candidates)
        all_fits = self._fit(candidates, n_samples, measure=given is None)
        own = [
            self._own(candidate) if given is None and not count else given
            for candidate, count in zip(candidates, counts, strict=True)
        ]

        def of_some(some: Array) -> list[Evaluation | None]:
            fits, labels = [all_fits[at] for at in some], [own[at] for at in some]
            found = evaluate(
                rows,
                fits,
                labels,
                self.draws.blocks,
                self.fitter.judged_share,
                self.fitter.is_elliptic,
            )
            if given is None:
                return found
            # What a fit makes of the user's noise is no fault of the user's clusters.
            return [one and replace(one, fits=np.where(given < 0, -1, one.fits)) for one in found]

        runs = batches(counts, np.arange(len(counts)), -(-CELLS_PER_BATCH // len(rows)))
        return [one for run in map_in_threads(of_some, runs, rows.n_threads) for one in run]

    def fits_of(self, candidate: Candidate) -> ResampledFits:
        """The fits made so far. None is made twice."""
        return self._fits.setdefault(repr(candidate), ResampledFits())

    def _fit(
        self, candidates: Sequence[Candidate], n_samples: int, measure: bool
    ) -> list[ResampledFits]:
        fitter, plan, draws = self.fitter, self.plan, self.draws
        check_fits_fit_in_memory(len(candidates) * n_samples, len(self.rows))
        all_fits = list(map(self.fits_of, candidates))
        due = {
            sample: [at for at, fits in enumerate(all_fits) if len(fits) <= sample]
            for sample in range(min(map(len, all_fits), default=n_samples), n_samples)
        }
        calls = [
            (draws.rows[sample], int(draws.seeds[sample]), [candidates[at] for at in some], measure)
            for sample, some in due.items()
        ]
        plan.on_planned(len(calls))
        n_workers = fitter.n_workers(plan.n_jobs, self.rows)
        with held_warnings():  # libraries swap the filters from their threads; this restores them
            results = run_tasks(self._task, calls, n_workers, fitter.prefer, plan.on_done)
        for some, result in zip(due.values(), results, strict=True):
            for place, at in enumerate(some):
                all_fits[at].add(result, place)
        return all_fits

    def _own(self, candidate: Candidate) -> Array | None:
        """The labels of a candidate that finds its own number of clusters, on each sample another.

        So a fit on all rows stands for it, or on a large table one on the working set.
        """
        key, rows, seed = repr(candidate), self.rows, self.final_seeds[0]
        fits = self.fits_of(candidate)
        if key in self._own_labels or not fits.succeeded:
            return self._own_labels.get(key)
        with serial_worker(), held_warnings():
            try:
                if len(self.data) <= MAX_ROWS_FITTED_WHOLE:
                    labels = self.fitter.fit_final(candidate, seed, self.data, None)[1][rows.rows]
                else:
                    labels = self._task(np.arange(len(rows)), seed, [candidate], False).labels[0]
            except Exception as error:  # what fails on all rows cannot be delivered
                fits.failures, fits.succeeded = [error] * len(fits), []
                return None
        return self._own_labels.setdefault(key, largest_clusters(labels).astype(np.int16))


def check_fits_fit_in_memory(n_fits: int, n_rows: int) -> None:
    """Refuse more fits than there is room for the labels of."""
    remedy = "Lower sample_size or n_resamples, or pass fewer candidates."
    check_memory(n_fits * (4.0 * n_rows + 1000), f"Keeping the labels of {n_fits:,} fits", remedy)
