"""Filling each gap with a draw from a smooth model of the table.

One value for all gaps, or values copied from other rows, would be new peaks. Scikit-learn's
imputers give such values, or keep the rows, or draw in a way that depends on the other rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtri
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.extmath import randomized_svd

from ..utils._equal_rows import fingerprints
from ..utils._storage import Record
from ..utils._typing import Array
from ._columns import cache_slices

# With one cloud alone, a third of the filled rows lie between clusters. Small tables bear only 4.
CLOUD_COUNTS = (1, 4, 16)
# In a wider table, the factors alone place a row in its cluster.
MAX_COLUMNS_FOR_CLOUDS = 100
# A centre is a mean of this many rows at least, so that it gives away none of them.
MIN_CLOUD_ROWS = 5
# From 4 to 20 factors, and from 5 to 30 steps, fill equally well.
MAX_FACTORS, N_STEPS = 10, 5
# No column is taken to be known more exactly than this share of its variance. 1e-6 does as well.
MIN_NOISE = 1e-3


@dataclass
class GapModel(Record, kind="gap_model"):
    """Normal clouds of one shape. A row is a centre, plus `loadings` times factors, plus noise.

    `noise` is a variance for each column.
    """

    centres: Array
    log_shares: Array
    loadings: Array
    noise: Array

    def fill(self, rows: Array, is_gap: Array) -> None:
        """Fill in place. A row's content seeds its draws, so no other row has a say in them."""
        with_gaps = np.flatnonzero(is_gap.any(axis=1))
        # Each batch reads all the loadings, so in a wide table it needs many rows.
        for batch in cache_slices(len(with_gaps), min(rows.shape[1], 1000) + len(self.centres)):
            some = rows[with_gaps[batch]]
            rows[with_gaps[batch]] = self.draw(some, row_seeds(some))[0]

    def draw(self, rows: Array, seeds: Array) -> tuple[Array, Array, float]:
        """The filled rows, the cloud drawn for each, and the log-likelihood of the known values."""
        (n_columns, n_factors), n_clouds = self.loadings.shape, len(self.centres)
        is_gap = np.isnan(rows)
        known, trust = np.where(is_gap, 0, rows), ~is_gap / self.noise
        trusted = known * trust

        def summed_with_loadings(other: Array) -> Array:
            products = (self.loadings[:, :, None] * other[:, None, :]).reshape(n_columns, -1)
            return (trust @ products).reshape(len(rows), n_factors, other.shape[1])

        # By Woodbury's identity, each row needs only a matrix as large as the number of factors.
        precisions = np.eye(n_factors) + summed_with_loadings(self.loadings)
        roots = np.linalg.inv(np.linalg.cholesky(precisions))
        pulls = (trusted @ self.loadings)[:, :, None] - summed_with_loadings(self.centres.T)
        pulls = roots @ pulls
        fits = trusted @ self.centres.T - trust @ np.square(self.centres.T) / 2
        fits += np.square(pulls).sum(axis=1) / 2 + self.log_shares
        likelihood = logsumexp(fits, axis=1).sum() + np.log(roots.diagonal(0, 1, 2)).sum()
        likelihood -= (np.vdot(known, trusted) + (~is_gap).sum(axis=0) @ np.log(self.noise)) / 2

        chances = _uniform(seeds[:, None], -1 - np.arange(n_clouds + n_factors))
        clouds = np.argmax(fits - np.log(-np.log(chances[:, :n_clouds])), axis=1)
        white = pulls[np.arange(len(rows)), :, clouds] + ndtri(chances[:, n_clouds:])
        means = self.centres[clouds] + np.einsum("ijk,ij->ik", roots, white) @ self.loadings.T
        row, column = np.nonzero(is_gap)
        noise = np.sqrt(self.noise[column]) * ndtri(_uniform(seeds[row], column))
        known[row, column] = means[row, column] + noise
        return known, clouds, likelihood


def learn_gap_model(rows: Array) -> GapModel:
    """The model with the best BIC for these centred rows, which may have gaps."""
    turns = np.arange(1.0, 1 + N_STEPS * len(rows)).reshape(N_STEPS, -1)
    if rows.shape[1] > MAX_COLUMNS_FOR_CLOUDS:
        # The rows that lack a block of columns would start a factor of their own, and keep it.
        n_gaps = np.count_nonzero(rows != rows, axis=1)
        fullest = _without_gaps(rows[n_gaps <= np.median(n_gaps)])
        model = _averages(fullest, np.zeros(len(fullest), dtype=int))
        for seeds in turns if n_gaps.any() else []:
            model = _averages(*model.draw(rows, seeds)[:2])
        return model

    start = _without_gaps(rows)

    def fitted(n_clouds: int) -> tuple[float, GapModel]:
        centres = kmeans_plusplus(start, n_clouds, random_state=0)[0]
        filled, clouds = start, pairwise_distances_argmin(start, centres)
        for seeds in turns:
            model = _averages(filled, clouds)
            filled, clouds, likelihood = model.draw(rows, seeds)
        n_parameters = model.centres.size + len(model.centres) + model.loadings.size
        return likelihood - n_parameters * np.log(len(rows)) / 2, model

    counts = [count for count in CLOUD_COUNTS if count <= max(len(rows) / MIN_CLOUD_ROWS, 1)]
    return max(map(fitted, counts), key=lambda pair: pair[0])[1]


def row_seeds(rows: Array) -> Array:
    """A number for each row's content. The last digits, which vary by machine, have no say."""
    return fingerprints(np.where(np.isnan(rows), 1 / 2, np.rint(rows * 2**16))).astype(float)


def _without_gaps(rows: Array) -> Array:
    """Zeros in their place, and each column stretched so that it keeps its variance."""
    is_known = rows == rows
    return np.where(is_known, rows, 0) / np.sqrt(np.maximum(is_known.mean(axis=0), 1 / len(rows)))


def _averages(rows: Array, clouds: Array) -> GapModel:
    """The clouds' means, and the principal components of the rest that noise would not reach."""
    sizes = np.bincount(clouds)
    is_large = sizes >= min(MIN_CLOUD_ROWS, sizes.max())
    members, sizes = clouds == np.flatnonzero(is_large)[:, None], sizes[is_large]
    centres = members @ rows / sizes[:, None]
    rest = rows[members.any(axis=0)].astype(np.float32)
    rest -= centres.astype(np.float32)[members.argmax(axis=0)[members.any(axis=0)]]
    n_free, n_columns = max(len(rest) - len(centres), 1), rows.shape[1]
    within, between = np.einsum("ij,ij->j", rest, rest) / n_free, centres.var(axis=0)
    variances = within + MIN_NOISE * np.where(within + between > 1e-12, within + between, 1)
    rest /= np.sqrt(variances * n_free)
    _, lengths, axes = randomized_svd(
        rest, MAX_FACTORS, n_iter=1, power_iteration_normalizer="none", random_state=0
    )
    spreads = np.square(lengths)
    is_large = spreads > (1 + np.sqrt(n_columns / n_free)) ** 2
    spreads, axes = spreads[is_large], axes[is_large].T
    # A component takes in some of each column's noise, the more the larger that column's part.
    parts = np.square(axes)
    noise = np.clip(
        (1 - parts @ spreads) / np.maximum(1 - parts.sum(axis=1), MIN_NOISE), MIN_NOISE, 1
    )
    loadings = axes * np.sqrt(np.outer(variances, spreads - noise @ parts))
    return GapModel(centres, np.log(sizes / sizes.sum()), loadings, noise * variances)


def _uniform(seeds: Array, places: Array) -> Array:
    """For each seed and place, a number between 0 and 1 that depends on nothing else."""
    pairs = np.stack(np.broadcast_arrays(seeds, places + 1 / 2), axis=-1)
    sums = fingerprints(pairs.reshape(-1, 2)).astype(float)
    # That hash is a sum over the pair, which would tie the draws of two rows together.
    bits = fingerprints(sums[:, None]) >> np.uint64(12)
    return (bits.reshape(pairs.shape[:-1]) + 1 / 2) / 2**52
