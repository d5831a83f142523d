"""Which columns the clusters differ in."""

import numpy as np

from ..resampling._evaluation import Evaluation
from ..resampling._geometry import Members
from ..resampling._working_set import WorkingSet
from ..significance._verdict import SOLID
from ..utils._pipelines import preprocessing_of
from ..utils._typing import Array, Table

# A column drives a split if it holds this share of the variance between the clusters. Even among
# two columns, a split in a random direction reaches that less than half of the time.
DRIVING_SHARE = 0.9


def variance_between(rows: WorkingSet, labels: Array) -> Array | None:
    """For each column of the coordinates, or None if there are none or no two clusters."""
    kept = rows.kept
    if rows.geometry.points is None or labels[kept].max() < 1:
        return None
    labels, weight = labels[kept].astype(int), rows.weight[kept]
    means = Members(labels, kept, rows.weight).means(rows.geometry.coordinates)
    mass = np.bincount(labels[labels >= 0], weight[labels >= 0])
    return mass @ np.square(means - mass @ means / mass.sum())


def driver_of(chosen: Evaluation, all_tried: list[Evaluation], X: Table) -> str | None:
    """The column that drives the choice or, if that is one cluster, a stable split in two."""
    halves = (one for one in all_tried if one.n_clusters == 2 and one.rows is chosen.rows)
    if chosen.n_clusters == 1:
        chosen = next((one for one in halves if one.cluster_stability.min() >= SOLID), chosen)
    return _driving_column(chosen.rows, chosen.labels, X)


def _driving_column(rows: WorkingSet, labels: Array, X: Table) -> str | None:
    """Its name in words, or None. Indicators such as "housing=rent" count for their one column."""
    geometry, between = rows.geometry, variance_between(rows, labels)
    n_columns = geometry.features.shape[1]
    if geometry.points is None or between is None or n_columns < 2:
        return None
    columns, names, where = geometry.points.columns, getattr(X, "columns", None), ""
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
