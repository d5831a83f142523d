"""What `describe_clusters` returns, and its wording."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..utils._storage import Stored
from ..utils._summary import Report, Summary
from ..utils._typing import Array
from ..utils._warnings import listed
from ._phrases import number_texts

COLUMNS = {
    "label": ("label", ""),
    "name": ("name", ""),
    "size": ("size", ",d"),
    "exemplar": ("typical row", "d"),
    "rule_precision": ("precision", ".2f"),
    "rule_recall": ("recall", ".2f"),
}
OUTCOME_COLUMNS = {
    "outcome": ("outcome", ""),
    "cluster": ("cluster", ""),
    "estimate": ("estimate", ""),
    "interval": ("95% interval", ""),
    "p_value": ("p-value", ".2g"),
}


@dataclass(eq=False, repr=False)
class ClusterDescription(Stored):
    """What sets each cluster apart. :func:`describe_clusters` makes it.

    Parameters
    ----------
    features : dict of ndarray
        Ready for `pandas.DataFrame`, with each cluster's clear traits, the strongest first. A
        cluster may have fewer than another, or none. The columns are `cluster`; `feature`, the
        column's name; `effect`, from -1 to 1; `inside` and `outside`; `text`, all that in a
        phrase; and `trait`, such as "income" or "housing = rent". For numbers, `inside` and
        `outside` are medians, and for a table of counts means. Otherwise they are text, such as
        "2024-03-01" or "92% rent". A table of counts also gets `share_inside` and `share_outside`,
        the shares of the rows in which the marker occurs.
    clusters : dict of ndarray of shape (n_clusters,)
        Ready for `pandas.DataFrame`: `label`; `name`, a few words that no other cluster has;
        `size`; `exemplar`, the position of a typical row;
        `rule`, with at most three conditions; `rule_precision`, the share of the rows that meet
        the rule which are in the cluster; and `rule_recall`, the share of the cluster that meets
        it. Both come from rows that did not fit the rule, and are NaN if there are none to count.
        Unless the clusters were set against the rest, `versus` is the label of each one's opponent.
    traits : ndarray of shape (n_traits,)
        Each trait that `features` names, once. If it names none, the first few of X.
    effects : ndarray of shape (n_clusters, n_traits)
        The effect of each of them in every cluster.
    left_out : list
        The columns that were taken for identifiers or free text.
    outcomes : dict of ndarray
        Ready for `pandas.DataFrame`, with a row for each outcome and cluster: `cluster`;
        `outcome`, such as "spend" or "plan = pro"; `estimate`, a mean or a share; `low` and `high`,
        its 95% interval; `p_value`, against the cluster's opponent and corrected for all the tests
        in this table; and `count`, the number of rows that have a value.
    variables : dict of ndarray
        What `table` returns.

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
    outcomes: dict[str, Array]
    variables: dict[str, Array]

    def __repr__(self) -> str:
        return f"ClusterDescription(n_clusters={len(self.effects)}, n_traits={len(self.traits)})"

    def summary(self) -> Summary:
        """Describe each cluster by its rule and its columns.

        Returns
        -------
        str
            A paragraph for each cluster, a few sentences on how to read them, a table of the
            clusters, and one of any outcomes.
        """
        parts = [*self._portraits(), Report(self._sentences(), self.clusters, COLUMNS).text()]
        return Summary("\n\n".join([*parts, *(own.text() for own in self._outcome_reports())]))

    def table(self) -> dict[str, Array]:
        """Give the first table of a paper, with a row for each variable.

        Numbers come with their medians and quartiles, categories with counts and shares, and
        outcomes with their 95% intervals. A further row counts a variable's missing values. Of a
        table of counts or of more than 100 columns, only those in `features` are given.

        Returns
        -------
        dict of ndarray
            Text, ready for `pandas.DataFrame`: `variable`, `statistic`, `all` for all clusters
            together, and a column for each label.
        """
        return {head: cells.copy() for head, cells in self.variables.items()}

    def _repr_html_(self) -> str:
        traits = ["; ".join(self.features["text"][own]) for own in self._rows_by_cluster()]
        columns = COLUMNS | {"rule": ("rule", ""), "versus": ("against", "")}
        columns["traits"] = "what sets it apart", ""
        count = len(self.effects)
        sentences = [f"{count} cluster{'s' * (count > 1)}.", *self._sentences()]
        reports = (
            Report(sentences, self.clusters | {"traits": traits}, columns),
            *self._outcome_reports(),
        )
        return "".join(report.html() for report in reports)

    def _rows_by_cluster(self) -> list[list[int]]:
        rows: dict[Any, list[int]] = {label: [] for label in self.clusters["label"].tolist()}
        for row, label in enumerate(self.features["cluster"].tolist()):
            rows[label].append(row)
        return list(rows.values())

    def _portraits(self) -> Iterator[str]:
        """For each cluster, its label, its rule, and a line for each of its traits."""
        effects, texts = self.features["effect"], self.features["text"]
        for place, rows in enumerate(self._rows_by_cluster()):
            label, rule = self.clusters["label"][place], self.clusters["rule"][place]
            lines = [f"  {effects[row]:+.2f}  {texts[row]}" for row in rows]
            lines = lines or ["  No column is clearly higher or lower."] * (len(self.effects) > 1)
            if "versus" in self.clusters and (other := self.clusters["versus"][place]) != label:
                lines.insert(0, f"  Against cluster {other}:")
            elif "versus" in self.clusters and lines:
                lines = ["  The other clusters are set against this one."]
            yield "\n".join([f"Cluster {label}: {rule}", *lines])

    def _sentences(self) -> list[str]:
        sentences = [
            f"Each cluster is set against {self._opponent()}, on a scale from -1 (always lower) to "
            "+1 (always higher). Precision and recall come from rows that did not fit the rule. "
            "Any clusters differ in something, so this does not show that they are real."
        ]
        if len(self.effects) == 1:
            sentences = ["There is one cluster only, so nothing sets it apart."]
        if self.left_out:
            sentences.append(f"Left out as identifiers or free text: {listed(self.left_out)}.")
        return sentences

    def _opponent(self) -> str:
        return "one other" if "versus" in self.clusters else "all the others"

    def _outcome_reports(self) -> list[Report]:
        if not len(self.outcomes["outcome"]):
            return []
        texts = map(
            number_texts, np.c_[tuple(self.outcomes[n] for n in ("estimate", "low", "high"))]
        )
        estimates, lows, highs = zip(*texts, strict=True)
        intervals = [
            "-" if "missing" in ends else " to ".join(ends)
            for ends in zip(lows, highs, strict=True)
        ]
        sentences = [
            "Outcomes.",
            f"Each estimate is a mean or a share. Each p-value sets a cluster against "
            f"{self._opponent()}, and is corrected for the number of tests.",
        ]
        table = self.outcomes | {"estimate": estimates, "interval": intervals}
        return [Report(sentences, table, OUTCOME_COLUMNS)]
