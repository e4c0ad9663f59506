"""What one side of a merge did to the records of the base, a group at a time."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from stillframe._merge.groups import StoredRecord, ends_of, group_of, members_of
from stillframe._merge.matching import Matching, compared, match
from stillframe._merge.rules import MergeRules
from stillframe._merge.tool_ids import ToolIds
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader


class GroupOutcome(NamedTuple):
    """What one side did to one group.

    `fates` has what each member of the base's group became, or None if it went.

    `unclear` and `by_id` hold positions in that list, as in `Matching`. `unclear_added` are those
    of the `added` that may be a member of the base after all. `size` counts the side's members.
    """

    fates: list[StoredRecord | None]
    added: list[StoredRecord]
    unclear: set[int]
    unclear_added: list[StoredRecord]
    by_id: set[int]
    size: int


class Side:
    """Finds what one side did to one collection.

    A record with one of the `guessed_keys` may not be the one that the base has there.
    """

    def __init__(
        self,
        base: StateReader,
        state: StateReader,
        collection: str,
        rules: MergeRules,
        guessed_keys: Collection[str] = (),
    ) -> None:
        self._base, self._state = base, state
        self._collection = collection
        self._guessed_keys = guessed_keys
        self._is_base = base.holding == state.holding
        self.ids = ToolIds(base, state, collection)
        self._has_ids = bool(self.ids)
        self._may_move = self._has_ids and collection == RELATIONSHIPS and rules.moves_records

    def outcome(self, group: str, in_base: list[StoredRecord]) -> GroupOutcome:
        """Return what became of a group. A relationship that left it is followed by its id."""
        members, matching = self._matched(group, in_base)
        partners = matching.partners
        for index in matching.unclear_old & partners.keys():
            if self._moved(in_base[index]) or self.origin_of(members[partners[index]]):
                del partners[index]
        fates = [
            members[partners[index]] if index in partners else self._moved(member)
            for index, member in enumerate(in_base)
        ]

        taken = set(partners.values())
        added = {
            index: member
            for index, member in enumerate(members)
            if index not in taken and not self.origin_of(member)
        }
        unclear_added = [it for index, it in added.items() if index in matching.unclear_new]
        unclear = matching.unclear_old if partners.keys() & matching.unclear_old else set()
        return GroupOutcome(
            fates, [*added.values()], unclear, unclear_added, matching.by_id, len(members)
        )

    def origin_of(self, member: StoredRecord) -> str | None:
        """Return the base's key of a relationship that has got another type or end."""
        return self._origins.get(member.key) if self._may_move else None

    def _moved(self, member: StoredRecord) -> StoredRecord | None:
        return self._moves.get(member.key) if self._may_move else None

    def _matched(
        self, group: str, in_base: list[StoredRecord]
    ) -> tuple[list[StoredRecord], Matching]:
        if self._is_base:
            return in_base, Matching({index: index for index in range(len(in_base))})

        members = members_of(self._state, self._collection, group)
        if not (in_base and members):
            return members, Matching()
        if len(in_base) > 1 or len(members) > 1:
            return members, match(in_base, members, self.ids if self._has_ids else None)

        is_guess = group in self._guessed_keys or self.is_replaced(in_base[0], members[0])
        unclear = {0} if is_guess and in_base[0].content != members[0].content else set()
        return members, Matching({0: 0}, unclear_old=unclear)

    def is_replaced(self, old: StoredRecord, new: StoredRecord) -> bool:
        """Return whether lasting ids say that two relationships with one key are not the same."""
        if not self._has_ids or self._collection != RELATIONSHIPS or old.content == new.content:
            return False
        ids = (old.tool_id, new.tool_id)
        return None not in ids and ids[0] != ids[1] and self.ids.are_lasting

    @cached_property
    def _origins(self) -> dict[str, str]:
        return {member.key: key for key, member in self._moves.items()}

    @cached_property
    def _moves(self) -> dict[str, StoredRecord]:
        """The relationships that kept their id and got another type or end, by their old keys."""
        if not self.ids.are_unique or self.ids.are_renumbered:
            return {}

        keys = self.ids.across_groups.values()
        gone: dict[str, StoredRecord] = {}
        come: dict[str, StoredRecord] = {}
        for group in {group_of(RELATIONSHIPS, key) for pair in keys for key in pair}:
            in_base = members_of(self._base, RELATIONSHIPS, group)
            members, matching = self._matched(group, in_base)
            # An id that is found elsewhere outweighs a guess.
            sure = {
                old: new
                for old, new in matching.partners.items()
                if old not in matching.unclear_old
            }
            taken = set(sure.values())
            gone |= {it.key: it for at, it in enumerate(in_base) if at not in sure}
            come |= {it.key: it for at, it in enumerate(members) if at not in taken}

        pairs = ((gone[old], come[new]) for old, new in keys if old in gone and new in come)
        return {old.key: new for old, new in pairs if _is_moved(old, new)}


def _is_moved(old: StoredRecord, new: StoredRecord) -> bool:
    """Return whether two relationships are too much alike for their id to have been reused."""
    old_ends, new_ends = set(ends_of(old.value)), set(ends_of(new.value))
    is_retyped = old.value.get("type") != new.value.get("type")
    if old_ends.isdisjoint(new_ends) or (is_retyped and old_ends != new_ends):
        return False

    shared, differing = compared(old, new)
    return shared >= differing
