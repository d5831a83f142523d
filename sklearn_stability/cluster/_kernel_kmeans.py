"""k-means in the feature space of a kernel."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted, validate_data

from ..utils._neighbors import middle, moved
from ..utils._parallel import pieces_of, serial_blas
from ..utils._storage import StoredEstimator
from ..utils._typing import Array, Matrix, Seed, Table
from ..utils._validation import (
    all_or_nothing,
    check_count,
    check_memory,
    check_option,
    check_real,
    check_sample_weight,
)
from ..utils._warnings import warn_if_ignored
from ._bregman import BregmanKMeans
from ._feature_maps import (
    default_gamma,
    n_considered,
    pivoted_landmarks,
    polynomial_features,
    polynomial_size,
)

POLYNOMIAL = ("poly", "polynomial")
SHIFT_INVARIANT = ("rbf", "laplacian")
KERNELS = (*SHIFT_INVARIANT, "linear", *POLYNOMIAL, "cosine", "chi2", "sigmoid")
ALWAYS_EXACT = ("linear", "cosine")
# The kernels that read each parameter.
READERS = {
    "gamma": (*SHIFT_INVARIANT, *POLYNOMIAL, "chi2", "sigmoid"),
    "degree": POLYNOMIAL,
    "coef0": (*POLYNOMIAL, "sigmoid"),
}
DEFAULT_LANDMARKS = 100
MAX_DEGREE = 50


class KernelKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, StoredEstimator
):
    """K-means in the feature space of a kernel, with `predict` and no n x n matrix.

    The linear, cosine and polynomial kernels use their exact feature maps. The others use the
    Nyström map of a few landmarks. Clusters are numbered by falling size.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    kernel : str or callable, default="rbf"
        "rbf", "laplacian", "linear", "poly", "cosine", "chi2" or "sigmoid", as defined in
        :mod:`sklearn.metrics.pairwise`, or a function from two rows to a number.
    gamma : float, default=None
        The kernel's scale. None follows the units of X for "rbf" (one over the columns' summed
        variances) and "laplacian" (one over their summed standard deviations), leaving out far
        outliers. It is 1 for "chi2", and ``1 / n_features`` for "poly" and "sigmoid".
    degree : int, default=3
        The degree of "poly", at most 50.
    coef0 : float, default=1.0
        The constant of "poly", where it must not be negative, and of "sigmoid".
    n_components : int, default=None
        The most landmarks. Fewer are used if they reproduce the kernel. None means 100, except
        that "poly" is then exact. "linear" and "cosine" are always exact.
    landmarks : array-like of shape (n_landmarks, n_features), default=None
        Points to use as the landmarks, in place of drawing `n_components` rows of X.
    init : {"k-means++", "random"} or array-like, default="k-means++"
        How to start: by greedy k-means++, from random rows, or once from the images of given
        points of shape (n_clusters, n_features).
    n_init : int or "auto", default=3
        The number of starts. The one of least cost is kept. "auto" is 1 for "k-means++", and 10
        for "random".
    max_iter : int, default=300
        The most iterations of one start.
    tol : float, default=0.0
        Stop when an iteration lowers the cost by no more than this share.
    random_state : int, RandomState instance or None, default=None
        Seeds the landmarks and the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    inertia_ : float
        The weighted sum of the rows' squared distances from their centres, in feature space.
    n_iter_ : int
        The iterations of the start that was kept.
    gamma_ : float
        The `gamma` that was used.
    kmeans_ : BregmanKMeans
        The fit to the features, which holds the centres.
    nystroem_ : sklearn.kernel_approximation.Nystroem or None
        The map of the landmarks, or None where the features are exact.
    origin_ : ndarray of shape (n_features,)
        What is taken from each row before `nystroem_`, so that offsets cost no precision.
        It is zero unless the kernel is "rbf" or "laplacian".
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if X had any.

    Notes
    -----
    `fit` holds p features per row, and an iteration costs O(n_samples * p * n_clusters). Here p is
    the number of landmarks, or ``comb(n_features + degree, degree)`` for the exact "poly".

    Landmarks that are drawn anew for each fit add instability that does not shrink with the sample
    size. It is negligible if fewer than `n_components` were needed. Otherwise raise `n_components`,
    or fix `landmarks` and `gamma`, before comparing fits.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn_stability import KernelKMeans, switched_mass
    >>> X, ring = make_circles(300, factor=0.3, noise=0.05, random_state=0)
    >>> model = KernelKMeans(2, gamma=5.0, random_state=0).fit(X[:200])
    >>> switched_mass(model.predict(X[200:]), ring[200:])
    0.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: str | Callable[[Any, Any], float] = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int | None = None,
        landmarks: ArrayLike | None = None,
        init: str | ArrayLike = "k-means++",
        n_init: int | str = 3,
        max_iter: int = 300,
        tol: float = 0.0,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.landmarks = landmarks
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @all_or_nothing
    @serial_blas()
    def fit(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> "KernelKMeans":
        """Map the rows to feature space and find the centres there.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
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
        self._check_parameters()
        X = self._validate(X, reset=True)
        weight = check_sample_weight(sample_weight, X.shape[0])
        warn_if_ignored(self, KernelKMeans, self._unread_parameters())
        rng = check_random_state(self.random_state)
        self._fit_feature_map(X, weight, rng)
        features = self._features(X)
        init = self.init
        if not isinstance(init, str):
            start = self._features(self._check_points(init, "init", self.n_clusters))
            init = start.toarray() if sparse.issparse(start) else start
        self.kmeans_ = BregmanKMeans(
            self.n_clusters,
            init=init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            random_state=self.random_state,
        ).set_output(transform="default")
        self.kmeans_.fit(features, sample_weight=weight)
        self.labels_, self.n_iter_ = self.kmeans_.labels_, self.kmeans_.n_iter_
        self.inertia_ = self.kmeans_.inertia_ + float(weight @ self._residuals(X, features))
        return self

    @serial_blas()
    def predict(self, X: Table) -> Array:
        """Give each row the cluster of the nearest centre in feature space.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to label.

        Returns
        -------
        ndarray of shape (n_samples,)
            The cluster of each row.
        """
        return np.concatenate([self.kmeans_.predict(features) for _, features in self._chunks(X)])

    def transform(self, X: Table) -> Array:
        """Measure the squared distance of each row from each centre, in feature space.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to measure.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The squared distances.
        """
        return self._squared_distances(X)

    def score(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the summed squared distance of the rows from their nearest centres.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to score.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row.

        Returns
        -------
        float
            Higher is better. It cannot choose `n_clusters` or the kernel, which set its scale.
        """
        costs = self._squared_distances(X).min(axis=1)
        return -float(check_sample_weight(sample_weight, len(costs)) @ costs)

    def _check_parameters(self) -> None:
        check_count(self.n_clusters, "n_clusters")
        if not callable(self.kernel):
            check_option(self.kernel, "kernel, if not a function,", KERNELS)
        if self.gamma is not None:
            check_real(self.gamma, "gamma", strict=True)
        if check_count(self.degree, "degree") > MAX_DEGREE:
            raise ValueError(f"degree must be at most {MAX_DEGREE}; got {self.degree}.")
        check_real(self.coef0, "coef0", 0.0 if self.kernel in POLYNOMIAL else -np.inf)
        if self.n_components is not None:
            check_count(self.n_components, "n_components")
        if callable(self.init):
            raise TypeError("init must be 'k-means++', 'random' or an array; got a function.")

    def _unread_parameters(self) -> dict[str, str]:
        unread = [name for name, readers in READERS.items() if self.kernel not in readers]
        unread += ["n_components", "landmarks"] if self.kernel in ALWAYS_EXACT else []
        reasons = dict.fromkeys(unread, f"with kernel={self.kernel!r}")
        if self.landmarks is not None:
            reasons.setdefault("n_components", "when landmarks are given")
        return reasons

    def _validate(self, X: Table, *, reset: bool) -> Matrix:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, order="C", reset=reset)
        if self.kernel == "chi2" and X.min() < 0:
            raise ValueError(
                f"Negative values in data: kernel='chi2' needs X >= 0; got {X.min():g}."
            )
        if sparse.issparse(X):
            X = sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape, copy=True)
            X.sum_duplicates()
        return X

    def _check_points(self, points: Any, name: str, n_rows: int | None = None) -> Matrix:
        points = check_array(points, accept_sparse="csr", dtype=np.float64, input_name=name)
        shape = (n_rows or points.shape[0], self.n_features_in_)
        if points.shape != shape:
            raise ValueError(f"{name} must have shape {shape}; got {points.shape}.")
        return sparse.csr_matrix(points) if sparse.issparse(points) else points

    def _fit_feature_map(self, X: Matrix, weight: Array, rng: np.random.RandomState) -> None:
        self.origin_, self.nystroem_ = np.zeros(X.shape[1]), None
        self.gamma_ = float(self.gamma or (1 if self.kernel == "chi2" else 1 / X.shape[1]))
        if self.kernel in ALWAYS_EXACT:
            return
        if self.kernel in POLYNOMIAL and self.n_components is None and self.landmarks is None:
            return
        given = None if self.landmarks is None else self._check_points(self.landmarks, "landmarks")
        count = min(int(self.n_components or DEFAULT_LANDMARKS), X.shape[0])
        count = count if given is None else given.shape[0]
        _check_room_for_landmarks(X.shape[0], count)
        if self.kernel in SHIFT_INVARIANT:
            self.origin_ = middle(X)
            X = moved(X, self.origin_)
            self.gamma_ = float(self.gamma or default_gamma(X, weight, self.kernel))
        params = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        params = {} if callable(self.kernel) else params

        def gram(rows: Matrix) -> Array:
            with np.errstate(all="ignore"):
                values = pairwise_kernels(
                    rows, metric=self.kernel, filter_params=True, n_jobs=1, **params
                )
            return self._check_finite(values, rows)

        if given is None:
            points = X[pivoted_landmarks(X, weight, gram, count, rng)]
        else:
            points = moved(given, self.origin_)
        self.nystroem_ = Nystroem(
            self.kernel, n_components=points.shape[0], random_state=0, n_jobs=1
        )
        self.nystroem_.set_params(**params).set_output(transform="default").fit(points)

    def _features(self, X: Matrix) -> Matrix:
        """Validated rows in feature space."""
        if self.kernel == "linear":
            return X
        with np.errstate(all="ignore"):
            if self.kernel == "cosine":
                features = normalize(normalize(X, "max"))
            elif self.nystroem_ is None:
                features = self._polynomial_features(X)
            else:
                features = self._landmark_features(X, self.nystroem_)
        return self._check_finite(features, X)

    def _polynomial_features(self, X: Matrix) -> Matrix:
        width, n_values = polynomial_size(X, int(self.degree), self.coef0)
        check_memory(
            (40 if sparse.issparse(X) else 12) * n_values + 48 * (int(self.n_clusters) + 1) * width,
            f"Mapping {X.shape[0]:,} rows to {width:,} polynomial features",
            "Lower degree, or set n_components to use that many landmarks.",
        )
        return polynomial_features(X, int(self.degree), self.gamma_, self.coef0)

    def _landmark_features(self, X: Matrix, nystroem: Nystroem) -> Array:
        n_rows, width = X.shape[0], nystroem.n_components
        _check_room_for_landmarks(n_rows, width)
        if self.kernel == "chi2":  # scikit-learn's code for it refuses read-only landmarks
            nystroem = deepcopy(nystroem)
        features = np.empty((n_rows, width))
        for chunk in pieces_of(n_rows, width):
            features[chunk] = nystroem.transform(moved(X[chunk], self.origin_))
        return features

    def _check_finite(self, values: Matrix, X: Matrix) -> Matrix:
        if not np.isfinite([values.min(), values.max()]).all():
            raise ValueError(
                f"kernel={self.kernel!r} is not finite on values as large as {abs(X).max():g}. "
                "Rescale X, or change the kernel."
            )
        return values

    def _residuals(self, X: Matrix, features: Matrix) -> Array:
        """Each row's squared distance from the span of the landmarks, where the centres lie."""
        if self.nystroem_ is None:
            return np.zeros(X.shape[0])
        own: Any = 1.0
        if callable(self.kernel):
            own = np.array([self.kernel(row, row) for row in X], dtype=np.float64).ravel()
        elif self.kernel in (*POLYNOMIAL, "sigmoid"):
            inner = self.gamma_ * row_norms(X, squared=True) + self.coef0
            own = np.tanh(inner) if self.kernel == "sigmoid" else inner**self.degree
        return np.maximum(own - row_norms(features, squared=True), 0)

    def _chunks(self, X: Table) -> Iterator[tuple[Matrix, Matrix]]:
        """New rows and their features, a bounded number of values at a time."""
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        width = self.kmeans_.n_features_in_
        if sparse.issparse(X) and self.nystroem_ is None:
            degree = int(self.degree) if self.kernel in POLYNOMIAL else 1
            width = int(polynomial_size(X, degree, self.coef0)[1] / X.shape[0]) + 1
        for chunk in pieces_of(X.shape[0], width):
            yield X[chunk], self._features(X[chunk])

    @serial_blas()
    def _squared_distances(self, X: Table) -> Array:
        return np.vstack(
            [
                self.kmeans_.transform(features) + self._residuals(rows, features)[:, None]
                for rows, features in self._chunks(X)
            ]
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.kmeans_.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = isinstance(self.kernel, str) and self.kernel == "chi2"
        tags.input_tags.sparse = not tags.input_tags.positive_only
        return tags


def _check_room_for_landmarks(n_rows: int, count: int) -> None:
    check_memory(
        48 * n_considered(count) ** 2 + 12 * n_rows * count,
        f"Mapping {n_rows:,} rows to {count:,} landmarks",
        "Lower n_components, or fit a sample of the rows and predict the rest.",
    )
