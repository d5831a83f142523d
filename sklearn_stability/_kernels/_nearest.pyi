import numpy as np
from numpy.typing import NDArray

def in_float32(
    rows: NDArray[np.float64], origin: NDArray[np.float64], unit: float, reach: float
) -> tuple[NDArray[np.float32], NDArray[np.float64]]: ...
def merge_dense(
    bounds: NDArray[np.float32],
    offsets: NDArray[np.float64],
    bound_unit: float,
    queries: NDArray[np.float64],
    rows: NDArray[np.float64],
    ids: NDArray[np.intp],
    best: NDArray[np.float64],
    best_ids: NDArray[np.intp],
) -> None: ...
def merge_dense_mutually(
    bounds: NDArray[np.float32],
    bound_unit: float,
    rows: NDArray[np.float64],
    ids: NDArray[np.intp],
    first_query: int,
    first_row: int,
    best: NDArray[np.float64],
    best_ids: NDArray[np.intp],
    limits: NDArray[np.float32],
) -> None: ...
def merge_sparse(
    rounding: float,
    products: NDArray[np.float64],
    query_columns: NDArray[np.int64],
    column_data: NDArray[np.float64],
    column_rows: NDArray[np.int64],
    column_starts: NDArray[np.int64],
    query_norms: NDArray[np.float64],
    query_data: NDArray[np.float64],
    query_indices: NDArray[np.int64],
    query_indptr: NDArray[np.int64],
    norms: NDArray[np.float64],
    data: NDArray[np.float64],
    indices: NDArray[np.int64],
    indptr: NDArray[np.int64],
    ids: NDArray[np.intp],
    best: NDArray[np.float64],
    best_ids: NDArray[np.intp],
) -> None: ...
