"""The Laplacian's smallest eigenvalues, and the gap after the last one used."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..cluster.spectral._clustering import NormalizedSpectralClustering
from ..utils._storage import Stored
from ..utils._typing import Array, Estimator, Table
from ..utils._validation import check_count
from ..utils._warnings import held_warnings, warn
from ._axes import ACCENT, DARK, LIGHT, MID, one_panel, require_pyplot
from ._fitted import find_fitted
from ._names import as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EXTRA_EIGENVALUES = 8
# Degrees this many times the largest eigenvalue would flatten the plot, so it leaves them out.
FAR_DEGREES = 3


class SpectrumDisplay(Stored):
    """The smallest eigenvalues of a graph's Laplacian, with the gap after those in use.

    A wide gap shows that the graph falls into `n_clusters` parts. For the unnormalized Laplacian
    the range of the degrees is shaded: an eigenvalue that reaches it has a useless eigenvector.
    Make one with :meth:`from_estimator`.

    Parameters
    ----------
    eigenvalues : array-like of shape (n_eigenvalues,)
        The eigenvalues, ascending.
    n_clusters : int
        How many of them the clustering uses.
    degree_range : tuple of two floats, default=None
        The smallest and the largest degree. None shades nothing.

    Attributes
    ----------
    used_, unused_ : matplotlib Line2D
        The first `n_clusters` eigenvalues, and the rest.
    gap_ : matplotlib Patch or None
        The band between them, if there is an unused eigenvalue.
    degree_band_ : matplotlib Patch or None
        The range of the degrees.
    ax_ : matplotlib Axes
        The Axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds it.

    See Also
    --------
    spectral_convergence : How the eigenvalues settle as the sample grows.

    Notes
    -----
    :meth:`from_estimator` solves the fitted graph once more, unless the estimator's
    `n_components` already covers the eigenvalues to draw.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn_stability import NormalizedSpectralClustering, SpectrumDisplay
    >>> X, _ = make_moons(300, noise=0.07, random_state=0)
    >>> model = NormalizedSpectralClustering(2, random_state=0).fit(X)
    >>> SpectrumDisplay.from_estimator(model).eigenvalues.shape
    (10,)
    """

    def __init__(
        self,
        *,
        eigenvalues: ArrayLike,
        n_clusters: int,
        degree_range: tuple[float, float] | None = None,
    ) -> None:
        self.eigenvalues = eigenvalues
        self.n_clusters = n_clusters
        self.degree_range = degree_range

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table = None,
        *,
        n_eigenvalues: int | None = None,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> SpectrumDisplay:
        """Draw the spectrum of a fitted graph.

        Parameters
        ----------
        estimator : NormalizedSpectralClustering or Pipeline
            A fitted estimator, or a pipeline, selector or search that ends in one.
        X : array-like, default=None
            Ignored: the estimator holds its graph.
        n_eigenvalues : int, default=None
            How many to draw. None is all of `eigenvalues_` if they reach past `n_clusters`, and
            otherwise 8 more than `n_clusters`.
        name : str, default=None
            Put before the title, as plain text.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        SpectrumDisplay
            The display, already drawn.

        Warns
        -----
        UserWarning
            If `affinity_matrix_` does not give the fitted eigenvalues, as after a fit with
            landmarks or `sample_weight`. Only `eigenvalues_` is drawn then.
        """
        require_pyplot()
        model = find_fitted(estimator, NormalizedSpectralClustering)
        eigenvalues, k = model.eigenvalues_, model.n_clusters
        if n_eigenvalues is None:
            n_eigenvalues = len(eigenvalues) if len(eigenvalues) > k else k + EXTRA_EIGENVALUES
        check_count(n_eigenvalues, "n_eigenvalues")
        if n_eigenvalues > len(eigenvalues):
            eigenvalues = _longer_spectrum(model, n_eigenvalues)
        degree_range = None
        if model.laplacian == "unnormalized" and not _has_landmarks(model):
            degree_range = float(model.degrees_.min()), float(model.degrees_.max())
        display = cls(
            eigenvalues=eigenvalues[:n_eigenvalues], n_clusters=k, degree_range=degree_range
        )
        return display.plot(ax, name=name)

    def plot(self, ax: Axes | None = None, *, name: str | None = None) -> SpectrumDisplay:
        """Draw the stored spectrum.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.
        name : str, default=None
            Put before the title, as plain text.

        Returns
        -------
        SpectrumDisplay
            This display, with its artists stored.
        """
        self.ax_ = ax = one_panel(ax, (7, 4))
        self.figure_ = ax.figure
        values, k = np.asarray(self.eigenvalues), self.n_clusters
        order, size = np.arange(1, len(values) + 1), 6 if len(values) <= 25 else 4
        (self.used_,) = ax.plot(order[:k], values[:k], "o", color=DARK, ms=size, label="Used")
        (self.unused_,) = ax.plot(order[k:], values[k:], "o", color=DARK, mfc="white", ms=size)
        self.gap_ = self.degree_band_ = None
        title, top = "Spectrum", values.max()
        if len(values) > k:
            self.unused_.set_label("Not used")
            self.gap_ = ax.axhspan(values[k - 1], values[k], color=ACCENT, alpha=0.4, label="Gap")
            title = f"Gap of {values[k] - values[k - 1]:.2g} after eigenvalue {k}"
        if self.degree_range is not None:
            low, high = self.degree_range
            label = f"Degrees, {low:.3g} to {high:.3g}"
            if low <= FAR_DEGREES * top:
                top = max(top, low)
            else:
                label += " (above the plot)"
            self.degree_band_ = ax.axhspan(
                low, high, fc=LIGHT, ec=MID, hatch="/", alpha=0.6, zorder=0, label=label
            )
        top = top if top > 0 else 1
        ax.set(
            title=title if name is None else f"{as_text(name)}\n{title}",
            xlabel="Position in the spectrum",
            ylabel="Eigenvalue",
            xlim=(0.4, len(values) + 0.6),
            ylim=(-0.05 * top, 1.2 * top),
        )
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        ax.legend(fontsize="small")
        return self


def _has_landmarks(model: NormalizedSpectralClustering) -> bool:
    n_rows, n_columns = model.affinity_matrix_.shape
    return n_rows != n_columns or model.n_landmarks not in ("auto", None)


def _longer_spectrum(model: NormalizedSpectralClustering, count: int) -> Array:
    """Solve the fitted graph for `count` eigenvalues, if that reproduces the fitted ones."""
    fitted = model.eigenvalues_
    if not _has_landmarks(model):
        solver = NormalizedSpectralClustering(
            1, affinity="precomputed", laplacian=model.laplacian, n_components=count, random_state=0
        )
        with held_warnings():  # the user's own fit has already warned about this graph
            values = solver.fit(model.affinity_matrix_).eigenvalues_
        again, further = np.split(values, [len(fitted)])
        if len(again) == len(fitted) and np.allclose(again, fitted, 1e-3, 1e-4 * values.max()):
            return np.concatenate([fitted, further])
    warn(
        f"Only the {len(fitted)} fitted eigenvalues are drawn: with landmarks or sample_weight, "
        f"affinity_matrix_ does not give the rest. Fit with n_components={count} to see them."
    )
    return fitted
