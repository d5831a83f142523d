"""Exact nearest neighbours, from cheap lower bounds on the squared distances.

Both functions merge one tile of reference rows into the sorted lists `best` (squared distances)
and `best_ids`, which have shape (n_queries, n_neighbors). A pair is measured only if
``bounds[query, row] + offsets[query]`` is at most `bound_unit` times the query's worst entry.
Among equal distances the lower id wins, so the order of the tiles does not matter.
"""

from libc.stdint cimport int64_t

# Bounds are tested this many at a time, without a branch, so that the test is vectorised.
cdef enum:
    RUN = 32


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


cdef inline bint _any_within(const float* bounds, float limit) noexcept nogil:
    cdef int count = 0, step
    for step in range(RUN):
        count += bounds[step] <= limit
    return count != 0


cdef inline double _squared_distance(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double[8] lanes = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double total = 0, gap
    cdef Py_ssize_t block, lane, column
    for block in range(n // 8):
        for lane in range(8):
            gap = a[8 * block + lane] - b[8 * block + lane]
            lanes[lane] += gap * gap
    for column in range(n - n % 8, n):
        gap = a[column] - b[column]
        total += gap * gap
    for lane in range(8):
        total += lanes[lane]
    return total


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
    cdef Py_ssize_t query, run, start, stop, row
    cdef double squared
    cdef float limit

    with nogil:
        for query in range(queries.shape[0]):
            limit = <float>(best[query, last] * bound_unit - offsets[query])
            for run in range((n_rows + RUN - 1) // RUN):
                start = run * RUN
                stop = min(start + RUN, n_rows)
                if stop - start == RUN and not _any_within(&bounds[query, start], limit):
                    continue
                for row in range(start, stop):
                    if bounds[query, row] <= limit:
                        squared = _squared_distance(&queries[query, 0], &rows[row, 0], n_features)
                        _insert(&best[query, 0], &best_ids[query, 0], last, squared, ids[row])
                        limit = <float>(best[query, last] * bound_unit - offsets[query])


def merge_sparse(
    const double[:, ::1] bounds,
    const double[::1] offsets,
    const double[::1] query_data,
    const int64_t[::1] query_indices,
    const int64_t[::1] query_indptr,
    const double[::1] data,
    const int64_t[::1] indices,
    const int64_t[::1] indptr,
    const Py_ssize_t[::1] ids,
    double[:, ::1] best,
    Py_ssize_t[:, ::1] best_ids,
):
    """Merge CSR rows with sorted indices into each query's list. Here `bound_unit` is 1."""
    cdef Py_ssize_t last = best.shape[1] - 1, query, row, a, a_stop, b, b_stop
    cdef double squared, gap

    with nogil:
        for query in range(bounds.shape[0]):
            for row in range(bounds.shape[1]):
                if bounds[query, row] + offsets[query] > best[query, last]:
                    continue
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
