"""A 64-bit hash of each row's values, the same for dense, CSR, float32 and float64 storage."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

ctypedef fused index:
    int32_t
    int64_t


cdef inline uint64_t _mix(uint64_t bits) noexcept nogil:
    # The output function of SplitMix64 (Steele, Lea and Flood, 2014; Stafford's constants).
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t _hash_entry(double value, uint64_t column) noexcept nogil:
    cdef uint64_t bits
    if value == 0:
        return 0
    memcpy(&bits, &value, sizeof(bits))
    return _mix(_mix(bits) + (column + 1) * 0x9E3779B97F4A7C15ULL)


def dense_fingerprints(const floating[:, ::1] rows, uint64_t[::1] out):
    """Write each row's hash to `out`."""
    cdef Py_ssize_t row, column
    cdef uint64_t total
    with nogil:
        for row in range(rows.shape[0]):
            total = 0
            for column in range(rows.shape[1]):
                total += _hash_entry(rows[row, column], column)
            out[row] = total


def csr_fingerprints(
    const floating[::1] data, const index[::1] indices, const index[::1] indptr, uint64_t[::1] out
):
    """Write each row's hash to `out`. The matrix must hold no duplicate entries."""
    cdef Py_ssize_t row, entry
    cdef uint64_t total
    with nogil:
        for row in range(out.shape[0]):
            total = 0
            for entry in range(indptr[row], indptr[row + 1]):
                total += _hash_entry(data[entry], indices[entry])
            out[row] = total
