"""The tables behind switched mass, from the kernel and from `numpy.bincount`."""

import itertools
from functools import partial

import numpy as np

from sklearn_stability._kernels._contingency import pair_tables

from timing import race, report


def with_numpy(labels: np.ndarray, k: int, weight: np.ndarray) -> np.ndarray:
    pairs = itertools.combinations(labels, 2)
    return np.array([np.bincount(a * k + b, weight, k * k).reshape(k, k) for a, b in pairs])


def main() -> None:
    k, rng = 12, np.random.default_rng(0)
    for n in (1024, 20_000):
        arguments = rng.integers(k, size=(20, n), dtype=np.int32), k, rng.random(n)
        ours, peer = race(*(partial(f, *arguments) for f in (pair_tables, with_numpy)), repeats=9)
        np.testing.assert_allclose(ours.result, peer.result)
        report(f"Contingency kernel, 20 fits of {n:,} rows", ours, peer, "numpy.bincount")


if __name__ == "__main__":
    main()
