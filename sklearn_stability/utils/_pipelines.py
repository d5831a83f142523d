"""Reading an estimator that may be a pipeline: its steps, its metric, its count and its seeds."""

from collections.abc import Collection
from copy import deepcopy
from numbers import Integral, Number
from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.mixture import BayesianGaussianMixture
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from ._distances import PRECOMPUTED, Metric, step_metric
from ._typing import Estimator, Table


def steps_of(estimator: Estimator, prefix: str = "") -> list[tuple[str, Estimator]]:
    """The steps of a possibly nested pipeline, each with the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return [(prefix, estimator)]
    active = [(name, step) for name, step in estimator.steps if step not in (None, "passthrough")]
    return [found for name, step in active for found in steps_of(step, f"{prefix}{name}__")]


def last_step(estimator: Estimator) -> Estimator:
    """The estimator itself, or the end of a pipeline."""
    return steps_of(estimator)[-1][1]


def with_last_step(estimator: Pipeline, step: Estimator) -> Pipeline:
    """A pipeline of the same steps, which ends in another one."""
    *earlier, (name, last) = estimator.steps
    step = with_last_step(last, step) if isinstance(last, Pipeline) else step
    return Pipeline([*earlier, (name, step)])


def preprocessing_of(estimator: Estimator) -> list[tuple[str, Estimator]]:
    """The steps that make the clusterer's features, short of any that turn them into a graph."""
    steps = steps_of(estimator)
    for position, (_, step) in enumerate(steps):
        if step_metric(step) in PRECOMPUTED:
            return steps[: max(position - 1, 0)]
    return steps[:-1]


def metric_of(estimator: Estimator) -> Metric:
    """How the rows that come out of `preprocessing_of` are compared."""
    return step_metric(steps_of(estimator)[len(preprocessing_of(estimator))][1])


def routes_of(
    estimator: Estimator, names: dict[str, str], prefix: str = ""
) -> dict[str, dict[str, str]]:
    """For each step's prefix: the name under which it takes each argument, and the user's name."""
    if not isinstance(estimator, Pipeline):
        return {prefix: names}
    is_routed = bool(names) and get_config()["enable_metadata_routing"]
    routed = process_routing(estimator, "fit", **names) if is_routed else {}
    routes: dict[str, dict[str, str]] = {}
    for name, step in estimator.steps:
        start = f"{name}__"
        own = {key.removeprefix(start): v for key, v in names.items() if key.startswith(start)}
        if name in routed:
            own = {**routed[name].get("fit", {}), **routed[name].get("fit_transform", {})}
        routes |= routes_of(step, own, prefix + start)
    return routes


def count_parameter(estimator: Estimator, param_name: str | None = None) -> str | None:
    """The name under which `set_params` takes the number of clusters, if it does."""
    names = ["n_clusters", "n_components"] if param_name is None else [param_name]
    prefix, known = steps_of(estimator)[-1][0], estimator.get_params(deep=True)
    return next((name for name in [prefix + name for name in names] + names if name in known), None)


def fixed_count(estimator: Estimator) -> int | None:
    """The number of clusters that the estimator is told. A Bayesian mixture's is only a ceiling."""
    count = estimator.get_params().get(count_parameter(estimator))
    is_told = isinstance(count, Integral) and int(count) > 0
    return (
        int(count)
        if is_told and not isinstance(last_step(estimator), BayesianGaussianMixture)
        else None
    )


def seed_parameters(estimator: Estimator) -> list[str]:
    """The names of all seeds in the estimator and its parts."""
    return [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]


def seeded_clone(estimator: Estimator, seed: int, kept: Collection[str] = ()) -> Estimator:
    """An unfitted copy, with every seed in it set but those named in `kept`."""
    names = [name for name in seed_parameters(estimator) if name not in kept]
    return clone(estimator).set_params(**dict.fromkeys(names, int(seed)))


def settings_key(value: Any) -> Any:
    """Equal for settings that must act alike. What cannot be compared is only equal to itself."""
    if isinstance(value, str | Number | None):
        return value
    if isinstance(value, dict):
        return settings_key(list(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(settings_key, value))
    if hasattr(value, "fit") and not isinstance(value, type) and clone(value) is not value:
        return type(value), settings_key(value.get_params(deep=False))
    return id(value)


def handed_to(estimator: Estimator, values: Any) -> Any:
    """A copy, since any step may work in place. This package's own estimators never do."""
    is_ours = type(estimator).__module__.startswith("sklearn_stability.")
    return values if is_ours else deepcopy(values)


def transform_through(steps: list[tuple[str, Estimator]], X: Table) -> Table:
    """Apply fitted steps in turn."""
    for _, step in steps:
        X = step.transform(handed_to(step, X))
    return X
