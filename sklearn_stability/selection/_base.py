"""What the selector and the search share: delivering a choice, and labelling new rows with it."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import ClusterMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ..cluster._bregman import BregmanKMeans
from ..resampling._comparison import sample_stability
from ..resampling._evaluation import Evaluation
from ..resampling._families import fitter_for
from ..resampling._geometry import Members
from ..resampling._samples import at_most
from ..resampling._working_set import WorkingSet
from ..significance._wording import REASONS
from ..utils._dataset import check_has_columns, naming_columns
from ..utils._distances import PRECOMPUTED, as_precomputed
from ..utils._fitting import fit_labels
from ..utils._labels import encode_clusters, order_by_size
from ..utils._pipelines import handed_to, metric_of, preprocessing_of, steps_of
from ..utils._scoring import held_out_rows, mutual_information, weighted_table
from ..utils._storage import StoredEstimator
from ..utils._summary import Report, Summary
from ..utils._typing import Array, Estimator, Seed, Table
from ._choice import Choice, Decision
from ._ranking import row_support

# The labels of the samples' fits are kept for this many rows. `ConsensusDisplay` shows no more.
MAX_ROWS_KEPT = 1000
# A column drives a split if it holds this share of the variance between the clusters. Even among
# two columns, a split in a random direction reaches that less than half of the time.
DRIVING_SHARE = 0.9


def winner_has(method: str) -> Callable[[Any], bool]:
    """Whether the best estimator has a method, or before `fit`, the estimator."""
    return lambda self: hasattr(getattr(self, "best_estimator_", self._template()), method)


class BaseStabilitySearch(MetaEstimatorMixin, ClusterMixin, StoredEstimator):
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

    def predict(self, X: Table, **params: Any) -> Array:
        """Label rows with the chosen clustering.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows. Precomputed input relates each new row to every training row.
        **params : dict
            Passed to the clusterer's own `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The cluster of each row.
        """
        X = self._check_new_rows(X)
        with naming_columns(self.best_estimator_, X):
            return self._labeller.label(self.best_estimator_, X, **params)

    @available_if(winner_has("predict_proba"))
    def predict_proba(self, X: Table) -> Array:
        """Call `predict_proba` of the best estimator, if it has one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters_)
            The probability of each cluster.
        """
        X = self._check_new_rows(X)
        found = self.best_estimator_.predict_proba(handed_to(self.best_estimator_, X))
        return found if self.n_clusters_ > 1 else np.ones((len(found), 1))

    def summary(self) -> Summary:
        """Describe the result in a few sentences and a table.

        Returns
        -------
        str
            The finding and its reason, the choice and its rivals, the solid and the doubtful
            clusters, what to try next, and the statistics of the candidates.
        """
        check_is_fitted(self)
        return self._report().text()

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

    def _deliver(self, choice: Choice, decision: Decision, at: int, as_one: bool = False) -> None:
        """Set the attributes that describe the candidate `at`, or with `as_one` one cluster."""
        engine, final = choice.engines[at], choice.final(at)
        rows, labels, chosen = engine.rows, final.labels, choice.as_delivered(at)
        if as_one:
            labels, chosen = np.zeros(len(labels), dtype=np.intp), Evaluation.of_one_cluster(rows)
        self.structure_, self.verdict_ = decision.structure, decision.verdict
        self.reason_, self.best_estimator_, self.labels_ = (
            REASONS[decision.reason],
            final.model,
            labels,
        )
        self._labeller, self._fitted_rows = final.labeller, final.rows
        self.n_clusters_, self.sample_size_ = chosen.n_clusters, engine.sample_size
        self.n_resamples_ = (
            max(one.n_resamples for one in choice.evaluations) or engine.plan.rounds[0]
        )
        self.strays_ = rows.drawn[~rows.is_kept[rows.observation_of]]
        self.driver_ = driving_column(rows, chosen.labels, engine.data.X)

        codes, self.cluster_stability_ = encode_clusters(labels), chosen.cluster_stability
        self.sample_stability_ = sample_stability(codes, chosen.fits, rows, engine.extension)
        self.sample_confidence_ = self.sample_stability_ * row_support(
            codes, choice.labels, choice.scores.score, at
        )
        shown = at_most(np.arange(len(rows.drawn)), MAX_ROWS_KEPT, 0)
        self.resample_rows_ = rows.drawn[shown]
        self.resample_labels_ = chosen.fits[:, rows.observation_of[shown]]
        self._candidate_labels = choice.labels
        self._candidate_stability = list(map(_stability_by_size, choice.evaluations))

    def _report(self) -> Report:
        raise NotImplementedError

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_  # it is absent if the user has asked for text
        if not hasattr(self, "results_"):
            return diagram
        return lambda: self._report().html() + diagram()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "text/html" in bundle else bundle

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
            X = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False, reset=False)
            X = as_precomputed(X, metric_of(self.best_estimator_))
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


def _stability_by_size(one: Evaluation) -> Array:
    """The stability of its clusters, in the order in which `Choice.labels` numbers them."""
    is_member = one.labels >= 0
    weight = one.rows.weight[is_member]
    return one.cluster_stability[order_by_size(one.labels[is_member], one.n_clusters, weight)]


def driving_column(rows: WorkingSet, labels: Array, X: Table) -> str | None:
    """Its name in words, or None. Indicators such as "housing=rent" count for their one column."""
    geometry, kept, n_columns = rows.geometry, rows.kept, rows.geometry.features.shape[1]
    if geometry.points is None or n_columns < 2 or labels[kept].max() < 1:
        return None
    labels, weight = labels[kept].astype(int), rows.weight[kept]
    means = Members(labels, kept, rows.weight).means(geometry.coordinates)
    mass = np.bincount(labels[labels >= 0], weight[labels >= 0])
    between = mass @ np.square(means - mass @ means / mass.sum())
    columns, names, where = geometry.points.columns, getattr(X, "columns", None), ""
    try:
        for _, step in preprocessing_of(rows.estimator):
            names = step.get_feature_names_out(names)
    except (AttributeError, ValueError):  # not every step can name its columns
        names, where = None, " after the preprocessing"
    sources = np.arange(n_columns)[columns]
    if names is not None:
        sources = np.array(
            [repr(str(name).partition("=")[0]) for name in np.asarray(names)[columns]]
        )
    sources, source_of = np.unique(sources, return_inverse=True)
    of_sources = np.bincount(source_of, between)
    if not of_sources.max() > DRIVING_SHARE * of_sources.sum():
        return None
    return f"column {sources[of_sources.argmax()]}{where}"
