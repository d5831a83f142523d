"""How the rows flow between the clusters of one candidate and those of the next."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..significance._assessment_result import ClusterAssessment
from ..utils._labels import encode_clusters, named_columns, read_labels
from ..utils._storage import Stored
from ..utils._typing import Array, Estimator, Table
from ._axes import ACCENT, DARK, Style, one_panel, set_caption, shades
from ._fitted import CHOOSERS, find_fitted, finding_of, has_choice, title_of
from ._names import LETTER, LINE, as_text, check_names, inches, shortened, turned, width_of
from ._positions import MAX_TICKS, in_words, place_candidates
from ._splits import draw_splits, place_splits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By default the tree has between these numbers of layers, if there are as many candidates.
FEWEST_LAYERS, MOST_LAYERS = 6, 9
# Layers look alike unless one has this many times the clusters of the other, as 7 has against 6.
DISTINCT = 1.16
# Names of up to three letters fit in a disc.
IN_DISC = 3 * LETTER
# In inches: the lines between two layers.
LAYER = 0.62


class ClusterTreeDisplay(Stored):
    """How rows flow between clusters from one candidate to the next, or the tested splits.

    Each candidate is a layer of discs, one for each cluster. A disc grows with its rows and
    darkens with its stability. A line grows with the rows that two clusters share, and darkens
    with their share of the lower one. Clusters within clusters look like a tree. A pale disc with
    several parents is a sign of too many clusters. Make one with :meth:`from_estimator` or
    :meth:`from_labels`. :meth:`from_assessment` draws one layer, under the tree of its splits.

    Parameters
    ----------
    labels : array-like of shape (n_layers, n_samples)
        The clusters of each layer, numbered from 0. Rows labelled -1 are noise, and are not drawn.
    cluster_stability : sequence of array-like of shape (n_clusters,)
        For each layer, the stability of its clusters. NaN, for unknown, gives a yellow disc.
    layer_names : sequence of str of shape (n_layers,), default=None
        Plain text beside each layer. None gives its number of clusters.
    choice : int, default=None
        The position of the layer to mark as the choice.
    levels : sequence of int, default=()
        The positions of layers to mark as the next best.
    title : str, default="Cluster tree"
        Plain text to put over the picture.
    note : str, default=""
        Plain text to put under the title.
    display_labels : sequence of sequence of str, default=None
        For each layer, the names of its clusters, as plain text. None numbers them.
    splits : dict of array-like of shape (n_clusters - 1,), default=None
        The `splits` of an assessment, with the clusters' numbers for labels. There must then be
        one layer.

    Attributes
    ----------
    sizes_ : list of ndarray of shape (n_clusters,)
        The rows in each cluster of each layer.
    flows_ : list of ndarray of shape (n_clusters_above, n_clusters_below)
        For each two layers in turn, the rows that each two of their clusters share.
    nodes_ : matplotlib PathCollection
        The discs, by layer and then by label.
    edges_ : matplotlib LineCollection
        The lines, or one branch for each split.
    p_value_texts_ : list of matplotlib Text
        The p-value of each split. It is empty without `splits`.
    ax_ : matplotlib Axes
        The Axes drawn on.
    figure_ : matplotlib Figure
        The figure that holds it.

    See Also
    --------
    StabilityCurveDisplay : What decided among the candidates.

    Notes
    -----
    It fits nothing, and makes a few passes over the rows for each layer. The picture is the
    clustering tree of Zappia and Oshlack (2018, doi:10.1093/gigascience/giy083).

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import ClusterTreeDisplay, StabilityKSelector
    >>> X, _ = make_blobs([150, 100, 50], centers=[[0, 0], [30, 0], [30, 9]], random_state=0)
    >>> selector = StabilityKSelector(random_state=0).fit(X)
    >>> ClusterTreeDisplay.from_estimator(selector, candidates=[1, 3]).flows_[0].tolist()
    [[150, 100, 50]]
    """

    def __init__(
        self,
        *,
        labels: Sequence[ArrayLike],
        cluster_stability: Sequence[ArrayLike],
        layer_names: Sequence[str] | None = None,
        choice: int | None = None,
        levels: Sequence[int] = (),
        title: str = "Cluster tree",
        note: str = "",
        display_labels: Sequence[Sequence[str]] | None = None,
        splits: Mapping[str, Array] | None = None,
    ) -> None:
        self.labels = labels
        self.cluster_stability = cluster_stability
        self.layer_names = layer_names
        self.choice = choice
        self.levels = levels
        self.title = title
        self.note = note
        self.display_labels = display_labels
        self.splits = splits

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table = None,
        *,
        candidates: Sequence[int] | None = None,
        min_share: float = 0.1,
        colorbar: bool = True,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> ClusterTreeDisplay:
        """Draw the candidates of a fitted selector or search.

        Parameters
        ----------
        estimator : StabilityKSelector, StabilitySearch or Pipeline
            A fitted selector or search, or a pipeline or `GridSearchCV` that ends in one.
        X : array-like, default=None
            Ignored: the rows drawn are those that the estimator was fitted on.
        candidates : sequence of int, default=None
            The layers from top to bottom, as `labels_at` takes them: k for a selector, and places
            in `results_` for a search. None takes about nine at most, from the fewest clusters to
            a little past the choice and `levels_`. A search then keeps to the winner's other
            settings, if its candidates vary in a number.
        min_share : float, default=0.1
            A line is left out if it brings less than this share of the lower cluster's rows.
        colorbar : bool, default=True
            Whether to draw the scale of the shades.
        name : str, default=None
            Put before the title, as plain text.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterTreeDisplay
            The display, already drawn.
        """
        chooser = find_fitted(estimator, *CHOOSERS)
        results, names = chooser.results_, None
        is_search, levels = "params" in results, getattr(chooser, "levels_", [])
        choice = chooser.best_index_ if is_search else chooser.n_clusters_
        if candidates is None:
            every = _one_for_each_count(results) if is_search else results["k"].tolist()
            counts = results["n_clusters"][every] if is_search else results["k"]
            candidates = _thinned(every, counts, [choice, *levels])
        keys = list(candidates)
        labels = [chooser.labels_at(key) for key in keys]
        if is_search and keys:
            names = _differences(results["params"][keys])
        choice = choice if has_choice(chooser) else None
        if choice in keys:  # the last fit may number its clusters in any way
            labels[keys.index(choice)] = encode_clusters(labels[keys.index(choice)])
        return cls(
            labels=labels,
            cluster_stability=[chooser.cluster_stability_at(key) for key in keys],
            layer_names=names,
            choice=keys.index(choice) if choice in keys else None,
            levels=[keys.index(key) for key in levels if key in keys],
            title=title_of(chooser),
        ).plot(ax, min_share=min_share, colorbar=colorbar, name=name)

    @classmethod
    def from_labels(
        cls,
        labels: Table,
        *,
        min_share: float = 0.1,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> ClusterTreeDisplay:
        """Draw several labellings of the same rows, which were made elsewhere.

        Their stability is not known, so all discs have one colour.

        Parameters
        ----------
        labels : dataframe, dict or array-like of shape (n_samples, n_layers)
            One labelling in each column, from the top layer to the bottom one. Labels are of any
            hashable kind. Missing values, -1, -2 and -3 are noise.
        min_share : float, default=0.1
            A line is left out if it brings less than this share of the lower cluster's rows.
        name : str, default=None
            Put before the title, as plain text.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterTreeDisplay
            The display, already drawn.
        """
        columns = named_columns(labels, "labels")
        names, codes = zip(*map(_names_and_codes, columns.values()), strict=True)
        return cls(
            labels=codes,
            cluster_stability=[np.full(len(own), np.nan) for own in names],
            layer_names=list(columns),
            display_labels=names,
        ).plot(ax, min_share=min_share, colorbar=False, name=name)

    @classmethod
    def from_assessment(
        cls,
        assessment: ClusterAssessment,
        *,
        display_labels: Sequence[str] | None = None,
        colorbar: bool = True,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> ClusterTreeDisplay:
        """Draw the splits that :func:`assess_clustering` tested, with their p-values.

        The root is on the left, and the clusters are on the right. A thick branch is a separated
        split. A dotted one has no valley, and `tested_labels` undoes it, unless it is the
        first split of segments.

        Parameters
        ----------
        assessment : ClusterAssessment
            What `assess_clustering` returned.
        display_labels : sequence of str of shape (n_clusters,), default=None
            Other names for the clusters, in the order of `assessment.clusters`.
        colorbar : bool, default=True
            Whether to draw the scale of the shades.
        name : str, default=None
            Put before the title, as plain text.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.

        Returns
        -------
        ClusterTreeDisplay
            The display, already drawn.
        """
        note, splits = finding_of(assessment), dict(assessment.splits)
        if not splits:
            raise ValueError("This assessment has no splits to draw. Call assess_clustering again.")
        own = list(assessment.clusters["label"])
        number = {label: place for place, label in enumerate(own)}
        for side in "left", "right":
            splits[side] = np.fromiter(([number[x] for x in some] for some in splits[side]), object)
        return cls(
            labels=[assessment.cluster_index],
            cluster_stability=[assessment.clusters["stability"]],
            title="The p-value of each split",
            note=note,
            display_labels=[
                check_names(own if display_labels is None else display_labels, len(own))
            ],
            splits=splits,
        ).plot(ax, colorbar=colorbar, name=name)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        min_share: float = 0.1,
        colorbar: bool = True,
        name: str | None = None,
    ) -> ClusterTreeDisplay:
        """Draw the stored layers.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a figure.
        min_share : float, default=0.1
            A line is left out if it brings less than this share of the lower cluster's rows.
        colorbar : bool, default=True
            Whether to draw the scale of the shades.
        name : str, default=None
            Put before the title, as plain text.

        Returns
        -------
        ClusterTreeDisplay
            This display, with its artists stored.
        """
        if not 0 <= min_share <= 1:
            raise ValueError(f"min_share must be between 0 and 1; got {min_share!r}.")
        stability = [np.asarray(values, dtype=float) for values in self.cluster_stability]
        labels = [np.asarray(layer, dtype=np.intp) for layer in self.labels]
        counts = list(map(len, stability))
        if not any(counts) or len(labels) != len(counts):
            raise ValueError(
                "A tree needs at least one cluster, and a cluster_stability for each layer of "
                f"labels; got {len(labels)} layers, and stabilities for {counts} clusters."
            )
        self.sizes_, self.flows_ = _count_flows(labels, counts)
        given = self.display_labels or [check_names(None, count) for count in counts]
        names = [
            list(map(shortened, check_names(*pair))) for pair in zip(given, counts, strict=True)
        ]
        if self.splits is None:
            self._draw_layers(ax, names, len(labels[0]), min_share)
        else:
            self._draw_splits(ax, names[0], self.splits)
        ax, self.figure_ = self.ax_, self.ax_.figure
        if colorbar:
            side = "right" if self.splits is None else "left"  # opposite the names
            shape: Style = {"fraction": 0.05, "pad": 0.02, "aspect": 30}
            ax.figure.colorbar(self.nodes_, ax=ax, label="Stability", location=side, **shape)
        set_caption(ax, self.title, self.note, name)
        return self

    def _draw_splits(self, ax: Axes | None, names: list[str], splits: Mapping[str, Array]) -> None:
        (sizes,), (rows, corners) = self.sizes_, place_splits(splits)
        texts = [f"{name} ({size:,})" for name, size in zip(names, sizes, strict=True)]
        depth = -corners[..., 0].min()
        width = float(np.clip(6 * LETTER * (depth + 1), 5, 12)) + width_of(texts) + 1
        self.ax_ = ax = one_panel(ax, (width, 1.5 + max(1.3 * LINE * len(names), 2.5)))
        self.edges_, self.p_value_texts_ = draw_splits(ax, splits, corners)
        self._draw_discs(np.zeros(len(rows)), rows, 30 + 110 * sizes / sizes.max())
        ax.set(xlim=(-depth - 0.6, 0.3), ylim=(len(rows) - 0.4, -0.6), xticks=[], frame_on=False)
        ax.tick_params(left=False, labelleft=False, labelright=True)
        ax.set_yticks(rows, map(as_text, texts), size="small")

    def _draw_layers(
        self, ax: Axes | None, names: list[list[str]], n: int, min_share: float
    ) -> None:
        most = max(map(len, names))
        width = float(np.clip(2.5 + (0.6 if most <= MAX_TICKS else 0.3) * most, 7, 16))
        # Names that do not fit in their discs hang below them, upright if they must.
        hanging = [_hanging(own, width - 2) for own in names]
        steps = 1 + np.array([height for _, height in hanging]) / LAYER
        y = np.cumsum(steps) - steps
        self.ax_ = ax = one_panel(ax, (width, 1.6 + LAYER * max(steps.sum(), 3)))
        places, self.p_value_texts_ = _place_clusters(self.sizes_, self.flows_), []
        self._draw_edges(places, y, n, min_share)
        self._draw_nodes(places, y, n, names)
        self._name_layers(y, n)
        ax.set(xlim=(0, 1.03), ylim=(steps.sum() - 0.45, -0.55), xticks=[])

    def _draw_edges(self, places: list[Array], y: Array, n: int, min_share: float) -> None:
        from matplotlib.collections import LineCollection

        segments, widths, colours = [], [], []
        for layer, (flow, (upper, lower)) in enumerate(
            zip(self.flows_, pairwise(places), strict=True)
        ):
            shares = flow / np.maximum(self.sizes_[layer + 1], 1)
            for a, b in np.argwhere((shares >= min_share) & (flow > 0)):
                # A line bends only below the names that hang from its layer.
                stem = [(upper[a], height) for height in np.unique([y[layer], y[layer + 1] - 1])]
                segments.append([*stem, (lower[b], y[layer + 1])])
                widths.append(0.4 + 6 * np.sqrt(flow[a, b] / n))
                colours.append((0.2, 0.2, 0.2, 0.15 + 0.65 * shares[a, b]))
        self.edges_ = LineCollection(segments, linewidths=widths, colors=colours, zorder=1)
        self.ax_.add_collection(self.edges_)

    def _draw_discs(self, x: Array, y: Array, areas: Array) -> None:
        stability = np.concatenate([np.asarray(own, float) for own in self.cluster_stability])
        style: Style = {"cmap": shades().with_extremes(bad="#fff3c4"), "vmin": 0, "vmax": 1}
        # Matplotlib 3.7 cannot start from colours that are all unknown.
        self.nodes_ = self.ax_.scatter(
            x, y, areas, np.zeros(len(x)), ec=DARK, lw=0.7, zorder=3, **style
        )
        self.nodes_.set_array(stability)

    def _draw_nodes(self, places: list[Array], y: Array, n: int, names: list[list[str]]) -> None:
        ax, sizes, counts = self.ax_, np.concatenate(self.sizes_), list(map(len, places))
        # In points: the room of a disc decides whether its name and its size are written.
        rooms = 72 * inches(ax)[0] / np.maximum(counts, 1)
        least, is_few = np.minimum(13, 0.7 * rooms), rooms.min() > 36
        areas = [d**2 + 800 * own / n for d, own in zip(least, self.sizes_, strict=True)]
        self._draw_discs(np.concatenate(places), np.repeat(y, counts), np.concatenate(areas))
        for layer, own in enumerate(names):
            is_inside = width_of(own) <= IN_DISC
            style = {} if is_inside else turned(_hanging(own, inches(ax)[0])[0])
            for cluster, label in enumerate(map(as_text, own)):
                at, radius = (places[layer][cluster], y[layer]), np.sqrt(areas[layer][cluster]) / 2
                text: Style = {"va": "center_baseline", "size": 0.58 * least[layer]}
                write = partial(ax.annotate, xy=at, textcoords="offset points")
                if is_inside and least[layer] > 7:
                    is_dark = np.asarray(self.cluster_stability[layer])[cluster] > 0.65
                    write(
                        label, xytext=(0, 0), c="white" if is_dark else "black", ha="center", **text
                    )
                elif not is_inside and rooms[layer] > 0.8 * 72 * LINE:
                    box = {"fc": "white", "ec": "none", "pad": 0.5}
                    write(label, xytext=(0, -radius - 3), bbox=box, **style)
                if is_few:
                    write(f"{self.sizes_[layer][cluster]:,}", xytext=(radius + 2, 0), **text)
        span = (
            "with its number of rows" if is_few else f"of {sizes.min():,} to {sizes.max():,} rows"
        )
        ax.set_xlabel(f"Each disc is a cluster, {span}")

    def _name_layers(self, y: Array, n: int) -> None:
        names = self.layer_names or [f"k = {len(sizes)}" for sizes in self.sizes_]
        texts = []
        for layer, (name, sizes) in enumerate(zip(names, self.sizes_, strict=True)):
            remarks = [f"{1 - sizes.sum() / n:.1%} noise"] * int(sizes.sum() < n)
            if layer == self.choice or layer in self.levels:
                remarks.append("choice" if layer == self.choice else "next best")
                alpha = 0.5 if layer == self.choice else 0.17
                self.ax_.axhspan(y[layer] - 0.36, y[layer] + 0.36, fc=ACCENT, alpha=alpha, zorder=0)
            lines = textwrap.wrap(name, 32, max_lines=2) + [", ".join(remarks)] * bool(remarks)
            texts.append(as_text("\n".join(lines)))
        self.ax_.set_yticks(y, texts, size="small")


def _count_flows(labels: list[Array], counts: list[int]) -> tuple[list[Array], list[Array]]:
    """The size of each cluster, and for each two layers in turn the rows that clusters share."""
    layers = list(zip(labels, counts, strict=True))
    sizes = [np.bincount(layer + 1, minlength=k + 1)[1:] for layer, k in layers]
    flows = []
    for (upper, a), (lower, b) in pairwise(layers):
        cells = np.bincount((upper + 1) * (b + 1) + lower + 1, minlength=(a + 1) * (b + 1))
        flows.append(cells.reshape(a + 1, b + 1)[1:, 1:])
    return sizes, flows


def _place_clusters(sizes: list[Array], flows: list[Array]) -> list[Array]:
    """Places from 0 to 1, near the clusters that share the rows, so that few lines cross."""
    places = [_side_by_side(layer, np.arange(len(layer))) for layer in sizes]
    # Down, up and down again, so that the order of each layer also suits the one below.
    for is_down in True, False, True:
        for gap in range(len(flows)) if is_down else reversed(range(len(flows))):
            fixed, moved = (gap, gap + 1) if is_down else (gap + 1, gap)
            # Squares, so that a cluster follows its main parent and not a few stray rows.
            pull = np.square(flows[gap] if is_down else flows[gap].T, dtype=float)
            wish = (places[fixed] @ pull / np.maximum(pull.sum(axis=0), 1)).round(6)
            places[moved] = _side_by_side(sizes[moved], np.lexsort((places[moved], wish)))
    return places


def _side_by_side(sizes: Array, order: Array) -> Array:
    """The middles of slots in that order. A slot is a little wider for a larger cluster."""
    widths = 2 + sizes[order] * len(sizes) / max(sizes.sum(), 1)
    return ((np.cumsum(widths) - widths / 2) / max(widths.sum(), 1))[np.argsort(order)]


def _hanging(names: list[str], width: float) -> tuple[int, float]:
    """The angle and height of the names below a layer, whose narrowest slot is 2/3 of the mean."""
    if width_of(names) <= IN_DISC:
        return 0, 0
    return (0, 2 * LINE) if width_of(names) < 0.66 * width / len(names) else (90, width_of(names))


def _names_and_codes(labels: list[object]) -> tuple[list[str], Array]:
    with suppress(ValueError):  # a layer may be all noise
        _, names, codes = read_labels(labels, len(labels))
        return list(map(str, names)), codes
    return [], np.full(len(labels), -1)


def _one_for_each_count(results: dict[str, Array]) -> list[int]:
    """Of a search's candidates on the winner's line, the best with each number of clusters."""
    rank, counts = results["rank"], results["n_clusters"]
    line = next(rows for rows in place_candidates(results).lines.values() if rank[rows].min() == 1)
    line = line[np.argsort(rank[line])]
    line = line[counts[line] > 0]
    return line[np.unique(counts[line], return_index=True)[1]].tolist()


def _differences(params: Array) -> list[str]:
    """Each candidate in words, without the settings that all of them share."""
    shared = set.intersection(*({(k, str(v)) for k, v in one.items()} for one in params))
    own = ({k: v for k, v in one.items() if (k, str(v)) not in shared} or one for one in params)
    return list(map(in_words, own))


def _thinned(every: list[int], counts: Array, kept: list[int]) -> list[int]:
    """`kept`, and those others up to a little past them whose numbers of clusters differ most."""
    places = {0, *(every.index(key) for key in kept if key in every)}
    past = np.searchsorted(counts, DISTINCT * counts[max(places)]) + 1
    scale = np.log(counts[: max(max(places) + 3, past, FEWEST_LAYERS)])
    places.add(len(scale) - 1)
    while len(places) < MOST_LAYERS:
        gaps = np.abs(scale[:, None] - scale[list(places)]).min(axis=1)
        if gaps.max() < np.log(DISTINCT):
            break
        places.add(int(gaps.argmax()))
    return [every[place] for place in sorted(places)]
