import numpy as np
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import StabilityKSelector, StabilitySearch

from sample_data import simplex_blobs

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def X():
    return simplex_blobs([400, 300, 200], distance=5)[0]


@pytest.fixture(scope="session")
def pipeline(X):
    selector = StabilityKSelector(k_values=range(1, 6), random_state=0)
    return make_pipeline(StandardScaler(), selector).fit(X)


@pytest.fixture(scope="session")
def noise():
    return np.random.default_rng(0).uniform(size=(300, 2))


@pytest.fixture(scope="session")
def no_clusters(noise):
    return StabilityKSelector(k_values=range(1, 7), random_state=0).fit(noise)


@pytest.fixture(scope="session")
def moons():
    """Two moons, and last a far row that is noise."""
    return np.vstack([make_moons(300, noise=0.05, random_state=0)[0], [[4, 4]]])


@pytest.fixture(scope="session")
def search(moons):
    """Its candidates give an error, many clusters, the two moons, and one cluster."""
    with pytest.warns(UserWarning, match="Dropped 1 of 4"):
        return StabilitySearch(DBSCAN(), {"eps": [-1, 0.07, 0.2, 1]}, random_state=0).fit(moons)


@pytest.fixture(scope="session")
def empty_search(noise):
    """It finds no structure, and none of its candidates has one cluster."""
    ward, grid = AgglomerativeClustering(None), {"distance_threshold": [1.5, 2.5]}
    search = StabilitySearch(ward, grid, random_state=0).fit(noise)
    assert search.best_index_ is None
    return search


@pytest.fixture
def texts_of():
    """All that a display's figure says, once it has been drawn, as one line."""

    def read(display):
        display.figure_.canvas.draw()
        texts = (text.get_text() for text in display.figure_.findobj(plt.Text))
        return " ".join(" ".join(texts).replace(r"\$", "$").split())

    return read
