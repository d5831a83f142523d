"""False alarms and power of `assess_clustering`, with covariates and without."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from sklearn_stability import assess_clustering

# The table, the labels to assess, the covariates, and the groups that are left without those.
Case = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray], np.ndarray]
Draw = Callable[[np.random.Generator], Case]
N_TABLES = 100


def cut(X: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, n_init=3, random_state=0).fit_predict(X)


def offsets(rng: np.random.Generator, count: int, d: int, gap: float) -> np.ndarray:
    """Points in random directions, about `gap` apart."""
    points = np.linalg.qr(rng.normal(size=(d, d)))[0] if count <= d else rng.normal(size=(count, d))
    return points[:count] / np.linalg.norm(points[:count], axis=1)[:, None] * gap / np.sqrt(2)


def batches(rng, n=400, d=8, count=2, gap=8.0, k=None, as_text=True) -> Case:
    batch = rng.integers(count, size=n)
    X = rng.normal(size=(n, d)) + offsets(rng, count, d, gap)[batch]
    return X, cut(X, k or count), {"batch": batch.astype(str) if as_text else batch}, 0 * batch


def ages(rng, effect=lambda age: age) -> Case:
    age = rng.normal(size=400) + 6 * rng.integers(2, size=400)
    X = rng.normal(size=(400, 8)) + np.outer(effect(age), offsets(rng, 1, 8, 2)[0])
    return X, cut(X, rng.integers(2, 5)), {"age": age}, np.zeros(400)


def two_groups(rng, covariates, n=400, gap=4.0) -> Case:
    y = rng.integers(2, size=n)
    X = rng.normal(size=(n, 8)) + offsets(rng, 2, 8, gap)[y]
    return X, cut(X, 2), covariates(rng, y), y * (gap > 0)


def bar_at_sites(rng) -> Case:
    """A flat bar comes nearest to a valley. Its 40 sites each shift it a little."""
    site = rng.integers(40, size=400)
    X = rng.uniform(size=(400, 2)) * [12, 1] + rng.normal(0, 0.5, (40, 2))[site]
    return X, cut(X, 2), {"site": site.astype(str)}, 0 * site


def lines(rng, shares=(0.5, 0.5, 0.5), d=8, gap=8.0, shift=8.0, own=0.0) -> Case:
    """Three cell lines on two platforms. The platform may also do something to each line."""
    y = rng.integers(3, size=450)
    is_new = rng.random(450) < np.take(shares, y)
    moves = offsets(rng, 1, d, shift * np.sqrt(2)) + offsets(rng, 3, d, own)
    X = rng.normal(size=(450, d)) + offsets(rng, 3, d, gap)[y] + is_new[:, None] * moves[y]
    return X, 2 * y + is_new, {"platform": np.where(is_new, "new", "old")}, y


def idle_sex(rng, y) -> dict[str, np.ndarray]:
    return {"sex": rng.choice(["f", "m"], len(y))}


def idle_sites(rng, y) -> dict[str, np.ndarray]:
    return {"site": rng.integers(len(y) // 10, size=len(y)).astype(str)}


def idle_numbers(rng, y) -> dict[str, np.ndarray]:
    return {f"x{at}": rng.normal(size=len(y)) for at in range(20)}


def sex_that_goes_along(rng, y) -> dict[str, np.ndarray]:
    return {"sex": y ^ (rng.random(len(y)) < 0.2)}


NO_CLUSTERS: dict[str, Draw] = {
    "two batches": batches,
    "two batches in five pieces": partial(batches, k=5),
    "two batches that touch": partial(batches, gap=3),
    "four batches, 300 columns": partial(batches, count=4, d=300, gap=14),
    "15 batches, coded as numbers": partial(batches, n=600, count=15, k=4, as_text=False),
    "an age with two peaks": ages,
    "the same, with a curved effect": partial(ages, effect=lambda age: np.exp(age / 3)),
    "a flat bar at 40 sites": bar_at_sites,
    "40 idle sites": partial(two_groups, covariates=idle_sites, gap=0),
    "20 idle numbers, 100 rows": partial(two_groups, covariates=idle_numbers, n=100, gap=0),
}
CLUSTERS: dict[str, Draw] = {
    "an idle sex": partial(two_groups, covariates=idle_sex, gap=3.5),
    "40 idle sites": partial(two_groups, covariates=idle_sites, gap=3.5),
    "20 idle numbers, 100 rows": partial(two_groups, covariates=idle_numbers, n=100, gap=5),
    "a sex that goes with them": partial(two_groups, covariates=sex_that_goes_along),
    "lines on platforms": lines,
    "the same, 300 columns": partial(lines, d=300, gap=14, shift=20),
    "the same, in unequal shares": partial(lines, shares=(0.15, 0.5, 0.85)),
    "the same, with effects of its own": partial(lines, own=6),
    "the same, with one line on one": partial(lines, shares=(0.5, 0.5, 1)),
}


def rates(draw: Draw, n_tables: int, adjust: bool = True) -> np.ndarray:
    """The shares with a valley, with any structure, and whose `tested_labels` are the truth."""
    found = []
    for seed in range(n_tables):
        X, labels, known, truth = draw(np.random.default_rng(seed))
        settings = {"n_resamples": 2, "n_references": 39, "random_state": seed}
        one = assess_clustering(X, labels, covariates=known if adjust else None, **settings)
        is_right = len(set(one.tested_labels)) == len(set(truth))
        is_right &= adjusted_rand_score(truth, one.tested_labels) > 0.7
        found.append([one.p_value <= 0.05, one.structure != "none", is_right])
    return np.mean(found, axis=0)


def main() -> None:
    print(f"Shares of {N_TABLES} tables, with the covariates (and without).")
    for title, cases in ("No clusters", NO_CLUSTERS), ("Clusters", CLUSTERS):
        print(f"{title:36}" + "".join(f"{n:>14}" for n in ("p <= 0.05", "not none", "restored")))
        for name, draw in cases.items():
            both = zip(rates(draw, N_TABLES), rates(draw, N_TABLES, adjust=False), strict=True)
            print(f"  {name:34}" + "".join(f"{a:7.0%} ({b:4.0%})" for a, b in both), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
