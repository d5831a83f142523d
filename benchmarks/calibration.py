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

from data_kinds import (
    BENT,
    MORE_BENT,
    ONE_MODE,
    STRETCHED,
    Kind,
    Labelled,
    draws,
    normal_clusters,
    single_classes,
)

MAX_ROWS = 1000
PLAIN, BODIES = ONE_MODE | STRETCHED, BENT | MORE_BENT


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


# These barely dip, so they need only be noticed. Each gives a table and the labels to test.
CLOSE_CLUSTERS: dict[str, Kind] = {
    "3 deviations apart, 400 x 10": lambda rng: _by_kmeans(normal_clusters(rng, [200] * 2, 10, 3)),
    "2.5 apart, 3,000 x 5": lambda rng: _by_kmeans(normal_clusters(rng, [1500] * 2, 5, 2.5)),
}
TRUE_CLUSTERS: dict[str, Kind] = {
    "3.5 apart, 400 x 10": lambda rng: _by_kmeans(normal_clusters(rng, [200] * 2, 10, 3.5)),
    "7 apart, 80 x 1,000": lambda rng: _by_kmeans(normal_clusters(rng, [40] * 2, 1000, 7)),
    "30 rows of 3,000, 7 apart": lambda rng: normal_clusters(rng, [2970, 30], 5, 7),
    "10 rows of 1,000, 10 apart": lambda rng: normal_clusters(rng, [990, 10], 2, 10),
    "two moons": lambda rng: make_moons(400, noise=0.08, random_state=rng.integers(2**31)),
    "a fifth of the labels shuffled": _with_mistakes,
}


def on_one_body(clusterer: str, kinds: dict[str, Kind], count: int) -> list[ClusterAssessment]:
    """The assessments of what the clusterer makes of each table, where it makes two or more."""
    found = []
    for seed, (X, _) in enumerate(draws(kinds, count, list(CLUSTERERS).index(clusterer))):
        X = X[:MAX_ROWS]
        labels = CLUSTERERS[clusterer](X, 2 + seed % 5).fit_predict(X)
        if labels.max() > 0:
            found.append(assess_clustering(X, labels, n_resamples=6, random_state=seed))
    return found


def with_covariates(count: int) -> list[ClusterAssessment]:
    """One normal cloud, moved by a batch and an age, and then cut by k-means."""
    found = []
    for seed, rng in enumerate(map(np.random.default_rng, range(count))):
        n, d = rng.choice([150, 400, 1000]), rng.choice([2, 5, 20, 100])
        batch, age = rng.integers(rng.integers(2, 5), size=n), rng.gamma(4, size=n)
        X = rng.normal(size=(n, d)) + rng.uniform(0, 8) * rng.normal(size=(4, d))[batch] / d**0.5
        X += np.outer(age, rng.normal(size=d)) / d**0.5
        labels = CLUSTERERS["k-means"](X, 2 + seed % 5).fit_predict(X)
        known = {"batch": batch, "age": age}
        found.append(
            assess_clustering(X, labels, covariates=known, n_resamples=2, random_state=seed)
        )
    return found


def power(case: str, count: int) -> float:
    """The share of tables that show a valley or, for close clusters, that are not "none"."""
    tables = draws({case: (CLOSE_CLUSTERS | TRUE_CLUSTERS)[case]}, count)
    found = (assess_clustering(X, labels, n_resamples=2, random_state=0) for X, labels in tables)
    misses = ["none"] if case in CLOSE_CLUSTERS else ["none", "segments"]
    return float(np.mean([one.structure not in misses for one in found]))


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
    counts = (f"{structures.count(one)} {one}" for one in ("segments", "overlapping", "separated"))
    print(f"{name}: of {len(structures)}, {', '.join(counts)}", flush=True)


def main(count: int = 10) -> None:
    warnings.simplefilter("ignore")
    for title, kinds in ("Plain clouds", PLAIN), ("Bent bodies", BODIES):
        for name in CLUSTERERS:
            print_structures(
                f"{title}, {name}", [one.structure for one in on_one_body(name, kinds, count)]
            )
        for chooser in StabilityKSelector(), StabilitySearch(), StabilitySearch(DBSCAN()):
            tables = draws(kinds, count if isinstance(chooser, StabilityKSelector) else count // 3)
            chooser.set_params(random_state=0)
            print_structures(
                f"{title}, {chooser}", [chooser.fit(X[:MAX_ROWS]).structure_ for X, _ in tables]
            )
    selector = StabilityKSelector(random_state=0)
    print_structures("Single classes", [selector.fit(X).structure_ for _, X in single_classes()])
    print_structures("With covariates", [one.structure for one in with_covariates(30 * count)])
    for case in CLOSE_CLUSTERS | TRUE_CLUSTERS:
        print(f"Power in {4 * count} tables, {case}: {power(case, 4 * count):.0%}", flush=True)
    needless, restored = repairs(20 * count)
    print(f"Of {20 * count} mixtures: needless split {needless:.1%}, restored {restored:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
