import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_stability import ClusterProfileDisplay, describe_clusters

# Read as mathematics, this would fail to draw.
PRICE = r"_$5_^ to \no{ $10"


def described(k, name="{}"):
    """Column c is high in cluster c alone."""
    y = np.arange(6 * k) % k
    X = 9 * np.eye(k, max(k, 3))[y] + np.random.default_rng(0).normal(size=(6 * k, max(k, 3)))
    names = np.array([name.format(f"{n:02}") for n in range(X.shape[1])])
    return describe_clusters(X, names[y], feature_names=names)


def test_cells_are_the_effects_with_each_clusters_traits_in_turn():
    description = describe_clusters([[1, 4], [2, 2], [3, 1], [4, 3]], list("aabb"))
    display = ClusterProfileDisplay.from_description(description)
    assert_allclose(display.image_.get_array(), [[-1, 1], [0.5, -0.5]])
    assert [text.get_text() for text in display.texts_] == ["-1.00", "1.00", "0.50", "-0.50"]
    assert [text.get_text() for text in display.ax_.get_xticklabels()] == ["a", "b"]
    assert ClusterProfileDisplay.from_description(description, n_features=1).traits == ["x0"]


def test_clusters_may_have_unequally_many_traits_and_an_opponent():
    y = np.arange(90) % 3
    X = np.c_[y == 1, y == 2, y == 2, np.arange(90) // 3 % 2] * 9.0 + [0, 0, 1, 0]
    display = ClusterProfileDisplay.from_description(describe_clusters(X, y, versus=0))
    assert display.traits == ["x0", "x1", "x2"]
    assert_allclose(display.effects, [[0, 0, 0], [1, 0, 0], [0, 1, 1]])
    assert display.display_labels == ["0 vs 0", "1 vs 0", "2 vs 0"]


@pytest.mark.parametrize("k", [1, 3, 10, 60])
def test_long_names_fit_the_figure_and_stay_distinct(k):
    description = described(k, "CD4+ central memory T cells from the peripheral blood, type {}")
    display = ClusterProfileDisplay.from_description(description)
    display.figure_.canvas.draw()
    columns, rows = display.ax_.get_xticklabels(), display.ax_.get_yticklabels()
    assert len({text.get_text() for text in columns}) == k
    assert len(rows) == max(k, 3)
    for text in [*columns, *rows, *display.colorbar_.ax.get_yticklabels()]:
        assert display.figure_.bbox.count_contains(text.get_window_extent().corners()) == 4
    for texts in [rows, display.texts_, [text for text in columns if text.get_rotation() == 90]]:
        boxes = [text.get_window_extent() for text in texts]
        assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))


def test_users_text_stays_text_on_a_given_axes(texts_of):
    figure, ax = plt.subplots()
    display = ClusterProfileDisplay.from_description(
        described(2, PRICE.replace("{", "{{") + "{}"), display_labels=["$a$", "b"], ax=ax
    )
    assert (display.ax_, figure.axes) == (ax, [ax])
    assert PRICE in texts_of(display)
    assert "$a$" in texts_of(display)


def test_refuses_other_results_and_wrong_names():
    with pytest.raises(TypeError, match="must be a ClusterDescription; got dict"):
        ClusterProfileDisplay.from_description(described(2).features)
    with pytest.raises(ValueError, match="each of the 2 clusters"):
        ClusterProfileDisplay.from_description(described(2), display_labels=["a"])
