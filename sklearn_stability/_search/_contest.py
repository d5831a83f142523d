"""Fitting every family of a search, and spending more samples on those that lead."""

from collections.abc import Callable

import joblib
import numpy as np

from .._api._grid import Family
from .._data._working_set import WorkingSet
from .._resampling._engine import Engine, Plan
from .._resampling._fitters import fitter_for
from .._selection._rules import CLOSE
from .._selection._structure import is_structured
from .._selection._trial import Trial
from .._typing import Array, Estimator
from .._warnings import warn
from .._wrapped._dataset import Dataset
from .._wrapped._pipelines import metric_of, preprocessing_of
from ._entries import Contender
from ._free_trial import FreeTrial
from ._ranking import family_scores


def try_all(
    families: list[Family],
    plan: Plan,
    data_for: Callable[[Estimator], Dataset],
    groups: Array | None,
) -> tuple[list[Contender], dict[int, str]]:
    """The families that could be fitted, and why the other places of the grid could not."""
    working_sets, failed = dict[str, WorkingSet](), dict[int, str]()
    contenders, errors = list[Contender](), list[Exception]()
    for family in families:
        fitter = fitter_for(family.estimator)
        try:
            data = data_for(fitter.estimator)
            key = _same_rows(
                fitter.estimator, data, min(plan.working_size(fitter, data), len(data))
            )
            if key not in working_sets:
                working_sets[key] = plan.working_set(fitter, data, groups)
            engine = Engine(fitter, data, working_sets[key], plan)
            counts = (
                np.unique([k for k in family.members.values() if k]) if family.members else None
            )
            trial = Trial(engine, counts) if family.is_counted else FreeTrial(engine)
            contenders.append(Contender(family, trial))
        except Exception as error:
            errors.append(error)
            failed |= dict.fromkeys(family.members, f"{type(error).__name__}: {error}")
            if not family.members and contenders:
                warn(f"{type(fitter.estimator).__name__} was not compared: {error}")
    if not contenders:
        raise errors[0]
    return contenders, failed


def with_structure(contenders: list[Contender]) -> list[Contender]:
    """The families that work on rows in which one of them, at least, finds structure."""
    structured: list[WorkingSet] = []
    for one in contenders:
        trial, engine = one.trial, one.trial.engine
        if engine.rows not in structured and (
            trial.range_too_small or is_structured(trial.results, engine.rows, engine.plan.seed)
        ):
            structured.append(engine.rows)
    return [one for one in contenders if one.trial.engine.rows in structured]


def settle(finalists: list[Contender], plan: Plan) -> None:
    """Spend the later rounds of samples on the leading families."""
    for n_samples in plan.rounds[1:] if finalists else ():
        scores = family_scores(finalists)
        leading = [finalists[at] for at in np.flatnonzero(scores >= CLOSE * scores.max())]
        # Rivals that cut the rows alike need not be told apart.
        cuts = {one.best.row["n_clusters"] for one in leading}
        for one in leading:
            if len(cuts) > 1 or one.family.is_counted:
                one.refine(n_samples)


def _same_rows(model: Estimator, data: Dataset, size: int) -> str:
    """A key that is equal for candidates that can share one working set."""
    steps = [step for _, step in preprocessing_of(model)]
    names = data.weight_name, list(data.params), {name: id(v) for name, v in data.tied.items()}
    return repr((joblib.hash(steps), metric_of(model), names, size))
