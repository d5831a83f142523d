/* The passes of EM over one block of rows, which is stored column by column in float32.
 *
 * The loops have a fixed length and a fixed order of sums, so the compiler can vectorise them, and
 * every instruction set gives the same bits.
 */
#ifndef SKLEARN_STABILITY_MIXTURES_H
#define SKLEARN_STABILITY_MIXTURES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "_clones.h"

#define BLOCK 64
#define EACH_ROW for (int row = 0; row < BLOCK; row++)

static inline float block_dot(const float *a, const float *b) {
    float lanes[16];
    for (int at = 0; at < 16; at++)
        lanes[at] = (a[at] * b[at] + a[at + 16] * b[at + 16]) +
                    (a[at + 32] * b[at + 32] + a[at + 48] * b[at + 48]);
    for (int at = 0; at < 8; at++) lanes[at] += lanes[at + 8];
    for (int at = 0; at < 4; at++) lanes[at] += lanes[at + 4];
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

/* out = offset + slopes . x */
CLONED static void linear_scores(
    const float *x, ptrdiff_t d, const float *slopes, float offset, float *__restrict out
) {
    float sums[BLOCK];
    EACH_ROW sums[row] = offset;
    for (ptrdiff_t j = 0; j < d; j++) EACH_ROW sums[row] += slopes[j] * x[j * BLOCK + row];
    EACH_ROW out[row] = sums[row];
}

/* out = offset - |root x - shift|^2 / 2, for a lower triangular `root` */
CLONED static void quadratic_scores(
    const float *x, ptrdiff_t d, const float *root, const float *shift, float offset,
    float *__restrict out
) {
    EACH_ROW out[row] = offset;
    for (ptrdiff_t i = 0; i < d; i++) {
        float sums[BLOCK];
        EACH_ROW sums[row] = -shift[i];
        for (ptrdiff_t j = 0; j <= i; j++) EACH_ROW sums[row] += root[i * d + j] * x[j * BLOCK + row];
        EACH_ROW out[row] -= 0.5f * sums[row] * sums[row];
    }
}

/* Turns k rows of scores into weighted posteriors, and returns the weighted log-likelihood. */
CLONED static double to_posteriors(float *__restrict scores, ptrdiff_t k, const float *weight) {
    float top[BLOCK], total[BLOCK];
    EACH_ROW top[row] = scores[row], total[row] = 0;
    for (ptrdiff_t c = 1; c < k; c++)
        EACH_ROW top[row] = scores[c * BLOCK + row] > top[row] ? scores[c * BLOCK + row] : top[row];
    for (ptrdiff_t c = 0; c < k; c++) {
        float *own = scores + c * BLOCK;
        EACH_ROW own[row] = own[row] - top[row] > -40 ? own[row] - top[row] : -40;
        EACH_ROW { /* exp(x) = 2^whole exp(rest), with the series of exp(rest) */
            int32_t whole = (int32_t)(own[row] * 1.442695f - 0.5f), bits = (whole + 127) << 23;
            float r = own[row] - whole * 0.6931472f, power;
            memcpy(&power, &bits, sizeof power);
            r = 1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r / 720.f)))));
            total[row] += own[row] = r * power;
        }
    }
    EACH_ROW { /* log(total), from its exponent and the series of artanh */
        int32_t bits;
        float rest;
        memcpy(&bits, total + row, sizeof bits);
        int32_t whole = (bits - 0x3F3504F3) >> 23;
        bits -= whole * (1 << 23);
        memcpy(&rest, &bits, sizeof rest);
        float s = (rest - 1) / (rest + 1), square = s * s;
        top[row] += whole * 0.6931472f + 2 * s * (1 + square * (1 / 3.f + square * (0.2f + square / 7)));
        total[row] = weight[row] / total[row];
    }
    for (ptrdiff_t c = 0; c < k; c++) EACH_ROW scores[c * BLOCK + row] *= total[row];
    return block_dot(top, weight);
}

/* Adds the mass of `share`, and the sums of x - mean and, if asked, of its products, with that
 * weight. `gaps` has room for a block. A mass below `least` is left out. */
CLONED static void add_moments(
    const float *x, ptrdiff_t d, const float *share, const double *mean, float least,
    float *__restrict gaps, double *mass, double *sums, double *products
) {
    float weighted[BLOCK];
    EACH_ROW weighted[row] = 1;
    float own = block_dot(share, weighted);
    if (own <= least) return;
    *mass += own;
    for (ptrdiff_t i = 0; i < d; i++) {
        float centre = (float)mean[i], *gap = gaps + i * BLOCK;
        EACH_ROW gap[row] = x[i * BLOCK + row] - centre;
        sums[i] += block_dot(share, gap);
        if (!products) continue;
        EACH_ROW weighted[row] = share[row] * gap[row];
        for (ptrdiff_t j = 0; j <= i; j++) products[i * d + j] += block_dot(weighted, gaps + j * BLOCK);
    }
}

#endif
