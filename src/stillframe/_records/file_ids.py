"""Giving the records of a state that was captured with `key=` the ids that its file has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import count
from typing import Any

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._records.rekey import with_ids
from stillframe._records.spill import SpillMap
from stillframe._values.encoding import encode


def under_file_ids(
    changes: Sequence[RecordChange],
    present: StateReader,
    wanted: StateReader,
    earlier: StateReader | None = None,
) -> tuple[list[RecordChange], dict[str, Any]]:
    """Return the changes as the file sees them, and the ids in them that `earlier` had otherwise.

    There, an entity whose key field changes is one edited record, and its relationships stay. An
    entity that returns gets an id of its own if another has taken the one that it had.
    """
    ids = _FileIdTable(changes, present, wanted)
    translated = (
        RecordChange(old and ids.translated(old, present), new and ids.translated(new, wanted))
        for old, new in changes
    )
    in_file = [it for it in _paired(translated) if _content(it.old) != _content(it.new)]

    former_ids: dict[str, Any] = {}
    if earlier is None or earlier.extras.key != present.extras.key:
        return in_file, former_ids
    for id in (id for _, new in changes if new for id in _entity_ids(new)):
        now, then = key_of(ids.file_id(id, wanted)), earlier.local_id(ENTITIES, key_of(id))
        if then and key_of(then[0]) != now:
            former_ids[now] = then[0]
    return in_file, former_ids


def _entity_ids(record: Record) -> list[Any]:
    if record.collection == RELATIONSHIPS:
        return [record.value["source"], record.value["target"]]
    return [id_of(record.key)] if record.collection == ENTITIES else []


class _FileIdTable:
    def __init__(
        self, changes: Sequence[RecordChange], present: StateReader, wanted: StateReader
    ) -> None:
        self._present = present
        self._field_count = len(present.extras.key)
        self._numbers = count(present.counts.get(ENTITIES, 0))
        entities = [
            it for it in changes if (side := it.old or it.new) and side.collection == ENTITIES
        ]
        self._leaving = {old.key for old, new in entities if old and not new}

        # The file's ids of the wanted state's entities that are among the changes.
        self._chosen: dict[str, Any] = {}
        for old, new in entities:
            if old and new:
                self._chosen[new.key] = self.file_id(id_of(old.key), present)
            elif new:
                self._chosen[new.key] = self._free_id(new)

    def translated(self, record: Record, state: StateReader) -> Record:
        if record.collection != ENTITIES:
            return with_ids(record, lambda id: self.file_id(id, state))
        key = key_of(self.file_id(id_of(record.key), state))
        return record._replace(key=key, local_id=record.local_id[1] if record.local_id else None)

    def file_id(self, id: Any, state: StateReader) -> Any:
        key = key_of(id)
        if state is not self._present and key in self._chosen:
            return self._chosen[key]
        if local_id := self._present.local_id(ENTITIES, key):
            return local_id[0]
        return _loose_end_id(id, self._field_count)

    def _free_id(self, entity: Record) -> Any:
        id, attempt = entity.local_id[0] if entity.local_id else None, entity.key
        # Where nodes are numbered, other programs may read nothing but a number.
        kind = type(id)
        while kind in (int, str) and str(id).isdecimal() and key_of(id) in self._taken:
            id = kind(next(self._numbers))
        while id is None or key_of(id) in self._taken:
            id, attempt = attempt, attempt + "_"
        self._taken.add(key_of(id))
        return id

    @cached_property
    def _taken(self) -> set[str]:
        staying = (it for it in self._present.records(ENTITIES) if it.key not in self._leaving)
        return {key_of(it.local_id[0]) for it in staying if it.local_id}


def _paired(changes: Iterable[RecordChange]) -> list[RecordChange]:
    """Join a record that goes with one that comes under the same key: the most alike first."""
    paired, going, coming = [], [], []
    for old, new in changes:
        if old and new:
            paired.append(RecordChange(old, new))
        elif old:
            going.append(old)
        elif new:
            coming.append(new)

    for likeness in (_content_and_id, _content, _identity):
        waiting = defaultdict(list)
        for old in going:
            waiting[likeness(old)].append(old)

        unmatched = []
        for new in coming:
            if partners := waiting.get(likeness(new)):
                paired.append(RecordChange(partners.pop(), new))
            else:
                unmatched.append(new)
        going, coming = [old for olds in waiting.values() for old in olds], unmatched
    return [
        *paired,
        *(RecordChange(it, None) for it in going),
        *(RecordChange(None, it) for it in coming),
    ]


def _content(record: Record | None) -> bytes | None:
    return record and encode([record.collection, record.key, record.value])


def _content_and_id(record: Record) -> bytes | None:
    return encode(list(record))


def _identity(record: Record) -> bytes | None:
    return encode([record.collection, record.key, record.local_id])


class FileIds:
    """The records of a rekeyed state, under the ids that its file had.

    After a merge, two entities may have had one id. The later one then goes by its key.
    """

    def __init__(self, reader: StateReader) -> None:
        self._reader = reader
        self._field_count = len(reader.extras.key)
        self._file_keys = SpillMap()
        with closing(SpillMap()) as used:
            for _, key, _, local_id in reader.records(ENTITIES):
                file_key = key_of(local_id[0]) if local_id else None
                attempt = key
                while file_key is None or used.get(file_key):
                    file_key, attempt = key_of(attempt), attempt + "_"
                used[file_key] = 1
                self._file_keys[key] = file_key

    def records(self, collection: str) -> Iterator[Record]:
        for record in self._reader.records(collection):
            if collection == ENTITIES:
                local_id = record.local_id[1] if record.local_id else None
                yield record._replace(key=self._file_keys.get(record.key), local_id=local_id)
            else:
                yield with_ids(record, self._file_id)

    def close(self) -> None:
        self._file_keys.close()

    def _file_id(self, id: Any) -> Any:
        file_key = self._file_keys.get(key_of(id))
        if file_key is not None:
            return id_of(file_key)
        return _loose_end_id(id, self._field_count)


def _loose_end_id(id: Any, field_count: int) -> Any:
    """Return the file's id for an end that is no entity. It follows the key's fields in a list."""
    return id[-1] if type(id) is list and len(id) > field_count else id
