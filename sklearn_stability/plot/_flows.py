"""Counting the rows that layers of clusters share, and placing the clusters of a tree."""

from itertools import pairwise

import numpy as np

from ..utils._typing import Array


def count_flows(labels: list[Array], counts: list[int]) -> tuple[list[Array], list[Array]]:
    """The size of each cluster, and for each two layers in turn the rows that clusters share."""
    layers = list(zip(labels, counts, strict=True))
    sizes = [np.bincount(layer + 1, minlength=k + 1)[1:] for layer, k in layers]
    flows = []
    for (upper, a), (lower, b) in pairwise(layers):
        cells = np.bincount((upper + 1) * (b + 1) + lower + 1, minlength=(a + 1) * (b + 1))
        flows.append(cells.reshape(a + 1, b + 1)[1:, 1:])
    return sizes, flows


def place_clusters(sizes: list[Array], flows: list[Array]) -> list[Array]:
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
