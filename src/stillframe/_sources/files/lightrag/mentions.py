"""What each chunk said about entities and relations, read from the model's cached replies.

LightRAG keeps a description or a keyword once, however many chunks gave it. Only these replies show
whether a chunk that stays gave it too.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

# The names of an entity or of a relation's two ends, as `comparable_text` gives them.
Subject = frozenset[str]

_split_rows = re.compile(r"\n|##|<\|COMPLETE\|>", re.IGNORECASE).split
_split_fields = re.compile(r"<\|#?\|?>").split
_EDGE_CHARACTERS = ' \t\r"'


class Mention(NamedTuple):
    """What a chunk said of a subject. `detail` is an entity's type, or a relation's keywords."""

    subject: Subject
    description: str
    detail: str
    weight: float = 1.0


def comparable_text(text: str) -> str:
    """Return a text without the case, quotes and spaces that LightRAG changes in a reply."""
    return "".join(filter(str.isalnum, text.casefold()))


def subject_of(*names: Any) -> Subject:
    return frozenset(comparable_text(str(name)) for name in names)


def mentions_in(reply: str) -> Iterator[Mention]:
    """Yield what an extraction's reply says: as JSON, or in delimited rows of any release."""
    if len(_split_fields(reply)) == 1:
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            yield from _in_json(json.loads(reply[reply.find("{") : reply.rfind("}") + 1]))
        return

    for row in map(str.strip, _split_rows(reply)):
        inside = row[1:-1] if row.startswith("(") and row.endswith(")") else row
        kind, *fields = (it.strip(_EDGE_CHARACTERS) for it in _split_fields(inside))
        match fields:
            case [name, type, description] if "entity" in kind:
                yield Mention(subject_of(name), description, type)
            case [source, target, keywords, description]:
                yield Mention(subject_of(source, target), description, keywords)
            case [source, target, description, keywords, strength]:
                weight = float(strength) if re.fullmatch(r"\d+(\.\d+)?", strength) else 1.0
                yield Mention(subject_of(source, target), description, keywords, weight)


def _in_json(reply: Any) -> Iterator[Mention]:
    for it in reply.get("entities", ()):
        yield Mention(subject_of(it.get("name")), str(it.get("description")), str(it.get("type")))
    for it in reply.get("relationships", ()):
        subject = subject_of(it.get("source"), it.get("target"))
        yield Mention(subject, str(it.get("description")), str(it.get("keywords", "")))
