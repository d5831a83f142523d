"""A clusterer that follows given labels, for when the one that made them is not at hand."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..resampling._boundaries import (
    centre_scores,
)
from ..resampling._comparison import Extension
from ..resampling._evaluation import Candidate, SampleFits
from ..resampling._fitter import Fitter
from ..resampling._geometry import Members
from ..resampling._kmeans_fitter import KMeansFitter
from ..resampling._working_set import WorkingSet
from ..utils._dataset import Dataset
from ..utils._typing import Array
from ._tested_rows import Regions, closest_centres, majority

# Enough steps for a boundary that the data does not hold to drift away.
N_STEPS = 5


class StandInFitter(KMeansFitter):
    """Each fit starts from the regions of the given labels."""

    def __init__(self, regions: Regions) -> None:
        super().__init__()
        self.start, self.is_round = regions.owners[regions.of_rows], regions.are_round

    @property
    def description(self) -> str:
        by_centres = "k-means, started from the given clusters"
        by_neighbors = "a vote among nearest neighbours, which can follow curved clusters"
        return f"a stand-in for the clusterer ({by_centres if self.is_round else by_neighbors})"

    def fit_sample(
        self,
        rows: WorkingSet,
        drawn: Array,
        seed: int,
        candidates: Sequence[Candidate],
        measure: bool = True,
    ) -> SampleFits:
        k, labels = int(self.start.max()) + 1, np.full(len(rows), -1)
        seen = drawn[rows.counted(self.start)[drawn]]
        seen = seen if len(seen) else drawn
        labels[seen] = self.start[seen]

        def nearest_centre(scored: Array) -> Array:
            X = rows.geometry.coordinates
            if rows.geometry.points is None or rows.geometry.gram is not None or sparse.issparse(X):
                return centre_scores(rows, labels, seen, scored, k)[0].argmax(axis=0)
            members = Members(labels[seen], seen, rows.weight, np.array([k]))
            present = np.flatnonzero(members.sizes)
            return present[closest_centres(X[scored], members.means(X)[present])]

        voters = np.column_stack([seen, rows.geometry.neighbors[1][seen]])
        for _ in range(N_STEPS):
            moved = nearest_centre(seen) if self.is_round else majority(labels[voters], k)
            if (moved == labels[seen]).all():
                break
            labels[seen] = moved
        fits = SampleFits.blank(1, len(rows), k)
        if self.is_round:
            fits.labels[0] = nearest_centre(np.arange(len(rows)))
        else:
            fits.labels[0] = labels[seen][rows.geometry.nearest_of(seen)]
        return fits

    def extension(self, data: Dataset, rows: WorkingSet) -> Extension:
        return (KMeansFitter if self.is_round else Fitter).extension(self, data, rows)
