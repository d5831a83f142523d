/* The difference of two rows in float64, with the instruction set chosen at run time.
 *
 * All versions add in the same order, and setup.py forbids the compiler to fuse a product with a
 * sum, so they agree to the last bit.
 */
#ifndef SKLEARN_STABILITY_DOUBLES_H
#define SKLEARN_STABILITY_DOUBLES_H

#include <stddef.h>

#include "_cpu.h"

#define DOUBLE_LANES 8

static inline double sum_lanes(const double *lanes) {
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
           ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

/* Returns |x - y|^2 over whole blocks of lanes. With `sums`, also adds weight * (x - y) to them. */
static double gaps_portable(const double *x, const double *y, ptrdiff_t n, double weight, double *sums) {
    double lanes[DOUBLE_LANES] = {0};
    for (ptrdiff_t start = 0; start < n; start += DOUBLE_LANES) {
        double gaps[DOUBLE_LANES];
        for (int lane = 0; lane < DOUBLE_LANES; lane++) gaps[lane] = x[start + lane] - y[start + lane];
        for (int lane = 0; lane < DOUBLE_LANES; lane++) lanes[lane] += gaps[lane] * gaps[lane];
        if (sums)
            for (int lane = 0; lane < DOUBLE_LANES; lane++) sums[start + lane] += weight * gaps[lane];
    }
    return sum_lanes(lanes);
}

#ifdef ON_X86
USING("avx2") static double gaps_vector(
    const double *x, const double *y, ptrdiff_t n, double weight, double *sums
) {
    __m256d squares[2] = {_mm256_setzero_pd(), _mm256_setzero_pd()}, factor = _mm256_set1_pd(weight);
    for (ptrdiff_t start = 0; start < n; start += DOUBLE_LANES)
        for (int half = 0; half < 2; half++) {
            ptrdiff_t at = start + 4 * half;
            __m256d gaps = _mm256_sub_pd(_mm256_loadu_pd(x + at), _mm256_loadu_pd(y + at));
            squares[half] = _mm256_add_pd(squares[half], _mm256_mul_pd(gaps, gaps));
            if (!sums) continue;
            __m256d step = _mm256_mul_pd(factor, gaps);
            _mm256_storeu_pd(sums + at, _mm256_add_pd(_mm256_loadu_pd(sums + at), step));
        }
    __m256d four = _mm256_add_pd(squares[0], squares[1]);
    __m128d two = _mm_add_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd(four, 1));
    return _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)));
}
#elif defined(ON_ARM)
static double gaps_vector(const double *x, const double *y, ptrdiff_t n, double weight, double *sums) {
    float64x2_t zero = vdupq_n_f64(0), squares[4] = {zero, zero, zero, zero};
    for (ptrdiff_t start = 0; start < n; start += DOUBLE_LANES)
        for (int pair = 0; pair < 4; pair++) {
            ptrdiff_t at = start + 2 * pair;
            float64x2_t gaps = vsubq_f64(vld1q_f64(x + at), vld1q_f64(y + at));
            squares[pair] = vaddq_f64(squares[pair], vmulq_f64(gaps, gaps));
            if (sums) vst1q_f64(sums + at, vaddq_f64(vld1q_f64(sums + at), vmulq_n_f64(gaps, weight)));
        }
    return vaddvq_f64(vaddq_f64(vaddq_f64(squares[0], squares[2]), vaddq_f64(squares[1], squares[3])));
}
#else
#define gaps_vector gaps_portable
#endif

/* Returns |x - y|^2. With `sums`, also adds weight * (x - y) to them. */
static inline double add_gaps(
    const double *x, const double *y, ptrdiff_t n, double weight, double *sums, int level
) {
    ptrdiff_t whole = n - n % DOUBLE_LANES;
    double total = !whole ? 0 : (level ? gaps_vector : gaps_portable)(x, y, whole, weight, sums);
    for (ptrdiff_t column = whole; column < n; column++) {
        double gap = x[column] - y[column];
        total += gap * gap;
        if (sums) sums[column] += weight * gap;
    }
    return total;
}
#endif
