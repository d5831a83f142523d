"""How to resample: the user's settings, and what "auto" means."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from tqdm import tqdm

from .._data._working_set import WorkingSet
from .._parallel import thread_count
from .._typing import Array, Seed
from .._wrapped._dataset import Dataset
from .._wrapped._pipelines import seeded_clone
from ._draws import MAX_BLOCK, check_resamples, resolve_sample_size
from ._fitters import Fitter

# With n_resamples="auto", all candidates get the first number of samples, which is the fewest
# that have a median. Those not far behind get the second, and close ones the third.
ROUNDS = (3, MAX_BLOCK, 2 * MAX_BLOCK)
# A clusterer that finds its own number of clusters finds another one on half of the rows. So it
# gets this share of the same working set.
LARGE_SHARE = 0.8


@dataclass(frozen=True)
class Plan:
    """`n_resamples` is None for "auto". `is_large` makes "auto" samples larger than half."""

    n_resamples: int | None
    sample_size: Any
    sampling: str
    n_jobs: int | None
    seed: int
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
    count, seed = check_resamples(n_resamples), check_random_state(random_state).randint(2**31 - 1)
    with tqdm(total=0, unit="sample", disable=not verbose) as bar:

        def grow(n_samples: int) -> None:
            bar.total += n_samples

        yield Plan(count, sample_size, sampling, n_jobs, seed, grow, bar.update)
