import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from sklearn_stability import SelectCorrelated, StabilityKSelector
from sklearn_stability.utils._filled import mark_filled

pytestmark = pytest.mark.filterwarnings("error")


def buried(n_rows=120, n_columns=2000):
    """Three clusters of counts, each with ten markers among the first 30 columns."""
    y, rates = np.arange(n_rows) % 3, np.full((3, n_columns), 0.5)
    rates[:, :30] += 6 * np.eye(3).repeat(10, axis=1)
    return np.random.default_rng(0).poisson(rates[y]), y


@pytest.mark.parametrize("shape", [(120, 2000), (600, 100)])
def test_finds_the_markers_and_so_the_clusters(shape):
    X, y = buried(*shape)
    selector = SelectCorrelated().fit(X)
    assert selector.get_support()[:30].all()
    assert selector.get_support()[30:].sum() <= 2
    found = StabilityKSelector(random_state=0).fit_predict(scale(selector.transform(X)))
    assert adjusted_rand_score(y, found) == 1


def test_scores_are_correlations_with_the_rest_of_the_component():
    rng = np.random.default_rng(0)
    X = scale(rng.normal(size=(80, 12)) + 2 * rng.normal(size=(80, 1)) * (np.arange(12) < 6))
    selector = SelectCorrelated().fit(X)
    assert selector.get_support(indices=True).tolist() == list(range(6))
    weights = np.append(np.linalg.svd(X[:, :6])[2][0], np.zeros(6))
    tests = [
        stats.pearsonr(x, X @ weights - weight * x) for x, weight in zip(X.T, weights, strict=True)
    ]
    assert_allclose(selector.scores_, [test.statistic**2 for test in tests], rtol=1e-5)
    assert_allclose(selector.pvalues_, [test.pvalue for test in tests], rtol=1e-4)


@pytest.mark.parametrize(
    "held",
    [
        sparse.csr_array,
        sparse.csc_matrix,
        pd.DataFrame,
        lambda X: X.astype(np.float32),
        lambda X: np.asfortranarray(X + 1e6) * np.logspace(-200, 200, X.shape[1]),
    ],
)
def test_storage_and_units_change_nothing(held):
    X = buried(n_columns=300)[0]
    expected, found = SelectCorrelated().fit(X), SelectCorrelated().fit(held(X))
    assert_array_equal(found.get_support(), expected.get_support())
    assert_allclose(found.scores_, expected.scores_, atol=1e-4)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(60, 1000)),
        lambda rng: rng.normal(size=(300, 20)),
        lambda rng: rng.lognormal(size=(100, 300)),
        lambda rng: sparse.random(200, 300, 0.02, random_state=rng),
        lambda rng: rng.normal(size=(300, 10))[:, [0, *range(10)]],
    ],
    ids=["wide", "tall", "outliers", "rare words", "one copy"],
)
def test_keeps_all_if_none_stands_out(draw):
    for seed in range(5):
        selector = SelectCorrelated().fit(draw(np.random.default_rng(seed)))
        assert selector.get_support().all()
        assert (selector.pvalues_ == 1).all()


def test_correlated_noise_does_not_become_clusters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1000))
    X[:, :60] += rng.normal(size=(100, 3)).repeat(20, axis=1)
    kept = SelectCorrelated().fit_transform(X)
    assert 50 < kept.shape[1] < 65
    assert StabilityKSelector(random_state=0).fit(kept).structure_ == "none"


def test_sparse_input_stays_sparse():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    rows, columns = np.arange(4000).repeat(20), rng.integers(10, 4000, (4000, 20))
    columns[:, :5] = 5 * y[:, None] + np.arange(5)
    X = sparse.csr_matrix((np.ones(len(rows)), (rows, columns.ravel())))
    tracemalloc.start()
    kept = SelectCorrelated().fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sparse.issparse(kept)
    assert 10 <= kept.shape[1] < 15
    assert peak < 4000 * 4000


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=25), elements=st.floats(-1e9, 1e9)),
    st.booleans(),
)
def test_any_finite_table_keeps_some_columns_unchanged(X, is_sparse):
    X.flags.writeable = False
    selector = SelectCorrelated().fit(sparse.csr_matrix(X) if is_sparse else X)
    assert selector.get_support().sum() >= min(3, X.shape[1])
    assert_array_equal(selector.transform(X), X[:, selector.get_support()])
    for values in (selector.scores_, selector.pvalues_):
        assert ((values >= 0) & (values <= 1)).all()


def test_small_types_among_many_keep_their_markers():
    rng, y = np.random.default_rng(1), np.repeat(np.arange(24), [50] * 20 + [12] * 4)
    owner = np.r_[np.arange(24).repeat(10), np.full(400, -1)]
    X = np.log1p(rng.poisson(0.3 + 6 * (y[:, None] == owner)))
    is_kept = SelectCorrelated().fit(X).get_support()
    assert is_kept[owner >= 0].all()
    assert is_kept[owner < 0].sum() < 8


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "added",
    [
        lambda X: X.sum(axis=0, keepdims=True),
        lambda X: np.vstack([*(X[n::6].sum(axis=0) for n in range(6)), X.sum(axis=0)]),
        lambda X: np.zeros((40, X.shape[1])),
        lambda X: X[::8].repeat(3, axis=0),
        lambda X: X,
    ],
    ids=["total", "subtotals", "zeros", "some again", "all again"],
)
def test_rows_that_are_no_new_measurements_change_nothing(added, held):
    X = buried(n_columns=1000)[0] + 5.0
    expected = SelectCorrelated().fit(X).get_support()
    assert expected[:30].all()
    assert expected.sum() < 33
    assert_array_equal(
        SelectCorrelated().fit(held(np.vstack([X, added(X)]))).get_support(), expected
    )


def test_filled_values_have_no_say_and_are_passed_on_bit_for_bit():
    X = buried(n_columns=500)[0].astype(float)
    # Taken for measurements, these would tie 200 columns of noise together.
    X[:40, 300:], X[-10:] = mark_filled(np.linspace(2, 4, 40))[:, None], mark_filled(np.ones(500))
    selector = SelectCorrelated().fit(X)
    assert selector.get_support()[:30].all()
    assert selector.get_support().sum() < 33
    assert selector.transform(X).tobytes() == X[:, selector.get_support()].tobytes()
