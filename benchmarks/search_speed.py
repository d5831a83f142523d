"""A search over `eps` beside a loop, and how the selector and the search grow tenfold."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_moons

from sklearn_stability import StabilityKSelector, StabilitySearch

from peers import silhouette
from timing import compare, peak_bytes, race

MOONS = make_moons(5000, noise=0.06, random_state=0)[0]


def radii(count: int) -> list[float]:
    return np.geomspace(0.02, 0.2, count).tolist()


def by_eps(count: int) -> Any:
    return StabilitySearch(DBSCAN(), {"eps": radii(count)}, random_state=0).fit(MOONS)


def eps_loop() -> float:
    return max(radii(10), key=lambda eps: silhouette(MOONS, DBSCAN(eps).fit_predict(MOONS)))


def on_blobs(kind: type, n_rows: int = 2000, n_columns: int = 20, **params: Any) -> Any:
    X = make_blobs(n_rows, n_columns, centers=5, cluster_std=3, random_state=0)[0]
    return partial(kind(random_state=0, **params).fit, X)


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    compare("Ten values of eps, 5,000 moons", partial(by_eps, 10), eps_loop, "a loop")
    cases = {
        f"{kind.__name__}, {name}": (on_blobs(kind), on_blobs(kind, **larger))
        for kind in (StabilityKSelector, StabilitySearch)
        for name, larger in (("rows", {"n_rows": 20_000}), ("columns", {"n_columns": 200}))
    }
    cases["StabilityKSelector, candidates"] = tuple(
        on_blobs(StabilityKSelector, k_values=range(1, end)) for end in (13, 121)
    )
    cases["StabilitySearch over eps, candidates"] = partial(by_eps, 10), partial(by_eps, 100)
    for name, runs in cases.items():
        usual, tenfold = (np.median(timing.seconds) for timing in race(*runs))
        before, after = (peak_bytes(run) / 1e6 for run in runs)
        print(f"{name} x 10: {usual:.2f} s to {tenfold:.2f} s, {before:.0f} MB to {after:.0f} MB")


if __name__ == "__main__":
    main()
