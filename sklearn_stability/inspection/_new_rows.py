"""Placing new rows among known clusters: which cluster, and whether the row is like its rows.

A row's remoteness is the logarithm of its mean distance to the nearest rows of its cluster. Each
cluster has its own scale for that, on which 0 is typical and 1 is too remote. In many dimensions
one row says little, so rows are also judged together with their neighbours in their own table.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from ..resampling._geometry import N_NEIGHBORS, Geometry, Members
from ..resampling._samples import at_most
from ..resampling._working_set import WorkingSet, equal_rows
from ..significance._tested_rows import TestedRows
from ..utils._distances import COSINE, ROWS_PER_BATCH, rows_like
from ..utils._neighbors import nearest_neighbors
from ..utils._typing import Array, Matrix, Table

# Too remote is twice as far above the median as this quantile. That leaves about 1% of ordinary
# rows, and unlike the 99% quantile, a few outliers among the old rows cannot move it.
UPPER = 0.9
# A cluster's own tail counts as much as that of all clusters once it has this many rows.
TRUSTED_ROWS = 30
# Quantiles of m values are rough, so "twice" grows by this over the root of m. At 2, more than
# 5% of the ordinary rows of some small measured tables are too remote.
ROUGHNESS = 3.0
# A second table is often a little shifted or noisier throughout. Up to this factor on the
# distances, that alone does not make its rows a new kind.
MOST_DRIFT = 1.5
# Mean distances between clusters are taken over about this many rows of each table.
ROWS_TO_COMPARE = 1000
# Stands for a distance or a spread of 0, as among copies.
TINY = 1e-100


class Placed(NamedTuple):
    """`is_usual` is `is_familiar` after allowing for a drift of the whole table.

    `moved` is how far each cluster's usual rows lie from its old ones, as a share of how far those
    lie from the nearest other cluster.
    """

    labels: Array
    is_familiar: Array
    is_usual: Array
    moved: Array


class KnownClusters:
    """The k clusters that `labels` make of a working set. Its noise, as -1, takes no part."""

    def __init__(self, rows: WorkingSet, labels: Array, k: int) -> None:
        self.metric, self.centres = rows.geometry.metric, None
        features = self._comparable(rows.geometry.features)
        found = TestedRows(rows, 0).regions(labels)
        if found.are_round and rows.geometry.points is not None:
            counted = np.flatnonzero(rows.counted(labels) & (labels >= 0))
            members = Members(labels[counted], counted, rows.weight, np.array([k]))
            self.centres = members.means(features)
        # A wrong label would stretch its cluster over the one in which the row lies.
        regions = found.owners[found.of_rows]
        self.has_region = np.isin(np.arange(k), regions)
        is_placed = (labels >= 0) & ((regions == labels) | ~self.has_region[labels])
        # Copies lie at distance 0 from each other, which a new row cannot be expected to do.
        distinct = np.unique(rows.observation_of)
        kept = distinct[is_placed[distinct]]
        self.rows, self.labels = features[kept], labels[kept]
        self.own = self._remoteness(self.rows, self.labels, is_member=True)
        self.middle, self.unit = _scales(self.own, self.labels, k)

    def place(self, X: Table) -> Placed:
        X = self._comparable(rows_like(self.rows, X, self.metric))
        labels = self._label(X)
        remoteness = self._remoteness(X, labels, is_member=False)
        # Neighbours among as many rows as the old table has are as far apart as its own.
        some = at_most(equal_rows(X, self.metric, [])[0], len(self.labels), 0)
        count = min(N_NEIGHBORS + 1, len(some))
        distances, neighbors = self._nearest(X[some], count, X)
        keeps_apart = distances[:, 1:].sum(axis=1) < (count - 1) * np.exp(remoteness)
        of_old = self._scaled(self.own, self.labels)[self._nearest(self.rows, count, self.rows)[1]]
        middle, upper = np.quantile(of_old.mean(axis=1), [0.5, UPPER])
        limit = middle + _beyond(upper - middle, len(of_old) / count)

        def is_near(remoteness: Array) -> Array:
            scaled = self._scaled(remoteness, labels)
            return (scaled < 1) & ~(keeps_apart & (scaled[some[neighbors]].mean(axis=1) > limit))

        is_usual = is_near(remoteness - self._drift(remoteness, labels))
        moved = self._moved(X, np.where(is_usual, labels, -1))
        return Placed(labels, is_near(remoteness), is_usual, moved)

    def _moved(self, X: Matrix, labels: Array) -> Array:
        """By the energy distance, which tells sets of rows apart whatever their shape."""
        k = len(self.middle)
        parts = [
            table[at_most(np.flatnonzero(own == c), max(ROWS_TO_COMPARE // k, N_NEIGHBORS), 0)]
            for table, own in ((self.rows, self.labels), (X, labels))
            for c in range(k)
        ]
        is_sparse = any(map(sparse.issparse, parts))
        stacked = (
            sparse.vstack(list(map(sparse.csr_matrix, parts))) if is_sparse else np.vstack(parts)
        )
        geometry, sizes = (
            Geometry(stacked, self.metric, 0, 1),
            np.array([p.shape[0] for p in parts]),
        )
        part, everyone = np.arange(2 * k).repeat(sizes), np.arange(sizes.sum())
        sums = [
            np.bincount(part, geometry.distances(everyone[part == c], everyone).sum(axis=0), 2 * k)
            for c in range(2 * k)
        ]
        means = np.array(sums) / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
        energy = 2 * means - means.diagonal() - means.diagonal()[:, None]
        gaps = np.where(np.eye(k, dtype=bool) | ~self.has_region, np.inf, energy[:k, :k]).min(
            axis=1
        )
        return energy.diagonal(k) / np.maximum(gaps, TINY)

    def _scaled(self, remoteness: Array, labels: Array) -> Array:
        """It is clipped, so that one far row does not taint its neighbours."""
        return np.clip((remoteness - self.middle[labels]) / self.unit[labels], -1, 1)

    def _drift(self, remoteness: Array, labels: Array) -> float:
        """How much more remote the new rows are in most clusters. A new kind spares the nearest."""
        gains = [
            np.quantile(remoteness[labels == c], 0.25)
            - np.quantile(self.own[self.labels == c], 0.25)
            for c in np.unique(labels)
        ]
        return float(np.clip(np.quantile(gains, 0.5, method="lower"), 0, np.log(MOST_DRIFT)))

    def _comparable(self, X: Matrix) -> Matrix:
        return normalize(X) if self.metric == COSINE else X

    def _label(self, X: Matrix) -> Array:
        """By the nearest centre for round clusters. Otherwise by a vote, where nearer says more."""
        if self.centres is not None:
            present = np.unique(self.labels)
            centres = self.centres[present]
            centres = sparse.csr_matrix(centres) if sparse.issparse(X) else centres
            return present[self._nearest(centres, 1, X)[1][:, 0]]
        votes = self.labels[self._nearest(self.rows, min(N_NEIGHBORS, len(self.labels)), X)[1]]
        support = sum((votes == vote[:, None]) / rank for rank, vote in enumerate(votes.T, 2))
        return votes[np.arange(len(votes)), np.argmax(support, axis=1)]

    def _remoteness(self, X: Matrix, labels: Array, is_member: bool) -> Array:
        """A member is not its own neighbour."""
        found = np.zeros(len(labels))
        for label in np.unique(labels):
            members = self.rows[self.labels == label]
            count = min(N_NEIGHBORS, members.shape[0] // 2)
            if count or not is_member:
                distances = self._nearest(members, max(count, 1) + is_member, X[labels == label])[0]
                found[labels == label] = distances[:, int(is_member) :].mean(axis=1)
        return np.log(np.maximum(found, TINY))

    def _nearest(self, reference: Matrix, count: int, X: Matrix) -> tuple[Array, Array]:
        if not callable(self.metric):
            return nearest_neighbors(reference, count, X)
        distances, found = np.zeros((X.shape[0], count)), np.zeros((X.shape[0], count), int)
        for batch in gen_batches(X.shape[0], ROWS_PER_BATCH):
            table = self.metric(X[batch], reference)
            near = np.argpartition(table, count - 1)[:, :count]
            found[batch] = np.take_along_axis(near, np.take_along_axis(table, near, 1).argsort(), 1)
            distances[batch] = np.take_along_axis(table, found[batch], 1)
        return distances, found


def _scales(remoteness: Array, labels: Array, k: int) -> tuple[Array, Array]:
    """For each cluster, the typical remoteness and how far above that is too remote.

    A cluster of one distinct row borrows both from the others.
    """
    is_known = remoteness > np.log(TINY)
    if not is_known.any():
        return np.full(k, np.log(TINY)), np.ones(k)
    remoteness, labels = remoteness[is_known], labels[is_known]
    sizes = np.bincount(labels, minlength=k)
    of_each = (remoteness[labels == c] if sizes[c] else remoteness for c in range(k))
    middle, upper = np.transpose([np.quantile(values, [0.5, UPPER]) for values in of_each])
    pooled = np.quantile(remoteness - middle[labels], UPPER)
    tail = (sizes * (upper - middle) + TRUSTED_ROWS * pooled) / (sizes + TRUSTED_ROWS)
    return middle, np.maximum(_beyond(tail, np.maximum(sizes, 1)), TINY)


def _beyond(tail: Array, n_values: Array | float) -> Array:
    """From the step between the median and the upper quantile, the step to too remote."""
    return tail * (2 + ROUGHNESS / np.sqrt(n_values))
