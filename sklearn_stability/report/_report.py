"""From a raw table to a report: the package's calls, in their order."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from numbers import Integral
from threading import Event, Thread
from typing import Any

from sklearn.utils import check_random_state
from tqdm import tqdm

from ..inspection._description import describe_clusters
from ..inspection._replication import replicate_clusters
from ..plot._map import ClusterMapDisplay, dots_of
from ..plot._plane import as_numbers
from ..significance._assessment import assess_clustering
from ..utils._dataset import columns_at_fault
from ..utils._fitting import features_of
from ..utils._labels import read_labels
from ..utils._storage import PACKAGE
from ..utils._typing import Seed, Table
from ..utils._warnings import Warned, held_warnings, warn
from ._clustering import cluster_table
from ._result import ClusterReport
from ._roles import column_roles, like, split_table

# Work that is done within this many seconds shows no progress.
SILENT_SECONDS = 2
N_STEPS = 4


def report_clusters(
    X: Table,
    model: Any = None,
    *,
    outcomes: Any = None,
    covariates: Any = None,
    X_new: Table = None,
    random_state: Seed = None,
) -> ClusterReport:
    """Find the clusters of a table, test and describe them, and put it all on one page.

    Parameters
    ----------
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_columns)
        The table as it comes, with any text, dates, identifiers and gaps.
    model : clusterer, Pipeline or array-like of shape (n_samples,), default=None
        None takes :class:`StabilitySearch`, after :class:`TableEncoder` if X is a frame or has
        text or gaps. Labels, and a selector or search without an estimator, get that same
        encoding. Another clusterer gets it only for text or gaps, and a pipeline never. A fitted
        model keeps its clusters, and of any other a copy is fitted.
    outcomes : str, list of str, DataFrame or array-like, default=None
        What to compare between the clusters, as in :func:`describe_clusters`. Columns of X that are
        named here do not make the clusters.
    covariates : str, list of str, DataFrame or array-like, default=None
        Known causes of difference, such as a batch, as in :func:`assess_clustering`. Columns of X
        that are named here do not make the clusters.
    X_new : {DataFrame, array-like, sparse matrix} of shape (n_new, n_columns), default=None
        Other rows, for :func:`replicate_clusters`. They need no outcomes or covariates.
    random_state : int, RandomState instance or None, default=None
        Seeds every step, and a model that has no seed. The page gives the seed that was used.

    Returns
    -------
    ClusterReport
        The results of the calls, with `summary()` and `save(path)`.

    See Also
    --------
    StabilitySearch : The clusters alone.

    Notes
    -----
    It costs what its calls do, of which the search takes most. After two seconds it shows its
    progress, unless the environment variable `TQDM_DISABLE` is 1.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import report_clusters
    >>> X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)
    >>> report_clusters(X, random_state=0)
    ClusterReport(n_clusters=3, structure='separated')
    """
    rng = check_random_state(random_state)
    seed = int(random_state if isinstance(random_state, Integral) else rng.randint(2**31 - 1))
    with _noted_warnings() as warned, _progress() as start:
        start("Clustering")
        table, outcomes, covariates, set_aside = split_table(X, model, outcomes, covariates)
        X_new = None if X_new is None else like(table, X_new, set_aside)
        found = cluster_table(table, model, seed)
        labels, names, codes = read_labels(found.labels, table.shape[0], table)

        start("Describing")
        columns, described = column_roles(table, found.steps, set_aside)
        description = describe_clusters(described, labels, outcomes=outcomes)

        start("Testing")
        assessment = replication = None
        # Only a search can say why there is one cluster. The assessment refuses it from others.
        if len(names) > 1 or not found.is_chosen:
            assessment = assess_clustering(
                found.features,
                labels,
                estimator=found.clusterer,
                covariates=covariates,
                random_state=seed,
            )
        n_about_table = len(warned)
        if len(names) > 1 and X_new is not None:
            old, new = found.to_compare(table, X_new)
            replication = replicate_clusters(
                old, labels, new, estimator=found.model, random_state=seed
            )
        about_new = warned[n_about_table:]

        start("Drawing")
        rows = found.features
        rows = rows if found.clusterer is None else features_of(found.clusterer, rows)
        if hasattr(rows, "columns") and not columns_at_fault(rows):
            rows = rows.to_numpy().astype(float)  # as the model saw them, and not encoded anew
        dots = dots_of(as_numbers(rows), codes, seed)
    return ClusterReport(
        model=found.model,
        labels=labels,
        assessment=assessment,
        description=description,
        replication=replication,
        map=ClusterMapDisplay(**dots, display_labels=list(map(str, names))),
        columns=columns,
        warnings=["In the new data: " * (one in about_new) + one[1] for one in warned],
        is_chosen=found.is_chosen,
        given=[
            name
            for name, value in (("covariates", covariates), ("X_new", X_new))
            if value is not None
        ],
        random_state=seed,
        version=import_module(PACKAGE).__version__,
    )


@contextmanager
def _noted_warnings() -> Iterator[list[Warned]]:
    """Each warning is listed for the page, and then issued once, also if a later step fails."""
    held = list[Warned]()
    try:
        with held_warnings() as held:
            yield held
    finally:
        for category, message in held:
            warn(message, category)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A line with the step and the time. A thread keeps it moving during a long step."""
    line = "{desc} (step {n_fmt} of {total_fmt}) {elapsed}"
    is_over = Event()
    with tqdm(total=N_STEPS, bar_format=line, delay=SILENT_SECONDS, leave=False, miniters=0) as bar:

        def start(step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update()

        def tick() -> None:
            while not is_over.wait(1):
                bar.update(0)

        clock = Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield start
        finally:
            is_over.set()
            clock.join()
