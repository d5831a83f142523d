from typing import Any

from numpy.typing import NDArray

def add_symmetric_product(matrix: NDArray[Any], x: NDArray[Any], out: NDArray[Any]) -> None: ...
