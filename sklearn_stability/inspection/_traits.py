"""What a cluster can be known by: a column's values, one of its categories, or its gaps."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn.utils import check_array

from ..preprocessing._columns import (
    Column,
    Columns,
    as_table,
    cache_slices,
    column_names,
    stored_columns,
)
from ..preprocessing._kinds import read_kinds
from ..utils._typing import Array, Table
from ._counts import are_dense_counts, are_sparse_counts, enrichment, row_divisors
from ._ranks import Leads, dense_leads, flag_leads, joined, sparse_leads

# In place of a level: a column's gaps, and its values.
GAP, VALUES = -1, -2
# A column with gaps must have this many values on each side, or values for half of that side.
MIN_PRESENT = 10
# A smaller effect is negligible however many rows show it. A larger one counts even in a few rows.
NEGLIGIBLE, DECISIVE = 0.1, 0.9
# Of the traits that are listed for a cluster, this share may be there by chance.
FALSE_TRAITS = 0.01
# In fewer rows chance could explain anything, so all effects are taken as they are.
MIN_ROWS_TO_DOUBT = 20


@dataclass
class Trait:
    """A column's `VALUES`, or whether a row has a `GAP` or the given level."""

    column: Column
    level: int = VALUES

    def values(self, rows: Array | slice = slice(None)) -> Array:
        values = self.column.values[rows]
        if self.level == VALUES:
            return values
        if self.level == GAP:
            return np.isnan(values).astype(float)
        return np.where(np.isnan(values), np.nan, values == self.level)


class Contrasts(NamedTuple):
    """Arrays of shape (n_clusters, n_traits). A trait `is_clear` if its effect is worth listing."""

    effects: Array
    is_clear: Array
    half_effects: Array


class Traits:
    """The traits of a table. `sources` are their columns' places, and `levels` as in a `Trait`.

    A trait that `is_marker` describes a cluster only by being high: people say what a cluster has.
    """

    def __init__(self, X: Table, feature_names: Any) -> None:
        is_sparse = sparse.issparse(X)
        table = check_array(X, accept_sparse="csr") if is_sparse else as_table(X)
        own_names, self.n_rows = column_names(table), table.shape[0]
        names = own_names if feature_names is None else np.asarray(feature_names, object).tolist()
        if np.shape(names)[:1] != table.shape[1:]:
            raise ValueError(
                f"feature_names must name each of the {table.shape[1]} columns of X; got shape "
                f"{np.shape(names)}."
            )
        self.has_names = feature_names is not None or hasattr(table, "columns")
        self.left_out: list[Any] = []
        self.names, self._sparse = names, table if is_sparse else None
        if is_sparse:
            self.variables = self._ranked = self.sources = np.arange(len(names))
            self.levels = np.full(len(names), VALUES)
            self.is_counts = are_sparse_counts(table)
            self.is_marker = np.full(len(names), self.is_counts)
        else:
            self._columns = stored_columns(table, own_names, {}, in_utc=False)
            read_kinds(self._columns, {}, is_frame=not isinstance(table, np.ndarray))
            self._columns.names = names
            self._find_traits(self._columns)
        self._divisors = np.ones(self.n_rows)
        if self.is_counts:
            self._counts = table if is_sparse else self._columns.values[self._ranked].T
            self._totals = np.asarray(self._counts.sum(axis=1), dtype=float).ravel()
            self._divisors = row_divisors(self._counts, self._totals)

    def __getitem__(self, place: int) -> Trait:
        column, level = self.column(self.sources[place]), self.levels[place]
        is_flag = column.kind == "boolean" and level != GAP
        return (
            Trait(replace(column, levels=["False", "True"]), 1) if is_flag else Trait(column, level)
        )

    def column(self, source: int) -> Column:
        if self._sparse is None:
            return self._columns[source]
        values = self._some[:, [np.searchsorted(self._prepared, source)]].toarray()[:, 0]
        return Column(self.names[source], "number", values.astype(float))

    def prepare(self, sources: Array) -> None:
        """Say which columns will be read. One pass over a sparse table then finds them all."""
        if self._sparse is not None:
            self._prepared = np.unique(sources)
            self._some = self._sparse[:, self._prepared].tocsc()

    def at_rows(self, rows: Array) -> Array:
        """An array with a row for each of the `variables`."""
        if self._sparse is None:
            return self._columns.values[np.ix_(self.variables, rows)]
        return self._sparse[rows].toarray().T.astype(float)

    def compare(self, codes: Array, is_half: Array | bool = False) -> Contrasts:
        """Each cluster against the others, and the same in one half. Rows of -1 do not count."""
        k, rows = codes.max() + 1, np.flatnonzero(codes >= 0)
        sums, counts, *powers = self._leads(rows, (codes + k * is_half)[rows], 2 * k)
        whole = Leads(sums[:, :k] + sums[:, k:], counts[:, :k] + counts[:, k:], *powers)
        half = Leads(sums[:, k:], counts[:, k:], *powers)
        sizes = np.bincount(codes[rows], minlength=k)
        is_known = whole.counts >= np.minimum(MIN_PRESENT, sizes / 2)
        n_outside = whole.counts.sum(axis=1)[:, None] - whole.counts
        is_known &= n_outside >= np.minimum(MIN_PRESENT, (len(rows) - sizes) / 2)
        effects = np.where(is_known, whole.effects(), 0).T
        strengths = np.where(self.is_marker, effects, np.abs(effects))
        if self.is_counts:
            is_enriched, p_values = enrichment(self._counts, self._totals, codes)
            is_large = is_enriched & (effects > 0)
        else:
            is_large, p_values = strengths >= NEGLIGIBLE, whole.p_values().T
        is_clear = is_large & beyond_chance(strengths, p_values, len(rows))
        return Contrasts(effects, is_clear, np.where(is_known, half.effects(), 0).T)

    def _find_traits(self, columns: Columns) -> None:
        identifiers, categories = map(columns.places_of, ("identifier", "category"))
        self.left_out = [columns.names[place] for place in identifiers]
        self.variables = np.setdiff1d(np.arange(len(columns.names)), identifiers)
        low, high = columns.ranges
        n_gaps = np.count_nonzero(np.isnan(columns.values), axis=1)
        self._ranked = np.setdiff1d(self.variables[(low < high)[self.variables]], categories)
        self._with_gaps = self.variables[(n_gaps % self.n_rows > 0)[self.variables]]
        self._shared_levels = {
            place: np.flatnonzero(columns[place].counts() > 1)
            for place in categories
            if low[place] < high[place]
        }
        parts: list[Any] = [
            (self._ranked, VALUES),
            (self._with_gaps, GAP),
            *self._shared_levels.items(),
        ]
        self.sources, self.levels = np.hstack([np.broadcast_arrays(*part) for part in parts])
        is_plain = (columns.kinds == "number") & (low >= 0) & (n_gaps == 0)
        self.is_counts = bool(is_plain[self.variables].all()) and are_dense_counts(
            columns.values, self.variables, high
        )
        self.is_marker = (self.levels >= 0) | self.is_counts

    def _leads(self, rows: Array, groups: Array, k: int) -> Leads:
        if self._sparse is not None:
            return sparse_leads(self._sparse, rows, groups, k, self._divisors[rows])
        values, parts = self._columns.values, []
        some: Any = rows if len(rows) < self.n_rows else slice(None)
        for batch in cache_slices(len(self._ranked), len(rows)):
            block = values[self._ranked[batch]][:, some]
            parts.append(
                dense_leads(block / self._divisors[some] if self.is_counts else block, groups, k)
            )
        sizes = np.bincount(groups, minlength=k)
        for batch in cache_slices(len(self._with_gaps), len(rows)):
            trait, row = np.nonzero(np.isnan(block := values[self._with_gaps[batch]][:, some]))
            hits = np.bincount(trait * k + groups[row], minlength=len(block) * k).reshape(-1, k)
            parts.append(flag_leads(hits, np.tile(sizes, (len(hits), 1))))
        for place, levels in self._shared_levels.items():
            cells = values[place, some] * k + groups
            n_cells = len(self._columns.levels[place]) * k
            hits = np.bincount(cells[cells == cells].astype(np.intp), minlength=n_cells).reshape(
                -1, k
            )
            parts.append(flag_leads(hits[levels], np.tile(hits.sum(axis=0), (len(levels), 1))))
        return joined(parts)


def beyond_chance(strengths: Array, p_values: Array, n_rows: int) -> Array:
    """For each cluster and trait, whether the effect is no mere accident of the sample."""
    is_found = stats.false_discovery_control(p_values, axis=1) <= FALSE_TRAITS
    return is_found | (strengths >= DECISIVE) | (n_rows < MIN_ROWS_TO_DOUBT)
