"""One fitter for each family of clusterers. The first in this list that handles one is used."""

from collections.abc import Collection

from ..._typing import Estimator
from ._base import Fitter
from ._graphs import LeidenFitter, SpectralFitter
from ._kmeans import KMeansFitter
from ._linkage import LinkageFitter
from ._objective import CentroidFitter, MixtureFitter

FITTERS = [
    KMeansFitter,
    CentroidFitter,
    MixtureFitter,
    LinkageFitter,
    SpectralFitter,
    LeidenFitter,
    Fitter,
]


def fitter_for(
    estimator: Estimator | None, param_name: str | None = None, kept_seeds: Collection[str] = ()
) -> Fitter:
    """The fitter of the estimator's family. None stands for the default k-means."""
    family = next(family for family in FITTERS if family.handles(estimator))
    return family(estimator, param_name, kept_seeds)
