"""The finding in a title, and under it the reason wherever a figure might suggest another."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..significance._assessment_result import ClusterAssessment
from ..utils._typing import Array, Estimator
from ._axes import Style
from ._names import as_text, inches
from ._positions import in_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERDICTS = {
    "clusters": "Clusters found",
    "no_clusters": "No clusters found",
    "ambiguous": "Ambiguous",
    "range_too_small": "More clusters than the candidates",
}
STRUCTURES = {
    "separated": "Valleys part all clusters",
    "overlapping": "The data has structure, but valleys do not part all clusters",
    "segments": "Segments, with no gap shown between them",
    "none": "However stable, these could be pieces of one body",
}
# Small text of this many characters fits over a panel a third of a page wide.
NOTE_WIDTH = 56


def title_for(results: Mapping[str, Array], verdict: str, structure: str | None) -> str:
    """The finding and the choice, from the results of a selector or a search."""
    unparted = {"overlapping": "Overlapping groups", "segments": "Segments"}
    finding = unparted.get(structure or "") if verdict == "ambiguous" else None
    finding = finding or VERDICTS[verdict]
    best = int(np.argmin(results["rank"]))
    if "params" in results:
        return f"{finding}: k = {1 if verdict == 'no_clusters' else results['n_clusters'][best]}"
    k = np.asarray(results["k"])
    if verdict == "no_clusters" and k[best] > 1:
        cause = "the rule chose" if 1 in k else "without 1 as a candidate,"
        return f"{finding}; {cause} k = {k[best]}"
    supported = k[np.argmax(results["supported"])] if "supported" in results else k[best]
    if supported != k[best]:
        where = "" if verdict == "range_too_small" else f" at k = {supported}"
        return f"{finding}{where}; the rule chose k = {k[best]}"
    return f"{finding}: k = {k[best]}"


def note_for(results: Mapping[str, Array], verdict: str, reason: str) -> str:
    """The winner of a search, and the reason unless the finding is plain."""
    # The first release stored no scores, and the reason explains their absence.
    is_plain = verdict == "clusters" and "score" in results
    note, best = "" if is_plain else reason, int(np.argmin(results["rank"]))
    if "params" in results and verdict != "no_clusters" and results["params"][best]:
        return (
            f"Best: {textwrap.shorten(in_words(results['params'][best]), 2 * NOTE_WIDTH)}. {note}"
        )
    return note


def caption_of(fitted: Estimator) -> tuple[str, str]:
    """The title and the note for a fitted selector or search."""
    results, verdict = fitted.results_, fitted.verdict_
    title = title_for(results, verdict, fitted.structure_)
    return title, note_for(results, verdict, fitted.reason_)


def finding_of(assessment: ClusterAssessment) -> str:
    """What an assessment found, in one sentence."""
    if not isinstance(assessment, ClusterAssessment):
        raise TypeError(f"assessment must be a ClusterAssessment; got {type(assessment).__name__}.")
    return f"{STRUCTURES[assessment.structure]} (p = {assessment.p_value:.3g})."


def set_caption(ax: Axes, title: str, note: str, name: str | None = None) -> None:
    """Put the title over the Axes, with `name` above it and the note in small text below it."""
    is_wide = inches(ax)[0] > 4.5
    lines = textwrap.wrap(" ".join(note.split()), NOTE_WIDTH + 24 * is_wide)
    heading = title if name is None else f"{name}\n{title}"
    if lines:
        text = as_text("\n".join(lines))
        place: Style = {"xycoords": "axes fraction", "textcoords": "offset points"}
        label = ax.annotate(text, (0.5, 1), (0, 4), **place, ha="center", va="bottom", size="small")
        ax.set_title(as_text(heading), pad=9 + 1.25 * len(lines) * float(label.get_fontsize()))
    else:
        ax.set_title(as_text(heading))
