"""The selector and the default search, beside the loop that a user would write in their place.

    python benchmarks/sweep_speed.py [FOLDER]

A sweep is one fit and one `silhouette_score` for each k from 2 to 12. With a folder of labelled
`.npz` sets, only those are timed, also against a sweep that goes on to the true k plus 8.
"""

import itertools
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from sklearn_stability import BregmanKMeans, StabilityKSelector, StabilitySearch

from data_kinds import normal_clusters
from labelled_sets import read_folder
from timing import compare, peak_bytes, race, report

LARGEST_K = 12
PEERS: dict[str, Callable[[int], Any]] = {
    "KMeans": lambda k: KMeans(k, random_state=0),
    "Ward": AgglomerativeClustering,
    "GaussianMixture": lambda k: GaussianMixture(k, random_state=0),
}


def sweep(tables: list[Any], peer: str = "KMeans", ends: list[int] | None = None) -> list[int]:
    def best_k(X: Any, end: int) -> int:
        k_values = range(2, max(end, LARGEST_K) + 1)
        return max(k_values, key=lambda k: silhouette_score(X, PEERS[peer](k).fit_predict(X)))

    return list(map(best_k, tables, ends or [0] * len(tables)))


def choose(
    tables: list[Any], estimator: Any = None, kind: type = StabilityKSelector, **params: Any
) -> list[int]:
    return [kind(estimator, random_state=0, **params).fit(X).n_clusters_ for X in tables]


def tfidf(rng: np.random.Generator, n_documents: int, n_words: int, n_topics: int) -> Any:
    """Words by Zipf's law. A third of a document's words follow its topic's own ranking."""
    rows = np.arange(n_documents).repeat(rng.integers(50, 200, n_documents))
    shares = 1 / np.arange(1, n_words + 1)
    words = rng.choice(n_words, len(rows), p=shares / shares.sum())
    rankings = np.array([rng.permutation(n_words) for _ in range(n_topics)])
    words = np.where(rng.random(len(rows)) < 1 / 3, rankings[rows % n_topics, words], words)
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_documents, n_words))
    return TfidfTransformer().fit_transform(counts)


def against_sweep(case: str, tables: list[Any], peer: str = "KMeans") -> None:
    estimator = None if peer == "KMeans" else PEERS[peer](2)
    ours, theirs = partial(choose, tables, estimator), partial(sweep, tables, peer)
    compare(case, ours, theirs, f"a {peer} sweep")


def on_tables(tables: list[Any], true_k: list[int]) -> None:
    runs = {
        "Selector": partial(choose, tables),
        "StabilitySearch()": partial(choose, tables, kind=StabilitySearch),
        "a sweep to 12": partial(sweep, tables),
        "a sweep to the true k + 8": partial(sweep, tables, ends=[k + 8 for k in true_k]),
    }
    names, timings = list(runs), dict(zip(runs, race(*runs.values()), strict=True))
    peaks = {name: peak_bytes(run) / 1e6 for name, run in runs.items()}
    for ours, peer in itertools.product(names[:2], names[2:]):
        note = f"peak {peaks[ours]:,.0f} MB against {peaks[peer]:,.0f} MB"
        report(f"{ours}, {len(tables)} tables", timings[ours], timings[peer], peer, note)
    narrow = [X for X in tables if X.shape[1] <= 50]
    against_sweep(f"Around GaussianMixture, {len(narrow)} tables", narrow, "GaussianMixture")
    two, one = race(*(partial(choose, tables, kind=StabilitySearch, n_jobs=n) for n in (2, 1)))
    report("StabilitySearch(n_jobs=2)", two, one, "n_jobs=1")


def main(folder: str | None = None) -> None:
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(0)
    if folder:
        sets = read_folder(folder).values()
        return on_tables([X for X, _ in sets], [len(set(y[y >= 0])) for _, y in sets])
    against_sweep("Blobs, 2,048 x 64", [make_blobs(2048, 64, centers=5, random_state=0)[0]])
    against_sweep("1,000 x 20,000", [normal_clusters(rng, [200] * 5, 20_000, 40)[0]])
    against_sweep("TF-IDF, 2,000 x 50,000", [tfidf(rng, 2000, 50_000, 5)])
    X = make_blobs(3000, 8, centers=5, cluster_std=2, random_state=0)[0]
    for peer in ("Ward", "GaussianMixture"):
        against_sweep(f"Around {peer}, 3,000 x 8", [X], peer)
    digits = [scale(load_digits().data)]
    for named in BregmanKMeans(), make_pipeline(StandardScaler(), BregmanKMeans()):
        ours, case = partial(choose, digits, named), f"Around {type(named).__name__}, digits"
        compare(case, ours, partial(choose, digits), "the default selector", repeats=5)


if __name__ == "__main__":
    main(*sys.argv[1:])
