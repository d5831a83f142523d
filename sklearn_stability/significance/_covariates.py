"""Known causes of difference, such as a batch or an age, and taking their effects out."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.preprocessing import scale

from ..utils._labels import aligned, named_columns
from ..utils._typing import Array, Table

# A covariate accounts for a split if it explains most of which side the rows are on.
MOST = 0.5
# Numbers with no more values than this are codes, as of batches, or too few to show a slope.
FEW_VALUES = 10


@dataclass(frozen=True)
class Covariates:
    """`design` has a column for each number and level. `sources` are their places in `names`."""

    names: list[Any]
    design: Array
    sources: Array

    def take(self, rows: Array) -> "Covariates":
        return Covariates(self.names, self.design[rows], self.sources)

    def effects(self, table: Array, side: Array | None = None) -> Array:
        """The slopes of the table's columns on the design.

        Given two sides, the slopes within them are taken if the sides explain more than it costs
        to name each row's side. Otherwise the gap between them would be put down to a covariate
        that merely goes with them.
        """
        design, table = self.design - self.design.mean(axis=0), table - table.mean(axis=0)
        overall = _slopes(design, table)
        if side is None:
            return overall
        is_right = side > 0
        guessed = _fitted(design, is_right)
        surprise: Array = is_right - guessed
        rest = table - design @ overall
        if surprise @ surprise < 1:  # the covariates tell the side of every row
            return overall
        explained = surprise @ _fitted(rest, surprise) / (surprise @ surprise)
        chances = np.clip(guessed, 0, 1)
        if -np.log(max(1 - explained, 1e-12)) / 2 <= np.mean(entr(chances) + entr(1 - chances)):
            return overall
        return _slopes(design, table - np.outer(is_right, surprise @ rest / (surprise @ surprise)))

    def explaining(self, side: Array) -> Any:
        """The name of the covariate that accounts for the two sides, or None."""
        is_right, shares = side > 0, []
        for place in range(len(self.names)):
            own = self.design[:, self.sources == place]
            missed = np.var(is_right - _fitted(own, is_right)) / (np.var(is_right) or 1)
            n_levels = np.count_nonzero(np.ptp(own, axis=0))  # each explains a little by chance
            shares.append(1 - missed * len(side) / max(len(side) - n_levels, 1e-9))
        return self.names[int(np.argmax(shares))] if max(shares) > MOST else None


def read_covariates(covariates: Table, X: Table, n_rows: int, rows: Array) -> Covariates:
    """For these of the rows of X. A gap counts as one more category."""
    columns, parts = named_columns(aligned(covariates, X, "covariates"), "covariates", n_rows), []
    for name, column in columns.items():
        values = [column[row] for row in rows]
        is_gap = np.array([value is None or str(value == value) != "True" for value in values])
        texts = [str(value).strip().casefold() for value in values]
        levels, codes = np.unique(np.where(is_gap, "", texts), return_inverse=True)
        present = np.array([value for value, gap in zip(values, is_gap, strict=True) if not gap])
        if len(present) and isinstance(present[0], date):
            present = np.array([day.toordinal() for day in present])
        if len(levels) > FEW_VALUES and present.dtype.kind in "iufMm":
            numbers = np.zeros(len(rows))
            numbers[~is_gap] = scale(present.astype(float))
            parts.append(np.column_stack([numbers, is_gap]) if is_gap.any() else numbers[:, None])
        elif len(levels) > len(rows) / 4:
            raise ValueError(
                f"The covariate {name!r} has {len(levels):,} categories among {len(rows):,} rows, "
                "which are too many to take their effects out. If it names subjects, pass it as "
                "groups."
            )
        else:
            parts.append(np.eye(len(levels))[codes, 1:])
    sources = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    return Covariates([name or "covariate" for name in columns], np.hstack(parts), sources)


def _slopes(design: Array, table: Array) -> Array:
    return np.linalg.lstsq(design, table, rcond=1e-9)[0]


def _fitted(design: Array, values: Array) -> Array:
    design = design - design.mean(axis=0)
    return values.mean() + design @ _slopes(design, values - values.mean())
