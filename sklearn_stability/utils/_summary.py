"""A result as a few sentences and a table: as plain text, or as HTML for a notebook."""

import textwrap
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any


class Summary(str):
    """Text that also reads well as the last line of a cell, where a `str` would show its quotes."""

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


class Report:
    """`columns` gives the title and the format of each column to show, if the table has it."""

    def __init__(
        self,
        sentences: Iterable[str],
        table: Mapping[str, Any],
        columns: Mapping[str, tuple[str, str]],
    ) -> None:
        self.sentences = list(sentences)
        self.cells = [
            [title, *(_cell(value, spec) for value in table[name])]
            for name, (title, spec) in columns.items()
            if name in table
        ]

    def text(self, table_first: bool = False) -> Summary:
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in self.cells]
        table = "\n".join("  ".join(row) for row in zip(*padded, strict=True))
        parts = textwrap.fill(" ".join(self.sentences), 80, break_on_hyphens=False), table
        return Summary("\n\n".join(parts[::-1] if table_first else parts))

    def html(self) -> str:
        """The first sentence is the finding, and is set in bold."""
        finding, *rest = map(escape, self.sentences)
        rows = (
            "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
            for place, row in enumerate(zip(*self.cells, strict=True))
            for tag in ["td" if place else "th"]
        )
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        # These classes keep MathJax from reading a pair of dollar signs in a label as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{finding}</b> {" ".join(rest)}</p>'
            f"<table>{table}</table></div>"
        )


def _cell(value: Any, spec: str) -> str:
    if not spec:
        return str(value)
    return format(value, spec) if value == value else "-"
