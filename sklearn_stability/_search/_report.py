"""A search's result in plain sentences."""

from collections.abc import Mapping

import numpy as np

from .._decision._wording import as_report, finding, weak_spots
from .._resampling._fits import Candidate
from .._typing import Array, Estimator
from ._ranking import TIE

MAX_ROWS_SHOWN = 15
COLUMNS = {
    "rank": ("rank", "d"),
    "score": ("score", ".2f"),
    "n_clusters": ("clusters", "d"),
    "noise_share": ("noise", ".0%"),
    "stability": ("stability", ".2f"),
    "valley_z": ("valley z", ".1f"),
    "params": ("candidate", ""),
}


def summarise_search(search: Estimator) -> str:
    """The finding, the winner and its lead, its weak spots, and the best rows of the table."""
    results, best = search.results_, search.best_index_
    names, order = np.array(list(map(describe, results["params"]))), np.argsort(results["rank"])
    sentences = [finding(search)]
    if search.structure_ == "none":
        sentences.append("No candidate shows structure, so all rows get one label.")
    else:
        sentences.append(f"The best candidate is {names[best]}: {search.n_clusters_} clusters.")
        # The rival of interest is another clusterer, if the search has one.
        kinds = np.array([_clusterers(params) for params in results["params"]])
        fitted = order[~np.isnan(results["score"][order])]
        rivals = [*fitted[kinds[fitted] != kinds[best]], *fitted[1:]]
        sentences += [_lead(results["score"], best, rival, names) for rival in rivals[:1]]
        finer = order[(results["separated"] & (results["n_clusters"] > search.n_clusters_))[order]]
        sentences += [
            f"{names[at]} finds {results['n_clusters'][at]} clusters that are separated too, so "
            f"look at labels_at({at})."
            for at in finer[:1]
        ]
    if search.verdict_ == "range_too_small":
        sentences.append("The data has more clusters than any candidate, so try larger numbers.")
    sentences += weak_spots(search)
    if search.dropped_:
        sentences.append(describe_failures(results["params"], search.dropped_))
    table = {**results, "params": names}
    shown = {name: column[order[:MAX_ROWS_SHOWN]] for name, column in table.items()}
    return as_report(sentences, shown, COLUMNS)


def describe(params: Candidate) -> str:
    """A candidate in a few words."""
    settings = (
        f"{name}={v:.3g}" if isinstance(v, float) else f"{name}={v}" for name, v in params.items()
    )
    return " ".join(", ".join(settings).replace("estimator=", "").split()) or "the estimator"


def describe_failures(params: Array, dropped: Mapping[int, str]) -> str:
    """How many candidates could not be fitted, with the first reason."""
    first = min(dropped)
    return (
        f"Dropped {len(dropped)} of {len(params)} candidates. For {describe(params[first])}: "
        f"{dropped[first].rstrip('.')}."
    )


def _clusterers(params: Candidate) -> str:
    return str([type(value) for value in params.values() if hasattr(value, "fit")])


def _lead(scores: Array, best: int, rival: int, names: Array) -> str:
    both = f"a score of {scores[best]:.2f} against {scores[rival]:.2f}"
    if scores[rival] >= TIE * scores[best]:
        return f"It ties with {names[rival]}, at {both}, and the earlier or simpler one wins a tie."
    return f"It beats {names[rival]}, with {both}."
