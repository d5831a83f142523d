"""A verdict in plain sentences, made from its reason code. Nothing here measures or decides."""

from importlib import import_module

import numpy as np

from ..resampling._working_set import WorkingSet
from ..utils._storage import PACKAGE
from ..utils._typing import Array
from ..utils._warnings import listed, warn
from ._plain_cloud import CloudTest
from ._verdict import SOLID, Verdict

# Fewer independent rows than this show a valley only if it is very wide.
FEW_ROWS = 40
FINDINGS = {
    "separated": "The data has clusters: {k} groups with gaps between them.",
    "overlapping": "The data has clusters, but these {k} groups are not all set apart.",
    "segments": "The data can be cut into {k} segments, but no gap is shown between them.",
    "none": "The data shows no clusters.",
}
SLICES = "They may be overlapping classes, or slices of one body."
REASONS = {
    "separated": "Every cluster comes back when samples of the rows are clustered again.",
    "touching": "The rows thin out between some of them, while others touch or overlap.",
    "unstable": "The rows thin out between them, but some cluster does not come back when samples "
    "of the rows are clustered again.",
    "scattered": "Some cluster has no place of its own: its rows lie among those of others.",
    "unknown_distance": "The clusterer's distance is not known, so Gower's stands in for it, and "
    "cannot show that all clusters are apart.",
    "reproducible": f"They are reproducible: they come back in samples of the rows. {SLICES}",
    "shifting": f"Some segments shift from one sample of the rows to the next. {SLICES}",
    "plain": "It looks like one plain cloud, which a clusterer can cut in any way.",
    "shuffled": "The labels do not follow the data: where a row lies says nothing of its label.",
}
CONFOUNDED = "The clusters cannot be told apart from {names}."
WITHOUT_COVARIATES = (
    "With that effect taken out, no gap is left. The clusters may be its work, or real groups that "
    "happen to go with it: only rows in which the two differ could show which."
)


def p_text(p_value: float) -> str:
    """The far tail of an approximate distribution is not worth its digits."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def describe_tests(p_value: float, cloud_p_value: float) -> list[str]:
    """Both p-values, if there are both."""
    if np.isnan(cloud_p_value):
        return []
    of_gap, of_cloud = p_text(p_value), p_text(cloud_p_value)
    return [f"The test for a gap gives {of_gap}, and the test against one plain cloud {of_cloud}."]


def describe_stability(names: Array, of_clusters: Array, of_rows: Array) -> str:
    """The solid clusters, the doubtful ones, and the number of doubtful rows."""
    is_solid = of_clusters >= SOLID
    weakest = f"The weakest cluster is {names[of_clusters.argmin()]}"
    found = "All clusters are solid." if is_solid.all() else "No cluster is solid."
    if is_solid.any() and not is_solid.all():
        found = f"Solid clusters: {listed(names[is_solid])}. Doubtful: {listed(names[~is_solid])}."
    return (
        f"{found} {weakest}, with stability {of_clusters.min():.2f}. "
        f"{count_rows(int(np.sum(of_rows < SOLID)))} of {len(of_rows):,} changed cluster in more "
        f"than {1 - SOLID:.0%} of the fits."
    )


def count_rows(count: int) -> str:
    return {0: "No row", 1: "One row"}.get(count, f"{count:,} rows")


def methods_text(how: str, verdict: Verdict, cloud: CloudTest, n_rows: int, seed: int) -> str:
    """A paragraph for a paper. `how` says how the clusters were made and refitted."""
    of_cloud = "The table was too small or too uniform to test against a plain cloud."
    if cloud.n_draws:
        of_cloud = (
            "The first null hypothesis was that the table is one normal cloud whose columns may "
            "each be stretched, bounded or rounded. After undoing those changes, the skewness and "
            f"the bimodality of the leading principal components of {cloud.n_rows:,} rows were "
            f"ranked among {cloud.n_draws:,} normal tables that were drawn at random (Monte Carlo "
            f"{p_text(verdict.cloud_p_value)})."
        )
    of_valleys = (
        f"The {'second ' * bool(cloud.n_draws)}null hypothesis was that the clusters have no "
        "valley between them: no place where the rows thin out. "
        f"On {n_rows:,} rows, each boundary's count of rows was compared with that at the lower "
        "peak beside it. The signed root of the likelihood ratio was referred to the standard "
        "normal distribution, with no draws, and corrected for the number of boundaries by the "
        f"weighted rule of Benjamini and Hochberg ({p_text(verdict.p_value)})."
    )
    version = import_module(PACKAGE).__version__
    return (
        f"{how} {of_cloud} {of_valleys} At the 5% level, the structure was "
        f'"{verdict.structure}". The analysis used sklearn-stability {version} with '
        f"the seed random_state={seed}."
    )


def warn_if_few_groups(rows: WorkingSet) -> None:
    """Say so if finding nothing may be owed to the groups, and not to the data."""
    if rows.groups is not None and min(rows.n_independent, len(rows.kept)) < FEW_ROWS:
        warn(
            f"The {len(np.unique(rows.groups))} groups are worth only about "
            f"{rows.n_independent:.0f} independent rows, which are too few to show clusters. "
            "Finding none does not mean that there are none."
        )
