"""The argument `only`: a choice of collections, namespaces and records."""

import json
from collections.abc import Iterable, Iterator, Sequence

from stillframe._errors import InvalidInput
from stillframe._records.changes import StoredChange, changes_in, collections_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, Fields
from stillframe._records.stored import load_value

_NAMESPACE = "namespace:"


class Scope:
    """Each part is `COLLECTION`, `COLLECTION:KEY`, `KEY` or `namespace:A/B`. No part means all.

    A namespace includes those below it, and matches whole segments only.
    """

    def __init__(self, parts: Sequence[str], old: StateReader, new: StateReader) -> None:
        self._old, self._new = old, new
        self.collections = collections_of(old, new)
        self._whole = set() if parts else set(self.collections)
        self._keys: dict[str, set[str]] = {}
        self._namespaces: list[list[str]] = []
        for part in parts:
            self._add(part)

    def is_whole(self, collection: str) -> bool:
        return collection in self._whole

    def changes(self, collection: str, *, start: str = "") -> Iterable[StoredChange]:
        old, new = self._old, self._new
        if collection in self._whole:
            return changes_in(old, new, collection, start=start)
        if self._has_namespaces(collection):
            return filter(self._includes, changes_in(old, new, collection, start=start))

        keys = sorted(key for key in self._keys.get(collection, ()) if key >= start)
        pairs = ((key, old.stored(collection, key), new.stored(collection, key)) for key in keys)
        return [StoredChange(collection, *pair) for pair in pairs if pair[1] != pair[2]]

    def old_keys(self, collection: str) -> Iterator[str]:
        """The keys of the old state's records that are in scope, in order."""
        if collection in self._whole:
            return self._old.keys(collection)

        chosen = self._keys.get(collection, set())
        if self._has_namespaces(collection):
            items = self._old.items(collection)
            return (key for key, value in items if key in chosen or self._in_namespace(value))
        return (key for key in sorted(chosen) if self._old.stored(collection, key))

    def _add(self, part: str) -> None:
        if part in self.collections:
            self._whole.add(part)
            return
        if part.startswith(_NAMESPACE):
            self._namespaces.append(_segments(part.removeprefix(_NAMESPACE)))
            return

        prefix, _, rest = part.partition(":")
        named = [(prefix, rest)] if prefix in self.collections else []
        candidates = named or [(collection, part) for collection in self.collections]
        found = [it for it in candidates if self._old.stored(*it) or self._new.stored(*it)]
        if not found:
            raise InvalidInput(
                f"{part!r} is not a collection or a record on either side.",
                hint="A scope is COLLECTION, COLLECTION:KEY, KEY or namespace:A/B.",
            )
        for collection, key in found:
            self._keys.setdefault(collection, set()).add(key)

    def _has_namespaces(self, collection: str) -> bool:
        return collection == ATOMS and bool(self._namespaces)

    def _includes(self, change: StoredChange) -> bool:
        if change.key in self._keys.get(change.collection, ()):
            return True
        sides = (side for side in (change.old, change.new) if side)
        return any(self._in_namespace(load_value(self._new.blocks, side)) for side in sides)

    def _in_namespace(self, atom: Fields) -> bool:
        namespace = atom.get("namespace", [])
        return any(namespace[: len(wanted)] == wanted for wanted in self._namespaces)


def _segments(text: str) -> list[str]:
    """`a/b`, or a JSON list where a segment holds a slash."""
    try:
        segments = json.loads(text) if text.startswith("[") else text.strip("/").split("/")
    except ValueError:
        segments = []

    if not segments or not all(isinstance(segment, str) and segment for segment in segments):
        raise InvalidInput(f'{text!r} is not a namespace such as users/ann or ["users", "ann"].')
    return list(segments)
