"""A choice in plain sentences, and a table."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._typing import Array, Estimator

# A cluster or a row with less stability than this is called doubtful.
SOLID = 0.8
MAX_LISTED = 12
COLUMNS = {
    "k": ("k", "d"),
    "rank": ("rank", "d"),
    "score": ("score", ".3f"),
    "separated": ("separated", ""),
    "valley_z": ("valley z", ".1f"),
    "silhouette": ("silhouette", ".3f"),
    "evidence": ("evidence", ".2f"),
    "instability": ("instability", ".4f"),
    "instability_se": ("+/-", ".4f"),
}
FINDINGS = {
    "separated": "The data has clusters, which valleys in the density set apart.",
    "overlapping": "The data has groups that come back from sample to sample, but no valley in the "
    "density parts them all. They may be overlapping classes, or pieces of one bent or skewed "
    "body.",
    "none": "The data shows no clusters.",
}
BY_LABELS_ALONE = (
    "The clusterer's distance is not known, so no valleys were measured, and the result rests "
    "only on how well its labels come back."
)
ADVICE_FOR_NONE = (
    "If you expected some, put the columns on one scale, drop irrelevant ones, or try "
    "StabilitySearch, which also looks for shapes that are not round."
)


def summarise_selector(selector: Estimator) -> str:
    """The finding, the choice, its rivals, its weak spots, advice, and the table."""
    results, k = selector.results_, selector.n_clusters_
    others = [level for level in selector.levels_ if level != k]
    sentences = [finding(selector), f"The choice is k = {k}."]
    if selector.verdict_ == "range_too_small":
        largest = results["k"][-1]
        sentences[0] = f"The data has more clusters than the largest candidate, {largest}."
    if len(results["k"]) > 1 and selector.structure_ != "none":
        sentences.append(f"The runner-up is k = {results['k'][np.argsort(results['rank'])[1]]}.")
    sentences += weak_spots(selector)
    if selector.dropped_:
        sentences.append(describe_dropped(selector.dropped_))
    if selector.verdict_ == "range_too_small":
        sentences.append("Pass larger k_values.")
    elif selector.structure_ == "none":
        sentences.append(ADVICE_FOR_NONE)
    elif others:
        calls = " and ".join(f"labels_at({level})" for level in others)
        sentences.append(f"If you expect nested classes, look at {calls} too.")
    return as_report(sentences, results, COLUMNS)


def finding(chooser: Estimator) -> str:
    """What a fitted selector or search says of the data's structure."""
    results = chooser.results_
    is_blind = np.isnan(results["valley_z"][~np.isnan(results["instability"])]).any()
    if is_blind and chooser.structure_ == "overlapping":
        return f"The data has groups that come back from sample to sample. {BY_LABELS_ALONE}"
    return FINDINGS[chooser.structure_] + f" {BY_LABELS_ALONE}" * bool(is_blind)


def cluster_names(chooser: Estimator) -> Array:
    """The labels of the chosen clusters, in the order of `cluster_stability_`."""
    return np.unique(chooser.labels_)[-chooser.n_clusters_ :]


def weak_spots(chooser: Estimator) -> Iterator[str]:
    """What a reader should know of a fitted selector's or search's clusters before using them."""
    if chooser.n_clusters_ > 1:
        names = cluster_names(chooser)
        yield describe_stability(names, chooser.cluster_stability_, chooser.sample_stability_)
    if chooser.driver_ is not None:
        split = "The clusters differ" if chooser.n_clusters_ > 1 else "The halves at k = 2 differ"
        yield f"{split} in {chooser.driver_} alone."
    if len(chooser.strays_):
        yield f"{_rows(len(chooser.strays_))} in sparse places had no say in the choice."


def describe_stability(names: Array, of_clusters: Array, of_rows: Array) -> str:
    """The solid clusters, the doubtful ones, and the number of doubtful rows."""
    is_solid = of_clusters >= SOLID
    weakest = f"The weakest cluster is {names[of_clusters.argmin()]}"
    found = "All clusters are solid." if is_solid.all() else "No cluster is solid."
    if is_solid.any() and not is_solid.all():
        found = f"Solid clusters: {listed(names[is_solid])}. Doubtful: {listed(names[~is_solid])}."
    return (
        f"{found} {weakest}, with stability {of_clusters.min():.2f}. "
        f"{_rows(int(np.sum(of_rows < SOLID)))} of {len(of_rows):,} changed cluster in more "
        f"than {1 - SOLID:.0%} of the fits."
    )


def describe_dropped(dropped: Mapping[int, str]) -> str:
    """The k that could not be fitted, with the first reason."""
    first = min(dropped)
    return f"Dropped k = {listed(sorted(dropped))}. At k = {first}: {dropped[first].rstrip('.')}."


def listed(items: Iterable[Any]) -> str:
    """The first few items, with commas."""
    words = list(map(str, items))
    more = f" and {len(words) - MAX_LISTED} more" if len(words) > MAX_LISTED else ""
    return ", ".join(words[:MAX_LISTED]) + more


def as_report(
    sentences: Iterable[str], table: Mapping[str, Any], columns: Mapping[str, tuple[str, str]]
) -> str:
    """A paragraph, and below it those of the `columns` that the table has, by title and format."""
    cells = [
        [title, *(format(value, spec) if value == value else "-" for value in table[name])]
        for name, (title, spec) in columns.items()
        if name in table
    ]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    lines = ("  ".join(row) for row in zip(*padded, strict=True))
    return textwrap.fill(" ".join(sentences), 80) + "\n\n" + "\n".join(lines)


def _rows(count: int) -> str:
    return {0: "No row", 1: "One row"}.get(count, f"{count:,} rows")
