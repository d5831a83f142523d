"""Trying a candidate that finds its own number of clusters, as DBSCAN and Leiden do."""

from dataclasses import replace

import numpy as np

from .._api._base import Offer
from .._measures._stability import cluster_stability
from .._parallel import serial_worker
from .._resampling._engine import Engine
from .._resampling._fits import raise_if_all_failed
from .._resampling._fitters._base import largest_clusters
from .._resampling._judgement import judge
from .._selection._evidence import table_rows, weigh_evidence
from .._warnings import held_warnings
from .._wrapped._fitting import fit_labels
from .._wrapped._pipelines import seeded_clone

# Such a clusterer finds another number on half of the rows, so its samples are larger.
FREE_SHARE = 0.8
FREE_SAMPLE_CAP = 3200
# Up to here, one more fit on all rows costs about as much as the fits on the samples.
MAX_ROWS_FITTED_WHOLE = 20_000


class FreeTrial:
    """The number of clusters differs from sample to sample, so a fit on all rows stands for it.

    On a large table a fit on the working set does. The last row of `results` is the candidate's.
    """

    range_too_small = False

    def __init__(self, engine: Engine) -> None:
        self.engine, rows, fitter, seed = engine, engine.rows, engine.fitter, engine.final_seeds[0]
        fitter.judged_share = 1  # its fits differ in more than their local optima
        with serial_worker(), held_warnings():
            if len(engine.data) <= MAX_ROWS_FITTED_WHOLE:
                labels = fit_labels(seeded_clone(fitter.estimator, seed), engine.data)[rows.rows]
            else:
                labels = fitter.label_all(rows, np.arange(len(rows.rows)), seed, [{}])[0][0]
        self.labels = largest_clusters(labels).astype(np.int8)
        self.judge_on(engine.plan.rounds[0])

    def judge_on(self, n_samples: int) -> None:
        """Fit the candidate on so many samples, and weigh it."""
        (fits,) = self.engine.fit([{}], n_samples)
        raise_if_all_failed([fits])
        judged, labels, rows = judge(fits, self.engine), self.labels, {}
        if judged is None:
            raise ValueError(f"most fits failed, with {fits.reason()}")
        self.offer, self.warned = Offer(self.engine, labels, judged.counted), fits.warned
        if labels.max() > 0 and len(np.unique(labels[self.engine.rows.kept])) > 1:
            # A crumb of outliers vetoes nothing here, as the merit weighs clusters by their size.
            sizes = np.bincount(labels[labels >= 0])
            # Nor does a crumb that only some sample's fit has.
            weakest = cluster_stability(labels, judged.counted, self.engine.rows).min()
            rows[len(sizes)] = table_rows([replace(judged, counted=labels[None])])[0]
            rows[len(sizes)].update(
                smallest_cluster=sizes.min(), worst_cluster_instability=1 - weakest
            )
        self.results = table = weigh_evidence(rows, self.engine, is_round=False)
        table["instability"][-1], table["n_resamples"][-1] = judged.instability, len(fits)
        table["instability_se"][-1] = judged.instability_se
