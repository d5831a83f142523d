"""What `replicate_clusters` returns, and its wording."""

from dataclasses import dataclass

from ..utils._storage import Stored
from ..utils._summary import Report, Summary
from ..utils._typing import Array
from ..utils._warnings import listed

# One or two ordinary rows in a hundred are unfamiliar. More than this share are no mere tails.
MANY_UNFAMILIAR = 0.05
COLUMNS = {
    "label": ("label", ""),
    "share": ("share", ".1%"),
    "new_share": ("new share", ".1%"),
    "overlap": ("overlap", ".2f"),
    "is_apart": ("set apart", ""),
    "replicates": ("replicates", ""),
}


@dataclass(eq=False, repr=False)
class ClusterReplication(Stored):
    """How well clusters hold in a second table. :func:`replicate_clusters` makes it.

    Parameters
    ----------
    labels : ndarray of shape (n_new,)
        The cluster of each new row, familiar or not, in the given labels' own values. It is what
        the estimator predicts, or else the nearest cluster. A row that is noise to the estimator
        gets -1.
    is_familiar : ndarray of shape (n_new,)
        Whether the row is like any of the first table, as `StabilityKSelector.assign` says it.
    clusters : dict of ndarray of shape (n_clusters,)
        Ready for `pandas.DataFrame`. `label` names the cluster. `share` and `new_share` are its
        part of the labelled rows in each table. `is_present` says whether the new table has it at
        all. `overlap` is its stability, from 0 to 1, under fresh fits on samples of the new rows.
        `is_apart` says whether valleys part it from the other clusters there, and `is_separated`
        whether those are deep. `is_segment` says that they do not, but that it is part of a body
        that is no plain cloud. `replicates` needs `is_apart` and an overlap of 0.6, or `is_segment`
        and an overlap of 0.8.
    confidence : ndarray of shape (n_new,)
        How far each new row's label can be trusted, from 0 to 1, as `assign` gives it.

    Notes
    -----
    It holds three arrays with one entry for each new row, and no copy of either table.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import replicate_clusters
    >>> X, y = make_blobs(600, centers=3, random_state=1)
    >>> replicate_clusters(X[:300], y[:300], X[300:], random_state=0)
    ClusterReplication(n_clusters=3, n_replicating=3)
    """

    labels: Array
    is_familiar: Array
    clusters: dict[str, Array]
    confidence: Array

    def __repr__(self) -> str:
        replicates = self.clusters["replicates"]
        return f"ClusterReplication(n_clusters={len(replicates)}, n_replicating={replicates.sum()})"

    def summary(self) -> Summary:
        """Describe the result in a table and a few sentences.

        Returns
        -------
        str
            The table of clusters, how many replicate, why the others do not, and how many new
            rows are unfamiliar.
        """
        return self._report().text(table_first=True)

    def _repr_html_(self) -> str:
        return self._report().html()

    def _report(self) -> Report:
        wanted = "label", "replicates", "is_present", "is_apart", "is_segment", "is_separated"
        names, replicates, is_present, is_apart, is_segment, is_separated = (
            self.clusters[name] for name in wanted
        )
        count, k, is_shown = replicates.sum(), len(names), is_apart | is_segment
        everyone = "Both" if k == 2 else f"All {k}"
        subject = everyone if count == k else f"{count or 'None'} of the {k}"
        how = ", as segments" if count and is_segment[replicates].all() else ""
        sentences = [f"{subject} clusters replicate{'s' * int(count < 2)} in the new data{how}."]
        remarks = {
            "Set apart by a valley there": replicates & is_apart & is_segment[replicates].any(),
            "These have a valley, but touch others": replicates & is_apart & ~is_separated,
            "These come back as segments, with no gap shown between them": replicates & is_segment,
            "Missing there, moved far, or down to a few rows": ~is_present,
            "Not set apart from other clusters there": is_present & ~is_shown,
            "Not found again by fresh fits": is_shown & ~replicates,
        }
        sentences += [
            f"{what}: {listed(names[some])}." for what, some in remarks.items() if some.any()
        ]
        n_new, n_unfamiliar = len(self.is_familiar), int((~self.is_familiar).sum())
        sentences.append(f"New rows that are like no known cluster: {n_unfamiliar:,} of {n_new:,}.")
        if n_unfamiliar > MANY_UNFAMILIAR * n_new:
            sentences.append(
                "They may be noise, a new kind of row, or measured in another way. is_familiar is "
                "False for them."
            )
        return Report(sentences, self.clusters, COLUMNS)
