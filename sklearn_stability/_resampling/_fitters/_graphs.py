"""Clusterers of a graph, for which one graph of a sample serves every candidate."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..._communities._leiden import LeidenClustering
from ..._data._working_set import WorkingSet
from ..._spectral._clustering import NormalizedSpectralClustering
from ..._typing import Array, Estimator
from ..._warnings import warn
from ..._wrapped._pipelines import last_step
from .._fits import Candidate
from ._base import Fitter, Sample

# A row keeps only its links to the other drawn rows. With fewer than this many on average, over a
# tenth of the rows in a sample have none, and the clusters fall apart.
FEWEST_LINKS = 3


class SpectralFitter(Fitter):
    kind: type = NormalizedSpectralClustering
    varied = "n_clusters"

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return type(last_step(estimator)) is cls.kind

    def check_rows(self, rows: WorkingSet) -> None:
        graph = rows.data.X
        if not (rows.data.pairwise and sparse.issparse(graph)):
            return
        n_links = (graph.count_nonzero() - np.count_nonzero(graph.diagonal())) / len(rows)
        if n_links < FEWEST_LINKS:
            warn(
                f"Among the {len(rows):,} rows that are resampled, the given graph has only "
                f"{n_links:.1f} links for each row. Samples of it fall apart, so the result is not "
                "reliable. Pass the table that the graph was built from, such as "
                "adata.obsm['X_pca'], and leave affinity at its default."
            )

    def label_together(self, sample: Sample, candidates: Sequence[Candidate]) -> list[Array] | None:
        name, data = sample.prefix + self.varied, sample.data
        if sample.everyone is None or any(list(candidate) != [name] for candidate in candidates):
            return None
        values = [candidate[name] for candidate in candidates]
        return sample.model({})._label_path(data.X, sample.everyone, values, **data.params)


class LeidenFitter(SpectralFitter):
    kind, varied = LeidenClustering, "resolution"
