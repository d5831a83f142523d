"""From a grid to families: candidates that differ only in numbers set on their last step."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from ..cluster._bregman import BregmanKMeans
from ..cluster.spectral._clustering import NormalizedSpectralClustering
from ..resampling._engine import Engine, Plan
from ..resampling._evaluation import Candidate
from ..resampling._families import fitter_for
from ..resampling._fitter import radius_factor
from ..resampling._working_set import WorkingSet
from ..utils._dataset import Dataset
from ..utils._distances import in_own_units
from ..utils._pipelines import (
    count_parameter,
    fixed_count,
    last_step,
    metric_of,
    preprocessing_of,
    seed_parameters,
    settings_key,
    steps_of,
)
from ..utils._typing import Array, Estimator
from ..utils._warnings import Warned, held_warnings, warn
from ._choice import Choice
from ._k_range import WIDEST_K, k_up_to
from ._rounds import Rounds, Series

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


@dataclass(frozen=True)
class Tried:
    """`params` has every candidate. Those in `choice` stand at `places`, and the rest failed."""

    params: list[Candidate]
    choice: Choice
    places: Array
    dropped: dict[int, str]
    warned: list[Warned]


def try_families(
    grid: list[Candidate],
    families: list[Family],
    plan: Plan,
    data_for: Callable[[Estimator], Dataset],
    groups: Array | None,
    reach: tuple[int, int] | None,
) -> Tried:
    """Families that see the same features share one working set."""
    params, dropped, errors = list(grid), dict[int, str](), list[Exception]()
    working_sets, done = dict[Hashable, WorkingSet](), list[Series]()
    entries, warned = dict[int, tuple[Series, int]](), list[Warned]()
    for family in families:
        fitter = fitter_for(family.estimator, kept_seeds=family.kept_seeds)
        try:
            with held_warnings() as held:
                data = data_for(fitter.estimator)
            warned += [one for one in held if one not in warned]
            key = _same_rows(
                fitter.estimator, data, min(plan.working_size(fitter, data), len(data))
            )
            if key not in working_sets:
                working_sets[key] = plan.working_set(fitter, data, groups)
            series = _evaluate(family, Engine(fitter, data, working_sets[key], plan), reach, done)
        except Exception as error:
            errors.append(error)
            dropped |= dict.fromkeys(family.members, f"{type(error).__name__}: {error}")
            if not family.members and done:
                warn(f"{type(fitter.estimator).__name__} was not compared: {error}")
            continue
        done.append(series)
        members = family.members or dict(enumerate(series.candidates, len(params)))
        params += [] if family.members else [family.params | own for own in series.candidates]
        for place, own in members.items():
            if own in series.candidates:
                entries[place] = series, series.candidates.index(own)
            else:
                dropped[place] = next(why for other, why in series.dropped if other == own)
    if not entries:
        raise errors[0] if errors else ValueError(f"No candidate can be fitted: {dropped[0]}")
    places = np.array(sorted(entries))
    choice = Choice([entries[place] for place in places])
    return Tried(params, choice, places, dict(sorted(dropped.items())), warned)


def _evaluate(
    family: Family, engine: Engine, reach: tuple[int, int] | None, done: list[Series]
) -> Series:
    rounds, members = Rounds(engine, for_vote=True), list(family.members.values())
    if not family.is_counted:
        settings = members or grid_from_data(engine.fitter.estimator, engine.rows, len(engine.data))
        return rounds.over_settings(list({repr(own): own for own in settings}.values()))
    if members:
        # Counting the modes once is enough to tell that the grid's k are too small.
        return rounds.over_k(np.unique(engine.fitter.counts(members)), count=not done)
    if not done:
        return rounds.over_k(None, reach or (1, WIDEST_K))
    # The range that the first family found serves the second, in its coarse steps.
    k_values = done[0].engine.fitter.counts(done[0].candidates)
    is_step = np.isin(k_values, [*k_up_to(k_values[-1]), k_values[done[0].scores.score.argmax()]])
    return rounds.over_k(k_values[is_step], count=False)


def _same_rows(model: Estimator, data: Dataset, size: int) -> Hashable:
    """A key that is equal for candidates that can share one working set."""
    steps = [step for _, step in preprocessing_of(model)]
    names = data.weight_name, tuple(data.params), settings_key(data.tied)
    return settings_key(steps), repr(metric_of(model)), names, size
