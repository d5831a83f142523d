"""Names for the kinds of argument that recur throughout the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# SciPy and scikit-learn ship no type information, so these three only document intent.
Matrix: TypeAlias = Any  # a validated 2-D array or SciPy sparse matrix
Table: TypeAlias = Any  # rows as the user holds them: array, list, DataFrame or sparse matrix
Estimator: TypeAlias = Any
Seed: TypeAlias = int | np.random.RandomState | None
