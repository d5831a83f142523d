"""Warnings about a fitted graph whose clusters may not mean what the user expects."""

from collections.abc import Iterator

from sklearn.utils import Bunch

from ._affinity import NEIGHBOR_GRAPHS


def graph_warnings(graph: Bunch, n_clusters: int) -> Iterator[str]:
    """One message for each doubt about splitting this graph into `n_clusters`."""
    if n_clusters == 1:
        return
    n_nodes, n_strays = len(graph.strays), int(graph.strays.sum())
    has_positions, remedy = graph.nodes is not None, _how_to_connect(graph)
    if n_strays:
        destination = "the nearest other row" if has_positions else "the largest cluster"
        yield (
            f"The graph is not connected: {n_strays} of its {n_nodes} nodes are isolated or in "
            f"tiny components, with zero affinity to the rest. They join {destination}. {remedy}"
        )
    if graph.n_solved_components > n_clusters:
        destination = "the nearest" if has_positions else "each other, which is arbitrary"
        yield (
            f"The graph has {graph.n_solved_components} connected components, with zero affinity "
            f"between them, but n_clusters={n_clusters}. The smallest are joined to "
            f"{destination}. {remedy}"
        )
    if graph.n_landmarks is not None:
        return
    largest = graph.eigenvalues[:n_clusters].max()
    if graph.laplacian == "unnormalized":
        smallest_degree = graph.degrees[~graph.strays].min()
        # An eigenvalue that fails closes in on the smallest degree faster than this margin does.
        if largest > 0 and largest >= smallest_degree * (1 - n_nodes**-0.5):
            yield (
                f"The unnormalized Laplacian's eigenvalue {largest:.4g} is near or above the "
                f"smallest degree, {smallest_degree:.4g}. Its eigenvector tends to a spike on one "
                "row, and does not converge with more data. Use laplacian='random_walk'."
            )
    elif n_nodes > n_clusters and abs(1 - largest) < 1e-10:
        yield (
            f"The affinity is constant, or of too low a rank for n_clusters={n_clusters}, so some "
            "clusters are arbitrary. If it is a kernel, scale the features or raise gamma."
        )


def _how_to_connect(graph: Bunch) -> str:
    if graph.n_landmarks is not None:
        return "Fewer landmarks link more rows."
    if graph.affinity in NEIGHBOR_GRAPHS:
        return "A larger n_neighbors links more rows."
    if graph.affinity in ("rbf", "laplacian", "chi2"):
        gamma = graph.kernel_params["gamma"]
        return f"The kernel underflows at gamma={gamma:g}: lower gamma, or scale the features."
    return "Check that the affinity links these rows."
