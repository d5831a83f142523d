"""NormalizedSpectralClustering."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ...utils._equal_rows import canonical, first_column
from ...utils._parallel import serial_blas, thread_count
from ...utils._scoring import stability_scorer
from ...utils._storage import StoredEstimator
from ...utils._typing import Array, Matrix, Seed, Table
from ...utils._validation import all_or_nothing, check_memory, check_sample_weight
from ...utils._warnings import warn, warn_if_ignored
from ._affinities import PRECOMPUTED_AFFINITIES, NeighborAffinity, make_affinity
from ._assignment import Assignment, best_threshold, fit_assignment, number_by_size
from ._embedding import (
    LandmarkGraph,
    SolvedGraph,
    TrainingRows,
    embed_by_landmarks,
    embed_exactly,
    graph_warnings,
)
from ._kernel_matrix import Kernel
from ._landmarks import choose_landmarks
from ._matrix_checks import (
    check_not_negative,
    check_room_to_convert,
    check_square,
    looks_like_distances,
)
from ._metric import Metric
from ._settings import (
    check_settings,
    landmark_count,
    refuses_negative_values,
    takes_sparse_rows,
    unread_settings,
)
from ._spectrum import solve_spectrum

# A path gives only labels, of which further digits change next to none.
PATH_TOLERANCE = 1e-4


class NormalizedSpectralClustering(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, StoredEstimator
):
    """Spectral clustering that needs no tuning, and that labels new rows.

    Rows are linked in a similarity graph, embedded by the first eigenvectors of its Laplacian,
    and grouped there. New rows are embedded by the Nystrom extension.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    affinity : str or callable, default="self_tuning"
        How rows are linked.

        - "self_tuning": a nearest-neighbour graph whose weights adapt to the local density. The
          result does not depend on the unit of X.
        - "nearest_neighbors": the same graph without weights.
        - "rbf", or another name in :func:`sklearn.metrics.pairwise.kernel_metrics`, or a function
          of two rows: a dense kernel, which must not be negative. Only "cosine" may be: its
          negative values count as 0.
        - "precomputed": X holds similarities, dense or sparse.
        - "precomputed_nearest_neighbors": X holds distances, dense or sparse, and each row is
          linked to its `n_neighbors` smallest.
    n_neighbors : int or "auto", default="auto"
        Neighbours of each row, for the three neighbour graphs. Equal rows count as one. With
        "self_tuning", "auto" goes from 10 for curves and flat shapes to 50 for data that spreads
        in many directions. With the other two it is 10.
    metric : str or callable, default="euclidean"
        The distance behind "self_tuning" and "nearest_neighbors". "cosine" compares directions,
        which suits text; a row of zeros has none, and joins the largest cluster with a warning.
        Other names of :class:`sklearn.neighbors.NearestNeighbors` that need no parameters, such
        as "manhattan", and functions of two rows also work, but more slowly.
    gamma : float, default=1.0
        Coefficient of the "rbf", "laplacian", "chi2", "poly" and "sigmoid" kernels.
    laplacian : {"random_walk", "symmetric", "unnormalized"}, default="random_walk"
        Whose eigenvectors to use; see :func:`graph_laplacian`. "unnormalized" may fail to
        converge as the sample grows, and `fit` warns when it shows signs of that.
    assign_labels : {"cluster_qr", "kmeans", "discretize", "threshold"}, default="cluster_qr"
        How the embedding is grouped. "threshold" cuts the second eigenvector at `threshold`, and
        makes at most two clusters. Only "kmeans" is random.
    threshold : float or "best", default=0.0
        Where ``assign_labels="threshold"`` cuts the second column of the embedding. "best" tries
        every value, and takes the one of least normalized cut.
    n_landmarks : int, "auto" or None, default="auto"
        None builds the graph on all rows. An integer links each row to the nearest few of that many
        landmarks, in linear time. "auto" uses 1,000 landmarks (or 20 per cluster, if more) above
        10,000 rows for a dense kernel, and above 50,000 rows for a neighbour graph (100,000 with
        up to three features). Precomputed input is always exact.
    n_components : int, default=None
        Eigenvectors in the embedding. None means `n_clusters`. "kmeans" groups all of them; the
        other assignments always use the first `n_clusters`.
    eigen_solver : {"arpack", "lobpcg", "amg"}, default=None
        None chooses by the shape of the graph. "lobpcg" and "amg", a multigrid method, are built
        in. A solver that does not converge hands over to the next, and small graphs are decomposed
        directly.
    eigen_tol : float or "auto", default="auto"
        Roughly the error allowed in an eigenvector. "auto" is 1e-9 up to 1,000 rows, else 1e-5.
    n_init : int, default=10
        Starts of k-means, for ``assign_labels="kmeans"``.
    degree : float, default=3
        Degree of the "poly" kernel.
    coef0 : float, default=1
        Constant of the "poly" and "sigmoid" kernels.
    kernel_params : dict, default=None
        Keyword arguments of a callable `affinity`.
    n_jobs : int, default=None
        Threads that build the graph. None uses as many as scikit-learn's compiled code does. The
        result does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Seeds the eigensolver, the landmarks and k-means.
    verbose : bool, default=False
        Whether to print a line about the graph and its spectrum.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row. Clusters are numbered by falling size.
    embedding_ : ndarray of shape (n_samples, n_components)
        The eigenvectors, from the trivial one on. If the graph has fewer than `n_components`
        nodes, the last columns are 0.
    eigenvalues_ : ndarray of shape (n_components,)
        The Laplacian's smallest eigenvalues, ascending; at most one per node.
    affinity_matrix_ : {ndarray, sparse matrix} of shape (n_samples, n_samples)
        The graph, without `sample_weight`. With landmarks, it is the sparse matrix of shape
        (n_samples, n_landmarks). If repeated rows would add over ten million entries, it has
        one row and column per distinct row, in order of first appearance.
    degrees_ : ndarray of shape (n_samples,)
        Each row's total affinity, weighted by `sample_weight`. With landmarks it is 1.
    n_connected_components_ : int
        The number of connected components of the graph.
    n_neighbors_ : int or None
        The neighbours that each row was given. None for other graphs, and with landmarks.
    threshold_ : float or None
        Where the second column of the embedding was cut. None for other assignments.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    See Also
    --------
    spectral_convergence : How the result settles as the sample grows.
    sklearn.cluster.SpectralClustering : The same method, without `predict`.

    Notes
    -----
    For n rows of d features, a neighbour graph takes O(n) memory, and O(n log n) time in few
    dimensions or O(n^2 d) in many. A dense kernel takes O(n^2 d) time and 8 n^2 bytes. With p
    landmarks, time is O(n p d) and memory O(n).

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn_stability import NormalizedSpectralClustering, switched_mass
    >>> X, ring = make_circles((300, 200), factor=0.4, noise=0.05, random_state=0)
    >>> model = NormalizedSpectralClustering(2, random_state=0).fit(X)
    >>> switched_mass(ring, model.labels_)
    0.0
    >>> model.predict([[0.0, 1.0], [0.4, 0.0]])
    array([0, 1])
    """

    # With metadata routing, a Pipeline passes `score` a weight even when the user gave none.
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        affinity: Kernel = "self_tuning",
        n_neighbors: int | str = "auto",
        metric: Metric = "euclidean",
        gamma: float = 1.0,
        laplacian: str = "random_walk",
        assign_labels: str = "cluster_qr",
        threshold: float | str = 0.0,
        n_landmarks: int | str | None = "auto",
        n_components: int | None = None,
        eigen_solver: str | None = None,
        eigen_tol: float | str = "auto",
        n_init: int = 10,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.gamma = gamma
        self.laplacian = laplacian
        self.assign_labels = assign_labels
        self.threshold = threshold
        self.n_landmarks = n_landmarks
        self.n_components = n_components
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.n_init = n_init
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> "NormalizedSpectralClustering":
        """Build the graph, embed it and cluster the rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, or a square matrix for a precomputed affinity.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight w counts as w equal rows. A row of weight 0 is left out of the graph,
            and is labelled as a new row.

        Returns
        -------
        NormalizedSpectralClustering
            The fitted estimator.
        """
        X, weight = self._check_training(X, sample_weight, self.n_clusters)
        if self.affinity == "precomputed" and looks_like_distances(X):
            warn(
                "X looks like distances: its diagonal is 0, and unlike rows have the largest "
                "entries. affinity='precomputed' needs similarities. For distances, use "
                "affinity='precomputed_nearest_neighbors'."
            )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        with serial_blas():
            graph, rows = self._solve(X, weight, self.n_clusters, seed)
            self.threshold_ = self._threshold(graph, rows)
            (assignment,) = self._assignments(
                graph, rows, X, weight, [self.n_clusters], self.threshold_, seed
            )
            self.labels_ = assignment.label(rows.embedding)
        self._graph, self._assignment = graph, assignment
        self._n_features_out = self.n_components or self.n_clusters
        self.embedding_ = self._output_columns(rows.embedding)
        self.eigenvalues_ = graph.spectrum.eigenvalues[: self._n_features_out].copy()
        self.affinity_matrix_, self.degrees_ = rows.affinity(), rows.degrees
        self.n_connected_components_ = graph.spectrum.n_connected_components
        has_landmarks, self.n_neighbors_ = isinstance(graph, LandmarkGraph), None
        if isinstance(graph.affinity, NeighborAffinity) and not has_landmarks:
            self.n_neighbors_ = graph.affinity.links_per_row(len(graph.mass))

        warn_if_ignored(self, NormalizedSpectralClustering, unread_settings(self, has_landmarks))
        for message in graph_warnings(graph, self.n_clusters):
            warn(message)
        _warn_if_unlinked(int(graph.affinity.lacks_place(X).sum()))
        if len(assignment.offsets) < self.n_clusters:
            cause = "The data may hold duplicate rows, or fewer groups."
            if self.threshold_:
                cause = f"All rows lie on one side of threshold={self.threshold_:g}."
            warn(
                f"Found only {len(assignment.offsets)} distinct clusters for n_clusters="
                f"{self.n_clusters}, in a graph of {len(graph.mass)} distinct rows. {cause}",
                ConvergenceWarning,
            )
        if self.verbose:
            print(
                f"Graph of {len(graph.mass):,} nodes in {self.n_connected_components_} "
                f"component(s); eigenvalues {np.array2string(self.eigenvalues_, precision=4)}"
            )
        return self

    def predict(self, X: Table) -> Array:
        """Label rows, in chunks of constant size. A training row gets its fitted label.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The rows. For a precomputed affinity, their values against each training row.

        Returns
        -------
        ndarray of shape (n_rows,)
            The cluster of each row.
        """
        check_is_fitted(self)
        X = self._check_rows(X, self._graph.affinity.is_precomputed, reset=False)
        labels, n_unlinked = np.empty(X.shape[0], dtype=np.intp), 0
        with serial_blas():
            for rows in self._graph.chunks(X):
                embedding = self._graph.embed_chunk(X[rows], thread_count(self.n_jobs))
                labels[rows] = self._assignment.label(embedding)
                n_unlinked += int(np.sum(embedding[:, 0] == 0))
        _warn_if_unlinked(n_unlinked)
        return labels

    def transform(self, X: Table) -> Array:
        """Embed rows by the Nystrom extension. A training row gets its fitted embedding.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The rows. For a precomputed affinity, their values against each training row.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            The value of each eigenvector at each row.
        """
        check_is_fitted(self)
        X = self._check_rows(X, self._graph.affinity.is_precomputed, reset=False)
        with serial_blas():
            embedding = self._graph.embed(X, thread_count(self.n_jobs))
        _warn_if_unlinked(int(np.sum(embedding[:, 0] == 0)))
        return self._output_columns(embedding)

    def fit_transform(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit, and return the embedding of the training rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, or a square matrix for a precomputed affinity.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            A copy of `embedding_`.
        """
        return self.fit(X, sample_weight=sample_weight).embedding_.copy()

    def score(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Agreement on X between this model and a clone fitted on X; see `stability_scorer`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Held-out rows. Precomputed input cannot be scored.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), default=None
            Non-negative weight of each row in the agreement.

        Returns
        -------
        float
            At most 1, and about 0 for chance agreement or one cluster.
        """
        check_is_fitted(self)
        return stability_scorer(self, X, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = takes_sparse_rows(self)
        tags.input_tags.positive_only = refuses_negative_values(self)
        tags.input_tags.pairwise = self.affinity in PRECOMPUTED_AFFINITIES
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _label_path(
        self, X: Table, X_new: Table, k_values: list[int], sample_weight: ArrayLike | None = None
    ) -> list[Array]:
        """For each k, the labels that a fit on X gives to X_new, from one graph and one solve."""
        X, weight = self._check_training(X, sample_weight, max(k_values))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        graph, rows = self._solve(X, weight, max(k_values), seed, auto_tol=PATH_TOLERANCE)
        X_new = self._check_rows(X_new, graph.affinity.is_precomputed, reset=False)
        embedding = graph.embed(X_new, thread_count(self.n_jobs))
        threshold = self._threshold(graph, rows)
        assignments = self._assignments(graph, rows, X, weight, k_values, threshold, seed)
        return [assignment.label(embedding) for assignment in assignments]

    def _check_training(
        self, X: Table, sample_weight: ArrayLike | None, n_clusters: int
    ) -> tuple[Matrix, Array]:
        check_settings(self, n_clusters)
        is_precomputed = self.affinity in PRECOMPUTED_AFFINITIES
        if is_precomputed:
            check_room_to_convert(X)
        X = self._check_rows(X, is_precomputed, reset=True)
        weight = check_sample_weight(sample_weight, X.shape[0])
        if X.shape[0] < n_clusters:
            raise ValueError(f"n_samples={X.shape[0]} should be >= n_clusters={n_clusters}.")
        if is_precomputed:
            check_square(X, f"With affinity={self.affinity!r}, X")
        return X, weight

    def _solve(
        self, X: Matrix, weight: Array, n_clusters: int, seed: int, auto_tol: float | None = None
    ) -> tuple[SolvedGraph, TrainingRows]:
        count = max(n_clusters, self.n_components or 1)
        check_memory(
            16.0 * X.shape[0] * count,
            f"An embedding of {X.shape[0]:,} rows in {count:,} dimensions",
            "Lower n_clusters or n_components.",
        )
        params = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        params = dict(self.kernel_params or {}) if callable(self.affinity) else params
        affinity = make_affinity(self.affinity, self.n_neighbors, self.metric, params)
        weight = np.where(affinity.lacks_place(X), 0, weight)
        if not weight.any():
            raise ValueError(f"metric={self.metric!r} needs rows that are not all zeros.")
        rng, n_threads = np.random.default_rng(seed), thread_count(self.n_jobs)
        tol = auto_tol if self.eigen_tol == "auto" else float(self.eigen_tol)
        solve = partial(solve_spectrum, count=count, solver=self.eigen_solver, tol=tol, rng=rng)
        n_landmarks = landmark_count(self, X.shape, count)
        if n_landmarks is None:
            return embed_exactly(X, weight, affinity, self.laplacian, solve, n_threads)
        landmarks, n_links = choose_landmarks(X, weight, affinity, n_landmarks, rng, n_threads)
        return embed_by_landmarks(X, weight, affinity, landmarks, n_links, solve, n_threads)

    def _threshold(self, graph: SolvedGraph, rows: TrainingRows) -> float | None:
        if self.assign_labels != "threshold":
            return None
        if not isinstance(self.threshold, str):
            return float(self.threshold)
        second = graph.node_embedding()[0][:, :2][:, -1]
        return best_threshold(second, rows.links, graph.mass)

    def _assignments(
        self,
        graph: SolvedGraph,
        rows: TrainingRows,
        X: Matrix,
        weight: Array,
        k_values: list[int],
        threshold: float | None,
        seed: int,
    ) -> Iterator[Assignment]:
        """How an embedding is labelled, for each number of clusters."""
        embedding, balanced, mass = (
            values[~graph.spectrum.is_isolated] for values in graph.node_embedding()
        )
        tie_break = np.zeros(len(weight)) if graph.nodes is None else first_column(X)
        weight = weight * (rows.embedding[:, 0] != 0)
        for k in k_values:
            used = self.n_components if self.assign_labels == "kmeans" and self.n_components else k
            assignment = fit_assignment(
                embedding[:, :used],
                balanced[:, :used],
                mass,
                k,
                self.assign_labels,
                on_sphere=self.laplacian == "symmetric",
                n_init=self.n_init,
                threshold=threshold or 0.0,
                seed=seed,
            )
            number_by_size(assignment, rows.embedding, weight, tie_break)
            yield assignment

    def _check_rows(self, X: Table, is_precomputed: bool, *, reset: bool) -> Matrix:
        dtype = np.float64 if is_precomputed else [np.float64, np.float32]
        formats = "csr" if takes_sparse_rows(self) else False
        X = validate_data(self, X, accept_sparse=formats, dtype=dtype, reset=reset)
        if sparse.issparse(X):
            X = canonical(X)
        if refuses_negative_values(self):
            check_not_negative(X, f"X with affinity={self.affinity!r}")
        return X

    def _output_columns(self, embedding: Array) -> Array:
        missing = self._n_features_out - embedding.shape[1]
        if missing > 0:
            return np.pad(embedding, ((0, 0), (0, missing)))
        return embedding[:, : self._n_features_out]


def _warn_if_unlinked(n_unlinked: int) -> None:
    if n_unlinked:
        warn(
            f"{n_unlinked} row(s) are isolated: they have no neighbour, and zero affinity to every "
            "clustered row. They get an embedding of zeros and the label of the largest cluster."
        )
