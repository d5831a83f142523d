"""A short rule that picks out one cluster, taken from a branch of a decision tree."""

from collections.abc import Iterator

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..utils._typing import Array
from ._phrases import condition_text
from ._traits import Trait

MAX_CONDITIONS = 3
# A further condition must gain this much in F1, which is the least that the summary shows.
CONDITION_COST = 0.01
# From each side, so many rows place a threshold to well within a percentile.
MAX_ROWS_PER_SIDE = 5000

# From a trait's place and whether it must be above, to the threshold.
Rule = dict[tuple[int, bool], float]


def find_rule(traits: list[Trait], inside: Array, outside: Array) -> Rule:
    """The branch that best picks out the rows `inside`. Both lists of rows are in random order."""
    if not len(outside) or not traits:
        return {}
    sides = [side[:MAX_ROWS_PER_SIDE] for side in (inside, outside)]
    rows, is_inside = np.concatenate(sides), np.repeat([True, False], list(map(len, sides)))
    weight = np.where(is_inside, len(inside) / len(sides[0]), len(outside) / len(sides[1]))
    values = [trait.values(rows) for trait in traits]
    distinct, ranks = zip(*map(_ranked, values), strict=True)
    model = DecisionTreeClassifier(max_depth=MAX_CONDITIONS, random_state=0)
    tree = model.fit(np.column_stack(ranks), is_inside, weight).tree_

    def branches(node: int, rule: Rule) -> Iterator[Rule]:
        yield rule
        if tree.children_left[node] >= 0:
            place, rank = tree.feature[node], int(tree.threshold[node])
            threshold = _round_between(*distinct[place][rank : rank + 2])
            yield from branches(tree.children_left[node], rule | {(place, False): threshold})
            yield from branches(tree.children_right[node], rule | {(place, True): threshold})

    def quality(rule: Rule) -> float:
        meets = _meets(rule, values, len(rows))
        f1 = 2 * weight[meets & is_inside].sum() / (weight[meets].sum() + len(inside))
        return float(f1) - CONDITION_COST * len(rule)

    return max(branches(0, {}), key=quality)


def try_rule(rule: Rule, traits: list[Trait], inside: Array, outside: Array) -> tuple[float, float]:
    """The precision and recall of a rule on other rows. They are NaN where there are none."""
    hits, false_hits = (
        _meets(rule, {place: traits[place].values(rows) for place, _ in rule}, len(rows)).sum()
        for rows in (inside, outside)
    )
    with np.errstate(invalid="ignore"):
        return hits / (hits + false_hits), hits / len(inside)


def rule_text(rule: Rule, traits: list[Trait]) -> str:
    """The conditions, joined by "and"."""
    texts = (condition_text(traits[place], at, is_above) for (place, is_above), at in rule.items())
    return " and ".join(texts) or "every row"


def _meets(rule: Rule, values: list[Array] | dict[int, Array], n_rows: int) -> Array:
    """A gap meets no condition on its column's values."""
    meets = np.ones(n_rows, dtype=bool)
    for (place, is_above), threshold in rule.items():
        meets &= values[place] > threshold if is_above else values[place] <= threshold
    return meets


def _ranked(values: Array) -> tuple[Array, Array]:
    """Trees work in float32, which would blur dates. Gaps take the median's rank."""
    is_gap = np.isnan(values)
    middle = 0 if is_gap.all() else np.quantile(values[~is_gap], 0.5, method="lower")
    return np.unique(np.where(is_gap, middle, values), return_inverse=True)


def _round_between(low: float, high: float) -> float:
    """A number with few digits that is at least `low` and below `high`."""
    if low == 0 or high - low == 1:
        return float(low)
    return round(float(low + high) / 2, -int(np.floor(np.log10(high - low) - np.log10(2))))
