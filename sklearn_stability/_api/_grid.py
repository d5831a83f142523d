"""From a grid to families: candidates that differ only in numbers set on their last step."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from .._centroids._bregman import BregmanKMeans
from .._data._working_set import WorkingSet
from .._resampling._fits import Candidate
from .._resampling._sample_settings import radius_factor
from .._spectral._clustering import NormalizedSpectralClustering
from .._typing import Estimator
from .._wrapped._own_metric import in_own_units
from .._wrapped._pipelines import (
    count_parameter,
    fixed_count,
    last_step,
    metric_of,
    seed_parameters,
    settings_key,
    steps_of,
)

# The parameters that get a grid from the data, in the order in which they are looked for.
TUNED = ("min_cluster_size", "eps", "resolution")
N_SETTINGS = 9


@dataclass
class Family:
    """`estimator` is None for the default k-means. `kept_seeds` are those that the grid sets.

    `members` maps places in the grid to what each sets on the estimator. Without members the data
    decides which are tried, and `params` names the family.
    """

    estimator: Estimator | None
    is_counted: bool = True
    members: dict[int, Candidate] = field(default_factory=dict)
    params: Candidate = field(default_factory=dict)
    kept_seeds: tuple[str, ...] = ()


def families_of(estimator: Estimator | None, grid: Any) -> tuple[list[Candidate], list[Family]]:
    """The candidates of the grid, and their families, in the order of their first members."""
    if estimator is None and grid is None:  # the simpler clusterer comes first, and wins a tie
        spectral = NormalizedSpectralClustering()
        return [], [
            Family(None, params={"estimator": BregmanKMeans()}),
            Family(spectral, params={"estimator": clone(spectral)}),
        ]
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
