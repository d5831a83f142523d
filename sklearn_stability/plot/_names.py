"""Users' names: read from their tables, kept as text, and given the room that they need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils._typing import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Longer names lose their middle, as names often differ only at one end.
MAX_LETTERS = 44
# In inches: a letter of small text, and a line of it.
LETTER, LINE = 0.075, 0.16
# Slanted names are easier to read than upright ones. At this angle they need 1.6 lines each.
SLANT = 40


def as_text(label: object) -> str:
    """A user's label, with no part of it read as mathematics."""
    return str(label).replace("$", r"\$")


def shortened(name: object) -> str:
    """A name on one line, of a length that leaves room for the picture."""
    text, half = " ".join(str(name).split()), MAX_LETTERS // 2
    return text if len(text) <= MAX_LETTERS else f"{text[:half]}…{text[1 - half :]}"


def check_names(names: Sequence[object] | Array | None, count: int) -> list[str]:
    """The user's name for each cluster, or its number."""
    if names is not None and len(names) != count:
        raise ValueError(
            f"display_labels must name each of the {count} clusters; got {len(names)}."
        )
    return list(map(str, range(count) if names is None else names))


def width_of(texts: Iterable[str]) -> float:
    """The longest line, in inches."""
    return LETTER * max((len(line) for text in texts for line in text.split("\n")), default=0)


def turn_for(texts: Sequence[str], room: float) -> tuple[int, float]:
    """The angle at which texts fit `room` inches apart, and the height that this takes."""
    width, height = width_of(texts), LINE * (1 + max(text.count("\n") for text in texts))
    turn = 0 if width <= room else SLANT if height <= room * np.sin(np.radians(SLANT)) else 90
    return turn, width * np.sin(np.radians(turn)) + height * np.cos(np.radians(turn))


def turned(turn: int) -> dict[str, Any]:
    """The style of small text that hangs below its place at that angle."""
    ha, va = "right" if turn else "center", "center" if turn == 90 else "top"
    return {"rotation": turn, "rotation_mode": "anchor", "ha": ha, "va": va, "size": "small"}


def inches(ax: Axes) -> Array:
    """The width and the height of an Axes."""
    return np.array(ax.bbox.size) / ax.figure.dpi
