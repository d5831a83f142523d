"""The one verdict on a clustering, whoever made it: separated, overlapping or none."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from ..resampling._boundaries import MIN_VALLEY_Z, centre_distances, regions_of
from ..resampling._evaluation import Evaluation
from ..utils._labels import cut_tree
from ..utils._typing import Array
from ._plain_cloud import OneModeTest
from ._valleys import Boundaries, are_few, join_unparted, spanning_valleys

# The usual level of a test.
SIGNIFICANT = 0.05
# A cluster that loses half of its rows from fit to fit has not come back.
COMES_BACK = 0.5
# A cluster or a row with at least this stability is called solid.
SOLID = 0.8
# Tightness is tested on the clusters joined into so many groups. Two show a single wide split
# best, and more show many clusters that lie equally far apart.
GROUP_COUNTS = (2, 4, 10)


@dataclass(frozen=True, eq=False)
class Verdict:
    """A function of one evaluation. Each part is worked out when it is first needed.

    `is_thorough` looks for valleys even if no sample's fit has shown one, or none was measured.
    """

    evaluation: Evaluation
    of_all_rows: OneModeTest
    most_references: int
    is_thorough: bool = False

    @property
    def structure(self) -> str:
        if not self.has_structure:
            return "none"
        return "separated" if self.is_separated else "overlapping"

    @property
    def reason(self) -> str:
        """The first condition for "separated" that fails, as a key of `_wording.REASONS`."""
        one = self.evaluation
        if not one.rows.geometry.has_known_distance:
            return "unknown_distance"
        if not self.has_structure:
            return "one_mode"
        if len(self.owners) < one.n_clusters:
            return "scattered"
        if one.cluster_stability.min() < COMES_BACK:
            return "unstable"
        return "separated" if self.is_separated else "no_valley"

    @property
    def has_structure(self) -> bool:
        return self.passes(SIGNIFICANT)

    def passes(self, level: float) -> bool:
        """Whether the table beats those with one mode. It is `p_value <= level`, found lazily."""
        one = self.evaluation
        if one.n_clusters < 2 or len(self.owners) < 2:
            return False
        # Another distance stands in for one that is not known, so the clusters must be firm too.
        if not one.rows.geometry.has_known_distance and one.stability < SOLID:
            return False
        if self._could_be_separated or self.is_thorough:
            return self.p_value <= level
        if self._p_value_without_valleys <= level:
            return True
        # Joining is slow, and finds no valley where none of the samples' fits has seen one.
        may_have_valley = one.n_modes > 1 or self._shallowest_valley > MIN_VALLEY_Z
        return may_have_valley and self.p_value <= level

    @cached_property
    def is_separated(self) -> bool:
        """Whether the table has structure, and every cluster comes back and is parted from all."""
        return self._could_be_separated and self.has_structure

    @cached_property
    def p_value(self) -> float:
        if len(self.owners) < 2:
            return 1.0
        valley_z = max(self.deepest_valley(self._everyone), self._shallowest_valley)
        return self.test(self._everyone, valley_z, SIGNIFICANT)

    @property
    def owners(self) -> Array:
        """The label of each region. A label whose rows lie among those of others has none."""
        return self._owners_and_regions[0]

    @property
    def regions(self) -> Array:
        """Each observation's region."""
        return self._owners_and_regions[1]

    @property
    def groups(self) -> Array:
        """Each region's group. Valleys part the groups."""
        return self._groups_and_valleys[0]

    @property
    def valleys_of_groups(self) -> Array:
        """The z-score between each two groups."""
        return self._groups_and_valleys[1]

    @cached_property
    def boundaries(self) -> Boundaries:
        one = self.evaluation
        is_unchanged = np.array_equal(self.regions, one.labels)
        return Boundaries(one.rows, self.regions, one.links if is_unchanged else None)

    @cached_property
    def distances(self) -> Array:
        """Between the centres of the regions."""
        return centre_distances(self.evaluation.rows, self.regions)

    def deepest_valley(self, some: Array) -> float:
        """Its z-score, among the groups that these regions belong to. It is 0 for one group."""
        group, z = self._groups_and_valleys
        among = np.unique(group[some])
        return float(spanning_valleys(z[np.ix_(among, among)]).max(initial=0))

    def test(self, some: Array, valley_z: float, level: float, handicap: float = 0) -> float:
        """The p-value for the hypothesis that the rows of these regions have one mode."""
        tree = ward_tree(self.distances[np.ix_(some, some)])
        cuts = []
        for count in np.unique(np.minimum(GROUP_COUNTS, len(some))):
            part = np.full(len(self.owners), -1)
            part[some] = np.unique(cut_tree(tree, count), return_inverse=True)[1]
            cuts.append(part[self.regions])
        test = self.of_all_rows
        if len(some) < len(self.owners):
            test = OneModeTest(test.rows, test.seed, cuts[0] >= 0)
        return test.p_value(cuts, valley_z, level, self.most_references, handicap)

    @property
    def _everyone(self) -> Array:
        return np.arange(len(self.owners))

    @property
    def _shallowest_valley(self) -> float:
        """It counts even where links join the regions, as they do the arms of a thin spiral."""
        return float(spanning_valleys(self.boundaries.valleys[0]).min())

    @cached_property
    def _p_value_without_valleys(self) -> float:
        return self.test(self._everyone, 0, SIGNIFICANT)

    @cached_property
    def _could_be_separated(self) -> bool:
        one = self.evaluation
        return bool(
            one.n_clusters > 1
            and one.rows.geometry.has_known_distance
            and one.cluster_stability.min() >= COMES_BACK
            # A clusterer's labels are nearly their regions, and their links are counted already.
            and (self.is_thorough or are_few(*one.links))
            and len(self.owners) == one.n_clusters
            and self.boundaries.part_all
        )

    @cached_property
    def _owners_and_regions(self) -> tuple[Array, Array]:
        found = regions_of(self.evaluation.rows, self.evaluation.labels)
        is_owner = np.bincount(found) > 0
        return np.flatnonzero(is_owner), (np.cumsum(is_owner) - 1)[found]

    @cached_property
    def _groups_and_valleys(self) -> tuple[Array, Array]:
        return join_unparted(self.boundaries)


def ward_tree(distances: Array) -> Array:
    """The two children of each merger, in Ward's tree over some points."""
    return linkage(squareform(distances, checks=False), "ward")[:, :2].astype(np.intp)
