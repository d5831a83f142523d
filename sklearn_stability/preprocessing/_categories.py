"""Categories as codes and as coordinates, whether they come as one column or as dummies.

A code is a level's place, or -1 for any other value, or NaN for a gap.
"""

import numpy as np

from ..utils._typing import Array
from ._association import N_NEIGHBOURS, RELATED_LEVEL


def switch_of(values: Array, low: float, high: float) -> tuple[float, float] | None:
    """The values for off and on, if a column has no others. On is 1 beside 0, or else the rarer."""
    n_low, n_high = np.count_nonzero(values == low), np.count_nonzero(values == high)
    if n_low + n_high < np.count_nonzero(values == values):
        return None
    return (low, high) if (low, high) == (0, 1) or n_high <= n_low else (high, low)


def find_dummies(values: Array, switches: dict[int, tuple[float, float]]) -> list[list[int]]:
    """Groups among those rows of `values` of which no two are ever on together."""
    if len(flags := list(switches)) < 2:
        return []
    ones = np.array([values[place] == on for place, (_, on) in switches.items()])
    counts, ones = np.count_nonzero(ones, axis=1), np.packbits(ones, axis=1)
    ones = np.pad(ones, ((0, 0), (0, -ones.shape[1] % 8))).view(np.uint64)
    # Each group goes by its commonest flag. A rare one joins where that is least likely by chance.
    unions, sizes, surprises = ones.copy(), np.zeros(len(flags)), np.zeros(len(flags))
    groups: dict[int, list[int]] = {}
    for flag in np.argsort(-counts, kind="stable").tolist():
        near = slice(max(flag - N_NEIGHBOURS, 0), flag + N_NEIGHBOURS)
        open_sizes = sizes[near] * ~(unions[near] & ones[flag]).any(axis=1)
        head = near.start + int(open_sizes.argmax()) if open_sizes.any() else flag
        n_known = np.count_nonzero(values[flags[flag]] == values[flags[flag]])
        surprises[head] -= counts[flag] * np.log1p(-min(sizes[head] / n_known, 1 - 1e-9))
        unions[head] |= ones[flag]
        sizes[head] += counts[flag]
        groups.setdefault(head, []).append(flags[flag])
    bar = -np.log(RELATED_LEVEL / len(flags) ** 2)
    return [sorted(group) for head, group in groups.items() if surprises[head] > bar]


def codes_of_dummies(dummies: Array, switches: Array) -> Array:
    """Both have a row for each level. Two levels at once are a gap."""
    is_set = dummies == switches[:, 1:]
    none = np.where((dummies == switches[:, :1]).all(axis=0), -1, np.nan)
    return np.where(is_set.sum(axis=0) == 1, is_set.argmax(axis=0), none)


def count_codes(codes: Array, n_levels: int) -> Array:
    """The rows of each level, and last those of the other values."""
    return np.bincount(codes[codes == codes].astype(np.intp) % (n_levels + 1), None, n_levels + 1)


def as_indicators(counts: Array) -> Array:
    """A row for each entry of `counts`, with a 1 in a column of its own. A flag needs just one."""
    indicators = np.eye(len(counts))[:, counts > 0]
    return indicators[:, :1] if indicators.shape[1] == 2 else indicators


def coordinates(counts: Array, *, is_related: bool, are_dummies: bool) -> tuple[Array, str]:
    """A centred row for each entry of `counts`, and what that is in words."""
    n_levels, n_values = len(counts) - 1, np.count_nonzero(counts)
    if n_values == 2:
        points, words = 2 * np.eye(n_levels + 1, 1), "a flag"
    elif is_related:
        points, words = np.eye(n_levels + 1, n_levels), "one column for each value"
        if are_dummies and counts[-1]:  # the level without a dummy is as far off as any other
            points[-1] = (1 - np.sqrt(n_values)) / n_levels
        # The variance is 1 if the values are equally common, and less for rare ones.
        points /= np.sqrt(1 - 1 / n_values)
    else:
        # Indicators would put each value in a corner of its own. Ranks have one peak.
        by_frequency = np.append(-counts[:-1], -counts[-1] if are_dummies else 0)
        ranks = np.argsort(np.argsort(by_frequency, kind="stable"))
        points, words = ranks[:, None] / np.arange(n_values).std(), "ranked by frequency"
    points = points - counts @ points / counts.sum()
    if n_values == 2 and not counts[-1]:
        points[-1] = np.nan  # a third value is neither of the two, so it is a gap
    return points, words


def look_up_codes(points: Array, codes: Array) -> Array:
    """An array with a row for each coordinate, and NaN for gaps."""
    with_gap = np.pad(points, ((0, 1), (0, 0)), constant_values=np.nan)
    places = np.where(codes < 0, -2, np.nan_to_num(codes, nan=-1)).astype(np.intp)
    return with_gap.T.take(places, axis=1)
