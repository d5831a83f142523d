"""Choosing the number of clusters by stability."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ..resampling._engine import Engine, planned
from ..resampling._families import Fitter, fitter_for
from ..resampling._fitter import COUNTS_OF_ROWS
from ..resampling._samples import check_groups
from ..significance._verdict import SOLID
from ..significance._wording import describe_dropped, selector_report, warn_if_few_groups
from ..utils._dataset import make_dataset, naming_columns
from ..utils._parallel import serial_blas
from ..utils._pipelines import handed_to, last_step
from ..utils._summary import Report
from ..utils._typing import Array, Estimator, Seed, Table
from ..utils._validation import all_or_nothing, check_option
from ..utils._warnings import warn
from ._base import BaseStabilitySearch, driving_column, winner_has
from ._choice import RULES, Choice, apply_rule, distinct_levels, ranks
from ._rounds import USE_THE_SEARCH, Rounds, check_k_values

MEASURES = (
    *("instability", "instability_se", "worst_cluster_instability", "strip_mass", "valley_z"),
    *("link_ratio", "silhouette", "n_modes", "smallest_cluster", "n_resamples"),
)


class StabilityKSelector(TransformerMixin, BaseStabilitySearch):
    """Choose the number of clusters, or find that there are none.

    Each candidate k is fitted on many samples of the rows. The choice is the k whose clusters
    are tight and come back from sample to sample. It is 1 unless they beat tables with one mode,
    in the test that :func:`assess_clustering` makes too.

    Parameters
    ----------
    estimator : clusterer or Pipeline, default=None
        It is cloned and fitted as given; only k and its seeds are set. One without `predict`
        labels new rows by their nearest neighbour. None is ``BregmanKMeans()``. With that
        clusterer, also at the end of a pipeline, all k of a sample are fitted in one quick batch.
    k_values : sequence of int, default=None
        The candidates. None is 1 to 12, widened up to 100 while the data has more modes or
        the score rises. Above 20 it steps coarsely, and then fills in around the best.
    param_name : str, default=None
        The parameter that sets k. None is `n_clusters`, else `n_components`, of the last step.
    rule : {"graded", "cliff", "min_instability"} or callable, default="graded"
        "graded" takes the k of highest score, or 1 if the data has no structure. "cliff" is
        strict: it takes the best k whose clusters are separated, or 1. "min_instability" takes
        the most stable k above 1. A callable gets a copy of `results_` and returns a k.
    n_resamples : int or "auto", default="auto"
        The fits per candidate, at least 2. "auto" is 10, but only 3 for those far behind, and up
        to 20 for the leading candidates while their scores are close.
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
        "separated": valleys in the density set the clusters apart. "overlapping": they
        beat tables with one mode, but are not all separated. They may be overlapping classes, or
        one bent or skewed body. "none": they do not beat those tables.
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
    results_ : dict of ndarray of shape (n_candidates,)
        Ready for `pandas.DataFrame`: `k`, `score`, `separated`, `silhouette`, `instability`,
        `instability_se`, `scaled_instability`, `worst_cluster_instability`, `strip_mass`,
        `valley_z`, `link_ratio`, `n_modes`, `evidence`, `evidence_se`, `smallest_cluster`,
        `n_resamples`, `rank`, in which 1 is the choice and 2 the runner-up, and `supported`, which
        marks the k that the verdict is about.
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
        template = self._template()
        data = make_dataset(template, X, y, self._route(params, template))
        validate_data(self, X, skip_check_array=True)
        fitter = fitter_for(self.estimator, self.param_name)
        count_name, k_values = self._check_count_name(fitter), check_k_values(self.k_values)
        settings = self.n_resamples, self.sample_size, self.sampling, self.n_jobs
        with (
            naming_columns(template, X),
            planned(*settings, self.random_state, self.verbose) as plan,
        ):
            rows = plan.working_set(fitter, data, check_groups(groups, len(data)))
            series = Rounds(Engine(fitter, data, rows, plan)).over_k(k_values)
            self.dropped_ = {candidate[count_name]: why for candidate, why in series.dropped}
            # The default estimator and range drop only what the data plainly cannot hold.
            if self.dropped_ and (self.estimator is not None or k_values is not None):
                warn(describe_dropped(self.dropped_))
            choice = Choice([(series, at) for at in range(len(series.candidates))])
            with choice.warning_once():
                self._choose(choice)

        if self.structure_ == "none":
            warn_if_few_groups(rows)
        if self.structure_ == "none" and 1 not in self.results_["k"]:
            warn(
                f"The data does not support any of the candidates: it shows no clusters. "
                f"k={self.n_clusters_} is used because 1 is not among k_values."
            )
        return self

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
        return self.best_estimator_.transform(handed_to(self.best_estimator_, X))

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

    def resample_labels_at(self, k: int) -> Array:
        """Return what `resample_labels_` is for the choice, for any k of `levels_`.

        Parameters
        ----------
        k : int
            One of `levels_`.

        Returns
        -------
        ndarray of shape (n_fits, n_shown)
            The labels that the samples' fits at k give to the rows `resample_rows_`.
        """
        check_is_fitted(self)
        kept = self._level_fits | {self.n_clusters_: self.resample_labels_}
        if k not in kept:
            raise ValueError(f"The fits were kept only for k in {sorted(kept)}; got {k!r}.")
        return kept[k].copy()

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

    def _choose(self, choice: Choice) -> None:
        """Decide by the evidence, let the rule choose, and set the attributes."""
        engine, scores = choice.engines[0], choice.scores
        decision, k = choice.decide(scores.score), engine.fitter.counts(choice.candidates)
        results = {"k": k, **choice.columns(*MEASURES), "evidence_se": scores.evidence_se}
        results["scaled_instability"] = results["instability"] * engine.draws.scale
        results |= {"score": scores.score, "supported": k == k[decision.order[0]]}
        order = apply_rule(self.rule, results, decision)
        self._deliver(choice, decision, int(order[0]))
        self.results_, self.n_clusters_ = results | {"rank": ranks(order)}, int(k[order[0]])

        others = order[1:][(scores.score[order[1:]] > 0) & (decision.structure != "none")]
        levels = distinct_levels(np.append(order[0], others), k)
        self.levels_ = sorted(k[levels].tolist())
        shown = engine.rows.observation_of[np.searchsorted(engine.rows.drawn, self.resample_rows_)]
        self._level_fits = {int(k[at]): choice.evaluations[at].fits[:, shown] for at in levels[1:]}
        for halves in (choice.evaluations[at] for at in np.flatnonzero(k == 2)):
            if self.n_clusters_ == 1 and halves.cluster_stability.min() >= SOLID:
                self.driver_ = driving_column(engine.rows, halves.labels, engine.data.X)

    def _report(self) -> Report:
        return selector_report(self)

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
    setattr(StabilityKSelector, _name, available_if(winner_has("transform"))(_method))
