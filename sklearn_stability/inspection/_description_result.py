"""What `describe_clusters` returns, and its wording."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..utils._storage import Stored
from ..utils._summary import Report, Summary
from ..utils._typing import Array
from ..utils._warnings import listed

COLUMNS = {
    "label": ("label", ""),
    "size": ("size", ",d"),
    "exemplar": ("typical row", "d"),
    "rule_precision": ("precision", ".2f"),
    "rule_recall": ("recall", ".2f"),
}


@dataclass(eq=False, repr=False)
class ClusterDescription(Stored):
    """What sets each cluster apart. :func:`describe_clusters` makes it.

    Parameters
    ----------
    features : dict of ndarray
        Ready for `pandas.DataFrame`, with each cluster's columns, the strongest first: `cluster`;
        `feature`, the column's name; `effect`, from -1 to 1; `inside` and `outside`; `text`, all
        that in a phrase; and `trait`, such as "income" or "housing = rent". For numbers, `inside`
        and `outside` are medians, and for a table of counts means. Otherwise they are text, such
        as "2024-03-01" or "92% rent".
    clusters : dict of ndarray of shape (n_clusters,)
        Ready for `pandas.DataFrame`: `label`; `size`; `exemplar`, the position of a typical row;
        `rule`, with at most three conditions; `rule_precision`, the share of the rows that meet
        the rule which are in the cluster; and `rule_recall`, the share of the cluster that meets
        it. Both come from rows that did not fit the rule, and are NaN if there are none to count.
    traits : ndarray of shape (n_traits,)
        Each trait that `features` names, once.
    effects : ndarray of shape (n_clusters, n_traits)
        The effect of each of them in every cluster.
    left_out : list
        The columns that were taken for identifiers or free text.

    Notes
    -----
    Its size does not grow with the rows, and it holds no copy of X.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_stability import describe_clusters
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> describe_clusters(X, y).features["text"][0]
    'median petal length (cm) 1.5 against 4.9'
    """

    features: dict[str, Array]
    clusters: dict[str, Array]
    traits: Array
    effects: Array
    left_out: list[Any]

    def __repr__(self) -> str:
        return f"ClusterDescription(n_clusters={len(self.effects)}, n_traits={len(self.traits)})"

    def summary(self) -> Summary:
        """Describe each cluster by its rule and its columns.

        Returns
        -------
        str
            A paragraph for each cluster, a few sentences on how to read them, and a table.
        """
        table = Report(self._sentences(), self.clusters, COLUMNS).text()
        return Summary("\n\n".join([*self._portraits(), table]))

    def _repr_html_(self) -> str:
        texts = np.split(self.features["text"], len(self.effects))
        table = self.clusters | {"traits": ["; ".join(own) for own in texts]}
        columns = COLUMNS | {"rule": ("rule", ""), "traits": ("what sets it apart", "")}
        count = len(self.effects)
        return Report(
            [f"{count} cluster{'s' * (count > 1)}.", *self._sentences()], table, columns
        ).html()

    def _portraits(self) -> list[str]:
        """For each cluster, its name, its rule, and a line for each of its columns."""
        lines = np.array(
            list(map("  {:+.2f}  {}".format, self.features["effect"], self.features["text"]))
        )
        labels, rules = self.clusters["label"], self.clusters["rule"]
        return [
            "\n".join([f"Cluster {label}: {rule}", *own])
            for label, rule, own in zip(labels, rules, np.split(lines, len(labels)), strict=True)
        ]

    def _sentences(self) -> list[str]:
        sentences = [
            "Each cluster is set against all the others, on a scale from -1 (always lower) to +1 "
            "(always higher). Precision and recall come from rows that did not fit the rule. Any "
            "clusters differ in something, so this does not show that they are real."
        ]
        if len(self.effects) == 1:
            sentences = ["There is one cluster only, so nothing sets it apart."]
        if self.left_out:
            sentences.append(f"Left out as identifiers or free text: {listed(self.left_out)}.")
        return sentences
