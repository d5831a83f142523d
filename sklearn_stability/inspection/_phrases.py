"""Traits, typical values and conditions, in the table's own units."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from ..preprocessing._columns import Column
from ..preprocessing._text import SECONDS_PER_DAY
from ..utils._typing import Array
from ._traits import GAP, VALUES, Trait

# Typical values show this many digits, and more if they need them to differ.
N_DIGITS = 3


def trait_name(trait: Trait) -> str:
    """Such as "income" or "housing = rent"."""
    return str(trait.column.name) if trait.level == VALUES else condition_text(trait, 0.5, True)


def condition_text(trait: Trait, threshold: float, is_above: bool) -> str:
    """That a trait is above the threshold, or at most as large."""
    name, levels = trait.column.name, trait.column.levels
    if trait.level == VALUES:
        return f"{name} {'>' if is_above else '<='} {_value_text(trait.column, threshold)}"
    if trait.level == GAP:
        return f"{name} is {'' if is_above else 'not '}missing"
    if len(levels) == 2 and not is_above:
        return f"{name} = {levels[1 - trait.level]}"
    return f"{name} {'=' if is_above else '!='} {levels[trait.level]}"


def contrast(trait: Trait, sides: list[Array], is_counts: bool) -> tuple[object, object, str]:
    """The typical values of the rows inside and outside a cluster, and a phrase with both."""
    column = trait.column
    sides = [values[~np.isnan(values)] for values in map(trait.values, sides)]
    if trait.level != VALUES:
        level = "missing" if trait.level == GAP else column.levels[trait.level]
        inside, outside = (f"{side.mean():.0%} {level}" for side in sides)
        return inside, outside, f"{column.name}: {_shares(sides, level)}"

    typical = [_typical(column, side, is_counts) for side in sides]
    texts = short_texts(column, typical)
    both = f"{texts[0]} against {texts[1]}"
    phrase = f"median {column.name} {both}"
    if is_counts:
        phrase = f"{column.name}: mean {both}; {_shares([s != 0 for s in sides], 'have it')}"
    elif typical[0] == typical[1]:  # as for ratings, flags, and amounts that are mostly 0
        above, below = ([sign * (side - typical[0]) > 0 for side in sides] for sign in (1, -1))
        is_above = abs(above[0].mean() - above[1].mean()) >= abs(below[0].mean() - below[1].mean())
        beyond, way = (above, "above") if is_above else (below, "below")
        phrase = f"{column.name}: {_shares(beyond, f'{way} {texts[0]}')}"
    shown = typical if column.kind == "number" else texts
    return shown[0], shown[1], phrase


def is_flag(column: Column) -> bool:
    """Whether a column holds only True and False, or 0 and 1."""
    return column.kind in ("boolean", "number") and column.holds_only_0_and_1()


def typical_texts(column: Column, sides: list[Array]) -> list[str]:
    """The median in each of these lists of rows."""
    values = (column.values[side] for side in sides)
    return short_texts(column, [_typical(column, own[own == own], False) for own in values])


def short_texts(column: Column, values: Sequence[float] | Array) -> list[str]:
    """Some values of a column, in its own units."""
    is_number = column.kind == "number"
    return number_texts(values) if is_number else [_value_text(column, float(v)) for v in values]


def number_texts(values: Sequence[float] | Array) -> list[str]:
    """With as few digits as tell them apart."""
    for digits in range(N_DIGITS, 16):
        texts = [_number_text(float(value), digits) for value in values]
        if len(set(texts)) >= len({f"{value:.15g}" for value in values}):
            break
    return texts


def _typical(column: Column, values: Array, is_counts: bool) -> float:
    if not len(values):
        return np.nan
    if column.kind == "number":
        return float(values.mean() if is_counts else np.median(values))
    return float(np.quantile(values, 0.5, method="lower"))  # no level lies between two levels


def _shares(sides: list[Array], what: str) -> str:
    return f"{sides[0].mean():.0%} {what}, against {sides[1].mean():.0%}"


def _value_text(column: Column, value: float) -> str:
    if np.isnan(value):
        return "missing"
    if column.kind == "ordered":
        return column.levels[int(value)]
    if column.kind == "number":
        return f"{value:.15g}"
    milliseconds = round(1000 * SECONDS_PER_DAY * value)
    if column.kind == "date":
        return str(np.datetime_as_string(np.datetime64(milliseconds, "ms"), "auto")).replace(
            "T", " "
        )
    return "-" * (value < 0) + str(timedelta(milliseconds=abs(milliseconds))).removesuffix(
        ", 0:00:00"
    )


def _number_text(value: float, digits: int) -> str:
    """Whole digits are never rounded away, and a year gets no comma."""
    if not 1 <= abs(value) < 1e15:
        return "missing" if np.isnan(value) else f"{value:.{digits}g}"
    digits = max(digits, len(str(round(abs(value)))))
    return f"{value:{',' * (abs(value) >= 10_000)}.{digits}g}"
