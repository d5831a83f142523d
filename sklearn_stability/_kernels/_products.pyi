import numpy as np
from numpy.typing import NDArray

def chebyshev_product(
    data: NDArray[np.float64],
    indices: NDArray[np.int32],
    indptr: NDArray[np.int32],
    block: NDArray[np.float64],
    centre: float,
    radius: float,
    degree: int,
) -> NDArray[np.float64]: ...
def symmetric_product(
    matrix: NDArray[np.float64], block: NDArray[np.float64]
) -> NDArray[np.float64]: ...
