"""The encoder's policy: how one column becomes coordinates."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from ..utils._typing import Array
from ._columns import LARGEST, Column

# Beyond this share of gaps, a column would be made mostly of guesses. 0.3 to 0.7 do as well.
MAX_GAPS = 0.5
# Values this close, for their size, differ only as 0.1 + 0.2 and 0.3 do.
ROUNDING = 1e-14
# The share of the values at each end that may be typos or placeholders. 0.002 to 0.05 do as well.
TAIL = 0.01
# The usual bar for "highly skewed". From 1 to 2 do equally well.
MAX_SKEWNESS = 1.0
# The logarithm turns linear below this quantile, or zeros would be far off. 0.1 to 0.5 do as well.
LINEAR_QUANTILE = 0.25
# The chance of taking an independent category for a related one. 0.0001 to 0.01 do as well.
RELATED_LEVEL = 0.001
# Indicators spread their variance over many directions, so ranks get less. 0.35 to 1 do as well.
LONE_WEIGHT = 0.5


@dataclass
class Coding:
    """What was learned of one column. It holds only plain values, so `vars` of it can be stored.

    Numbers are cut to `limits`, bent by the origin and unit in `bend`, and then standardised. A
    category looks up its row of `coordinates`, whose last is for rare and unseen values.
    """

    kind: str
    treatment: str
    suffixes: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    coordinates: Array | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)
    bend: tuple[float, float] | None = None
    mean: float = 0.0
    scale: float = 1.0

    def encode(self, values: Array) -> Array:
        """An array of shape (n_rows, n_outputs), with NaN for gaps."""
        if self.coordinates is not None:
            with_gap = np.pad(self.coordinates, ((0, 1), (0, 0)), constant_values=np.nan)
            places = np.where(values < 0, -2, np.nan_to_num(values, nan=-1)).astype(np.intp)
            return with_gap.T.take(places, axis=1).T
        values = np.clip(values, *self.limits)
        if self.bend is not None:
            values = np.arcsinh((values - self.bend[0]) / self.bend[1])
        return ((values - self.mean) / self.scale)[:, None]


def learn_coding(column: Column) -> tuple[Coding, Array]:
    """A column's coding, and its values in the form that the coding takes."""
    present, values = np.sort(column.present), column.values
    if len(present) < (1 - MAX_GAPS) * len(values):
        return Coding(column.kind, "left out: mostly gaps"), values
    if column.kind == "identifier":
        return Coding(column.kind, "left out: an identifier or free text"), values
    if not _differ(present[0], present[-1]):
        return Coding(column.kind, "left out: constant"), values
    if column.kind != "category":
        return _for_numbers(column, present), values
    common = column.common_levels()
    place = np.full(len(column.levels), -1)
    place[common] = np.arange(len(common))
    values, levels = column.lookup(place), [column.levels[level] for level in common]
    n_values = len(levels) + bool(np.any(values < 0))
    # The variance is 1 if the values are equally common. Less for rare ones, which would dominate.
    coordinates = np.eye(len(levels) + 1, len(levels)) / np.sqrt(1 - 1 / n_values)
    suffixes = [f"={level}" for level in levels]
    coding = Coding(column.kind, "one column for each value", suffixes, levels, coordinates)
    if n_values == 2:
        flag = 2 * np.eye(len(levels) + 1, 1)
        coding = replace(coding, treatment="a flag", suffixes=suffixes[:1], coordinates=flag)
    return _centred(coding, values), values


def as_one_column(coding: Coding, values: Array) -> Coding:
    """A category as the rank of each value by frequency, which has one peak."""
    n_values = len(coding.levels) + bool(np.any(values < 0))
    ranks = np.arange(len(coding.levels) + 1.0)[:, None] * LONE_WEIGHT / np.arange(n_values).std()
    treatment = "ranked by frequency, as it goes with no other column"
    return _centred(replace(coding, treatment=treatment, suffixes=[""], coordinates=ranks), values)


def goes_with_others(columns: Array, has_known_distance: Array) -> bool:
    """Whether any of a category's own `columns`, all of length 1, is correlated with another."""
    squares = np.square(columns[:, has_known_distance].T @ columns)[:, ~has_known_distance]
    chance = stats.beta.sf(squares.max(initial=0), 1 / 2, (len(columns) - 2) / 2) * squares.size
    return bool(squares.size and chance < RELATED_LEVEL)


def _centred(coding: Coding, values: Array) -> Coding:
    assert coding.coordinates is not None
    n_levels = len(coding.coordinates)
    counts = np.bincount(values[~np.isnan(values)].astype(np.intp) % n_levels, minlength=n_levels)
    return replace(
        coding, coordinates=coding.coordinates - counts @ coding.coordinates / counts.sum()
    )


def _for_numbers(column: Column, ordered: Array) -> Coding:
    tail = int(np.ceil(TAIL * len(ordered)))
    least, low, high, most = ordered[[0, tail, -1 - tail, -1]].tolist()
    low, high = (low, high) if _differ(low, high) else (least, most)
    coding = Coding(
        column.kind, "a flag", [""], column.levels, None, (2 * low - high, 2 * high - low)
    )
    if np.all((ordered == least) | (ordered == most)):
        return replace(coding, mean=_moments(ordered)[0], scale=(most - least) / 2)
    steps = ["extremes pulled in"] * (least < coding.limits[0] or most > coding.limits[1])
    ordered = np.clip(ordered, *coding.limits)
    if column.kind in ("number", "duration") and _moments(ordered)[2] > MAX_SKEWNESS:
        origin = min(low, 0.0)
        above = ordered[ordered - origin > ROUNDING * (high - origin)]
        coding.bend = origin, float(above[int(LINEAR_QUANTILE * len(above))] - origin)
        steps.append("logarithm")
    coding.mean, coding.scale, _ = _moments(coding.encode(ordered)[:, 0])
    return replace(coding, treatment=", ".join([*steps, "standardised"]))


def _differ(low: float, high: float) -> bool:
    return high - low > ROUNDING * abs(high) + 1 / LARGEST


def _moments(ordered: Array) -> tuple[float, float, float]:
    """The mean, deviation and skewness of sorted values, in units too large or small to square."""
    span = ordered[-1] - ordered[0]
    shares = (ordered - ordered[0]) / span
    mean = shares.mean()
    shares -= mean
    squares = np.square(shares)
    variance = squares.mean()
    skewness = squares @ shares / len(shares) / variance**1.5
    return float(ordered[0] + mean * span), float(np.sqrt(variance) * span), float(skewness)
