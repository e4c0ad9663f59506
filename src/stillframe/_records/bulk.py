"""Building a state from records in any order, in bounded memory."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import groupby

from stillframe._errors import SnapshotCorrupted, SourceError
from stillframe._records.changes import INDEX_VALUE
from stillframe._records.keys import RELATIONSHIPS, escape, incoming_key, repeat_key
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record
from stillframe._records.roots import NO_EXTRAS, State, Tree
from stillframe._records.spill import Row, SpillList, SpillMap
from stillframe._records.stored import MAX_INLINE_BYTES, encode_record, to_stub
from stillframe._storage.blocks import Blocks
from stillframe._tree import read
from stillframe._tree.builder import build
from stillframe._values.encoding import encode

# Rows sort by their collection and key as one string, which is quicker than by two.
_JOINT = "\0"
_SIDE_RUN_BYTES = 24 * 1024 * 1024


@dataclass
class Built:
    state: State = field(default_factory=dict)
    incoming: bytes | None = None
    local_ids: dict[str, bytes] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def build_state(blocks: Blocks, records: Iterable[Record], previous: StateReader | None) -> Built:
    """Records that share a key are all kept, numbered in the order of their content.

    `previous` only supplies bases for patches, and may be damaged.
    """
    with ExitStack() as cleanup:
        return _Bulk(blocks, previous, cleanup).run(records)


class _Bulk:
    def __init__(self, blocks: Blocks, previous: StateReader | None, cleanup: ExitStack) -> None:
        self._blocks = blocks
        self._previous = previous
        self._cleanup = cleanup
        self._built = Built()
        self._has_relationships = False
        self._entity_keys = cleanup.enter_context(closing(SpillMap()))

    def run(self, records: Iterable[Record]) -> Built:
        rows = self._cleanup.enter_context(closing(SpillList(sort=True)))
        for collection, key, value, local_id in records:
            data = encode_record(collection, key, value)
            local = b"" if local_id is None else encode([local_id])
            rows.add((f"{collection}{_JOINT}{key}", data, local), len(key) + len(data) + len(local))

        numbered = self._numbered(rows)
        for collection, group in groupby(numbered, lambda row: row[0].partition(_JOINT)[0]):
            self._add_collection(collection, group)
        return self._built

    def _numbered(self, rows: SpillList) -> Iterator[Row]:
        """The rows in order, with repeats under keys of their own."""
        repeats = self._side_list()
        found: dict[str, tuple[int, str]] = {}
        last, ordinal = None, 1
        for place, data, local in rows:
            ordinal = ordinal + 1 if place == last else 1
            last = place
            if ordinal > 1:
                collection, _, key = place.partition(_JOINT)
                renamed = f"{collection}{_JOINT}{repeat_key(collection, key, ordinal)}"
                repeats.add((renamed, data, local), len(renamed) + len(data))
                count, example = found.get(collection, (0, key))
                found[collection] = (count + 1, example)
            elif not self._has_relationships:
                self._has_relationships = place.startswith(RELATIONSHIPS + _JOINT)

        for collection, (count, example) in found.items():
            self._built.warnings.append(
                f"Repeated {collection}: {count:,}, such as {example}. All are kept."
            )
        if not found:
            return iter(rows)

        firsts = (next(same) for _, same in groupby(rows, lambda row: row[0]))
        return heapq.merge(firsts, repeats)

    def _add_collection(self, collection: str, rows: Iterable[Row]) -> None:
        previous = self._previous
        old_root = previous.root(collection) if previous else None
        local_ids, index = self._side_list(), self._side_list()
        notes_entities = collection == ENTITIES and self._has_relationships
        skip = len(collection) + len(_JOINT)
        count = size_bytes = 0

        def entries() -> Iterator[tuple[str, bytes]]:
            nonlocal count, size_bytes
            last = None
            for place, data, local in rows:
                key = place[skip:]
                if key == last:
                    raise SourceError(f"Two {collection} would both have the key {key}.")
                last = key

                count += 1
                size_bytes += len(data) + (len(key) if key.isascii() else len(key.encode()))
                if local:
                    local_ids.add((key, self._stored(local, None, key)), len(key) + len(local))
                if notes_entities:
                    self._entity_keys[escape(key)] = 1
                elif collection == RELATIONSHIPS:
                    index.add((incoming_key(key), INDEX_VALUE), 2 * len(key))
                is_inline = len(data) <= MAX_INLINE_BYTES
                yield key, data if is_inline else self._stored(data, old_root, key)

        root = self._tree(entries(), old_root)
        self._built.state[collection] = Tree(root, count, size_bytes)

        old_extras = previous.extras if previous else NO_EXTRAS
        if ids_root := self._tree(local_ids, old_extras.local_ids.get(collection)):
            self._built.local_ids[collection] = ids_root
        if collection == RELATIONSHIPS:
            checked_index = self._noting_dangling(index)
            self._built.incoming = self._tree(checked_index, old_extras.incoming)
        local_ids.close()
        index.close()

    def _noting_dangling(self, index: Iterable[Row]) -> Iterator[Row]:
        count, example = 0, ""
        is_entity = self._entity_keys.get
        for row in index:
            target, _, key = row[0].partition(" [")
            if not (is_entity(target) and is_entity(key.partition(" -[")[0])):
                count, example = count + 1, example or key
            yield row

        if count:
            self._built.warnings.append(
                f"Relationships with an end that is not an entity: {count:,}, such as {example}."
                " All are kept."
            )

    def _stored(self, data: bytes, old_root: bytes | None, key: str) -> bytes:
        if len(data) <= MAX_INLINE_BYTES:
            return data

        previous = None
        with suppress(SnapshotCorrupted):
            previous = read.lookup(self._blocks, old_root, key)
        return to_stub(self._blocks, data, previous)

    def _tree(self, entries: Iterable[Row], old_root: bytes | None) -> bytes | None:
        def similar(level: int, key: str) -> bytes | None:
            try:
                return read.node_covering(self._blocks, old_root, level, key)
            except SnapshotCorrupted:
                return None

        return build(self._blocks, entries, similar=similar)

    def _side_list(self) -> SpillList:
        return self._cleanup.enter_context(closing(SpillList(sort=True, run_bytes=_SIDE_RUN_BYTES)))
