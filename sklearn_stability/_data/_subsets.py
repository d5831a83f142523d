"""Taking a part of a table that is too large to work on whole."""

import numpy as np

from .._typing import Array


def draw_rows(n_rows: int, size: int, groups: Array | None, rng: np.random.Generator) -> Array:
    """At most `size` random rows, in rising order."""
    if size >= n_rows:
        return np.arange(n_rows)
    if groups is None:
        return np.sort(rng.choice(n_rows, size, replace=False))
    # Whole groups keep their dependence visible. Few and large ones are all kept, and thinned.
    order = rng.permutation(groups.max() + 1)
    held = np.cumsum(np.bincount(groups)[order])
    chosen = order[: max(np.searchsorted(held, size) + 1, size // 10)]
    rows = np.flatnonzero(np.isin(groups, chosen))
    return rows[draw_rows(len(rows), size, None, rng)]


def draw_weighted_rows(
    weight: Array, size: int, groups: Array | None, seed: int
) -> tuple[Array, Array]:
    """At most `size` rows that have weight, and the weights under which they stand for all.

    Heavy rows are the likelier to be drawn, by priority sampling (Duffield, Lund and Thorup).
    """
    rows, rng = np.flatnonzero(weight), np.random.default_rng(seed)
    weight = weight[rows]
    if len(rows) <= size or groups is not None or weight.min() == weight.max():
        drawn = draw_rows(len(rows), size, None if groups is None else groups[rows], rng)
        return rows[drawn], weight[drawn]
    priority = weight / (1 - rng.random(len(rows)))
    order = np.argpartition(-priority, size)
    drawn = np.sort(order[:size])
    return rows[drawn], np.maximum(weight[drawn], priority[order[size]])


def topped_up(drawn: Array, classes: Array, least: int, rng: np.random.Generator) -> Array:
    """The rows `drawn`, and as many more as give each class `least`. Noise, as -1, gets none."""
    counts = np.bincount(classes[drawn] + 1, minlength=classes.max() + 2)[1:]
    added = [
        rng.permutation(np.flatnonzero(classes == rare))[: least - counts[rare]]
        for rare in np.flatnonzero(counts < least)
    ]
    return np.unique(np.concatenate([drawn, *added]))


def at_most(rows: Array, size: int, seed: int) -> Array:
    """The rows, or `size` of them at random, in their order."""
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
