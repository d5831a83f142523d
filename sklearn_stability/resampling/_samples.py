"""Which rows each fit sees: subsamples, disjoint samples or bootstrap samples, by row or group."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..utils._labels import aligned, encode_labels
from ..utils._typing import Array, Table
from ..utils._validation import check_count, check_option

# Each scheme, with the number of samples that must fit side by side.
SAMPLINGS = {"subsample": 1, "disjoint": 2, "bootstrap": 1, "independent": 3}
# All pairs of fits within a block are compared. Blocks keep the cost linear in the fits.
MAX_BLOCK = 10


@dataclass
class Draws:
    """The rows and the seed of each fit. Two fits are independent if they share a block."""

    rows: list[Array]
    seeds: Array
    blocks: Array
    # Instability times this tends to the limit of Shamir and Tishby.
    scale: float
    # For each block, the rows on which its fits are compared, if the scheme sets some aside.
    thirds: list[Array]


def check_resamples(n_resamples: Any) -> int | None:
    """The number of fits, or None for "auto"."""
    if isinstance(n_resamples, str):
        check_option(n_resamples, "n_resamples, if not a number,", ["auto"])
        return None
    return check_count(n_resamples, "n_resamples", minimum=2)


def check_groups(groups: ArrayLike | None, n_rows: int, X: Table = None) -> Array | None:
    """Each row's group, as an integer."""
    if groups is None:
        return None
    codes = encode_labels(aligned(groups, X, "groups"), "groups")
    if len(codes) != n_rows:
        raise ValueError(f"groups must have one entry for each of {n_rows} rows; got {len(codes)}.")
    return codes


def resolve_sample_size(
    sample_size: Any, n_rows: int, sampling: str, cap: int, share: float = 1 / 2
) -> int:
    """The rows per fit that the parameter asks for."""
    check_option(sampling, "sampling", SAMPLINGS)
    most = _largest_sample(n_rows, sampling)
    if isinstance(sample_size, str) and sample_size == "auto":
        size = min(int(n_rows * share), cap, most)
    elif isinstance(sample_size, Integral) and not isinstance(sample_size, bool):
        size = int(sample_size)
    elif isinstance(sample_size, Real) and 0 < float(sample_size) <= 1:
        size = int(float(sample_size) * n_rows)
    else:
        raise ValueError(
            f"sample_size must be 'auto', an integer or a fraction in (0, 1]; got {sample_size!r}."
        )
    if not 1 <= size <= most:
        raise ValueError(
            f"With sampling={sampling!r}, {n_rows} sample(s) allow from 1 to {most} rows per fit; "
            f"sample_size={sample_size!r} asks for {size}."
        )
    return size


def _largest_sample(n_units: int, sampling: str) -> int:
    return n_units // SAMPLINGS[sampling] - (sampling == "subsample")


def draw_samples(
    n_rows: int,
    size: int,
    n_resamples: int,
    sampling: str,
    groups: Array | None,
    rng: np.random.Generator,
    block: int = MAX_BLOCK,
) -> Draws:
    """Draw samples of `size` rows, or of as many whole groups as hold that many on average."""
    n_units = n_rows
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        n_units, needed = int(groups.max()) + 1, max(SAMPLINGS[sampling], 2)
        if n_units < needed:
            raise ValueError(f"Resampling by group needs at least {needed} groups; got {n_units}.")
    n_drawn = max(min(round(n_units * size / n_rows), _largest_sample(n_units, sampling)), 1)

    def rows_of(units: Array) -> Array:
        if groups is None:
            return np.sort(units)
        return np.arange(n_rows).repeat(np.bincount(units, minlength=n_units)[groups])

    is_apart, has_thirds = n_units >= SAMPLINGS[sampling] > 1, sampling == "independent"
    per_block = min(n_units // n_drawn, 2 if has_thirds else block) if is_apart else block
    blocks = np.arange(n_resamples) * -(-n_resamples // per_block) // n_resamples
    rows, thirds = list[Array](), list[Array]()
    for count in np.bincount(blocks):
        if is_apart:
            drawn = list(rng.choice(n_units, (count + has_thirds, n_drawn), replace=False))
        else:
            drawn = [rng.choice(n_units, n_drawn, sampling == "bootstrap") for _ in range(count)]
        rows += map(rows_of, drawn[:count])
        thirds += map(rows_of, drawn[count:])

    # Subsamples overlap, so their fits differ less than those of independent samples.
    overlap = n_drawn / n_units if sampling == "subsample" and n_units > 1 else 0
    scale = float(np.sqrt(n_drawn / n_units * n_rows / (1 - overlap)))
    return Draws(rows, rng.integers(2**31 - 1, size=n_resamples), blocks, scale, thirds)


def draw_rows(n_rows: int, size: int, groups: Array | None, rng: np.random.Generator) -> Array:
    """At most `size` random rows, in rising order."""
    if size >= n_rows:
        return np.arange(n_rows)
    if groups is None:
        return np.sort(rng.choice(n_rows, size, replace=False))
    # Whole groups keep their dependence visible. Few and large ones are all kept, and thinned.
    order = rng.permutation(groups.max() + 1)
    held = np.cumsum(np.bincount(groups)[order])
    chosen = order[: max(np.searchsorted(held, size) + 1, size // 10)]
    rows = np.flatnonzero(np.isin(groups, chosen))
    return rows[draw_rows(len(rows), size, None, rng)]


def draw_weighted_rows(
    weight: Array, size: int, groups: Array | None, seed: int
) -> tuple[Array, Array]:
    """At most `size` rows that have weight, and the weights under which they stand for all.

    Heavy rows are the likelier to be drawn, by priority sampling (Duffield, Lund and Thorup).
    """
    rows, rng = np.flatnonzero(weight), np.random.default_rng(seed)
    weight = weight[rows]
    if len(rows) <= size or groups is not None or weight.min() == weight.max():
        drawn = draw_rows(len(rows), size, None if groups is None else groups[rows], rng)
        return rows[drawn], weight[drawn]
    priority = weight / (1 - rng.random(len(rows)))
    order = np.argpartition(-priority, size)
    drawn = np.sort(order[:size])
    return rows[drawn], np.maximum(weight[drawn], priority[order[size]])


def topped_up(drawn: Array, classes: Array, least: int, rng: np.random.Generator) -> Array:
    """The rows `drawn`, and as many more as give each class `least`. Noise, as -1, gets none."""
    counts = np.bincount(classes[drawn] + 1, minlength=classes.max() + 2)[1:]
    added = [
        rng.permutation(np.flatnonzero(classes == rare))[: least - counts[rare]]
        for rare in np.flatnonzero(counts < least)
    ]
    return np.unique(np.concatenate([drawn, *added]))


def at_most(rows: Array, size: int, seed: int) -> Array:
    """The rows, or `size` of them at random, in their order."""
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
