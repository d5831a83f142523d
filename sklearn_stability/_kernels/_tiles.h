/* Nearest centres in float32, for rows stored by column in tiles of TILE rows.
 *
 * A scan is only a filter. It lists the rows whose nearest centre is not `labels[row]`, and the
 * rows for which rounding leaves a doubt; those get the label -1, to be decided in float64.
 * Each instruction set therefore gives the same clustering.
 */
#ifndef SKLEARN_STABILITY_TILES_H
#define SKLEARN_STABILITY_TILES_H

#include <float.h>
#include <stddef.h>
#include <stdint.h>

#include "_cpu.h"

#define TILE 32

typedef struct {
    const float *tiles;    /* (n_tiles, n_features, TILE) */
    const float *norms;    /* squared norm of each row, padded to whole tiles */
    const int32_t *labels; /* padded likewise */
    const float *slopes;   /* (k, n_features): -2 times each centre */
    const float *offsets;  /* (k,): squared norm of each centre */
    ptrdiff_t n_rows, n_features, k;
    float rounding;        /* error of a difference of scores, over |x|^2 + the second distance */
    ptrdiff_t *listed_rows;
    int32_t *listed_labels;
} TileScan;

static ptrdiff_t scan_portable(const TileScan *s) {
    ptrdiff_t n_listed = 0;
    for (ptrdiff_t start = 0; start < s->n_rows; start += TILE) {
        const float *tile = s->tiles + start * s->n_features;
        float best[TILE], second[TILE], score[TILE];
        int32_t nearest[TILE];
        for (int lane = 0; lane < TILE; lane++) {
            best[lane] = second[lane] = FLT_MAX;
            nearest[lane] = 0;
        }
        for (ptrdiff_t centre = 0; centre < s->k; centre++) {
            const float *slope = s->slopes + centre * s->n_features;
            for (int lane = 0; lane < TILE; lane++) score[lane] = s->offsets[centre];
            for (ptrdiff_t column = 0; column < s->n_features; column++)
                for (int lane = 0; lane < TILE; lane++)
                    score[lane] += slope[column] * tile[column * TILE + lane];
            for (int lane = 0; lane < TILE; lane++) {
                int32_t wins = -(score[lane] < best[lane]);
                float loser = score[lane] > best[lane] ? score[lane] : best[lane];
                second[lane] = loser < second[lane] ? loser : second[lane];
                nearest[lane] = (wins & (int32_t)centre) | (~wins & nearest[lane]);
                best[lane] = score[lane] < best[lane] ? score[lane] : best[lane];
            }
        }
        for (int lane = 0; lane < TILE && start + lane < s->n_rows; lane++) {
            ptrdiff_t row = start + lane;
            int sure = second[lane] - best[lane] > s->rounding * (2 * s->norms[row] + second[lane]);
            if (!sure || nearest[lane] != s->labels[row]) {
                s->listed_rows[n_listed] = row;
                s->listed_labels[n_listed++] = sure ? nearest[lane] : -1;
            }
        }
    }
    return n_listed;
}

#ifdef ON_X86
#define NAMED(name) name##_avx2
#define SETS "avx2,fma"
#define LANES 8
#define VECTOR __m256
#define OP(name) _mm256_##name##_ps
#define LOAD_LABELS(p) _mm256_cvtepi32_ps(_mm256_loadu_si256((const __m256i *)(p)))
#define IF_LESS(a, b, yes, no) _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ))
#define UNEQUAL_BITS(a, b) _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NEQ_UQ))
#include "_tiles_simd.h"

#define NAMED(name) name##_avx512
#define SETS "avx512f"
#define LANES 16
#define VECTOR __m512
#define OP(name) _mm512_##name##_ps
#define LOAD_LABELS(p) _mm512_cvtepi32_ps(_mm512_loadu_si512(p))
#define IF_LESS(a, b, yes, no) _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes)
#define UNEQUAL_BITS(a, b) _mm512_cmp_ps_mask(a, b, _CMP_NEQ_UQ)
#include "_tiles_simd.h"

static ptrdiff_t scan_tiles(const TileScan *s, int level) {
    return level == 2 ? scan_avx512(s) : level == 1 ? scan_avx2(s) : scan_portable(s);
}
#elif defined(ON_ARM)
#define neon_set1 vdupq_n_f32
#define neon_loadu vld1q_f32
#define neon_storeu vst1q_f32
#define neon_min vminq_f32
#define neon_max vmaxq_f32
#define neon_mul vmulq_f32
#define neon_sub vsubq_f32
#define neon_fmadd(a, b, c) vfmaq_f32(c, a, b)
static const uint32_t lane_bits[4] = {1, 2, 4, 8};

#define NAMED(name) name##_neon
#define SETS ""
#define LANES 4
#define VECTOR float32x4_t
#define OP(name) neon_##name
#define LOAD_LABELS(p) vcvtq_f32_s32(vld1q_s32(p))
#define IF_LESS(a, b, yes, no) vbslq_f32(vcltq_f32(a, b), yes, no)
#define UNEQUAL_BITS(a, b) vaddvq_u32(vbicq_u32(vld1q_u32(lane_bits), vceqq_f32(a, b)))
#include "_tiles_simd.h"

static ptrdiff_t scan_tiles(const TileScan *s, int level) {
    return level ? scan_neon(s) : scan_portable(s);
}
#else
static ptrdiff_t scan_tiles(const TileScan *s, int level) { return scan_portable(s); }
#endif
#endif
