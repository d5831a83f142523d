"""Tables of counts, as of genes or words: knowing one, and what is enriched in a cluster."""

import numpy as np
from scipy import sparse
from scipy.special import erfc, kl_div

from ..preprocessing._columns import cache_slices
from ..preprocessing._kinds import MAX_CATEGORIES, NEARLY_ALL
from ..utils._typing import Array, Matrix

# A dense table of mostly zeros is one of counts, and not a few flags, from this many columns on.
MIN_COUNT_COLUMNS = 20
# Deep counts have few zeros. From this many columns on, whole numbers are no mixed amounts.
MIN_DEEP_COLUMNS = 100
# A marker's share of the counts in its cluster is at least this many times that outside.
MIN_FOLD = 1.5


def are_dense_counts(values: Array, places: Array, high: Array) -> bool:
    """Whether those rows of `values`, whose greatest are `high`, are mostly zeros or deep counts.

    Dummies are mostly zeros in any table, so the other columns must be so too.
    """
    zeros = np.count_nonzero(values == 0, axis=1)[places] / values.shape[1]
    shares = (own.mean() for own in (zeros, zeros[high[places] > 1]) if len(own))
    is_thin = len(places) >= MIN_COUNT_COLUMNS and min(shares) > 1 / 2
    return is_thin or (_are_deep(high[places]) and _are_whole(values))


def are_sparse_counts(X: Matrix) -> bool:
    """Not so if a CSR table holds negative values, or dummies beside amounts that are seldom 0."""
    some = X[:: X.shape[0] // 1000 + 1]
    amounts = some[:, np.unique(some.indices[some.data > 1])]
    is_full = amounts.count_nonzero() > NEARLY_ALL * amounts.shape[0] * amounts.shape[1]
    is_mixed = is_full and not (_are_deep(some.max(axis=0).data) and _are_whole(X))
    return bool(X.data.min(initial=0) >= 0 and not is_mixed)


def row_divisors(X: Matrix, totals: Array) -> Array:
    """The totals of raw counts. Fractions are corrected already, and flags cannot grow."""
    greatest = (X.data if sparse.issparse(X) else X).max(initial=0)
    return np.maximum(totals, 1) if greatest > 1 and _are_whole(X) else np.ones(len(totals))


def _are_deep(high: Array) -> bool:
    """Ratings and pixels share their greatest values, and counts do not."""
    return len(high[high > 1]) >= MIN_DEEP_COLUMNS and len(np.unique(high)) > MAX_CATEGORIES


def _are_whole(X: Matrix) -> bool:
    stored = X.data if sparse.issparse(X) else X.ravel("K")
    return all(
        np.all(stored[part] == stored[part].round()) for part in cache_slices(len(stored), 1)
    )


def enrichment(X: Matrix, totals: Array, codes: Array) -> tuple[Array, Array]:
    """Whether each column takes a larger share of each cluster's counts, and the chance of that.

    Ranks alone would favour the cluster with the largest totals, which has the fewest zeros.
    """
    rows, k = np.flatnonzero((codes >= 0) & (totals > 0)), codes.max() + 1
    found, squares = np.zeros((k, X.shape[1])), np.zeros(X.shape[1])
    for batch in cache_slices(len(rows), X.size // X.shape[0] // k):
        some = rows[batch]
        part = X[some].astype(float, copy=False)
        found += (codes[some] == np.arange(k)[:, None]) @ part
        squares += (1 / totals[some]) @ (part.power(2) if sparse.issparse(part) else part * part)
    overall = np.maximum(found.sum(axis=0), 1e-300)
    share = found.sum(axis=1, keepdims=True) / overall.sum()
    is_enriched = found * (1 - share) > MIN_FOLD * (overall - found) * share
    # The deviance of Poisson counts, over how much more than those these counts vary.
    deviance = kl_div(found, overall * share) + kl_div(overall - found, overall * (1 - share))
    dispersion = (squares / overall * overall.sum() - overall) / max(len(rows) - 1, 1)
    deviance = np.divide(
        deviance, dispersion, np.zeros(found.shape), where=is_enriched & (dispersion > 0)
    )
    return is_enriched, erfc(np.sqrt(np.maximum(deviance, 0)))
