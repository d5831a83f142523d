"""k-means for many k on the inner products of the rows, which is faster when rows are wide.

Rows move one at a time, whenever that lowers the cost (Hartigan's method). Among many columns a
row pulls its own centre towards it, so moving all rows at once would stop at a poor fit.
"""

import numpy as np

from cython cimport final
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #include <stdint.h>
    #include "_clones.h"
    CLONED
    static void add_scaled(double *__restrict sums, const double *row, double weight, Py_ssize_t n) {
        for (Py_ssize_t at = 0; at < n; at++) sums[at] += weight * row[at];
    }
    /* Where `sums` are a cluster's, lower each row's `least` cost of joining another than its own. */
    CLONED
    static void offer_cluster(const double *sums, double mass, double square, int32_t cluster,
                              const double *length, const double *weight, const int32_t *labels,
                              Py_ssize_t n, double *__restrict least) {
        for (Py_ssize_t row = 0; row < n; row++) {
            double cost = ((length[row] * mass - 2 * sums[row]) * mass + square)
                          / (mass * (mass + weight[row]));
            least[row] = ((cost < least[row]) & (labels[row] != cluster)) ? cost : least[row];
        }
    }
    """
    void add_scaled(double*, const double*, double, Py_ssize_t) noexcept nogil
    void offer_cluster(
        const double*, double, double, int32_t, const double*, const double*, const int32_t*,
        Py_ssize_t, double*,
    ) noexcept nogil

cdef enum:
    MAX_SWEEPS = 100

# A gain below this share of a row's squared length may be rounding, and could go round in circles.
cdef double ROUNDING = 1e-12


def fit_gram_path(const double[:, ::1] gram, const double[::1] weight, k_values, rng):
    """The labels for each of the rising `k_values`, in shape (len(k_values), n_rows).

    Each is the best of a fresh start, a split of the fit before, and a merger of the fit after.
    """
    if not 0 < gram.shape[0] == gram.shape[1] == weight.shape[0]:
        raise ValueError(f"Expected the square inner products of {weight.shape[0]} rows.")
    if min(k_values) < 1 or (np.diff(k_values) <= 0).any():
        raise ValueError("Expected rising, positive k_values.")
    cdef const Py_ssize_t[::1] sizes = np.asarray(k_values, dtype=np.intp)
    cdef Py_ssize_t most = sizes[sizes.shape[0] - 1]
    cdef Partition fit = Partition(gram, weight, most, rng), rival = Partition(gram, weight, most, rng)
    cdef Partition seeded = Partition(gram, weight, most, rng)
    result = np.zeros((sizes.shape[0], gram.shape[0]), dtype=np.int32)
    cdef int32_t[:, ::1] best = result
    cdef double[::1] costs = np.full(sizes.shape[0], INFINITY)
    cdef Py_ssize_t step
    cdef bint rival_won
    with nogil:
        seeded.start_seeding()
        fit.copy(seeded)
    for step in range(sizes.shape[0]):
        with nogil:  # taken back at each step, so that Ctrl-C is seen
            while fit.k < sizes[step]:
                fit.split()
                seeded.add_seed(most)
            fit.settle(&best[step, 0], &costs[step])
            rival.copy(seeded)
            rival_won = rival.settle(&best[step, 0], &costs[step])
        if rival_won:
            fit, rival = rival, fit
    for step in range(sizes.shape[0] - 2, -1, -1):
        with nogil:
            while fit.k > sizes[step]:
                fit.merge()
            if not fit.settle(&best[step, 0], &costs[step]):
                fit.load(&best[step, 0])
    return result


def nearest_by_products(const double[:, ::1] gram, Py_ssize_t count):
    """The distances and positions of each row's `count` nearest other rows, nearest first."""
    cdef Py_ssize_t n = gram.shape[0], row, other, at
    if gram.shape[1] != n or not 0 <= count < max(n, 1):
        raise ValueError(f"Expected square inner products of more than {count} rows.")
    cdef const double[::1] length = np.diagonal(gram).copy()
    cdef double[:, ::1] squares = np.full((n, count), INFINITY)
    cdef Py_ssize_t[:, ::1] found = np.zeros((n, count), dtype=np.intp)
    cdef double square
    with nogil:
        for row in range(n if count else 0):
            for other in range(n):
                square = length[row] + length[other] - 2 * gram[row, other]
                if square < squares[row, count - 1] and other != row:
                    at = count - 1
                    while at and squares[row, at - 1] > square:
                        squares[row, at], found[row, at] = squares[row, at - 1], found[row, at - 1]
                        at -= 1
                    squares[row, at], found[row, at] = square, other
    return np.sqrt(np.abs(squares)), np.asarray(found)


@final
cdef class Partition:
    """Labels, with each cluster's sum as its inner products with every row and with itself."""

    cdef const double[:, ::1] gram
    cdef const double[::1] weight, length, chance
    cdef Py_ssize_t n, k, n_drawn
    cdef int32_t[::1] labels
    cdef Py_ssize_t[::1] count
    cdef double[:, ::1] sums
    cdef double[::1] mass, square, closest, spare

    def __init__(self, gram, weight, Py_ssize_t most, rng):
        self.gram, self.weight, self.n, self.k = gram, weight, len(weight), 1
        self.length, self.chance = np.diagonal(gram).copy(), rng.random(most * (4 + most))
        self.labels, self.count = np.zeros(self.n, dtype=np.int32), np.zeros(most, dtype=np.intp)
        self.mass, self.square, self.spare = np.zeros((3, most))
        self.sums, self.closest = np.zeros((most, self.n)), np.full(self.n, INFINITY)

    cdef void copy(self, Partition other) noexcept nogil:
        self.k = other.k
        memcpy(&self.labels[0], &other.labels[0], self.n * sizeof(int32_t))
        memcpy(&self.sums[0, 0], &other.sums[0, 0], self.k * self.n * sizeof(double))
        memcpy(&self.count[0], &other.count[0], self.k * sizeof(Py_ssize_t))
        memcpy(&self.mass[0], &other.mass[0], self.k * sizeof(double))
        memcpy(&self.square[0], &other.square[0], self.k * sizeof(double))

    cdef inline void add(self, Py_ssize_t row, Py_ssize_t cluster, int sign) noexcept nogil:
        cdef double weight = sign * self.weight[row]
        cdef double* sums = &self.sums[cluster, 0]
        cdef const double* products = &self.gram[row, 0]
        self.square[cluster] += weight * (2 * sums[row] + weight * products[row])
        self.mass[cluster] += weight
        self.count[cluster] += sign
        add_scaled(sums, products, weight, self.n)

    cdef inline void move(self, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
        if self.labels[row] != cluster:
            self.add(row, self.labels[row], -1)
            self.add(row, cluster, 1)
            self.labels[row] = <int32_t>cluster

    cdef void load(self, const int32_t* labels) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(self.n):
            self.move(row, labels[row])

    cdef inline double between(self, Py_ssize_t row, Py_ssize_t other) noexcept nogil:
        return max(self.length[row] + self.length[other] - 2 * self.gram[row, other], 0)

    cdef inline double joining(self, Py_ssize_t row, Py_ssize_t cluster, int sign) noexcept nogil:
        """The cost that a row brings to a cluster, or with `sign` -1 takes away, for each weight."""
        cdef double mass = self.mass[cluster]
        if self.count[cluster] + min(sign, 0) == 0:
            return 0
        return (
            (self.length[row] * mass - 2 * self.sums[cluster, row]) * mass + self.square[cluster]
        ) / (mass * (mass + sign * self.weight[row]))

    cdef Py_ssize_t draw_row(self, const double* odds) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t row
        for row in range(self.n):
            total += self.weight[row] * odds[row]
        total *= self.chance[self.n_drawn % self.chance.shape[0]]
        self.n_drawn += 1
        for row in range(self.n):
            total -= self.weight[row] * odds[row]
            if total < 0:
                return row
        return self.n - 1

    cdef void start_seeding(self) noexcept nogil:
        """One cluster, with a random row as its seed. `closest` is the distance to a row's seed."""
        cdef Py_ssize_t row, seed = <Py_ssize_t>(self.chance[self.chance.shape[0] - 1] * self.n)
        for row in range(self.n):
            self.add(row, 0, 1)
            self.closest[row] = self.between(seed, row)

    cdef void add_seed(self, Py_ssize_t most) noexcept nogil:
        """One step of greedy k-means++. The new cluster takes the rows nearest to its seed."""
        cdef Py_ssize_t trial, row, drawn, seed = 0
        cdef double total, least = INFINITY
        for trial in range(2 + <Py_ssize_t>log(most)):
            drawn, total = self.draw_row(&self.closest[0]), 0
            for row in range(self.n):
                total += self.weight[row] * min(self.closest[row], self.between(drawn, row))
            if total < least:
                least, seed = total, drawn
        for row in range(self.n):
            if self.between(seed, row) < self.closest[row]:
                self.closest[row] = self.between(seed, row)
                self.move(row, self.k)
        self.k += 1

    cdef void split(self) noexcept nogil:
        """Start one more cluster, from a row of the costliest."""
        cdef Py_ssize_t row, cluster, parent = 0
        for cluster in range(self.k):
            self.spare[cluster] = 0
        for row in range(self.n):
            self.closest[row] = max(self.joining(row, self.labels[row], -1), 0)
            self.spare[self.labels[row]] += self.weight[row] * self.closest[row]
        for cluster in range(self.k):
            if self.spare[cluster] > self.spare[parent]:
                parent = cluster
        for row in range(self.n):
            self.closest[row] *= self.labels[row] == parent
        if self.spare[parent] > 0:
            self.move(self.draw_row(&self.closest[0]), self.k)
        self.k += 1

    cdef void merge(self) noexcept nogil:
        """Join the two clusters for which that costs least, and let the last take the free name."""
        cdef Py_ssize_t a, b, row, keep = 0, drop = 1
        cdef double least = INFINITY, cost
        for b in range(1, self.k):
            for a in range(b):
                self.spare[a] = 0
            for row in range(self.n):
                if self.labels[row] < b:
                    self.spare[self.labels[row]] += self.weight[row] * self.sums[b, row]
            for a in range(b):
                cost = 0
                if self.count[a] and self.count[b]:
                    cost = self.square[a] / self.mass[a] + self.square[b] / self.mass[b] - (
                        self.square[a] + self.square[b] + 2 * self.spare[a]
                    ) / (self.mass[a] + self.mass[b])
                if cost < least:
                    least, keep, drop = cost, a, b
        self.k -= 1
        for row in range(self.n):
            if self.labels[row] == drop:
                self.move(row, keep)
            elif self.labels[row] == self.k:
                self.move(row, drop)

    cdef bint settle(self, int32_t* best, double* least) noexcept nogil:
        """Move rows until none gains. If the cost is the least so far, keep the labels and say so."""
        cdef Py_ssize_t sweep, row, cluster, own, target
        cdef double cost, bar, explained = 0, total = 0
        cdef bint moved
        for sweep in range(MAX_SWEEPS):
            moved = False
            self.screen()
            for row in range(self.n):
                own = target = self.labels[row]
                bar = self.joining(row, own, -1) - ROUNDING * self.length[row]
                if not self.closest[row] < bar:
                    continue
                for cluster in range(self.k):
                    cost = self.joining(row, cluster, 1)
                    if cost < bar and cluster != own:
                        bar, target = cost, cluster
                if target != own and self.count[own] > 1:
                    self.move(row, target)
                    moved = True
            if not moved:
                break
        for row in range(self.n):
            total += self.weight[row] * self.length[row]
        for cluster in range(self.k):
            if self.count[cluster]:
                explained += self.square[cluster] / self.mass[cluster]
        if total - explained < least[0] - ROUNDING * total:
            least[0] = total - explained
            memcpy(best, &self.labels[0], self.n * sizeof(int32_t))
            return True
        return False

    cdef void screen(self) noexcept nogil:
        """Each row's least cost in another cluster, for all rows at once. Few will want to move."""
        cdef Py_ssize_t row, cluster
        cdef bint has_empty = False
        for cluster in range(self.k):
            has_empty |= self.count[cluster] == 0
        for row in range(self.n):
            self.closest[row] = 0 if has_empty else INFINITY
        for cluster in range(0 if has_empty else self.k):
            offer_cluster(
                &self.sums[cluster, 0], self.mass[cluster], self.square[cluster], <int32_t>cluster,
                &self.length[0], &self.weight[0], &self.labels[0], self.n, &self.closest[0],
            )
