"""How often `replicate_clusters` and `assign` are right, and what they cost on many rows."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons

from sklearn_stability import StabilityKSelector, replicate_clusters

from data_kinds import Labelled
from labelled_sets import bundled
from timing import compare

Draw = Callable[[np.random.Generator], Labelled]
N_SEEDS = 30


def blobs(rng, sizes=(100, 100, 100), d=5, gap=8.0, spreads=(1, 1, 1), copies=1) -> Labelled:
    """Gaussians whose centres are all `gap` apart."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = (
        np.eye(d)[y] * gap / np.sqrt(2)
        + rng.normal(size=(len(y), d)) * np.take(spreads, y)[:, None]
    )
    return X.repeat(copies, axis=0), y.repeat(copies)


def moons(rng) -> Labelled:
    return make_moons(400, noise=0.07, random_state=rng.integers(2**31))


def cut_cloud(rng, law="normal", n=400, d=5, k=2) -> Labelled:
    """One cloud, four times as long as wide, in the pieces that k-means makes of it."""
    X = getattr(rng, law)(size=(n, d)) * np.append(4, np.ones(d - 1))
    return X, KMeans(k, random_state=0).fit_predict(X)


def cut_arc(rng) -> Labelled:
    along = rng.normal(size=400)
    X = np.column_stack([along, along**2]) + rng.normal(0, 0.1, (400, 2))
    return X, KMeans(2, random_state=0).fit_predict(X)


TRUE = {
    "three blobs": blobs,
    "close blobs, 4 standard deviations apart": partial(blobs, gap=4),
    "200 columns": partial(blobs, d=200, gap=12),
    "spreads of 0.2, 1 and 3": partial(blobs, gap=16, spreads=(0.2, 1, 3)),
    "clusters of 500, 100 and 10 rows": partial(blobs, sizes=(500, 100, 10)),
    "clusters of 15 rows": partial(blobs, sizes=(15, 15, 15)),
    "every row three times": partial(blobs, copies=3),
    "two moons": moons,
}
FALSE = {
    "halves of a Gaussian": cut_cloud,
    "halves of a Gaussian of 60 rows": partial(cut_cloud, n=60),
    "halves of a Gaussian in 100 columns": partial(cut_cloud, d=100),
    "quarters of a box": partial(cut_cloud, law="uniform", d=2, k=4),
    "thirds of a skewed cloud": partial(cut_cloud, law="exponential", k=3),
    "two pieces of an arc": cut_arc,
}


def new_kind(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Cluster 1, moved outwards by twice its distance from the mean of the centres."""
    centres = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
    return X[y == 1] + 2 * (centres[1] - centres.mean(axis=0))


def true_clusters(draw: Draw, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    (X, y), (X_new, y_new) = draw(rng), draw(rng)
    tables = X_new, X_new[y_new > 0], np.vstack([X_new, new_kind(*draw(rng))])
    same, less, more = (replicate_clusters(X, y, one, random_state=seed) for one in tables)
    return [
        same.clusters["replicates"].mean(),
        less.clusters["replicates"][0],
        less.clusters["replicates"][1:].mean(),
        more.clusters["replicates"].mean(),
        1 - same.is_familiar.mean(),
        1 - more.is_familiar[len(X_new) :].mean(),
    ]


def any_piece_replicates(draw: Draw, seed: int) -> list[bool]:
    """With a valley and as a segment: alone, and with a far group in the new table."""
    rng = np.random.default_rng(seed)
    (X, y), (X_new, _) = draw(rng), draw(rng)
    far = rng.normal(size=(len(X) // 4, X.shape[1])) + 12
    found = (replicate_clusters(X, y, one, random_state=seed) for one in (X_new, np.r_[X_new, far]))
    ways = "is_apart", "is_segment"
    return [any(one.clusters["replicates"] & one.clusters[way]) for one in found for way in ways]


def segments(seed: int) -> list[float]:
    """Two classes with no valley: in a table like the first, and in a plain cloud of its shape."""
    rng = np.random.default_rng(seed)
    X, X_new = (blobs(rng, sizes=(700, 300), gap=2.8)[0] for _ in range(2))
    labels = KMeans(2, random_state=0).fit_predict(X)
    cloud = rng.multivariate_normal(X.mean(axis=0), np.cov(X.T), len(X))
    same, plain = (replicate_clusters(X, labels, one, random_state=seed) for one in (X_new, cloud))
    columns = same.clusters["replicates"], same.clusters["is_segment"], plain.clusters["replicates"]
    return [column.mean() for column in columns]


def speed() -> None:
    rng = np.random.default_rng(0)
    (X, _), (X_new, _) = (blobs(rng, (70_000, 70_000, 60_000), d=20) for _ in range(2))
    model = StabilityKSelector(random_state=0).fit(X)
    calls = {
        "assign": partial(model.assign, X_new),
        "replicate_clusters": partial(replicate_clusters, X, model.labels_, X_new, estimator=model),
    }
    for name, call in calls.items():
        compare(f"{name}, 200,000 x 20", call, partial(KMeans(3).fit, X_new), "KMeans")


def halves(X: np.ndarray, y: np.ndarray, seed: int) -> list[float]:
    """The known classes of one half, in the other. Then one class is kept from the first half."""
    first = np.random.default_rng(seed).permutation(len(X)) < len(X) // 2
    same = replicate_clusters(X[first], y[first], X[~first], random_state=seed)
    found = [same.clusters["replicates"].mean(), 1 - same.is_familiar.mean(), np.nan]
    if y.max() > 1:
        is_new = y == seed % (y.max() + 1)
        old = first & ~is_new
        more = replicate_clusters(X[old], y[old], X[~first], random_state=seed)
        found[2] = 1 - more.is_familiar[is_new[~first]].mean()
    return found


def table(columns: list[str], cases: dict[str, Callable[[int], list]]) -> None:
    print(f"\n{'':42}" + "".join(f"{column:>18}" for column in columns))
    for name, case in cases.items():
        means = np.mean([case(seed) for seed in range(N_SEEDS)], axis=0)
        print(f"{name:42}" + "".join(f"{mean:18.1%}" for mean in means), flush=True)


def main() -> None:
    print(f"Means over {N_SEEDS} seeds.")
    replicating = ["replicate", "a missing one", "the others", "with new kind"]
    flagged = ["usual flagged", "new flagged"]
    table(replicating + flagged, {name: partial(true_clusters, d) for name, d in TRUE.items()})
    pieces = {name: partial(any_piece_replicates, draw) for name, draw in FALSE.items()}
    table(["any by a valley", "as a segment", "new kind: valley", "as a segment"], pieces)
    table(["replicate", "as segments", "in a cloud"], {"classes with no valley": segments})
    table(["replicate", *flagged], {name: partial(halves, *one) for name, one in bundled().items()})
    speed()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
