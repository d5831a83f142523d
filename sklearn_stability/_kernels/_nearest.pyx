"""Exact nearest neighbours, from cheap lower bounds on the squared distances.

The functions merge one tile of reference rows into the sorted lists `best` (squared distances)
and `best_ids`, which have shape (n_queries, n_neighbors). A dense pair is measured only if
``bounds[query, row] + offsets[query]`` is at most `bound_unit` times the query's worst entry.
Among equal distances the lower id wins, so the order of the tiles does not matter.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

from ._simd cimport add_gaps, best_simd_level

cdef int SIMD_LEVEL = best_simd_level()

cdef extern from "_runs.h":
    enum: RUN
    uint32_t bits_within(const float*, int64_t, float, const float*) noexcept nogil
    int count_within(const float*, int64_t, float) noexcept nogil
    int lowest_bit(uint32_t) noexcept nogil

cdef enum:
    SHORT_LIST = 16
    HALVINGS = 8
    BUCKETS = 128

# A difference that is this many times smaller than its terms has lost three of its 53 bits.
cdef double MOST_CANCELLATION = 8


cdef inline void _insert(
    double* best, Py_ssize_t* ids, Py_ssize_t slot, double squared, Py_ssize_t new_id
) noexcept nogil:
    if squared > best[slot] or (squared == best[slot] and new_id > ids[slot]):
        return
    while slot and (
        squared < best[slot - 1] or (squared == best[slot - 1] and new_id < ids[slot - 1])
    ):
        best[slot] = best[slot - 1]
        ids[slot] = ids[slot - 1]
        slot -= 1
    best[slot] = squared
    ids[slot] = new_id


cdef inline float _likely_limit(const float* bounds, Py_ssize_t n_runs, int count) noexcept nogil:
    """A value that at least `count` of the bounds do not exceed, and seldom many more."""
    cdef float[RUN] lowest
    cdef float limit = INFINITY
    cdef Py_ssize_t run
    cdef int step, other, rank
    for step in range(RUN):
        lowest[step] = INFINITY
    for run in range(n_runs):
        for step in range(RUN):
            lowest[step] = min(lowest[step], bounds[run * RUN + step])
    for step in range(RUN):
        rank = 0
        for other in range(RUN):
            rank += lowest[other] <= lowest[step]
        limit = min(limit, lowest[step] if rank >= count else <float>INFINITY)
    return limit


cdef inline float _halved_limit(const float* bounds, Py_ssize_t n, int count) noexcept nogil:
    """The same for a long list, by halving the range of the bounds."""
    cdef float low = _likely_limit(bounds, n // RUN, 1), high = _likely_limit(bounds, n // RUN, RUN)
    cdef float limit = INFINITY, trial
    cdef int n_within, _
    for _ in range(HALVINGS):  # the first guess doubles until enough bounds are within it
        trial = high if limit == INFINITY else (low + limit) / 2
        n_within = count_within(bounds, n, trial)
        if n_within < count:
            low, high = trial, trial + 2 * (trial - low)
            continue
        limit = trial
        if n_within <= count + count // 4:
            break
    return limit


cdef inline Py_ssize_t _roughly_sorted(
    const float* bounds, Py_ssize_t n, float limit, int* found, int* out
) noexcept nogil:
    """List the rows whose bounds are within the limit, by a counting sort of those bounds."""
    cdef int[BUCKETS + 2] starts
    cdef Py_ssize_t n_found = 0, start = 0, at
    cdef uint32_t hits
    cdef float low = limit, scale
    while start < n:
        hits = bits_within(bounds + start, n - start, limit, NULL)
        while hits:
            found[n_found] = <int>start + lowest_bit(hits)
            low = min(low, bounds[found[n_found]])
            n_found += 1
            hits &= hits - 1
        start += RUN
    scale = BUCKETS / (limit - low)
    memset(starts, 0, sizeof(starts))
    for at in range(n_found):
        starts[_bucket((bounds[found[at]] - low) * scale) + 1] += 1
    for at in range(BUCKETS):
        starts[at + 1] += starts[at]
    for at in range(n_found):
        start = _bucket((bounds[found[at]] - low) * scale)
        out[starts[start]] = found[at]
        starts[start] += 1
    return n_found


cdef inline int _bucket(float place) noexcept nogil:
    return <int>place if place < BUCKETS else BUCKETS  # also for NaN


cdef inline double _squared_distance(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    return add_gaps(a, b, n, 0, NULL, SIMD_LEVEL)


def in_float32(const double[:, ::1] rows, const double[::1] origin, double unit, double reach):
    """``(rows - origin) / unit`` within `reach`, with a spare column of ones, and squared norms."""
    cdef Py_ssize_t n_features = rows.shape[1], row, column
    if origin.shape[0] != n_features:
        raise ValueError(f"Expected an origin of {n_features} features.")
    cdef float[:, ::1] out = np.empty((rows.shape[0], n_features + 1), dtype=np.float32)
    cdef double[::1] norms = np.empty(rows.shape[0]), room = np.zeros(2 * n_features)
    cdef double* centred = &room[n_features]
    cdef double factor = 1 / unit
    with nogil:
        for row in range(rows.shape[0]):
            for column in range(n_features):
                centred[column] = (rows[row, column] - origin[column]) * factor
                centred[column] = min(max(centred[column], -reach), reach)
                out[row, column] = <float>centred[column]
            out[row, n_features] = 1
            norms[row] = _squared_distance(centred, &room[0], n_features)
    return np.asarray(out), np.asarray(norms)


def merge_dense(
    const float[:, ::1] bounds,
    const double[::1] offsets,
    double bound_unit,
    const double[:, ::1] queries,
    const double[:, ::1] rows,
    const Py_ssize_t[::1] ids,
    double[:, ::1] best,
    Py_ssize_t[:, ::1] best_ids,
):
    """Merge the dense `rows`, which are called `ids`, into each query's list."""
    cdef Py_ssize_t n_rows = rows.shape[0], n_features = rows.shape[1], last = best.shape[1] - 1
    cdef Py_ssize_t query, run, start, row, at, n_listed, slot
    cdef uint32_t hits
    cdef double squared
    cdef float floor, limit
    cdef const float* own
    cdef int[:, ::1] likely = np.empty((2, n_rows), dtype=np.intc)

    with nogil:
        for query in range(queries.shape[0]):
            own, floor = &bounds[query, 0], -INFINITY
            # An empty list would let every row in. So the likely ones go first, nearly in order.
            if best[query, last] == INFINITY:
                if last < SHORT_LIST:
                    floor = _likely_limit(own, n_rows // RUN, last + 1)
                else:
                    floor = _halved_limit(own, n_rows, last + 1)
                n_listed = 0
                while best[query, n_listed] < INFINITY:
                    n_listed += 1
                for at in range(_roughly_sorted(own, n_rows, floor, &likely[0, 0], &likely[1, 0])):
                    row = likely[1, at]
                    if own[row] <= <float>(best[query, last] * bound_unit - offsets[query]):
                        squared = _squared_distance(&queries[query, 0], &rows[row, 0], n_features)
                        slot = min(n_listed + at, last)
                        _insert(&best[query, 0], &best_ids[query, 0], slot, squared, ids[row])
            limit = <float>(best[query, last] * bound_unit - offsets[query])
            for run in range((n_rows + RUN - 1) // RUN if limit > floor else 0):
                start = run * RUN
                hits = bits_within(own + start, n_rows - start, limit, NULL)
                while hits:
                    row = start + lowest_bit(hits)
                    hits &= hits - 1
                    if floor < own[row] <= limit:
                        squared = _squared_distance(&queries[query, 0], &rows[row, 0], n_features)
                        _insert(&best[query, 0], &best_ids[query, 0], last, squared, ids[row])
                        limit = <float>(best[query, last] * bound_unit - offsets[query])


def merge_dense_mutually(
    const float[:, ::1] bounds,
    double bound_unit,
    const double[:, ::1] rows,
    const Py_ssize_t[::1] ids,
    Py_ssize_t first_query,
    Py_ssize_t first_row,
    double[:, ::1] best,
    Py_ssize_t[:, ::1] best_ids,
    float[::1] limits,
):
    """Merge two separate runs of `rows` into each other's lists, measuring each pair once.

    The runs start at `first_query` and `first_row`, and `bounds` includes the offsets.
    `limits` is each list's worst entry times `bound_unit`, and is kept up to date.
    """
    cdef Py_ssize_t n_rows = bounds.shape[1], n_features = rows.shape[1], last = best.shape[1] - 1
    cdef Py_ssize_t query, run, start, row, a, b
    cdef uint32_t hits
    cdef double squared

    with nogil:
        for query in range(bounds.shape[0]):
            a = first_query + query
            for run in range((n_rows + RUN - 1) // RUN):
                start = run * RUN
                hits = bits_within(
                    &bounds[query, start], n_rows - start, limits[a], &limits[first_row + start]
                )
                while hits:
                    row = start + lowest_bit(hits)
                    hits &= hits - 1
                    b = first_row + row
                    if bounds[query, row] <= max(limits[a], limits[b]):
                        squared = _squared_distance(&rows[a, 0], &rows[b, 0], n_features)
                        _insert(&best[a, 0], &best_ids[a, 0], last, squared, ids[b])
                        _insert(&best[b, 0], &best_ids[b, 0], last, squared, ids[a])
                        limits[a] = <float>(best[a, last] * bound_unit)
                        limits[b] = <float>(best[b, last] * bound_unit)


def merge_sparse(
    double rounding,
    double[::1] products,
    const int64_t[::1] query_columns,
    const double[::1] column_data,
    const int64_t[::1] column_rows,
    const int64_t[::1] column_starts,
    const double[::1] query_norms,
    const double[::1] query_data,
    const int64_t[::1] query_indices,
    const int64_t[::1] query_indptr,
    const double[::1] norms,
    const double[::1] data,
    const int64_t[::1] indices,
    const int64_t[::1] indptr,
    const Py_ssize_t[::1] ids,
    double[:, ::1] best,
    Py_ssize_t[:, ::1] best_ids,
):
    """Merge CSR rows with sorted indices into each query's list.

    The `column_` arrays hold the same rows by column, and `query_columns` says which of those
    columns each stored value of the queries is in. `products` is room for one value per row.

    A squared distance is the two squared norms less twice the product, give or take the share
    `rounding` of those norms. Only where that difference loses digits is the pair measured.
    """
    cdef Py_ssize_t last = best.shape[1] - 1, query, row, column, a, a_stop, b, b_stop
    cdef double squared, gap, both, value

    with nogil:
        for query in range(query_norms.shape[0]):
            memset(&products[0], 0, norms.shape[0] * sizeof(double))
            for a in range(query_indptr[query], query_indptr[query + 1]):
                value, column = query_data[a], query_columns[a]
                for b in range(column_starts[column], column_starts[column + 1]):
                    products[column_rows[b]] += value * column_data[b]
            for row in range(norms.shape[0]):
                both = query_norms[query] + norms[row]
                squared = both - 2 * products[row]
                if squared - rounding * both > best[query, last]:
                    continue
                if squared < both / MOST_CANCELLATION:
                    a, a_stop = query_indptr[query], query_indptr[query + 1]
                    b, b_stop = indptr[row], indptr[row + 1]
                    squared = 0
                    while a < a_stop or b < b_stop:
                        if b == b_stop or (a < a_stop and query_indices[a] < indices[b]):
                            gap = query_data[a]
                            a += 1
                        elif a == a_stop or indices[b] < query_indices[a]:
                            gap = data[b]
                            b += 1
                        else:
                            gap = query_data[a] - data[b]
                            a += 1
                            b += 1
                        squared += gap * gap
                _insert(&best[query, 0], &best_ids[query, 0], last, squared, ids[row])
