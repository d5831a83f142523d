from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.path import Path

from sklearn_stability import ClusterStabilityDisplay, ClusterTreeDisplay, ConsensusDisplay

NAME = "CD8+/CD45RA+ Naive Cytotoxic {}"


def outline(text):
    """The rectangle of a text, turned as it is. Only slanted texts hang by their top right."""
    turn = text.get_rotation()
    if turn % 90 == 0:
        return Path(text.get_window_extent().corners()[[0, 1, 3, 2, 0]])
    box = text.set(rotation=0) and text.get_window_extent()
    text.set(rotation=turn)
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    return Path((box.corners()[[0, 1, 3, 2, 0]] - box.max) @ [[cos, sin], [-sin, cos]] + box.max)


def bars(labels, names):
    ones = {"cluster_stability": np.ones(len(names)), "sample_stability": np.ones(len(labels))}
    return ClusterStabilityDisplay(**ones, labels=labels, display_labels=names).plot()


def bars_with_neighbours(labels, names):
    return bars(labels, [f"{name}\n≈ {names[0]}" for name in names])


def consensus(labels, names):
    return ConsensusDisplay(
        resample_labels=[labels], labels=labels, display_labels=names, annotations={NAME: labels}
    ).plot()


def layers(labels, names):
    return ClusterTreeDisplay.from_labels({"number": labels, "type": np.array(names)[labels]})


def splits(labels, names):
    """The deepest tree, in which each split takes off one cluster."""
    first = np.arange(len(names) - 1)
    table = {"left": first[:, None], "right": [range(n + 1, len(names)) for n in first]}
    table |= {"p_value": 0.005 + 0 * first, "is_separated": first < 5}
    return ClusterTreeDisplay(
        labels=[labels], cluster_stability=[[1] * len(names)], display_labels=[names], splits=table
    ).plot()


@pytest.mark.parametrize(
    ("draw", "k"),
    [
        (draw, k)
        for draw in (bars, bars_with_neighbours, consensus, layers, splits)
        for k in (2 if draw is splits else 1, 10, 60)
    ],
)
def test_every_name_is_within_the_figure_and_clear_of_the_others(draw, k):
    names = [NAME.format(f"{n:02}") for n in range(k)]
    display = draw(np.repeat(np.arange(k), 5), names)
    display.figure_.canvas.draw()
    ax = display.ax_
    texts = [*ax.get_xticklabels(), *ax.get_yticklabels(), *ax.texts]
    texts = [text for text in texts if text.get_text().startswith("CD8")]
    assert all(any(text.get_text().startswith(name) for text in texts) for name in names)
    outlines = list(map(outline, texts))
    assert all(display.figure_.bbox.count_contains(one.vertices) == 5 for one in outlines)
    assert not any(a.intersects_path(b) for a, b in combinations(outlines, 2))
    assert min(ax.bbox.size) > 2 * display.figure_.dpi


def test_on_the_users_own_axes_the_colour_bar_covers_no_name():
    figure, ax = plt.subplots()
    splits(np.repeat(np.arange(3), 5), ["first", "second", "third"]).plot(ax=ax)
    figure.canvas.draw()
    bar = figure.axes[1].get_tightbbox()
    assert [bar.overlaps(name.get_window_extent()) for name in ax.get_yticklabels()] == [False] * 3
