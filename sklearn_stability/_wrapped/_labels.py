"""The user's labels, of any kind, as numbers."""

from contextlib import suppress
from typing import Any

import numpy as np

from .._typing import Array

# DBSCAN marks noise with -1. HDBSCAN adds -2 for infinite rows, and -3 for rows with gaps.
NOISE = (-1, -2, -3)
# Labels that went through a text file, or through `astype(str)`, keep those marks as text.
NOISE_AS_TEXT = {*map(str, NOISE), *(f"{mark}.0" for mark in NOISE), "nan", "<NA>"}


def read_labels(labels: Any, n_rows: int) -> tuple[Array, Array, Array]:
    """The labels as an array, the clusters' names, and each row's number, which is -1 for noise."""
    is_listed = isinstance(labels, list | tuple)
    values = np.fromiter(labels, object, len(labels)) if is_listed else np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(
            f"labels must have one entry for each of the {n_rows} rows of X; got shape "
            f"{values.shape}."
        )
    if values.dtype == object:
        distinct = [name for name in dict.fromkeys(values) if not _is_noise(name)]
        with suppress(TypeError):  # names of mixed kinds stay in the order of their first rows
            distinct = sorted(distinct)
        number = {name: place for place, name in enumerate(distinct)}
        names = np.fromiter(distinct, object, len(distinct))
        codes = np.array([number.get(name, -1) for name in values])
    else:
        names, codes = np.unique(values, return_inverse=True)
        is_name = np.array([not _is_noise(name) for name in names.tolist()], dtype=bool)
        names, codes = names[is_name], np.where(is_name, np.cumsum(is_name) - 1, -1)[codes]
    if not len(names):
        raise ValueError("Every label is noise (-1, -2, -3 or missing), so there is no cluster.")
    return values, names, codes


def _is_noise(name: Any) -> bool:
    # pandas' own missing value is neither equal nor unequal to itself.
    if name is None or str(name == name) != "True":
        return True
    return name.strip() in NOISE_AS_TEXT if isinstance(name, str) else name in NOISE
