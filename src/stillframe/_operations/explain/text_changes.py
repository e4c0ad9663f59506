"""The fields in which a text is more or less often in one state than in another."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from stillframe._merge.alignment import AlignedChange, aligned_changes
from stillframe._merge.groups import group_of
from stillframe._operations.explain.all_changes import all_changes, change_at, values_of
from stillframe._operations.explain.chosen_changes import changes_under
from stillframe._operations.explain.following import is_blank_entity
from stillframe._operations.explain.text_holders import SiftedBlocks, TextSieve
from stillframe._records.changes import collections_of
from stillframe._records.field_lookup import FieldPath
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import STANDARD_COLLECTIONS, Fields
from stillframe._sources.merge_rules import merge_rules_of
from stillframe._tree.compare import compare
from stillframe._values.text_matching import Occurrence, WantedText


class TextChange(NamedTuple):
    """One field of one record, where `gain` more occurrences came than went.

    A list is one field, so that an item which moves has not changed. The key is the field `()`.
    `occurrences` are those that came, or for a negative gain those that went.
    """

    collection: str
    key: str
    field: FieldPath
    gain: int
    occurrences: list[Occurrence]
    old: Fields | None
    new: Fields | None

    @property
    def place(self) -> tuple[str, str, FieldPath]:
        """What names this field in every state, however repeated records are numbered there."""
        return self.collection, group_of(self.collection, self.key), self.field


class TextComparer:
    """Compares states for one text. Without a `sieve`, it reads only what their readers show."""

    def __init__(self, wanted: WantedText, sieve: TextSieve | None) -> None:
        self._wanted = wanted
        self._sieve = sieve

    def changes(
        self, old: StateReader, new: StateReader, *, is_small: bool
    ) -> Iterator[TextChange]:
        """Yield the changes by collection. `is_small` says that few records differ."""
        for collection in collections_of(old, new):
            if old.root(collection) != new.root(collection):
                for change in self._records(old, new, collection, is_small):
                    yield from self._in_record(new, change)

    def _records(
        self, old: StateReader, new: StateReader, collection: str, is_small: bool
    ) -> Iterator[AlignedChange]:
        """Yield at least the changed records that have the text on either side."""
        sieve = self._sieve
        if sieve is None:
            yield from all_changes(old, new, collection)
            return

        blocks = new.blocks if is_small else SiftedBlocks(new.blocks, sieve)
        roots = old.root(collection), new.root(collection)
        groups: set[str] = set()
        has_blanks = False
        for key, before, after in compare(blocks, *roots):
            if not (sieve.record_may_hold(key, before) or sieve.record_may_hold(key, after)):
                continue
            if None in roots:
                yield change_at(collection, key, before, after)
            elif is_blank_entity(new, key):
                has_blanks = True
            elif (group := group_of(collection, key)) not in groups:
                groups.add(group)
                yield from changes_under(old, new, collection, group)

        if has_blanks:
            rules = merge_rules_of(old, new)
            paired = aligned_changes(old, new, collection, rules, pairs_blank_nodes=True)
            yield from (it for it in paired if is_blank_entity(new, it.key))

    def _in_record(self, reader: StateReader, change: AlignedChange) -> list[TextChange]:
        collection, key = change.collection, change.key
        old, new = values_of(change, reader)
        before, after = self._by_field(collection, old), self._by_field(collection, new)
        if old is None or new is None:
            present = after if old is None else before
            # A relationship's key only repeats its ends and its type.
            if collection != RELATIONSHIPS or all(it[0] == "properties" for it in present):
                present[()] = list(self._wanted.occurrences(group_of(collection, key)))

        changes = []
        for field in sorted(before.keys() | after.keys()):
            if gain := len(after[field]) - len(before[field]):
                more, fewer = (after, before) if gain > 0 else (before, after)
                extra = _extra(more[field], fewer[field])
                changes.append(TextChange(collection, key, field, gain, extra, old, new))
        return changes

    def _by_field(
        self, collection: str, value: Fields | None
    ) -> defaultdict[FieldPath, list[Occurrence]]:
        found: Iterable[Occurrence] = self._wanted.occurrences(value)
        if value and collection in STANDARD_COLLECTIONS:
            # The outermost names, such as `properties`, are not the user's.
            inner = (self._wanted.occurrences(item, (name,)) for name, item in value.items())
            found = chain.from_iterable(inner)

        fields = defaultdict(list)
        for occurrence in found:
            fields[tuple(it for it in occurrence.steps if isinstance(it, str))].append(occurrence)
        return fields


def _extra(more: list[Occurrence], fewer: list[Occurrence]) -> list[Occurrence]:
    """Return those of `more` that `fewer` lacks, going by the text that stands around each."""
    unmatched = Counter((it.before, it.after) for it in fewer)
    left = []
    for occurrence in more:
        unmatched[occurrence.before, occurrence.after] -= 1
        if unmatched[occurrence.before, occurrence.after] < 0:
            left.append(occurrence)

    # One that was only edited on one side is older than one that is new on both.
    befores, afters = {it.before for it in fewer}, {it.after for it in fewer}
    left.sort(key=lambda it: (it.before in befores) + (it.after in afters))
    return left[: len(more) - len(fewer)]
