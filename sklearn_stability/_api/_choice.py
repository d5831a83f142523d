"""From evaluated candidates to a delivered one, whose own labels the finding is about."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._agreement import by_size, encode_clusters
from .._decision._decide import N_LEVELS, Decision, decide
from .._decision._scores import Scores
from .._decision._verdict import SIGNIFICANT, Verdict
from .._measures._one_mode_test import OneModeTest
from .._resampling._evaluation import Evaluation
from .._resampling._final_fit import FinalFit, fit_final
from .._typing import Array
from .._warnings import warn_once_each
from ._rounds import Series

# The fewest references with which each of the N_LEVELS finalists can reach its share of the level.
N_REFERENCES = round(N_LEVELS / SIGNIFICANT) - 1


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

    def decide(self, ranking: Array, may_win: Array | bool = True) -> Decision:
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
