"""Whether a table has any structure: valleys, or else more tightness than one-mode tables have."""

import numpy as np

from .._data._working_set import WorkingSet
from .._measures._references import OneMode, log_costs
from .._warnings import warn
from ._rules import JOINED_LINKS, MAX_LOSS, Results, has_valleys

K_VALUES = np.arange(2, 7)
# References are drawn in rounds of these totals, until the answer is plain.
N_REFERENCES = (6, 20)
# At some k, the table must beat the references by this many of their standard deviations, and by
# this share of the cost. On many rows, any slight misfit of the references passes the first bar.
MIN_Z, MIN_GAIN = 3.5, 0.04
# With fewer independent rows than this, only the widest gaps can show.
FEW_ROWS = 20


def is_structured(table: Results, rows: WorkingSet, seed: int) -> bool:
    """Whether any k above 1 deserves to be chosen."""
    is_eligible, loss = table["score"] > 0, table["worst_cluster_instability"]
    if (has_valleys(table, JOINED_LINKS) & is_eligible).any():
        return True
    if not rows.geometry.is_own:  # with labels alone, only very firm clusters count
        return bool((is_eligible & (loss < MAX_LOSS / 2)).any())
    if not (is_eligible & (table["instability"] < MAX_LOSS)).any():
        return False
    # A mode that nearly every k shows is real, even if no k isolates it.
    if is_eligible.sum() > 1 and np.quantile(table["n_modes"][is_eligible], 0.25) >= 2:
        return True
    if rows.is_tighter is None:
        rows.is_tighter = is_tighter(rows, seed)
    return rows.is_tighter


def is_tighter(rows: WorkingSet, seed: int) -> bool:
    """Whether k-means cuts the table clearly more tightly than one-mode tables like it."""
    rng = np.random.default_rng(seed)
    one_mode = OneMode(rows, rows.kept, rng)
    if len(one_mode.table) < FEW_ROWS or not one_mode.table.size:
        return False
    own, gains = log_costs(one_mode.table, K_VALUES, seed), list[np.ndarray]()
    for count in N_REFERENCES:
        gains += [
            log_costs(one_mode.draw(rng), K_VALUES, seed) - own for _ in range(len(gains), count)
        ]
        bars = np.maximum(MIN_Z * np.std(gains, axis=0, ddof=1), MIN_GAIN)
        excess = (np.mean(gains, axis=0) / bars).max()
        if not 1 / 2 < excess < 2:
            break
    return bool(excess > 1)


def warn_if_few_groups(rows: WorkingSet) -> None:
    """Say so if finding nothing may be owed to the groups, and not to the data."""
    if rows.groups is not None and min(rows.n_independent, len(rows.kept)) < 2 * FEW_ROWS:
        warn(
            f"The {len(np.unique(rows.groups))} groups are worth only about "
            f"{rows.n_independent:.0f} independent rows, which are too few to show clusters. "
            "Finding none does not mean that there are none."
        )
