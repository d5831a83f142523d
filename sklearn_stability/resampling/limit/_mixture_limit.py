"""The large-sample limit for a Gaussian mixture fitted by maximum likelihood."""

import numpy as np
from scipy import special

from ...utils._typing import Array
from ._mixtures import Gaussians
from ._sandwich import (
    Limit,
    away_from_zero,
    check_parameter_count,
    diagonalise,
    find_strips,
    in_chunks,
    swept_mass,
    top_two,
)

# A row adds nothing to a component for which its posterior is below this.
NEGLIGIBLE_POSTERIOR = 1e-6
ROWS_FOR_ERROR = 5000


def mixture_limit(X: Array, gaussians: Gaussians) -> Limit:
    """The limit of scaled instability for components that were fitted to rows like those of X."""
    (own, shared), k = gaussians.block_sizes, len(gaussians.weights)
    count = k * own + shared
    if 2 * count > len(X):
        raise ValueError(
            f"The limit of a mixture with {count:,} parameters needs at least twice as many rows; "
            f"got {len(X):,}. Use a simpler covariance_type, or resample with estimate_instability."
        )
    check_parameter_count(count)
    scores = gaussians.scores(X)
    if not np.isfinite(scores).all():
        raise ValueError(f"The mixture's density underflows on values up to {abs(X).max():g}.")
    best, second, gap = top_two(scores)
    sizes = np.bincount(best, minlength=k)
    strips = find_strips(best, second, gap, k)
    if not strips:
        return Limit.without_boundaries(sizes)

    derivatives = _Scores(X, gaussians)
    # Neighbours in this order have the same few components in play.
    order = np.argsort(best * k + second, kind="stable")
    posteriors = special.softmax(scores, axis=0)
    hessian, scatter = _sandwich(derivatives, posteriors, order, count)
    eigenvalues, axes = diagonalise(hessian)
    se = _curvature_se(derivatives, posteriors, order, axes[:, 0])
    value = swept_mass(derivatives, strips, axes, away_from_zero(eigenvalues, se), scatter)
    return Limit(value, float(eigenvalues[0]), se, sizes)


class _Scores:
    """The derivatives of the components' scores, with the shared parameters numbered last."""

    def __init__(self, X: Array, gaussians: Gaussians) -> None:
        self.X, self.gaussians = X, gaussians
        (own, shared), k = gaussians.block_sizes, len(gaussians.weights)
        self.parameters = [
            np.r_[i * own : (i + 1) * own, k * own : k * own + shared] for i in range(k)
        ]

    def at(self, i: int, rows: Array) -> Array:
        return self.gaussians.derivatives(i, self.X[rows])

    def where_in_play(self, i: int, rows: Array, in_play: Array) -> Array:
        """As `at`, with the other rows moved to the mean, where they cannot overflow."""
        X = np.where(in_play[:, None], self.X[rows], self.gaussians.means[i])
        return self.gaussians.derivatives(i, X)


def _sandwich(scores: _Scores, posteriors: Array, order: Array, count: int) -> tuple[Array, Array]:
    """J and V. J is the identity less the mean covariance of a row's derivatives over its label."""
    own, shared = scores.gaussians.block_sizes
    products, mean = np.zeros((count, count)), np.zeros(count)
    within = np.zeros((len(posteriors), own + shared, own + shared))
    for rows in in_chunks(order, count // 4):
        in_play = posteriors[:, rows] > NEGLIGIBLE_POSTERIOR
        active = np.flatnonzero(in_play.any(axis=1))
        expected = np.zeros((len(active) * own + shared, len(rows)), dtype=np.float32)
        for place, i in enumerate(active.tolist()):
            terms = scores.where_in_play(i, rows, in_play[i])
            root = np.sqrt(posteriors[i, rows] * in_play[i], dtype=np.float32)
            terms *= root
            within[i] += terms @ terms.T
            terms *= root
            expected[place * own : (place + 1) * own] = terms[:own]
            expected[len(active) * own :] += terms[own:]
        parameters = np.unique([scores.parameters[i] for i in active])
        products[np.ix_(parameters, parameters)] += expected @ expected.T
        mean[parameters] += expected.sum(axis=1) / len(order)
    products /= len(order)
    hessian = np.eye(count) + products
    for parameters, block in zip(scores.parameters, within, strict=True):
        hessian[np.ix_(parameters, parameters)] -= block / len(order)
    products -= np.outer(mean, mean)
    return hessian, products


def _curvature_se(scores: _Scores, posteriors: Array, order: Array, axis: Array) -> float:
    """The standard error of J along one axis, from the spread of some rows' shares in it."""
    shares = []
    for rows in in_chunks(order[:: len(order) // ROWS_FOR_ERROR + 1], len(scores.parameters[0])):
        weights = posteriors[:, rows]
        slopes = np.array(
            [
                axis[parameters] @ scores.where_in_play(i, rows, weights[i] > NEGLIGIBLE_POSTERIOR)
                for i, parameters in enumerate(scores.parameters)
            ]
        )
        shares.append((weights * (slopes - (weights * slopes).sum(axis=0)) ** 2).sum(axis=0))
    return float(np.concatenate(shares).std() / np.sqrt(len(order)))
