"""The cost of `asymptotic_instability` beside one fit of its estimator, at 100,000 x 10, k = 8."""

import warnings
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture

from sklearn_stability import BregmanKMeans, KernelKMeans, asymptotic_instability

from timing import peak_bytes, race, report

ESTIMATORS = {
    "BregmanKMeans": BregmanKMeans(8),
    "BregmanKMeans, kl": BregmanKMeans(8, divergence="kl"),
    "KMeans": KMeans(8, tol=0),
    "KernelKMeans, poly 2": KernelKMeans(8, kernel="poly", degree=2),
    "KernelKMeans, rbf": KernelKMeans(8),
    **{
        f"GaussianMixture, {kind}": GaussianMixture(8, covariance_type=kind)
        for kind in ("full", "tied", "diag", "spherical")
    },
}
SPREADS = {"separated": 1.0, "touching": 3.0, "overlapping": 5.0}


def main() -> None:
    print("Time of one fit over the time of the limit. Above 0.33x, it costs under three fits.")
    warnings.filterwarnings("ignore", "The optimum may not be unique")
    for kind, spread in SPREADS.items():
        X, _ = make_blobs(100_000, 10, centers=8, cluster_std=spread, random_state=0)
        X -= np.min(X)
        for name, estimator in ESTIMATORS.items():
            fit = partial(estimator.set_params(random_state=0).fit, X)
            limit = partial(asymptotic_instability, estimator, X)
            fits, limits = race(fit, limit)
            note = f"limit {limits.result:.3g}, peak {peak_bytes(limit) / 2**20:.0f} MiB"
            report(f"{name}, {kind}", limits, fits, "one fit", note)


if __name__ == "__main__":
    main()
