"""The encoder and the description on generated frames, held by pandas and by polars."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_stability import TableEncoder, describe_clusters

pytestmark = pytest.mark.filterwarnings("error", "ignore:(Column|Some values) .*:UserWarning")

SIZES = ["small", "medium", "large"]
MOMENTS = st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1))
SPANS = st.timedeltas(dt.timedelta(-999), dt.timedelta(999))
WORDS = st.sampled_from(["own", "rent", "", "n/a", "7", "$5", "é"])
# The values, and their type in pandas and in polars.
KINDS = [
    (st.floats(), float, pl.Float64),
    (st.floats(0, 100), "Float64", pl.Float64),
    (st.integers(-(2**62), 2**62), "Int64", pl.Int64),
    (st.integers(0, 3), "UInt8", pl.UInt8),
    (st.booleans(), "boolean", pl.Boolean),
    (st.booleans(), object, pl.Boolean),
    (st.text(max_size=5), object, pl.String),
    (WORDS, "string", pl.String),
    (WORDS, "category", pl.Categorical),
    (st.sampled_from(SIZES), pd.CategoricalDtype(SIZES, ordered=True), pl.Enum(SIZES)),
    (MOMENTS, "datetime64[us]", pl.Datetime("us")),
    (MOMENTS.map(dt.datetime.date), object, pl.Date),
    (SPANS, "timedelta64[us]", pl.Duration("us")),
]


@st.composite
def frames(draw):
    """The same table twice. Its first column can always be used, so none may be refused."""
    n_rows = draw(st.integers(3, 25))
    columns = {"x": (np.arange(n_rows) / 7, float, pl.Float64)}
    for place, (values, *types) in enumerate(draw(st.lists(st.sampled_from(KINDS), max_size=5))):
        cells = draw(st.lists(values, min_size=n_rows, max_size=n_rows))
        gaps = draw(st.sets(st.integers(0, n_rows - 1)))
        columns[f"c{place}"] = [None if n in gaps else cell for n, cell in enumerate(cells)], *types
    return (
        pd.DataFrame({name: pd.Series(v, dtype=dtype) for name, (v, dtype, _) in columns.items()}),
        pl.DataFrame([pl.Series(name, v, dtype) for name, (v, _, dtype) in columns.items()]),
    )


@given(frames())
def test_both_libraries_give_one_finite_matrix(pair):
    before, encoder = pair[0].copy(), TableEncoder()
    encoded = encoder.fit_transform(pair[0])
    assert np.isfinite(encoded).all()
    assert encoded.any(axis=0).all()
    assert encoded.shape[1] == encoder.columns_["n_outputs"].sum()
    assert len(set(encoder.get_feature_names_out())) == encoded.shape[1]
    assert_allclose(TableEncoder().fit_transform(pair[1]), encoded)
    assert_allclose(encoder.transform(pair[1]), encoded)
    pd.testing.assert_frame_equal(pair[0], before)


@given(frames(), st.booleans())
def test_a_new_row_is_encoded_alike_alone_and_in_a_batch(pair, is_polars):
    frame = pair[is_polars]
    encoder = TableEncoder().fit(frame[: len(frame) // 2 + 1])
    together = encoder.transform(frame)
    assert np.isfinite(together).all()
    assert_array_equal(encoder.transform(frame[-1:]), together[-1:])


@given(frames(), st.integers(1, 3))
def test_both_libraries_give_one_description(pair, k):
    labels = np.arange(len(pair[0])) % k
    first, second = (describe_clusters(frame, labels) for frame in pair)
    assert first.summary() == second.summary()
    assert (np.abs(first.effects) <= 1).all()
    assert_array_equal(labels[first.clusters["exemplar"]], np.arange(k))
    assert all(rule.count(" and ") < 3 for rule in first.clusters["rule"])
