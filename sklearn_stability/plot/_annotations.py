"""Known traits of the rows, as coloured bars beside a matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..utils._typing import Array
from ._axes import require_pyplot
from ._names import LINE, as_text, shortened, turned, width_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

# Numbers with no more values than this are taken for codes of categories, such as classes.
FEW_VALUES = 12
# The palette has this many colours that are not grey. Rarer categories share a grey.
MAX_CATEGORIES, RARE = 18, (0.6, 0.6, 0.6, 1.0)
# A bar and its gap take this share of the matrix's width, which is room for its name.
BAR = 0.05
# A column of the legend has this many entries, which is the height of the matrix.
LEGEND_ROWS = 28


class Bar(NamedTuple):
    """The colour of each row, and the entries that explain the colours."""

    colours: Array
    key: list[tuple[str, Any]]


def as_bars(columns: dict[str, list[Any]]) -> dict[str, Bar]:
    """Each column in colours. The palette goes on from one bar to the next."""
    serial = count()
    return {name: _as_bar(values, serial) for name, values in columns.items()}


def room_for(bars: dict[str, Bar], side: float) -> float:
    """The inches that the bars and their legend add to a matrix of that side."""
    texts = [text for text, _ in _entries(bars)]
    return len(bars) * BAR * side + -(-len(texts) // LEGEND_ROWS) * (width_of(texts) + 3 * LINE)


def draw_bars(ax: Axes, bars: dict[str, Bar], order: Array) -> dict[str, AxesImage]:
    """Draw the bars to the right of the matrix, and one legend beyond them."""
    n, plt, images = len(order), require_pyplot(), {}
    for number, (name, bar) in enumerate(bars.items()):
        left, right = n * (1 + BAR * (number + 0.2)), n * (1 + BAR * (number + 1))
        images[name] = ax.imshow(
            bar.colours[order, None],
            extent=(left, right, n, 0),
            aspect="auto",
            interpolation="none",
        )
        ax.text((left + right) / 2, 1.01 * n, as_text(shortened(name)), **turned(90))
    ax.set(xlim=(0, right), ylim=(n, 0))
    texts, colours = zip(*_entries(bars), strict=True)
    legend = ax.legend(
        [plt.Rectangle((0, 0), 1, 1, fc=c, ec="0.8", visible=c is not None) for c in colours],
        [" "] * len(texts),  # set below, since a legend may skip a text with an underscore in front
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=-(-len(texts) // LEGEND_ROWS),
        fontsize="small",
        frameon=False,
        handlelength=1,
        labelspacing=0.25,
    )
    for label, text, colour in zip(legend.get_texts(), texts, colours, strict=True):
        label.set(text=as_text(text), weight="bold" if colour is None else "normal")
    return images


def _entries(bars: dict[str, Bar]) -> Iterator[tuple[str, Any]]:
    for name, bar in bars.items():
        yield from [(shortened(name), None)] * bool(name) + bar.key


def _as_bar(values: list[Any], serial: Iterator[int]) -> Bar:
    maps = require_pyplot().colormaps
    # pandas' own missing value is neither equal nor unequal to itself.
    is_known = np.array([value is not None and str(value == value) == "True" for value in values])
    known = [value for value, keep in zip(values, is_known, strict=True) if keep]
    counts = Counter(known)
    if len(counts) > FEW_VALUES and not any(isinstance(value, str) for value in counts):
        # By rank, so that dates need no case of their own, and an outlier flattens nothing.
        levels = sorted(counts)
        shades = maps["viridis"](np.linspace(0, 1, len(levels)))
        colour_of = dict(zip(levels, map(tuple, shades), strict=True))
        levels = [levels[-1], levels[len(levels) // 2], levels[0]]
    else:
        levels = [value for value, _ in counts.most_common(MAX_CATEGORIES)]
        with suppress(TypeError):  # values of mixed kinds stay in the order of their counts
            levels = sorted(levels)
        # The strong colours first, then the pale ones. 14 and 15 are the greys.
        palette = [maps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2)) if n // 2 != 7]
        colour_of = {level: palette[next(serial) % len(palette)] for level in levels}
    colours = np.ones((len(values), 4))
    colours[is_known] = np.reshape([colour_of.get(value, RARE) for value in known], (-1, 4))
    key = [(_in_words(level), colour_of[level]) for level in levels]
    key += [(f"{len(counts) - len(colour_of)} others", RARE)] * (len(counts) > len(colour_of))
    return Bar(colours, key + [("missing", "white")] * (not is_known.all()))


def _in_words(value: Any) -> str:
    is_fraction = isinstance(value, Real) and not isinstance(value, Integral)
    return f"{value:.5g}" if is_fraction else shortened(value).removesuffix(" 00:00:00")
