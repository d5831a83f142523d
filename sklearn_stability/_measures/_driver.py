"""The one column in which the clusters differ, if the others hardly matter."""

from contextlib import suppress

import numpy as np

from .._data._members import Members
from .._data._working_set import WorkingSet
from .._typing import Array
from .._wrapped._pipelines import preprocessing_of

# A column drives a split if it holds this share of the variance between the clusters. Even among
# two columns, a split in a random direction reaches that less than half of the time.
DRIVING_SHARE = 0.9


def driving_column(rows: WorkingSet, labels: Array) -> str | None:
    """The column's name in words, or None."""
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
