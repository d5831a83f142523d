"""Choosing the number of clusters by stability."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..resampling._engine import Plan
from ..resampling._families import fitter_for
from ..resampling._fitter import COUNTS_OF_ROWS
from ..utils._dataset import Dataset
from ..utils._pipelines import last_step
from ..utils._summary import Report
from ..utils._typing import Array, Estimator, Seed, Table
from ..utils._validation import check_count, check_option
from ..utils._warnings import warn
from ._base import BaseStabilitySearch
from ._candidates import USE_THE_SEARCH, Family, Proposal
from ._ranking import distinct_levels, put_first
from ._trials import Trial, Trials
from ._wording import describe_dropped, selector_report

RULES = ("graded", "cliff", "min_instability")


class StabilityKSelector(BaseStabilitySearch):
    """Choose the number of clusters, or find that there are none.

    Each candidate k is fitted on many samples of the rows. The choice is the k whose clusters are
    tight and come back from sample to sample. It is 1 if the table is one plain cloud and no
    valley parts the clusters, by the tests that :func:`assess_clustering` makes too.

    Parameters
    ----------
    estimator : clusterer or Pipeline, default=None
        It is cloned and fitted as given; only k and its seeds are set. One without `predict`
        labels new rows by their nearest neighbour. None is ``BregmanKMeans()``. With that
        clusterer, also at the end of a pipeline, all k of a sample are fitted in one quick batch.
    k_values : sequence of int, default=None
        The candidates. None is 1 to 12, widened up to 100 while the data has more modes or
        the quality rises. Above 20 it steps coarsely, and then fills in around the best. Leave out
        1 to get clusters whatever the verdict.
    param_name : str, default=None
        The parameter that sets k. None is `n_clusters`, else `n_components`, of the last step.
    rule : {"graded", "cliff", "min_instability"} or callable, default="graded"
        "graded" takes the k of highest score, or 1 if the data has no structure. "cliff" is
        strict: it takes the best k whose clusters are separated, or 1. "min_instability" takes
        the most stable k above 1. A callable gets a copy of `results_` and returns a k.
    min_cluster_share : float, default=None
        A candidate cannot win if one of its clusters holds less than this share of the rows.
    n_resamples : int or "auto", default="auto"
        The fits per candidate, at least 2. "auto" is 10, but only 3 for those far behind.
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
    structure_ : {"separated", "overlapping", "segments", "none"}
        "separated": valleys in the density set all clusters apart. "overlapping": there is a
        valley, but some clusters touch. "segments": no valley is shown, but the table is not one
        plain cloud. "none": it is one plain cloud.
    p_value_ : float
        For the hypothesis that no valley parts the clusters of the best candidate.
    cloud_p_value_ : float
        For the hypothesis that the table is one plain cloud.
    verdict_ : {"clusters", "no_clusters", "ambiguous", "range_too_small"}
        "clusters" means separated, with one k clearly ahead. "no_clusters" goes with "none".
        Like `structure_`, it reports the evidence, and does not depend on `rule`.
    reason_ : str
        Why the verdict is what it is, in a sentence or two.
    levels_ : list of int
        The choice and the next best k that differ by a quarter or more, at most three in all, in
        rising order.
    labels_ : ndarray of shape (n_samples,)
        The labels that `best_estimator_` gives to the rows.
    best_estimator_ : estimator
        The estimator at the chosen k, fitted on all rows. If outliers then take a cluster for
        themselves, or memory is short, it is fitted on the rows that the choice was made on.
    best_params_ : dict
        The parameter that sets k, with the choice.
    best_index_ : int
        Its place in `results_`.
    best_score_ : float
        Its `score` there.
    results_ : dict of ndarray of shape (n_candidates,)
        Ready for `pandas.DataFrame`: `k`, its `rank` and `score`, and the measures behind them.
        The manual's page "How the choice is made" explains each column.
    cluster_stability_ : ndarray of shape (n_clusters_,)
        The mean overlap of each cluster with its match in the samples' fits, in [0, 1].
    sample_stability_ : ndarray of shape (n_samples,)
        The share of the samples' fits that keep each row in its cluster.
    sample_confidence_ : ndarray of shape (n_samples,)
        `sample_stability_`, lowered where the next best candidates disagree about a row. It
        also finds the doubtful rows between clusters that overlap. It is no probability.
    driver_ : str or None
        The one column in which the clusters differ, in words, if the others hardly matter. With
        one cluster, it is the column that a stable split in two would follow.
    n_resamples_ : int
        The number of samples that were fitted.
    sample_size_ : int
        The rows drawn for each fit.
    strays_ : ndarray of shape (n_strays,)
        Positions of the drawn rows that were too outlying or too empty to have a say in the choice.
    dropped_ : dict of int to str
        The candidates that could not be fitted, with the reason.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if X had any.

    Notes
    -----
    It costs 3 to 10 or `n_resamples` fits on `sample_size_` rows for each k and for two more,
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
        min_cluster_share: float | None = None,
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
        self.min_cluster_share = min_cluster_share
        self.n_resamples = n_resamples
        self.sample_size = sample_size
        self.sampling = sampling
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Table,
        y: Any = None,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **params: Any,
    ) -> "StabilityKSelector":
        if not callable(self.rule):  # it is applied last, so a slip would cost the whole fit
            check_option(self.rule, "rule, if not a function,", RULES)
        return super().fit(X, y, groups=groups, sample_weight=sample_weight, **params)

    fit.__doc__ = BaseStabilitySearch.fit.__doc__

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

    def _propose(self, data: Dataset, plan: Plan) -> Proposal:
        name, k_values = self._check_count_name(), _check_k_values(self.k_values)
        params = [{name: k} for k in k_values]
        family = Family(self.estimator, members=dict(enumerate(params)), param_name=self.param_name)
        return Proposal(
            [family], params, failure=f"None of k_values={k_values} can be fitted: {{}}."
        )

    def _apply_rule(self, results: dict[str, Array], order: Array) -> Array:
        k = results["n_clusters"]
        if self.rule == "min_instability":
            return np.lexsort((results["instability"], k == 1))
        if self.rule == "cliff" and self.verdict_ != "range_too_small":
            is_separated = results["separated"] & (results["score"] > 0)
            return put_first(order, np.flatnonzero(is_separated if is_separated.any() else k == 1))
        if isinstance(self.rule, str):
            return order
        chosen = self.rule({name: column.copy() for name, column in ({"k": k} | results).items()})
        if not isinstance(chosen, Real) or chosen not in k:
            raise ValueError(f"rule must return one of {k.tolist()}; got {chosen!r}.")
        return put_first(order, np.flatnonzero(k == chosen))

    def _name_candidates(self, field: Trials, trials: list[Trial]) -> None:
        k = np.array([next(iter(one.own.values())) for one in trials])
        self.results_, order = {"k": k} | self.results_, np.argsort(self.results_["rank"])
        self.dropped_ = {
            next(iter(field.params[at].values())): why for at, why in field.dropped.items()
        }
        # The default estimator and range drop only what the data plainly cannot hold.
        if self.dropped_ and (self.estimator is not None or self.k_values is not None):
            warn(describe_dropped(self.dropped_))

        # The vote favours the neighbours of the choice, so other levels go by their own quality.
        quality = self.results_["quality"] * (self.structure_ != "none")
        others = np.argsort(-quality, kind="stable")[: np.count_nonzero(quality)]
        levels = distinct_levels(np.append(order[0], others), k)
        self.levels_, rows = sorted(k[levels].tolist()), trials[0].series.engine.rows
        shown = rows.observation_of[np.searchsorted(rows.drawn, self._shown_rows)]
        for at in levels[1:]:
            self._shown_fits[int(k[at])] = trials[at].merit.evaluation.fits[:, shown]

    def _report(self) -> Report:
        return selector_report(self)

    def _check_count_name(self) -> str:
        fitter = fitter_for(self.estimator, self.param_name)
        name, kind = fitter.count_name, type(last_step(fitter.estimator)).__name__
        if name is None:
            names = repr(self.param_name) if self.param_name else "'n_clusters' or 'n_components'"
            raise ValueError(
                f"{kind} has no parameter {names}. Set param_name to the parameter that fixes the "
                f"number of clusters. {USE_THE_SEARCH}"
            )
        is_real = isinstance(fitter.estimator.get_params()[name], float)
        if is_real or name.split("__")[-1] in COUNTS_OF_ROWS:
            raise ValueError(f"{name} does not set {kind}'s number of clusters. {USE_THE_SEARCH}")
        return name

    def _position_of(self, k: int) -> int:
        check_is_fitted(self)
        candidates = self.results_["k"].tolist()
        if k not in candidates:
            raise ValueError(f"k must be one of the candidates {candidates}; got {k!r}.")
        return int(candidates.index(k))


def _check_k_values(k_values: Any) -> list[int]:
    """The user's candidates, distinct and rising. There are none if the range is left open."""
    if k_values is None:
        return []
    if isinstance(k_values, str) or not hasattr(k_values, "__len__") or len(k_values) == 0:
        raise ValueError(f"k_values must be a non-empty sequence of integers; got {k_values!r}.")
    if any(isinstance(k, float | np.floating) for k in k_values):
        raise TypeError(f"k_values must be numbers of clusters; got {k_values!r}. {USE_THE_SEARCH}")
    return sorted({min(check_count(k, "Each of k_values"), 2**31) for k in k_values})
