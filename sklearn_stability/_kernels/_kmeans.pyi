from collections.abc import Sequence

from ..utils._typing import Array
from ._rows import Rows

def fit_path(
    rows: Rows,
    k_values: Sequence[int] | Array,
    n_starts: int,
    share_starts: bool,
    max_iter: int,
    tol: float,
    seed: int,
    interior: Array | None = None,
) -> tuple[Array, Array, Array]: ...
def refine(rows: Rows, start: Array, max_iter: int, tol: float) -> tuple[Array, int]: ...
def label_path(rows: Rows, centres: Array, k_values: Sequence[int] | Array) -> Array: ...
def nearest_centres(rows: Rows, centres: Array) -> tuple[Array, Array]: ...
def divergences(rows: Rows, centres: Array) -> Array: ...
