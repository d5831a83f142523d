"""The way in which the first table was clustered, taken apart to be used on a second one."""

from contextlib import suppress
from dataclasses import replace
from inspect import signature
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline

from ..cluster.spectral._clustering import NormalizedSpectralClustering
from ..resampling._engine import Engine, Plan
from ..resampling._families import fitter_for
from ..resampling._fitter import settings_for_sample
from ..resampling._kmeans_fitter import N_FRESH_STARTS
from ..resampling._samples import draw_rows, topped_up
from ..resampling._working_set import ROWS_PER_CLASS, WorkingSet
from ..selection._base import BaseStabilitySearch
from ..selection._measured import stages_of, telling_columns
from ..selection._new_rows import KnownClusters
from ..utils._dataset import Dataset
from ..utils._distances import PRECOMPUTED
from ..utils._fitting import fit_labels, fit_transform_through, predicted
from ..utils._labels import encode_clusters
from ..utils._pipelines import (
    fixed_count,
    last_step,
    metric_of,
    preprocessing_of,
    seed_parameters,
    seeded_clone,
    steps_of,
)
from ..utils._typing import Array, Estimator, Table
from ..utils._warnings import held_warnings, listed

# A model stands for the labels if it gives them to this share of the rows, under any names. That
# allows for another seed, and for a `predict` that differs from `labels_` along the boundaries.
SAME_LABELS = 0.95


class Labelled(NamedTuple):
    """Rows with their clusters' numbers, or -1, and their groups."""

    data: Dataset
    codes: Array
    groups: Array | None

    def take(self, rows: Array) -> "Labelled":
        groups = None if self.groups is None else self.groups[rows]
        return Labelled(self.data.take(rows), self.codes[rows], groups)

    def drawn(self, size: int, seed: int) -> Array:
        """The positions of about so many rows, among which each cluster has enough."""
        rng = np.random.default_rng(seed)
        return topped_up(
            draw_rows(len(self.codes), size, self.groups, rng), self.codes, ROWS_PER_CLASS, rng
        )


class Method:
    """`model` has fitted preprocessing, in which a selector or a search gives way to its winner.

    `labeller` is the user's fitted estimator or a fitted copy, if either makes the given labels.
    """

    def __init__(self, estimator: Estimator | None, old: Labelled, plan: Plan) -> None:
        data, self.plan, self.labeller = old.data, plan, None
        self.n_old, self.size = len(data), plan.working_size(fitter_for(estimator), data)
        self.model, self.clusterer = fitter_for(None).estimator, None
        if estimator is None:
            return
        _check_takes_new_rows(estimator, data)
        some = old.take(old.drawn(self.size, plan.seed))
        if not self._adopt(estimator, some):
            estimator = _copy_of(estimator, plan.seed)
            last, is_whole = last_step(estimator), len(data) <= self.size and old.codes.min() >= 0
            if isinstance(last, BaseStabilitySearch) or (is_whole and hasattr(last, "predict")):
                fit_labels(estimator, data)
                self._adopt(estimator, some)
            else:
                fit_transform_through(preprocessing_of(estimator), data)
        *steps, (_, last) = steps_of(estimator)
        winner = last.best_estimator_ if isinstance(last, BaseStabilitySearch) else last
        self.model = _chained(steps + steps_of(self.model if winner is None else winner))
        _check_takes_new_rows(self.model, data)
        own = steps_of(self.model)[len(preprocessing_of(self.model)) :]
        self.clusterer = None if winner is None else _copy_of(_chained(own), plan.seed)

    def _adopt(self, model: Estimator, some: Labelled) -> bool:
        """Take the model as the labeller, if it is fitted and agrees with the codes."""
        last, codes, theirs = last_step(model), some.codes, None
        with suppress(ValueError, AttributeError), held_warnings():  # unfitted, or on other columns
            theirs = predicted(model, some.data.X, {}) if hasattr(last, "predict") else None
        if theirs is None:
            return False
        names, places = np.unique(theirs, return_inverse=True)
        table = np.zeros((len(names), codes.max() + 2))
        np.add.at(table, (places, codes + 1), 1)
        ours = table.argmax(axis=1) - 1
        if np.mean(ours[places] == codes) < SAME_LABELS or len(set(ours) - {-1}) <= codes.max():
            return False
        self.labeller, self.codes_of = model, dict(zip(names.tolist(), ours.tolist(), strict=True))
        return True

    def predict(self, X: Table) -> Array | None:
        """The codes that the labeller gives, if there is one."""
        labels = None if self.labeller is None else predicted(self.labeller, X, {})
        if labels is None:
            return None
        return np.array([self.codes_of.get(label, -1) for label in labels.tolist()])

    def own_clusters(self, some: Labelled) -> KnownClusters | None:
        """What a selector or a search has kept for `assign`, if its clusters are the given ones."""
        known = getattr(last_step(self.labeller), "_known", None)
        if known is None or len(known.names) != len(set(self.codes_of.values()) - {-1}):
            return None
        before = stages_of(self.labeller, some.data.X)[:-1]
        telling = [telling_columns(X, some.codes) for X in before] + known.telling
        names = np.array([self.codes_of.get(name, -1) for name in known.names.tolist()])
        return replace(known, model=self.model, names=names, telling=telling)

    def working_set(self, table: Labelled) -> WorkingSet:
        """Of rows that have been through the preprocessing."""
        fitter = fitter_for(self.clusterer)
        rows = self.plan.working_set(fitter, table.data, table.groups, table.codes)
        fitter.check_rows(rows)
        return rows

    def overlap(self, table: Labelled, counts: Array) -> Array:
        """How well fits on samples of the rows return each cluster, at the best of the `counts`.

        Settings that count rows are restated for these rows.
        """
        (data, codes, _), rows = table, self.working_set(table)
        best = np.zeros(codes.max() + 1)
        labels, present = encode_clusters(codes[rows.rows]), np.unique(codes[rows.rows])
        clusterer = self.clusterer and _copy_of(self.clusterer, self.plan.seed)
        if last := clusterer and last_step(clusterer):
            settings = settings_for_sample(last, rows, len(data) / self.n_old)
            last.set_params(**settings, **_fresh_starts(last))
        for model in [None, NormalizedSpectralClustering()] if clusterer is None else [clusterer]:
            engine = Engine(fitter_for(model), data, rows, self.plan)
            name, candidates = engine.fitter.count_name or "", [dict[str, int]()]
            if fixed_count(engine.fitter.estimator):
                candidates = [{name: k} for k in counts.tolist() if 1 < k <= engine.capacity]
                if counts[0] == 1:
                    best = np.maximum(best, np.bincount(codes) / len(codes))
            for one in (
                engine.evaluate(candidates, self.plan.rounds[0], labels) if candidates else []
            ):
                if one is not None:
                    best[present] = np.maximum(best[present], one.cluster_stability)
        return best


def _check_takes_new_rows(model: Estimator, data: Dataset) -> None:
    if metric_of(model) in PRECOMPUTED:
        raise ValueError(
            "Clusters of precomputed input cannot be replicated, since it relates the rows of one "
            "table only. Pass the features of both tables, and give the clusterer their metric."
        )
    if data.tied:
        raise ValueError(
            f"The estimator's {listed(data.tied)} describes the rows of X, so it cannot cluster "
            "X_new. Pass the estimator without it."
        )
    for _, step in preprocessing_of(model):
        if not hasattr(step, "transform"):
            raise ValueError(
                f"{type(step).__name__} has no transform, so it cannot place the rows of X_new. "
                "Pass the estimator without that step."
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
