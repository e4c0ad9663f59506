"""Making changes to the records of a state, and numbering its repeats as a capture would."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stillframe._diff.fields import same_value
from stillframe._merge.groups import group_of, member_key, members_of
from stillframe._records.changes import apply_changes
from stillframe._records.reader import StateReader
from stillframe._records.record import Record, RecordChange
from stillframe._records.stored import MAX_INLINE_BYTES, encode_record, to_stub
from stillframe._storage.blocks import Blocks
from stillframe._values.encoding import encode

_Edits = defaultdict[str, dict[str, bytes | None]]
_Place = tuple[str, str]


class Rewritten(NamedTuple):
    """A new state. `moves` has each record that came, went, was edited or was renumbered."""

    state: StateReader
    moves: list[RecordChange]


class _Member(NamedTuple):
    """The first two fields put a group in order."""

    data: bytes
    local_data: bytes
    old: Record | None
    new: Record


def rewrite(blocks: Blocks, state: StateReader, changes: Iterable[RecordChange]) -> Rewritten:
    """Make changes whose old records are the state's, and whose new ones have their group's key."""
    leaving: defaultdict[_Place, set[str]] = defaultdict(set)
    arriving: defaultdict[_Place, list[_Member]] = defaultdict(list)
    moves = []
    for old, new in changes:
        if old:
            leaving[old.collection, group_of(old.collection, old.key)].add(old.key)
        if new:
            arriving[new.collection, new.key].append(_member(old, new))
        else:
            moves.append(RecordChange(old, None))

    edits: _Edits = defaultdict(dict)
    local_ids: _Edits = defaultdict(dict)
    for place in sorted(leaving.keys() | arriving.keys()):
        collection, group = place
        present = {it.key: it for it in members_of(state, collection, group)}
        gone = leaving.get(place, ())
        staying = [_member(it.record, it.record) for it in present.values() if it.key not in gone]

        members = sorted([*staying, *arriving.get(place, ())], key=lambda it: it[:2])
        edits[collection].update(dict.fromkeys(present))
        for ordinal, (data, local_data, old, new) in enumerate(members, 1):
            key = member_key(collection, group, ordinal)
            if old is new and old.key == key:
                del edits[collection][key]
                continue
            previous = present[key].content if key in present else None
            edits[collection][key] = _stored(blocks, data, previous)
            local_ids[collection][key] = _stored(blocks, local_data, None) or None
            moves.append(RecordChange(old, new._replace(key=key)))

    result = StateReader(blocks, apply_changes(blocks, state, edits, local_ids)[0])
    changed = {name for name in edits if result.root(name) != state.root(name)}
    return Rewritten(result, [it for it in moves if _collection_of(it) in changed])


class Trail:
    """What several rewritings of a state, one after another, have done to its records."""

    def __init__(self) -> None:
        self._by_place: dict[_Place, RecordChange] = {}
        self._removed: defaultdict[_Place, list[Record]] = defaultdict(list)

    def extend(self, moves: Iterable[RecordChange]) -> None:
        followed = [RecordChange(self._first_form(old), new) for old, new in moves]
        for old, new in followed:
            if new and not old and (gone := self._removed.get(_group_place(new))):
                # A record that an earlier step removed has come back.
                old = gone.pop() if len(gone) == 1 and gone[0].local_id == new.local_id else None
            if new:
                self._by_place[new[:2]] = RecordChange(old, new)
        for old, new in followed:
            if old and not new:
                self._removed[_group_place(old)].append(old)

    def changes(self) -> list[RecordChange]:
        """Return the changes from the first state to the last. A mere renumbering is none."""
        return sorted(self._changes(), key=lambda it: (it.new or it.old or ())[:2])

    def _changes(self) -> Iterator[RecordChange]:
        for records in self._removed.values():
            yield from (RecordChange(record, None) for record in records)
        for old, new in self._by_place.values():
            is_in_place = old and new and _group_place(old) == _group_place(new)
            if not (old and new and is_in_place and same_value(old.value, new.value)):
                yield RecordChange(old, new)

    def _first_form(self, record: Record | None) -> Record | None:
        earlier = self._by_place.pop(record[:2], None) if record else None
        return earlier.old if earlier else record


def _member(old: Record | None, new: Record) -> _Member:
    local_data = b"" if new.local_id is None else encode([new.local_id])
    return _Member(encode_record(*new[:3]), local_data, old, new)


def _stored(blocks: Blocks, data: bytes, previous: bytes | None) -> bytes:
    return data if len(data) <= MAX_INLINE_BYTES else to_stub(blocks, data, previous)


def _group_place(record: Record) -> _Place:
    return record.collection, group_of(record.collection, record.key)


def _collection_of(change: RecordChange) -> str:
    return next(it.collection for it in change if it)
