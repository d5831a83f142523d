"""The cost of `describe_clusters` on wide and long tables, and its markers beside scanpy's."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import scanpy
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from sklearn_stability import describe_clusters

from timing import peak_bytes, race, report

N_MARKERS = 10


def cells(n_cells: int, n_genes: int, k: int) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Counts of uneven depth, in clusters of uneven size that each raise 1% of the genes."""
    rng = np.random.default_rng(0)
    y = rng.choice(k, n_cells, p=rng.dirichlet(np.full(k, 3)))
    folds = np.where(rng.random((k, n_genes)) < 0.01, rng.lognormal(1, 0.5, (k, n_genes)), 1)
    rates = rng.lognormal(-3.8, 1.5, n_genes) * folds
    parts = (
        rng.poisson(rates[some] * rng.lognormal(0, 0.3, (len(some), 1))).astype(np.float32)
        for some in np.array_split(y, 100)
    )
    return sparse.vstack(list(map(sparse.csr_matrix, parts))), y


def with_scanpy(X: sparse.csr_matrix, y: np.ndarray) -> np.ndarray:
    data = scanpy.AnnData(X, obs={"cluster": y})
    data.obs["cluster"] = data.obs["cluster"].astype(str).astype("category")
    scanpy.tl.rank_genes_groups(data, "cluster", method="wilcoxon", n_genes=N_MARKERS)
    names = data.uns["rank_genes_groups"]["names"]
    return np.array([names[str(label)] for label in np.unique(y)]).astype(int)


def with_description(X: sparse.csr_matrix, y: np.ndarray) -> np.ndarray:
    description = describe_clusters(X, y, feature_names=range(X.shape[1]), n_features=N_MARKERS)
    return description.features["feature"].reshape(-1, N_MARKERS)


def table_cost(n_rows: int, n_columns: int, n_outcomes: int) -> None:
    rng, y = np.random.default_rng(0), np.arange(n_rows) % 6
    X = rng.normal(size=(n_rows, n_columns))
    X[:, :15] += rng.normal(size=(6, 15))[y]
    outcomes = rng.normal(size=(n_rows, n_outcomes)) if n_outcomes else None
    for form, table in (("an array", X), ("a frame", pd.DataFrame(X).add_prefix("x"))):
        ours = partial(describe_clusters, table, y, outcomes=outcomes)
        case = f"Describing {n_rows:,} x {n_columns:,} numbers in {form}, {n_outcomes} outcomes"
        report(case, *race(ours, partial(StandardScaler().fit_transform, table)), "StandardScaler")


def markers() -> None:
    X, y = cells(50_000, 20_000, 30)
    with_scanpy(X[:2000, :100], y[:2000] % 2)  # compiles its kernels
    ours, peer = race(partial(with_description, X, y), partial(with_scanpy, X, y), repeats=1)
    shared = np.mean([np.isin(*pair) for pair in zip(ours.result, peer.result, strict=True)])
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    memory = peak_bytes(partial(with_description, X, y)) / size
    note = f"{shared:.0%} of the top {N_MARKERS} agree; {memory:.2f} times the table's memory"
    case = f"Markers of 30 clusters in 50,000 x 20,000 counts, {X.nnz / 1e9:.0%} filled"
    report(case, ours, peer, "scanpy", note)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table_cost(1000, 20_000, n_outcomes=0)
    table_cost(200_000, 15, n_outcomes=3)
    markers()
