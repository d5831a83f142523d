/* The inner loops of _products.pyx. Each vector of a block has a lane of its own, so that every
 * instruction set adds in the same order.
 */
#ifndef SKLEARN_STABILITY_PRODUCTS_H
#define SKLEARN_STABILITY_PRODUCTS_H

#include <stddef.h>
#include <stdint.h>

#include "_clones.h"

#ifdef __GNUC__ /* left to itself, GCC would vectorise across the entries of the matrix */
typedef double Pack __attribute__((vector_size(32), aligned(8), may_alias));
#else
typedef double Pack;
#endif
#define PACKS(lanes) ((int)((lanes) * sizeof(double) / sizeof(Pack)))

/* before = factor * (shift * now - matrix @ now) - before, for a CSR matrix and so many lanes. */
#define DEFINE_RECURRENCE(name, lanes)                                                         \
    CLONED static void name(                                                                   \
        const double *data, const int32_t *indices, const int32_t *indptr, ptrdiff_t n,        \
        double factor, double shift, const double *now, double *__restrict before              \
    ) {                                                                                        \
        for (ptrdiff_t row = 0; row < n; row++) {                                              \
            Pack sums[PACKS(lanes)], *out = (Pack *)(before + row * lanes);                    \
            const Pack *own = (const Pack *)(now + row * lanes);                               \
            for (int j = 0; j < PACKS(lanes); j++) sums[j] = shift * own[j];                   \
            for (ptrdiff_t entry = indptr[row]; entry < indptr[row + 1]; entry++) {            \
                const Pack *other = (const Pack *)(now + (ptrdiff_t)indices[entry] * lanes);   \
                for (int j = 0; j < PACKS(lanes); j++) sums[j] -= data[entry] * other[j];      \
            }                                                                                  \
            for (int j = 0; j < PACKS(lanes); j++) out[j] = factor * sums[j] - out[j];         \
        }                                                                                      \
    }

DEFINE_RECURRENCE(recur_8, 8)
DEFINE_RECURRENCE(recur_16, 16)

/* Multiply four rows, left of column `first`, with 8 lanes: as they stand, and as their mirror. */
CLONED static void add_four_rows(
    const double *rows, ptrdiff_t n, ptrdiff_t first, const double *x, double *__restrict out
) {
    const Pack *own = (const Pack *)(x + 8 * first);
    Pack *own_out = (Pack *)(out + 8 * first), sums[4 * PACKS(8)];
    for (int j = 0; j < 4 * PACKS(8); j++) sums[j] = own_out[j];
    for (ptrdiff_t column = 0; column < first; column++) {
        const Pack *other = (const Pack *)(x + 8 * column);
        Pack *other_out = (Pack *)(out + 8 * column);
        for (int j = 0; j < PACKS(8); j++) {
            Pack mirrored = other_out[j];
            for (int row = 0; row < 4; row++) {
                sums[row * PACKS(8) + j] += rows[row * n + column] * other[j];
                mirrored += rows[row * n + column] * own[row * PACKS(8) + j];
            }
            other_out[j] = mirrored;
        }
    }
    for (int j = 0; j < 4 * PACKS(8); j++) own_out[j] = sums[j];
}
#endif
