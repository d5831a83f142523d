"""spectral_convergence: how spectral clustering settles as the sample grows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import clone
from sklearn.utils import Bunch, check_array, check_random_state

from ...utils._labels import switched_mass
from ...utils._parallel import serial_blas
from ...utils._typing import Array, Matrix, Seed, Table
from ...utils._validation import check_count
from ...utils._warnings import held_warnings
from ._affinities import PRECOMPUTED_AFFINITIES
from ._clustering import NormalizedSpectralClustering
from ._matrix_checks import check_square

# The reference fit has at most this many times the rows of the largest sample.
REFERENCE_FACTOR = 4
# Eigenvalues of n rows count as repeated if they differ by less than this share, over sqrt(n).
SAMPLING_NOISE = 8.0


def spectral_convergence(
    estimator: NormalizedSpectralClustering,
    X: Table,
    *,
    sample_sizes: ArrayLike,
    n_resamples: int = 10,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Bunch:
    """Eigenvalues, eigenvectors and clusters of random samples, against the sample size.

    Each sample is compared with a reference fit, which stands in for the limit. The reference
    uses all rows, up to four times the largest sample. Sizes close to that of X share most of
    their rows with it, and so look better than they are.

    Parameters
    ----------
    estimator : NormalizedSpectralClustering
        The settings to study. It is cloned, and ``n_landmarks="auto"`` is taken as exact.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows, or a square matrix for a precomputed affinity.
    sample_sizes : array-like of int, of shape (n_sizes,)
        The numbers of rows to draw, without replacement.
    n_resamples : int, default=10
        Samples of each size. Every result is a mean over them.
    n_jobs : int, default=None
        Threads of each fit. None keeps the estimator's own setting.
    random_state : int, RandomState instance or None, default=None
        Seeds the samples and the fits.

    Returns
    -------
    sklearn.utils.Bunch
        Arrays with one entry per size:

        sample_size : ndarray of shape (n_sizes,)
            The sizes.
        eigenvalues : ndarray of shape (n_sizes, n_components)
            The Laplacian's eigenvalues. Those of the unnormalized one are divided by the size,
            which is the scale on which they have a limit.
        eigenvector_distance : ndarray of shape (n_sizes,)
            Sine of the largest angle from the span of the sample's eigenvectors to that of the
            reference, in [0, 1]. Signs and rotations do not count. If the last eigenvalue
            repeats, the reference spans all of its eigenvectors.
        switched_mass : ndarray of shape (n_sizes,)
            Share of the reference's rows that the sample's fit puts in another cluster.
        peak : ndarray of shape (n_sizes,)
            Largest share of an eigenvector's squared length that lies on one row. It falls
            towards 0 for spread-out eigenvectors, and rises towards 1 for a spike.

    Notes
    -----
    The cost is ``n_sizes * n_resamples`` fits and predictions, and one reference fit. Only the
    reference's warnings are shown. von Luxburg, Bousquet and Belkin (COLT 2004) prove convergence
    for the normalized Laplacians of a fixed kernel. A neighbour graph is not one: its eigenvalues
    fall as the sample grows.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import NormalizedSpectralClustering, spectral_convergence
    >>> X, _ = make_blobs(1000, centers=[[-2, 0], [2, 0]], random_state=0)
    >>> model = NormalizedSpectralClustering(2, affinity="rbf", gamma=0.2)
    >>> result = spectral_convergence(model, X, sample_sizes=[25, 400], random_state=0)
    >>> result.eigenvalues.shape
    (2, 2)
    >>> bool(result.eigenvector_distance[1] < result.eigenvector_distance[0] / 2)
    True
    """
    if not isinstance(estimator, NormalizedSpectralClustering):
        raise TypeError(
            f"estimator must be a NormalizedSpectralClustering; got {type(estimator).__name__}."
        )
    check_count(n_resamples, "n_resamples")
    X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X")
    pairwise = estimator.affinity in PRECOMPUTED_AFFINITIES
    if pairwise:
        check_square(X, f"With affinity={estimator.affinity!r}, X")
    n_components = (
        estimator.n_clusters if estimator.n_components is None else estimator.n_components
    )
    check_count(estimator.n_clusters, "n_clusters")
    fewest = max(estimator.n_clusters, check_count(n_components, "n_components"))
    sizes = _check_sizes(sample_sizes, fewest, X.shape[0])

    rng = check_random_state(random_state)
    template = clone(estimator).set_output(transform="default")
    template.set_params(
        n_landmarks=None if estimator.n_landmarks == "auto" else estimator.n_landmarks,
        n_jobs=estimator.n_jobs if n_jobs is None else n_jobs,
        random_state=rng.randint(2**31 - 1),
    )

    def draw(size: int) -> Array:
        return np.sort(rng.choice(X.shape[0], min(size, X.shape[0]), replace=False))

    def take(rows: Array, training_rows: Array) -> Matrix:
        return X[np.ix_(rows, training_rows)] if pairwise else X[rows]

    reference_rows = draw(REFERENCE_FACTOR * sizes.max())
    reference = clone(template).fit(take(reference_rows, reference_rows))
    result = Bunch(sample_size=sizes, eigenvalues=np.zeros((len(sizes), n_components)))
    result.eigenvector_distance, result.switched_mass, result.peak = np.zeros((3, len(sizes)))
    with held_warnings(), serial_blas():
        wide = clone(template).set_params(n_components=2 * n_components + 2)
        wide.fit(take(reference_rows, reference_rows))
        n_spanning = _count_with_repeats(wide, n_components)
        for position, size in enumerate(sizes):
            for _ in range(n_resamples):
                rows = draw(size)
                fit = clone(template).fit(take(rows, rows))
                values = _limit_scale(fit)
                vectors = fit.embedding_[:, : len(values)]
                limit = wide.transform(take(rows, reference_rows))[:, :n_spanning]
                labels = fit.predict(take(reference_rows, rows))
                # A sample with too few distinct rows lacks its last eigenvalues.
                result.eigenvalues[position, : len(values)] += values
                result.eigenvalues[position, len(values) :] = np.nan
                result.eigenvector_distance[position] += _distance_to_span(vectors, limit)
                result.switched_mass[position] += switched_mass(labels, reference.labels_)
                result.peak[position] += np.square(_unit_columns(vectors)).max()
    for name in ("eigenvalues", "eigenvector_distance", "switched_mass", "peak"):
        result[name] /= n_resamples
    return result


def _check_sizes(sample_sizes: ArrayLike, fewest: int, n_rows: int) -> Array:
    sizes = np.array(sample_sizes)
    if sizes.ndim != 1 or sizes.size == 0 or sizes.dtype.kind not in "iu":
        raise ValueError(f"sample_sizes must be a list of integers; got {sample_sizes!r}.")
    if sizes.min() < fewest or sizes.max() > n_rows:
        raise ValueError(
            f"sample_sizes must be at least the {fewest} clusters or components, and at most the "
            f"{n_rows} rows of X; got {sizes.tolist()}."
        )
    return sizes.astype(np.intp)


def _grows_with_rows(fit: NormalizedSpectralClustering) -> bool:
    return fit.laplacian == "unnormalized" and fit.n_landmarks is None


def _limit_scale(fit: NormalizedSpectralClustering) -> Array:
    return fit.eigenvalues_ / (len(fit.labels_) if _grows_with_rows(fit) else 1)


def _count_with_repeats(fit: NormalizedSpectralClustering, count: int) -> int:
    """`count`, plus the following eigenvalues that equal the last up to sampling noise."""
    values = _limit_scale(fit)
    last = values[:count][-1]
    # Eigenvalues crowd towards 0 and towards the essential spectrum, and noise shrinks there too.
    essential = fit.degrees_.min() / len(fit.labels_) if _grows_with_rows(fit) else 1
    room = min(last, abs(essential - last))
    return int(np.sum(values <= last + SAMPLING_NOISE * room / np.sqrt(len(fit.labels_))))


def _unit_columns(vectors: Array) -> Array:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=0), np.finfo(float).tiny)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1)


def _distance_to_span(vectors: Array, others: Array) -> float:
    own, target = linalg.orth(_unit_columns(vectors)), linalg.orth(_unit_columns(others))
    return min(float(linalg.svdvals(own - target @ (target.T @ own)).max(initial=0)), 1.0)
