"""Spending samples on one clusterer's candidates: a few on all, and more on those that lead."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..resampling._engine import Engine
from ..resampling._evaluation import Candidate, Evaluation, raise_if_all_failed
from ..resampling._fitter import MISCOUNTS
from ..utils._typing import Array
from ..utils._validation import check_count
from ._k_range import (
    FEW_NEIGHBORS,
    ROOM,
    USUAL_LARGEST_K,
    WIDEST_K,
    count_islands,
    count_modes,
    gaps_beside_the_best,
    is_beaten,
    is_outnumbered,
    is_rising,
    k_up_to,
    with_room,
)
from ._ranking import CLOSE, FAR_BEHIND, LIGHT_VOTER, Scores, distinct_levels, leaders, score_series

# The evidence for a k comes from the fits beyond it. One alone could be a fluke.
LOOK_AHEAD = 2
# A parameter that is no count still matches the number of clusters in up to a fifth of the fits.
MOSTLY = 0.8
USE_THE_SEARCH = "To choose any other parameter, use StabilitySearch."


@dataclass(frozen=True)
class Series:
    """One clusterer's candidates that could be fitted. `dropped` pairs the others with the reason.

    The last two say that the data needs a larger k than the last candidate, as in `_k_range`.
    """

    engine: Engine
    candidates: list[Candidate]
    evaluations: list[Evaluation]
    scores: Scores
    dropped: list[tuple[Candidate, str]]
    is_outnumbered: bool = False
    is_beaten: bool = False


def check_k_values(k_values: Any) -> Array | None:
    """The user's candidates, distinct and rising."""
    if k_values is None:
        return None
    if isinstance(k_values, str) or not hasattr(k_values, "__len__") or len(k_values) == 0:
        raise ValueError(f"k_values must be a non-empty sequence of integers; got {k_values!r}.")
    if any(isinstance(k, float | np.floating) for k in k_values):
        raise TypeError(f"k_values must be numbers of clusters; got {k_values!r}. {USE_THE_SEARCH}")
    return np.unique([min(check_count(k, "Each of k_values"), 2**31) for k in k_values])


class Rounds:
    """It keeps the latest evaluation of each candidate, so no candidate is measured twice.

    With `for_vote`, the scores are those for a vote. A clusterer's own then only set the range.
    """

    def __init__(self, engine: Engine, for_vote: bool = False) -> None:
        self.engine, self.for_vote = engine, for_vote
        self._latest = dict[str, Evaluation | None]()

    def over_settings(self, candidates: list[Candidate]) -> Series:
        """For candidates that find their own number of clusters."""
        self._evaluate(candidates, self.engine.plan.rounds[0])
        raise_if_all_failed(list(map(self.engine.fits_of, candidates)))
        self._second_round(candidates)
        return self._series(candidates, candidates)

    def over_k(
        self, k_values: Array | None, reach: tuple[int, int] = (1, WIDEST_K), count: bool = True
    ) -> Series:
        """For the given k, or else for as many of those in `reach` as the data needs.

        `count` says whether to count the modes first, by cutting a sample finely.
        """
        engine = self.engine
        rough_counts = (count_modes(engine), count_islands(engine.rows)) if count else (1, 1)
        if k_values is None:
            k_values = self._widened(
                max(*rough_counts, count_islands(engine.rows, FEW_NEIGHBORS)), *reach
            )
        wanted, tried = self._asking(k_values), self._first_round(k_values)
        self._second_round(tried)
        series = self._series(wanted, tried)
        if not series.candidates:
            reason = series.dropped[0][1]
            raise ValueError(f"None of k_values={k_values.tolist()} can be fitted: {reason}.")
        last = series.evaluations[-1].n_clusters
        if is_outnumbered(last, self._n_modes(tried), *rough_counts):
            return replace(series, is_outnumbered=True)
        if not self.for_vote:  # a vote does not turn on which of two close scores is higher
            self._last_round(series)
        is_short = is_beaten(*self._scores_by_k(tried), last)
        return replace(self._series(wanted, tried), is_beaten=is_short)

    def _n_modes(self, tried: list[Candidate]) -> int:
        return max((one.n_modes for one in self._fitted(tried)[1]), default=1)

    def _widened(self, n_modes: int, least: int, most: int) -> Array:
        widest = max(min(most, self.engine.capacity // 2), least)
        largest = max(USUAL_LARGEST_K, with_room(n_modes), with_room(least))
        while True:
            k_values = np.union1d(np.minimum(k_up_to(largest), widest), least)
            k_values = k_values[(k_values >= least) | (k_values == 1)]
            tried, last = self._first_round(k_values), k_values[-1]
            k, scores = self._scores_by_k(tried)
            if last >= widest or not (self._n_modes(tried) > last or is_rising(k, scores, last)):
                skipped = gaps_beside_the_best(k[k <= last], scores[k <= last])
                return np.union1d(k_values, skipped[skipped >= least])
            largest = round(ROOM * last)

    def _first_round(self, k_values: Array) -> list[Candidate]:
        """The candidates that a sample has room for, and those that look ahead."""
        engine, fitter = self.engine, self.engine.fitter
        feasible = k_values[k_values <= max(engine.capacity, 1)]
        ahead = (feasible[-1:, None] + np.arange(1, LOOK_AHEAD + 1)).ravel()
        tried = self._asking(np.append(feasible, ahead[ahead <= engine.capacity]))
        self._evaluate(tried, engine.plan.rounds[0])
        # A k that only looks ahead may be one that the clusterer rejects.
        raise_if_all_failed(list(map(engine.fits_of, self._asking(feasible))))
        all_fits = list(map(engine.fits_of, tried))
        n_miscounts = sum(why in MISCOUNTS for fits in all_fits for why in fits.failures)
        # Few distinct rows can explain too few clusters, but not where the user named the count.
        if fitter.param_name and n_miscounts > MOSTLY * sum(map(len, all_fits)):
            raise ValueError(
                f"{fitter.param_name} does not set the number of clusters: most fits returned "
                f"another number. {USE_THE_SEARCH}"
            )
        return tried

    def _second_round(self, tried: list[Candidate]) -> None:
        """For those not far behind, or all if none leads, and those whose first fits failed."""
        series = self._series(tried, tried)
        least_share = LIGHT_VOTER if self.for_vote else FAR_BEHIND
        due = [series.candidates[at] for at in leaders(series.scores.score, least_share)]
        due = [one for one in tried if not due or one in due or self._is_doubtful(one)]
        for n_samples in self.engine.plan.rounds[1:2]:
            self._evaluate(due, n_samples)

    def _last_round(self, series: Series) -> None:
        """For the best k and its close rivals, if those would be other groupings."""
        close = leaders(series.scores.score, CLOSE)
        counts = self.engine.fitter.counts(series.candidates)
        for n_samples in self.engine.plan.rounds[2:]:
            if len(distinct_levels(close, counts)) > 1:
                self._evaluate([series.candidates[at] for at in close], n_samples)

    def _is_doubtful(self, candidate: Candidate) -> bool:
        return not self._latest[repr(candidate)] and bool(self.engine.fits_of(candidate).succeeded)

    def _evaluate(self, candidates: list[Candidate], n_samples: int) -> None:
        engine, due = self.engine, []
        for candidate, count in zip(candidates, engine.fitter.counts(candidates), strict=True):
            if count == 1:
                self._latest.setdefault(repr(candidate), Evaluation.of_one_cluster(engine.rows))
            elif len(engine.fits_of(candidate)) < n_samples:
                due.append(candidate)
        self._latest.update(zip(map(repr, due), engine.evaluate(due, n_samples), strict=True))

    def _fitted(self, candidates: list[Candidate]) -> tuple[list[Candidate], list[Evaluation]]:
        found = [(one, self._latest.get(repr(one))) for one in candidates]
        return [one for one, known in found if known], [known for _, known in found if known]

    def _scores(self, tried: list[Candidate], for_vote: bool = False) -> Scores:
        fitter, evaluations = self.engine.fitter, self._fitted(tried)[1]
        return score_series(
            evaluations, fitter.is_round, bool(fitter.counts(tried).all()), for_vote
        )

    def _scores_by_k(self, tried: list[Candidate]) -> tuple[Array, Array]:
        return self.engine.fitter.counts(self._fitted(tried)[0]), self._scores(tried).score

    def _series(self, wanted: list[Candidate], tried: list[Candidate]) -> Series:
        engine, fitted = self.engine, self._fitted(tried)[0]
        candidates, evaluations = self._fitted(wanted)
        scores = self._scores(tried, self.for_vote).take([fitted.index(one) for one in candidates])
        too_many = f"a sample has only {engine.capacity} rows"
        dropped = [
            (one, engine.fits_of(one).reason() if one in tried else too_many)
            for one in wanted
            if one not in candidates
        ]
        return Series(engine, candidates, evaluations, scores, dropped)

    def _asking(self, k_values: Array) -> list[Candidate]:
        return [{self.engine.fitter.count_name or "": k} for k in k_values.tolist()]
