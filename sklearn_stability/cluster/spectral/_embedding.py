"""A solved graph: how it embeds the training rows and new ones, and when to doubt it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...utils._equal_rows import fingerprints, first_of_each, look_up
from ...utils._parallel import slices_of
from ...utils._storage import Record
from ...utils._typing import Array, Matrix
from ._affinities import Affinity, NeighborAffinity
from ._landmarks import LINKS_PER_ROW, link_landmarks, link_to_landmarks
from ._matrix_checks import symmetrized
from ._spectrum import Spectrum

# Takes the affinity among nodes, their mass and their coordinates, and whether to normalize.
Solver = Callable[[Matrix, Array, Matrix | None, bool], Spectrum]

ROWS_PER_CHUNK = 2**16
VALUES_PER_CHUNK = 2**22
# Repeating the edges of repeated rows may add this many entries to the reported affinity.
MAX_REPEATED_ENTRIES = 10**7
# Within this share of a pole, the eigenvalue equation says nothing about a new row.
POLE = 1e-10
# At a degree of this many eigenvalues, the unnormalized equation magnifies by only a third.
CLEAR_OF_POLE = 4


class TrainingRows(NamedTuple):
    """What a fit reports about the rows that it saw, and the `links` among the graph's nodes."""

    embedding: Array
    degrees: Array
    affinity: Callable[[], Matrix]  # made only on demand, since repeated rows make it large
    links: Matrix


@dataclass
class SolvedGraph(Record):
    """Nodes with their mass, affinity and spectrum. Precomputed input has no `nodes`."""

    affinity: Affinity
    laplacian: str
    nodes: Matrix
    mass: Array
    spectrum: Spectrum

    def embed(self, X: Matrix, n_threads: int) -> Array:
        """The embedding of any rows. One that is linked to nothing, and has no place, gets 0."""
        embedding = np.empty((X.shape[0], len(self.spectrum.eigenvalues)))
        for rows in self.chunks(X):
            embedding[rows] = self.embed_chunk(X[rows], n_threads)
        return embedding

    def chunks(self, X: Matrix) -> list[slice]:
        """Slices of X that `embed_chunk` can take in constant memory."""
        width = X.shape[1]
        if sparse.issparse(X) and not isinstance(self.nodes, np.ndarray):
            width = X.nnz // X.shape[0]
        return _chunks(X.shape[0], max(width, self._links_per_row(), 1))

    def embed_chunk(self, X: Matrix, n_threads: int) -> Array:
        embedding = self._embed_placed(self.affinity.place(X), n_threads)
        embedding[self.affinity.lacks_place(X)] = 0
        return embedding

    def node_embedding(self) -> tuple[Array, Array, Array]:
        """The nodes' embedding, the same with orthonormal columns, and their weight in k-means."""
        raise NotImplementedError

    def _embed_placed(self, X: Matrix, n_threads: int) -> Array:
        raise NotImplementedError

    def _links_per_row(self) -> int:
        raise NotImplementedError

    def _nearest_nodes(self, X: Matrix, n_threads: int) -> Array:
        return self.affinity.search(self.nodes, 1, X, n_threads)[1][:, 0]


@dataclass
class RowGraph(SolvedGraph, kind="rows"):
    """Its nodes are the distinct training rows of positive weight, which `prints` recognise.

    `columns` are the positions of those rows, which are the columns of precomputed input.
    """

    prints: Array
    print_order: Array
    columns: Array | None

    def _embed_placed(self, X: Matrix, n_threads: int) -> Array:
        node = look_up(fingerprints(X), self.prints, self.print_order)
        vectors, degrees, new = self.spectrum.vectors[node], self.spectrum.degrees[node], node < 0
        if new.any():
            vectors[new], degrees[new] = self._nystrom(X[new], n_threads)
        return self._scaled(vectors, degrees)

    def node_embedding(self) -> tuple[Array, Array, Array]:
        vectors, degrees = self.spectrum.vectors, self.spectrum.degrees
        balanced = vectors if self.laplacian == "unnormalized" else _times_root(vectors, degrees)
        return self._scaled(vectors, degrees), balanced, self.mass

    def _links_per_row(self) -> int:
        return self.affinity.links_per_row(len(self.mass))

    def _scaled(self, vectors: Array, degrees: Array) -> Array:
        return _times_root(vectors, degrees) if self.laplacian == "symmetric" else vectors

    def _nystrom(self, X: Matrix, n_threads: int) -> tuple[Array, Array]:
        """Solve the eigenvalue equation at new rows. Return their vectors and degrees."""
        if self.columns is not None and len(self.columns) < X.shape[1]:
            X = X[:, self.columns]
        spectrum, links = self.spectrum, self.affinity.link_rows(X, self.nodes, n_threads)
        mass = np.where(spectrum.is_isolated, 0, self.mass)
        degrees = links @ mass
        linked = degrees > np.finfo(float).tiny
        divisor = np.where(linked, degrees, 1)[:, None]
        averages = links @ (mass[:, None] * spectrum.vectors) / divisor
        kept = 1 - spectrum.eigenvalues
        if self.laplacian == "unnormalized":
            # The equation has a pole where the degree falls to an eigenvalue, and beyond it every
            # sign flips. So nearer to it than any node is, it fades into the plain average.
            least = spectrum.degrees[~spectrum.is_isolated].min()
            floor = np.maximum(divisor, np.minimum(least, CLEAR_OF_POLE * spectrum.eigenvalues))
            with np.errstate(over="ignore"):
                kept = 1 - spectrum.eigenvalues * (divisor / floor) / floor
        if isinstance(self.affinity, NeighborAffinity):
            # Here the equation holds only roughly off the nodes, so it may not magnify or flip.
            kept = np.maximum(kept, 0.5)
        vectors = averages / np.where(np.abs(kept) > POLE, kept, 1)
        vectors[~linked] = 0
        if self.nodes is not None and not linked.all():
            node = self._nearest_nodes(X[~linked], n_threads)
            vectors[~linked], degrees[~linked] = spectrum.vectors[node], spectrum.degrees[node]
        return vectors, degrees


@dataclass
class LandmarkGraph(SolvedGraph, kind="landmarks"):
    """Its nodes are landmarks, and a row is embedded through its `n_links` nearest."""

    n_links: int = LINKS_PER_ROW

    def embed_linked(self, links: Matrix, X: Matrix, n_threads: int) -> Array:
        vectors, kept = self.spectrum.vectors, 1 - self.spectrum.eigenvalues
        embedding = links @ (vectors / np.sqrt(np.where(kept > POLE, kept, 1)))
        unlinked = embedding[:, 0] == 0
        if unlinked.any():
            embedding[unlinked] = vectors[self._nearest_nodes(X[unlinked], n_threads)]
        return embedding

    def node_embedding(self) -> tuple[Array, Array, Array]:
        vectors, degrees = self.spectrum.vectors, self.spectrum.degrees
        # Every row has degree 1, so a landmark's degree says only how many rows it stands for.
        return vectors, vectors, np.where(degrees > 0, degrees, 1)

    def _embed_placed(self, X: Matrix, n_threads: int) -> Array:
        links = link_to_landmarks(self.affinity, self.nodes, X, self.n_links, n_threads)[0]
        return self.embed_linked(links, X, n_threads)

    def _links_per_row(self) -> int:
        return self.n_links


def embed_exactly(
    X: Matrix, weight: Array, affinity: Affinity, laplacian: str, solve: Solver, n_threads: int
) -> tuple[SolvedGraph, TrainingRows]:
    """Solve the graph of all rows."""
    placed = affinity.place(X)
    weighted, prints = np.flatnonzero(weight), fingerprints(placed)
    if affinity.is_precomputed:
        first = node_of = np.arange(len(weighted))
        nodes, source = None, X if weight.all() else X[np.ix_(weighted, weighted)]
        source = source if isinstance(affinity, NeighborAffinity) else symmetrized(source)
    else:
        first, node_of = first_of_each(prints[weighted])
        nodes = source = placed[weighted[first]].astype(np.float64, copy=False)
    prints, mass = prints[weighted[first]], np.bincount(node_of, weight[weighted])
    links = affinity.link_nodes(source, mass, n_threads)
    spectrum = solve(links, mass, nodes, laplacian != "unnormalized")
    columns = weighted if nodes is None else None
    graph = RowGraph(affinity, laplacian, nodes, mass, spectrum, prints, prints.argsort(), columns)

    embedding, degrees = np.empty((len(weight), len(spectrum.eigenvalues))), np.zeros(len(weight))
    embedding[weighted] = graph.node_embedding()[0][node_of]
    degrees[weighted] = spectrum.degrees[node_of]
    if not weight.all():
        embedding[weight == 0] = graph.embed(X[weight == 0], n_threads)
    between_rows = partial(_between_rows, links, weighted, node_of, len(weight))
    return graph, TrainingRows(embedding, degrees, between_rows, links)


def embed_by_landmarks(
    X: Matrix,
    weight: Array,
    affinity: Affinity,
    landmarks: Matrix,
    n_links: int,
    solve: Solver,
    n_threads: int,
) -> tuple[SolvedGraph, TrainingRows]:
    """Solve the graph of the landmarks, in which the three Laplacians coincide."""
    width = X.nnz // len(weight) if sparse.issparse(X) else X.shape[1]
    chunks = (affinity.place(X[rows]) for rows in _chunks(len(weight), max(width, n_links)))
    parts = [link_to_landmarks(affinity, landmarks, rows, n_links, n_threads) for rows in chunks]
    links = sparse.vstack([part for part, _ in parts], "csr")
    shared = link_landmarks(links, np.concatenate([widths for _, widths in parts]), weight)
    mass = np.ones(shared.shape[0])
    spectrum = solve(shared, mass, landmarks, True)
    graph = LandmarkGraph(affinity, "random_walk", landmarks, mass, spectrum, n_links)
    embedding = graph.embed_linked(links, X, n_threads)
    embedding[affinity.lacks_place(X)] = 0
    return graph, TrainingRows(embedding, np.ones(len(weight)), lambda: links, shared)


def _chunks(n_rows: int, values_per_row: int) -> list[slice]:
    return slices_of(n_rows, int(np.clip(VALUES_PER_CHUNK // values_per_row, 1, ROWS_PER_CHUNK)))


def _times_root(vectors: Array, degrees: Array) -> Array:
    return vectors * np.sqrt(np.where(degrees > 0, degrees, 1))[:, None]


def _between_rows(affinity: Matrix, weighted: Array, node_of: Array, n_rows: int) -> Matrix:
    """The affinity with a row and column per training row, unless repeats make that too big."""
    if affinity.shape[0] == n_rows:
        return affinity
    copies = np.bincount(node_of).astype(float)
    is_sparse = sparse.issparse(affinity)
    entries = copies @ (affinity.sign() @ copies) if is_sparse else n_rows**2
    members = sparse.csr_matrix(
        (np.ones(len(weighted)), (weighted, node_of)), (n_rows, len(copies))
    )
    if entries > affinity.size + MAX_REPEATED_ENTRIES:
        return affinity
    return members @ (members @ affinity).T


def graph_warnings(graph: SolvedGraph, n_clusters: int) -> Iterator[str]:
    """One message for each doubt about splitting this graph into `n_clusters`."""
    if n_clusters == 1:
        return
    spectrum, has_landmarks = graph.spectrum, isinstance(graph, LandmarkGraph)
    n_nodes, n_isolated = len(graph.mass), int(spectrum.is_isolated.sum())
    remedy = "Fewer landmarks link more rows." if has_landmarks else graph.affinity.how_to_connect()
    if n_isolated:
        destination = "the largest cluster" if graph.nodes is None else "the nearest other row"
        yield (
            f"The graph is not connected: {n_isolated} of its {n_nodes} nodes are isolated or in "
            f"tiny components, with zero affinity to the rest. They join {destination}. {remedy}"
        )
    if spectrum.n_solved_components > n_clusters:
        destination = "each other, which is arbitrary" if graph.nodes is None else "the nearest"
        yield (
            f"The graph has {spectrum.n_solved_components} connected components, with zero "
            f"affinity between them, but n_clusters={n_clusters}. The smallest are joined to "
            f"{destination}. {remedy}"
        )
    if has_landmarks:
        return
    largest = spectrum.eigenvalues[:n_clusters].max()
    if graph.laplacian == "unnormalized":
        smallest_degree = spectrum.degrees[~spectrum.is_isolated].min()
        # An eigenvalue that fails closes in on the smallest degree faster than this margin does.
        if largest > 0 and largest >= smallest_degree * (1 - n_nodes**-0.5):
            yield (
                f"The unnormalized Laplacian's eigenvalue {largest:.4g} is near or above the "
                f"smallest degree, {smallest_degree:.4g}. Its eigenvector tends to a spike on one "
                "row, and does not converge with more data. Use laplacian='random_walk'."
            )
    elif n_nodes > n_clusters and abs(1 - largest) < 1e-10:
        yield (
            f"The affinity is constant, or of too low a rank for n_clusters={n_clusters}, so some "
            "clusters are arbitrary. If it is a kernel, scale the features or raise gamma."
        )
