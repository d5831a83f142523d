"""What `assess_clustering` costs, as clusters and rows grow, beside single k-means fits."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans

from sklearn_stability import assess_clustering

from data_kinds import normal_clusters
from timing import compare

# Rows, columns, labels, true clusters.
CASES = [
    *((2000, 50, 10, 10), (2000, 50, 10, 5), (2000, 50, 10, 1)),
    *((10_000, 10, 50, 50), (10_000, 10, 500, 500), (200_000, 50, 10, 10)),
]


def main() -> None:
    for n_rows, n_columns, k, true_k in CASES:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_rows, n_columns))
        if true_k > 1:
            X = normal_clusters(rng, [n_rows // true_k] * true_k, n_columns, 8)[0]
        fit = partial(KMeans(k, random_state=0).fit, X)
        ours = partial(assess_clustering, X, fit().labels_, random_state=0)
        compare(f"{n_rows:,} x {n_columns}, {k} labels on {true_k} clusters", ours, fit, "KMeans")


if __name__ == "__main__":
    main()
