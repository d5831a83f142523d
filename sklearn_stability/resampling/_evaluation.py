"""The fits of the candidates on the samples, in the form that every measure reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..utils._typing import Array
from ..utils._warnings import Warned
from ._boundaries import rounded_silhouettes, silhouettes
from ._comparison import cluster_stability, compare_fits
from ._links import link_ratio
from ._working_set import WorkingSet

# The parameters to set on the estimator. How many clusters they give is a result.
Candidate: TypeAlias = dict[str, Any]
# The silhouette is the mean over this many of the most typical fits. More do not steady the choice.
N_SILHOUETTES = 2
# Below this loss, a more stable cluster is no better. Otherwise lumped clusters would win.
INSTABILITY_FLOOR = 0.1
# A cut through flat density has a strip mass of 0.118, and must count against a k even if stable.
STRIP_WEIGHT = 45.0


@dataclass
class SampleFits:
    """The fits on one sample. Everything is indexed by the candidate's position.

    `boundaries` is as the function of that name gives it. `quality` is higher for a better fit.
    """

    labels: Array
    boundaries: Array
    quality: Array
    failures: dict[int, Exception | str] = field(default_factory=dict)
    warned: dict[int, list[Warned]] = field(default_factory=dict)

    @classmethod
    def blank(cls, count: int, n_rows: int, most_clusters: int) -> "SampleFits":
        labels = np.zeros((count, n_rows), dtype=np.min_scalar_type(-most_clusters))
        return cls(labels, np.full((count, 4), np.nan), np.zeros(count))


class OneFit(NamedTuple):
    """One candidate on the sample of this number."""

    sample: int
    labels: Array
    boundaries: Array
    quality: float


@dataclass
class ResampledFits:
    """One candidate's fits on the first samples."""

    succeeded: list[OneFit] = field(default_factory=list)
    failures: list[Exception | str] = field(default_factory=list)
    warned: list[Warned] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.succeeded) + len(self.failures)

    def add(self, fits: SampleFits, at: int) -> None:
        """Take this candidate's fit, which is at position `at`, from the next sample's."""
        self.warned += fits.warned.get(at, [])
        if at in fits.failures:
            self.failures.append(fits.failures[at])
        else:
            own = fits.labels[at], fits.boundaries[at], fits.quality[at]
            self.succeeded.append(OneFit(len(self), *own))

    def reason(self) -> str:
        """Why the first fit that failed did so, with the clusterer's own advice if it gave any."""
        if not self.failures:
            return "no two fits could be compared"
        why = self.failures[0]
        advice = "".join(f" ({message})" for _, message in self.warned[:1])
        return (why if isinstance(why, str) else f"{type(why).__name__}: {why}") + advice


def raise_if_all_failed(all_fits: Sequence[ResampledFits]) -> None:
    """If no fit succeeded, the estimator's own error says best why."""
    errors = [why for fits in all_fits for why in fits.failures if isinstance(why, Exception)]
    if errors and not any(fits.succeeded for fits in all_fits):
        raise errors[0]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A k, a setting of another parameter, or the user's own labels, with all that was measured.

    `labels` are those of the working set `rows`, with -1 for noise. `fits` holds the labels of the
    samples' fits that count, the most typical first. `worst_cluster_instability` is the share of
    its rows that the least stable cluster loses between two fits. It and the measures of the
    boundaries are medians, so that a few odd fits do not matter. The defaults describe one cluster.
    """

    rows: WorkingSet
    labels: Array
    fits: Array
    n_resamples: int = 0
    instability: float = 0.0
    instability_se: float = 0.0
    worst_cluster_instability: float = 0.0
    strip_mass: float = 0.0
    weakness_spread: float = 0.0
    valley_z: float = 0.0
    n_modes: int = 1
    parted: float = 0.0
    silhouette: float = 0.0
    # Labels of all rows may have clusters that the working set lacks.
    least_clusters: int = 0

    @classmethod
    def of_one_cluster(cls, rows: WorkingSet) -> "Evaluation":
        labels = np.zeros(len(rows), dtype=np.int8)
        return cls(rows, labels, labels[None])

    @cached_property
    def n_clusters(self) -> int:
        return max(int(self.labels.max()) + 1, self.least_clusters)

    @cached_property
    def shares(self) -> Array:
        """Each cluster's share of the weight. The rest is noise."""
        mass = np.bincount(self.labels.astype(np.intp) + 1, self.rows.weight, self.n_clusters + 1)
        return mass[1:] / mass.sum()

    @cached_property
    def noise_share(self) -> float:
        return float((self.labels < 0) @ self.rows.weight / self.rows.weight.sum())

    @property
    def spans_groups(self) -> bool:
        """Whether most clusters hold several groups of rows. Like one row, one group is none."""
        groups, is_member = self.rows.groups, self.labels >= 0
        if groups is None:
            return True
        present = np.unique([self.labels[is_member], groups[is_member]], axis=1)[0]
        return bool(np.median(np.bincount(present)) > 1)

    @cached_property
    def smallest_cluster(self) -> int:
        counted = self.labels[self.rows.counted(self.labels) & (self.labels >= 0)]
        return int(np.bincount(counted, minlength=max(self.n_clusters, 1)).min())

    @property
    def weakness(self) -> float:
        return float(_weakness(self.worst_cluster_instability, self.strip_mass))

    @cached_property
    def cluster_stability(self) -> Array:
        found = cluster_stability(self.labels, self.fits, self.rows)
        return np.append(found, np.zeros(self.n_clusters - len(found)))

    @cached_property
    def stability(self) -> float:
        """The clusters' stability, weighted by their size."""
        shares = self.shares
        return float(self.cluster_stability @ shares / shares.sum()) if shares.any() else np.nan

    @cached_property
    def link_ratio(self) -> float:
        if self.n_clusters < 2:
            return 0.0
        return (
            link_ratio(self.rows, self.labels) if self.rows.geometry.has_known_distance else np.nan
        )


def evaluate(
    rows: WorkingSet,
    all_fits: Sequence[ResampledFits],
    own_labels: Sequence[Array | None],
    blocks: Array,
    judged_share: float,
    is_elliptic: bool,
) -> list[Evaluation | None]:
    """An evaluation of each candidate, or None if too few of its fits succeeded.

    A candidate without its own labels gets those of its most typical fit. Candidates are taken
    together, because the silhouettes of many fits need one pass over the rows.
    """
    found = [
        _compared(rows, fits, labels, blocks, judged_share if labels is None else 1)
        for fits, labels in zip(all_fits, own_labels, strict=True)
    ]
    shown = {
        at: one.fits[:N_SILHOUETTES] if own_labels[at] is None else one.labels[None]
        for at, one in enumerate(found)
        if one and one.n_clusters > 1
    }
    widths = np.full(sum(map(len, shown.values())), np.nan)
    if shown and rows.geometry.has_known_distance:
        measure = rounded_silhouettes if is_elliptic else silhouettes
        widths = measure(rows, np.concatenate([*shown.values()]))
    ends = np.cumsum([*map(len, shown.values())], dtype=int)
    means = {at: own.mean() for at, own in zip(shown, np.split(widths, ends), strict=False)}
    return [one and replace(one, silhouette=means.get(at, 0.0)) for at, one in enumerate(found)]


def _compared(
    rows: WorkingSet, fits: ResampledFits, own: Array | None, blocks: Array, judged_share: float
) -> Evaluation | None:
    if 2 * len(fits.succeeded) < max(len(fits), 1):
        return None
    samples, labels, measures, quality = map(np.array, zip(*fits.succeeded, strict=True))
    if len(set(blocks[samples])) == len(samples):
        return None
    pairs = compare_fits(labels.take(rows.kept, axis=1), rows.weight[rows.kept], blocks[samples])
    instability = float(pairs.switched.mean()), pairs.standard_error()
    if judged_share < 1 and rows.geometry.has_known_distance:
        pairs = pairs.among_best(quality, judged_share)
    counted = pairs.by_typicality()
    counted = counted[np.argsort(quality[counted] == -np.inf, kind="stable")]  # the poorest last
    # A fit with one cluster has no boundary, and so no valley.
    measures = np.nan_to_num(measures) if rows.geometry.has_known_distance else measures
    _, valley, modes, parted = quartiles(measures)[1]
    strips = (measures[pairs.first, 0] + measures[pairs.second, 0]) / 2
    low, _, high = quartiles(_weakness(pairs.worst, strips))
    return Evaluation(
        rows,
        labels[counted[0]] if own is None else own,
        labels[counted],
        len(fits),
        *instability,
        worst_cluster_instability=float(quartiles(pairs.worst)[1]),
        weakness_spread=(high - low) / 1.35,  # as a standard deviation
        strip_mass=quartiles(measures[counted, 0])[1],
        valley_z=valley,
        n_modes=int(np.fmax(modes, 1)),
        parted=parted,
    )


def _weakness(worst_loss: Array | float, strip_mass: Array | float) -> Array:
    """Low where every cluster comes back and every boundary lies in a gap."""
    return np.log(worst_loss + INSTABILITY_FLOOR) + STRIP_WEIGHT * np.nan_to_num(strip_mass)


def quartiles(values: Array) -> Array:
    """Along the first axis. `numpy.quantile` would take longer than the fits of a small table."""
    ordered, last = np.sort(values, axis=0), len(values) - 1
    return (ordered[np.arange(1, 4) * last // 4] + ordered[-(-np.arange(1, 4) * last // 4)]) / 2
