import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, sparse, special, stats
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from sklearn_stability import BregmanKMeans, KernelKMeans, asymptotic_instability
from sklearn_stability.resampling.limit._mixtures import mixture_scores

from sample_data import simplex_blobs

COVARIANCE_TYPES = ["full", "tied", "diag", "spherical"]
TOUCHING, _ = simplex_blobs([1200, 1000, 800], distance=4)


def limit(estimator, X):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return asymptotic_instability(estimator.fit(X), X)


def quantiles(law, n=40_000):
    """Rows that follow a law without sampling noise."""
    return law.ppf((np.arange(n) + 0.5) / n)[:, None]


def two_centroid_limit(law, boundary):
    """The delta method on the line, for a cut that equals boundary(mean below, mean above)."""

    def sides(cut):
        low, high = law.ppf([1e-9, 1 - 1e-9])
        x = np.linspace([low, cut], [cut, high], 4001).T
        mass, first, second = (integrate.simpson(x**p * law.pdf(x), x=x) for p in range(3))
        return mass, first / mass, second / mass - (first / mass) ** 2

    def update(cut):
        return boundary(*sides(cut)[1])

    cut = optimize.brentq(lambda cut: update(cut) - cut, *law.ppf([0.1, 0.9]))
    mass, means, variances = sides(cut)
    slopes = optimize.approx_fprime(means, lambda means: boundary(*means))
    feedback = (update(cut + 1e-4) - update(cut - 1e-4)) / 2e-4
    deviation = np.sqrt(slopes**2 @ (variances / mass)) / (1 - feedback)
    return 2 / np.sqrt(np.pi) * law.pdf(cut) * deviation


@pytest.mark.parametrize(
    "estimator",
    [BregmanKMeans(2), KMeans(2, tol=0), KernelKMeans(2, kernel="linear")],
    ids=["ours", "scikit-learn", "kernel"],
)
def test_halves_of_an_interval_have_the_closed_form(estimator):
    value = limit(estimator.set_params(random_state=0), quantiles(stats.uniform()))
    assert value == pytest.approx(1 / np.sqrt(3 * np.pi), rel=0.01)


@pytest.mark.parametrize(
    ("divergence", "law", "boundary"),
    [
        ("squared_euclidean", stats.norm(), lambda a, b: (a + b) / 2),
        ("mahalanobis", stats.gamma(4), lambda a, b: (a + b) / 2),
        ("kl", stats.gamma(4), lambda a, b: (b - a) / np.log(b / a)),
        ("itakura_saito", stats.beta(4, 2), lambda a, b: np.log(b / a) / (1 / a - 1 / b)),
        (
            lambda rows: np.exp(rows).sum(axis=1),
            stats.beta(2, 3),
            lambda a, b: (b * np.exp(b) - a * np.exp(a)) / (np.exp(b) - np.exp(a)) - 1,
        ),
    ],
)
def test_each_divergence_matches_quadrature(divergence, law, boundary):
    value = limit(BregmanKMeans(2, divergence=divergence, random_state=0), quantiles(law))
    assert value == pytest.approx(two_centroid_limit(law, boundary), rel=0.03)


@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
def test_mixture_matches_a_sandwich_of_numerical_derivatives(covariance_type):
    """The oracle works in plain parameters, and shares only the smoothing rule."""
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (1800, 2)), rng.gamma(8, 0.3, (1200, 2))])
    model = GaussianMixture(2, covariance_type=covariance_type, tol=1e-10, max_iter=999)
    value = limit(model.set_params(random_state=0), X)
    fitted = model.covariances_
    free = fitted[..., [0, 0, 1], [0, 1, 1]] if covariance_type in ("full", "tied") else fitted
    theta = np.r_[model.weights_[0], model.means_.ravel(), free.ravel()]

    def scores(theta):
        if covariance_type in ("full", "tied"):
            covariances = np.resize(theta[5:], (2, 3))[:, [[0, 1], [1, 2]]]
        else:
            covariances = np.eye(2) * theta[5:].reshape(2, -1, 1)
        parts = zip([theta[0], 1 - theta[0]], theta[1:5].reshape(2, 2), covariances, strict=True)
        return np.array(
            [np.log(w) + stats.multivariate_normal(m, c).logpdf(X) for w, m, c in parts]
        )

    def slope(function):
        steps = 1e-4 * np.eye(len(theta))
        return lambda at: np.array([function(at + s) - function(at - s) for s in steps]) / 2e-4

    assert_allclose(mixture_scores(model, X), scores(theta).T)
    psi = slope(lambda at: np.logaddexp(*scores(at)))
    bread = np.linalg.inv(slope(lambda at: psi(at).mean(axis=1))(theta))
    margin, contrast = (
        np.subtract(*scores(theta)),
        slope(lambda at: np.subtract(*scores(at)))(theta),
    )
    deviations = np.sqrt(np.sum(bread @ np.cov(psi(theta)) @ bread @ contrast * contrast, axis=0))
    width = 2 * min(margin[margin > 0].std(), margin[margin < 0].std()) * len(X) ** -0.2
    smoother = 0.75 * np.maximum(1 - (margin / width) ** 2, 0) / width
    assert value == pytest.approx(2 / np.sqrt(np.pi) * np.mean(smoother * deviations), rel=2e-3)


@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
def test_mixture_scores_give_the_posteriors_and_the_density(covariance_type):
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(TOUCHING)
    scores = mixture_scores(model, TOUCHING)
    assert_allclose(special.softmax(scores, axis=1), model.predict_proba(TOUCHING), atol=1e-12)
    assert_allclose(special.logsumexp(scores, axis=1), model.score_samples(TOUCHING))


def test_mahalanobis_equals_euclidean_after_its_map_even_if_singular():
    mapping = np.array([[1.0, 0.2], [-1, 0.7], [0.1, -1]])
    model = BregmanKMeans(3, divergence="mahalanobis", metric_matrix=mapping @ mapping.T)
    mapped = BregmanKMeans(3, init=TOUCHING[:3] @ mapping)
    value = limit(model.set_params(init=TOUCHING[:3]), TOUCHING)
    assert value == pytest.approx(limit(mapped, TOUCHING @ mapping))


def test_landmarks_that_span_the_features_give_the_exact_value():
    model = KernelKMeans(3, kernel="poly", degree=2, coef0=9.0, init=TOUCHING[:3])
    exact = limit(model, TOUCHING)
    assert limit(model.set_params(n_components=50), TOUCHING) == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda X: X * 1e-250, id="tiny"),
        pytest.param(lambda X: X * 1e250, id="huge"),
        pytest.param(lambda X: X + np.array([1.7e12, 0, 0]), id="timestamp"),
        pytest.param(lambda X: (X + 100).astype(np.float32), id="float32"),
        pytest.param(lambda X: np.pad(X, [(0, 0), (0, 300)], constant_values=7), id="constants"),
        pytest.param(lambda X: pd.DataFrame(X, columns=list("abc")), id="frame"),
        pytest.param(sparse.coo_array, id="sparse"),
        pytest.param(lambda X: sparse.csr_array(X + 1.7e9), id="sparse offset"),
    ],
)
def test_centroid_limit_ignores_units_and_storage(distort):
    model = BregmanKMeans(3, random_state=0)
    assert limit(model, distort(TOUCHING)) == pytest.approx(limit(model, TOUCHING), rel=0.01)


@pytest.mark.parametrize("divergence", ["squared_euclidean", "kl"])
def test_wide_sparse_rows_need_no_parameter_for_each_column(divergence):
    X, model = TOUCHING + 5, BregmanKMeans(3, divergence=divergence, random_state=0)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 5000))])
    with pytest.warns(UserWarning, match="15,009 coordinates and X only 3,000 rows"):
        value = asymptotic_instability(model.fit(wide), wide)
    assert value == pytest.approx(limit(model, X))


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_mixture_limit_ignores_units_and_constant_columns(covariance_type):
    model = GaussianMixture(3, covariance_type=covariance_type, tol=1e-8, random_state=0)
    odd = np.column_stack([TOUCHING * 1e3 + 1e6, np.full(len(TOUCHING), 0.1)])
    assert limit(model, odd) == pytest.approx(limit(model, TOUCHING), rel=1e-3)


def test_a_nested_pipeline_gives_the_limit_of_its_last_step():
    model = KMeans(3, tol=0, random_state=0)
    pipeline = make_pipeline("passthrough", make_pipeline(StandardScaler(), make_pipeline(model)))
    assert limit(pipeline, TOUCHING) == limit(model, StandardScaler().fit_transform(TOUCHING))


@pytest.mark.parametrize("family", [BregmanKMeans, KernelKMeans, KMeans, GaussianMixture])
def test_zero_without_a_row_near_a_boundary(family):
    X, _ = simplex_blobs([300, 300], distance=30)
    assert limit(family(1), X) == limit(family(2, random_state=0), X) == 0


@pytest.mark.parametrize("family", [BregmanKMeans, KernelKMeans, GaussianMixture])
def test_threads_change_nothing(family):
    model = family(3, random_state=0).fit(TOUCHING)
    with threadpool_limits(1):
        first = asymptotic_instability(model, TOUCHING)
    with threadpool_limits(2):
        assert asymptotic_instability(model, TOUCHING) == first > 0


@pytest.mark.parametrize("family", [BregmanKMeans, GaussianMixture])
def test_a_round_normal_has_no_unique_optimum(family):
    X = np.random.default_rng(0).standard_normal((10_000, 2))
    with pytest.warns(UserWarning, match=r"may not be unique.*curvature"):
        asymptotic_instability(family(2, random_state=0).fit(X), X)


def test_an_empty_cluster_is_named_and_left_out():
    model = KMeans(4, init=np.vstack([TOUCHING[:3], [[99, 99, 99]]]), n_init=1, tol=0)
    model.fit(np.vstack([TOUCHING, [[99, 99, 99]]]))
    with pytest.warns(UserWarning, match="Only 3 of the 4 clusters"):
        value = asymptotic_instability(model, TOUCHING)
    assert value == pytest.approx(limit(KMeans(3, init=TOUCHING[:3], n_init=1, tol=0), TOUCHING))


def test_refusals_name_the_cause(monkeypatch):
    with pytest.raises(TypeError, match="got MiniBatchKMeans"):
        asymptotic_instability(make_pipeline(StandardScaler(), MiniBatchKMeans()), TOUCHING)
    with pytest.raises(NotFittedError):
        asymptotic_instability(KMeans(), TOUCHING)
    with pytest.raises(ValueError, match="2 features"):
        asymptotic_instability(KMeans(2).fit(TOUCHING), TOUCHING[:, :2])
    with pytest.raises(ValueError, match=r"20 parameters.*got 30.*estimate_instability"):
        limit(GaussianMixture(2), TOUCHING[:30])
    model = KernelKMeans(3, random_state=0).fit(TOUCHING)
    monkeypatch.setenv("SKLEARN_STABILITY_MEMORY_GIB", "1e-6")
    with pytest.raises(ValueError, match=r"9 parameters needs .* GiB.*estimate_instability"):
        limit(KMeans(3, random_state=0), TOUCHING)
    with pytest.raises(ValueError, match=r"landmarks needs .* GiB"):
        asymptotic_instability(model, TOUCHING)


def test_too_many_parameters_are_refused_before_the_work():
    X = np.random.default_rng(0).standard_normal((10_400, 70))
    model = GaussianMixture(2, init_params="random", max_iter=0, random_state=0).fit(X)
    with pytest.raises(ValueError, match=r"5,112 parameters.*the most is 5,000"):
        asymptotic_instability(model, X)
