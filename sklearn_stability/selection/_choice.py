"""From evaluated candidates to a delivered one, whose own labels the finding is about."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from ..resampling._evaluation import Evaluation
from ..resampling._final_fit import FinalFit, fit_final
from ..significance._plain_cloud import OneModeTest
from ..significance._verdict import SIGNIFICANT, Verdict
from ..utils._labels import by_size, encode_clusters
from ..utils._typing import Array
from ..utils._warnings import warn_once_each
from ._ranking import CLOSE, Scores, distinct_levels, leaders
from ._rounds import Series

# The fewest references with which each of the N_LEVELS finalists can reach its share of the level.
N_REFERENCES = 59
RULES = ("graded", "cliff", "min_instability")
# Groupings differ if one has this many times the clusters of the other. The best three such are
# as good as the best three of any kind.
N_LEVELS, LEVEL_RATIO = 3, 1.25
# This only words the advice on a grid: a cluster with less than this share of the rows is a crumb.
CRUMB = 0.05


class Choice:
    """Candidates of one or more series. Each entry is a series, and a place in it."""

    def __init__(self, entries: Sequence[tuple[Series, int]]) -> None:
        self.engines = [one.engine for one, _ in entries]
        self.candidates = [one.candidates[at] for one, at in entries]
        self.evaluations = [one.evaluations[at] for one, at in entries]
        self.scores = Scores(
            *np.transpose([[column[at] for column in one.scores] for one, at in entries])
        )
        lasts = {at: one for at, (one, own) in enumerate(entries) if own == len(one.candidates) - 1}
        self._outnumbered = [at for at, one in lasts.items() if one.is_outnumbered]
        self._beaten = [at for at, one in lasts.items() if one.is_beaten]
        tests = {one.rows: OneModeTest(one.rows, one.plan.seed) for one in self.engines}
        self.verdicts = [Verdict(one, tests[one.rows], N_REFERENCES) for one in self.evaluations]
        self._finals: dict[int, FinalFit] = {}

    @cached_property
    def labels(self) -> Array:
        """Each candidate's labels for all rows, numbered by falling size."""
        kind = np.result_type(*(one.labels for one in self.evaluations))
        table = np.zeros((len(self.evaluations), len(self.engines[0].data)), dtype=kind)
        for at, (engine, one) in enumerate(zip(self.engines, self.evaluations, strict=True)):
            if one.labels.any():
                table[at] = engine.extension(by_size(one.labels, one.rows.weight))
        return table

    def decide(self, ranking: Array, may_win: Array | bool = True) -> "Decision":
        """Decide, fit the winner on all rows, and decide again on the labels that it then gives."""
        scores, is_open = self.scores.score * may_win, bool(np.all(may_win))
        limits = (self._outnumbered, self._beaten) if is_open else ()
        while True:
            decision = decide(self.verdicts, scores, ranking, *limits)
            best = int(decision.order[0])
            if decision.structure == "none" or best in self._finals:
                return decision
            delivered = self.as_delivered(best)
            if (
                not np.array_equal(
                    by_size(delivered.labels), by_size(self.evaluations[best].labels)
                )
                or delivered.n_clusters != self.evaluations[best].n_clusters
            ):
                self.verdicts[best] = replace(self.verdicts[best], evaluation=delivered)

    def final(self, at: int) -> FinalFit:
        """A candidate fitted on all rows."""
        if at not in self._finals:
            self._finals[at] = fit_final(
                self.engines[at], self.candidates[at], self.evaluations[at]
            )
        return self._finals[at]

    def as_delivered(self, at: int) -> Evaluation:
        """Its evaluation, with the labels of that fit."""
        one, codes = self.evaluations[at], encode_clusters(self.final(at).labels)
        return replace(one, labels=codes[one.rows.rows], least_clusters=int(codes.max()) + 1)

    @contextmanager
    def warning_once(self) -> Iterator[None]:
        """At the end, give each kind of warning from the candidates' fits once."""
        try:
            yield
        finally:
            held = [one for final in self._finals.values() for one in final.warned]
            for engine, candidate in zip(self.engines, self.candidates, strict=True):
                held += engine.fits_of(candidate).warned
            warn_once_each(held)

    def columns(self, *names: str) -> dict[str, Array]:
        """Measures of each candidate, with its evidence and whether it is separated."""
        judged = [verdict.evaluation for verdict in self.verdicts]
        table = {name: np.array([getattr(one, name) for one in judged]) for name in names}
        separated = np.array([verdict.is_separated for verdict in self.verdicts])
        return table | {"evidence": self.scores.evidence, "separated": separated}


@dataclass(frozen=True)
class Decision:
    """`order` goes from the best candidate to the worst. The finding is about its first.

    `reason` is a key of `_wording.REASONS`.
    """

    order: Array
    structure: str
    verdict: str
    reason: str


def decide(
    verdicts: Sequence[Verdict],
    scores: Array,
    ranking: Array,
    outnumbered: Collection[int] = (),
    beaten: Collection[int] = (),
) -> Decision:
    """The best candidate by `ranking` in which the test finds structure, or else one cluster.

    A candidate without a score cannot win. The last two arguments hold the places of largest k:
    where the data has more modes than that, and where a still larger k scores higher.
    """
    counts = np.array([verdict.evaluation.n_clusters for verdict in verdicts])
    order = np.lexsort((counts == 1, -ranking.round(12)))  # of equals, the earlier comes first
    eligible = order[scores[order] > 0]
    separated = [at for at in eligible if verdicts[at].is_separated]
    finalists = [*distinct_levels(eligible, counts), *separated]
    best = next((at for at in order if at in outnumbered), None)
    # Several finalists are tested, so they share the level. Once one has passed, the data is known
    # to have structure, and the best that passes by itself will do.
    level = SIGNIFICANT / np.clip(len(eligible), 1, N_LEVELS) + 1e-12
    if best is None and (separated or any(verdicts[at].passes(level) for at in finalists)):
        best = next(at for at in finalists if verdicts[at].has_structure)
    if best is None:
        order = put_first(order, np.flatnonzero(counts == 1))
        is_known = verdicts[0].evaluation.rows.geometry.has_known_distance
        reason = ("one_mode" if is_known else "unknown_distance") if len(eligible) else "untested"
        return Decision(order, "none", "no_clusters", reason)
    order, chosen = put_first(order, [best]), verdicts[best]
    structure = "separated" if chosen.is_separated else "overlapping"
    if best in outnumbered or best in beaten:
        return Decision(order, structure, "range_too_small", "too_few")
    if not chosen.is_separated:
        is_too_fine = 2 <= chosen.evaluation.n_modes <= counts[eligible].min() / 2
        return Decision(order, structure, "ambiguous", "too_many" if is_too_fine else chosen.reason)
    if any(at in separated and counts[at] != counts[best] for at in leaders(scores, CLOSE)):
        return Decision(order, structure, "ambiguous", "close_rival")
    return Decision(order, structure, "clusters", "separated")


def missed_side(evaluations: Sequence[Evaluation]) -> str | None:
    """The reason, if every setting of a grid errs the same way. The data is then not to blame."""
    largest = np.array([one.shares.max(initial=0) for one in evaluations])
    if (largest > 1 - CRUMB).all():
        return "all_one"
    is_mostly_noise = np.array([one.noise_share > 1 / 2 for one in evaluations])
    return "all_crumbs" if (is_mostly_noise | (largest < CRUMB)).all() else None


def apply_rule(
    rule: str | Callable[[dict[str, Array]], int], results: dict[str, Array], decision: Decision
) -> Array:
    """The decision's order, with the choice of a selector's rule first. The finding stays."""
    k, order = results["k"], decision.order
    if rule == "min_instability":
        return np.lexsort((results["instability"], k == 1))
    if rule == "cliff" and decision.verdict != "range_too_small":
        is_separated = results["separated"] & (results["score"] > 0)
        return put_first(order, np.flatnonzero(is_separated if is_separated.any() else k == 1))
    if isinstance(rule, str):
        return order
    chosen = rule(
        {name: column.copy() for name, column in results.items()} | {"rank": ranks(order)}
    )
    if not isinstance(chosen, Real) or chosen not in k:
        raise ValueError(f"rule must return one of {k.tolist()}; got {chosen!r}.")
    return put_first(order, np.flatnonzero(k == chosen))


def ranks(order: Array) -> Array:
    """Each candidate's place in the order, from 1."""
    return np.argsort(order) + 1


def put_first(order: Array, chosen: Sequence[int] | Array) -> Array:
    """The order, with the places `chosen` before all others."""
    return order[np.argsort(~np.isin(order, chosen), kind="stable")]
