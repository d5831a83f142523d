"""Warnings that point at the user's own line, and holding back those of many fits."""

import inspect
import re
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Warned = tuple[type[Warning], str]

# Frames of these packages stand between a warning and the line that the user wrote.
MACHINERY = ("sklearn_stability", "sklearn", "joblib", "contextlib")
MAX_KINDS_SHOWN = 3
MAX_LISTED = 12

# Python's warning filters belong to the process, so all threads share one change to them.
_lock, _changes, _n_recording = threading.Lock(), ExitStack(), 0
_this_thread = threading.local()


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, in the name of the nearest caller outside this package and scikit-learn."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in MACHINERY:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listed(items: Iterable[Any]) -> str:
    """The first few items, with commas."""
    words = list(map(str, items))
    more = f" and {len(words) - MAX_LISTED} more" if len(words) > MAX_LISTED else ""
    return ", ".join(words[:MAX_LISTED]) + more


def warn_once_each(held: Iterable[Warned]) -> None:
    """Issue each kind of warning once. Messages that differ only in numbers are one kind."""
    kinds: dict[Warned, list[str]] = {}
    for category, message in held:
        kinds.setdefault((category, re.sub(r"[-+.\de]*\d", "", message)), []).append(message)
    for (category, _), messages in list(kinds.items())[:MAX_KINDS_SHOWN]:
        warn(messages[0] + (f" (in {len(messages)} fits)" if len(messages) > 1 else ""), category)


@contextmanager
def held_warnings() -> Iterator[list[Warned]]:
    """List this thread's distinct warnings instead of showing them."""
    global _n_recording
    outer, held = getattr(_this_thread, "held", None), list[Warned]()
    with _lock:
        if not _n_recording:
            _changes.enter_context(_redirected())
        _n_recording += 1
    _this_thread.held = held
    try:
        yield held
    finally:
        _this_thread.held = outer
        with _lock:
            _n_recording -= 1
            if not _n_recording:
                _changes.close()


@contextmanager
def _redirected() -> Iterator[None]:
    show = warnings.showwarning

    def hold(message: Any, category: type[Warning], *place: Any, **options: Any) -> None:
        held = getattr(_this_thread, "held", None)
        if held is None:
            show(message, category, *place, **options)
        elif (category, str(message)) not in held:
            held.append((category, str(message)))

    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = hold
        yield


def warn_if_ignored(model: Any, owner: type, reasons: dict[str, str]) -> None:
    """`reasons` says why each parameter is not read. Those at the default of `owner` pass."""
    parameters = inspect.signature(owner).parameters
    for name, reason in reasons.items():
        value, default = getattr(model, name), parameters[name].default
        is_plain = isinstance(value, str | int | float | dict) or getattr(value, "ndim", 1) == 0
        if value is None or (is_plain and value in (default, {})):
            continue
        warn(f"{name}{f'={value!r}' if is_plain else ''} is ignored {reason}.")
