"""A few words for each cluster, all different."""

import unicodedata
from bisect import bisect_left
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..utils._typing import Array
from ._phrases import is_flag, typical_texts
from ._ranks import dense_leads
from ._traits import GAP, NEGLIGIBLE, VALUES, Trait, Traits, beyond_chance

# Markers come in threes. Other traits come singly or in pairs, unless two names would be the same.
MAX_WORDS = 3
# A second trait that is much weaker than the first would only lengthen the name.
SECOND_STRENGTH = 2 / 3
# So much of a column's name or of a value is shown.
MAX_LETTERS = 24
SCALES = {"date": ("early", "mid", "late"), "duration": ("short", "medium", "long")}

# From a trait's place to its phrase.
Words = dict[int, str]


def name_clusters(
    traits: Traits, strongest: list[Array], effects: Array, codes: Array
) -> list[str]:
    """`strongest` has the places of each cluster's best traits, and `effects` those of all."""
    if len(strongest) == 1:
        return ["all rows"]
    places = np.unique(np.concatenate(strongest)).tolist()
    traits.prepare(traits.sources[places])
    used = {place: traits[place] for place in places}
    short = dict(
        zip(used, _shortened([t.column.name for t in used.values()], traits.names), strict=True)
    )
    amounts = {} if traits.is_counts else {p: t for p, t in used.items() if _is_amount(t)}
    middles = _middle_effects(amounts, codes, effects.shape)

    choices, words = [], []
    for own, effect, middle in zip(strongest, effects, middles, strict=True):
        strengths, sides = (
            np.maximum(abs(effect), middle),
            np.sign(effect) * (abs(effect) >= middle),
        )
        best = sorted(
            {*own.tolist(), *np.flatnonzero(middle).tolist()}, key=lambda p: (-strengths[p], p)
        )
        choices.append(
            {
                p: short[p] if traits.is_counts else _phrase(used[p], short[p], int(sides[p]))
                for p in best[:MAX_WORDS]
            }
        )
        has_second = len(best) > 1 and strengths[best[1]] >= SECOND_STRENGTH * strengths[best[0]]
        words.append(_first(choices[-1], MAX_WORDS if traits.is_counts else 1 + has_second))

    # Clusters with the same words get more of them, or else a value, or else a number.
    for count in range(2, MAX_WORDS + 1):
        for twins in _twins(words):
            longer = [words[cluster] | _first(choices[cluster], count) for cluster in twins]
            if len({frozenset(own.values()) for own in longer}) > 1:
                for cluster, more in zip(twins, longer, strict=True):
                    words[cluster] = more
    for twins in _twins(words):
        if amounts:
            place = max(amounts, key=lambda place: np.ptp(effects[twins, place]))
            sides = [np.flatnonzero(codes == cluster) for cluster in twins]
            for cluster, value in zip(twins, typical_texts(used[place].column, sides), strict=True):
                kept = _first(words[cluster], MAX_WORDS - (place not in words[cluster]))
                words[cluster] = kept | {place: f"{short[place]} near {value[:MAX_LETTERS]}"}
    names = [", ".join(own.values()) or "no clear trait" for own in words]
    for twins in _twins(words):
        for number, cluster in enumerate(twins, 1):
            names[cluster] += f" ({number})"
    return names


def _is_amount(trait: Trait) -> bool:
    return trait.level == VALUES and not is_flag(trait.column)


def _phrase(trait: Trait, name: str, side: int) -> str:
    column = trait.column
    if trait.level == GAP:
        return f"{name} {'missing' if side > 0 else 'known'}"
    if column.kind == "category":
        return f"{name} = {_shortened([column.levels[trait.level]], column.levels)[0]}"
    if is_flag(column):
        return name if side > 0 else f"not {name}"
    return f"{SCALES.get(column.kind, ('low', 'medium', 'high'))[side + 1]} {name}"


def _middle_effects(amounts: dict[int, Trait], codes: Array, shape: tuple[int, ...]) -> Array:
    """The effect of lying near a column's median, where that is clear. Elsewhere it is 0."""
    rows, effects, p_values = np.flatnonzero(codes >= 0), np.zeros(shape), np.ones(shape)
    for place, trait in amounts.items():
        values = trait.values(rows)
        known = np.flatnonzero(values == values)
        ranks = rankdata(values[known])
        if np.any((ranks > ranks.min()) & (ranks < ranks.max())):
            leads = dense_leads(-np.abs(ranks - ranks.mean())[None], codes[rows[known]], shape[0])
            effects[:, place], p_values[:, place] = leads.effects()[0], leads.p_values()[0]
    return effects * ((effects >= NEGLIGIBLE) & beyond_chance(effects, p_values, len(rows)))


def _first(words: Words, count: int) -> Words:
    return dict(list(words.items())[:count])


def _twins(words: list[Words]) -> list[list[int]]:
    """The groups of clusters that have the same words, in any order."""
    groups = defaultdict(list)
    for cluster, own in enumerate(words):
        groups[frozenset(own.values())].append(cluster)
    return [group for group in groups.values() if len(group) > 1]


def _shortened(some: list[Any], everything: list[Any]) -> list[str]:
    """Long texts often start and end alike, as a survey's questions do. Each shows its own part."""
    texts = [" ".join(str(item).split()) for item in some]
    if all(len(text) <= MAX_LETTERS for text in texts):
        return texts
    ordered = sorted({" ".join(str(item).split()) for item in everything})
    return [
        text if len(text) <= MAX_LETTERS else _own_part(text, ordered, bisect_left(ordered, text))
        for text in texts
    ]


def _own_part(text: str, ordered: list[str], place: int) -> str:
    beside = ordered[max(place - 1, 0) : place] + ordered[place + 1 : place + 2]
    other = max(beside, key=lambda other: _n_shared(text, other), default="")
    n_first, n_last = _n_shared(text, other), _n_shared(text[::-1], other[::-1])
    start, end = 0, len(text)
    if n_first + n_last > len(text) / 2:
        start = min(n_first, len(text) - 1)
        end = max(len(text) - n_last, start + 1)
    while start and not _may_cut(text, start) and n_first - start < MAX_LETTERS // 2:
        start -= 1
    while end < len(text) and not _may_cut(text, end):
        end += 1
    end = min(end, start + MAX_LETTERS)
    while end < len(text) and end > start + 1 and unicodedata.category(text[end]).startswith("M"):
        end -= 1  # an accent or a vowel sign stays with its letter
    return "…" * (start > 0) + text[start:end].strip(" _") + "…" * (end < len(text))


def _n_shared(text: str, other: str) -> int:
    differences = (n for n, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(differences, min(len(text), len(other)))


def _may_cut(text: str, place: int) -> bool:
    """Between words, or anywhere in the scripts of East Asia. A number keeps the word before it."""
    before, after = text[place - 1], text[place]
    is_between = before in " _" or after in " _" or unicodedata.east_asian_width(after) == "W"
    return is_between and not text[place:].lstrip(" _")[:1].isdigit()
