"""One fit of each entry point gives the same answers on every platform.

Run as a script, this writes the answers to the file that it is given. tools/emulate.py does so on
the native platform, and names that file in NATIVE_ANSWERS on the emulated one.
"""

import inspect
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture

import sklearn_stability as sks

# Clusters that touch, so that rows lie near boundaries, and enough columns to fill a vector.
y = np.arange(240) % 3
X = 3.5 * np.eye(3, 18)[y] + np.random.default_rng(0).normal(size=(240, 18))
Z = (4 * (np.arange(2000) % 2) + np.random.default_rng(1).normal(size=2000))[:, None]
SEED, SIZES = {"random_state": 0}, {"sample_sizes": [40, 80]}
SPECTRAL = sks.NormalizedSpectralClustering(3, affinity="rbf", gamma=0.05)

FITS = {
    "StabilityKSelector": lambda make: make(**SEED).fit(X),
    "StabilitySearch": lambda make: make(n_resamples=4, **SEED).fit(X),
    "NormalizedSpectralClustering": lambda make: make(3, **SEED).fit(X),
    "BregmanKMeans": lambda make: make(4, divergence="kl", **SEED).fit(np.exp(X / 4)),
    "KernelKMeans": lambda make: make(4, **SEED).fit(X),
    "NormalMixture": lambda make: make(3, **SEED).fit(X[:, :4]),
    "LeidenClustering": lambda make: make(0.5, **SEED).fit(X),
    "TableEncoder": lambda make: make().fit_transform(np.exp(X)),
    "SelectCorrelated": lambda make: make().fit(X),
    "describe_clusters": lambda call: call(X, y),
    "replicate_clusters": lambda call: call(X[:120], y[:120], X[120:], **SEED),
    "assess_clustering": lambda call: call(X, y, **SEED),
    "report_clusters": lambda call: call(X, y, **SEED),
    "asymptotic_instability": lambda call: call(GaussianMixture(2, tol=1e-9, **SEED).fit(Z), Z),
    "estimate_instability": lambda call: call(sks.BregmanKMeans(4), X, **SEED),
    "instability_curve": lambda call: call(sks.BregmanKMeans(4), X, **SIZES, **SEED),
    "spectral_convergence": lambda call: call(SPECTRAL, X, **SIZES, **SEED),
    "stability_scorer": lambda call: call(sks.BregmanKMeans(4, **SEED).fit(X), X),
    "graph_laplacian": lambda call: call(rbf_kernel(X)),
    "switched_mass": lambda call: call(y, X[:, :4].argmax(axis=1)),
}


def leaves(value, path):
    """Every array, number and text that is public in a result, by its path."""
    if sparse.issparse(value):
        value = value.toarray()
    elif hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if hasattr(value, "__dict__") and not isinstance(value, dict):
        names = [name for name in dir(value) if name in vars(value) or name.endswith("_")]
        value = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    elif isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, part in value.items():
            yield from leaves(part, f"{path}.{name}")
    else:
        yield path, value


def answers(name):
    return dict(leaves(FITS[name](getattr(sks, name)), name))


def test_every_estimator_and_function_has_a_fit():
    public = {name: getattr(sks, name) for name in sks.__all__}
    wanted = {name for name, it in public.items() if hasattr(it, "fit") or not inspect.isclass(it)}
    assert set(FITS) == wanted


@pytest.mark.skipif("NATIVE_ANSWERS" not in os.environ, reason="for an emulated platform")
@pytest.mark.parametrize("name", FITS)
def test_the_answers_are_the_native_ones(name):
    native = pickle.loads(Path(os.environ["NATIVE_ANSWERS"]).read_bytes())[name]
    found = answers(name)
    assert native
    assert found.keys() == native.keys()
    for path, value in native.items():
        if np.asarray(value).dtype.kind == "f":
            # Each platform's BLAS and logarithms round in their own way.
            assert_allclose(found[path], value, rtol=1e-6, atol=1e-9, err_msg=path)
        else:
            assert_equal(found[path], value, err_msg=path)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps({name: answers(name) for name in FITS}))
