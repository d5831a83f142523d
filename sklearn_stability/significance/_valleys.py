"""Do two clusters lie on different peaks? The test of the hypothesis that no valley parts them.

Each row gets a margin, which says on which side it lies and how far. A valley is a stretch of
margins between the sides that holds fewer rows for its width than a stretch around either peak.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, xlogy

from ..utils._neighbors import nearest_neighbors
from ..utils._typing import Array
from ._tested_rows import closest_centres, neighbors_in

# In eighths of the way from the boundary to each peak: how far the valley reaches to the left and
# to the right, and the half-width of the peaks. The last four suit clusters of unequal size.
WINDOWS = (
    np.array(
        [[2, 3, 4, 6, 7, 0, 4, 2, 4], [2, 3, 4, 6, 7, 4, 0, 4, 2], [2, 3, 4, 2, 1, 2, 2, 2, 2]]
    )
    / 8
)
# A pair is bent if the margin explains this much of where its rows lie sideways (0.08 to 0.25).
BENT = 0.15
# It is bent too if the valley's rows lie aside by the root of this many variances (0.05 to 0.1).
ASIDE = 0.1
# In a bent pair, the density around the valley's rows must be below this share of that at the
# peaks (0.5 to 0.75), since a few neighbours measure it only roughly.
THIN = 0.7
# No bend bunches rows up by more than this factor (15 to 40), so a deeper valley needs no witness.
MOST_BUNCHING = 25
# At a neck, the root of the count of linked rows is lower by this than across either side's middle.
# At 2, bent bodies pass for clusters twice as often.
NECK = 3.0
# Below this, no correction can undo a valley, and a second look would only take time.
CERTAIN = 1e-6


class Valley(NamedTuple):
    """`p_value` allows for no other boundary. `depth` is its density over the lower peak's."""

    p_value: float
    depth: float


NO_VALLEY = Valley(1.0, 1.0)


def dip(margin: Array, side: Array, log_density: Array | None = None) -> Valley:
    """The best window's valley. `side` is -1 or 1 for the rows of the two clusters, and else 0.

    If the density is flat, the rows of a peak and of the valley divide in proportion to their
    widths. The signed root of the likelihood ratio against that is standard normal, and the lower
    of the two peaks counts. With `log_density`, the valley's rows must also lie thinly.
    """
    ends = [margin[(side == way) & (margin * way > 0)] for way in (-1, 1)]
    if min(map(len, ends)) < 2:
        return NO_VALLEY
    peaks, order = np.array([[end.mean()] for end in ends]), np.argsort(margin)
    reach, half = peaks * WINDOWS[:2], np.abs(peaks) * WINDOWS[2]
    low, high = np.vstack([reach[0], peaks - half]), np.vstack([reach[1], peaks + half])
    first, end = np.searchsorted(margin[order], low), np.searchsorted(margin[order], high, "right")
    counts, widths = end - first, high - low
    total, flat = counts[0] + counts[1:], widths[0] / (widths[0] + widths[1:])
    in_valley = np.broadcast_to(counts[0], total.shape)
    if log_density is not None:
        sums = np.append(0, log_density[order].cumsum())
        means = (sums[end] - sums[first]) / np.maximum(counts, 1)
        doubt = log_density.std() / np.sqrt(np.maximum(counts[0], 1))
        odds = np.exp(np.minimum(means[0] + doubt - means[1:], 50)) / THIN * widths[0] / widths[1:]
        in_valley = np.clip(total * odds / (1 + odds), in_valley, MOST_BUNCHING * in_valley)
    expected, in_peak = total * flat + 1e-9, total - in_valley
    ratio = xlogy(in_valley, in_valley / expected)
    ratio += xlogy(in_peak, in_peak / (total - expected + 2e-9))
    z = np.sign(expected - in_valley) * np.sqrt(2 * np.maximum(ratio, 0))
    heights = (counts[1:] / widths[1:]).min(axis=0)
    depth = (counts[0] / widths[0]).min() / max(heights.max(), 1e-300)
    return Valley(float(ndtr(-z.min(axis=0).max())), float(min(depth, 1)))


def straight_valley(
    rows: Array, side: Array, is_core: Array, centres: Array, is_own: Array, log_density: Array
) -> Valley:
    """Along the linear discriminant of the rows `is_core`, which are the pair's without strays.

    Two cells of one flat body meet at a waist. So all `rows` count that lie straight across the
    boundary from where the nearest of `centres` is the pair's own, whatever their cluster.
    """
    core, way = rows[is_core], side[is_core]
    n_core, sizes = len(way), np.array([np.sum(way < 0), np.sum(way > 0)])
    if sizes.min() < 2:
        return NO_VALLEY
    means = np.array([way < 0, way > 0]) @ core / sizes[:, None]
    within = core - means[(way > 0).astype(int)]
    scatter, step = within.T @ within, means[1] - means[0]
    if not step.any():
        return NO_VALLEY
    # One row's worth of ridge in every direction makes the discriminant safe for few rows.
    ridge = np.trace(scatter) / n_core + 1e-12 * step @ step
    whiten = np.linalg.inv(np.linalg.cholesky(scatter + ridge * np.eye(len(step)))).T
    rows, centres = ((points - means.mean(axis=0)) @ whiten for points in (rows, centres))
    across = step @ whiten
    margin = rows @ across / (across @ across)
    is_counted = is_own[closest_centres(rows - margin[:, None] * across, centres)]
    sideways = within - (margin[is_core] - way / 2)[:, None] * step
    margin[is_core] = _without_own_row(rows[is_core], way, sizes, across)

    valley = dip(margin[is_counted], (side * is_core)[is_counted])
    if valley.p_value < 0.5 and _is_bent(margin[is_core], way, sideways):
        # Where a body turns away from the line, its rows bunch up without lying any denser.
        thin = dip(margin[is_counted], (side * is_core)[is_counted], log_density[is_counted])
        if thin.p_value <= CERTAIN or not _has_neck(core, way):
            return thin
    return valley


def curved_valley(rows: Array, side: Array, is_core: Array, log_density: Array) -> Valley:
    """Along the difference between a row's distances to the nearest rows of the two clusters."""
    members = [is_core & (side == way) for way in (-1, 1)]
    smaller = int(np.min(np.sum(members, axis=1)))
    if smaller < 2:
        return NO_VALLEY
    distances = []
    for is_member in members:
        found = nearest_neighbors(rows[is_member], min(4, smaller), rows)[0]
        distances.append(np.where(is_member[:, None], found[:, 1:], found[:, :-1]).mean(axis=1))
    margin = distances[0] - distances[1]
    # Other clusters' rows count if they lie on the way from one side to the other.
    counted = (side != 0) | (distances[0] + distances[1] < np.abs(margin[is_core]).mean())
    p_value, depth = dip(margin[counted], (side * is_core)[counted], log_density[counted])
    # A clusterer can lead a curved boundary through the chance gaps, in about so many ways.
    return Valley(min(p_value * smaller, 1.0), depth)


def _without_own_row(rows: Array, way: Array, sizes: Array, across: Array) -> Array:
    """Each row's margin under the discriminant of the other rows. All is in whitened space."""
    others = sizes[(way > 0).astype(int)] - 1
    own = rows - way[:, None] * across / 2
    share = (others + 1) / others
    gain = share / (1 - np.minimum(np.einsum("ij,ij->i", own, own) * share, 0.99))
    step, rows = across - (way / others)[:, None] * own, rows + own / (2 * others[:, None])
    pairs = (own, step), (rows, step), (rows, own), (step, step)
    own_step, row_step, row_own, length = (np.einsum("ij,ij->i", *pair) for pair in pairs)
    return (row_step + gain * row_own * own_step) / (length + gain * own_step**2 + 1e-300)


def _is_bent(margin: Array, way: Array, sideways: Array) -> bool:
    """Whether the place or the spread on a leading sideways axis changes along the margin."""
    variances, axes = np.linalg.eigh(sideways.T @ sideways)
    found = sideways @ axes[:, 1:][:, -3:]
    found, tiny = np.hstack([found, np.abs(found)]), 1e-12 * variances[-1] + 1e-300
    # The two arms of a fold are joined at one end, by too few rows to explain much.
    if len(joint := found[np.abs(margin) < 1 / 4]) > 1:
        aside = np.square(joint.mean(axis=0) - found.mean(axis=0)) / (found.var(axis=0) + tiny)
        if aside.max(initial=0) > ASIDE + 6 / len(joint):  # chance seldom gives more
            return True
    for is_own in way < 0, way > 0:
        found[is_own] -= found[is_own].mean(axis=0)
    n_slices = min(8, len(way))
    starts = np.arange(n_slices) * len(way) // n_slices
    sums = np.add.reduceat(found[np.argsort(margin)], starts)
    between = (np.square(sums) / np.diff(starts, append=len(way))[:, None]).sum(axis=0)
    explained = between / (np.square(found).sum(axis=0) + tiny)
    return bool(explained.max(initial=0) > BENT + 2 * n_slices / len(way))  # twice chance's part


def _has_neck(rows: Array, way: Array) -> bool:
    """Whether the sides only touch. However a body bends, it is as thick there as elsewhere."""
    neighbors = neighbors_in(rows)[1]

    def root_of_linked(half: Array) -> float:
        return np.sqrt(np.sum((half[neighbors] * half[:, None] < 0).any(axis=1)))

    least = root_of_linked(way) + NECK
    for is_own in way < 0, way > 0:
        centred = rows - rows[is_own].mean(axis=0)
        axes = np.linalg.eigh(centred[is_own].T @ centred[is_own])[1][:, -2:]
        for along in (centred @ axes).T:
            if root_of_linked(np.sign(along - np.median(along[is_own])) * is_own) <= least:
                return False
    return True
