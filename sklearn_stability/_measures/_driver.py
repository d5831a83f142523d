"""The one column in which the clusters differ, if the others hardly matter."""

import numpy as np

from .._data._members import Members
from .._data._working_set import WorkingSet
from .._named_array import column_names_of
from .._typing import Array, Table
from .._wrapped._pipelines import preprocessing_of

# A column drives a split if it holds this share of the variance between the clusters. Even among
# two columns, a split in a random direction reaches that less than half of the time.
DRIVING_SHARE = 0.9


def driving_column(rows: WorkingSet, labels: Array, X: Table) -> str | None:
    """Its name in words, or None. Indicators such as "housing=rent" count for their one column."""
    geometry, kept, n_columns = rows.geometry, rows.kept, rows.geometry.features.shape[1]
    if geometry.points is None or n_columns < 2 or labels[kept].max() < 1:
        return None
    labels, weight = labels[kept].astype(int), rows.weight[kept]
    means = Members(labels, kept, rows.weight).means(geometry.coordinates)
    mass = np.bincount(labels[labels >= 0], weight[labels >= 0])
    between = mass @ np.square(means - mass @ means / mass.sum())
    columns, names, where = geometry.points.columns, column_names_of(X), ""
    try:
        for _, step in preprocessing_of(rows.estimator):
            names = step.get_feature_names_out(names)
    except (AttributeError, ValueError):  # not every step can name its columns
        names, where = None, " after the preprocessing"
    sources = np.arange(n_columns)[columns]
    if names is not None:
        sources = np.array(
            [repr(str(name).partition("=")[0]) for name in np.asarray(names)[columns]]
        )
    sources, source_of = np.unique(sources, return_inverse=True)
    of_sources = np.bincount(source_of, between)
    if not of_sources.max() > DRIVING_SHARE * of_sources.sum():
        return None
    return f"column {sources[of_sources.argmax()]}{where}"
