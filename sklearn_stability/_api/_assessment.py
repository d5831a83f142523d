"""Are the clusters that I already have real?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from .._assessment._merging import find_valleys, merge
from .._assessment._significance import tightness_p_value, valley_p_value
from .._assessment._stand_in import BY_CENTRES, BY_NEIGHBORS, is_round, refit
from .._data._working_set import WorkingSet
from .._measures._references import N_COMPONENTS, OneMode
from .._measures._stability import cluster_stability, sample_stability
from .._parallel import serial_blas, thread_count
from .._resampling._dispatch import run_tasks
from .._resampling._draws import check_groups, draw_samples
from .._resampling._fitters import Fitter, fitter_for
from .._resampling._fitters._base import largest_clusters
from .._selection._structure import warn_if_few_groups
from .._typing import Array, Estimator, Seed, Table
from .._validation import check_count
from .._warnings import Warned, held_warnings, warn, warn_once_each
from .._wrapped._dataset import make_dataset
from .._wrapped._labels import read_labels
from .._wrapped._pipelines import last_step, seeded_clone
from ._assessment_result import SIGNIFICANT, ClusterAssessment

MAX_ROWS = 4000
# A sample of a large table holds at least this many rows of each cluster.
ROWS_PER_CLUSTER = 30
# The rows of each reference. Labels that were made on more are judged a little too harshly.
REFERENCE_ROWS = 500
MAX_CLUSTERS = 500


@serial_blas()
def assess_clustering(
    X: Table,
    labels: Any,
    *,
    estimator: Estimator | None = None,
    groups: ArrayLike | None = None,
    n_resamples: int = 20,
    n_references: int = 199,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> ClusterAssessment:
    """Test whether given clusters are real, and say which are stable and which belong together.

    The labels may have been made from these same rows. The test allows for that, because its
    reference tables are cut by k-means too.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows as they were clustered, or whatever `estimator` takes.
    labels : array-like of shape (n_samples,)
        Strings, categories, numbers or any hashable values, naming from 2 to 500 clusters. Rows
        with -1 or a missing value are noise, and are left out.
    estimator : clusterer or Pipeline, default=None
        The clusterer that made the labels. It is refitted on the samples, and its preprocessing
        and distance are used throughout. None takes a stand-in that follows the given clusters.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group, such as the cells of one patient, are drawn together and count for less.
    n_resamples : int, default=20
        The samples on which stability is measured, each of half the rows.
    n_references : int, default=199
        The tables with one mode behind the p-value.
    n_jobs : int, default=None
        The joblib workers that refit `estimator`, and the threads for the rest. It does not
        affect the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the samples, the references and every fit.

    Returns
    -------
    ClusterAssessment
        The p-value, each cluster's stability and nearest neighbour, and the merged labels.

    Notes
    -----
    The work is done on about 4,000 rows at most, and the p-value on 500 of those. Only the
    stability of each row needs a pass over all.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.cluster import KMeans
    >>> from sklearn_stability import assess_clustering
    >>> noise = np.random.default_rng(0).normal(size=(400, 5))
    >>> pieces = KMeans(3, random_state=0).fit_predict(noise)
    >>> assessment = assess_clustering(noise, pieces, random_state=0)
    >>> assessment.structure, len(set(assessment.merged_labels))
    ('none', 1)
    """
    check_count(n_resamples, "n_resamples", minimum=2)
    check_count(n_references, "n_references")
    fitter, n_threads = fitter_for(estimator), thread_count(n_jobs)
    data = make_dataset(fitter.estimator, X)
    values, names, codes = read_labels(labels, len(data))
    if len(names) > MAX_CLUSTERS:
        raise ValueError(f"labels has {len(names):,} clusters; the limit is {MAX_CLUSTERS}.")
    clustered, group_codes = np.flatnonzero(codes >= 0), check_groups(groups, len(data))
    if len(clustered) < len(data):
        data = data.take(clustered)
        group_codes = None if group_codes is None else group_codes[clustered]
    own = codes[clustered]
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))

    model = seeded_clone(fitter.estimator, int(rng.integers(2**31)))
    rows = WorkingSet(model, data, group_codes, MAX_ROWS, rng, n_threads, own, ROWS_PER_CLUSTER)
    fitter.check_rows(rows)
    if not rows.geometry.is_own:
        warn(
            "The estimator's distance is not known, so the p-value and the valleys use Gower's "
            "distance in its place. To use your own, pass precomputed distances."
        )
    given = own[rows.rows]
    eligible = np.flatnonzero(rows.is_kept & ~rows.is_added)
    one_mode = OneMode(rows, eligible, rng, REFERENCE_ROWS, N_COMPONENTS)
    seeds = rng.integers(2**31, size=n_references)
    p_value = tightness_p_value(one_mode, given[one_mode.index], seeds, n_threads)

    # A cluster that consists of outliers is still judged, on those.
    rows.keep((np.bincount(given, rows.is_kept) < np.bincount(given) / 2)[given])
    draws = draw_samples(len(given), len(given) // 2, n_resamples, "subsample", rows.groups, rng)
    halves = [rows.split(*draw) for draw in zip(draws.rows, draws.seeds, strict=True)]
    by_centres = is_round(rows, given, *halves[0])
    valleys = find_valleys(rows, given, halves, by_centres)
    is_significant = p_value <= SIGNIFICANT
    group = merge(rows, given, halves, by_centres, valleys, is_significant)
    if group.any() and not is_significant:  # curved clusters are parted, but not tight
        merged = group[given[one_mode.index]]
        p_value = min(p_value, valley_p_value(one_mode, merged, seeds, n_threads))

    if estimator is None:
        fits = np.array([refit(rows, given, seen, by_centres) for seen, _ in halves])
        refitted_by = f"a stand-in for the clusterer ({BY_CENTRES if by_centres else BY_NEIGHBORS})"
    else:
        calls = [(seen, int(seed)) for (seen, _), seed in zip(halves, draws.seeds, strict=True)]
        with held_warnings():
            results = run_tasks(_RefitTask(fitter, rows), calls, n_jobs)
        warn_once_each(warning for _, warned in results for warning in warned)
        fits = np.array([found for found, _ in results])
        refitted_by = type(last_step(estimator)).__name__
    extend = (fitter if by_centres else Fitter(model)).extension(data, rows)
    of_rows = np.full(len(codes), np.nan)
    of_rows[clustered] = sample_stability(own, fits, rows, extend)

    sizes, is_parted = np.bincount(own), valleys.is_parted(is_significant)
    is_separated: Array = np.asarray(is_parted.all(axis=1))
    weakest = np.where(is_parted, np.inf, valleys.z).argmin(axis=1)
    largest_part = [np.where(group == number, sizes, 0).argmax() for number in group]
    merged_labels = values.copy()
    merged_labels[clustered] = names[largest_part][own]
    structure = "overlapping" if group.any() or is_significant else "none"
    if structure == "none":
        warn_if_few_groups(rows)
    return ClusterAssessment(
        p_value,
        "separated" if is_separated.all() else structure,
        {
            "label": names,
            "size": sizes,
            "stability": cluster_stability(given, fits, rows),
            "nearest": names[np.where(is_separated, valleys.closest, weakest)],
            "is_separated": is_separated,
        },
        of_rows,
        codes,
        merged_labels,
        refitted_by,
        n_resamples,
        n_references,
    )


@dataclass(eq=False)
class _RefitTask:
    fitter: Fitter
    rows: WorkingSet

    def __call__(self, seen: Array, seed: int) -> tuple[Array, list[Warned]]:
        with held_warnings() as held:
            labels = self.fitter.label_all(self.rows, seen, seed, [{}])[0][0]
        return largest_clusters(labels, MAX_CLUSTERS), held
