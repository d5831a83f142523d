"""Accuracy on tables with known classes.

    python benchmarks/accuracy.py [--folder FOLDER] [--seeds N] [METHOD ...]

The folder holds `.npz` files with arrays `X` and `y`. doc/benchmarks.rst lists public ones. Without
it, the tables that scikit-learn bundles are used.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from sklearn_stability import (
    LeidenClustering,
    NormalizedSpectralClustering,
    StabilityKSelector,
    StabilitySearch,
    assess_clustering,
)

from labelled_sets import bundled, read_folder
from peers import silhouette, sweep_labels, umap_hdbscan

# For each line of the report, labelings of which the one nearest to the classes counts.
Answers = dict[str, list[np.ndarray]]


def selector(X: np.ndarray, k: int, seed: int, estimator: Any = None) -> Answers:
    fitted = StabilityKSelector(estimator, random_state=seed).fit(X)
    return {"choice": [fitted.labels_], "best level": list(map(fitted.labels_at, fitted.levels_))}


def told_k(X: np.ndarray, k: int, seed: int) -> Answers:
    models = {
        "NormalizedSpectralClustering": NormalizedSpectralClustering(k),
        "SpectralClustering, neighbours": SpectralClustering(k, affinity="nearest_neighbors"),
        "KMeans": KMeans(k, n_init=10),
    }
    return {
        name: [one.set_params(random_state=seed).fit_predict(X)] for name, one in models.items()
    }


def tuned(X: np.ndarray, seed: int, estimator: Any, name: str, values: Any) -> Answers:
    search = StabilitySearch(estimator, {name: list(values)}, random_state=seed).fit(X)
    cuts = [clone(estimator).set_params(**{name: value}).fit_predict(X) for value in values]
    return {
        "choice": [search.labels_],
        "silhouette": [max(cuts, key=partial(silhouette, X))],
        "best of the grid": cuts,
    }


def dbscan(X: np.ndarray, k: int, seed: int) -> Answers:
    reach = np.median(NearestNeighbors(n_neighbors=5).fit(X).kneighbors()[0].max(axis=1))
    return tuned(X, seed, DBSCAN(), "eps", np.geomspace(0.8 * reach, 8 * reach, 10))


def hdbscan(X: np.ndarray, k: int, seed: int) -> Answers:
    sizes = np.array([4, 6, 10, 16, 25, 40, 64, 100])
    return tuned(X, seed, HDBSCAN(copy=True), "min_cluster_size", sizes[sizes < len(X) / 4])


def leiden(X: np.ndarray, k: int, seed: int) -> Answers:
    resolutions = [0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.5]
    return tuned(X, seed, LeidenClustering(random_state=seed), "resolution", resolutions)


def significant(X: np.ndarray, k: int, seed: int) -> Answers:
    """Labels that do not reach p <= 0.05 count as one cluster."""
    labels = KMeans(k, n_init=10, random_state=seed).fit_predict(X)
    return {"k-means": [labels * (assess_clustering(X, labels, random_state=seed).p_value <= 0.05)]}


def repair(X: np.ndarray, k: int, seed: int) -> Answers:
    pieces = KMeans(min(2 * k + 2, len(X) // 8), n_init=5, random_state=0).fit_predict(X)
    result = assess_clustering(X, pieces, random_state=seed)
    return {"given": [pieces], "tested": [result.tested_labels], "merged": [result.merged_labels]}


def recipes(X: np.ndarray, k: int, seed: int) -> Answers:
    communities = LeidenClustering(random_state=seed).fit_predict(X)
    return {"Leiden": [communities], "UMAP and HDBSCAN": [umap_hdbscan(X, seed)]}


METHODS: dict[str, Callable[[np.ndarray, int, int], Answers]] = {
    "selector": selector,
    "rules": lambda *case: {rule: [labels] for rule, labels in sweep_labels(*case).items()},
    "search": lambda X, k, seed: {"choice": [StabilitySearch(random_state=seed).fit_predict(X)]},
    "spectral-selector": partial(selector, estimator=NormalizedSpectralClustering()),
    "told-k": told_k,
    "dbscan": dbscan,
    "hdbscan": hdbscan,
    "leiden": leiden,
    "significant": significant,
    "repair": repair,
    "recipes": recipes,
}


def n_clusters(labels: np.ndarray) -> int:
    return len(np.unique(labels[labels >= 0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "methods", nargs="*", default=["selector", "rules"], help=", ".join(METHODS)
    )
    args = parser.parse_args()
    sets = read_folder(args.folder) if args.folder else bundled()
    true_k = np.array([[n_clusters(y)] for _, y in sets.values()])
    warnings.simplefilter("ignore", UserWarning)
    for method in args.methods:
        scores = defaultdict(list)
        for X, y in sets.values():
            for seed in range(args.seeds):
                for line, found in METHODS[method](X, n_clusters(y), seed).items():
                    aris = [adjusted_rand_score(y[y >= 0], labels[y >= 0]) for labels in found]
                    scores[line].append((max(aris), n_clusters(found[np.argmax(aris)])))
        for line, pairs in scores.items():
            ari, k = np.transpose(pairs).reshape(2, len(sets), args.seeds)
            right, one = (np.sum(k == count) / args.seeds for count in (true_k, 1))
            agree = f"; two seeds agree on {np.mean(k == np.roll(k, 1, axis=1)):.0%}"
            print(
                f"{method}, {line}: ARI {ari.mean():.3f} (alternate sets {ari[::2].mean():.3f} and "
                f"{ari[1::2].mean():.3f}); of {len(sets)}, right k on {right:.1f} and one cluster "
                f"on {one:.1f}{agree * (args.seeds > 1)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
