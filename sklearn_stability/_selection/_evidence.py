"""The table of results: one row of statistics for each k."""

from collections.abc import Sequence

import numpy as np

from .._measures._links import SEPARATE_LINKS, link_ratio
from .._measures._silhouette import silhouettes
from .._resampling._engine import Engine
from .._resampling._judgement import Judgement, quartiles
from .._typing import Array
from ._rules import Results, has_valleys, scores

# The doubt about a k is log(worst-cluster instability + FLOOR) + STRIP_WEIGHT * strip mass.
# Below the floor, a more stable cluster is no better.
INSTABILITY_FLOOR = 0.1
STRIP_WEIGHT = 45.0
# The strip mass of a cut through flat density.
FLAT_STRIP_MASS = 0.118
# The silhouette of a k is the mean over this many of its most typical fits.
N_SILHOUETTES = 3
MEASURES = (
    *("instability", "instability_se", "worst_cluster_instability", "strip_mass", "valley_z"),
    *("link_ratio", "silhouette", "evidence_se"),
)


def doubt(worst: Array | float, strip: Array | float) -> Array:
    """Low where every cluster comes back and every boundary lies in a gap."""
    return np.log(worst + INSTABILITY_FLOOR) + STRIP_WEIGHT * np.nan_to_num(strip)


def table_rows(judgements: Sequence[Judgement]) -> list[dict[str, float]]:
    """What is known of each k by itself. `evidence_se` is as yet the spread of its own doubt.

    They are taken together, because the silhouettes of many fits need one pass over the rows.
    """
    rows, fits = judgements[0].rows, [judged.counted[:N_SILHOUETTES] for judged in judgements]
    widths = np.full(sum(map(len, fits)), np.nan)
    if rows.geometry.is_own:
        widths = silhouettes(rows, np.concatenate(fits))
    of_each = np.split(widths, np.cumsum(list(map(len, fits)))[:-1])
    return [_row(judged, own.mean()) for judged, own in zip(judgements, of_each, strict=True)]


def _row(judged: Judgement, silhouette: float) -> dict[str, float]:
    low, _, high = quartiles(doubt(judged.pairs.worst, judged.pair_strips))
    rows = judged.rows
    links = link_ratio(rows, judged.typical) if rows.geometry.is_own else np.nan
    kept = judged.typical[rows.kept]
    return {
        "instability": judged.instability,
        "instability_se": judged.instability_se,
        "worst_cluster_instability": judged.worst,
        "strip_mass": judged.strip_mass,
        "valley_z": judged.valley_z,
        "link_ratio": links,
        "silhouette": silhouette,
        "evidence_se": (high - low) / 1.35,  # from quartiles to a standard deviation
        "n_modes": np.fmax(judged.n_modes, 1),
        "smallest_cluster": np.bincount(kept[kept >= 0], minlength=1).min(),
        "n_resamples": judged.n_samples,
    }


def weigh_evidence(rows: dict[int, dict[str, float]], engine: Engine, is_round: bool) -> Results:
    """Join the rows of the k above 1, after a first row for one cluster."""
    k, is_own = np.array([1, *sorted(rows)]), engine.rows.geometry.is_own
    table = {"k": k}
    one = {"n_modes": 1, "smallest_cluster": len(engine.rows.kept), "n_resamples": 0}
    for name, first in (dict.fromkeys(MEASURES, 0.0) | one).items():
        table[name] = np.array([first, *(rows[count][name] for count in k[1:])], type(first))
    # Where no larger k could be fitted, it counts as a cut that never comes back.
    doubts = doubt(table["worst_cluster_instability"], table["strip_mass"])
    doubts = np.append(doubts, doubt(1, FLAT_STRIP_MASS * is_own))
    spread = np.append(table["evidence_se"], 0)
    rivals = [row + int(doubts[row:-1].argmin()) for row in range(1, len(k))] + [len(k)]
    table["scaled_instability"] = table["instability"] * engine.draws.scale
    table["evidence"] = np.where(k > 1, doubts[rivals] - doubts[:-1], 0)
    table["evidence_se"] = np.where(k > 1, np.hypot(spread[rivals], spread[:-1]), 0)
    table["separated"] = has_valleys(table, SEPARATE_LINKS) & (table["smallest_cluster"] > 1)
    table["score"] = scores(table, is_round and is_own)
    return table
