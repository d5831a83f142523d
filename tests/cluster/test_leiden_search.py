"""LeidenClustering inside the search and the assessment."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import LeidenClustering, StabilitySearch, assess_clustering
from sklearn_stability.cluster import _leiden
from sklearn_stability.resampling._families import LeidenFitter

from sample_data import simplex_blobs

pytestmark = pytest.mark.filterwarnings("error")

X, Y = simplex_blobs([130, 100, 70], n_features=8)
GRID = {"resolution": [0.3, 2.0, 4.0]}
AT_THE_EDGE = "The best resolution=0.3 lies at the edge"


def graph_of(rows, n_neighbors=14):
    links = kneighbors_graph(rows, n_neighbors)
    return ((links + links.T) / 2).astype(np.float32)


def search(estimator, grid=GRID, **params):
    return StabilitySearch(estimator, grid, random_state=0, **params)


@pytest.mark.parametrize(
    ("params", "store"),
    [
        ({}, np.asarray),
        ({}, sparse.csr_array),
        ({"metric": "cosine"}, sparse.csr_matrix),
        ({"metric": "manhattan"}, np.asarray),
        ({"affinity": "precomputed"}, graph_of),
    ],
    ids=["dense", "sparse", "cosine", "manhattan", "graph"],
)
def test_the_search_and_the_assessment_find_three_blobs(params, store):
    model, given = LeidenClustering(0.3, **params), store(X)
    with pytest.warns(UserWarning, match=AT_THE_EDGE):
        found = search(model).fit(given)
    assert (found.best_params_, found.structure_) == ({"resolution": 0.3}, "separated")
    assert ari(Y, found.labels_) == 1
    assert_array_equal(found.predict(given[:20]), found.labels_[:20])
    assessment = assess_clustering(given, Y, estimator=model, random_state=0)
    assert assessment.clusters["stability"].min() > 0.95
    assert abs(given - store(X)).max() == 0


def test_without_a_grid_the_resolution_of_a_pipeline_is_searched():
    found = search(make_pipeline(StandardScaler(with_std=False), LeidenClustering()), None).fit(X)
    assert list(found.best_params_) == ["leidenclustering__resolution"]
    assert max(found.results_["n_clusters"]) > 3
    assert ari(Y, found.labels_) == 1


NOISE = np.random.default_rng(0).standard_normal((400, 8))


def test_noise_has_no_clusters():
    assert search(LeidenClustering()).fit(NOISE).structure_ == "none"


def test_the_graph_of_noise_has_no_clusters():
    assert (
        search(LeidenClustering(affinity="precomputed")).fit(graph_of(NOISE)).structure_ == "none"
    )


def test_each_sample_has_one_graph_for_all_resolutions(monkeypatch):
    calls, communities = [], _leiden.leiden_communities

    def recording(links, resolutions, seed):
        calls.append((links.shape[0], list(resolutions)))
        return communities(links, resolutions, seed)

    monkeypatch.setattr(_leiden, "leiden_communities", recording)
    with pytest.warns(UserWarning, match=AT_THE_EDGE):
        shared = search(LeidenClustering(), n_resamples=4).fit(X)
    assert [values for size, values in calls if size < len(X)] == [GRID["resolution"]] * 4

    monkeypatch.setattr(LeidenFitter, "label_together", lambda *arguments: None)
    with pytest.warns(UserWarning, match=AT_THE_EDGE):
        separate = search(LeidenClustering(), n_resamples=4).fit(X)
    assert_array_equal(shared.results_["instability"], separate.results_["instability"])


def test_a_graph_too_thin_to_resample_draws_a_warning():
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        search(LeidenClustering(affinity="precomputed"), n_resamples=3).fit(graph_of(X, 1))
    assert any("Samples of it fall apart" in str(one.message) for one in caught)
