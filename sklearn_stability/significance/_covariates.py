"""Known causes of difference, such as a batch or an age, and taking their effects out."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.special import entr, fdtrc
from sklearn.preprocessing import SplineTransformer, scale

from ..utils._labels import aligned, named_columns
from ..utils._typing import Array, Table

# A covariate accounts for a split if it explains most of which side the rows are on.
MOST = 0.5
# The level of the test of an effect. One that can open or hide a valley is far beyond it.
HAS_EFFECT = 0.01
# The effect of a category, or of a side, needs this many rows to show.
FEWEST_ROWS = 4
# A thousandth of a row shrinks no effect, but lets covariates repeat each other.
RIDGE = 1e-3


@dataclass(frozen=True)
class Covariates:
    """The columns that code each covariate, by its name."""

    terms: dict[str, Array]

    def __bool__(self) -> bool:
        return bool(self.terms)

    @property
    def design(self) -> Array:
        return np.hstack(list(self.terms.values()))

    def take(self, rows: Array) -> "Covariates":
        return Covariates({name: term[rows] for name, term in self.terms.items()})

    def acting_on(self, table: Array, rows: Array) -> "Covariates":
        """Those with an effect on `table`, which holds these rows. Others would only add noise."""
        terms = self.terms.items()
        return Covariates({name: term for name, term in terms if _has_effect(term[rows], table)})

    def taken_out(self, table: Array, rows: Array, weight: Array | None = None) -> Array:
        """The whole table, less the effects that these of its rows show."""
        design = self.design - np.average(self.design[rows], axis=0, weights=weight)
        root = np.ones((len(rows), 1)) if weight is None else np.sqrt(weight)[:, None]
        return table - design @ (_solver(design[rows] * root) @ (table[rows] * root))

    def taken_out_of_pair(self, table: Array, rows: Array, is_right: Array) -> Array:
        """As `taken_out`, but by the effects within the two sides, if those are real groups.

        Otherwise their gap would be put down to a covariate that merely goes with them.
        """
        own = table[rows] - table[rows].mean(axis=0)
        if not (acting := self.acting_on(np.column_stack([own, is_right]), rows)):
            return table
        design = acting.design - acting.design[rows].mean(axis=0)
        if not _are_groups(design[rows], own, is_right):
            return acting.taken_out(table, rows)
        both = np.column_stack([is_right, ~is_right, design[rows]])
        solver = _solver(both)
        slopes, leverage = solver @ own, np.einsum("ij,ji->i", both, solver)[:, None]
        table = table - design @ slopes[2:]
        # A row's part in its own effect would pull it towards its side, and so dig a valley.
        table[rows] += (own - both @ slopes) * leverage / (1 - leverage)
        return table

    def explaining(self, is_right: Array) -> str | None:
        """The covariate that accounts for the two sides, if any does."""
        shares = {name: _explained(term, is_right) for name, term in self.terms.items()}
        best = max(shares, key=shares.__getitem__)
        return best if shares[best] > MOST else None


def read_covariates(
    covariates: Table, X: Table, n_rows: int, rows: Array, table: Array
) -> Covariates:
    """For these of the rows of X, which `table` holds as they are tested."""
    columns = named_columns(aligned(covariates, X, "covariates"), "covariates", n_rows)
    named = ((name or "covariate", column) for name, column in columns.items())
    return Covariates({name: _term(name, [one[at] for at in rows], table) for name, one in named})


def _term(name: str, values: list[Any], table: Array) -> Array:
    """A gap is one more category. A number gets a slope, unless the table shows more than that."""
    is_gap = np.array([value is None or str(value == value) != "True" for value in values])
    present = [value for value, gap in zip(values, is_gap, strict=True) if not gap]
    if present and all(isinstance(value, date | timedelta) for value in present):
        present = [(value - present[0]).total_seconds() for value in present]
    texts = np.where(is_gap, "", [str(value).strip().casefold() for value in values])
    levels, codes = np.unique(texts, return_inverse=True)
    is_repeated = len(levels) * FEWEST_ROWS <= len(values)
    dummies = np.eye(len(levels))[codes, 1:] if is_repeated else None
    numbers = np.array(present) if all(map(np.isscalar, present)) else texts
    if numbers.dtype.kind not in "iufMm" or len(set(present)) < 2:
        if dummies is None:
            raise ValueError(
                f"The covariate {name!r} has {len(levels):,} categories among {len(values):,} "
                "rows, which are too many to take their effects out. If it holds numbers, convert "
                "it. If it names subjects, pass it as groups."
            )
        return dummies
    if np.isinf(numbers).any():
        raise ValueError(f"The covariate {name!r} has infinite values.")
    column = np.zeros((len(values), 1))
    column[~is_gap, 0] = scale((numbers - numbers.min()) / np.ptp(numbers))
    term = np.column_stack([column, is_gap])
    curve = SplineTransformer(include_bias=False).fit_transform(column)
    for richer in np.column_stack([curve, term]), dummies:  # the values may be codes of batches
        if richer is not None and _has_effect(richer, table - _fitted(term, table)):
            term = richer
    return term


def _are_groups(design: Array, table: Array, is_right: Array) -> bool:
    """Whether the sides explain more of the table than it costs to name each row's side."""
    guessed = _fitted(design, is_right)
    surprise, chances = is_right - guessed, np.clip(guessed, 0, 1)
    if surprise @ surprise < FEWEST_ROWS:  # the covariates tell the side of nearly every row
        return False
    missed = 1 - _explained(orth(table - _fitted(design, table)), surprise)
    return bool(-np.log(max(missed, 1e-12)) / 2 > np.mean(entr(chances) + entr(1 - chances)))


def _explained(design: Array, values: Array) -> float:
    """The share of their variance, less what so many columns explain by chance."""
    missed, n_rows = np.var(values - _fitted(design, values)) / (np.var(values) or 1), len(values)
    return float(1 - missed * n_rows / max(n_rows - _n_varying(design), 1e-9))


def _has_effect(design: Array, table: Array) -> bool:
    """By the F test of each column, with Bonferroni's correction."""
    n_used = _n_varying(design)
    n_left = len(design) - n_used - 1
    if not n_used or n_left < 1:
        return bool(n_used)
    fitted = _fitted(design, table)
    ratio = np.max(fitted.var(axis=0) / ((table - fitted).var(axis=0) + 1e-24))
    return bool(fdtrc(n_used, n_left, ratio * n_left / n_used) * table.shape[1] <= HAS_EFFECT)


def _n_varying(design: Array) -> int:
    return int(np.count_nonzero(np.ptp(design, axis=0)))


def _solver(design: Array) -> Array:
    """Its product with values gives their slopes on the design."""
    return np.linalg.inv(design.T @ design + RIDGE * np.eye(design.shape[1])) @ design.T


def _fitted(design: Array, values: Array) -> Array:
    design, mean = design - design.mean(axis=0), values.mean(axis=0)
    return mean + design @ (_solver(design) @ (values - mean))
