from libc.stdint cimport int32_t


cdef class Rows:
    cdef readonly Py_ssize_t n_rows, n_features
    cdef const double[::1] weight
    cdef int32_t[::1] labels
    # Of each cluster, as of the last `update`: its weight and its summed divergence.
    cdef double[::1] mass, cost
    cdef double work

    cdef int reserve(self, Py_ssize_t k) except -1
    cdef int spend(self, double work) except -1 nogil
    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil
    cdef int measure(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil
    cdef int own_costs(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil
    cdef Py_ssize_t assign(self, const double* centres, Py_ssize_t k, bint resume) except -1 nogil
    cdef int update(self, double* centres, Py_ssize_t k, bint resume) except -1 nogil
