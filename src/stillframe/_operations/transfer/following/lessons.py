"""Working out what an erasure took, which is recorded nowhere, from a copy that still has it.

Each shared version is compared with its successor. That shows the records and the fields that
went, and the texts that gave way to markers. It is held in memory only.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stillframe._merge.groups import Place, group_of, members_of, place_of
from stillframe._merge.rules import MergeRules
from stillframe._operations.erase.histories import History
from stillframe._operations.erase.words import Words, is_telling_name, names_of, telling_values
from stillframe._operations.transfer.following.cut_texts import CutTexts
from stillframe._records.changes import StoredChange, changes_between
from stillframe._records.field_lookup import FieldPath, value_at
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, ENTITIES, Fields, Record
from stillframe._records.roots import OriginalFile
from stillframe._records.stored import load_value
from stillframe._sources import additions
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding
from stillframe._tree.chunks import read_bytes
from stillframe._values.encoding import encode

_EMPTY: tuple[Any, ...] = (None, "", [], {})
_MAX_COMPARED_FILE_BYTES = 64 * 1024 * 1024


@dataclass
class Lesson:
    """What went from one history.

    `records` and `fields` went from every version, whatever they held. Of others, only certain
    values are known to have gone: those of whole records, and those of fields with their paths.
    `unclear` records changed in a way that may not be repeated in full.
    """

    records: set[Place] = field(default_factory=set)
    fields: dict[Place, set[FieldPath]] = field(default_factory=dict)
    record_values: dict[Place, list[Fields]] = field(default_factory=dict)
    field_values: dict[Place, list[tuple[FieldPath, Any]]] = field(default_factory=dict)
    unclear: set[Place] = field(default_factory=set)

    def update(self, other: "Lesson") -> None:
        self.records |= other.records
        self.fields |= other.fields
        self.unclear |= other.unclear
        self.record_values |= other.record_values
        self.field_values |= other.field_values


class _Comparison(NamedTuple):
    """A state and its successor. `gone` has the keys that went, by collection."""

    old: StateReader
    new: StateReader
    rules: MergeRules
    gone: Mapping[str, set[str]]
    rekeyed: set[str]

    def may_be_a_side_effect(self, record: Record) -> bool:
        """Return whether a record, or a part, may have gone only because another one did."""
        if record.collection != ENTITIES:
            return False
        if self.rules.statements is None:
            is_bare = not any(record.value.values())
            return is_bare and self.rules.implies_entities(self.old.extras)
        spelling = self.rules.statements()
        objects = (it.object.partition(" ")[0] for it in spelling.statements(record) or ())
        return all(spelling.key_of(it) in self.gone.get(ENTITIES, ()) for it in objects)


class Learner:
    """`words` are names and values that went. `reads` has the new fingerprints of atoms."""

    def __init__(self, blocks: Blocks, shared: Mapping[Holding, Holding]) -> None:
        self.texts = CutTexts()
        self.words = Words()
        self.reads: dict[bytes, bytes | None] = {}
        self._blocks, self._shared = blocks, shared

    def learn(self, history: History) -> Lesson:
        lesson, seen = Lesson(), set[StoredChange]()
        for old, new in self._changed_states(history):
            changes = list(changes_between(old, new))
            unseen = [it for it in changes if it.old and it not in seen]
            seen.update(unseen)
            for _, _, before, after in unseen:
                if before and after:
                    self.texts.learn_in(*(load_value(self._blocks, it) for it in (before, after)))

            both = _Comparison(old, new, history.rules_of(old), *self._learn_keys(changes))
            for collection, key, _, _ in unseen:
                if collection == ATOMS and (read := old.fingerprint(key)):
                    self.reads[read] = new.fingerprint(self.texts.applied(key))
                self._learn_record(lesson, both, (collection, group_of(collection, key)))

        self._drop_false_lessons(lesson, history)
        return lesson

    def learn_from_files(self, holding: Holding) -> None:
        """Learn the texts that no record has, such as one in a comment."""
        old, new = (StateReader(self._blocks, it) for it in (holding, self._shared[holding]))
        if not (old.originals and new.originals):
            return
        files = {it.name: it for it in new.originals.files}
        for file in old.originals.files:
            twin = files.get(self.texts.applied(file.name))
            if twin and twin.root != file.root and file.size_bytes <= _MAX_COMPARED_FILE_BYTES:
                before, after = self._text_of(file), self._text_of(twin)
                lines, new_lines = set(before.splitlines()), set(after.splitlines())
                known = len(self.texts.found)
                self.texts.learn_among(lines - new_lines, new_lines - lines)
                # An erased record's name gives way to a marker too, but only in some places.
                self.texts.found[known:] = (
                    it for it in self.texts.found[known:] if not it.is_in(after)
                )

    def _text_of(self, file: OriginalFile) -> str:
        pieces = read_bytes(self._blocks, file.root, file.size_bytes)
        return b"".join(pieces).decode(errors="replace")

    def _changed_states(self, history: History) -> Iterator[tuple[StateReader, StateReader]]:
        """Yield each shared state in which something erased first appears, with its successor."""
        holdings = {id(state): holding for holding, state in history.states.items()}
        for step, changes in history.changes():
            holding = holdings[id(step.state)]
            if self._shared.get(holding, holding).state == holding.state:
                continue
            new = additions.completed(
                self._blocks, StateReader(self._blocks, self._shared[holding])
            )
            is_first = holdings.get(id(step.base)) not in self._shared
            if is_first or any(it.new and new.stored(*it[:2]) != it.new for it in changes):
                yield step.state, new

    def _learn_keys(self, changes: list[StoredChange]) -> tuple[dict[str, set[str]], set[str]]:
        """Learn the texts in keys. Return the keys that went, and where others came unexplained."""
        gone, added = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for collection, key, old, new in changes:
            if not (old and new):
                (gone if old else added)[collection].add(key)
        self.texts.learn_among(gone.keys() - added.keys(), added.keys() - gone.keys())
        for collection, keys in added.items():
            self.texts.learn_among(gone[collection], keys)

        applied = self.texts.applied
        explained = {(applied(name), applied(key)) for name in gone for key in gone[name]}
        return gone, {it for it in added if any((it, key) not in explained for key in added[it])}

    def _learn_record(self, lesson: Lesson, both: _Comparison, place: Place) -> None:
        before = [it.record for it in members_of(both.old, *place)]
        after = [it.record.value for it in members_of(both.new, *map(self.texts.applied, place))]
        if len(before) == len(after) == 1:
            self.texts.learn_in(before[0].value, after[0])
            self._learn_fields(lesson, both, before[0], after[0])
            return

        gone = [it for it in before if self.texts.in_value(it.value) not in after]
        if place[0] in both.rekeyed or len(gone) != len(before) - len(after):
            lesson.unclear.add(place)
            return

        for record in gone:
            self.words.update(telling_values(record.value))
            is_doubtful = not after and both.may_be_a_side_effect(record)
            # A bare entity goes by itself, along with the last link to it.
            if not is_doubtful or any(record.value.values()):
                lesson.record_values.setdefault(place, []).append(record.value)
            if is_doubtful:
                lesson.unclear.add(place)
            elif not after:
                lesson.records.add(place)
                self.words.update(filter(is_telling_name, names_of(record)))

    def _learn_fields(self, lesson: Lesson, both: _Comparison, old: Record, new: Fields) -> None:
        place = place_of(old)
        for path, before, after in _differences(self.texts.in_value(old.value), new, ()):
            if after not in _EMPTY:
                lesson.unclear.add(place)
                continue

            is_property = path[0] == "properties" and len(path) == 2
            part = old._replace(value={"properties": {path[-1]: before}})
            if is_property and both.may_be_a_side_effect(part):
                lesson.field_values.setdefault(place, []).append((path, before))
                lesson.unclear.add(place)
            else:
                lesson.fields.setdefault(place, set()).add(path)
                self.words.update(telling_values([before]))

    def _drop_false_lessons(self, lesson: Lesson, history: History) -> None:
        """Forget whatever seemed erased, but is still in some version.

        What was erased is in no version, so that went for another reason. A vector, for example,
        goes wherever the text that it was made from has changed.
        """
        for collection, key, value in self._surviving(history, {*lesson.records, *lesson.fields}):
            place = collection, group_of(collection, key)
            if place in lesson.records:
                lesson.records.remove(place)
                lesson.unclear.add(place)
            if paths := lesson.fields.get(place):
                paths -= {it for it in paths if value_at(value, it) not in _EMPTY}

    def _surviving(self, history: History, places: set[Place]) -> Iterable[tuple[str, str, Fields]]:
        holdings = {id(state): holding for holding, state in history.states.items()}
        for step, changes in history.changes() if places else ():
            if successor := self._shared.get(holdings[id(step.state)]):
                state = StateReader(self._blocks, successor)
                for collection, key, _, stored in changes:
                    if stored and (collection, group_of(collection, key)) in places:
                        value = state.get(collection, key)
                        yield from [(collection, key, value)] if value is not None else ()


def _differences(old: Any, new: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any, Any]]:
    """Yield each field of an old value that a new one lacks, as None, or has otherwise."""
    if len(path) == 1 and new is None and type(old) is dict:
        new = {}  # An atom leaves out a map of its own once that is empty.
    if type(old) is dict and type(new) is dict:
        for name, value in old.items():
            yield from _differences(value, new.get(name), (*path, name))
    elif encode([old]) != encode([new]):
        yield path, old, new
