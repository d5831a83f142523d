"""Saying what given clusters are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from ..utils._labels import read_labels
from ..utils._typing import Array, Table
from ..utils._validation import check_count
from ..utils._warnings import listed
from ._conditions import find_rule, rule_text, try_rule
from ._description_result import ClusterDescription
from ._first_table import first_table
from ._names import MAX_WORDS, name_clusters
from ._outcomes import compare_outcomes, read_outcomes
from ._phrases import contrast, trait_name
from ._traits import Contrasts, Trait, Traits

# A rule chooses among so many of its cluster's strongest traits, and as many of all clusters'.
# From 3 to 20 give equally good rules.
N_CANDIDATES = 10
# The first table of a wider X has only the columns that describe a cluster.
MAX_VARIABLES = 100


def describe_clusters(
    X: Table,
    labels: ArrayLike,
    *,
    feature_names: ArrayLike | None = None,
    n_features: int = 5,
    outcomes: Any = None,
    versus: Any = "rest",
) -> ClusterDescription:
    """Say what sets each cluster apart: a name, its columns, a typical row and a short rule.

    The `effect` of a column is the chance that a row inside the cluster has a larger value than a
    row outside, less the chance of a smaller one. For a category, or for having a gap, that is the
    difference between two shares. A column of categories shows the one that gains most in the
    cluster. The columns of X get no p-values, because the clusters were made to differ in them.
    To test other columns, pass them as `outcomes`.

    Parameters
    ----------
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_columns)
        The table in your own units. It need not be the one that was clustered. Columns are read
        as :class:`TableEncoder` reads them, and identifiers and free text are left out. A table
        without negative values is taken for counts if it is sparse, has 20 or more columns of
        mostly zeros, or has 100 or more of whole numbers that are no ratings. It gets markers:
        the columns that take a larger share of a cluster's counts than of the others'.
    labels : array-like of shape (n_samples,)
        The clusters, with names of any kind. Rows of noise (-1, -2, -3 or missing) are left out.
    feature_names : array-like of shape (n_columns,), default=None
        The columns' names. None takes those of a frame, or "x0", "x1" and so on.
    n_features : int, default=5
        The most columns to give for each cluster. Those without a clear effect are not given.
    outcomes : {DataFrame, Series, dict, array-like} with n_samples rows, default=None
        Columns that had no part in making the clusters, such as later churn: numbers, flags or
        categories, with gaps. One that is also in X is refused. A pandas object is matched to X
        by its index.
    versus : "rest", "nearest" or a label, default="rest"
        What each cluster is set against in `features`, `effects` and the tests of `outcomes`: all
        the other clusters together, the one most like it, or the one with this label. Names and
        rules always set a cluster against the rest.

    Returns
    -------
    ClusterDescription
        The tables `features`, `clusters`, `outcomes` and `table()`, and a `summary()`.

    See Also
    --------
    assess_clustering : Whether the clusters are real.
    ClusterProfileDisplay : The result in one picture.

    Notes
    -----
    It sorts each column once, or only its stored values if X is sparse, and fits one small tree
    for each cluster. With `versus`, it also sorts each pair of clusters. A sparse table is never
    made dense. Half of the rows choose each rule, and the other half measure it. The halves are
    the same in every call.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_stability import describe_clusters
    >>> frame = pd.DataFrame({
    ...     "income": [31_000, 34_000, 36_000, 58_000, 61_000, 75_000],
    ...     "housing": ["rent", "rent", "rent", "own", "own", "rent"],
    ... })
    >>> description = describe_clusters(frame, list("aaabbb"))
    >>> description.clusters["name"].tolist()
    ['low income, housing = rent', 'high income, housing = own']
    >>> description.features["text"][2:].tolist()
    ['median income 61,000 against 34,000', 'housing: 67% own, against 0%']
    """
    n_features = check_count(n_features, "n_features")
    traits = Traits(X, feature_names)
    _, names, codes = read_labels(labels, traits.n_rows, X)
    if not len(traits.sources):
        raise ValueError(
            "No column of X can describe a cluster: each is constant or an identifier."
        )
    tested = [] if outcomes is None else read_outcomes(outcomes, X, traits)
    order = np.random.RandomState(0).permutation(len(codes))
    order = order[codes[order] >= 0]
    members = [order[codes[order] == cluster] for cluster in range(len(names))]
    is_fitted = np.zeros(len(codes), dtype=bool)
    is_fitted[np.concatenate([rows[::2] for rows in members])] = True

    overall = traits.compare(codes, is_fitted)
    telling = np.unique(np.concatenate(_clearest(traits, overall, N_CANDIDATES)))
    opponents = _opponents(versus, names, traits, telling, members)
    found = overall if opponents is None else _in_pairs(traits, codes, opponents)
    shown = _clearest(traits, found, n_features)
    # With nothing to list, a picture still has rows to show.
    pictured = (
        list(dict.fromkeys(np.concatenate(shown))) or list(range(len(traits.sources)))[:n_features]
    )

    own_names = name_clusters(traits, _clearest(traits, overall, MAX_WORDS), overall.effects, codes)
    clusters = {"label": names, "name": np.array(own_names, dtype=object)}
    clusters |= {"size": np.array(list(map(len, members)))}
    clusters |= _rules(traits, overall.half_effects, order, codes, is_fitted)
    if opponents is not None:
        clusters["versus"] = names[opponents]

    is_narrow = len(traits.variables) <= MAX_VARIABLES and not traits.is_counts
    variables = dict.fromkeys(
        (traits.variables if is_narrow else traits.sources[pictured]).tolist()
    )
    traits.prepare(np.array(list(variables)))
    sources, levels = traits.sources[pictured], traits.levels[pictured]
    columns = ((traits.column(v), levels[(sources == v) & (levels >= 0)]) for v in variables)
    return ClusterDescription(
        features=_features(traits, shown, found.effects, names, codes, opponents),
        clusters=clusters,
        traits=np.array([trait_name(traits[place]) for place in pictured], dtype=object),
        effects=found.effects[:, pictured],
        left_out=traits.left_out,
        outcomes=compare_outcomes(tested, codes, names, opponents),
        variables=first_table(columns, tested, names, members, traits.is_counts),
    )


def _strongest(traits: Traits, effects: Array, places: Array) -> Array:
    strengths = np.where(traits.is_marker, effects, np.abs(effects))[places]
    return places[np.argsort(-strengths, kind="stable")]


def _clearest(traits: Traits, found: Contrasts, count: int) -> list[Array]:
    """For each cluster, the best clear trait of each of its best columns."""
    ranked = (
        _strongest(traits, effects, np.flatnonzero(is_clear))
        for effects, is_clear in zip(found.effects, found.is_clear, strict=True)
    )
    return [
        own[np.sort(np.unique(traits.sources[own], return_index=True)[1])[:count]] for own in ranked
    ]


def _opponents(
    versus: Any, names: Array, traits: Traits, telling: Array, members: list[Array]
) -> Array | None:
    """The cluster that each is set against, or None for all the others."""
    keyword = versus if isinstance(versus, str) else None
    if keyword == "rest":
        return None
    if keyword == "nearest":
        traits.prepare(traits.sources[telling])
        distances = np.diag(np.full(len(names), np.inf))
        for values in (traits[place].values() for place in telling):
            values = (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values))
            known = [own[own == own] for own in (values[rows] for rows in members)]
            means = np.array([own.mean() if len(own) else np.nanmean(values) for own in known])
            distances += np.square(means - means[:, None]) / np.nanvar(values)
        return distances.argmin(axis=1)
    places = [place for place, name in enumerate(names.tolist()) if np.array_equal(name, versus)]
    if not places:
        raise ValueError(
            f"versus must be 'rest', 'nearest' or one of the labels "
            f"{listed(map(repr, names.tolist()))}; got {versus!r}."
        )
    return np.full(len(names), places[0])


def _in_pairs(traits: Traits, codes: Array, opponents: Array) -> Contrasts:
    """Each cluster against its opponent. One that is its own has no effects."""
    shape = len(opponents), len(traits.sources)
    found = Contrasts(np.zeros(shape), np.zeros(shape, dtype=bool), np.zeros(shape))
    for cluster, other in enumerate(opponents):
        if cluster != other:
            pair = traits.compare(np.select([codes == cluster, codes == other], [0, 1], -1))
            found.effects[cluster], found.is_clear[cluster] = pair.effects[0], pair.is_clear[0]
    return found


def _features(
    traits: Traits,
    shown: list[Array],
    effects: Array,
    names: Array,
    codes: Array,
    opponents: Array | None,
) -> dict[str, Array]:
    rows = []
    for cluster, own in enumerate(shown):
        is_outside = codes != cluster if opponents is None else codes == opponents[cluster]
        sides = [np.flatnonzero(codes == cluster), np.flatnonzero(is_outside & (codes >= 0))]
        for place in own:
            trait = traits[place]
            shares = [np.mean(trait.values(side) != 0) for side in sides]
            row = trait.column.name, *contrast(trait, sides, traits.is_counts), trait_name(trait)
            rows.append((*row, effects[cluster, place], *shares))
    feature, inside, outside, text, trait_names, *numbers = _as_columns(rows, 8)
    effect, *shares = (column.astype(float) for column in numbers)
    return {
        "cluster": names.repeat(list(map(len, shown))),
        "feature": feature,
        "effect": effect,
        "inside": inside,
        "outside": outside,
        **({"share_inside": shares[0], "share_outside": shares[1]} if traits.is_counts else {}),
        "text": text,
        "trait": trait_names,
    }


def _rules(
    traits: Traits, effects: Array, order: Array, codes: Array, is_fitted: Array
) -> dict[str, Array]:
    """The `effects` are those in the fitted half alone, or luck would pass for precision."""
    each = np.arange(len(traits.sources))
    # A cluster that lies between two others has no effect on the very column that defines it.
    shared = _strongest(traits, np.abs(effects).max(axis=0), each)[:N_CANDIDATES]
    candidates = [_strongest(traits, own, each)[:N_CANDIDATES] for own in effects]
    traits.prepare(traits.sources[np.concatenate([shared, *candidates])])
    rows = []
    for cluster, own in enumerate(candidates):
        inside, outside = order[codes[order] == cluster], order[codes[order] != cluster]
        usable = [traits[place] for place in dict.fromkeys([*own, *shared])]
        rule = find_rule(usable, inside[is_fitted[inside]], outside[is_fitted[outside]])
        scores = try_rule(rule, usable, inside[~is_fitted[inside]], outside[~is_fitted[outside]])
        telling = usable[: len(own)] if traits.is_counts else usable
        exemplar = _exemplar(telling, np.sort(inside), traits.is_counts)
        rows.append((exemplar, rule_text(rule, usable), *scores))
    exemplars, rules, precision, recall = _as_columns(rows, 4)
    return {
        "exemplar": exemplars.astype(int),
        "rule": rules,
        "rule_precision": precision.astype(float),
        "rule_recall": recall.astype(float),
    }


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


def _as_columns(rows: list[Any], count: int) -> list[Array]:
    return [np.fromiter((row[place] for row in rows), object, len(rows)) for place in range(count)]
