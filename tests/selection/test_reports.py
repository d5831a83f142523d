"""Summaries and HTML show the verdict, its reason and the table. Users' text stays text."""

from html import escape

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

from sklearn_stability import StabilityKSelector, StabilitySearch, assess_clustering

from sample_data import simplex_blobs

MARKUP = "<script>alert(1)</script>"
X, Y = simplex_blobs([80, 60], n_features=3)
FRAME = pd.DataFrame({MARKUP: X[:, 2] + 12 * Y, "other": X[::-1, 2]})


@pytest.mark.parametrize("kind", [StabilityKSelector, StabilitySearch])
def test_a_fitted_chooser_shows_its_finding(kind):
    chooser = kind(n_resamples=4, random_state=0)
    assert "The data" not in chooser._repr_html_()
    html = chooser.fit(FRAME)._repr_mimebundle_()["text/html"]
    for part in "<b>The data has clusters", chooser.reason_, "<th>rank</th>", escape(MARKUP):
        assert part in html
    assert MARKUP not in html
    with config_context(display="text"):
        assert "text/html" not in chooser._repr_mimebundle_()


def test_an_assessment_shows_labels_as_text():
    result = assess_clustering(X, np.array([MARKUP, "b"])[Y], random_state=0)
    assert f"<td>{escape(MARKUP)}</td>" in result._repr_html_()
    assert MARKUP not in result._repr_html_()
    assert isinstance(result.summary(), str)
    assert repr(result.summary()) == str(result.summary())


def test_a_wide_table_without_clusters_is_pointed_to_the_screen():
    noise = np.random.default_rng(0).normal(size=(60, 300))
    assert "SelectCorrelated" in StabilityKSelector(random_state=0).fit(noise).summary()
