"""What a pickle holds: public names, plain values, and a format number.

Private modules and classes can then change freely. A change to the stored values needs a higher
FORMAT, a step in `_migration`, and fixtures in tests/stored.
"""

import pkgutil
import sys
from dataclasses import dataclass
from typing import Any, ClassVar, SupportsIndex

from sklearn.base import BaseEstimator

from ._migration import migrate

FORMAT = 4
PACKAGE = "sklearn_stability"


class Record:
    """A dataclass in an estimator's private state. It is stored as a dict that names its kind."""

    kinds: ClassVar[dict[str, type["Record"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind, Record.kinds[kind] = kind, cls


@dataclass
class PublicClass:
    """Stands for a class in a pickle, which would otherwise name the class's private module."""

    kind: type

    def __call__(self) -> Any:
        return self.kind()

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{PACKAGE}:{self.kind.__name__}",)


class Stored:
    """An estimator, a result or a display whose pickles open in every later release."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if getattr(sys.modules[PACKAGE], type(self).__name__, None) is not type(self):
            return super().__reduce_ex__(protocol)  # a user's subclass goes by its own name
        kind = PublicClass(type(self))
        blank = (kind, ()) if isinstance(self, BaseEstimator) else (object.__new__, (kind,))
        return *blank, self.__getstate__()

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**_packed(vars(self)), "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        written = state.pop("_format", 1)
        if written > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {written} by a newer release of "
                f"sklearn-stability, and this one reads formats up to {FORMAT}. Upgrade it."
            )
        if written < FORMAT:
            migrate(state, written, type(self))
        vars(self).update(_unpacked(state))


class StoredEstimator(Stored, BaseEstimator):
    """The base of this package's estimators."""


def _packed(state: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {"_kind": value.kind, **_packed(vars(value))} if isinstance(value, Record) else value
        for name, value in state.items()
    }


def _unpacked(state: dict[str, Any]) -> dict[str, Any]:
    return {
        name: Record.kinds[value["_kind"]](**_unpacked(value))
        if isinstance(value, dict) and "_kind" in value
        else value
        for name, value in state.items()
        if name != "_kind"
    }
