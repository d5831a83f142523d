"""Small seeded data sets with known clusters."""

import numpy as np


def simplex_blobs(sizes, *, n_features=None, distance=10.0, seed=0):
    """Unit normal clusters at the corners of a simplex, so that only one k is natural."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    rng.shuffle(y)
    X = rng.standard_normal((len(y), n_features or len(sizes)))
    X[np.arange(len(y)), y] += distance / 2**0.5
    return X, y
