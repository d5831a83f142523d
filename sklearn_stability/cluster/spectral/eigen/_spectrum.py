"""From an affinity among weighted nodes to the eigenvectors of its Laplacian."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ....utils._equal_rows import canonical
from ....utils._neighbors import nearest_neighbors
from ....utils._storage import Record
from ....utils._typing import Array, Matrix
from ....utils._validation import check_memory
from ..graph._matrix_checks import narrowly_indexed
from ._components import find_components, find_isolated, null_vectors
from ._eigenproblem import Eigenproblem, times_vector
from ._solvers import smallest_eigenpairs

# A node below this share of the mean volume has its entries recomputed from its neighbours'.
FAINT_VOLUME = 1e-6
AVERAGING_STEPS = 3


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
        if not sparse.issparse(affinity):
            remedy = "Remove them, or use a sparse affinity."
            check_memory(8.0 * len(kept) ** 2, "Leaving out the isolated rows", remedy)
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
        for _ in range(AVERAGING_STEPS):
            vectors[np.ix_(faint, smooth)] = links @ (mass[:, None] * vectors[:, smooth]) / divisor
