"""The search over k: which candidates to fit, when to widen them, and what had to be dropped."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._parallel import serial_worker
from .._typing import Array
from .._validation import check_count, check_memory
from ._dispatch import Complaint
from ._evidence import Evidence, weigh_evidence
from ._pool import Pool, at_most
from ._resampling import Resamples
from ._rules import Table, rank_by_cliff, runs_past, take_rows
from ._trials import KMeansTrials, Trial

# The default candidates end here, and widen as far as the second number.
USUAL_LARGEST_K = 12
WIDEST_K = 100
# The evidence for a k comes from the fits beyond it.
LOOK_AHEAD = 2
# Cutting one resample this finely counts its modes, since pieces of one mode join up again.
SCOUT_K = np.array([16, 24, 36, 54, 80, 120])
# A piece needs about this many unseen rows for a valley to show beside it.
ROWS_PER_PIECE = 5
MAX_SCOUT_ROWS = 4000


@dataclass
class Search:
    """The last round of fits. `labels` is indexed by position in `fitted`, resample and row."""

    table: Table
    evidence: Evidence
    fitted: Array
    labels: Array
    range_too_small: bool
    dropped: dict[int, str]
    complaints: list[Complaint]

    def labels_at(self, k: int, fits: Array | int) -> Array:
        """The labels that some resamples' fits at k give to the pool."""
        return self.labels[np.searchsorted(self.fitted, k), fits]


def check_k_values(k_values: Any) -> Array | None:
    """The user's candidates, distinct and rising."""
    if k_values is None:
        return None
    if isinstance(k_values, str) or not hasattr(k_values, "__len__") or len(k_values) == 0:
        raise ValueError(f"k_values must be a non-empty sequence of integers; got {k_values!r}.")
    return np.unique([min(check_count(k, "Each of k_values"), 2**31) for k in k_values])


def search_k(
    k_values: Array | None,
    pool: Pool,
    resamples: Resamples,
    run_trials: Callable[[Array], list[Trial]],
) -> Search:
    """Fit the given candidates, or the default ones over as wide a range as the data needs."""
    # The fewest distinct rows that a fit will see.
    capacity = int(
        min((np.bincount(rows, pool.is_kept[rows]) > 0).sum() for rows in resamples.rows)
    )
    n_modes = _scout_modes(pool, resamples, capacity)
    if k_values is not None:
        search = _fit_round(k_values, capacity, pool, resamples, run_trials)
        search.range_too_small |= n_modes > max(_with_room(k_values[-1]), USUAL_LARGEST_K)
        return search

    widest = max(min(WIDEST_K, capacity // 2), 1)
    largest = max(USUAL_LARGEST_K, _with_room(n_modes))
    while True:
        candidates = np.arange(1, min(largest, widest) + 1)
        search = _fit_round(candidates, capacity, pool, resamples, run_trials)
        if largest >= widest:
            # With more clusters than any fit has, some valleys are lost, and none need be stable.
            n_modes = max(n_modes, search.table["n_modes"].max())
            best = search.table["k"][rank_by_cliff(search.table)[0]]
            search.range_too_small |= _with_room(n_modes) > widest and n_modes > _with_room(best)
        if not search.range_too_small or largest >= widest:
            return search
        largest = min(2 * largest, widest)


def _with_room(n_modes: int) -> int:
    """The most clusters that so many modes may stand for, as overlapping ones count once."""
    return int(1.4 * n_modes + 2)


def _scout_modes(pool: Pool, resamples: Resamples, capacity: int) -> int:
    k_values = SCOUT_K[capacity >= ROWS_PER_PIECE * SCOUT_K]
    if pool.points is None or not len(k_values):
        return 1
    seed = resamples.seeds[0]
    with serial_worker():
        trial = KMeansTrials(pool, share_starts=False)(
            at_most(resamples.rows[0], MAX_SCOUT_ROWS, seed), seed, k_values
        )
    return int(trial.boundaries[:, 2].max())


def _fit_round(
    candidates: Array,
    capacity: int,
    pool: Pool,
    resamples: Resamples,
    run_trials: Callable[[Array], list[Trial]],
) -> Search:
    too_many = f"a sample has only {capacity} rows"
    dropped = dict.fromkeys(candidates[candidates > max(capacity, 1)].tolist(), too_many)
    if len(dropped) == len(candidates):
        raise ValueError(f"None of k_values={candidates.tolist()} can be fitted: {too_many}.")
    largest = int(candidates[len(candidates) - len(dropped) - 1])
    fitted = np.union1d(candidates, largest + np.arange(1, LOOK_AHEAD + 1))
    fitted = fitted[(fitted > 1) & (fitted <= capacity)]
    shape = len(fitted), len(resamples.rows)
    check_memory(
        4.0 * np.prod(shape) * len(pool.weight),
        f"Keeping the labels of {np.prod(shape):,} fits",
        "Lower sample_size or n_resamples, or pass fewer k_values.",
    )

    trials = run_trials(fitted) if len(fitted) else []
    failures = {k: [t.failures[k] for t in trials if k in t.failures] for k in fitted.tolist()}
    errors = [why for whys in failures.values() for why in whys if isinstance(why, Exception)]
    if errors and len(errors) == np.prod(shape):
        raise errors[0]
    labels = _by_k([trial.labels for trial in trials], *shape, len(pool.weight))
    evidence = weigh_evidence(
        fitted,
        labels.take(pool.kept, axis=2),
        _by_k([trial.boundaries for trial in trials], *shape, 3),
        _by_k([trial.merits for trial in trials], *shape),
        _by_k([[k not in trial.failures for k in failures] for trial in trials], *shape),
        pool.weight[pool.kept],
        resamples,
        min((trial.judged_share for trial in trials), default=1),
        pool.n_threads,
    )

    for k in np.intersect1d(candidates, np.setdiff1d(fitted, evidence.table["k"])).tolist():
        why = failures[k][0]
        dropped[k] = why if isinstance(why, str) else f"{type(why).__name__}: {why}"
    table = take_rows(evidence.table, np.isin(evidence.table["k"], candidates))
    if not len(table["k"]):
        reason = dropped[candidates[0]]
        raise ValueError(f"None of k_values={candidates.tolist()} could be fitted: {reason}.")
    complaints = [
        complaint
        for trial in trials
        for k, found in trial.complaints.items()
        for complaint in found
        if k <= largest and k not in dropped
    ]
    too_small = runs_past(evidence.table, int(table["k"][-1]))
    return Search(table, evidence, fitted, labels, too_small, dropped, complaints)


def _by_k(per_trial: list[Any], n_fitted: int, n_trials: int, *rest: int) -> Array:
    return np.reshape(per_trial, (n_trials, n_fitted, *rest)).swapaxes(0, 1)
