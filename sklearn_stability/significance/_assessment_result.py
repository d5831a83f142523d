"""What `assess_clustering` returns, and its wording."""

from dataclasses import dataclass
from typing import Any

from ..utils._storage import Stored
from ..utils._summary import Report, Summary
from ..utils._typing import Array
from ..utils._warnings import listed
from ._splits import SIGNIFICANT
from ._wording import describe_stability, describe_tests

COLUMNS = {
    "label": ("label", ""),
    "size": ("size", ",d"),
    "stability": ("stability", ".2f"),
    "nearest": ("nearest", ""),
    "is_separated": ("separated", ""),
    "p_value": ("p", ".3g"),
}


@dataclass(eq=False, repr=False)
class ClusterAssessment(Stored):
    """How well given clusters stand up. :func:`assess_clustering` makes it.

    Parameters
    ----------
    p_value : float
        For the hypothesis that the rows do not thin out between the clusters.
    structure : {"separated", "overlapping", "segments", "none"}
        If `p_value` is at most 0.05, "separated" when deep valleys part all clusters and each comes
        back from sample to sample, and else "overlapping". Otherwise "segments" if `cloud_p_value`
        is at most 0.05, and "none" if not, or if the labels do not follow the data.
    clusters : dict of ndarray of shape (n_clusters,)
        Ready for `pandas.DataFrame`: `label`, `size`, `stability`, `nearest`, which is a label,
        `is_separated`, which says whether deep valleys part the cluster from its neighbours, and
        `p_value`, for the weakest of those valleys.
    sample_stability : ndarray of shape (n_samples,)
        The share of the samples' fits that keep each row in its cluster. It is NaN for noise.
    cluster_index : ndarray of shape (n_samples,)
        The place of each row's cluster in `clusters`, or -1 for noise.
    merged_labels : ndarray of shape (n_samples,)
        As `tested_labels`, but segments stay as they are, unless a covariate accounts for some.
    refitted_by : str
        What was fitted on the samples: the estimator, or the stand-in that took its place.
    n_resamples : int
        The number of samples.
    n_references : int
        The most normal tables that could be drawn for `cloud_p_value`.
    splits : dict of ndarray of shape (n_clusters - 1,)
        A binary tree over the clusters, with the root first: `left` and `right`, which are lists
        of labels; `size`; `p_value`, the least of any valley at or below the split; `is_separated`,
        whether the split itself has a deep one; and `explained_by`, the covariate that accounts for
        it, or None. The p-values are corrected for the number of splits.
    tested_labels : ndarray of shape (n_samples,)
        The labels, after undoing each split whose `p_value` is above 0.05. Segments keep the first
        split, where the rows are least linked, though it has no valley. A joined cluster takes the
        label of its largest part, and noise stays as it was. The rows of a label that is scattered
        among other clusters go to the clusters that they lie in.
    reason : str
        Why `structure` is what it is.
    cloud_p_value : float
        For the hypothesis that the table is one plain cloud. By itself it is no evidence of
        clusters, since a ring is not plain either.
    finding : str
        The result in one sentence.
    methods_text : str
        What `methods` returns.

    Notes
    -----
    It holds four arrays with one entry for each row, and no copy of X.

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
    splits: dict[str, Array]
    tested_labels: Array
    reason: str
    cloud_p_value: float
    finding: str
    methods_text: str

    def __repr__(self) -> str:
        shown = f"p_value={self.p_value:.3g}, structure={self.structure!r}"
        return f"ClusterAssessment({shown}, n_clusters={len(self.clusters['label'])})"

    def summary(self) -> Summary:
        """Describe the result in a few sentences and a table.

        Returns
        -------
        str
            The finding, which clusters to keep and which to join, and the table of clusters.
        """
        return self._report().text()

    def methods(self) -> Summary:
        """Say how the result was reached, for the methods section of a paper.

        Returns
        -------
        str
            Each test with its hypothesis and the source of its p-value, the seed and the version.
        """
        return Summary(self.methods_text)

    def _repr_html_(self) -> str:
        return self._report().html()

    def _report(self) -> Report:
        names, of_rows = self.clusters["label"], self.sample_stability[self.cluster_index >= 0]
        sentences = [self.finding, self.reason, *describe_tests(self.p_value, self.cloud_p_value)]
        if self.structure in ("overlapping", "segments") and self.splits:
            sentences += self._explained() + self._advice() * (self.structure == "overlapping")
        sentences.append(describe_stability(names, self.clusters["stability"], of_rows))
        if self.structure == "none":
            sentences.append("Even a cut through noise can be stable, so that proves nothing.")
        return Report(sentences, self.clusters, COLUMNS)

    def _explained(self) -> list[str]:
        """The splits that a covariate accounts for."""
        found = dict[Any, list[str]]()
        for *sides, name in zip(
            *map(self.splits.get, ("left", "right", "explained_by")), strict=True
        ):
            if name is not None:
                found.setdefault(name, []).append(
                    " against ".join(" + ".join(map(str, s)) for s in sides)
                )
        return [
            f"These splits cannot be told apart from the covariate {name!r}: {listed(splits)}."
            for name, splits in found.items()
        ]

    def _advice(self) -> list[str]:
        """Which clusters to keep and which to join, as `tested_labels` does."""
        is_undone, joined, seen = self.splits["p_value"] > SIGNIFICANT, list[str](), set[Any]()
        for left, right in zip(
            self.splits["left"][is_undone], self.splits["right"][is_undone], strict=True
        ):
            if seen.isdisjoint(left):
                joined.append(" + ".join(map(str, left + right)))
                seen.update(left + right)
        if not joined:
            return ["No split is needless, so keep all clusters."]
        kept = [name for name in self.clusters["label"] if name not in seen]
        keep = [f"Keep {listed(kept)}."] * bool(kept)
        return [
            *keep,
            f"Join {listed(joined)}. That leaves {len(kept) + len(joined)}, as in tested_labels.",
        ]
