"""Trying one clusterer over its k: which k, on how many samples, and what they show together."""

from typing import Any

import numpy as np

from .._measures._silhouette import roundness
from .._parallel import map_in_threads
from .._resampling._engine import Engine
from .._resampling._fits import ResampledFits, raise_if_all_failed
from .._resampling._fitters._base import MISCOUNTS, batches
from .._resampling._judgement import Judgement, judge
from .._typing import Array
from .._validation import check_count
from .._warnings import Warned
from ._evidence import table_rows, weigh_evidence
from ._modes import count_islands, count_modes
from ._rules import N_LEVELS, take_rows

# The default candidates end here, and widen as far as the second number.
USUAL_LARGEST_K = 12
WIDEST_K = 100
# The evidence for a k comes from the fits beyond it.
LOOK_AHEAD = 2
# A parameter that is no count still matches the number of clusters now and then.
MOSTLY = 0.8
# Clusters are round if this share of the rows lies nearest to the centre of its own.
ROUND = 0.97
# Candidates are weighed in batches of about this many clusters times rows, which stay in the cache.
CELLS_PER_BATCH = 200_000
USE_THE_SEARCH = "To choose any other parameter, use StabilitySearch."


def check_k_values(k_values: Any) -> Array | None:
    """The user's candidates, distinct and rising."""
    if k_values is None:
        return None
    if isinstance(k_values, str) or not hasattr(k_values, "__len__") or len(k_values) == 0:
        raise ValueError(f"k_values must be a non-empty sequence of integers; got {k_values!r}.")
    return np.unique([min(check_count(k, "Each of k_values"), 2**31) for k in k_values])


class Trial:
    """The first round of fits, at the given k or over as wide a range as the data needs.

    `results` is the candidates' table. It is the start of `looking_ahead`, which has two more k.
    """

    def __init__(self, engine: Engine, k_values: Array | None) -> None:
        self.engine, self.judged = engine, dict[int, Judgement]()
        self._fits, self._rows = dict[int, ResampledFits](), dict[int, dict[str, float]]()
        n_islands = count_islands(engine.rows)
        n_modes = max(count_modes(engine), n_islands)
        if k_values is not None:
            self._try(k_values)
            room = _with_room(k_values[-1])
            self.range_too_small |= n_modes > max(room, USUAL_LARGEST_K) or n_islands >= room
            return
        widest = max(min(WIDEST_K, engine.capacity // 2), 1)
        largest = min(max(USUAL_LARGEST_K, _with_room(n_modes)), widest)
        self._try(np.arange(1, largest + 1))
        while self.range_too_small and largest < widest:
            largest = min(2 * largest, widest)
            self._try(np.arange(1, largest + 1))
        # With more clusters than any fit has, some valleys are lost, and none need be stable.
        n_modes = max(n_modes, self.results["n_modes"].max())
        best = self.results["k"][self.results["score"].argmax()]
        is_parted = self.results["separated"][self.results["score"].argmax()]
        self.range_too_small |= _with_room(n_modes) > widest and (
            n_modes > _with_room(best) or (n_modes > USUAL_LARGEST_K and not is_parted)
        )
        self.range_too_small &= bool(self.results["k"][-1] > 1)  # a few rows show nothing

    def fit_leaders(self, n_samples: int, rows: Array) -> None:
        """Fit these rows of `results` on so many samples, if there are several to tell apart."""
        leading = self.results["k"][rows]
        if len(leading) > 1 and not self.range_too_small:
            self._fit(leading, n_samples)

    @property
    def dropped(self) -> dict[int, str]:
        """The candidates that could not be fitted, with the reason."""
        too_many = f"a sample has only {self.engine.capacity} rows"
        missing = np.setdiff1d(self._k_values, self.results["k"]).tolist()
        return {k: self._fits[k].reason() if k in self._fits else too_many for k in missing}

    @property
    def warned(self) -> list[Warned]:
        """The warnings of the candidates' fits."""
        return [held for k in self.results["k"].tolist() if k > 1 for held in self._fits[k].warned]

    def _try(self, k_values: Array) -> None:
        self._k_values, capacity = k_values, self.engine.capacity
        largest = k_values[k_values <= max(capacity, 1)].max(initial=0)
        fitted = np.union1d(k_values, largest + np.arange(1, LOOK_AHEAD + 1) if largest else [0])
        self._first_round(fitted[(fitted > 1) & (fitted <= capacity)])
        # A k that only looks ahead may be one that the clusterer rejects.
        raise_if_all_failed([self._fits[k] for k in k_values.tolist() if k in self._fits])
        miscounts = [sum(why in MISCOUNTS for why in fits.failures) for fits in self._fits.values()]
        n_fits, fitter = sum(map(len, self._fits.values())), self.engine.fitter
        # Few distinct rows can explain too few clusters, but not where the user named the count.
        if fitter.param_name and sum(miscounts) > MOSTLY * n_fits:
            raise ValueError(
                f"{fitter.param_name} does not set the number of clusters: most fits returned "
                f"another number. {USE_THE_SEARCH}"
            )
        if not len(self.results["k"]):
            reason = self.dropped[k_values[0]]
            raise ValueError(f"None of k_values={k_values.tolist()} can be fitted: {reason}.")
        ahead, last = self.looking_ahead, self.results["k"][-1]
        best = ahead["score"].argmax()
        wins_ahead = ahead["k"][best] > last and ahead["separated"][best]
        self.range_too_small = bool(ahead["n_modes"].max() > last or wins_ahead)

    def _first_round(self, k_values: Array) -> None:
        """Where each k costs a fit of its own, the worse half gets only half of the samples."""
        plan = self.engine.plan
        if plan.n_resamples is None and not self.engine.fitter.fits_all_at_once:
            self._fit(k_values, plan.rounds[0] // 2)
            score = self.looking_ahead["score"]
            is_out = score < np.sort(score)[-max(len(score) // 2, min(len(score), N_LEVELS + 1))]
            k_values = np.setdiff1d(k_values, self.looking_ahead["k"][is_out])
        self._fit(k_values, plan.rounds[0])

    def _fit(self, k_values: Array, n_samples: int) -> None:
        engine, name = self.engine, self.engine.fitter.count_name or ""
        due = [k for k in k_values.tolist() if len(self._fits.get(k, ())) < n_samples]
        self._fits.update(zip(due, engine.fit([{name: k} for k in due], n_samples), strict=True))

        def weigh(some: Array) -> None:
            found = {k: judged for k in some.tolist() if (judged := judge(self._fits[k], engine))}
            self.judged.update(found)
            self._rows.update(
                zip(found, table_rows([*found.values()]) if found else [], strict=True)
            )

        counts, per_batch = np.array(due, dtype=int), -(-CELLS_PER_BATCH // len(engine.rows.rows))
        runs = [counts[run] for run in batches(counts, np.arange(len(due)), per_batch)]
        map_in_threads(weigh, runs, engine.rows.n_threads)
        is_round = engine.fitter.is_round
        table = weigh_evidence(self._rows, engine, is_round)
        best = self.judged.get(int(table["k"][table["score"].argmax()]))
        # A clusterer that could draw any shape is judged as k-means is, where it draws the same.
        if not is_round and best and roundness(engine.rows, best.typical) > ROUND:
            table = weigh_evidence(self._rows, engine, is_round=True)
        self.looking_ahead = table
        self.results = take_rows(table, np.isin(table["k"], self._k_values))


def _with_room(n_modes: int) -> int:
    """The most clusters that so many modes may stand for, as overlapping ones count once."""
    return int(1.4 * n_modes + 2)
