"""Evidence and instability against k."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._selection._selector import StabilityKSelector
from .._typing import Array, Estimator, Table
from ._axes import ACCENT, DARK, MID, Panels, as_text, two_panels
from ._estimators import find_fitted

VERDICTS = {
    "clusters": "Clusters found",
    "no_clusters": "No clusters found",
    "ambiguous": "Ambiguous",
    "range_too_small": "More clusters than the candidates",
}
MAX_TICKS = 16


class StabilityCurveDisplay:
    """Evidence and instability against k, with the choice, the runner-up and the verdict.

    Make one with :meth:`from_estimator`. Error bars are one standard error.

    Parameters
    ----------
    results : dict of ndarray of shape (n_candidates,)
        The `results_` of a selector.
    verdict : str
        Its `verdict_`.

    Attributes
    ----------
    evidence_, instability_ : matplotlib ErrorbarContainer
        The two curves. The first has no point at k = 1, where evidence is not defined.
    worst_cluster_ : matplotlib Line2D
        The instability of the worst cluster.
    choice_, runner_up_ : list of matplotlib Line2D
        A vertical line in each panel. With one candidate, `runner_up_` is empty.
    ax_ : matplotlib Axes
        The upper panel, of evidence.
    axes_ : tuple of two matplotlib Axes
        Both panels.
    figure_ : matplotlib Figure
        The figure that holds them.

    See Also
    --------
    ClusterStabilityDisplay : The chosen clustering, by cluster and by row.

    Notes
    -----
    It fits nothing, and its cost does not depend on the number of rows.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import StabilityCurveDisplay, StabilityKSelector
    >>> X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)
    >>> display = StabilityCurveDisplay.from_estimator(StabilityKSelector(random_state=0).fit(X))
    >>> display.ax_.get_title()
    'Clusters found: k = 3'
    """

    def __init__(self, *, results: Mapping[str, Array], verdict: str) -> None:
        self.results = results
        self.verdict = verdict

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table = None,
        *,
        name: str | None = None,
        ax: Panels = None,
    ) -> StabilityCurveDisplay:
        """Draw the result of a fitted selector.

        Parameters
        ----------
        estimator : StabilityKSelector or Pipeline
            A fitted selector, or a pipeline or fitted search that ends in one.
        X : array-like, default=None
            Ignored: the selector holds all that is drawn.
        name : str, default=None
            Put before the title, as plain text.
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw. One Axes is split in two, and None makes a figure.

        Returns
        -------
        StabilityCurveDisplay
            The display, already drawn.
        """
        selector = find_fitted(estimator, StabilityKSelector)
        return cls(results=selector.results_, verdict=selector.verdict_).plot(ax, name=name)

    def plot(self, ax: Panels = None, *, name: str | None = None) -> StabilityCurveDisplay:
        """Draw the stored result.

        Parameters
        ----------
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw. One Axes is split in two, and None makes a figure.
        name : str, default=None
            Put before the title, as plain text.

        Returns
        -------
        StabilityCurveDisplay
            This display, with its artists stored.
        """
        self.axes_ = upper, lower = two_panels(ax, (7, 5), stacked=True)
        self.ax_, self.figure_ = upper, upper.figure
        self._draw_curves()

        k = np.asarray(self.results["k"])
        choice, *others = k[np.argsort(self.results["rank"])]
        self.choice_ = [
            panel.axvline(choice, color=ACCENT, lw=7, alpha=0.6, zorder=0, label="Choice")
            for panel in self.axes_
        ]
        self.runner_up_ = [
            panel.axvline(second, color=MID, ls=":", zorder=0, label=f"Runner-up: k = {second}")
            for second in others[:1]
            for panel in self.axes_
        ]
        prefix = "" if name is None else f"{as_text(name)}\n"
        upper.set(title=f"{prefix}{VERDICTS[self.verdict]}: k = {choice}", ylabel="Evidence")
        lower.set(xlabel="Number of clusters, k", ylabel="Instability")
        for panel in self.axes_:
            panel.set_xlim(k.min() - 0.5, k.max() + 0.5)
            if len(k) <= MAX_TICKS and np.ptp(k) <= 2 * MAX_TICKS:
                panel.set_xticks(k)
            else:
                panel.locator_params(axis="x", integer=True)
        # Each legend is one row, in room left for it above the curves.
        bottom, top = upper.get_ylim()
        upper.set_ylim(bottom, top + 0.25 * (top - bottom))
        lower.set(ylim=(-0.05, 1.35), yticks=[0, 0.5, 1])
        style: dict[str, Any] = {
            "loc": "upper right",
            "ncols": 2,
            "fontsize": "small",
            "columnspacing": 1,
        }
        upper.legend(handles=self.choice_[:1] + self.runner_up_[:1], **style)
        lower.legend(handles=[self.instability_, self.worst_cluster_], **style)
        return self

    def _draw_curves(self) -> None:
        upper, lower = self.axes_
        table = {column: np.asarray(self.results[column]) for column in self.results}
        k, several = table["k"], table["k"] > 1
        size = 5 if len(k) <= MAX_TICKS else 3
        upper.axhline(0, color=MID, lw=0.6, zorder=0)
        self.evidence_ = upper.errorbar(
            k[several],
            table["evidence"][several],
            table["evidence_se"][several],
            fmt="o-",
            color=DARK,
            ms=size,
            elinewidth=0.8,
        )
        self.instability_ = lower.errorbar(
            k,
            table["instability"],
            table["instability_se"],
            fmt="o-",
            color=DARK,
            ms=size,
            elinewidth=0.8,
            label="All rows",
        )
        worst = table["worst_cluster_instability"]
        (self.worst_cluster_,) = lower.plot(
            k, worst, "s--", color=MID, mfc="white", ms=size, lw=1, label="Worst cluster"
        )
