from collections.abc import Sequence

import numpy as np

from ..utils._typing import Array

def fit_gram_path(
    gram: Array, weight: Array, k_values: Sequence[int] | Array, rng: np.random.Generator
) -> Array: ...
def nearest_by_products(gram: Array, count: int) -> tuple[Array, Array]: ...
