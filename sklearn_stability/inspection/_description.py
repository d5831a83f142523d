"""Saying what given clusters are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from ..utils._labels import read_labels
from ..utils._typing import Array, Table
from ..utils._validation import check_count
from ._conditions import find_rule, rule_text, try_rule
from ._description_result import ClusterDescription
from ._phrases import contrast, trait_name
from ._traits import Trait, read_traits

# A rule chooses among so many of its cluster's strongest traits, and as many of all clusters'.
# From 3 to 20 give equally good rules.
N_CANDIDATES = 10


def describe_clusters(
    X: Table, labels: ArrayLike, *, feature_names: ArrayLike | None = None, n_features: int = 5
) -> ClusterDescription:
    """Say what sets each cluster apart: its columns, a typical row and a short rule.

    Each cluster is compared with all the others together. The `effect` of a column is the chance
    that a row inside has a larger value than a row outside, less the chance of a smaller one. For
    a category, or for having a gap, that is the difference between two shares. A column of
    categories shows the one that gains most in the cluster. There are no p-values, because the
    clusters were made to differ.

    Parameters
    ----------
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_columns)
        The table in your own units. It need not be the one that was clustered. Columns are read
        as :class:`TableEncoder` reads them, and identifiers and free text are left out. A sparse
        table, or one of 20 or more columns with mostly zeros and nothing below, is taken for
        counts. It gets markers: the columns that are highest in each cluster.
    labels : array-like of shape (n_samples,)
        The clusters, with names of any kind. Rows of noise (-1, -2, -3 or missing) are left out.
    feature_names : array-like of shape (n_columns,), default=None
        The columns' names. None takes those of a frame, or "x0", "x1" and so on.
    n_features : int, default=5
        How many columns to give for each cluster, if X has so many.

    Returns
    -------
    ClusterDescription
        The tables `features` and `clusters`, and a `summary()`.

    See Also
    --------
    assess_clustering : Whether the clusters are real.
    ClusterProfileDisplay : The result in one picture.

    Notes
    -----
    It sorts each column twice, or only its stored values if X is sparse, and fits one small tree
    for each cluster. A sparse table is never made dense. Half of the rows choose each rule, and
    the other half measure it. The halves are the same in every call.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_stability import describe_clusters
    >>> frame = pd.DataFrame({
    ...     "income": [31_000, 34_000, 36_000, 58_000, 61_000, 75_000],
    ...     "housing": ["rent", "rent", "rent", "own", "own", "rent"],
    ... })
    >>> describe_clusters(frame, list("aaabbb")).features["text"][2:].tolist()
    ['median income 61,000 against 34,000', 'housing: 67% own, against 0%']
    """
    n_features = check_count(n_features, "n_features")
    traits, left_out = read_traits(X, feature_names)
    _, names, codes = read_labels(labels, traits.n_rows, X)
    if not len(traits.sources):
        raise ValueError(
            "No column of X can describe a cluster: each is constant or an identifier."
        )
    order = np.random.RandomState(0).permutation(len(codes))
    order = order[codes[order] >= 0]
    members = [order[codes[order] == cluster] for cluster in range(len(names))]
    is_fitted = np.zeros(len(codes), dtype=bool)
    is_fitted[np.concatenate([rows[::2] for rows in members])] = True

    # The rules' candidates come from the fitted half alone, or luck would pass for precision.
    groupings = np.array([codes, np.where(is_fitted, codes, -1)])
    sizes = np.array([np.bincount(groups[groups >= 0]) for groups in groupings])
    effects, fitted_effects = traits.effects(groupings, sizes)

    def strongest(effects: Array, sources: Array, count: int) -> Array:
        """The best trait of each of the best sources."""
        ranked = np.argsort(-np.where(traits.is_marker, effects, np.abs(effects)), kind="stable")
        return ranked[np.sort(np.unique(sources[ranked], return_index=True)[1])[:count]]

    shown = np.array([strongest(own, traits.sources, n_features) for own in effects])
    each = np.arange(len(traits.sources))
    # A cluster that lies between two others has no effect on the very column that defines it.
    shared = strongest(np.abs(fitted_effects).max(axis=0), each, N_CANDIDATES)
    candidates = np.array([strongest(own, each, N_CANDIDATES) for own in fitted_effects])
    read = traits.reader(np.concatenate([shown.ravel(), shared, candidates.ravel()]))

    features, clusters = [], []
    for cluster, inside in enumerate(members):
        outside = order[codes[order] != cluster]
        for trait in map(read, shown[cluster]):
            typical = contrast(trait, [inside, outside], traits.is_counts)
            features.append((trait.column.name, *typical, trait_name(trait)))
        usable = list(map(read, dict.fromkeys([*candidates[cluster], *shared])))
        rule = find_rule(usable, inside[is_fitted[inside]], outside[is_fitted[outside]])
        scores = try_rule(rule, usable, inside[~is_fitted[inside]], outside[~is_fitted[outside]])
        telling = usable[: candidates.shape[1]] if traits.is_counts else usable
        exemplar = _exemplar(telling, np.sort(inside), traits.is_counts)
        clusters.append((exemplar, rule_text(rule, usable), *scores))

    feature, within, beyond, text, trait_names = _as_columns(features)
    exemplars, rules, precision, recall = _as_columns(clusters)
    first = np.sort(np.unique(shown, return_index=True)[1])
    return ClusterDescription(
        features={
            "cluster": names.repeat(shown.shape[1]),
            "feature": feature,
            "effect": np.take_along_axis(effects, shown, axis=1).ravel(),
            "inside": within,
            "outside": beyond,
            "text": text,
            "trait": trait_names,
        },
        clusters={
            "label": names,
            "size": sizes[0],
            "exemplar": exemplars.astype(int),
            "rule": rules,
            "rule_precision": precision.astype(float),
            "rule_recall": recall.astype(float),
        },
        traits=trait_names[first],
        effects=effects[:, shown.ravel()[first]],
        left_out=left_out,
    )


def _exemplar(traits: list[Trait], rows: Array, is_counts: bool) -> int:
    """The row whose ranks within the cluster are nearest to the middle.

    A gap is as far off as an extreme. So is a missing marker, or an empty row would be typical.
    """
    distances = np.zeros(len(rows))
    for trait in traits:
        values = trait.values(rows)
        is_present = values != 0 if is_counts else ~np.isnan(values)
        ranks = (rankdata(values[is_present]) - 1 / 2) / max(is_present.sum(), 1)
        distances[is_present] += np.square(ranks - 1 / 2)
        distances[~is_present] += is_present.mean() / 4
    return int(rows[distances.argmin()])


def _as_columns(rows: list[Any]) -> list[Array]:
    return [np.fromiter(column, object, len(rows)) for column in zip(*rows, strict=True)]
