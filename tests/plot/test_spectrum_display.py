import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import NormalizedSpectralClustering, SpectrumDisplay, StabilityKSelector


def vertical_span(patch, ax):
    corners = (patch.get_transform() - ax.transData).transform(patch.get_path().vertices)
    return corners[:, 1].min(), corners[:, 1].max()


@pytest.mark.parametrize("laplacian", ["random_walk", "unnormalized"])
def test_spectrum_of_a_complete_bipartite_graph(laplacian):
    # With parts of 2 and 4 nodes, the degrees are 4 and 2.
    part = np.array([0, 0, 1, 1, 1, 1])
    graph = (part[:, None] != part) + np.eye(6) * 1e-9
    model = NormalizedSpectralClustering(1, affinity="precomputed", laplacian=laplacian).fit(graph)
    display = SpectrumDisplay.from_estimator(model)
    expected = {"random_walk": [1, 1, 1, 1, 2], "unnormalized": [2, 2, 2, 4, 6]}[laplacian]
    assert_allclose(display.unused_.get_ydata(), expected, atol=1e-6)
    assert_allclose(vertical_span(display.gap_, display.ax_), [0, expected[0]], atol=1e-6)
    if laplacian == "unnormalized":
        assert_allclose(vertical_span(display.degree_band_, display.ax_), [2, 4], atol=1e-6)
    else:
        assert display.degree_band_ is None


def test_further_eigenvalues_are_those_of_a_wider_fit(X):
    pipeline = make_pipeline(StandardScaler(), NormalizedSpectralClustering(3, random_state=0))
    display = SpectrumDisplay.from_estimator(pipeline.fit(X), X)
    assert_array_equal(display.used_.get_ydata(), pipeline[-1].eigenvalues_)
    assert_array_equal(display.unused_.get_xdata(), np.arange(4, 12))
    pipeline[-1].set_params(n_components=11)
    assert_allclose(display.eigenvalues, pipeline.fit(X)[-1].eigenvalues_, atol=1e-6)


def test_looks_inside_a_selector(X):
    selector = StabilityKSelector(
        NormalizedSpectralClustering(), k_values=[3], n_resamples=3, rule="min_instability"
    )
    display = SpectrumDisplay.from_estimator(selector.set_params(random_state=0).fit(X))
    assert display.ax_.get_title().endswith("after eigenvalue 3")


@pytest.mark.parametrize(("n_landmarks", "weighted"), [(60, False), (None, True)])
def test_never_draws_the_eigenvalues_of_another_graph(X, n_landmarks, weighted):
    weight = np.where(X[:, 0] > 2, 20, 1) if weighted else None
    model = NormalizedSpectralClustering(3, n_landmarks=n_landmarks, random_state=0)
    with pytest.warns(UserWarning, match="n_components=11"):
        display = SpectrumDisplay.from_estimator(model.fit(X, sample_weight=weight))
    assert_array_equal(display.eigenvalues, model.eigenvalues_)
    assert display.gap_ is None
    model.set_params(n_components=11).fit(X, sample_weight=weight)
    assert SpectrumDisplay.from_estimator(model).gap_ is not None


def test_far_degrees_do_not_flatten_the_spectrum():
    display = SpectrumDisplay(eigenvalues=[0, 0.1, 1], n_clusters=2, degree_range=(80, 90)).plot()
    assert display.ax_.get_ylim()[1] < 2
    assert "above the plot" in display.degree_band_.get_label()
