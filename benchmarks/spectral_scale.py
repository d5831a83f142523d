"""NormalizedSpectralClustering with its defaults, from 100,000 to 1,000,000 rows."""

import warnings
from functools import partial
from statistics import median

from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from sklearn_stability import NormalizedSpectralClustering

from timing import peak_bytes, race, report

LARGE, SMALL = 1_000_000, 100_000


def main():
    warnings.filterwarnings("ignore", "Graph is not fully connected")
    # ARPACK is the only one of the peer's solvers that gets these moons right (spectral_speed.py).
    peer = SpectralClustering(
        2, affinity="nearest_neighbors", assign_labels="cluster_qr", random_state=0
    )
    peer_fit = partial(peer.fit, make_moons(200_000, noise=0.05, random_state=0)[0])
    for name, (X, y) in {
        "moons": make_moons(LARGE, noise=0.05, random_state=0),
        "blobs in 32 dimensions": make_blobs(LARGE, 32, centers=8, cluster_std=4.0, random_state=0),
    }.items():
        model = NormalizedSpectralClustering(len(set(y)), random_state=0)
        fit_small, fit_large = partial(model.fit_predict, X[:SMALL]), partial(model.fit_predict, X)
        small, large, theirs = race(fit_small, fit_large, peer_fit)
        small_peak, large_peak = peak_bytes(fit_small), peak_bytes(fit_large)
        ari = adjusted_rand_score(y, large.result)
        note = f"ARI {ari:.4f}, {large_peak / 1e6:.0f} MB beyond X"
        report(
            f"{name}, {LARGE:,} rows", large, theirs, "SpectralClustering on 200,000 moons", note
        )
        growth = median(large.seconds) / median(small.seconds)
        print(
            f"  from {SMALL:,} rows, time grows {growth:.1f}x"
            f" and memory {large_peak / small_peak:.1f}x"
        )
        few, many = (peak_bytes(partial(model.predict, X[:n])) - 8 * n for n in (2 * SMALL, LARGE))
        print(
            f"  predict holds {few / 1e6:.0f} MB beyond its labels for {2 * SMALL:,} rows, "
            f"and {many / 1e6:.0f} MB for {LARGE:,}"
        )


if __name__ == "__main__":
    main()
