"""Normal mixtures, fitted for all k of a sample in compiled code, from its path of k-means."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline

from .._kernels._kmeans import label_path
from .._kernels._mixtures import fit_mixtures, log_densities
from ..cluster._mixture import NormalMixture
from ..utils._dataset import Dataset
from ..utils._fitting import fit_labels
from ..utils._pipelines import last_step, seeded_clone, steps_of, transform_through
from ..utils._typing import Array, Estimator, Table
from ._boundaries import boundaries
from ._evaluation import Candidate, SampleFits
from ._fitter import BEST_QUARTER, MISCOUNTS, Fitter, Hint, OwnScores, seen_and_unseen
from ._kmeans_fitter import fit_centres, fit_from_means, prepares_once, with_both_ends
from ._working_set import WorkingSet
from .limit._mixtures import mixture_scores

STARTS = ("weights_init", "means_init", "precisions_init")


def _in_deviations(log_densities: Array) -> Array:
    """Scores that rank the clusters as before.

    Between unequal covariances the margin is quadratic, and its long tails would hide the boundary.
    """
    return -np.sqrt(1 + log_densities.max() - log_densities)


class MixtureFitter(Fitter):
    """For any `GaussianMixture`, fitted as given."""

    judged_share, is_elliptic = BEST_QUARTER, True

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        return isinstance(last_step(estimator), GaussianMixture)

    def own_scores(self, model: Estimator, X: Table) -> OwnScores | None:
        *head, (_, last) = steps_of(model)
        if not isinstance(last, GaussianMixture):
            return None
        found = mixture_scores(last, transform_through(head, X))
        return OwnScores(_in_deviations(found), logsumexp(found, axis=1), is_curved=True)


class CompiledMixtureFitter(MixtureFitter):
    """For `NormalMixture`, and for a `GaussianMixture` whose EM is the same."""

    prefer, judged_share = "threads", 1

    @classmethod
    def handles(cls, estimator: Estimator | None) -> bool:
        last = last_step(estimator)
        if type(last) is GaussianMixture and not isinstance(estimator, Pipeline):
            has_own_start = any(getattr(last, name) is not None for name in STARTS)
            is_usual = last.init_params == "kmeans" and not has_own_start
            return is_usual and last.covariance_type in ("tied", "full")
        return type(last) is NormalMixture and last.means_init is None and prepares_once(estimator)

    @property
    def starts_afresh(self) -> bool:
        return type(last_step(self.estimator)) is NormalMixture

    def check_rows(self, rows: WorkingSet) -> None:
        if rows.geometry.points is None or sparse.issparse(rows.geometry.features):
            fit_labels(seeded_clone(self.estimator, 0), rows.data)  # it says best what is wrong

    def n_workers(self, n_jobs: int | None, rows: WorkingSet) -> int:
        return rows.n_threads

    def fit_sample(
        self,
        rows: WorkingSet,
        drawn: Array,
        seed: int,
        candidates: Sequence[Candidate],
        measure: bool = True,
    ) -> SampleFits:
        ks, points = self.counts(candidates), rows.geometry.points
        if not ks.all():  # the estimator as it is, with its own number of clusters
            return super().fit_sample(rows, drawn, seed, candidates, measure)
        assert points is not None
        seen, unseen = seen_and_unseen(rows, drawn, seed)
        sample, path = points.rows(seen, rows.weight[seen]), with_both_ends(ks, len(seen))
        centres = fit_centres(sample, path, seed)[np.isin(path, ks).repeat(path)]
        table, model = rows.standardised, last_step(self.estimator)
        start = table.X[seen], rows.weight[seen], label_path(sample, centres, ks), ks
        if isinstance(model, NormalMixture):
            fitted = model._fit_path(*start, table.rounding)[:3]
        else:
            ridge, is_tied = (
                model.reg_covar / table.unit / table.unit,
                model.covariance_type == "tied",
            )
            fitted = fit_mixtures(*start, is_tied, ridge, model.max_iter, model.tol)[:3]
        fits, scores = (
            SampleFits.blank(len(ks), len(rows), ks.max()),
            log_densities(table.X, *fitted),
        )
        for at, own in enumerate(np.split(scores, np.cumsum(ks)[:-1])):
            fits.labels[at] = own.argmax(axis=0)
            if np.count_nonzero(np.bincount(fits.labels[at])) < ks[at]:
                fits.failures[at] = MISCOUNTS[0]
        if len(rows.geometry.lattice):
            spread = table.X[unseen]
            spread[:, rows.geometry.lattice] += (
                rows.geometry.offsets[unseen] / (table.unit * points.unit)[rows.geometry.lattice]
            )
            scores = log_densities(spread, *fitted)
        else:
            scores = scores[:, unseen]
        if model.covariance_type != "tied" and scores.size:
            scores = _in_deviations(scores)
        fits.boundaries[:] = boundaries(scores, ks, rows.effective_weight[unseen])
        return fits

    def fit_final(
        self, candidate: Candidate, seed: int, data: Dataset, hint: Hint | None
    ) -> tuple[Estimator, Array]:
        model = seeded_clone(self.estimator, seed, self.kept_seeds).set_params(**candidate)
        if hint is None:
            return model, fit_labels(model, data)
        if not isinstance(model, GaussianMixture):
            labels = fit_from_means(model, "means_init", data, hint)
            last_step(model).means_init = None
            return model, labels
        # Its own start is often a poorer one than those of the samples' fits.
        X = np.asarray(data.seen_from(hint.rows, hint.rows), dtype=np.float64)
        parts = [X[hint.labels == label] for label in range(model.n_components)]
        if min(map(len, parts)):
            shares, ridge = (
                np.array(list(map(len, parts))) / len(X),
                model.reg_covar * np.eye(X.shape[1]),
            )
            spreads = np.array([np.cov(part.T, bias=True) + ridge for part in parts])
            spreads = (
                np.tensordot(shares, spreads, 1) if model.covariance_type == "tied" else spreads
            )
            means, roots = (
                [part.mean(axis=0) for part in parts],
                np.linalg.inv(np.linalg.cholesky(spreads)),
            )
            model.set_params(
                **dict(
                    zip(STARTS, (shares, means, np.swapaxes(roots, -1, -2) @ roots), strict=True)
                )
            )
        labels = fit_labels(model, data)
        return model.set_params(**dict.fromkeys(STARTS)), labels
