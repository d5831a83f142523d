"""Instability: how much fits disagree, from the labels that they give to the same rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._kernels._contingency import pair_tables, tables_with
from ..utils._labels import match_tables
from ..utils._typing import Array
from ..utils._validation import check_memory
from ._working_set import WorkingSet

# A median needs this many pairs to outvote one odd pair.
MIN_BEST_PAIRS = 3
# Takes labels of the working set, and returns those of all rows.
Extension = Callable[[Array], Array]

# Each vote on all rows costs a pass over them.
MAX_VOTES = 20


@dataclass
class Comparison:
    """For each compared pair: its two fits, its switched mass, and its worst cluster's loss."""

    first: Array
    second: Array
    switched: Array
    worst: Array

    def per_fit(self, values: Array) -> tuple[Array, Array]:
        """Each fit's sum of `values` over its pairs, and its number of pairs."""
        fits = np.concatenate([self.first, self.second])
        return np.bincount(fits, np.concatenate([values, values])), np.bincount(fits)

    def standard_error(self) -> float:
        """Of the mean switched mass, by a jackknife over fits, because pairs share their fits."""
        sums, counts = self.per_fit(self.switched)
        sums, counts = sums[counts > 0], counts[counts > 0]
        if counts.max() == len(self.switched):
            return np.nan
        left_out = (self.switched.sum() - sums) / (len(self.switched) - counts)
        # Where fits come in separate pairs, leaving out either fit removes the same pair.
        n_units = len(self.switched) if counts.max() == 1 else len(counts)
        return float(np.sqrt((n_units - 1) * left_out.var()))

    def among_best(self, quality: Array, share: float) -> "Comparison":
        """That share of the pairs whose worse fit has the highest quality: no local optima."""
        worse = np.minimum(quality[self.first], quality[self.second])
        count = max(round(share * len(worse)), MIN_BEST_PAIRS)
        best = np.argsort(-worse, kind="stable")[:count]
        return Comparison(
            self.first[best], self.second[best], self.switched[best], self.worst[best]
        )

    def by_typicality(self) -> Array:
        """The fits that are in some pair, from the one that differs least from the others."""
        sums, counts = self.per_fit(self.switched)
        fits = np.flatnonzero(counts)
        return fits[np.argsort(sums[fits] / counts[fits], kind="stable")]


def compare_fits(
    labels: Array, weight: Array, blocks: Array, is_seen: Array | None = None
) -> Comparison:
    """Compare the fits within each block. `labels` has one row per fit, with -1 for noise.

    With `is_seen`, of the same shape, a pair is compared on the rows that neither fit saw.
    """
    n_clusters = max(int(labels.max()) + 1, 1)
    n_labels, codes = n_clusters + bool(labels.min() < 0), labels.astype(np.int32)
    if n_labels > n_clusters:
        codes[codes < 0] = n_clusters
    if is_seen is not None:
        codes[is_seen] = n_labels
    parts = []
    for block in np.unique(blocks):
        fits = np.flatnonzero(blocks == block)
        check_memory(
            4 * (len(fits) * n_labels) ** 2,
            f"Comparing {len(fits)} fits of {n_labels:,} clusters",
            "Use fewer clusters, or a lower n_resamples.",
        )
        first, second = np.nonzero(fits[:, None] < fits)
        tables = pair_tables(codes[fits], n_labels + (is_seen is not None), weight)
        tables = tables[:, :n_labels, :n_labels]
        partners, shared = match_tables(tables)
        sizes, theirs = np.einsum("pij->pi", tables), np.einsum("pij->pj", tables)
        larger = np.maximum(sizes, np.take_along_axis(theirs, partners, axis=1))
        overlap, total = shared / np.where(larger > 0, larger, np.nan), sizes.sum(axis=1)
        switched = (total - shared.sum(axis=1)) / np.where(total > 0, total, np.nan)
        switched[switched < 1e-12] = 0
        worst = 1 - np.fmin.reduce(overlap[:, :n_clusters], axis=1, initial=1)
        parts.append((fits[first], fits[second], switched, worst))
    return Comparison(*map(np.concatenate, zip(*parts, strict=True)))


def compare_with(reference: Array, labels: Array, weight: Array) -> tuple[Array, Array]:
    """How well each fit returns each of the reference's clusters, and its own name for them.

    Both results have one row per fit. The names end with -1, so that noise indexes as noise.
    """
    k = int(reference.max()) + 1
    reference, labels = reference.astype(np.int32), np.ascontiguousarray(labels, dtype=np.int32)
    tables = tables_with(reference, labels, max(k, int(labels.max()) + 1), weight)
    partners, shared = (found[:, :k] for found in match_tables(tables[:, :-1, :-1]))
    theirs = np.take_along_axis(tables.sum(axis=1), partners, axis=1)
    larger = np.maximum(tables[:, :k].sum(axis=2), theirs)
    returned = np.divide(shared, larger, out=np.zeros_like(shared), where=larger > 0)
    return returned, np.column_stack([partners, np.full(len(labels), -1)])


def cluster_stability(labels: Array, fits: Array, rows: WorkingSet) -> Array:
    """How well `fits` return each cluster of `labels`. Both label the working set."""
    if labels.max() < 0:
        return np.zeros(0)
    return compare_with(labels, fits, rows.weight * rows.counted(labels))[0].mean(axis=0)


def sample_stability(labels: Array, fits: Array, rows: WorkingSet, extend: Extension) -> Array:
    """For each of all rows, the share of `fits` that keep it in its cluster of `labels`."""
    if not labels.any() and not fits.any():
        return np.ones(len(labels))
    fits = fits[np.linspace(0, len(fits) - 1, min(len(fits), MAX_VOTES)).astype(int)]
    own = labels[rows.rows]
    weight = rows.weight * rows.counted(own)
    names = compare_with(np.append(own, labels.max()), *_with_one_more(fits, weight))[1]
    votes = np.zeros(len(labels), dtype=np.int32)
    for fit, name in zip(fits, names.astype(np.int32), strict=True):
        votes += extend(fit) == name[labels]
    return votes / len(fits)


def rival_support(labels: Array, rival: Array) -> Array:
    """For each row, the overlap of its two clusters, as a share of the smaller one.

    It is 1 where one cluster lies within the other, so finer and coarser rivals cost nothing.
    """
    own, theirs = labels.astype(np.intp) + 1, rival.astype(np.intp) + 1
    shape = own.max() + 1, theirs.max() + 1
    cells = np.ravel_multi_index((own, theirs), shape)
    table = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    smaller = np.minimum.outer(table.sum(axis=1), table.sum(axis=0))
    return (table / np.maximum(smaller, 1)).ravel()[cells]


def _with_one_more(fits: Array, weight: Array) -> tuple[Array, Array]:
    """A last row without weight, through which clusters outside the working set get a name."""
    return np.pad(fits, [(0, 0), (0, 1)]), np.append(weight, 0)
