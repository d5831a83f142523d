import numpy as np
from numpy.typing import NDArray

def exp_in_place(values: NDArray[np.float64], smallest: float) -> None: ...
