"""Where does a new row belong, and can that be trusted?"""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_moons
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import (
    NormalizedSpectralClustering,
    StabilityKSelector,
    StabilitySearch,
    TableEncoder,
    replicate_clusters,
)

from sample_data import simplex_blobs

X, Y = simplex_blobs([100] * 3, n_features=5)
NEW, KIND = simplex_blobs([100] * 4, n_features=5, seed=1)  # the fourth kind was never fitted


def selector(estimator=None):
    return StabilityKSelector(estimator, k_values=[1, 2, 3, 4, 5], random_state=0)


def search(*arguments):
    return StabilitySearch(*arguments, random_state=0)


MODELS = {
    "selector": selector,
    "search": search,
    "no predict": lambda: selector(AgglomerativeClustering()),
    "manhattan": lambda: selector(AgglomerativeClustering(metric="manhattan", linkage="average")),
    "pipeline": lambda: selector(make_pipeline(StandardScaler(), KMeans())),
    "noise": lambda: search(DBSCAN(), {"eps": [1.5, 2, 2.5]}),
}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return MODELS[request.param]().fit(X)


def test_labels_are_those_of_predict_and_a_new_kind_is_unfamiliar(fitted):
    found = pd.DataFrame(fitted.assign(NEW))
    assert list(found) == ["label", "confidence", "is_familiar"]
    assert_array_equal(found["label"], fitted.predict(NEW))
    assert found["confidence"].between(0, 1).all()
    assert found["confidence"][KIND < 3].median() > 0.9
    assert found["is_familiar"][KIND < 3].mean() >= 0.95
    assert not found["is_familiar"][KIND == 3].any()


def test_a_row_does_not_depend_on_its_batch_or_on_pickling(fitted):
    together, again = fitted.assign(NEW), pickle.loads(pickle.dumps(fitted))
    for some in [0], [1], np.flatnonzero(KIND == 3), np.arange(400)[::-7]:
        for name, values in again.assign(NEW[some]).items():
            assert_array_equal(values, together[name][some])


def test_replication_gives_the_same_three(fitted):
    found = replicate_clusters(X, fitted.labels_, NEW, estimator=fitted, random_state=0)
    ours = found.labels, found.confidence, found.is_familiar
    for values, expected in zip(ours, fitted.assign(NEW).values(), strict=True):
        assert_array_equal(values, expected)


def test_confidence_falls_to_nothing_at_the_boundary():
    first, second = (X[one == Y].mean(axis=0) for one in (0, 1))
    path = first + np.linspace(0, 0.5, 11)[:, None] * (second - first)
    confidence = selector().fit(X).assign(path)["confidence"]
    assert (np.diff(confidence) < 0).all()
    assert_allclose(confidence[[0, -1]], [1, 0], atol=0.1)


def test_rows_with_low_confidence_are_the_ones_that_go_wrong():
    (old, _), (new, y) = (simplex_blobs([600, 600], distance=3.5, seed=seed) for seed in (0, 1))
    found = selector().fit(old).assign(new)
    is_right = found["label"] == y
    is_right = is_right if is_right.mean() > 0.5 else ~is_right
    assert is_right[found["confidence"] > 0.9].mean() > 0.98
    assert is_right[found["confidence"] < 0.3].mean() < 0.8


def test_the_model_holds_no_fitted_row():
    stored = pickle.dumps(selector().fit(X))
    assert not any(value.tobytes() in stored for value in X[:, 0])


@pytest.mark.parametrize("law", ["normal", "lognormal", "standard_cauchy", "poisson"])
def test_ordinary_rows_of_one_cloud_are_familiar(law):
    table = getattr(np.random.default_rng(0), law)(size=(1400, 4))
    assert selector().fit(table[:400]).assign(table[400:])["is_familiar"].mean() >= 0.95


def test_scattered_rows_are_ordinary_if_the_fitted_table_has_many():
    table, _ = simplex_blobs([700] * 3)
    table[::12] += np.random.default_rng(0).normal(0, 15, table[::12].shape)
    assert selector().fit(table[:900]).assign(table[900:])["is_familiar"].mean() >= 0.95


def test_the_hollow_of_a_curved_cluster_is_unfamiliar():
    old, new = (make_moons(400, noise=0.04, random_state=seed)[0] for seed in (0, 1))
    model = selector(NormalizedSpectralClustering()).fit(old)
    assert model.assign(new)["is_familiar"].mean() >= 0.95
    halfway = np.array([[0, 0.75], [1, -0.25]])  # between the tip of one moon and the other moon
    assert not model.assign(halfway)["is_familiar"].any()


@pytest.mark.filterwarnings("ignore:These rows are empty")
@pytest.mark.parametrize("is_inside", [False, True])
def test_filled_values_are_no_evidence(is_inside):
    old, new = pd.DataFrame(X), pd.DataFrame(NEW[KIND < 3])
    new.iloc[:10], new.iloc[10:20, :3], new.iloc[20:40, 3:] = np.nan, np.nan, np.nan
    if is_inside:
        found = selector(make_pipeline(TableEncoder(), KMeans())).fit(old).assign(new)
    else:
        model = make_pipeline(TableEncoder(), selector()).fit(old)
        found = model[-1].assign(model[:-1].transform(new))
    assert not found["is_familiar"][:20].any()
    assert found["confidence"][:10].max() == 0
    assert found["confidence"][10:20].max() < 0.05
    # Gaps in columns that do not part the clusters cost little.
    assert found["is_familiar"][20:40].mean() >= 0.9
    assert np.median(found["confidence"][20:40]) > 0.9


def texts(topics, count, seed):
    """Half of the words belong to the text's topic, and half to all."""
    rng = np.random.default_rng(seed)
    words = [(rng.integers(60, size=12), rng.integers(100, size=12)) for _ in range(count)]
    return [
        " ".join([*(f"t{topic}w{n}" for n in own), *(f"all{n}" for n in common)])
        for topic, (own, common) in zip(rng.choice(topics, count), words, strict=True)
    ]


@pytest.mark.parametrize("steps", [[], [TruncatedSVD(20, random_state=0)]], ids=["sparse", "SVD"])
def test_empty_texts_and_new_topics_are_unfamiliar(steps):
    model = make_pipeline(TfidfVectorizer(), *steps, selector()).fit(texts([0, 1, 2], 300, 0))
    usual, unseen, empty = (
        model[-1].assign(model[:-1].transform(some))
        for some in (texts([0, 1, 2], 300, 1), texts([7], 50, 2), ["", "unknown words"])
    )
    assert usual["is_familiar"].mean() >= 0.95
    assert unseen["is_familiar"].mean() <= 0.1
    assert not empty["is_familiar"].any()
    assert not empty["confidence"].any()


@pytest.mark.parametrize("convert", [sparse.csr_array, np.float32, np.ndarray.tolist])
def test_the_form_of_the_rows_does_not_matter(convert):
    expected, found = selector().fit(X).assign(NEW), selector().fit(convert(X)).assign(convert(NEW))
    assert_array_equal(found["is_familiar"], expected["is_familiar"])
    assert_allclose(found["confidence"], expected["confidence"], atol=0.01)


def test_precomputed_distances_to_the_fitted_rows():
    model = selector(AgglomerativeClustering(metric="precomputed", linkage="average"))
    is_familiar = model.fit(cdist(X, X)).assign(cdist(NEW, X))["is_familiar"]
    assert is_familiar[KIND < 3].mean() >= 0.95
    assert not is_familiar[KIND == 3].any()


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_unit_does_not_matter(unit):
    expected, found = (selector().fit(X * one).assign(NEW * one) for one in (1, unit))
    assert_array_equal(found["is_familiar"], expected["is_familiar"])


def test_faults_are_named():
    with pytest.raises(NotFittedError):
        selector().assign(NEW)
    with pytest.raises(ValueError, match="4 features"):
        selector().fit(X).assign(NEW[:, :4])


def test_a_model_of_a_very_wide_table_is_far_smaller_than_the_table():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(600, 10_000)) + rng.normal(size=(2, 10_000)).repeat(300, axis=0)
    fitted = StabilityKSelector(k_values=[2], random_state=0).fit(table[::2])
    assert fitted.assign(table[1::2])["is_familiar"].mean() > 0.95
    assert len(pickle.dumps(fitted)) < 0.4 * table[::2].nbytes
