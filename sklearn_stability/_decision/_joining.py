"""From a verdict on regions back to the user's own labels: the splits, and labels to join."""

from typing import Any

import numpy as np

from .._measures._stability import Extension
from .._typing import Array
from ._splits import tested_splits
from ._verdict import SIGNIFICANT, Verdict

SPLIT_COLUMNS = {
    "left": object,
    "right": object,
    "size": int,
    "p_value": float,
    "is_separated": bool,
}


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

    def nearest(self) -> Array:
        """For each label, the one with the weakest valley in its own group, or else the closest."""
        verdict, owners = self.verdict, self.verdict.owners
        if len(owners) < 2:
            return np.where(self.has_region, np.argmin(self.has_region), owners[0])
        z, closest = verdict.boundaries.valleys
        is_mate = (verdict.groups[:, None] == verdict.groups) & ~np.eye(len(z), dtype=bool)
        weakest = np.where(is_mate, np.nan_to_num(z, posinf=1e300), np.inf).argmin(axis=1)
        of_regions = np.where(is_mate.any(axis=1), weakest, closest)
        return owners[np.where(self.has_region, of_regions[self.host], self.host)]

    def splits(self) -> tuple[dict[str, Array], Array, Array]:
        """The table of splits, each label's p-value, and the groups that the splits leave."""
        owners, entries = self.verdict.owners, list[tuple[Any, ...]]()
        p_values, groups = np.ones(len(self.names)), np.zeros(len(owners), dtype=np.intp)
        for left, right, p_value, is_separated in tested_splits(self.verdict):
            p_values[owners[np.append(left, right)]] = p_value = self.reported(p_value)
            if is_separated or p_value <= SIGNIFICANT:
                groups[right] = groups.max() + 1
            sides = (np.flatnonzero(np.isin(self.host, side)) for side in (left, right))
            entries.append((*sides, p_value, is_separated))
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
        return table, p_values, groups
