"""LeidenClustering."""

import random
import threading
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.base import ClusterMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..utils._equal_rows import canonical, fingerprints, first_of_each, look_up, row_lists
from ..utils._labels import by_size
from ..utils._parallel import slices_of, thread_count
from ..utils._storage import StoredEstimator
from ..utils._typing import Array, Matrix, Seed, Table
from ..utils._validation import all_or_nothing, check_count, check_memory, check_option, check_real
from ..utils._warnings import warn, warn_if_ignored
from .spectral._affinities import UnweightedNeighbors
from .spectral._matrix_checks import (
    ASYMMETRY_TOLERANCE,
    check_not_negative,
    check_square,
    looks_like_distances,
)
from .spectral._metric import METRICS, SPARSE_METRICS, Metric, largest_magnitudes

# Bounds the memory of labelling new rows.
ROWS_PER_VOTE = 4096
# What SciPy and igraph hold together for each entry of a given graph.
BYTES_PER_ENTRY = 100
# This is igraph's default, and what scanpy advises with it.
ITERATIONS = 2

# igraph has one random generator for the whole process.
_generator_lock = threading.Lock()


class LeidenClustering(ClusterMixin, StoredEstimator):
    """Communities of a neighbour graph, or of your own graph, by the Leiden algorithm.

    It finds groups of rows that have more links among them than chance would give, and needs no
    number of clusters. The optional package `igraph` must be installed for `fit`. Unlike this
    package, igraph is under the GNU General Public License (GPL).

    Parameters
    ----------
    resolution : float, default=1.0
        Higher values give more and smaller clusters. It means what it does in scanpy. Try values
        from 0.05 to 2.5, or let :class:`StabilitySearch` choose.
    n_neighbors : int, default=15
        Neighbours of each row, of which the row itself is the first. A link that only one of its
        two ends makes counts half.
    metric : str or callable, default="euclidean"
        The distance between rows, as in :class:`NormalizedSpectralClustering`.
    affinity : {"nearest_neighbors", "precomputed"}, default="nearest_neighbors"
        With "precomputed", X is the graph: a square matrix of the links' weights, dense or sparse,
        such as scanpy's ``obsp["connectivities"]``. It is averaged with its transpose, and its
        diagonal is ignored.
    random_state : int, RandomState instance or None, default=None
        Seeds the order in which the algorithm visits the rows.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row. Clusters are numbered by falling size. A row without links is in
        no cluster, and gets -1 with a warning. Under "cosine", so does a row of zeros.
    n_clusters_ : int
        The number of clusters, not counting -1.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    See Also
    --------
    NormalizedSpectralClustering : Cuts a graph into a given number of clusters.

    Notes
    -----
    Time and memory are about linear in the number of links. Finding the neighbours of n rows
    takes O(n log n) time in few dimensions, and O(n^2 d) in many.

    `fit` draws nothing from igraph's random generator, which by default is the `random` module.
    But igraph cannot report which generator it has. If you gave it another one with
    ``igraph.set_random_number_generator``, do so again after `fit`.

    References
    ----------
    .. [1] V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing
       well-connected communities", Scientific Reports 9, 5233, 2019.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import LeidenClustering
    >>> X, _ = make_blobs([90, 60], centers=[[0, 0], [9, 9]], random_state=0)
    >>> model = LeidenClustering(0.1, random_state=0).fit(X)
    >>> model.n_clusters_
    2
    >>> model.predict([[1, 0], [8, 9]])
    array([0, 1])
    """

    def __init__(
        self,
        resolution: float = 1.0,
        *,
        n_neighbors: int = 15,
        metric: Metric = "euclidean",
        affinity: str = "nearest_neighbors",
        random_state: Seed = None,
    ) -> None:
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.affinity = affinity
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Table, y: object = None) -> "LeidenClustering":
        """Build the graph, and find its communities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, or a square matrix for a precomputed affinity.
        y : None
            Ignored.

        Returns
        -------
        LeidenClustering
            The fitted estimator.
        """
        (self.labels_,) = self._fit_each(X, [self.resolution])
        self.n_clusters_ = int(self.labels_.max()) + 1
        _warn_if_unlinked(self.labels_)
        if self._neighbors is None:
            reasons = dict.fromkeys(["n_neighbors", "metric"], "with affinity='precomputed'")
            warn_if_ignored(self, LeidenClustering, reasons)
        return self

    def predict(self, X: Table) -> Array:
        """Give each row the cluster to which most of its links lead. A training row keeps its own.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            The rows. For a precomputed affinity, their links to each training row.

        Returns
        -------
        ndarray of shape (n_rows,)
            The cluster of each row, or -1 if it has no link to any.
        """
        check_is_fitted(self)
        (labels,) = self._label_each(X, [self.labels_])
        _warn_if_unlinked(labels)
        return labels

    def __sklearn_tags__(self) -> Tags:
        tags, is_graph = super().__sklearn_tags__(), self.affinity == "precomputed"
        tags.input_tags.sparse = is_graph or callable(self.metric) or self.metric in SPARSE_METRICS
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_graph
        return tags

    def _label_path(self, X: Table, X_new: Table, resolutions: Sequence[float]) -> list[Array]:
        """For each resolution, the labels that a fit on X gives to X_new, from one graph."""
        model = clone(self)
        return model._label_each(X_new, model._fit_each(X, resolutions))

    def _fit_each(self, X: Table, resolutions: Sequence[float]) -> list[Array]:
        """The labels of X at each resolution. It keeps what `_label_each` needs."""
        for resolution in resolutions:
            check_real(resolution, "resolution")
        check_count(self.n_neighbors, "n_neighbors", 2)
        check_option(self.affinity, "affinity", ["nearest_neighbors", "precomputed"])
        if not callable(self.metric):
            check_option(self.metric, "metric, if not a function,", METRICS)
        self._neighbors: UnweightedNeighbors | None = None
        if self.affinity != "precomputed":
            self._neighbors = UnweightedNeighbors(self.n_neighbors, metric=self.metric)
        X = self._check_rows(X, reset=True)
        self._prints, self._nodes = fingerprints(X), None
        if self._neighbors is None:
            links = _given_links(X)
            self._node_rows = same_as = np.arange(X.shape[0])
        else:
            self._node_rows = np.flatnonzero(~self._neighbors.lacks_place(X))
            if not len(self._node_rows):
                raise ValueError(f"metric={self.metric!r} needs rows that are not all zeros.")
            self._nodes = X[self._node_rows].astype(np.float64, copy=False)
            mass = np.ones(len(self._node_rows))
            links = self._neighbors.link_nodes(self._nodes, mass, thread_count(None))
            first, copy_of = first_of_each(self._prints[self._node_rows])
            same_as = first[copy_of]  # equal rows may have found different neighbours

        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        labelings = np.full((len(resolutions), X.shape[0]), -1, dtype=np.intp)
        for labels, found in zip(
            labelings, leiden_communities(links, resolutions, seed), strict=True
        ):
            labels[self._node_rows] = by_size(found[same_as])
        return list(labelings)

    def _label_each(self, X: Table, labelings: list[Array]) -> list[Array]:
        """Extend each labelling of the training rows to X."""
        X = self._check_rows(X, reset=False)
        known = look_up(fingerprints(X), self._prints, self._prints.argsort(kind="stable"))
        if self._neighbors is None:  # in a directed graph, equal rows of zeros say nothing
            known[largest_magnitudes(X) == 0] = -1
        extended, new = [labels[known] for labels in labelings], np.flatnonzero(known < 0)
        members = [_memberships(labels[self._node_rows]) for labels in labelings]
        for batch in slices_of(len(new), ROWS_PER_VOTE):
            links = self._links_to_nodes(X[new[batch]])
            for labels, member in zip(extended, members, strict=True):
                labels[new[batch]] = np.asarray((links @ member).argmax(axis=1)).ravel() - 1
        return extended

    def _links_to_nodes(self, X: Matrix) -> Matrix:
        if self._neighbors is None:
            return sparse.csr_matrix(X)
        links = self._neighbors.link_rows(X, self._nodes, thread_count(None))
        links.data *= np.repeat(~self._neighbors.lacks_place(X), np.diff(links.indptr))
        return links

    def _check_rows(self, X: Table, *, reset: bool) -> Matrix:
        """The rows, in the coordinates in which they are compared."""
        formats = "csr" if self.__sklearn_tags__().input_tags.sparse else False
        floats = [np.float64, np.float32]
        X = canonical(validate_data(self, X, accept_sparse=formats, dtype=floats, reset=reset))
        if self._neighbors is not None:
            return self._neighbors.place(X)
        check_not_negative(X, "X with affinity='precomputed'")
        return X


def _given_links(X: Matrix) -> Matrix:
    """The user's graph as a symmetric sparse matrix, in multiples of its heaviest link."""
    check_square(X, "With affinity='precomputed', X")
    n_entries = X.nnz if sparse.issparse(X) else int(np.count_nonzero(X))
    remedy = "Keep only each row's strongest links."
    check_memory(BYTES_PER_ENTRY * n_entries, f"A graph of {n_entries:,} entries", remedy)
    links = sparse.csr_matrix(X, dtype=np.float64, copy=True)
    links.eliminate_zeros()
    links.data /= links.data.max(initial=0)
    is_weighted = links.data.min(initial=1) < 1
    if looks_like_distances(X) or (is_weighted and (links - links.T).max() > ASYMMETRY_TOLERANCE):
        warn(
            "X may hold distances: it is not symmetric, or unlike rows have its largest entries. "
            "affinity='precomputed' needs weights that are high for similar rows, such as "
            "scanpy's obsp['connectivities']."
        )
    return links + links.T


def _memberships(labels: Array) -> Matrix:
    """A column for each cluster, after an empty one for -1 that wins where no other has a vote."""
    return row_lists((labels >= 0)[:, None] * 1.0, labels + 1, labels.max() + 2)


def _warn_if_unlinked(labels: Array) -> None:
    if n_unlinked := np.count_nonzero(labels < 0):
        warn(f"{n_unlinked} row(s) have no link to a clustered row, and get the label -1.")


def leiden_communities(links: Matrix, resolutions: Sequence[float], seed: int) -> list[Array]:
    """Each node's community at each resolution, or -1 if it has no link but to itself."""
    try:
        import igraph
    except ImportError as error:
        raise ImportError(
            "LeidenClustering needs the igraph package. Install it with `pip install igraph`, or "
            "with `pip install sklearn-stability[leiden]`."
        ) from error
    edges = sparse.triu(links, 1, format="coo")
    is_linked = np.bincount(np.append(edges.row, edges.col), minlength=links.shape[0]) > 0
    if not edges.nnz:
        return [np.full(links.shape[0], -1) for _ in resolutions]
    # Given an array, igraph makes a call that NumPy has deprecated.
    graph = igraph.Graph(links.shape[0], zip(edges.row.tolist(), edges.col.tolist(), strict=True))
    # The algorithm's randomness is measured in the unit of the weights.
    options = {"weights": (edges.data / edges.data.max()).tolist(), "n_iterations": ITERATIONS}

    def communities(resolution: float) -> Array:
        with _generator_lock:
            igraph.set_random_number_generator(random.Random(seed))
            try:
                found = graph.community_leiden("modularity", resolution=resolution, **options)
            finally:
                # igraph cannot say which generator it had, so it gets its default one back.
                igraph.set_random_number_generator(random)
        return np.where(is_linked, found.membership, -1)

    return [communities(float(resolution)) for resolution in resolutions]
