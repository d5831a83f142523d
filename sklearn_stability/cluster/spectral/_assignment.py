"""From an embedding to labels.

Every method ends in an `Assignment`, so that new rows are labelled as training rows were:
a row goes to the largest entry of ``coordinates @ directions + offsets``.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans

from ...utils._labels import order_by_size
from ...utils._parallel import serial_worker
from ...utils._storage import Record
from ...utils._typing import Array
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
        scores += self.offsets
        return np.where(embedding[:, 0] == 0, 0, scores.argmax(axis=1))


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
        assignment.directions = _pivoted_rotation(balanced[:, :n_clusters])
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
    labels, n_clusters = assignment.label(embedding), len(assignment.offsets)
    counted = (embedding[:, 0] != 0) & (weight > 0)
    sizes = np.bincount(labels[counted], weight[counted], n_clusters)
    lowest = np.full(n_clusters, np.inf)
    np.minimum.at(lowest, labels[counted], tie_break[counted])
    order = order_by_size(labels[counted], n_clusters)
    order = order[np.lexsort((lowest[order], -sizes[order]))]
    used = order[: np.count_nonzero(sizes)]
    assignment.directions, assignment.offsets = (
        assignment.directions[:, used],
        assignment.offsets[used],
    )


def _unit_rows(points: Array) -> Array:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(float).tiny)


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = linalg.svd(matrix, lapack_driver="gesvd")
    return left @ right


def _pivoted_rotation(points: Array) -> Array:
    """Turn the axes towards the most independent rows (Damle, Minden and Ying, 2019)."""
    pivots = linalg.qr(points.T, mode="raw", pivoting=True, check_finite=False)[2]
    return _nearest_rotation(points[pivots[: points.shape[1]]].T)


def _discretize(points: Array, mass: Array, rotation: Array) -> Array:
    """Alternate between labels and the rotation that fits them best (Yu and Shi, 2003)."""
    points, labels = _unit_rows(points), np.full(len(points), -1)
    for _ in range(MAX_ROTATIONS):
        previous, labels = labels, (points @ rotation).argmax(axis=1)
        if np.array_equal(previous, labels):
            break
        sums = [np.bincount(labels, mass * column, len(rotation)) for column in points.T]
        rotation = _nearest_rotation(np.array(sums))
    return rotation
