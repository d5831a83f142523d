"""Text: which spellings are one value, which mean a gap, and which are numbers or dates."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime, timezone
from itertools import islice
from typing import Any

import numpy as np

SECONDS_PER_DAY = 86_400
# "None" and "unknown" are not among these, because they are often answers.
GAP_WORDS = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null"}
# These mean a gap among words or numbers, but not beside "+" or a tick.
GAP_SIGNS = {"-", ".", "?"}
# Text that is never read, but pointed out. Codes such as "0042", "C12" or "Store 7" are not.
FIGURES = re.compile(
    r"""(?!0\d+$|[\[{])
    ([^\W\d]{1,3}[^\w-] | [^\W\d]{1,6}\. | usd|eur|gbp|chf|jpy|cny|inr|aud|cad|r[ps]|kr  # money
    | about|approx|around|over|under|up\ to|\w+\ than)?\W*  # or a word of doubt
    \d([\W\d]*[^\W\d]){0,30}[\W\d]*  # a figure with a unit
    | [qh]\d\W+\d{2,4}  # a quarter or half of a year
    | (?=.*\d).*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\W+\d.*""",
    re.IGNORECASE | re.VERBOSE,
)
BAND = re.compile(r"\d\s*(-|\N{EN DASH}|to)\s*\W?\d+[^-\d]*$|\d\+$|^(<|>|under|over)", re.I)
# Python would read "1.250" as a fraction, although it may well be 1,250.
THOUSANDS = re.compile(r"-?([1-9]\d{0,2}(\.\d{3})*|0)")


def as_level(item: Any) -> str:
    """pandas turns integers into floats beside a gap, so 1.0 must be the same level as 1."""
    return item if type(item) is str else "" if item is None else str(item).removesuffix(".0")


def spelling(text: str) -> str:
    """What is left of a text without case and spaces."""
    plain = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain[:-2] if plain.endswith(".0") and plain[:-2].lstrip("-").isdigit() else plain


def gap_spellings(spellings: set[str]) -> set[str]:
    """Those that mean a gap, in a column of text that has all of these."""
    words = (text for text in spellings if text not in GAP_WORDS and any(map(str.isalnum, text)))
    has_words = len(list(islice(words, 2))) > 1
    has_plus = any(text.endswith("+") for text in spellings)
    return GAP_WORDS | GAP_SIGNS if has_words and not has_plus else GAP_WORDS


def is_padded(text: str) -> bool:
    """Digits with a leading zero are a code, unless the column is known to hold numbers."""
    return re.fullmatch(r"\s*0\d[\d.]*\s*", text) is not None


def _number(text: str) -> float:
    return np.nan if "_" in text else float(text)


def _boolean(text: str) -> float:
    return {"false": 0.0, "true": 1.0}.get(text.lower(), np.nan)


def _date(text: str) -> float:
    """The ISO forms that Python 3.10 lacks are spelled out first."""
    text += "-01" * (len(text) == len("2024-03"))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text).replace("Z", "+00:00")
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() / SECONDS_PER_DAY


PARSERS: dict[str, Callable[[str], float]] = {"number": _number, "boolean": _boolean, "date": _date}


def parse_text(text: str, kind: str) -> float:
    """A text as a number, or as a date in days. NaN if it is none."""
    try:
        return PARSERS[kind](text.strip()) if kind in PARSERS else np.nan
    except ValueError:
        return np.nan
