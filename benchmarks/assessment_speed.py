"""What `assess_clustering` costs, as clusters and rows grow, beside single k-means fits."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans

from sklearn_stability import assess_clustering

from data_kinds import normal_clusters
from timing import compare, race, report

# Rows, columns, labels, true clusters.
CASES = [
    (2000, 50, 10, 10),
    (2000, 50, 10, 5),
    (2000, 50, 10, 1),
    (200_000, 50, 10, 10),
]


def table(n_rows: int, n_columns: int, true_k: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    if true_k == 1:
        return rng.normal(size=(n_rows, n_columns))
    return normal_clusters(rng, [n_rows // true_k] * true_k, n_columns, 8)[0]


def assessment(X: np.ndarray, k: int) -> partial:
    return partial(assess_clustering, X, KMeans(k, random_state=0).fit_predict(X), random_state=0)


def main() -> None:
    for n_rows, n_columns, k, true_k in CASES:
        X = table(n_rows, n_columns, true_k)
        case = f"{n_rows:,} x {n_columns}, {k} labels on {true_k} clusters"
        compare(case, assessment(X, k), partial(KMeans(k, random_state=0).fit, X), "KMeans")
    for true_k in 500, 50, 1:
        X = table(10_000, 10, true_k)
        timings = race(assessment(X, 50), assessment(X, 500))
        report(f"10,000 x 10, 50 labels on {true_k} clusters", *timings, "500 labels")


if __name__ == "__main__":
    main()
