"""The large-sample limit for any smooth mixture, from finite differences of its log densities."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import linalg, special

from ...utils._typing import Array
from ...utils._validation import check_memory
from ._sandwich import (
    CURVATURE_MARGIN,
    REMEDY,
    Limit,
    away_from_zero,
    diagonalise,
    find_strips,
    swept_mass,
    top_two,
)

# From the parameters to log(weight * density), in shape (n_rows, n_components).
LogDensities = Callable[[Array], Array]

# The Hessian takes a call for each pair of parameters, and so 40,000 at this size.
MAX_FREE_PARAMETERS = 200
# A step changes the log densities by about this much. From 1e-5 to 1e-2 the limit is the same.
STEP = 1e-3
# Enough to find a step 30 powers of ten from the first guess.
STEP_TRIALS = 30
# A direction with this share of the most information has none but the error of the differences.
NO_INFORMATION = 1e-8
# A fit is refused if sampling noise would put it so far from the optimum with this chance.
REFUSAL_LEVEL = 1e-4
ADVICE = "Fit it to these rows by maximum likelihood, without a penalty, and to convergence."


def numerical_limit(log_densities: LogDensities, parameters: Array) -> Limit:
    """The limit of scaled instability for the mixture whose likelihood `parameters` maximise."""
    scores = _finite_scores(log_densities, parameters)
    (k, n_rows), count = scores.shape, len(parameters)
    if k == 1:
        return Limit.without_boundaries(np.array([n_rows]))
    if count > min(MAX_FREE_PARAMETERS, n_rows / 2):
        raise ValueError(
            f"The limit takes at most {MAX_FREE_PARAMETERS} free parameters, with two rows for "
            f"each; got {count:,} parameters and {n_rows:,} rows. {REMEDY}"
        )
    check_memory(24.0 * count * scores.size, f"The derivatives on {n_rows:,} rows", REMEDY)
    posteriors = special.softmax(scores, axis=0)
    directions, slopes = _whitened_slopes(log_densities, parameters, posteriors)
    gradients = np.einsum("pkn,kn->pn", slopes, posteriors)
    scatter = gradients @ gradients.T / n_rows
    _check_gradient(gradients.mean(axis=1), scatter, n_rows)

    likelihoods = np.logaddexp.reduce(scores)

    def curvatures(direction: Array) -> Array:
        """Minus the second derivative of each row's log likelihood."""
        ends = (_finite_scores(log_densities, parameters + s * direction) for s in (STEP, -STEP))
        return (2 * likelihoods - sum(map(np.logaddexp.reduce, ends))) / STEP**2

    hessian = np.diag([curvatures(direction).mean() for direction in directions])
    for a, b in combinations(range(len(directions)), 2):
        both = curvatures(directions[a] + directions[b]).mean()
        hessian[a, b] = hessian[b, a] = (both - hessian[a, a] - hessian[b, b]) / 2
    eigenvalues, axes = diagonalise(hessian)
    se = float(curvatures(axes[:, 0] @ directions).std() / np.sqrt(n_rows))
    if eigenvalues[0] < -CURVATURE_MARGIN * se:
        raise ValueError(f"The mixture is at a saddle of its likelihood, not an optimum. {ADVICE}")

    best, second, gap = top_two(scores)
    strips = find_strips(best, second, gap, k)
    value = swept_mass(_Slopes(slopes), strips, axes, away_from_zero(eigenvalues, se), scatter)
    return Limit(value, float(eigenvalues[0]), se, np.bincount(best, minlength=k))


class _Slopes:
    """The derivatives of every score in every parameter, in shape (n_parameters, k, n_rows)."""

    def __init__(self, slopes: Array) -> None:
        self.slopes, self.parameters = slopes, [np.arange(len(slopes))] * slopes.shape[1]

    def at(self, i: int, rows: Array) -> Array:
        return self.slopes[:, i, rows]


def _finite_scores(log_densities: LogDensities, parameters: Array) -> Array:
    scores = np.array(log_densities(parameters.copy()), dtype=np.float64).T
    if not np.isfinite(scores).all():
        raise ValueError(
            "component_log_densities gave NaN or infinity at or next to parameters_. The limit "
            "needs a positive density at each row, and parameters inside their range."
        )
    return np.ascontiguousarray(scores)


def _whitened_slopes(
    log_densities: LogDensities, parameters: Array, posteriors: Array
) -> tuple[Array, Array]:
    """Directions among the parameters, and the scores' derivatives along them.

    With labels known, their information would be the identity. Redundant parameters drop out.
    """
    steps, slopes = np.zeros(len(parameters)), np.zeros((len(parameters), *posteriors.shape))
    for position in range(len(parameters)):
        steps[position], slopes[position] = _difference(
            log_densities, parameters, position, posteriors
        )
    weighted = (slopes * np.sqrt(posteriors)).reshape(len(slopes), -1)
    information, axes = linalg.eigh(weighted @ weighted.T / posteriors.shape[1])
    if not information[-1] > 0:
        raise ValueError("component_log_densities does not depend on the parameters it is given.")
    kept = information > NO_INFORMATION * information[-1]
    whitening = (axes[:, kept] / np.sqrt(information[kept])).T
    return whitening * steps, np.tensordot(whitening, slopes, 1)


def _difference(
    log_densities: LogDensities, parameters: Array, position: int, posteriors: Array
) -> tuple[float, Array]:
    """A step in one parameter that suits its unit, and how much that changes the scores."""
    along, step = np.eye(len(parameters))[position], STEP * (abs(parameters[position]) or 1)
    has_effect = False
    for _ in range(STEP_TRIALS):
        try:
            up, down = (
                _finite_scores(log_densities, parameters + s * along) for s in (step, -step)
            )
        except ValueError:  # the step left the parameter's range
            step, has_effect = step / 10, True
            continue
        change = (up - down) / 2
        size = np.sqrt(np.sum(posteriors * change**2) / posteriors.shape[1])
        if STEP / 3 < size < 3 * STEP:
            return step, change
        step, has_effect = step * STEP / np.clip(size, STEP / 10, STEP * 10), has_effect or size > 0
    if has_effect:
        raise ValueError(
            f"The mixture is not smooth in parameters_[{position}] = {parameters[position]:g}, or "
            "that is at the end of its range. Hold it fixed, outside parameters_."
        )
    return 0.0, np.zeros(posteriors.shape)


def _check_gradient(gradient: Array, scatter: Array, n_rows: int) -> None:
    """Rao's score test. Nearer to the optimum than the noise of a sample, a fit is as good."""
    distance = n_rows * gradient @ linalg.pinvh(scatter) @ gradient
    if distance > special.chdtri(len(gradient), REFUSAL_LEVEL):
        raise ValueError(
            f"The mixture is not at an optimum of its likelihood on X, but about "
            f"{np.sqrt(distance):.0f} standard errors or more from one. {ADVICE}"
        )
