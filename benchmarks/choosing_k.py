"""How often each rule picks the right k, on generated tables and scikit-learn's bundled ones.

The selector is told nothing. The other rules are given 1 or 2 up to the true k plus 5, and at
least 12.
"""

import warnings
from collections.abc import Iterable

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

from sklearn_stability import BregmanKMeans, StabilityKSelector

from data_kinds import CLUSTERED, ONE_MODE

N_DRAWS = 10
N_GAP_REFERENCES = 5
MAX_SILHOUETTE_ROWS = 2000
RULES = ["cliff", "min_instability", "silhouette", "gap"]


def by_gap(X: np.ndarray, inertias: list[float], rng: np.random.Generator) -> int:
    """The gap statistic of Tibshirani, Walther and Hastie, with a box along the principal axes."""
    centred = X - X.mean(axis=0)
    rotated = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    boxes = rng.uniform(
        rotated.min(axis=0), rotated.max(axis=0), (N_GAP_REFERENCES, *rotated.shape)
    )
    gaps = []
    for k, inertia in enumerate(inertias, start=1):
        fits = [BregmanKMeans(k, n_init=1, tol=1e-4, random_state=0).fit(box) for box in boxes]
        logs = np.log([fit.inertia_ for fit in fits])
        gaps.append(logs.mean() - np.log(max(inertia, 1e-300)))
        if k > 1 and gaps[-2] >= gaps[-1] - logs.std() * np.sqrt(1 + 1 / len(logs)):
            return k - 1
    return len(inertias)


def answers(X: np.ndarray, true_k: int) -> list[int]:
    largest = min(max(12, true_k + 5), len(np.unique(X, axis=0)))
    fits = [KMeans(k, n_init=3, random_state=0).fit(X) for k in range(1, largest + 1)]
    options = {"sample_size": min(len(X), MAX_SILHOUETTE_ROWS), "random_state": 0}
    silhouettes = [silhouette_score(X, fit.labels_, **options) for fit in fits[1:]]
    lowest = StabilityKSelector(
        k_values=range(2, largest + 1), rule="min_instability", random_state=0
    )
    return [
        StabilityKSelector(random_state=0).fit(X).n_clusters_,
        lowest.fit(X).n_clusters_,
        2 + int(np.argmax(silhouettes)),
        by_gap(X, [fit.inertia_ for fit in fits], np.random.default_rng(0)),
    ]


def print_row(name: str, cells: Iterable[object]) -> None:
    print(f"{name:32}" + "".join(f"{cell:>17}" for cell in cells), flush=True)


def main() -> None:
    warnings.filterwarnings("ignore", "The data does not support")  # min_instability has no k = 1
    print_row(f"Right answers of {N_DRAWS}", RULES)
    for number, (name, kind) in enumerate({**CLUSTERED, **ONE_MODE}.items()):
        right = np.zeros(len(RULES), dtype=int)
        for draw in range(N_DRAWS):
            X, y = kind(np.random.default_rng([number, draw]))
            right += np.equal(answers(X, y.max() + 1), y.max() + 1)
        print_row(name, right)
    print_row("Chosen k (classes)", RULES)
    for name in ("wine", "iris", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        X = X if name == "digits" else scale(X)  # pixels already share a unit
        print_row(f"{name} ({y.max() + 1})", answers(X, y.max() + 1))


if __name__ == "__main__":
    main()
