"""Clusterers that score each row for each cluster, and maximise the sum of those scores."""

import numpy as np
from scipy.special import logsumexp
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.mixture import GaussianMixture

from ..._asymptotics._mixtures import mixture_scores
from ..._centroids._bregman import BregmanKMeans
from ..._centroids._kernel_kmeans import KernelKMeans
from ..._typing import Estimator, Table
from ..._wrapped._pipelines import last_step, steps_of, transform_through
from ._base import Fitter, OwnScores

# The share of the pairs among the best quarter of the fits. With one start, as few find the best
# optimum of ten clusters.
BEST_QUARTER = 1 / 19


class CentroidFitter(Fitter):
    is_round, judged_share = True, BEST_QUARTER

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        kinds = BregmanKMeans, KernelKMeans, KMeans, MiniBatchKMeans
        return isinstance(last_step(estimator), kinds)

    def own_scores(self, model: Estimator, X: Table) -> OwnScores:
        # scikit-learn's own estimators give distances, which are not yet squared.
        last = last_step(model)
        power = 1 if isinstance(last, BregmanKMeans | KernelKMeans) else 2
        scores = -(np.asarray(transform_through(steps_of(model), X), dtype=np.float64) ** power)
        return OwnScores(scores, scores.max(axis=1), is_curved=isinstance(last, KernelKMeans))


class MixtureFitter(Fitter):
    judged_share = BEST_QUARTER

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return isinstance(last_step(estimator), GaussianMixture)

    def own_scores(self, model: Estimator, X: Table) -> OwnScores:
        *head, (_, last) = steps_of(model)
        log_densities = mixture_scores(last, transform_through(head, X))
        # Between unequal covariances the margin is quadratic, and its long tails would hide the
        # boundary. The root ranks the clusters as before, in standard deviations.
        distances = np.sqrt(1 + log_densities.max() - log_densities)
        return OwnScores(-distances, logsumexp(log_densities, axis=1), is_curved=True)
