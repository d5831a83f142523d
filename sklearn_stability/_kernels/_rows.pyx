"""Rows laid out for Lloyd's iterations: dense and Euclidean, or sparse under any divergence.

An object holds the working state of one fit at a time, so it belongs to one thread.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from cython cimport final
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uintptr_t
from libc.string cimport memcpy, memset

from ._simd cimport add_gaps, best_simd_level


cdef extern from "_tiles.h" nogil:
    enum: TILE
    ctypedef struct TileScan:
        const float* tiles
        const float* norms
        const int32_t* labels
        const float* slopes
        const float* offsets
        Py_ssize_t n_rows, n_features, k
        float rounding
        ptrdiff_t* listed_rows
        int32_t* listed_labels
    Py_ssize_t scan_tiles(const TileScan* scan, int level)

SIMD_LEVEL = best_simd_level()

# Multiplications between two looks for Ctrl-C: at most a tenth of a second.
cdef double WORK_BETWEEN_SIGNALS = 1e8
# Squared norms above this could overflow float32, and those below its inverse could vanish.
cdef double FLOAT32_REACH = 1e30
# Running sums are redone once they have held this many times the cost that is left.
cdef double MAX_CANCELLATION = 1e5


cdef class Rows:
    """What the fitting kernels need of their data. Centres are C-ordered, (k, n_features)."""

    def __init__(self, Py_ssize_t n_available, Py_ssize_t n_features, index, weight):
        if len(index) == 0 or index.min() < 0 or index.max() >= n_available or n_features < 1:
            raise ValueError(f"Expected row indices in [0, {n_available}), and a feature.")
        if len(weight) != len(index):
            raise ValueError(f"Expected {len(index)} weights; got {len(weight)}.")
        self.n_rows, self.n_features, self.weight = len(index), n_features, weight
        self.labels = np.zeros(self.n_rows + TILE, dtype=np.int32)
        self.mass = np.zeros(0)

    cdef int reserve(self, Py_ssize_t k) except -1:
        """Make room for k clusters. Returns 1 if that took new arrays."""
        if k <= self.mass.shape[0]:
            return 0
        self.mass, self.cost = np.zeros((2, k))
        return 1

    cdef int spend(self, double work) except -1 nogil:
        self.work += work
        if self.work > WORK_BETWEEN_SIGNALS:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil:
        pass

    cdef int measure(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil:
        """Write the divergence of each row from each centre, in shape (k, n_rows)."""
        raise NotImplementedError

    cdef int own_costs(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil:
        """Write the divergence of each row from the centre that its label names."""
        raise NotImplementedError

    cdef Py_ssize_t assign(self, const double* centres, Py_ssize_t k, bint resume) except -1 nogil:
        """Label each row. With `resume`, go on from the last `update` and count the changes."""
        raise NotImplementedError

    cdef int update(self, double* centres, Py_ssize_t k, bint resume) except -1 nogil:
        """Move each centre to the mean of its rows, and set `mass` and `cost`."""
        raise NotImplementedError


cdef class DenseRows(Rows):
    """Rows `index` of a C-ordered float32 or float64 array, under squared Euclidean distance.

    ``(X - middle) / spread`` is kept in float32 to rule centres out quickly. All else reads X
    itself, in float64, so `middle`, `spread` and `simd_level` affect only the speed.
    """

    cdef const double[:, ::1] doubles
    cdef const float[:, ::1] singles
    cdef bint is_double
    cdef const Py_ssize_t[::1] index
    cdef const double[::1] middle
    cdef double unit
    cdef int simd_level
    cdef TileScan scan
    cdef float[::1] tiles, norms, slopes, offsets
    cdef Py_ssize_t[::1] listed_rows, counts
    cdef int32_t[::1] listed_labels
    # Sums are of differences from an anchor near each centre, which keeps them precise.
    cdef double[::1] anchors, sums, squares, converted
    cdef double largest_square

    def __init__(self, X, index, weight, middle, double spread, int simd_level=SIMD_LEVEL):
        Rows.__init__(self, X.shape[0], X.shape[1], index, weight)
        if len(middle) != self.n_features or not 0 <= simd_level <= SIMD_LEVEL:
            raise ValueError(f"Expected {self.n_features} middles and SIMD level <= {SIMD_LEVEL}.")
        self.is_double = X.dtype == np.float64
        if self.is_double:
            self.doubles = X
        else:
            self.singles = X
        self.index, self.middle, self.unit, self.simd_level = index, middle, 1 / spread, simd_level
        cdef Py_ssize_t padded = (self.n_rows + TILE - 1) // TILE * TILE
        self.tiles = np.zeros(padded * self.n_features + 16, dtype=np.float32)
        self.norms = np.zeros(padded, dtype=np.float32)
        self.listed_rows = np.empty(self.n_rows, dtype=np.intp)
        self.listed_labels = np.empty(self.n_rows, dtype=np.int32)
        self.converted = np.empty(self.n_features)
        # A load that straddles two cache lines costs double.
        cdef float* tiles = &self.tiles[0] + (-<uintptr_t>&self.tiles[0] % 64) // 4
        with nogil:
            self.fill_tiles(tiles)
        self.scan.tiles, self.scan.norms, self.scan.labels = tiles, &self.norms[0], &self.labels[0]
        self.scan.n_rows, self.scan.n_features = self.n_rows, self.n_features
        self.scan.rounding = 5 * (self.n_features + 4) * FLT_EPSILON
        self.scan.listed_rows = <ptrdiff_t*>&self.listed_rows[0]
        self.scan.listed_labels = &self.listed_labels[0]

    cdef void fill_tiles(self, float* tiles) noexcept nogil:
        cdef Py_ssize_t d = self.n_features, row, column
        cdef const double* x
        cdef float* cell
        cdef double norm
        for row in range(self.n_rows):
            x = self.row(row)
            norm = self.squared_distance(x, &self.middle[0]) * self.unit * self.unit
            if not norm < FLOAT32_REACH:
                self.norms[row] = INFINITY  # always in doubt
                continue
            self.norms[row] = <float>(norm + 1 / FLOAT32_REACH)
            cell = tiles + row // TILE * TILE * d + row % TILE
            for column in range(d):
                cell[column * TILE] = <float>((x[column] - self.middle[column]) * self.unit)

    cdef int reserve(self, Py_ssize_t k) except -1:
        if Rows.reserve(self, k):
            self.slopes = np.empty(k * self.n_features, dtype=np.float32)
            self.offsets = np.empty(k, dtype=np.float32)
            self.anchors, self.sums = np.empty((2, k * self.n_features))
            self.squares, self.counts = np.empty(k), np.empty(k, dtype=np.intp)
            self.scan.slopes, self.scan.offsets = &self.slopes[0], &self.offsets[0]
        return 0

    @final
    cdef inline const double* row(self, Py_ssize_t row) noexcept nogil:
        if self.is_double:
            return &self.doubles[self.index[row], 0]
        cdef const float* values = &self.singles[self.index[row], 0]
        cdef double* out = &self.converted[0]
        cdef Py_ssize_t column
        for column in range(self.n_features):
            out[column] = values[column]
        return out

    @final
    cdef inline double squared_distance(self, const double* x, const double* y) noexcept nogil:
        return add_gaps(x, y, self.n_features, 0, NULL, self.simd_level)

    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil:
        memcpy(out, self.row(row), self.n_features * sizeof(double))

    cdef int measure(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil:
        cdef Py_ssize_t n = self.n_rows, d = self.n_features, row, centre
        cdef const double* x
        for row in range(n):
            x = self.row(row)
            for centre in range(k):
                out[centre * n + row] = self.squared_distance(x, centres + centre * d)
        return self.spend(<double>n * k * d)

    cdef int own_costs(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil:
        cdef Py_ssize_t d = self.n_features, row
        for row in range(self.n_rows):
            out[row] = self.squared_distance(self.row(row), centres + self.labels[row] * d)
        return self.spend(<double>self.n_rows * d)

    cdef Py_ssize_t assign(self, const double* centres, Py_ssize_t k, bint resume) except -1 nogil:
        cdef Py_ssize_t n_listed = self.list_candidates(centres, k), n_changed = 0, item, row
        cdef int32_t label
        cdef const double* x
        for item in range(n_listed):
            row, label = self.listed_rows[item], self.listed_labels[item]
            if label < 0:
                label = self.nearest(self.row(row), centres, k)
            if resume and label != self.labels[row]:
                x = self.row(row)
                self.count(x, self.labels[row], self.weight[row], -1)
                self.count(x, label, self.weight[row], 1)
                n_changed += 1
            self.labels[row] = label
        self.spend(<double>self.n_rows * k * self.n_features)
        return n_changed

    @final
    cdef Py_ssize_t list_candidates(self, const double* centres, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t d = self.n_features, centre, column, row
        cdef double norm
        for centre in range(k):
            norm = self.squared_distance(centres + centre * d, &self.middle[0])
            norm = norm * self.unit * self.unit
            if not norm < FLOAT32_REACH:
                for row in range(self.n_rows):
                    self.listed_rows[row], self.listed_labels[row] = row, -1
                return self.n_rows
            self.offsets[centre] = <float>norm
            for column in range(d):
                self.slopes[centre * d + column] = <float>(
                    (self.middle[column] - centres[centre * d + column]) * 2 * self.unit
                )
        self.scan.k = k
        return scan_tiles(&self.scan, self.simd_level)

    @final
    cdef int32_t nearest(self, const double* x, const double* centres, Py_ssize_t k) noexcept nogil:
        cdef double least = INFINITY, distance
        cdef Py_ssize_t centre, best = 0
        for centre in range(k):
            distance = self.squared_distance(x, centres + centre * self.n_features)
            if distance < least:
                least, best = distance, centre
        return <int32_t>best

    @final
    cdef inline void count(
        self, const double* x, Py_ssize_t label, double weight, int sign
    ) noexcept nogil:
        """Add a row to the sums of a cluster, or take it away."""
        cdef Py_ssize_t d = self.n_features
        cdef double square = weight * add_gaps(
            x, &self.anchors[label * d], d, sign * weight, &self.sums[label * d], self.simd_level
        )
        self.squares[label] += sign * square
        self.mass[label] += sign * weight
        self.counts[label] += sign
        self.largest_square = max(self.largest_square, square)

    cdef int update(self, double* centres, Py_ssize_t k, bint resume) except -1 nogil:
        if not resume:
            self.recount(centres, k)
        if not self.take_means(centres, k):
            self.recount(centres, k)
            self.take_means(centres, k)
        return 0

    @final
    cdef void recount(self, const double* centres, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t row, centre
        memcpy(&self.anchors[0], centres, k * self.n_features * sizeof(double))
        memset(&self.sums[0], 0, k * self.n_features * sizeof(double))
        for centre in range(k):
            self.squares[centre], self.mass[centre], self.counts[centre] = 0, 0, 0
        self.largest_square = 0
        for row in range(self.n_rows):
            self.count(self.row(row), self.labels[row], self.weight[row], 1)

    @final
    cdef bint take_means(self, double* centres, Py_ssize_t k) noexcept nogil:
        """Set the centres and costs from the sums, and say whether those were precise enough."""
        cdef Py_ssize_t d = self.n_features, centre, cell
        cdef double shift, moved, share, total = 0, largest = self.largest_square
        for centre in range(k):
            if self.counts[centre] == 0:
                self.mass[centre] = self.cost[centre] = 0
                continue
            if not self.mass[centre] > 0:
                return False
            moved, share = 0, 1 / self.mass[centre]
            for cell in range(centre * d, (centre + 1) * d):
                shift = self.sums[cell] * share
                centres[cell] = self.anchors[cell] + shift
                moved += shift * shift
            self.cost[centre] = max(self.squares[centre] - moved * self.mass[centre], 0)
            total += self.cost[centre]
            largest = max(largest, self.squares[centre])
        return largest <= MAX_CANCELLATION * total


cdef class SparseRows(Rows):
    """Rows `index` of a CSR matrix without duplicates, under any Bregman divergence.

    The divergence of row i from centre j is ``potential[i] + offsets[j] - slopes[j] @ x``, where
    ``slopes, offsets = link(centres)``. Only `link` takes the GIL; None means squared Euclidean.
    """

    cdef const double[::1] data, potential
    cdef const int64_t[::1] indices, indptr
    cdef const Py_ssize_t[::1] index
    cdef object link
    cdef bint has_link
    cdef double n_values
    # The slopes are stored by feature, so that one stored value meets all centres in a run.
    cdef double[::1] slopes, offsets, divergences

    def __init__(self, data, indices, indptr, Py_ssize_t n_features, index, weight, potential, link):
        Rows.__init__(self, len(indptr) - 1, n_features, index, weight)
        self.data, self.indices, self.indptr, self.index = data, indices, indptr, index
        self.potential, self.link, self.has_link = potential, link, link is not None
        self.n_values = (indptr[index + 1] - indptr[index]).sum() + self.n_rows + n_features

    cdef int reserve(self, Py_ssize_t k) except -1:
        if Rows.reserve(self, k):
            self.slopes = np.empty(k * self.n_features)
            self.offsets, self.divergences = np.empty((2, k))
        return 0

    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil:
        cdef Py_ssize_t at
        memset(out, 0, self.n_features * sizeof(double))
        for at in range(self.indptr[self.index[row]], self.indptr[self.index[row] + 1]):
            out[self.indices[at]] = self.data[at]

    @final
    cdef int linearise(self, const double* centres, Py_ssize_t k) except -1 nogil:
        cdef Py_ssize_t d = self.n_features, centre, column
        cdef double value, norm
        if self.has_link:
            with gil:
                slopes, offsets = self.link(np.array(<double[:k, :d]><double*>centres))
                np.asarray(self.slopes)[: k * d] = slopes.T.ravel()
                np.asarray(self.offsets)[:k] = offsets
        else:
            for centre in range(k):
                norm = 0
                for column in range(d):
                    value = centres[centre * d + column]
                    self.slopes[column * k + centre] = 2 * value
                    norm += value * value
                self.offsets[centre] = norm
        return self.spend(self.n_values * k)

    @final
    cdef inline double* diverge(self, Py_ssize_t row, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t source = self.index[row], at, centre
        cdef double* out = &self.divergences[0]
        cdef const double* slopes
        cdef double value
        for centre in range(k):
            out[centre] = self.offsets[centre]
        for at in range(self.indptr[source], self.indptr[source + 1]):
            value, slopes = self.data[at], &self.slopes[self.indices[at] * k]
            for centre in range(k):
                out[centre] -= value * slopes[centre]
        return out

    @final
    cdef inline double with_potential(self, Py_ssize_t row, double linear) noexcept nogil:
        """Complete a divergence. What is left of two terms that cancel is rounding, so 0."""
        cdef double total = self.potential[self.index[row]] + linear
        return total if total > 1e-14 * abs(linear) else 0

    cdef int measure(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil:
        cdef Py_ssize_t row, centre
        cdef const double* linear
        self.linearise(centres, k)
        for row in range(self.n_rows):
            linear = self.diverge(row, k)
            for centre in range(k):
                out[centre * self.n_rows + row] = self.with_potential(row, linear[centre])
        return 0

    cdef int own_costs(self, const double* centres, Py_ssize_t k, double* out) except -1 nogil:
        cdef Py_ssize_t row
        self.linearise(centres, k)
        for row in range(self.n_rows):
            out[row] = self.own_cost(row, k)
        return 0

    @final
    cdef inline double own_cost(self, Py_ssize_t row, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t source = self.index[row], label = self.labels[row], at
        cdef double linear = self.offsets[label]
        for at in range(self.indptr[source], self.indptr[source + 1]):
            linear -= self.data[at] * self.slopes[self.indices[at] * k + label]
        return self.with_potential(row, linear)

    cdef Py_ssize_t assign(self, const double* centres, Py_ssize_t k, bint resume) except -1 nogil:
        cdef Py_ssize_t row, centre, best, n_changed = 0
        cdef const double* linear
        if not resume:
            self.linearise(centres, k)
        for row in range(self.n_rows):
            linear, best = self.diverge(row, k), 0
            for centre in range(1, k):
                if linear[centre] < linear[best]:
                    best = centre
            n_changed += best != self.labels[row]
            self.labels[row] = <int32_t>best
        return n_changed

    cdef int update(self, double* centres, Py_ssize_t k, bint resume) except -1 nogil:
        cdef Py_ssize_t d = self.n_features, row, centre, at
        cdef double share
        for centre in range(k):
            self.mass[centre] = self.cost[centre] = 0
        for row in range(self.n_rows):
            self.mass[self.labels[row]] += self.weight[row]
        for centre in range(k):
            if self.mass[centre] > 0:
                memset(centres + centre * d, 0, d * sizeof(double))
        for row in range(self.n_rows):
            centre = self.labels[row]
            share = self.weight[row] / self.mass[centre]
            for at in range(self.indptr[self.index[row]], self.indptr[self.index[row] + 1]):
                centres[centre * d + self.indices[at]] += share * self.data[at]
        self.linearise(centres, k)
        for row in range(self.n_rows):
            self.cost[self.labels[row]] += self.weight[row] * self.own_cost(row, k)
        return 0
