"""From splits between regions back to the user's own labels: the tables, and labels to join."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..resampling._comparison import Extension
from ..resampling._geometry import Members
from ..utils._typing import Array
from ._splits import SIGNIFICANT, Split, with_those_below
from ._tested_rows import BORNE_OUT, Regions, TestedRows
from ._verdict import is_separating

SPLIT_COLUMNS = {
    "left": object,
    "right": object,
    "size": int,
    "p_value": float,
    "is_separated": bool,
    "explained_by": object,
}


class Joining:
    """`codes` has each of all rows' place in `names`, or -1, and `given` those of the working set.

    A label's `host` is its own region, or if it has none the region that holds most of its rows.
    """

    def __init__(
        self,
        tested: TestedRows,
        regions: Regions,
        splits: list[Split],
        names: Array,
        codes: Array,
        given: Array,
        extend: Extension,
    ) -> None:
        self.tested, self.regions, self.splits = tested, regions, splits
        self.names, self.codes, self.extend = names, codes, extend
        self.sizes = np.bincount(codes[codes >= 0])
        self.has_region = np.isin(np.arange(len(names)), regions.owners)
        self.host = np.zeros(len(names), dtype=np.intp)
        self.host[regions.owners] = np.arange(len(regions.owners))
        for label in np.flatnonzero(~self.has_region):
            self.host[label] = np.bincount(regions.of_rows[given == label], minlength=1).argmax()

    def labels(self, keeps_root: bool) -> Array:
        """For each row that is not noise, the largest cluster that no valley parts from its own."""
        owners, p_values = self.regions.owners, with_those_below(self.splits)
        largest = owners.copy()
        for split, p_value in zip(self.splits, p_values, strict=True):
            if p_value > SIGNIFICANT and not (keeps_root and split is self.splits[-1]):
                both = split.left + split.right
                largest[both] = owners[both][self.sizes[owners[both]].argmax()]
        region = self.host[self.codes]
        if not self.has_region.all():
            lies_in = self.extend(self.regions.of_rows)
            region = np.where(self.has_region[self.codes] | (lies_in < 0), region, lies_in)
        return self.names[largest][region[self.codes >= 0]]

    def of_clusters(self) -> dict[str, Array]:
        """A cluster is judged by the splits in which it was tested by itself."""
        owners, of_rows = self.regions.owners, self.regions.of_rows
        everyone = np.arange(len(of_rows))
        centres = Members(of_rows, everyone, np.ones(len(of_rows))).means(self.tested.table)
        # The valleys around a region say nothing of a label that shares it with others.
        shared = np.bincount(self.host, self.sizes)[self.host]
        is_tested = (
            self.has_region & bool(self.splits) & (shared - self.sizes <= BORNE_OUT * shared)
        )
        p_values, is_separated = np.where(is_tested, 0.0, 1.0), is_tested.copy()
        nearest = np.where(self.has_region, np.argmin(self.has_region), owners[self.host])
        for split in reversed(self.splits):  # so that the closest neighbour comes last
            for own, other in split.tested, split.tested[::-1]:
                if len(own) == 1:
                    label = owners[own[0]]
                    p_values[label] = max(p_values[label], split.p_value)
                    is_separated[label] &= is_separating(split)
                    nearest[label] = owners[other[cdist(centres[own], centres[other]).argmin()]]
        return {"nearest": self.names[nearest], "is_separated": is_separated, "p_value": p_values}

    def table(self) -> dict[str, Array]:
        """The splits in the user's own names, from the root down."""
        entries: list[tuple[Any, ...]] = [
            (
                *(np.flatnonzero(np.isin(self.host, side)) for side in (split.left, split.right)),
                p_value,
                is_separating(split),
                split.explained_by,
            )
            for split, p_value in zip(self.splits, with_those_below(self.splits), strict=True)
        ][::-1]
        # A label without a region hangs beside its host, and nothing sets it apart.
        guests = np.flatnonzero(~self.has_region)
        for place, guest in enumerate(guests):
            later = guests[place + 1 :]
            others = (
                self.regions.owners[self.host[guest]],
                *later[self.host[later] == self.host[guest]],
            )
            entries.append((list(others), [guest], 1.0, False, None))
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
        return {name: np.fromiter(values, kind, len(rows)) for (name, kind), values in columns}
