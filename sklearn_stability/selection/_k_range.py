"""Which k to try, and whether the data needs more than were tried."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..resampling._engine import Engine
from ..resampling._evaluation import Candidate
from ..resampling._geometry import N_NEIGHBORS
from ..resampling._kmeans_fitter import KMeansFitter
from ..resampling._samples import at_most
from ..resampling._working_set import WorkingSet, neighbor_graph
from ..utils._parallel import map_in_threads
from ..utils._typing import Array

# The default candidates end at the first number, and widen as far as the second.
USUAL_LARGEST_K, WIDEST_K = 12, 100
# Above this k, neighbouring k score alike, so the range grows by a share of itself at each step.
LAST_SINGLE_STEP, STEP = 20, 1.15
# The score is still rising if it gains this factor over the last quarter of the range. The bonus
# for fineness alone gives up to 1.08. At 1.2, the range stops short of some classes of pictures.
RISING = 1.1
# A mode may hold overlapping clusters, so the range leaves room for this many times the modes.
ROOM = 1.4
# Each cut is half as fine again, so one of them has a little more pieces than there are modes.
FINE_CUTS = np.array([16, 24, 36, 54, 80, 120])
# A piece needs about this many unseen rows for a valley to show beside it.
ROWS_PER_PIECE = 5
# Rows along a line break up by chance, about half as often as this.
ROWS_PER_CHANCE_GAP = 250
# Clusters of ten rows show no valley, but are islands under so few links. With 2, noise is too.
FEW_NEIGHBORS = 3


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


def count_modes(engine: Engine) -> int:
    """Cut one sample finely. Pieces of one mode join up again, as no valley parts them."""
    cuts = [{"n_clusters": k} for k in FINE_CUTS[engine.capacity >= ROWS_PER_PIECE * FINE_CUTS]]
    if engine.rows.geometry.points is None or not cuts:
        return 1
    cutter, seed = KMeansFitter(), engine.draws.seeds[0]
    cutter.share_starts, sample = False, at_most(engine.draws.rows[0], cutter.sample_cap, seed)

    def most_modes(some: list[Candidate]) -> int:
        return int(cutter.fit_sample(engine.rows, sample, seed, some).boundaries[:, 2].max())

    # On a large sample the finest cut takes about as long as the others, so it gets a thread.
    parts = [cuts[-1:], cuts[:-1]] if len(sample) > cutter.sample_cap / 2 else [cuts]
    return max(map_in_threads(most_modes, parts, engine.rows.n_threads))


def count_islands(rows: WorkingSet, n_neighbors: int = N_NEIGHBORS) -> int:
    """The sets of rows that have no neighbour outside. They show even if no cut is fine enough."""
    geometry = rows.geometry
    if geometry.points is None or rows.groups is not None:
        return 1
    neighbors = geometry.neighbors[1]
    if neighbors.shape[1] < N_NEIGHBORS:  # a tiny table has too few to hold together
        return 1
    graph = neighbor_graph(neighbors[:, : n_neighbors if geometry.features.shape[1] > 1 else None])
    return max(
        connected_components(graph, connection="weak")[0] - len(rows) // ROWS_PER_CHANCE_GAP, 1
    )
