/* The vector instructions that the compiler can emit, and those that the processor has.
 *
 * A level is 0 for portable C, 1 for AVX2 or NEON, and 2 for AVX-512. Compilers other than GCC and
 * clang get portable C.
 */
#ifndef SKLEARN_STABILITY_CPU_H
#define SKLEARN_STABILITY_CPU_H

#include <stdint.h>

#if defined(__GNUC__) && defined(__x86_64__)
#define ON_X86
#define USING(sets) __attribute__((target(sets)))
#include <immintrin.h>

static int best_simd_level(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return __builtin_cpu_supports("avx512f") ? 2 : 1;
}
#elif defined(__GNUC__) && defined(__aarch64__) /* all of which have NEON */
#define ON_ARM
#define USING(sets)
#include <arm_neon.h>

static int best_simd_level(void) { return 1; }
#else
static int best_simd_level(void) { return 0; }
#endif

static inline int lowest_bit(uint32_t bits) {
#ifdef __GNUC__
    return __builtin_ctz(bits);
#else
    int position = 0;
    while (!(bits >> position & 1)) position++;
    return position;
#endif
}
#endif
