"""Finding the records that count towards a rule's limits.

A rule speaks of the set of records that it chooses. So a record that loses the rule's type, field
or value counts as removed, and one that gains it as added. Both are also modified.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from stillframe._errors import InvalidInput
from stillframe._merge.alignment import AlignedChange
from stillframe._operations.check.rules import Rule
from stillframe._operations.explain.all_changes import all_changes, values_of
from stillframe._records.changes import collections_of
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields
from stillframe._records.suggestions import did_you_mean, nearest


class Counted(NamedTuple):
    """A record, by its key in the state that has it."""

    collection: str
    key: str
    state: StateReader
    detail: str = ""


class RuleCounts:
    """One rule's records in two states. `count_changes` fills in the three lists.

    Creating it raises `InvalidInput` for a collection, type or field that neither state has.
    """

    def __init__(self, rule: Rule, old: StateReader, new: StateReader) -> None:
        self.rule, self.old, self.new = rule, old, new
        known = collections_of(old, new)
        self.collections = rule.selection.only or tuple(known)
        for name in self.collections:
            if name not in known:
                raise InvalidInput(
                    f"There is no collection {name!r:.80}.{did_you_mean(nearest(name, known))}",
                    hint=f"The collections are {', '.join(known)}.",
                )

        self.chosen = rule.selection.bind(old, new, check_names=False)
        self.chosen.require_names_in(self.collections)
        self.removed: list[Counted] = []
        self.added: list[Counted] = []
        self.modified: list[Counted] = []

    @cached_property
    def before(self) -> int:
        """The number of records that the rule chooses in the old state."""
        return sum(
            self.old.counts.get(name, 0)
            if self.chosen.is_whole(name)
            else sum(1 for _ in self.chosen.old_keys(name))
            for name in self.collections
        )

    @property
    def after(self) -> int:
        return self.before - len(self.removed) + len(self.added)

    def note(self, change: AlignedChange, old: Fields | None, new: Fields | None) -> None:
        collection, key = change.collection, change.key
        was_chosen = old is not None and self.chosen.includes(collection, key, old)
        is_chosen = new is not None and self.chosen.includes(collection, key, new)
        is_edit = old is not None and new is not None

        if was_chosen and not is_chosen:
            detail = "no longer matches" if is_edit else ""
            self.removed.append(Counted(collection, change.old_key or key, self.old, detail))
        elif is_chosen and not was_chosen:
            detail = "now matches" if is_edit else ""
            self.added.append(Counted(collection, change.new_key or key, self.new, detail))
        if is_edit and self.chosen.chooses(collection, key, old, new):
            self.modified.append(Counted(collection, change.new_key or key, self.new))


def count_changes(old: StateReader, new: StateReader, rules: Sequence[RuleCounts]) -> None:
    """Show each change to the rules of its collection, comparing the states only once."""
    for collection in collections_of(old, new):
        concerned = [it for it in rules if collection in it.collections]
        for change in all_changes(old, new, collection) if concerned else ():
            before, after = values_of(change, new)
            for counts in concerned:
                counts.note(change, before, after)
