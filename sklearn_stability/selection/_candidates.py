"""What a selector or a search proposes: families of candidates, and limits on which may win."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from ..cluster._bregman import BregmanKMeans
from ..cluster._mixture import NormalMixture
from ..cluster.spectral._clustering import NormalizedSpectralClustering
from ..resampling._evaluation import Candidate, Evaluation
from ..resampling._fitter import Fitter, radius_factor
from ..resampling._working_set import WorkingSet
from ..utils._dataset import Dataset
from ..utils._distances import in_own_units
from ..utils._pipelines import (
    count_parameter,
    fixed_count,
    last_step,
    metric_of,
    seed_parameters,
    settings_key,
    steps_of,
)
from ..utils._typing import Array, Estimator
from ..utils._warnings import listed
from ._k_range import USUAL_LARGEST_K, WIDEST_K

USE_THE_SEARCH = "To choose any other parameter, use StabilitySearch."
# The parameters that get a grid from the data, in the order in which they are looked for.
TUNED = ("min_cluster_size", "eps", "resolution")
N_SETTINGS = 9
# Mixtures are tried up to so many columns, beyond which they cost much and seldom win. Own
# covariances need so many rows of a sample for each column, in a cluster of the mean size.
MOST_COLUMNS, ROWS_PER_COLUMN = 50, 2


@dataclass
class Family:
    """Candidates that differ only in numbers set on their last step.

    `estimator` is None for the default k-means, and `kept_seeds` are those that a grid sets.
    `members` maps places among all candidates to what each sets on the estimator. Without members
    the data decides which are tried, up to `most_clusters`, and `params` names the family.
    """

    estimator: Estimator | None
    is_counted: bool = True
    members: dict[int, Candidate] = field(default_factory=dict)
    params: Candidate = field(default_factory=dict)
    kept_seeds: tuple[str, ...] = ()
    param_name: str | None = None
    most_clusters: int = WIDEST_K


@dataclass(frozen=True)
class Proposal:
    """`params` are the candidates that the user listed. `failure` is said if none can be fitted."""

    families: list[Family]
    params: list[Candidate]
    count_range: tuple[int, int] | None = None
    least_share: float = 0.0
    failure: str = "No candidate can be fitted: {}"

    @property
    def reach(self) -> tuple[int, int]:
        """The k that an open range may try."""
        return self.count_range or (1, WIDEST_K)

    @property
    def is_unlimited(self) -> bool:
        return self.count_range is None and not self.least_share

    @property
    def allows_one(self) -> bool:
        """Whether one cluster is an answer. It is not if the user's range of k leaves out 1."""
        return self.reach[0] == 1 and any(
            not (family.is_counted and family.members)
            or any(1 in own.values() for own in family.members.values())
            for family in self.families
        )

    def allows(self, one: Evaluation) -> bool:
        """Whether these clusters may win."""
        least, most = self.count_range or (0 if self.allows_one else 2, np.inf)
        return least <= one.n_clusters <= most and one.shares.min(initial=1) >= self.least_share

    def describe_limits(self, counts: Array) -> str:
        """Why no candidate may win."""
        least, most = self.count_range or (0 if self.allows_one else 2, np.inf)
        if not self.count_range and not self.least_share:
            return "No candidate makes two clusters: the data has too few distinct rows."
        if ((least <= counts) & (counts <= most)).any():
            return f"Every candidate has a cluster below min_cluster_share={self.least_share}."
        return (
            f"No candidate is within n_clusters_range={self.count_range}: they have "
            f"{listed(np.unique(counts))} clusters."
        )


def default_families(data: Dataset) -> list[Family]:
    """K-means, the mixtures that a sample has rows enough for, and spectral clustering.

    The simpler comes first, and wins a tie.
    """
    n_rows, n_columns = min(len(data) // 2, Fitter.sample_cap), max(np.shape(data.X)[-1], 1)
    is_narrow = n_columns <= MOST_COLUMNS and not sparse.issparse(data.X)
    room = n_rows // (ROWS_PER_COLUMN * n_columns) if is_narrow else 0
    others = [
        (NormalMixture(), USUAL_LARGEST_K * (room > 0)),
        (NormalMixture(covariance_type="full"), min(room, USUAL_LARGEST_K)),
        (NormalizedSpectralClustering(), WIDEST_K),
    ]
    return [Family(None, params={"estimator": BregmanKMeans()})] + [
        Family(model, params={"estimator": clone(model)}, most_clusters=most)
        for model, most in others
        if most > 1
    ]


def families_of(estimator: Estimator | None, grid: Any) -> tuple[list[Candidate], list[Family]]:
    """The candidates of the grid, and their families, in the order of their first members."""
    base = BregmanKMeans() if estimator is None else estimator
    if grid is None and (fixed_count(base) or tuned_parameter(base)):
        return [], [Family(base, bool(fixed_count(base)))]
    candidates, families = (
        list(ParameterGrid({} if grid is None else grid)),
        dict[Hashable, Family](),
    )
    for place, params in enumerate(candidates):
        model = clone(base).set_params(**clone(params, safe=False))
        count, own = fixed_count(model), _varied_within_family(model, params)
        shared = {name: value for name, value in params.items() if name not in own}
        key = settings_key(shared), tuple(own), repr(metric_of(model))
        seeds = tuple(
            name
            for name in seed_parameters(model)
            if model.get_params()[name] is not None
            and any(name == given or name.startswith(f"{given}__") for given in params)
        )
        family = families.setdefault(key, Family(model, bool(count), kept_seeds=seeds))
        family.members[place] = own
    return candidates, list(families.values())


def tuned_parameter(estimator: Estimator) -> str | None:
    """The parameter of DBSCAN, HDBSCAN, Leiden or their like that decides how fine clusters are."""
    known = last_step(estimator).get_params(deep=False)
    return next((name for name in TUNED if isinstance(known.get(name), Real)), None)


def grid_from_data(estimator: Estimator, rows: WorkingSet, n_rows: int) -> list[Candidate]:
    """Settings of `tuned_parameter` that reach from crumbs to few clusters or one."""
    (prefix, step), name = steps_of(estimator)[-1], tuned_parameter(estimator)
    if name == "min_cluster_size":
        sizes = np.geomspace(max(n_rows / 1000, 4), max(n_rows / 5, 4), N_SETTINGS)
        values = np.unique(sizes.astype(int))
    elif name == "resolution":
        values = np.geomspace(0.05, 2.5, N_SETTINGS).round(2)
    else:
        # From the radius that makes half of the rows core rows, to one that holds 64 times as many.
        reach = rows.geometry.neighbors[0]
        typical = np.median(reach[reach[:, -1] > 0, -1]) if reach.any() else 1.0
        held = (reach.shape[1] + 1) * rows.total_weight / rows.given_weight.sum()
        volumes = np.geomspace(1, 64, N_SETTINGS) * getattr(step, "min_samples", 5) / held
        unit = 1 if rows.geometry.points is None else rows.geometry.points.unit
        values = np.unique(in_own_units(step, typical / unit) * radius_factor(step, rows, volumes))
    return [{f"{prefix}{name}": value} for value in values.tolist()]


def _varied_within_family(model: Estimator, params: Candidate) -> Candidate:
    """The number of clusters, or if none is told, the numbers that are set on the last step."""
    if count := fixed_count(model):
        return {count_parameter(model) or "": count}
    prefix = steps_of(model)[-1][0]
    names = {prefix + name for name in last_step(model).get_params(deep=False)}
    return {name: v for name, v in params.items() if name in names and isinstance(v, Real)}
