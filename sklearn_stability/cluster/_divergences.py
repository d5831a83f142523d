"""Bregman divergences, D(x, c) = φ(x) - φ(c) - ∇φ(c)·(x - c), each given by its convex φ."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse, special
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from ..utils._parallel import pieces_of
from ..utils._typing import Array, Matrix
from ..utils._validation import check_memory, check_option

RowFunction = Callable[[Array], Array]


class Divergence:
    """A convex function of a row, with the derivatives that fitting and the theory need."""

    # Whether moving the origin leaves the divergence as it is.
    shift_invariant = False

    def check_domain(self, X: Matrix, name: str = "X") -> None:
        """Refuse values at which φ is not defined."""

    def potential(self, X: Matrix) -> Array:
        """φ of each row."""
        raise NotImplementedError

    def gradient(self, centres: Array) -> Array:
        """∇φ at each centre."""
        raise NotImplementedError

    def inverse_hessian(self, centre: Array) -> Array:
        """The inverse of ∇²φ at one centre."""
        raise NotImplementedError

    def link(self, centres: Array) -> tuple[Array, Array]:
        """Slopes and offsets such that D(x, c) = φ(x) + offset - slope·x."""
        slopes = self.gradient(centres)
        return slopes, np.einsum("ij,ij->i", slopes, centres) - self.potential(centres)


class SquaredEuclidean(Divergence):
    """φ(x) = ‖x‖²."""

    shift_invariant = True

    def potential(self, X: Matrix) -> Array:
        return row_norms(X, squared=True)

    def gradient(self, centres: Array) -> Array:
        return 2 * centres

    def inverse_hessian(self, centre: Array) -> Array:
        return np.eye(len(centre)) / 2


class Mahalanobis(Divergence):
    """φ(x) = xᵀMx."""

    shift_invariant = True

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    def potential(self, X: Matrix) -> Array:
        return _by_chunks(lambda rows: np.einsum("ij,ij->i", rows @ self.matrix, rows), X)

    def gradient(self, centres: Array) -> Array:
        return 2 * centres @ self.matrix

    def inverse_hessian(self, centre: Array) -> Array:
        return _inverse_in_any_units(self.matrix) / 2


class KullbackLeibler(Divergence):
    """φ(x) = Σ x log x - x."""

    def check_domain(self, X: Matrix, name: str = "X") -> None:
        if X.min() < 0:
            raise ValueError(
                f"Negative values in data: divergence='kl' needs {name} >= 0; got {X.min():g}."
            )

    def potential(self, X: Matrix) -> Array:
        if not sparse.issparse(X):
            return (special.xlogy(X, X) - X).sum(axis=1)
        terms = special.xlogy(X.data, X.data) - X.data
        return sparse.csr_array((terms, X.indices, X.indptr), shape=X.shape).sum(axis=1)

    def gradient(self, centres: Array) -> Array:
        # A centre with a zero is infinitely far from rows without. Finite keeps those ranked.
        return np.log(np.maximum(centres, np.finfo(np.float64).tiny))

    def inverse_hessian(self, centre: Array) -> Array:
        return np.diag(centre)


class ItakuraSaito(Divergence):
    """φ(x) = -Σ log x."""

    def check_domain(self, X: Matrix, name: str = "X") -> None:
        if X.min() <= 0:
            kind = "Negative values" if X.min() < 0 else "Zeros"
            raise ValueError(
                f"{kind} in data: divergence='itakura_saito' needs {name} > 0; got {X.min():g}."
            )

    def potential(self, X: Matrix) -> Array:
        return _by_chunks(lambda rows: -np.log(rows).sum(axis=1), X)

    def gradient(self, centres: Array) -> Array:
        return -1 / centres

    def inverse_hessian(self, centre: Array) -> Array:
        return np.diag(centre**2)


class UserDivergence(Divergence):
    """A user's φ. Derivatives that are not given are central differences."""

    def __init__(self, function: RowFunction, gradient: RowFunction | None = None) -> None:
        self.function, self.given_gradient = function, gradient
        self.name = getattr(function, "__name__", repr(function))

    def check_domain(self, X: Matrix, name: str = "X") -> None:
        values = self.potential(X)
        # Convexity puts the value at a midpoint below the mean of the values at its ends.
        some = X[:: max(X.shape[0] // 200, 1)].astype(np.float64)
        if some.shape[0] > 1:
            ends = self.potential(some)
            excess = self.potential((some[1:] + some[:-1]) / 2) - (ends[1:] + ends[:-1]) / 2
            if excess.max() > 1e-6 * np.abs(values).max():
                raise ValueError(f"The divergence's function {self.name} is not convex on {name}.")

    def potential(self, X: Matrix) -> Array:
        return _by_chunks(lambda rows: self._call(self.function, rows, rows.shape[:1]), X)

    def gradient(self, centres: Array) -> Array:
        if self.given_gradient is not None:
            return self._call(self.given_gradient, centres, centres.shape)
        return np.array([_differentiate(self.potential, centre, 1e-5) for centre in centres])

    def inverse_hessian(self, centre: Array) -> Array:
        hessian = _differentiate(self.gradient, centre, 1e-3)
        return _inverse_in_any_units((hessian + hessian.T) / 2)

    def _call(self, function: RowFunction, rows: Array, shape: tuple[int, ...]) -> Array:
        with np.errstate(all="ignore"):
            values = np.asarray(function(rows.copy()), dtype=np.float64)
        if values.shape != shape:
            raise ValueError(
                f"The divergence {self.name} must map rows of shape {rows.shape} to shape "
                f"{shape}; got {values.shape}."
            )
        undefined = ~np.isfinite(values.reshape(len(rows), -1)).all(axis=1)
        if undefined.any():
            raise ValueError(
                f"The divergence {self.name} is not finite at {rows[undefined.argmax()]}, "
                "which is outside its domain or on the edge of it."
            )
        return values


def make_divergence(divergence: Any, metric_matrix: Array | None) -> Divergence:
    """The divergence that `BregmanKMeans`'s parameter names."""
    functions = divergence if isinstance(divergence, tuple | list) else [divergence]
    if len(functions) in (1, 2) and all(map(callable, functions)):
        return UserDivergence(*functions)
    plain = {
        "squared_euclidean": SquaredEuclidean,
        "kl": KullbackLeibler,
        "itakura_saito": ItakuraSaito,
    }
    check_option(divergence, "divergence, if not a function,", [*plain, "mahalanobis"])
    return plain[divergence]() if metric_matrix is None else Mahalanobis(metric_matrix)


def mahalanobis_matrix(given: Any, X: Matrix, weight: Array) -> Array:
    """The user's matrix, checked, or else the inverse covariance of X."""
    n_features = X.shape[1]
    if given is None:
        check_memory(
            32 * n_features**2,
            f"The Mahalanobis matrix of {n_features:,} features",
            "Use divergence='squared_euclidean', or fewer features.",
        )
        return _inverse_in_any_units(_covariance(X, weight / weight.sum()))
    matrix = check_array(given, dtype=np.float64, input_name="metric_matrix")
    if matrix.shape != (n_features, n_features):
        raise ValueError(f"metric_matrix must have shape {(n_features,) * 2}; got {matrix.shape}.")
    matrix = (matrix + matrix.T) / 2
    eigenvalues = linalg.eigvalsh(matrix)
    if eigenvalues[0] < -1e-10 * eigenvalues[-1] or eigenvalues[-1] <= 0:
        raise ValueError(
            "divergence='mahalanobis' needs a positive semi-definite metric_matrix; "
            f"got the eigenvalue {eigenvalues[0]:g}."
        )
    return matrix


def _covariance(X: Matrix, share: Array) -> Array:
    # Measured from one of the rows, a constant column is exactly zero.
    origin = next(_dense_chunks(X[:1]))[1]
    mean = sum(share[chunk] @ (rows - origin) for chunk, rows in _dense_chunks(X))
    covariance = np.zeros((X.shape[1], X.shape[1]))
    for chunk, rows in _dense_chunks(X):
        centred = rows - origin - mean
        covariance += (centred.T * share[chunk]) @ centred
    if not np.isfinite(covariance).all():
        raise ValueError("The covariance of X overflows. Rescale X, or pass metric_matrix.")
    return covariance


def _inverse_in_any_units(matrix: Array) -> Array:
    """A generalised inverse, whose cut-off for rank ignores the units of the features."""
    root = np.sqrt(np.abs(np.diag(matrix)))
    root[root < 1e-150] = np.inf
    units = np.outer(1 / root, 1 / root)
    return linalg.pinvh(matrix * units, rtol=1e-10) * units


def _dense_chunks(X: Matrix) -> Iterator[tuple[slice, Array]]:
    for chunk in pieces_of(*X.shape):
        rows = X[chunk].toarray() if sparse.issparse(X) else X[chunk]
        yield chunk, np.asarray(rows, dtype=np.float64)


def _by_chunks(function: RowFunction, X: Matrix) -> Array:
    return np.concatenate([function(rows) for _, rows in _dense_chunks(X)])


def _differentiate(function: RowFunction, point: Array, step: float) -> Array:
    """Central differences. Steps are relative, so that a positive point stays positive."""
    steps = step * np.where(point == 0, np.abs(point).max() or 1.0, np.abs(point))
    rise = function(point + np.diag(steps)) - function(point - np.diag(steps))
    return (rise.T / (2 * steps)).T
