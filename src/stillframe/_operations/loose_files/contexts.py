"""Bringing over the terms that theirs changed in a JSON-LD `@context`, which are in no record.

A term can change what the records mean, so the caller must read the result back.
"""

from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._operations.loose_files.texts import ThreeSides
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.json_editing import JsonEditor, JsonStyle
from stillframe._sources.files.syntax.json_spans import JsonSpan
from stillframe._sources.files.syntax.source_text import edited


def lacking_terms(text: bytes, sides: ThreeSides[bytes]) -> dict[str, Any]:
    """Return the terms that theirs changed and that a merged text has otherwise.

    A term that theirs removed has the value `ABSENT`.
    """
    base, theirs, present = map(_terms, (sides.base, sides.theirs, text))
    wanted = {name: theirs.get(name, ABSENT) for name in theirs | base}
    return {
        name: value
        for name, value in wanted.items()
        if value not in (base.get(name, ABSENT), present.get(name, ABSENT))
    }


def with_terms(text: bytes, terms: dict[str, Any], sides: ThreeSides[bytes]) -> bytes:
    """Return a text with some of their terms, leaving alone any that ours has changed too."""
    context = _context(text)
    if context is None:
        return text

    base, present = _terms(sides.base), context.value
    free = {it: terms[it] for it in terms if present.get(it, ABSENT) == base.get(it, ABSENT)}
    edits = JsonEditor().member_edits(context, free, _context(sides.theirs), JsonStyle())
    return edited(text, edits)


def _terms(text: bytes) -> dict[str, Any]:
    context = _context(text)
    return context.value if context else {}


def _context(text: bytes) -> JsonSpan | None:
    """Return the object in which the document defines its terms; of several, the last."""
    with suppress(CannotSplice, ValueError):
        start = len(BOM_UTF8) if text.startswith(BOM_UTF8) else 0
        if context := JsonSpan.at(text, start).get("@context"):
            return next((it for it in (context, *reversed(context.items)) if it.is_object), None)
    return None
