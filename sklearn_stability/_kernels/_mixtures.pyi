from collections.abc import Sequence

from ..utils._typing import Array

def fit_mixtures(
    X: Array,
    weight: Array,
    starts: Array,
    k_values: Sequence[int] | Array,
    is_tied: bool,
    ridge: Array,
    max_iter: int,
    tol: float,
) -> tuple[Array, Array, Array, Array, Array]: ...
def log_densities(X: Array, shares: Array, means: Array, covariances: Array) -> Array: ...
