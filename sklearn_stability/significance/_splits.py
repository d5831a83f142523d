"""A tree of splits over the regions, with the valley test of each, corrected for their number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from ..resampling._geometry import Members
from ..utils._typing import Array
from ._covariates import Covariates
from ._tested_rows import Regions, TestedRows, neighbors_in
from ._valleys import CERTAIN, Valley, curved_valley, straight_valley

# The usual level of a test.
SIGNIFICANT = 0.05
# Two groups stay apart for the next tests only if their p-value is below this (0.0003 to 0.003).
FIRM = 0.002


@dataclass(frozen=True)
class Split:
    """`left` and `right` list regions, and `tested` those of each that faced each other.

    `smaller` is the share of the table's rows on the smaller of the tested sides.
    """

    left: list[int]
    right: list[int]
    tested: tuple[list[int], list[int]]
    smaller: float
    p_value: float
    depth: float
    explained_by: str | None = None


def splits_between(
    tested: TestedRows, regions: Regions, covariates: Covariates | None = None
) -> Iterator[Split]:
    """From the bottom of the tree up, with p-values that are not yet corrected.

    The two groups of regions that are most closely linked come next, since one body cannot have a
    valley there. Unless theirs is firm, they are one group from then on, which has more rows to
    show the next valley with.
    """
    k = len(regions.owners)
    if k < 2:
        return
    pairs = _Pairs(tested, regions, covariates)
    links, sizes = pairs.links.copy(), np.maximum(pairs.sizes, 1.0)
    nearness = -cdist(pairs.centres, pairs.centres) * 1e-9  # it orders those without links
    closeness = links * (1 / sizes + 1 / sizes[:, None]) + nearness
    np.fill_diagonal(closeness, -np.inf)
    group, branch = np.arange(k), np.arange(k)
    for _ in range(k - 1):
        a, b = divmod(int(closeness.argmax()), k)
        valley, explained_by = pairs.test((group == b).astype(int) - (group == a))
        a, b = sorted((a, b), key=lambda one: np.argmax(branch == branch[one]))
        left, right = (np.flatnonzero(branch == branch[one]) for one in (a, b))
        facing = np.flatnonzero(group == a).tolist(), np.flatnonzero(group == b).tolist()
        smaller = min(sizes[a], sizes[b]) / len(pairs.table)
        yield Split(left.tolist(), right.tolist(), facing, smaller, *valley, explained_by)
        branch[right] = branch[a]
        closeness[np.ix_(left, right)] = closeness[np.ix_(right, left)] = -np.inf
        if valley.p_value > FIRM:
            group[group == b], sizes[a] = a, sizes[a] + sizes[b]
            links[a] = links[:, a] = links[a] + links[b]
            nearness[a] = nearness[:, a] = np.maximum(nearness[a], nearness[b])
            joined = links[a] * (1 / sizes + 1 / sizes[a]) + nearness[a]
            closeness[a] = closeness[:, a] = np.where(closeness[a] > -np.inf, joined, -np.inf)
            closeness[b] = closeness[:, b] = -np.inf


def corrected(splits: list[Split]) -> list[Split]:
    """With p-values that allow for all splits, by the weighted rule of Benjamini and Hochberg.

    A split's weight is its smaller side. A small side gets less even if it is the only one, since
    the rim of a table has many places where a clusterer could have found so few rows apart.
    """
    if not splits:
        return []
    smaller = np.array([split.smaller for split in splits])
    weighted = np.array([split.p_value for split in splits]) * np.maximum(
        smaller.sum() / smaller, (2 * smaller) ** -0.5
    )
    order, found = np.argsort(weighted, kind="stable"), np.empty(len(splits))
    by_rank = weighted[order] / np.arange(1, len(splits) + 1)
    found[order] = np.minimum.accumulate(by_rank[::-1])[::-1]
    return [
        replace(split, p_value=float(np.clip(p_value, max(split.p_value, 1e-300), 1)))
        for split, p_value in zip(splits, found, strict=True)
    ]


def with_those_below(splits: list[Split]) -> list[float]:
    """For each split, the least p-value at or below it. Above a valley, a split must stay too."""
    least, found = dict[int, float](), []
    for split in splits:
        below = (least.get(min(side), 1.0) for side in (split.left, split.right))
        found.append(min(split.p_value, *below))
        least[min(split.left + split.right)] = found[-1]
    return found


class _Pairs:
    """The independent rows of a table, ready for the test of any two groups of regions."""

    def __init__(self, tested: TestedRows, regions: Regions, covariates: Covariates | None) -> None:
        index, k = tested.independent, len(regions.owners)
        self.table, self.region = tested.table[index], regions.of_rows[index]
        self.is_core = tested.rows.counted(regions.of_rows)[index]
        self.covariates = covariates and covariates.take(index)
        core, table = np.flatnonzero(self.is_core), self.table
        if acting := self.covariates and self.covariates.acting_on(table[core], core):
            # Regions count alike, lest a batch that is rich in one cluster get the credit for it.
            weight = len(core) / k / np.bincount(self.region[core])[self.region[core]]
            self.table = acting.taken_out(table, core, weight)
        is_whole = len(index) == len(tested.rows) and not acting
        distances, neighbors = tested.neighbors if is_whole else neighbors_in(self.table)
        cells = self.region[:, None] * k + self.region[neighbors]
        links = np.bincount(cells.ravel(), minlength=k * k).reshape(k, k).astype(float)
        self.links, self.log_density = links + links.T, _log_density(distances)
        self.members = Members(self.region[core], core, np.ones(len(index)), np.array([k]))
        self.centres, self.sizes = self.members.means(self.table), self.members.sizes

    def test(self, side_of: Array) -> tuple[Valley, str | None]:
        """`side_of` is -1 or 1 for the regions of the two groups. A covariate may be named."""
        is_near = (side_of != 0) | self.links[side_of != 0].any(axis=0)
        near = np.flatnonzero(is_near[self.region])
        rows, side, is_core = self.table[near], side_of[self.region[near]], self.is_core[near]
        is_core = is_core & (side != 0)
        centres, log_density, explained_by = self.centres, self.log_density[near], None
        if self.covariates and is_core.any():
            own, is_right = near[is_core], side[is_core] > 0
            adjusted = self.covariates.taken_out_of_pair(self.table, own, is_right)
            rows, centres = adjusted[near], self.members.means(adjusted)
            explained_by = self.covariates.take(own).explaining(is_right)
        is_near &= self.sizes > 0
        is_own = side_of[is_near] != 0
        valley = straight_valley(rows, side, is_core, centres[is_near], is_own, log_density)
        if valley.p_value > CERTAIN and self._may_curve(side_of):
            valley = min(valley, curved_valley(rows, side, is_core, log_density))
        return valley, explained_by if valley.p_value > SIGNIFICANT else None

    def _may_curve(self, side_of: Array) -> bool:
        """Across a valley that only a curve can show, few rows of the smaller side have a link."""
        left, right = side_of < 0, side_of > 0
        smaller = min(self.sizes[left].sum(), self.sizes[right].sum())
        return bool(self.links[np.ix_(left, right)].sum() < smaller / 2)


def _log_density(distances: Array) -> Array:
    """Up to a constant, from the distances to the nearest rows and the dimension that they show."""
    if distances.shape[1] < 2:
        return np.zeros(len(distances))
    logs = np.log(np.maximum(distances, 1e-6 * distances.mean() + 1e-300))
    return -logs[:, -1] / max(np.mean(logs[:, -1:] - logs[:, :-1]), 1e-3)
