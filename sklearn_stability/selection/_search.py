"""Choosing a clusterer and its settings by stability."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..resampling._engine import Plan, check_fits_fit_in_memory
from ..resampling._fitter import Fitter
from ..resampling._samples import MAX_BLOCK
from ..utils._dataset import Dataset
from ..utils._pipelines import last_step
from ..utils._summary import Report
from ..utils._typing import Array, Estimator, Seed
from ..utils._validation import check_count, check_memory
from ..utils._warnings import warn
from ._base import BaseStabilitySearch
from ._candidates import Proposal, default_families, families_of
from ._trials import Trial, Trials
from ._wording import describe_failures, search_report


class StabilitySearch(BaseStabilitySearch):
    """Choose a clusterer and its settings, without labels.

    It reads like `GridSearchCV`. Each candidate is fitted on many samples of the rows. A good one
    has clusters that come back, have valleys between them, and leave little noise. The winner is
    the one that the good ones agree with most. If none shows structure, the answer is one cluster.

    Parameters
    ----------
    estimator : clusterer or Pipeline, default=None
        It is cloned, and those of its seeds that the grid leaves open are set. With neither this
        nor a grid, k-means, `NormalMixture` and `NormalizedSpectralClustering` are compared, each
        over its number of clusters. Mixtures need enough rows for the columns.
    param_grid : dict or list of dict, default=None
        The values to try for each parameter, as in `GridSearchCV`. The steps of a pipeline can
        be swapped. Earlier candidates win ties. None tries the numbers of clusters of an
        estimator that takes one, or else values of `eps`, `min_cluster_size` or `resolution`.
    n_clusters_range : (int, int), default=None
        The least and the most clusters. Candidates outside this range neither vote nor win.
        A least above 1 gives clusters whatever the verdict.
    min_cluster_share : float, default=None
        A candidate cannot win if one of its clusters holds less than this share of the rows.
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
    best_params_ : dict or None
        The settings of the choice. Without a grid, they name the `estimator` too. They are None if
        the answer is one cluster and no candidate makes just one.
    best_index_ : int or None
        Its place in `results_`.
    best_score_ : float
        Its `score` there.
    best_estimator_ : estimator or None
        The choice, fitted on all rows.
    n_clusters_ : int
        The number of clusters in `labels_`. Noise is not counted.
    labels_ : ndarray of shape (n_samples,)
        The labels of `best_estimator_`, or zeros if that is None.
    structure_ : {"separated", "overlapping", "segments", "none"}
        As in `StabilityKSelector`.
    p_value_ : float
        As in `StabilityKSelector`.
    cloud_p_value_ : float
        As in `StabilityKSelector`.
    verdict_ : {"clusters", "no_clusters", "ambiguous", "range_too_small"}
        As in `StabilityKSelector`. A close rival makes it "ambiguous" only if it has another
        number of clusters.
    reason_ : str
        Why the verdict is what it is. If the grid misses, it says which way to move.
    results_ : dict of ndarray of shape (n_candidates,)
        As in `StabilityKSelector`, with `params` in place of `k`. A candidate that was dropped has
        NaN, and ranks last.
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
    sample_size_ : int
        The rows drawn for each of its fits.
    strays_ : ndarray of shape (n_strays,)
        Positions of the drawn rows that were too outlying or too empty to have a say in the choice.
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
        min_cluster_share: float | None = None,
        n_resamples: int | str = "auto",
        sample_size: int | float | str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.n_clusters_range = n_clusters_range
        self.min_cluster_share = min_cluster_share
        self.n_resamples = n_resamples
        self.sample_size = sample_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> "StabilitySearch":
        """Set the search's parameters, or those of its estimator as the only candidate.

        So ``set_params(**best_params_)`` makes a search that fits just the winner.

        Parameters
        ----------
        **params : dict
            The search's own parameters, and any that a grid for its estimator could have.

        Returns
        -------
        self
            This search.
        """
        known = self.get_params(deep=False)
        fixed = {name: [v] for name, v in params.items() if name.partition("__")[0] not in known}
        super().set_params(**{name: v for name, v in params.items() if name not in fixed})
        if fixed:  # the estimator refuses a name that it does not know either
            clone(self._template()).set_params(**{name: params[name] for name in fixed})
            self.param_grid = fixed
        return self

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

    def _propose(self, data: Dataset, plan: Plan) -> Proposal:
        count_range = self._check_range()
        self._check_size(len(data), plan)
        if self.estimator is None and self.param_grid is None:
            return Proposal(default_families(data), [], count_range)
        params, families = families_of(self.estimator, self.param_grid)
        if self.param_grid is None and params:
            warn(
                f"{type(last_step(self._template())).__name__} has no parameter for which a grid "
                "can be taken from the data, so it is the only candidate. Pass a param_grid."
            )
        return Proposal(families, params, count_range)

    def _name_candidates(self, field: Trials, trials: list[Trial]) -> None:
        """The candidates that were dropped get their places too."""
        places, count = np.array([one.place for one in trials]), len(field.params)

        def spread(column: Array) -> Array:
            blank = np.nan if column.dtype == float else 0
            filled = np.full((count, *column.shape[1:]), blank, column.dtype)
            filled[places] = column
            return filled

        self.dropped_ = field.dropped
        self.best_index_ = None if self.best_index_ is None else int(places[self.best_index_])
        table = {name: spread(column) for name, column in self.results_.items()}
        table["rank"][list(self.dropped_)] = np.arange(len(places), count) + 1
        self.results_ = {"params": np.fromiter(field.params, object, count)} | table
        stability = dict(zip(places.tolist(), self._candidate_stability, strict=True))
        self._candidate_stability = [stability.get(at, np.ones(1)) for at in range(count)]
        if self.dropped_:
            self._candidate_labels = spread(self._candidate_labels)
        # The default families drop only what the data plainly cannot hold.
        if self.dropped_ and (self.estimator is not None or self.param_grid is not None):
            warn(describe_failures(field.params, self.dropped_))

    def _is_choice(self, index: int) -> bool:
        check_is_fitted(self)
        if index not in range(len(self._candidate_labels)):
            last = len(self._candidate_labels) - 1
            raise ValueError(f"index must be a place in results_, 0 to {last}; got {index!r}.")
        if index in self.dropped_:
            raise ValueError(f"Candidate {index} was dropped: {self.dropped_[index]}")
        return index == self.best_index_ and self._labeller is not None

    def _template(self) -> Estimator:
        """The estimator, or the first candidate where the grid supplies the clusterer."""
        given = self.estimator
        if isinstance(given, Pipeline) and given.steps[-1][1] in (None, "passthrough"):
            return clone(given).set_params(**clone(ParameterGrid(self.param_grid)[0], safe=False))
        return super()._template()
