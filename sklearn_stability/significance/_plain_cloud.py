"""Is there anything to cut? The test of the hypothesis that the table is one plain cloud.

A plain cloud is one normal cloud whose columns may each be stretched, bounded or rounded. The
test undoes those changes. If a normal cloud is left, then its principal components, each scaled to
variance 1, are distributed alike whatever its covariance. So references need only match in size.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import orth
from scipy.special import ndtr, ndtri
from sklearn.utils.sparsefuncs import mean_variance_axis

from ..resampling._samples import at_most
from ..utils._distances import PRECOMPUTED
from ..utils._filled import filled_cells
from ..utils._typing import Array
from ._tested_rows import TestedRows, dense

# On more rows, any misfit of the columns' laws would be significant. A wide table gets fewer.
MAX_ROWS, MAX_CELLS = 1500, 100_000
# 12 components notice no more measured tables, and 4 a quarter fewer.
N_COMPONENTS = 8
# A column with less than this share of the largest variance has no part in any distance.
NEGLIGIBLE = 1e-3
# A column's law is fitted to the widths of this many equally full bins.
N_BINS = 12
# Enough for ratings that correlate at 0.8 to forget where they started.
N_SWEEPS = 8
# No law fits a column exactly, so the table must lead by this many standard deviations.
ALLOWANCE = 0.5
# Drawing stops once so many references are as far from normal (Besag and Clifford, 1991).
ENOUGH = 10


class CloudTest(NamedTuple):
    """`p_value` was counted among `n_draws` references of `n_rows` each."""

    p_value: float = 1.0
    n_draws: int = 0
    n_rows: int = 0


def cloud_test(tested: TestedRows, most_draws: int, design: Array | None = None) -> CloudTest:
    """`design` has the covariates of the working set, whose effects are then taken out."""
    rng, rows = np.random.default_rng([tested.seed, 2]), tested.rows
    index = tested.independent[~rows.is_added[tested.independent]]
    n_columns = max(rows.geometry.coordinates.shape[1], 1)
    most_rows = np.clip(MAX_CELLS // n_columns, int(MAX_CELLS**0.5), MAX_ROWS)
    index = at_most(index, MAX_ROWS if rows.geometry.metric in PRECOMPUTED else most_rows, 0)
    if len(index) < N_BINS or not rows.geometry.features.shape[1]:
        return CloudTest()
    columns, basis = _columns_of(tested, index, rng), np.zeros((len(index), 0))
    if design is not None:
        basis = orth(design[index] - design[index].mean(axis=0), rcond=1e-9)
        is_measured = ~np.isnan(columns).any(axis=1) & ~_tie_blocks(np.sort(columns))[2]
        columns[is_measured] -= columns[is_measured] @ basis @ basis.T
    normal = normal_scores(columns, rng)
    normal -= normal @ basis @ basis.T
    components = _leading_components(normal, min(N_COMPONENTS, len(index) // 5), rng)
    if not len(components):
        return CloudTest()
    return _counted(components, most_draws, rng)


def normal_scores(columns: Array, rng: np.random.Generator) -> Array:
    """The normal table behind these columns, if they are a plain cloud. NaN is an unknown value."""
    order = np.argsort(columns, axis=1)
    ordered, n = np.take_along_axis(columns, order, axis=1), columns.shape[1]
    first, end, is_coarse = _tie_blocks(ordered)
    scores, low, high = np.zeros((3, *columns.shape))
    straight = _straightened(ordered[~is_coarse], first[~is_coarse], end[~is_coarse])
    scores[np.flatnonzero(~is_coarse)[:, None], order[~is_coarse]] = straight
    coarse = np.flatnonzero(is_coarse)
    if len(coarse):
        is_known = ~np.isnan(ordered[coarse])
        n_known = np.maximum(is_known.sum(axis=1, keepdims=True), 1)
        places = coarse[:, None], order[coarse]
        low[places] = ndtri(np.where(is_known, first[coarse], 0) / n_known)
        high[places] = ndtri(np.where(is_known, end[coarse], n_known) / n_known)
        _draw_within_cells(scores, coarse, low, high, rng)
    return scores - scores.sum(axis=1, keepdims=True) / n


def departures(components: Array) -> Array:
    """How far each table, of shape (n_components, n_rows), is from normal, in three ways.

    Clusters of unequal size or spread make it skewed (Mardia, 1970). Equal ones push the rows away
    from the middle: along the first component, or along the best of all directions.
    """
    n_tables, width, n_rows = components.shape
    turned, skewness = components.transpose(0, 2, 1), np.zeros(n_tables)
    for at in range(width):
        moments = (components[:, at:] * components[:, at, None]) @ turned
        skewness += np.square(moments).sum(axis=(1, 2)) * 2 - np.square(moments[:, 0]).sum(axis=1)
    along = components
    for _ in range(4):  # the steps of 2-means through the origin, from each component
        directions = np.sign(along) @ turned
        directions /= np.linalg.norm(directions, axis=2, keepdims=True) + 1e-30
        along = directions @ components
    first, best = np.abs(components[:, 0]).mean(axis=1), np.abs(along).mean(axis=2).max(axis=1)
    return np.column_stack([np.cbrt(skewness / n_rows**2), first, best])


def _counted(components: Array, most_draws: int, rng: np.random.Generator) -> CloudTest:
    found, n_as_far = departures(components[None].astype(np.float32)), 0
    batch = max(min(MAX_CELLS // components.size, 4 * ENOUGH), 1)
    while len(found) <= most_draws and n_as_far < ENOUGH:
        # Counting passes over all draws so far, so each round adds as many again.
        wanted = min(max(len(found), 2 * ENOUGH), most_draws + 1 - len(found))
        sizes = np.diff([*range(0, wanted, batch), wanted])
        drawn = (rng.standard_normal((size, *components.shape), np.float32) for size in sizes)
        found = np.vstack([found, *(departures(_whitened(tables)) for tables in drawn)])
        lead = ((found - found[1:].mean(axis=0)) / (found[1:].std(axis=0) + 1e-12)).max(axis=1)
        n_as_far = int(np.sum(lead[1:] >= lead[0] - ALLOWANCE))
    return CloudTest((1 + n_as_far) / len(found), len(found) - 1, components.shape[1])


def _whitened(tables: Array) -> Array:
    tables -= tables.mean(axis=2, keepdims=True)
    roots = np.linalg.cholesky(tables @ tables.transpose(0, 2, 1) / tables.shape[2])
    return np.linalg.inv(roots) @ tables


def _columns_of(tested: TestedRows, index: Array, rng: np.random.Generator) -> Array:
    """The columns that vary most, in shape (n_columns, n_rows), with NaN for filled values."""
    geometry = tested.rows.geometry
    if geometry.metric in PRECOMPUTED:
        # Distances do not say which way the columns ran, so only each axis by itself can count.
        return rng.permuted(tested.table[index].T, axis=1)
    X = geometry.features[index]
    if sparse.issparse(X):  # hashed text leaves most columns empty
        used, columns = np.unique(X.indices, return_inverse=True)
        X = sparse.csr_matrix((X.data, columns, X.indptr), (len(index), max(len(used), 1)))
    if X.dtype == object:
        X = np.column_stack([np.unique(c.astype(str), return_inverse=True)[1] for c in X.T])
        X = X.astype(float)
    is_filled = filled_cells(X)
    X = X.astype(float) / (np.nan_to_num(abs(X).max(), nan=1) or 1)
    spread = mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else np.nanvar(X, axis=0)
    chosen = np.argsort(-spread, kind="stable")[: MAX_CELLS // len(index)]
    chosen = chosen[spread[chosen] > NEGLIGIBLE * spread.max()]
    columns = np.array(dense(X[:, chosen]).T, order="C")
    if is_filled is not None:  # a few do no harm, and leave the column its own law
        is_filled = is_filled[:, chosen].T
        columns[is_filled & (is_filled.mean(axis=1, keepdims=True) > 1 / N_BINS)] = np.nan
    return columns


def _knots(n_rows: int) -> Array:
    """The ranks that bound the bins. The outermost values, which may be outliers, are in none."""
    tail = max(n_rows // 50, 1)
    return np.linspace(tail, n_rows - 1 - tail, min(int(n_rows**0.5), N_BINS) + 1).astype(int)


def _tie_blocks(ordered: Array) -> tuple[Array, Array, Array]:
    """Where each value's run of equals starts and ends, and the columns too coarse for a law."""
    n, differs = ordered.shape[1], ordered[:, 1:] != ordered[:, :-1]
    first, end = np.zeros(ordered.shape, np.int32), np.full(ordered.shape, n, np.int32)
    ranks = np.arange(1, n, dtype=np.int32)
    np.maximum.accumulate(differs * ranks, axis=1, out=first[:, 1:])
    np.minimum.accumulate(np.where(differs, ranks, n)[:, ::-1], axis=1, out=end[:, -2::-1])
    fills_a_bin = (end - first).max(axis=1, initial=0) >= np.diff(_knots(n)).min()
    return first, end, fills_a_bin | np.isnan(ordered[:, -1])


def _straightened(ordered: Array, first: Array, end: Array) -> Array:
    """Sorted columns with their stretch undone, and their valleys left as they are.

    The logarithm of the stretch is a parabola in the normal score z. That covers normal, lognormal
    and uniform columns exactly, and many more nearly. Up to the uniform's -z²/2 it has one peak.
    """
    n = ordered.shape[1]
    z, knots = ndtri((np.arange(n) + 0.5) / n), _knots(n)
    first, end, values = first[:, knots], end[:, knots], ordered[:, knots]
    below = values - np.take_along_axis(ordered, np.maximum(first - 1, 0), axis=1)
    above = np.take_along_axis(ordered, np.minimum(end, n - 1), axis=1) - values
    values += np.minimum(below, above) * (knots - (first + end - 1) / 2) / (end - first)
    stretch = np.log(np.maximum(np.diff(values), 1e-300) / np.diff(z[knots]))
    powers = np.vander((z[knots[1:]] + z[knots[:-1]]) / 2, 3)
    stretch -= np.maximum(stretch @ np.linalg.pinv(powers)[0], -1 / 2)[:, None] * powers[:, 0]
    stretch -= stretch @ (powers[:, 1:] @ np.linalg.pinv(powers[:, 1:]))
    bins = np.searchsorted(knots[1:-1], np.arange(n))
    straight = np.cumsum(
        np.exp(np.minimum(stretch, 50))[:, bins] * np.diff(z, prepend=z[0]), axis=1
    )
    straight -= straight.mean(axis=1, keepdims=True)
    return straight / straight.std(axis=1, keepdims=True)


def _draw_within_cells(
    scores: Array, coarse: Array, low: Array, high: Array, rng: np.random.Generator
) -> None:
    """In place, give each rounded value a score in its cell, as likely given the other columns.

    It is the Gibbs sampler of Hoff (2007), with the leading components as the covariance.
    """

    def draw(some: Array, mean: Array | float, spread: Array | float) -> None:
        least, most = ndtr((low[some] - mean) / spread), ndtr((high[some] - mean) / spread)
        share = np.clip(least + (most - least) * rng.random(least.shape), 1e-9, 1 - 1e-9)
        scores[some] = np.clip(mean + spread * ndtri(share), low[some], high[some])

    draw(coarse, 0.0, 1.0)
    width, n = scores.shape
    axes = rng.standard_normal((width, min(N_COMPONENTS, width - 1, n // 5)))
    for _ in range(N_SWEEPS if axes.size else 0):
        axes = np.linalg.qr(scores @ (scores.T @ axes))[0]
        variances, turn = np.linalg.eigh(np.cov(axes.T @ scores).reshape(len(axes.T), -1))
        axes = axes @ turn
        rest = max((np.vdot(scores, scores) / n - variances.sum()) / (width - len(turn)), 1e-3)
        pull = axes * (1 - rest / np.maximum(variances, 1e-3))
        pull *= variances > rest * (1 + (width / n) ** 0.5) ** 2  # chance axes would grow
        for some in np.array_split(coarse, min(len(coarse), N_COMPONENTS)):
            precision = 1 - np.einsum("ij,ij->i", pull[some], axes[some])[:, None]
            surprise = scores[some] - pull[some] @ (axes.T @ scores)
            draw(some, scores[some] - surprise / precision, np.sqrt(rest / precision))


def _leading_components(columns: Array, count: int, rng: np.random.Generator) -> Array:
    """At most `count`, each of variance 1, in shape (n_components, n_rows)."""
    if len(columns) > 4 * count:  # a few steps towards the leading axes are enough
        axes = rng.standard_normal((len(columns), 2 * count))
        for _ in range(4):
            axes = np.linalg.qr(columns @ (columns.T @ axes))[0]
        columns = axes.T @ columns
    variances, axes = np.linalg.eigh(columns @ columns.T / columns.shape[1])
    kept = np.flatnonzero(variances > 1e-6)[::-1][:count]
    return (axes[:, kept] / np.sqrt(variances[kept])).T @ columns
