"""Cards, which show one change on a page: a title, and each field's old and new text.

Values are turned into text here, because JSON in a browser cannot tell 1 from 1.0.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from rapidfuzz.distance import Indel, Prefix

from stillframe._api.repository import Repository
from stillframe._operations.explain.diffs import Change
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ATOMS, CLAIMS, ENTITIES, labels_of
from stillframe._values.paths import child_path
from stillframe._values.tagged import to_tagged

_MAX_FIELDS = 200
_MAX_VALUE_CHARACTERS = 4000
_MAX_TITLE_CHARACTERS = 160
_CONTEXT_CHARACTERS = 200
_LINE_CHARACTERS = 50
_WORDS = re.compile(r"\w+|\W")
# The fields that a card's title shows, which its body leaves out.
_IN_TITLE = {ENTITIES: {"name", "type"}, RELATIONSHIPS: {"source", "target", "type", "directed"}}


Names = Callable[[str], str]


def names_at(repo: Repository, *refs: str | None) -> Names:
    """Return a function that gives an entity's name at the first REF that has it, or its key."""
    sides = [repo.at(ref).records for ref in refs if ref is not None]

    @cache
    def name_of(key: str) -> str:
        found = (entity for side in sides if (entity := side.get(ENTITIES, key)))
        return title_of(ENTITIES, key, next(found, {}))

    return name_of


def card_of(change: Change, names: Names = str) -> dict[str, Any]:
    """Return the card for a change.

    A field's `old` and `new` are lists of text that alternate between unchanged and changed runs,
    beginning with an unchanged one.
    """
    value = change.new or change.old or {}
    fields = _fields(change)
    return {
        "collection": change.collection,
        "key": change.key,
        "change": change.change,
        "title": title_of(change.collection, change.key, value, names),
        "kind": kind_of(change.collection, value),
        "fields": list(islice(fields, _MAX_FIELDS)),
        "has_more_fields": next(fields, None) is not None,
    }


def title_of(collection: str, key: str, value: dict[str, Any], names: Names = str) -> str:
    title = key
    if collection == ENTITIES:
        title = str(value.get("name") or key)
    elif collection == RELATIONSHIPS and "source" in value:
        arrow = "→" if value.get("directed", True) else "—"
        title = f"{names(key_of(value['source']))} {arrow} {names(key_of(value['target']))}"
    elif collection == CLAIMS and "subject" in value:
        what = value.get("object_entity", value.get("object"))
        title = (
            f"{names(key_of(value['subject']))} {value['predicate']} {_text(what, quoted=False)}"
        )
    elif collection == ATOMS and type(value.get("content")) is str:
        title = value["content"] or key
    return _clipped(title, _MAX_TITLE_CHARACTERS)


def kind_of(collection: str, value: dict[str, Any]) -> str:
    """Return the type or labels of an entity or relationship, as text."""
    if collection not in _IN_TITLE:
        return ""
    return _clipped(", ".join(map(str, labels_of(value))), _MAX_TITLE_CHARACTERS)


def mentions(change: Change, search: str) -> bool:
    """Return whether a record's key or its old or new value contains `search`, in any case."""
    wanted = search.casefold()
    texts = _texts([change.key, change.old or [], change.new or []])
    return any(wanted in text.casefold() for text in texts)


def _texts(value: Any) -> Iterator[str]:
    if type(value) is dict:
        value = [*value, *value.values()]
    if type(value) is list:
        for item in value:
            yield from _texts(item)
    else:
        yield value if type(value) is str else _text(value, quoted=False)


def _fields(change: Change) -> Iterator[dict[str, Any]]:
    for field in change.fields:
        yield _field(field.path, field.change, field.old, field.new)
    if change.change == "modified":
        return

    for name, value in (change.new or change.old or {}).items():
        if name == "properties" and type(value) is dict:
            for each, item in value.items():
                yield _field(child_path(name, each), change.change, item, item)
        elif name not in _IN_TITLE.get(change.collection, ()):
            yield _field(name, change.change, value, value)


def _field(path: str, kind: str, old: Any, new: Any) -> dict[str, Any]:
    before: list[str] | None = None
    after: list[str] | None = None
    if kind == "added":
        after = [_clipped(_whole_text(new), _MAX_VALUE_CHARACTERS)]
    elif kind == "removed":
        before = [_clipped(_whole_text(old), _MAX_VALUE_CHARACTERS)]
    else:
        quoted = not (_reads_plainly(old) and _reads_plainly(new))
        before, after = _runs(_text(old, quoted=quoted), _text(new, quoted=quoted))
    return {"path": _clipped(path, _MAX_TITLE_CHARACTERS), "old": before, "new": after}


def _runs(old: str, new: str) -> tuple[list[str], list[str]]:
    """Split two texts into runs of words that are alternately unchanged and changed.

    Long texts are cut to start shortly before their first difference, so that it is always shown.
    """
    if max(len(old), len(new)) > _MAX_VALUE_CHARACTERS:
        start = Prefix.similarity(old, new) - _CONTEXT_CHARACTERS
        if start > 0:
            old, new = f"…{old[start:]}", f"…{new[start:]}"

    old_words, new_words = (
        _WORDS.findall(_clipped(text, _MAX_VALUE_CHARACTERS)) for text in (old, new)
    )
    before, after = [""], [""]
    for step in Indel.opcodes(old_words, new_words):
        if (step.tag == "equal") != (len(before) % 2 == 1):
            before.append("")
            after.append("")
        before[-1] += "".join(old_words[step.src_start : step.src_end])
        after[-1] += "".join(new_words[step.dest_start : step.dest_end])
    return before, after


def _whole_text(value: Any) -> str:
    """Return an added or removed value as text. A long list of texts gets a line for each."""
    text = _text(value, quoted=False)
    if len(text) > _LINE_CHARACTERS and type(value) is list and all(map(_reads_plainly, value)):
        return "\n".join(f"• {item}" for item in value)
    return text


def _text(value: Any, *, quoted: bool) -> str:
    if type(value) is not str:
        return json.dumps(to_tagged(value), ensure_ascii=False)
    return value if _reads_plainly(value) and not quoted else repr(value)


def _reads_plainly(value: Any) -> bool:
    """Return whether a value is text with no invisible characters, and so needs no quotes."""
    if type(value) is not str or not value or value != value.strip():
        return False
    return value.replace("\n", "").isprintable()


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
