"""Which record of ours is which record of theirs, by way of the base."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from stillframe._merge.groups import StoredRecord, members_of
from stillframe._merge.rules import MergeRules
from stillframe._merge.sides import GroupOutcome, Side
from stillframe._merge.tool_ids import ToolIds
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader


class States(NamedTuple):
    base: StateReader
    ours: StateReader
    theirs: StateReader


class Lineage(NamedTuple):
    """One true record in each of the three states, or None where it is not."""

    base: StoredRecord | None
    ours: StoredRecord | None
    theirs: StoredRecord | None

    @property
    def is_changed_by_them(self) -> bool:
        return content_of(self.base) != content_of(self.theirs)

    @property
    def record(self) -> StoredRecord:
        """The record that a conflict or a warning names: ours, if we have it."""
        return next(it for it in (self.ours, self.base, self.theirs) if it)


class GroupLineages(NamedTuple):
    """A group's records. For those in `doubtful`, the result would depend on a guess.

    `guessed` are among `clear`. They are safe only if all their changes are made, or none.
    """

    clear: list[Lineage]
    doubtful: list[Lineage]
    guessed: list[Lineage]


class Lineages:
    """Follows each record of one collection from the base to both sides."""

    def __init__(
        self, states: States, collection: str, rules: MergeRules, guessed_keys: Collection[str]
    ) -> None:
        self._states = states
        self._collection = collection
        self.ours = Side(states.base, states.ours, collection, rules, guessed_keys)
        self.theirs = Side(states.base, states.theirs, collection, rules, guessed_keys)

    def of_group(self, group: str) -> GroupLineages:
        in_base = members_of(self._states.base, self._collection, group)
        ours, theirs = (side.outcome(group, in_base) for side in (self.ours, self.theirs))
        known = list(map(Lineage, in_base, ours.fates, theirs.fates))
        added = self._additions(ours, theirs, max(len(in_base), ours.size, theirs.size) > 1)
        if not (ours.unclear or theirs.unclear or len(in_base) > 1):
            return GroupLineages(known + added, [], [])

        in_doubt = _doubtful_places(in_base, ours, theirs)
        our_extras = set(ours.unclear_added if in_doubt & ours.unclear else ())
        their_extras = set(theirs.unclear_added if in_doubt & theirs.unclear else ())
        clear = [it for index, it in enumerate(known) if index not in in_doubt]
        doubtful = [known[index] for index in sorted(in_doubt)]
        for lineage in added:
            is_doubtful = lineage.ours in our_extras or lineage.theirs in their_extras
            (doubtful if is_doubtful else clear).append(lineage)

        guessed = [known[index] for index in sorted(theirs.unclear - in_doubt)]
        maybe_known = set(theirs.unclear_added) - their_extras
        return GroupLineages(
            clear, doubtful, guessed + [it for it in added if it.theirs in maybe_known]
        )

    @cached_property
    def ids_across(self) -> ToolIds:
        """The ids from theirs to ours."""
        return ToolIds(self._states.theirs, self._states.ours, self._collection)

    def _additions(
        self, ours: GroupOutcome, theirs: GroupOutcome, has_repeats: bool
    ) -> list[Lineage]:
        """Pair what both sides added, where that is one record and not two."""
        waiting: defaultdict[bytes, list[StoredRecord]] = defaultdict(list)
        for member in reversed(ours.added):
            waiting[member.content].append(member)

        equal, unequal = [], []
        for member in theirs.added:
            if waiting.get(member.content):
                equal.append(Lineage(None, waiting[member.content].pop(), member))
            else:
                unequal.append(member)

        left = dict.fromkeys(it for members in waiting.values() for it in members)
        if left and unequal and not has_repeats and not self._are_parallel(*left, *unequal):
            return [Lineage(None, *left, *unequal)]

        has_ids = left and unequal and self.ids_across and not self.ids_across.are_renumbered
        by_id = {it.tool_id: it for it in left if it.tool_id is not None} if has_ids else {}
        others = [
            Lineage(None, by_id.pop(it.tool_id, None) if by_id else None, it) for it in unequal
        ]
        paired = {it.ours for it in others}
        return [*equal, *others, *(Lineage(None, it, None) for it in left if it not in paired)]

    def _are_parallel(self, *added: StoredRecord) -> bool:
        """Return whether the ids of two relationships with one key say that they are not one."""
        if self._collection != RELATIONSHIPS or not self.ids_across:
            return False
        ours, theirs = (it.tool_id for it in added)
        if None in (ours, theirs) or ours == theirs or not self.ids_across.may_last:
            return False
        # Where the two sides have no id in common, either may still show that the tool keeps them.
        return any(
            ids and ids.are_lasting for ids in (self.ids_across, self.ours.ids, self.theirs.ids)
        )


def content_of(member: StoredRecord | None) -> bytes | None:
    return member.content if member else None


def have_same_contents(lineages: Iterable[Lineage]) -> bool:
    """Return whether ours and theirs hold the same records, in whatever pairing."""
    balance: Counter[bytes | None] = Counter()
    for _, ours, theirs in lineages:
        balance[content_of(ours)] += 1
        balance[content_of(theirs)] -= 1
    return not any(balance.values())


def _doubtful_places(
    in_base: list[StoredRecord], ours: GroupOutcome, theirs: GroupOutcome
) -> set[int]:
    """Return the members for which another plausible pairing would give another result."""
    doubtful: set[int] = set()
    for side, other in ((ours, theirs), (theirs, ours)):
        edits = {_edit_of(in_base[index], other.fates[index]) for index in side.unclear}
        # The same edit to each of several records does not depend on which is which.
        if len(edits) > 1 or (len(side.unclear) == 1 and any(edits)):
            doubtful |= side.unclear

    for twins in _twins(in_base):
        are_varied = (len({content_of(it.fates[at]) for at in twins}) > 1 for it in (ours, theirs))
        if all(are_varied) and not all(_are_told_by_id(twins, it) for it in (ours, theirs)):
            doubtful.update(twins)

    # Unclear members are settled together, since any of them may be any other.
    for side in (ours, theirs, ours):
        if doubtful & side.unclear:
            doubtful |= side.unclear
    return doubtful


def _edit_of(old: StoredRecord, new: StoredRecord | None) -> Hashable:
    """Return what an edit did, in a form that is equal for equal edits, and empty for none."""
    if new is None or old.content == new.content:
        return "removed" if new is None else ""
    before, after = old.features, new.features
    set_fields = frozenset(after.items() - before.items())
    return set_fields, frozenset(before.keys() - after.keys()), old.group == new.group or new.group


def _twins(members: list[StoredRecord]) -> Iterator[list[int]]:
    places: defaultdict[bytes, list[int]] = defaultdict(list)
    for index, member in enumerate(members):
        places[member.content].append(index)
    return (it for it in places.values() if len(it) > 1)


def _are_told_by_id(twins: list[int], side: GroupOutcome) -> bool:
    return all(index in side.by_id for index in twins if side.fates[index])
