"""Mixtures that give only `parameters_` and `component_log_densities`."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_stability import asymptotic_instability

from sample_data import simplex_blobs

pytestmark = pytest.mark.filterwarnings("error")


def mixture(log_densities, parameters):
    return SimpleNamespace(component_log_densities=log_densities, parameters_=parameters)


def normals(X, parameters):
    """Three with diagonal covariances, from two weights, the means and the variances."""
    weights = np.append(parameters[:2], 1 - parameters[:2].sum())
    means, variances = parameters[2:].reshape(2, 3, -1)
    squares = (np.asarray(X)[:, None] - means) ** 2 / variances
    return np.log(weights) - (squares + np.log(2 * np.pi * variances)).sum(axis=2) / 2


@pytest.fixture(scope="module")
def fitted():
    """Rows, the parameters of `normals` for them, and the limit by analytic derivatives."""
    X, _ = simplex_blobs([1200, 1000, 800], distance=4)
    model = GaussianMixture(3, covariance_type="diag", tol=1e-12, reg_covar=0, random_state=0)
    model.set_params(max_iter=999).fit(X)
    parameters = np.r_[model.weights_[:2], model.means_.ravel(), model.covariances_.ravel()]
    return X, parameters, asymptotic_instability(model, X)


def test_normal_components_match_the_analytic_derivatives(fitted):
    X, parameters, expected = fitted
    model = mixture(normals, parameters)
    for rows in X, X.tolist(), pd.DataFrame(X):
        assert asymptotic_instability(model, rows) == pytest.approx(expected, rel=1e-4)
    pipeline = make_pipeline(FunctionTransformer(np.negative), model)
    assert asymptotic_instability(pipeline, -X) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("unit", "origin"), [(1e-12, 0), (1e12, 0), (1, 1e7)])
def test_units_change_nothing(fitted, unit, origin):
    X, parameters, expected = fitted
    moved = np.r_[parameters[:2], parameters[2:11] * unit + origin, parameters[11:] * unit**2]
    value = asymptotic_instability(mixture(normals, moved), X * unit + origin)
    assert value == pytest.approx(expected, rel=1e-3)


def test_redundant_and_unused_parameters_change_nothing(fitted):
    def log_densities(X, free):
        return normals(X, np.r_[special.softmax(free[:3])[:2], free[3:12], np.exp(free[12:21])])

    X, parameters, expected = fitted
    weights = np.append(parameters[:2], 1 - parameters[:2].sum())
    free = np.r_[np.log(weights), parameters[2:11], np.log(parameters[11:]), 7]
    value = asymptotic_instability(mixture(log_densities, free), X)
    assert value == pytest.approx(expected, rel=1e-4)


def quantiles(laws, weights, n_rows=20_000):
    """Rows that follow a mixture without sampling noise."""
    sizes = np.rint(np.multiply(weights, n_rows))
    parts = [law.ppf((np.arange(n) + 0.5) / n) for law, n in zip(laws, sizes, strict=True)]
    return np.concatenate(parts)[:, None]


def shifted_pair(X, centre):
    return np.log(0.5) + stats.norm.logpdf(X, centre + np.array([-1, 1]))


def test_one_location_has_the_closed_form():
    """The boundary is the location, whose variance is one over Fisher's information."""
    X = quantiles([stats.norm(-1), stats.norm(1)], [0.5, 0.5])
    information = np.mean((X - np.tanh(X)) ** 2)
    expected = 2 / np.sqrt(np.pi) * stats.norm.pdf(1) / np.sqrt(information)
    value = asymptotic_instability(mixture(shifted_pair, [0.0]), X)
    assert value == pytest.approx(expected, rel=0.005)


def gammas(X, parameters):
    weights, (shapes, means) = (
        special.expit([parameters[0], -parameters[0]]),
        np.exp(parameters[1:]).reshape(2, 2),
    )
    rates = shapes / means
    constants = np.log(weights) + shapes * np.log(rates) - special.gammaln(shapes)
    return constants + (shapes - 1) * np.log(X) - rates * X


def students(X, parameters):
    """Five degrees of freedom and one scale, up to a constant."""
    weights, scale = special.expit([parameters[0], -parameters[0]]), np.exp(parameters[3])
    return np.log(weights / scale) - 3 * np.log1p(((X - parameters[1:3]) / scale) ** 2 / 5)


def maximum_likelihood(log_densities, X, start):
    def cost(parameters):
        return -np.logaddexp(*log_densities(X, parameters).T).mean()

    return optimize.minimize(cost, start, method="L-BFGS-B", tol=1e-11).x


@pytest.mark.slow
@pytest.mark.parametrize(
    ("log_densities", "laws", "start"),
    [
        (
            gammas,
            [stats.gamma(4, scale=0.5), stats.gamma(16, scale=0.5)],
            np.log([1.5, 4, 16, 2, 8]),
        ),
        (students, [stats.t(5, -2), stats.t(5, 2)], [np.log(1.5), -2, 2, 0]),
    ],
    ids=["gamma", "student"],
)
def test_the_limit_is_within_a_tenth_of_resampling(log_densities, laws, start):
    X, rng, m, n_fits = quantiles(laws, [0.6, 0.4]), np.random.default_rng(0), 1500, 400
    model = mixture(log_densities, maximum_likelihood(log_densities, X, start))
    fits = (maximum_likelihood(log_densities, rng.choice(X, m), start) for _ in range(n_fits))
    votes = sum(log_densities(X, parameters).argmax(axis=1) for parameters in fits)
    switched = np.mean(2 * votes * (n_fits - votes)) / (n_fits * (n_fits - 1))
    assert asymptotic_instability(model, X) == pytest.approx(np.sqrt(m) * switched, rel=0.1)


def test_a_fit_off_its_optimum_is_refused(fitted):
    X, parameters, _ = fitted
    with pytest.raises(ValueError, match=r"not at an optimum.*standard errors"):
        asymptotic_instability(mixture(normals, parameters), X + np.array([0.3, 0, 0]))


def test_a_saddle_is_refused():
    def log_densities(X, means):
        return np.log(0.5) + stats.norm.logpdf(X, means)

    X = quantiles([stats.norm(-2), stats.norm(2)], [0.5, 0.5], 1000)
    with pytest.raises(ValueError, match=r"saddle.*not an optimum"):
        asymptotic_instability(mixture(log_densities, [0, 0]), X)


def test_zero_without_a_row_near_a_boundary():
    def log_densities(X, means):
        return stats.norm.logpdf(X, means) - np.log(len(means))

    X = quantiles([stats.norm(-20), stats.norm(20)], [0.5, 0.5], 1000)
    assert asymptotic_instability(mixture(log_densities, [-20, 20]), X) == 0
    assert asymptotic_instability(mixture(log_densities, [0]), X) == 0


@pytest.mark.parametrize(
    ("log_densities", "parameters", "message"),
    [
        (shifted_pair, [[0.0]], "1-D"),
        (shifted_pair, [np.nan], "NaN or infinity"),
        (lambda X, p: shifted_pair(X, p).T, [0.0], r"shape \(500, n_components\); got \(2, 500\)"),
        (lambda X, p: shifted_pair(X, 0), [0.0], "does not depend on the parameters"),
        (lambda X, p: shifted_pair(X, np.sqrt(p)), [0.0], r"parameters_\[0\].*end of its range"),
        (lambda X, p: shifted_pair(X, 0) + p, [0.0, 0.0], "not at an optimum"),
        (lambda X, p: shifted_pair(X, p[0]), np.zeros(201), "at most 200"),
    ],
)
def test_refusals_name_the_cause(log_densities, parameters, message):
    X = quantiles([stats.norm(-1), stats.norm(1)], [0.5, 0.5], 500)
    with pytest.raises(ValueError, match=message):
        asymptotic_instability(mixture(log_densities, parameters), X)


def test_a_mixture_must_be_fitted():
    with pytest.raises(NotFittedError, match="parameters_"):
        asymptotic_instability(SimpleNamespace(component_log_densities=normals), [[0.0]])
