"""Clusterers that follow given labels, for when the one that made them is not at hand."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data._members import Members
from .._data._working_set import WorkingSet
from .._measures._margins import distance_scores
from .._typing import Array

# Enough steps for a boundary that the data does not hold to drift away.
N_STEPS = 5
# Centres stand in unless neighbours give clearly more of the unseen rows their own label.
NEIGHBORS_LEAD = 0.03
BY_CENTRES = "k-means, started from the given clusters"
BY_NEIGHBORS = "a vote among nearest neighbours, which can follow curved clusters"


def is_round(rows: WorkingSet, labels: Array, seen: Array, unseen: Array) -> bool:
    """Whether the nearest centre tells the given clusters apart about as well as neighbours do."""
    if rows.geometry.points is None:
        return False
    by_centre = _nearest_centre(rows, seen, unseen, 0, labels)
    by_neighbor = labels[seen][rows.geometry.nearest_of(seen)[unseen]]
    lead = np.sum(by_neighbor == labels[unseen]) - np.sum(by_centre == labels[unseen])
    return bool(lead <= NEIGHBORS_LEAD * len(unseen))


def refit(rows: WorkingSet, labels: Array, seen: Array, by_centres: bool) -> Array:
    """Labels for the working set, from the rows `seen`, starting at their given labels."""
    k, labels = int(labels.max()) + 1, labels.copy()
    step = partial(_nearest_centre, rows, seen, seen, k) if by_centres else _vote(rows, seen, k)
    for _ in range(N_STEPS):
        moved = step(labels)
        if (moved == labels[seen]).all():
            break
        labels[seen] = moved
    if by_centres:
        return _nearest_centre(rows, seen, np.arange(len(labels)), k, labels)
    return labels[seen][rows.geometry.nearest_of(seen)]


def _nearest_centre(rows: WorkingSet, seen: Array, scored: Array, k: int, labels: Array) -> Array:
    return _centre_scores(rows, labels, seen, scored, k)[0].argmax(axis=0)


def _vote(rows: WorkingSet, seen: Array, k: int) -> Callable[[Array], Array]:
    """From labels, the winner among each seen row and its seen neighbours."""
    neighbors = rows.geometry.neighbors[1]
    voters = np.column_stack([seen, neighbors[seen]])
    cells = (np.arange(len(seen)) * k)[:, None]
    # A row's own vote counts a little more, to settle ties.
    say = np.isin(voters, seen) * rows.weight[voters] * np.append(1.01, np.ones(neighbors.shape[1]))

    def winners(labels: Array) -> Array:
        votes = np.bincount((cells + labels[voters]).ravel(), say.ravel(), len(seen) * k)
        return votes.reshape(-1, k).argmax(axis=1)

    return winners


def margins(rows: WorkingSet, labels: Array, seen: Array, unseen: Array, by_centres: bool) -> Array:
    """Each cluster's score for the rows `unseen`, from its rows among `seen` alone."""
    if by_centres:
        return np.add(*_centre_scores(rows, labels, seen, unseen))
    return distance_scores(rows, seen, unseen, 0, labels[None], np.array([labels.max() + 1]))


def _centre_scores(
    rows: WorkingSet, labels: Array, seen: Array, scored: Array, k: int = 0
) -> tuple[Array, Array]:
    k_values = np.array([max(k, labels.max() + 1)])
    members = Members(labels[seen], seen, rows.weight, k_values)
    scores, gains = rows.geometry.centre_scores(members, scored)
    is_empty = members.sizes == 0
    if is_empty.any():  # a cluster without a row here comes last for all
        scores[is_empty] = scores.min(initial=0) - np.ptp(np.append(scores, 0)) - 1
    return scores, gains
