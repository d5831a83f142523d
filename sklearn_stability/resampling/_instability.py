"""The resampling estimator of Shamir and Tishby, at one sample size or along several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch, check_random_state

from ..utils._dataset import Dataset, make_dataset
from ..utils._fitting import fit_and_extend
from ..utils._labels import encode_clusters
from ..utils._parallel import run_tasks, thread_count
from ..utils._pipelines import seeded_clone
from ..utils._typing import Array, Estimator, Seed, Table
from ..utils._validation import check_count
from ..utils._warnings import Warned, held_warnings, warn, warn_once_each
from ._comparison import compare_fits
from ._engine import check_fits_fit_in_memory
from ._samples import check_groups, draw_rows, draw_samples, resolve_sample_size

FITS_PER_BLOCK = 50
SAMPLE_CAP = 4000
# Few test rows lie near a boundary, so many are needed. These leave about 3% of noise.
MAX_TEST_ROWS = 200_000


def estimate_instability(
    estimator: Estimator,
    X: Table,
    *,
    sample_size: int | float | str = "auto",
    n_resamples: int = 20,
    sampling: str = "subsample",
    groups: ArrayLike | None = None,
    params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Bunch:
    """Estimate the share of rows that switch cluster between fits on two independent samples.

    Parameters
    ----------
    estimator : clusterer or Pipeline
        It is cloned and fitted as given, at its own k, with new seeds. Early stopping counts as
        instability, so give scikit-learn's `KMeans` ``tol=0``.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Whatever the estimator takes, including a square precomputed matrix.
    sample_size : int, float or "auto", default="auto"
        The rows per fit, or their share. "auto" is half of the rows, up to 4,000.
    n_resamples : int, default=20
        The number of fits, at least 2.
    sampling : {"subsample", "disjoint", "bootstrap", "independent"}, default="subsample"
        Independent draws without replacement, samples that share no row, or draws with
        replacement. Each pair of fits is compared on the rows that neither saw. "independent" is
        the scheme of Shamir and Tishby: fits come in pairs on samples that share no row, and
        each pair is compared on a third sample of the same size. "auto" is then a third.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group are drawn together.
    params : dict, default=None
        Passed to the estimator's `fit`. Values with one entry per row follow their rows, and
        `sample_weight` also weighs the switched mass.
    n_jobs : int, default=None
        The joblib workers. It does not affect the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the samples and every fit.

    Returns
    -------
    Bunch
        `instability` is the mean switched mass over pairs of fits, and `instability_se` its
        jackknife error (NaN for one pair). `scaled_instability` is that mean times the root of
        `sample_size`, corrected for overlap, and tends to `asymptotic_instability`.

    Notes
    -----
    It costs `n_resamples` fits, each of which labels up to 200,000 rows.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_stability import BregmanKMeans, estimate_instability
    >>> X = np.random.default_rng(0).uniform(size=(20_000, 1))
    >>> result = estimate_instability(BregmanKMeans(2), X, n_resamples=50, random_state=0)
    >>> result.sample_size, round(result.scaled_instability, 1)
    (4000, 0.3)
    """
    curve = instability_curve(
        estimator,
        X,
        sample_sizes=[sample_size],
        n_resamples=n_resamples,
        sampling=sampling,
        groups=groups,
        params=params,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    return Bunch(**{name: values.item() for name, values in curve.items()})


def instability_curve(
    estimator: Estimator,
    X: Table,
    *,
    sample_sizes: Sequence[int | float | str] | Array,
    n_resamples: int = 20,
    sampling: str = "subsample",
    groups: ArrayLike | None = None,
    params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Bunch:
    """Estimate the instability at several sample sizes.

    If the best clustering is unique, the raw value falls like one over the root of the sample
    size and the scaled one levels off. A scaled value that keeps rising shows that it is not.

    Parameters
    ----------
    estimator : clusterer or Pipeline
        It is cloned and fitted as given, at its own k, with new seeds.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Whatever the estimator takes, including a square precomputed matrix.
    sample_sizes : sequence of int or float, of shape (n_sizes,)
        The rows per fit, or their shares.
    n_resamples : int, default=20
        The fits at each size, at least 2.
    sampling : {"subsample", "disjoint", "bootstrap", "independent"}, default="subsample"
        As in `estimate_instability`.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group are drawn together.
    params : dict, default=None
        Passed to the estimator's `fit`, as in `estimate_instability`.
    n_jobs : int, default=None
        The joblib workers. It does not affect the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the samples and every fit.

    Returns
    -------
    Bunch
        The entries of `estimate_instability`, each an array of shape (n_sizes,).

    Notes
    -----
    It costs one `estimate_instability` for each size.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_stability import BregmanKMeans, instability_curve
    >>> X = np.random.default_rng(0).uniform(size=(20_000, 1))
    >>> curve = instability_curve(BregmanKMeans(2), X, sample_sizes=[100, 1600], random_state=0)
    >>> bool(curve.instability[1] < curve.instability[0] / 2)
    True
    """
    check_count(n_resamples, "n_resamples", minimum=2)
    thread_count(n_jobs)  # joblib's own message would not name the value
    if isinstance(sample_sizes, str) or not np.iterable(sample_sizes) or not len(sample_sizes):
        raise ValueError(f"sample_sizes must be a non-empty sequence; got {sample_sizes!r}.")
    data = make_dataset(estimator, X, None, params)
    weight, codes = data.weight(), check_groups(groups, len(data))
    weight, counted = weight / weight.max(), np.flatnonzero(weight)
    codes = None if codes is None else codes[counted]
    sizes = [resolve_sample_size(size, len(counted), sampling, SAMPLE_CAP) for size in sample_sizes]
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    tested = draw_rows(len(counted), MAX_TEST_ROWS, None, rng)
    check_fits_fit_in_memory(n_resamples, len(tested))

    task, rows, held = _LabelTask(estimator, data, counted, counted[tested]), [], []
    for size in sizes:
        draws = draw_samples(len(counted), size, n_resamples, sampling, codes, rng, FITS_PER_BLOCK)
        with held_warnings():
            fits = run_tasks(task, list(zip(draws.rows, draws.seeds, strict=True)), n_jobs)
        labels = np.array([labels for labels, _ in fits])
        is_seen = np.array([np.isin(tested, sample) for sample in draws.rows])
        if draws.thirds:
            is_seen = np.array([~np.isin(tested, draws.thirds[pair]) for pair in draws.blocks])
        pairs = compare_fits(labels, weight[counted[tested]], draws.blocks, is_seen)
        if np.isnan(pairs.switched).any():  # two samples cover all rows, so none is fresh
            warn(
                f"Two samples of {size} among {len(counted)} rows can leave no row that neither "
                "fit saw, so switches are counted on all rows. Lower sample_size."
            )
            pairs = compare_fits(labels, weight[counted[tested]], draws.blocks)
        mean = pairs.switched.mean()
        rows.append((mean, pairs.standard_error(), mean * draws.scale))
        held += [warning for _, warned in fits for warning in warned]
    warn_once_each(held)
    instability, error, scaled = np.array(rows).T
    return Bunch(
        instability=instability,
        instability_se=error,
        scaled_instability=scaled,
        sample_size=np.array(sizes),
    )


@dataclass(eq=False)
class _LabelTask:
    """Fits on a sample of the rows `drawn_from`, and labels the rows `tested`."""

    estimator: Estimator
    data: Dataset
    drawn_from: Array
    tested: Array

    def __sizeof__(self) -> int:
        return 8 * len(self.data)

    def __call__(self, sample: Array, seed: int) -> tuple[Array, list[Warned]]:
        data, seen = self.data, self.drawn_from[sample]
        X = data.seen_from(seen, None if len(self.tested) == len(data) else self.tested)
        with held_warnings() as held:
            labels = fit_and_extend(seeded_clone(self.estimator, seed), data.take(seen), X)
        return encode_clusters(labels), held
