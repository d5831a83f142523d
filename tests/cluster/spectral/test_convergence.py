import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_stability import NormalizedSpectralClustering, spectral_convergence

# x = +-scale * Beta(a, b). The unnormalized Laplacian fails on the first and not on the second.
SKEWED, CONTROL = (4, 4, 12), (2, 6, 6)


def draw(case, n, seed=0):
    scale, a, b = case
    rng = np.random.default_rng(seed)
    return (scale * rng.beta(a, b, n) * rng.choice([-1, 1], n))[:, None]


def limit_eigenvalue(case, normalized):
    """The second eigenvalue of the limit operator, by the midpoint rule."""
    scale, a, b = case
    x = (np.arange(400) + 0.5) / 200 - 1
    mass = stats.beta(a, b).pdf(np.abs(x)) / 400
    kernel = rbf_kernel(scale * x[:, None], gamma=0.1)
    degrees = kernel @ mass
    operator = np.diag(degrees) - kernel * mass
    return np.sort(np.linalg.eigvals(operator / (degrees[:, None] if normalized else 1)).real)[1]


def model(laplacian="random_walk"):
    return NormalizedSpectralClustering(2, affinity="rbf", gamma=0.1, laplacian=laplacian)


def study(laplacian, case):
    sizes = [60, 240, 600]
    return spectral_convergence(
        model(laplacian), draw(case, 1600), sample_sizes=sizes, n_resamples=6, random_state=0
    )


@pytest.mark.parametrize("laplacian", ["random_walk", "symmetric"])
def test_the_normalized_laplacians_converge(laplacian):
    result, limit = study(laplacian, SKEWED), limit_eigenvalue(SKEWED, normalized=True)
    assert limit == pytest.approx(0.7857, abs=1e-3)
    assert result.eigenvalues[-1, 1] == pytest.approx(limit, abs=0.01)
    assert result.eigenvector_distance[-1] < result.eigenvector_distance[0] / 2
    assert result.switched_mass[-1] < 0.01
    assert result.peak[-1] < 0.02


def test_the_unnormalized_laplacian_collapses_to_a_spike():
    with pytest.warns(UserWarning, match="smallest degree") as caught:
        result = study("unnormalized", SKEWED)
    assert len(caught) == 1
    assert result.peak[-1] > max(0.7, result.peak[0])
    assert result.eigenvector_distance[-1] > 0.3


def test_the_control_converges_without_a_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = study("unnormalized", CONTROL)
    limit = limit_eigenvalue(CONTROL, normalized=False)
    assert result.eigenvalues[-1, 1] == pytest.approx(limit, abs=0.015)
    assert result.eigenvector_distance[-1] < result.eigenvector_distance[0]
    assert result.peak[-1] < 0.1


def test_a_repeated_eigenvalue_is_compared_by_its_subspace():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 1200)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    estimator = NormalizedSpectralClustering(2, affinity="rbf")
    result = spectral_convergence(estimator, circle, sample_sizes=[300], random_state=0)
    assert result.eigenvector_distance[0] < 0.1
    assert result.switched_mass[0] > 0.1  # any diameter halves a circle


def test_precomputed_input_is_sampled_on_both_axes():
    X, options = draw(SKEWED, 300), {"sample_sizes": [30, 60], "n_resamples": 2, "random_state": 0}
    expected = spectral_convergence(model(), X, **options)
    precomputed = NormalizedSpectralClustering(2, affinity="precomputed")
    result = spectral_convergence(precomputed, rbf_kernel(X, gamma=0.1), **options)
    for name in expected:
        assert_allclose(result[name], expected[name], atol=1e-8)


@pytest.mark.parametrize("sizes", [[], [1], [101], [0.5], 20])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match="sample_sizes"):
        spectral_convergence(model(), draw(SKEWED, 100), sample_sizes=sizes)


def test_other_estimators_are_refused_by_name():
    with pytest.raises(TypeError, match="KMeans"):
        spectral_convergence(KMeans(), draw(SKEWED, 100), sample_sizes=[20])


def test_calls_in_threads_do_not_mute_later_warnings():
    X = np.random.default_rng(0).normal(size=(200, 2))

    def study(count):
        model = NormalizedSpectralClustering(2)
        return spectral_convergence(model, X, sample_sizes=[50], n_resamples=count)

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(study, [2, 4, 6, 8]))
        warnings.warn("still heard", stacklevel=1)
    assert "still heard" in [str(warning.message) for warning in shown]
