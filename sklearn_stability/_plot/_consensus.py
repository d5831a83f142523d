"""How often two rows fall in one cluster, over the fits on samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from .._agreement import encode_clusters
from .._decision._wording import cluster_names
from .._typing import Array, Estimator, Table
from ._axes import ACCENT, as_text, check_names, one_panel, require_pyplot, shades, write_across
from ._captions import caption_of, set_caption
from ._estimators import CHOOSERS, find_fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The names of at most this many clusters fit along a side.
MAX_NAMES = 36


class ConsensusDisplay:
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

    Attributes
    ----------
    consensus_ : ndarray of shape (n_shown, n_shown)
        The share of the fits that put each two rows together, in the order drawn.
    order_ : ndarray of shape (n_shown,)
        That order. The estimator's `resample_rows_[order_]` are the positions of the rows in X.
    image_ : matplotlib AxesImage
        The picture of `consensus_`.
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
    ) -> None:
        self.resample_labels = resample_labels
        self.labels = labels
        self.display_labels = display_labels
        self.title = title
        self.note = note

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table = None,
        *,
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
            Ignored: the rows drawn are the estimator's `resample_rows_`.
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
        if not chooser.resample_labels_.size:
            raise ValueError(
                "This selector was stored by an earlier release, which did not keep the labels of "
                "the samples' fits. Fit it again to draw their consensus."
            )
        names = list(cluster_names(chooser)) if display_labels is None else display_labels
        title, note = caption_of(chooser)
        return cls(
            resample_labels=chooser.resample_labels_,
            labels=encode_clusters(chooser.labels_)[chooser.resample_rows_],
            display_labels=check_names(names, chooser.n_clusters_),
            title=title,
            note=note,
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
        names = [*check_names(self.display_labels, max(labels.max() + 1, n_named)), "noise"]
        groups = labels % len(names)
        consensus = _consensus(fits)
        self.order_ = _similar_rows_together(consensus, groups)
        self.consensus_ = consensus[np.ix_(self.order_, self.order_)]

        self.ax_ = ax = one_panel(ax, (6.6, 6))
        self.figure_, n = ax.figure, len(labels)
        self.image_ = ax.imshow(
            self.consensus_, shades(), vmin=0, vmax=1, extent=(0, n, n, 0), aspect="auto"
        )
        if colorbar:
            ax.figure.colorbar(self.image_, ax=ax, label="Share of fits that join two rows")
        self._mark_clusters(np.bincount(groups, minlength=len(names)), names)
        set_caption(ax, self.title, self.note, name)
        ax.set(xlabel=f"{n:,} rows, by cluster", ylabel="Cluster")
        if labels.any() or fits.any():
            ax.set_xlabel(f"{ax.get_xlabel()}, over {len(fits)} fit{'s' * (len(fits) > 1)}")
        else:
            write_across(ax, "With one cluster,\nall rows always fall together.", 0.5)
        return self

    def _mark_clusters(self, sizes: Array, names: list[str]) -> None:
        ax, plt, starts = self.ax_, require_pyplot(), np.cumsum(sizes) - sizes
        middles, named = starts + sizes / 2, list[int]()
        for cluster in np.flatnonzero(sizes).tolist():
            corner, side = (starts[cluster],) * 2, sizes[cluster]
            ax.add_patch(plt.Rectangle(corner, side, side, fill=False, ec=ACCENT, lw=1))
            if not named or middles[cluster] - middles[named[-1]] > sizes.sum() / MAX_NAMES:
                named.append(cluster)
        texts = [as_text(names[cluster]) for cluster in named]
        ax.set_yticks(middles[named], texts, size="small")
        # A letter is no wider than a name is high, so this many fit between two ticks.
        room = np.diff(middles[named]).min(initial=sizes.sum()) * MAX_NAMES / sizes.sum()
        upright = max(map(len, texts)) > room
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
