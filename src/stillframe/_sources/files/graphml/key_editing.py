"""The keys of a document that is being spliced: which to use, which return, and which go."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from stillframe._sources.files.graphml.document import DeclaredKey, GraphmlDocument
from stillframe._sources.files.graphml.element_writer import ElementWriter
from stillframe._sources.files.in_place.fresh_ids import free_number
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.xml_text import escape, quote

_KEY_USE = rb"""key\s*=\s*["'](%b)["']"""
_find_used_ids = re.compile(_KEY_USE % rb"""[^"']*""").findall


class NewKey(NamedTuple):
    """A key to add: an earlier one of `document`, or one that the writer spelled as `markup`."""

    key: DeclaredKey
    document: GraphmlDocument | None
    markup: bytes = b""


class KeyChooser:
    """Finds the key for a value, and adds one if there is none. `retired` keys are about to go.

    `taken_ids` are the ids that returning keys had, but that other keys have now.
    """

    def __init__(self, document: GraphmlDocument, retired: Collection[DeclaredKey]) -> None:
        self._document = document
        self._keys = [key for key in document.keys if key not in retired]
        self._chosen: dict[tuple[str, str, str], DeclaredKey | None] = {}
        self.added: dict[str, NewKey] = {}
        self.taken_ids: set[str] = set()

    def for_earlier(self, key: DeclaredKey, document: GraphmlDocument, domain: str) -> str:
        """Return the id of the key that means what an earlier key meant."""
        found = self._find(domain, key.name, key.kind)
        return found.id if found else self._add(NewKey(key, document))

    def for_value(self, domain: str, name: str, kind: str) -> str:
        if found := self._find(domain, name, kind):
            return found.id

        writer = ElementWriter({}, {})
        declared = writer.key(domain, name, kind)
        declared["id"] = self._free_id(declared["id"])
        markup = "".join(f" {each}={quote(text)}" for each, text in declared.items())
        key = DeclaredKey(declared["id"], domain, name, kind, -1)
        return self._add(NewKey(key, None, f"<{self._document.prefix}key{markup}/>".encode()))

    def _find(self, domain: str, name: str, kind: str) -> DeclaredKey | None:
        if self._chosen.get((domain, name, kind)) is None:
            fitting = [key for key in self._keys if (key.name, key.kind) == (name, kind)]
            places = (key for place in (domain, "all") for key in fitting if key.domain == place)
            self._chosen[domain, name, kind] = next(places, None)
        return self._chosen[domain, name, kind]

    def _add(self, new: NewKey) -> str:
        for id, other in self.added.items():
            if other == new:
                return id

        id = self._free_id(new.key.id, new)
        if id != new.key.id:
            self.taken_ids.add(new.key.id)
        self.added[id] = new
        self._keys.append(new.key._replace(id=id))
        return id

    def _free_id(self, wanted: str, new: NewKey | None = None) -> str:
        """Return the wanted id if no key has it, or else a new one.

        Neo4j gives a node's key and an edge's the same id, so such a pair may return as it was.
        """
        rivals = [key for key in self._keys if key.id == wanted]
        pairs = [key[:4] for key in new.document.keys] if new and new.document else []
        if all(key[:4] in pairs for key in rivals) and wanted not in self.added:
            return wanted

        return free_number({key.id for key in self._keys}, "d{}".format)


def same_key(key: DeclaredKey, document: GraphmlDocument) -> DeclaredKey | None:
    """Return the key of another version that has the same domain, name and kind."""
    return next((other for other in document.keys if other[1:4] == key[1:4]), None)


def keys_out_of_use(document: GraphmlDocument, edits: Sequence[TextEdit]) -> Iterator[DeclaredKey]:
    """Yield the keys whose last uses are removed by these edits, which are in order."""
    data, starts = document.text.data, [edit.start for edit in edits]
    added = {id for edit in edits for id in _find_used_ids(edit.text)}
    replaced = {data[edit.start : edit.end] for edit in edits}
    removed = replaced | {id for text in replaced for id in _find_used_ids(text)}

    for key in document.keys:
        id = escape(key.id).encode()
        if id in removed and id not in added:
            uses = (found.start(1) for found in re.finditer(_KEY_USE % re.escape(id), data))
            if all(
                (at := bisect_right(starts, use) - 1) >= 0 and use < edits[at].end for use in uses
            ):
                yield key
