"""Fitting the chosen k on all rows, so that the result is the clustering that was found stable."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._agreement import encode_clusters
from .._parallel import serial_worker
from .._refitting import (
    Dataset,
    fit_labels,
    nearest_fitted_rows,
    reference_rows,
    seeded_clone,
)
from .._typing import Array, Estimator, Matrix
from ._comparison import compare_with
from ._dispatch import Complaint, recorded_warnings

# A fit is accepted if its worst cluster is within this much of the resamples' own disagreement.
SLACK = 0.15


@dataclass
class FinalFit:
    """A fitted model with labels for all rows.

    `rows` are those that it saw, or None for all. A model without `predict` keeps them in
    `reference`, to find their nearest.
    """

    model: Estimator
    labels: Array
    rows: Array | None
    reference: Matrix | None
    complaints: list[Complaint]


def fit_final(
    estimator: Estimator,
    seeds: Array,
    data: Dataset,
    kept: Array,
    typical: Array,
    weight: Array,
    worst_instability: float,
) -> FinalFit:
    """Fit until the rows `kept`, of this `weight`, get about the labels `typical`.

    A local optimum needs another seed. An outlier that takes a cluster for itself does so under
    every seed, and then the fit is on the kept rows alone. If none agrees, the closest stands.
    """
    k, best, least = int(typical.max()) + 1, None, np.inf
    for fit in _attempts(estimator, seeds, data, kept):
        labels = encode_clusters(fit.labels)[kept]
        loss = 1.0
        if labels.max() < k:
            loss = 1 - compare_with(typical, labels[None], k, weight)[0].min()
        if best is None or loss < least - SLACK:
            best, least = fit, loss
        if k == 1 or least <= worst_instability + SLACK:
            break
    assert best is not None
    return best


def _attempts(estimator: Estimator, seeds: Array, data: Dataset, kept: Array) -> Iterator[FinalFit]:
    for rows in [None] if len(kept) == len(data) else [None, kept]:
        sample = data if rows is None else data.take(rows)
        for seed in seeds:
            model, reference = seeded_clone(estimator, seed), None
            # On several threads, the order of an estimator's sums would depend on their number.
            with serial_worker(), recorded_warnings() as complaints:
                labels = fit_labels(model, sample)
                if not hasattr(model, "predict"):
                    reference = reference_rows(model, sample.X)
                if rows is not None and hasattr(model, "predict"):
                    labels = model.predict(data.seen_from(rows))
                elif rows is not None:
                    labels = labels[nearest_fitted_rows(model, reference, data.seen_from(rows))]
            yield FinalFit(model, labels, rows, reference, complaints)
