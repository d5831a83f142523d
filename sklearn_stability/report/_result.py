"""What `report_clusters` returns."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ..inspection._description_result import ClusterDescription
from ..inspection._replication_result import ClusterReplication
from ..plot._map import ClusterMapDisplay
from ..significance._assessment_result import ClusterAssessment
from ..utils._storage import Stored
from ..utils._summary import Report, Summary
from ..utils._typing import Array, Estimator
from ._findings import findings_of
from ._markup import as_document, as_fragment
from ._sections import sections_of

COLUMNS = {
    "label": ("label", ""),
    "name": ("name", ""),
    "size": ("size", ",d"),
    "stability": ("stability", ".2f"),
}


@dataclass(eq=False, repr=False)
class ClusterReport(Stored):
    """The clusters of a table, with all that is known of them. :func:`report_clusters` makes it.

    A notebook shows it as a page.

    Parameters
    ----------
    model : estimator or None
        The fitted model, with the encoder before it if one was added. It is None for given labels.
    labels : ndarray of shape (n_samples,)
        The cluster of each row.
    assessment : ClusterAssessment or None
        Whether the clusters are real. It is None if there is one cluster.
    description : ClusterDescription
        What sets each cluster apart, and the outcomes.
    replication : ClusterReplication or None
        Whether the clusters hold in `X_new`. It is None without that, or with one cluster.
    map : ClusterMapDisplay
        The dots of the map. Its `plot` draws them.
    columns : dict of ndarray of shape (n_columns,)
        Ready for `pandas.DataFrame`: each `column` and its `treatment`. After an encoder it also
        has `kind`, `gaps` and `weight`, as in the encoder's `columns_`.
    warnings : list of str
        Each warning that the calls gave.
    is_chosen : bool
        Whether `model` ends in a selector or a search that chose the clusters on these rows.
    given : list of str
        Which of "covariates" and "X_new" were given.
    random_state : int
        The seed that gives this report again.
    version : str
        The release that made it.

    Notes
    -----
    The page holds no rows beyond the dots of its map, so its size does not grow with them. The
    report itself has each row's label, and its model may hold rows. To share a result without
    those, send the page and not a pickle.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import report_clusters
    >>> X, y = make_blobs(300, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)
    >>> report_clusters(X, y, random_state=0).description.clusters["size"].tolist()
    [100, 100, 100]
    """

    model: Estimator | None
    labels: Array
    assessment: ClusterAssessment | None
    description: ClusterDescription
    replication: ClusterReplication | None
    map: ClusterMapDisplay
    columns: dict[str, Array]
    warnings: list[str]
    is_chosen: bool
    given: list[str]
    random_state: int
    version: str

    def __repr__(self) -> str:
        count, structure = len(self.description.clusters["label"]), findings_of(self).structure
        return f"ClusterReport(n_clusters={count}, structure={structure!r})"

    def summary(self) -> Summary:
        """Give the finding and the clusters as text.

        Returns
        -------
        str
            The finding and its reason, a table of the clusters by name, and any outcomes,
            replication and warnings.
        """
        found = findings_of(self)
        clusters = self.description.clusters | {"stability": found.stability}
        reports = [Report([found.finding, found.reason], clusters, COLUMNS)]
        reports += self.description._outcome_reports()
        reports += [] if self.replication is None else [self.replication._report()]
        warned = (f"Warning: {message}" for message in self.warnings)
        return Summary("\n\n".join([*(one.text() for one in reports), *warned]))

    def save(self, path: str | PathLike[Any]) -> Path:
        """Write the page, as one HTML file that needs no network and runs no script.

        Parameters
        ----------
        path : str or path-like
            The file. One that exists is replaced.

        Returns
        -------
        pathlib.Path
            Its absolute path.
        """
        page, file = as_document(findings_of(self).finding, sections_of(self)), Path(path)
        file = file.expanduser().absolute()
        file.write_bytes(page.encode("utf-8", "replace"))
        return file

    def _repr_html_(self) -> str:
        return as_fragment(sections_of(self))
