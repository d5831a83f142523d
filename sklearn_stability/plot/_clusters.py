"""Stability by cluster and by row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..selection._wording import cluster_names
from ..significance._assessment_result import ClusterAssessment
from ..utils._labels import encode_clusters
from ..utils._storage import Stored
from ..utils._typing import Array, Estimator, Table
from ._axes import ACCENT, DARK, LIGHT, MID, one_panel, require_pyplot, set_caption
from ._fitted import CHOOSERS, find_fitted, finding_of, title_of
from ._names import LINE, as_text, check_names, inches, shortened, turn_for, turned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Rows are counted at this many levels of stability, so that a million draw as fast as a hundred.
N_LEVELS = 100
# Beyond this many clusters, their names take one line and lose the sizes.
FEW_CLUSTERS = 12


class ClusterStabilityDisplay(Stored):
    """The stability of each cluster and of its rows, with the doubtful ones marked.

    Each cluster has a bar. Over it, a dot stands for the rows of one stability, and grows with
    their number. Doubtful clusters are hatched and doubtful rows are solid. Make one with
    :meth:`from_estimator` or :meth:`from_assessment`.

    Parameters
    ----------
    cluster_stability : array-like of shape (n_clusters,)
        The `cluster_stability_` of a selector or a search.
    sample_stability : array-like of shape (n_samples,)
        Its `sample_stability_`.
    labels : array-like of shape (n_samples,)
        Its `labels_`. Rows labelled -1 are noise, and are not drawn.
    display_labels : sequence of str of shape (n_clusters,), default=None
        The clusters' names, as plain text. None numbers them.
    note : str, default=""
        Plain text to put under the title.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        One bar for each cluster.
    firm_rows_, doubtful_rows_ : matplotlib PathCollection
        The dots at or above the threshold, and below it.
    threshold_line_ : matplotlib Line2D
        The threshold.
    ax_ : matplotlib Axes
        The Axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds it.

    See Also
    --------
    StabilityCurveDisplay : What decided among the candidates.
    ConsensusDisplay : Which rows fall together.

    Notes
    -----
    It fits nothing, sorts the rows once, and draws at most 101 dots for each cluster.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import ClusterStabilityDisplay, StabilityKSelector
    >>> X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)
    >>> display = ClusterStabilityDisplay.from_estimator(StabilityKSelector(random_state=0).fit(X))
    >>> display.ax_.get_title()
    '0 of 3 clusters and 0 of 300 rows are doubtful'
    """

    def __init__(
        self,
        *,
        cluster_stability: ArrayLike,
        sample_stability: ArrayLike,
        labels: ArrayLike,
        display_labels: Sequence[str] | None = None,
        note: str = "",
    ) -> None:
        self.cluster_stability = cluster_stability
        self.sample_stability = sample_stability
        self.labels = labels
        self.display_labels = display_labels
        self.note = note

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table = None,
        *,
        display_labels: Sequence[str] | None = None,
        threshold: float = 0.8,
        ax: Axes | None = None,
    ) -> ClusterStabilityDisplay:
        """Draw the clustering that a fitted selector or search chose.

        Parameters
        ----------
        estimator : StabilityKSelector, StabilitySearch, Pipeline or ClusterAssessment
            A fitted selector or search, or a pipeline or `GridSearchCV` that ends in one. An
            assessment is passed on to :meth:`from_assessment`.
        X : array-like, default=None
            Ignored: the rows drawn are those that the estimator was fitted on.
        display_labels : sequence of str of shape (n_clusters,), default=None
            The clusters' names, as plain text. None numbers them.
        threshold : float, default=0.8
            A cluster or row of lower stability is marked as doubtful.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterStabilityDisplay
            The display, already drawn.
        """
        if isinstance(estimator, ClusterAssessment):
            return cls.from_assessment(
                estimator, display_labels=display_labels, threshold=threshold, ax=ax
            )
        chooser = find_fitted(estimator, *CHOOSERS)
        remark = " One cluster is always stable." * (chooser.n_clusters_ == 1)
        names = list(map(str, cluster_names(chooser))) if display_labels is None else display_labels
        return cls(
            cluster_stability=chooser.cluster_stability_,
            sample_stability=chooser.sample_stability_,
            labels=encode_clusters(chooser.labels_),
            display_labels=names,
            note=f"{title_of(chooser)}.{remark}",
        ).plot(ax, threshold=threshold)

    @classmethod
    def from_assessment(
        cls,
        assessment: ClusterAssessment,
        *,
        display_labels: Sequence[str] | None = None,
        threshold: float = 0.8,
        ax: Axes | None = None,
    ) -> ClusterStabilityDisplay:
        """Draw the clusters that :func:`assess_clustering` judged, under their own names.

        "A ≈ B" means that no deep valley parts A from B, its nearest cluster.

        Parameters
        ----------
        assessment : ClusterAssessment
            What `assess_clustering` returned.
        display_labels : sequence of str of shape (n_clusters,), default=None
            Other names for the clusters, in the order of `assessment.clusters`.
        threshold : float, default=0.8
            A cluster or row of lower stability is marked as doubtful.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterStabilityDisplay
            The display, already drawn.
        """
        note = finding_of(assessment)
        clusters, own = assessment.clusters, list(assessment.clusters["label"])
        names = check_names(own if display_labels is None else display_labels, len(own))
        nearest = [names[own.index(label)] for label in clusters["nearest"]]
        if not clusters["is_separated"].all():
            note += " The sign ≈ names a neighbour with no deep valley in between."
        return cls(
            cluster_stability=clusters["stability"],
            sample_stability=assessment.sample_stability,
            labels=assessment.cluster_index,
            display_labels=[
                name if is_parted else f"{name}\n≈ {other}"
                for name, other, is_parted in zip(
                    names, nearest, clusters["is_separated"], strict=True
                )
            ],
            note=note,
        ).plot(ax, threshold=threshold)

    def plot(self, ax: Axes | None = None, *, threshold: float = 0.8) -> ClusterStabilityDisplay:
        """Draw the stored stabilities.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.
        threshold : float, default=0.8
            A cluster or row of lower stability is marked as doubtful.

        Returns
        -------
        ClusterStabilityDisplay
            This display, with its artists stored.
        """
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be between 0 and 1; got {threshold!r}.")
        heights, labels = np.asarray(self.cluster_stability), np.asarray(self.labels)
        labels, rows = labels[labels >= 0], np.asarray(self.sample_stability)[labels >= 0]
        k = len(heights)
        names = self._tick_labels(np.bincount(labels, minlength=k))
        width = float(np.clip(1 + 0.7 * k, 7, 10)) if k <= FEW_CLUSTERS else max(1 + LINE * k, 9)
        self.ax_ = ax = one_panel(ax, (width, 4.2 + turn_for(names, 0.775 * width / (k + 0.4))[1]))
        self.figure_ = ax.figure

        self.bars_ = ax.bar(range(k), heights, 0.7, color=LIGHT, edgecolor=MID, lw=0.6)
        for cluster in np.flatnonzero(heights < threshold):
            self.bars_[cluster].set(facecolor=ACCENT, hatch="//")
        self.threshold_line_ = ax.axhline(threshold, color=MID, ls="--", lw=1)
        doubtful, largest_area = rows < threshold, 300 if k <= FEW_CLUSTERS else 90
        dots = [_count_levels(labels[part], rows[part]) for part in (~doubtful, doubtful)]
        most = max(counts.max(initial=1) for _, _, counts in dots)
        self.firm_rows_, self.doubtful_rows_ = (
            ax.scatter(x, y, 8 + largest_area * np.sqrt((n - 1) / most), fc=fill, ec=DARK, zorder=3)
            for (x, y, n), fill in zip(dots, ("white", DARK), strict=True)
        )

        turn = turn_for(names, inches(ax)[0] / (k + 0.4))[0]
        ax.set_xticks(range(k), map(as_text, names), **turned(turn))
        title = (
            f"{np.sum(heights < threshold)} of {k} cluster{'s' * (k != 1)} and "
            f"{doubtful.sum():,} of {len(rows):,} rows are doubtful"
        )
        set_caption(ax, title, self.note)
        ax.set(
            xlabel="Cluster" if k > FEW_CLUSTERS else "Cluster (rows)",
            ylabel="Stability",
            xlim=(-1, 1) if k == 1 else (-0.7, k - 0.3),
            ylim=(-0.03, 1.25),
            yticks=np.linspace(0, 1, 6),
        )
        self._draw_legend()
        return self

    def _tick_labels(self, sizes: Array) -> list[str]:
        names = check_names(self.display_labels, len(sizes))
        lines = [list(map(shortened, name.split("\n"))) for name in names]
        if len(sizes) > FEW_CLUSTERS:
            return list(map(" ".join, lines))
        return ["\n".join([*own, f"({size:,})"]) for own, size in zip(lines, sizes, strict=True)]

    def _draw_legend(self) -> None:
        plt = require_pyplot()
        handles = {
            "Cluster": plt.Rectangle((0, 0), 1, 1, fc=LIGHT, ec=MID),
            "Doubtful": plt.Rectangle((0, 0), 1, 1, fc=ACCENT, ec=MID, hatch="//"),
            "Rows": plt.Line2D([], [], ls="", marker="o", color=DARK, mfc="white"),
            "Doubtful rows": plt.Line2D([], [], ls="", marker="o", color=DARK),
        }
        self.ax_.legend(
            handles.values(),
            handles.keys(),
            loc="upper center",
            ncols=4,
            fontsize="small",
            frameon=False,
            columnspacing=1,
            handletextpad=0.4,
        )


def _count_levels(labels: Array, stability: Array) -> tuple[Array, Array, Array]:
    """The cluster, the stability and the number of rows of each dot."""
    cells = labels.astype(np.intp) * (N_LEVELS + 1) + np.rint(stability * N_LEVELS).astype(np.intp)
    cells, counts = np.unique(cells, return_counts=True)
    clusters, levels = np.divmod(cells, N_LEVELS + 1)
    return clusters, levels / N_LEVELS, counts
