"""Sums of ranks by cluster, from which a column's effect and its chance follow.

A value's lead is the number of rows below it, less the number above.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import erfc
from sklearn.utils import gen_even_slices

from ..preprocessing._association import as_chi_square
from ..utils._typing import Array, Matrix

# A sparse table is copied into columns in this many parts, one at a time.
N_PARTS = 8


class Leads(NamedTuple):
    """`sums` and `counts` have shape (n_traits, n_groups), and leave out gaps.

    `squares` and `cubes` are the sums of those powers over all groups.
    """

    sums: Array
    counts: Array
    squares: Array
    cubes: Array

    def effects(self) -> Array:
        """The chance that a row of the group exceeds a row of the others, less the reverse."""
        total, n_rows = self.sums.sum(axis=1)[:, None], self.counts.sum(axis=1)[:, None]
        pairs = self.counts * (n_rows - self.counts)
        return (self.sums * n_rows - total * self.counts) / np.maximum(pairs * n_rows, 1)

    def p_values(self) -> Array:
        """The chance of such an effect for a group of rows drawn at random."""
        n_rows = np.maximum(self.counts.sum(axis=1)[:, None], 1)
        share = self.counts / n_rows
        own = np.sqrt(np.maximum(share * (1 - share), 1e-300))
        spread = np.sqrt(np.maximum(self.squares[:, None], 1) / n_rows)
        skews = self.cubes[:, None] / n_rows / spread**3 * (1 - 2 * share) / own
        chi_squares = as_chi_square(self.sums / n_rows / spread / own, skews, n_rows)
        return erfc(np.sqrt(chi_squares / 2))


def joined(parts: list[Leads]) -> Leads:
    """The traits of all parts."""
    return Leads(*map(np.concatenate, zip(*parts, strict=True)))


def dense_leads(values: Array, groups: Array, k: int) -> Leads:
    """`values` has a row for each trait, and `groups` run from 0 to below k."""
    n_traits, n_rows = values.shape
    is_gap, positions = np.isnan(values), np.arange(n_rows)
    values = np.where(is_gap, np.inf, values)  # sorts much faster than NaN
    order, offsets = np.argsort(values), np.arange(n_traits)[:, None]
    ordered = values.take(order + n_rows * offsets)
    cells, is_tie = groups[order] + k * offsets, ordered[:, 1:] == ordered[:, :-1]
    leads = np.broadcast_to(2.0 * positions + 1 - n_rows, values.shape)
    counts = np.tile(np.bincount(groups, minlength=k), (n_traits, 1))
    if is_tie.any() or is_gap.any():
        starts = np.flatnonzero(np.c_[np.ones(n_traits, dtype=bool), ~is_tie])
        lengths, n_known = np.diff(starts, append=values.size), n_rows - is_gap.sum(axis=1)
        leads = 2.0 * (starts % n_rows) + lengths - n_known[starts // n_rows]
        leads = np.where(ordered.take(starts) < np.inf, leads, 0).repeat(lengths)
        leads = leads.reshape(values.shape)
        counts -= np.bincount(cells[ordered == np.inf], minlength=counts.size).reshape(-1, k)
    sums = np.bincount(cells.ravel(), leads.ravel(), counts.size).reshape(-1, k)
    squares = np.square(leads)
    return Leads(sums, counts, squares.sum(axis=1), np.einsum("ij,ij->i", squares, leads))


def sparse_leads(X: Matrix, rows: Array, groups: Array, k: int, divisors: Array) -> Leads:
    """The same for the `rows` of a CSR table, each divided by its divisor."""
    sizes, n_columns = np.bincount(groups, minlength=k), X.shape[1]
    found = Leads(
        np.zeros((n_columns, k)), np.tile(sizes, (n_columns, 1)), *np.zeros((2, n_columns))
    )
    if len(rows) < X.shape[0] / 2:
        X, rows = X[rows], np.arange(len(rows))
    for columns in gen_even_slices(n_columns, N_PARTS):
        part = X[:, columns][rows].tocsc()
        part.sum_duplicates()
        part.eliminate_zeros()
        for place in np.flatnonzero(np.diff(part.indptr)):
            stored = slice(*part.indptr[place : place + 2])
            own, at = part.indices[stored], columns.start + place
            distinct, which, counts = np.unique(
                part.data[stored] / divisors[own], return_inverse=True, return_counts=True
            )
            signs, n_zeros = np.sign(distinct), len(rows) - len(own)
            leads, of_zero = (
                2 * counts.cumsum() - counts - len(own) + n_zeros * signs,
                -signs @ counts,
            )
            found.sums[at] = np.bincount(groups[own], (leads - of_zero)[which], k) + sizes * of_zero
            found.squares[at] = counts @ (leads * leads) + n_zeros * of_zero**2
            found.cubes[at] = counts @ (leads * leads * leads) + n_zeros * of_zero**3
    return found


def flag_leads(hits: Array, counts: Array) -> Leads:
    """For traits that `hits` of the `counts` rows of each group have."""
    n_hits = hits.sum(axis=1).astype(float)
    n_others = counts.sum(axis=1) - n_hits
    sums = hits * n_others[:, None] - (counts - hits) * n_hits[:, None]
    squares = n_hits * n_others * (n_hits + n_others)
    return Leads(sums, counts, squares, squares * (n_others - n_hits))
