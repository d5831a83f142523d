"""The Leiden algorithm of the optional `igraph` package, with a seed of its own."""

import random
import threading
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._typing import Array, Matrix

# This is igraph's default, and what scanpy advises with it.
ITERATIONS = 2

# igraph has one random generator for the whole process.
_generator_lock = threading.Lock()


def leiden_communities(links: Matrix, resolutions: Sequence[float], seed: int) -> list[Array]:
    """Each node's community at each resolution. `links` is symmetric; its diagonal is ignored."""
    try:
        import igraph
    except ImportError as error:
        raise ImportError(
            "LeidenClustering needs the igraph package. Install it with `pip install igraph`, or "
            "with `pip install sklearn-stability[leiden]`."
        ) from error
    edges = sparse.triu(links, 1, format="coo")
    if not edges.nnz:
        return [np.arange(links.shape[0]) for _ in resolutions]
    graph = igraph.Graph(links.shape[0], np.column_stack([edges.row, edges.col]))
    # The algorithm's randomness is measured in the unit of the weights.
    options = {"weights": (edges.data / edges.data.max()).tolist(), "n_iterations": ITERATIONS}

    def communities(resolution: float) -> Array:
        with _generator_lock:
            igraph.set_random_number_generator(random.Random(seed))
            try:
                found = graph.community_leiden("modularity", resolution=resolution, **options)
            finally:
                # igraph cannot say which generator it had, so it gets its default one back.
                igraph.set_random_number_generator(random)
        return np.array(found.membership, dtype=np.intp)

    return [communities(float(resolution)) for resolution in resolutions]
