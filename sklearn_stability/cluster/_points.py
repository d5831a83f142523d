"""Validated data, put in the coordinates and layout in which the k-means kernels are exact."""

import numpy as np
from scipy import sparse

from .._kernels._rows import DenseRows, Rows, SparseRows
from ..utils._neighbors import middle, moved, spread
from ..utils._typing import Array, Matrix
from ._divergences import Divergence, SquaredEuclidean

# Data is rescaled only if its largest magnitude is outside 2 to these powers, and then to the
# upper one, where sums of squares cannot overflow and the fewest squares underflow.
SAFE_EXPONENTS = (-200, 460)


class Points:
    """Rows under a divergence. `inward` and `outward` carry centres to their frame and back.

    Pass `centres` if they come from other data. X is copied only if it is sparse, extreme, or
    under a divergence other than the squared Euclidean one.
    """

    def __init__(self, X: Matrix, divergence: Divergence, centres: Array | None = None) -> None:
        self.divergence = divergence
        self.euclidean = isinstance(divergence, SquaredEuclidean)
        self.n_rows, self.n_features = X.shape
        self.columns: Array | slice = slice(None)
        self.unit = 1.0
        if sparse.issparse(X) or not self.euclidean:
            X = sparse.csr_matrix(X, dtype=np.float64, copy=True)
            X.sum_duplicates()
        if self.euclidean:
            self.unit = _safe_unit(X, centres)
            X = X if self.unit == 1 else X.astype(np.float64) * self.unit
            if sparse.issparse(X) and centres is None and X.nnz:
                self.columns = np.unique(X.indices)  # hashed text leaves most columns empty
                X = X[:, self.columns]
        self.shift = np.zeros(X.shape[1])
        if sparse.issparse(X):
            self._set_sparse(X)
        else:
            self._set_dense(X)

    def _set_dense(self, X: Array) -> None:
        self.X = np.require(X, requirements=["C", "A"])
        self.middle = middle(self.X)
        self.spread = max(spread(self.X, self.middle) or 1.0, 1e-150)

    def _set_sparse(self, X: Matrix) -> None:
        if self.divergence.shift_invariant:
            self.shift = middle(X)
            X = moved(X, self.shift) if self.shift.any() else X
        self.X = X
        self.indices, self.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
        self.potential = self.divergence.potential(X)
        if not np.isfinite(self.potential).all():
            raise ValueError(f"The divergence overflows at {abs(X).max():g}. Rescale X.")

    def rows(self, index: Array | None = None, weight: Array | None = None) -> Rows:
        """The kernels' view of the rows `index`, which have the positive weights `weight`."""
        index = np.arange(self.n_rows) if index is None else index
        weight = np.ones(len(index)) if weight is None else weight
        if not sparse.issparse(self.X):
            return DenseRows(self.X, index, weight, self.middle, self.spread)
        link = None if self.euclidean else self.divergence.link
        arrays = np.asarray(self.X.data), self.indices, self.indptr
        return SparseRows(*arrays, self.X.shape[1], index, weight, self.potential, link)

    def centred(self) -> Matrix:
        """The rows in float64, near enough to the origin for products of them to be precise."""
        return self.X if sparse.issparse(self.X) else self.X - self.middle

    def inward(self, centres: Array) -> Array:
        """Centres in the user's coordinates, as the kernels need them."""
        return np.ascontiguousarray(centres[:, self.columns] * self.unit - self.shift)

    def outward(self, centres: Array) -> Array:
        """Centres from the kernels, in the user's coordinates."""
        result = np.zeros((len(centres), self.n_features))
        result[:, self.columns] = (centres + self.shift) / self.unit
        return result

    def outward_cost(self, cost: Array) -> Array:
        """Divergences from the kernels, in the user's units."""
        with np.errstate(over="ignore"):
            return cost / self.unit / self.unit

    def scores(self, index: Array, centres: Array) -> Array:
        """Minus the divergences, up to a constant for each row, in shape (n_centres, n_rows).

        Unlike the divergences these take one matrix product. `centres` are in the inward frame.
        """
        rows = self.X[index]
        if not sparse.issparse(rows):
            rows, centres = rows - self.middle, centres - self.middle
        slopes, offsets = self.divergence.link(centres)
        scores = np.ascontiguousarray(slopes @ rows.T)
        scores -= offsets[:, None]
        return scores


def _safe_unit(X: Matrix, centres: Array | None) -> float:
    arrays = [X.data if sparse.issparse(X) else X] + ([] if centres is None else [centres])
    largest = max(max(values.max(initial=0), -values.min(initial=0)) for values in arrays)
    exponent = int(np.frexp(largest)[1])
    low, high = SAFE_EXPONENTS
    return 1.0 if low <= exponent <= high else 2.0 ** min(high - exponent, 1000)
