"""Evaluating each family of a search, and lining its candidates up with the grid."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from .._data._working_set import WorkingSet
from .._decision._k_range import WIDEST_K, k_up_to
from .._resampling._engine import Engine
from .._resampling._fits import Candidate
from .._resampling._fitters import fitter_for
from .._resampling._plan import Plan
from .._typing import Array, Estimator
from .._warnings import Warned, held_warnings, warn
from .._wrapped._dataset import Dataset
from .._wrapped._pipelines import metric_of, preprocessing_of, settings_key
from ._choice import Choice
from ._grid import Family, grid_from_data
from ._rounds import Rounds, Series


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
