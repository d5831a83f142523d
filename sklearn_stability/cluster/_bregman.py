"""k-means under any Bregman divergence."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._kernels._kmeans import divergences, fit_path, label_path, nearest_centres, refine
from .._kernels._rows import Rows
from ..utils._labels import order_by_size
from ..utils._parallel import serial_blas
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
from ..utils._warnings import warn, warn_if_ignored
from ._divergences import Divergence, mahalanobis_matrix, make_divergence
from ._points import Points

# scikit-learn's number of starts for n_init="auto", where one start is not known to be good.
BLIND_STARTS = 10
# As in the k-means++ kernel, a row moves this far towards the mean before it serves as a centre.
INWARD_STEP = 0.1


class BregmanKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, StoredEstimator
):
    """K-means under the squared Euclidean distance or any other Bregman divergence.

    Each row goes to the centre from which it diverges least, and each centre is the mean of its
    rows. Clusters are numbered by falling size. The method is that of Banerjee, Merugu, Dhillon
    and Ghosh, "Clustering with Bregman Divergences" (JMLR 6, 2005).

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    divergence : str, callable or pair of callables, default="squared_euclidean"
        "kl" is the generalised Kullback-Leibler divergence, for counts and proportions, X >= 0.
        "itakura_saito" is for powers and spectra, X > 0. "mahalanobis" uses `metric_matrix`.
        A callable is a convex function from rows of shape (n, n_features) to values of shape
        (n,). Pair it with its gradient, which keeps the shape, to avoid numerical derivatives.
    metric_matrix : array-like of shape (n_features, n_features), default=None
        The positive semi-definite matrix M of ``(x - c) @ M @ (x - c)``, for "mahalanobis".
        None takes the inverse covariance of X.
    init : {"k-means++", "random"}, callable or array-like, default="k-means++"
        How to start: by greedy k-means++, from random rows, from the centres that
        ``init(X, n_clusters, random_state=rng)`` returns, or once from given centres of shape
        (n_clusters, n_features).
    n_init : int or "auto", default=3
        The number of starts. The one of least cost is kept. "auto" is 1 for "k-means++", and 10
        for "random" or a callable.
    max_iter : int, default=300
        The most iterations of one start.
    tol : float, default=0.0
        Stop when an iteration lowers the cost by no more than this share. The default runs
        until no row moves, so that early stopping adds no instability.
    random_state : int, RandomState instance or None, default=None
        Seeds the starts.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, in float64.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    inertia_ : float
        The weighted sum of the rows' divergences from their centres.
    n_iter_ : int
        The iterations of the start that was kept. As in :class:`~sklearn.cluster.KMeans`, the
        last one counts, which finds that no row moves.
    metric_matrix_ : ndarray of shape (n_features, n_features) or None
        The matrix that "mahalanobis" used. None under other divergences.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if X had any.

    Notes
    -----
    An iteration costs O(n_clusters) per stored value of X. Dense squared Euclidean fits are
    vectorised and hold one float32 copy of X. All other fits hold X in sparse form.

    Examples
    --------
    >>> from sklearn_stability import BregmanKMeans
    >>> counts = [[9, 1], [7, 0], [8, 2], [1, 6], [0, 8]]
    >>> model = BregmanKMeans(2, divergence="kl", random_state=0).fit(counts)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.predict([[2, 20]]).tolist()
    [1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        divergence: Any = "squared_euclidean",
        metric_matrix: ArrayLike | None = None,
        init: Any = "k-means++",
        n_init: int | str = 3,
        max_iter: int = 300,
        tol: float = 0.0,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.divergence = divergence
        self.metric_matrix = metric_matrix
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @all_or_nothing
    @serial_blas()
    def fit(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> "BregmanKMeans":
        """Find the centres.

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
        k = check_count(self.n_clusters, "n_clusters")
        n_starts = _count_starts(self.init, self.n_init)
        max_iter = min(check_count(self.max_iter, "max_iter"), 2**30)
        tol = check_real(self.tol, "tol")
        X = self._validate(X, reset=True)
        weight = check_sample_weight(sample_weight, X.shape[0])
        if X.shape[0] < k:
            raise ValueError(f"n_samples={X.shape[0]} should be >= n_clusters={k}.")
        check_memory(
            48 * k * X.shape[1],
            f"Fitting {k:,} centres of {X.shape[1]:,} features",
            "Lower n_clusters, or use fewer features.",
        )
        self.metric_matrix_ = None
        if isinstance(self.divergence, str) and self.divergence == "mahalanobis":
            self.metric_matrix_ = mahalanobis_matrix(self.metric_matrix, X, weight)
        elif self.metric_matrix is not None:
            raise ValueError(f"metric_matrix needs 'mahalanobis'; got {self.divergence!r}.")
        divergence = self._divergence()
        divergence.check_domain(X)
        if _is_given(self.init) and self.n_init not in (1, "auto"):
            warn_if_ignored(self, BregmanKMeans, {"n_init": "when init holds the centres"})

        share, rng = weight / weight.max(), check_random_state(self.random_state)
        starts = islice(_draw_starts(self.init, X, share, k, divergence, rng), n_starts)
        first = None if _is_plus_plus(self.init) else next(starts)
        points = Points(X, divergence, first)
        counted = np.flatnonzero(share)
        rows = points.rows(counted, share[counted])
        if first is None:
            seed = rng.randint(2**31 - 1)
            # A seed on the edge of the domain, such as a count of 0, would repel all other rows.
            interior = None if divergence.shift_invariant else points.X.T @ share / share.sum()
            centres, _, n_moves = fit_path(
                rows, [k], n_starts, False, max_iter, tol, seed, interior
            )
            self.n_iter_ = _count_passes(n_moves[0], max_iter)
        else:
            inward = map(points.inward, chain([first], starts))
            centres, self.n_iter_ = _best_refined(rows, share[counted], inward, max_iter, tol)
        if len(counted) < len(weight):
            del rows
            rows = points.rows()

        centres = centres[order_by_size(label_path(rows, centres, [k])[0], k, share)]
        self.labels_, costs = nearest_centres(rows, centres)
        self.cluster_centers_ = points.outward(centres)
        self.inertia_ = float(points.outward_cost(weight[counted] @ costs[counted]))
        n_found = np.count_nonzero(np.bincount(self.labels_, share))
        if n_found < k:
            warn(
                f"Found {n_found} distinct clusters, not n_clusters={k}: X has too few distinct "
                "rows.",
                ConvergenceWarning,
            )
        return self

    def predict(self, X: Table) -> Array:
        """Give each row the cluster of the centre from which it diverges least.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to label.

        Returns
        -------
        ndarray of shape (n_samples,)
            The cluster of each row.
        """
        points, centres = self._place(X)
        return label_path(points.rows(), centres, [len(centres)])[0]

    def transform(self, X: Table) -> Array:
        """Measure the divergence of each row from each centre.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to measure.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The divergences. By default these are squared distances.
        """
        points, centres = self._place(X)
        return points.outward_cost(divergences(points.rows(), centres).T)

    def score(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the summed divergence of the rows from their nearest centres.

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
            Higher is better. It rises with `n_clusters`, so it cannot choose that.
        """
        points, centres = self._place(X)
        costs = nearest_centres(points.rows(), centres)[1]
        return -float(points.outward_cost(check_sample_weight(sample_weight, len(costs)) @ costs))

    def _validate(self, X: Table, *, reset: bool) -> Matrix:
        floats = [np.float64, np.float32]
        return validate_data(self, X, accept_sparse="csr", dtype=floats, order="C", reset=reset)

    def _divergence(self) -> Divergence:
        return make_divergence(self.divergence, self.metric_matrix_)

    def _place(self, X: Table) -> tuple[Points, Array]:
        """New rows and the fitted centres, in one frame."""
        check_is_fitted(self)
        X, divergence = self._validate(X, reset=False), self._divergence()
        divergence.check_domain(X)
        points = Points(X, divergence, self.cluster_centers_)
        return points, points.inward(self.cluster_centers_)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        name = self.divergence if isinstance(self.divergence, str) else None
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = name in ("kl", "itakura_saito")
        return tags


def _is_plus_plus(init: Any) -> bool:
    return isinstance(init, str) and init == "k-means++"


def _is_given(init: Any) -> bool:
    return not isinstance(init, str) and not callable(init)


def _count_starts(init: Any, n_init: Any) -> int:
    """Check both parameters, and say how many starts they ask for."""
    if isinstance(init, str):
        check_option(init, "init, if not an array or a function,", ["k-means++", "random"])
    if isinstance(n_init, str):
        check_option(n_init, "n_init, if not an integer,", ["auto"])
        n_init = 1 if _is_plus_plus(init) else BLIND_STARTS
    count = check_count(n_init, "n_init")
    return 1 if _is_given(init) else count


def _draw_starts(
    init: Any, X: Matrix, weight: Array, k: int, divergence: Divergence, rng: np.random.RandomState
) -> Iterator[Array]:
    """One start after another, without end, in the coordinates of X."""
    start: Matrix
    while True:
        if isinstance(init, str):
            start = _random_rows(X, weight, k, divergence, rng)
        else:
            start = init(X, k, random_state=rng) if callable(init) else init
        start = start.toarray() if sparse.issparse(start) else start
        start = check_array(start, dtype=np.float64, input_name="init")
        if start.shape != (k, X.shape[1]):
            raise ValueError(f"init must have shape {(k, X.shape[1])}; got {start.shape}.")
        divergence.check_domain(start, "init")
        yield start


def _best_refined(
    rows: Rows, weight: Array, starts: Iterable[Array], max_iter: int, tol: float
) -> tuple[Array, int]:
    """The centres of least cost that Lloyd's iterations reach from any start, and their passes."""
    best, least = None, np.inf
    for start in starts:
        centres, n_moves = refine(rows, start, max_iter, tol)
        cost = float(weight @ nearest_centres(rows, centres)[1])
        # The same optimum found again differs by rounding, which must not decide anything.
        if best is None or cost < least * (1 - 1e-9):
            n_passes = 1 if np.array_equal(centres, start) else _count_passes(n_moves, max_iter)
            best, least = (centres, n_passes), cost
    assert best is not None
    return best


def _count_passes(n_moves: int, max_iter: int) -> int:
    """Iterations as scikit-learn counts them: the last pass, in which nothing moves, is one too."""
    return min(int(n_moves) + 1, max_iter)


def _random_rows(
    X: Matrix, weight: Array, k: int, divergence: Divergence, rng: np.random.RandomState
) -> Array:
    share = weight / weight.sum()
    chosen = rng.choice(X.shape[0], k, replace=bool(np.count_nonzero(share) < k), p=share)
    rows = X[chosen].toarray() if sparse.issparse(X) else X[chosen]
    # A centre on the edge of the domain, such as a count of 0, would repel all other rows.
    return rows if divergence.shift_invariant else rows + INWARD_STEP * (X.T @ share - rows)
