"""The terms that returning JSON-LD needs in its context, and those that only removed text used."""

import json
import re
from typing import Any

from stillframe._sources.files.rdf.splice.counterparts import Counterparts
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.jsonld_context import JsonLdContext, strings_in
from stillframe._sources.files.rdf.splice.parts import Insertion, PartKind, TextPart

_DEFAULTS = ("@base", "@vocab", "@language", "@direction")
_prefixed_string = re.compile(rb'"(?:([^"\\:]++)(:(?!//)[^"\\]*+")|(?:[^"\\]|\\.)*+")')
_find_names = re.compile(rb'"([^"\\:]++)[":]').findall


class JsonLdTerms:
    """Keeps the top-level context of one document in step with the text that comes and goes."""

    def __init__(self, document: RdfDocument) -> None:
        self._document = document
        self._needed: dict[str, tuple[RdfDocument, TextPart]] = {}

    def respelled(
        self, text: bytes, source: RdfDocument, part: TextPart, new: JsonLdContext
    ) -> bytes | None:
        """Return the JSON of an earlier part so that it means the same in `new`, if it can be."""
        assert part.parent is not None
        old: JsonLdContext = part.parent.scope.context
        if any(old.entries.get(name) != new.entries.get(name) for name in _DEFAULTS):
            return None

        value = json.loads(text, parse_int=str)
        needed, renames = {}, {}
        for term in old.used_terms(value) | new.used_terms(value):
            if term in old.entries and old.entries[term] == new.entries.get(term, ()):
                continue
            if name := _present_prefix(term, value, part, old, new):
                renames[term.encode()] = name.encode()
            elif (entry := _entries(source).get(term)) and self._can_add(term, old, new):
                needed[term] = source, entry
            else:
                return None

        self._needed |= needed
        return _prefixed_string.sub(
            lambda it: b'"' + renames[it[1]] + it[2] if it[1] in renames else it[0], text
        )

    def update(self) -> None:
        """Add the terms that return, and remove those that came with removed text."""
        document, changes = self._document, self._document.changes
        if (context := _top_context(document)) is None:
            return

        for source, entry in self._needed.values():
            back = Counterparts(document, source)
            position = Counterparts(source, document).position_for(entry, context, back)
            text = source.data[entry.start : entry.end]
            changes.insert(context, position, Insertion(text, entry.start, entry))

        entries = _entries(document)
        gone = [*changes.removed, *changes.replaced]
        pending = sorted({it for part in gone for it in self._names_in(part)} & entries.keys())
        while pending:
            entry = entries[term := pending.pop()]
            if entry in changes.removed or term.startswith("@") or not _came(term, document):
                continue
            if not document.still_has(_use_of(term), besides=[entry]):
                changes.removed[entry] = None
                pending += sorted(self._names_in(entry) & entries.keys())

    def _names_in(self, part: TextPart) -> set[str]:
        return {name.decode() for name in _find_names(self._document.data, part.start, part.end)}

    def _can_add(self, term: str, old: JsonLdContext, new: JsonLdContext) -> bool:
        """Return whether a term can be added: it has no other name, and no text would use it."""
        if term in self._needed:
            return True
        if (
            term in new.entries
            or not (context := _top_context(self._document))
            or not context.inside[1]
        ):
            return False
        spelling = old.definition(term).get("@id")
        is_renamed = type(spelling) is str and new.terms_for(spelling)
        return not is_renamed and not re.search(_use_of(term), self._document.data)


def _present_prefix(
    prefix: str, value: Any, part: TextPart, old: JsonLdContext, new: JsonLdContext
) -> str | None:
    """Return the name that a prefix has now, if `value` uses it only to shorten its own IRIs."""
    strings = set(strings_in(value))
    definitions = strings_in([old.entries[term] for term in old.used_terms(value)])
    literals = (quad.object[1:] for quad in part.all_quads() if quad.object.startswith('"'))
    if prefix not in old.prefixes or {prefix, "@context"} & strings:
        return None
    if any(text.startswith(f"{prefix}:") for text in (*definitions, *literals)):
        return None
    return next(iter(new.terms_for(old.prefixes[prefix])), None)


def _use_of(term: str) -> bytes:
    return rb'%b(?:"|:(?!//))' % re.escape(json.dumps(term, ensure_ascii=False)[:-1].encode())


def _top_context(document: RdfDocument) -> TextPart | None:
    root = document.root
    parts = root.nested
    if not parts and len(root.children) == 1:
        parts = list(root.children[0].children)
    return next((it for it in parts if (it.kind, it.form) == (PartKind.FIXED, "@context")), None)


def _entries(document: RdfDocument) -> dict[str, TextPart]:
    context = _top_context(document)
    return {entry.form: entry for entry in context.children} if context else {}


def _came(term: str, present: RdfDocument) -> bool:
    def count_in(document: RdfDocument) -> int:
        # A version without one top-level context shows nothing either way.
        entries = _entries(document)
        return term in entries or not entries

    return present.earlier.came_with_change(count_in, present)
