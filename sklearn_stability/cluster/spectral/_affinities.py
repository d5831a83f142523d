"""One class for each affinity. Each links the nodes of a graph, and later new rows to those."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels._exponential import exp_in_place
from ...utils._equal_rows import fingerprints, row_lists
from ...utils._parallel import pieces_of
from ...utils._storage import Record
from ...utils._typing import Array, Matrix
from ...utils._validation import check_memory
from ._kernel_matrix import Kernel, kernel_block, kernel_matrix
from ._metric import EUCLIDEAN_METRICS, Metric, directions_of, largest_magnitudes, neighbors_under

# Takes distinct nodes, a count, rows and threads. Gives distances and positions of the nearest.
Search = Callable[[Matrix, int, Matrix, int], tuple[Array, Array]]

PRECOMPUTED_AFFINITIES = ("precomputed", "precomputed_nearest_neighbors")
MEASURED_GRAPHS = ("self_tuning", "nearest_neighbors")
NEIGHBOR_GRAPHS = (*MEASURED_GRAPHS, "precomputed_nearest_neighbors")

# The self-tuning affinity builds on the local scaling of Zelnik-Manor and Perona (2004).
# This weakens a row's longest links, which are the ones that reach other clusters. At 2 the
# accuracy is the same, and at 4 measured tables lose 0.03 in ARI.
SHARPNESS = 3.0
# In many dimensions all of a row's neighbours are about equally far, and only their order tells the
# near ones. So a link weighs at most its rank to minus this power, about as it does in a plane.
# From 1.5 to 2 the mean ARI on measured tables is the same. Towards 2, curved clusters such as
# handwritten digits gain, and noisy ones such as texts of a few words lose.
RANK_POWER = 1.75
# The usual mass among a row's neighbours. From 0.8 to 0.9 the results are the same. Below that,
# rounded data loses its peaks of density.
USUAL_MASS_QUANTILE = 0.9
# Distances within this share of each other are equal but for rounding, in float32 too.
TIED_DISTANCES = 1e-5
# This keeps far outliers attached, so that they take no cluster. 1e-9 does as well, 1e-4 worse.
WEAKEST_LINK = 1e-6
# Lengths are clipped to this many typical widths, or its inverse, so that no product overflows.
LENGTH_RANGE = 1e30
BYTES_PER_EDGE = 80

# Enough to connect a cluster in a plane, and few enough to follow a thin one. 8 does as well, and
# 16 loses 0.015 in ARI on shapes. It is also scikit-learn's default.
PLANE_NEIGHBORS = 10
# The limits: a small table has small clusters, and a large one pays for every link. A factor of 4
# does as well, and 1.5 a little worse. From 40 to 100 neighbours the accuracy is the same.
NEIGHBORS_PER_ROOT, MOST_NEIGHBORS = 2.5, 50
# The median over this many rows gives the dimension to about 5%.
PROBED_ROWS = 256
# Up to this many rows, finding the most neighbours at once costs less than probing first. That is
# not so with few features, where a tree finds few neighbours very quickly.
SEARCHED_ONCE, FEW_FEATURES = 4 * PROBED_ROWS, 3


@dataclass
class Affinity(Record, kind="precomputed"):
    """How rows are linked. In this base case the rows are the links already."""

    is_precomputed = True

    def place(self, X: Matrix) -> Matrix:
        """The rows in the coordinates that the nodes have, and that the other methods take."""
        return X

    def lacks_place(self, X: Matrix) -> Array:
        """Which rows are neither like nor unlike any other, and so take no part in the graph."""
        return np.zeros(X.shape[0], dtype=bool)

    def can_average(self) -> bool:
        """Whether the mean of some rows can stand for them."""
        return True

    def search(
        self, nodes: Matrix, count: int, X: Matrix | None, n_threads: int
    ) -> tuple[Array, Array]:
        """Distances and positions of the nodes nearest to each row; without X, to each node."""
        return neighbors_under("euclidean", nodes, count, X, n_threads)

    def link_nodes(self, X: Matrix, mass: Array, n_threads: int) -> Matrix:
        """The symmetric affinity among the nodes X. It keeps what `link_rows` will need."""
        return X

    def link_rows(self, X: Matrix, nodes: Matrix, n_threads: int) -> Matrix:
        """The affinity of each new row to each node, of shape (n_rows, n_nodes)."""
        return X

    def link_nearest(
        self, X: Matrix, landmarks: Matrix, count: int, n_threads: int
    ) -> tuple[Array, Array, Array]:
        """Weights and positions of each row's `count` nearest landmarks, and the row's width."""
        raise NotImplementedError

    def links_per_row(self, n_nodes: int) -> int:
        """How many values `link_rows` makes for one row."""
        return 0

    def how_to_connect(self) -> str:
        """Advice for a graph that falls apart."""
        return "Check that the affinity links these rows."

    def _nearest_landmarks(
        self, X: Matrix, landmarks: Matrix, count: int, n_threads: int
    ) -> tuple[Array, Array]:
        distances, indices = self.search(landmarks, count, X, n_threads)
        return np.minimum(distances, np.finfo(float).max / count, out=distances), indices


@dataclass
class KernelAffinity(Affinity, kind="kernel"):
    """Every row is linked to every other."""

    kernel: Kernel
    params: dict[str, Any]
    is_precomputed = False

    def link_nodes(self, X: Matrix, mass: Array, n_threads: int) -> Matrix:
        return kernel_matrix(X, self.kernel, self.params, n_threads)

    def link_rows(self, X: Matrix, nodes: Matrix, n_threads: int) -> Matrix:
        return kernel_block(X, nodes, self.kernel, self.params)

    def link_nearest(
        self, X: Matrix, landmarks: Matrix, count: int, n_threads: int
    ) -> tuple[Array, Array, Array]:
        if self.kernel == "rbf":
            # Relative to its value at the nearest landmark, the kernel cannot all vanish.
            far, indices = self._nearest_landmarks(X, landmarks, count, n_threads)
            with np.errstate(over="ignore"):
                weights = np.exp(-self.params["gamma"] * (far - far[:, :1]) * (far + far[:, :1]))
            return weights, indices, np.ones(len(far))
        weights, indices = np.empty((X.shape[0], count)), np.empty((X.shape[0], count), np.intp)
        for rows in pieces_of(X.shape[0], landmarks.shape[0]):
            block = self.link_rows(X[rows], landmarks, n_threads)
            indices[rows] = np.argpartition(block, -count, axis=1)[:, -count:]
            weights[rows] = np.take_along_axis(block, indices[rows], axis=1)
        return weights, indices, np.ones(len(weights))

    def links_per_row(self, n_nodes: int) -> int:
        return n_nodes

    def how_to_connect(self) -> str:
        if self.kernel not in ("rbf", "laplacian", "chi2"):
            return super().how_to_connect()
        gamma = self.params["gamma"]
        return f"The kernel underflows at gamma={gamma:g}: lower gamma, or scale the features."


@dataclass
class NeighborAffinity(Affinity, kind="precomputed_nearest_neighbors"):
    """Each row is linked to its nearest. In this base case the rows are the distances."""

    n_neighbors: int

    def link_nodes(self, X: Matrix, mass: Array, n_threads: int) -> Matrix:
        check_memory(
            BYTES_PER_EDGE * X.shape[0] * self.links_per_row(X.shape[0]),
            f"A graph of {X.shape[0]:,} rows with n_neighbors={self.n_neighbors}",
            "Lower n_neighbors, or set n_landmarks=1000.",
        )
        if X.shape[0] == 1 and not self.is_precomputed:
            return sparse.identity(1, format="csr")
        # Transposing sorts the indices, and sorted matrices add faster and give a sorted sum.
        incoming = self._outgoing(X, n_threads).T.tocsr()
        affinity = incoming + incoming.T.tocsr()
        affinity.data /= 2
        return affinity

    def link_rows(self, X: Matrix, nodes: Matrix, n_threads: int) -> Matrix:
        return _smallest_entries(X, self.n_neighbors)

    def links_per_row(self, n_nodes: int) -> int:
        return min(self.n_neighbors, n_nodes)

    def how_to_connect(self) -> str:
        return "A larger n_neighbors links more rows."

    def _outgoing(self, X: Matrix, n_threads: int) -> Matrix:
        return _smallest_entries(X, self.n_neighbors)


@dataclass
class UnweightedNeighbors(NeighborAffinity, kind="nearest_neighbors"):
    """`reach` is each node's distance to the last of its neighbours."""

    reach: Array = field(default_factory=lambda: np.zeros(1))
    metric: Metric = "euclidean"
    is_precomputed = False

    def place(self, X: Matrix) -> Matrix:
        return directions_of(X) if self.metric == "cosine" else X

    def lacks_place(self, X: Matrix) -> Array:
        return largest_magnitudes(X) == 0 if self.metric == "cosine" else super().lacks_place(X)

    def can_average(self) -> bool:
        return self.metric in EUCLIDEAN_METRICS

    def search(
        self, nodes: Matrix, count: int, X: Matrix | None, n_threads: int
    ) -> tuple[Array, Array]:
        return neighbors_under(self.metric, nodes, count, X, n_threads)

    def link_rows(self, X: Matrix, nodes: Matrix, n_threads: int) -> Matrix:
        count = self.links_per_row(nodes.shape[0])
        distances, indices = self.search(nodes, count, X, n_threads)
        # As among the nodes, a link that the other end would not return counts half.
        shares = np.where(distances <= self.reach[indices], 1.0, 0.5)
        return row_lists(shares * self._weights(distances, indices), indices, nodes.shape[0])

    def link_nearest(
        self, X: Matrix, landmarks: Matrix, count: int, n_threads: int
    ) -> tuple[Array, Array, Array]:
        indices = self._nearest_landmarks(X, landmarks, count, n_threads)[1]
        return np.ones(indices.shape), indices, np.ones(len(indices))

    def _outgoing(self, X: Matrix, n_threads: int) -> Matrix:
        n_nodes = X.shape[0]
        # As in scikit-learn, a row is its own first neighbour.
        others = self.links_per_row(n_nodes) - 1
        distances, indices = self.search(X, others, None, n_threads)
        self.reach = distances[:, -1].copy()
        indices = np.column_stack([np.arange(n_nodes), indices])
        return row_lists(np.ones(indices.shape), indices, n_nodes)

    def _weights(self, distances: Array, indices: Array) -> Array | float:
        return 1.0


@dataclass
class SelfTuningNeighbors(UnweightedNeighbors, kind="self_tuning"):
    """`widths` are the nodes' mean distances to their neighbours, in multiples of `unit`.

    If it `adapts`, the nodes decide on `n_neighbors`. Links are bounded by their rank only if the
    nodes' `mass` is kept, which takes more neighbours than a plane needs.
    """

    unit: float = 1.0
    widths: Array = field(default_factory=lambda: np.ones(1))
    adapts: bool = False
    mass: Array | None = None

    def link_nodes(self, X: Matrix, mass: Array, n_threads: int) -> Matrix:
        self.mass = mass
        return super().link_nodes(X, mass, n_threads)

    def link_nearest(
        self, X: Matrix, landmarks: Matrix, count: int, n_threads: int
    ) -> tuple[Array, Array, Array]:
        distances, indices = self._nearest_landmarks(X, landmarks, count, n_threads)
        widths = np.maximum(distances.mean(axis=1), np.finfo(float).tiny)
        return np.exp(-SHARPNESS * (distances / widths[:, None]) ** 2), indices, widths

    def _outgoing(self, X: Matrix, n_threads: int) -> Matrix:
        distances, indices = self._neighbor_lists(X, n_threads)
        self.mass = self.mass if self.n_neighbors > PLANE_NEIGHBORS else None
        self.reach = distances[:, -1].copy()
        self.unit = float(np.clip(np.median(self.reach), 1e-300, 1e300))
        self.widths = self._in_units(distances).mean(axis=1)
        return row_lists(self._weights(distances, indices), indices, X.shape[0])

    def _neighbor_lists(self, X: Matrix, n_threads: int) -> list[Array]:
        n_nodes, lists = X.shape[0], None
        if self.adapts:
            if n_nodes <= SEARCHED_ONCE and X.shape[1] > FEW_FEATURES:
                lists = self.search(
                    X, min(round(_most_neighbors(n_nodes)), n_nodes - 1), None, n_threads
                )
            self.n_neighbors = adapted_neighbor_count(X, self.search, n_threads, lists)
        count = self.links_per_row(n_nodes - 1)
        return [found[:, :count] for found in lists or self.search(X, count, None, n_threads)]

    def _weights(self, distances: Array, indices: Array) -> Array:
        lengths = self._in_units(distances)
        area = lengths.mean(axis=1, keepdims=True) * self.widths[indices]
        weights = np.maximum(-SHARPNESS * lengths**2 / area, np.log(WEAKEST_LINK))
        exp_in_place(weights, -np.inf)
        if self.mass is not None:
            np.minimum(weights, _rank_bounds(lengths), out=weights)
            if self.mass.min() < self.mass.max():
                weights /= _excess(self.mass[indices])
        # Dividing by the area sends cuts through sparse regions, so that noise bridges no clusters.
        return weights / area

    def _in_units(self, distances: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.clip(distances / self.unit, 1 / LENGTH_RANGE, LENGTH_RANGE)


def make_affinity(
    name: Kernel, n_neighbors: int | str, metric: Metric, kernel_params: dict[str, Any]
) -> Affinity:
    """The unfitted affinity that the estimator's parameters ask for."""
    count = PLANE_NEIGHBORS if isinstance(n_neighbors, str) else n_neighbors
    if name == "self_tuning":
        return SelfTuningNeighbors(count, metric=metric, adapts=n_neighbors == "auto")
    if name == "nearest_neighbors":
        return UnweightedNeighbors(count, metric=metric)
    if name == "precomputed_nearest_neighbors":
        return NeighborAffinity(count)
    return Affinity() if name == "precomputed" else KernelAffinity(name, kernel_params)


def _rank_bounds(lengths: Array) -> Array:
    """The most that each of a row's sorted links may weigh. Equal ones share their last rank."""
    is_last = np.ones(lengths.shape, dtype=bool)
    is_last[:, :-1] = lengths[:, 1:] > (1 + TIED_DISTANCES) * lengths[:, :-1]
    bounds = is_last * np.arange(1.0, lengths.shape[1] + 1) ** -RANK_POWER
    return np.maximum.accumulate(bounds[:, ::-1], axis=1)[:, ::-1]


def _excess(mass: Array) -> Array:
    """How many times each of a row's neighbours outweighs the usual one, or else 1.

    Empty documents are one heavy node that is near to all, and would tie every topic together.
    """
    usual = np.sort(mass, axis=1)[:, [int(USUAL_MASS_QUANTILE * mass.shape[1])]]
    return np.maximum(mass / usual, 1)


def _smallest_entries(distances: Matrix, count: int) -> Matrix:
    """Ones at each row's `count` smallest stored distances, or at all if it has fewer."""
    if not sparse.issparse(distances):
        columns = np.array([np.argsort(row, kind="stable")[:count].copy() for row in distances])
        return row_lists(np.ones(columns.shape), columns, distances.shape[1])
    rows = np.repeat(np.arange(distances.shape[0]), np.diff(distances.indptr))
    nearest_first = np.lexsort((distances.data, rows))
    kept = nearest_first[np.arange(len(rows)) - distances.indptr[rows] < count]
    entries = np.ones(len(kept)), (rows[kept], distances.indices[kept])
    return sparse.csr_matrix(entries, shape=distances.shape)


def adapted_neighbor_count(
    X: Matrix, search: Search, n_threads: int, lists: tuple[Array, Array] | None = None
) -> int:
    """10 neighbours in a plane, and twice as many for each further dimension, within the limits.

    A thin shape needs few, or links jump from one strand to the next. Data that spreads in many
    directions needs many, or a handful of near-copies hangs by a thread and is cut off.
    A factor of 1.5 or 4 does as well as 2. Always 10 would lose 0.05 in ARI on measured tables.
    `lists` are the rows' neighbours, if they are known.
    """
    most = _most_neighbors(X.shape[0])
    if most == PLANE_NEIGHBORS:
        return PLANE_NEIGHBORS
    if lists is None:  # each row finds itself first
        distances = search(X, PLANE_NEIGHBORS + 1, X[_probed_rows(X)], n_threads)[0][:, 1:]
    else:
        distances = lists[0][_probed_rows(X), :PLANE_NEIGHBORS]
    doublings = np.clip(_local_dimension(distances) - 2, 0, np.log2(most / PLANE_NEIGHBORS))
    return round(PLANE_NEIGHBORS * 2**doublings)


def _most_neighbors(n_rows: int) -> float:
    return min(max(NEIGHBORS_PER_ROOT * n_rows**0.5, PLANE_NEIGHBORS), MOST_NEIGHBORS)


def _probed_rows(X: Matrix) -> Array:
    """Rows from all over the table, the same ones whatever its order and unit."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.asarray(X.sum(axis=1)).ravel()
    return np.lexsort((fingerprints(X), sums))[:: -(-len(sums) // PROBED_ROWS)]


def _local_dimension(distances: Array) -> float:
    """In d dimensions, a ball that holds twice as many rows is 2^(1/d) times as wide."""
    bounds = np.finfo(float)
    logs = np.log2(np.clip(distances, bounds.tiny, bounds.max))
    growth = np.median(logs[:, -1] - logs[:, logs.shape[1] // 2 - 1])
    return 1 / max(float(growth), float(bounds.eps))
