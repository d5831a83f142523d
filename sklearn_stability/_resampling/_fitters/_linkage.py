"""Agglomerative clustering, for which one tree serves every k."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from ..._data._working_set import WorkingSet
from ..._typing import Array, Estimator
from ..._wrapped._fitting import fit_labels
from ..._wrapped._pipelines import last_step, seeded_clone, steps_of
from .._fits import Candidate
from ._base import Fitter, Labelled


class LinkageFitter(Fitter):
    fits_all_at_once = True

    def __init__(self, estimator: Estimator, param_name: str | None = None) -> None:
        super().__init__(estimator, param_name)
        self.is_round = last_step(estimator).linkage != "single"

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return type(last_step(estimator)) is AgglomerativeClustering

    def final_bytes(self, n_rows: int) -> float:
        last = last_step(self.estimator)
        is_lean = last.connectivity is not None or last.linkage == "single"
        return 0 if is_lean else 8.0 * n_rows**2  # all distances, and SciPy's copy of them

    def label_all(
        self, rows: WorkingSet, seen: Array, seed: int, candidates: Sequence[Candidate]
    ) -> list[Labelled]:
        if len(candidates) == 1:
            return super().label_all(rows, seen, seed, candidates)
        whole_tree = {steps_of(self.estimator)[-1][0] + "compute_full_tree": True}
        model = seeded_clone(self.estimator, seed, **candidates[-1], **whole_tree)
        fitted, sample = rows.sample_data(seen)
        fit_labels(model, sample)
        nearest, children = rows.geometry.nearest_of(fitted), last_step(model).children_
        return [(cut_tree(children, k)[nearest], None) for k in self.counts(candidates)]


def cut_tree(children: Array, k: int) -> Array:
    """For each leaf, the top of its branch once the last k - 1 mergers are undone."""
    n_leaves = len(children) + 1
    top = np.arange(2 * n_leaves - k)
    top[children[: n_leaves - k]] = top[n_leaves:, None]
    while (top != top[top]).any():
        top = top[top]
    return top[:n_leaves]
