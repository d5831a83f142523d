"""Warnings about a solved graph whose clusters may not mean what the user expects."""

from collections.abc import Iterator

from ._embedding import LandmarkGraph, SolvedGraph


def graph_warnings(graph: SolvedGraph, n_clusters: int) -> Iterator[str]:
    """One message for each doubt about splitting this graph into `n_clusters`."""
    if n_clusters == 1:
        return
    spectrum, has_landmarks = graph.spectrum, isinstance(graph, LandmarkGraph)
    n_nodes, n_isolated = len(graph.mass), int(spectrum.is_isolated.sum())
    remedy = "Fewer landmarks link more rows." if has_landmarks else graph.affinity.how_to_connect()
    if n_isolated:
        destination = "the largest cluster" if graph.nodes is None else "the nearest other row"
        yield (
            f"The graph is not connected: {n_isolated} of its {n_nodes} nodes are isolated or in "
            f"tiny components, with zero affinity to the rest. They join {destination}. {remedy}"
        )
    if spectrum.n_solved_components > n_clusters:
        destination = "each other, which is arbitrary" if graph.nodes is None else "the nearest"
        yield (
            f"The graph has {spectrum.n_solved_components} connected components, with zero "
            f"affinity between them, but n_clusters={n_clusters}. The smallest are joined to "
            f"{destination}. {remedy}"
        )
    if has_landmarks:
        return
    largest = spectrum.eigenvalues[:n_clusters].max()
    if graph.laplacian == "unnormalized":
        smallest_degree = spectrum.degrees[~spectrum.is_isolated].min()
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
