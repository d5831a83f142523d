"""Choosing a clusterer and its settings by stability."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from .._parallel import serial_blas
from .._resampling._draws import check_groups
from .._resampling._engine import Plan, check_fits_fit_in_memory
from .._resampling._final_fit import fit_final
from .._search._contest import settle, try_all, with_structure
from .._search._entries import Entry
from .._search._free_trial import FREE_SAMPLE_CAP, FREE_SHARE
from .._search._ranking import rank_all, results_table
from .._search._report import describe_failures, summarise_search
from .._selection._rules import CLOSE
from .._selection._structure import warn_if_few_groups
from .._typing import Array, Estimator, Seed, Table
from .._validation import all_or_nothing, check_memory
from .._warnings import warn, warn_once_each
from .._wrapped._dataset import make_dataset
from ._base import Chooser, Offer
from ._grid import families_of


class StabilitySearch(Chooser):
    """Choose a clusterer and its settings, without labels.

    It reads like `GridSearchCV`. Each candidate is fitted on many samples of the rows. The best
    has clusters that come back, have valleys between them, and leave little noise. If no
    candidate shows structure, the answer is one cluster.

    Parameters
    ----------
    estimator : clusterer or Pipeline, default=None
        It is cloned, and its seeds are set. With neither this nor a grid, k-means and
        `NormalizedSpectralClustering` are compared, each over its number of clusters.
    param_grid : dict or list of dict, default=None
        The values to try for each parameter, as in `GridSearchCV`. The steps of a pipeline can
        be swapped. Earlier candidates win ties. None tries the numbers of clusters of an
        estimator that takes one.
    n_resamples : int or "auto", default="auto"
        The fits per candidate, at least 2. "auto" is 10, and up to 40 for the leading
        candidates while their scores are close.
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
    results_ : dict of ndarray of shape (n_candidates,)
        Ready for `pandas.DataFrame`: `params`, `n_clusters`, `noise_share`, `instability`,
        `instability_se`, `stability`, `valley_z`, `link_ratio`, `silhouette`, `evidence`,
        `worst_cluster_instability`, `separated`, `n_resamples`, `score` and `rank`. A candidate
        that was dropped has NaN, and ranks last.
    cluster_stability_ : ndarray of shape (n_clusters_,)
        The mean overlap of each cluster with its match in the samples' fits, in [0, 1].
    sample_stability_ : ndarray of shape (n_samples,)
        The share of the samples' fits that keep each row in its cluster, or in the noise.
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
    It costs about 10 or `n_resamples` fits on a sample for each candidate, and one on all rows.
    On a sample, `min_samples`, `min_cluster_size` and `max_cluster_size` shrink with the rows, so
    that they are judged as they will act on all of them.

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
        n_resamples: int | str = "auto",
        sample_size: int | float | str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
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
        n_rows = len(make_dataset(self._template(), X))
        validate_data(self, X, skip_check_array=True)
        with self._plan("subsample") as plan:
            self._check_size(n_rows, plan)
            candidates, families = families_of(self.estimator, self.param_grid)
            if not all(family.is_counted for family in families):
                plan = replace(plan, large=(FREE_SHARE, FREE_SAMPLE_CAP))
            contenders, failed = try_all(
                families,
                plan,
                lambda model: make_dataset(model, X, y, self._route(params, model)),
                check_groups(groups, n_rows),
            )
            finalists = with_structure(contenders)
            settle(finalists, plan)

        entries, scores, best, winner = rank_all(candidates, failed, contenders, finalists)
        self._choose(entries, scores, best, bool(finalists))
        if finalists and winner.trial.range_too_small:
            self.verdict_ = "range_too_small"
        warn_once_each(warning for one in contenders for warning in one.trial.warned)
        if self.dropped_:
            warn(describe_failures(self.results_["params"], self.dropped_))
        if not finalists:
            warn_if_few_groups(winner.trial.engine.rows)
        return self

    def predict(self, X: Table) -> Array:
        """Label rows with the chosen clustering.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows. Precomputed input relates each new row to every training row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The cluster of each row. If the clusterer has no `predict`, it is the label of the
            nearest training row, which may be -1 for noise.
        """
        labels = super().predict(X)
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

    def summary(self) -> str:
        """Describe the result in a few sentences and a table.

        Returns
        -------
        str
            The finding, the winner and its lead, its solid and doubtful clusters, and the
            statistics of the best candidates.
        """
        check_is_fitted(self)
        return summarise_search(self)

    def _check_size(self, n_rows: int, plan: Plan) -> None:
        count = 1 if self.param_grid is None else len(ParameterGrid(self.param_grid))
        if not count:
            raise ValueError(f"param_grid has no candidate; got {self.param_grid!r}.")
        check_fits_fit_in_memory(count * plan.rounds[0], min(n_rows, 2 * FREE_SAMPLE_CAP))
        what = f"Keeping the labels of {count:,} candidates for {n_rows:,} rows"
        check_memory(count * n_rows, what, "Pass fewer candidates.")

    def _choose(self, entries: list[Entry], scores: Array, best: int, has_structure: bool) -> None:
        """Fit the best candidate on all rows, and set the attributes."""
        ones = [at for at, entry in enumerate(entries) if 1 in entry.setting.values()]
        best = best if has_structure or not ones else ones[0]
        self.results_ = table = results_table(entries, scores, best)
        self.best_index_, self.best_params_ = best, entries[best].params
        self.dropped_ = {at: entry.reason for at, entry in enumerate(entries) if not entry.offer}
        self.n_resamples_ = int(table["n_resamples"].max())

        chosen, offer = entries[best], entries[best].offer
        assert offer is not None
        # A candidate that finds its own clusters is delivered as it acts on all rows.
        worst = chosen.row["worst_cluster_instability"] if chosen.setting else np.inf
        final = fit_final(offer.engine, chosen.setting, offer.labels, worst)
        warn_once_each(final.warned)
        whole = Offer.of_one_cluster(offer.engine)
        if not has_structure:
            final, offer = replace(final, labels=np.zeros(len(final.labels), dtype=np.intp)), whole
        self._deliver(final, [entry.offer or whole for entry in entries], offer)

        self.structure_, self.verdict_ = "none", "no_clusters"
        if has_structure:
            is_rival = (scores >= CLOSE * scores[best]) & table["separated"]
            is_clear = (table["n_clusters"][is_rival] == table["n_clusters"][best]).all()
            self.structure_ = "separated" if table["separated"][best] else "overlapping"
            self.verdict_ = "clusters" if table["separated"][best] and is_clear else "ambiguous"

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
