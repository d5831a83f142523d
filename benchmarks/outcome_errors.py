"""How often the intervals of `describe_clusters` cover the truth, and its tests raise an alarm."""

from collections.abc import Callable

import numpy as np

from sklearn_stability import describe_clusters

# A way to draw an outcome, and its true mean.
Kind = tuple[Callable[[np.random.Generator, tuple[int, int]], np.ndarray], float]
KINDS: dict[str, Kind] = {
    "normal": (lambda rng, shape: rng.normal(size=shape), 0),
    "heavy-tailed": (lambda rng, shape: rng.standard_t(3, shape), 0),
    "counts": (lambda rng, shape: rng.poisson(2, shape), 2),
    "lognormal": (lambda rng, shape: rng.lognormal(size=shape), np.exp(1 / 2)),
    "common flag": (lambda rng, shape: rng.random(shape) < 0.3, 0.3),
    "rare flag": (lambda rng, shape: rng.random(shape) < 0.04, 0.04),
}


def error_rates(
    kind: Kind, sizes: list[int], n_tables: int, n_outcomes: int
) -> tuple[float, float]:
    """The share of intervals that cover the mean, and of tables with any p-value up to 0.05."""
    (draw, mean), labels = kind, np.repeat(np.arange(len(sizes)), sizes)
    covered, alarms = [], []
    for rng in map(np.random.default_rng, range(n_tables)):
        X, outcomes = labels + rng.normal(size=len(labels)), draw(rng, (len(labels), n_outcomes))
        found = describe_clusters(X[:, None], labels, outcomes=outcomes).outcomes
        covered.append((found["low"] <= mean) & (mean <= found["high"]))
        alarms.append(np.any(found["p_value"] <= 0.05))
    return float(np.mean(covered)), float(np.mean(alarms))


def main() -> None:
    print("Five outcomes that have nothing to do with the clusters, in 300 tables of each kind:")
    for sizes in ([15, 40, 100], [200] * 4):
        for name, kind in KINDS.items():
            coverage, false_alarms = error_rates(kind, sizes, n_tables=300, n_outcomes=5)
            print(
                f"  {name:13} {sizes!s:21} covered {coverage:.1%}, false alarms {false_alarms:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
