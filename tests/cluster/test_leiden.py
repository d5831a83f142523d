import io
import pickle
import pkgutil
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import igraph
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph
from sklearn.utils import estimator_checks

from sklearn_stability import LeidenClustering

from sample_data import simplex_blobs

pytestmark = pytest.mark.filterwarnings("error")

X, Y = simplex_blobs([130, 100, 70], n_features=8)
NOISE = np.random.default_rng(0).standard_normal((300, 4))


def leiden(resolution=0.3, **params):
    return LeidenClustering(resolution, **{"random_state": 0, **params})


def on_graph(resolution=1.0):
    return leiden(resolution, affinity="precomputed")


def connectivities(rows):
    """Weights between 0 and 1 in a fuzzy union of neighbourhoods, of the kind that scanpy makes."""
    links = kneighbors_graph(rows, 14, mode="distance")
    lengths = links.data.reshape(-1, 14)
    lengths = lengths - lengths.min(axis=1, keepdims=True)
    links.data = np.exp(-2 * lengths / lengths.mean(axis=1, keepdims=True)).ravel()
    return (links + links.T - links.multiply(links.T)).astype(np.float32)


@pytest.mark.filterwarnings("ignore")
@estimator_checks.parametrize_with_checks([LeidenClustering()])
def test_common_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    estimator_checks.check_dataframe_column_names_consistency("Leiden", LeidenClustering())


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array, pd.DataFrame, np.float32])
def test_finds_blobs_numbered_by_size_and_labels_new_rows(store, metric):
    model = leiden(metric=metric).fit(store(X[:240]))
    assert model.n_clusters_ == 3
    assert_array_equal(model.labels_, Y[:240])
    assert_array_equal(model.predict(store(X)), Y)


def test_two_cliques_part_at_the_resolution_that_modularity_says():
    """Joined by one link of weight w, they part above 2 w / (12 + w), each having 6 links."""
    graph = linalg.block_diag(np.ones((4, 4)), np.ones((4, 4)))
    graph[0, 4] = graph[4, 0] = 0.5
    assert on_graph(0.079).fit(graph).n_clusters_ == 1
    assert_array_equal(on_graph(0.081).fit_predict(graph), [0] * 4 + [1] * 4)


@pytest.mark.parametrize("resolution", [0.3, 1.0, 2.5])
def test_a_weighted_graph_gets_as_good_a_partition_as_igraph_gives(resolution):
    links = connectivities(simplex_blobs([150] * 5, distance=4.5)[0])
    # scanpy enters each link twice, once from each end.
    graph = igraph.Graph(750, np.column_stack(links.nonzero()).tolist())
    options = {"weights": links.data.tolist(), "resolution": resolution}
    random.seed(0)
    theirs = [graph.community_leiden("modularity", **options).membership for _ in range(10)]
    ours = on_graph(resolution).fit_predict(links).tolist()
    qualities = [graph.modularity(labels, **options) for labels in theirs]
    assert graph.modularity(ours, **options) > min(qualities) - 0.002
    assert min(map(max, theirs)) - 1 <= max(ours) <= max(map(max, theirs)) + 1
    assert max(ari(ours, labels) for labels in theirs) > 0.7


@pytest.mark.parametrize(
    "store",
    [
        lambda links: links.toarray(),
        lambda links: sparse.csc_array(links.astype(float) * 2.0**900),
        lambda links: links + sparse.identity(300) / 2,
    ],
    ids=["dense", "huge", "diagonal"],
)
def test_the_form_of_a_graph_changes_nothing_and_is_not_changed(store):
    links = connectivities(NOISE)
    given = store(links)
    assert_array_equal(on_graph().fit_predict(given), on_graph().fit_predict(links))
    assert abs(given - store(links)).max() == 0


def test_the_neighbour_graph_is_that_of_scikit_learn():
    links = kneighbors_graph(NOISE, 15, include_self=True)
    assert_array_equal(leiden(1.0).fit_predict(NOISE), on_graph().fit_predict(links))


def test_a_new_row_goes_by_the_weight_of_its_links():
    model = on_graph().fit(linalg.block_diag(np.ones((3, 3)), np.ones((2, 2))))
    assert_array_equal(model.labels_, [0, 0, 0, 1, 1])
    assert_array_equal(model.predict([[1, 1, 0, 3, 0], [2, 2, 0, 3, 0]]), [1, 0])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_nodes_without_links_are_in_no_cluster(store):
    graph, model = store(linalg.block_diag(0, np.ones((2, 2)), 1, np.ones((3, 3)), 0)), on_graph()
    for call in model.fit_predict, model.predict:
        with pytest.warns(UserWarning, match="3 row.* no link"):
            assert_array_equal(call(graph), [-1, 1, 1, -1, 0, 0, 0, -1])
    assert model.n_clusters_ == 2
    # Links to such nodes are no votes.
    with pytest.warns(UserWarning, match="1 row.* no link"):
        labels = model.predict(store([[9, 1, 0, 9, 0, 0, 0, 0], [9, 0, 0, 9, 0, 0, 0, 0]]))
    assert_array_equal(labels, [1, -1])


def test_a_new_row_of_zeros_is_not_taken_for_a_node_that_only_receives_links():
    model = on_graph().fit([[0, 0, 0], [1, 0, 1], [1, 1, 0]])
    assert_array_equal(model.labels_, [0, 0, 0])
    with pytest.warns(UserWarning, match="1 row.* no link"):
        assert_array_equal(model.predict([[0, 0, 0]]), [-1])


def test_training_rows_and_their_copies_keep_their_labels_in_any_batch():
    rows = np.vstack([NOISE, NOISE[:2].repeat(60, axis=0)])
    model = leiden(8.0).fit(rows)
    assert_array_equal(model.predict(rows), model.labels_)
    assert_array_equal(model.labels_[300:], model.labels_[:2].repeat(60))
    assert np.all(np.diff(np.bincount(model.labels_)) <= 0)
    assert np.bincount(model.labels_).all()
    new = NOISE[:20] + 0.3
    assert_array_equal(model.predict(new), [model.predict([row])[0] for row in new])


def test_rows_of_zeros_have_no_direction():
    rows, model = np.vstack([np.zeros((40, 8)), X]), leiden(metric="cosine")
    with pytest.warns(UserWarning, match="40 row.* no link"):
        assert_array_equal(model.fit_predict(rows), [*[-1] * 40, *Y])
    with pytest.warns(UserWarning, match="40 row.* no link"):
        assert_array_equal(model.fit(X).predict(rows), [*[-1] * 40, *Y])


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "precomputed"])
def test_the_label_path_equals_separate_fits(affinity):
    seen, everyone = NOISE[::2], NOISE
    if affinity == "precomputed":
        everyone = sparse.csr_matrix(np.exp(-cdist(NOISE, seen)))
        seen = everyone[::2]
    path = leiden(affinity=affinity)._label_path(seen, everyone, [0.5, 1, 2])
    for resolution, labels in zip([0.5, 1, 2], path, strict=True):
        assert_array_equal(
            labels, leiden(resolution, affinity=affinity).fit(seen).predict(everyone)
        )


def test_the_seed_decides_also_in_threads():
    def labels(seed):
        return leiden(2.0, random_state=seed).fit_predict(NOISE).tolist()

    expected, interval = list(map(labels, range(12))), sys.getswitchinterval()
    assert expected[0] != expected[1]
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(labels, range(12))) == expected
    finally:
        sys.setswitchinterval(interval)


def test_igraph_draws_what_it_would_have_drawn():
    random.seed(1)
    expected = igraph.Graph.Erdos_Renyi(30, m=10).get_edgelist()
    random.seed(1)
    leiden().fit(X)
    assert igraph.Graph.Erdos_Renyi(30, m=10).get_edgelist() == expected


def test_a_pickle_holds_only_plain_values_and_predicts_without_igraph(monkeypatch):
    stored, names = pickle.dumps(leiden().fit(X[:240])), set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if name == "resolve_name":  # an estimator's class is stored as its public path
                return lambda path: names.add(path) or pkgutil.resolve_name(path)
            if not module.startswith("numpy"):
                names.add(name)
            return super().find_class(module, name)

    monkeypatch.setitem(sys.modules, "igraph", None)
    assert_array_equal(Recorder(io.BytesIO(stored)).load().predict(X), Y)
    assert names == {"sklearn_stability:LeidenClustering"}
    with pytest.raises(ImportError, match="pip install igraph"):
        leiden().fit(X)


@pytest.mark.parametrize("distances", [cdist(X, X), kneighbors_graph(X, 10, mode="distance")])
def test_distances_for_a_graph_draw_a_warning(distances):
    with pytest.warns(UserWarning, match="may hold distances"):
        on_graph().fit(distances)


@pytest.mark.parametrize(
    ("params", "rows", "message"),
    [
        ({"resolution": -1}, X, "resolution"),
        ({"resolution": np.nan}, X, "resolution"),
        ({"n_neighbors": 1}, X, "n_neighbors"),
        ({"metric": "precomputed"}, X, "metric"),
        ({"metric": "cosine"}, 0 * X, "not all zeros"),
        ({"affinity": "rbf"}, X, "affinity"),
        ({"affinity": "precomputed"}, abs(X), "square"),
        ({"affinity": "precomputed"}, -np.eye(3), "Negative"),
    ],
)
def test_refusals_name_the_cause(params, rows, message):
    model = leiden(**params)
    with pytest.raises(ValueError, match=message):
        model.fit(rows)
    assert not hasattr(model, "n_features_in_")


def test_a_graph_beyond_the_memory_limit_is_refused(monkeypatch):
    monkeypatch.setenv("SKLEARN_STABILITY_MEMORY_GIB", "1e-4")
    with pytest.raises(ValueError, match="10,000 entries needs"):
        on_graph().fit(np.ones((100, 100)))


@pytest.mark.parametrize(
    ("model", "rows"), [(leiden(), np.ones((1, 2))), (on_graph(), sparse.csr_matrix((3, 3)))]
)
def test_one_row_and_no_links(model, rows):
    for call in model.fit_predict, model.predict:
        with pytest.warns(UserWarning, match="no link"):
            assert_array_equal(call(rows), [-1] * rows.shape[0])
    assert model.n_clusters_ == 0


def test_neighbours_are_ignored_on_a_given_graph():
    with pytest.warns(UserWarning, match="n_neighbors=5 is ignored"):
        on_graph().set_params(n_neighbors=5).fit(np.ones((3, 3)))
