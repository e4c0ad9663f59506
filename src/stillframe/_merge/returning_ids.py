"""The local ids of merged records. Each follows its true record, and none is used twice."""

from collections.abc import Collection, Hashable
from itertools import count
from typing import Any

from stillframe._merge.groups import StoredRecord, members_of
from stillframe._merge.lineages import Lineage, Lineages, States
from stillframe._merge.local_ids import is_rekeyed, tool_id_of, without_tool_id
from stillframe._records.keys import key_of


class ReturningIds:
    """Gives a record that returns its local id back, unless another has been given it since.

    `leaving` has the keys of our records that go, whose ids are free again.
    """

    def __init__(
        self, states: States, collection: str, lineages: Lineages, leaving: Collection[str]
    ) -> None:
        self._ours, self._theirs = states.ours, states.theirs
        self._collection = collection
        self._lineages = lineages
        self._leaving = leaving
        self._given: set[Hashable] | None = None
        self._in_group: dict[str, set[Hashable]] = {}
        self._file_ids: set[Hashable] = set()

    def local_id(self, lineage: Lineage) -> Any:
        _, ours, theirs = lineage
        if ours:
            return ours.local_id
        if theirs is None or self._theirs.extras.format != self._ours.extras.format:
            return None
        if not self._is_taken(theirs):
            return theirs.local_id

        if is_rekeyed(self._ours, self._collection):
            return [self._fresh_file_id(theirs.local_id[0]), *theirs.local_id[1:]]
        return without_tool_id(theirs.local_id)

    def _is_taken(self, member: StoredRecord) -> bool:
        ids = self._lineages.ids_across
        if member.tool_id is None or not ids:
            return False

        if self._given is None:
            changes = ids.changes() if ids.are_unique else ()
            self._given = {it.new for it in changes if it.key not in self._leaving}
        if member.group not in self._in_group:
            members = members_of(self._ours, self._collection, member.group)
            self._in_group[member.group] = {
                it.tool_id for it in members if it.key not in self._leaving
            }
        return member.tool_id in self._given or member.tool_id in self._in_group[member.group]

    def _fresh_file_id(self, taken: Any) -> Any:
        """Return an id of the same kind that no entity of either side has."""
        used = self._file_ids
        if not used:
            for state in (self._ours, self._theirs):
                records = state.records(self._collection)
                used.update(tool_id_of(state, it.collection, it.local_id) for it in records)

        prefix = "" if type(taken) is str and taken.isdecimal() else f"{taken}_"
        candidates = (it if type(taken) is int else f"{prefix}{it}" for it in count(len(used)))
        fresh = next(it for it in candidates if key_of(it) not in used)
        used.add(key_of(fresh))
        return fresh
