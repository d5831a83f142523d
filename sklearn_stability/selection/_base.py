"""The one `fit` of the selector and the search, and labelling new rows with its choice."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import ClusterMixin, MetaEstimatorMixin, TransformerMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ..cluster._bregman import BregmanKMeans
from ..resampling._comparison import sample_stability
from ..resampling._engine import Plan, planned
from ..resampling._evaluation import Evaluation
from ..resampling._families import fitter_for
from ..resampling._samples import at_most, check_groups
from ..utils._dataset import Dataset, check_has_columns, make_dataset, naming_columns
from ..utils._distances import PRECOMPUTED, as_precomputed
from ..utils._fitting import fit_labels
from ..utils._labels import encode_clusters, order_by_size
from ..utils._parallel import serial_blas
from ..utils._pipelines import handed_to, metric_of, steps_of
from ..utils._scoring import held_out_rows, mutual_information, weighted_table
from ..utils._storage import StoredEstimator
from ..utils._summary import Report, Summary
from ..utils._typing import Array, Estimator, Seed, Table
from ..utils._validation import all_or_nothing, check_real
from ..utils._warnings import held_warnings, warn_once_each
from ._candidates import Proposal
from ._choice import Decision, Refit, decide, refit, results_table
from ._columns import driver_of
from ._measured import known_share, stages_of
from ._new_rows import learn_clusters
from ._ranking import put_first, row_support
from ._trials import Trial, Trials
from ._wording import advice_on, finding_and_reason, methods_of, warn_of

Chooser = TypeVar("Chooser", bound="BaseStabilitySearch")

# The labels of the samples' fits are kept for this many rows. `ConsensusDisplay` shows no more.
MAX_ROWS_KEPT = 1000
VERDICTS = {"separated": "clusters", "too_few": "range_too_small"}


def winner_has(method: str) -> Callable[[Any], bool]:
    """Whether the best estimator has a method, or before `fit`, the estimator."""
    return lambda self: hasattr(vars(self).get("best_estimator_", self._template()), method)


class BaseStabilitySearch(TransformerMixin, MetaEstimatorMixin, ClusterMixin, StoredEstimator):
    """An estimator that tries candidates on samples, and fits the best on all rows.

    A subclass proposes the candidates, and says by what the user knows each.
    """

    # With metadata routing, a Pipeline passes `score` a weight even when the user gave none.
    __metadata_request__score: ClassVar = {"sample_weight": True}
    __metadata_request__fit: ClassVar = {"sample_weight": True}

    estimator: Estimator | None
    n_resamples: int | str
    sample_size: int | float | str
    n_jobs: int | None
    random_state: Seed
    verbose: int
    min_cluster_share: float | None
    sampling = "subsample"

    @all_or_nothing
    @serial_blas()
    def fit(
        self: Chooser,
        X: Table,
        y: Any = None,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **params: Any,
    ) -> Chooser:
        """Weigh the candidates, and fit the best on all rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Whatever the clusterer takes, including a square precomputed matrix.
        y : array-like of shape (n_samples,), default=None
            Passed on to the clusterer, which normally ignores it.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group, such as the visits of one patient, are drawn together.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row, in the clusterer's fits and in the evidence.
        **params : dict
            Passed to the clusterer's `fit`. Values with one entry per row follow their rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        template = self._template()
        params |= {} if sample_weight is None else {"sample_weight": sample_weight}
        with held_warnings():  # each family will check X for itself
            data = make_dataset(template, X)
        validate_data(self, X, skip_check_array=True)
        settings = self.n_resamples, self.sample_size, self.sampling, self.n_jobs
        with (
            naming_columns(template, X),
            planned(*settings, self.random_state, self.verbose) as plan,
        ):
            proposal = replace(self._propose(data, plan), least_share=self._least_share())
            plan = replace(plan, is_large=not all(one.is_counted for one in proposal.families))
            field = Trials(
                proposal,
                plan,
                lambda model: make_dataset(model, X, y, self._route(params, model)),
                check_groups(groups, len(data), X),
            )
            try:
                trials = field.run()
                self._keep(field, trials, decide(trials, proposal))
            finally:
                warn_once_each(field.warnings())
        return self

    def fit_predict(self, X: Table, y: Any = None, **params: Any) -> Array:
        """Fit, and return `labels_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            As in `fit`.
        y : array-like of shape (n_samples,), default=None
            As in `fit`.
        **params : dict
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The cluster of each row.
        """
        return self.fit(X, y, **params).labels_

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
            The cluster of each row. If the clusterer has no `predict`, it is the label of the
            nearest training row, which may be -1 for noise.
        """
        X = self._check_new_rows(X)
        if self.best_estimator_ is None or self._labeller is None:
            return np.zeros(X.shape[0] if hasattr(X, "shape") else len(X), dtype=np.intp)
        with naming_columns(self.best_estimator_, X):
            return self._labeller.label(self.best_estimator_, X, **params)

    def assign(self, X: Table) -> dict[str, Array]:
        """Label rows, and say how far each label can be trusted.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows, as for `predict`. No row has a say in the answer for another.

        Returns
        -------
        dict of ndarray of shape (n_samples,)
            Ready for `pandas.DataFrame`. `label` is what `predict` gives. `confidence` runs from 0,
            on a boundary or for noise, to 1 well inside the cluster, and falls with the share of
            the row that was filled in. `is_familiar` says whether the row is like any that were
            fitted, which an empty row never is.
        """
        labels = self.predict(X)
        if self._known is None:
            raise ValueError("An earlier release fitted this. Fit it again to use assign.")
        with held_warnings():  # predict has given them
            return self._known.assign(stages_of(self._known.model, self._check_new_rows(X)), labels)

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
        if self.n_clusters_ == 1:
            return np.ones((len(found), 1))
        if found.shape[1] == self.n_clusters_ or self._labeller is None:
            return found
        # A Bayesian mixture leaves components empty.
        names = self._labeller.names
        theirs, ours = (self.labels_, self.labels_) if names is None else names
        found = found[:, theirs[np.unique(ours, return_index=True)[1]]] + np.finfo(float).tiny
        return found / found.sum(axis=1, keepdims=True)

    def transform(self, X: Table) -> Any:
        """Call `transform` of the best estimator, if it has one.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            For k-means, the squared distance to each centre.
        """
        X = self._check_new_rows(X)
        return self.best_estimator_.transform(handed_to(self.best_estimator_, X))

    @available_if(winner_has("get_feature_names_out"))
    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the names seen in `fit`.

        Returns
        -------
        ndarray of shape (n_features_out,)
            The best estimator's names.
        """
        check_is_fitted(self)
        return self.best_estimator_.get_feature_names_out(input_features)

    def methods(self) -> Summary:
        """Say how the result was reached, for the methods section of a paper.

        Returns
        -------
        str
            The choice, each test with its hypothesis and the source of its p-value, the seed and
            the version.
        """
        check_is_fitted(self)
        return Summary(self._methods)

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
        data, weight = held_out_rows(self._model(), X, sample_weight)
        labels = self.predict(data.X)
        if self.n_clusters_ == 1 or self._labeller is None:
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
        mapping = MethodMapping()
        for caller in "fit", "fit_predict", "fit_transform":
            mapping.add(caller=caller, callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self._template(), method_mapping=mapping)

    def _propose(self, data: Dataset, plan: Plan) -> Proposal:
        raise NotImplementedError

    def _name_candidates(self, field: Trials, trials: list[Trial]) -> None:
        """Put into `results_` and `dropped_` what the user knows each candidate by."""
        raise NotImplementedError

    def _apply_rule(self, results: dict[str, Array], order: Array) -> Array:
        """The order, with the candidate to deliver first."""
        return order

    def _keep(self, field: Trials, trials: list[Trial], decision: Decision) -> None:
        """Set the attributes. Without clusters, the choice is a candidate that makes one."""
        verdict, winner = decision.verdict, decision.winner
        is_none = verdict.structure == "none"
        self.structure_, self.p_value_ = verdict.structure, verdict.p_value
        self.cloud_p_value_ = verdict.cloud_p_value
        self.verdict_ = "no_clusters" if is_none else VERDICTS.get(decision.reason, "ambiguous")
        self._finding, self.reason_ = finding_and_reason(decision, field.params)
        self._methods, self._advice = (
            methods_of(field, trials, decision),
            advice_on(field, decision),
        )

        is_one = is_none and field.proposal.allows_one
        wholes = [at for at, one in enumerate(trials) if not one.merit.evaluation.labels.any()]
        order = put_first(decision.order, wholes[:1] if is_one else [])
        self.results_ = results_table(trials, decision, order)
        order = self._apply_rule(self.results_, order)
        self.results_["rank"], at = np.argsort(order) + 1, int(order[0])
        chosen = None
        if wholes or not is_one:
            chosen = winner if winner and winner.at == at else refit(trials, at)
            field.warned += chosen.final.warned
        self.best_params_ = field.params[trials[at].place] if chosen else None
        self.best_index_ = at if chosen else None
        self.best_score_ = float(decision.score[at]) if chosen else np.nan
        self._keep_choice(trials, chosen, decision)
        self._name_candidates(field, trials)
        warn_of(field, trials, decision, self.n_clusters_)

    def _keep_choice(self, trials: list[Trial], chosen: Refit | None, decision: Decision) -> None:
        """The attributes that describe the delivered clusters."""
        engine = trials[chosen.at if chosen else 0].series.engine
        rows, data, final = engine.rows, engine.data, chosen.final if chosen else None
        one = chosen.evaluation if chosen else Evaluation.of_one_cluster(rows)
        self.best_estimator_: Estimator = final.model if final else None
        self._labeller = final.labeller if final else None
        self.labels_ = final.labels if final else np.zeros(len(data), dtype=np.intp)
        self._fitted_rows = final.rows if final else None
        self.n_clusters_, self.sample_size_ = one.n_clusters, engine.sample_size
        most_samples = max(trial.merit.evaluation.n_resamples for trial in trials)
        self.n_resamples_ = most_samples or engine.plan.rounds[0]
        self.strays_ = np.union1d(rows.drawn[~rows.is_kept[rows.observation_of]], rows.blank)
        self.driver_ = driver_of(one, [trial.merit.evaluation for trial in trials], data.X)

        codes, self.cluster_stability_ = encode_clusters(self.labels_), one.cluster_stability
        self.sample_stability_ = sample_stability(codes, one.fits, rows, engine.extension)
        qualities = np.array([trial.merit.quality for trial in trials])
        support = row_support(codes, decision.labels, qualities, chosen.at if chosen else -1)
        model = final.model if final else rows.estimator
        self.sample_confidence_ = self.sample_stability_ * support
        with held_warnings():  # the fits have given them
            self._known = known = learn_clusters(model, data, rows, self.labels_, self._fitted_rows)
            if rows.has_filled:
                self.sample_confidence_ *= known_share(stages_of(model, data.X), known.telling)
        shown = at_most(np.arange(len(rows.drawn)), MAX_ROWS_KEPT, 0)
        self._shown_rows, self._candidate_labels = rows.drawn[shown], decision.labels
        self._shown_fits = {one.n_clusters: one.fits[:, rows.observation_of[shown]]}
        self._candidate_stability = [_stability_by_size(trial.merit.evaluation) for trial in trials]

    def _least_share(self) -> float:
        share = self.min_cluster_share
        if share is not None and check_real(share, "min_cluster_share") > 0.5:
            raise ValueError(f"min_cluster_share must be a share of at most 0.5; got {share!r}.")
        return float(share or 0)

    def _model(self) -> Estimator:
        return self._template() if self.best_estimator_ is None else self.best_estimator_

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
        if (metric := metric_of(self._model())) in PRECOMPUTED:
            X = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False, reset=False)
            X = as_precomputed(X, metric)
            return X if self._fitted_rows is None else X[:, self._fitted_rows]
        check_has_columns(self._model(), X)
        return validate_data(self, X, skip_check_array=True, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags, template = super().__sklearn_tags__(), self._template()
        if hasattr(template, "__sklearn_tags__"):
            inner = get_tags(template).input_tags
            for name in ("sparse", "positive_only", "allow_nan", "three_d_array"):
                setattr(tags.input_tags, name, getattr(inner, name))
        tags.input_tags.pairwise = metric_of(template) in PRECOMPUTED
        return tags


# TransformerMixin wraps these two while a class is made, which would erase a decorator.
for _name in ("transform", "fit_transform"):
    _method = getattr(BaseStabilitySearch, _name)
    setattr(BaseStabilitySearch, _name, available_if(winner_has("transform"))(_method))


def resampled_labels(chooser: BaseStabilitySearch, k: int) -> tuple[Array, Array]:
    """The positions of some rows, and the labels that the samples' fits at k give to them."""
    kept = [count for count, fits in chooser._shown_fits.items() if fits.size]
    if k not in kept:
        where = f"only for k in {sorted(kept)}" if kept else "for no k, so fit it again"
        raise ValueError(f"The estimator has kept its samples' fits {where}; got k={k!r}.")
    return chooser._shown_rows, chooser._shown_fits[k]


def _stability_by_size(one: Evaluation) -> Array:
    """The stability of its clusters, in the order of falling size."""
    is_member = one.labels >= 0
    weight = one.rows.weight[is_member]
    return one.cluster_stability[order_by_size(one.labels[is_member], one.n_clusters, weight)]
