/* Testing a run of 32 bounds at once, for _nearest.pyx. */
#ifndef SKLEARN_STABILITY_RUNS_H
#define SKLEARN_STABILITY_RUNS_H

#include <stdint.h>

#include "_clones.h"
#include "_cpu.h"

#define RUN 32

CLONED static int count_within(const float *bounds, int64_t n, float limit) {
    int count = 0;
    for (int64_t i = 0; i < n; i++) count += bounds[i] <= limit;
    return count;
}

/* Bit i says that bounds[i] is at most `limit`, or at most limits[i] if there are `limits`. */
static inline uint32_t some_within(const float *bounds, int count, float limit, const float *limits) {
    uint32_t bits = 0;
    for (int i = 0; i < count; i++)
        bits |= (uint32_t)((bounds[i] <= limit) | (limits && bounds[i] <= limits[i])) << i;
    return bits;
}

#ifdef ON_X86 /* all of which have SSE2 */
static inline uint32_t run_within(const float *bounds, float limit, const float *limits) {
    uint32_t bits = 0;
    for (int start = 0; start < RUN; start += 16) {
        __m128i hits[4];
        for (int i = 0; i < 4; i++) {
            __m128 top = _mm_set1_ps(limit);
            if (limits) top = _mm_max_ps(top, _mm_loadu_ps(limits + start + 4 * i));
            hits[i] = _mm_castps_si128(_mm_cmple_ps(_mm_loadu_ps(bounds + start + 4 * i), top));
        }
        __m128i low = _mm_packs_epi32(hits[0], hits[1]), high = _mm_packs_epi32(hits[2], hits[3]);
        bits |= (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(low, high)) << start;
    }
    return bits;
}
#elif defined(ON_ARM)
static inline uint32_t run_within(const float *bounds, float limit, const float *limits) {
    static const uint32_t first_bits[4] = {1, 2, 4, 8};
    uint32x4_t bits = vdupq_n_u32(0), own = vld1q_u32(first_bits);
    for (int start = 0; start < RUN; start += 4, own = vshlq_n_u32(own, 4)) {
        float32x4_t top = vdupq_n_f32(limit);
        if (limits) top = vmaxq_f32(top, vld1q_f32(limits + start));
        bits = vorrq_u32(bits, vandq_u32(own, vcleq_f32(vld1q_f32(bounds + start), top)));
    }
    return vaddvq_u32(bits);
}
#else
#define run_within(bounds, limit, limits) some_within(bounds, RUN, limit, limits)
#endif

/* The same for the next run of the `left` bounds, which may be a short one. */
static inline uint32_t bits_within(const float *bounds, int64_t left, float limit, const float *limits) {
    return left >= RUN ? run_within(bounds, limit, limits) : some_within(bounds, (int)left, limit, limits);
}
#endif
