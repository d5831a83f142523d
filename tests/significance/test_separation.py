"""The one meaning of "separated", on hand-made z-scores and link ratios."""

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from sklearn_stability.significance._valleys import spanning_valleys, unparted_pairs


def between(values, diagonal):
    table = squareform(np.array(values, dtype=float))
    np.fill_diagonal(table, diagonal)
    return table


def test_only_the_shallowest_valleys_that_connect_the_clusters_count():
    assert sorted(spanning_valleys(between([2, 30, 5], np.inf))) == [2, 5]


@pytest.mark.parametrize(
    ("z", "links", "unparted"),
    [
        ([4, np.inf, 4], [0.1, 0, 0.1], []),
        ([2.2, np.inf, 2.3], [0.1, 0, 0.1], []),  # together 4.5 / sqrt(2), which is above 3
        ([2.0, np.inf, 2.1], [0.1, 0, 0.1], [[0, 1]]),
        ([30, np.inf, 1], [0.1, 0, 0.1], [[1, 2]]),
        ([30, np.inf, 30], [0.9, 0, 0.1], [[0, 1]]),
    ],
)
def test_a_pair_needs_a_valley_and_few_links(z, links, unparted):
    found = unparted_pairs(between(z, np.inf), 0.2, between(links, 0))
    assert np.argwhere(np.triu(found)).tolist() == unparted
