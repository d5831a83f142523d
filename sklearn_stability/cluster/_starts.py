"""Starts of k-means other than k-means++: given centres, random rows, or a function's choice."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._kernels._kmeans import nearest_centres, refine
from .._kernels._rows import Rows
from ..utils._typing import Array, Matrix
from ..utils._validation import check_count, check_option
from ._divergences import Divergence

# scikit-learn's number of starts for n_init="auto", where one start is not known to be good.
BLIND_STARTS = 10
# As in the k-means++ kernel, a row moves this far towards the mean before it serves as a centre.
INWARD_STEP = 0.1


def is_plus_plus(init: Any) -> bool:
    return isinstance(init, str) and init == "k-means++"


def is_given(init: Any) -> bool:
    return not isinstance(init, str) and not callable(init)


def count_starts(init: Any, n_init: Any) -> int:
    """Check both parameters, and say how many starts they ask for."""
    if isinstance(init, str):
        check_option(init, "init, if not an array or a function,", ["k-means++", "random"])
    if isinstance(n_init, str):
        check_option(n_init, "n_init, if not an integer,", ["auto"])
        n_init = 1 if is_plus_plus(init) else BLIND_STARTS
    count = check_count(n_init, "n_init")
    return 1 if is_given(init) else count


def draw_starts(
    init: Any, X: Matrix, weight: Array, k: int, divergence: Divergence, rng: np.random.RandomState
) -> Iterator[Array]:
    """One start after another, without end, in the coordinates of X."""
    start: Matrix
    while True:
        if isinstance(init, str):
            start = _random_rows(X, weight, k, divergence, rng)
        else:
            start = init(X, k, random_state=rng) if callable(init) else init
        start = start.toarray() if sparse.issparse(start) else start
        start = check_array(start, dtype=np.float64, input_name="init")
        if start.shape != (k, X.shape[1]):
            raise ValueError(f"init must have shape {(k, X.shape[1])}; got {start.shape}.")
        divergence.check_domain(start, "init")
        yield start


def best_refined(
    rows: Rows, weight: Array, starts: Iterable[Array], max_iter: int, tol: float
) -> tuple[Array, int]:
    """The centres of least cost that Lloyd's iterations reach from any start, and their passes."""
    best, least = None, np.inf
    for start in starts:
        centres, n_moves = refine(rows, start, max_iter, tol)
        cost = float(weight @ nearest_centres(rows, centres)[1])
        # The same optimum found again differs by rounding, which must not decide anything.
        if best is None or cost < least * (1 - 1e-9):
            n_passes = 1 if np.array_equal(centres, start) else count_passes(n_moves, max_iter)
            best, least = (centres, n_passes), cost
    assert best is not None
    return best


def count_passes(n_moves: int, max_iter: int) -> int:
    """Iterations as scikit-learn counts them: the last pass, in which nothing moves, is one too."""
    return min(int(n_moves) + 1, max_iter)


def _random_rows(
    X: Matrix, weight: Array, k: int, divergence: Divergence, rng: np.random.RandomState
) -> Array:
    share = weight / weight.sum()
    chosen = rng.choice(X.shape[0], k, replace=bool(np.count_nonzero(share) < k), p=share)
    rows = X[chosen].toarray() if sparse.issparse(X) else X[chosen]
    # A centre on the edge of the domain, such as a count of 0, would repel all other rows.
    return rows if divergence.shift_invariant else rows + INWARD_STEP * (X.T @ share - rows)
