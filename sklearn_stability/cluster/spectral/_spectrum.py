"""From an affinity among weighted nodes to the eigenvectors of its Laplacian."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from ..._kernels._node_groups import dense_components
from ...utils._equal_rows import canonical
from ...utils._labels import by_size
from ...utils._neighbors import nearest_neighbors
from ...utils._storage import Record
from ...utils._typing import Array, Matrix
from ._eigenproblem import Eigenproblem, times_vector
from ._matrix_checks import narrowly_indexed
from ._solvers import smallest_eigenpairs

# A node below this share of the mean volume has its entries recomputed from its neighbours'.
FAINT_VOLUME = 1e-6
# A dense kernel is seldom exactly 0. An edge below this share of both degrees is lost in rounding.
NEGLIGIBLE_EDGE = 1e-14
# A component counts as isolated if it has one node, or is below both of these.
ISOLATED_NODES, ISOLATED_SHARE = 10, 0.01
# Gaps are measured between this many of the largest components, on about this many of their nodes.
MEASURED_COMPONENTS, MEASURED_NODES = 100, 2000


@dataclass
class Spectrum(Record, kind="spectrum"):
    """The smallest eigenpairs of a graph, with its degrees and components.

    Isolated nodes are left out of the eigenproblem. They get the vectors of the nearest other
    node, or zeros if the nodes have no coordinates.
    """

    eigenvalues: Array
    vectors: Array
    degrees: Array
    is_isolated: Array
    n_connected_components: int
    n_solved_components: int


def solve_spectrum(
    affinity: Matrix,
    mass: Array,
    nodes: Matrix | None,
    normalized: bool,
    *,
    count: int,
    solver: str | None,
    tol: float | None,
    rng: np.random.Generator,
) -> Spectrum:
    """Up to `count` eigenpairs of the random-walk or the unnormalized Laplacian.

    A node of mass m counts as m equal rows.
    """
    affinity = canonical(narrowly_indexed(affinity))
    if sparse.issparse(affinity) and not affinity.data.all():
        affinity = affinity.copy()
        affinity.eliminate_zeros()
    degrees = _degrees(affinity, mass)
    components = find_components(affinity, degrees, mass)
    all_degrees, n_components = degrees, int(components.max()) + 1
    isolated = find_isolated(components, mass)
    if np.sum(~isolated) < count:  # the clusters that were asked for need them
        isolated[:] = False

    kept, kept_nodes = np.flatnonzero(~isolated), nodes
    if isolated.any():
        affinity = canonical(affinity[np.ix_(kept, kept)])
        mass, degrees = mass[kept], degrees[kept]
        components = np.unique(components[kept], return_inverse=True)[1]
        kept_nodes = None if nodes is None else nodes[kept]

    count = min(count, len(kept))
    volume = mass * np.where(degrees > 0, degrees, 1) if normalized else mass
    vectors = null_vectors(components, mass, volume, kept_nodes, count)
    eigenvalues = np.zeros(vectors.shape[1])
    if len(eigenvalues) < count:
        root = np.sqrt(volume)
        # The solvers expect a spectrum within [0, 2], and a normalized one is already there.
        unit = 1.0 if normalized else degrees.max()
        diagonal = np.sign(degrees) if normalized else degrees / unit
        problem = Eigenproblem(
            affinity, diagonal, mass / root / np.sqrt(unit), vectors * root[:, None]
        )
        values, found = smallest_eigenpairs(problem, count - len(eigenvalues), solver, tol, rng)
        values, found = np.maximum(values, 0) * unit, found / root[:, None]
        if normalized:
            _recompute_faint(found, values, affinity, mass, degrees)
        found *= np.sign(found[np.abs(found).argmax(axis=0), np.arange(len(values))])
        eigenvalues, vectors = np.concatenate([eigenvalues, values]), np.hstack([vectors, found])

    padded = np.zeros((len(isolated), count))
    padded[kept] = vectors
    if nodes is not None and isolated.any():
        padded[isolated] = vectors[nearest_neighbors(kept_nodes, 1, nodes[isolated])[1][:, 0]]
    n_solved = int(components.max()) + 1
    return Spectrum(eigenvalues, padded, all_degrees, isolated, n_components, n_solved)


def _degrees(affinity: Matrix, mass: Array) -> Array:
    with np.errstate(over="ignore"):
        degrees = times_vector(affinity, mass)
        volume = (mass * degrees)[degrees > 0]
        if len(volume) and not (volume.min() > 1e-300 and volume.sum() < 1e300):
            raise ValueError(
                f"The weighted degrees run from {volume.min():g} to {volume.max():g}, which is too "
                "extreme for float64. Scale the affinity and sample_weight to be nearer to 1."
            )
    return degrees


def _recompute_faint(
    vectors: Array, values: Array, affinity: Matrix, mass: Array, degrees: Array
) -> None:
    """Apply the eigenvalue equation where dividing by a tiny volume has magnified the error."""
    volume = mass * degrees
    faint = np.flatnonzero((volume > 0) & (volume < FAINT_VOLUME * volume.mean()))
    smooth = np.flatnonzero(values < 0.5)  # nearer to 1, the equation magnifies error itself
    if len(faint) and len(smooth):
        links, divisor = affinity[faint], np.outer(degrees[faint], 1 - values[smooth])
        vectors[np.ix_(faint, smooth)] = links @ (mass[:, None] * vectors[:, smooth]) / divisor


def find_components(affinity: Matrix, degrees: Array, mass: Array) -> Array:
    """Each node's component, numbered by falling mass. A sparse affinity must store no zeros."""
    if sparse.issparse(affinity):
        if len(breadth_first_order(affinity, 0, return_predecessors=False)) == len(mass):
            return np.zeros(len(mass), dtype=np.intp)  # the common case, at a third of the cost
        # In a symmetric graph the strong components are the components, and need no transpose.
        components = connected_components(affinity, connection="strong")[1]
    else:
        components = dense_components(affinity, NEGLIGIBLE_EDGE * degrees / mass.max())
    return by_size(components, mass)


def find_isolated(components: Array, mass: Array) -> Array:
    """The nodes of components too small to deserve a cluster, such as isolated nodes."""
    n_nodes, share = np.bincount(components), np.bincount(components, mass) / mass.sum()
    return ((n_nodes == 1) | ((n_nodes < ISOLATED_NODES) & (share < ISOLATED_SHARE)))[components]


def null_vectors(
    components: Array, mass: Array, volume: Array, nodes: Matrix | None, count: int
) -> Array:
    """Up to `count` vectors, constant on each component and orthonormal under `volume`.

    Any basis of the null space is valid, so this one is chosen to be useful. Groups of components
    join their nearest group, the small and close ones first, and each vector after the constant
    one undoes one join, last first. The first k vectors therefore tell exactly k groups apart.
    """
    n_groups = min(components.max() + 1, max(MEASURED_COMPONENTS, count))
    groups = _absorb_small(components, n_groups, nodes)
    sizes, volumes = np.bincount(groups, mass) / mass.sum(), np.bincount(groups, volume)
    # Without coordinates all gaps tie, and a group joins the smallest other one.
    gaps = np.ones((n_groups, n_groups)) if nodes is None else _gaps(groups, n_groups, nodes)
    np.fill_diagonal(gaps, np.inf)
    owner = np.arange(n_groups)
    basis = np.zeros((n_groups, n_groups))
    basis[:, 0] = volumes.sum() ** -0.5
    for column in range(n_groups - 1, 0, -1):
        alive = np.unique(owner)
        # Size counts twice, or a few far outliers would outlast a real cluster.
        small = alive[(sizes[alive] ** 2 * gaps[np.ix_(alive, alive)].min(axis=1)).argmin()]
        others = alive[alive != small]
        near = others[np.lexsort((sizes[others], gaps[small, others]))[0]]
        inside, outside = volumes[owner == small].sum(), volumes[owner == near].sum()
        basis[owner == small, column] = np.sqrt(outside / (inside + outside)) / np.sqrt(inside)
        basis[owner == near, column] = -np.sqrt(inside / (inside + outside)) / np.sqrt(outside)
        owner[owner == small] = near
        sizes[near] += sizes[small]
        gaps[near] = gaps[:, near] = np.minimum(gaps[near], gaps[small])
        gaps[near, near] = np.inf
    return basis[:, :count][groups]


def _absorb_small(components: Array, n_groups: int, nodes: Matrix | None) -> Array:
    """Join each component after the first `n_groups` to the nearest of those."""
    large = components < n_groups
    if large.all() or nodes is None:
        return np.minimum(components, n_groups - 1)
    one_of_each = np.unique(components, return_index=True)[1][n_groups:]
    nearest = nearest_neighbors(nodes[large], 1, nodes[one_of_each])[1][:, 0]
    return np.concatenate([np.arange(n_groups), components[large][nearest]])[components]


def _gaps(groups: Array, n_groups: int, nodes: Matrix) -> Array:
    """The shortest distance between each two groups, on evenly spaced nodes of each."""
    gaps = np.tri(n_groups, k=-1)
    if n_groups > 2:
        members = [np.flatnonzero(groups == group) for group in range(n_groups)]
        members = [ids[:: 1 + len(ids) * n_groups // MEASURED_NODES] for ids in members]
        starts = np.cumsum([0, *map(len, members)])
        measured = nodes[np.concatenate(members)]
        for group in range(1, n_groups):
            start, stop = starts[group : group + 2]
            distances = nearest_neighbors(measured[start:stop], 1, measured[:start])[0][:, 0]
            gaps[group, :group] = np.minimum.reduceat(distances, starts[:group])
    return gaps + gaps.T
