"""The exponential of many values. NumPy vectorises it in float64 only for AVX-512."""

cdef extern from *:
    """
    #include <stddef.h>
    #include <stdint.h>
    #include <string.h>
    #include "_clones.h"
    /* e^x = 2^n e^r, where n is whole and r so small that 13 terms of its series are exact. */
    CLONED static void exponentiate(double *values, ptrdiff_t count, double smallest) {
        const double rounder = 6755399441055744.0; /* adding 1.5 * 2^52 leaves n in the low bits */
        for (ptrdiff_t at = 0; at < count; at++) {
            double x = values[at], rounded = x * 1.4426950408889634 + rounder;
            double n = rounded - rounder;
            double r = x - n * 0.6931471803691238 - n * 1.9082149292705877e-10; /* log 2, in two */
            double r2 = r * r, r4 = r2 * r2, power;
            double tail = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120))
                + r4 * ((1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880))
                + r4 * ((1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600)));
            uint64_t bits, kept = x < smallest ? 0 : ~(uint64_t)0;
            memcpy(&bits, &rounded, sizeof bits);
            bits = (bits + 1023) << 52 & kept;
            memcpy(&power, &bits, sizeof bits);
            power *= 1 + (r + r2 * tail);
            memcpy(&bits, &power, sizeof bits);
            bits &= kept;
            memcpy(values + at, &bits, sizeof bits);
        }
    }
    """
    void exponentiate(double*, Py_ssize_t, double) noexcept nogil


def exp_in_place(double[:, ::1] values, double smallest):
    """Values below `smallest` give exactly 0. The others must lie between -700 and 700."""
    with nogil:
        exponentiate(&values[0, 0], values.shape[0] * values.shape[1], smallest)
