"""The plane that parts the clusters best, and rows that had no part in choosing it."""

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from ..preprocessing._encoder import TableEncoder
from ..utils._distances import as_features
from ..utils._equal_rows import fingerprints
from ..utils._filled import filled_cells
from ..utils._typing import Array, Matrix, Table

# More dots than this only hide each other. As many rows choose the plane.
MAX_DOTS = 5000
# A rare cluster gets this many dots even if its share would be fewer.
FEWEST_DOTS = 10
# The plane is sought among so many principal components, if each has enough rows to be measured.
MAX_COMPONENTS, ROWS_PER_COMPONENT = 50, 10
# A row this many times as far from its cluster's middle as nine in ten would tilt the plane.
FAR_OUT = 5
# A direction with less than this share of the largest spread is a rounding error.
FLAT = 1e-7
# Values within this share of their range are one, as a filled-in flag and a measured one are.
SAME = 1e-5


def is_matrix(X: Table) -> bool:
    """Whether X holds only finite numbers, and is no frame, whose columns may have any units."""
    if hasattr(X, "columns") or sparse.issparse(X):
        return sparse.issparse(X)
    array = np.asarray(X)
    return array.dtype.kind in "biuf" and bool(np.isfinite(array).all())


def as_numbers(X: Table) -> Matrix:
    """A matrix as it is. A frame, and anything with text or gaps, is encoded."""
    return as_features(X) if is_matrix(X) else TableEncoder().fit_transform(X)


def project(X: Matrix, codes: Array, rng: np.random.RandomState) -> tuple[Array, Array]:
    """The positions of the rows to draw, and their coordinates: two, or one if X has no more."""
    order, is_filled = rng.permutation(len(codes)), filled_cells(X)
    if is_filled is not None:  # rows that are mostly made up would pile up on one spot
        is_blank = is_filled.mean(axis=1) > 1 / 2
        order = order if is_blank.mean() > 1 / 2 else order[~is_blank[order]]
    members = [order[codes[order] == code] for code in np.unique(codes[order])]
    if X.shape[1] <= 2:
        drawn = _thinned(members)
        return drawn, X[drawn].toarray() if sparse.issparse(X) else X[drawn]

    drawn, others = (_thinned([own[half::2] for own in members]) for half in (0, 1))
    others = others[codes[others] >= 0]
    if X.shape[1] > _n_components(len(others)):  # here a copy would give its twin away
        is_new = ~np.isin(fingerprints(X[others]), fingerprints(X[drawn]))
        others = others[is_new] if is_new.sum() >= ROWS_PER_COMPONENT else others
    if len(others) < ROWS_PER_COMPONENT:  # too few to choose by: the labels then have no say
        others, codes = drawn, np.zeros_like(codes)
    unit = abs(X[others]).max() or 1
    axes = _best_axes(X[others].astype(np.float64) / unit, codes[others], rng)
    coordinates = (X[drawn].astype(np.float64) / unit) @ axes
    return drawn, coordinates - np.median(coordinates, axis=0)


def step_sizes(X: Array) -> Array:
    """The mean distance between each column's neighbouring values."""
    gaps, ranges = np.diff(np.sort(X, axis=0), axis=0), np.ptp(X, axis=0)
    return ranges / np.maximum(np.count_nonzero(gaps > SAME * ranges, axis=0), 1)


def _thinned(members: list[Array]) -> Array:
    """The same share of each cluster, in the order of the draw within it."""
    share = MAX_DOTS / max(sum(map(len, members)), 1)
    return np.concatenate([own[: max(round(share * len(own)), FEWEST_DOTS)] for own in members])


def _n_components(n_rows: int) -> int:
    return int(np.clip(n_rows // ROWS_PER_COMPONENT, 2, MAX_COMPONENTS))


def _best_axes(X: Matrix, codes: Array, rng: np.random.RandomState) -> Array:
    """Fisher's two leading discriminants. Principal components fill in for any that are lacking."""
    codes = np.unique(codes, return_inverse=True)[1]
    basis = _basis(X, codes, rng)
    rows = X @ basis
    middles = np.array([np.median(rows[codes == code], axis=0) for code in range(codes.max() + 1)])
    distances = np.linalg.norm(rows - middles[codes], axis=1)
    is_near = distances <= (FAR_OUT * np.quantile(distances, 0.9) or np.inf)
    rows, codes = rows[is_near] - rows[is_near].mean(axis=0), codes[is_near]

    white, spreads, directions = linalg.svd(rows, full_matrices=False)
    rank = int(np.count_nonzero(spreads > FLAT * spreads.max(initial=0)))
    axes = np.zeros((X.shape[1], 2))
    if not rank:
        return axes
    white, spreads = white[:, :rank], spreads[:rank]
    whitening, sizes = basis @ (directions[:rank].T / spreads), np.bincount(codes)
    between = _means(white, codes) * np.sqrt(sizes)[:, None]
    # A flag that goes with the clusters would draw each as one spot. So a value counts as rounded,
    # with an error of up to half a step.
    steps = np.zeros(X.shape[1]) if sparse.issparse(X) else step_sizes(X[is_near])
    errors = whitening * steps[:, None] * np.sqrt(len(rows) / 12)
    shares, parting = linalg.eigh(between.T @ between, np.eye(rank) + errors.T @ errors)
    # Clusters with one middle, such as rings, would get a direction by chance. The bound is that
    # of the largest singular value of a normal matrix, with a margin of two standard deviations.
    by_chance = (np.sqrt(rank) + np.sqrt(len(sizes) - 1) + 2) ** 2 / len(rows)
    parting = np.linalg.qr(parting[:, shares > min(by_chance, 1 / 2)][:, ::-1][:, :2])[0]
    rest = np.diag(spreads) - parting @ (parting.T * spreads)
    chosen = np.column_stack([parting, linalg.svd(rest)[0]])[:, : min(rank, 2)]
    axes[:, : chosen.shape[1]] = whitening @ chosen
    return axes * np.sqrt(len(rows))


def _basis(X: Matrix, codes: Array, rng: np.random.RandomState) -> Array:
    """The directions between the clusters' means, and those of most spread."""
    mean, count = np.asarray(X.mean(axis=0)).ravel(), _n_components(X.shape[0])
    if X.shape[1] <= count:
        return np.eye(X.shape[1])
    # Sparse rows stay uncentred, which costs one component.
    widest = randomized_svd(X if sparse.issparse(X) else X - mean, count + 1, random_state=rng)[2]
    return linalg.orth(np.vstack([_means(X, codes) - mean, widest]).T)


def _means(X: Matrix, codes: Array) -> Array:
    shares = sparse.csr_matrix((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))
    return (shares @ X).toarray() if sparse.issparse(X) else shares @ X
