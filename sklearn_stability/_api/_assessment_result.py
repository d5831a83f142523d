"""What `assess_clustering` returns, and its wording."""

from dataclasses import dataclass

import numpy as np

from .._decision._wording import as_report, describe_stability, listed
from .._typing import Array

# The usual level of a test.
SIGNIFICANT = 0.05
COLUMNS = {
    "label": ("label", ""),
    "size": ("size", ",d"),
    "stability": ("stability", ".2f"),
    "nearest": ("nearest", ""),
    "is_separated": ("separated", ""),
}
FINDINGS = {
    "separated": "The {k} clusters are real: a valley in the density parts each from the others.",
    "overlapping": "The data has more structure than one mode, but not every one of the {k} "
    "clusters is parted from its neighbours by a valley.",
    "none": "The {k} clusters could be pieces of a table with one mode.",
}


@dataclass(eq=False, repr=False)
class ClusterAssessment:
    """How well given clusters stand up. :func:`assess_clustering` makes it.

    Parameters
    ----------
    p_value : float
        The chance that a table with one mode, like X, is cut as well as these labels cut X. It
        is never below ``1 / (n_references + 1)``.
    structure : {"separated", "overlapping", "none"}
        "separated": valleys part all clusters. "overlapping": some are not parted, but others
        are, or `p_value` is at most 0.05. "none": neither.
    clusters : dict of ndarray of shape (n_clusters,)
        Ready for `pandas.DataFrame`: `label`, `size`, `stability`, `nearest`, which is a label,
        and `is_separated`, which says whether a valley parts the cluster from that one.
    sample_stability : ndarray of shape (n_samples,)
        The share of the samples' fits that keep each row in its cluster. It is NaN for noise.
    cluster_index : ndarray of shape (n_samples,)
        The place of each row's cluster in `clusters`, or -1 for noise.
    merged_labels : ndarray of shape (n_samples,)
        The labels, after joining clusters that no valley parts. A joined cluster takes the label
        of its largest part, and noise stays as it was.
    refitted_by : str
        What was fitted on the samples: the estimator, or the stand-in that took its place.
    n_resamples : int
        The number of samples.
    n_references : int
        The number of tables with one mode.

    Notes
    -----
    It holds three arrays with one entry for each row, and no copy of X.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import assess_clustering
    >>> X, y = make_blobs(300, centers=3, random_state=1)
    >>> assess_clustering(X, y, random_state=0).clusters["is_separated"].tolist()
    [True, True, True]
    """

    p_value: float
    structure: str
    clusters: dict[str, Array]
    sample_stability: Array
    cluster_index: Array
    merged_labels: Array
    refitted_by: str
    n_resamples: int
    n_references: int

    def __repr__(self) -> str:
        shown = f"p_value={self.p_value:.3g}, structure={self.structure!r}"
        return f"ClusterAssessment({shown}, n_clusters={len(self.clusters['label'])})"

    def summary(self) -> str:
        """Describe the result in a table and a few sentences.

        Returns
        -------
        str
            The table of clusters and the finding. The last sentence is for a methods section.
        """
        names, is_clustered = self.clusters["label"], self.cluster_index >= 0
        sentences = [FINDINGS[self.structure].format(k=len(names))]
        if not self.clusters["is_separated"].all():
            joined = listed(names[~self.clusters["is_separated"]])
            n_left = len(set(self.merged_labels[is_clustered].tolist()))
            sentences.append(
                f"No valley parts these from their nearest: {joined}. Joining them leaves {n_left}."
            )
        of_rows = self.sample_stability[is_clustered]
        sentences.append(describe_stability(names, self.clusters["stability"], of_rows))
        if self.structure == "none":
            sentences.append("A cut through one mode can be stable too, so that proves nothing.")
        sentences.append(
            f"Stability was measured on {self.n_resamples} samples with {self.refitted_by}, and "
            "the null hypothesis that the rows are independent draws from one mode (a Gaussian "
            "copula with the data's margins, or for a wide table a normal law with the variances "
            f"of its leading principal components) was tested against {self.n_references} "
            f"reference tables, each cut into as many clusters by k-means: p = {self.p_value:.3g}."
        )
        table = self.clusters | {
            name: np.array(list(map(str, self.clusters[name]))) for name in ("label", "nearest")
        }
        paragraph, rows = as_report(sentences, table, COLUMNS).split("\n\n", 1)
        return f"{rows}\n\n{paragraph}"
