"""The rows in each cluster of stacked fits, for taking means over them."""

import numpy as np
from scipy import sparse

from .._kernels._cluster_sums import list_members, sum_members
from .._typing import Array, Matrix


class Members:
    """`labels` has one row for each fit, and a column for each of the rows `seen`.

    `weight` is indexed as `seen` is, by position among all rows. Noise is in no cluster.
    """

    def __init__(
        self, labels: Array, seen: Array, weight: Array, k_values: Array | None = None
    ) -> None:
        self.labels = np.ascontiguousarray(np.atleast_2d(labels), dtype=np.int32)
        self.k_values = self.labels.max(axis=1, initial=0) + 1 if k_values is None else k_values
        self._starts, places, self._shares = list_members(self.labels, self.k_values, weight[seen])
        self._rows, self.sizes = seen[places], np.diff(self._starts)

    def means(self, table: Matrix) -> Array:
        """Each cluster's weighted mean of the rows of a table. That of an empty cluster is 0."""
        if not sparse.issparse(table):
            table = np.ascontiguousarray(table, dtype=np.float64)
            return sum_members(self._starts, self._rows, self._shares, table)
        shape = len(self.sizes), table.shape[0]
        return (
            sparse.csr_matrix((self._shares, self._rows, self._starts), shape) @ table
        ).toarray()

    def own_means(self, table: Array) -> Array:
        """From a table of clusters by rows, each cluster's mean over its own rows."""
        cluster = np.arange(len(self.sizes)).repeat(self.sizes)
        return np.bincount(cluster, self._shares * table[cluster, self._rows], len(self.sizes))
