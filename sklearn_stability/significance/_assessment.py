"""Are the clusters that I already have real?"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..resampling._comparison import sample_stability
from ..resampling._engine import Engine, planned
from ..resampling._evaluation import raise_if_all_failed
from ..resampling._families import fitter_for
from ..resampling._fitter import MAX_CLUSTERS
from ..resampling._samples import check_groups
from ..utils._dataset import make_dataset, naming_columns
from ..utils._distances import finite_rows
from ..utils._labels import read_labels
from ..utils._parallel import serial_blas
from ..utils._pipelines import fixed_count, last_step, preprocessing_of
from ..utils._typing import Estimator, Seed, Table
from ..utils._validation import check_count
from ..utils._warnings import listed, warn, warn_once_each
from ._assessment_result import ClusterAssessment
from ._covariates import HAS_EFFECT, Covariates, read_covariates
from ._joining import Joining
from ._plain_cloud import cloud_test
from ._splits import SIGNIFICANT, corrected, splits_between
from ._stand_in import StandInFitter
from ._tested_rows import TestedRows
from ._verdict import judge
from ._wording import (
    CONFOUNDED,
    FINDINGS,
    REASONS,
    WITHOUT_COVARIATES,
    methods_text,
    warn_if_few_groups,
)


@serial_blas()
def assess_clustering(
    X: Table,
    labels: Any,
    *,
    estimator: Estimator | None = None,
    groups: ArrayLike | None = None,
    covariates: Table = None,
    n_resamples: int = 20,
    n_references: int = 199,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> ClusterAssessment:
    """Test whether given clusters are real, and say which are stable and which belong together.

    The labels may have been made from these same rows. Any clusterer makes its clusters differ,
    so the test asks for something that it cannot make: a valley in the density between them.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows as they were clustered, or whatever `estimator` takes.
    labels : array-like of shape (n_samples,)
        Strings, categories, numbers or any hashable values, naming from 2 to 500 clusters. Rows
        with -1, -2, -3 or a missing value are noise. They belong to no cluster, but still count in
        the test, or leaving them out would dig valleys. A Series is matched to a frame by index.
    estimator : clusterer or Pipeline, default=None
        The clusterer that made the labels. It is refitted on the samples, and its preprocessing
        and distance are used throughout. None takes a stand-in that follows the given clusters.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group, such as the cells of one patient, are drawn together and count for less.
    covariates : DataFrame or array-like of shape (n_samples,) or (n_samples, n_covariates), \
default=None
        Known causes of difference that should not count, such as batch, site, sex or age. Their
        effects are taken out before the tests. A number gets a slope, or a curve or an effect for
        each value if the table shows the need. Missing values are one more category.
    n_resamples : int, default=20
        The samples on which stability is measured, each of half the rows.
    n_references : int, default=199
        The most normal tables that are drawn for `cloud_p_value`. Fewer than 19 could never show
        anything at the 5% level, so a smaller number counts as 19.
    n_jobs : int, default=None
        The joblib workers that refit `estimator`, and the threads for the rest. It does not
        affect the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the samples, the references and every fit.

    Returns
    -------
    ClusterAssessment
        The verdict, a p-value for each split, each cluster's stability, and repaired labels.

    Notes
    -----
    The work is done on about 8,000 rows at most, or 4,000 with an `estimator`. Only the
    stability of each row needs a pass over all.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.cluster import KMeans
    >>> from sklearn_stability import assess_clustering
    >>> noise = np.random.default_rng(0).normal(size=(400, 5))
    >>> pieces = KMeans(3, random_state=0).fit_predict(noise)
    >>> assessment = assess_clustering(noise, pieces, random_state=0)
    >>> assessment.structure, len(set(assessment.tested_labels))
    ('none', 1)
    """
    check_count(n_resamples, "n_resamples", minimum=2)
    n_references = max(check_count(n_references, "n_references"), round(1 / SIGNIFICANT) - 1)
    fitter = fitter_for(estimator)
    data = make_dataset(fitter.estimator, X)
    values, names, codes = read_labels(labels, len(data), X)
    if len(names) == 1:
        raise ValueError(
            f"labels has one cluster only, {names[0]!r}; at least 2 are needed. To ask whether it "
            "splits, use StabilityKSelector."
        )
    if len(names) > MAX_CLUSTERS:
        raise ValueError(f"labels has {len(names):,} clusters; the limit is {MAX_CLUSTERS}.")
    used, group_codes = np.arange(len(data)), check_groups(groups, len(data), X)
    if codes.min() < 0 and not (data.pairwise or preprocessing_of(fitter.estimator)):
        used = np.flatnonzero((codes >= 0) | finite_rows(data.X))  # noise may be there for its gaps
    if len(used) < len(data):
        data, group_codes = data.take(used), None if group_codes is None else group_codes[used]

    with (
        naming_columns(fitter.estimator, data.X),
        planned(n_resamples, "auto", "subsample", n_jobs, random_state) as plan,
    ):
        plan = replace(plan, is_large=fixed_count(fitter.estimator) is None)
        rows = plan.working_set(fitter, data, group_codes, codes[used])
        fitter.check_rows(rows)
        given, tested, known = codes[used][rows.rows], TestedRows(rows, plan.seed), Covariates({})
        if covariates is not None:
            known = read_covariates(covariates, X, len(codes), used[rows.rows], tested.table)
        acting = known.acting_on(tested.table[rows.kept], rows.kept)
        cloud = cloud_test(tested, n_references, acting.design if acting else None)
        regions, refitted_by = tested.regions(given), type(last_step(fitter.estimator)).__name__
        if estimator is None:
            fitter = StandInFitter(regions)
            refitted_by = fitter.description
        engine = Engine(fitter, data, rows, plan)
        (evaluation,) = engine.evaluate([{}], n_resamples, given)
        raise_if_all_failed([engine.fits_of({})])
    if evaluation is None:
        raise ValueError(f"Most fits of the estimator failed, with {engine.fits_of({}).reason()}")
    warn_once_each(engine.fits_of({}).warned)
    if not rows.geometry.has_known_distance:
        warn(
            "The estimator's distance is not known, so the valleys are sought with Gower's "
            "distance in its place. To use your own, pass precomputed distances."
        )

    stability = np.pad(evaluation.cluster_stability, (0, len(names) - evaluation.n_clusters))
    splits = corrected(list(splits_between(tested, regions, known)))
    verdict = judge(splits, stability, cloud.p_value, rows.geometry.has_known_distance)
    if verdict.p_value > SIGNIFICANT:
        warn_if_few_groups(rows)
    splits = [replace(one, p_value=max(one.p_value, verdict.p_value)) for one in splits]
    joining = Joining(tested, regions, splits, names, codes[used], given, engine.extension)
    tested_labels = values.copy()
    # The cloud test shows that there is something to cut, but not that there is more than one cut.
    has_cut = verdict.structure == "segments" and splits[-1].explained_by is None
    tested_labels[codes >= 0] = joining.labels(keeps_root=has_cut)
    of_rows = np.full(len(codes), np.nan)
    of_rows[used] = sample_stability(codes[used], evaluation.fits, rows, engine.extension)
    of_rows[codes < 0] = np.nan

    finding, reason = FINDINGS[verdict.structure].format(k=len(names)), REASONS[verdict.reason]
    blamed = dict.fromkeys(repr(one.explained_by) for one in splits if one.explained_by is not None)
    is_confounded = blamed and verdict.p_value > SIGNIFICANT
    if is_confounded:
        finding, reason = CONFOUNDED.format(names=listed(blamed)), WITHOUT_COVARIATES
    how = f"The stability of the {len(names)} clusters was measured on {n_resamples} samples of "
    how += f"the rows, by refitting {refitted_by}."
    if known:
        how += f" The effects of {listed(known.terms)} were taken out by least squares, wherever "
        how += f"an F test showed any at the {HAS_EFFECT:.0%} level."
    return ClusterAssessment(
        p_value=verdict.p_value,
        structure=verdict.structure,
        clusters={"label": names, "size": joining.sizes, "stability": stability}
        | joining.of_clusters(),
        sample_stability=of_rows,
        cluster_index=codes,
        merged_labels=(
            values if verdict.structure == "segments" and not blamed else tested_labels
        ).copy(),
        refitted_by=refitted_by,
        n_resamples=n_resamples,
        n_references=n_references,
        splits=joining.table(),
        tested_labels=tested_labels,
        reason=reason,
        cloud_p_value=cloud.p_value,
        finding=finding,
        methods_text=methods_text(how, verdict, cloud, len(tested.independent), plan.user_seed),
    )
