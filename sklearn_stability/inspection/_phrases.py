"""Traits, typical values and conditions, in the table's own units."""

from datetime import timedelta

import numpy as np

from ..preprocessing._columns import Column
from ..preprocessing._text import SECONDS_PER_DAY
from ..utils._typing import Array
from ._traits import GAP, Trait

# Typical values show this many digits, and more if they need them to differ.
N_DIGITS = 3


def trait_name(trait: Trait) -> str:
    """Such as "income" or "housing = rent"."""
    return str(trait.column.name) if trait.level is None else condition_text(trait, 0.5, True)


def condition_text(trait: Trait, threshold: float, is_above: bool) -> str:
    """That a trait is above the threshold, or at most as large."""
    name, levels = trait.column.name, trait.column.levels
    if trait.level is None:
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
    if trait.level is not None:
        level = "missing" if trait.level == GAP else column.levels[trait.level]
        inside, outside = (f"{side.mean():.0%} {level}" if len(side) else np.nan for side in sides)
        return inside, outside, f"{column.name}: {_shares(sides, level)}"

    typical = [_typical(column, side, is_counts) for side in sides]
    texts = [_value_text(column, value) for value in typical]
    if column.kind == "number":
        for digits in range(N_DIGITS, 16):
            texts = [_number_text(value, digits) for value in typical]
            if texts[0] != texts[1] or typical[0] == typical[1]:
                break
    both = texts[0] + f" against {texts[1]}" * bool(len(sides[1]))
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


def _typical(column: Column, values: Array, is_counts: bool) -> float:
    if not len(values):
        return np.nan
    if column.kind == "number":
        return float(values.mean() if is_counts else np.median(values))
    return float(np.quantile(values, 0.5, method="lower"))  # no level lies between two levels


def _shares(sides: list[Array], what: str) -> str:
    inside, outside = (f"{side.mean():.0%}" if len(side) else "" for side in sides)
    return f"{inside or 'none'} {what}" + f", against {outside}" * bool(outside)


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
