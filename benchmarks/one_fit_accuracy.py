"""How close `asymptotic_instability` comes to the switched mass of truly independent fits."""

import warnings
from functools import partial

import numpy as np
from sklearn.mixture import GaussianMixture

from sklearn_stability import BregmanKMeans, KernelKMeans, asymptotic_instability

FIT_ROWS, TEST_ROWS = 10_000, 100_000
N_FITS, N_LARGE_FITS = 150, 10


def uniform(rng, n):
    return rng.random((n, 1))


def gamma(rng, n):
    return rng.gamma(4, size=(n, 1))


def blobs(k, n_features, rng, n):
    """Overlapping normal clusters of unequal widths."""
    y = rng.integers(k, size=n)
    X = rng.standard_normal((n, n_features)) * (1 + 0.1 * y[:, None])
    X[np.arange(n), y] += 3
    return X


def cases():
    yield "k-means, uniform, k=2", uniform, BregmanKMeans(2)
    yield "k-means, 10-d, k=4", partial(blobs, 4, 10), BregmanKMeans(4)
    yield "kl, gamma, k=2", gamma, BregmanKMeans(2, divergence="kl")
    yield "itakura_saito, gamma, k=2", gamma, BregmanKMeans(2, divergence="itakura_saito")
    yield (
        "poly 2, 3-d, k=3",
        partial(blobs, 3, 3),
        KernelKMeans(3, kernel="poly", degree=2, coef0=20),
    )
    yield "rbf, 2-d, k=2", partial(blobs, 2, 2), KernelKMeans(2)
    wide = partial(blobs, 3, 10)
    landmarks = wide(np.random.default_rng(1), 100)
    yield "rbf, 10-d, k=3, fixed landmarks", wide, KernelKMeans(3, gamma=0.05, landmarks=landmarks)
    yield "rbf, 10-d, k=3, redrawn landmarks", wide, KernelKMeans(3, gamma=0.05)
    for kind in ("full", "tied", "diag", "spherical"):
        mixture = GaussianMixture(2, covariance_type=kind, tol=1e-9, max_iter=1000)
        yield f"mixture, {kind}, 2-d, k=2", partial(blobs, 2, 2), mixture


def scaled_switched_mass(labels):
    """The mean over all pairs of fits, and its standard error over the fits."""
    # The fits nearly agree, so naming their clusters after the first's matches every pair.
    k = labels[0].max() + 1
    tables = (np.bincount(fit * k + labels[0], minlength=k * k).reshape(k, k) for fit in labels)
    matched = np.array(
        [table.argmax(axis=1)[fit] for table, fit in zip(tables, labels, strict=True)]
    )
    votes = np.array([(matched == cluster).sum(axis=0) for cluster in range(k)])
    dissent = len(labels) - np.take_along_axis(votes, matched, axis=0).mean(axis=1)
    by_fit = dissent / (len(labels) - 1) * np.sqrt(FIT_ROWS)
    return by_fit.mean(), 2 * by_fit.std(ddof=1) / np.sqrt(len(labels))


def main() -> None:
    print("case | independent fits ± error | one fit: mean (spread) at 10,000 rows | at 100,000")
    warnings.filterwarnings("ignore", "The optimum may not be unique")
    for name, sample, model in cases():
        rng = np.random.default_rng(0)
        test, labels, small, large = sample(rng, TEST_ROWS), [], [], []
        for seed in range(N_FITS):
            X = sample(rng, FIT_ROWS)
            labels.append(model.set_params(random_state=seed).fit(X).predict(test))
            small.append(asymptotic_instability(model, X))
        for _ in range(N_LARGE_FITS):
            X = sample(rng, 10 * FIT_ROWS)
            large.append(asymptotic_instability(model.fit(X), X))
        mean, error = scaled_switched_mass(labels)
        cells = (f"{np.mean(v):.3f} ({np.std(v, ddof=1) / np.mean(v):.0%})" for v in (small, large))
        print(name, f"{mean:.3f} ± {error:.3f}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
