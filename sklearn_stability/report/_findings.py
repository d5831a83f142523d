"""Whose verdict a report gives: that of the search, or that of the assessment."""

from dataclasses import dataclass
from typing import Any

from ..utils._pipelines import last_step
from ..utils._typing import Array

FROM_CAUTIOUS_TO_BOLD = ["none", "segments", "overlapping", "separated"]


@dataclass
class Findings:
    """The other calls' sentences, sorted by their places on the page."""

    structure: str
    finding: str
    reason: str
    stability: Array
    on_clusters: list[str]
    on_choice: list[str]
    on_covariates: list[str]
    methods: list[str]


def findings_of(report: Any) -> Findings:
    """Both judge the same labels, but on other samples, and the more cautious leads.

    The assessment knows of covariates, and a fitted search may have known of groups.
    """
    assessment = report.assessment
    search: Any = last_step(report.model) if report.is_chosen else None
    of_assessment, of_search = (
        list[str]() if one is None else one._report().sentences for one in (assessment, search)
    )
    has_covariates = assessment is not None and "covariates" in report.given
    search_leads = assessment is None
    if search is not None and assessment is not None:
        own, other = map(FROM_CAUTIOUS_TO_BOLD.index, (search.structure_, assessment.structure))
        search_leads = own < other or (own == other and not has_covariates)
        # Under a rule of the user's, the selector's verdict may be about another k.
        search_leads &= bool(search.results_["supported"][search.results_["rank"].argmin()])

    headline = (of_search if search_leads else of_assessment)[:2]
    on_choice, rest = ([s for s in own if s not in headline] for own in (of_search, of_assessment))
    if search is not None and of_search[0] not in headline:
        on_choice.insert(0, "By itself, the search found the following.")
    judges = search, assessment if has_covariates or not search_leads else None
    return Findings(
        structure=search.structure_ if search_leads else assessment.structure,
        finding=headline[0],
        reason=headline[1],
        stability=search.cluster_stability_ if search_leads else assessment.clusters["stability"],
        on_clusters=[] if search_leads or has_covariates else rest,
        on_choice=on_choice,
        on_covariates=rest,
        methods=[one.methods() for one in judges if one is not None],
    )
