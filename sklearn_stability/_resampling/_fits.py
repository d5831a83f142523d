"""The fits of the candidates on the samples, in the form that every measure reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._typing import Array
from .._warnings import Warned

# The parameters to set on the estimator. How many clusters they give is a result.
Candidate: TypeAlias = dict[str, Any]


@dataclass
class SampleFits:
    """The fits on one sample. Everything is indexed by the candidate's position.

    `boundaries` holds strip mass, valley z-score and modes. `quality` is higher for a better fit.
    """

    labels: Array
    boundaries: Array
    quality: Array
    failures: dict[int, Exception | str] = field(default_factory=dict)
    warned: dict[int, list[Warned]] = field(default_factory=dict)

    @classmethod
    def blank(cls, count: int, n_rows: int, most_clusters: int) -> "SampleFits":
        labels = np.zeros((count, n_rows), dtype=np.min_scalar_type(-most_clusters))
        return cls(labels, np.full((count, 3), np.nan), np.zeros(count))


class OneFit(NamedTuple):
    """One candidate on the sample of this number."""

    sample: int
    labels: Array
    boundaries: Array
    quality: float


@dataclass
class ResampledFits:
    """One candidate's fits on the first samples."""

    succeeded: list[OneFit] = field(default_factory=list)
    failures: list[Exception | str] = field(default_factory=list)
    warned: list[Warned] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.succeeded) + len(self.failures)

    def add(self, fits: SampleFits, at: int) -> None:
        """Take this candidate's fit, which is at position `at`, from the next sample's."""
        self.warned += fits.warned.get(at, [])
        if at in fits.failures:
            self.failures.append(fits.failures[at])
        else:
            own = fits.labels[at], fits.boundaries[at], fits.quality[at]
            self.succeeded.append(OneFit(len(self), *own))

    def reason(self) -> str:
        """Why the first fit that failed did so, with the clusterer's own advice if it gave any."""
        if not self.failures:
            return "no two fits could be compared"
        why = self.failures[0]
        advice = "".join(f" ({message})" for _, message in self.warned[:1])
        return (why if isinstance(why, str) else f"{type(why).__name__}: {why}") + advice


def raise_if_all_failed(all_fits: Sequence[ResampledFits]) -> None:
    """If no fit succeeded, the estimator's own error says best why."""
    errors = [why for fits in all_fits for why in fits.failures if isinstance(why, Exception)]
    if errors and not any(fits.succeeded for fits in all_fits):
        raise errors[0]
