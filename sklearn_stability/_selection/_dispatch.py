"""Running one task per resample through joblib, with progress, and passing on their warnings."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel, delayed

from .._parallel import serial_worker

Result = TypeVar("Result")
Complaint = tuple[type[Warning], str]

# How often the remaining tasks are sent again after a cluster has lost their data.
MAX_RESENDS = 3
MAX_REPEATED_WARNINGS = 3


def run_tasks(
    task: Callable[..., Result],
    arguments: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    prefer: str | None = None,
    on_done: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Call `task` with each tuple, in any joblib backend, and return the results in order.

    `task` holds the data. It goes as an argument, because Dask sends those to a worker once.
    """
    results: list[Result] = []
    for resends_left in range(MAX_RESENDS, -1, -1):
        calls = (delayed(_call)(task, values) for values in arguments[len(results) :])
        try:
            for result in Parallel(n_jobs, prefer=prefer, return_as="generator")(calls):
                results.append(result)
                on_done()
            break
        except CancelledError:  # a Dask worker left, with the only copy of the data
            if not resends_left:
                raise
    return results


def _call(task: Callable[..., Result], values: tuple[Any, ...]) -> Result:
    with serial_worker():
        return task(*values)


@contextmanager
def recorded_warnings() -> Iterator[list[Complaint]]:
    """Hold back the warnings of a block, and list them once it has ended."""
    complaints: list[Complaint] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield complaints
    complaints += dict.fromkeys((warning.category, str(warning.message)) for warning in caught)


def warn_once_each(complaints: Iterable[Complaint], stacklevel: int) -> None:
    """Issue each kind of warning once. Messages that differ only in numbers are one kind."""
    kinds: dict[Complaint, list[str]] = {}
    for category, message in complaints:
        kinds.setdefault((category, re.sub(r"[-+.\de]*\d", "", message)), []).append(message)
    for (category, _), messages in list(kinds.items())[:MAX_REPEATED_WARNINGS]:
        note = f" (in {len(messages)} fits)" if len(messages) > 1 else ""
        warnings.warn(messages[0] + note, category, stacklevel=stacklevel + 1)
