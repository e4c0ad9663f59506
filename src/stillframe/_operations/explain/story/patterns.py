"""Sorting changes into those that many records share, and the rare ones.

A family is the changes of one kind in a collection: its removals, its additions, or its edits of
one field. A group is those of a family that are to records of one type and, for an edit, that leave
one kind of value. A large group is a pattern. What no pattern accounts for is rare, and the smaller
its family, the sooner it is shown. So is an exception to a pattern, however large its family.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from stillframe._diff.walk import ABSENT, ChangeKind
from stillframe._operations.explain.change import Change
from stillframe._operations.explain.explanation import Pattern, RareChange
from stillframe._operations.explain.story.changed_values import changed_values, token_of
from stillframe._operations.explain.story.listing import Listing
from stillframe._records.keys import RELATIONSHIPS, relationship_parts
from stillframe._records.record import CLAIMS, ENTITIES, Fields

MIN_PATTERN_RECORDS = 5
MAX_RARE = 200

_MAX_EXAMPLES = 8
# A new value is a pattern of its own if one in this many records of a group has it.
_COMMON_VALUE_SHARE = 10
# A few records are an exception to patterns that cover this many times more.
_RULE_TO_EXCEPTION = 4
# These bound the memory, however many changes there are.
_MAX_GROUPS = 20_000
_MAX_VALUES = 100_000
_MAX_ENDS = 500_000
# To say that all records of a type went, this many are read, and one more for each change.
_MAX_READ_RECORDS = 20_000
_BY_WEIGHT: tuple[ChangeKind, ...] = ("removed", "modified", "added")

# For each group, the type and the keys of the records that are in no pattern.
_Leftovers = list[tuple[str | None, list[str]]]


class Family(NamedTuple):
    collection: str
    change: ChangeKind
    path: str | None


@dataclass(slots=True)
class _Records:
    """A number of records, and the keys of the first."""

    count: int = 0
    keys: list[str] = field(default_factory=list)

    def add(self, key: str) -> None:
        self.count += 1
        if self.count <= _MAX_EXAMPLES:
            self.keys.append(key)

    def join(self, other: "_Records") -> None:
        self.count += other.count
        self.keys += other.keys[: _MAX_EXAMPLES - len(self.keys)]


@dataclass(slots=True)
class _Group:
    # For an edit, the records by their new value, as far as there was room to tell those apart.
    by_value: dict[Hashable, _Records] = field(default_factory=dict)
    # For relationships, those that came or went with one of their ends.
    with_entities: _Records = field(default_factory=_Records)
    others: _Records = field(default_factory=_Records)
    had_field: bool = False


class PatternFinder:
    """Reads every change of a listing once, and finds its `patterns` and its `rare()` changes.

    `count` is the number of changes, and `sizes` has the number in each family.
    """

    def __init__(self, listing: Listing) -> None:
        self.count = 0
        self.limits: list[str] = []
        self.patterns: list[Pattern] = []
        self._listing = listing
        self._groups: dict[tuple[str, ChangeKind, str | None, str | None, Any], _Group] = {}
        self._ends: dict[str, set[str]] = {"added": set(), "removed": set()}
        self._values = 0
        self.sizes: Counter[Family] = Counter()
        self._remaining: dict[str, tuple[set[str | None], Iterator[tuple[str, Fields]]]] = {}
        self._rare: dict[Family, _Leftovers] = {}
        self._in_patterns: Counter[tuple[Family, str | None]] = Counter()

        for collection in listing.diff._chosen.collections:
            if collection == RELATIONSHIPS:
                self._add_relationships()
            else:
                for change in listing.of(collection):
                    self._add(change)
        for (collection, kind, path, type, value_kind), group in self._groups.items():
            self._divide(Family(collection, kind, path), type, value_kind, group)
        self.patterns.sort(key=lambda it: (it.count, _BY_WEIGHT.index(it.change)))

    def rare(self) -> list[RareChange]:
        """Return the rarest changes. Each family gives a few before any gives more."""
        ranked = []
        for family, leftovers in self._rare.items():
            weight = _BY_WEIGHT.index(family.change)
            rarest = sorted(self._sized(family, leftovers))[:MAX_RARE]
            for number, (size, _, key) in enumerate(rarest):
                turn = number // (MIN_PATTERN_RECORDS - 1)
                ranked.append(((turn, size, weight), family, key))

        found: dict[tuple[str, str, ChangeKind], list[str]] = {}
        for _, family, key in sorted(ranked, key=lambda it: it[0]):
            paths = found.setdefault((family.collection, key, family.change), [])
            paths += [family.path] if family.path else []
        return [RareChange(*place, tuple(paths)) for place, paths in found.items()][:MAX_RARE]

    def _sized(self, family: Family, leftovers: _Leftovers) -> Iterator[tuple[int, int, str]]:
        """Yield how common each change is, how many are just like it, and its key."""
        for type, keys in leftovers:
            is_exception = self._in_patterns[family, type] >= _RULE_TO_EXCEPTION * len(keys)
            size = len(keys) if is_exception else self.sizes[family]
            yield from ((size, len(keys), key) for key in keys)

    def _add_relationships(self) -> None:
        """Add the changed relationships. Of one that came or went, the key says enough."""
        for stored in self._listing.unloaded(RELATIONSHIPS):
            if stored.old and stored.new:
                if change := self._listing.diff._load(stored):
                    self._add(change)
                continue

            self.count += 1
            kind = "added" if stored.new else "removed"
            source, type, target, _ = relationship_parts(stored.key)
            group = self._group(RELATIONSHIPS, kind, None, type or None, None)
            ends = self._ends[kind]
            follows = source in ends or target in ends
            (group.with_entities if follows else group.others).add(stored.key)

    def _add(self, change: Change) -> None:
        self.count += 1
        collection, key, kind = change.collection, change.key, change.change
        value = change.old or change.new or {}
        type_name = type_of(collection, value)

        if kind != "modified":
            self._group(collection, kind, None, type_name, None).others.add(key)
            if collection == ENTITIES and len(self._ends[kind]) < _MAX_ENDS:
                self._ends[kind].add(key)
            return

        if not (values := changed_values(change)):
            self._group(collection, kind, None, type_name, None).others.add(key)
        for path, old, new in values:
            group = self._group(collection, kind, path, type_name, kind_of_value(new))
            group.had_field |= old is not ABSENT
            records = group.by_value.get(token := token_of(new))
            if records is None and self._has_room_for_a_value(group):
                records = group.by_value[token] = _Records()
                self._values += 1
            (records or group.others).add(key)

    def _has_room_for_a_value(self, group: _Group) -> bool:
        return self._values < _MAX_VALUES or len(group.by_value) < _MAX_EXAMPLES

    def _group(self, *name: Any) -> _Group:
        if group := self._groups.get(name):
            return group
        if len(self._groups) < _MAX_GROUPS:
            return self._groups.setdefault(name, _Group())
        self.limits[:] = [f"Only the first {_MAX_GROUPS:,} kinds of change were told apart."]
        return _Group()

    def _divide(self, family: Family, type: str | None, value_kind: Any, group: _Group) -> None:
        """Make patterns of a group, and keep what is left as rare."""
        rest, following = group.others, group.with_entities
        size = rest.count + following.count + sum(it.count for it in group.by_value.values())
        self.sizes[family] += size
        facts: dict[str, Any] = {**family._asdict(), "type": type}
        if family.path:
            how = "modified" if group.had_field else "added"
            facts["field_change"] = "removed" if value_kind is ABSENT else how

        has_common_value = False
        for records in group.by_value.values():
            is_common = records.count >= max(MIN_PATTERN_RECORDS, size / _COMMON_VALUE_SHARE)
            if is_common and value_kind is not ABSENT:
                has_common_value = True
                new = self._new_value(family, records.keys[0])
                self._add_pattern(records, **facts, new=new, has_new=True)
            else:
                rest.join(records)

        # A relationship that went although its ends stayed is not explained by those that followed.
        if 0 < rest.count < MIN_PATTERN_RECORDS:
            self._rare.setdefault(family, []).append((type, rest.keys[:]))
        if rest.count + following.count < MIN_PATTERN_RECORDS:
            self._rare.setdefault(family, []).append((type, following.keys))
            return

        if rest.count < MIN_PATTERN_RECORDS:
            rest.keys = []
        rest.join(following)
        is_all = family.change == "removed" and self._is_gone(family.collection, type)
        self._add_pattern(
            rest, **facts, is_all=is_all, is_rest=has_common_value, with_entities=following.count
        )

    def _add_pattern(self, records: _Records, **facts: Any) -> None:
        it = Pattern(count=records.count, examples=tuple(records.keys), **facts)
        self.patterns.append(it)
        self._in_patterns[Family(it.collection, it.change, it.path), it.type] += it.count

    def _new_value(self, family: Family, key: str) -> Any:
        values = changed_values(self._listing.get(family.collection, key))
        return next(new for path, _, new in values if path == family.path)

    def _is_gone(self, collection: str, type: str | None) -> bool:
        """Return whether the new state is known to have no record of a type."""
        state, selection = self._listing.diff._new, self._listing.diff._chosen.selection
        if replace(selection, types=()):
            return False
        if state.counts.get(collection, 0) > _MAX_READ_RECORDS + self.count:
            return False
        # Reading stops at the first record of the type, and goes on from there for the next type.
        seen, unread = self._remaining.setdefault(collection, (set(), state.items(collection)))
        while type not in seen:
            if (record := next(unread, None)) is None:
                return True
            seen.update([type_of(collection, record[1]), *_labels(collection, record[1])])
        return False


def kind_of_value(value: Any) -> object:
    """Return a value's type, with one for all numbers, or `ABSENT`."""
    return ABSENT if value is ABSENT else float if type(value) is int else type(value)


def type_of(collection: str, value: Fields) -> str | None:
    """Return a record's type, its labels joined by commas, or a claim's predicate."""
    found = value.get("predicate" if collection == CLAIMS else "type")
    return (found if type(found) is str else ", ".join(_labels(collection, value))) or None


def _labels(collection: str, value: Fields) -> list[str]:
    return value.get("labels", []) if collection == ENTITIES else []
