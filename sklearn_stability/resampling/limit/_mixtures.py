"""The components of a fitted `GaussianMixture`: their scores, and the scores' derivatives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.mixture import GaussianMixture
from sklearn.utils.validation import validate_data

from ...utils._parallel import pieces_of
from ...utils._typing import Array, Table


@dataclass(frozen=True)
class Gaussians:
    """Weighted normal densities. Each root whitens: a triangular matrix, or a factor per column.

    `ridge` is what the fit added to each variance.
    """

    covariance_type: str
    weights: Array
    means: Array
    roots: Array
    ridge: float

    def scores(self, X: Array) -> Array:
        """log w + log N(x; μ, Σ), in shape (n_components, n_rows)."""
        n_components = len(self.means)
        squares = np.empty((n_components, len(X)))
        for chunk in pieces_of(*X.shape):
            for i in range(n_components):
                z = self._whiten(i, X[chunk])
                squares[i, chunk] = np.einsum("ij,ij->j", z, z)
        diagonals = self.roots if self.roots.ndim == 2 else self.roots.diagonal(axis1=1, axis2=2)
        peaks = np.log(self.weights) + np.log(diagonals / np.sqrt(2 * np.pi)).sum(axis=1)
        return peaks[:, None] - squares / 2

    @cached_property
    def block_sizes(self) -> tuple[int, int]:
        """How many parameters a component has to itself, and how many all of them share."""
        d = self.means.shape[1]
        if self.covariance_type == "tied":
            return 1 + d, d * (d + 1) // 2
        return 1 + d + {"full": d * (d + 1) // 2, "diag": d, "spherical": 1}[
            self.covariance_type
        ], 0

    def derivatives(self, i: int, X: Array) -> Array:
        """Those of score i in its own and then the shared parameters, one column per row of X.

        The parameters are scaled so that, with labels known, their information is the identity.
        That leaves values of order 1, for which float32 is enough, at half the cost.
        """
        z = self._whiten(i, X).astype(np.float32, order="C")
        d = len(z)
        own, shared = self.block_sizes
        terms = np.empty((own + shared, len(X)), dtype=np.float32)
        terms[0], terms[1 : 1 + d] = 1, z
        quadratic, expected = terms[1 + d :], self._second_moments[i].astype(np.float32)
        if self.covariance_type == "spherical":
            quadratic[0] = (np.einsum("ij,ij->j", z, z) - expected.sum()) / (2 * d) ** 0.5
        elif self.covariance_type == "diag":
            quadratic[:] = (z * z - expected[:, None]) / 2**0.5
        else:
            for a in range(d):
                products, quadratic = quadratic[: d - a], quadratic[d - a :]
                np.multiply(z[a], z[a:], out=products)
                products -= expected[a, a:, None]
                products[0] /= 2**0.5
        terms[:own] /= float(self.weights[i]) ** 0.5
        return terms

    @cached_property
    def _second_moments(self) -> Array:
        """Of the whitened rows. The ridge holds them below 1, and at 0 in a constant column."""
        if self.roots.ndim == 2:
            return 1 - self.ridge * self.roots**2
        return np.eye(self.means.shape[1]) - self.ridge * self.roots.swapaxes(1, 2) @ self.roots

    def _whiten(self, i: int, X: Array) -> Array:
        root, centred = self.roots[i], (X - self.means[i]).T
        return root[:, None] * centred if root.ndim == 1 else root.T @ centred


def mixture_components(model: GaussianMixture) -> Gaussians:
    """The fitted components in float64, with a precision root for each."""
    weights, means, roots = (
        np.asarray(values, dtype=np.float64)
        for values in (model.weights_, model.means_, model.precisions_cholesky_)
    )
    if model.covariance_type == "tied":
        roots = np.broadcast_to(roots, (len(means), *roots.shape))
    elif model.covariance_type == "spherical":
        roots = np.broadcast_to(roots[:, None], means.shape)
    return Gaussians(model.covariance_type, weights, means, roots, model.reg_covar)


def mixture_scores(model: GaussianMixture, X: Table) -> Array:
    """log w + log N(x; μ, Σ) of each row under each component, in shape (n_rows, n_components)."""
    X = validate_data(model, X, dtype=[np.float64, np.float32], reset=False)
    return mixture_components(model).scores(X).T
