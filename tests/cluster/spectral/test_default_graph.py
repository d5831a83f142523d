"""The default graph's number of neighbours, its metrics, and text."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score as ari

from sklearn_stability import NormalizedSpectralClustering

from sample_data import simplex_blobs

pytestmark = pytest.mark.filterwarnings("error")


def spectral(n_clusters, **params):
    return NormalizedSpectralClustering(n_clusters, random_state=0, **params)


def word_counts(n_documents, n_topics, n_words=5000):
    """Words by Zipf's law, of which a third follow the topic's own ranking. Lengths vary widely."""
    rng = np.random.default_rng(0)
    topic, frequency = rng.integers(n_topics, size=n_documents), 1 / np.arange(1, n_words + 1)
    rows = np.arange(n_documents).repeat(30 + rng.lognormal(3.5, 1, n_documents).astype(int))
    words = rng.choice(n_words, len(rows), p=frequency / frequency.sum())
    rankings = np.array([rng.permutation(n_words) for _ in range(n_topics)])
    words = np.where(rng.random(len(rows)) < 1 / 3, rankings[topic[rows], words], words)
    return sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_documents, n_words)), topic


@pytest.mark.parametrize(
    ("n_rows", "dimension", "fewest", "most"),
    [
        (2000, 1, 10, 10),
        (2000, 2, 10, 11),
        (2000, 4, 28, 45),
        (2000, 20, 50, 50),
        (100, 20, 25, 25),
    ],
)
def test_neighbours_follow_the_dimension_and_not_the_columns(n_rows, dimension, fewest, most):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, dimension)) @ np.linalg.qr(rng.normal(size=(30, 30)))[0][:dimension]
    count = spectral(1).fit(X).n_neighbors_
    assert fewest <= count <= most
    assert spectral(1).fit(1e5 * X[::-1]).n_neighbors_ == count


def test_a_given_number_of_neighbours_stands():
    X, _ = simplex_blobs([100] * 3, n_features=20)
    auto = spectral(3).fit(X)
    given = spectral(3, n_neighbors=auto.n_neighbors_).fit(X)
    assert_array_equal(given.embedding_, auto.embedding_)
    nearest = cdist(X, X).argsort(axis=1)[:, 1:8]
    linked = np.zeros((300, 300), dtype=bool)
    np.put_along_axis(linked, nearest, True, axis=1)
    links = spectral(3, n_neighbors=7).fit(X).affinity_matrix_.toarray()
    assert_array_equal(links > 0, linked | linked.T)


def test_a_link_weighs_no_more_than_its_rank_allows():
    X = np.random.default_rng(0).standard_normal((60, 40))
    distances = cdist(X, X)
    rank = distances.argsort(axis=1).argsort(axis=1)
    is_near = (rank >= 1) & (rank <= 12)
    widths = (distances * is_near).sum(axis=1) / 12
    area = np.outer(widths, widths)
    links = is_near * np.minimum(np.exp(-3 * distances**2 / area), np.maximum(rank, 1) ** -1.75)
    expected = (links + links.T) / area
    found = spectral(2, n_neighbors=12).fit(X).affinity_matrix_.toarray()
    assert_allclose(found / found.sum(), expected / expected.sum())


def test_equal_distances_give_equal_links_whatever_their_rounding():
    X = 0.1 + 0.3 * np.eye(12)[:, ::-1] @ np.linalg.qr(np.random.default_rng(0).random((12, 12)))[0]
    links = spectral(1, n_neighbors=11).fit(X).affinity_matrix_.data
    assert_allclose(links, links[0])


def test_unseen_halves_of_the_digits():
    X, y = load_digits(return_X_y=True)
    halves = (np.random.default_rng(seed).permutation(1796).reshape(2, -1) for seed in range(8))
    assert np.mean([ari(y[b], spectral(10).fit(X[a]).predict(X[b])) for a, b in halves]) > 0.73


def four_word_texts(n_empty):
    """900 texts on 15 topics, each with three words of its topic and one of any."""
    rng = np.random.default_rng(0)
    topic = np.arange(900) % 15
    words = 30 * topic[:, None] + rng.integers(30, size=(900, 4))
    words[:, 0] = rng.integers(450, size=900)
    counts = sparse.csr_matrix((np.ones(3600), (np.arange(900).repeat(4), words.ravel())))
    counts = sparse.vstack([counts, sparse.csr_matrix((n_empty, 450))])
    return TfidfTransformer().fit_transform(counts), topic


@pytest.mark.parametrize("n_empty", [3, 40])
def test_empty_documents_do_not_tie_short_texts_together(n_empty):
    X, topic = four_word_texts(n_empty)
    without = ari(topic, spectral(15).fit_predict(X[:900]))
    assert ari(topic, spectral(15).fit_predict(X)[:900]) > without - 0.02


def test_texts_whose_nearest_neighbours_are_chance():
    X, topic = four_word_texts(3)
    assert ari(topic, spectral(15).fit_predict(X[:900])) > 0.87


def test_near_copies_in_many_dimensions_do_not_take_a_cluster():
    X, y = simplex_blobs([400] * 3, n_features=30, distance=6.0)
    copies = X[:3].repeat(12, axis=0) + np.random.default_rng(1).normal(0, 0.4, (36, 30))
    X = np.vstack([X, copies])
    assert ari(y, spectral(3).fit_predict(X)[:1200]) > 0.9
    assert ari(y, spectral(3, n_neighbors=10).fit_predict(X)[:1200]) < 0.6


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["cosine", "manhattan", lambda a, b: abs(a - b).max()])
def test_the_graph_follows_the_metric(metric, store):
    X = np.random.default_rng(0).standard_normal((25, 4))
    nearest = cdist(X, X, {"manhattan": "cityblock"}.get(metric, metric)).argsort(axis=1)[:, :5]
    linked = np.zeros((25, 25))
    np.put_along_axis(linked, nearest, 0.5, axis=1)
    model = spectral(2, affinity="nearest_neighbors", n_neighbors=5, metric=metric).fit(store(X))
    assert_array_equal(model.affinity_matrix_.toarray(), linked + linked.T)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_landmarks", [None, 40])
def test_cosine_ignores_the_length_of_rows(n_landmarks, store):
    X, y = simplex_blobs([120, 100, 80], n_features=8)
    X *= 10.0 ** np.random.default_rng(0).uniform(-200, 200, (300, 1))
    rows = store(X[:240])
    model = spectral(3, metric="cosine", n_landmarks=n_landmarks).fit(rows)
    assert_array_equal(model.predict(store(X)), y)
    assert_array_equal(model.transform(rows), model.embedding_)
    assert_array_equal(sparse.csr_array(rows).toarray(), X[:240])


@pytest.mark.parametrize("n_landmarks", [None, 30])
def test_another_metric_labels_new_rows(n_landmarks):
    X, y = simplex_blobs([120, 100, 80], n_features=8)
    X += np.random.default_rng(0).normal(0, 50, (300, 1))  # which correlation does not see
    model = spectral(3, metric="correlation", n_landmarks=n_landmarks).fit(X[:240])
    assert ari(y, model.predict(X)) > 0.95


@pytest.mark.parametrize("n_landmarks", [None, 100])
def test_rows_of_zeros_have_no_direction(n_landmarks):
    counts, topic = word_counts(400, 3)
    X = TfidfTransformer(norm=None).fit_transform(counts)
    model = spectral(3, metric="cosine", n_landmarks=n_landmarks)
    expected = model.fit_predict(X)
    assert ari(topic, expected) > 0.9
    X = sparse.vstack([X, sparse.csr_matrix((50, X.shape[1]))])
    for call in model.fit_predict, model.predict:
        with pytest.warns(UserWarning, match="50 row.* are isolated"):
            assert_array_equal(call(X), [*expected, *[0] * 50])
    with pytest.raises(ValueError, match="not all zeros"):
        model.fit(np.zeros((200, 2)))


def test_the_cosine_affinity_counts_negative_values_as_zero():
    X, y = simplex_blobs([50, 40, 30], n_features=40)
    X -= X.mean(axis=0)
    model = spectral(3, affinity="cosine").fit(X)
    assert_allclose(model.affinity_matrix_, np.maximum(1 - cdist(X, X, "cosine"), 0), atol=1e-12)
    assert_array_equal(model.labels_, y)
    assert_array_equal(model.predict(X + 0.01), y)


@pytest.mark.parametrize("n_empty", [0, 30])
@pytest.mark.parametrize("n_topics", [5, 20])
def test_sparse_landmarks_find_topics_among_empty_documents(n_topics, n_empty):
    counts, topic = word_counts(3000, n_topics)
    X = TfidfTransformer().fit_transform(counts)
    X = sparse.vstack([X, sparse.csr_matrix((n_empty, X.shape[1]))], "csr")
    model = spectral(n_topics, n_landmarks=800).fit(X)
    assert ari(topic, model.labels_[:3000]) > 0.95
    assert_array_equal(model.predict(X[-100:]), model.labels_[-100:])
