"""One workspace during a merge: its three states, and the changes that are to be made to ours."""

from collections.abc import Iterable
from typing import Any

from stillframe._merge.context import MergeContext
from stillframe._merge.lineages import States
from stillframe._merge.values import same
from stillframe._records.keys import key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields, Record, RecordChange
from stillframe._sources.files.lightrag.mentions import Mention, mentions_in
from stillframe._sources.files.lightrag.stores import CACHE, CHUNKS, SEPARATOR


def field_of(value: Any, name: str, default: Any = None) -> Any:
    """Return a property of a record that may be absent."""
    return value.get("properties", {}).get(name, default) if type(value) is dict else default


def parts_of(value: Any, name: str) -> list[str]:
    """Return the texts that a property lists, or joins with the separator."""
    joined = field_of(value, name)
    parts = joined.split(SEPARATOR) if type(joined) is str else joined
    return [it for it in parts if it and type(it) is str] if type(parts) is list else []


def with_fields(value: Fields, fields: Fields) -> Fields:
    return value | {"properties": value["properties"] | fields}


class PendingWorkspace:
    """One workspace, as the merge is to leave it. Collections are named without its prefix."""

    def __init__(self, context: MergeContext, states: States, prefix: str) -> None:
        self.context = context
        self.states = states
        self.prefix = prefix
        self.changes: dict[tuple[str, str], RecordChange] = {}
        self._mentions: dict[str, list[Mention]] = {}

    def held(self, state: StateReader, collection: str, key: str) -> Fields | None:
        return state.get(self.prefix + collection, key)

    def versions(self, collection: str, key: str) -> list[Fields | None]:
        """Return a record's values in the base, ours and theirs."""
        return [self.held(state, collection, key) for state in self.states]

    def get(self, collection: str, key: str) -> Fields | None:
        """Return the value that a record is to have."""
        if change := self.changes.get((collection, key)):
            return change.new.value if change.new else None
        return self.held(self.states.ours, collection, key)

    def set(self, collection: str, key: str, value: Fields | None, local_id: Any = None) -> None:
        name, ours = self.prefix + collection, self.states.ours
        present = ours.get(name, key)
        if same(present, value):
            self.changes.pop((collection, key), None)
            return

        own_id = ours.local_id(name, key)
        self.changes[collection, key] = RecordChange(
            None if present is None else Record(name, key, present, own_id),
            None if value is None else Record(name, key, value, local_id or own_id),
        )

    def changed(self, collection: str) -> list[str]:
        return [key for name, key in self.changes if name == collection]

    def removed(self, collection: str) -> list[str]:
        return [key for key in self.changed(collection) if self.get(collection, key) is None]

    def changed_by(self, side: StateReader, collection: str) -> list[str]:
        """Return the keys in which a side differs from the base."""
        changes = self.context.changes_in(self.states.base, side, self.prefix + collection)
        return [change.key for change in changes]

    def changed_by_either(self, collection: str) -> list[str]:
        _, ours, theirs = self.states
        return sorted({*self.changed_by(ours, collection), *self.changed_by(theirs, collection)})

    def concerned(self, collection: str) -> list[str]:
        """Return the keys that change, and without a selection all that their side changed."""
        theirs = () if self.context.selection else self.changed_by(self.states.theirs, collection)
        return sorted({*self.changed(collection), *theirs})

    def anywhere(self, collection: str, id: str) -> Fields | None:
        """Return a record from the first state that has it, ours first."""
        base, ours, theirs = self.states
        found = (self.held(state, collection, key_of(id)) for state in (ours, theirs, base))
        return next(filter(None, found), None)

    def is_taken_over(self, chunk: str) -> bool:
        """Return whether a chunk stays for a later document. In early releases, they share one."""
        base, ours, theirs = self.versions(CHUNKS, chunk)
        owners = [field_of(it, "full_doc_id") for it in (base, ours)]
        return bool(base and ours and not theirs and owners[0] != owners[1])

    def mentions(self, chunks: Iterable[str]) -> list[Mention]:
        """Return what some chunks said, as far as the cache has the replies."""
        found = []
        for chunk in chunks:
            if chunk not in self._mentions:
                keys = parts_of(self.anywhere(CHUNKS, chunk), "llm_cache_list")
                replies = (str(field_of(self.anywhere(CACHE, key), "return")) for key in keys)
                self._mentions[chunk] = [it for reply in replies for it in mentions_in(reply)]
            found += self._mentions[chunk]
        return found
