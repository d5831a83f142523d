"""What the second table shows of each cluster, by the tests and the stability of an assessment."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..resampling._geometry import N_NEIGHBORS, Geometry
from ..resampling._samples import at_most
from ..selection._new_rows import KnownClusters, nearest_cluster
from ..significance._plain_cloud import cloud_test
from ..significance._splits import SIGNIFICANT, corrected, splits_between, with_those_below
from ..significance._tested_rows import TestedRows
from ..significance._verdict import is_separating, judge
from ..utils._distances import comparable_rows
from ..utils._pipelines import metric_of
from ..utils._typing import Array, Matrix
from ._replication_method import Labelled, Method
from ._replication_result import MANY_UNFAMILIAR

# At an overlap of a half, a cluster may have been cut in two or joined with one as large.
FOUND_AGAIN = 0.6
# A segment has no valley to vouch for it, so it must come back more nearly.
SEGMENT_FOUND_AGAIN = 0.8
# New rows that lie this share of the way to another cluster are a different group. In halves of
# measured tables, 1 class in 200 moves so far, but 9 in 10 do when other classes take their place.
MOST_MOVED = 0.25
# Fewer new rows than this show nothing about a cluster.
FEWEST_ROWS = 5
# A missing cluster still gets the tails of its neighbours. It counts as missing if it is not set
# apart from a cluster whose share has grown this many times more.
OUTGROWN = 3
# Mean distances between clusters are taken over about this many rows of each table.
ROWS_TO_COMPARE = 1000
# As many as an assessment draws by default.
N_REFERENCES = 199


class Pairs(NamedTuple):
    """Which two clusters `tested_labels` would join, and which two no deep valley parts."""

    joined: Array
    unparted: Array


def compare_tables(
    method: Method, known: KnownClusters, old: Labelled, new: Labelled, growth: Array
) -> dict[str, Array]:
    """The columns of the result. `growth` is each cluster's new share over its old one."""
    k = len(growth)
    is_usual, is_beyond = _usual_and_beyond(known, new)
    new_sizes, n_usual = (
        np.bincount(one + 1, minlength=k + 1)[1:] for one in (new.codes, new.codes[is_usual])
    )
    growth = growth * n_usual / np.maximum(new_sizes, 1)
    (joined, unparted), touches_new_kind = _pairs_beside_new_kind(
        method, new, is_usual, is_beyond, k
    )
    # What little a cluster gets may be the fringe of a new kind, or the tail of a neighbour.
    is_fringe = touches_new_kind & (2 * n_usual < new_sizes) & (2 * growth < 1)
    is_outgrown = growth[:, None] * OUTGROWN < growth
    is_present = (n_usual > 0) & ~is_fringe & ~(joined & is_outgrown).any(axis=1)
    is_apart, is_separated = (~(one & ~is_outgrown.T).any(axis=1) for one in (joined, unparted))
    if is_present.sum() == 1:  # with no other left to be set apart from, the old table must do it
        is_apart, is_separated = (~one.any(axis=1) for one in _pairs(method, old, k))

    # Pieces of one body, or a new kind that passes for familiar, must not cost another its place.
    bodies = np.unique((joined | np.eye(k, dtype=bool))[is_present], axis=0)
    counts = np.unique([len(bodies), is_present.sum(), is_present.sum() + 1])
    usual, overlap = new.take(np.flatnonzero(is_usual & ~is_fringe[new.codes])), np.zeros(k)
    is_present &= n_usual >= FEWEST_ROWS
    if is_present.any():
        is_present &= _moved(method, old, usual, k) <= MOST_MOVED
        overlap[: usual.codes.max() + 1] = method.overlap(usual, counts)

    is_segment = np.zeros(k, dtype=bool)
    for body in bodies:
        # Segments of a body that has become something else have not come back.
        if (body & is_present).sum() > 1 and not touches_new_kind[body].any():
            tested = _tested(method, usual.take(np.flatnonzero(body[usual.codes])))
            is_segment[body] = cloud_test(tested, N_REFERENCES).p_value <= SIGNIFICANT
    is_apart &= is_present
    is_segment &= is_present & ~is_apart
    return {
        "is_present": is_present,
        "overlap": overlap,
        "is_apart": is_apart,
        "is_separated": is_apart & is_separated,
        "is_segment": is_segment,
        "replicates": (is_apart & (overlap >= FOUND_AGAIN))
        | (is_segment & (overlap >= SEGMENT_FOUND_AGAIN)),
    }


def _usual_and_beyond(known: KnownClusters, new: Labelled) -> tuple[Array, Array]:
    """Which rows are familiar, after allowing for a table that is shifted or noisier throughout.

    A row beyond is not, and lies farther from all other clusters than most usual rows of its own.
    """
    is_usual, is_beyond = np.zeros((2, len(new.codes)), dtype=bool)
    if len(is_usual) and (batches := list(known.measure(new.data.X))):
        at, measures = (np.hstack(parts) for parts in zip(*batches, strict=True))
        own = nearest_cluster(measures[0])
        farther = measures[0, np.arange(len(own)), own] / np.exp(known.middle[0, own])
        # A new kind spares the nearest rows of a cluster, and most clusters.
        drifts = [np.quantile(farther[own == one], 0.25) for one in np.unique(own)] or [1]
        drift = np.fmax(np.quantile(drifts, 0.5, method="lower"), 1)
        is_usual[at] = known.strangeness(measures / drift) <= 1
        to_next = np.sort(measures[0], axis=1)[:, 1]
        for one in np.unique(own[is_usual[at]]):
            typical = np.median(to_next[is_usual[at] & (own == one)])
            is_beyond[at] |= (own == one) & (to_next > typical)
    return is_usual & (new.codes >= 0), is_beyond & ~is_usual


def _pairs_beside_new_kind(
    method: Method, new: Labelled, is_usual: Array, is_beyond: Array, k: int
) -> tuple[Pairs, Array]:
    """The pairs, and which clusters would be joined with the unusual rows, if those are many.

    No row between clusters is left out, lest that open a valley. A new kind is a cluster of its
    own, or it would set the nearest one apart from anything. Mere tails and scattered rows would
    only hide the splits below them, so those go back to their nearest clusters.
    """
    is_new = ~is_usual & (new.codes >= 0)
    joined, unparted = _pairs(method, new._replace(codes=np.where(is_new, k, new.codes)), k + 1)
    is_many = is_new.sum() > MANY_UNFAMILIAR * len(is_usual)
    touches, joined = joined[:k, k] & is_many, joined[:k, :k]
    if not is_many and unparted[k].any():
        joined, unparted = _pairs(method, new, k)
    elif touches.any():
        unparted = _pairs(method, new.take(np.flatnonzero(~is_beyond)), k).unparted
        joined = joined & unparted
    return Pairs(joined, unparted[:k, :k]), touches


def _tested(method: Method, table: Labelled) -> TestedRows:
    return TestedRows(method.working_set(table), method.plan.seed)


def _pairs(method: Method, table: Labelled, k: int) -> Pairs:
    """A label without a region shares the fate of the one in whose region it lies."""
    (joined, unparted), host = np.zeros((2, k, k), dtype=bool), np.arange(k)
    if len(np.unique(table.codes[table.codes >= 0])) > 1:
        tested = _tested(method, table)
        codes, is_known = table.codes[tested.rows.rows], tested.rows.geometry.has_known_distance
        regions = tested.regions(codes)
        splits = corrected(list(splits_between(tested, regions)))
        cloud_p_value = 1.0 if is_known else cloud_test(tested, N_REFERENCES).p_value
        least = judge(splits, np.ones(k), cloud_p_value, is_known).p_value
        for split, p_value in zip(splits, with_those_below(splits), strict=True):
            sides = np.ix_(regions.owners[split.left], regions.owners[split.right])
            joined[sides] = max(p_value, least) > SIGNIFICANT
            unparted[sides] = not is_separating(split) or least > SIGNIFICANT
        for guest in np.setdiff1d(codes[codes >= 0], regions.owners):
            host[guest] = regions.owners[np.bincount(regions.of_rows[codes == guest]).argmax()]
    same = np.eye(k, dtype=bool)
    return Pairs(*((one | one.T | same)[np.ix_(host, host)] & ~same for one in (joined, unparted)))


def _moved(method: Method, old: Labelled, new: Labelled, k: int) -> Array:
    """How far each cluster's new rows lie from its old ones, as a share of the way to the next.

    It is by the energy distance, which tells sets of rows apart whatever their shape.
    """
    size, tables, parts = max(ROWS_TO_COMPARE // k, N_NEIGHBORS), list[Matrix](), list[Array]()
    for start, one in (0, old), (k, new):
        some = one.take(
            np.hstack([at_most(np.flatnonzero(one.codes == c), size, 0) for c in range(k)])
        )
        X, metric = comparable_rows(some.data.X, metric_of(method.model))
        tables, parts = [*tables, X], [*parts, start + some.codes]
    is_sparse, part = any(map(sparse.issparse, tables)), np.hstack(parts)
    X = sparse.vstack(list(map(sparse.csr_matrix, tables))) if is_sparse else np.vstack(tables)
    members, everyone = np.eye(2 * k)[part], np.arange(len(part))
    sums = members.T @ Geometry(X, metric, 0, 1).distances(everyone, everyone) @ members
    sizes = members.sum(axis=0)
    means = sums / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    energy = 2 * means - means.diagonal() - means.diagonal()[:, None]
    gaps = np.where(np.eye(k, dtype=bool) | (sizes[:k] == 0), np.inf, energy[:k, :k]).min(axis=1)
    return energy.diagonal(k) / np.maximum(gaps, 1e-300)
