"""Data as users hold it gives the result of a clean array, or a message that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_stability import StabilityKSelector, switched_mass

from sample_data import simplex_blobs

X, Y = simplex_blobs([70, 60, 50], distance=12)


def select(X, k_values=None, **fit_params):
    return StabilityKSelector(k_values=k_values, random_state=0).fit(X, **fit_params)


def read_only(X):
    X = np.asfortranarray(X)
    X.flags.writeable = False
    return X


def wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = {
    "list": np.ndarray.tolist,
    "read-only Fortran": read_only,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "tiny": lambda X: X * 1e-9,
    "huge": lambda X: X * 1e200,
    "timestamp": lambda X: X + np.array([1.7e12, 0, 0]),
    "sparse timestamp": lambda X: sparse.csr_array(X + np.array([1.7e12, 0, 0])),
    "float32 offset": lambda X: (1e3 * X + 1.7e9).astype(np.float32),
    "integers": lambda X: X.round().astype(np.int8),
    "booleans": lambda X: np.repeat(X > 4.2, 3, axis=1),
    "constant columns": lambda X: np.pad(X, [(0, 0), (2, 2)], constant_values=7),
    "nullable pandas": lambda X: pd.DataFrame(X, index=["row"] * len(X)).astype("Float64"),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "int64 indices": wide_indices,
    **{name: getattr(sparse, f"{name}_matrix") for name in ("csc", "coo", "lil", "dok", "bsr")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clusters(form):
    selector = select(FORMS[form](X))
    assert_array_equal(selector.labels_, Y)
    assert_array_equal(selector.predict(FORMS[form](X)), Y)


def test_sparse_input_is_never_made_dense():
    hashed = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 2_000_000))])
    assert_array_equal(select(hashed).labels_, Y)


def test_the_callers_data_is_untouched():
    unsorted = sparse.csr_matrix((X[:, ::-1].ravel(), np.tile([2, 1, 0], 180), np.arange(181) * 3))
    weight = np.full(180, 3.0)
    assert_array_equal(select(unsorted, sample_weight=weight).labels_, Y)
    assert_array_equal(unsorted.indices[:3], [2, 1, 0])
    assert_array_equal(weight, 3)


def test_column_names_are_checked():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="same order"):
        select(frame).predict(frame[["b", "a", "c"]])


@pytest.mark.parametrize("decimals", [1, 15])
def test_copies_of_rows_are_no_evidence(decimals):
    copies = np.repeat(X.round(decimals), 15, axis=0)
    assert_array_equal(select(copies).labels_, np.repeat(Y, 15))
    assert select(copies[np.repeat(Y, 15) == 0]).verdict_ == "no_clusters"


def test_rows_of_a_group_are_no_evidence():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(40), 20)
    visits = rng.uniform(size=(40, 2))[subject] + rng.normal(scale=0.003, size=(800, 2))
    assert select(visits).n_clusters_ > 1
    assert select(visits, groups=subject.astype(str)).verdict_ == "no_clusters"


def test_a_few_large_groups_of_independent_rows_keep_their_evidence():
    large, y = simplex_blobs([5000, 4000, 3000])
    assert switched_mass(select(large, groups=np.arange(12_000) % 4).labels_, y) == 0


def test_rows_without_weight_have_no_say():
    selector = select(X, sample_weight=Y < 2)
    assert selector.n_clusters_ == 2
    assert_array_equal(selector.labels_[Y < 2], Y[Y < 2])
    assert len(selector.sample_stability_) == len(selector.labels_at(4)) == len(X)


def test_weights_make_the_density():
    grid = np.random.default_rng(0).uniform(-6, 6, (1500, 1))
    selector = select(grid, sample_weight=np.exp(-((abs(grid[:, 0]) - 3) ** 2) / 2))
    assert selector.n_clusters_ == 2
    assert_allclose(np.sort(selector.best_estimator_.cluster_centers_.ravel()), [-3, 3], atol=0.15)


@pytest.mark.parametrize("rows", [np.full((50, 3), 0.1), X[:2], X[:3], X[Y == 0][:9]])
def test_equal_or_very_few_rows_are_one_cluster(rows):
    selector = select(rows)
    assert (selector.n_clusters_, selector.verdict_) == (1, "no_clusters")


def test_sixteen_rows_in_two_plain_groups():
    assert select(simplex_blobs([8, 8], distance=40)[0]).n_clusters_ == 2


def test_more_candidates_than_distinct_rows():
    with pytest.warns(UserWarning, match="Dropped k = 4, 5.*distinct rows"):
        selector = select(np.eye(3)[Y], k_values=range(1, 6))
    assert_array_equal(selector.labels_, Y)
    assert sorted(selector.dropped_) == [4, 5]


@pytest.mark.parametrize(
    ("data", "params", "message"),
    [
        (np.vstack([X, [0, np.nan, 0]]), {}, "NaN"),
        (np.vstack([X, [0, np.inf, 0]]), {}, "infinity"),
        (X[:0], {}, "0 sample"),
        (X[:1], {}, "1 sample"),
        (X[:, :0], {}, "0 feature"),
        (X[:, 0], {}, "Reshape your data"),
        (pd.DataFrame({"a": Y, "city": "Oslo"}), {}, "string.*Oslo"),
        (X, {"groups": Y[1:]}, "180 rows; got 179"),
        (X, {"groups": 0 * Y}, "at least 2 groups"),
        (X, {"sample_weight": -np.ones(180)}, "negative; got -1"),
        (X, {"sample_weight": np.ones(5)}, r"\(180,\); got \(5,\)"),
    ],
)
def test_bad_input_is_named(data, params, message):
    with pytest.raises(ValueError, match=message):
        select(data, **params)
