"""Labelings: reading those of users, matching clusters, and numbering them by size."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ._typing import Array, Table
from ._validation import check_sample_weight

# DBSCAN marks noise with -1. HDBSCAN adds -2 for infinite rows, and -3 for rows with gaps.
NOISE = (-1, -2, -3)
# Labels that went through a text file, or through `astype(str)`, keep those marks as text.
NOISE_AS_TEXT = {*map(str, NOISE), *(f"{mark}.0" for mark in NOISE), "nan", "<NA>"}


def switched_mass(
    labels_a: ArrayLike, labels_b: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Share of rows that change cluster, under the best matching of labels.

    Parameters
    ----------
    labels_a : array-like of shape (n_samples,)
        One labeling. Labels may be any numbers or strings; -1 is a label like any other.
    labels_b : array-like of shape (n_samples,)
        Another labeling of the same rows, with any number of clusters.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weight of each row. None weighs all rows equally.

    Returns
    -------
    float
        A distance in [0, 1), which is 0 when the two partitions are the same.

    Notes
    -----
    The cost is one sort of each labeling, plus at most O(k^3) to match k labels.

    Examples
    --------
    >>> from sklearn_stability import switched_mass
    >>> switched_mass([0, 0, 1, 1], ["b", "b", "b", "a"])
    0.25
    """
    a, b = encode_labels(labels_a, "labels_a"), encode_labels(labels_b, "labels_b")
    if len(a) != len(b):
        raise ValueError(f"labels_a and labels_b differ in length: {len(a)} and {len(b)}.")
    weight = check_sample_weight(sample_weight, len(a))
    weight = weight / weight.max()
    table = sparse.csr_matrix((weight, (a, b)))
    # Each row gets a spare column, so a full matching exists. Adding 1 keeps edges non-zero.
    table.data += 1
    padded = sparse.hstack([table, sparse.identity(table.shape[0])], format="csr")
    partner = min_weight_full_bipartite_matching(padded, maximize=True)[1]
    return float(weight[partner[a] != b].sum() / weight.sum())


def match_tables(tables: Array) -> tuple[Array, Array]:
    """For each row of each square table, its column under the best matching, and that cell."""
    partners = tables.argmax(axis=2)
    # Where no two rows want the same column, nothing is left to solve.
    for at in np.flatnonzero(~np.diff(np.sort(partners), axis=1).all(axis=1)):
        partners[at] = linear_sum_assignment(tables[at], maximize=True)[1]
    return partners, np.take_along_axis(tables, partners[:, :, None], axis=2)[:, :, 0]


def order_by_size(labels: Array, n_clusters: int, weight: Array | None = None) -> Array:
    """Cluster ids by falling size, and by first row among equals.

    `np.argsort(order)[labels]` renumbers the labels, and `centres[order]` follows them.
    """
    first_row = np.full(n_clusters, len(labels))
    np.minimum.at(first_row, labels, np.arange(len(labels)))
    return np.lexsort((first_row, -np.bincount(labels, weight, minlength=n_clusters)))


def encode_labels(labels: ArrayLike, name: str) -> Array:
    """Any numbers or strings as 0, 1, ..., in their sorted order."""
    values = np.asarray(labels)
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"{name} must be 1-D and not empty; got shape {values.shape}.")
    try:
        distinct, codes = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise TypeError(f"{name} has missing labels, or mixes types: {error}.") from error
    # Among texts, NumPy turns a NaN into one more text.
    has_gap = isinstance(labels, list | tuple) and any(label != label for label in labels)
    if has_gap or (distinct != distinct).any():
        raise ValueError(f"{name} contains NaN, which is not a label.")
    return codes.astype(np.int32)


def encode_clusters(labels: Array) -> Array:
    """A clusterer's labels as 0, 1, ..., with negative ones, which mean noise, as -1."""
    distinct, codes = np.unique(labels, return_inverse=True)
    n_negative = np.count_nonzero(distinct < 0) if distinct.dtype.kind in "if" else 0
    return np.maximum(codes - n_negative, -1).astype(np.int32)


def by_size(labels: Array, weight: Array | None = None) -> Array:
    """The same clusters, numbered by falling size. Noise stays -1."""
    is_member = labels >= 0
    weight = None if weight is None else weight[is_member]
    order = order_by_size(labels[is_member], int(labels.max()) + 1, weight)
    return np.append(np.argsort(order), -1).astype(labels.dtype)[labels]


def cut_tree(children: Array, k: int) -> Array:
    """For each leaf, the top of its branch once the last k - 1 mergers are undone."""
    n_leaves = len(children) + 1
    top = np.arange(2 * n_leaves - k)
    top[children[: n_leaves - k]] = top[n_leaves:, None]
    while (top != top[top]).any():
        top = top[top]
    return top[:n_leaves]


def adjusted_rand_index(rows: Any, columns: Any, cells: Any, weight: Array) -> Array:
    """From a table's sums of squares: of its rows' totals, its columns' totals, and its cells.

    Unlike scikit-learn's, it takes a `weight` for each row of the data, and many tables at once.
    """
    rows, columns, cells = (squares - weight @ weight for squares in (rows, columns, cells))
    chance = rows * columns / max(weight.sum() ** 2 - weight @ weight, 1e-300)
    room = (rows + columns) / 2 - chance
    return np.where(room > 0, (cells - chance) / np.where(room > 0, room, 1), 0)


def read_labels(labels: Any, n_rows: int, X: Table = None) -> tuple[Array, Array, Array]:
    """The labels as an array, the clusters' names, and each row's number, which is -1 for noise.

    They follow the rows of X, and the names are sorted unless their type declares an order.
    """
    labels = aligned(labels, X, "labels")
    series, declared = nw.from_native(labels, series_only=True, pass_through=True), list[Any]()
    if isinstance(series, nw.Series):
        declared = list(series.dtype.categories) if isinstance(series.dtype, nw.Enum) else []
        if series.dtype.is_integer() and series.null_count():  # floats would join large ones
            labels = series.to_list()
    elif getattr(labels, "ordered", False):
        declared = list(labels.categories)
    is_listed = isinstance(labels, list | tuple)
    values = np.fromiter(labels, object, len(labels)) if is_listed else np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(
            f"labels must have one entry for each of the {n_rows} rows of X; got shape "
            f"{values.shape}."
        )
    if values.dtype == object:
        distinct = [name for name in dict.fromkeys(values) if not _is_noise(name)]
        with suppress(TypeError):  # names of mixed kinds stay in the order of their first rows
            distinct = sorted(distinct)
        number = {name: place for place, name in enumerate(distinct)}
        names = np.fromiter(distinct, object, len(distinct))
        codes = np.array([number.get(name, -1) for name in values])
    else:
        names, codes = np.unique(values, return_inverse=True)
        is_name = np.array([not _is_noise(name) for name in names.tolist()], dtype=bool)
        names, codes = names[is_name], np.where(is_name, np.cumsum(is_name) - 1, -1)[codes]
    if not len(names):
        raise ValueError("Every label is noise (-1, -2, -3 or missing), so there is no cluster.")
    if declared:
        rank = {name: place for place, name in enumerate(declared)}
        order = np.argsort([rank[name] for name in names.tolist()])
        names, codes = names[order], np.append(np.argsort(order), -1)[codes]
    return values, names, codes


def aligned(values: Any, X: Table, name: str) -> Any:
    """A pandas object in the order of the index of X. Anything else goes by position."""
    both = [nw.from_native(one, pass_through=True, allow_series=True) for one in (values, X)]
    if not all(isinstance(one, nw.Series | nw.DataFrame) for one in both):
        return values
    own, wanted = map(nw.maybe_get_index, both)
    if own is None or wanted is None or own.equals(wanted) or len(own) != len(wanted):
        return values
    if own.is_unique and wanted.is_unique and own.isin(wanted).all():
        return values.loc[wanted]
    raise ValueError(
        f"The index of {name} does not match that of X, so their rows cannot be aligned. If they "
        f"are in the same order, pass {name}.to_numpy(), or give both the same index."
    )


def _is_noise(name: Any) -> bool:
    # pandas' own missing value is neither equal nor unequal to itself.
    if name is None or str(name == name) != "True":
        return True
    return name.strip() in NOISE_AS_TEXT if isinstance(name, str) else name in NOISE


def named_columns(table: Table, argument: str, n_rows: int | None = None) -> dict[str, list[Any]]:
    """The columns of a frame, a mapping or an array, with each value as the user gave it."""
    frame = nw.from_native(table, pass_through=True, allow_series=True)
    if isinstance(frame, nw.Series):
        table = {frame.name or "": frame.to_list()}
    elif isinstance(frame, nw.DataFrame):
        table = frame.to_dict(as_series=False)
    elif not isinstance(table, Mapping):
        array = np.asarray(table, dtype=getattr(table, "dtype", object))
        if array.ndim not in (1, 2):
            raise ValueError(f"{argument} must be a table of rows and columns; got {table!r:.60}.")
        table = {"": array} if array.ndim == 1 else {f"x{n}": x for n, x in enumerate(array.T)}
    columns = {str(name): list(values) for name, values in table.items()}
    lengths = sorted({len(values) for values in columns.values()})
    if len(lengths) != 1 or lengths[0] != (n_rows or max(lengths[0], 1)):
        wanted = "equally long columns" if n_rows is None else f"columns of {n_rows} rows, as X had"
        raise ValueError(f"{argument} must have one or more {wanted}; got the lengths {lengths}.")
    return columns
