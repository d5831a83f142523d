import numpy as np
from numpy.typing import NDArray

def pivoted_rotation(points: NDArray[np.float64]) -> NDArray[np.float64]: ...
def best_columns(
    scores: NDArray[np.float64], offsets: NDArray[np.float64], marks: NDArray[np.float64]
) -> NDArray[np.intp]: ...
def heaviest_first(
    labels: NDArray[np.intp],
    n_clusters: int,
    weight: NDArray[np.float64],
    tie_break: NDArray[np.float64],
) -> list[int]: ...
