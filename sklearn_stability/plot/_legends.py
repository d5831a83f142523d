"""Legends that take a strip of their own, so that they hide no data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ._axes import require_pyplot

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def strip_legend(ax: Axes, top: float = 1) -> float:
    """Draw the legend below `top` in as few rows as fit. Return its share of the panel's height."""
    handles, labels = ax.get_legend_handles_labels()
    if not handles:
        return 0
    # In units of the font's size, a letter is about 0.5 wide, and a handle with its gaps 2.
    unit = require_pyplot().rcParams["font.size"] * ax.figure.dpi / 72
    width, height = ax.bbox.width / unit, ax.bbox.height / unit
    for n_rows in range(1, len(labels) + 1):
        columns = np.array_split(list(map(len, labels)), -(-len(labels) // n_rows))
        if sum(0.5 * column.max() + 2 for column in columns) < width:
            break
    ax.legend(
        handles,
        labels,
        loc="upper right",
        bbox_to_anchor=(1, top),
        ncols=len(columns),
        fontsize="small",
        edgecolor="none",
        framealpha=0.9,
        borderpad=0.2,
        borderaxespad=0.25,
        columnspacing=0.8,
        handlelength=1.4,
        handletextpad=0.4,
        labelspacing=0.2,
    )
    return min((n_rows + 0.6) / height, top / 2)


def legend_above(ax: Axes) -> None:
    """Draw the legend, and raise the upper limit to make room for it."""
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / (1 - strip_legend(ax)))
