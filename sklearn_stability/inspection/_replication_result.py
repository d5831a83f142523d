"""What `replicate_clusters` returns, and its wording."""

from dataclasses import dataclass

from ..utils._storage import Stored
from ..utils._summary import Report, Summary
from ..utils._typing import Array
from ..utils._warnings import listed

# About one ordinary row in a hundred is unfamiliar. More than this share are no mere tails.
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
        The nearest cluster of each new row, familiar or not, in the given labels' own values. Only
        a row that the clusterer sets aside for its gaps, as HDBSCAN does, gets -1.
    is_familiar : ndarray of shape (n_new,)
        Whether the row is about as near to the old rows of its cluster as those are to each other.
    clusters : dict of ndarray of shape (n_clusters,)
        Ready for `pandas.DataFrame`. `label` names the cluster. `share` and `new_share` are its
        part of the labelled rows in each table. `is_present` says whether the new table has it at
        all. `overlap` is the Jaccard index, from 0 to 1, with the most similar cluster of a fresh
        clustering. `is_apart` says whether the verdict on the new table sets it apart from the
        other clusters, and `is_separated` whether valleys do. `replicates` needs `is_apart`, and an
        overlap of at least 0.6.

    Notes
    -----
    It holds two arrays with one entry for each new row, and no copy of either table.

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
        names, replicates, is_present, is_apart = (
            self.clusters[name] for name in ("label", "replicates", "is_present", "is_apart")
        )
        count, k = replicates.sum(), len(names)
        everyone = "Both" if k == 2 else f"All {k}"
        subject = everyone if count == k else f"{count or 'None'} of the {k}"
        sentences = [f"{subject} clusters replicate{'s' * int(count < 2)} in the new data."]
        failures = {
            "Missing there, moved far, or down to a few rows": ~is_present,
            "Not set apart from other clusters there": is_present & ~is_apart,
            "Set apart, but not found again by a fresh clustering": is_apart & ~replicates,
        }
        sentences += [
            f"{why}: {listed(names[some])}." for why, some in failures.items() if some.any()
        ]
        overlapping = names[replicates & ~self.clusters["is_separated"]]
        if len(overlapping):
            sentences.append(
                "No valley parts these from all others, so they could also be parts of one bent or "
                f"skewed cloud: {listed(overlapping)}."
            )
        n_new, n_unfamiliar = len(self.is_familiar), int((~self.is_familiar).sum())
        sentences.append(f"New rows that are like no known cluster: {n_unfamiliar:,} of {n_new:,}.")
        if n_unfamiliar > MANY_UNFAMILIAR * n_new:
            sentences.append(
                "They may be noise, a new kind of row, or measured in another way. is_familiar is "
                "False for them."
            )
        return Report(sentences, self.clusters, COLUMNS)
