"""An array that knows its columns' names, so that the next step of a Pipeline can use them."""

from typing import Any

import numpy as np

from ._typing import Array, Table


class NamedArray(np.ndarray):
    """Whatever is made from it has no names, which might no longer be true."""

    column_names: Array | None = None

    def __array_wrap__(self, array: Array, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def with_column_names(array: Array, names: Array) -> Array:
    named = array.view(NamedArray)
    named.column_names = names
    return named


def column_names_of(X: Table) -> Any:
    """Those of a frame or of a named array, or None."""
    return X.column_names if isinstance(X, NamedArray) else getattr(X, "columns", None)
