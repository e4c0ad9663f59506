"""Masking ids and record keys.

A masked key follows from the clear key alone. So relationships keep their ends, and keys can be
put in order without reading any value.
"""

import re
from contextlib import suppress
from typing import Any

from stillframe._errors import StillframeError
from stillframe._masking.digests import is_placeholder
from stillframe._masking.values import ValueMasker
from stillframe._records.file_records import FILES
from stillframe._records.keys import (
    RELATIONSHIPS,
    id_of,
    key_of,
    relationship_key,
    repeat_key,
    unescape_key_part,
)
from stillframe._records.record import STANDARD_COLLECTIONS

IRI_SCHEME = "masked:"
# The collection for a file's graph-level attributes. The format chooses its keys and nesting.
GRAPH = "graph"

# Where a record has no id, one is made from a plain hash of its content, which would confirm a
# guess at that content: for atoms, a database's nodes, RDF's blank nodes and GraphRAG's claims.
_CONTENT_HASH = re.compile(
    r"""(?<=^atom_) [0-9a-f]{24} $ | (?<=~) [0-9a-f]{12} \b
      | (?<=^_:b) [0-9a-f]{8,}+ (?=_) | (?<=[ ]\() [0-9a-f]{12,}+ (?=\)$)
    """,
    re.VERBOSE,
)
_ROW_NUMBER = re.compile("#[0-9]{1,12}")
_REPEAT = re.compile(r"(#.*)#([0-9]{1,18})", re.DOTALL)
_RELATIONSHIP = re.compile(
    r"""(?P<source> [^[]* ) [ ]-\[ (?P<type> [^]]* ) \]- (?P<arrow> >? ) [ ] (?P<target> [^[]* )
        (?: [ ]\[ (?P<discriminator> (?!\#\#) [^]]* ) \] )?
        (?: [ ]\[\#\# (?P<ordinal> [0-9]{1,18} ) \] )?
    """,
    re.VERBOSE,
)


class KeyMasker:
    """Masks ids whole if `hides_ids` is set. Otherwise it searches them for patterns."""

    def __init__(self, values: ValueMasker, *, hides_ids: bool, is_rdf: bool) -> None:
        self._values = values
        self._is_rdf = is_rdf
        self.hides_ids = hides_ids

    def id(self, id: Any) -> Any:
        values = self._values
        if type(id) is list:
            return [self.id(part) for part in id]
        if self.hides_ids and id is not None:
            return self.hidden_iri(id) if self._is_rdf and type(id) is str else values.whole(id)
        if type(id) is str:
            return _CONTENT_HASH.sub(lambda match: values.whole(match[0]), values.text(id))
        return values.value(id, values.nowhere, [])

    def hidden_iri(self, iri: str) -> str:
        scheme = "_:" if iri.startswith("_:") else IRI_SCHEME
        rest = iri.removeprefix(scheme)
        return scheme + (rest if is_placeholder(rest) else self._values.whole(iri))

    def type(self, name: str | None) -> str | None:
        values = self._values
        masked: str | None = values.value(name, values.top.child("type"), [])
        return masked

    def key(self, collection: str, key: str) -> str:
        """Return a masked key. Any text is accepted, since a custom collection may use any keys."""
        if not self.is_id(collection, key):
            return self._values.text(key)
        if collection != RELATIONSHIPS and not key.startswith("#"):
            return key_of(self.id(key))

        with suppress(ValueError, RecursionError, StillframeError):
            if collection == RELATIONSHIPS and (parts := _RELATIONSHIP.fullmatch(key)):
                return self._relationship_key(parts)
            if key_of(id := id_of(key)) == key:
                return key_of(self.id(id))
            if (repeat := _REPEAT.fullmatch(key)) and repeat_key(
                collection, key_of(id), int(repeat[2])
            ) == key:
                return repeat_key(collection, key_of(self.id(id)), int(repeat[2]))
        return str(self.id(key))

    def is_id(self, collection: str, key: str) -> bool:
        """Return whether a key comes from the user's data, and is no format's own or path."""
        return collection not in (GRAPH, FILES) and not self._is_row_number(collection, key)

    def _is_row_number(self, collection: str, key: str) -> bool:
        """Return whether a key only numbers a row of a format's collection, and may stay clear."""
        is_number = collection not in STANDARD_COLLECTIONS and _ROW_NUMBER.fullmatch(key)
        return bool(is_number) and not self._values.top.child("id").matched

    def _relationship_key(self, parts: re.Match[str]) -> str:
        source, target = (self._id_in(parts[end]) for end in ("source", "target"))
        directed = bool(parts["arrow"])
        if not directed and key_of(target) < key_of(source):
            source, target = target, source

        type = self.type(unescape_key_part(parts["type"])) if parts["type"] else None
        given = parts["discriminator"]
        discriminator = None if given is None else self._id_in(given)
        key = relationship_key(source, type, target, directed=directed, discriminator=discriminator)
        return repeat_key(RELATIONSHIPS, key, int(parts["ordinal"])) if parts["ordinal"] else key

    def _id_in(self, part: str) -> Any:
        return self.id(id_of(unescape_key_part(part)))


def end_keys(relationship_key: str) -> tuple[str, ...]:
    """Return the keys of the two entities that a relationship's key names."""
    parts = _RELATIONSHIP.fullmatch(relationship_key)
    return (unescape_key_part(parts["source"]), unescape_key_part(parts["target"])) if parts else ()
