"""Clusterers of a graph, for which one graph of a sample serves every candidate."""

from collections.abc import Sequence

from ..._communities._leiden import LeidenClustering
from ..._spectral._clustering import NormalizedSpectralClustering
from ..._typing import Array, Estimator
from ..._wrapped._pipelines import last_step
from .._fits import Candidate
from ._base import Fitter, Sample


class SpectralFitter(Fitter):
    kind: type = NormalizedSpectralClustering
    varied = "n_clusters"

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return type(last_step(estimator)) is cls.kind

    def label_together(self, sample: Sample, candidates: Sequence[Candidate]) -> list[Array] | None:
        name, data = sample.prefix + self.varied, sample.data
        if sample.everyone is None or any(list(candidate) != [name] for candidate in candidates):
            return None
        values = [candidate[name] for candidate in candidates]
        return sample.model({})._label_path(data.X, sample.everyone, values, **data.params)


class LeidenFitter(SpectralFitter):
    kind, varied = LeidenClustering, "resolution"
