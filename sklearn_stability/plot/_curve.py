"""The score that ranks the candidates, and the evidence that their clusters are separated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils._storage import Stored
from ..utils._typing import Array, Estimator, Table
from ._axes import (
    ACCENT,
    DARK,
    LIGHT,
    MID,
    Panels,
    Style,
    require_pyplot,
    set_caption,
    two_panels,
    write_across,
)
from ._fitted import CHOOSERS, find_fitted, has_choice, title_for
from ._names import as_text, inches
from ._positions import MAX_TICKS, Positions, place_candidates

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.container import ErrorbarContainer

# The colour, marker and dashes of each line. A search with more lines is drawn as points.
STYLES = (DARK, "o", "-"), ("#b5651d", "s", "--"), ("#2a8c74", "^", "-."), ("black", "D", ":")
# The share of the lower Axes that shows the instability.
SPLIT = 0.45
# In inches: a new figure gives each k this much, so that its markers stay apart.
STEP = 0.12


class StabilityCurveDisplay(Stored):
    """What decided a selector or a search: each candidate's score, valleys and instability.

    The top panel has the score that ranks the candidates, a vote from 0 to 1. The two below say
    whether a candidate's clusters are separated, as solid markers are: they need valleys between
    them, and each must come back from sample to sample. Make one with :meth:`from_estimator`.

    Parameters
    ----------
    results : dict of ndarray of shape (n_candidates,)
        The `results_` of a selector or a search.
    verdict : str
        Its `verdict_`.
    structure : str, default=None
        Its `structure_`.
    levels : sequence of int, default=()
        A selector's `levels_`.
    reason : str, default=""
        Plain text to put under the title, such as its `reason_`.
    has_choice : bool, default=True
        False if a search answered with one cluster, although none of its candidates has one.

    Attributes
    ----------
    score_, valley_ : list of matplotlib Line2D
        The score and the valley z-score. A search has a line for each setting of the parameters
        that are not on the axis. One cluster has neither value, and so no point.
    evidence_ : matplotlib ErrorbarContainer or None
        A selector's `evidence`: how much weaker than a k even the best finer one is.
    instability_ : matplotlib ErrorbarContainer
        The instability of all rows. Error bars are one standard error.
    worst_cluster_ : matplotlib Line2D or None
        A selector's instability of the worst cluster.
    choice_, runner_up_ : list of matplotlib Line2D
        A vertical line in each of `axes_`, or none if there is no such candidate.
    levels_ : list of matplotlib Line2D
        A vertical line in `ax_` for each of the other levels.
    ax_ : matplotlib Axes
        The top panel, of the score.
    axes_ : tuple of two matplotlib Axes
        The panels of the score and of the instability.
    valley_ax_ : matplotlib Axes
        The panel of the valleys, which covers the upper half of the second of `axes_`.
    figure_ : matplotlib Figure
        The figure that holds them.

    See Also
    --------
    ClusterTreeDisplay : How the clusters of one candidate split into those of the next.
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

    def __init__(
        self,
        *,
        results: Mapping[str, Array],
        verdict: str,
        structure: str | None = None,
        levels: Sequence[int] = (),
        reason: str = "",
        has_choice: bool = True,
    ) -> None:
        self.results = results
        self.verdict = verdict
        self.structure = structure
        self.levels = levels
        self.reason = reason
        self.has_choice = has_choice

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table = None,
        *,
        param_name: str | None = None,
        name: str | None = None,
        ax: Panels = None,
    ) -> StabilityCurveDisplay:
        """Draw the result of a fitted selector or search.

        Parameters
        ----------
        estimator : StabilityKSelector, StabilitySearch or Pipeline
            A fitted selector or search, or a pipeline or `GridSearchCV` that ends in one.
        X : array-like, default=None
            Ignored: the estimator holds all that is drawn.
        param_name : str, default=None
            For a search, the parameter on the x-axis. Naming a pipeline step, or "estimator" in
            a search without arguments, draws by clusterer. None takes a parameter that all
            candidates have: if possible a number, and the one with the most values.
        name : str, default=None
            Put before the title, as plain text.
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw. One Axes is split in two, and None makes a figure.

        Returns
        -------
        StabilityCurveDisplay
            The display, already drawn.
        """
        chooser = find_fitted(estimator, *CHOOSERS)
        return cls(
            results=chooser.results_,
            verdict=chooser.verdict_,
            structure=chooser.structure_,
            levels=getattr(chooser, "levels_", ()),
            has_choice=has_choice(chooser),
        ).plot(ax, param_name=param_name, name=name)

    def plot(
        self, ax: Panels = None, *, param_name: str | None = None, name: str | None = None
    ) -> StabilityCurveDisplay:
        """Draw the stored result.

        Parameters
        ----------
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw. One Axes is split in two, and None makes a figure.
        param_name : str, default=None
            For a search, the parameter on the x-axis, as in :meth:`from_estimator`.
        name : str, default=None
            Put before the title, as plain text.

        Returns
        -------
        StabilityCurveDisplay
            This display, with its artists stored.
        """
        table = {column: np.asarray(self.results[column]) for column in self.results}
        at = place_candidates(table, param_name)
        width = float(np.clip(1 + STEP * _n_steps(at), 7, 14))
        self.axes_ = upper, lower = two_panels(ax, (width, 6), stacked=True)
        self.ax_, self.figure_ = upper, upper.figure
        self.valley_ax_ = middle = _cover_upper_half(lower)
        title = title_for(table, self.verdict, self.structure, self.has_choice)
        set_caption(upper, title, self.reason, name)

        is_cut = table["k" if "k" in table else "n_clusters"] > 1
        for column in "score", "valley_z":
            table[column] = np.where(is_cut, table[column], np.nan)
        self._mark_choice(table, at)
        self._draw_scores(table, at)
        self._draw_valleys(table, at)
        self._draw_instability(table, at)
        for panel in upper, middle, lower:
            at.mark(panel)
        upper.tick_params(labelbottom=not at.slots)
        lower.set_xlabel(as_text(at.label))
        _legend_above(upper)
        _legend_above(middle)
        return self

    def _mark_choice(self, table: dict[str, Array], at: Positions) -> None:
        best, *others = np.argsort(table["rank"])
        is_none = self.verdict == "no_clusters"
        chosen = [best] * self.has_choice
        second = [] if "params" in table else others[:1]
        panels = *self.axes_, self.valley_ax_

        def lines(rows: list[int], label: str, **style: Any) -> list[Any]:
            drawn = [p.axvline(at.x[row], zorder=0.5, **style) for row in rows for p in panels]
            if drawn and drawn[0].get_visible():
                drawn[0].set_label(label)
            return drawn[: len(self.axes_)]

        self.choice_ = lines(chosen, "Choice", color=ACCENT, lw=7, alpha=0.7, solid_capstyle="butt")
        self.runner_up_ = lines(second, "Runner-up", color=MID, ls=":", visible=not is_none)
        others = [k for k in self.levels if k != at.x[best]]
        self.levels_ = [
            self.ax_.axvline(k, color=ACCENT, lw=3, alpha=0.4, zorder=0) for k in others
        ]
        for line in self.levels_[:1]:
            line.set_label(f"Next best: {', '.join(map(str, others))}")

    def _draw_scores(self, table: dict[str, Array], at: Positions) -> None:
        ax, scores = self.ax_, table["score"]
        self.score_ = _draw_lines(ax, at, scores, table["separated"])
        ax.set_ylabel("Score")
        if 1 < len(at.lines) <= len(STYLES):
            for line, name in zip(self.score_, at.lines, strict=True):
                line.set_label(as_text(name))
        is_fitted = ~np.isnan(table["instability"])
        if not at.is_count and len(scores) <= 3 * MAX_TICKS and len(at.lines) <= 2:
            ax.plot([], [], "k", ls="", marker="$2$", label="Number of clusters")
            # The numbers of two lines go to different sides, in case their points meet.
            sides = ["center"] if len(at.lines) == 1 else ["right", "left"]
            for line, rows, side in zip(self.score_, at.lines.values(), sides, strict=True):
                style: Style = {
                    "ha": side,
                    "color": line.get_color(),
                    "textcoords": "offset points",
                }
                for row in rows[is_fitted[rows]]:
                    point = at.x[row], np.nan_to_num(scores[row])
                    ax.annotate(f" {table['n_clusters'][row]} ", point, (0, 6), size=8, **style)
        failed = at.x[~is_fitted]
        if len(failed):
            ax.plot(failed, np.zeros(len(failed)), "kx", clip_on=False, label="Not fitted")
        top = np.nanmax(scores, initial=1)
        ax.set(ylim=(0, (1.1 if at.is_count else 1.2) * top), yticks=[0, top / 2, top])
        if self.verdict == "no_clusters":
            for line in self.score_:
                line.set_alpha(0.35)
            has_cuts = len(scores) > 1 or "params" in table
            remark = (
                "Noise has a best score too" if has_cuts else "One cluster is the only candidate"
            )
            write_across(ax, remark, 0.12)

    def _draw_valleys(self, table: dict[str, Array], at: Positions) -> None:
        ax, z, is_separated = self.valley_ax_, table["valley_z"], table["separated"]
        self.valley_ = _draw_lines(ax, at, z, is_separated)
        ax.set_ylabel("Valley z")
        self.evidence_: ErrorbarContainer | None = None
        if "k" in table:
            k, y, error = (table[name][table["k"] > 1] for name in ("k", "evidence", "evidence_se"))
            style: Style = {"color": MID, "alpha": 0.45, "lw": 0.7, "zorder": 1}
            self.evidence_ = ax.errorbar(k, y, error, label="Evidence" * (len(z) > 1), **style)
        if np.isnan(z).all():
            ax.set_yticks([])
            write_across(ax, "No valleys were measured")
            return
        ax.plot([], [], "o", color=DARK, ms=5, label="Separated")
        low, high = ax.get_ylim()
        ax.set_ylim(min(low - 0.3, 0), max(high, 3))
        ax.axhline(0, color=LIGHT, lw=1, zorder=0)

    def _draw_instability(self, table: dict[str, Array], at: Positions) -> None:
        ax, size, room = self.axes_[1], _marker_size(self.ax_, at), SPLIT
        curve = at.x, table["instability"], table["instability_se"]
        self.worst_cluster_ = None
        if "k" in table:
            self.instability_ = ax.errorbar(
                *curve, fmt=".-", color=DARK, lw=1, ms=size, label="All rows"
            )
            worst = table["worst_cluster_instability"]
            (self.worst_cluster_,) = ax.plot(
                at.x, worst, "s--", lw=1, color=MID, ms=0.8 * size, label="Worst cluster"
            )
            room -= _strip_legend(ax, SPLIT)
        else:
            self.instability_ = ax.errorbar(*curve, fmt="none", color=DARK, lw=1)
            _draw_lines(ax, at, table["instability"], table["separated"])
        ax.set(ylim=(-0.1, 1.25 / room - 0.1), yticks=[0, 0.5, 1])
        ax.set_ylabel("Instability", y=SPLIT / 2)


def _draw_lines(ax: Axes, at: Positions, y: Array, is_solid: Array) -> list[Any]:
    """A line through each family of candidates, with solid markers on some."""
    drawn, is_few = [], len(at.lines) <= len(STYLES)
    for number, rows in enumerate(at.lines.values()):
        colour, marker, dashes = STYLES[number * is_few]
        style: Style = {"color": colour, "marker": marker, "ms": _marker_size(ax, at)}
        dashes = dashes if is_few and not at.slots else ""
        drawn += ax.plot(at.x[rows], y[rows], ls=dashes, lw=1.2, mfc="white", **style)
        solid = rows[is_solid[rows]]
        ax.plot(at.x[solid], y[solid], ls="", zorder=3, **style)
    return drawn


def _n_steps(at: Positions) -> float:
    """How many markers must fit side by side."""
    return float(np.ptp(at.x)) + 1 if at.is_count else len(np.unique(at.x))


def _marker_size(ax: Axes, at: Positions) -> float:
    return float(np.clip(0.65 * 72 * inches(ax)[0] / _n_steps(at), 2, 5.5))


def _cover_upper_half(ax: Axes) -> Axes:
    """A third panel within the second, since callers give and get a pair of Axes."""
    earlier = ax.findobj(lambda artist: artist.get_label() == "valleys")
    panel = earlier[0] if earlier else ax.inset_axes((0, SPLIT, 1, 1 - SPLIT), sharex=ax)
    assert isinstance(panel, require_pyplot().Axes)
    panel.set_label("valleys")
    panel.tick_params(labelbottom=False)
    return panel


def _strip_legend(ax: Axes, top: float = 1) -> float:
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


def _legend_above(ax: Axes) -> None:
    """Draw the legend, and raise the upper limit to make room for it."""
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / (1 - _strip_legend(ax)))
