"""Quick lower bounds on the number of clusters, which say how far the candidates must reach."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._data._geometry import N_NEIGHBORS
from .._data._outliers import neighbor_graph
from .._data._subsets import at_most
from .._data._working_set import WorkingSet
from .._parallel import map_in_threads
from ._engine import Engine
from ._fits import Candidate
from ._fitters._kmeans import KMeansFitter

# Each cut is half as fine again, so one of them has a little more pieces than there are modes.
FINE_CUTS = np.array([16, 24, 36, 54, 80, 120])
# A piece needs about this many unseen rows for a valley to show beside it.
ROWS_PER_PIECE = 5
# Rows along a line break up by chance, about half as often as this.
ROWS_PER_CHANCE_GAP = 250
# Clusters of ten rows show no valley, but are islands under so few links. With 2, noise is too.
FEW_NEIGHBORS = 3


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
