"""The Axes that the displays draw on, their colours and their titles."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ._names import as_text, inches

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

Panels: TypeAlias = "Axes | Sequence[Axes] | None"
Style: TypeAlias = dict[str, Any]

# These differ in lightness as well as in hue, so that they survive greyscale.
DARK, MID, LIGHT, ACCENT = "#0b3c6f", "#6b7785", "#d5dde6", "#f0a030"
# Small text of this many characters fits over a panel a third of a page wide.
NOTE_WIDTH = 56


def require_pyplot() -> ModuleType:
    """Import pyplot, or say how to get it."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "The displays need matplotlib. Install it with `pip install matplotlib`, or install "
            "this package with its 'plot' extra: `pip install '.[plot]'` in a clone."
        ) from error
    return plt


def one_panel(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """The given Axes, or that of a new figure."""
    plt = require_pyplot()
    if ax is None:
        return plt.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, plt.Axes):
        raise TypeError(f"ax must be a matplotlib Axes or None; got {ax!r}.")
    return ax


def two_panels(ax: Panels, size: tuple[float, float], *, stacked: bool) -> tuple[Axes, Axes]:
    """The given pair, or two that share their x-axis in the place of one Axes."""
    plt = require_pyplot()
    given = [one_panel(None, size)] if ax is None else list(np.ravel(np.array(ax, dtype=object)))
    if len(given) not in (1, 2) or not all(isinstance(item, plt.Axes) for item in given):
        raise TypeError(f"ax must be a matplotlib Axes, a pair of them, or None; got {ax!r}.")
    return given[0], given[1] if len(given) == 2 else _second_half(given[0], stacked)


def shades() -> Colormap:
    """From white for 0 to dark for 1."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("stability", ["white", "#7fa6cf", DARK])


def set_caption(ax: Axes, title: str, note: str, name: str | None = None) -> None:
    """Put the title over the Axes, with `name` above it and the note in small text below it."""
    is_wide = inches(ax)[0] > 4.5
    lines = textwrap.wrap(" ".join(note.split()), NOTE_WIDTH + 24 * is_wide)
    heading = title if name is None else f"{name}\n{title}"
    if lines:
        text = as_text("\n".join(lines))
        place: Style = {"xycoords": "axes fraction", "textcoords": "offset points"}
        label = ax.annotate(text, (0.5, 1), (0, 4), **place, ha="center", va="bottom", size="small")
        ax.set_title(as_text(heading), pad=9 + 1.25 * len(lines) * float(label.get_fontsize()))
    else:
        ax.set_title(as_text(heading))


def write_across(ax: Axes, text: str, height: float = 0.2) -> None:
    """Put a boxed remark over the middle of a panel."""
    box = {"fc": "white", "ec": MID, "boxstyle": "round"}
    ax.text(0.5, height, text, transform=ax.transAxes, ha="center", va="center", bbox=box, zorder=4)


def _second_half(ax: Axes, stacked: bool) -> Axes:
    """Shrink `ax` to about half of its place and fill the rest, unless an earlier plot did so."""
    tag = f"second half of {id(ax)}"
    for sibling in ax.get_shared_x_axes().get_siblings(ax):
        if sibling.get_label() == tag:
            return sibling
    figure, place = ax.figure, ax.get_subplotspec()
    if place is None:
        left, bottom, width, height = ax.get_position().bounds
        if stacked:
            ax.set_position((left, bottom + 0.62 * height, width, 0.38 * height))
            rest = (left, bottom, width, 0.56 * height)
        else:
            ax.set_position((left, bottom, 0.42 * width, height))
            rest = (left + 0.58 * width, bottom, 0.42 * width, height)
        return figure.add_axes(rest, sharex=ax, label=tag)
    # A layout engine makes room for the labels by itself.
    gap = None if ax.figure.figure.get_layout_engine() else 0.4
    rows = place.subgridspec(2, 1, height_ratios=[2, 3])
    halves = rows if stacked else place.subgridspec(1, 2, wspace=gap)
    ax.set_subplotspec(halves[0])
    return figure.add_subplot(halves[1], sharex=ax, label=tag)
