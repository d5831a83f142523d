"""EM for normal mixtures, for many k in one call. Fits are stacked, as in `_kmeans`.

The rows must be centred and of a size about 1, since the passes over them are in float32.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from cython cimport final
from libc.math cimport INFINITY, M_PI, fabs, log, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

cdef extern from "_mixtures.h" nogil:
    enum: BLOCK
    void linear_scores(const float*, Py_ssize_t, const float*, float, float*) noexcept
    void quadratic_scores(const float*, Py_ssize_t, const float*, const float*, float, float*) noexcept
    double to_posteriors(float*, Py_ssize_t, const float*) noexcept
    void add_moments(
        const float*, Py_ssize_t, const float*, const double*, float, float*, double*, double*, double*
    ) noexcept

# A block whose rows are this unlikely to belong to a component, all together, is left out of it.
cdef float NEGLIGIBLE = 1e-6


def fit_mixtures(
    const double[:, ::1] X,
    const double[::1] weight,
    const int32_t[:, ::1] starts,
    k_values,
    bint is_tied,
    const double[::1] ridge,
    Py_ssize_t max_iter,
    double tol,
):
    """From each row of labels in `starts`, run EM until a step gains less than `tol` for each row.

    It returns the stacked weights, means and covariances, and each fit's mean log-likelihood and
    number of steps. `ridge` is added to the diagonal of each covariance.
    """
    cdef const Py_ssize_t[::1] sizes = np.asarray(k_values, dtype=np.intp)
    labels = np.asarray(starts)
    if labels.shape != (len(sizes), len(X)) or len(weight) != len(X) or len(ridge) != X.shape[1]:
        raise ValueError("Expected a start and a weight for each row, and a ridge for each column.")
    if labels.min() < 0 or (labels.max(axis=1) >= sizes).any():
        raise ValueError("Each start's labels must lie in [0, k).")
    cdef Mixtures fits = Mixtures(X, weight, max(k_values), sum(k_values), is_tied, ridge)
    cdef double[::1] likelihood = np.empty(len(sizes))
    cdef Py_ssize_t[::1] n_iter = np.zeros(len(sizes), dtype=np.intp)
    cdef Py_ssize_t fit, first = 0
    cdef double before
    with nogil:
        for fit in range(sizes.shape[0]):
            fits.start(&starts[fit, 0], first, sizes[fit])
            likelihood[fit] = -INFINITY
            while n_iter[fit] < max_iter:
                before, likelihood[fit] = likelihood[fit], fits.step()
                n_iter[fit] += 1
                if fabs(likelihood[fit] - before) < tol:
                    break
            first += sizes[fit]
    return tuple(map(np.asarray, (fits.shares, fits.means, fits.covariances, likelihood, n_iter)))


def log_densities(
    const double[:, ::1] X,
    const double[::1] shares,
    const double[:, ::1] means,
    const double[:, :, ::1] covariances,
):
    """The logarithm of each component's weighted density, in shape (n_components, n_rows)."""
    cdef Py_ssize_t k = len(shares), d = X.shape[1], c, block
    if np.shape(means) != (k, d) or np.shape(covariances) != (k, d, d):
        raise ValueError(f"Expected {k} means and covariances of {d} columns.")
    cdef Mixtures fits = Mixtures(X, np.ones(len(X)), k, k, False, np.zeros(d))
    fits.shares[:], fits.means[:], fits.covariances[:] = shares, means, covariances
    cdef float[:, ::1] out = np.empty((k, fits.n_blocks * BLOCK), dtype=np.float32)
    with nogil:
        fits.first, fits.k = 0, k
        fits.pack(NULL)
        fits.factorise()
        for block in range(fits.n_blocks):
            for c in range(k):
                fits.score(block, c, &out[c, block * BLOCK])
    return np.asarray(out)[:, : len(X)].astype(np.float64)


@final
cdef class Mixtures:
    """The parameters of all fits, and the working arrays of the one that starts at `first`."""

    cdef const double[:, ::1] X
    cdef const double[::1] weight, ridge
    cdef bint is_tied
    cdef Py_ssize_t n, d, n_blocks, first, k
    cdef double total, shared_term, work
    cdef double[::1] shares, mass, whitened
    cdef double[:, ::1] means, sums, root, second_moment
    cdef double[:, :, ::1] covariances, products
    cdef float[::1] offsets
    cdef float[:, ::1] block_weight, posteriors, gaps, shifts
    cdef float[:, :, ::1] blocks, roots
    cdef Py_ssize_t[::1] ends

    def __init__(self, X, weight, Py_ssize_t k, Py_ssize_t n_stacked, bint is_tied, ridge):
        cdef Py_ssize_t d = X.shape[1]
        self.X, self.ridge, self.is_tied, self.n, self.d = X, ridge, is_tied, len(X), d
        self.weight, self.total = np.divide(weight, np.mean(weight)), len(X)
        self.n_blocks = (self.n + BLOCK - 1) // BLOCK
        self.shares, self.means = np.zeros(n_stacked), np.zeros((n_stacked, d))
        self.covariances = np.zeros((n_stacked, d, d))
        self.mass, self.sums, self.whitened = np.zeros(k), np.zeros((k, d)), np.zeros(d)
        self.products, self.root = np.zeros((1 if is_tied else k, d, d)), np.zeros((d, d))
        self.blocks = np.zeros((self.n_blocks, d, BLOCK), dtype=np.float32)
        self.block_weight = np.zeros((self.n_blocks, BLOCK), dtype=np.float32)
        self.posteriors, self.gaps = np.zeros((k, BLOCK), "f"), np.zeros((d, BLOCK), "f")
        self.roots = np.zeros((1 if is_tied else k, d, d), dtype=np.float32)
        self.shifts, self.offsets = np.zeros((k, d), "f"), np.zeros(k, "f")
        self.ends = np.zeros(k + 1, dtype=np.intp)
        if is_tied:
            self.second_moment = np.asarray(X).T * self.weight @ X / self.total

    cdef void pack(self, const int32_t* labels) noexcept nogil:
        """Sorted by label, most blocks have no part in most components."""
        cdef Py_ssize_t row, place, c, j
        memset(&self.ends[0], 0, (self.k + 1) * sizeof(Py_ssize_t))
        for row in range(self.n if labels else 0):
            self.ends[labels[row] + 1] += 1
        for c in range(self.k):
            self.ends[c + 1] += self.ends[c]
        for row in range(self.n):
            c = labels[row] if labels else 0
            place = self.ends[c]
            self.ends[c] += 1
            self.block_weight[place // BLOCK, place % BLOCK] = self.weight[row]
            for j in range(self.d):
                self.blocks[place // BLOCK, j, place % BLOCK] = self.X[row, j]

    cdef void start(self, const int32_t* labels, Py_ssize_t first, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t block, row, c = 0
        self.first, self.k = first, k
        self.pack(labels)
        for block in range(self.n_blocks):
            memset(&self.posteriors[0, 0], 0, k * BLOCK * sizeof(float))
            for row in range(min(<Py_ssize_t>BLOCK, self.n - block * BLOCK)):
                while block * BLOCK + row >= self.ends[c]:
                    c += 1
                self.posteriors[c, row] = self.block_weight[block, row]
            self.gather(block)
        self.maximise()

    cdef double step(self) except? -1 nogil:
        """Return the mean log-likelihood before the step."""
        cdef Py_ssize_t block, c
        cdef double likelihood = 0
        self.factorise()
        for block in range(self.n_blocks):
            for c in range(self.k):
                self.score(block, c, &self.posteriors[c, 0])
            likelihood += to_posteriors(&self.posteriors[0, 0], self.k, &self.block_weight[block, 0])
            self.gather(block)
        self.maximise()
        self.work += <double>self.n * self.k * self.d * self.d
        if self.work > 1e9:  # Ctrl-C should not have to wait
            self.work = 0
            with gil:
                PyErr_CheckSignals()
        return likelihood / self.total + self.shared_term

    cdef inline void score(self, Py_ssize_t block, Py_ssize_t c, float* out) noexcept nogil:
        cdef const float* x = &self.blocks[block, 0, 0]
        if self.is_tied:
            linear_scores(x, self.d, &self.shifts[c, 0], self.offsets[c], out)
        else:
            quadratic_scores(x, self.d, &self.roots[c, 0, 0], &self.shifts[c, 0], self.offsets[c], out)

    cdef void gather(self, Py_ssize_t block) noexcept nogil:
        cdef Py_ssize_t c
        for c in range(self.k):
            add_moments(
                &self.blocks[block, 0, 0],
                self.d,
                &self.posteriors[c, 0],
                &self.means[self.first + c, 0],
                NEGLIGIBLE,
                &self.gaps[0, 0],
                &self.mass[c],
                &self.sums[c, 0],
                NULL if self.is_tied else &self.products[c, 0, 0],
            )

    cdef void maximise(self) noexcept nogil:
        """Turn the gathered moments into parameters, and clear them."""
        cdef Py_ssize_t c, at, i, j
        cdef double value
        for c in range(self.k):
            at, self.mass[c] = self.first + c, self.mass[c] + 1e-12
            self.shares[at] = self.mass[c] / self.total
            for i in range(self.d):
                self.sums[c, i] /= self.mass[c]
                self.means[at, i] += self.sums[c, i]
        for i in range(self.d):
            for j in range(i + 1):
                if self.is_tied:
                    value = self.second_moment[i, j]
                    for at in range(self.first, self.first + self.k):
                        value -= self.shares[at] * self.means[at, i] * self.means[at, j]
                for c in range(self.k):
                    if not self.is_tied:
                        value = self.products[c, i, j] / self.mass[c] - self.sums[c, i] * self.sums[c, j]
                        self.products[c, i, j] = 0
                    self.covariances[self.first + c, j, i] = value
                    self.covariances[self.first + c, i, j] = value + self.ridge[i] * (i == j)
        memset(&self.mass[0], 0, self.k * sizeof(double))
        memset(&self.sums[0, 0], 0, self.k * self.d * sizeof(double))

    cdef void factorise(self) noexcept nogil:
        """Put the parameters in the form that `score` takes."""
        cdef Py_ssize_t c, at, i, j, d = self.d
        cdef double log_scale = 0, offset, value
        for c in range(self.k):
            at = self.first + c
            if c == 0 or not self.is_tied:
                log_scale = self.invert_root(at) - d * log(2 * M_PI) / 2
            offset = log(self.shares[at] + 1e-300) + log_scale
            for i in range(d):
                value = 0
                for j in range(i + 1):
                    value += self.root[i, j] * self.means[at, j]
                self.whitened[i] = self.shifts[c, i] = value
            for i in range(d):
                if self.is_tied:
                    value = 0
                    for j in range(i, d):
                        value += self.root[j, i] * self.whitened[j]
                    self.shifts[c, i], offset = value, offset - self.whitened[i] ** 2 / 2
                else:
                    for j in range(i + 1):
                        self.roots[c, i, j] = self.root[i, j]
            self.offsets[c] = offset
        # With one covariance, the scores leave out a quadratic term that all components share.
        self.shared_term = 0
        for c in range(d if self.is_tied else 0):
            for i in range(c + 1):
                value = 0
                for j in range(c + 1):
                    value += self.root[c, j] * self.second_moment[i, j]
                self.shared_term -= value * self.root[c, i] / 2

    cdef double invert_root(self, Py_ssize_t at) noexcept nogil:
        """Set `root` to the inverse of a covariance's Cholesky factor, and return its log det."""
        cdef Py_ssize_t i, j, m, d = self.d
        cdef double value, log_det = 0
        cdef double* root = &self.root[0, 0]
        cdef double* row = &self.whitened[0]
        for i in range(d):
            value = self.covariances[at, i, i]
            for j in range(i):  # row i of the factor, from the rows of the inverse so far
                row[j] = 0
                for m in range(j + 1):
                    row[j] += root[j * d + m] * self.covariances[at, i, m]
                value -= row[j] * row[j]
            value = 1 / sqrt(max(value, 1e-9 * self.covariances[at, i, i], 1e-30))
            memset(&root[i * d], 0, i * sizeof(double))
            for j in range(i):
                for m in range(j + 1):
                    root[i * d + m] -= value * row[j] * root[j * d + m]
            root[i * d + i], log_det = value, log_det + log(value)
        return log_det
