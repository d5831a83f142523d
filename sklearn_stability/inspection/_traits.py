"""What a cluster can be known by: a column's values, one of its categories, or its gaps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, gen_even_slices

from ..preprocessing._columns import Column, as_table, column_names, read_columns
from ..utils._typing import Array, Matrix, Table

# A dense table of mostly zeros is one of counts, and not a few flags, from this many columns on.
MIN_COUNT_COLUMNS = 20
# A sparse table is copied into columns in this many parts, one at a time.
N_PARTS = 8
GAP = -1
# A column with gaps must have this many values on each side, or values for half of that side.
MIN_PRESENT = 10


@dataclass
class Trait:
    """A column's values or, if `level` is given, whether a row has that level or a `GAP`."""

    column: Column
    level: int | None = None

    def values(self, rows: Array | slice = slice(None)) -> Array:
        values = self.column.values[rows]
        if self.level is None:
            return values
        if self.level == GAP:
            return np.isnan(values).astype(float)
        return np.where(np.isnan(values), np.nan, values == self.level)


class FrameTraits:
    """The traits of columns of any kind. `sources` number the column of each.

    A trait that `is_marker` describes a cluster only by being high: people say what a cluster has.
    """

    is_counts = False

    def __init__(self, columns: list[Column], n_rows: int) -> None:
        found = [(place, trait) for place, c in enumerate(columns) for trait in _traits_of(c)]
        self.sources, self.n_rows = np.array([place for place, _ in found], dtype=int), n_rows
        self._traits = [trait for _, trait in found]
        self.is_marker = np.array(
            [trait.column.kind == "category" and trait.level != GAP for trait in self._traits]
        )

    def effects(self, groupings: Array, sizes: Array) -> Array:
        """An array of shape (n_groupings, n_clusters, n_traits)."""
        effects = np.zeros((*sizes.shape, len(self.sources)))
        for place, trait in enumerate(self._traits):
            values = trait.values()
            effects[..., place] = [
                rank_effects(values, *g) for g in zip(groupings, sizes, strict=True)
            ]
        return effects

    def reader(self, wanted: Array) -> Callable[[int], Trait]:
        """A function from each of the `wanted` places to its trait."""
        return self._traits.__getitem__


class CountTraits:
    """The same for a sparse table, of which each column is one trait."""

    is_counts = True

    def __init__(self, X: Matrix, names: list[Any]) -> None:
        self._X, self._names = X, names
        self.sources, self.n_rows = np.arange(X.shape[1]), X.shape[0]
        self.is_marker = np.ones(X.shape[1], dtype=bool)

    def effects(self, groupings: Array, sizes: Array) -> Array:
        effects = np.zeros((*sizes.shape, len(self.sources)))
        for columns in gen_even_slices(len(self.sources), N_PARTS):
            part = self._X[:, columns].tocsc(copy=self._X.format == "csc")
            part.sum_duplicates()
            for place in np.flatnonzero(np.diff(part.indptr)):
                stored = slice(*part.indptr[place : place + 2])
                values, groups = part.data[stored].astype(float), groupings[:, part.indices[stored]]
                effects[..., columns.start + place] = [
                    rank_effects(values, *g) for g in zip(groups, sizes, strict=True)
                ]
        return effects

    def reader(self, wanted: Array) -> Callable[[int], Trait]:
        wanted = np.unique(wanted)
        some = self._X[:, wanted].tocsc()

        def read(place: int) -> Trait:
            values = some[:, [np.searchsorted(wanted, place)]].toarray()[:, 0].astype(float)
            return Trait(Column(self._names[place], "number", values))

        return read


def read_traits(X: Table, feature_names: Any) -> tuple[FrameTraits | CountTraits, list[Any]]:
    """The traits of a table, and the names of the columns that are identifiers or free text."""
    is_sparse = sparse.issparse(X)
    table = check_array(X, accept_sparse=("csr", "csc")) if is_sparse else as_table(X)
    names = (
        column_names(table) if feature_names is None else np.asarray(feature_names, object).tolist()
    )
    if np.shape(names)[:1] != table.shape[1:]:
        raise ValueError(
            f"feature_names must name each of the {table.shape[1]} columns of X; got shape "
            f"{np.shape(names)}."
        )
    if is_sparse:
        return CountTraits(table, names), []
    read = zip(read_columns(table, column_names(table)), names, strict=True)
    columns = [replace(column, name=name) for column, name in read]
    left_out = [column.name for column in columns if column.kind == "identifier"]
    columns = [column for column in columns if column.kind != "identifier"]
    if _are_counts(columns):
        counts = sparse.csr_matrix([column.values for column in columns]).T
        return CountTraits(counts, [column.name for column in columns]), left_out
    return FrameTraits(columns, len(table)), left_out


def _are_counts(columns: list[Column]) -> bool:
    return (
        len(columns) >= MIN_COUNT_COLUMNS
        and all(column.kind == "number" and column.values.min() >= 0 for column in columns)
        and bool(np.mean([np.mean(column.values == 0) for column in columns]) > 1 / 2)
    )


def _traits_of(column: Column) -> Iterator[Trait]:
    present = column.present
    if len(present) and present.min() < present.max():
        if column.kind == "category":
            yield from (Trait(column, level) for level in column.common_levels())
        elif column.kind == "boolean":
            yield Trait(replace(column, levels=["False", "True"]), 1)
        else:
            yield Trait(column)
    if 0 < len(present) < len(column.values):
        yield Trait(column, GAP)


def rank_effects(values: Array, groups: Array, sizes: Array) -> Array:
    """For each cluster, the chance that a row inside exceeds one outside, less the reverse.

    `groups` are the clusters of `values`, with -1 for rows that do not count. `sizes` count all
    rows of each cluster, and those that are not listed have the value 0.
    """
    k, is_counted, is_gap = len(sizes), groups >= 0, np.isnan(values)
    inside = sizes - np.bincount(groups[is_counted & is_gap], minlength=k)
    outside = inside.sum() - inside
    is_listed = is_counted & ~is_gap & (values != 0)
    values, groups = values[is_listed], groups[is_listed]
    distinct, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    # A value's lead is the number of rows below it, less the number above.
    signs, n_zeros = np.sign(distinct), inside.sum() - len(values)
    leads, lead_of_zero = (
        2 * counts.cumsum() - counts - len(values) + n_zeros * signs,
        -signs @ counts,
    )
    totals = np.bincount(groups, (leads - lead_of_zero)[place], k) + inside * lead_of_zero
    needed = np.minimum(MIN_PRESENT, np.array([sizes, sizes.sum() - sizes]) / 2)
    is_known = (inside >= needed[0]) & (outside >= needed[1])
    return np.where(is_known, totals / np.maximum(inside * outside, 1), 0)
