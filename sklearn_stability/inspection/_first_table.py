"""The first table of a paper: a row for each variable, and a column for each cluster."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..preprocessing._columns import Column
from ..utils._typing import Array
from ._outcomes import estimate, outcome_traits
from ._phrases import is_flag, number_texts, short_texts

# Of a category's levels, so many of the commonest get a row, besides those that are traits.
MAX_LEVELS = 10
HEADS = ("variable", "statistic", "all")

Row = list[str]


def first_table(
    variables: Iterable[tuple[Column, Array]],
    outcomes: list[Column],
    labels: Array,
    members: list[Array],
    is_counts: bool,
) -> dict[str, Array]:
    """Each of the `variables` comes with the levels that must be shown."""
    sides = [np.concatenate(members), *members]
    rows: list[Row] = []
    for column, levels in variables:
        values = [column.values[side] for side in sides]
        rows += _summaries(column, [own[own == own] for own in values], levels, is_counts)
        rows += _missing(column, values)
    for column in outcomes:
        for name, trait in outcome_traits(column):
            cells = (
                _interval(own[own == own], trait.level >= 0) for own in map(trait.values, sides)
            )
            rows.append([name, f"{'%' if trait.level >= 0 else 'mean'} (95% interval)", *cells])
        rows += _missing(column, [column.values[side] for side in sides])
    table = np.array([["rows", "n", *(f"{len(side):,}" for side in sides)], *rows], dtype=object)
    # The cells of a cluster of one row would be that row.
    table[1:, 2:][:, [len(side) == 1 for side in sides]] = "-"
    return dict(zip([*HEADS, *column_heads(labels)], table.T, strict=True))


def column_heads(labels: Array) -> list[str]:
    """The labels as text, unless two heads would then be the same."""
    heads = list(map(str, labels))
    if len({*heads, *HEADS}) == len(heads) + len(HEADS):
        return heads
    return [f"cluster {label!r}" for label in labels.tolist()]


def _summaries(column: Column, sides: list[Array], levels: Array, is_counts: bool) -> Iterator[Row]:
    name = str(column.name)
    if is_counts or is_flag(column):
        what = "n (%) that have it" if is_counts else "n (%)"
        yield [name, what, *(_share(np.count_nonzero(own), len(own)) for own in sides)]
    elif column.levels:
        counts = np.array(
            [np.bincount(own.astype(int), minlength=len(column.levels)) for own in sides]
        )
        common = np.argsort(-counts[0], kind="stable")[:MAX_LEVELS]
        shown = np.union1d(common[counts[0, common] > (column.kind != "ordered")], levels).astype(
            int
        )
        totals, others = counts.sum(axis=1), np.delete(counts, shown, axis=1).sum(axis=1)
        for level in shown:
            yield [
                f"{name} = {column.levels[level]}",
                "n (%)",
                *map(_share, counts[:, level], totals),
            ]
        if others.any():
            yield [f"{name}: any other", "n (%)", *map(_share, others, totals)]
    else:
        yield [name, "median (quartiles)", *(_quartiles(column, own) for own in sides)]


def _missing(column: Column, sides: list[Array]) -> list[Row]:
    counts = [np.count_nonzero(own != own) for own in sides]
    return [[str(column.name), "missing", *(f"{count:,}" for count in counts)]] * any(counts)


def _share(count: Any, total: int) -> str:
    return f"{count:,} ({count / total:.0%})" if total else "-"


def _quartiles(column: Column, values: Array) -> str:
    if not len(values):
        return "-"
    places = np.array([2, 1, 3]) / 4 * (len(values) - 1)
    places = places if column.kind == "number" else np.floor(places)
    quartiles = np.interp(places, np.arange(len(values)), np.sort(values))
    return "{} ({} to {})".format(*short_texts(column, quartiles))


def _interval(values: Array, is_share: bool) -> str:
    found = estimate(values, is_share)
    texts = [f"{value:.0%}" for value in found] if is_share else number_texts(found)
    return "-" if np.isnan(found[1]) else "{} ({} to {})".format(*texts)
