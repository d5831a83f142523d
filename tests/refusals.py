"""Telling a deliberate refusal of bad input from an accident inside NumPy or a kernel."""

import traceback
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

# Of the running test. conftest.py fails a test in which nearly every input was refused.
OUTCOMES = Counter()


@contextmanager
def valid_or_refused():
    """Let an error pass only if a `raise` in this package's or scikit-learn's Python made it."""
    try:
        yield
        OUTCOMES["valid"] += 1
    except (ValueError, TypeError) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        path = Path(last.filename)
        is_ours = path.suffix == ".py" and {"sklearn", "sklearn_stability"} & set(path.parts)
        if not (is_ours and last.line.startswith("raise ")):
            raise
        OUTCOMES["refused"] += 1
