"""Changes to a state, held in memory until they are applied together."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import itemgetter
from typing import Any

from stillframe._errors import InvalidInput, LimitExceeded
from stillframe._records.changes import Tally, apply_changes
from stillframe._records.keys import (
    RELATIONSHIPS,
    incoming_key,
    incoming_prefix,
    outgoing_prefix,
)
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields
from stillframe._records.roots import Extras
from stillframe._records.stored import MAX_INLINE_BYTES, encode_record, to_stub
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding
from stillframe._values.encoding import decode, encode


class RecordEditor:
    """`Records` that can be written, and that show their own writes."""

    def __init__(self, base: StateReader) -> None:
        self._base = base
        self._pending: defaultdict[str, dict[str, bytes | None]] = defaultdict(dict)
        self._large: set[tuple[str, str]] = set()
        # The keys of pending relationships by `outgoing_prefix` and `incoming_prefix`. It is
        # built when first needed, so that a plain import does not pay for it.
        self._by_end: tuple[defaultdict[str, set[str]], defaultdict[str, set[str]]] | None = None
        self._is_open = True
        self._local_ids: defaultdict[str, dict[str, bytes | None]] = defaultdict(dict)
        self._extras: Extras | None = None

    def put(self, collection: str, key: str, value: Fields) -> None:
        """Add or replace a record. Changing the caller's value afterwards has no effect."""
        self.require_open()
        data = self._pending[collection][key] = encode_record(collection, key, value)
        if len(data) > MAX_INLINE_BYTES:
            self._large.add((collection, key))
        if self._by_end and collection == RELATIONSHIPS:
            self._index([key])

    @property
    def base(self) -> StateReader:
        """The state without the pending changes."""
        return self._base

    def put_local_id(self, collection: str, key: str, local_id: Any) -> None:
        """Keep a small value beside a record that is being put, outside the state's hash."""
        data = encode([local_id])
        if len(data) > MAX_INLINE_BYTES:
            raise LimitExceeded(f"A local id has at most {MAX_INLINE_BYTES:,} bytes.")
        self._local_ids[collection][key] = data

    def put_layout(self, format: str, layout: Fields) -> None:
        """Say which format's writer the local ids and `layout` are meant for."""
        self._extras = replace(self._base.extras, format=format, layout=layout)

    def delete(self, collection: str, key: str) -> bool:
        """Return whether the record was there."""
        self.require_open()
        existed = self.has(collection, key)
        if existed:
            self._pending[collection][key] = None
            self._local_ids[collection].pop(key, None)
        return existed

    def has(self, collection: str, key: str) -> bool:
        pending = self._pending[collection]
        return (pending[key] if key in pending else self._base.stored(collection, key)) is not None

    def get(self, collection: str, key: str) -> Fields | None:
        pending = self._pending[collection]
        if key not in pending:
            return self._base.get(collection, key)
        data = pending[key]
        return None if data is None else decode(data)

    def items(self, collection: str, *, start: str = "") -> Iterator[tuple[str, Fields]]:
        keys = [key for key in self._pending[collection] if key >= start]
        return self._overlaid(collection, self._base.items(collection, start=start), keys)

    def keys(self, collection: str, *, prefix: str = "") -> Iterator[str]:
        pending = {
            key: it for key, it in self._pending[collection].items() if key.startswith(prefix)
        }
        kept = (key for key in self._base.keys(collection, prefix=prefix) if key not in pending)
        return heapq.merge(kept, sorted(key for key, data in pending.items() if data))

    def outgoing(self, entity_key: str) -> Iterator[tuple[str, Fields]]:
        keys = self._ends()[0].get(outgoing_prefix(entity_key), ())
        return self._overlaid(RELATIONSHIPS, self._base.outgoing(entity_key), keys)

    def incoming(self, entity_key: str) -> Iterator[tuple[str, Fields]]:
        keys = self._ends()[1].get(incoming_prefix(entity_key), ())
        return self._overlaid(RELATIONSHIPS, self._base.incoming(entity_key), keys)

    def require_open(self) -> None:
        if not self._is_open:
            raise InvalidInput("The edit has ended.", hint="Write inside its `with` block.")

    def close(self) -> None:
        self._is_open = False

    def apply(self, blocks: Blocks) -> tuple[Holding, Tally]:
        for collection, key in self._large:
            pending = self._pending[collection]
            data = pending[key]
            if data and len(data) > MAX_INLINE_BYTES:
                pending[key] = to_stub(blocks, data, self._base.stored(collection, key))

        edits, self._pending = self._pending, defaultdict(dict)
        holding, tally = apply_changes(blocks, self._base, edits, self._local_ids, self._extras)
        self._base = StateReader(blocks, holding)
        return holding, tally

    def _overlaid(
        self, collection: str, base: Iterator[tuple[str, Fields]], pending_keys: Iterable[str]
    ) -> Iterator[tuple[str, Fields]]:
        """Yield the records as edited. One written meanwhile is neither repeated nor skipped."""
        own_keys = set(pending_keys)
        pending = self._pending[collection]
        candidates: Iterable[tuple[str, Fields | None]] = heapq.merge(
            (item for item in base if item[0] not in own_keys),
            ((key, None) for key in sorted(own_keys)),
            key=itemgetter(0),
        )
        for key, value in candidates:
            current = self.get(collection, key) if key in pending else value
            if current is not None:
                yield key, current

    def _ends(self) -> tuple[defaultdict[str, set[str]], defaultdict[str, set[str]]]:
        if self._by_end is None:
            self._by_end = defaultdict(set), defaultdict(set)
            self._index(self._pending[RELATIONSHIPS])
        return self._by_end

    def _index(self, keys: Iterable[str]) -> None:
        by_source, by_target = self._ends()
        for key in keys:
            by_source[key[: key.index("[") + 1]].add(key)
            by_target[incoming_key(key).removesuffix(key)].add(key)
