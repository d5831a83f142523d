/* The scan of _tiles.h for one instruction set, which the including file describes in macros. */

/* Scores two vectors of rows against `count` centres. With a constant count, all stay in registers. */
USING(SETS) static inline __attribute__((always_inline)) void NAMED(rank)(
    const TileScan *s, const float *rows, ptrdiff_t first, int count,
    VECTOR best[2], VECTOR second[2], VECTOR nearest[2]
) {
    const ptrdiff_t n_features = s->n_features;
    const float *slopes = s->slopes + first * n_features;
    VECTOR score[4][2];
    for (int j = 0; j < count; j++) score[j][0] = score[j][1] = OP(set1)(s->offsets[first + j]);
    for (ptrdiff_t column = 0; column < n_features; column++) {
        VECTOR low = OP(loadu)(rows + column * TILE), high = OP(loadu)(rows + column * TILE + LANES);
        for (int j = 0; j < count; j++) {
            VECTOR slope = OP(set1)(slopes[j * n_features + column]);
            score[j][0] = OP(fmadd)(slope, low, score[j][0]);
            score[j][1] = OP(fmadd)(slope, high, score[j][1]);
        }
    }
    for (int j = 0; j < count; j++) {
        VECTOR label = OP(set1)((float)(first + j));
        for (int half = 0; half < 2; half++) {
            second[half] = OP(min)(second[half], OP(max)(best[half], score[j][half]));
            nearest[half] = IF_LESS(score[j][half], best[half], label, nearest[half]);
            best[half] = OP(min)(best[half], score[j][half]);
        }
    }
}

USING(SETS) static ptrdiff_t NAMED(scan)(const TileScan *shared) {
    const TileScan copy = *shared, *s = &copy; /* so that writing the list cannot alias it */
    ptrdiff_t n_listed = 0;
    for (ptrdiff_t start = 0; start < s->n_rows; start += 2 * LANES) {
        const float *rows = s->tiles + start / TILE * TILE * s->n_features + start % TILE;
        VECTOR top = OP(set1)(FLT_MAX), zero = OP(set1)(0);
        VECTOR best[2] = {top, top}, second[2] = {top, top}, nearest[2] = {zero, zero};
        ptrdiff_t first = 0;
        for (; first + 4 <= s->k; first += 4) NAMED(rank)(s, rows, first, 4, best, second, nearest);
        switch (s->k - first) {
            case 3: NAMED(rank)(s, rows, first, 3, best, second, nearest); break;
            case 2: NAMED(rank)(s, rows, first, 2, best, second, nearest); break;
            case 1: NAMED(rank)(s, rows, first, 1, best, second, nearest); break;
        }
        float found[2 * LANES];
        uint32_t listed = 0;
        for (int half = 0; half < 2; half++) {
            ptrdiff_t row = start + half * LANES;
            VECTOR size = OP(fmadd)(OP(set1)(2), OP(loadu)(s->norms + row), second[half]);
            VECTOR doubt = OP(mul)(OP(set1)(s->rounding), size);
            VECTOR lead = OP(sub)(second[half], best[half]);
            VECTOR label = IF_LESS(doubt, lead, nearest[half], OP(set1)(-1));
            listed |= (uint32_t)UNEQUAL_BITS(label, LOAD_LABELS(s->labels + row)) << half * LANES;
            OP(storeu)(found + half * LANES, label);
        }
        if (s->n_rows - start < 2 * LANES) listed &= ((uint32_t)1 << (s->n_rows - start)) - 1;
        for (; listed; listed &= listed - 1) {
            int lane = lowest_bit(listed);
            s->listed_rows[n_listed] = start + lane;
            s->listed_labels[n_listed++] = (int32_t)found[lane];
        }
    }
    return n_listed;
}

#undef NAMED
#undef SETS
#undef LANES
#undef VECTOR
#undef OP
#undef LOAD_LABELS
#undef IF_LESS
#undef UNEQUAL_BITS
