/* The vector instructions that the compiler can emit, and those that the processor has.
 *
 * A level is 0 for portable C, 1 for AVX2 or NEON, and 2 for AVX-512.
 */
#ifndef SKLEARN_STABILITY_CPU_H
#define SKLEARN_STABILITY_CPU_H

#include <stdint.h>

#ifdef _WIN32
#include <intrin.h>
#endif

#if defined(_MSC_VER) && !defined(__clang__)
/* MSVC takes any intrinsic anywhere. Inlining could move one ahead of the check for it. */
#define USING(sets) __declspec(noinline)
#define INLINE_USING(sets) __forceinline
#else
#ifdef __x86_64__
#define USING(sets) __attribute__((target(sets)))
#else
#define USING(sets)
#endif
#define INLINE_USING(sets) USING(sets) inline __attribute__((always_inline))
#endif

#if defined(__x86_64__) || defined(_M_X64)
#define ON_X86
#include <immintrin.h>
#if defined(_MSC_VER) && defined(__clang__) /* whose immintrin.h may stop at SSE2 */
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#include <fmaintrin.h>
#include <avx512fintrin.h>
#endif

#ifdef _WIN32
#define HAS_ALL(bits, wanted) (((bits) & (wanted)) == (wanted))

USING("xsave") static int best_simd_level(void) {
    int basic[4], extended[4]; /* EAX, EBX, ECX and EDX */
    __cpuidex(basic, 1, 0);
    if (!HAS_ALL(basic[2], 1 << 12 | 1 << 27 | 1 << 28)) return 0; /* FMA, OSXSAVE and AVX */
    __cpuidex(extended, 7, 0);
    uint64_t saved = _xgetbv(0); /* the registers that the system saves for each thread */
    if (!HAS_ALL(extended[1], 1 << 5) || !HAS_ALL(saved, 0x06)) return 0; /* AVX2 */
    return HAS_ALL(extended[1], 1 << 16) && HAS_ALL(saved, 0xe6) ? 2 : 1; /* AVX-512F */
}
#else
static int best_simd_level(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return __builtin_cpu_supports("avx512f") ? 2 : 1;
}
#endif

#elif defined(__aarch64__) || defined(_M_ARM64) /* all of which have NEON */
#define ON_ARM
#include <arm_neon.h>

static int best_simd_level(void) { return 1; }
#else
static int best_simd_level(void) { return 0; }
#endif

static inline int lowest_bit(uint32_t bits) {
#ifdef _WIN32
    unsigned long position;
    _BitScanForward(&position, bits);
    return (int)position;
#else
    return __builtin_ctz(bits);
#endif
}
#endif
