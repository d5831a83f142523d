"""The selector's whole `fit`, beside the same fits by other k-means, and on two threads."""

import importlib.util
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from sklearn_stability import NormalizedSpectralClustering, StabilityKSelector
from sklearn_stability.cluster._divergences import SquaredEuclidean
from sklearn_stability.cluster._points import Points
from sklearn_stability.resampling._kmeans_fitter import fit_centres

from timing import race, report

SHAPES = [(1024, 2), (2048, 64), (20_000, 16)]
K_VALUES = np.arange(2, 13)
N_SAMPLES, N_STARTS = 20, 3

# Takes rows, k and a seed, and returns the centres of one start.
Start = Callable[[np.ndarray, int, int], np.ndarray]


class Refitted(NormalizedSpectralClustering):
    """A subclass may fit in its own way, so the selector fits each of its k separately."""


def peers() -> dict[str, Start]:
    def with_api_of(kmeans: type) -> Start:
        return lambda X, k, seed: kmeans(k, n_init=1, random_state=seed).fit(X).cluster_centers_

    found = {"scikit-learn": with_api_of(KMeans)}
    if importlib.util.find_spec("sklearnex"):
        found["scikit-learn-intelex"] = with_api_of(
            importlib.import_module("sklearnex.cluster").KMeans
        )
    if importlib.util.find_spec("faiss"):
        faiss = importlib.import_module("faiss")

        def with_faiss(X: np.ndarray, k: int, seed: int) -> np.ndarray:
            # By default it would subsample the rows, and so solve a smaller problem.
            model = faiss.Kmeans(
                X.shape[1], k, seed=seed, min_points_per_centroid=1, max_points_per_centroid=len(X)
            )
            model.train(X.astype(np.float32))
            return model.centroids

        found["faiss"] = with_faiss
    return found


def loop(start: Start, samples: list[np.ndarray]) -> list[list[np.ndarray]]:
    return [
        [start(X, int(k), N_STARTS * index + seed) for seed in range(N_STARTS)]
        for index, X in enumerate(samples)
        for k in K_VALUES
    ]


def batch(samples: list[np.ndarray]) -> list[list[np.ndarray]]:
    """The selector's fitting step, on samples that the peers can be given too."""
    fits = []
    for seed, X in enumerate(samples):
        points = Points(X, SquaredEuclidean())
        stacked = fit_centres(points.rows(), K_VALUES, seed)
        fits += [[centres] for centres in np.split(stacked, np.cumsum(K_VALUES)[:-1])]
    return fits


def inertias(fits: list[list[np.ndarray]], samples: list[np.ndarray]) -> np.ndarray:
    """Of the best start of each fit, measured in one way for all."""
    rows = [X for X in samples for _ in K_VALUES]
    return np.array(
        [
            min(cdist(X, centres, "sqeuclidean").min(axis=1).sum() for centres in starts)
            for X, starts in zip(rows, fits, strict=True)
        ]
    )


def choose(X: np.ndarray, estimator: object = None, **params: object) -> int:
    return StabilityKSelector(estimator, random_state=0, **params).fit(X).n_clusters_


def main() -> None:
    starts, rng = peers(), np.random.default_rng(0)
    for n, d in SHAPES:
        X, _ = make_blobs(n, d, centers=5, random_state=0)
        samples = [X[rng.permutation(n)[: n // 2]] for _ in range(N_SAMPLES)]
        ours = partial(choose, X, k_values=K_VALUES, sample_size=0.5, n_resamples=N_SAMPLES)
        whole, kernel, *loops = race(
            ours,
            partial(batch, samples),
            *(partial(loop, start, samples) for start in starts.values()),
        )
        own = inertias(kernel.result, samples)
        for name, peer in zip(starts, loops, strict=True):
            note = f"our inertia is {np.mean(own / inertias(peer.result, samples)):.4f} of theirs"
            report(f"Selector, {n:,} x {d}", whole, peer, f"660 {name} fits", note)
        report(f"k-means kernel alone, {n:,} x {d}", kernel, loops[0], "660 scikit-learn fits")

    two, one = race(*(partial(choose, X, n_jobs=n) for n in (2, 1)), repeats=9)
    report(f"Two threads, defaults, {len(X):,} x {d}", two, one, "one thread")

    X, _ = make_blobs(1024, 2, centers=5, random_state=0)
    halves = [X[rng.permutation(1024)[:512]] for _ in range(N_SAMPLES)]
    defaults, peer = race(
        partial(choose, X),
        lambda: [
            KMeans(k, n_init=N_STARTS, random_state=0).fit(half)
            for half in halves
            for k in K_VALUES
        ],
        repeats=5,
    )
    report("Defaults, 1,024 x 2", defaults, peer, "220 KMeans(n_init=3) on half-samples")

    X, _ = make_blobs(3000, 8, centers=5, cluster_std=2, random_state=0)
    warnings.filterwarnings("ignore", ".*connected components")  # from refits at a small k
    spectral = NormalizedSpectralClustering(), Refitted()
    shared, refitted = race(*(partial(choose, X, one, k_values=K_VALUES) for one in spectral))
    note = f"k = {shared.result} and {refitted.result}"
    report("Spectral selector, 3,000 x 8", shared, refitted, "refitting at each k", note)


if __name__ == "__main__":
    main()
