"""Raw and scaled instability against the sample size."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..resampling._families import fitter_for
from ..resampling._instability import instability_curve
from ..resampling.limit._limit import SUPPORTED, asymptotic_instability
from ..selection._selector import StabilityKSelector
from ..utils._pipelines import last_step, steps_of, with_last_step
from ..utils._storage import Stored
from ..utils._typing import Array, Estimator, Seed, Table
from ..utils._warnings import warn
from ._axes import ACCENT, DARK, MID, Panels, require_pyplot, two_panels
from ._names import as_text

# The default sizes halve from half of the rows, or from the largest, down to the smallest.
N_SIZES, LARGEST_SIZE, SMALLEST_SIZE = 5, 8000, 20
# A line of a name this long keeps the legend within its panel.
NAME_WIDTH = 28
# Curves that share their panels take these in turn.
STYLES = ((DARK, "o"), (ACCENT, "s"), (MID, "^"), ("#3fa58a", "D"))


class InstabilityScalingDisplay(Stored):
    """Raw and scaled instability against the sample size, with the limit from one fit.

    If the best clustering is unique, the raw curve falls like one over the root of the sample
    size, and the scaled one levels off at the dashed limit. Make one with :meth:`from_estimator`,
    or from the result of `instability_curve` as ``InstabilityScalingDisplay(**curve)``.

    Parameters
    ----------
    sample_size : array-like of shape (n_sizes,)
        The rows in each fit.
    instability : array-like of shape (n_sizes,)
        The mean switched mass.
    instability_se : array-like of shape (n_sizes,)
        Its standard error.
    scaled_instability : array-like of shape (n_sizes,)
        The mean switched mass, scaled by the root of the sample size.
    limit : float, default=None
        The value of `asymptotic_instability`. None draws no line.

    Attributes
    ----------
    instability_, scaled_instability_ : matplotlib ErrorbarContainer
        The two curves, with bars of one standard error.
    limit_line_ : matplotlib Line2D or None
        The limit, in the scaled panel.
    ax_ : matplotlib Axes
        The left panel, of raw instability. It is logarithmic unless a value is 0.
    axes_ : tuple of two matplotlib Axes
        Both panels. Pass them as `ax` to add another model.
    figure_ : matplotlib Figure
        The figure that holds them.

    See Also
    --------
    instability_curve : The resampled values.
    asymptotic_instability : The limit.

    Notes
    -----
    :meth:`from_estimator` costs `n_resamples` fits for each size.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_stability import BregmanKMeans, InstabilityScalingDisplay
    >>> X = np.linspace(0, 1, 10_000).reshape(-1, 1)
    >>> model = BregmanKMeans(2, random_state=0).fit(X)
    >>> display = InstabilityScalingDisplay.from_estimator(model, X, random_state=0)
    >>> round(display.limit, 2)
    0.33
    """

    def __init__(
        self,
        *,
        sample_size: ArrayLike,
        instability: ArrayLike,
        instability_se: ArrayLike,
        scaled_instability: ArrayLike,
        limit: float | None = None,
    ) -> None:
        self.sample_size = sample_size
        self.instability = instability
        self.instability_se = instability_se
        self.scaled_instability = scaled_instability
        self.limit = limit

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table,
        *,
        sample_sizes: Sequence[int | float] | Array | None = None,
        n_resamples: int = 20,
        sampling: str = "subsample",
        groups: ArrayLike | None = None,
        params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        name: str | None = None,
        ax: Panels = None,
    ) -> InstabilityScalingDisplay:
        """Resample a clusterer at several sizes, and draw the result.

        The limit is drawn for the estimators that `asymptotic_instability` takes, unless `groups`
        or `params` is given, since it assumes independent rows of equal weight.

        Parameters
        ----------
        estimator : clusterer or Pipeline
            Fitted on X; if it is not fitted, a clone is. A fitted `StabilityKSelector` stands for
            its chosen model.
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to resample.
        sample_sizes : sequence of int or float, of shape (n_sizes,), default=None
            The rows per fit, or their shares. None is up to five sizes, each twice the last,
            ending at half of the rows or at 8,000.
        n_resamples : int, default=20
            The fits at each size.
        sampling : {"subsample", "disjoint", "bootstrap"}, default="subsample"
            As in `instability_curve`.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are drawn together.
        params : dict, default=None
            Passed to the estimator's `fit`.
        n_jobs : int, default=None
            The joblib workers.
        random_state : int, RandomState instance or None, default=None
            Seeds the samples and their fits.
        name : str, default=None
            The model's name in the legend, as plain text.
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw. One Axes is split in two, and None makes a figure.

        Returns
        -------
        InstabilityScalingDisplay
            The display, already drawn.
        """
        require_pyplot()  # before the fits, which may take long
        curve = instability_curve(
            _chosen_model(estimator, for_refitting=True),
            X,
            sample_sizes=_default_sizes(X) if sample_sizes is None else sample_sizes,
            n_resamples=n_resamples,
            sampling=sampling,
            groups=groups,
            params=params,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        limit = None
        if groups is None and not params:
            limit = _limit_if_known(_chosen_model(estimator, for_refitting=False), X)
        return cls(**curve, limit=limit).plot(ax, name=name)

    def plot(self, ax: Panels = None, *, name: str | None = None) -> InstabilityScalingDisplay:
        """Draw the stored curves.

        Parameters
        ----------
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw. One Axes is split in two, and None makes a figure.
        name : str, default=None
            The model's name in the legend, as plain text.

        Returns
        -------
        InstabilityScalingDisplay
            This display, with its artists stored.
        """
        self.axes_ = left, right = two_panels(ax, (9, 3.8), stacked=False)
        self.ax_, self.figure_ = left, left.figure
        columns = self.sample_size, self.instability, self.instability_se, self.scaled_instability
        sizes, raw, error, scaled = np.array(columns)[:, np.argsort(self.sample_size)]
        scaled_error = error * np.divide(scaled, raw, out=np.zeros_like(raw), where=raw > 0)
        colour, marker = STYLES[len(right.containers) % len(STYLES)]
        # The name goes last, because a legend leaves out a label that starts with an underscore.
        suffix = "" if name is None else f", {as_text(textwrap.fill(str(name), NAME_WIDTH))}"

        self.instability_ = left.errorbar(sizes, raw, error, color=colour, marker=marker)
        self.scaled_instability_ = right.errorbar(
            sizes, scaled, scaled_error, color=colour, marker=marker, label=f"Resampled{suffix}"
        )
        self.limit_line_ = None
        if self.limit is not None:
            self.limit_line_ = right.axhline(
                self.limit, color=colour, ls="--", lw=1, label=f"Limit from one fit{suffix}"
            )
        all_positive = all(np.min(curve[0].get_ydata()) > 0 for curve in left.containers)
        left.set(title="Raw", ylabel="Switched mass", yscale="log" if all_positive else "linear")
        right.set(title="Scaled", ylabel=r"$\sqrt{m}\ \times$ switched mass")
        # Room above the curves for the legend.
        right.set_ylim(0, 1.5 * max(right.dataLim.y1, self.limit or 0) or 1)
        for panel in self.axes_:
            panel.set(xscale="log", xlabel="Rows in each fit, m")
            ticks = sizes[:: -(-len(sizes) // 6)]
            panel.set_xticks(ticks, [f"{size:,.0f}" for size in ticks])
            panel.set_xticks([], minor=True)
        right.legend(fontsize="small")
        return self


def _default_sizes(X: Table) -> list[int]:
    largest = min((X.shape[0] if hasattr(X, "shape") else len(X)) // 2, LARGEST_SIZE)
    smaller = [largest >> halvings for halvings in range(N_SIZES - 1, 0, -1)]
    return [size for size in smaller if size >= SMALLEST_SIZE] + [largest]


def _chosen_model(estimator: Estimator, *, for_refitting: bool) -> Estimator:
    """The estimator, with a selector at its end replaced by the model that it chose."""
    prefix, selector = steps_of(estimator)[-1]
    if not isinstance(selector, StabilityKSelector):
        return estimator
    check_is_fitted(selector)
    model = selector.best_estimator_
    if for_refitting:
        model = fitter_for(selector.estimator).from_scratch(model)
    return with_last_step(estimator, model) if prefix else model


def _limit_if_known(model: Estimator, X: Table) -> float | None:
    if not isinstance(last_step(model), SUPPORTED):
        return None
    try:
        with suppress(NotFittedError):
            return asymptotic_instability(model, X)
        return asymptotic_instability(clone(model).fit(X), X)
    except ValueError as error:
        warn(f"The limit is not drawn. {error}")
        return None
