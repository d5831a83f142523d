"""Where each candidate of a selector or a search lies along an axis."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from ..selection._wording import describe
from ..utils._typing import Array
from ._names import as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_TICKS = 16
# Values whose largest is this many times their smallest go on a logarithmic axis.
WIDE_RANGE = 20


@dataclass
class Positions:
    """`lines` maps a name to the candidates that differ only along the axis, from left to right.

    If `slots` has names, the axis has no scale, and the candidates of one name lie side by side.
    """

    label: str
    x: Array
    lines: dict[str, Array]
    slots: list[str] = field(default_factory=list)
    is_count: bool = False

    def mark(self, ax: Axes) -> None:
        """Give the x-axis its scale, its limits and its ticks."""
        values = np.unique(self.x)
        if self.slots:
            is_crowded = sum(map(len, self.slots)) > 120
            width = 24 if is_crowded else 70 // len(self.slots)
            names = [textwrap.fill(name, width, break_long_words=False) for name in self.slots]
            texts = list(map(as_text, names))
            ax.set_xticks(range(len(names)), texts, size="small", rotation=90 * is_crowded)
            ax.set_xlim(-0.5, len(names) - 0.5)
            return
        if self.is_count:
            ax.set_xlim(values[0] - 0.5, values[-1] + 0.5)
        elif 0 < WIDE_RANGE * values[0] <= values[-1]:
            ax.set_xscale("log")
        places = ax.xaxis.get_transform().transform(values)
        # A tick for each value, unless two of them would collide.
        if len(values) <= MAX_TICKS and np.all(np.diff(places) * MAX_TICKS >= np.ptp(places)):
            ax.set_xticks(values, [f"{value:.3g}" for value in values])
            ax.set_xticks([], minor=True)
        elif ax.get_xscale() == "linear" and np.all(values % 1 == 0):
            ax.locator_params(axis="x", integer=True)


def place_candidates(results: Mapping[str, Array], param_name: str | None = None) -> Positions:
    """Along k for a selector. For a search, along `param_name` or the parameter that suits best."""
    if "params" not in results:
        if param_name is not None:
            raise ValueError(f"param_name applies only to a search; got {param_name!r}.")
        k = np.asarray(results["k"])
        return Positions("Number of clusters, k", k, {"": np.arange(len(k))}, is_count=True)

    params = list(results["params"])
    names = list(dict.fromkeys(name for one in params for name in one))
    if param_name is None:
        shared = [name for name in names if all(name in one for one in params)]
        param_name = max(shared, key=lambda name: _suitability(params, name), default=None)
    elif param_name not in names:
        raise ValueError(f"param_name must be one of {names}; got {param_name!r}.")
    if param_name is None:
        return _in_slots("Candidate", list(map(in_words, params)))
    if not _is_numeric(params, param_name):
        return _in_slots(param_name, [str(one.get(param_name, "(not set)")) for one in params])

    x = np.array([one[param_name] for one in params], dtype=float)
    rest = np.array([in_words({k: v for k, v in one.items() if k != param_name}) for one in params])
    order = np.argsort(x, kind="stable")
    lines = {name: order[rest[order] == name] for name in dict.fromkeys(rest.tolist())}
    is_count = bool(np.all((x == results["n_clusters"]) | np.isnan(results["score"])))
    return Positions(param_name, x, lines, is_count=is_count)


def in_words(params: dict) -> str:
    """A candidate's settings, as short as a label needs them."""
    return describe(params).replace("()", "")


def _is_numeric(params: list[dict], name: str) -> bool:
    values = (one.get(name) for one in params)
    return all(isinstance(v, Real) and not isinstance(v, bool) and isfinite(v) for v in values)


def _suitability(params: list[dict], name: str) -> tuple[bool, bool, int]:
    n_values = len({str(one[name]) for one in params})
    return n_values > 1, _is_numeric(params, name), n_values


def _in_slots(label: str, values: list[str]) -> Positions:
    slots = list(dict.fromkeys(values))
    x = np.array([slots.index(value) for value in values], dtype=float)
    for members in [np.flatnonzero(x == slot) for slot in range(len(slots))]:
        x[members] += np.linspace(-0.45, 0.45, len(members) + 2)[1:-1]
    names = [" ".join(slot.split()).removesuffix("()") for slot in slots]
    return Positions(label, x, {"": np.arange(len(x))}, names)
