"""Embedding the training rows, and extending the embedding to new rows.

The fitted graph is a Bunch of plain arrays, so that it pickles without any private class. Its
nodes are the landmarks, or else the distinct rows of positive weight.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch, gen_batches

from .._neighbors import nearest_neighbors
from .._typing import Array, Matrix
from ._affinity import NEIGHBOR_GRAPHS, PRECOMPUTED, link_nodes, link_rows
from ._landmarks import choose_landmarks, link_landmarks, link_to_landmarks
from ._matrix_checks import symmetrized
from ._rows import fingerprints, first_of_each, look_up
from ._spectrum import solve_spectrum

ROWS_PER_CHUNK = 2**16
VALUES_PER_CHUNK = 2**22
# Repeating the edges of repeated rows may add this many entries to the reported affinity.
MAX_REPEATED_ENTRIES = 10**7
# Within this share of a pole, the eigenvalue equation says nothing about a new row.
POLE = 1e-10


def embed_exactly(
    graph: Bunch, X: Matrix, weight: Array, count: int, rng: np.random.Generator, n_threads: int
) -> Bunch:
    """Complete `graph` from all rows. Return their `embedding`, `degrees` and `affinity`."""
    weighted, prints = np.flatnonzero(weight), fingerprints(X)
    if graph.affinity in PRECOMPUTED:
        first = node_of = np.arange(len(weighted))
        graph.nodes, graph.columns = None, weighted
        source = X if weight.all() else X[np.ix_(weighted, weighted)]
        if graph.affinity == "precomputed":
            source = symmetrized(source, warn=graph.warn)
    else:
        first, node_of = first_of_each(prints[weighted])
        graph.nodes = source = X[weighted[first]].astype(np.float64, copy=False)
    graph.prints, graph.mass = prints[weighted[first]], np.bincount(node_of, weight[weighted])
    graph.print_order = np.argsort(graph.prints)

    affinity = link_nodes(graph, source, n_threads)
    _add_spectrum(graph, affinity, count, rng, normalized=graph.laplacian != "unnormalized")
    rows = Bunch(embedding=np.empty((len(weight), len(graph.eigenvalues))))
    rows.degrees = np.zeros(len(weight))
    rows.embedding[weighted] = _as_embedding(graph, graph.vectors, graph.degrees)[node_of]
    rows.degrees[weighted] = graph.degrees[node_of]
    if not weight.all():
        rows.embedding[weight == 0] = embed_rows(graph, X[weight == 0], n_threads)
    rows.affinity = _between_rows(affinity, weighted, node_of, len(weight))
    return rows


def embed_by_landmarks(
    graph: Bunch, X: Matrix, weight: Array, count: int, rng: np.random.Generator, n_threads: int
) -> Bunch:
    """Complete `graph` from landmarks. Return the rows' `embedding`, `degrees` and `affinity`."""
    graph.nodes = choose_landmarks(X, weight, graph.n_landmarks, rng, n_threads)
    chunks = gen_batches(len(weight), _rows_per_chunk(graph, X))
    parts = [link_to_landmarks(graph, X[rows], n_threads) for rows in chunks]
    links = sparse.vstack([part for part, _ in parts], "csr")
    shared = link_landmarks(links, np.concatenate([widths for _, widths in parts]), weight)
    graph.mass = np.ones(shared.shape[0])
    _add_spectrum(graph, shared, count, rng, normalized=True)
    embedding = _through_landmarks(graph, links, X, n_threads)
    return Bunch(embedding=embedding, degrees=np.ones(len(weight)), affinity=links)


def embed_rows(graph: Bunch, X: Matrix, n_threads: int) -> Array:
    """The embedding of any rows. A row that is linked to nothing and has no position gets zeros."""
    embedding = np.empty((X.shape[0], len(graph.eigenvalues)))
    for rows, part in embed_in_chunks(graph, X, n_threads):
        embedding[rows] = part
    return embedding


def embed_in_chunks(graph: Bunch, X: Matrix, n_threads: int) -> Iterator[tuple[slice, Array]]:
    """`embed_rows` for one slice of the rows at a time."""
    for rows in gen_batches(X.shape[0], _rows_per_chunk(graph, X)):
        chunk = X[rows]
        if graph.n_landmarks is not None:
            links, _ = link_to_landmarks(graph, chunk, n_threads)
            yield rows, _through_landmarks(graph, links, chunk, n_threads)
            continue
        node = look_up(fingerprints(chunk), graph.prints, graph.print_order)
        vectors, degrees, new = graph.vectors[node], graph.degrees[node], node < 0
        if new.any():
            vectors[new], degrees[new] = _nystrom(graph, chunk[new], n_threads)
        yield rows, _as_embedding(graph, vectors, degrees)


def node_embedding(graph: Bunch) -> Array:
    """The embedding of the graph's own nodes."""
    if graph.n_landmarks is not None:
        return graph.vectors
    return _as_embedding(graph, graph.vectors, graph.degrees)


def _add_spectrum(
    graph: Bunch, affinity: Matrix, count: int, rng: np.random.Generator, *, normalized: bool
) -> None:
    spectrum = solve_spectrum(
        affinity,
        graph.mass,
        graph.nodes,
        count,
        normalized=normalized,
        solver=graph.eigen_solver,
        tol=graph.eigen_tol,
        rng=rng,
    )
    graph.update(spectrum)
    graph.strength = np.where(graph.degrees > 0, graph.degrees, 1) if normalized else 1.0


def _as_embedding(graph: Bunch, vectors: Array, degrees: Array) -> Array:
    if graph.laplacian != "symmetric":
        return vectors
    return vectors * np.sqrt(np.where(degrees > 0, degrees, 1))[:, None]


def _rows_per_chunk(graph: Bunch, X: Matrix) -> int:
    width = X.nnz // X.shape[0] if sparse.issparse(X) else X.shape[1]
    if graph.nodes is not None and not sparse.issparse(graph.nodes):
        width = X.shape[1]
    if graph.n_landmarks is None and graph.affinity in NEIGHBOR_GRAPHS:
        width = max(width, min(graph.n_neighbors, len(graph.mass)))
    elif graph.n_landmarks is None and graph.nodes is not None:
        width = max(width, len(graph.mass))
    return int(np.clip(VALUES_PER_CHUNK // max(width, 1), 1, ROWS_PER_CHUNK))


def _nystrom(graph: Bunch, X: Matrix, n_threads: int) -> tuple[Array, Array]:
    """Solve the eigenvalue equation at new rows. Return their vectors and degrees."""
    if graph.nodes is None and len(graph.columns) < X.shape[1]:
        X = X[:, graph.columns]
    links, mass = link_rows(graph, X, n_threads), np.where(graph.strays, 0, graph.mass)
    degrees = links @ mass
    linked = degrees > np.finfo(float).tiny
    divisor = np.where(linked, degrees, 1)[:, None]
    averages = links @ (mass[:, None] * graph.vectors) / divisor
    with np.errstate(over="ignore"):
        kept_share = 1 - graph.eigenvalues / (divisor if graph.laplacian == "unnormalized" else 1)
    if graph.affinity in NEIGHBOR_GRAPHS:
        # Here the equation holds only roughly off the nodes, so it may not magnify or flip much.
        kept_share = np.maximum(kept_share, 0.5)
    vectors = averages / np.where(np.abs(kept_share) > POLE, kept_share, 1)
    vectors[~linked] = 0
    if graph.nodes is not None and not linked.all():
        nearest = nearest_neighbors(graph.nodes, 1, X[~linked], n_threads=n_threads)[1][:, 0]
        vectors[~linked], degrees[~linked] = graph.vectors[nearest], graph.degrees[nearest]
    return vectors, degrees


def _through_landmarks(graph: Bunch, links: Matrix, X: Matrix, n_threads: int) -> Array:
    kept_share = 1 - graph.eigenvalues
    embedding = links @ (graph.vectors / np.sqrt(np.where(kept_share > POLE, kept_share, 1)))
    unlinked = embedding[:, 0] == 0
    if unlinked.any():
        nearest = nearest_neighbors(graph.nodes, 1, X[unlinked], n_threads=n_threads)[1][:, 0]
        embedding[unlinked] = graph.vectors[nearest]
    return embedding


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
