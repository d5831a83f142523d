"""Generated tables with a known answer, for the benchmarks and the tests.

Each kind is a function from a NumPy generator to ``(X, y)``. In `y`, -1 marks a row that belongs
to no cluster.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_s_curve, make_swiss_roll
from sklearn.preprocessing import scale

Labelled = tuple[np.ndarray, np.ndarray]
Kind = Callable[[np.random.Generator], Labelled]


def draws(kinds: dict[str, Kind], count: int, seed: int = 0) -> Iterator[Labelled]:
    """So many tables of each kind."""
    for name, kind in kinds.items():
        yield from (kind(np.random.default_rng([seed, n, *name.encode()])) for n in range(count))


def normal_clusters(
    rng: np.random.Generator, sizes: list[int], n_features: int, nearest: float
) -> Labelled:
    """Unit normal clusters at random places, of which the closest two are `nearest` apart."""
    places = rng.uniform(-1, 1, (50 * len(sizes), n_features))
    centres, room = places[:1], np.inf
    while len(centres) < len(sizes):  # each is far from those before, so none form a subgroup
        room = np.minimum(room, np.linalg.norm(places - centres[-1], axis=1))
        centres = np.vstack([centres, places[room.argmax()]])
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return centres[y] * nearest / pdist(centres).min() + rng.normal(size=(len(y), n_features)), y


def _mixture(rng: np.random.Generator) -> Labelled:
    sizes = rng.integers(40, 150, rng.integers(2, 13)).tolist()
    return normal_clusters(rng, sizes, rng.choice([2, 4, 10, 30]), rng.uniform(5, 8))


def _plain(rng: np.random.Generator) -> Labelled:
    sizes = [rng.choice([60, 150])] * rng.integers(2, 7)
    return normal_clusters(rng, sizes, rng.choice([2, 3, 8, 20]), rng.uniform(7, 12))


def _with_extra(draw: Callable[[np.random.Generator, np.ndarray], np.ndarray]) -> Kind:
    def kind(rng: np.random.Generator) -> Labelled:
        X, y = _plain(rng)
        extra = draw(rng, X)
        return np.vstack([X, extra]), np.append(y, np.full(len(extra), -1))

    return kind


def _background(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    count, pad = int(len(X) * rng.uniform(0.05, 0.17)), np.ptp(X, axis=0) * rng.uniform(0, 0.5)
    return rng.uniform(X.min(axis=0) - pad, X.max(axis=0) + pad, (count, X.shape[1]))


def _one_mode(
    draw: Callable[[np.random.Generator, tuple[int, int]], np.ndarray],
    rows: tuple[int, ...] = (150, 500, 2000),
    columns: tuple[int, ...] = (2, 3, 6, 20),
) -> Kind:
    def kind(rng: np.random.Generator) -> Labelled:
        shape = rng.choice(rows), rng.choice(columns)
        return draw(rng, shape).astype(float), np.zeros(shape[0], dtype=int)

    return kind


CLUSTERED: dict[str, Kind] = {
    "mixture": _mixture,
    "many clusters": lambda rng: normal_clusters(rng, [60] * rng.integers(15, 51), 2, 7),
    "overlapping": lambda rng: normal_clusters(rng, [400] * rng.integers(2, 5), 3, 3.8),
    "1% cluster": lambda rng: normal_clusters(rng, [600, 585, 12], rng.choice([3, 10]), 14),
    "wide": lambda rng: normal_clusters(rng, [40] * rng.integers(3, 6), 2000, 20),
    "far outlier": _with_extra(
        lambda rng, X: rng.normal(size=X[:1].shape) * 10 ** rng.uniform(2, 7)
    ),
    "scattered outliers": _with_extra(lambda rng, X: 60 * rng.normal(size=X[:12].shape)),
    "background noise": _with_extra(_background),
}

ONE_MODE: dict[str, Kind] = {
    "normal": _one_mode(lambda rng, s: rng.normal(size=s) + rng.normal(size=(s[0], 1))),
    "uniform": _one_mode(lambda rng, s: rng.random(s) * rng.uniform(1, 3, s[1])),
    "about 100 rows": _one_mode(lambda rng, s: rng.normal(size=s), rows=(80, 100, 120)),
    "exponential": _one_mode(lambda rng, s: rng.exponential(size=s)),
    "lognormal": _one_mode(lambda rng, s: rng.lognormal(size=s)),
    "heavy tails": _one_mode(lambda rng, s: rng.standard_t(2, s)),
    "long box": _one_mode(
        lambda rng, s: rng.random(s) * rng.uniform(1, 6, s[1]), (8000,), (10, 20)
    ),
    "Likert items": _one_mode(lambda rng, s: rng.integers(1, 6, s), columns=(2, 3, 5)),
    "binary columns": _one_mode(lambda rng, s: rng.random(s) < 0.4),
    "rounded normal": _one_mode(lambda rng, s: rng.normal(size=s).round(), columns=(2, 3)),
}


def _stretched(law: Any, columns: tuple[int, ...] = (2, 3, 6, 20)) -> Kind:
    """Correlated normal columns, each given the quantiles of `law`."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        pull = rng.choice([0, 0.7, 1.2])
        normal = rng.normal(size=shape) + pull * rng.normal(size=(shape[0], 1))
        return law(stats.norm.cdf(normal / np.hypot(1, pull)))

    return _one_mode(draw, columns=columns)


# More plain clouds: one normal cloud whose columns are stretched, bounded or rounded.
STRETCHED: dict[str, Kind] = {
    "beta": _stretched(stats.beta(2, 5).ppf),
    "half-normal": _stretched(stats.halfnorm.ppf),
    "Laplace": _stretched(stats.laplace.ppf),
    "triangular": _stretched(stats.triang(0.3).ppf),
    "truncated": _stretched(stats.truncnorm(-1, 2).ppf),
    "often zero": _stretched(lambda u: np.maximum(stats.norm.ppf(u) + 0.5, 0)),
    "related counts": _stretched(stats.nbinom(3, 0.4).ppf),
    "whole years": _stretched(lambda u: np.round(stats.gamma(9, scale=4).ppf(u))),
    "wide ratings": _stretched(stats.binom(4, 0.6).ppf, (80,)),
    "wide amounts": _stretched(stats.lognorm(0.7).ppf, (300,)),
}


def single_classes() -> Iterator[tuple[str, np.ndarray]]:
    """Each class of scikit-learn's measured tables. Nobody knows that these have one peak."""
    for load in load_iris, load_wine, load_breast_cancer:
        data = load()
        for at, name in enumerate(data.target_names):
            yield str(name), scale(data.data[data.target == at])


def _ring(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi, shape[0])
    return np.c_[np.cos(angle), np.sin(angle)] + rng.normal(0, 0.05, (shape[0], 2))


def _s_curve(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return make_s_curve(shape[0], random_state=rng.integers(2**31))[0]


def _turned_skew(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return rng.exponential(size=shape) @ np.linalg.qr(rng.normal(size=(shape[1], shape[1])))[0]


# One connected body without a gap, which is yet tighter in pieces than a plain cloud is.
BENT: dict[str, Kind] = {
    "ring": _one_mode(_ring, (400, 1500)),
    "S-curve": _one_mode(_s_curve, (400, 1500)),
    "shares": _one_mode(lambda rng, s: rng.dirichlet(np.ones(s[1]), s[0]), (400, 1500), (3, 6)),
    "turned skew": _one_mode(_turned_skew, (400, 1500), (3, 6)),
}


def _torus(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    around, across = rng.uniform(0, 2 * np.pi, (2, shape[0]))
    return np.c_[np.cos(around), np.sin(around), np.cos(across) / 2, np.sin(across) / 2]


def _arms(angles: list[float]) -> Callable[[np.random.Generator, tuple[int, int]], np.ndarray]:
    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        angle, reach = rng.choice(np.radians(angles), shape[0]), rng.random((shape[0], 1))
        return reach * np.c_[np.cos(angle), np.sin(angle)] + rng.normal(0, 0.06, (shape[0], 2))

    return draw


def _horseshoe(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Each column peaks at its own stage of one gradual change, as genes do."""
    offsets = rng.random((shape[0], 1)) - np.linspace(0, 1, 30)
    return np.exp(-np.square(offsets / 0.25)) + rng.normal(0, 0.15, offsets.shape)


MORE_BENT: dict[str, Kind] = {
    "torus": _one_mode(_torus, (400, 1500)),
    "corner": _one_mode(_arms([0, 90]), (400, 1500)),
    "fork": _one_mode(_arms([0, 140, 220]), (400, 1500)),
    "horseshoe": _one_mode(_horseshoe, (400, 1500)),
    "Swiss roll": _one_mode(
        lambda rng, s: make_swiss_roll(s[0], random_state=rng.integers(2**31))[0], (400, 1500)
    ),
    "diagonal bar": _one_mode(
        lambda rng, s: rng.uniform(-4, 4, (s[0], 1)) + rng.normal(size=s) / 2, (400, 1500)
    ),
}
