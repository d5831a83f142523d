"""A joblib configuration that is meant for other work changes nothing in a fit."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sklearn_stability import KernelKMeans, NormalizedSpectralClustering
from sklearn_stability.cluster.spectral import _eigenproblem

from sample_data import simplex_blobs


@pytest.mark.parametrize(
    "config",
    [
        {"prefer": "processes"},
        {"prefer": "processes", "n_jobs": 2},
        {"require": "sharedmem", "n_jobs": 2},
        {"backend": "multiprocessing", "n_jobs": 2},
        {"backend": "loky", "n_jobs": -1},
        {"backend": "sequential"},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "model",
    [
        NormalizedSpectralClustering(2, affinity="laplacian"),
        NormalizedSpectralClustering(2, metric="manhattan"),
        NormalizedSpectralClustering(2, metric=lambda a, b: np.abs(a - b).max()),
        KernelKMeans(2, kernel="laplacian", n_components=10),
    ],
    ids=["kernel", "tree", "function", "landmarks"],
)
def test_the_result_is_the_same(model, config, monkeypatch):
    monkeypatch.setattr(_eigenproblem, "QUICK_DENSE_ROWS", 0)  # decompose in a thread, as if large
    X, _ = simplex_blobs([20, 15], distance=5)
    model = clone(model).set_params(random_state=0)
    expected = model.fit(X).transform(X + 0.1)
    with joblib.parallel_config(**config):
        assert_array_equal(model.fit(X).transform(X + 0.1), expected)
