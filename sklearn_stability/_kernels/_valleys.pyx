"""How much data lies on the boundaries of a fit, and whether they run through density valleys.

Everything is measured along the margin u, the difference of two adjacent clusters' scores, so
the dimension of the data and the family of the model do not matter. doc/rule.rst has the method.
"""

import numpy as np

from cython cimport final
from libc.math cimport INFINITY, erfc, log, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

cdef enum:
    BINS_TO_MEAN = 8  # on each side, from the boundary to the cluster's mean
    BINS = 16
    N_WINDOWS = 8
    TAIL_STEPS = 32  # per standard deviation
    TAIL_REACH = 7

ctypedef struct ValleyTest:
    double adjacent_share
    double depth
    double mode_z
    double min_near_rows
    int[N_WINDOWS][3] windows

cdef double[TAIL_STEPS * TAIL_REACH + 1] TAIL
for _step in range(TAIL_STEPS * TAIL_REACH + 1):
    TAIL[_step] = erfc(_step / (TAIL_STEPS * sqrt(2))) / 2


def measure_boundaries(
    const double[:, ::1] scores,
    k_values,
    const double[::1] weight,
    ValleyTest test,
    bint is_distance=False,
):
    """For each stacked fit: the worst strip mass, the valley z-score, the modes, and `parted`.

    The last is the share of the boundaries that have a valley, where slight ones count in part.

    `scores` has shape (sum(k_values), n_rows). Set `is_distance` if they are minus the distances
    to clusters of any shape.
    """
    cdef const Py_ssize_t[::1] sizes = np.asarray(k_values, dtype=np.intp)
    if min(k_values) < 1 or sum(k_values) != scores.shape[0]:
        raise ValueError(f"Expected scores of {sum(k_values)} clusters; got {scores.shape[0]}.")
    cdef Survey survey = Survey(scores, max(k_values), weight, test, is_distance)
    result = np.zeros((sizes.shape[0], 4))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t fit, first = 0
    with nogil:
        for fit in range(sizes.shape[0]):
            if sizes[fit] > 1:
                survey.run(first, sizes[fit], &out[fit, 0])
            first += sizes[fit]
    return result


cdef inline double _normal_tail(double steps) noexcept nogil:
    if not steps < TAIL_STEPS * TAIL_REACH:
        return 0
    cdef int below = <int>steps
    return TAIL[below] + (steps - below) * (TAIL[below + 1] - TAIL[below])


cdef double _excess_z(double peak, double valley, double peak_share) noexcept nogil:
    """The signed root of the likelihood ratio, against `peak` being that share of the two counts."""
    cdef double expected = (peak + valley) * peak_share, ratio = 0
    if not 0 < expected < peak + valley:
        return 0
    if peak > 0:
        ratio += peak * log(peak / expected)
    if valley > 0:
        ratio += valley * log(valley / (peak + valley - expected))
    return sqrt(max(2 * ratio, 0)) * (1 if peak > expected else -1)


cdef double _valley_z(double[2][BINS + 1] below, double[2] mean, ValleyTest* test) noexcept nogil:
    """The best window's evidence that both peaks rise above the valley, from running counts."""
    cdef double best = -INFINITY, valley, valley_width, peak, peak_width, z
    cdef int window, side, half
    for window in range(N_WINDOWS):
        valley = valley_width = 0
        for side in range(2):
            valley += below[side][test.windows[window][side]]
            valley_width += test.windows[window][side] * mean[side] * test.depth
        z, half = INFINITY, test.windows[window][2]
        for side in range(2):
            if z > best:
                peak = below[side][BINS_TO_MEAN + half] - below[side][BINS_TO_MEAN - half]
                peak_width = 2 * half * mean[side]
                z = min(z, _excess_z(peak, valley, peak_width / (peak_width + valley_width)))
        best = max(best, z)
    return best


@final
cdef class Survey:
    """Working arrays, used for one fit after another."""

    cdef const double[:, ::1] scores
    cdef const double[::1] weight
    cdef ValleyTest test
    cdef bint is_distance
    cdef Py_ssize_t n
    cdef int32_t[::1] top, runner_up, members
    cdef Py_ssize_t[::1] starts, favourite
    cdef double[::1] mass, link, margins, best, second
    cdef double[:, ::1] shared, valleys

    def __init__(self, scores, Py_ssize_t k, weight, ValleyTest test, bint is_distance):
        if len(weight) != scores.shape[1]:
            raise ValueError(f"Expected a weight for each of {scores.shape[1]} rows.")
        if not 0 <= np.min(test.windows) <= np.max(test.windows) <= BINS_TO_MEAN:
            raise ValueError(f"Expected windows of 0 to {BINS_TO_MEAN} bins.")
        self.scores, self.weight, self.n = scores, weight, len(weight)
        self.test, self.is_distance = test, is_distance
        self.top, self.runner_up, self.members = np.empty((3, self.n), dtype=np.int32)
        self.margins, self.best, self.second = np.empty((3, self.n))
        self.starts, self.favourite = np.empty((2, k + 2), dtype=np.intp)
        self.mass, self.link = np.empty((2, k))
        self.shared, self.valleys = np.empty((2, k, k))

    cdef void run(self, Py_ssize_t first, Py_ssize_t k, double* out) noexcept nogil:
        cdef Py_ssize_t a, b
        cdef double strip, worst = -1
        self.rank_clusters(first, k)
        self.group_rows(k)
        for b in range(k):
            for a in range(b):
                self.valleys[a, b] = INFINITY
                if self.are_adjacent(a, b):
                    self.valleys[a, b] = self.measure_pair(first, a, b, &strip)
                    worst = max(worst, strip)
                self.valleys[b, a] = self.valleys[a, b]
        out[0] = worst if worst >= 0 else 0.5
        self.span(k, out + 1, out + 2, out + 3)

    cdef void rank_clusters(self, Py_ssize_t first, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t row
        cdef int32_t cluster, wins, places
        cdef double score
        for row in range(self.n):
            self.best[row], self.second[row] = self.scores[first, row], -INFINITY
            self.top[row], self.runner_up[row] = 0, 1
        for cluster in range(1, k):
            # Masks instead of branches, whose outcome would be random.
            for row in range(self.n):
                score = self.scores[first + cluster, row]
                wins, places = -(score > self.best[row]), -(score > self.second[row])
                self.runner_up[row] ^= places & (self.runner_up[row] ^ cluster)
                self.runner_up[row] ^= wins & (self.runner_up[row] ^ self.top[row])
                self.top[row] ^= wins & (self.top[row] ^ cluster)
                self.second[row] = max(self.second[row], min(self.best[row], score))
                self.best[row] = max(self.best[row], score)

    cdef void group_rows(self, Py_ssize_t k) noexcept nogil:
        """Sort the rows by cluster, and weigh each cluster and each first-second pair."""
        cdef Py_ssize_t row, a, b
        memset(&self.starts[0], 0, (k + 2) * sizeof(Py_ssize_t))
        for a in range(k):
            memset(&self.shared[a, 0], 0, k * sizeof(double))
        for row in range(self.n):
            self.shared[self.top[row], self.runner_up[row]] += self.weight[row]
            self.starts[self.top[row] + 2] += 1
        for a in range(k):
            self.starts[a + 2] += self.starts[a + 1]
            self.mass[a], self.favourite[a] = 0, 0
            for b in range(k):
                self.mass[a] += self.shared[a, b]
                if self.shared[a, b] > self.shared[a, self.favourite[a]]:
                    self.favourite[a] = b
        for row in range(self.n):
            self.members[self.starts[self.top[row] + 1]] = <int32_t>row
            self.starts[self.top[row] + 1] += 1

    cdef bint are_adjacent(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        cdef double both = self.shared[a, b] + self.shared[b, a]
        return both > 0 and (
            both >= self.test.adjacent_share * min(self.mass[a], self.mass[b])
            or self.favourite[a] == b
            or self.favourite[b] == a
        )

    cdef double measure_pair(
        self, Py_ssize_t first, Py_ssize_t a, Py_ssize_t b, double* strip
    ) noexcept nogil:
        """Write the strip mass of a boundary, and return its valley z-score."""
        cdef Py_ssize_t[2] cluster = [a, b]
        cdef double[2] mean = [0, 0], per_bin = [0, 0]
        cdef double[2][BINS + 1] below
        cdef const double* of_a = &self.scores[first + a, 0]
        cdef const double* of_b = &self.scores[first + b, 0]
        cdef double total = self.mass[a] + self.mass[b], scatter = 0, sums, squares, u, tails = 0
        cdef Py_ssize_t at, row
        cdef int side, falls, step
        for side in range(2):
            sums = squares = 0
            for at in range(self.starts[cluster[side]], self.starts[cluster[side] + 1]):
                row = self.members[at]
                u = self.margins[at] = of_a[row] - of_b[row]
                sums += self.weight[row] * u
                squares += self.weight[row] * u * u
            if sums != 0:
                mean[side] = abs(sums) / self.mass[cluster[side]]
                per_bin[side] = BINS_TO_MEAN / mean[side]
                scatter += max(squares - abs(sums) * mean[side], 0)

        cdef double per_step = TAIL_STEPS / max(sqrt(scatter / total), 1e-300)
        memset(below, 0, sizeof(below))
        for side in range(2):
            for at in range(self.starts[cluster[side]], self.starts[cluster[side] + 1]):
                row = self.members[at]
                u = self.margins[at]
                falls, u = u < 0, abs(u)
                tails += self.weight[row] * _normal_tail(u * per_step)
                u *= per_bin[falls]
                if u < BINS:
                    below[falls][<int>u + 1] += self.weight[row]
        strip[0] = tails / total
        if self.is_distance:
            strip[0] = min(strip[0], self.near_strip(cluster, mean))
        if not (0 < mean[0] < INFINITY and 0 < mean[1] < INFINITY):
            return 0
        for side in range(2):
            for step in range(BINS):
                below[side][step + 1] += below[side][step]
        return _valley_z(below, mean, &self.test)

    cdef double near_strip(self, Py_ssize_t[2] cluster, double[2] reach) noexcept nogil:
        """The strip mass among the rows nearer than their cluster's mean.

        The far ends of long clusters widen the strip until it hides a plain gap between them.
        """
        cdef double total = 0, scatter = 0, tails = 0, mass, sums, squares, u, weight
        cdef Py_ssize_t at
        cdef int side
        for side in range(2):
            mass = sums = squares = 0
            for at in range(self.starts[cluster[side]], self.starts[cluster[side] + 1]):
                u = abs(self.margins[at])
                weight = self.weight[self.members[at]] * (u <= reach[side])
                mass, sums, squares = mass + weight, sums + weight * u, squares + weight * u * u
            if mass < self.test.min_near_rows:
                return INFINITY
            total, scatter = total + mass, scatter + max(squares - sums * sums / mass, 0)
        cdef double per_step = TAIL_STEPS / max(sqrt(scatter / total), 1e-300)
        for side in range(2):
            for at in range(self.starts[cluster[side]], self.starts[cluster[side] + 1]):
                if abs(self.margins[at]) <= reach[side]:
                    u = abs(self.margins[at])
                    tails += self.weight[self.members[at]] * _normal_tail(u * per_step)
        return tails / total

    cdef void span(self, Py_ssize_t k, double* valley, double* modes, double* parted) noexcept nogil:
        """Pool the z-scores over the shallowest boundaries that still connect the clusters.

        On one mode, each cluster has some boundary without a valley, whatever its others show.
        This is Prim's algorithm; a `link` of minus infinity marks a cluster as reached.
        """
        cdef Py_ssize_t reached, nearest, other, n_edges = 0
        valley[0], modes[0], parted[0] = 0, 1, 0
        for other in range(k):
            self.link[other] = INFINITY
        for reached in range(k):
            nearest = -1
            for other in range(k):
                if self.link[other] > -INFINITY and (
                    nearest < 0 or self.link[other] < self.link[nearest]
                ):
                    nearest = other
            if nearest < 0:
                break
            if self.link[nearest] < INFINITY:
                valley[0] += self.link[nearest]
                modes[0] += self.link[nearest] > self.test.mode_z
                parted[0] += min(max(self.link[nearest] / self.test.mode_z, 0), 1) / (k - 1)
                n_edges += 1
            self.link[nearest] = -INFINITY
            for other in range(k):
                if other != nearest:
                    self.link[other] = min(self.link[other], self.valleys[nearest, other])
        valley[0] /= sqrt(max(n_edges, 1))
