"""The way in which the first table was clustered, taken apart to be used on a second one."""

from collections.abc import Iterator
from inspect import signature

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.pipeline import make_pipeline

from ..cluster._bregman import BregmanKMeans
from ..cluster.spectral._clustering import NormalizedSpectralClustering
from ..resampling._engine import Plan
from ..resampling._families import fitter_for
from ..resampling._fitter import settings_for_sample
from ..resampling._kmeans_fitter import N_FRESH_STARTS
from ..resampling._working_set import WorkingSet
from ..selection._base import BaseStabilitySearch
from ..significance._assessment import assess_clustering
from ..significance._assessment_result import ClusterAssessment
from ..utils._dataset import Dataset, make_dataset
from ..utils._distances import PRECOMPUTED
from ..utils._fitting import fit_labels, fit_transform_through
from ..utils._labels import encode_clusters
from ..utils._pipelines import (
    count_parameter,
    fixed_count,
    handed_to,
    last_step,
    metric_of,
    preprocessing_of,
    seed_parameters,
    seeded_clone,
    steps_of,
)
from ..utils._typing import Array, Estimator, Table
from ..utils._warnings import held_warnings, listed

# The verdict's p-values do not depend on the samples' fits, so it gets the fewest that it takes.
N_RESAMPLES = 2


class Method:
    """The steps `prepare` are fitted on X, and make its `features`. `clusterer` takes those."""

    def __init__(self, estimator: Estimator | None, X: Table, plan: Plan) -> None:
        self.prepare, self.features, self.plan = list[tuple[str, Estimator]](), X, plan
        self.clusterer = None
        if estimator is not None:
            _refuse_precomputed(estimator)
            data = make_dataset(estimator, X)
            if data.tied:
                raise ValueError(
                    f"The estimator's {listed(data.tied)} describes the rows of X, so it cannot "
                    "cluster X_new. Pass the estimator without it."
                )
            model = _with_winner(estimator, X, plan.seed)
            self.prepare = preprocessing_of(model)
            for _, step in self.prepare:
                if not hasattr(step, "transform"):
                    raise ValueError(
                        f"{type(step).__name__} has no transform, so it cannot place the rows of "
                        "X_new. Pass the estimator without that step."
                    )
            self.features = fit_transform_through(self.prepare, data)
            self.clusterer = _chained(steps_of(model)[len(self.prepare) :])
        self.fitter = fitter_for(self.clusterer)

    def working_set(self, data: Dataset, codes: Array) -> WorkingSet:
        rows = self.plan.working_set(self.fitter, data, None, codes)
        self.fitter.check_rows(rows)
        return rows

    def assess(self, X: Table, codes: Array) -> ClusterAssessment:
        settings = {"n_resamples": N_RESAMPLES, "random_state": self.plan.seed}
        return assess_clustering(X, codes, estimator=self.clusterer, **settings)

    def fresh_clusterings(
        self, data: Dataset, codes: Array, counts: Array, n_old: int
    ) -> Iterator[tuple[Array, Array]]:
        """For the rows of a working set, their `codes` and their labels in each fresh fit.

        A clusterer that is told its number of clusters gets each of `counts`. Settings that count
        rows are restated for these, from the `n_old` for which they were made.
        """
        rows = self.working_set(data, codes)
        data, codes = data.take(rows.drawn), codes[rows.drawn]
        counts = counts[counts <= len(np.unique(rows.observation_of))]
        defaults = [BregmanKMeans(), NormalizedSpectralClustering()]
        for template in defaults if self.clusterer is None else [self.clusterer]:
            name = count_parameter(template) or ""
            for size in [{name: int(k)} for k in counts] if fixed_count(template) else [{}]:
                if size == {name: 1}:
                    yield codes, np.zeros(len(codes), dtype=int)
                    continue
                model = _copy_of(template, self.plan.seed).set_params(**size)
                last, share = last_step(model), len(data) / n_old
                last.set_params(**settings_for_sample(last, rows, share), **_fresh_starts(last))
                with held_warnings():  # they would be about settings that the user never chose
                    labels = fit_labels(model, data)
                yield codes, encode_clusters(labels)


def check_same_columns(X: Table, X_new: Table) -> None:
    """By their names if both tables have any, and by their number otherwise."""
    if not hasattr(X_new, "shape") and not isinstance(X_new, list | tuple):
        raise TypeError(f"X_new must be a table of rows, like X; got {type(X_new).__name__}.")
    frames = [nw.from_native(one, eager_only=True, pass_through=True) for one in (X, X_new)]
    if all(isinstance(frame, nw.DataFrame) for frame in frames):
        old, new = (frame.columns for frame in frames)
        faults = [
            f"X_new {verb} {listed(map(repr, names))}"
            for verb, some, others in (("lacks", old, set(new)), ("adds", new, set(old)))
            if (names := [name for name in some if name not in others])
        ]
        if old != new:
            fault = ", and ".join(faults) or "X_new has them in another order"
            raise ValueError(f"X and X_new must have the same columns, but {fault}.")
    shapes = [one.shape if hasattr(one, "shape") else np.shape(one[:1]) for one in (X, X_new)]
    if shapes[0][1:] != shapes[1][1:]:
        old_shape, new_shape = (" x ".join(map(str, shape[1:])) or "no" for shape in shapes)
        raise ValueError(
            f"X and X_new must have the same columns, but X has {old_shape} features and X_new "
            f"has {new_shape}."
        )
    if not shapes[1][0]:
        raise ValueError("X_new has no rows.")


def _with_winner(estimator: Estimator, X: Table, seed: int) -> Estimator:
    """An unfitted copy, in which a selector or a search has given way to its choice on X."""
    model, last = _copy_of(estimator, seed), last_step(estimator)
    if not isinstance(last, BaseStabilitySearch):
        return model
    if not hasattr(last, "best_estimator_"):
        last = last_step(_copy_of(estimator, seed).fit(handed_to(estimator, X)))
    _refuse_precomputed(last.best_estimator_)
    return _chained(steps_of(model)[:-1] + steps_of(_copy_of(last.best_estimator_, seed)))


def _refuse_precomputed(model: Estimator) -> None:
    if metric_of(model) in PRECOMPUTED:
        raise ValueError(
            "Clusters of precomputed input cannot be replicated, since it relates the rows of one "
            "table only. Pass the features of both tables, and give the clusterer their metric."
        )


def _copy_of(model: Estimator, seed: int) -> Estimator:
    """Unfitted. Seeds that the user has set stay, so the steps come out as they did before."""
    given = model.get_params()
    kept = [name for name in seed_parameters(model) if given[name] is not None]
    return seeded_clone(model, seed, kept)


def _chained(steps: list[tuple[str, Estimator]]) -> Estimator:
    return make_pipeline(*(step for _, step in steps)) if len(steps) > 1 else steps[0][1]


def _fresh_starts(step: Estimator) -> dict[str, object]:
    """Given centres would hand the fit its answer, and a poor optimum would lose a true cluster."""
    given, own = step.get_params(deep=False), signature(type(step)).parameters
    starts = (name for name in own if name.endswith("init") and np.ndim(given.get(name)))
    settings = {name: own[name].default for name in starts}
    return settings | {"n_init": N_FRESH_STARTS} if "n_init" in given else settings
