"""Store fitted estimators and their answers, as the installed release writes them.

    python tests/stored/write_fixtures.py tests/stored/format_N

Run it once for each format, under the oldest dependencies that pyproject.toml allows. Newer NumPy
and SciPy read what older ones wrote, but not the other way round.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering

import sklearn_stability as sks


def cases():
    """Name, estimator, training rows, rows to label, and the arguments of `fit`."""
    rng = np.random.default_rng(0)
    X = 5 + 6 * np.eye(3)[np.arange(60) % 3] + rng.normal(size=(60, 3))
    # Training rows come first: an estimator must still recognise them.
    new = np.vstack([X[:6], X[:9] + rng.normal(scale=0.5, size=(9, 3))])
    rows, distances = (X, new), (cdist(X, X), cdist(new, X))
    kernel = tuple(np.exp(-(d**2) / 8) for d in distances)
    weight = {"sample_weight": np.arange(60) % 4}

    def spectral(**params):
        return sks.NormalizedSpectralClustering(3, **params)

    def selector(estimator=None):
        return sks.StabilityKSelector(estimator, k_values=[1, 2, 3, 4], n_resamples=6)

    def as_sparse(pair):
        return [sparse.csr_matrix(np.where(part > 0.01, part, 0)) for part in pair]

    yield "bregman", sks.BregmanKMeans(3), *rows, {}
    yield "bregman_kl", sks.BregmanKMeans(3, divergence="kl"), *rows, {}
    yield "bregman_mahalanobis", sks.BregmanKMeans(3, divergence="mahalanobis"), *rows, {}
    yield "kernel_rbf", sks.KernelKMeans(3, n_components=10), *rows, {}
    yield "kernel_poly", sks.KernelKMeans(3, kernel="poly", degree=2), *rows, {}
    yield "mixture", sks.NormalMixture(3), *rows, {}
    yield "spectral_self_tuning", spectral(), *rows, {}
    yield "spectral_weighted", spectral(laplacian="symmetric"), *rows, weight
    yield "spectral_sparse", spectral(assign_labels="discretize"), *as_sparse(rows), {}
    yield "spectral_neighbors", spectral(affinity="nearest_neighbors"), *rows, {}
    yield "spectral_rbf", spectral(affinity="rbf", gamma=0.1, assign_labels="kmeans"), *rows, {}
    yield "spectral_cosine", spectral(affinity="cosine"), *rows, {}
    yield "spectral_unnormalized", spectral(laplacian="unnormalized"), *rows, {}
    yield "spectral_precomputed", spectral(affinity="precomputed"), *as_sparse(kernel), weight
    by_distance = spectral(affinity="precomputed_nearest_neighbors")
    yield "spectral_precomputed_neighbors", by_distance, *distances, {}
    yield "spectral_landmarks", spectral(n_landmarks=20), *rows, {}
    yield "spectral_rbf_landmarks", spectral(affinity="rbf", n_landmarks=20), *rows, {}
    yield "spectral_chi2_landmarks", spectral(affinity="chi2", n_landmarks=20), *rows, {}
    yield "selector", selector(), *rows, {}
    yield "selector_no_clusters", selector(), X[::3], new, {}
    yield "selector_spectral", selector(spectral()), *rows, {}
    yield "selector_without_predict", selector(AgglomerativeClustering()), *rows, {}
    linkage = AgglomerativeClustering(metric="precomputed", linkage="average")
    yield "selector_precomputed", selector(linkage), *distances, {}
    yield "spectral_metric", spectral(metric="cosine"), *rows, {}
    yield "search", sks.StabilitySearch(n_resamples=4), *rows, {}
    yield "search_free", sks.StabilitySearch(DBSCAN(), {"eps": [1, 3, 9]}, n_resamples=4), *rows, {}
    yield "leiden", sks.LeidenClustering(n_neighbors=5), *rows, {}
    yield "leiden_precomputed", sks.LeidenClustering(affinity="precomputed"), *as_sparse(kernel), {}
    wide = [np.hstack([part, part + rng.normal(size=part.shape)]) for part in rows]
    wide = [np.hstack([part, rng.normal(size=(len(part), 20))]) for part in wide]
    yield "correlated", sks.SelectCorrelated(), *wide, {}
    yield "encoder", sks.TableEncoder(), *map(mixed, rows), {}


def mixed(X):
    """Numbers, skewed amounts with gaps, and text. Pickles of frames would not last."""
    amounts = np.where(np.arange(len(X)) % 7, np.exp(X[:, 1]), np.nan)
    words = np.array(["rent", "own", "share"])[X.argmax(axis=1)]
    return np.array([X[:, 0].tolist(), amounts.tolist(), words.tolist()], dtype=object).T


def answers(model, new):
    """What a user can read from a fitted model."""
    found = {name: value for name, value in vars(model).items() if name.endswith("_")}
    found = {name: value for name, value in found.items() if not hasattr(value, "fit")}
    # Estimators do not compare equal, so settings that may hold one are left out.
    found.pop("best_params_", None)
    if "results_" in found:
        found["results_"] = {name: v for name, v in found["results_"].items() if name != "params"}
    if hasattr(model, "predict"):
        found["predict"] = model.predict(new)
    if hasattr(model, "transform"):
        found["transform"] = model.transform(new)
    if hasattr(model, "assign"):
        found["assign"] = model.assign(new)
    if hasattr(model, "labels_at"):
        found["labels_at"] = model.labels_at(2)
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, model, X, new, params in cases():
        if "random_state" in model.get_params():
            model.set_params(random_state=0)
        model.fit(X, **params)
        (folder / f"{name}.pkl").write_bytes(pickle.dumps((model, new, answers(model, new))))
    # A search that holds the scorer, or a stored display, names these by their module.
    names = {name: getattr(sks, name) for name in sks.__all__}
    (folder / "public_names.pickle").write_bytes(pickle.dumps(names))
