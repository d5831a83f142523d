"""Fitting the choice on all rows, so that the result is the clustering that was found stable."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from .._agreement import encode_clusters
from .._measures._instability import compare_with
from .._parallel import serial_worker
from .._typing import Array, Estimator
from .._validation import memory_limit
from .._warnings import Warned, held_warnings
from .._wrapped._fitting import Labeller, fit_labels
from ._engine import Engine
from ._fits import Candidate

# A fit is accepted if its worst cluster is within this much of the resamples' own disagreement.
SLACK = 0.15


@dataclass
class FinalFit:
    """A fitted model with labels for all rows. `rows` are those that it saw, or None for all."""

    model: Estimator
    labeller: Labeller
    labels: Array
    rows: Array | None
    warned: list[Warned]


def fit_final(engine: Engine, candidate: Candidate, typical: Array, worst: float) -> FinalFit:
    """Fit until the working set gets about the labels `typical`, or within `worst` of them.

    A local optimum needs another seed. An outlier that takes a cluster for itself does so under
    every seed, and then the fit is on the kept rows alone. If none agrees, the closest stands.
    """
    rows, best, least = engine.rows, None, np.inf
    models = engine.fitter.final_models(candidate, engine.final_seeds, rows, typical)
    for fit in _attempts(models, engine):
        if worst == np.inf or not typical.any():
            return fit
        labels = encode_clusters(fit.labels)
        kept = labels[rows.rows[rows.kept]]
        loss = 1 - compare_with(typical[rows.kept], kept[None], rows.weight[rows.kept])[0].min()
        # One row is never a cluster, however well the others agree.
        is_lone = np.bincount(labels + 1, engine.data.weight() > 0)[1:] == 1
        loss += is_lone.any() and len(np.unique(rows.rows)) == len(rows.rows)
        loss += 2 * (labels.max() < typical.max())  # a cluster without a row is worse still
        if best is None or loss < least - SLACK:
            best, least = fit, loss
        if least <= min(worst + SLACK, 1):
            break
    assert best is not None
    return best


def _attempts(models: list[Estimator], engine: Engine) -> Iterator[FinalFit]:
    """On all rows, if that fits in memory, and then on the kept rows of the working set."""
    data, working = engine.data, engine.rows
    kept = working.drawn[working.is_kept[working.observation_of]]
    fits_in_memory = engine.fitter.final_bytes(len(data)) <= memory_limit()
    for rows in [None] if len(kept) == len(data) else [None, kept] if fits_in_memory else [kept]:
        sample = data if rows is None else data.take(rows)
        for model in map(clone, models):
            # On several threads, the order of an estimator's sums would depend on their number.
            with serial_worker(), held_warnings() as held:
                try:
                    labels = fit_labels(model, sample)
                except MemoryError:
                    if rows is not None or len(kept) == len(data):
                        raise
                    break
                labeller = Labeller.of(model, sample, labels)
                if rows is not None:
                    labels = labeller.label(model, data.seen_from(rows))
            yield FinalFit(model, labeller, labels, rows, held)
