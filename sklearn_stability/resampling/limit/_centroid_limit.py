"""The large-sample limit for centroids under a Bregman divergence."""

import numpy as np
from scipy import linalg, sparse

from ...cluster._divergences import Divergence, Mahalanobis, UserDivergence
from ...cluster._points import Points
from ...utils._parallel import slices_of
from ...utils._typing import Array, Matrix
from ...utils._validation import check_memory
from ._sandwich import (
    REMEDY,
    Limit,
    Strip,
    away_from_zero,
    check_parameter_count,
    contrasts,
    diagonalise,
    find_strips,
    group_rows,
    in_chunks,
    swept_mass,
    top_two,
)


def centroid_limit(X: Matrix, divergence: Divergence, centres: Array) -> Limit:
    """The limit of scaled instability for `centres`, which were fitted to rows like those of X."""
    (n_rows, n_features), k = X.shape, len(centres)
    points = Points(X, divergence, centres)
    centres = points.inward(centres)
    chunks = in_chunks(
        np.arange(n_rows), k + (X.nnz // n_rows if sparse.issparse(X) else n_features)
    )
    ranks = zip(*(top_two(points.scores(rows, centres)) for rows in chunks), strict=True)
    best, second, gap = map(np.concatenate, ranks)
    sizes = np.bincount(best, minlength=k)
    strips = find_strips(best, second, gap, k)
    if not strips:
        return Limit.without_boundaries(sizes)

    derivatives = _Deviations(points.X, divergence, centres, sizes / n_rows, strips)
    count = sum(map(len, derivatives.parameters))
    if count == 0:
        return Limit.without_boundaries(sizes)
    hessian, scatter = np.eye(count), np.zeros((count, count))
    # A centre that moves shifts a boundary, and the rows that cross pull it further.
    for parameters, contrast, weights in contrasts(derivatives, strips):
        contrast *= np.sqrt(weights)
        hessian[np.ix_(parameters, parameters)] -= contrast @ contrast.T
    for i, members in group_rows(best).items():
        own = derivatives.parameters[i]
        if len(own):
            terms = (derivatives.at(i, rows) for rows in in_chunks(members, derivatives.width(i)))
            scatter[np.ix_(own, own)] = sum(t @ t.T for t in terms) / n_rows

    eigenvalues, axes = diagonalise(hessian)
    variance = sum(
        np.sum((np.sqrt(weights) * (axes[parameters, 0] @ contrast)) ** 4)
        for parameters, contrast, weights in contrasts(derivatives, strips)
    )
    se = float(np.sqrt(variance))
    value = swept_mass(derivatives, strips, axes, away_from_zero(eigenvalues, se), scatter)
    return Limit(value, float(eigenvalues[0]), se, sizes)


class _Deviations:
    """Rows minus their centre, which are the derivatives of the scores in ∇φ(centre).

    Only the span of a cluster's rows in strips affects the limit. Where those rows are fewer than
    the features, the parameters are coordinates in that span.
    """

    def __init__(
        self, X: Matrix, divergence: Divergence, centres: Array, shares: Array, strips: list[Strip]
    ) -> None:
        self.X, self.centres = X, centres
        n_features = X.shape[1]
        near: dict[int, list[Array]] = {}
        for strip in strips:
            for i in (strip.i, strip.j):
                near.setdefault(i, []).append(strip.rows)
        ranks = [min(sum(map(len, rows)), n_features) for rows in near.values()]
        check_parameter_count(sum(ranks))
        check_memory(
            8 * n_features * (sum(ranks) + 3 * max(ranks)),
            f"The limit of a fit with {n_features:,} features",
            REMEDY,
        )
        self.bases = [np.zeros((n_features, 0))] * len(centres)
        for i, parts in near.items():
            root, rows = _hessian_root(divergence, centres[i]) / shares[i] ** 0.5, np.hstack(parts)
            if len(rows) < (len(root) if root.ndim == 1 else root.shape[1]):
                deviations = (X[rows].toarray() if sparse.issparse(X) else X[rows]) - centres[i]
                scaled = deviations * root if root.ndim == 1 else deviations @ root
                span = linalg.qr(scaled.T, mode="economic", overwrite_a=True)[0]
                root = root[:, None] * span if root.ndim == 1 else root @ span
            self.bases[i] = root
        ends = np.cumsum([basis.shape[-1] for basis in self.bases])
        self.parameters = np.split(np.arange(ends[-1]), ends[:-1])

    def width(self, i: int) -> int:
        """How many values `at` holds for each row."""
        return len(self.parameters[i]) if sparse.issparse(self.X) else self.X.shape[1]

    def at(self, i: int, rows: Array) -> Array:
        basis, centre, X = self.bases[i], self.centres[i], self.X[rows]
        if basis.ndim == 1:
            return (((X.toarray() if sparse.issparse(X) else X) - centre) * basis).T
        return (X @ basis - centre @ basis if sparse.issparse(X) else (X - centre) @ basis).T


def _hessian_root(divergence: Divergence, centre: Array) -> Array:
    """R such that R Rᵀ = ∇²φ(centre), or the diagonal of R if φ is a sum over the features."""
    if isinstance(divergence, Mahalanobis):
        return _root(2 * divergence.matrix, 0.5)
    if isinstance(divergence, UserDivergence):
        return _root(divergence.inverse_hessian(centre), -0.5)
    pieces = (centre[chunk] for chunk in slices_of(len(centre), 256))
    inverse = np.hstack([divergence.inverse_hessian(piece).diagonal().copy() for piece in pieces])
    # Under "kl" a centre's zero stays put, since all its rows are zero there.
    return 1 / np.sqrt(np.where(inverse > 0, inverse, np.inf))


def _root(matrix: Array, power: float) -> Array:
    """R such that R Rᵀ is the matrix (power 0.5) or its inverse (-0.5), in any units."""
    units = np.sqrt(np.abs(matrix.diagonal()))
    units[units == 0] = 1
    values, vectors = linalg.eigh(matrix / units / units[:, None])
    kept = values > 1e-10 * values[-1]
    return units[:, None] ** (2 * power) * vectors[:, kept] * values[kept] ** power
