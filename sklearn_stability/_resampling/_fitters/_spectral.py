"""Spectral clustering, for which one graph and one solve serve every k."""

from collections.abc import Sequence

from ..._data._working_set import WorkingSet
from ..._spectral._clustering import NormalizedSpectralClustering
from ..._typing import Array, Estimator
from ..._wrapped._fitting import fit_transform_through
from ..._wrapped._pipelines import last_step, seeded_clone, steps_of, transform_through
from .._fits import Candidate
from ._base import Fitter, Labelled


class SpectralFitter(Fitter):
    def __init__(self, estimator: Estimator, param_name: str | None = None) -> None:
        super().__init__(estimator, param_name)
        can_extend = all(hasattr(step, "transform") for _, step in steps_of(estimator)[:-1])
        self.fits_all_at_once = can_extend and str(self.count_name).endswith("n_clusters")

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return type(last_step(estimator)) is NormalizedSpectralClustering

    def label_all(
        self, rows: WorkingSet, seen: Array, seed: int, candidates: Sequence[Candidate]
    ) -> list[Labelled]:
        if len(candidates) == 1:
            return super().label_all(rows, seen, seed, candidates)
        *head, (prefix, last) = steps_of(seeded_clone(self.estimator, seed))
        fitted, sample = rows.sample_data(seen)
        features, counts = fit_transform_through(head, sample), self.counts(candidates).tolist()
        X, params = transform_through(head, rows.data.seen_from(fitted)), sample.step_params(prefix)
        return [(labels, None) for labels in last._label_path(features, X, counts, **params)]
