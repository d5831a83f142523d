import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist

from sklearn_stability import TableEncoder
from sklearn_stability.preprocessing._gaps import GapModel
from sklearn_stability.utils._filled import filled_cells

pytestmark = pytest.mark.filterwarnings("error", "ignore:These rows are empty")


def with_gaps(X, share):
    frame = pd.DataFrame(X).add_prefix("x")
    return frame.mask(np.random.default_rng(9).random(frame.shape) < share)


def customers(n_rows=400):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % 3
    frame = with_gaps(6 * np.eye(3)[y] + rng.normal(size=(n_rows, 3)), 0.1)
    plan = np.array(["free", "Pro", "team", "pro", None])[
        np.where(rng.random(n_rows) < 0.8, y, y + 2)
    ]
    return frame.assign(plan=plan, row=np.arange(n_rows), is_new=rng.random(n_rows) < 0.3)


def test_draws_and_likelihood_are_those_of_the_conditional_normal():
    loadings, noise = np.array([[2.0, 0], [1, 1], [-1, 2]]), np.array([0.5, 1, 0.25])
    covariance, centre = loadings @ loadings.T + np.diag(noise), np.array([1.0, 2, 3])
    model = GapModel(centre[None], np.zeros(1), loadings, noise)
    rows = np.tile([3, np.nan, np.nan], (20_000, 1))
    filled, _, likelihood = model.draw(rows, 1.0 + np.arange(20_000))
    slopes = covariance[1:, 0] / covariance[0, 0]
    assert_allclose(filled[:, 1:].mean(axis=0), centre[1:] + 2 * slopes, atol=0.05)
    expected = covariance[1:, 1:] - np.outer(slopes, covariance[0, 1:])
    assert_allclose(np.cov(filled[:, 1:].T), expected, atol=0.1)
    density = stats.norm.logpdf(3, 1, np.sqrt(covariance[0, 0])) + np.log(2 * np.pi) / 2
    assert likelihood / 20_000 == pytest.approx(density)


def test_filled_noise_is_noise_again():
    frame = with_gaps(np.random.default_rng(0).normal(size=(2000, 2)), 0.25).dropna(how="all")
    encoded = TableEncoder().fit_transform(frame)
    filled, beside = encoded[frame["x0"].isna()].T
    assert len(np.unique(filled)) == len(filled)
    assert stats.kstest(filled, "norm").pvalue > 0.01
    assert abs(np.corrcoef(filled, beside)[0, 1]) < 0.15


def test_filled_wide_noise_gains_no_component():
    X = np.random.default_rng(0).normal(size=(100, 600))
    encoded = TableEncoder().fit_transform(with_gaps(X, 0.3))
    assert np.linalg.norm(encoded, 2) < 1.03 * np.linalg.norm(stats.zscore(X), 2)


@pytest.mark.parametrize(
    "centres", [[[0, 0], [12, 0], [6, 10]], 12 * np.eye(3, 150).repeat(9, 1)[:, :150]]
)
def test_filled_rows_lie_in_the_clusters_and_not_between(centres):
    centres, y = np.array(centres), np.arange(600) % 3
    frame = with_gaps(centres[y] + np.random.default_rng(0).normal(size=centres[y].shape), 0.2)
    encoded = TableEncoder().fit_transform(frame)
    restored = encoded * frame.std(ddof=0).to_numpy() + frame.mean().to_numpy()
    assert np.mean(cdist(restored, centres, "chebyshev").min(axis=1) > 4.5) < 0.02


def test_just_the_filled_cells_are_marked_whatever_their_weight():
    frame = customers()
    encoder = TableEncoder(weights={"x0": 0.3, "plan": 7})
    is_filled = filled_cells(encoder.fit_transform(frame))
    assert_array_equal(is_filled, frame.isna().to_numpy()[:, encoder.sources_])


def test_a_filled_category_is_one_of_its_values_and_suits_its_row():
    frame = customers()
    encoder = TableEncoder().fit(frame)
    plan = encoder.transform(frame.assign(plan=None))[:, encoder.sources_ == 3]
    real = encoder.transform(frame[:3].assign(plan=["free", "pro", "team"]))[
        :, encoder.sources_ == 3
    ]
    assert cdist(plan, real).min(axis=1).max() < 1e-5
    assert np.mean(cdist(plan, real).argmin(axis=1) == np.arange(400) % 3) > 0.7


def test_empty_lines_are_named_and_marked_and_teach_nothing():
    frame = customers()
    longer = frame.reindex(range(900))
    encoder, expected = TableEncoder(), TableEncoder().fit(frame)
    with pytest.warns(UserWarning, match="rows are empty in every column.*: 400, 401"):
        encoded = encoder.fit_transform(longer)
    assert filled_cells(encoded)[400:].all()
    assert_allclose(encoded[:400], expected.transform(frame), atol=1e-9)
    pd.testing.assert_frame_equal(pd.DataFrame(encoder.columns_), pd.DataFrame(expected.columns_))


@pytest.mark.parametrize("n_rows", [400, 5000])
def test_the_order_of_the_rows_has_no_say(n_rows):
    frame, order = customers(n_rows), np.random.default_rng(0).permutation(n_rows)
    encoded = TableEncoder().fit_transform(frame)
    assert_array_equal(TableEncoder().fit_transform(frame.iloc[order]), encoded[order])


def test_a_stored_encoder_holds_no_rows_and_no_identifiers():
    frame = customers(3000).assign(name=[f"person{n}" for n in range(3000)])
    encoder = TableEncoder()
    encoded, stored = encoder.fit_transform(frame), pickle.dumps(encoder)
    assert len(stored) < 6000
    assert b"person" not in stored
    assert not any(value.tobytes() in stored for value in encoded[:, :3].ravel())


@pytest.mark.parametrize(("n_rows", "n_columns"), [(60, 6), (400, 150), (100, 1500)])
def test_rows_that_lack_a_block_of_columns_stay_with_their_cluster(n_rows, n_columns):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % 3
    X = 8 * np.tile(np.eye(3), n_columns // 3)[y] + rng.normal(size=(n_rows, n_columns))
    lacks, block = rng.random(n_rows) < 0.4, slice(n_columns // 2)
    frame = pd.DataFrame(X.copy())
    frame.iloc[lacks, block] = np.nan
    restored = TableEncoder().fit_transform(frame) * np.nanstd(frame, 0) + np.nanmean(frame, 0)
    # A draw and the true value each have a variance of 1 around the cluster's centre.
    assert np.mean(np.square(restored - X)[lacks, block]) < 1.25 * 2
