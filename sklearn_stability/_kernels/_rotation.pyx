"""From a spectral embedding to labels. A search does this for every k, mostly on small tables,
where calls to LAPACK and NumPy would cost far more than their arithmetic.
"""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

cdef extern from *:
    """
    #include <stddef.h>
    #include "_clones.h"
    /* out = axis @ columns, for k columns of n values each. */
    CLONED static void project(
        const double *axis, const double *columns, ptrdiff_t k, ptrdiff_t n, double *__restrict out
    ) {
        ptrdiff_t j = 0;
        for (ptrdiff_t row = 0; row < n; row++) out[row] = 0;
        for (const double *a = columns; j + 4 <= k; j += 4, a += 4 * n)
            for (ptrdiff_t row = 0; row < n; row++)
                out[row] += (axis[j] * a[row] + axis[j + 1] * a[n + row])
                            + (axis[j + 2] * a[2 * n + row] + axis[j + 3] * a[3 * n + row]);
        for (; j < k; j++)
            for (ptrdiff_t row = 0; row < n; row++) out[row] += axis[j] * columns[j * n + row];
    }
    /* From each row of the table, subtract its own factor times `row`. */
    CLONED static void eliminate(
        double *__restrict table, ptrdiff_t k, ptrdiff_t n, const double *factors, const double *row
    ) {
        for (ptrdiff_t i = 0; i < k; i++)
            for (ptrdiff_t j = 0; j < n; j++) table[i * n + j] -= factors[i] * row[j];
    }
    """
    void eliminate(double*, Py_ssize_t, Py_ssize_t, const double*, const double*) noexcept nogil
    void project(const double*, const double*, Py_ssize_t, Py_ssize_t, double*) noexcept nogil

# A squared length that subtraction has cut to this share has lost half of its digits.
cdef double MOST_CANCELLATION = 1e-8
# Newton's iteration needs at most nine steps on any matrix that float64 can invert.
cdef int NEWTON_STEPS = 12


def pivoted_rotation(const double[:, :] points):
    """Turn the k axes towards the k most independent rows (Damle, Minden and Ying, 2019).

    As in a QR decomposition with pivoting, each of those lies furthest from the span of the rows
    before it. The result is the orthogonal matrix that is nearest to having them as its columns.
    """
    cdef Py_ssize_t n = points.shape[0], k = points.shape[1], step, earlier, row, j, best
    if not 0 < k <= n:
        raise ValueError(f"Expected a column, and at least as many rows; got {n} x {k}.")
    cdef double[:, ::1] room = np.empty((k + 2, n)), axes = np.empty((k, k))
    cdef double* columns = &room[0, 0]
    cdef double* left = &room[k, 0]  # each row's squared distance from the span
    cdef double* along = &room[k + 1, 0]
    rotation = np.empty((k, k))
    cdef double[:, ::1] chosen = rotation
    cdef Py_ssize_t[::1] swaps = np.empty(k, dtype=np.intp)
    cdef double trusted
    with nogil:
        for j in range(k):
            for row in range(n):
                columns[j * n + row] = points[row, j]
        trusted = _measure(columns, k, n, left)
        for step in range(k):
            best = _largest(left, n)
            if left[best] < MOST_CANCELLATION * trusted:
                for earlier in range(step):
                    project(&axes[earlier, 0], columns, k, n, along)
                    eliminate(columns, k, n, &axes[earlier, 0], along)
                trusted = _measure(columns, k, n, left)
                best = _largest(left, n)
            for j in range(k):
                chosen[j, step], axes[step, j] = points[best, j], columns[j * n + best]
            _make_orthonormal(&axes[0, 0], step, k)
            project(&axes[step, 0], columns, k, n, along)
            for row in range(n):
                left[row] -= along[row] * along[row]
        _orthogonalise(&chosen[0, 0], k, &axes[0, 0], columns, &swaps[0])
    return rotation


def best_columns(const double[:, ::1] scores, const double[:] offsets, const double[:] marks):
    """``(scores + offsets).argmax(axis=1)``, or 0 in the rows whose mark is 0."""
    if (marks.shape[0], offsets.shape[0]) != (scores.shape[0], scores.shape[1]):
        raise ValueError("Expected a mark for each row, and an offset for each column.")
    labels = np.empty(scores.shape[0], dtype=np.intp)
    cdef Py_ssize_t[::1] out = labels
    cdef Py_ssize_t row, column, best
    cdef double score, top
    with nogil:
        for row in range(scores.shape[0]):
            best, top = 0, -INFINITY
            for column in range(scores.shape[1]):
                score = scores[row, column] + offsets[column]
                best += (column - best) * (score > top)  # a branch here could not be foreseen
                top = max(top, score)
            out[row] = best if marks[row] else 0
    return labels


def heaviest_first(
    const Py_ssize_t[::1] labels,
    Py_ssize_t n_clusters,
    const double[::1] weight,
    const double[::1] tie_break,
):
    """The clusters that have weight, by falling weight, lowest `tie_break`, and first row."""
    if not labels.shape[0] == weight.shape[0] == tie_break.shape[0]:
        raise ValueError("Expected a weight and a tie-break for each label.")
    cdef double[:, ::1] keys = np.zeros((n_clusters, 3))
    cdef Py_ssize_t row, label, j
    with nogil:
        for row in range(labels.shape[0]):
            label = labels[row]
            if weight[row] > 0 and 0 <= label < n_clusters:
                if keys[label, 0] == 0:
                    keys[label, 1], keys[label, 2] = tie_break[row], row
                keys[label, 0] -= weight[row]
                keys[label, 1] = min(keys[label, 1], tie_break[row])
    ranked = sorted([(keys[j, 0], keys[j, 1], keys[j, 2], j) for j in range(n_clusters)])
    return [key[3] for key in ranked if key[0]]


cdef inline Py_ssize_t _largest(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t row, best = 0
    cdef double top = values[0]
    for row in range(n):
        if values[row] > top:
            best, top = row, values[row]
    return best


cdef double _measure(const double* columns, Py_ssize_t k, Py_ssize_t n, double* out) noexcept nogil:
    """Write each row's squared length, and return the largest."""
    cdef Py_ssize_t j, row
    memset(out, 0, n * sizeof(double))
    for j in range(k):
        for row in range(n):
            out[row] += columns[j * n + row] * columns[j * n + row]
    return out[_largest(out, n)]


cdef void _make_orthonormal(double* axes, Py_ssize_t last, Py_ssize_t k) noexcept nogil:
    """Make axis `last` orthonormal to those before it, or 0 if it adds nothing to them."""
    cdef double* axis = axes + last * k
    cdef Py_ssize_t earlier, j
    cdef double product
    for earlier in range(last + 1):
        product = 0
        for j in range(k):
            product += axes[earlier * k + j] * axis[j]
        if earlier < last:
            for j in range(k):
                axis[j] -= product * axes[earlier * k + j]
    product = 1 / sqrt(product) if product > 0 else 0
    for j in range(k):
        axis[j] *= product


cdef void _orthogonalise(
    double* matrix, Py_ssize_t k, double* inverse, double* room, Py_ssize_t* swaps
) noexcept nogil:
    """Average the matrix with its inverse transpose, at equal norms, until they agree (Higham)."""
    cdef double unit = 0, squares, inverse_squares, scale, change, mean
    cdef Py_ssize_t i, j, _
    for i in range(k * k):
        unit = max(unit, fabs(matrix[i]))
    for i in range(k * k):
        matrix[i] /= unit
    for _ in range(NEWTON_STEPS):
        memcpy(inverse, matrix, k * k * sizeof(double))
        if not _invert(inverse, k, room, swaps):
            return
        squares = inverse_squares = change = 0
        for i in range(k * k):
            squares += matrix[i] * matrix[i]
            inverse_squares += inverse[i] * inverse[i]
        scale = sqrt(sqrt(inverse_squares / squares))
        for i in range(k):
            for j in range(k):
                mean = matrix[i * k + j] * (scale / 2) + inverse[j * k + i] * (0.5 / scale)
                change += (mean - matrix[i * k + j]) ** 2
                matrix[i * k + j] = mean
        if change < 1e-16:  # the error that is left is about this
            return


cdef bint _invert(double* matrix, Py_ssize_t k, double* room, Py_ssize_t* swaps) noexcept nogil:
    """Gauss and Jordan's elimination, in place, with room for two rows. False if it is singular."""
    cdef double* factors = room + k
    cdef Py_ssize_t step, j, best
    cdef double pivot
    for step in range(k):
        best = step
        for j in range(step, k):
            if fabs(matrix[j * k + step]) > fabs(matrix[best * k + step]):
                best = j
        swaps[step], pivot = best, matrix[best * k + step]
        if not fabs(pivot) > 1e-100:
            return False
        matrix[best * k + step] = 1
        for j in range(k):
            room[j], matrix[best * k + j] = matrix[best * k + j] * (1 / pivot), matrix[step * k + j]
        for j in range(k):
            factors[j], matrix[j * k + step] = matrix[j * k + step], 0
        eliminate(matrix, k, k, factors, room)
        memcpy(matrix + step * k, room, k * sizeof(double))
    for step in range(k - 1, -1, -1):
        for j in range(k):
            best = j * k + swaps[step]
            matrix[j * k + step], matrix[best] = matrix[best], matrix[j * k + step]
    return True
