"""How often two rows fall in one cluster, over the fits on samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from ..selection._base import resampled_labels
from ..selection._wording import cluster_names
from ..utils._labels import encode_clusters, named_columns
from ..utils._storage import Stored
from ..utils._typing import Array, Estimator, Table
from ._annotations import as_bars, draw_bars, room_for
from ._axes import ACCENT, one_panel, require_pyplot, set_caption, shades, write_across
from ._fitted import CHOOSERS, find_fitted, title_of
from ._names import LETTER, LINE, as_text, check_names, inches, shortened, width_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Longer names than this stand only at the side, since the columns have the order of the rows.
SHORT_NAME = 5 * LETTER


class ConsensusDisplay(Stored):
    """How often each two rows fall in one cluster, over the fits on samples.

    The rows are ordered by their cluster, along both sides. A cluster that always comes back is a
    dark square. Pale stripes within a square are rows that leave it, and shade outside shows
    where they go. Make one with :meth:`from_estimator`.

    Parameters
    ----------
    resample_labels : array-like of shape (n_fits, n_shown)
        The label that each fit gives to each row. A row labelled -1 is noise, and falls together
        with none.
    labels : array-like of shape (n_shown,)
        The chosen cluster of each row, from 0, or -1 for noise.
    display_labels : sequence of str of shape (n_clusters,), default=None
        The clusters' names, as plain text. None numbers them.
    title : str, default="Consensus"
        Plain text to put over the picture.
    note : str, default=""
        Plain text to put under the title.
    annotations : dataframe, dict or array-like of shape (n_shown,) or (n_shown, n_traits), \
default=None
        Known traits of the rows, to draw as bars beside the matrix.

    Attributes
    ----------
    consensus_ : ndarray of shape (n_shown, n_shown)
        The share of the fits that put each two rows together, in the order drawn.
    order_ : ndarray of shape (n_shown,)
        That order.
    image_ : matplotlib AxesImage
        The picture of `consensus_`.
    annotation_images_ : dict of matplotlib AxesImage
        The bar of each annotation, by its name.
    ax_ : matplotlib Axes
        The Axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds it.

    See Also
    --------
    ClusterStabilityDisplay : One number for each cluster and each row.

    Notes
    -----
    It fits nothing. An estimator keeps its fits' labels for at most 1,000 rows, so the cost does
    not grow with the data.

    The picture is the consensus matrix of Monti and others (2003, doi:10.1023/A:1023949509487),
    but here each fit also labels the rows outside its sample. Sharp squares show that clusters
    are stable, which the pieces of one body can be too. The title says whether they are real.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import ConsensusDisplay, StabilityKSelector
    >>> X, _ = make_blobs(3000, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)
    >>> display = ConsensusDisplay.from_estimator(StabilityKSelector(random_state=0).fit(X))
    >>> display.consensus_.shape
    (1000, 1000)
    """

    def __init__(
        self,
        *,
        resample_labels: ArrayLike,
        labels: ArrayLike,
        display_labels: Sequence[str] | None = None,
        title: str = "Consensus",
        note: str = "",
        annotations: Table = None,
    ) -> None:
        self.resample_labels = resample_labels
        self.labels = labels
        self.display_labels = display_labels
        self.title = title
        self.note = note
        self.annotations = annotations

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table = None,
        *,
        k: int | None = None,
        annotations: Table = None,
        display_labels: Sequence[str] | None = None,
        colorbar: bool = True,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> ConsensusDisplay:
        """Draw the consensus at the choice of a fitted selector or search.

        Parameters
        ----------
        estimator : StabilityKSelector, StabilitySearch or Pipeline
            A fitted selector or search, or a pipeline or `GridSearchCV` that ends in one.
        X : array-like, default=None
            Ignored: at most 1,000 of the rows that the estimator was fitted on are drawn.
        k : int, default=None
            For a selector, any of its `levels_`. None is the choice.
        annotations : dataframe, dict or array-like of shape (n_samples,) or \
(n_samples, n_traits), default=None
            Known traits of the rows that the estimator was fitted on, in their order. Each column
            is a bar beside the matrix. Text, and anything with at most 12 values, gets a colour for
            each value. Other numbers and dates are shaded by rank. Gaps are white.
        display_labels : sequence of str of shape (n_clusters,), default=None
            The clusters' names, as plain text. None numbers them.
        colorbar : bool, default=True
            Whether to draw the scale of the shades.
        name : str, default=None
            Put before the title, as plain text.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ConsensusDisplay
            The display, already drawn.
        """
        chooser = find_fitted(estimator, *CHOOSERS)
        k = chooser.n_clusters_ if k is None else k
        (rows, fits), names = resampled_labels(chooser, k), cluster_names(chooser)
        labels, title, note = encode_clusters(chooser.labels_), title_of(chooser), ""
        if k != chooser.n_clusters_:
            labels, names = chooser.labels_at(k), np.arange(k)
            title, note = f"Another level: k = {k}", title
        if annotations is not None:
            columns = named_columns(annotations, "annotations", len(labels))
            annotations = {
                trait: [values[row] for row in rows] for trait, values in columns.items()
            }
        return cls(
            resample_labels=fits,
            labels=labels[rows],
            display_labels=check_names(
                names if display_labels is None else display_labels, len(names)
            ),
            title=title,
            note=note,
            annotations=annotations,
        ).plot(ax, colorbar=colorbar, name=name)

    def plot(
        self, ax: Axes | None = None, *, colorbar: bool = True, name: str | None = None
    ) -> ConsensusDisplay:
        """Draw the consensus of the stored labels.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.
        colorbar : bool, default=True
            Whether to draw the scale of the shades.
        name : str, default=None
            Put before the title, as plain text.

        Returns
        -------
        ConsensusDisplay
            This display, with its artists stored.
        """
        fits, labels = np.asarray(self.resample_labels), np.asarray(self.labels, dtype=np.intp)
        if fits.ndim != 2 or fits.shape[1:] != labels.shape or not fits.size:
            raise ValueError(
                f"resample_labels must have shape (n_fits, {len(labels)}), with a column for each "
                f"of labels; got {fits.shape}."
            )
        # Names beyond the last label are for clusters that have no row among those shown.
        n_named = 0 if self.display_labels is None else len(self.display_labels)
        names = check_names(self.display_labels, max(labels.max() + 1, n_named))
        names, n = [*map(shortened, names), "noise"], len(labels)
        traits = self.annotations
        bars = {} if traits is None else as_bars(named_columns(traits, "annotations", n))
        groups = labels % len(names)
        consensus = _consensus(fits)
        self.order_ = _similar_rows_together(consensus, groups)
        self.consensus_ = consensus[np.ix_(self.order_, self.order_)]

        # The matrix grows until its closest names are a line apart, but little for a few crumbs.
        sizes = np.bincount(groups, minlength=len(names))
        gap = np.convolve(sizes[sizes > 0], [0.5, 0.5])[1:-1].min(initial=n)
        side = float(np.clip(LINE * n / gap, 5, np.clip(1.2 * LINE * len(names), 7, 12)))
        width = side + 1.3 + width_of(names) + room_for(bars, side)
        self.ax_ = ax = one_panel(ax, (width, side + 1 + width_of(bars)))
        self.figure_ = ax.figure
        self.image_ = ax.imshow(
            self.consensus_, shades(), vmin=0, vmax=1, extent=(0, n, n, 0), aspect="auto"
        )
        self.annotation_images_ = draw_bars(ax, bars, self.order_) if bars else {}
        if colorbar:
            ax.figure.colorbar(
                self.image_, ax=ax, label="Share of fits that join two rows", aspect=40
            )
        self._mark_clusters(sizes, names)
        set_caption(ax, self.title, self.note, name)
        ax.set(xlabel=f"{n:,} rows, by cluster", ylabel="Cluster")
        if labels.any() or fits.any():
            ax.set_xlabel(f"{ax.get_xlabel()}, over {len(fits)} fit{'s' * (len(fits) > 1)}")
        else:
            write_across(ax, "With one cluster,\nall rows always fall together.", 0.5)
        return self

    def _mark_clusters(self, sizes: Array, names: list[str]) -> None:
        ax, plt, starts = self.ax_, require_pyplot(), np.cumsum(sizes) - sizes
        middles = starts + sizes / 2
        across, down = inches(ax) / (ax.get_xlim()[1], sizes.sum())  # the inches of one row
        named = list[int]()
        # The largest first, so that where names would collide a small cluster goes without.
        for cluster in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
            corner, side = (starts[cluster],) * 2, sizes[cluster]
            ax.add_patch(plt.Rectangle(corner, side, side, fill=False, ec=ACCENT, lw=1))
            if np.all(np.abs(middles[named] - middles[cluster]) * down > 0.8 * LINE):
                named.append(cluster)
        named.sort()
        texts = [as_text(names[cluster]) for cluster in named]
        ax.set_yticks(middles[named], texts, size="small")
        room = across * np.diff(middles[named]).min(initial=sizes.sum())
        upright = width_of(texts) + LETTER > room
        if upright and width_of(texts) > SHORT_NAME:
            texts = [""] * len(texts)
        ax.set_xticks(middles[named], texts, size="small", rotation=90 * upright)


def _consensus(fits: Array) -> Array:
    together = np.zeros((fits.shape[1],) * 2)
    for fit in fits:
        together += (fit[:, None] == fit) & (fit >= 0)
    return together / len(fits)


def _similar_rows_together(consensus: Array, groups: Array) -> Array:
    """By group, and within one by average linkage, so that rows which leave together lie so."""
    order = []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        if len(rows) > 2:
            apart = squareform(1 - consensus[np.ix_(rows, rows)], checks=False)
            rows = rows[leaves_list(linkage(apart, "average"))]
        order.append(rows)
    return np.concatenate(order)
