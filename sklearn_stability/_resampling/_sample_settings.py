"""Settings that depend on the number of rows, restated to act on a sample as they will on all."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from .._data._working_set import WorkingSet
from .._typing import Estimator
from .._wrapped._own_metric import in_own_units

COUNTS_OF_ROWS = ("min_samples", "min_cluster_size", "max_cluster_size", "min_bin_freq")
RADII = ("eps", "max_eps", "cluster_selection_epsilon")
# Below this, a count of neighbours measures chance and not density. The radius grows instead.
FEWEST_ROWS = 4


def settings_for_sample(step: Estimator, rows: WorkingSet, share: float) -> dict[str, Any]:
    """The parameters to change for a fit that sees this share of the total weight."""
    given, settings = step.get_params(deep=False), dict[str, Any]()
    for name in COUNTS_OF_ROWS:
        if isinstance(given.get(name), Integral) and given[name] > 0:
            settings[name] = max(round(given[name] * share), min(given[name], FEWEST_ROWS))
    factors = {}
    if "min_samples" in settings and any(given.get(name) for name in RADII):
        volume = settings["min_samples"] / (given["min_samples"] * share)
        factors = dict.fromkeys(RADII, radius_factor(step, rows, volume))
    # Ward's heights grow with the root of the rows, and those of single linkage are spacings.
    if given.get("linkage") == "ward":
        factors["distance_threshold"] = np.sqrt(share)
    elif given.get("linkage") == "single":
        factors["distance_threshold"] = radius_factor(step, rows, 1 / share)
    # What an exemplar of affinity propagation costs is set against a sum over the rows.
    factors["preference"] = share
    scaled = (name for name in factors if isinstance(given.get(name), Real))
    return settings | {name: given[name] * factors[name] for name in scaled}


def radius_factor(step: Estimator, rows: WorkingSet, volume: Any) -> Any:
    """How much a radius in the step's own distance must grow to hold `volume` times the rows."""
    if not rows.geometry.has_known_distance:
        return volume**0
    distances = rows.geometry.neighbors[0]
    distances = in_own_units(step, distances[distances.min(axis=1, initial=np.inf) > 0])
    ratios = distances[:, -1:] / distances[:, :-1]
    # The mean logarithm of these ratios is the inverse of the dimension.
    return volume ** (float(np.log(ratios).mean()) if ratios.size else 0.0)
