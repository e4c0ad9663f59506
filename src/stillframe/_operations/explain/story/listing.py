"""The changes of a diff as a person counts them.

A blank node is part of its term, and a file that moved is one change.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, groupby, islice, takewhile
from operator import itemgetter
from typing import TYPE_CHECKING

from stillframe._diff.walk import ChangeKind
from stillframe._merge.alignment import AlignedChange
from stillframe._merge.plain_files.moved_files import moved_files
from stillframe._operations.explain.change import Change
from stillframe._operations.explain.story.blank_nodes import BLANK, with_blank_nodes_inside
from stillframe._operations.explain.story.names import Names
from stillframe._records.file_records import FILES
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES

if TYPE_CHECKING:
    from stillframe._operations.explain.diffs import Diff

# A change, by its collection and key.
Place = tuple[str, str]

# Putting blank nodes into their terms holds all changed entities in memory.
_MAX_JOINED_CHANGES = 100_000


class Listing:
    """The changes of a diff, by collection and key, without those at the places in `told`.

    Each of the `edited` relationships stands for a removal at its old key and an addition.
    """

    def __init__(
        self, diff: Diff, told: Collection[Place] = (), edited: Collection[AlignedChange] = ()
    ) -> None:
        self.diff = diff
        self.names = names_in(diff)
        self.limits: list[str] = []
        self._told = {*told, *((RELATIONSHIPS, it.old_key or it.key) for it in edited)}
        self._edited = {it.key: it for it in edited}
        self._joined: dict[str, dict[str, Change]] = {}
        moves = {} if diff._is_partial else moved_files(diff._old, diff._new)
        self._moves = {path: pair for pair in moves.items() for path in pair}
        self._moved = {_move_key(pair): pair for pair in moves.items()}
        self._join_blank_nodes()

    @property
    def has_blank_nodes(self) -> bool:
        return ENTITIES in self._joined

    def __iter__(self) -> Iterator[Change]:
        for collection in self.diff._chosen.collections:
            yield from self.of(collection)

    def changes(
        self, *, after: Place | None = None, change: ChangeKind | None = None
    ) -> Iterator[Change]:
        """Choose changes as `Diff.changes` does, for paging. A moved file stays two changes."""
        if not self.has_blank_nodes or (after and after[0] != ENTITIES):
            return self.diff.changes(after=after, change=change)
        entities = (it for it in self.of(ENTITIES) if not after or it.key > after[1])
        others = self.diff.changes(after=(RELATIONSHIPS, ""), change=change)
        return chain((it for it in entities if change in (None, it.change)), others)

    def among(self, places: Iterable[Place]) -> Iterator[Change]:
        """Yield the changes at some places, in the order of those, and read no other's values."""
        for collection, group in groupby(sorted(set(places)), itemgetter(0)):
            if collection in self.diff._chosen.collections:
                yield from self._with_keys(collection, [key for _, key in group])

    def places_of(self, change: Change) -> list[Place]:
        """Return where `changes` has a listed change. A moved file is at both of its paths."""
        paths = self._moved.get(change.key) if change.collection == FILES else None
        return [(change.collection, key) for key in paths or [change.key]]

    def _with_keys(self, collection: str, keys: list[str]) -> Iterator[Change]:
        if collection in self._joined:
            return filter(None, map(self._joined[collection].get, keys))
        wanted, ahead = set(keys), self.diff._stored_changes(collection, keys[0])
        stored = (it for it in takewhile(lambda it: it.key <= keys[-1], ahead) if it.key in wanted)
        return filter(None, map(self.diff._load, stored))

    def unloaded(self, collection: str) -> Iterator[AlignedChange]:
        """Yield changes without reading their values. Entities and files are not joined."""
        changes = self.diff._stored_changes(collection, "")
        if self._edited and collection == RELATIONSHIPS:
            changes = (self._edited.get(it.key, it) for it in changes)
        return (it for it in changes if it[:2] not in self._told) if self._told else changes

    def of(self, collection: str) -> Iterator[Change]:
        """Yield the listed changes of one collection."""
        if collection in self._joined:
            yield from self._joined[collection].values()
            return

        for stored in self.unloaded(collection):
            if collection == FILES and (paths := self._moves.get(stored.key)):
                yield from [self._move(paths)] if stored.key == paths[0] else ()
            elif change := self.diff._load(stored):
                yield change

    def get(self, collection: str, key: str) -> Change:
        """Return one of the listed changes."""
        if collection in self._joined:
            return self._joined[collection][key]
        if collection == FILES and key in self._moved:
            return self._move(self._moved[key])
        stored = self.diff._stored_changes(collection, key)
        if collection == RELATIONSHIPS and key in self._edited:
            stored = iter([self._edited[key]])
        return next(filter(None, map(self.diff._load, stored)))

    def renamed(self, old_key: str, new_key: str) -> Change:
        """Return what changed in an entity besides its key."""
        diff = self.diff
        old, new = diff._old.get(ENTITIES, old_key) or {}, diff._new.get(ENTITIES, new_key) or {}
        narrowed = (
            diff._chosen.narrowed(ENTITIES, old, new) if diff._chosen.selection.fields else None
        )
        change = Change(ENTITIES, new_key, "modified", old, new, diff._ignored, narrowed)
        return with_blank_nodes_inside([change], diff._old, diff._new)[0]

    def _move(self, paths: tuple[str, str]) -> Change:
        values = self.diff._old.get(FILES, paths[0]), self.diff._new.get(FILES, paths[1])
        return Change(FILES, _move_key(paths), "modified", *values, self.diff._ignored)

    def _join_blank_nodes(self) -> None:
        diff = self.diff
        sides = diff._old, diff._new
        if ENTITIES not in diff._chosen.collections:
            return
        if not any(next(side.keys(ENTITIES, prefix=BLANK), None) for side in sides):
            return

        stored = list(islice(diff._stored_changes(ENTITIES, ""), _MAX_JOINED_CHANGES + 1))
        if len(stored) > _MAX_JOINED_CHANGES:
            self.limits.append(
                f"Blank nodes stand alone, since over {_MAX_JOINED_CHANGES:,} entities changed."
            )
            return
        told = {key for collection, key in self._told if collection == ENTITIES}
        changes = with_blank_nodes_inside([*filter(None, map(diff._load, stored))], *sides, told)
        self._joined[ENTITIES] = {it.key: it for it in changes}


def names_in(diff: Diff) -> Names:
    """Return the names that records have after a diff, or else had before it."""
    return Names.in_states(diff._new, diff._old)


def _move_key(paths: tuple[str, str]) -> str:
    return " → ".join(paths)
