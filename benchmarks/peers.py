"""The rules for k that the selector is compared with, and a common recipe."""

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import calinski_harabasz_score, silhouette_score

from sklearn_stability import BregmanKMeans, StabilityKSelector

N_GAP_REFERENCES = 5
MAX_SILHOUETTE_ROWS = 5000


def sweep_labels(X: np.ndarray, true_k: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Each rule's k-means labels. They are given a range that holds the true k."""
    largest = min(max(12, true_k + 8), len(np.unique(X, axis=0)) // 2)
    fits = [KMeans(k, n_init=10, random_state=seed).fit(X) for k in range(1, largest + 1)]
    cuts = [fit.labels_ for fit in fits]
    lowest = StabilityKSelector(k_values=range(2, largest + 1), rule="min_instability")
    lowest.set_params(n_resamples=20, random_state=seed)
    return {
        "silhouette": max(cuts[1:], key=lambda labels: silhouette(X, labels)),
        "Calinski-Harabasz": max(cuts[1:], key=lambda labels: calinski_harabasz_score(X, labels)),
        "lowest instability": lowest.fit(X).labels_,
        "gap": cuts[_by_gap(X, [fit.inertia_ for fit in fits], np.random.default_rng(seed)) - 1],
    }


def umap_hdbscan(X: np.ndarray, seed: int) -> np.ndarray:
    """HDBSCAN on ten UMAP components. A cluster needs 1% of the rows, and at least five."""
    from umap import UMAP  # its import takes seconds

    embedding = UMAP(30, 10, min_dist=0, random_state=seed).fit_transform(X)
    return HDBSCAN(max(5, len(X) // 100), copy=True).fit_predict(embedding)


def silhouette(X: np.ndarray, labels: np.ndarray) -> float:
    """Of some rows if there are many, and -1 where it is not defined."""
    some = np.random.default_rng(0).permutation(len(X))[:MAX_SILHOUETTE_ROWS]
    is_defined = 1 < len(np.unique(labels[some])) < len(some)
    return silhouette_score(X[some], labels[some]) if is_defined else -1


def _by_gap(X: np.ndarray, inertias: list[float], rng: np.random.Generator) -> int:
    """The gap statistic of Tibshirani, Walther and Hastie, with a box along the principal axes."""
    centred = X - X.mean(axis=0)
    rotated = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    boxes = rng.uniform(
        rotated.min(axis=0), rotated.max(axis=0), (N_GAP_REFERENCES, *rotated.shape)
    )
    gaps = []
    for k, inertia in enumerate(inertias, start=1):
        fits = [BregmanKMeans(k, n_init=1, tol=1e-4, random_state=0).fit(box) for box in boxes]
        logs = np.log([fit.inertia_ for fit in fits])
        gaps.append(logs.mean() - np.log(max(inertia, 1e-300)))
        if k > 1 and gaps[-2] >= gaps[-1] - logs.std() * np.sqrt(1 + 1 / len(logs)):
            return k - 1
    return len(inertias)
