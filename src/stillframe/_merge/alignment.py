"""The changes between two states, with each record paired with what it truly became.

Repeated records are numbered, and blank nodes labelled, by their content. Comparing two states key
by key would therefore pair strangers. Diff, history and merge all go by this alignment instead.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, takewhile
from operator import attrgetter
from typing import NamedTuple

from stillframe._diff.fields import same_value
from stillframe._merge.blank_nodes.pairs import BlankPairs
from stillframe._merge.groups import (
    StoredRecord,
    group_of,
    member_key,
    members_of,
    place_in_group,
    repeats_prefix,
)
from stillframe._merge.matching import match
from stillframe._merge.rules import DEFAULT_RULES, MergeRules
from stillframe._merge.tool_ids import ToolIds
from stillframe._records.changes import ADDED, MODIFIED, REMOVED
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._records.stored import load_value
from stillframe._tree.compare import Difference
from stillframe._values.encoding import encode

# What the keys of repeats start with, where the id is text. They lie far from the first member.
_TEXT_REPEATS = '#"'
# Put after a group's key, these sort just behind the last of the repeats that follow it.
_AFTER_RELATIONSHIP_REPEATS = " [#$"
_AFTER_OTHER_REPEATS = "$"

_key = attrgetter("key")


class AlignedChange(NamedTuple):
    """One record that came, went or was edited. Its values are stored ones, as in `StoredChange`.

    `key` is unique among a collection's changes, and puts them in order. It is `new_key`, or else
    `old_key`. Only if a removed repeat's key is another change's does it get a free number.
    """

    collection: str
    key: str
    old: bytes | None
    new: bytes | None
    old_key: str | None
    new_key: str | None

    @property
    def kind(self) -> int:
        return ADDED if self.old is None else REMOVED if self.new is None else MODIFIED


def aligned_changes(
    old: StateReader,
    new: StateReader,
    collection: str,
    rules: MergeRules = DEFAULT_RULES,
    *,
    start: str = "",
    pairs_blank_nodes: bool = False,
) -> Iterator[AlignedChange]:
    """Yield a collection's changes in key order, from the key `start` on.

    A record that was merely renumbered has not changed. An edited blank node is one removed and
    one added, unless `pairs_blank_nodes`, which reads all changes before it yields the first.
    Old values then have the new labels, and a record that was merely relabelled has not changed.
    `new.blocks` must be able to read both states.
    """
    if old.root(collection) == new.root(collection):
        return iter(())
    if not (pairs_blank_nodes and rules.statements):
        return _Aligner(old, new, collection).changes(start)

    blanks = BlankPairs(old, new, rules.statements())
    changes = _with_blanks_paired(_Aligner(old, new, collection).changes(""), blanks, old)
    return (change for change in changes if change.key >= start)


def changes_in_group(
    old: StateReader, new: StateReader, collection: str, group: str
) -> list[AlignedChange]:
    """Return those of the aligned changes that are to the records of one group."""
    aligner = _Aligner(old, new, collection)
    return aligner.aligned(group, aligner.differences_of(group))


def follow(
    state: StateReader,
    other: StateReader,
    collection: str,
    key: str,
    rules: MergeRules = DEFAULT_RULES,
) -> str | None:
    """Return the key in `other` of the record that has `key` in `state`, or None if it has none.

    Either state may be the older one. If `state` has no such record, this returns None too.
    """
    if not state.stored(collection, key):
        return None
    if state.root(collection) == other.root(collection):
        return key

    if rules.statements and not other.stored(collection, key):
        blanks = BlankPairs(state, other, rules.statements())
        moved = blanks.relabelled(Record(collection, key, state.get(collection, key) or {}))
        return moved.key if other.stored(collection, moved.key) else None

    aligner = _Aligner(state, other, collection)
    group = group_of(collection, key)
    for before, after in aligner.pairs(group, aligner.differences_of(group)):
        if before and before.key == key:
            return after.key if after else None
    return key


def _with_blanks_paired(
    changes: Iterable[AlignedChange], blanks: BlankPairs, old: StateReader
) -> list[AlignedChange]:
    """Join the removal and the addition of each edited blank node into one change.

    Each old value is given the new labels, so that only true edits show between the two.
    """
    by_key = {change.key: change for change in changes}
    paired: dict[str, AlignedChange] = {}
    for change in by_key.values():
        if change.old:
            value = load_value(old.blocks, change.old)
            _, key, value, _ = blanks.relabelled(Record(change.collection, change.key, value))
            later = by_key.get(key)
            if later and later.new:
                new_value = load_value(old.blocks, later.new)
                before = later.new if same_value(value, new_value) else encode(value)
                paired[key] = later._replace(old=before, old_key=change.key)

    gone = {change.old_key for change in paired.values()}
    others = [it for key, it in by_key.items() if key not in paired and key not in gone]
    return sorted([*others, *(it for it in paired.values() if it.old != it.new)], key=_key)


class _Aligner:
    """Pairs the records of one collection in two states, a group at a time."""

    def __init__(self, old: StateReader, new: StateReader, collection: str) -> None:
        self._old, self._new = old, new
        self._collection = collection
        self._ids: ToolIds | None = None

    def changes(self, start: str) -> Iterator[AlignedChange]:
        early = self._groups_to_align_first(start)
        differences = self._differences(start)
        if not early:
            yield from self._in_runs(differences)
            return

        others = (it for it in differences if group_of(self._collection, it[0]) not in early)
        aligned = (it for group, found in early.items() for it in self.aligned(group, found))
        first = sorted((it for it in aligned if it.key >= start), key=_key)
        yield from heapq.merge(first, self._in_runs(others), key=_key)

    def differences_of(self, group: str) -> list[Difference]:
        """Return the differing keys of one group."""
        repeats = self._with_prefix(repeats_prefix(self._collection, group))
        own = [it for it in repeats if it[0] != group == group_of(self._collection, it[0])]
        return [*self._difference_at(group), *own]

    def pairs(
        self, group: str, differences: list[Difference]
    ) -> Iterator[tuple[StoredRecord | None, StoredRecord | None]]:
        """Pair the members of a group. Those that kept their key and value may be left out."""
        old, new, collection = self._old, self._new, self._collection
        if self._ids is None:
            self._ids = ToolIds(old, new, collection)

        if self._ids:
            # Equal members differ in their ids, so any of them may be the one that changed.
            before, after = (members_of(state, collection, group) for state in (old, new))
        else:
            before = [StoredRecord(old, collection, key, it) for key, it, _ in differences if it]
            after = [StoredRecord(new, collection, key, it) for key, _, it in differences if it]

        is_plain = len(before) == len(after) == 1
        partners = {0: 0} if is_plain else match(before, after, self._ids or None).partners
        for index, member in enumerate(before):
            yield member, after[partners[index]] if index in partners else None
        taken = set(partners.values())
        yield from ((None, member) for index, member in enumerate(after) if index not in taken)

    def _groups_to_align_first(self, start: str) -> dict[str, list[Difference]]:
        """Return the groups with changed repeats that one pass from `start` would not see whole."""
        collection = self._collection
        groups: defaultdict[str, list[Difference]] = defaultdict(list)
        if collection != RELATIONSHIPS:
            for difference in self._with_prefix(_TEXT_REPEATS):
                if (group := group_of(collection, difference[0])) != difference[0]:
                    groups[group].append(difference)
            for group, differences in groups.items():
                differences[:0] = self._difference_at(group)

        for end in range(1, len(start)):
            group = start[:end]
            is_key = "]-" in group[:-1] if collection == RELATIONSHIPS else group[0] == "#"
            if is_key and start < self._end_of(group) and group not in groups:
                differences = self.differences_of(group)
                if any(key != group for key, _, _ in differences):
                    groups[group] = differences
        return groups

    def _in_runs(self, differences: Iterable[Difference]) -> Iterator[AlignedChange]:
        """Hold each difference back until it is known that no repeat of it follows."""
        run: list[Difference] = []
        end = ""
        for difference in differences:
            key = difference[0]
            if run and key >= end:
                yield from self._run(run)
                run = []
            end = max(end, self._end_of(group_of(self._collection, key)))
            run.append(difference)
        yield from self._run(run)

    def _run(self, run: list[Difference]) -> list[AlignedChange]:
        if len(run) == 1 and not run[0][0].endswith("]") and not run[0][0].startswith("#"):
            return [self._by_key(*run[0])]

        groups: defaultdict[str, list[Difference]] = defaultdict(list)
        for difference in run:
            groups[group_of(self._collection, difference[0])].append(difference)
        changes = (it for group, found in groups.items() for it in self.aligned(group, found))
        return sorted(changes, key=_key)

    def aligned(self, group: str, differences: list[Difference]) -> list[AlignedChange]:
        """Return the true changes that one group's differing keys stand for."""
        collection = self._collection
        if len(differences) == 1 and differences[0][0] == group:
            return [self._by_key(*differences[0])]

        changes, removed = [], []
        for old, new in self.pairs(group, differences):
            if new is None:
                removed += [old] if old else []
            elif old is None:
                changes.append(self._by_key(new.key, None, new.content))
            elif old.content != new.content:
                pair = (old.content, new.content, old.key, new.key)
                changes.append(AlignedChange(collection, new.key, *pair))

        listed = {it.key for it in changes}
        taken = listed | {it.key for it in removed}
        vacated = [key for key, _, new in differences if new is None]
        start = 1 + max(
            (place_in_group(collection, key)[1] for key, _, _ in differences), default=1
        )
        keys = chain(vacated, (member_key(collection, group, ordinal) for ordinal in count(start)))
        free_keys = (key for key in keys if key not in taken)
        for old in removed:
            key = next(free_keys) if old.key in listed else old.key
            changes.append(AlignedChange(collection, key, old.content, None, old.key, None))
        return changes

    def _by_key(self, key: str, old: bytes | None, new: bytes | None) -> AlignedChange:
        old_key, new_key = key if old else None, key if new else None
        return AlignedChange(self._collection, key, old, new, old_key, new_key)

    def _end_of(self, group: str) -> str:
        """Return a key that comes after a group's first member and the repeats that follow it."""
        if self._collection == RELATIONSHIPS:
            return group + _AFTER_RELATIONSHIP_REPEATS
        return group + _AFTER_OTHER_REPEATS if group.startswith("#") else group

    def _difference_at(self, key: str) -> list[Difference]:
        old, new = (state.stored(self._collection, key) for state in (self._old, self._new))
        return [] if old == new else [(key, old, new)]

    def _with_prefix(self, prefix: str) -> Iterator[Difference]:
        return takewhile(lambda it: it[0].startswith(prefix), self._differences(prefix))

    def _differences(self, start: str) -> Iterator[Difference]:
        return self._new.differences(self._old, self._collection, start)
