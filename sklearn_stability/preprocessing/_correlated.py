"""Keeping the columns that vary together with others."""

import numpy as np
from scipy import sparse, stats
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from ..utils._storage import StoredEstimator
from ..utils._typing import Array, Matrix, Table
from ..utils._validation import all_or_nothing

# Each further component weakens the test of a column. From 5 to 20 they find the same genes.
MAX_COMPONENTS = 10
# Rid of most noise, a table shows its weaker components. From 2 to 10 rounds do equally well.
N_ROUNDS = 3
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

    Three times, it finds up to 10 components among the columns kept so far. For a dense table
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
        n_rows, n_columns = X.shape
        low, high = min_max_axis(X, axis=0) if sparse.issparse(X) else (X.min(0), X.max(0))
        peaks = np.maximum(-low, high)
        kept = varying = np.flatnonzero(low < high)
        self.scores_, self.pvalues_ = np.zeros(n_columns), np.ones(n_columns)
        self._support = np.ones(n_columns, dtype=bool)
        for _ in range(N_ROUNDS):
            variances, components = _shared_components(_unit_columns(X, kept, peaks))
            if not len(variances):
                return self
            correlations = (_unit_columns(X, varying, peaks).T @ components).astype(float)
            own = np.searchsorted(varying, kept)
            correlations[own] = _without_own_part(correlations[own], variances)
            scores = np.minimum(np.square(correlations).sum(axis=1), 1)
            pvalues = stats.beta.sf(scores, len(variances) / 2, (n_rows - 1 - len(variances)) / 2)
            found = varying[stats.false_discovery_control(pvalues) <= FALSE_DISCOVERY_RATE]
            if len(found) < MIN_VARIANCE:
                return self
            if np.array_equal(found, kept):
                break
            kept = found
        self.scores_[varying], self.pvalues_[varying] = scores, pvalues
        self._support = np.isin(np.arange(n_columns), kept)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self._support.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _unit_columns(X: Matrix, columns: Array, peaks: Array) -> Matrix:
    """A copy of some columns, of length 1 once centred. Sparse ones are left uncentred.

    Each is first divided by its largest magnitude, so that no square overflows or vanishes.
    """
    if sparse.issparse(X):
        Z = X[:, columns].astype(float, copy=False)
        Z.sum_duplicates()
        Z.data /= peaks[columns][Z.indices]
        Z.data /= np.sqrt(Z.shape[0] * mean_variance_axis(Z, axis=0)[1])[Z.indices]
        return Z
    Z = X[:, columns] if X.flags.f_contiguous else X.take(columns, axis=1)
    Z /= peaks[columns]
    Z -= Z.mean(axis=0, dtype=float)
    Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z, dtype=float))
    return Z


def _shared_components(Z: Matrix) -> tuple[Array, Array]:
    """The variances of the components above the noise, and their values as columns of length 1."""
    n_rows, n_columns = Z.shape
    count = min(MAX_COMPONENTS, n_rows - 2, n_columns - 1)
    if count < 1:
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
    variances, vectors = eigsh(gram, count, v0=start, tol=1e-6)
    # The largest variance among independent columns, by the law of Marchenko and Pastur.
    is_large = variances > max((1 + np.sqrt(n_columns / (n_rows - 1))) ** 2, MIN_VARIANCE)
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
