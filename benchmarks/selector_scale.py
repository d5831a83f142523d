"""The selector at a million rows: time beside one k-means, memory, and growth."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from sklearn_stability import StabilityKSelector

from data_kinds import normal_clusters
from timing import peak_bytes, race, report

PERCENTS = [30, 25, 20, 14, 10, 1]


def main() -> None:
    seconds, peaks = [], []
    for n in (100_000, 1_000_000):
        X, y = normal_clusters(np.random.default_rng(0), [p * n // 100 for p in PERCENTS], 16, 10)
        fit = partial(StabilityKSelector(random_state=0).fit, X)
        k = fit().n_clusters_
        ours, peer = race(fit, partial(KMeans(k, n_init=3, random_state=0).fit, X))
        seconds.append(np.median(ours.seconds))
        peaks.append(peak_bytes(fit))
        note = (
            f"k = {k} of {len(PERCENTS)}, the smallest with 1% of the rows; "
            f"ARI {adjusted_rand_score(y, ours.result.labels_):.3f}; "
            f"peak memory {peaks[-1] / X.nbytes:.2f} times X"
        )
        report(f"Selector, {n:,} x 16", ours, peer, "one KMeans(n_init=3)", note)
    print(
        f"Selector, tenfold rows: {seconds[1] / seconds[0]:.1f} times the time, "
        f"{peaks[1] / peaks[0]:.1f} times the memory"
    )


if __name__ == "__main__":
    main()
