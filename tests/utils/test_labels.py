"""Labels as users hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_stability import switched_mass
from sklearn_stability.utils._labels import read_labels

FRAME = pd.DataFrame({"x": [1.0, 2, 3]}, index=[10, 20, 30])
ORDER, TEXTS = ["low", "medium", "high"], ["high", "low", "medium"]


def test_a_series_follows_the_index_of_the_frame():
    labels = pd.Series(list("cab"), index=[30, 10, 20])
    assert read_labels(labels, 3, FRAME)[0].tolist() == list("abc")
    assert read_labels(labels, 3, FRAME.to_numpy())[0].tolist() == list("cab")


@pytest.mark.parametrize("index", [[10, 20, 40], [10, 10, 30]])
def test_a_series_with_another_index_is_refused(index):
    with pytest.raises(ValueError, match=r"index of labels.*to_numpy"):
        read_labels(pd.Series(list("abc"), index=index), 3, FRAME)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Categorical(TEXTS, [*ORDER, "unused"], ordered=True),
        pd.Series(pd.Categorical(TEXTS, ORDER, ordered=True)),
        pl.Series(TEXTS, dtype=pl.Enum(ORDER)),
    ],
)
def test_a_declared_order_is_kept(labels):
    _, names, codes = read_labels(labels, 3)
    assert (names.tolist(), codes.tolist()) == (ORDER, [2, 0, 1])


@pytest.mark.parametrize("series", [lambda values: pd.Series(values, dtype="Int64"), pl.Series])
def test_large_integers_beside_a_gap_stay_distinct(series):
    _, names, codes = read_labels(series([2**60 + 1, None, 2**60]), 3)
    assert (names.tolist(), codes.tolist()) == ([2**60, 2**60 + 1], [1, -1, 0])


def test_nan_among_texts_is_no_label():
    with pytest.raises(ValueError, match="NaN"):
        switched_mass(["x", np.nan, "y"], [0, 1, 2])
