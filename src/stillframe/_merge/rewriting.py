"""Making changes to the records of a state, and numbering its repeats as a capture would."""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from stillframe._diff.fields import same_value
from stillframe._merge.groups import Aliases, Place, StoredRecord, member_key, members_of, place_of
from stillframe._records.changes import StoredChange, Tally, apply_changes
from stillframe._records.reader import StateReader
from stillframe._records.record import Record, RecordChange
from stillframe._records.stored import (
    encode_record,
    is_inline,
    load_value,
    stored_form,
)
from stillframe._storage.blocks import Blocks
from stillframe._values.encoding import decode, encode

_Edits = defaultdict[str, dict[str, bytes | None]]


class Rewritten(NamedTuple):
    """A new state, and the records that came, went or were edited, each under its own key.

    `renumbered` leads from the old place of each other record that has moved to its new key.
    `copies` are further edits, which were made without decoding them.
    """

    state: StateReader
    changes: list[RecordChange]
    renumbered: dict[Place, str]
    copies: list[StoredChange]
    tally: Tally


class _Member(NamedTuple):
    """One record of a group that is being rewritten.

    The first two fields put a group in order. `source` is a change, or a record that stays.
    """

    data: bytes
    local_data: bytes
    source: tuple[Record | None, Record] | StoredRecord


def rewrite(
    blocks: Blocks,
    state: StateReader,
    changes: Iterable[RecordChange],
    copies: Iterable[StoredChange] = (),
) -> Rewritten:
    """Make changes whose old records are the state's, and whose new ones have their group's key.

    `copies` give new stored values to other records, each of which is alone under its key.
    """
    changes = list(changes)
    copied = {it[:2]: it for it in copies}
    # A group that gains a member is put in order anew, which takes the values of all.
    joined = [copied.pop(new[:2]) for _, new in changes if new and new[:2] in copied]
    changes = [*(_decoded(state, it) for it in joined), *changes]

    leaving: set[Place] = set()
    groups: defaultdict[Place, list[_Member]] = defaultdict(list)
    made = []
    for old, new in changes:
        if old:
            leaving.add(old[:2])
            groups.setdefault(place_of(old), [])
        if new:
            local_data = b"" if new.local_id is None else encode([new.local_id])
            groups[new[:2]].append(_Member(encode_record(*new[:3]), local_data, (old, new)))
        else:
            made.append(RecordChange(old, None))

    edits: _Edits = defaultdict(dict)
    local_ids: _Edits = defaultdict(dict)
    renumbered = {}
    for (collection, group), members in groups.items():
        present = {it.key: it for it in members_of(state, collection, group)}
        members += (_staying(it) for it in present.values() if (collection, it.key) not in leaving)
        members.sort(key=itemgetter(0, 1))

        edits[collection].update(dict.fromkeys(present))
        for ordinal, (data, local_data, source) in enumerate(members, 1):
            key = member_key(collection, group, ordinal)
            if not isinstance(source, StoredRecord):
                made.append(RecordChange(source[0], source[1]._replace(key=key)))
            elif source.key != key:
                renumbered[collection, source.key] = key
            else:
                del edits[collection][key]
                continue

            previous = present[key].content if key in present else None
            edits[collection][key] = stored_form(blocks, data, previous)
            local_ids[collection][key] = stored_form(blocks, local_data) or None

    for collection, key, _, stored in copied.values():
        edits[collection][key] = stored

    holding, tally = apply_changes(blocks, state, edits, local_ids)
    result = StateReader(blocks, holding)
    changed = {name for name in edits if result.root(name) != state.root(name)}
    return Rewritten(
        result,
        [change for change in made if _collection_of(change) in changed],
        {place: key for place, key in renumbered.items() if place[0] in changed},
        list(copied.values()),
        tally,
    )


def former_keys(*rewritings: Rewritten) -> Aliases:
    """Return the keys that each record had before some rewritings, by its new place."""
    aliases: defaultdict[Place, set[str]] = defaultdict(set)
    for rewritten in rewritings:
        for old, new in rewritten.changes:
            if old and new:
                aliases[new[:2]].add(old.key)
    return aliases


class Trail:
    """What several rewritings of a state, one after another, have done to its records."""

    def __init__(self) -> None:
        # By its place now: each changed record, and the first key of each that has only moved.
        self._changed: dict[Place, tuple[Record | None, Record]] = {}
        self._first_keys: dict[Place, str] = {}
        self._removed: defaultdict[Place, list[Record]] = defaultdict(list)

    def extend(self, rewritten: Rewritten) -> None:
        changes = [*rewritten.changes, *(_decoded(rewritten.state, it) for it in rewritten.copies)]
        followed = [(self._first_form(old), new) for old, new in changes]
        moved = [
            (place, key, self._changed.pop(place, None), self._first_keys.pop(place, place[1]))
            for place, key in rewritten.renumbered.items()
        ]
        for (collection, _), key, earlier, first_key in moved:
            if earlier:
                self._changed[collection, key] = earlier[0], earlier[1]._replace(key=key)
            else:
                self._first_keys[collection, key] = first_key

        for old, new in followed:
            if new:
                self._changed[new[:2]] = old or self._removed_earlier(new), new
        for old, new in followed:
            if old and not new:
                self._removed[place_of(old)].append(old)

    def changes(self) -> list[RecordChange]:
        """Return the changes from the first state to the last. A mere renumbering is none."""
        changes = [RecordChange(it, None) for records in self._removed.values() for it in records]
        for old, new in self._changed.values():
            is_in_place = old is not None and place_of(old) == place_of(new)
            if not (old and is_in_place and same_value(old.value, new.value)):
                changes.append(RecordChange(old, new))
        return sorted(changes, key=lambda it: (it.new or it.old or ())[:2])

    def _first_form(self, record: Record | None) -> Record | None:
        if record is None:
            return None
        if earlier := self._changed.pop(record[:2], None):
            return earlier[0]
        first_key = self._first_keys.pop(record[:2], None)
        return record if first_key is None else record._replace(key=first_key)

    def _removed_earlier(self, record: Record) -> Record | None:
        """Return the first form of a record that an earlier step removed, and that has returned."""
        gone = self._removed.get(place_of(record), [])
        return gone.pop() if len(gone) == 1 and gone[0].local_id == record.local_id else None


def _decoded(state: StateReader, copy: StoredChange) -> RecordChange:
    """Return a copy as records. Its local id is the same in the states before and after it."""
    collection, key, old, new = copy
    assert old
    assert new
    local_id = state.local_id(collection, key)
    return RecordChange(*(Record(collection, key, decode(it), local_id) for it in (old, new)))


def _staying(record: StoredRecord) -> _Member:
    """Return a record that stays, as a member of its group.

    A large value is stored as a stub, but takes its place in a group by its whole content.
    """
    stored = (record.content, record.stored_local_id())
    data, local_data = (
        it if not it or is_inline(it) else encode(load_value(record.state.blocks, it))
        for it in stored
    )
    return _Member(data, local_data, record)


def _collection_of(change: RecordChange) -> str:
    return next(it.collection for it in change if it)
