"""Detecting an id that would reveal the value of a masked field."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any
from uuid import UUID

from stillframe._errors import InvalidInput
from stillframe._masking.digests import has_placeholder
from stillframe._masking.values import Hidden

# Anything shorter may equal an id, or be found within one, by chance.
_MIN_EQUAL_CHARACTERS = 4
_MIN_CONTAINED_CHARACTERS = 7
_NUMBERS = range(10 ** (_MIN_CONTAINED_CHARACTERS - 1), 10**100)
_RDF_LITERAL = re.compile(r'"([^"]*)"')
_PUNCTUATION = re.compile(r"[\W_]+")


class IdLeak(InvalidInput):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"A record's id repeats its masked field {path}, and would give it away."
            " Nothing was changed.",
            hint="Mask the field `id` as well.",
        )
        self.path = path


def require_no_id_leak(ids: Iterable[Any], hidden: Hidden) -> None:
    """Raise `IdLeak` if one of a masked record's `ids` repeats a value that is `hidden` in it."""
    shown = [(id, _normalised(id)) for id in _texts_in(list(ids))]
    for paths, value in hidden:
        for text in _texts_in(value):
            normalised = _normalised(text)
            is_repeated = any(_repeats(id, text) or _repeats(it, normalised) for id, it in shown)
            if is_repeated and not has_placeholder(text):
                raise IdLeak(min(paths))


def _normalised(text: str) -> str:
    """Remove letter case and punctuation, which often change when an id is made from a value."""
    return _PUNCTUATION.sub("", text.casefold())


def _repeats(id: str, text: str) -> bool:
    if len(text) >= _MIN_CONTAINED_CHARACTERS:
        return text in id
    return len(text) >= _MIN_EQUAL_CHARACTERS and text == id


def _texts_in(value: Any) -> Iterator[str]:
    if type(value) in (list, dict):
        for item in value.values() if type(value) is dict else value:
            yield from _texts_in(item)
    elif type(value) is str:
        literal = _RDF_LITERAL.match(value)
        yield literal[1] if literal else value
    elif type(value) in (UUID, date) or (type(value) is int and value in _NUMBERS):
        yield str(value)
