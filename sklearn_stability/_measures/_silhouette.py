"""The silhouette: how much nearer each row is to its own cluster than to the next."""

import numpy as np

from .._data._members import Members
from .._data._subsets import at_most
from .._data._working_set import WorkingSet
from .._kernels._cluster_sums import mean_silhouettes
from .._typing import Array

# Without coordinates, the distances to a cluster are taken from this many rows in all.
MAX_SILHOUETTE_ROWS = 1000


def silhouettes(rows: WorkingSet, labels: Array) -> Array:
    """The silhouette of each fit's labels, with root mean squares in place of mean distances.

    Among coordinates those follow from the clusters' centres, with no distances between rows.
    """
    kept = rows.kept
    members = Members(labels.take(kept, axis=1), kept, rows.weight)
    squares = np.ascontiguousarray(mean_squared_distances(rows, members, kept))
    return mean_silhouettes(squares, members.labels, members.k_values, rows.weight[kept])


def mean_squared_distances(rows: WorkingSet, members: Members, kept: Array) -> Array:
    """From each cluster's members to each row of `kept`, the rows that `members` labels."""
    geometry = rows.geometry
    if geometry.points is None:
        places = at_most(np.arange(len(kept)), MAX_SILHOUETTE_ROWS, 0)
        some, labels = kept[places], members.labels[:, places]
        listed = Members(labels, np.arange(len(some)), rows.weight[some], members.k_values)
        squares = listed.means(np.square(geometry.distances(some, kept)))
    else:
        listed, lengths = members, geometry.spread_lengths
        squares = geometry.products(members, kept)[0]
        squares *= -2
        squares += lengths[kept]
        squares += members.means(lengths[:, None])
    squares[listed.sizes == 0] = np.inf
    return squares


def centre_distances(rows: WorkingSet, labels: Array) -> Array:
    """The distances between the clusters' centres. They too follow from mean squared distances."""
    counted = np.flatnonzero(rows.counted(labels))
    squares = mean_squared_distances(rows, Members(labels[counted], counted, rows.weight), counted)
    squares = np.minimum(squares, squares.max(where=np.isfinite(squares), initial=0))
    places = np.arange(len(counted))
    between = Members(labels[counted], places, rows.weight[counted]).means(squares.T)
    excess = between - between.diagonal()
    return np.sqrt(np.maximum(excess + excess.T, 0) / 2)
