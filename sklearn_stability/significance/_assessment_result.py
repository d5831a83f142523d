"""What `assess_clustering` returns, and its wording."""

from dataclasses import dataclass, field
from typing import Any

from ..utils._storage import Stored
from ..utils._summary import Report, Summary
from ..utils._typing import Array
from ..utils._warnings import listed
from ._verdict import SIGNIFICANT
from ._wording import describe_stability

COLUMNS = {
    "label": ("label", ""),
    "size": ("size", ",d"),
    "stability": ("stability", ".2f"),
    "nearest": ("nearest", ""),
    "is_separated": ("separated", ""),
    "p_value": ("p", ".3g"),
}
FINDINGS = {
    "separated": "The {k} clusters are real: a valley in the density parts each from the others.",
    "overlapping": "The data has more structure than one mode, but the {k} clusters are not all "
    "separated.",
    "none": "The {k} clusters could be pieces of a table with one mode.",
}


@dataclass(eq=False, repr=False)
class ClusterAssessment(Stored):
    """How well given clusters stand up. :func:`assess_clustering` makes it.

    Parameters
    ----------
    p_value : float
        The chance that a table with one mode, like X, is cut as well as these labels cut X. It
        is never below ``1 / (n_references + 1)``.
    structure : {"separated", "overlapping", "none"}
        "none" if `p_value` is above 0.05. Otherwise "separated" if valleys part all clusters and
        each comes back from sample to sample, and "overlapping" if not.
    clusters : dict of ndarray of shape (n_clusters,)
        Ready for `pandas.DataFrame`: `label`, `size`, `stability`, `nearest`, which is a label,
        `is_separated`, which says whether valleys part the cluster from all others, and `p_value`,
        that of the split which sets it apart.
    sample_stability : ndarray of shape (n_samples,)
        The share of the samples' fits that keep each row in its cluster. It is NaN for noise.
    cluster_index : ndarray of shape (n_samples,)
        The place of each row's cluster in `clusters`, or -1 for noise.
    merged_labels : ndarray of shape (n_samples,)
        The labels, after joining clusters that no valley parts. A joined cluster takes the label
        of its largest part, and noise stays as it was. The rows of a label that is scattered among
        other clusters go to the clusters that they lie in.
    refitted_by : str
        What was fitted on the samples: the estimator, or the stand-in that took its place.
    n_resamples : int
        The number of samples.
    n_references : int
        The most tables with one mode that a test could draw.
    splits : dict of ndarray of shape (n_clusters - 1,)
        A binary tree over the clusters, with the root first: `left` and `right`, which are lists
        of labels, `size`, `p_value` and `is_separated`. No p-value is below its parent's. The
        chance that any needless split has one of at most 0.05 is at most 5%.
    tested_labels : ndarray of shape (n_samples,)
        As `merged_labels`, but joined only below splits that are neither significant at 5% nor
        separated. So it also keeps clusters that overlap.
    reason : str
        Why `structure` is what it is.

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
    splits: dict[str, Array] = field(default_factory=dict)
    tested_labels: Array | None = None
    reason: str = ""

    def __repr__(self) -> str:
        shown = f"p_value={self.p_value:.3g}, structure={self.structure!r}"
        return f"ClusterAssessment({shown}, n_clusters={len(self.clusters['label'])})"

    def summary(self) -> Summary:
        """Describe the result in a table and a few sentences.

        Returns
        -------
        str
            The table of clusters, the finding, and which clusters to keep and which to join. The
            last sentence is for a methods section.
        """
        return self._report().text(table_first=True)

    def _repr_html_(self) -> str:
        return self._report().html()

    def _report(self) -> Report:
        names, of_rows = self.clusters["label"], self.sample_stability[self.cluster_index >= 0]
        sentences = [FINDINGS[self.structure].format(k=len(names))]
        if self.structure != "separated":
            sentences += [self.reason, *self._advice()]
        sentences.append(describe_stability(names, self.clusters["stability"], of_rows))
        if self.structure == "none":
            sentences.append("A cut through one mode can be stable too, so that proves nothing.")
        if not self.splits:
            return Report(
                [*sentences, f"An earlier release found p = {self.p_value:.3g}."],
                self.clusters,
                COLUMNS,
            )
        sentences.append(
            f"Stability was measured on {self.n_resamples} samples with {self.refitted_by}, and "
            "the null hypothesis that the rows, noise included, are independent draws from one "
            "mode (a Gaussian copula with the data's margins, or for a wide table a law with the "
            "variance and skewness of its leading principal components) was put to one Monte Carlo "
            "test, on the tightness of the clusters and the deepest valley between them, against "
            f"up to {self.n_references} reference tables cut by k-means, stopping once the answer "
            f"was plain: p = {self.p_value:.3g}."
        )
        return Report(sentences, self.clusters, COLUMNS)

    def _advice(self) -> list[str]:
        """Which clusters to keep and which to join, as `tested_labels` does."""
        if not self.splits or self.structure == "none":
            return []
        is_kept = (self.splits["p_value"] <= SIGNIFICANT) | self.splits["is_separated"]
        joined, seen = list[str](), set[Any]()
        for left, right in zip(
            self.splits["left"][~is_kept], self.splits["right"][~is_kept], strict=True
        ):
            if seen.isdisjoint(left):
                joined.append(" + ".join(map(str, left + right)))
                seen.update(left + right)
        if not joined:
            return ["Every split is significant or separated, so keep all clusters."]
        kept = [name for name in self.clusters["label"] if name not in seen]
        n_left = len(kept) + len(joined)
        keep = [f"Keep {listed(kept)}."] * bool(kept)
        return [*keep, f"Join {listed(joined)}. That leaves {n_left}, as in tested_labels."]
