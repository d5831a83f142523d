"""The columns of a table as users hold it: their kinds, their gaps, and which are identifiers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from ..utils._typing import Array, Table
from ..utils._warnings import warn
from ._text import FIGURES, GAP_WORDS, PARSERS, parse_texts

# With more values than this, each has too few rows to be a cluster's trait. 20 to 50 do as well.
MAX_CATEGORIES = 30
# A rule about a column's values holds if this share of them obey it, as real tables have typos.
NEARLY_ALL = 0.95
# This many values show what a column of text holds, to within about 1%.
N_PROBES = 500
# Text with no more values than this is taken for categories, such as "18-25", without a warning.
FEW_VALUES = 10
# Larger numbers stand for infinity, and their differences would overflow.
LARGEST = 1e300
# The last word of a name such as "customer_id", "StoreID" or "zip code", or a first word "id".
CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|code|key|zip|zipcode|postcode)$|^id[\W_])|[a-z]I[dD]$")


@dataclass
class Column:
    """`kind` is "number", "boolean", "date", "duration", "ordered", "category" or "identifier".

    `values` are floats, with NaN for gaps and infinities, and may be the caller's own array. Dates
    and durations are in days. A category's values are places in `levels`.
    """

    name: Any
    kind: str
    values: Array
    levels: list[str] = field(default_factory=list)

    @property
    def present(self) -> Array:
        return self.values[~np.isnan(self.values)]

    def lookup(self, of_levels: Any) -> Array:
        """For each row, the entry of its level, or NaN."""
        places = np.nan_to_num(self.values, nan=-1).astype(np.intp)
        return np.append(of_levels, np.nan)[places]

    def common_levels(self) -> Array:
        """The places of the commonest levels that occur more than once, the commonest first."""
        counts = np.bincount(self.present.astype(np.intp))
        common = sorted(np.flatnonzero(counts > 1), key=lambda at: (-counts[at], self.levels[at]))
        return np.array(common[:MAX_CATEGORIES], dtype=np.intp)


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


def read_columns(table: Table, names: Sequence[Any]) -> Iterator[Column]:
    """Each column of the result of `as_table`, as what it seems to hold."""
    for position, name in enumerate(names):
        column, is_integer = _as_stored(table, position, name)
        if column.kind == "text":
            column, is_integer = _read_text(column), True
        if column.kind == "number":
            column = _read_codes(column, is_integer)
        if column.kind == "category":
            n_common = np.isin(column.values, column.common_levels()).sum()
            column.kind = "identifier" if n_common < len(column.present) / 2 else "category"
        yield column


def read_as(table: Table, position: int, name: Any, kind: str, levels: list[str]) -> Array:
    """The values of a column whose kind and levels are known, however it is stored now.

    Another level is a gap if the levels are ordered, and else has the place -1.
    """
    column = _as_stored(table, position, name)[0]
    if levels and column.kind == "number":
        column = _numbers_as_levels(column)
    if levels and column.levels:
        return _among(column, levels, np.nan if kind == "ordered" else -1)
    if column.levels:
        return _converted(column, kind).values
    if (
        column.kind == kind
        or {column.kind, kind} == {"number", "boolean"}
        or not column.present.size
    ):
        return column.values
    raise ValueError(
        f"Column {name!r} was of the kind {kind!r} in fit, and is now {column.kind!r}."
    )


def _as_stored(table: Table, position: int, name: Any) -> tuple[Column, bool]:
    """A column by its type alone, which may be "text", and whether a frame holds it as integers."""
    if isinstance(table, np.ndarray):
        return _from_array(name, table[:, position]), False
    series = table[:, position]
    dtype = series.dtype
    if dtype.is_integer() or dtype.is_float():
        return _from_array(name, series.cast(nw.Float64).to_numpy()), dtype.is_integer()
    if dtype == nw.Categorical:
        return replace(_from_objects(name, series.to_list()), kind="category"), False
    if dtype == nw.Enum:
        ranked = list(map(_as_level, dtype.categories))
        places = _among(_from_objects(name, series.to_list()), ranked, np.nan)
        return Column(name, "ordered", places, ranked), False
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return _from_array(name, series.to_numpy()), False


def _from_array(name: Any, array: Array) -> Column:
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {name!r}.")
    if array.ndim > 1 or array.dtype.kind not in "biufmM":
        return _from_objects(name, array.tolist())
    if array.dtype.kind == "M":
        return Column(name, "date", (array - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    if array.dtype.kind == "m":
        return Column(name, "duration", array / np.timedelta64(1, "D"))
    kind = "boolean" if array.dtype == bool else "number"
    return Column(name, kind, _finite(array.astype(float, copy=False)))


def _finite(values: Array) -> Array:
    is_infinite = np.abs(values) > LARGEST
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values


def _from_objects(name: Any, items: list[Any]) -> Column:
    texts = [item if type(item) is str else _as_level(item) for item in items]
    place, levels = dict.fromkeys(texts, np.nan), list[str]()
    for text in place:
        if text.strip().lower() not in GAP_WORDS:
            place[text] = len(levels)
            levels.append(text)
    return Column(name, "text", np.fromiter(map(place.get, texts), float, len(texts)), levels)


def _among(column: Column, levels: list[str], otherwise: float) -> Array:
    place = {level: number for number, level in enumerate(levels)}
    return column.lookup([place.get(level, otherwise) for level in column.levels])


def _as_level(item: Any) -> str:
    """pandas turns integers into floats beside a gap, so 1.0 must be the same level as 1."""
    return "" if item is None else str(item).removesuffix(".0")


def _numbers_as_levels(column: Column) -> Column:
    distinct = np.unique(column.present)
    places = np.where(np.isnan(column.values), np.nan, np.searchsorted(distinct, column.values))
    return Column(column.name, "category", places, list(map(_as_level, distinct.tolist())))


def _read_text(column: Column) -> Column:
    present = column.present.astype(np.intp)
    probes = [column.levels[place] for place in present[:: len(present) // N_PROBES + 1]]
    is_read = {kind: ~np.isnan(parse_texts(probes, kind)) for kind in PARSERS}
    best = max(PARSERS, key=lambda kind: is_read[kind].sum())
    if is_read[best].sum() >= NEARLY_ALL * len(probes):
        return _converted(column, best)
    n_figures = sum(bool(FIGURES.fullmatch(text)) for text in probes)
    is_varied = len(column.levels) > min(FEW_VALUES, len(present) / 2)
    if is_varied and n_figures > len(probes) / 2 and not CODE_NAME.search(str(column.name)):
        warn(
            f"Column {column.name!r} seems to hold numbers or dates as text, but values such as "
            f"{probes[is_read[best].argmin()]!r:.50} could not be read. Convert it first."
        )
    return replace(column, kind="category")


def _converted(column: Column, kind: str) -> Column:
    parsed = parse_texts(column.levels, kind)
    if np.isnan(parsed).any():
        example = column.levels[np.isnan(parsed).argmax()]
        warn(
            f"Column {column.name!r} has values that are not a {kind}, such as {example!r}. They "
            "count as gaps."
        )
    return Column(column.name, kind, column.lookup(_finite(parsed)))


def _read_codes(column: Column, is_integer: bool) -> Column:
    """Whole numbers are no amounts if their name says so, or if they count the rows."""
    is_named = bool(CODE_NAME.search(str(column.name)))
    if not (is_named or is_integer) or np.any((present := column.present) != present.round()):
        return column
    n_distinct = np.count_nonzero(np.diff(np.sort(present))) + 1
    if n_distinct <= MAX_CATEGORIES:
        return _numbers_as_levels(column) if is_named else column
    # Measured values would repeat within so narrow a range.
    counts_rows = n_distinct >= NEARLY_ALL * len(present) and np.ptp(present) < 2 * n_distinct
    return replace(column, kind="identifier") if is_named or counts_rows else column
