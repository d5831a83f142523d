"""Clusters by traits, in one picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..inspection._description_result import ClusterDescription
from ..utils._storage import Stored
from ..utils._validation import check_count
from ._axes import ACCENT, DARK, one_panel, require_pyplot
from ._names import LINE, as_text, check_names, shortened, turn_for, turned, width_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By default, each cluster shows as many traits as keep the picture to about a page.
ROWS_PER_PAGE = 40
# In inches: a cell that has room for its number.
WIDE_CELL = 0.5
# Beyond this many clusters, the cells are too narrow for numbers.
FEW_CLUSTERS = 15


class ClusterProfileDisplay(Stored):
    """The traits that set the clusters apart, with their effect in every cluster.

    Each cluster is a column and each trait a row. A blue cell means that the trait is higher or
    more common in the cluster than in the others, and an orange one that it is lower or rarer.
    Make one with :meth:`from_description`.

    Parameters
    ----------
    effects : array-like of shape (n_clusters, n_traits)
        From -1 to 1, as in a :class:`ClusterDescription`.
    traits : sequence of str of shape (n_traits,)
        The traits' names, as plain text.
    display_labels : sequence of str of shape (n_clusters,), default=None
        The clusters' names, as plain text. None numbers them.

    Attributes
    ----------
    image_ : matplotlib AxesImage
        The cells.
    texts_ : list of matplotlib Text
        The effects, written in their cells if there are at most 15 clusters.
    colorbar_ : matplotlib Colorbar
        The scale.
    ax_ : matplotlib Axes
        The Axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds it.

    See Also
    --------
    describe_clusters : What it draws.
    ClusterStabilityDisplay : How well each cluster comes back.

    Notes
    -----
    It computes nothing. A new figure grows with the clusters, the traits and their names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_stability import ClusterProfileDisplay, describe_clusters
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> display = ClusterProfileDisplay.from_description(describe_clusters(X, y))
    >>> display.image_.get_array().shape
    (4, 3)
    """

    def __init__(
        self,
        *,
        effects: ArrayLike,
        traits: Sequence[str],
        display_labels: Sequence[str] | None = None,
    ) -> None:
        self.effects = effects
        self.traits = traits
        self.display_labels = display_labels

    @classmethod
    def from_description(
        cls,
        description: ClusterDescription,
        *,
        n_features: int | None = None,
        display_labels: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> ClusterProfileDisplay:
        """Draw what :func:`describe_clusters` found.

        Parameters
        ----------
        description : ClusterDescription
            What `describe_clusters` returned.
        n_features : int, default=None
            How many of each cluster's strongest traits get a row. None takes as many as fit in
            40 rows, and at least one.
        display_labels : sequence of str of shape (n_clusters,), default=None
            Other names for the clusters, in the order of `description.clusters`.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterProfileDisplay
            The display, already drawn.
        """
        if not isinstance(description, ClusterDescription):
            kind = type(description).__name__
            raise TypeError(f"description must be a ClusterDescription; got {kind}.")
        labels = list(description.clusters["label"])
        clusters, named = description.features["cluster"], description.features["trait"]
        starts = np.r_[True, clusters[1:] != clusters[:-1]][: len(named)]
        ranks = np.arange(len(named)) - np.flatnonzero(starts)[np.cumsum(starts) - 1]
        if n_features is None:
            counts = range(2, ranks.max(initial=0) + 2)
            n_features = 1 + sum(len(set(named[ranks < n])) <= ROWS_PER_PAGE for n in counts)
        chosen = named[ranks < check_count(n_features, "n_features")]
        chosen = dict.fromkeys(chosen if len(chosen) else description.traits)
        if "versus" in description.clusters:
            pairs = zip(labels, description.clusters["versus"], strict=True)
            labels = [f"{label} vs {other}" for label, other in pairs]
        places = [place for name in chosen for place in np.flatnonzero(description.traits == name)]
        return cls(
            effects=description.effects[:, places],
            traits=description.traits[places].tolist(),
            display_labels=labels if display_labels is None else display_labels,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> ClusterProfileDisplay:
        """Draw the stored effects.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterProfileDisplay
            This display, with its artists stored.
        """
        require_pyplot()
        from matplotlib.colors import LinearSegmentedColormap

        effects = np.asarray(self.effects, dtype=float).T
        n_traits, k = effects.shape
        names = list(map(shortened, check_names(self.display_labels, k)))
        traits = list(map(shortened, self.traits))
        is_few = k <= FEW_CLUSTERS
        cell = max(WIDE_CELL if is_few else 1.1 * LINE, 2.5 / k)
        turn, below = turn_for(names, cell)
        height = max(n_traits * LINE * (1.5 if is_few else 1.1), 1.5) + below
        margin = max(width_of(traits), width_of(names) * np.cos(np.radians(turn)) - cell / 2)
        self.ax_ = ax = one_panel(ax, (k * cell + margin + 1.5, height + 1))
        self.figure_ = ax.figure

        colours = LinearSegmentedColormap.from_list("effect", [ACCENT, "white", DARK])
        self.image_ = ax.imshow(
            effects, colours, vmin=-1, vmax=1, aspect="auto", interpolation="nearest"
        )
        self.texts_ = [
            ax.text(
                x,
                y,
                f"{round(effect, 2) + 0:.2f}",
                color="white" if effect > 0.55 else "black",
                ha="center",
                va="center",
                size="small",
            )
            for (y, x), effect in np.ndenumerate(effects)
            if is_few
        ]
        ax.set_xticks(range(k), map(as_text, names), **turned(turn))
        ax.set_yticks(range(n_traits), map(as_text, traits), size="small")
        title = "What sets each cluster apart" if k > 1 else "One cluster: nothing sets it apart"
        ax.set(title=title, xlabel="Cluster")
        scale = ax.inset_axes((1 + 0.15 / (k * cell), 0, 0.15 / (k * cell), 1))
        self.colorbar_ = ax.figure.colorbar(self.image_, scale, ticks=[-1, 0, 1])
        self.colorbar_.set_ticklabels(["-1 lower", "0", "+1 higher"], size="small")
        return self
