"""The selector's result in plain sentences."""

import textwrap

import numpy as np

from .._typing import Array
from ._rules import MIN_CLIFF, Table, is_supported

# Evidence is called strong from twice the bar for a cliff.
STRONG_EVIDENCE = 2 * MIN_CLIFF
DOUBTFUL_ROW = 0.8
COLUMNS = {
    "k": ("k", "d"),
    "rank": ("rank", "d"),
    "evidence": ("evidence", ".2f"),
    "valley_z": ("valley z", ".1f"),
    "worst_cluster_instability": ("worst cluster", ".3f"),
    "strip_mass": ("strip mass", ".3f"),
    "instability": ("instability", ".4f"),
    "instability_se": ("+/-", ".4f"),
}
ADVICE = {
    "clusters": "Look at the rows of low sample_stability_, and compare labels_at(k) for the "
    "runner-up.",
    "ambiguous": "Compare labels_at(k) for the two, since clusters may be nested or overlap. More "
    "rows would sharpen the choice.",
    "no_clusters": "If you expected some, put the columns on one scale, drop irrelevant ones, or "
    "try NormalizedSpectralClustering for shapes that are not round.",
    "range_too_small": "Pass larger k_values.",
}


def summarise(
    results: Table,
    verdict: str,
    cluster_stability: Array,
    sample_stability: Array,
    n_strays: int,
    dropped: dict[int, str],
) -> str:
    """The verdict, its strength, the runner-up, the weakest cluster, advice, and the table."""
    best, *others = np.argsort(results["rank"])
    k, evidence = results["k"][best], results["evidence"][best]
    supported = is_supported(results)
    sentences = [
        {
            "clusters": "The data has clusters.",
            "ambiguous": "The data seems to have clusters, but their number is ambiguous.",
            "no_clusters": "The data shows no clusters: no k gives groups that all come back "
            "and have density valleys between them.",
            "range_too_small": "The data has more clusters than the largest candidate, "
            f"{results['k'][-1]}.",
        }[verdict]
    ]
    if k == 1:
        sentences.append("The choice is k = 1.")
    elif supported[best]:
        grade = ["weak", "moderate", "strong"][np.digitize(evidence, [MIN_CLIFF, STRONG_EVIDENCE])]
        error = results["evidence_se"][best]
        sentences.append(
            f"The choice is k = {k}, on {grade} evidence ({evidence:.1f} +/- {error:.1f})."
        )
    else:
        sentences.append(f"The choice is k = {k}, which the evidence does not support.")
    for second in others[:1]:
        detail = f"evidence {results['evidence'][second]:.1f}"
        detail += "" if supported[second] else ", not supported"
        detail = "no clusters" if results["k"][second] == 1 else detail
        sentences.append(f"The runner-up is k = {results['k'][second]} ({detail}).")
    if k > 1:
        sentences.append(
            f"The weakest cluster is number {cluster_stability.argmin()}, with stability "
            f"{cluster_stability.min():.2f}; {np.mean(sample_stability < DOUBTFUL_ROW):.1%} of "
            f"the rows keep their cluster in under {DOUBTFUL_ROW:.0%} of the fits."
        )
    if n_strays:
        sentences.append(f"{n_strays} outlying row(s) had no say in the choice.")
    if dropped:
        sentences.append(describe_dropped(dropped))
    sentences.append(ADVICE[verdict])
    return textwrap.fill(" ".join(sentences), 80) + "\n\n" + _format_table(results)


def describe_dropped(dropped: dict[int, str]) -> str:
    """The candidates that could not be fitted, with the first reason."""
    k_values = sorted(dropped)
    listed = ", ".join(map(str, k_values[:12])) + (", ..." if len(k_values) > 12 else "")
    return f"Dropped k = {listed}. At k = {k_values[0]}: {dropped[k_values[0]].rstrip('.')}."


def _format_table(results: Table) -> str:
    columns = [
        [title, *(format(value, spec) for value in results[name])]
        for name, (title, spec) in COLUMNS.items()
    ]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))
