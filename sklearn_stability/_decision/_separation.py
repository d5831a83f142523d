"""The one meaning of "separated", and joining the clusters that are not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from .._data._working_set import WorkingSet
from .._measures._links import SEPARATE_LINKS, link_ratios
from .._measures._one_mode_test import CHANCE_VALLEY_Z
from .._measures._valleys import valleys_between
from .._typing import Array

# Taken together, the valleys need this z-score. One boundary in one mode reaches it about once in
# a thousand. At 2, HDBSCAN's clusters in noise pass a few times in a hundred.
MIN_VALLEY_Z = 3.0


@dataclass(frozen=True, eq=False)
class Boundaries:
    """Between the regions of the working set. `known_links` saves counting those again."""

    rows: WorkingSet
    regions: Array
    known_links: Array | None = None

    @cached_property
    def are_linked(self) -> Array:
        links = self.known_links
        return (
            link_ratios(self.rows, self.regions)[1] if links is None else links
        ) >= SEPARATE_LINKS

    @cached_property
    def valleys(self) -> tuple[Array, Array]:
        return valleys_between(self.rows, self.regions)

    @cached_property
    def unparted(self) -> Array:
        return unparted_pairs(self.valleys[0], self.are_linked)

    @property
    def part_all(self) -> bool:
        # Links are quicker to count than valleys.
        return not self.are_linked.any() and not self.unparted.any()


def spanning_valleys(z: Array) -> Array:
    """The z-scores of the shallowest boundaries that still connect the clusters.

    Even a piece of one body may face some far piece across empty space, which proves nothing.
    """
    rising = np.where(np.isfinite(z), z - z.min(initial=0) + 1, 0)
    return z[minimum_spanning_tree(rising).nonzero()]


def unparted_pairs(z: Array, are_linked: Array) -> Array:
    """Which two clusters no valley parts, given each pair's z-score and whether its rows join up.

    If each valley beats chance but all are slight, the slightest does not count.
    """
    unparted = are_linked | (z <= CHANCE_VALLEY_Z)
    if unparted.any():
        return unparted
    spanning = spanning_valleys(z)
    return (z == z.min()) & (spanning.sum() < MIN_VALLEY_Z * np.sqrt(len(spanning)))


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
