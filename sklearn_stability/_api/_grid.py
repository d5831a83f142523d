"""From a grid to families: candidates that differ only in their number of clusters."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import joblib
from sklearn.base import clone
from sklearn.mixture import BayesianGaussianMixture
from sklearn.model_selection import ParameterGrid

from .._centroids._bregman import BregmanKMeans
from .._resampling._fits import Candidate
from .._spectral._clustering import NormalizedSpectralClustering
from .._typing import Estimator
from .._wrapped._pipelines import count_parameter, last_step


@dataclass
class Family:
    """`estimator` has all settings but the count. None is the default k-means.

    `members` maps places in the grid to the number of clusters that they ask for, or to None.
    Without members, the data decides which numbers are tried, and `params` names the family.
    """

    estimator: Estimator | None
    members: dict[int, int | None] = field(default_factory=dict)
    params: Candidate = field(default_factory=dict)

    @property
    def is_counted(self) -> bool:
        return None not in self.members.values()


def families_of(estimator: Estimator | None, grid: Any) -> tuple[list[Candidate], list[Family]]:
    """The candidates of the grid, and their families, in the order of their first members."""
    if estimator is None and grid is None:  # the simpler clusterer comes first, and wins a tie
        spectral = NormalizedSpectralClustering()
        return [], [
            Family(None, params={"estimator": BregmanKMeans()}),
            Family(spectral, params={"estimator": clone(spectral)}),
        ]
    base = BregmanKMeans() if estimator is None else estimator
    if grid is None and _count_name(base):
        return [], [Family(base)]
    candidates, families = list(ParameterGrid({} if grid is None else grid)), dict[Any, Family]()
    for place, params in enumerate(candidates):
        model = clone(base).set_params(**clone(params, safe=False))
        name = _count_name(model)
        key = joblib.hash({key: v for key, v in params.items() if key != name}) if name else place
        count = int(model.get_params()[name]) if name else None
        families.setdefault(key, Family(model)).members[place] = count
    return candidates, list(families.values())


def _count_name(model: Estimator) -> str | None:
    """The parameter that fixes the number of clusters. A Bayesian mixture's is only a ceiling."""
    name = count_parameter(model)
    if name is None or isinstance(last_step(model), BayesianGaussianMixture):
        return None
    count = model.get_params()[name]
    return name if isinstance(count, Integral) and int(count) > 0 else None
