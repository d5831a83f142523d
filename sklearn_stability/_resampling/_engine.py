"""A fitter, the observations that it works on, samples of those, and the fits made so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._data._working_set import WorkingSet
from .._parallel import thread_count
from .._typing import Array
from .._validation import check_memory
from .._warnings import held_warnings
from .._wrapped._dataset import Dataset
from .._wrapped._pipelines import seeded_clone
from ._dispatch import run_tasks
from ._draws import MAX_BLOCK, SAMPLINGS, draw_samples, resolve_sample_size
from ._fits import Candidate, ResampledFits
from ._fitters import Fitter, SampleTask
from ._fitters._base import Extension

# With n_resamples="auto", all candidates get the first number, and close ones the later numbers.
ROUNDS = (MAX_BLOCK, 2 * MAX_BLOCK, 4 * MAX_BLOCK)
# The seeds tried in the final fit before its disagreement with the samples' fits is accepted.
N_FINAL_SEEDS = 6


@dataclass
class Plan:
    """How to resample. `n_resamples` is None for "auto"."""

    n_resamples: int | None
    sample_size: Any
    sampling: str
    n_jobs: int | None
    seed: int
    # The first is told how many samples are planned, and the second is called as each is done.
    on_planned: Callable[[int], object]
    on_done: Callable[[], object]
    # The share of the rows and the cap that "auto" means, if not half and the fitter's own.
    large: tuple[float, int] | None = None

    @property
    def rounds(self) -> tuple[int, ...]:
        return ROUNDS if self.n_resamples is None else (self.n_resamples,)

    def rows_per_fit(self, fitter: Fitter, n_rows: Any) -> int:
        share, cap = self.large or (1 / 2, fitter.sample_cap)
        return resolve_sample_size(self.sample_size, n_rows, self.sampling, cap, share)

    def working_size(self, fitter: Fitter, data: Dataset) -> int:
        """Room for a sample of the largest size, and for rows that it leaves unseen."""
        share, cap = self.large or (1 / 2, fitter.sample_cap)
        return round(max(self.rows_per_fit(fitter, np.count_nonzero(data.weight())), cap) / share)

    def working_set(self, fitter: Fitter, data: Dataset, groups: Array | None) -> WorkingSet:
        estimator, rng = seeded_clone(fitter.estimator, self.seed), np.random.default_rng(self.seed)
        size = self.working_size(fitter, data)
        return WorkingSet(estimator, data, groups, size, rng, thread_count(self.n_jobs))


class Engine:
    """Every candidate is fitted on the same samples, so that all are compared fairly."""

    def __init__(self, fitter: Fitter, data: Dataset, rows: WorkingSet, plan: Plan) -> None:
        self.fitter, self.data, self.rows, self.plan = fitter, data, rows, plan
        fitter.check_rows(rows)
        self.sample_size = plan.rows_per_fit(fitter, np.count_nonzero(data.weight()))
        # Copies and weights make observations of rows, so it is the share that carries over.
        n, rng = len(rows.rows), np.random.default_rng([plan.seed, 1])
        size = self.sample_size * n // len(rows.drawn)
        if plan.sample_size == "auto":
            size = plan.rows_per_fit(fitter, max(n, SAMPLINGS[plan.sampling], 2))
        self.draws = draw_samples(n, max(size, 1), plan.rounds[-1], plan.sampling, rows.groups, rng)
        self.final_seeds = rng.integers(2**31 - 1, size=N_FINAL_SEEDS)
        self._fits: dict[str, ResampledFits] = {}
        self._task = SampleTask(fitter, rows)

    @cached_property
    def capacity(self) -> int:
        """The fewest observations that a fit will see."""
        samples, is_kept = self.draws.rows[: self.plan.rounds[0]], self.rows.is_kept
        return min(int(is_kept[np.unique(sample)].sum()) for sample in samples)

    @cached_property
    def extension(self) -> Extension:
        """Carries labels from the working set to all rows."""
        return self.fitter.extension(self.data, self.rows)

    def fit(self, candidates: Sequence[Candidate], n_samples: int) -> list[ResampledFits]:
        """Each candidate's fits on at least the first `n_samples` samples. None is made twice."""
        fitter, plan = self.fitter, self.plan
        check_fits_fit_in_memory(len(candidates) * n_samples, len(self.rows.rows))
        all_fits = [self._fits.setdefault(repr(one), ResampledFits()) for one in candidates]
        first = min(map(len, all_fits), default=n_samples)
        due = {
            sample: [at for at, fits in enumerate(all_fits) if len(fits) <= sample]
            for sample in range(first, n_samples)
        }
        calls = [
            (
                self.draws.rows[sample],
                int(self.draws.seeds[sample]),
                [candidates[at] for at in some],
            )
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


def check_fits_fit_in_memory(n_fits: int, n_rows: int) -> None:
    """Refuse more fits than there is room for the labels of."""
    remedy = "Lower sample_size or n_resamples, or pass fewer candidates."
    check_memory(n_fits * (4.0 * n_rows + 1000), f"Keeping the labels of {n_fits:,} fits", remedy)
