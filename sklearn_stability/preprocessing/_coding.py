"""The encoder's policy: which columns are used, in which form, and with what weight."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ..utils._equal_rows import fingerprints
from ..utils._storage import Record
from ..utils._typing import Array
from ._association import N_NEIGHBOURS, associate
from ._categories import (
    as_indicators,
    codes_of_dummies,
    coordinates,
    count_codes,
    find_dummies,
    look_up_codes,
    switch_of,
)
from ._columns import LARGEST, Columns, cache_slices
from ._gaps import GapModel, learn_gap_model
from ._kinds import MAX_CATEGORIES, MIN_LEVEL_ROWS, common_levels
from ._numbers import Scaling, differ, learn_scaling

# Beyond this share of gaps, a column would be made mostly of guesses. 0.3 to 0.7 do as well.
MAX_GAPS = 0.5
# So many rows show which columns go together, and how gaps are filled.
N_SAMPLED = 2000
# The gaps of a wide table are learned from fewer rows, with no more values than this in all.
MAX_CELLS = 2_000_000
# Numbers with so few values have gaps between them that cut clusters, as a flag's does.
FEW_VALUES = 4
# The weight of a category that goes with nothing. It still tells rows apart, but cuts no cluster.
FAINT = 0.02


@dataclass
class Coding(Record, kind="coding"):
    """What was learned of the columns, which go by their places. `owners` are those of the outputs.

    `numbers` are encoded by `scaling`. A category looks up its row of `points`. It is read by its
    `levels`, or from `dummies`, of which the first stands for all and has their `switches`.
    `supports` lists the values that a column with few of them can take, under its first output.
    """

    owners: Array
    numbers: Array
    scaling: Scaling
    levels: dict[int, list[str]]
    dummies: dict[int, list[int]]
    switches: dict[int, Array]
    points: dict[int, Array]
    supports: dict[int, Array]

    def encode(self, values: Array) -> Array:
        """The rows, from an array with a row for each column. Gaps stay NaN."""
        encoded = np.empty((len(self.owners), values.shape[1]))
        outputs = np.searchsorted(self.owners, self.numbers)
        for batch in cache_slices(len(outputs), values.shape[1]):
            encoded[outputs[batch]] = self.scaling.of(batch).apply(values[self.numbers[batch]])
        for place, points in self.points.items():
            start = np.searchsorted(self.owners, place)
            encoded[start : start + points.shape[1]] = look_up_codes(points, values[place])
        return encoded.T

    def outputs(self) -> tuple[Array, list[str]]:
        """For each output, the column that it is named after, and what follows that name."""
        sources, suffixes = self.owners.copy(), [""] * len(self.owners)
        for place, points in self.points.items():
            start, width = int(np.searchsorted(self.owners, place)), points.shape[1]
            if place in self.dummies:
                sources[start : start + width] = self.dummies[place][:width]
            elif width > 1 or len(self.supports[start]) == 2:
                suffixes[start : start + width] = [f"={v}" for v in self.levels[place][:width]]
        return sources, suffixes

    def snap(self, encoded: Array, is_filled: Array) -> None:
        """Move filled values to the nearest that occurs. One between two would be a new peak."""
        for start, points in self.supports.items():
            if len(rows := np.flatnonzero(is_filled[:, start])):
                outputs = slice(start, start + points.shape[1])
                distances = np.square(points).sum(axis=1) - 2 * encoded[rows, outputs] @ points.T
                encoded[rows, outputs] = points[distances.argmin(axis=1)]


def screen_columns(columns: Columns, named: Collection[int]) -> tuple[Array, Array]:
    """Each column's share of gaps, and why it is left out, if it is. Empty rows do not count."""
    is_known, reasons = columns.values == columns.values, np.full(len(columns.names), "", object)
    reasons[~differ(*columns.ranges)] = "left out: constant"
    reasons[columns.places_of("identifier")] = "left out: an identifier or free text"
    reasons[columns.places_of("ignored")] = "left out: as you asked"
    has_values = is_known[reasons == ""].any(axis=0) | (reasons != "").all()
    gaps = 1 - np.count_nonzero(is_known & has_values, axis=1) / has_values.sum()
    is_sparse = (gaps > MAX_GAPS) & ~np.isin(np.arange(len(gaps)), list(named)) | (gaps == 1)
    reasons[is_sparse & (columns.kinds != "ignored")] = "left out: mostly gaps"
    for place in columns.places_of("category"):
        counts = columns[place].counts()
        n_common = counts[common_levels(columns[place])].sum()
        if not reasons[place] and n_common < (1 if place in named else counts.sum() / 2):
            reasons[place] = "left out: too many values"
    return gaps, reasons


def learn_coding(
    columns: Columns, treatments: Array, stated: Collection[int], weighted: Collection[int]
) -> tuple[Coding, GapModel, Array]:
    """Code the columns that have no `treatments` yet, write those, and return each one's weight.

    Categories become codes in `columns`. No `stated` column is taken for a dummy, and the
    `weighted` ones count in full.
    """
    values, is_used = columns.values, treatments == ""
    levels = _read_levels(columns, is_used)
    dummies, switches = _read_dummies(columns, is_used, stated)
    with_levels = [place for place in levels | dummies if is_used[place]]
    counts = {
        place: count_codes(values[place], len(dummies.get(place) or levels[place]))
        for place in with_levels
        if columns.kinds[place] != "ordered"
    }
    numbers = np.setdiff1d(np.flatnonzero(is_used), list(counts)).astype(int)
    n_values = np.zeros(len(values), dtype=int)
    n_values[list(counts)] = list(map(np.count_nonzero, counts.values()))
    may_bend = np.isin(columns.kinds[numbers], ["number", "duration"])
    scaling, n_values[numbers], treatments[numbers] = learn_scaling(values, numbers, may_bend)

    def coded(points: dict[int, Array], is_kept: Array) -> Coding:
        widths = is_kept.astype(int)
        widths[list(points)] = [own.shape[1] for own in points.values()]
        owners, kept = np.arange(len(values)).repeat(widths), is_kept[numbers]
        return Coding(
            owners, numbers[kept], scaling.of(kept), levels, dummies, switches, points, {}
        )

    rows = _sampled_rows(values, np.flatnonzero(is_used))

    def has_at_most(count: int) -> Array:
        has_few = is_used & (n_values <= np.clip(len(rows) // MIN_LEVEL_ROWS, 2, count))
        # Hundreds of such columns, as of genes, add up to a smooth cloud that none of them can cut.
        has_few &= has_few.sum() <= N_NEIGHBOURS
        has_few[with_levels] = is_used[with_levels]
        return has_few

    is_discrete = has_at_most(FEW_VALUES)
    indicators = coded({place: as_indicators(own) for place, own in counts.items()}, is_used)
    explained, originals = np.ones(len(values)), np.full(len(values), -1)
    if is_discrete.any():
        sample = indicators.encode(values[:, rows]).T
        explained, originals = associate(sample, indicators.owners, n_values, is_discrete)
    chosen = [*weighted, *(head for head, own in dummies.items() if set(own) & set(weighted))]
    explained[chosen], originals[chosen] = 1, -1
    is_used &= originals < 0
    weights = np.clip(np.sqrt(explained), FAINT, 1) * is_used
    weights /= weights.max()

    points = {}
    for place in filter(is_used.__getitem__, counts):
        points[place], treatments[place] = coordinates(
            counts[place], is_related=bool(explained[place]), are_dummies=place in dummies
        )
        points[place] *= weights[place]
    scaling.scale /= np.maximum(weights[numbers], FAINT)
    treatments[is_used & (explained <= FAINT**2)] += (
        "; given little weight, as no link to other columns shows"
    )
    for place in np.flatnonzero(originals >= 0):
        treatments[place] = f"left out: a copy of {columns.names[originals[place]]!r}"
    for head, group in dummies.items():
        treatments[group] = f"one of {len(group)} dummies of a category; {treatments[head]}"
        weights[group] = weights[head]

    coding = coded(points, is_used)
    sample = coding.encode(values[:, rows[:: len(rows) * len(coding.owners) // MAX_CELLS + 1]])
    for place in np.flatnonzero(has_at_most(MAX_CATEGORIES)).tolist():
        start = int(np.searchsorted(coding.owners, place))
        if place in points:
            coding.supports[start] = points[place][counts[place] > 0]
        else:
            distinct = np.unique(columns[place].present)[None]
            coding.supports[start] = scaling.of(numbers == place).apply(distinct).T
    return coding, learn_gap_model(sample), weights


def _read_levels(columns: Columns, is_used: Array) -> dict[int, list[str]]:
    """The levels of the used columns. A category keeps its commonest, and gets their codes."""
    levels = {p: columns.levels[p] for p in columns.places_of("ordered") if is_used[p]}
    for place in filter(is_used.__getitem__, columns.places_of("category")):
        column = columns[place]
        common, codes = common_levels(column), np.full(len(column.levels), -1)
        codes[common] = np.arange(len(common))
        levels[place] = [column.levels[at] for at in common]
        columns[place] = replace(column, values=column.lookup(codes), levels=levels[place])
    return levels


def _read_dummies(
    columns: Columns, is_used: Array, stated: Collection[int]
) -> tuple[dict[int, list[int]], dict[int, Array]]:
    """The groups of dummies. The first of each gets the codes, and the others are no more used."""
    values, (low, high) = columns.values, columns.ranges
    first = values[:, 0]  # it rules out nearly all other columns at no cost
    may_be = is_used & ~((low < first) & (first < high)) & (columns.kinds != "ordered")
    places = [place for place in np.flatnonzero(may_be).tolist() if place not in stated]
    flags = {p: switch for p in places if (switch := switch_of(values[p], low[p], high[p]))}
    dummies = {group[0]: group for group in find_dummies(values, flags)}
    switches = {head: np.array([flags[p] for p in group]) for head, group in dummies.items()}
    for head, group in dummies.items():
        values[head], is_used[group[1:]] = codes_of_dummies(values[group], switches[head]), False
    return dummies, switches


def _sampled_rows(values: Array, places: Array) -> Array:
    """Rows that hold something, evenly spread and in an order that only their content decides."""
    prints, has_values = np.zeros(values.shape[1], np.uint64), np.zeros(values.shape[1], bool)
    for batch in cache_slices(len(places), values.shape[1]):
        has_values |= ~np.isnan(some := values[places[batch]]).all(axis=0)
        prints = 3 * prints + fingerprints(np.fmax(some, -LARGEST).T)
        if len(prints) < len(places) and has_values.all() and np.diff(np.sort(prints)).all():
            break  # the other columns of a wide table have no ties to settle
    rows = np.flatnonzero(has_values)
    return rows[np.argsort(prints[rows])][:: (len(rows) - 1) // N_SAMPLED + 1]
