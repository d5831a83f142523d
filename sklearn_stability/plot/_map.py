"""The rows on the plane that parts their clusters best."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ..utils._labels import read_labels
from ..utils._parallel import serial_blas
from ..utils._storage import Stored
from ..utils._typing import Array, Seed, Table
from ._axes import Style, one_panel, require_pyplot
from ._names import LINE, as_text, check_names, shortened, width_of
from ._plane import as_numbers, project, step_sizes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Neighbours in this list differ in lightness too. Grey is kept for noise.
COLOURS = "#1f5fa8 #e8890c #1a9877 #c8384a #8a63c4 #8c5a3c #e07fc0 #7f8f14 #2bb5d4 #1d2440".split()  # noqa: SIM905
NOISE_COLOUR = "#9aa3ad"
# There are seven, so that no two of 70 clusters share both colour and shape.
MARKERS = "o^sDv<>"
# A name of up to this many letters is written on its cluster.
TAG_LETTERS = 3


class ClusterMapDisplay(Stored):
    """The rows as dots, on the plane that parts their clusters best.

    The map is a flat shadow of the table, so it shows no gap that the rows do not have. Clusters
    that overlap here may still be apart in other directions. Make one with :meth:`from_labels`.

    Parameters
    ----------
    coordinates : array-like of shape (n_shown, 2)
        The place of each dot.
    labels : array-like of shape (n_shown,)
        The cluster of each dot, from 0, or -1 for noise.
    display_labels : sequence of str of shape (n_clusters,), default=None
        The clusters' names, as plain text. None numbers them.
    note : str, default=""
        Plain text to put under the map.

    Attributes
    ----------
    dots_ : list of matplotlib PathCollection
        The dots of each cluster, and last those of any noise.
    tags_ : list of matplotlib Text
        The tag on each cluster that has dots. If a name has more than three letters, the tags are
        numbers from 1, and a legend gives the names.
    ax_ : matplotlib Axes
        The Axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds it.

    See Also
    --------
    ClusterProfileDisplay : The columns in which the clusters differ.

    Notes
    -----
    A wide table has a plane that parts any labels, even shuffled ones. So half of the rows choose
    the plane, by linear discriminant analysis, and the other half are drawn. Each half has about
    5,000 rows at most. With one or two columns there is nothing to choose, and no row is held back.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_stability import ClusterMapDisplay
    >>> X, y = load_wine(return_X_y=True)
    >>> ClusterMapDisplay.from_labels(X, y).coordinates.shape
    (90, 2)
    """

    def __init__(
        self,
        *,
        coordinates: ArrayLike,
        labels: ArrayLike,
        display_labels: Sequence[str] | None = None,
        note: str = "",
    ) -> None:
        self.coordinates = coordinates
        self.labels = labels
        self.display_labels = display_labels
        self.note = note

    @classmethod
    def from_labels(
        cls,
        X: Table,
        labels: Any,
        *,
        display_labels: Sequence[str] | None = None,
        random_state: Seed = 0,
        ax: Axes | None = None,
    ) -> ClusterMapDisplay:
        """Find the plane that parts these labels best, and draw rows on it.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. A frame, or an array with text or gaps, goes through :class:`TableEncoder`.
            Rows that are mostly gaps are not drawn.
        labels : array-like of shape (n_samples,)
            The clusters, with names of any kind. Rows of noise (-1, -2, -3 or missing) are grey.
        display_labels : sequence of str of shape (n_clusters,), default=None
            Other names for the clusters, in the sorted order of the labels.
        random_state : int, RandomState instance or None, default=0
            Decides which rows choose the plane, and which are drawn.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterMapDisplay
            The display, already drawn.
        """
        require_pyplot()
        rows = as_numbers(X)
        _, names, codes = read_labels(labels, rows.shape[0], X)
        shown = check_names(names if display_labels is None else display_labels, len(names))
        return cls(**dots_of(rows, codes, random_state), display_labels=shown).plot(ax)

    def plot(self, ax: Axes | None = None, *, legend: bool = True) -> ClusterMapDisplay:
        """Draw the stored dots.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.
        legend : bool, default=True
            Whether to list the names that are too long for tags.

        Returns
        -------
        ClusterMapDisplay
            This display, with its artists stored.
        """
        points, labels = np.asarray(self.coordinates, float), np.asarray(self.labels, np.intp)
        if points.shape != (len(labels), 2) or not len(labels):
            raise ValueError(
                f"coordinates must have shape ({len(labels)}, 2), with a row for each of one or "
                f"more labels; got {points.shape}."
            )
        n_named = 0 if self.display_labels is None else len(self.display_labels)
        names = check_names(self.display_labels, max(labels.max() + 1, n_named))
        tags, height = tags_for(names), 5 if len(names) <= len(COLOURS) else 7
        keys = [f"{tag}  {shortened(name)}" for tag, name in zip(tags, names, strict=True)]
        keys *= legend and tags != names
        n_columns = -(-len(keys) // int(height / (1.3 * LINE)))
        self.ax_ = ax = one_panel(ax, (1.3 * height + n_columns * (width_of(keys) + 0.5), height))
        self.figure_ = ax.figure

        style: Style = {"s": np.clip(9000 / len(points), 7, 30), "lw": 0, "alpha": 0.7}
        x, y, members = *points.T, [labels == code for code in range(len(names))]
        self.dots_ = [
            ax.scatter(x[own], y[own], c=colour_of(code), marker=marker, **style)
            for (code, own), marker in zip(enumerate(members), cycle(MARKERS))
        ]
        if (is_noise := labels < 0).any():
            noise = ax.scatter(x[is_noise], y[is_noise], c=NOISE_COLOUR, zorder=0, **style)
            self.dots_.append(noise)
        middles = {code: _middle(points[own]) for code, own in enumerate(members) if own.any()}
        self.tags_ = [
            ax.text(left, up, as_text(tags[code]), **_tag_style(code, len(names)))
            for code, (left, up) in middles.items()
            if len(names) > 1
        ]
        if keys:
            place: Style = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": n_columns}
            texts = list(map(as_text, keys))
            place |= {
                "fontsize": "small",
                "frameon": False,
                "markerscale": (30 / style["s"]) ** 0.5,
            }
            ax.legend(self.dots_[: len(keys)], texts, **place)
        low, high = view_of(points, labels)
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[])
        ax.set_xlabel(as_text(self.note), size="small", wrap=True)
        return self


@serial_blas()
def dots_of(X: Table, codes: Array, random_state: Seed) -> dict[str, Any]:
    """The arguments of a display, from a matrix. They say nothing of the order of its rows."""
    rng = check_random_state(random_state)
    drawn, points = project(X, codes, rng)
    count = f"{len(drawn):,} of {len(codes):,} rows"
    note = f"{count}, on the plane that parts the clusters best in other rows."
    if X.shape[1] <= 2:
        note = f"{count}, in the two columns that were clustered."
    elif not codes.any():
        note = f"{count}, along the two directions of most spread."
    elif codes.max() > 2:
        note += " Clusters that overlap here may be apart in other directions."
    if not np.ptp(points[:, 1:], axis=0).any():
        points = np.column_stack([points[:, 0], rng.uniform(size=len(drawn))])
        note = f"{count}, along one line. They are spread up and down at random."
    elif len(np.unique(points, axis=0)) < len(points) / 2:
        reach = np.minimum(step_sizes(points) / 2, np.ptp(points, axis=0) / 10)
        points = points + rng.uniform(-reach, reach, points.shape)
        note += " Equal rows are shaken apart."
    low, high = view_of(points, codes[drawn])
    if n_outside := np.count_nonzero(((points < low) | (points > high)).any(axis=1)):
        note += f" Too far out to show: {n_outside:,}."
    if codes[drawn].min() < 0:
        note += " Grey rows are in no cluster."
    return {"coordinates": points, "labels": codes[drawn], "note": note}


def colour_of(code: int) -> str:
    return COLOURS[code % len(COLOURS)]


def tags_for(names: list[str]) -> list[str]:
    """The names if they are short and any font has their letters, or else numbers from 1."""
    if all(0 < len(name) <= TAG_LETTERS and name.isascii() for name in names):
        return names
    return [str(place + 1) for place in range(len(names))]


def view_of(points: Array, labels: Array) -> tuple[Array, Array]:
    """The corners of the map. It holds every cluster's middle, but no row that would flatten it."""
    middles = [_middle(points[labels == code]) for code in np.unique(labels[labels >= 0])]
    bulk = np.vstack([np.quantile(points, [0.02, 0.98], axis=0, method="nearest"), *middles])
    reach = np.where(np.ptp(bulk, axis=0) > 0, np.ptp(bulk, axis=0), np.inf)
    low, high = bulk.min(axis=0) - reach, bulk.max(axis=0) + reach
    is_in = ((points >= low) & (points <= high)).all(axis=1)
    low, high = points[is_in].min(axis=0), points[is_in].max(axis=0)
    margin = np.where(high > low, 0.05 * (high - low), np.maximum(np.abs(high), 1))
    return low - margin, high + margin


def _middle(points: Array) -> Array:
    """The dot nearest to the median, which for a ring would itself lie in the hole."""
    gaps = np.abs(points - np.median(points, axis=0))
    return points[(gaps / np.maximum(gaps.mean(axis=0), 1e-300)).sum(axis=1).argmin()]


def _tag_style(code: int, n_clusters: int) -> Style:
    box = {"fc": "white", "ec": colour_of(code), "boxstyle": "round,pad=0.2", "alpha": 0.85}
    size = "large" if n_clusters <= len(COLOURS) else "small"
    return {"ha": "center", "va": "center_baseline", "weight": "bold", "size": size, "bbox": box}
