"""Trying one family of a search, and measuring each candidate in the same terms."""

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import entropy

from .._api._base import Offer
from .._api._grid import Family
from .._measures._stability import cluster_stability
from .._resampling._fits import Candidate
from .._selection._rules import contenders
from .._selection._trial import Trial
from ._free_trial import FreeTrial

# The weights of the parts of a candidate's merit, beside its valleys and its entropy.
EVIDENCE_WEIGHT, STABILITY_WEIGHT, COVERAGE_WEIGHT = 0.4, 5.0, 9.0
# A higher z-score only shows that the clusters are large, and would count against a small one.
SURE_VALLEY_Z = 8.0


@dataclass
class Entry:
    """One candidate. `setting` is what its family's estimator still lacks.

    `row` holds its statistics, as in a selector's table. Without an `offer`, it was dropped.
    """

    params: Candidate
    reason: str = ""
    setting: Candidate = field(default_factory=dict)
    offer: Offer | None = None
    row: dict[str, float] = field(default_factory=dict)


class Contender:
    """A family with its fits. `entries` holds those that could be fitted, by the k they ask for."""

    def __init__(self, family: Family, trial: Trial | FreeTrial) -> None:
        self.family, self.trial, self.fitter = family, trial, trial.engine.fitter
        self._measure()

    @property
    def best(self) -> Entry:
        entries = list(self.entries.values())
        return entries[-1 if self.trial.range_too_small else self.standing.argmax()]

    def refine(self, n_samples: int) -> None:
        """Judge the family's leading candidates on so many samples."""
        if isinstance(self.trial, FreeTrial):
            self.trial.judge_on(n_samples)
        else:
            self.trial.fit_leaders(n_samples, contenders(self.standing))
        self._measure()

    def in_grid(self, candidates: list[Candidate], first_free_place: int) -> dict[int, Entry]:
        """Each candidate, by its place in the grid, or after the others if there is no grid."""
        placed = {}
        for place, k in (
            self.family.members or dict(enumerate(self.entries, first_free_place))
        ).items():
            if isinstance(self.trial, Trial) and k not in self.entries:
                placed[place] = Entry(candidates[place], self.trial.dropped[k or 0])
                continue
            entry = self.entries[k]
            params = (
                candidates[place] if self.family.members else self.family.params | entry.setting
            )
            placed[place] = Entry(params, "", entry.setting, entry.offer, entry.row)
        return placed

    def _measure(self) -> None:
        """`standing` ranks the family's own candidates: round ones as the selector would."""
        trial, table = self.trial, self.trial.results
        self.entries: dict[int | None, Entry] = {}
        for at in [-1] if isinstance(trial, FreeTrial) else range(len(table["k"])):
            row, k = {name: column[at].item() for name, column in table.items()}, None
            if isinstance(trial, FreeTrial):
                setting, offer = {}, trial.offer
            else:
                k = row["k"]
                setting, offer = {self.fitter.count_name or "": k}, Offer.at(k, trial)
            row = _with_merit(row, offer, row["evidence"] if setting else 0)
            row["standing"] = row["score" if self.fitter.is_round else "merit"]
            self.entries[k] = Entry({}, "", setting, offer, row)
        self.standing = np.array([entry.row["standing"] for entry in self.entries.values()])


def _with_merit(row: dict[str, float], offer: Offer, evidence: float) -> dict[str, float]:
    """The merit means the same for any number of clusters, and any share of noise.

    It grows with the entropy of the clusters' sizes, which is 0 for one cluster and near 0 for a
    giant with crumbs, however stable those are. `evidence` is the lead over finer cuts by the
    same clusterer, which only one that is told a number has.
    """
    rows, labels = offer.engine.rows, offer.labels.astype(int)
    mass = np.bincount(labels + 1, rows.weight, 1) / rows.weight.sum()
    row |= {"n_clusters": len(mass) - 1, "noise_share": mass[0], "stability": np.nan, "merit": 0.0}
    if len(mass) > 1:
        shares = mass[1:] / mass[1:].sum()
        row["stability"] = cluster_stability(labels, offer.fits, rows) @ shares
    if row["score"] > 0:
        firmness = EVIDENCE_WEIGHT * evidence + STABILITY_WEIGHT * (row["stability"] - 1)
        row["merit"] = np.exp(
            np.arcsinh(min(np.nan_to_num(row["valley_z"]), SURE_VALLEY_Z)) + firmness
        )
        row["merit"] *= entropy(shares) * (1 - mass[0]) ** COVERAGE_WEIGHT
    return row
