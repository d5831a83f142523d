"""From one candidate's fits on all samples to the statistics by which it is judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data._working_set import WorkingSet
from .._measures._instability import Comparison, compare_fits
from .._typing import Array
from ._engine import Engine
from ._fits import ResampledFits


@dataclass
class Judgement:
    """`counted` holds the labels of the fits that count, the most typical first.

    The boundaries' measures are medians, so that a few odd fits do not matter. `pairs` are those
    among the fits that count, and `pair_strips` their mean strip masses.
    """

    rows: WorkingSet
    n_samples: int
    instability: float
    instability_se: float
    strip_mass: float
    valley_z: float
    n_modes: float
    pairs: Comparison
    pair_strips: Array
    counted: Array

    @property
    def typical(self) -> Array:
        return self.counted[0]

    @cached_property
    def worst(self) -> float:
        """The share of its rows that the least stable cluster loses between two fits."""
        return float(quartiles(self.pairs.worst)[1])


def judge(fits: ResampledFits, engine: Engine) -> Judgement | None:
    """The statistics of a candidate, or None if too few of its fits succeeded."""
    if 2 * len(fits.succeeded) < max(len(fits), 1):
        return None
    samples, labels, measures, quality = map(np.array, zip(*fits.succeeded, strict=True))
    rows, blocks = engine.rows, engine.draws.blocks[samples]
    if len(set(blocks)) == len(blocks):
        return None
    pairs = compare_fits(labels.take(rows.kept, axis=1), rows.weight[rows.kept], blocks)
    instability = float(pairs.switched.mean()), pairs.standard_error()
    if engine.fitter.judged_share < 1 and rows.geometry.is_own:
        pairs = pairs.among_best(quality, engine.fitter.judged_share)
    counted = pairs.by_typicality()
    # A fit with one cluster has no boundary, and so no valley.
    measures = np.nan_to_num(measures) if rows.geometry.is_own else measures
    _, valley, modes = quartiles(measures)[1]
    strip = quartiles(measures[counted, 0])[1]
    strips = (measures[pairs.first, 0] + measures[pairs.second, 0]) / 2
    return Judgement(
        rows, len(fits), *instability, strip, valley, modes, pairs, strips, labels[counted]
    )


def quartiles(values: Array) -> Array:
    """Along the first axis. `numpy.quantile` would take longer than the fits of a small table."""
    ordered, last = np.sort(values, axis=0), len(values) - 1
    return (ordered[np.arange(1, 4) * last // 4] + ordered[-(-np.arange(1, 4) * last // 4)]) / 2
