"""Numbers, booleans, dates and durations that are stored as text."""

import re
from collections.abc import Callable
from datetime import datetime, timezone

import numpy as np

from ..utils._typing import Array

SECONDS_PER_DAY = 86_400
# "None" and "unknown" are not among these, because they are often answers.
GAP_WORDS = {"", "-", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null"}
# A leading zero marks a code, and a comma counts only between thousands.
NUMBER = re.compile(
    r"[-+]?[$€£]?[-+]?((0|[1-9]\d{0,2}(,\d{3})+|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)? ?[%$€£]?"
    r"|[-+]?inf(inity)?",
    re.IGNORECASE,
)
MONTH = re.compile(r"(19|20)\d\d-\d\d")
CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?")
# Digits and punctuation, with at most one word, such as a unit, a currency or a month.
FIGURES = re.compile(
    r"(?!0\d+$)([^\w\[{]*|[A-Z]\w\w )\d[\W\d]*([^\W\d]{1,9}[\W\d]*)?|\w+ \d+, \d{4}"
)


def _number(text: str) -> float:
    return float(re.sub("[,%$€£]", "", text) if NUMBER.fullmatch(text) else "nan")


def _boolean(text: str) -> float:
    return {"false": 0.0, "true": 1.0}.get(text.lower(), np.nan)


def _date(text: str) -> float:
    text += "-01" * bool(MONTH.fullmatch(text))
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() / SECONDS_PER_DAY


def _duration(text: str) -> float:
    match = CLOCK.fullmatch(text)
    days, hours, minutes, seconds = map(float, match.groups("0")) if match else [np.nan] * 4
    return days + (3600 * hours + 60 * minutes + seconds) / SECONDS_PER_DAY


PARSERS: dict[str, Callable[[str], float]] = {
    "number": _number,
    "boolean": _boolean,
    "date": _date,
    "duration": _duration,
}


def parse_texts(texts: list[str], kind: str) -> Array:
    """Each text as a number, or for a date or a duration in days. NaN where it is none."""

    def parse(text: str) -> float:
        try:
            return PARSERS[kind](text.strip())
        except ValueError:
            return np.nan

    return np.fromiter(map(parse, texts), float, len(texts))
