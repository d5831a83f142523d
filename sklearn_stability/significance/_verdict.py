"""The one verdict on a clustering, whoever made it."""

from dataclasses import dataclass

from ..utils._typing import Array
from ._splits import SIGNIFICANT, Split
from ._valleys import Valley

# A cluster that loses half of its rows from fit to fit has not come back.
COMES_BACK = 0.5
# A cluster or a row with at least this stability is called solid. In ten fits, the halves of
# one round body often reach 0.8 by luck.
SOLID = 0.85
# Clusters touch if the density between them is at least this share of the lower peak. For two
# equal normal clusters, that is up to 3.3 standard deviations apart.
TOUCHING = 0.5
STRUCTURES = {
    "separated": "separated",
    **dict.fromkeys(["touching", "unstable", "scattered", "unknown_distance"], "overlapping"),
    **dict.fromkeys(["reproducible", "shifting"], "segments"),
    **dict.fromkeys(["plain", "shuffled"], "none"),
}


@dataclass(frozen=True)
class Verdict:
    """`reason` is a key of `STRUCTURES`."""

    reason: str
    p_value: float
    cloud_p_value: float

    @property
    def structure(self) -> str:
        return STRUCTURES[self.reason]


def is_separating(split: Split | Valley) -> bool:
    """Whether the split has a valley, and one so deep that its sides do not touch."""
    return split.p_value <= SIGNIFICANT and split.depth < TOUCHING


def judge(
    splits: list[Split], stability: Array, cloud_p_value: float, has_known_distance: bool = True
) -> Verdict:
    """From the corrected splits between the regions, and each cluster's stability."""
    p_value = min((split.p_value for split in splits), default=1.0)
    if not has_known_distance:  # the steps between categories would pass for valleys
        p_value = max(p_value, cloud_p_value)
    reasons = {
        "plain": min(p_value, cloud_p_value) > SIGNIFICANT,
        "shuffled": not splits,
        "reproducible": p_value > SIGNIFICANT and stability.min() >= SOLID,
        "shifting": p_value > SIGNIFICANT,
        "unknown_distance": not has_known_distance,
        "scattered": len(splits) + 1 < len(stability),
        "touching": not all(map(is_separating, splits)),
        "unstable": stability.min(initial=1) < COMES_BACK,
        "separated": True,
    }
    return Verdict(
        next(reason for reason, holds in reasons.items() if holds), p_value, cloud_p_value
    )
