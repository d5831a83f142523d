"""Spending samples on the candidates: a few on all, and more on those that lead."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..resampling._engine import Engine, Plan
from ..resampling._evaluation import Candidate, Evaluation, raise_if_all_failed
from ..resampling._families import fitter_for
from ..resampling._fitter import MISCOUNTS
from ..resampling._working_set import WorkingSet
from ..significance._plain_cloud import CloudTest, cloud_test
from ..significance._splits import SIGNIFICANT, corrected, splits_between
from ..significance._tested_rows import TestedRows
from ..significance._valleys import NO_VALLEY, Valley
from ..significance._verdict import COMES_BACK
from ..utils._dataset import Dataset
from ..utils._labels import by_size
from ..utils._pipelines import metric_of, preprocessing_of, settings_key
from ..utils._typing import Array, Estimator
from ..utils._warnings import Warned, held_warnings, warn
from ._candidates import USE_THE_SEARCH, Family, Proposal, grid_from_data
from ._k_range import (
    FEW_NEIGHBORS,
    ROOM,
    USUAL_LARGEST_K,
    count_islands,
    count_modes,
    gaps_beside_the_best,
    is_beaten,
    is_outnumbered,
    is_rising,
    k_up_to,
    with_room,
)
from ._ranking import LIKELY, Merit, finer_rivals, first_parted, leaders, merits, votes

# The evidence for a k comes from the fits beyond it. One alone could be a fluke.
LOOK_AHEAD = 2
# A parameter that is no count still matches the number of clusters in up to a fifth of the fits.
MOSTLY = 0.8
# The cloud's p-value can then go down to 0.01.
N_REFERENCES = 99


def _weakest_valley(tested: TestedRows, one: Evaluation) -> Valley:
    """The worst p-value and depth, if all clusters come back and likely have valleys."""
    # Most candidates fail on what their samples' fits have shown, which spares the test.
    if not one.valley_z > 1 or one.cluster_stability.min() < COMES_BACK:
        return NO_VALLEY
    found = splits_between(tested, tested.regions(one.labels))
    splits = corrected(list(takewhile(lambda split: split.p_value <= LIKELY, found)))
    if len(splits) + 1 < one.n_clusters:
        return NO_VALLEY
    return Valley(max(split.p_value for split in splits), max(split.depth for split in splits))


class Series:
    """One family's candidates. `wanted` may win, and `tried` has those that look ahead too."""

    def __init__(self, engine: Engine, tested: TestedRows, cloud: CloudTest) -> None:
        self.engine, self.tested, self.cloud = engine, tested, cloud
        self.wanted, self.tried = list[Candidate](), list[Candidate]()
        self._latest, self._rough_counts = dict[str, Evaluation | None](), (1, 1)
        self.weakest_valley = cache(partial(_weakest_valley, tested))

    def over_settings(self, candidates: list[Candidate]) -> None:
        """The first round for candidates that find their own number of clusters."""
        self.wanted = self.tried = candidates
        self.evaluate(candidates, self.engine.plan.rounds[0])
        raise_if_all_failed(list(map(self.engine.fits_of, candidates)))

    def over_k(self, k_values: Array | None, reach: tuple[int, int], counts_modes: bool) -> None:
        """The first round for the given k, or else for as many in `reach` as the data needs."""
        if counts_modes:
            self._rough_counts = count_modes(self.engine), count_islands(self.engine.rows)
        if k_values is None:
            n_modes = max(*self._rough_counts, count_islands(self.engine.rows, FEW_NEIGHBORS))
            k_values = self._widened(n_modes, *reach)
        self._first_round(k_values)
        self.wanted = self._asking(k_values)

    def evaluate(self, candidates: list[Candidate], n_samples: int) -> None:
        """Bring each candidate up to so many samples."""
        engine, due = self.engine, []
        for candidate, count in zip(candidates, engine.fitter.counts(candidates), strict=True):
            if count == 1:
                self._latest.setdefault(repr(candidate), Evaluation.of_one_cluster(engine.rows))
            elif len(engine.fits_of(candidate)) < n_samples:
                due.append(candidate)
        self._latest.update(zip(map(repr, due), engine.evaluate(due, n_samples), strict=True))

    def fitted(self) -> dict[str, Merit]:
        """The merit of each tried candidate that could be fitted, by its `repr`."""
        found = {key: one for key in map(repr, self.tried) if (one := self._latest.get(key))}
        fitter = self.engine.fitter
        is_counted = bool(fitter.counts(self.tried).all())
        return dict(zip(found, merits(list(found.values()), fitter, is_counted), strict=True))

    def why_dropped(self, candidate: Candidate) -> str:
        if candidate in self.tried:
            return self.engine.fits_of(candidate).reason()
        return f"a sample has only {self.engine.capacity} rows"

    def is_outnumbered(self, last: int) -> bool:
        """Whether the data has more modes than the k `last`."""
        return is_outnumbered(last, self._n_modes(), *self._rough_counts)

    def is_beaten(self, last: int) -> bool:
        """Whether that k is the best so far, and larger ones are better still."""
        return is_beaten(*self.qualities(), last)

    def qualities(self) -> tuple[Array, Array]:
        """The number of clusters and the quality of each tried candidate."""
        found = self.fitted().values()
        counts = np.array([one.evaluation.n_clusters for one in found], dtype=int)
        return counts, np.array([one.quality for one in found])

    def _n_modes(self) -> int:
        return max((one.n_modes for one in self._latest.values() if one), default=1)

    def _widened(self, n_modes: int, least: int, most: int) -> Array:
        widest = max(min(most, self.engine.capacity // 2), least)
        largest = max(USUAL_LARGEST_K, with_room(n_modes), with_room(least))
        while True:
            k_values = np.union1d(np.minimum(k_up_to(largest), widest), least)
            k_values = k_values[k_values >= least]
            self._first_round(k_values)
            (k, qualities), last = self.qualities(), k_values[-1]
            if last >= widest or not (self._n_modes() > last or is_rising(k, qualities, last)):
                skipped = gaps_beside_the_best(k[k <= last], qualities[k <= last])
                return np.union1d(k_values, skipped[skipped >= least])
            largest = round(ROOM * last)

    def _first_round(self, k_values: Array) -> None:
        """For the k that a sample has room for, and those that look ahead."""
        engine, fitter = self.engine, self.engine.fitter
        feasible = k_values[k_values <= max(engine.capacity, 1)]
        ahead = (feasible[-1:, None] + np.arange(1, LOOK_AHEAD + 1)).ravel()
        self.tried = self._asking(np.append(feasible, ahead[ahead <= engine.capacity]))
        self.evaluate(self.tried, engine.plan.rounds[0])
        # A k that only looks ahead may be one that the clusterer rejects.
        raise_if_all_failed(list(map(engine.fits_of, self._asking(feasible))))
        all_fits = list(map(engine.fits_of, self.tried))
        n_miscounts = sum(why in MISCOUNTS for fits in all_fits for why in fits.failures)
        # Few distinct rows can explain too few clusters, but not where the user named the count.
        if fitter.param_name and n_miscounts > MOSTLY * sum(map(len, all_fits)):
            raise ValueError(
                f"{fitter.param_name} does not set the number of clusters: most fits returned "
                f"another number. {USE_THE_SEARCH}"
            )

    def _asking(self, k_values: Array) -> list[Candidate]:
        return [{self.engine.fitter.count_name or "": k} for k in k_values.tolist()]


@dataclass(frozen=True)
class Trial:
    """A candidate that could be fitted, at its `place` among all. `own` is what its fitter sets."""

    place: int
    own: Candidate
    series: Series
    merit: Merit

    def weakest_valley(self) -> Valley:
        return self.series.weakest_valley(self.merit.evaluation)


class Standings(NamedTuple):
    """An entry for each trial."""

    is_allowed: Array
    quality: Array
    score: Array


def standings(trials: list[Trial], proposal: Proposal) -> Standings:
    """Hold the vote, on the first family's rows. A candidate that may not win has no say in it."""
    evaluations, rows = [one.merit.evaluation for one in trials], trials[0].series.engine.rows
    labels = [
        one.labels if one.rows is rows else trial.series.engine.extension(one.labels)[rows.rows]
        for trial, one in zip(trials, evaluations, strict=True)
    ]
    is_allowed = np.array(list(map(proposal.allows, evaluations)))
    quality = np.array([one.merit.quality for one in trials]) * is_allowed
    steps = np.array([one.merit.step for one in trials])
    return Standings(is_allowed, quality, votes(np.array(labels), quality, steps, rows.weight))


def finer_choice(trials: list[Trial], rivals: Array, quality: Array) -> list[int]:
    """The place of the first rival, if any, whose valleys overrule the vote."""
    return first_parted(rivals, quality, lambda at: trials[at].weakest_valley())


def labels_of_all_rows(trials: list[Trial]) -> Array:
    """A row for each trial, with its clusters numbered by falling size."""
    evaluations = [one.merit.evaluation for one in trials]
    kind = np.result_type(*(one.labels for one in evaluations))
    labels = np.zeros((len(trials), len(trials[0].series.engine.data)), dtype=kind)
    for own, trial, one in zip(labels, trials, evaluations, strict=True):
        if one.labels.any():
            own[:] = trial.series.engine.extension(by_size(one.labels, one.rows.weight))
    return labels


def _has_valleys_only(trial: Trial) -> bool:
    """Whether valleys part all of its clusters but one, which is a single row."""
    one = trial.merit.evaluation
    return one.smallest_cluster == 1 and 2 <= one.n_modes == one.n_clusters - 1


class Trials:
    """All candidates of a proposal. `params` names each, and `dropped` says why some failed."""

    def __init__(
        self,
        proposal: Proposal,
        plan: Plan,
        data_for: Callable[[Estimator], Dataset],
        groups: Array | None,
    ) -> None:
        self.proposal, self.plan, self._data_for, self._groups = proposal, plan, data_for, groups
        self.params, self.dropped = list(proposal.params), dict[int, str]()
        self.all_series, self.warned = list[Series](), list[Warned]()
        self._members = dict[int, tuple[Series, Candidate]]()
        self._tested, self._clouds = dict[Hashable, TestedRows](), dict[Hashable, CloudTest]()

    def run(self) -> list[Trial]:
        """Evaluate them, and return those that could be fitted."""
        errors = []
        for family in self.proposal.families:
            try:
                self._first_round(family)
            except Exception as error:
                errors.append(error)
                self.dropped |= dict.fromkeys(family.members, f"{type(error).__name__}: {error}")
                if not family.members and self.all_series:
                    warn(f"{type(family.estimator).__name__} was not compared: {error}")
        self._second_round()
        trials = self._fitted()
        for place in sorted(self._members.keys() - {one.place for one in trials}):
            series, own = self._members[place]
            self.dropped[place] = series.why_dropped(own)
        self.dropped = dict(sorted(self.dropped.items()))
        if not trials:
            raise errors[0] if errors else ValueError(self.proposal.failure.format(self.dropped[0]))
        return trials

    def warnings(self) -> list[Warned]:
        """Those that were held back from the fits."""
        fits = (series.engine.fits_of(own) for series, own in self._members.values())
        return self.warned + [one for own in fits for one in own.warned]

    def _first_round(self, family: Family) -> None:
        series, members = self._series_for(family), list(family.members.values())
        engine, first = series.engine, next(iter(self.all_series), None)
        if not family.is_counted:
            settings = members or grid_from_data(family.estimator, engine.rows, len(engine.data))
            series.over_settings(list({repr(own): own for own in settings}.values()))
        elif members or first is None:
            k_values = np.unique(engine.fitter.counts(members)) if members else None
            series.over_k(k_values, self.proposal.reach, counts_modes=first is None)
        else:  # the range that the first family found serves the others, in its coarse steps
            wanted, (k, qualities) = first.engine.fitter.counts(first.wanted), first.qualities()
            steps = np.intersect1d(wanted, [*k_up_to(wanted[-1])[1:], k[qualities.argmax()]])
            steps = steps[(steps > 1) & (steps <= family.most_clusters)]
            if not len(steps):
                return
            series.over_k(steps, self.proposal.reach, counts_modes=False)
        self.all_series.append(series)
        places = family.members or dict(enumerate(series.wanted, len(self.params)))
        self.params += [] if family.members else [family.params | own for own in series.wanted]
        self._members |= {place: (series, own) for place, own in places.items()}

    def _second_round(self) -> None:
        """For those that may win and are not far behind, and those whose first fits failed."""
        trials = self._fitted()
        first = standings(trials, self.proposal) if trials else None
        due = [trials[at] for at in leaders(first.score, first.quality)] if first else []
        is_plain = all(
            one.series.cloud.p_value > SIGNIFICANT and one.merit.evaluation.n_modes < 2
            for one in due
        )
        if is_plain and self.proposal.allows_one:
            due = []  # nothing is left for more samples to decide
        elif first:
            counts = np.array([one.merit.evaluation.n_clusters for one in trials])
            rivals = finer_rivals(np.argsort(-first.score, kind="stable"), counts, first.quality)
            due += [trials[at] for at in finer_choice(trials, rivals, first.quality)]
        # Three samples may all hold the one row that takes a cluster for itself.
        due += [one for one in trials if not one.merit.quality and _has_valleys_only(one)]
        places = {one.place for one in due} | (self._members.keys() - {one.place for one in trials})
        for series in self.all_series if len(self.plan.rounds) > 1 else ():
            wanted = [
                own for at, (its, own) in self._members.items() if its is series and at in places
            ]
            again = [
                own
                for own in series.tried
                if own in wanted and series.engine.fits_of(own).succeeded
            ]
            series.evaluate(again, self.plan.rounds[1])

    def _fitted(self) -> list[Trial]:
        found = {series: series.fitted() for series in self.all_series}
        return [
            Trial(place, own, series, found[series][repr(own)])
            for place, (series, own) in sorted(self._members.items())
            if repr(own) in found[series]
        ]

    def _series_for(self, family: Family) -> Series:
        """Families that see the same features share their rows, and the test of their table."""
        fitter = fitter_for(family.estimator, family.param_name, family.kept_seeds)
        with held_warnings() as held:
            data = self._data_for(fitter.estimator)
        self.warned += [one for one in held if one not in self.warned]
        steps = [step for _, step in preprocessing_of(fitter.estimator)]
        names = data.weight_name, tuple(data.params), settings_key(data.tied)
        features = settings_key(steps), repr(metric_of(fitter.estimator)), names
        key = features, min(self.plan.working_size(fitter, data), len(data))
        if key not in self._tested:
            rows: WorkingSet = self.plan.working_set(fitter, data, self._groups)
            self._tested[key] = TestedRows(rows, self.plan.seed)
        tested = self._tested[key]
        engine = Engine(fitter, data, tested.rows, self.plan)
        if features not in self._clouds:
            self._clouds[features] = cloud_test(tested, N_REFERENCES)
        return Series(engine, tested, self._clouds[features])
