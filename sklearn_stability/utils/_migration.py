"""Bringing what an earlier release stored up to the current format.

All knowledge of old formats is here. Results and displays got a format number with format 4, so
any older one of those arrives as format 1.
"""

from inspect import Parameter, signature
from typing import Any

import numpy as np

from ._pipelines import count_parameter

State = dict[str, Any]

NO_METHODS = "An earlier release made this result. Compute it again for p-values and their methods."

# Pickles up to format 3 name classes and functions by these modules, which are gone. Their folders
# are looked for too, if it is the pickle that first imports the package.
FORMER_MODULES = """
    _api _centroids _communities _description _plot _preprocessing _selection _spectral
    _agreement _scoring _api._assessment_result _api._replication_result _api._search _api._selector
    _centroids._bregman _centroids._kernel_kmeans _communities._leiden _description._result
    _plot._clusters _plot._consensus _plot._curve _plot._profile _plot._scaling _plot._spectrum
    _plot._tree _preprocessing._correlated _preprocessing._encoder _selection._instability
    _selection._limit _selection._selector _spectral._clustering _spectral._convergence
    _spectral._laplacian
""".split()  # noqa: SIM905


def migrate(state: State, written: int, kind: type) -> None:
    """Rewrite in place the `state` of an object of this `kind`."""
    class_names = {base.__name__ for base in kind.__mro__}
    for name, parameter in signature(kind).parameters.items():
        if parameter.default is not Parameter.empty:  # a parameter may be newer than the pickle
            state.setdefault(name, parameter.default)
    if "ClusterAssessment" in class_names:
        _add_second_test(state)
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
    if class_names & {"StabilityKSelector", "StabilitySearch"} and "results_" in state:
        _share_attributes(state)
        state["_known"] = None
    if "ClusterReplication" in class_names:
        _add_confidence(state)
    if written < 4 and "TableEncoder" in class_names and "_codings" in state:
        _gather_codings(state)
    if written < 4 and "ClusterDescription" in class_names:
        _name_by_labels(state)
    if written < 4 and "StabilityCurveDisplay" in class_names:
        state["results"] = _with_marks(state["results"], state["verdict"])
        _note_choice(state)
    if written < 2 and "StabilityKSelector" in class_names and "results_" in state:
        state["results_"] = _with_marks(state["results_"], state["verdict_"])


def _earlier_finding(structure: str) -> str:
    return (
        f'An earlier release called these clusters "{structure}", by a test that is now replaced.'
    )


def _add_second_test(state: State) -> None:
    """Up to format 3 there was one p-value, and up to format 2 there were no splits."""
    splits = state.setdefault("splits", {})
    if splits:
        splits["explained_by"] = np.full(len(splits["size"]), None)
    state.setdefault("tested_labels", None)
    state.setdefault("reason", "")
    state["cloud_p_value"], state["methods_text"] = np.nan, NO_METHODS
    state["finding"] = _earlier_finding(state["structure"])


def _share_attributes(state: State) -> None:
    """Up to format 3 selectors and searches had no p-values, and each lacked some attributes."""
    results = state["results_"]
    best = int(results["rank"].argmin())
    state["p_value_"] = state["cloud_p_value_"] = np.nan
    state["_finding"], state["_methods"] = _earlier_finding(state["structure_"]), NO_METHODS
    state["best_score_"] = float(results["score"][best]) if "score" in results else np.nan
    state["_advice"], state["_shown_rows"] = [], state["resample_rows_"]
    state["_shown_fits"] = state.pop("_level_fits", {}) | {
        state["n_clusters_"]: state["resample_labels_"]
    }
    if "k" in results:
        name = count_parameter(state["best_estimator_"], state["param_name"])
        state["best_index_"], state["best_params_"] = best, {name: state["n_clusters_"]}
    elif state["structure_"] == "none":  # its best estimator made clusters that it did not deliver
        state["_labeller"] = None


def _add_confidence(state: State) -> None:
    """Up to format 3 new rows had no confidence, and nothing replicated as a segment."""
    clusters, state["confidence"] = state["clusters"], np.full(len(state["labels"]), np.nan)
    state["clusters"] = clusters | {"is_segment": np.zeros(len(clusters["label"]), dtype=bool)}


def _gather_codings(state: State) -> None:
    """Format 3 coded each column apart, and gave a gap the value of the nearest of some rows."""
    codings, owners, donors = state.pop("_codings"), state["sources_"], state.pop("_donors")
    used = {place: codings[place] for place in np.unique(owners).tolist()}
    points = {place: c["coordinates"] for place, c in used.items() if c["coordinates"] is not None}
    numbers = {place: c for place, c in used.items() if place not in points}
    rows = [(*c["limits"], *(c["bend"] or (0, 0)), c["mean"], c["scale"]) for c in numbers.values()]
    fields = "low", "high", "origin", "unit", "mean", "scale"
    state["_coding"] = {
        "_kind": "coding",
        "owners": owners,
        "numbers": np.array(list(numbers), dtype=int),
        "scaling": {
            "_kind": "scaling",
            **dict(zip(fields, np.reshape(rows, (-1, 6)).T, strict=True)),
        },
        "levels": {place: c["levels"] for place, c in used.items() if c["levels"]},
        "dummies": {},
        "switches": {},
        "points": points,
        "supports": {},
    }
    # Each of those rows is a cloud without any spread. Of equally near ones, the first won.
    noise = 1e-30
    state["_gap_model"] = {
        "_kind": "gap_model",
        "centres": donors,
        "log_shares": -1e-9 * np.arange(len(donors)) / (2 * noise),
        "loadings": np.zeros((len(owners), 0)),
        "noise": np.full(len(owners), noise),
    }
    state["_suffixes"] = [suffix for coding in used.values() for suffix in coding["suffixes"]]
    state.update(_factors=np.ones(len(owners)), _marks_gaps=False, _missing={})
    state["columns_"] = state["columns_"] | {"weight": 1.0 * (state["columns_"]["n_outputs"] > 0)}
    names = state["columns_"]["column"].tolist()
    is_array = names == [f"x{place}" for place in range(len(names))]
    state["_has_names"] = "feature_names_in_" in state or not is_array


def _name_by_labels(state: State) -> None:
    """Before format 4, a description had no names and no outcomes, and knew only the sizes."""
    labels, sizes = state["clusters"]["label"], state["clusters"]["size"]
    names = [f"cluster {label}" for label in labels]
    state["clusters"] = state["clusters"] | {"name": np.array(names, dtype=object)}
    fields = "cluster", "outcome", "estimate", "low", "high", "p_value", "count"
    state["outcomes"] = {field: np.zeros(0) for field in fields}
    cells = {"variable": "rows", "statistic": "n", "all": f"{sizes.sum():,}"}
    cells |= {name: f"{size:,}" for name, size in zip(names, sizes, strict=True)}
    state["variables"] = {head: np.array([cell], dtype=object) for head, cell in cells.items()}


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
    state["sample_confidence_"] = state["sample_stability_"]


def _with_marks(results: State, verdict: str) -> State:
    """Format 2 did not mark the candidate of the verdict. Format 1 had no scores or valleys."""
    is_first = np.asarray(results["rank"]) == 1
    unknown = {name: np.full(len(is_first), np.nan) for name in ("score", "valley_z")}
    marks = {"supported": is_first, "separated": is_first & (verdict == "clusters")}
    return {**unknown, **marks, **results}


def _note_choice(state: State) -> None:
    """Up to format 3, a search without structure always answered with one cluster."""
    results = state["results"]
    if "params" in results and state["verdict"] == "no_clusters":
        state["has_choice"] = bool(results["n_clusters"][np.argmin(results["rank"])] == 1)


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
