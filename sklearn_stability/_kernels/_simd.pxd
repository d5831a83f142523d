cdef extern from "_doubles.h" nogil:
    int best_simd_level()
    double add_gaps(
        const double* x, const double* y, Py_ssize_t n, double weight, double* sums, int level
    )
