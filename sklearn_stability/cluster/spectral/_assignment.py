"""From an embedding to labels.

Every method ends in an `Assignment`, so that new rows are labelled as training rows were:
a row goes to the largest entry of ``coordinates @ directions + offsets``.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.cluster import KMeans

from ..._kernels._rotation import best_columns, heaviest_first, pivoted_rotation
from ...utils._parallel import pieces_of, serial_worker
from ...utils._storage import Record
from ...utils._typing import Array, Matrix
from ...utils._warnings import held_warnings

ASSIGNMENTS = ("cluster_qr", "kmeans", "discretize", "threshold")
MAX_ROTATIONS = 50


@dataclass
class Assignment(Record, kind="assignment"):
    """`on_sphere` says that only the direction of a row counts."""

    directions: Array
    offsets: Array
    on_sphere: bool = False

    def label(self, embedding: Array) -> Array:
        """The labels of embedded rows. A row of zeros, which is linked to nothing, gets 0."""
        points = embedding[:, : len(self.directions)]
        scores = (_unit_rows(points) if self.on_sphere else points) @ self.directions
        return best_columns(scores, self.offsets, embedding[:, 0])


def fit_assignment(
    embedding: Array,
    balanced: Array,
    mass: Array,
    n_clusters: int,
    method: str,
    *,
    on_sphere: bool,
    n_init: int,
    threshold: float,
    seed: int,
) -> Assignment:
    """The assignment for at most `n_clusters` clusters.

    `balanced` is the embedding with its rows scaled so that the columns are orthonormal, and
    `on_sphere` says whether k-means should see only the direction of each row.
    """
    n_clusters = min(n_clusters, len(embedding))
    assignment = Assignment(np.zeros((1, 1)), np.zeros(n_clusters))
    if n_clusters == 1:
        return assignment
    if method == "threshold":
        assignment.directions = np.array([[0.0, 0.0], [-1.0, 1.0]])
        assignment.offsets = np.array([threshold, -threshold])
    elif method == "kmeans":
        assignment.on_sphere = on_sphere
        points = _unit_rows(embedding) if on_sphere else embedding
        unit = np.abs(points).max()
        kmeans = KMeans(n_clusters, n_init=n_init, random_state=seed)
        with serial_worker(), held_warnings():  # empty clusters are reported later
            centres = kmeans.fit(points / unit, sample_weight=mass / mass.max()).cluster_centers_
        assignment.directions, assignment.offsets = (
            centres.T / unit,
            -np.square(centres).sum(axis=1) / 2,
        )
    else:
        assignment.directions = pivoted_rotation(balanced[:, :n_clusters])
        if method == "discretize":
            assignment.directions = _discretize(
                embedding[:, :n_clusters], mass, assignment.directions
            )
    return assignment


def number_by_size(
    assignment: Assignment, embedding: Array, weight: Array, tie_break: Array
) -> None:
    """Reorder the assignment's clusters by falling weight, and drop the empty ones.

    Among equal weights the lowest `tie_break` comes first, so the order of the rows is immaterial.
    """
    used = heaviest_first(assignment.label(embedding), len(assignment.offsets), weight, tie_break)
    assignment.directions = assignment.directions.take(used, axis=1)
    assignment.offsets = assignment.offsets.take(used)


def _unit_rows(points: Array) -> Array:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(float).tiny)


def _discretize(points: Array, mass: Array, rotation: Array) -> Array:
    """Alternate between labels and the rotation that fits them best (Yu and Shi, 2003)."""
    points, labels = _unit_rows(points), np.full(len(points), -1)
    for _ in range(MAX_ROTATIONS):
        previous, labels = labels, (points @ rotation).argmax(axis=1)
        if np.array_equal(previous, labels):
            break
        sums = [np.bincount(labels, mass * column, len(rotation)) for column in points.T]
        left, _, right = linalg.svd(sums, lapack_driver="gesvd")
        rotation = left @ right
    return rotation


def best_threshold(values: Array, affinity: Matrix, mass: Array) -> float:
    """The threshold on the nodes' `values` of least normalized cut (Shi and Malik, 2000).

    The normalized cut is the weight of the links that cross, over each side's total degree, summed
    over the two sides. A node of mass m counts as m equal rows.
    """
    levels, level_of = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return 0.0
    upward, downward = (mass * part for part in _links_up_and_down(level_of, affinity, mass))
    volumes = np.bincount(level_of, mass * (affinity @ mass))
    below, above = np.cumsum(volumes)[:-1], np.cumsum(volumes[::-1])[::-1][1:]
    # Summing from the lighter end keeps the rounding small beside that side's volume.
    change = np.bincount(level_of, upward - downward)
    crossing = np.where(below < above, np.cumsum(change)[:-1], -np.cumsum(change[::-1])[::-1][1:])
    lighter, heavier = np.minimum(below, above), np.maximum(below, above)
    costs = np.full(len(crossing), np.inf)
    counts = lighter > 0
    costs[counts] = crossing[counts] / lighter[counts] + crossing[counts] / heavier[counts]
    best = costs.argmin()
    return float(levels[best : best + 2].mean())


def _links_up_and_down(level_of: Array, affinity: Matrix, mass: Array) -> Array:
    """Each node's total link to the nodes of higher levels, and to those of lower levels."""
    n_nodes = len(mass)
    totals = np.empty((2, n_nodes))
    for rows in pieces_of(n_nodes, affinity.size / n_nodes):
        links = sparse.coo_matrix(affinity[rows])
        rise = level_of[links.col] - level_of[rows][links.row]
        for total, counted in zip(totals, (rise > 0, rise < 0), strict=True):
            weights = counted * links.data * mass[links.col]
            total[rows] = np.bincount(links.row, weights, links.shape[0])
    return totals
