"""The large-sample limit of scaled instability, from one fitted estimator."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.utils.validation import check_is_fitted, validate_data

from ...cluster._bregman import BregmanKMeans
from ...cluster._divergences import SquaredEuclidean
from ...cluster._kernel_kmeans import KernelKMeans
from ...utils._parallel import serial_blas
from ...utils._pipelines import steps_of, transform_through
from ...utils._typing import Estimator, Table
from ...utils._warnings import warn
from ._centroid_limit import centroid_limit
from ._mixture_limit import mixture_limit
from ._mixtures import mixture_components
from ._numerical_limit import numerical_limit
from ._sandwich import CURVATURE_MARGIN, Limit

SUPPORTED = (BregmanKMeans, KernelKMeans, KMeans, GaussianMixture)


def asymptotic_instability(estimator: Estimator, X: Table) -> float:
    """Estimate the large-sample limit of scaled instability from one fit, without resampling.

    For large m, two fits to independent samples of m rows put about ``limit / sqrt(m)`` of all
    rows in different clusters. The limit is low when few rows lie on the boundaries and the fit
    holds those firmly. Its formula is that of Shamir and Tishby [1]_. The estimate from one fit is
    this package's own.

    Parameters
    ----------
    estimator : BregmanKMeans, KernelKMeans, KMeans, GaussianMixture, mixture or Pipeline
        A fitted estimator, or a fitted pipeline that ends in one. Fit it without sample weights,
        from several starts and to convergence: ``tol=0`` for `KMeans`, and a tiny `tol` for
        `GaussianMixture`.

        Any other smooth mixture that was fitted by maximum likelihood needs two members:
        ``parameters_``, a 1-D array of its free parameters, and
        ``component_log_densities(X, parameters)``, which returns the logarithm of weight times
        density, in shape (n_samples, n_components). The weights must sum to 1 for any parameters.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows to which it was fitted.

    Returns
    -------
    float
        What `estimate_instability` should give as ``scaled_instability``, with large samples and
        many fits. It is 0 for one cluster, and where no row is near a boundary.

    Raises
    ------
    ValueError
        If a mixture with ``component_log_densities`` is not at an optimum of its likelihood on X.

    Warns
    -----
    UserWarning
        If the objective is too flat to show a unique optimum, a cluster holds no row of X, or the
        centres have more coordinates than X has rows.

    See Also
    --------
    estimate_instability : Measures it for any clusterer, by resampling.

    Notes
    -----
    Expect an error of about 10% from 10,000 rows, and 4% from 100,000. Separate optima of equal
    cost, such as the two halvings of a square, draw no warning: only resampling shows them.
    Whatever else was learnt from X counts as fixed, such as earlier steps of a pipeline, landmarks,
    and a default `gamma` or `metric_matrix`.

    With k clusters of b parameters each, centroids cost O(n_samples * b * (k + b) + (k * b)**3),
    where b is the number of features. A mixture costs up to O(n_samples * (k * b)**2), where b is
    about ``n_features**2 / 2`` for "full" covariances. More than 5,000 parameters are refused, as
    is a mixture with fewer than two rows for each. A mixture of your own with p parameters is
    evaluated about p**2 times on X, and may have at most 200.

    The theory needs a continuous density, which counts and ratings do not have. It also needs one
    best fit, at which the Hessian of the objective is invertible.

    References
    ----------
    .. [1] O. Shamir and N. Tishby, "On the Reliability of Clustering Stability in the Large Sample
       Regime", NIPS 21, 2008.

    Examples
    --------
    The limit for the two halves of a uniform interval is ``1 / sqrt(3 * pi)``, or 0.326.

    >>> import numpy as np
    >>> from sklearn_stability import BregmanKMeans, asymptotic_instability
    >>> X = np.linspace(0, 1, 10_000).reshape(-1, 1)
    >>> round(asymptotic_instability(BregmanKMeans(2, random_state=0).fit(X), X), 2)
    0.33
    """
    *preprocessing, (_, model) = steps_of(estimator)
    is_own_mixture = hasattr(model, "component_log_densities")
    if not (is_own_mixture or isinstance(model, SUPPORTED)):
        raise TypeError(
            f"asymptotic_instability needs one of {', '.join(c.__name__ for c in SUPPORTED)}, a "
            "mixture with parameters_ and component_log_densities, or a Pipeline that ends in one; "
            f"got {type(model).__name__}. estimate_instability resamples any clusterer."
        )
    limit_of = _limit_of_own_mixture if is_own_mixture else _limit_of
    with serial_blas():
        limit = limit_of(model, transform_through(preprocessing, X))
    if not limit.cluster_sizes.all():
        warn(
            f"Only {np.count_nonzero(limit.cluster_sizes)} of the {len(limit.cluster_sizes)} "
            "clusters hold rows of X, so the optimum is not unique. The limit leaves out the rest."
        )
    if limit.curvature < CURVATURE_MARGIN * limit.curvature_se:
        warn(
            f"The optimum may not be unique: the objective's curvature is {limit.curvature:.2g}, "
            f"with a standard error of {limit.curvature_se:.2g}. Either scaled instability has "
            "no limit, or X has too few rows to estimate it. Check with instability_curve."
        )
    return limit.value


def _limit_of_own_mixture(model: Estimator, X: Table) -> Limit:
    if not hasattr(model, "parameters_"):
        raise NotFittedError(f"This {type(model).__name__} has no parameters_. Fit it first.")
    X = X if hasattr(X, "shape") else np.asarray(X)
    parameters = np.asarray(model.parameters_, dtype=np.float64)
    if parameters.ndim != 1 or not parameters.size:
        raise ValueError(f"parameters_ must be 1-D and not empty; got shape {parameters.shape}.")
    with np.errstate(all="ignore"):
        shape = np.shape(model.component_log_densities(X, parameters.copy()))
        if len(shape) != 2 or shape[0] != X.shape[0]:
            raise ValueError(
                f"component_log_densities must return shape ({X.shape[0]}, n_components); got "
                f"{shape}."
            )
        return numerical_limit(partial(model.component_log_densities, X), parameters)


def _limit_of(model: Estimator, X: Table) -> Limit:
    check_is_fitted(model)
    floats = [np.float64, np.float32]
    if isinstance(model, GaussianMixture):
        X = validate_data(model, X, dtype=floats, order="C", reset=False)
        if len(model.weights_) == 1:
            return Limit.without_boundaries(np.array([len(X)]))
        with np.errstate(over="ignore", invalid="ignore"):
            return mixture_limit(X, mixture_components(model))
    if isinstance(model, KernelKMeans):
        X, model = model._features(model._validate(X, reset=False)), model.kmeans_
    X = validate_data(model, X, accept_sparse="csr", dtype=floats, order="C", reset=False)
    divergence = model._divergence() if isinstance(model, BregmanKMeans) else SquaredEuclidean()
    divergence.check_domain(X)
    centres = np.asarray(model.cluster_centers_, dtype=np.float64)
    if len(centres) == 1:
        return Limit.without_boundaries(np.array([X.shape[0]]))
    with np.errstate(over="ignore", invalid="ignore"):
        limit = centroid_limit(X, divergence, centres)
    if centres.size > X.shape[0]:
        warn(
            f"The centres have {centres.size:,} coordinates and X only {X.shape[0]:,} rows, so the "
            "limit may be far too low. Resample with estimate_instability."
        )
    return limit
