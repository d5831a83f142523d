"""The columns of a table as they are stored, with all their values in one matrix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import time, timedelta
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from ..utils._typing import Array, Table
from ._text import as_level, parse_text, spelling

# Larger numbers stand for infinity, and their differences would overflow.
LARGEST = 1e300
# So many values fit in a processor's cache.
CELLS_PER_BATCH = 2**17


@dataclass
class Column:
    """`kind` is "number", "boolean", "date", "duration", "ordered", "category" or "identifier".

    Text has the kind "text" until it is read. `values` are floats, with NaN for gaps and
    infinities. Dates and durations are in days. If it has `levels`, values are places in them.
    """

    name: Any
    kind: str
    values: Array
    levels: list[str] = field(default_factory=list)

    @property
    def present(self) -> Array:
        return self.values[~np.isnan(self.values)]

    def holds_only_0_and_1(self) -> bool:
        return not np.any((self.values != 0) & (self.values != 1) & (self.values == self.values))

    def counts(self) -> Array:
        """The number of rows of each level."""
        return np.bincount(self.present.astype(np.intp), minlength=len(self.levels))

    def lookup(self, of_levels: Any) -> Array:
        """For each row, the entry of its level, or NaN."""
        places = np.nan_to_num(self.values, nan=-1).astype(np.intp)
        return np.append(of_levels, [np.nan])[places]

    def keeping(self, is_kept: Sequence[bool]) -> "Column":
        """The column with gaps in place of its other levels."""
        if all(is_kept):
            return self
        places = np.where(is_kept, np.cumsum(is_kept) - 1, np.nan)
        levels = [level for level, keep in zip(self.levels, is_kept, strict=True) if keep]
        return replace(self, values=self.lookup(places), levels=levels)


@dataclass
class Columns:
    """Many of them. `values` has a row for each, and is never the caller's array.

    `ranges` holds the least value of each column and the greatest, or NaN.
    """

    names: list[Any]
    kinds: Array
    values: Array
    ranges: Array
    levels: dict[int, list[str]]

    def __getitem__(self, place: int) -> Column:
        levels = self.levels.get(place, [])
        return Column(self.names[place], self.kinds[place], self.values[place], levels)

    def __setitem__(self, place: int, column: Column) -> None:
        self.kinds[place], self.values[place] = column.kind, column.values
        self.levels[place], self.ranges[:, place] = column.levels, _ranges(column.values)

    def places_of(self, *kinds: str) -> list[int]:
        return [place for place, kind in enumerate(self.kinds.tolist()) if kind in kinds]


def cache_slices(count: int, n_cells_each: int) -> list[slice]:
    """Slices of so many rows or columns that each is worked on within the cache."""
    step = max(CELLS_PER_BATCH // max(n_cells_each, 1), 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def as_table(X: Table) -> Table:
    """A frame as narwhals wraps it, or else a 2-D array."""
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect its rows first.")
    if not isinstance(frame, nw.DataFrame):
        array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        if np.ma.is_masked(X):
            return np.where(X.mask, np.nan, array)
        return array
    if not min(frame.shape):
        raise ValueError(f"X needs at least one row and one column; got shape {frame.shape}.")
    return frame


def column_names(table: Table) -> list[Any]:
    """A frame's own names, or "x0", "x1" and so on."""
    return list(getattr(table, "columns", None) or (f"x{n}" for n in range(table.shape[1])))


def stored_columns(
    table: Table, names: list[Any], missing: Mapping[int, list[Any]], *, in_utc: bool = True
) -> Columns:
    """The result of `as_table` by its types alone, with gaps for each column's `missing` values.

    Unless `in_utc`, dates with a time zone are read as the clock there showed them.
    """
    kinds = np.full(len(names), "number", dtype=object)
    columns = Columns(names, kinds, np.empty(table.shape[::-1]), np.empty((2, len(names))), {})
    for places, block in _blocks(table):
        if block is not None and block.dtype.kind in "biuf":
            kinds[places] = "boolean" if block.dtype == bool else "number"
            for batch in cache_slices(len(block), len(places) // 16):
                columns.values[places, batch] = block[batch].T
            continue
        for place in places.tolist():
            columns[place] = _stored(names[place], table[:, place], in_utc)
    for batch in cache_slices(*columns.values.shape):
        columns.ranges[:, batch] = _ranges(columns.values[batch])
    for place in np.flatnonzero(np.any(np.abs(columns.ranges) > LARGEST, axis=0)):
        columns.values[place, np.abs(columns.values[place]) > LARGEST] = np.nan
        columns.ranges[:, place] = _ranges(columns.values[place])
    for place, codes in missing.items():
        columns[place] = _without(columns[place], list(map(as_level, codes)))
    return columns


def _ranges(values: Array) -> tuple[Array, Array]:
    return np.fmin.reduce(values, axis=-1), np.fmax.reduce(values, axis=-1)


def _blocks(table: Table) -> list[tuple[Array, Array | None]]:
    """The places of the columns of each type, and their values if those may be plain numbers."""
    if isinstance(table, np.ndarray):
        return [(np.arange(table.shape[1]), table)]
    by_type = defaultdict(list)
    for place, dtype in enumerate(table.schema.dtypes()):
        by_type[type(dtype)].append(place)
    is_plain = {
        kind: kind.is_integer() or kind.is_float() or kind is nw.Boolean for kind in by_type
    }
    return [
        (np.array(places), table[:, places].to_numpy() if is_plain[kind] else None)
        for kind, places in by_type.items()
    ]


def _stored(name: Any, series: Any, in_utc: bool) -> Column:
    if isinstance(series, np.ndarray):
        return _from_array(name, series)
    dtype = series.dtype
    if dtype.is_integer() or dtype.is_float():
        series = series.cast(nw.Float64)
    elif dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC") if in_utc else series
        series = series.dt.replace_time_zone(None)
    elif dtype in (nw.Categorical, nw.Enum):
        is_known = ~series.is_null().to_numpy()
        texts = list(map(as_level, series.drop_nulls().to_list()))
        levels = map(as_level, dtype.categories) if dtype == nw.Enum else texts
        place = {level: number for number, level in enumerate(dict.fromkeys(levels))}
        values = np.full(len(series), np.nan)
        values[is_known] = list(map(place.get, texts))
        return Column(name, "ordered" if dtype == nw.Enum else "category", values, list(place))
    return _from_array(name, series.to_numpy())


def _from_array(name: Any, array: Array) -> Column:
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {name!r}.")
    if array.ndim > 1 or array.dtype.kind not in "biufmM":
        return _from_objects(name, array.tolist())
    if array.dtype.kind == "M":
        return Column(name, "date", (array - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    if array.dtype.kind == "m":
        return Column(name, "duration", array / np.timedelta64(1, "D"))
    return Column(name, "boolean" if array.dtype == bool else "number", array.astype(float))


def _from_objects(name: Any, items: list[Any]) -> Column:
    types = set(map(type, items))
    if str not in types and any(issubclass(kind, time | timedelta) for kind in types):
        return Column(name, "duration", np.array(list(map(_in_days, items))))
    texts = items if types == {str} else list(map(as_level, items))
    place = {level: number for number, level in enumerate(dict.fromkeys(texts))}
    return Column(name, "text", np.fromiter(map(place.get, texts), float, len(texts)), list(place))


def _in_days(item: Any) -> float:
    if isinstance(item, time):
        item = timedelta(hours=item.hour, minutes=item.minute, seconds=item.second)
    return item / timedelta(days=1) if isinstance(item, timedelta) else np.nan


def _without(column: Column, codes: list[str]) -> Column:
    if column.levels:
        unwanted = set(map(spelling, codes))
        return column.keeping([spelling(level) not in unwanted for level in column.levels])
    numbers = np.array([parse_text(code, column.kind) for code in codes])
    numbers = np.r_[numbers, numbers[np.abs(numbers) < 1e7].astype(np.float32)]  # as it may be held
    return replace(column, values=np.where(np.isin(column.values, numbers), np.nan, column.values))
