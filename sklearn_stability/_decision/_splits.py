"""Testing each split of a tree over the clusters, from the root down.

It follows Kimes and others (2017), with the correction of Meinshausen (2008): a split's p-value is
divided by its share of the rows, and is never below its parent's. The chance of keeping any
needless split is then at most the level of one test.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._measures._valleys import MIN_VALLEY_Z
from .._typing import Array
from ._verdict import SIGNIFICANT, Verdict, ward_tree

# The rows below the root were themselves cut out by the clusterer, so references fit them less
# well. A split there must leave this much less variance within its clusters. From 0.02 to 0.04
# it repairs clusterings of measured tables about equally well.
HANDICAP = 0.02


class Split(NamedTuple):
    """`left` and `right` list regions. `p_value` is 0 where plainly no reference is as good."""

    left: Array
    right: Array
    p_value: float
    is_separated: bool


def tested_splits(verdict: Verdict) -> Iterator[Split]:
    """Each split, with the root first, and each one before its children."""
    k, rows = len(verdict.owners), verdict.evaluation.rows
    if k < 2:
        return
    groups, z = verdict.groups, verdict.valleys_of_groups
    # Regions join first where no valley parts them, and then across slight ones. So the deep
    # valleys are the top of the tree.
    wholes = connected_components(z <= MIN_VALLEY_Z)[1][groups]
    tier = (groups[:, None] != groups) * (1.0 + k * (wholes[:, None] != wholes))
    tree = ward_tree(verdict.distances + tier * (k * verdict.distances.max() + 1e-300))
    are_all_parted = verdict.has_structure and len(z) == k
    below = [np.array([leaf]) for leaf in range(k)]
    for left, right in tree:
        below.append(np.sort(np.append(below[left], below[right])))
    share = np.bincount(verdict.regions, rows.weight * ~rows.is_added, k)
    due = [(2 * k - 2, 0.0)]
    for node, of_parent in due:
        some, (left, right) = below[node], sorted(tree[node - k], key=lambda kid: below[kid][0])
        p_value, part = of_parent, max(share[some].sum() / share.sum(), 1e-9)
        if len(some) == k:
            p_value = verdict.p_value
        elif of_parent <= SIGNIFICANT:
            own = verdict.test(some, verdict.deepest_valley(some), SIGNIFICANT * part, HANDICAP)
            p_value = max(of_parent, min(own / part, 1.0))
        # Joining picks the best of many boundaries, so a valley that is left must be significant.
        is_separated = are_all_parted or (len(set(groups[some])) > 1 and p_value <= SIGNIFICANT)
        yield Split(below[left], below[right], p_value, is_separated)
        due += [(kid, p_value) for kid in (left, right) if kid >= k]
