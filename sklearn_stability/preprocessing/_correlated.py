"""Keeping the columns that vary together with others."""

import numpy as np
from scipy import sparse, stats
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from ..utils._equal_rows import fingerprints
from ..utils._filled import filled_cells
from ..utils._storage import StoredEstimator
from ..utils._typing import Array, Matrix, Table
from ..utils._validation import all_or_nothing
from ._association import REACH
from ._columns import cache_slices
from ._kinds import NEARLY_ALL

# Each small cluster needs a component of its own. More are sought only if the first all stand out.
COMPONENT_COUNTS = (10, 100)
# Rid of most noise, a table shows its weaker components. 6 and 12 rounds do equally well.
N_ROUNDS = 6
# One kept column in a hundred may be noise, which harms no distance. 0.001 to 0.05 do as well.
FALSE_DISCOVERY_RATE = 0.01
# A column and its copy make a component of variance 2. That is no reason to drop all others.
MIN_VARIANCE = 2.001
# Outliers and rare words make components that rest on a row or two. Bars of 3 to 8 rows stop them.
MIN_COMPONENT_ROWS = 4


class SelectCorrelated(SelectorMixin, StoredEstimator):
    """Keep the columns that vary together with others, and drop those of pure noise.

    Clusters that differ in several columns make those columns correlated. So this finds the
    principal components of the standardised table that are larger than noise would make them,
    and keeps the columns that follow those components. It uses no labels and no clustering. If no
    column stands out, it keeps them all. The kept columns are passed on unchanged.

    Repeated rows count once. Totals, other rows that are extreme in most columns, and the values
    that :class:`TableEncoder` filled in have no say.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        The share of each column's variance that the components explain, once its own part in
        them is taken out. All are 0 if no column stands out.
    pvalues_ : ndarray of shape (n_features_in_,)
        The chance that a column of independent normal noise scores as high. Columns are kept at
        a false discovery rate of 1%. All are 1 if no column stands out.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    See Also
    --------
    TableEncoder : From a raw frame to numbers.

    Notes
    -----
    It cannot see clusters that show in only one or two columns.

    Up to six times, it finds up to 100 components among the columns kept so far. For a dense table
    that takes time in proportion to its size times its shorter side, and memory for one copy and
    a square matrix of that side. A sparse table stays sparse. The result is not random.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_stability import SelectCorrelated
    >>> X = np.random.default_rng(0).normal(size=(100, 1000))
    >>> X[:50, :8] += 5
    >>> SelectCorrelated().fit(X).get_support(indices=True).tolist()
    [0, 1, 2, 3, 4, 5, 6, 7]
    """

    @all_or_nothing
    def fit(self, X: Table, y: object = None) -> "SelectCorrelated":
        """Find the columns that vary together.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers, in any units.
        y : None
            Ignored.

        Returns
        -------
        SelectCorrelated
            This transformer, fitted.
        """
        X = validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32))
        n_columns = X.shape[1]
        self.scores_, self.pvalues_ = np.zeros(n_columns), np.ones(n_columns)
        self._support = np.ones(n_columns, dtype=bool)
        Z, varying = _ordinary_rows(X)
        is_kept = np.ones(len(varying), dtype=bool)
        for _ in range(N_ROUNDS):
            variances, components = _shared_components(Z if is_kept.all() else Z[:, is_kept])
            if not len(variances):
                return self
            correlations = (Z.T @ components).astype(float)
            correlations[is_kept] = _without_own_part(correlations[is_kept], variances)
            scores, pvalues = _tested(np.square(correlations), Z.shape[0])
            was_kept = is_kept
            is_kept = stats.false_discovery_control(pvalues) <= FALSE_DISCOVERY_RATE
            if is_kept.sum() < MIN_VARIANCE:
                return self
            if np.sum(is_kept != was_kept) <= FALSE_DISCOVERY_RATE * is_kept.sum():
                break
        self.scores_[varying], self.pvalues_[varying] = scores, pvalues
        self._support = np.isin(np.arange(n_columns), varying[is_kept])
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self._support.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _ordinary_rows(X: Matrix) -> tuple[Matrix, Array]:
    """The rows that have a say, in unit columns, and the places of those columns in X."""
    rows, is_filled = np.unique(fingerprints(X), return_index=True)[1], filled_cells(X)
    if is_filled is not None and not is_filled.all():
        rows = rows[~is_filled[rows].all(axis=1)]
    while True:
        Z = X[rows] if is_filled is None else _with_noise(X[rows], is_filled[rows])
        Z, varying = _unit_columns(Z)
        counts = _count_extremes(Z)
        # Enough such rows may be a cluster, unless they are extreme in nearly every column.
        is_few = np.sum(counts > len(varying) / 2) < MIN_COMPONENT_ROWS
        is_extreme = counts > len(varying) * (1 / 2 if is_few else NEARLY_ALL)
        if not is_extreme.any():
            return Z, varying
        rows = rows[~is_extreme]
        del Z


def _with_noise(X: Array, is_filled: Array) -> Array:
    """Filled values follow the other columns, and means would be calmer than noise."""
    measured = np.ma.array(X, mask=is_filled)
    means, deviations = measured.mean(axis=0).filled(0), measured.std(axis=0).filled(0)
    columns = np.nonzero(is_filled)[1]
    X[is_filled] = np.random.default_rng(0).normal(means[columns], deviations[columns])
    return X


def _unit_columns(Z: Matrix) -> tuple[Matrix, Array]:
    """The columns that vary, of length 1 once centred, and their places. Z is overwritten.

    Sparse ones stay uncentred. Each is first divided by its largest magnitude, so that no square
    overflows or vanishes.
    """
    if sparse.issparse(Z):
        Z = Z.astype(float, copy=False)
        Z.sum_duplicates()
    low, high = min_max_axis(Z, axis=0) if sparse.issparse(Z) else (Z.min(0), Z.max(0))
    varying = np.flatnonzero(low < high)
    Z, peaks = Z if len(varying) == Z.shape[1] else Z[:, varying], np.maximum(-low, high)[varying]
    if sparse.issparse(Z):
        Z.data /= peaks[Z.indices]
        Z.data /= np.sqrt(Z.shape[0] * mean_variance_axis(Z, axis=0)[1])[Z.indices]
    else:
        Z /= peaks
        Z -= Z.mean(axis=0, dtype=float)
        Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z, dtype=float))
    return Z, varying


def _count_extremes(Z: Matrix) -> Array:
    """For each row, the number of unit columns in which it is far from the mean."""
    bar = REACH / np.sqrt(Z.shape[0])
    if not sparse.issparse(Z):
        return np.concatenate(
            [np.sum(abs(Z[rows]) > bar, axis=1) for rows in cache_slices(*Z.shape)]
        )
    means = np.asarray(Z.sum(axis=0)).ravel() / Z.shape[0]
    is_far_at_zero = np.abs(means) > bar
    changes = (np.abs(Z.data - means[Z.indices]) > bar) - is_far_at_zero[Z.indices].astype(np.int8)
    stored = sparse.csr_matrix((changes, Z.indices, Z.indptr), Z.shape)
    return is_far_at_zero.sum() + stored @ np.ones(Z.shape[1])


def _shared_components(Z: Matrix) -> tuple[Array, Array]:
    """The variances of the components above the noise, and their values as columns of length 1."""
    n_rows, n_columns = Z.shape
    most = min(n_rows - 2, n_columns - 1)
    if most < 1:
        return np.zeros(0), np.zeros((n_rows, 0))

    def centred_product(vector: Array) -> Array:
        product = Z @ (Z.T @ (vector - vector.mean()))
        return product - product.mean()

    is_tall = n_rows > n_columns and not sparse.issparse(Z)
    if sparse.issparse(Z):
        gram = LinearOperator((n_rows, n_rows), centred_product, dtype=float)
    else:
        gram = (Z.T @ Z if is_tall else Z @ Z.T).astype(float, copy=False)
    start = np.random.default_rng(0).normal(size=gram.shape[0])
    # The largest variance among independent columns, by the law of Marchenko and Pastur.
    bar = max((1 + np.sqrt(n_columns / (n_rows - 1))) ** 2, MIN_VARIANCE)
    for count in COMPONENT_COUNTS:
        variances, vectors = eigsh(gram, min(count, most), v0=start, tol=1e-4)
        is_large = variances > bar
        if not is_large.all():
            break
    variances, vectors = variances[is_large], vectors[:, is_large].astype(Z.dtype)
    if is_tall:
        vectors = Z @ vectors
        vectors /= np.sqrt(variances)
    is_shared = 1 / np.sum(vectors**4, axis=0) >= MIN_COMPONENT_ROWS
    return variances[is_shared], vectors[:, is_shared]


def _without_own_part(correlations: Array, variances: Array) -> Array:
    """The correlation of each column with what the other columns add to each component."""
    rest = variances - correlations**2 * (2 - 1 / variances)
    return correlations * (variances - 1) / np.sqrt(variances * rest)


def _tested(squares: Array, n_rows: int) -> tuple[Array, Array]:
    """The share of each column that the components explain, and its p-value.

    A marker of a small cluster follows just one component, so that has a test of its own.
    """
    count, scores = squares.shape[1], np.minimum(squares.sum(axis=1), 1)
    of_all = stats.beta.sf(scores, count / 2, (n_rows - 1 - count) / 2)
    of_one = count * stats.beta.sf(squares.max(axis=1), 1 / 2, (n_rows - 2) / 2)
    return scores, np.minimum(min(count, 2) * np.minimum(of_all, of_one), 1)
