"""The region of space that each label holds. The verdict is on these, not on the labels as given.

Leaving out the rows that a clusterer calls noise would dig the very valleys that are then found,
and wrong labels would bridge real gaps. So every row counts for the region in which it lies.
"""

import numpy as np

from .._data._working_set import WorkingSet
from .._typing import Array
from ._margins import centre_scores

# Clusters are round unless centres miss this many times as many labels as neighbours do, and this
# share more. Less than that is the neighbours' luck along the boundaries.
MISS_FACTOR, MISS_SHARE = 1.5, 0.01


def regions_of(rows: WorkingSet, labels: Array) -> Array:
    """For each observation, the label in whose region it lies. None is noise, if any has a label.

    A row keeps a label that its neighbours bear out, or, among round clusters, its nearest
    centre. A label has no region if it has one row, or if most of its rows lose it.
    """
    k = int(labels.max()) + 1
    sizes = np.bincount(labels[labels >= 0], minlength=k)
    has_region, regions = sizes > 1, np.zeros(len(labels), dtype=np.intp)
    while has_region.any():
        own = np.where(np.append(has_region, False)[labels], labels, -1)
        regions = neighbors_vote(rows, own, np.arange(len(own)))
        nearest = nearest_centres_if_round(rows, own)
        if nearest is None:
            regions = np.where(own < 0, own, regions)
        else:
            regions = np.where((regions == own) & (own >= 0), own, nearest)
        is_held = 2 * np.bincount(own[(regions == own) & (own >= 0)], minlength=k) >= sizes
        if is_held[has_region].all():
            placed = np.flatnonzero(regions >= 0)
            return regions[placed][rows.geometry.nearest_of(placed)]
        has_region &= is_held
    return np.zeros(len(labels), dtype=np.intp)


def nearest_centres_if_round(rows: WorkingSet, labels: Array) -> Array | None:
    """Each row's nearest centre, or None if the clusters are not round."""
    if rows.geometry.points is None:
        return None
    members = np.flatnonzero(rows.counted(labels) & (labels >= 0))
    scores = centre_scores(rows, labels, members, np.arange(len(rows)), labels.max() + 1)[0]
    nearest = scores.argmax(axis=0)
    excess = np.mean(nearest[members] != labels[members]) - MISS_SHARE
    if excess > 0:
        voted = neighbors_vote(rows, labels, members, own_say=0)
        excess -= MISS_FACTOR * np.mean(voted != labels[members])
    return nearest if excess <= 0 else None


def neighbors_vote(rows: WorkingSet, labels: Array, asked: Array, own_say: float = 1) -> Array:
    """The label that most of each row and its neighbours have. The nearer row settles a tie."""
    voters = np.column_stack([asked, rows.geometry.neighbors[1][asked]])
    votes, say = labels[voters], np.append(own_say, np.ones(voters.shape[1] - 1))
    support = (votes[:, :, None] == votes[:, None, :]) @ say * (votes >= 0) * (say > 0)
    return votes[np.arange(len(asked)), support.argmax(axis=1)].astype(np.intp)
