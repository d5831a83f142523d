"""Bringing columns of numbers to one scale, all at once."""

from dataclasses import dataclass

import numpy as np

from ..utils._storage import Record
from ..utils._typing import Array
from ._columns import LARGEST, cache_slices

# Values this close, for their size, differ only as 0.1 + 0.2 and 0.3 do.
ROUNDING = 1e-14
# The share of the values at each end that may be typos or placeholders. 0.002 to 0.05 do as well.
TAIL = 0.01
# The usual bar for "highly skewed". From 1 to 2 do equally well.
MAX_SKEWNESS = 1.0
# The logarithm turns linear below this quantile, or zeros would be far off. 0.1 to 0.5 do as well.
LINEAR_QUANTILE = 0.25


@dataclass
class Scaling(Record, kind="scaling"):
    """Each field has an entry for each column.

    Numbers are cut to lie from `low` to `high`. Where `unit` is not 0, they are then bent by a
    logarithm that is linear within that distance of `origin`. At last they are standardised.
    """

    low: Array
    high: Array
    origin: Array
    unit: Array
    mean: Array
    scale: Array

    def of(self, which: Array | slice) -> "Scaling":
        """The same for some of the columns."""
        return Scaling(**{name: field[which] for name, field in vars(self).items()})

    def apply(self, values: Array) -> Array:
        """In place, on an array with a row for each column."""
        _bend(_cut(values, self.low, self.high), self.origin, self.unit)
        values -= self.mean[:, None]
        values /= self.scale[:, None]
        return values


def differ(low: Array, high: Array) -> Array:
    """Whether values differ by more than rounding."""
    return high - low > ROUNDING * np.abs(high) + 1 / LARGEST


def learn_scaling(values: Array, places: Array, may_bend: Array) -> tuple[Scaling, Array, Array]:
    """The scaling of those rows of `values`, their numbers of distinct values, and it in words."""
    parts = [
        _learn(np.sort(values[places[batch]]), may_bend[batch])
        for batch in cache_slices(max(len(places), 1), values.shape[1])
    ]
    *fields, n_distinct, is_cut = map(np.concatenate, zip(*parts, strict=True))
    scaling = Scaling(*fields)
    words = np.array(["", "extremes pulled in, "], dtype=object)[is_cut * 1]
    words += np.array(["standardised", "logarithm, standardised"])[(scaling.unit > 0) * 1]
    words[n_distinct == 2] = "a flag"
    return scaling, n_distinct, words


def _learn(ordered: Array, may_bend: Array) -> tuple[Array, ...]:
    """Sums over sorted values do not depend on the order of the rows. Gaps come last."""
    each, counts = np.arange(len(ordered)), np.count_nonzero(ordered == ordered, axis=1)
    n_distinct = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + 1
    tail = np.ceil(TAIL * counts).astype(int)
    least, low, high, most = (ordered[each, at] for at in (0, tail, counts - 1 - tail, counts - 1))
    low, high = np.where(differ(low, high), [low, high], [least, most])
    limits = 2 * low - high, 2 * high - low
    mean, scale, skewness = _moments(_cut(ordered, *limits), counts)

    origin, unit = np.minimum(low, 0), np.zeros(len(ordered))
    skewed = np.flatnonzero(may_bend & (skewness > MAX_SKEWNESS) & (n_distinct > 2))
    floor = (origin + ROUNDING * (high - origin))[skewed, None]
    n_above = np.count_nonzero(ordered[skewed] > floor, axis=1)
    at = counts[skewed] - n_above + (LINEAR_QUANTILE * n_above).astype(int)
    unit[skewed] = ordered[skewed, at] - origin[skewed]
    bent = _bend(ordered[skewed], origin[skewed], unit[skewed])
    mean[skewed], scale[skewed], _ = _moments(bent, counts[skewed])
    # A rare flag would dominate if its variance were 1.
    scale = np.where(n_distinct == 2, (most - least) / 2, scale)
    is_cut = (least < limits[0]) | (most > limits[1])
    return *limits, origin, unit, mean, scale, n_distinct, is_cut


def _cut(values: Array, low: Array, high: Array) -> Array:
    return np.minimum(np.maximum(values, low[:, None], out=values), high[:, None], out=values)


def _bend(values: Array, origin: Array, unit: Array) -> Array:
    bent = np.flatnonzero(unit)
    steps = (values[bent] - origin[bent, None]) / unit[bent, None]
    # This is np.arcsinh, which is three times as slow.
    values[bent] = np.copysign(np.log(np.abs(steps) + np.sqrt(steps * steps + 1)), steps)
    return values


def _moments(ordered: Array, counts: Array) -> tuple[Array, Array, Array]:
    """The mean, deviation and skewness of sorted values, in units too large or small to square."""
    least = ordered[:, 0]
    span = ordered[np.arange(len(ordered)), counts - 1] - least
    shares = ordered - least[:, None]
    shares /= span[:, None]
    np.fmax(shares, 0, out=shares)
    mean = shares.sum(axis=1) / counts
    variance = np.einsum("ij,ij->i", shares, shares) / counts - mean**2
    third = (
        np.einsum("ij,ij,ij->i", shares, shares, shares) / counts - 3 * mean * variance - mean**3
    )
    return least + mean * span, np.sqrt(variance) * span, third / variance**1.5
