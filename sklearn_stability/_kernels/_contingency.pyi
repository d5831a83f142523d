import numpy as np
from numpy.typing import NDArray

def pair_tables(
    labels: NDArray[np.int32], n_labels: int, weight: NDArray[np.float64] | None = None
) -> NDArray[np.float64]: ...
