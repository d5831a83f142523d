"""What the labels of one fit show in the rows' geometry: tightness, roundness and a column."""

from contextlib import suppress

import numpy as np

from .._data._members import Members
from .._data._working_set import WorkingSet, at_most
from .._kernels._cluster_sums import mean_silhouettes
from .._typing import Array
from .._wrapped._pipelines import preprocessing_of

# Without coordinates, the distances to a cluster are taken from this many rows in all.
MAX_SILHOUETTE_ROWS = 1000
# A column drives a split if it holds this share of the variance between the clusters.
DRIVING_SHARE = 0.9


def silhouettes(rows: WorkingSet, labels: Array) -> Array:
    """The silhouette of each fit's labels, with root mean squares in place of mean distances.

    Among coordinates those follow from the clusters' centres, with no distances between rows.
    """
    geometry, kept = rows.geometry, rows.kept
    members = Members(labels.take(kept, axis=1), kept, rows.weight)
    if geometry.points is None:
        some = at_most(kept, MAX_SILHOUETTE_ROWS, 0)
        listed = Members(labels[:, some], np.arange(len(some)), rows.weight[some], members.k_values)
        squares = listed.means(np.square(geometry.distances(some, kept)))
    else:
        listed, lengths = members, geometry.spread_lengths
        squares = geometry.products(members, kept)[0]
        squares *= -2
        squares += lengths[kept]
        squares += members.means(lengths[:, None])
    squares[listed.sizes == 0] = np.inf
    squares = np.ascontiguousarray(squares)
    return mean_silhouettes(squares, members.labels, members.k_values, rows.weight[kept])


def roundness(rows: WorkingSet, labels: Array) -> float:
    """The share of the rows that lie nearer to their own cluster's centre than to any other."""
    if rows.geometry.points is None:
        return 0.0
    members = Members(labels[rows.kept], rows.kept, rows.weight)
    scores = rows.geometry.centre_scores(members, rows.kept)[0]
    return float(np.mean(scores.argmax(axis=0) == labels[rows.kept]))


def driving_column(rows: WorkingSet, labels: Array) -> str | None:
    """The name of the one column along which the clusters differ, if the others hardly do."""
    geometry, kept = rows.geometry, rows.kept
    if geometry.points is None or geometry.features.shape[1] < 2 or labels[kept].max() < 1:
        return None
    labels, weight = labels[kept].astype(int), rows.weight[kept]
    means = Members(labels, kept, rows.weight).means(geometry.coordinates)
    mass = np.bincount(labels[labels >= 0], weight[labels >= 0])
    between = mass @ np.square(means - mass @ means / mass.sum())
    if not between.max() > DRIVING_SHARE * between.sum():
        return None
    column = np.arange(geometry.features.shape[1])[geometry.points.columns][between.argmax()]
    with suppress(AttributeError, ValueError):  # not every step can name its columns
        names = getattr(rows.data.X, "columns", None)
        for _, step in preprocessing_of(rows.estimator):
            names = step.get_feature_names_out(names)
        return f"column {column}" if names is None else f"column {str(names[column])!r}"
    return f"column {column} after the preprocessing"
