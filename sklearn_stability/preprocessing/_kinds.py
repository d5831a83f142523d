"""What each column holds: as the user says, or else as it seems."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..utils._typing import Array
from ..utils._warnings import listed, warn
from ._columns import LARGEST, Column, Columns
from ._text import (
    BAND,
    FIGURES,
    GAP_SIGNS,
    GAP_WORDS,
    PARSERS,
    THOUSANDS,
    as_level,
    gap_spellings,
    is_padded,
    parse_text,
    spelling,
)

# With more values than this, each has too few rows to be an indicator. 20 to 50 do as well.
MAX_CATEGORIES = 30
# A rule about a column's values holds if this share of them obey it, as real tables have typos.
NEARLY_ALL = 0.95
# Text that so many rows share is a category, however many others there are.
MIN_LEVEL_ROWS = 10
# The last word of a name such as "customer_id", "StoreID" or "zip code", or a first word "id".
CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|code|key|zip|zipcode|postcode)$|^id[\W_])|[a-z]I[dD]$")
# What surveys and instruments write for "no value": 9, 99, 98, 999.9, 88, 777, -1, -999, the ends
# of 16-bit integers, and so on.
NINES = 10.0 ** np.arange(2, 10) - 1
CODES = np.r_[
    np.add.outer(NINES, [0, -1, -2, -3, 0.9, 0.99]).flat, np.outer(NINES / 9, [6, 7, 8]).flat
]
NO_VALUE = np.r_[CODES, -CODES, -9:0, 8, 9, -1000, -10_000, -999.25, -32768, 32767, 65535].round(2)
HOW_TO_CONVERT = (
    "convert the column first: with pandas.to_numeric once units and separators are removed, with "
    "pandas.to_datetime and a format, or with pandas.to_timedelta."
)


def read_kinds(columns: Columns, stated: Mapping[int, Any], *, is_frame: bool) -> None:
    """In place, give each column the kind that is `stated` for it, or else the likeliest."""
    for place, kind in stated.items():
        columns[place] = _as_stated(columns[place], kind)
    from_text = set(columns.places_of("text"))
    for place in columns.places_of("text", "category"):
        if place not in stated:
            columns[place] = _as_it_seems(columns[place])
    low, high = columns.ranges
    may_count_rows = (high - low >= MAX_CATEGORIES) & (high - low < 2 * columns.values.shape[1])
    for place in np.flatnonzero((columns.kinds == "number") & (low % 1 == 0)).tolist():
        is_named = _is_code_name(columns.names[place])
        may_count = may_count_rows[place] and (is_frame or place in from_text)
        if (is_named or may_count) and place not in stated:
            columns[place] = _read_codes(columns[place], is_named)


def read_as(column: Column, kind: str, levels: list[str]) -> Array:
    """The values of a column whose kind and levels are known, however it is stored now.

    Another level is a gap if the levels are ordered, and else has the place -1.
    """
    if levels:
        column = column if column.levels else _as_levels(column)
        exact = {level: place for place, level in enumerate(levels)}
        place: dict[str, float] = {spelling(level): exact[level] for level in levels[::-1]}
        gaps = gap_spellings(set(place)) if column.kind == "text" else set()
        place = dict.fromkeys(gaps, np.nan) | place
        unseen = np.nan if kind == "ordered" else -1
        return column.lookup([exact.get(v, place.get(spelling(v), unseen)) for v in column.levels])
    if (kind, column.kind) == ("date", "number") and _nearly_all_are(_as_levels(column), kind):
        column = _as_levels(column)
    if column.levels:
        return _converted(_without_gap_words(column, GAP_WORDS | GAP_SIGNS), kind).values
    if (
        kind == column.kind
        or {kind, column.kind} == {"number", "boolean"}
        or not column.present.size
    ):
        return column.values
    raise ValueError(
        f"Column {column.name!r} was of the kind {kind!r} in fit, and is now {column.kind!r}."
    )


def common_levels(column: Column) -> Array:
    """The places of the commonest levels that occur more than once, the commonest first."""
    counts = column.counts()
    return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), MAX_CATEGORIES)]


def point_out_codes(columns: Columns, is_used: Array | bool, remedy: str) -> None:
    """Warn of values such as 99 or -999 that lie far outside the rest of their column."""
    has_code = np.isin(columns.ranges, NO_VALUE).any(axis=0)
    found = [
        f"{' and '.join(f'{code:.15g}' for code in codes)} in {columns.names[place]!r}"
        for place in np.flatnonzero(has_code & is_used & (columns.kinds == "number")).tolist()
        if len(codes := _far_codes(columns[place].present))
    ]
    if found:
        warn(
            f"Some values lie far outside the rest of their column, and look like codes for "
            f"'no answer': {listed(found)}. They count as numbers. If they are codes, {remedy}."
        )


def _far_codes(values: Array) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    # One digit is often a real value, so it must repeat and lie further out.
    is_long = np.abs(distinct) > 9
    is_code = np.isin(distinct, NO_VALUE) & (is_long | (counts > 1))
    # The ends of a scale, such as -3 to 3, follow on from its other values.
    runs = np.cumsum(np.diff(distinct, prepend=-np.inf) > 1)
    is_code &= is_long | ~np.isin(runs, runs[~is_code])
    rest = distinct[~is_code]
    if not len(rest) or (len(rest) == 1 and not is_long[is_code].all()):
        return distinct[:0]
    beyond, step = np.maximum(rest[0] - distinct, distinct - rest[-1]), np.diff(rest).max(initial=1)
    is_far = beyond >= np.maximum(np.ptp(rest) / np.where(is_long, 2, 1), 3)
    is_far |= (counts >= MIN_LEVEL_ROWS / 2) & (beyond >= 3 * step)
    is_far |= (distinct < 0) & (rest[0] >= 0) & (beyond >= 2)
    return distinct[is_code & is_far]


def _as_it_seems(column: Column) -> Column:
    if column.kind == "text":
        column = _without_gap_words(column)
        for kind in PARSERS:
            if _nearly_all_are(column, kind):
                return _converted(column, kind)
    is_text, column = column.kind == "text", _as_category(column)
    counts, is_named = column.counts(), _is_code_name(column.name)
    shared = max(counts[common_levels(column)].sum(), counts[counts >= MIN_LEVEL_ROWS].sum())
    if shared < counts.sum() / 2 or (is_named and len(counts) > MAX_CATEGORIES):
        column = replace(column, kind="identifier")
    if (is_text or column.kind == "identifier") and not is_named:
        _point_out_figures(column)
    return column


def _as_stated(column: Column, kind: Any) -> Column:
    if kind == "ignore":
        return Column(column.name, "ignored", column.values, column.levels)
    if not isinstance(kind, str):
        return _among_stated(column, list(map(as_level, kind)))
    column = _without_gap_words(column) if column.kind == "text" else column
    if kind == column.kind != "category" or (kind == "number" and not column.levels):
        return replace(column, kind=kind) if column.kind == "boolean" else column
    column = column if column.levels else _as_levels(column)
    if kind == "category":
        return _as_category(column)
    if kind == "ordered":
        return _as_ordered(_as_category(column))
    is_read = ~np.isnan([parse_text(level, kind) for level in column.levels])
    if column.levels and is_read.mean() < 1 / 2:
        raise ValueError(
            f"kinds says that column {column.name!r} is a {kind}, but values such as "
            f"{column.levels[is_read.argmin()]!r:.50} cannot be read as one. "
            f"To use them, {HOW_TO_CONVERT}"
        )
    return _converted(column, kind)


def _among_stated(column: Column, levels: list[str]) -> Column:
    values = read_as(column, "category", levels)
    if np.any(values < 0):
        column = column if column.levels else _as_levels(column)
        raise ValueError(
            f"Column {column.name!r} has the value "
            f"{column.levels[int(column.values[values < 0][0])]!r:.50}, which kinds does not list."
        )
    return Column(column.name, "ordered", values, levels)


def _as_ordered(column: Column) -> Column:
    numbers = np.array([parse_text(level, "number") for level in column.levels])
    if np.isnan(numbers).any():
        warn(
            f"The values of column {column.name!r} are put in the order of the alphabet: "
            f"{listed(column.levels)}. For another order, list them in kinds in place of 'ordered'."
        )
        return replace(column, kind="ordered")
    order = np.argsort(numbers)
    levels = [column.levels[place] for place in order]
    return Column(column.name, "ordered", column.lookup(np.argsort(order)), levels)


def _as_category(column: Column) -> Column:
    """Each value goes by its commonest spelling. They are sorted, so row order has no say."""
    spellings, counts = list(map(spelling, column.levels)), column.counts().tolist()
    ranked = sorted(zip(spellings, counts, column.levels, strict=True))
    names = {key: level.strip() or level for key, count, level in ranked if count}
    place = {key: number for number, key in enumerate(names)}
    values = column.lookup([place.get(key, np.nan) for key in spellings])
    return Column(column.name, "category", values, list(names.values()))


def _as_levels(column: Column) -> Column:
    distinct = np.unique(column.present)
    places = np.where(np.isnan(column.values), np.nan, np.searchsorted(distinct, column.values))
    items = distinct.astype(bool) if column.kind == "boolean" else distinct
    return Column(column.name, "category", places, list(map(as_level, items.tolist())))


def _without_gap_words(column: Column, gaps: set[str] | None = None) -> Column:
    words = [level.strip().lower() for level in column.levels]
    gaps = gaps or gap_spellings(set(words))
    return column.keeping([word not in gaps for word in words])


def _nearly_all_are(column: Column, kind: str) -> bool:
    counts = column.counts().tolist()
    allowed = (1 - NEARLY_ALL) * sum(counts)
    for level, count in zip(column.levels, counts, strict=True):
        allowed -= count * (np.isnan(parse_text(level, kind)) or is_padded(level))
        if allowed < 0:
            return False
    return True


def _converted(column: Column, kind: str) -> Column:
    parsed = np.array([parse_text(level, kind) for level in column.levels])
    if unread := [column.levels[place] for place in np.flatnonzero(np.isnan(parsed))]:
        warn(
            f"Column {column.name!r} has values that are not a {kind}, such as "
            f"{min(unread)!r:.50}. They count as gaps. To keep them, {HOW_TO_CONVERT}"
        )
    elif all(THOUSANDS.fullmatch(level.strip()) for level in column.levels):
        pointed = [level for level in column.levels if "." in level]
        if 0 < len(pointed) < len(parsed):
            warn(
                f"Column {column.name!r} has values such as {min(pointed)!r}, whose point is read "
                "as a decimal point. If it parts thousands, remove it first."
            )
    parsed[np.abs(parsed) > LARGEST] = np.nan
    return Column(column.name, kind, column.lookup(parsed))


def _point_out_figures(column: Column) -> None:
    """Bands, such as "18-25" beside "41+", are categories and no misread figures."""
    probes = column.levels[:: len(column.levels) // 500 + 1]
    figures = [text for text in probes if FIGURES.fullmatch(text[:60])]
    n_bands = sum(map(bool, map(BAND.search, figures))) * (len(probes) <= MAX_CATEGORIES)
    if len(figures) > len(probes) / 2 >= n_bands:
        unread = [text for text in column.levels if np.isnan(parse_text(text, "number"))] or figures
        example = next(filter(FIGURES.fullmatch, (text[:60] for text in unread)), unread[0])
        is_dropped = column.kind == "identifier"
        warn(
            f"Column {column.name!r} seems to hold numbers or dates as text, but values such as "
            f"{example!r} cannot be read safely, so it "
            f"{'is left out' if is_dropped else 'counts as a category'}. To use the figures, "
            f"{HOW_TO_CONVERT}{'' if is_dropped else ' If they are names, make it categorical.'}"
        )


def _is_code_name(name: Any) -> bool:
    return bool(CODE_NAME.search(str(name)))


def _read_codes(column: Column, is_named: bool) -> Column:
    """Whole numbers are no amounts if their name says so, or if they count the rows."""
    present = np.sort(column.present)
    if np.any(present != present.round()) or not len(present):
        return column
    n_distinct = np.count_nonzero(np.diff(present)) + 1
    if n_distinct <= MAX_CATEGORIES:
        return _as_levels(column) if is_named else column
    # Measured values would repeat within so narrow a range.
    counts_rows = n_distinct >= NEARLY_ALL * len(present) and np.ptp(present) < 2 * n_distinct
    return replace(column, kind="identifier") if is_named or counts_rows else column
