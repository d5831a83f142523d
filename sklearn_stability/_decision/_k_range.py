"""Which k to try, and whether the data needs more than were tried."""

import numpy as np

from .._typing import Array

# The default candidates end at the first number, and widen as far as the second.
USUAL_LARGEST_K, WIDEST_K = 12, 100
# Above this k, neighbouring k score alike, so the range grows by a share of itself at each step.
LAST_SINGLE_STEP, STEP = 20, 1.15
# The score is still rising if it gains this factor over the last quarter of the range. The bonus
# for fineness alone gives up to 1.08. At 1.2, the range stops short of some classes of pictures.
RISING = 1.1
# A mode may hold overlapping clusters, so the range leaves room for this many times the modes.
ROOM = 1.4


def k_up_to(largest: int) -> Array:
    """Every k at first, and then coarser steps. Widening only adds to the end of this list."""
    k_values = list(range(1, min(largest, LAST_SINGLE_STEP) + 1))
    while k_values[-1] < largest:
        k_values.append(min(round(k_values[-1] * STEP), max(WIDEST_K, largest)))
    return np.array(k_values)


def with_room(n_modes: int) -> int:
    """The most clusters that so many modes may stand for."""
    return int(ROOM * n_modes + 2)


def is_rising(k: Array, scores: Array, last: int) -> bool:
    """Whether the scores from k = `last` on are clearly above those of the third quarter."""
    earlier = scores[(2 * k >= last) & (4 * k <= 3 * last) & (scores > 0)]
    later = scores[(k >= last) & (scores > 0)]
    return bool(len(earlier) and len(later) and later.mean() > RISING * earlier.mean())


def gaps_beside_the_best(k: Array, scores: Array) -> Array:
    """The k that the coarse steps skipped, on both sides of the best."""
    best = int(scores.argmax())
    return np.setdiff1d(np.arange(k[max(best - 1, 0)], k[min(best + 1, len(k) - 1)]), k)


def is_beaten(k: Array, scores: Array, last: int) -> bool:
    """Whether the last candidate is the best, and the score still rises to the `k` beyond it."""
    within, beyond = scores[k <= last], scores[k > last]
    return bool(0 < within[-1] == within.max() < beyond.max(initial=0)) and is_rising(
        k, scores, last
    )


def is_outnumbered(last: int, of_fits: int, of_fine_cuts: int, n_islands: int) -> bool:
    """Whether there are more modes than the last candidate. The two rough counts must overshoot."""
    room = with_room(last)
    return last > 1 and (
        of_fits > last or of_fine_cuts > max(room, USUAL_LARGEST_K) or n_islands >= room
    )
