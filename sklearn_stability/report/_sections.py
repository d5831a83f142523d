"""The parts of the page, in their order. Only the headings and the keys are worded here."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from io import BytesIO
from itertools import groupby
from typing import Any

import numpy as np

from ..plot._axes import ACCENT, DARK, require_pyplot
from ..plot._map import COLOURS, colour_of, tags_for
from ..plot._positions import in_words
from ..plot._profile import FEW_CLUSTERS, ROWS_PER_PAGE
from ..selection._wording import COLUMNS
from ..significance._verdict import SOLID
from ..significance._wording import p_text
from ..utils._pipelines import last_step
from ..utils._summary import Report
from ..utils._warnings import listed
from ._findings import Findings, findings_of
from ._markup import Markup, element, paragraph, table_of

N_RUNNERS_UP = 4
# Traits of up to so many letters fit in a third of the page.
SHORT_TRAIT = 42
# A wider table has its columns gathered by what was done to them.
MAX_COLUMNS_LISTED = 100
NOTHING_TO_TEST = "There is one cluster only, so there is nothing to test."


def sections_of(report: Any) -> Iterator[Markup]:
    found = findings_of(report)
    tags = tags_for(list(map(str, report.description.clusters["label"])))
    yield element(
        "header",
        element("p.note", _counts(report)),
        element("h1", found.finding),
        element("p.reason", found.reason),
    )
    noun = "segments" if found.structure == "segments" else "clusters"
    parts = {
        f"The {noun}" if len(tags) > 1 else "The rows": _clusters(report, found, tags),
        "Map": _map(report),
        "Profile": _profile(report, tags),
        "Why this number": _choice(report, found),
        "Covariates": _covariates(report, found),
        "Outcomes": _outcomes(report),
        "Replication": _replication(report),
        "What was done to each column": _columns(report),
        "Warnings": [element("p.warning", text) for text in report.warnings]
        or [element("p", "There were none.")],
        "Methods": [element("p", text) for text in found.methods],
    }
    for heading, content in parts.items():
        if content := list(content):
            yield element("section", element("h2", heading), *content)
    made = f"sklearn-stability {report.version}, random_state={report.random_state}"
    yield element("footer.note", made)


def _counts(report: Any) -> str:
    n_rows, n_columns = len(report.labels), len(report.columns["column"])
    n_noise = n_rows - report.description.clusters["size"].sum()
    counts = f"{n_rows:,} rows, {n_columns:,} column{'s' * (n_columns != 1)}"
    return counts + f". In no cluster: {n_noise:,}." * bool(n_noise)


def _chip(place: int, tag: str) -> Markup:
    """A cluster's tag, as the map shows it."""
    return element("span.chip", tag, style=f"border-color: {colour_of(place)}")


def _clusters(report: Any, found: Findings, tags: list[str]) -> Iterator[Markup]:
    description, cards = report.description, []
    clusters, texts = description.clusters, description.features["text"]
    if len(tags) == 1:
        yield paragraph([*description._sentences(), *found.on_clusters])
        return
    shown = [rows[: 3 if len(tags) > FEW_CLUSTERS else None] for rows in _traits_by_cluster(report)]
    for place, rows in enumerate(shown):
        label, size = str(clusters["label"][place]), int(clusters["size"][place])
        names = [label] * (label != tags[place]) + [clusters["name"][place]] * (size > 1)
        stability, share = found.stability[place], size / len(report.labels)
        facts = (
            f"{size:,} row{'s' * (size != 1)} ({'<1%' if share < 0.005 else f'{share:.0%}'}), ",
            element("span.doubtful" if stability < SOLID else "span", f"stability {stability:.2f}"),
        )
        heading = element("h3", _chip(place, tags[place]), element("span", *names[:1]))
        traits = element("ul", *(element("li", texts[row]) for row in rows))
        cards.append(
            element("div.card", heading, paragraph(names[1:]), element("p.note", *facts), traits)
        )
    is_wordy = any(len(texts[row]) > SHORT_TRAIT for rows in shown for row in rows)
    yield element("div.cards.wordy" if is_wordy else "div.cards", *cards)
    yield element(
        "p.note",
        "Each cluster is set against all the others. Stability, from 0 to 1, is how well it comes "
        f"back in samples of the rows. It is marked if below {SOLID}.",
    )
    yield paragraph(found.on_clusters)


def _traits_by_cluster(report: Any) -> list[list[int]]:
    """Their places in `features`. Those of a cluster of one row would give that row away."""
    clusters, owners = report.description.clusters, report.description.features["cluster"].tolist()
    return [
        [place for place, owner in enumerate(owners) if owner == label and size > 1]
        for label, size in zip(clusters["label"].tolist(), clusters["size"], strict=True)
    ]


def _map(report: Any) -> Iterator[Markup]:
    try:
        plt = require_pyplot()
    except ImportError as error:
        yield element("p.warning", error)
        return
    # The browser sets the note and the names, since it has the fonts for any script.
    display, picture = copy(report.map), BytesIO()
    display.note = ""
    with plt.style.context("default"):
        size = (6, 4.2) if len(display.display_labels) <= len(COLOURS) else (7, 6)
        figure = plt.Figure(size, layout="constrained")
        display.plot(figure.subplots(), legend=False)
        figure.savefig(picture, format="png", dpi=200, metadata={"Software": None})
    source = f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
    image = element("img", src=source, alt="A map of the rows, coloured by cluster")
    yield element("figure", image, element("figcaption.note", report.map.note))


def _profile(report: Any, tags: list[str]) -> Iterator[Markup]:
    """What `ClusterProfileDisplay` draws, as a table: it then fits any script and any screen."""
    description = report.description
    named, rows = description.features["trait"], _traits_by_cluster(report)
    for count in range(max(map(len, rows), default=0), 0, -1):
        traits = dict.fromkeys(named[row] for own in rows for row in own[:count])
        if len(traits) <= ROWS_PER_PAGE or count == 1:
            break
    else:
        return
    effects = dict(zip(description.traits, description.effects.T, strict=True))
    is_few = len(tags) <= FEW_CLUSTERS
    head = (element("th", _chip(*tag) if is_few else tag[1]) for tag in enumerate(tags))
    body = (
        element("tr", element("th", trait), *(_shaded(one, is_few) for one in effects[trait]))
        for trait in traits
    )
    table = element(
        "table.profile" if is_few else "table.profile.many",
        element("thead", element("tr", element("th"), *head)),
        element("tbody", *body),
    )
    yield element(
        "p.note",
        "Each cluster against all the others, from -1 (orange: always lower) to +1 (blue: always "
        "higher).",
    )
    yield element("div.wide", table)


def _shaded(effect: float, with_number: bool) -> Markup:
    colour = f"{DARK if effect > 0 else ACCENT}{round(255 * abs(effect)):02x}"
    style = f"background: {colour}" + "; color: white" * bool(effect > 0.65)
    return element("td", f"{round(effect, 2) + 0:+.2f}" * with_number, style=style)


def _choice(report: Any, found: Findings) -> Iterator[Markup]:
    if not report.is_chosen:
        kind = type(last_step(report.model)).__name__
        source = "given as labels" if report.model is None else f"made by {kind}"
        yield element("p", f"The clusters were {source}. No other number was tried here.")
        return
    yield paragraph(found.on_choice)
    results = last_step(report.model).results_
    order = np.argsort(results["rank"])
    order = order[results["n_clusters"][order] > 0]
    firsts = np.sort(np.unique(results["n_clusters"][order], return_index=True)[1])
    best = order[firsts[: 1 + N_RUNNERS_UP]]
    shown = {"n_clusters": results["n_clusters"][best]}
    for name in "score", "stability":  # neither says anything of one cluster
        shown[name] = np.where(shown["n_clusters"] > 1, results[name][best], np.nan)
    shown["separated"] = results["separated"][best]
    if "params" in results:
        shown["params"] = list(map(in_words, results["params"][best]))
    yield _table(Report([], shown, {name: COLUMNS[name] for name in shown}))
    yield element(
        "p.note",
        "The best candidate for each number of clusters. Its score, from 0 to 1, is how far the "
        "good candidates agree with it.",
    )


def _covariates(report: Any, found: Findings) -> Iterator[Markup]:
    if "covariates" not in report.given:
        return
    if (assessment := report.assessment) is None:
        yield element("p", NOTHING_TO_TEST)
        return
    yield paragraph(found.on_covariates)
    splits = assessment.splits
    yield table_of(
        [
            ["these clusters", *map(listed, splits["left"])],
            ["against these", *map(listed, splits["right"])],
            ["gap, with the covariates taken out", *map(p_text, splits["p_value"])],
            ["explained by", *("none" if by is None else by for by in splits["explained_by"])],
        ]
    )


def _outcomes(report: Any) -> Iterator[Markup]:
    for outcomes in report.description._outcome_reports():
        yield paragraph(outcomes.sentences[1:], "p.note")
        (_, *heads), *rows = zip(*outcomes.cells, strict=True)
        # The mean of one row would be that row's value.
        rows = [
            row if count > 1 else (*row[:2], *["-"] * len(row[2:]))
            for row, count in zip(rows, report.description.outcomes["count"], strict=True)
        ]
        tables = (
            (name, list(zip(heads, *(row[1:] for row in own), strict=True)))
            for name, own in groupby(rows, key=lambda row: row[0])
        )
        blocks = (element("div", element("h3", name), table_of(own)) for name, own in tables)
        yield element("div.beside", *blocks)


def _replication(report: Any) -> Iterator[Markup]:
    if report.replication is not None:
        replication = report.replication._report()
        yield paragraph(replication.sentences)
        yield _table(replication)
    elif "X_new" in report.given:
        yield element("p", NOTHING_TO_TEST)


def _columns(report: Any) -> Iterator[Markup]:
    columns = report.columns
    if len(columns["column"]) <= MAX_COLUMNS_LISTED and len(set(columns["treatment"])) > 1:
        heads = {"column": "", "kind": "", "treatment": "", "gaps": ".1%", "weight": ".2f"}
        yield _table(Report([], columns, {name: (name, spec) for name, spec in heads.items()}))
        return
    by_treatment = defaultdict(list)
    for name, treatment in zip(columns["column"], columns["treatment"], strict=True):
        by_treatment[treatment].append(str(name))
    for treatment, names in by_treatment.items():
        lead, whole = element("b", f"{treatment[0].upper()}{treatment[1:]}: "), ", ".join(names)
        if len(names) <= MAX_COLUMNS_LISTED:
            yield element("p", lead, whole)
        else:
            yield element("details", element("summary", lead, listed(names)), element("p", whole))


def _table(report: Report) -> Markup:
    words = {"True": "yes", "False": "no"}
    is_flag = [set(column[1:]) <= set(words) for column in report.cells]
    return table_of(
        [
            [head, *(map(words.get, cells) if flag else cells)]
            for (head, *cells), flag in zip(report.cells, is_flag, strict=True)
        ]
    )
