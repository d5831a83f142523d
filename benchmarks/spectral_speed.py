"""NormalizedSpectralClustering against scikit-learn's, with the same affinity and assignment.

The peer is the fastest of scikit-learn's solvers that is as accurate (ARI within 0.01). Each is
first tried in a process of its own, because some of them do not finish.
"""

import multiprocessing
import warnings
from functools import partial
from statistics import median

from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from sklearn_stability import NormalizedSpectralClustering

from timing import race, report

SOLVERS = ("arpack", "lobpcg", "amg")
SECONDS_PER_TRIAL = 30
NEIGHBORS = {"affinity": "nearest_neighbors"}


def cases():
    """Name, rows with their labels, parameters, and the number of timed rounds."""
    blobs = make_blobs(5000, 10, centers=8, cluster_std=2.0, random_state=0)
    yield "dense rbf, 5,000 x 10", blobs, {"affinity": "rbf", "gamma": 0.05}, 5
    yield "moons apart, 100,000 x 2", make_moons(100_000, noise=0.05, random_state=0), NEIGHBORS, 3
    moons = make_moons(100_000, noise=0.07, random_state=0)
    yield "moons touching, 100,000 x 2", moons, NEIGHBORS, 3
    blobs = make_blobs(20_000, 32, centers=8, cluster_std=6.0, random_state=0)
    yield "blobs, 20,000 x 32", blobs, NEIGHBORS, 3
    yield "digits, 1,797 x 64", load_digits(return_X_y=True), NEIGHBORS, 15


def labels_of(model, X):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit_predict(X)


def trial(model, X):
    """Seconds and labels of one fit."""
    (timing,) = race(partial(labels_of, model, X), repeats=3 if len(X) < 5000 else 1)
    return min(timing.seconds), timing.result


def contenders(X, y, params, least_ari):
    """The accurate models that may be the fastest, and what became of each solver."""
    accurate, outcomes = {}, []
    for solver in SOLVERS:
        model = SpectralClustering(eigen_solver=solver, assign_labels="cluster_qr", **params)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                seconds, labels = pool.apply_async(trial, (model, X)).get(SECONDS_PER_TRIAL)
            except multiprocessing.TimeoutError:
                outcomes.append(f"{solver} stopped after {SECONDS_PER_TRIAL} s")
                continue
        ari = adjusted_rand_score(y, labels)
        outcomes.append(f"{solver} {seconds:.2f} s at ARI {ari:.3f}")
        if ari >= least_ari:
            accurate[seconds] = model
    close = [model for seconds, model in accurate.items() if seconds < 2 * min(accurate)]
    return close, ", ".join(outcomes)


def main():
    for name, (X, y), params, rounds in cases():
        params = {"n_clusters": len(set(y)), "random_state": 0, **params}
        ours = partial(labels_of, NormalizedSpectralClustering(**params), X)
        ari = adjusted_rand_score(y, ours())
        peers, outcomes = contenders(X, y, params, ari - 0.01)
        note = f"ARI {ari:.3f}, {ours.args[0].n_connected_components_} component(s) [{outcomes}]"
        if not peers:
            print(f"{name}: no solver of the peer is as accurate; {note}")
            continue
        own, *theirs = race(ours, *(partial(labels_of, peer, X) for peer in peers), repeats=rounds)
        best = min(range(len(peers)), key=lambda position: median(theirs[position].seconds))
        report(name, own, theirs[best], f"SpectralClustering({peers[best].eigen_solver})", note)


if __name__ == "__main__":
    main()
