"""Fitting the choice on all rows, so that the result is the clustering that was found stable."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..utils._fitting import Labeller
from ..utils._labels import encode_clusters
from ..utils._parallel import serial_worker
from ..utils._pipelines import last_step
from ..utils._typing import Array, Estimator
from ..utils._validation import memory_limit
from ..utils._warnings import Warned, held_warnings
from ._comparison import compare_with
from ._engine import Engine
from ._evaluation import Candidate, Evaluation
from ._fitter import Hint

# A fit is accepted if its worst cluster is within this much of the samples' own disagreement. A
# local optimum, which splits one cluster and joins two others, is off by about a half.
SLACK = 0.15


@dataclass(frozen=True)
class FinalFit:
    """A fitted model with labels for all rows. `rows` are those that it saw, or None for all."""

    model: Estimator
    labeller: Labeller
    labels: Array
    rows: Array | None
    warned: list[Warned]


def fit_final(engine: Engine, candidate: Candidate, evaluation: Evaluation) -> FinalFit:
    """Fit until the working set gets about the labels of the evaluation.

    A local optimum needs another seed. An outlier that takes a cluster for itself does so under
    every seed, and then the fit is on the kept rows alone. If none agrees, the closest stands. A
    candidate that finds its own number of clusters is delivered as it acts on all rows.
    """
    rows, typical, best, least = engine.rows, evaluation.labels, None, np.inf
    is_counted = engine.fitter.counts([candidate]).all()
    is_kept = rows.is_kept.copy()
    # A first fit without a hint must agree closely, since the next one gets the hint.
    allowed = 0.0 if engine.fitter.starts_afresh else evaluation.worst_cluster_instability
    for fit in _attempts(engine, candidate, typical if is_counted else None, is_kept):
        if not is_counted or not typical.any():
            return fit
        labels = encode_clusters(fit.labels)
        kept = labels[rows.rows[rows.kept]]
        loss = 1 - compare_with(typical[rows.kept], kept[None], rows.weight[rows.kept])[0].min()
        # One row is never a cluster, however well the others agree.
        is_lone = np.bincount(labels + 1, engine.data.weight() > 0)[1:] == 1
        if is_lone.any() and len(np.unique(rows.rows)) == len(rows):
            loss += 1
            is_kept &= ~np.append(is_lone, False)[labels[rows.rows]] | (is_lone.mean() > 1 / 2)
        loss += 2 * (labels.max() < typical.max())  # a cluster without a row is worse still
        if best is None or loss < least - SLACK:
            best, least = fit, loss
        if least <= min(allowed + SLACK, 1):
            break
        allowed = evaluation.worst_cluster_instability
    assert best is not None
    return best


def _attempts(
    engine: Engine, candidate: Candidate, typical: Array | None, is_kept: Array
) -> Iterator[FinalFit]:
    """On all rows, if that fits in memory, and then on the observations that are kept by then."""
    data, working, fitter = engine.data, engine.rows, engine.fitter
    fits_in_memory = fitter.final_bytes(len(data)) <= memory_limit()
    # Blank rows all get the same filling, and would pull a cluster towards it.
    may_fit_all = fits_in_memory and not (len(working.blank) and typical is not None)
    is_all_kept = len(working.drawn) == len(data) and is_kept.all()
    for is_whole in [True, False] if may_fit_all or is_all_kept else [False]:
        kept, hint = working.drawn[is_kept[working.observation_of]], None
        if not is_whole and len(kept) == len(data):
            return
        rows = None if is_whole else kept
        sample = data if rows is None else data.take(rows)
        if typical is not None:
            places = working.rows[is_kept]
            places = places if rows is None else np.searchsorted(rows, places)
            hint = Hint(places, typical[is_kept], working.weight[is_kept])
        for at, seed in enumerate(engine.final_seeds[: 1 if fitter.is_seed_idle else None]):
            start = None if fitter.starts_afresh and not at else hint
            # On several threads, the order of an estimator's sums would depend on their number.
            with serial_worker(), held_warnings() as held:
                try:
                    model, labels = fitter.fit_final(candidate, seed, sample, start)
                except MemoryError:
                    if rows is not None or len(kept) == len(data):
                        raise
                    break
                if hasattr(model, "predict_proba") and not hasattr(last_step(model), "labels_"):
                    labels = encode_clusters(labels)  # empty components get no number
                labeller = Labeller.of(model, sample, labels)
                if rows is not None:
                    labels = labeller.label(model, data.seen_from(rows))
                    if hasattr(last_step(model), "labels_"):  # the rest are rows all the same
                        last_step(model).labels_ = labels
            yield FinalFit(model, labeller, labels, rows, held)
