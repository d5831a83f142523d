"""Means, shares and tests for columns that did not make the clusters."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import stats

from ..preprocessing._columns import Column, as_table, column_names, stored_columns
from ..preprocessing._kinds import MAX_CATEGORIES, NEARLY_ALL, point_out_codes, read_kinds
from ..utils._labels import aligned
from ..utils._typing import Array, Table
from ._phrases import is_flag, trait_name
from ._traits import MIN_PRESENT, MIN_ROWS_TO_DOUBT, Trait, Traits

FIELDS: dict[str, Any] = {"outcome": object, "estimate": float, "low": float, "high": float}
FIELDS |= {"p_value": float, "count": int}
# So many rows rule out nearly all columns as copies of an outcome.
N_PROBES = 100


def read_outcomes(outcomes: Any, X: Table, traits: Traits) -> list[Column]:
    """The columns of a frame, a dict, a Series or an array, in the order of the rows of X."""
    found = []
    for table, names in _tables(outcomes, X):
        if len(table) != traits.n_rows:
            raise ValueError(
                f"outcomes must have a value for each of the {traits.n_rows} rows of X; got "
                f"{len(table)}. Pass the values themselves, and leave them out of X."
            )
        columns = stored_columns(table, names, {})
        read_kinds(columns, {}, is_frame=False)
        point_out_codes(columns, True, "replace them by NaN")
        found += [columns[place] for place in range(len(names))]
    for column in found:
        if column.kind in ("date", "identifier") or len(column.levels) > MAX_CATEGORIES:
            raise ValueError(
                f"The outcome {column.name!r} has no mean or share to compare. It must hold "
                f"numbers, durations, or a category with at most {MAX_CATEGORIES} values."
            )
        if twins := _same_columns(column, traits) or list(_with_same_level(column, traits)):
            raise ValueError(
                f"The outcome {column.name!r} is also in X, as the column {twins[0]!r}. Clusters "
                "always differ in the columns that made them, so a test would mean nothing. If "
                "this column had no part in the clustering, drop it from X."
            )
    return found


def compare_outcomes(
    outcomes: list[Column], codes: Array, labels: Array, opponents: Array | None
) -> dict[str, Array]:
    """A row for each outcome and cluster, which is tested against its opponent or the rest."""
    rows, tests = [], []
    if opponents is None:  # -1 stands for the rest
        opponents = np.array([1, 0] if len(labels) == 2 else [-1] * len(labels))
    for number, (name, trait) in enumerate(
        t for column in outcomes for t in outcome_traits(column)
    ):
        values = trait.values()
        is_known, is_share = (values == values) & (codes >= 0), trait.level >= 0
        values, groups = values[is_known], codes[is_known]
        for cluster, label in enumerate(labels):
            other = opponents[cluster]
            inside = values[groups == cluster]
            outside = values[groups != cluster if other < 0 else groups == other]
            p_value = np.nan if other == cluster else _p_value(inside, outside, is_share)
            rows.append((label, name, *estimate(inside, is_share), p_value, len(inside)))
            tests.append(f"{number} {sorted([cluster, int(other)])}")
    table = {
        field: np.fromiter((row[place] for row in rows), kind, len(rows))
        for place, (field, kind) in enumerate({"cluster": labels.dtype, **FIELDS}.items())
    }
    # Two clusters that are set against each other make one test.
    _, first, test = np.unique(tests, return_index=True, return_inverse=True)
    return table | {"p_value": _holm(table["p_value"][first])[test]}


def outcome_traits(column: Column) -> Iterator[tuple[str, Trait]]:
    """What is estimated: a mean, or the share of each level. Of two levels, one says it all."""
    if is_flag(column):
        yield str(column.name), Trait(replace(column, levels=["False", "True"]), 1)
    elif not column.levels:
        yield f"{column.name}{' (days)' * (column.kind == 'duration')}", Trait(column)
    for level in range(len(column.levels) == 2, len(column.levels)):
        trait = Trait(replace(column, kind="category"), level)
        yield trait_name(trait), trait


def estimate(values: Array, is_share: bool) -> tuple[float, float, float]:
    """A mean with Student's 95% interval, or a share with Wilson's."""
    if is_share and len(values):
        low, high = stats.binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson")
        return values.mean(), low, high
    if len(values) < 2:
        return values[0] if len(values) else np.nan, np.nan, np.nan
    reach = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean(), values.mean() - reach, values.mean() + reach


def _p_value(inside: Array, outside: Array, is_share: bool) -> float:
    sides = inside, outside
    if min(map(len, sides)) < (1 if is_share else 2):
        return np.nan
    if is_share:
        return stats.fisher_exact([[int(s.sum()), len(s) - int(s.sum())] for s in sides])[1]
    if not np.ptp(inside) and not np.ptp(outside):
        return float(inside[0] == outside[0])
    # On skewed values, Welch's test errs for a low mean and Student's for a high one.
    moments = [moment for side in sides for moment in (side.mean(), side.std(ddof=1), len(side))]
    return max(stats.ttest_ind_from_stats(*moments, equal_var=same)[1] for same in (True, False))


def _holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    n_left = np.count_nonzero(p_values == p_values) - np.arange(len(order))
    return np.minimum(np.maximum.accumulate(p_values[order] * n_left), 1)[np.argsort(order)]


def _tables(outcomes: Any, X: Table, name: Any = None) -> Iterator[tuple[Table, list[Any]]]:
    if isinstance(outcomes, Mapping):
        for key, values in outcomes.items():
            yield from _tables(values, X, key)
        return
    outcomes = aligned(outcomes, X, "outcomes")
    held = nw.from_native(outcomes, pass_through=True, allow_series=True)
    if isinstance(held, nw.Series):
        yield (
            held.alias("outcome").to_frame(),
            [name if name is not None else held.name or "outcome"],
        )
    elif isinstance(held, nw.DataFrame | nw.LazyFrame):
        yield as_table(outcomes), column_names(held)
    else:
        array = np.array(outcomes, ndmin=1, subok=True)
        table = as_table(array[:, None] if array.ndim == 1 else array)
        stem, count = "outcome" if name is None else name, table.shape[1]
        yield table, [stem] if count == 1 else [f"{stem} {n}" for n in range(count)]


def _same_columns(outcome: Column, traits: Traits) -> list[Any]:
    """The columns of X that have the outcome's name, or its values in any unit."""
    if traits.has_names and isinstance(outcome.name, str) and outcome.name in traits.names:
        return [outcome.name]
    rows = np.argsort(outcome.values)[: len(outcome.present)]
    probes = rows[:: len(rows) // N_PROBES + 1]
    steps, rises = np.diff(traits.at_rows(probes)), np.diff(outcome.values[probes]) > 0
    is_unlike = (steps > 0).any(axis=1) & (steps < 0).any(axis=1)
    is_unlike |= np.sum(steps[:, rises] == 0, axis=1) > (1 - NEARLY_ALL) * rises.sum()
    suspects = traits.variables[~is_unlike]
    traits.prepare(suspects)
    return [
        c.name
        for c in map(traits.column, suspects)
        if _rank_alike(c.values[rows], outcome.values[rows])
    ]


def _rank_alike(values: Array, ordered: Array) -> bool:
    """Whether `values` rise or fall just where `ordered` rises, but for some rounding."""
    values, ordered = values[values == values], ordered[values == values]
    steps, rises = np.sign(np.diff(values)), np.diff(ordered) > 0
    if len(values) < MIN_ROWS_TO_DOUBT:
        return bool(rises.any() and np.array_equal(values, ordered))
    return bool(abs(steps[rises].sum()) > NEARLY_ALL * np.sum(rises | (steps != 0)))


def _with_same_level(outcome: Column, traits: Traits) -> Iterator[Any]:
    """The columns of X in which one value marks the same rows as one of the outcome's.

    So a category is known under other names, and as dummies.
    """
    known, levels = np.flatnonzero(outcome.values == outcome.values), np.unique(outcome.present)
    for level in levels if len(levels) <= MAX_CATEGORIES else []:
        sides = [known[(outcome.values[known] == level) == has_it] for has_it in (True, False)]
        probes = (traits.at_rows(side[:: len(side) // N_PROBES + 1]) for side in sides)
        suspects = traits.variables[_marks_inside(*probes)]
        traits.prepare(suspects)
        for column in map(traits.column, suspects):
            if _marks_inside(*(column.values[None, side] for side in sides))[0]:
                yield column.name


def _marks_inside(inside: Array, outside: Array) -> Array:
    """Whether each column has one value in all the rows inside, and in none of those outside."""
    low, high = (end.reduce(inside, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
    n_known = np.minimum(*(np.sum(side == side, axis=1) for side in (inside, outside)))
    return (n_known >= MIN_PRESENT) & (low == high) & np.all(outside != low[:, None], axis=1)
