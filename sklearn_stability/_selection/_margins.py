"""Scores of rows for clusters. The difference of two is the margin along which valleys show."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture

from .._centroids._bregman import BregmanKMeans
from .._centroids._kernel_kmeans import KernelKMeans
from .._geometry import DISTANCES
from .._refitting import steps_of, transform_through
from .._typing import Array, Estimator, Table
from ._mixtures import mixture_scores
from ._pool import Pool, at_most, cluster_means

# Distances to a cluster are taken from at most this many fitted rows in all.
MAX_LANDMARK_ROWS = 2000


class OwnMargin(NamedTuple):
    """A model's scores in shape (n_rows, k), and each row's term of the objective it maximises."""

    scores: Array
    fit_of_rows: Array


def own_margin(model: Estimator, X: Table) -> OwnMargin | None:
    """The scores whose highest is a row's cluster, for the families in which they are known."""
    *head, (_, last) = steps_of(model)
    if isinstance(last, GaussianMixture):
        log_densities = mixture_scores(last, transform_through(head, X))
        # Between unequal covariances the margin is quadratic, and its long tails would hide the
        # boundary. The root ranks the clusters as before, in standard deviations.
        distances = np.sqrt(1 + log_densities.max() - log_densities)
        return OwnMargin(-distances, logsumexp(log_densities, axis=1))
    if isinstance(last, BregmanKMeans | KernelKMeans | KMeans | MiniBatchKMeans):
        # scikit-learn's own estimators give distances, which are not yet squared.
        power = 1 if isinstance(last, BregmanKMeans | KernelKMeans) else 2
        scores = -(np.asarray(model.transform(X), dtype=np.float64) ** power)
        return OwnMargin(scores, scores.max(axis=1))
    return None


class DistanceMargin:
    """Scores for a clusterer that gives only labels: minus a soft distance to each cluster.

    Along it a cut through one cluster shows no valley, and a gap of any shape shows one.
    """

    def __init__(self, pool: Pool, seen: Array, unseen: Array, seed: int) -> None:
        self.landmarks, self.unseen = at_most(np.unique(seen), MAX_LANDMARK_ROWS, seed), unseen
        if pool.metric == DISTANCES:
            distances = pool.X[np.ix_(self.landmarks, unseen)]
        else:
            distances = pairwise_distances(pool.X[self.landmarks], pool.X[unseen], pool.metric)
        # Products leave rounding where rows are equal.
        apart = distances > 1e-6 * np.median(distances[:, ::16])
        spacings = distances.min(axis=0, where=apart, initial=np.inf)
        self.width = float(np.median(spacings)) if np.isfinite(spacings).all() else 1.0
        self.nearest = distances.min(axis=0)
        distances -= self.nearest
        distances /= -self.width
        self.kernel = np.exp(np.maximum(distances, -700, out=distances), out=distances)

    def scores(self, labels: Array, k: int) -> Array:
        """In shape (k, n_unseen), for the labels of all rows of the pool."""
        means = cluster_means(self.kernel, labels[self.landmarks], k, np.ones(len(self.landmarks)))
        scores = self.width * np.log(np.maximum(means, 1e-305)) - self.nearest
        # In many dimensions all rows are far from a wide cluster, even its own. As in the energy
        # distance, half of that is given back.
        own = labels[self.unseen] == np.arange(k)[:, None]
        return scores - ((scores * own).sum(axis=1) / np.maximum(own.sum(axis=1), 1))[:, None] / 2
