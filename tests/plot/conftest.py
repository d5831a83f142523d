import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import StabilityKSelector

from sample_data import simplex_blobs

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def X():
    return simplex_blobs([400, 300, 200], distance=5)[0]


@pytest.fixture(scope="module")
def pipeline(X):
    selector = StabilityKSelector(k_values=range(1, 6), random_state=0)
    return make_pipeline(StandardScaler(), selector).fit(X)
