"""How often the verdict is wrong, and in which direction, on generated tables.

    python benchmarks/calibration.py [DRAWS]

Each kind of table is drawn DRAWS times for each clusterer. The tests run a few of these draws.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors

from sklearn_stability import (
    ClusterAssessment,
    LeidenClustering,
    StabilityKSelector,
    StabilitySearch,
    assess_clustering,
)

from data_kinds import BENT, ONE_MODE, Kind, Labelled, draws, normal_clusters

LEVEL, MAX_ROWS = 0.05, 1000


def _radius(X: np.ndarray) -> float:
    return max(np.median(NearestNeighbors(n_neighbors=4).fit(X).kneighbors()[0][:, -1]), 1e-3)


CLUSTERERS: dict[str, Callable[[np.ndarray, int], Any]] = {
    "k-means": lambda X, k: KMeans(k, n_init=5, random_state=0),
    "Ward": lambda X, k: AgglomerativeClustering(k),
    "Gaussian mixture": lambda X, k: GaussianMixture(k, random_state=0),
    "Leiden": lambda X, k: LeidenClustering(k / 4, random_state=0),
    "HDBSCAN": lambda X, k: HDBSCAN(3 + k, copy=True),
    "HDBSCAN's leaves": lambda X, k: HDBSCAN(10, 5, cluster_selection_method="leaf", copy=True),
    "DBSCAN": lambda X, k: DBSCAN(_radius(X)),
}


def _by_kmeans(table: Labelled) -> Labelled:
    return table[0], KMeans(table[1].max() + 1, n_init=10, random_state=0).fit_predict(table[0])


def _with_mistakes(rng: np.random.Generator) -> Labelled:
    X, y = normal_clusters(rng, [100] * 4, 5, 8)
    return X, np.where(rng.random(len(y)) < 0.2, rng.permutation(y), y)


# Each gives a table with true clusters, and the labels that are tested.
TRUE_CLUSTERS: dict[str, Kind] = {
    "3 deviations apart, 400 x 10": lambda rng: _by_kmeans(normal_clusters(rng, [200] * 2, 10, 3)),
    "2.5 apart, 3,000 x 5": lambda rng: _by_kmeans(normal_clusters(rng, [1500] * 2, 5, 2.5)),
    "7 apart, 80 x 1,000": lambda rng: _by_kmeans(normal_clusters(rng, [40] * 2, 1000, 7)),
    "30 rows of 3,000, 7 apart": lambda rng: normal_clusters(rng, [2970, 30], 5, 7),
    "10 rows of 1,000, 10 apart": lambda rng: normal_clusters(rng, [990, 10], 2, 10),
    "two moons": lambda rng: make_moons(400, noise=0.08, random_state=rng.integers(2**31)),
    "a fifth of the labels shuffled": _with_mistakes,
}


def on_one_mode(clusterer: str, count: int) -> list[ClusterAssessment]:
    """The assessments of what the clusterer makes of one mode, where it makes two or more."""
    found = []
    for seed, (X, _) in enumerate(draws(ONE_MODE, count, list(CLUSTERERS).index(clusterer))):
        X = X[:MAX_ROWS]
        labels = CLUSTERERS[clusterer](X, 2 + seed % 5).fit_predict(X)
        if labels.max() > 0:
            found.append(assess_clustering(X, labels, n_resamples=6, random_state=seed))
    return found


def power(case: str, count: int) -> float:
    tables = draws({case: TRUE_CLUSTERS[case]}, count)
    found = (assess_clustering(X, labels, n_resamples=2, random_state=0) for X, labels in tables)
    return float(np.mean([one.p_value <= LEVEL for one in found]))


def repairs(count: int) -> tuple[float, float]:
    """Of mixtures that were cut too finely, the shares that keep a needless split and are right."""
    needless, restored = [], []
    for rng in map(np.random.default_rng, range(count)):
        k, n_columns = rng.integers(2, 7), rng.choice([3, 10, 60])
        X, y = normal_clusters(rng, rng.integers(50, 200, k).tolist(), n_columns, rng.uniform(5, 8))
        pieces = KMeans(2 * k + 1, n_init=3, random_state=0).fit_predict(X)
        labels = assess_clustering(X, pieces, n_resamples=2, random_state=0).tested_labels
        needless.append(len(set(labels)) > k)
        restored.append(adjusted_rand_score(y, labels) > 0.85)
    return float(np.mean(needless)), float(np.mean(restored))


def print_structures(name: str, structures: list[str]) -> None:
    n_separated, n_real = structures.count("separated"), len(structures) - structures.count("none")
    print(f"{name}: of {len(structures)}, {n_real} not 'none', {n_separated} separated", flush=True)


def main(count: int = 20) -> None:
    warnings.simplefilter("ignore")
    for name in CLUSTERERS:
        print_structures(f"One mode, {name}", [one.structure for one in on_one_mode(name, count)])
    for name, kinds, chooser, n_draws in (
        ("One mode", ONE_MODE, StabilityKSelector(), 2 * count),
        ("One mode", ONE_MODE, StabilitySearch(), count // 2),
        ("One mode", ONE_MODE, StabilitySearch(DBSCAN()), count // 2),
        ("One bent body", BENT, StabilityKSelector(), 2 * count),
    ):
        chooser.set_params(random_state=0)
        found = [chooser.fit(X[: 2 * MAX_ROWS]).structure_ for X, _ in draws(kinds, n_draws)]
        print_structures(f"{name}, {chooser}", found)
    for case in TRUE_CLUSTERS:
        print(f"Power in {2 * count} tables, {case}: {power(case, 2 * count):.0%}", flush=True)
    needless, restored = repairs(10 * count)
    print(f"Of {10 * count} mixtures: needless split {needless:.1%}, restored {restored:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
