"""Reading a fitted `GaussianMixture` through its public attributes."""

import numpy as np
from sklearn.mixture import GaussianMixture
from sklearn.utils.validation import validate_data

from ...utils._typing import Array, Table
from ._gaussians import Gaussians


def mixture_components(model: GaussianMixture) -> Gaussians:
    """The fitted components in float64, with a precision root for each."""
    weights, means, roots = (
        np.asarray(values, dtype=np.float64)
        for values in (model.weights_, model.means_, model.precisions_cholesky_)
    )
    if model.covariance_type == "tied":
        roots = np.broadcast_to(roots, (len(means), *roots.shape))
    elif model.covariance_type == "spherical":
        roots = np.broadcast_to(roots[:, None], means.shape)
    return Gaussians(model.covariance_type, weights, means, roots, model.reg_covar)


def mixture_scores(model: GaussianMixture, X: Table) -> Array:
    """log w + log N(x; μ, Σ) of each row under each component, in shape (n_rows, n_components)."""
    X = validate_data(model, X, dtype=[np.float64, np.float32], reset=False)
    return mixture_components(model).scores(X).T
