"""How much each category has to do with the other columns, and which columns are copies."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from ..utils._typing import Array
from ._kinds import MAX_CATEGORIES

# The chance that any category of a table of independent columns is taken for a related one.
RELATED_LEVEL = 0.01
# A category that explains this share of another's variance merely restates it, but for typos.
SAME = 0.9
# So does one that explains this share of just one other. Several such are signs of hidden classes.
NEARLY_SAME = 0.75
# A column is compared with so many beside it, which keeps the cost linear in the columns.
N_NEIGHBOURS = 500
# In deviations. Values further out would let a single row pass for an association.
REACH = 2.5


def associate(
    values: Array, owners: Array, n_values: Array, is_discrete: Array
) -> tuple[Array, Array]:
    """For each column, how much variance of the others it explains, and which column it copies.

    `values` has a row for each standardised number and for each indicator of a category, and
    `owners` are their columns. The variance is that beyond chance, and is taken to be 1 unless the
    column `is_discrete`. A column that copies no other has -1.
    """
    explained, originals = np.ones(len(n_values)), np.full(len(n_values), -1)
    places, starts, numbered = np.unique(owners, return_index=True, return_inverse=True)
    parts = starts * -(-len(owners) // N_NEIGHBOURS) // len(owners)
    for part in np.unique(parts[is_discrete[places]]):
        own, rows = places[parts == part], np.flatnonzero(parts[numbered] == part)
        explained[own], found = _associate_all(
            values[rows],
            numbered[rows] - numbered[rows[0]],
            n_values[own],
            is_discrete[own],
            RELATED_LEVEL / is_discrete.sum(),
        )
        originals[own] = np.where(found < 0, -1, own[found])
    return np.where(is_discrete, explained, 1), originals


def as_chi_square(correlations: Array, skews: Array, n_rows: Any) -> Array:
    """A statistic with one degree of freedom. `skews` is the product of both columns' skewness.

    Two rare values that meet in a row are highly correlated by chance. The count of such meetings
    has a Poisson tail, so the usual statistic is scaled down as in Bennett's inequality.
    """
    excess = np.maximum(correlations * skews, 0.01)
    deviance = 2 * ((1 + excess) * np.log1p(excess) - excess)
    return (n_rows - 1) * np.square(correlations / excess) * deviance


def _associate_all(
    values: Array, owners: Array, n_values: Array, is_discrete: Array, level: float
) -> tuple[Array, Array]:
    widths, n_rows = np.bincount(owners), values.shape[1]
    squares, chi_squares, variances = _correlations(np.clip(values, -REACH, REACH))
    # With these weights, a sum over the indicators of a category is a share of variance.
    shares = np.nansum(values, axis=1) / np.maximum(np.sum(values == values, axis=1), 1)
    summed = _summing(owners, np.where(widths[owners] > 1, 1 - shares, 1) * (variances > 0))
    averaged = _summing(
        owners, variances / np.maximum(np.bincount(owners, variances), 1e-9)[owners]
    )
    by_column = summed @ squares
    explains = (averaged @ by_column.T).T

    is_near = (explains >= NEARLY_SAME) & is_discrete & ~np.eye(len(widths), dtype=bool)
    is_near &= (is_near.sum(axis=0) == 1) & (is_near.sum(axis=1, keepdims=True) == 1)
    restates = ((explains >= SAME) | is_near) & is_discrete[:, None]
    restates &= is_discrete | (n_values <= MAX_CATEGORIES)
    is_copy = (restates & restates.T) | ((restates | restates.T) & (n_values == n_values[:, None]))
    n_gaps = np.bincount(owners, np.isnan(values).sum(axis=1)) / widths
    originals = _originals(is_copy, np.lexsort((n_gaps, -widths)))
    is_witness = ~(restates | restates.T | np.eye(len(widths), dtype=bool)) & (originals < 0)

    # One close tie, or many loose ones. The sum is taken for a multiple of a chi-square.
    closest = np.maximum.reduceat(chi_squares, np.cumsum(widths) - widths)
    closest = np.max(closest * is_witness[:, owners], axis=1)
    n_ties, witnesses = np.maximum(widths * (is_witness @ widths), 1), is_witness.astype(np.float32)
    total = np.sum((summed @ (summed @ chi_squares).T) * witnesses, axis=1)
    freedom, overlap = summed @ np.ones(len(owners)), summed @ by_column.T
    mean = np.maximum(witnesses @ freedom, 1)
    factor = np.maximum(np.sum(witnesses @ overlap * witnesses, axis=1) / mean, 1)
    freedom = np.maximum(freedom, 1) * mean / factor

    # As with a false discovery rate, the bar is lower where many categories clear it.
    p_values = 2 * np.minimum(n_ties * chdtrc(1, closest), chdtrc(freedom, total / factor))
    is_related = p_values < level * np.sum(p_values[is_discrete] < level).clip(1)
    excess = np.maximum(closest - 2 * np.log(n_ties), total - freedom * factor)
    explained = is_related * np.maximum(excess, 0) / n_rows

    # A coarser form of a category, such as a town's region, is needed only if it tells of others.
    is_finer = restates & (originals < 0)[:, None] & (n_values[:, None] > n_values)
    is_spare = is_finer.any(axis=0) & is_discrete & (explained == 0)
    originals[is_spare] = is_finer.argmax(axis=0)[is_spare]

    is_number = ~is_discrete & (widths == 1)
    for column in np.flatnonzero(is_discrete & (explained > 0) & is_number.any()):
        number = np.argmax(np.where(is_number, explains[column], -1))
        own = values[owners == column]
        codes = np.arange(1, len(own) + 1) @ own
        if _are_bands(codes, values[owners == number][0]):
            explained[column] = np.finfo(float).tiny  # related, but it tells nothing new
    return explained, originals


def _summing(owners: Array, weights: Array) -> sparse.csr_matrix:
    return sparse.csr_matrix((weights.astype(np.float32), (owners, np.arange(len(owners)))))


def _correlations(values: Array) -> tuple[Array, Array, Array]:
    """Squared correlations where both are known, a chi-square for each, and the variances."""
    is_known = (values == values).astype(np.float32)
    counts = np.maximum(is_known.sum(axis=1), 1)
    centred = np.nan_to_num(values - (np.nansum(values, axis=1) / counts)[:, None])
    variances: Array = np.einsum("ij,ij->i", centred, centred) / counts
    variances[variances < 1e-12] = 0
    unit = (centred / np.sqrt(np.where(variances, variances, np.inf))[:, None]).astype(np.float32)
    if is_known.all():
        n_both = np.float32(values.shape[1])
        correlations = unit @ unit.T / n_both
    else:
        n_both = np.maximum(is_known @ is_known.T, 1)
        sums = unit @ is_known.T
        spreads = np.square(unit) @ is_known.T - np.square(sums) / n_both
        spreads = np.sqrt(np.where(spreads > 1e-4 * n_both, spreads, np.inf))
        correlations = (unit @ unit.T - sums * sums.T / n_both) / (spreads * spreads.T)
        # Columns that are seldom known together may agree there by luck, and are no copies.
        correlations *= 4 * n_both >= np.minimum.outer(counts, counts)
    skews = np.einsum("ij,ij,ij->i", unit, unit, unit) / counts
    chi_squares = as_chi_square(correlations, skews * skews[:, None], n_both)
    return np.square(correlations), chi_squares, variances


def _originals(is_copy: Array, best_first: Array) -> Array:
    """Of columns that are copies of each other, the best is the original."""
    originals = np.full(len(is_copy), -1)
    np.fill_diagonal(is_copy, False)
    for column in best_first[np.any(is_copy[best_first], axis=1)]:
        if originals[column] < 0:
            originals[is_copy[column] & (originals < 0)] = column
            is_copy[:, column] = False
    return originals


def _are_bands(codes: Array, numbers: Array) -> bool:
    """Whether a category only cuts a number into ranges, at places where it has no clear gap."""
    is_known = ~np.isnan(codes + numbers)
    order = np.argsort(numbers[is_known], kind="stable")
    codes, steps = codes[is_known][order], np.diff(numbers[is_known][order])
    is_cut = np.diff(codes) != 0
    if not is_cut.any() or is_cut.sum() >= len(np.unique(codes)):
        return False
    return bool(0 < steps[is_cut].min() <= steps[~is_cut].max(initial=0) * (1 + 1e-9))
