"""Finding the estimator that a display describes, and putting its result in a title."""

from collections.abc import Mapping

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..selection._search import StabilitySearch
from ..selection._selector import StabilityKSelector
from ..significance._assessment_result import ClusterAssessment
from ..utils._pipelines import last_step
from ..utils._typing import Array, Estimator

CHOOSERS = StabilityKSelector, StabilitySearch
VERDICTS = {
    "clusters": "Clusters found",
    "no_clusters": "No clusters found",
    "ambiguous": "Ambiguous",
    "range_too_small": "More clusters than the candidates",
}
AMBIGUOUS = {
    "separated": "Clusters, with a close rival",
    "overlapping": "Overlapping groups",
    "segments": "Segments, with no gap shown",
}


def find_fitted(estimator: Estimator, *kinds: type) -> Estimator:
    """The fitted one of `kinds` at the end of pipelines, and inside searches and selectors."""
    model = last_step(estimator)
    while not isinstance(model, kinds) and hasattr(model, "best_estimator_"):
        model = last_step(model.best_estimator_)
    if not isinstance(model, kinds):
        raise TypeError(
            f"estimator must be a fitted {' or '.join(kind.__name__ for kind in kinds)}, or a "
            f"Pipeline that ends in one; got {type(model).__name__}."
        )
    check_is_fitted(model)
    return model


def title_for(
    results: Mapping[str, Array], verdict: str, structure: str | None, is_chosen: bool
) -> str:
    """The finding and the choice, from the results of a selector or a search."""
    finding, best = VERDICTS[verdict], np.argmin(results["rank"])
    if verdict == "ambiguous":
        finding = AMBIGUOUS.get(structure or "", finding)
    if not is_chosen:
        return f"{finding}: k = 1"
    k = np.asarray(results["k" if "k" in results else "n_clusters"])
    if verdict == "no_clusters" and k[best] > 1:
        cause = "the rule chose" if "k" in results and 1 in k else "without 1 as a candidate,"
        return f"{finding}; {cause} k = {k[best]}"
    supported = k[np.argmax(results["supported"])]
    if supported != k[best]:
        where = "" if verdict == "range_too_small" else f" at k = {supported}"
        return f"{finding}{where}; the rule chose k = {k[best]}"
    return f"{finding}: k = {k[best]}"


def has_choice(chooser: Estimator) -> bool:
    """Without structure, a search may answer with one cluster although no candidate has one."""
    results = chooser.results_
    counts = results["k" if "k" in results else "n_clusters"]
    return bool(chooser.n_clusters_ > 1 or counts[results["rank"].argmin()] == 1)


def title_of(chooser: Estimator) -> str:
    return title_for(chooser.results_, chooser.verdict_, chooser.structure_, has_choice(chooser))


def finding_of(assessment: ClusterAssessment) -> str:
    """What an assessment found, in one sentence."""
    if not isinstance(assessment, ClusterAssessment):
        raise TypeError(f"assessment must be a ClusterAssessment; got {type(assessment).__name__}.")
    return assessment.finding
