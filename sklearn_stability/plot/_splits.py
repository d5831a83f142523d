"""The tested splits of an assessment, as the branches of a tree that grows to the right."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..significance._splits import SIGNIFICANT
from ..utils._typing import Array
from ._axes import DARK, MID, Style, require_pyplot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
    from matplotlib.text import Text

# The colour, width and dashes of a split.
KINDS = {
    "Separated": (DARK, 2.6, "-"),
    f"Not separated, but p ≤ {SIGNIFICANT}": ("#b5651d", 1.4, "-"),
    "No valley shown": (MID, 1.1, ":"),
}


def place_splits(splits: Mapping[str, Array]) -> tuple[Array, Array]:
    """The row of each cluster, and the four corners of each split. Clusters lie at x = 0."""
    sides = [
        (frozenset(a), frozenset(b))
        for a, b in zip(*map(splits.get, ("left", "right")), strict=True)
    ]
    first_row = {sides[0][0] | sides[0][1]: 0}
    for left, right in sides:
        first_row[left] = first_row[left | right]
        first_row[right] = first_row[left] + len(left)
    rows = np.array([first_row[frozenset([leaf])] for leaf in range(len(sides) + 1)])
    at = {frozenset([leaf]): (0.0, float(row)) for leaf, row in enumerate(rows)}
    corners = []
    for left, right in reversed(sides):
        x = min(at[left][0], at[right][0]) - 1
        at[left | right] = x, (at[left][1] + at[right][1]) / 2
        corners.append([at[left], (x, at[left][1]), (x, at[right][1]), at[right]])
    return rows, np.array(corners[::-1])


def draw_splits(
    ax: Axes, splits: Mapping[str, Array], corners: Array
) -> tuple[LineCollection, list[Text]]:
    """The branches, the p-value of each, and a legend below."""
    from matplotlib.collections import LineCollection

    p_values, styles = np.asarray(splits["p_value"]), list(KINDS.values())
    kinds = np.where(splits["is_separated"], 0, np.where(p_values <= SIGNIFICANT, 1, 2))
    colours, widths, dashes = map(list, zip(*(styles[kind] for kind in kinds), strict=True))
    edges = LineCollection(list(corners), colors=colours, linewidths=widths, linestyles=dashes)
    ax.add_collection(edges)
    box: Style = {"ha": "center", "va": "center_baseline", "size": "small"}
    box["bbox"] = {"fc": "white", "ec": "none", "pad": 1}
    texts = [
        ax.text(x, y, f"{p_value:.2g}", **box)
        for (x, y), p_value in zip(corners[:, 1:3].mean(axis=1), p_values, strict=True)
    ]
    handles = [require_pyplot().Line2D([], [], c=c, lw=lw, ls=ls) for c, lw, ls in styles]
    ax.legend(
        handles,
        KINDS,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        ncols=3,
        fontsize="small",
        frameon=False,
    )
    return edges, texts
