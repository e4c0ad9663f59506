"""Where two texts differ. They are compared whole, and only then cut to fit."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from stillframe._diff.align import align

# Scripts that put no space between words, such as Chinese, Japanese and Thai, and also Korean.
_BY_CHARACTER = "\u0e00-\u0eff\u1100-\u11ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_BY_CHARACTER += "\U00020000-\U0003ffff"
# A run of letters that is longer than any word, such as encoded data, is compared in pieces.
words_in = re.compile(rf"[^\W{_BY_CHARACTER}]{{1,64}}|\s+|.", re.DOTALL).findall


class Replacement(NamedTuple):
    """A stretch of the old text, and the stretch of the new text that replaced it."""

    old: slice
    new: slice

    @property
    def characters(self) -> int:
        return sum(it.stop - it.start for it in self)


def places_of_difference(old: str, new: str, *, min_gap: int = 1) -> list[Replacement]:
    """Return where the words differ, in order. Places nearer than `min_gap` characters are one."""
    places: list[Replacement] = []
    for place in _places(old, new):
        if places and place.old.start - places[-1].old.stop < min_gap:
            last = places.pop()
            place = Replacement(*(slice(a.start, b.stop) for a, b in zip(last, place, strict=True)))
        places.append(place)
    return places


def largest(places: list[Replacement], count: int) -> list[Replacement]:
    """Return the places in which most has changed, still in order."""
    chosen = sorted(places, key=lambda it: -it.characters)[:count]
    return sorted(chosen, key=lambda it: it.old.start)


def without_middle(text: str, limit: int) -> str:
    """Cut a text to about `limit` characters. Its end stays, since that is where text is added."""
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2) :]}"


def _places(old: str, new: str) -> Iterator[Replacement]:
    before, after = words_in(old), words_in(new)
    pairs = (
        ("" if a is None else before[a], "" if b is None else after[b])
        for a, b in align(before, after, lambda a, b: 0)
    )
    old_at = new_at = 0
    for is_same, run in groupby(pairs, lambda pair: pair[0] == pair[1]):
        old_size, new_size = (sum(map(len, words)) for words in zip(*run, strict=True))
        if not is_same:
            yield Replacement(slice(old_at, old_at + old_size), slice(new_at, new_at + new_size))
        old_at, new_at = old_at + old_size, new_at + new_size
