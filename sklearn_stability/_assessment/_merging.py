"""Which of the given clusters a valley parts, and joining those that none does."""

from dataclasses import dataclass

import numpy as np

from .._data._working_set import VALLEY_TEST, WorkingSet
from .._kernels._valleys import pair_valleys
from .._measures._links import SEPARATE_LINKS, neighbor_links
from .._selection._rules import MIN_VALLEY_Z
from .._typing import Array
from ._stand_in import margins

# Each split into halves gives one z-score for a boundary, and their median counts.
N_SPLITS = 5
# Once the table is known to have clusters, this slighter valley parts two of them.
SLIGHT_VALLEY_Z = 1.0


@dataclass
class Valleys:
    """For each two clusters: the z-score of the valley between them, and their ratio of links.

    The z-score is infinite for clusters that do not touch. `closest` is each one's runner-up.
    """

    z: Array
    links: Array
    closest: Array

    def is_parted(self, is_significant: bool) -> Array:
        bar = SLIGHT_VALLEY_Z if is_significant else MIN_VALLEY_Z
        return np.isinf(self.z) | ((self.z > bar) & (self.links < SEPARATE_LINKS))


def find_valleys(
    rows: WorkingSet, labels: Array, halves: list[tuple[Array, Array]], by_centres: bool
) -> Valleys:
    """Each half of the rows is scored by the other half, so no row places its own boundary."""
    k, found = int(labels.max()) + 1, []
    closeness = np.zeros((k, k))
    for first, second in halves[:N_SPLITS]:
        ways = (first, second), (second, first)
        scores = np.hstack([margins(rows, labels, *way, by_centres) for way in ways])
        tested = np.concatenate([second, first])
        found.append(pair_valleys(np.ascontiguousarray(scores), rows.worth[tested], VALLEY_TEST))
        closeness += (labels[tested] == np.arange(k)[:, None]) @ scores.T
    np.fill_diagonal(closeness, -np.inf)
    z, closest = np.sort(found, axis=0)[len(found) // 2], closeness.argmax(axis=1)
    # A cluster too small to show any boundary has shown no valley.
    unseen = np.flatnonzero(np.isinf(z).all(axis=1))
    z[unseen, closest[unseen]] = z[closest[unseen], unseen] = 0
    between, across = neighbor_links(rows, labels)
    return Valleys(z, between / np.maximum((across[:, None] + across) / 2, 1), closest)


def merge(
    rows: WorkingSet,
    labels: Array,
    halves: list[tuple[Array, Array]],
    by_centres: bool,
    valleys: Valleys,
    is_significant: bool,
) -> Array:
    """For each cluster, the number of the group that it ends in.

    A cluster joins one other at a time, and then all is measured again. Otherwise a few rows
    between two real clusters would chain them together.
    """
    group = np.arange(len(valleys.z))
    while len(pairs := np.argwhere(~valleys.is_parted(is_significant))):
        target, is_free = np.arange(len(valleys.z)), np.ones(len(valleys.z), dtype=bool)
        has_weaker = np.zeros(len(valleys.z), dtype=bool)
        for a, b in pairs[np.argsort(valleys.z[tuple(pairs.T)], kind="stable")]:
            if is_free[a] and is_free[b] and not (has_weaker[a] and has_weaker[b]):
                target[b], is_free[[a, b]] = a, False
            has_weaker[[a, b]] = True
        group = np.unique(target, return_inverse=True)[1][group]
        if not group.any():
            break
        valleys = find_valleys(rows, group[labels], halves, by_centres)
    return group
