"""Store results and displays, as the installed release writes them.

    python tests/stored/write_results.py tests/stored/format_N

Run it beside write_fixtures.py, under the same dependencies.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import sklearn_stability as sks


def results():
    """A name, and an object that is no estimator. Older releases have fewer kinds."""
    y = np.arange(120) % 3
    X, X_new = 8 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(2, 120, 3))
    pieces = np.array(["a", "b", "c", "d"])[np.where((y == 0) & (X[:, 1] > 0), 3, y)]
    assessment = sks.assess_clustering(X, pieces, random_state=0)
    selector = sks.StabilityKSelector(k_values=[1, 2, 3, 4], random_state=0).fit(X)
    yield "assessment", assessment
    halves = X[y == 0, 0] > 8
    yield "assessment_none", sks.assess_clustering(X[y == 0], halves, random_state=0)
    for kind in "StabilityCurve", "ClusterTree", "Consensus", "ClusterStability":
        yield kind, getattr(sks, f"{kind}Display").from_estimator(selector)
    if hasattr(sks, "describe_clusters"):
        description = sks.describe_clusters(X, pieces)
        yield "description", description
        yield "replication", sks.replicate_clusters(X, y, X_new, random_state=0)
        yield "ClusterProfile", sks.ClusterProfileDisplay.from_description(description)
        yield "splits", sks.ClusterTreeDisplay.from_assessment(assessment)
    if hasattr(sks, "report_clusters"):
        yield "report", sks.report_clusters(X, selector, X_new=X_new, random_state=0)
        yield "ClusterMap", sks.ClusterMapDisplay.from_labels(X, pieces)


if __name__ == "__main__":
    stored = {}
    for name, result in results():
        # Matplotlib's own objects do not last from one of its releases to the next.
        for drawn in [key for key in vars(result) if key.endswith("_")]:
            delattr(result, drawn)
        plain = {key: v for key, v in vars(result).items() if not {"summary", "plot"} & {*dir(v)}}
        stored[name] = result, plain
    (Path(sys.argv[1]) / "results.pickle").write_bytes(pickle.dumps(stored))
