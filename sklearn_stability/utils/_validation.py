"""Checks of parameters, weights and memory needs, with messages that name the cause."""

import functools
import os
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_scalar

from ._typing import Array

MEMORY_LIMIT_VARIABLE = "SKLEARN_STABILITY_MEMORY_GIB"
DEFAULT_MEMORY_LIMIT_GIB = 8.0

Fit = TypeVar("Fit", bound=Callable[..., Any])


def check_option(value: object, name: str, options: Collection[str | None]) -> None:
    """Refuse a value that is not one of the named options."""
    if not isinstance(value, str | None) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return an integer parameter, refusing other types and values below `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}.")
    return int(check_scalar(value, name, Integral, min_val=minimum))


def check_real(value: Any, name: str, minimum: float = 0.0, *, strict: bool = False) -> float:
    """Return a finite number that is at least `minimum`, or above it if `strict`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {value!r}.")
    if not np.isfinite(float(value)):
        raise ValueError(f"{name} must be finite; got {value!r}.")
    boundaries = "neither" if strict else "left"
    return float(check_scalar(value, name, Real, min_val=minimum, include_boundaries=boundaries))


def check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    """Return one float64 weight per row. It may be the caller's array: never write to it."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weight = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weight.shape}.")
    if weight.min() < 0:
        raise ValueError(f"sample_weight must not be negative; got {weight.min():g}.")
    if not weight.any():
        raise ValueError("Every sample_weight is zero; at least one weight must be positive.")
    return weight


def memory_limit() -> float:
    """The stated limit, in bytes."""
    return float(os.environ.get(MEMORY_LIMIT_VARIABLE, DEFAULT_MEMORY_LIMIT_GIB)) * 2**30


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse work that needs more than the stated limit, or than the system will grant."""
    needed, limit = n_bytes / 2**30, memory_limit() / 2**30
    need = f"{what} needs {needed:,.1f} GiB of memory"
    if needed > limit:
        raise ValueError(
            f"{need}, above the limit of {limit:g} GiB. {remedy} "
            f"The environment variable {MEMORY_LIMIT_VARIABLE} sets the limit."
        )
    try:
        np.empty(int(n_bytes), dtype=np.uint8)  # reserves addresses, and touches no page
    except MemoryError:
        raise ValueError(f"{need}, more than this process can get. {remedy}") from None


def all_or_nothing(fit: Fit) -> Fit:
    """Decorate `fit` so that an error or Ctrl-C leaves the estimator as it was."""

    @functools.wraps(fit)
    def guarded_fit(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(Fit, guarded_fit)
