"""One fitter for each family of clusterers that allows something better than the general one."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering, KMeans, MiniBatchKMeans

from ..cluster._bregman import BregmanKMeans
from ..cluster._kernel_kmeans import KernelKMeans
from ..cluster._leiden import LeidenClustering
from ..cluster.spectral._clustering import NormalizedSpectralClustering
from ..utils._fitting import fit_labels
from ..utils._labels import cut_tree
from ..utils._pipelines import last_step, steps_of, transform_through
from ..utils._typing import Array, Estimator, Table
from ..utils._warnings import warn
from ._evaluation import Candidate
from ._fitter import BEST_QUARTER, Fitter, OwnScores, Sample
from ._kmeans_fitter import KMeansFitter
from ._mixture_fitter import CompiledMixtureFitter, MixtureFitter
from ._working_set import WorkingSet

# A row keeps only its links to the other drawn rows. With fewer than this many on average, over a
# tenth of the rows in a sample have none, and the clusters fall apart.
FEWEST_LINKS = 3


class CentroidFitter(Fitter):
    is_round, judged_share = True, BEST_QUARTER

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        kinds = BregmanKMeans, KernelKMeans, KMeans, MiniBatchKMeans
        return isinstance(last_step(estimator), kinds)

    def own_scores(self, model: Estimator, X: Table) -> OwnScores:
        # scikit-learn's own estimators give distances, which are not yet squared.
        last = last_step(model)
        power = 1 if isinstance(last, BregmanKMeans | KernelKMeans) else 2
        scores = -(np.asarray(transform_through(steps_of(model), X), dtype=np.float64) ** power)
        return OwnScores(scores, scores.max(axis=1), is_curved=isinstance(last, KernelKMeans))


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


class SpectralFitter(Fitter):
    kind: type = NormalizedSpectralClustering
    varied = "n_clusters"
    prefer: str | None = "threads"

    @property
    def is_seed_idle(self) -> bool:
        return getattr(last_step(self.estimator), "assign_labels", None) == "cluster_qr"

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
    kind, varied, prefer = LeidenClustering, "resolution", None


FITTERS = [
    KMeansFitter,
    CentroidFitter,
    CompiledMixtureFitter,
    MixtureFitter,
    LinkageFitter,
    SpectralFitter,
    LeidenFitter,
    Fitter,
]


def fitter_for(
    estimator: Estimator | None, param_name: str | None = None, kept_seeds: Collection[str] = ()
) -> Fitter:
    """The fitter of the estimator's family. None stands for the default k-means."""
    family = next(family for family in FITTERS if family.handles(estimator))
    return family(estimator, param_name, kept_seeds)
