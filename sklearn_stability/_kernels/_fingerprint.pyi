from typing import Any

from numpy.typing import NDArray

def dense_fingerprints(rows: NDArray[Any], out: NDArray[Any]) -> None: ...
def csr_fingerprints(
    data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any], out: NDArray[Any]
) -> None: ...
