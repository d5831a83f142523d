"""The one meaning of "separated", and joining the clusters that are not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from ..resampling._boundaries import MIN_VALLEY_Z, valleys_between
from ..resampling._links import SEPARATE_LINKS, link_ratios
from ..resampling._working_set import WorkingSet
from ..utils._typing import Array

# Each valley must be deeper than this, and all together must reach MIN_VALLEY_Z. From 1 to 2 the
# repair of measured tables changes by 0.02, and at 2 small true clusters are joined.
SLIGHT_VALLEY_Z = 1.5


@dataclass(frozen=True, eq=False)
class Boundaries:
    """Between the regions of the working set. `known_links` saves counting those again."""

    rows: WorkingSet
    regions: Array
    known_links: tuple[float, Array] | None = None

    @cached_property
    def links(self) -> tuple[float, Array]:
        return self.known_links or link_ratios(self.rows, self.regions)

    @cached_property
    def valleys(self) -> tuple[Array, Array]:
        return valleys_between(self.rows, self.regions)

    @cached_property
    def unparted(self) -> Array:
        return unparted_pairs(self.valleys[0], *self.links)

    @property
    def part_all(self) -> bool:
        # Links are quicker to count than valleys.
        return are_few(*self.links) and not self.unparted.any()


def are_few(links_in_all: float, links: Array) -> bool:
    """A cluster has two sides, so in all it may have twice the links that it has to a neighbour."""
    return bool(max(links_in_all / 2, links.max()) < SEPARATE_LINKS)


def spanning_valleys(z: Array) -> Array:
    """The z-scores of the shallowest boundaries that still connect the clusters.

    Even a piece of one body may face some far piece across empty space, which proves nothing.
    """
    rising = np.where(np.isfinite(z), z - z.min(initial=0) + 1, 0)
    return z[minimum_spanning_tree(rising).nonzero()]


def unparted_pairs(z: Array, links_in_all: float, links: Array) -> Array:
    """Which two clusters no valley parts, given each pair's z-score and link ratio.

    If each pair passes but not all of them together, the one with the slightest valley fails.
    """
    unparted = (links >= SEPARATE_LINKS) | (z <= SLIGHT_VALLEY_Z)
    if unparted.any():
        return unparted
    spanning = spanning_valleys(z)
    is_deep = spanning.sum() > MIN_VALLEY_Z * np.sqrt(len(spanning))
    return (z == z.min()) & (not (is_deep and are_few(links_in_all, links)))


def join_unparted(boundaries: Boundaries) -> tuple[Array, Array]:
    """For each region, the group that it ends in, and the z-scores between those groups.

    A cluster joins one other at a time, and then all is measured again. Otherwise a few rows
    between two real clusters would chain them together.
    """
    rows, regions = boundaries.rows, boundaries.regions
    group = np.arange(regions.max() + 1)
    while group.any():
        z, pairs = boundaries.valleys[0], np.argwhere(boundaries.unparted)
        if not len(pairs):
            return group, z
        target, (is_taken, has_weaker) = np.arange(len(z)), np.zeros((2, len(z)), dtype=bool)
        for a, b in pairs[np.argsort(z[tuple(pairs.T)], kind="stable")].tolist():
            if not (is_taken[a] or is_taken[b] or (has_weaker[a] and has_weaker[b])):
                target[b], is_taken[a], is_taken[b] = a, True, True
            has_weaker[a] = has_weaker[b] = True
        group = np.unique(target, return_inverse=True)[1][group]
        boundaries = Boundaries(rows, group[regions])
    return group, np.full((1, 1), np.inf)
