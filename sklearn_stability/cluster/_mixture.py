"""Normal mixtures that flags, counts and repeated columns cannot collapse."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._kernels._mixtures import fit_mixtures
from ..utils._filled import steps_between
from ..utils._labels import order_by_size
from ..utils._parallel import serial_blas
from ..utils._storage import StoredEstimator
from ..utils._typing import Array, Seed, Table
from ..utils._validation import (
    all_or_nothing,
    check_count,
    check_memory,
    check_option,
    check_real,
    check_sample_weight,
)
from ..utils._warnings import warn
from ._bregman import BregmanKMeans


class Standardised(NamedTuple):
    """Columns of variance 1, and the variance that rounding gave to each."""

    X: Array
    mean: Array
    unit: Array
    rounding: Array


def standardised(X: Array, weight: Array) -> Standardised:
    """The mean and the unit are those of the rows with weight."""
    size = np.maximum(np.abs(X[weight > 0]).max(axis=0), 1e-100)
    X, share = (
        np.ascontiguousarray(np.clip(X, -1e12 * size, 1e12 * size) / size),
        weight / weight.sum(),
    )
    mean = share @ X
    X -= mean
    spread = np.sqrt(share @ np.square(X))
    unit = np.where(spread > 1e-14, spread, 1)
    X /= unit
    # A value that was rounded to steps of h could lie anywhere among them, with variance h² / 12.
    steps = (steps_between(np.sort(column)) for column in X[weight > 0].T)
    usual = np.array([np.median(own[own > 0]) if own.any() else 0 for own in steps])
    rounding = np.where(spread > 1e-14, usual**2 / 12, 1)
    return Standardised(X, mean * size, unit * size, rounding)


class NormalMixture(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, StoredEstimator
):
    """A mixture of normal clusters, which may be long, slanted and unequal in spread.

    It is fitted by EM from a start by k-means, as scikit-learn's `GaussianMixture` is. Unlike
    that one, it keeps each cluster at least as wide as a column's own steps, and a little wider
    than it seems. So no cluster can shrink onto one value of a flag or a count.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    covariance_type : {"tied", "full"}, default="tied"
        "tied" gives all clusters one covariance, and "full" gives each its own, which takes many
        more rows.
    ridge : float, default=0.01
        This share of each column's variance is added to its variance within the clusters.
    means_init : array-like of shape (n_clusters, n_features), default=None
        If given, each row starts in the cluster of the nearest of these, and k-means is not run.
    max_iter : int, default=100
        The most steps of EM.
    tol : float, default=1e-3
        EM stops when a step changes the mean log-likelihood by less than this.
    random_state : int, RandomState instance or None, default=None
        Seeds the start.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The likeliest cluster of each row. The clusters are numbered by falling size.
    weights_ : ndarray of shape (n_clusters,)
        Each cluster's share.
    means_ : ndarray of shape (n_clusters, n_features)
        Their means.
    covariances_ : ndarray of shape (n_clusters, n_features, n_features)
        Their covariances, which are all equal if they are tied.
    n_iter_ : int
        The steps that EM took.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if X had any.

    Notes
    -----
    A step takes time in proportion to the rows, the clusters and the columns, or with "full" the
    square of the columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_stability import NormalMixture
    >>> X = load_iris().data
    >>> NormalMixture(3, random_state=0).fit(X).predict_proba(X).shape
    (150, 3)
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        covariance_type: str = "tied",
        ridge: float = 0.01,
        means_init: ArrayLike | None = None,
        max_iter: int = 100,
        tol: float = 1e-3,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.covariance_type = covariance_type
        self.ridge = ridge
        self.means_init = means_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @all_or_nothing
    @serial_blas()
    def fit(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> "NormalMixture":
        """Find the clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to cluster.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row. Rows of weight zero are only labelled.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = validate_data(self, X, dtype=np.float64)
        weight = check_sample_weight(sample_weight, len(X))
        labels, counted = self._first_labels(X, weight), np.flatnonzero(weight)
        weight = weight[counted] / weight.max()
        table = standardised(X[counted], weight)
        shares, means, covariances, _, (n_iter,) = self._fit_path(
            table.X, weight, labels[None, counted], np.array([self.n_clusters]), table.rounding
        )
        if n_iter == self.max_iter:
            warn(f"EM has not settled after max_iter={self.max_iter} steps.", ConvergenceWarning)
        self._mean, self._unit, self.n_iter_ = table.mean, table.unit, int(n_iter)
        self.weights_, self._means, self._covariances = shares, means, covariances
        labels = self._scores(X).argmax(axis=1)
        order = order_by_size(labels[counted], len(shares), weight)
        self.weights_, self._means, self._covariances = (
            shares[order],
            means[order],
            covariances[order],
        )
        self.labels_, self.means_ = np.argsort(order)[labels], self._means * table.unit + table.mean
        with np.errstate(over="ignore", invalid="ignore"):
            self.covariances_ = self._covariances * np.outer(table.unit, table.unit)
        return self

    def predict(self, X: Table) -> Array:
        """Give each row its likeliest cluster.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The cluster of each row.
        """
        return self._scores(self._check_new_rows(X)).argmax(axis=1)

    def predict_proba(self, X: Table) -> Array:
        """Say how likely each cluster is for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The probabilities under the fitted mixture.
        """
        return softmax(self._scores(self._check_new_rows(X)), axis=1)

    def transform(self, X: Table) -> Array:
        """Measure how far each row is from each cluster, in that cluster's standard deviations.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The squared Mahalanobis distances.
        """
        return self._distances(self._check_new_rows(X))

    def score(self, X: Table, y: object = None) -> float:
        """Measure how well the mixture fits some rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows.
        y : None
            Ignored.

        Returns
        -------
        float
            Their mean log-likelihood.
        """
        scores = logsumexp(self._scores(self._check_new_rows(X)), axis=1)
        return float(scores.mean() - np.log(self._unit * np.sqrt(2 * np.pi)).sum())

    def _first_labels(self, X: Array, weight: Array) -> Array:
        if self.means_init is None:
            start = BregmanKMeans(self.n_clusters, random_state=self.random_state)
            return start.fit(X, sample_weight=weight).labels_
        means = check_array(self.means_init, input_name="means_init")
        if means.shape != (shape := (check_count(self.n_clusters, "n_clusters"), X.shape[1])):
            raise ValueError(f"means_init must have the shape {shape}; got {means.shape}.")
        return cdist(X, means).argmin(axis=1)

    def _fit_path(
        self, X: Array, weight: Array, starts: Array, k_values: Array, rounding: Array
    ) -> tuple[Array, Array, Array, Array, Array]:
        """As `fit_mixtures`, on standardised rows. A search fits all its k by this."""
        check_option(self.covariance_type, "covariance_type", ["tied", "full"])
        ridge = check_real(self.ridge, "ridge") + rounding
        max_iter, tol = check_count(self.max_iter, "max_iter"), check_real(self.tol, "tol")
        what = f"Fitting {k_values.sum():,} covariances of {X.shape[1]:,} features"
        check_memory(32.0 * k_values.sum() * X.shape[1] ** 2, what, "Use fewer features.")
        starts, is_tied = np.ascontiguousarray(starts, np.int32), self.covariance_type == "tied"
        return fit_mixtures(X, weight, starts, k_values, is_tied, ridge, min(max_iter, 2**30), tol)

    def _check_new_rows(self, X: Table) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_)

    @serial_blas()
    def _distances(self, X: Array) -> Array:
        X = np.clip(X / self._unit - self._mean / self._unit, -1e100, 1e100)
        found = np.empty((len(X), len(self.weights_)))
        for at, root in enumerate(np.linalg.inv(np.linalg.cholesky(self._covariances))):
            found[:, at] = row_norms((X - self._means[at]) @ root.T, squared=True)
        return found

    def _scores(self, X: Array) -> Array:
        """The logarithms of the weighted densities, up to a constant."""
        volumes = np.linalg.slogdet(self._covariances)[1]
        return np.log(self.weights_) - (self._distances(X) + volumes) / 2
