"""Choosing the number of clusters by stability."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._decision._wording import describe_dropped, summarise_selector
from .._measures._silhouette import driving_column
from .._parallel import serial_blas
from .._resampling._draws import check_groups
from .._resampling._engine import Engine
from .._resampling._final_fit import fit_final
from .._resampling._fitters import Fitter, fitter_for
from .._resampling._fitters._row_counts import COUNTS_OF_ROWS
from .._selection._rules import (
    MAX_LOSS,
    RULES,
    apply_function,
    contenders,
    levels,
    ranking,
    structure_and_verdict,
)
from .._selection._structure import is_structured, warn_if_few_groups
from .._selection._trial import USE_THE_SEARCH, Trial, check_k_values
from .._typing import Array, Estimator, Seed, Table
from .._validation import all_or_nothing, check_option
from .._warnings import warn, warn_once_each
from .._wrapped._dataset import make_dataset
from .._wrapped._pipelines import last_step
from ._base import Chooser, Offer


def _estimator_has(method: str) -> Callable[[Any], bool]:
    def check(selector: "StabilityKSelector") -> bool:
        return hasattr(getattr(selector, "best_estimator_", selector._template()), method)

    return check


class StabilityKSelector(TransformerMixin, Chooser):
    """Choose the number of clusters, or find that there are none.

    Each candidate k is fitted on many samples of the rows. The choice is the k whose clusters
    are tight and come back from sample to sample. It is 1 unless valleys in the density part
    them, or the table is clearly tighter than tables like it that have one mode.

    Parameters
    ----------
    estimator : clusterer or Pipeline, default=None
        It is cloned and fitted as given; only k and its seeds are set. One without `predict`
        labels new rows by their nearest neighbour. None is `BregmanKMeans`, with all k of a
        sample fitted in one batch, which is much faster.
    k_values : sequence of int, default=None
        The candidates. None is 1 to 12, widened up to 100 if the data has more clusters.
    param_name : str, default=None
        The parameter that sets k. None is `n_clusters`, else `n_components`, of the last step.
    rule : {"graded", "cliff", "min_instability"} or callable, default="graded"
        "graded" takes the k of highest score, or 1 if the data has no structure. "cliff" is
        strict: it takes the best k whose clusters are separated, or 1. "min_instability" takes
        the most stable k above 1. A callable gets a copy of `results_` and returns a k.
    n_resamples : int or "auto", default="auto"
        The fits per candidate, at least 2. "auto" is 10, and up to 40 for the leading
        candidates while their scores are close. Where each k needs a fit of its own, the worse
        half of them stops at 5.
    sample_size : int, float or "auto", default="auto"
        The rows per fit, or their share. "auto" is half of the rows, up to 4,000 for the default
        estimator and 2,000 for others.
    sampling : {"subsample", "disjoint", "bootstrap"}, default="subsample"
        Independent draws without replacement, samples that share no row, or draws with
        replacement.
    n_jobs : int, default=None
        The joblib workers. None gives the default estimator as many threads as scikit-learn's
        `KMeans` would use, and others one worker. It does not affect the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the samples and every fit.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    n_clusters_ : int
        The chosen k.
    structure_ : {"separated", "overlapping", "none"}
        "separated": valleys in the density set the clusters apart. "overlapping": the groups
        come back and are tighter than in a table with one mode, but no valley parts them all.
        They may be overlapping classes, or one bent or skewed body. "none": neither.
    verdict_ : {"clusters", "no_clusters", "ambiguous", "range_too_small"}
        "clusters" means separated, with one k clearly ahead. "no_clusters" goes with "none".
        Like `structure_`, it reports the evidence even if a `rule` of yours chooses otherwise.
    levels_ : list of int
        The choice and the next best k, at most three in all, in rising order.
    labels_ : ndarray of shape (n_samples,)
        The labels that `best_estimator_` gives to the rows.
    best_estimator_ : estimator
        The estimator at the chosen k, fitted on all rows. If outliers then take a cluster for
        themselves, or memory is short, it is fitted on the rows that the choice was made on.
    results_ : dict of ndarray of shape (n_candidates,)
        Ready for `pandas.DataFrame`: `k`, `score`, `separated`, `silhouette`, `instability`,
        `instability_se`, `scaled_instability`, `worst_cluster_instability`, `strip_mass`,
        `valley_z`, `link_ratio`, `n_modes`, `evidence`, `evidence_se`, `smallest_cluster`,
        `n_resamples`, and `rank`, in which 1 is the choice and 2 the runner-up.
    cluster_stability_ : ndarray of shape (n_clusters_,)
        The mean overlap of each cluster with its match in the samples' fits, in [0, 1].
    sample_stability_ : ndarray of shape (n_samples,)
        The share of the samples' fits that keep each row in its cluster.
    driver_ : str or None
        The one column in which the clusters differ, in words, if the others hardly matter. With
        one cluster, it is the column that a stable split in two would follow.
    n_resamples_ : int
        The number of samples that were fitted.
    resample_rows_ : ndarray of shape (n_shown,)
        Positions of at most 1,000 rows.
    resample_labels_ : ndarray of shape (n_fits, n_shown)
        The labels that the samples' fits at the chosen k give to those rows.
    sample_size_ : int
        The rows drawn for each fit.
    strays_ : ndarray of shape (n_strays,)
        Positions of the drawn rows that were too outlying to have a say in the choice.
    dropped_ : dict of int to str
        The candidates that could not be fitted, with the reason.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if X had any.

    Notes
    -----
    It costs 10 or `n_resamples` fits on `sample_size_` rows for each candidate and for two more k,
    and a fit on all rows. So beyond the cap only that last fit grows with the data.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from sklearn_stability import StabilityKSelector
    >>> selector = StabilityKSelector(random_state=0).fit(scale(load_wine().data))
    >>> selector.n_clusters_, selector.verdict_
    (3, 'clusters')
    """

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        k_values: Sequence[int] | None = None,
        param_name: str | None = None,
        rule: str | Callable[[dict[str, Array]], int] = "graded",
        n_resamples: int | str = "auto",
        sample_size: int | float | str = "auto",
        sampling: str = "subsample",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.k_values = k_values
        self.param_name = param_name
        self.rule = rule
        self.n_resamples = n_resamples
        self.sample_size = sample_size
        self.sampling = sampling
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    @serial_blas()
    def fit(
        self, X: Table, y: Any = None, *, groups: ArrayLike | None = None, **params: Any
    ) -> "StabilityKSelector":
        """Weigh the candidates, and fit the best on all rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Whatever the estimator takes, including a square precomputed matrix.
        y : array-like of shape (n_samples,), default=None
            Passed on to the estimator, which normally ignores it.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group, such as the visits of one patient, are drawn together.
        **params : dict
            Passed to the estimator's `fit`. Values with one entry per row follow their rows,
            and `sample_weight` also weighs the evidence.

        Returns
        -------
        self
            The fitted selector.
        """
        if not callable(self.rule):
            check_option(self.rule, "rule, if not a function,", RULES)
        k_values, template = check_k_values(self.k_values), self._template()
        data = make_dataset(template, X, y, self._route(params, template))
        validate_data(self, X, skip_check_array=True)
        fitter = fitter_for(self.estimator, self.param_name)
        count_name = self._check_count_name(fitter)
        with self._plan(self.sampling) as plan:
            rows = plan.working_set(fitter, data, check_groups(groups, len(data)))
            trial = Trial(Engine(fitter, data, rows, plan), k_values)
            if self.rule == "cliff":
                has_structure = bool(trial.results["separated"].any())
            else:
                has_structure = is_structured(trial.results, rows, plan.seed)
            for n_samples in plan.rounds[1:] if has_structure else ():
                trial.fit_leaders(n_samples, contenders(trial.results["score"]))
            if self.rule == "cliff":  # more samples can undo a separation
                has_structure = bool(trial.results["separated"].any())

        best, engine = self._choose(trial, has_structure), trial.engine
        k, judged = int(trial.results["k"][best]), trial.judged
        offers = [Offer.at(count, trial) for count in trial.results["k"].tolist()]
        worst = trial.results["worst_cluster_instability"][best]
        final = fit_final(engine, {count_name: k}, offers[best].labels, worst)
        self._deliver(final, offers, offers[best])
        self.n_clusters_, self.dropped_ = k, trial.dropped
        if k == 1 and 2 in judged and judged[2].worst < MAX_LOSS / 2:
            self.driver_ = driving_column(rows, judged[2].typical)

        warn_once_each(final.warned + trial.warned)
        # The default estimator and range drop only what the data plainly cannot hold.
        if self.dropped_ and (fitter.is_given or k_values is not None):
            warn(describe_dropped(self.dropped_))
        if self.structure_ == "none":
            warn_if_few_groups(rows)
        if self.structure_ == "none" and 1 not in trial.results["k"]:
            warn(
                f"The data does not support any of the candidates: it shows no clusters. "
                f"k={k} is used because 1 is not among k_values."
            )
        return self

    @available_if(_estimator_has("predict_proba"))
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
        return self.best_estimator_.predict_proba(X)

    def transform(self, X: Table) -> Any:
        """Call `transform` of the best estimator, if it has one.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            By default, the squared distance to each centre.
        """
        X = self._check_new_rows(X)
        return self.best_estimator_.transform(X)

    def labels_at(self, k: int) -> Array:
        """Return the labels of the training rows at any candidate, without fitting again.

        Parameters
        ----------
        k : int
            One of `results_["k"]`.

        Returns
        -------
        ndarray of shape (n_samples,)
            `labels_` at the chosen k, and elsewhere the labels of the most typical sample's fit.
        """
        position = self._position_of(k)
        if k == self.n_clusters_:
            return self.labels_.copy()
        return self._candidate_labels[position].astype(np.intp)

    def cluster_stability_at(self, k: int) -> Array:
        """Return the stability of each cluster of `labels_at(k)`.

        Parameters
        ----------
        k : int
            One of `results_["k"]`.

        Returns
        -------
        ndarray of shape (k,)
            The mean overlap of each cluster with its match in the samples' fits, in [0, 1].
        """
        position = self._position_of(k)
        is_chosen = k == self.n_clusters_
        return (
            self.cluster_stability_ if is_chosen else self._candidate_stability[position]
        ).copy()

    def summary(self) -> str:
        """Describe the result in a few sentences and a table.

        Returns
        -------
        str
            The finding, the choice, the runner-up, the solid and the doubtful clusters, what to
            try next, and the statistics of each candidate.
        """
        check_is_fitted(self)
        return summarise_selector(self)

    @available_if(_estimator_has("get_feature_names_out"))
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

    def _choose(self, trial: Trial, has_structure: bool) -> int:
        """Rank the candidates, report the evidence, and return the position of the choice."""
        table, too_small = trial.results, trial.range_too_small
        strictness = "cliff" if self.rule == "cliff" else "graded"
        by_evidence = ranking(table, strictness, has_structure, too_small)
        self.structure_, self.verdict_ = structure_and_verdict(
            table, by_evidence, has_structure, too_small
        )
        if callable(self.rule):
            order = apply_function(self.rule, table, by_evidence)
        else:
            order = ranking(table, self.rule, has_structure, too_small)
        self.results_ = {**table, "rank": np.argsort(order) + 1}
        self.levels_ = levels(table, order, self.structure_)
        self.n_resamples_ = max(int(table["n_resamples"].max()), trial.engine.plan.rounds[0])
        return int(order[0])

    def _check_count_name(self, fitter: Fitter) -> str:
        name, kind = fitter.count_name, type(last_step(fitter.estimator)).__name__
        if name is None:
            names = repr(self.param_name) if self.param_name else "'n_clusters' or 'n_components'"
            raise ValueError(
                f"{kind} has no parameter {names}. Set param_name to the parameter that fixes the "
                f"number of clusters. {USE_THE_SEARCH}"
            )
        if name.split("__")[-1] in COUNTS_OF_ROWS or isinstance(
            fitter.estimator.get_params()[name], float
        ):
            raise ValueError(f"{name} does not set {kind}'s number of clusters. {USE_THE_SEARCH}")
        return name

    def _position_of(self, k: int) -> int:
        check_is_fitted(self)
        candidates = self.results_["k"].tolist()
        if k not in candidates:
            raise ValueError(f"k must be one of the candidates {candidates}; got {k!r}.")
        return int(candidates.index(k))


# TransformerMixin wraps these two while the class is made, which would erase a decorator.
for _name in ("transform", "fit_transform"):
    _method = getattr(StabilityKSelector, _name)
    setattr(StabilityKSelector, _name, available_if(_estimator_has("transform"))(_method))
