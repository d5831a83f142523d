"""A symmetric matrix times a block of vectors, in a fraction of the time for each vector alone.

The vectors are the columns of `block`. They go through the matrix a panel of a few at a time.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uintptr_t
from libc.string cimport memcpy, memset

ctypedef void (*Recurrence)(
    const double*, const int32_t*, const int32_t*, Py_ssize_t, double, double,
    const double*, double*,
) noexcept nogil

cdef extern from "_products.h" nogil:
    Recurrence recur_8, recur_16
    void add_four_rows(const double*, Py_ssize_t, Py_ssize_t, const double*, double*)

cdef enum:
    # Entries between two looks for Ctrl-C: about a tenth of a second.
    ENTRIES_BETWEEN_SIGNALS = 10_000_000


def chebyshev_product(
    const double[::1] data,
    const int32_t[::1] indices,
    const int32_t[::1] indptr,
    const double[:, ::1] block,
    double centre,
    double radius,
    Py_ssize_t degree,
):
    """``T((centre - matrix) / radius) @ block``, where T is Chebyshev's polynomial of `degree`.

    The matrix is CSR. With centre 0, radius -1 and degree 1 this is the plain product.
    """
    cdef Py_ssize_t n = block.shape[0], first = 0, lanes, step, work = 0
    if indptr.shape[0] != n + 1 or degree < 1:
        raise ValueError(f"Expected a matrix of {n} rows, and a positive degree.")
    cdef double[:, ::1] out = np.empty_like(block)
    cdef double[::1] room = np.empty(2 * 16 * n + 8)
    cdef double* now = _aligned(&room[0])
    cdef double* before = now + 16 * n
    cdef Recurrence recur
    cdef double factor
    with nogil:
        while first < block.shape[1]:
            lanes, recur = 16, recur_16
            if block.shape[1] - first <= 8:
                lanes, recur = 8, recur_8
            _load_panel(block, first, lanes, now, before)
            for step in range(degree):
                factor = (2 if step else 1) / radius
                recur(&data[0], &indices[0], &indptr[0], n, factor, centre, now, before)
                now, before, work = before, now, work + indptr[n]
                if work > ENTRIES_BETWEEN_SIGNALS:
                    work = 0
                    with gil:
                        PyErr_CheckSignals()
            _store_panel(now, first, lanes, out)
            first += lanes
    return np.asarray(out)


def symmetric_product(const double[:, ::1] matrix, const double[:, ::1] block):
    """``matrix @ block``, from the lower triangle alone.

    BLAS has this for one vector. For a few it repacks the whole matrix, at several times the cost.
    """
    cdef Py_ssize_t n = block.shape[0], whole = n - n % 4, panel, four, row, column, lane
    if not matrix.shape[0] == matrix.shape[1] == n:
        raise ValueError(f"Expected a square matrix of {n} rows.")
    cdef double[:, ::1] out = np.empty_like(block)
    cdef double[::1] room = np.empty(2 * 8 * n + 8)
    cdef double* x = _aligned(&room[0])
    cdef double* sums = x + 8 * n
    for panel in range((block.shape[1] + 7) // 8):
        PyErr_CheckSignals()
        with nogil:
            _load_panel(block, 8 * panel, 8, x, sums)
            for four in range(n // 4):
                add_four_rows(&matrix[4 * four, 0], n, 4 * four, x, sums)
            # What is left: the squares on the diagonal, and the last few rows.
            for row in range(n):
                for column in range(row - row % 4 if row < whole else 0, row + 1):
                    for lane in range(8):
                        sums[8 * row + lane] += matrix[row, column] * x[8 * column + lane]
                        if column < row:
                            sums[8 * column + lane] += matrix[row, column] * x[8 * row + lane]
            _store_panel(sums, 8 * panel, 8, out)
    return np.asarray(out)


cdef inline double* _aligned(double* room) noexcept nogil:
    """A load that straddles two cache lines costs double."""
    return room + (-<uintptr_t>room % 64) // sizeof(double)


cdef void _load_panel(
    const double[:, ::1] block, Py_ssize_t first, Py_ssize_t lanes, double* panel, double* zeros
) noexcept nogil:
    """Copy the columns from `first` on, with zeros in the spare lanes, and clear a second panel."""
    cdef Py_ssize_t row, size = min(lanes, block.shape[1] - first) * sizeof(double)
    memset(panel, 0, block.shape[0] * lanes * sizeof(double))
    memset(zeros, 0, block.shape[0] * lanes * sizeof(double))
    for row in range(block.shape[0]):
        memcpy(panel + row * lanes, &block[row, first], size)


cdef void _store_panel(
    const double* panel, Py_ssize_t first, Py_ssize_t lanes, double[:, ::1] out
) noexcept nogil:
    cdef Py_ssize_t row, size = min(lanes, out.shape[1] - first) * sizeof(double)
    for row in range(out.shape[0]):
        memcpy(&out[row, first], panel + row * lanes, size)
