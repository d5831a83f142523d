"""Agglomerative clustering, for which one tree serves every k."""

from collections.abc import Sequence

from sklearn.cluster import AgglomerativeClustering

from ..._agreement import cut_tree
from ..._typing import Array, Estimator
from ..._wrapped._fitting import fit_labels
from ..._wrapped._pipelines import last_step
from .._fits import Candidate
from ._base import Fitter, Sample


class LinkageFitter(Fitter):
    @property
    def is_round(self) -> bool:
        return last_step(self.estimator).linkage != "single"

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return type(last_step(estimator)) is AgglomerativeClustering

    def final_bytes(self, n_rows: int) -> float:
        last = last_step(self.estimator)
        is_lean = last.connectivity is not None or last.linkage == "single"
        return 0 if is_lean else 8.0 * n_rows**2  # all distances, and SciPy's copy of them

    def label_together(self, sample: Sample, candidates: Sequence[Candidate]) -> list[Array] | None:
        counts = self.counts(candidates)
        if not counts.all():
            return None
        model = sample.model(candidates[int(counts.argmax())]).set_params(compute_full_tree=True)
        fit_labels(model, sample.data)
        nearest = sample.rows.geometry.nearest_of(sample.fitted)
        return [cut_tree(model.children_, k)[nearest] for k in counts]
