"""Testing each split of a tree over the clusters, from the root down.

It follows Kimes and others (2017), with the correction of Meinshausen (2008): a split's p-value is
divided by its share of the rows, and is never below its parent's. The chance of keeping any
needless split is then at most the level of one test.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..resampling._boundaries import MIN_VALLEY_Z
from ..resampling._comparison import Extension
from ..utils._typing import Array
from ._verdict import SIGNIFICANT, Verdict, ward_tree

# The rows below the root were themselves cut out by the clusterer, so references fit them less
# well. A split there must leave this much less variance within its clusters. From 0.02 to 0.04
# it repairs clusterings of measured tables about equally well.
HANDICAP = 0.02
SPLIT_COLUMNS = {
    "left": object,
    "right": object,
    "size": int,
    "p_value": float,
    "is_separated": bool,
}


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


class Joining:
    """`codes` gives each of all rows' place in `names`, or -1 for noise.

    A label's `host` is its own region, or if it has none the region that holds most of its rows.
    """

    def __init__(self, verdict: Verdict, names: Array, codes: Array, extend: Extension) -> None:
        self.verdict, self.names, self.codes, self.extend = verdict, names, codes, extend
        self.sizes, owners = np.bincount(codes[codes >= 0]), verdict.owners
        self.has_region = np.isin(np.arange(len(names)), owners)
        self.host = np.zeros(len(names), dtype=np.intp)
        self.host[owners] = np.arange(len(owners))
        self.splits = [
            one._replace(p_value=self.reported(one.p_value)) for one in tested_splits(verdict)
        ]
        for label in np.flatnonzero(~self.has_region):
            among = verdict.regions[verdict.evaluation.labels == label]
            self.host[label] = np.bincount(among, minlength=1).argmax()

    def reported(self, p_value: float) -> float:
        """No p-value is below what the references could have shown."""
        return max(p_value, 1 / (1 + self.verdict.most_references))

    def is_alone(self, groups: Array) -> Array:
        """Which labels have one of several groups of regions to themselves."""
        return self.has_region & (np.bincount(groups)[groups] == 1)[self.host] & groups.any()

    def labels(self, groups: Array) -> Array:
        """For each row that is not noise, the name of the largest cluster in its region's group."""
        owners, is_member = self.verdict.owners, self.codes >= 0
        regions = self.host[self.codes]
        if not self.has_region.all():
            lies_in = self.extend(self.verdict.regions)
            regions = np.where(self.has_region[self.codes] | (lies_in < 0), regions, lies_in)
        largest = np.where(groups[:, None] == groups, self.sizes[owners], -1).argmax(axis=1)
        return self.names[owners[largest]][regions[is_member]]

    def nearest(self, groups: Array) -> Array:
        """For each label, the one with the weakest valley in its own group, or else the closest."""
        verdict, owners = self.verdict, self.verdict.owners
        if len(owners) < 2:
            return np.where(self.has_region, np.argmin(self.has_region), owners[0])
        z, closest = verdict.boundaries.valleys
        is_mate = (groups[:, None] == groups) & ~np.eye(len(z), dtype=bool)
        weakest = np.where(is_mate, np.nan_to_num(z, posinf=1e300), np.inf).argmin(axis=1)
        of_regions = np.where(is_mate.any(axis=1), weakest, closest)
        return owners[np.where(self.has_region, of_regions[self.host], self.host)]

    def groups(self, stands: Callable[[Split], bool]) -> Array:
        """Each region's group, if it is joined below every split that does not stand."""
        groups = np.zeros(len(self.verdict.owners), dtype=np.intp)
        for number, split in enumerate(filter(stands, self.splits), 1):
            groups[split.right] = number
        return groups

    def p_values(self) -> Array:
        """For each label, that of the split which sets it apart."""
        found = np.ones(len(self.names))
        for left, right, p_value, _ in self.splits:
            found[self.verdict.owners[np.append(left, right)]] = p_value
        return found

    def table(self) -> dict[str, Array]:
        """The splits, in the user's own names."""
        owners, entries = self.verdict.owners, list[tuple[Any, ...]]()
        for left, right, *rest in self.splits:
            entries.append((*(np.flatnonzero(np.isin(self.host, s)) for s in (left, right)), *rest))
        # A label without a region hangs beside its host, and nothing sets it apart.
        guests = np.flatnonzero(~self.has_region)
        for place, guest in enumerate(guests):
            later = guests[place + 1 :]
            others = np.append(
                owners[self.host[guest]], later[self.host[later] == self.host[guest]]
            )
            entries.append((others, [guest], 1.0, False))
        rows = [
            (
                self.names[left].tolist(),
                self.names[right].tolist(),
                self.sizes[[*left, *right]].sum(),
                *rest,
            )
            for left, right, *rest in entries
        ]
        columns = zip(SPLIT_COLUMNS.items(), zip(*rows, strict=True), strict=True)
        table: dict[str, Array] = {
            name: np.fromiter(values, kind, len(rows)) for (name, kind), values in columns
        }
        return table
