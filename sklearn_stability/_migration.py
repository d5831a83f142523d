"""Bringing the state of an estimator from an older stored format up to the current one."""

from typing import Any

import numpy as np

State = dict[str, Any]

# Format 1 named classes and functions by the private module that defined them. These are gone.
FORMER_MODULES = (
    "_scoring",
    "_selection",
    "_selection._instability",
    "_selection._limit",
    "_selection._selector",
    "_spectral._laplacian",
)


def migrate(state: State, written: int, class_names: set[str]) -> None:
    """Rewrite `state` in place. `class_names` are the estimator's class and its bases."""
    if written < 2 and "NormalizedSpectralClustering" in class_names:
        state.update(metric="euclidean", threshold=0.0)
    if written < 2 and "NormalizedSpectralClustering" in class_names and "_graph" in state:
        state["_graph"] = _typed_graph(state["_graph"])
        state["_assignment"] = {"_kind": "assignment", **state.pop("_rule")}
        is_exact = state["_graph"]["_kind"] == "rows"
        state["n_neighbors_"] = state["_graph"]["affinity"].get("n_neighbors") if is_exact else None
        state["threshold_"] = 0.0 if state["assign_labels"] == "threshold" else None
    if written < 2 and "StabilityKSelector" in class_names and "results_" in state:
        _grade_selector(state)
    if (
        written < 3
        and class_names & {"StabilityKSelector", "StabilitySearch"}
        and "results_" in state
    ):
        _add_reason(state)
    if written < 3 and "StabilitySearch" in class_names:
        state["n_clusters_range"] = None


def _add_reason(state: State) -> None:
    """Format 2 kept no reason, nor the fits at other levels than the choice."""
    results, verdict = state["results_"], state["verdict_"]
    supported = results["rank"] == 1
    # Another rule's choice need not be the candidate that the verdict is about.
    is_overruled = state.get("rule", "graded") not in ("graded", "cliff")
    if is_overruled and "score" in results and verdict in ("clusters", "ambiguous"):
        supported = np.arange(len(supported)) == results["score"].argmax()
    state["results_"] = results | {"supported": supported}
    state["reason_"] = "The verdict is that of an earlier release: fit again to see its reason."
    state["sample_confidence_"], state["_level_fits"] = state["sample_stability_"], {}


def _grade_selector(state: State) -> None:
    """Format 1 knew only separated clusters, and kept no fits. What it lacks is NaN or empty."""
    k, verdict, labels = state["results_"]["k"], state["verdict_"], state["labels_"]
    structures = {"clusters": "separated", "no_clusters": "none"}
    state["structure_"] = structures.get(verdict, "overlapping")
    state["levels_"], state["n_resamples_"] = [state["n_clusters_"]], state["n_resamples"]
    state["driver_"], state["resample_rows_"] = None, np.zeros(0, dtype=int)
    state["resample_labels_"] = np.zeros((0, 0), dtype=np.int8)
    state["_candidate_stability"] = [np.full(count, np.nan if count > 1 else 1.0) for count in k]
    state["_labeller"] = {"_kind": "labeller", "params": {}, "reference": None, "names": None}
    reference, rows = state.pop("_reference"), state["_fitted_rows"]
    if not hasattr(state["best_estimator_"], "predict"):
        names = labels if rows is None else labels[rows]
        state["_labeller"] |= {"params": None, "reference": reference, "names": names}


def _typed_graph(old: State) -> State:
    """Format 1 held the affinity, the nodes and the spectrum in one mapping."""

    def some(*names: str) -> State:
        return {name: old[name] for name in names if name in old}

    name = old["affinity"]
    affinity = {"_kind": "kernel", "kernel": name, "params": old["kernel_params"]}
    if name == "precomputed":
        affinity = {"_kind": name}
    elif name in ("self_tuning", "nearest_neighbors", "precomputed_nearest_neighbors"):
        affinity = {"_kind": name, **some("n_neighbors", "reach")}
        affinity |= some("unit", "widths") if name == "self_tuning" else {}
    spectrum = {"_kind": "spectrum", "is_isolated": old["strays"]}
    spectrum |= some("eigenvalues", "vectors", "degrees")
    spectrum |= some("n_connected_components", "n_solved_components")
    graph = {"affinity": affinity, "spectrum": spectrum, **some("laplacian", "nodes", "mass")}
    if old["n_landmarks"] is not None:
        return {"_kind": "landmarks", **graph}
    return {
        "_kind": "rows",
        "columns": old.get("columns"),
        **graph,
        **some("prints", "print_order"),
    }
