"""What the selector and the search share: delivering a choice, and labelling new rows with it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import ClusterMixin, MetaEstimatorMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from .._agreement import by_size, encode_clusters
from .._centroids._bregman import BregmanKMeans
from .._data._working_set import at_most
from .._distances._metrics import PRECOMPUTED
from .._measures._silhouette import driving_column
from .._measures._stability import cluster_stability, sample_stability
from .._resampling._draws import check_resamples
from .._resampling._engine import Engine, Plan
from .._resampling._final_fit import FinalFit
from .._resampling._fitters import fitter_for
from .._selection._trial import Trial
from .._storage import StoredEstimator
from .._typing import Array, Estimator, Seed, Table
from .._wrapped._dataset import check_has_columns
from .._wrapped._fitting import fit_labels
from .._wrapped._pipelines import metric_of, steps_of
from .._wrapped._scoring import held_out_rows, mutual_information, weighted_table

# The labels of the samples' fits are kept for this many rows, for `ConsensusDisplay`.
MAX_ROWS_KEPT = 1000


class Offer(NamedTuple):
    """A candidate's labels for the working set of its engine, and those of the fits that count."""

    engine: Engine
    labels: Array
    fits: Array

    @classmethod
    def of_one_cluster(cls, engine: Engine) -> "Offer":
        labels = np.zeros(len(engine.rows.rows), dtype=np.int8)
        return cls(engine, labels, labels[None])

    @classmethod
    def at(cls, k: int, trial: Trial) -> "Offer":
        if k == 1:
            return cls.of_one_cluster(trial.engine)
        return cls(trial.engine, trial.judged[k].typical, trial.judged[k].counted)


class Chooser(MetaEstimatorMixin, ClusterMixin, StoredEstimator):
    """An estimator that tries candidates on samples, and fits the best on all rows."""

    # With metadata routing, a Pipeline passes `score` a weight even when the user gave none.
    __metadata_request__score: ClassVar = {"sample_weight": True}

    estimator: Estimator | None
    n_resamples: int | str
    sample_size: int | float | str
    n_jobs: int | None
    random_state: Seed
    verbose: int
    structure_: str

    def predict(self, X: Table) -> Array:
        """Label rows with the chosen clustering.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows. Precomputed input relates each new row to every training row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The cluster of each row.
        """
        X = self._check_new_rows(X)
        return self._labeller.label(self.best_estimator_, X)

    def score(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Measure how much cluster membership replicates on held-out rows.

        It compares preprocessing, each with its own choice. It grows with the number of
        clusters, so do not tune the candidates or the rule with it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows that `fit` has not seen. Precomputed input is refused.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row in the agreement.

        Returns
        -------
        float
            The mutual information, in nats, between `predict(X)` and the labels of a clone
            fitted on X. It is 0 for one cluster, and at most log(k).
        """
        check_is_fitted(self)
        data, weight = held_out_rows(self.best_estimator_, X, sample_weight)
        labels = self.predict(data.X)
        if self.n_clusters_ == 1:
            return 0.0
        # Without an estimator, a search's winner need not be the default k-means.
        best = self.best_estimator_
        is_default = self.estimator is None and isinstance(best, BregmanKMeans)
        replica = fitter_for(None if is_default else best).from_scratch(best)
        prefix = steps_of(replica)[-1][0]
        data.params = {prefix + name: v for name, v in (self._labeller.params or {}).items()}
        return mutual_information(weighted_table(labels, fit_labels(replica, data), weight))

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe where the metadata of `fit` goes: `groups` stays, and the rest is passed on.

        Returns
        -------
        MetadataRouter
            The routing of this estimator.
        """
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self._template(), method_mapping=mapping)

    @contextmanager
    def _plan(self, sampling: str) -> Iterator[Plan]:
        """How to resample, with one progress bar that grows as rounds are added."""
        n_resamples = check_resamples(self.n_resamples)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        with tqdm(total=0, unit="sample", disable=not self.verbose) as bar:

            def grow(count: int) -> None:
                bar.total += count

            yield Plan(n_resamples, self.sample_size, sampling, self.n_jobs, seed, grow, bar.update)

    def _deliver(self, final: FinalFit, offers: Sequence[Offer], best: Offer) -> None:
        """Set the attributes that describe the choice, and keep each candidate's labels."""
        engine, rows, codes = best.engine, best.engine.rows, encode_clusters(final.labels)
        self.best_estimator_, self.labels_ = final.model, final.labels
        self._labeller, self._fitted_rows = final.labeller, final.rows
        self.n_clusters_, self.sample_size_ = int(codes.max()) + 1, engine.sample_size
        self.strays_ = rows.drawn[~rows.is_kept[rows.observation_of]]
        self.driver_ = driving_column(rows, codes[rows.rows])

        stability = cluster_stability(codes[rows.rows], best.fits, rows)
        self.cluster_stability_ = np.pad(stability, (0, self.n_clusters_ - len(stability)))
        self.sample_stability_ = sample_stability(codes, best.fits, rows, engine.extension)
        shown = at_most(np.arange(len(rows.drawn)), MAX_ROWS_KEPT, 0)
        self.resample_rows_ = rows.drawn[shown]
        self.resample_labels_ = best.fits[:, rows.observation_of[shown]]

        kind = np.result_type(*(offer.labels for offer in offers))
        self._candidate_labels = np.zeros((len(offers), len(codes)), dtype=kind)
        self._candidate_stability = []
        for position, (engine, labels, fits) in enumerate(offers):
            labels = by_size(labels, engine.rows.weight)
            self._candidate_stability.append(cluster_stability(labels, fits, engine.rows))
            if labels.any():
                self._candidate_labels[position] = engine.extension(labels)

    def _template(self) -> Estimator:
        return fitter_for(self.estimator).estimator

    def _route(self, params: dict[str, Any], estimator: Estimator) -> dict[str, Any]:
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **params).estimator.fit)
        # Without routing, a pipeline wants to be told which step a weight is for.
        weight_name = steps_of(estimator)[-1][0] + "sample_weight"
        return {weight_name if name == "sample_weight" else name: v for name, v in params.items()}

    def _check_new_rows(self, X: Table) -> Table:
        check_is_fitted(self)
        if metric_of(self.best_estimator_) in PRECOMPUTED:
            X = validate_data(self, X, accept_sparse="csr", reset=False)
            return X if self._fitted_rows is None else X[:, self._fitted_rows]
        check_has_columns(self.best_estimator_, X)
        return validate_data(self, X, skip_check_array=True, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags, template = super().__sklearn_tags__(), self._template()
        if hasattr(template, "__sklearn_tags__"):
            inner = get_tags(template).input_tags
            for name in ("sparse", "positive_only", "allow_nan", "three_d_array"):
                setattr(tags.input_tags, name, getattr(inner, name))
        tags.input_tags.pairwise = metric_of(template) in PRECOMPUTED
        return tags
