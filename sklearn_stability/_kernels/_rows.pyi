from collections.abc import Callable

from ..utils._typing import Array

SIMD_LEVEL: int

class Rows:
    n_rows: int
    n_features: int

class DenseRows(Rows):
    def __init__(
        self,
        X: Array,
        index: Array,
        weight: Array,
        middle: Array,
        spread: float,
        simd_level: int = ...,
    ) -> None: ...

class SparseRows(Rows):
    def __init__(
        self,
        data: Array,
        indices: Array,
        indptr: Array,
        n_features: int,
        index: Array,
        weight: Array,
        potential: Array,
        link: Callable[[Array], tuple[Array, Array]] | None,
    ) -> None: ...
