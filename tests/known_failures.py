"""Marks for tests that fail with the oldest versions of the dependencies."""

import polars as pl
import pytest
from sklearn.preprocessing import StandardScaler

needs_polars_names = pytest.mark.xfail(
    not hasattr(StandardScaler().fit(pl.DataFrame({"x": [0.0, 1.0]})), "feature_names_in_"),
    reason="This scikit-learn cannot read the column names of this polars, and warns of that.",
    raises=UserWarning,
)
