"""HTML in which every text is escaped, unless it was made here."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

# Words in the scripts that run from right to left. Left alone, they would pull in the numbers that
# follow them.
RIGHT_TO_LEFT = re.compile(r"{0}+(?:[ _\u200c]{0}+)*".format(r"[\u0590-\u08ff\ufb1d-\ufefc]"))
NUMBER = re.compile(r"[-+<\d][-+\d.,%e ]*(to [-+\d.,%e]+)?|nan")
SHORT_TEXT = 16
# The page can load nothing and run nothing, whatever it holds.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Markup(str):
    """Text that is HTML already."""


def element(tag: str, *content: object, **attributes: str) -> Markup:
    """A tag such as "p" or "p.note", around texts and other elements."""
    name, *classes = tag.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    opening = name + "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    closing = "" if name == "img" else f"</{name}>"
    return Markup(f"<{opening}>{''.join(map(_as_html, content))}{closing}")


def paragraph(sentences: Iterable[str], tag: str = "p") -> Markup:
    text = " ".join(sentences)
    return element(tag, text) if text else Markup()


def table_of(columns: Sequence[Sequence[object]]) -> Markup:
    """Each column starts with its head. A table that is too wide scrolls by itself."""
    kinds = [_kind_of(list(map(str, cells))) for _, *cells in columns]

    def row(cells: Sequence[object], name: str) -> Markup:
        both = zip(cells, kinds, strict=True)
        return element("tr", *(element(name + kind, cell) for cell, kind in both))

    head, *body = zip(*columns, strict=True)
    rows = (row(cells, "td") for cells in body)
    return element(
        "div.wide", element("table", element("thead", row(head, "th")), element("tbody", *rows))
    )


def as_fragment(sections: Iterable[Markup]) -> str:
    """For a notebook. Its classes keep MathJax from reading dollar signs as a formula."""
    return _style() + _article(sections)


def as_document(title: str, sections: Iterable[Markup]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"<title>{escape(title)}</title>{_style()}</head>"
        f'<body style="margin: 0">{_article(sections)}</body></html>\n'
    )


def _kind_of(cells: list[str]) -> str:
    """Numbers stay on one line, and only long texts may break within a word."""
    if all(map(NUMBER.fullmatch, cells)):
        return ".number"
    return ".long" * (max(map(len, cells)) > SHORT_TEXT)


def _style() -> str:
    return f"<style>{files(__package__).joinpath('page.css').read_text('utf-8')}</style>"


def _article(sections: Iterable[Markup]) -> Markup:
    return element("article.cluster-report.tex2jax_ignore.mathjax_ignore", *sections)


def _as_html(content: object) -> str:
    if isinstance(content, Markup):
        return content
    return RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", escape(str(content), quote=False))
