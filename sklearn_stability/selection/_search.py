"""Choosing a clusterer and its settings by stability."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from ..resampling._engine import Plan, check_fits_fit_in_memory, planned
from ..resampling._families import Fitter
from ..resampling._samples import MAX_BLOCK, check_groups, draw_weighted_rows
from ..significance._wording import describe_failures, direction, search_report, warn_if_few_groups
from ..utils._dataset import make_dataset, naming_columns
from ..utils._parallel import serial_blas
from ..utils._pipelines import last_step
from ..utils._summary import Report
from ..utils._typing import Array, Estimator, Seed, Table
from ..utils._validation import all_or_nothing, check_count, check_memory
from ..utils._warnings import held_warnings, listed, warn, warn_once_each
from ._base import BaseStabilitySearch
from ._candidates import Tried, families_of, try_families
from ._choice import missed_side, put_first, ranks
from ._ranking import votes

MEASURES = (
    *("n_clusters", "noise_share", "instability", "instability_se", "stability", "valley_z"),
    *("link_ratio", "silhouette", "worst_cluster_instability", "n_resamples"),
)


class StabilitySearch(BaseStabilitySearch):
    """Choose a clusterer and its settings, without labels.

    It reads like `GridSearchCV`. Each candidate is fitted on many samples of the rows. A good one
    has clusters that come back, have valleys between them, and leave little noise. The winner is
    the one that the good ones agree with most. If none shows structure, the answer is one cluster.

    Parameters
    ----------
    estimator : clusterer or Pipeline, default=None
        It is cloned, and those of its seeds that the grid leaves open are set. With neither this
        nor a grid, k-means and `NormalizedSpectralClustering` are compared, each over its number
        of clusters.
    param_grid : dict or list of dict, default=None
        The values to try for each parameter, as in `GridSearchCV`. The steps of a pipeline can
        be swapped. Earlier candidates win ties. None tries the numbers of clusters of an
        estimator that takes one, or else values of `eps`, `min_cluster_size` or `resolution`.
    n_clusters_range : (int, int), default=None
        The least and the most clusters. Candidates outside this range neither vote nor win.
    n_resamples : int or "auto", default="auto"
        The fits per candidate, at least 2. "auto" is 10, but only 3 for those far behind.
    sample_size : int, float or "auto", default="auto"
        The rows per fit, or their share. "auto" is as in `StabilityKSelector`, or 80% of the
        rows, up to 3,200, if some candidate finds its own number of clusters.
    n_jobs : int, default=None
        The joblib workers. It does not affect the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the samples and every fit.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    best_params_ : dict
        The settings of the best candidate. Without a grid, they name the `estimator` too.
    best_index_ : int
        Its place in `results_`.
    best_estimator_ : estimator
        The best candidate, fitted on all rows.
    n_clusters_ : int
        The number of clusters in `labels_`. Noise is not counted.
    labels_ : ndarray of shape (n_samples,)
        The labels of `best_estimator_`, or one cluster if `structure_` is "none".
    structure_ : {"separated", "overlapping", "none"}
        As in `StabilityKSelector`.
    verdict_ : {"clusters", "no_clusters", "ambiguous", "range_too_small"}
        As in `StabilityKSelector`. A close rival makes it "ambiguous" only if it has another
        number of clusters.
    reason_ : str
        Why the verdict is what it is. If the grid misses, it says which way to move.
    results_ : dict of ndarray of shape (n_candidates,)
        Ready for `pandas.DataFrame`: `params`, `n_clusters`, `noise_share`, `instability`,
        `instability_se`, `stability`, `valley_z`, `link_ratio`, `silhouette`, `evidence`,
        `worst_cluster_instability`, `separated`, `n_resamples`, `quality`, `score`, `supported`
        and `rank`. The score is the mean adjusted Rand index with all candidates, weighted by
        their quality. A candidate that was dropped has NaN, and ranks last.
    cluster_stability_ : ndarray of shape (n_clusters_,)
        The mean overlap of each cluster with its match in the samples' fits, in [0, 1].
    sample_stability_ : ndarray of shape (n_samples,)
        The share of the samples' fits that keep each row in its cluster, or in the noise.
    sample_confidence_ : ndarray of shape (n_samples,)
        `sample_stability_`, lowered where the next best candidates disagree about a row.
    driver_ : str or None
        The one column in which the clusters differ, in words, if the others hardly matter.
    dropped_ : dict of int to str
        The places of the candidates that could not be fitted, with the reason.
    n_resamples_ : int
        The most samples that a candidate was fitted on.
    resample_rows_ : ndarray of shape (n_shown,)
        Positions of at most 1,000 rows.
    resample_labels_ : ndarray of shape (n_fits, n_shown)
        The labels that the best candidate's fits on the samples give to those rows.
    sample_size_ : int
        The rows drawn for each of its fits.
    strays_ : ndarray of shape (n_strays,)
        Positions of the drawn rows that were too outlying to have a say in the choice.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if X had any.

    Notes
    -----
    It costs 3 to 10 or `n_resamples` fits on a sample for each candidate, and one on all rows.
    On a sample, counts of rows, radii and linkage heights are restated, so that they are judged as
    they will act on all rows.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.datasets import make_moons
    >>> from sklearn_stability import StabilitySearch
    >>> X, _ = make_moons(300, noise=0.05, random_state=0)
    >>> search = StabilitySearch(DBSCAN(), {"eps": [0.05, 0.2, 1.0]}, random_state=0).fit(X)
    >>> search.best_params_, search.n_clusters_
    ({'eps': 0.2}, 2)
    """

    def __init__(
        self,
        estimator: Estimator | None = None,
        param_grid: dict[str, Any] | list[dict[str, Any]] | None = None,
        *,
        n_clusters_range: tuple[int, int] | None = None,
        n_resamples: int | str = "auto",
        sample_size: int | float | str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.n_clusters_range = n_clusters_range
        self.n_resamples = n_resamples
        self.sample_size = sample_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    @serial_blas()
    def fit(
        self, X: Table, y: Any = None, *, groups: ArrayLike | None = None, **params: Any
    ) -> "StabilitySearch":
        """Weigh the candidates, and fit the best on all rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Whatever the candidates take, including a square precomputed matrix.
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
            The fitted search.
        """
        template, reach = self._template(), self._check_range()
        with held_warnings():  # each family will check X for itself
            n_rows = len(make_dataset(template, X))
        validate_data(self, X, skip_check_array=True)
        settings = self.n_resamples, self.sample_size, "subsample", self.n_jobs
        with (
            naming_columns(template, X),
            planned(*settings, self.random_state, self.verbose) as plan,
        ):
            self._check_size(n_rows, plan)
            candidates, families = families_of(self.estimator, self.param_grid)
            if self.param_grid is None and candidates:
                warn(
                    f"{type(last_step(template)).__name__} has no parameter for which a grid can "
                    "be taken from the data, so it is the only candidate. Pass a param_grid."
                )
            plan = replace(plan, is_large=not all(family.is_counted for family in families))
            tried = try_families(
                candidates,
                families,
                plan,
                lambda model: make_dataset(model, X, y, self._route(params, model)),
                check_groups(groups, n_rows),
                reach,
            )
            self.dropped_ = tried.dropped
            warn_once_each(tried.warned)
            if self.dropped_:
                warn(describe_failures(tried.params, self.dropped_))
            with tried.choice.warning_once():
                self._choose(tried, reach)
        return self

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
        labels = super().predict(X, **params)
        return np.zeros_like(labels) if self.structure_ == "none" else labels

    def labels_at(self, index: int) -> Array:
        """Return the labels of the training rows under any candidate, without fitting again.

        Parameters
        ----------
        index : int
            The candidate's place in `results_`.

        Returns
        -------
        ndarray of shape (n_samples,)
            `labels_` for the choice. Otherwise the labels of a fit made during the search.
        """
        if self._is_choice(index):
            return self.labels_.copy()
        return self._candidate_labels[index].astype(np.intp)

    def cluster_stability_at(self, index: int) -> Array:
        """Return the stability of each cluster of `labels_at(index)`.

        Parameters
        ----------
        index : int
            The candidate's place in `results_`.

        Returns
        -------
        ndarray of shape (n_clusters,)
            The mean overlap of each cluster with its match in the samples' fits, in [0, 1].
        """
        if self._is_choice(index):
            return self.cluster_stability_.copy()
        return self._candidate_stability[index].copy()

    def _report(self) -> Report:
        return search_report(self)

    def _check_range(self) -> tuple[int, int] | None:
        given = self.n_clusters_range
        if given is None:
            return None
        if np.shape(given) != (2,):
            raise ValueError(f"n_clusters_range must be (least, most) or None; got {given!r}.")
        least = check_count(given[0], "The least of n_clusters_range")
        return least, check_count(given[1], "The most of n_clusters_range", minimum=least)

    def _check_size(self, n_rows: int, plan: Plan) -> None:
        count = 1 if self.param_grid is None else len(ParameterGrid(self.param_grid))
        if not count:
            raise ValueError(f"param_grid has no candidate; got {self.param_grid!r}.")
        check_fits_fit_in_memory(
            count * (plan.n_resamples or MAX_BLOCK), min(n_rows, 2 * Fitter.sample_cap)
        )
        what = f"Keeping the labels of {count:,} candidates for {n_rows:,} rows"
        check_memory(count * n_rows, what, "Pass fewer candidates.")

    def _choose(self, tried: Tried, reach: tuple[int, int] | None) -> None:
        """Let the candidates vote, fit the winner on all rows, and set the attributes."""
        choice, places, n_candidates = tried.choice, tried.places, len(tried.params)
        counts = np.array([one.n_clusters for one in choice.evaluations])
        may_win = (
            np.ones(len(counts), bool)
            if reach is None
            else (reach[0] <= counts) & (counts <= reach[1])
        )
        if not may_win.any():
            raise ValueError(
                f"No candidate is within n_clusters_range={reach}: they have "
                f"{listed(np.unique(counts))} clusters."
            )
        engine = choice.engines[0]
        rows, weight = draw_weighted_rows(engine.data.weight(), len(engine.rows.drawn), None, 0)
        quality = choice.scores.score * may_win
        is_round = np.array([one.fitter.is_round for one in choice.engines])
        score = votes(choice.labels[:, rows], quality, is_round, weight / weight.max())
        decision = choice.decide(score, may_win)
        order, is_none = (
            put_first(decision.order, np.flatnonzero(may_win)),
            decision.structure == "none",
        )
        is_free = not any(
            one.fitter.counts([own]).any()
            for one, own in zip(choice.engines, choice.candidates, strict=True)
        )
        missed = missed_side(choice.evaluations) if is_none and is_free else None
        self._deliver(
            choice, replace(decision, reason=missed or decision.reason), int(order[0]), is_none
        )
        self.best_index_ = int(places[order[0]])
        self.best_params_ = tried.params[self.best_index_]
        if missed:
            self.reason_ += direction(missed, tried.params)
            warn(self.reason_)
        elif is_none:
            warn_if_few_groups(engine.rows)

        # From here on, the candidates that were dropped have their places too.
        def spread(column: Array) -> Array:
            filled = np.full(
                (n_candidates, *column.shape[1:]),
                np.nan if column.dtype == float else 0,
                column.dtype,
            )
            filled[places] = column
            return filled

        table = choice.columns(*MEASURES) | {"quality": choice.scores.score, "score": score}
        self.results_ = {"params": np.fromiter(tried.params, object, n_candidates)}
        self.results_ |= {name: spread(column) for name, column in table.items()}
        self.results_["rank"] = ranks(np.append(places[order], sorted(self.dropped_)))
        self.results_["supported"] = self.results_["rank"] == 1
        self._candidate_labels = spread(self._candidate_labels) if self.dropped_ else choice.labels
        stability = dict(zip(places.tolist(), self._candidate_stability, strict=True))
        self._candidate_stability = [stability.get(at, np.ones(1)) for at in range(n_candidates)]

    def _is_choice(self, index: int) -> bool:
        check_is_fitted(self)
        if index not in range(len(self._candidate_labels)):
            last = len(self._candidate_labels) - 1
            raise ValueError(f"index must be a place in results_, 0 to {last}; got {index!r}.")
        if index in self.dropped_:
            raise ValueError(f"Candidate {index} was dropped: {self.dropped_[index]}")
        return index == self.best_index_ and self.structure_ != "none"

    def _template(self) -> Estimator:
        """The estimator, or the first candidate where the grid supplies the clusterer."""
        given = self.estimator
        if isinstance(given, Pipeline) and given.steps[-1][1] in (None, "passthrough"):
            return clone(given).set_params(**clone(ParameterGrid(self.param_grid)[0], safe=False))
        return super()._template()
