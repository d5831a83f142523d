"""Settings that count rows, restated so that they act on a sample as they will on all rows."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from ..._data._working_set import WorkingSet
from ..._typing import Estimator
from ..._wrapped._pipelines import steps_of

COUNTS_OF_ROWS = ("min_samples", "min_cluster_size", "max_cluster_size")
# Below this, a count of neighbours measures chance and not density. The radius grows instead.
FEWEST_ROWS = 4


def settings_for_sample(model: Estimator, rows: WorkingSet, n_seen: int) -> dict[str, Any]:
    """The parameters to change for a fit that sees `n_seen` rows."""
    (prefix, last), share = steps_of(model)[-1], n_seen / rows.n_in_all
    given, settings = last.get_params(deep=False), dict[str, Any]()
    for name in COUNTS_OF_ROWS:
        if isinstance(given.get(name), Integral) and given[name] > 0:
            settings[name] = max(round(given[name] * share), min(given[name], FEWEST_ROWS))
    if "min_samples" in settings and isinstance(given.get("eps"), Real) and rows.geometry.is_own:
        volume = settings["min_samples"] / (given["min_samples"] * share)
        settings["eps"] = given["eps"] * volume ** _inverse_dimension(rows)
    return {prefix + name: value for name, value in settings.items()}


def _inverse_dimension(rows: WorkingSet) -> float:
    """The mean logarithm of how much nearer a row's neighbours are than the last of them."""
    distances = rows.geometry.neighbors[0]
    distances = distances[distances.min(axis=1, initial=np.inf) > 0]
    ratios = distances[:, -1:] / distances[:, :-1]
    return float(np.log(ratios).mean()) if ratios.size else 0.0
