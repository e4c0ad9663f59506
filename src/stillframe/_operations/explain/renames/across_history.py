"""Following an entity's history back to the key that it had before, and on to the one it got."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, count, takewhile

from stillframe._core.context import Context
from stillframe._merge.alignment import AlignedChange
from stillframe._merge.renames.finding import find_renames
from stillframe._merge.renames.turnover import Turnover
from stillframe._operations.explain.explanation import Rename
from stillframe._operations.explain.following import Sighting
from stillframe._operations.explain.key_history import key_history
from stillframe._operations.explain.steps import HistoryStep
from stillframe._records.changes import MODIFIED, REMOVED
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES
from stillframe._sources.merge_rules import merge_rules_of
from stillframe._storage.rows import VersionRow


class RenameTrail:
    """Follows an entity through its renames.

    It looks for renames only in the steps where the entity came or went, and in each just once.
    """

    def __init__(self, context: Context, head: VersionRow) -> None:
        self._context, self._head = context, head
        self._by_step: dict[bytes, tuple[dict[str, Rename], dict[str, Rename]]] = {}

    def rename_at(self, step: HistoryStep, change: AlignedChange | None) -> Rename | None:
        """Return the rename, merge or split by which an entity came or went."""
        if not change or change.collection != ENTITIES or change.kind == MODIFIED:
            return None
        if step.earlier is None or _only_adds(step):
            return None

        if step.later.hash not in self._by_step:
            old, new = step.states(self._context)
            turnover = Turnover.between(old, new, merge_rules_of(old, new))
            renames = [Rename(*it) for it in find_renames(turnover).matches]
            self._by_step[step.later.hash] = (
                {key: it for it in renames for key in it.old},
                {key: it for it in renames for key in it.new},
            )
        return self._by_step[step.later.hash][change.old is None].get(change.key)

    def extended(self, sightings: Iterable[Sighting]) -> Iterator[Sighting]:
        """Yield an entity's sightings under all of its keys, newest first."""
        own = iter(sightings)
        if first := next(own, None):
            yield from self._since(first)
            yield from self._back(chain([first], own))

    def _since(self, last: Sighting) -> Iterator[Sighting]:
        """Yield what happened to an entity after the sighting in which it lost its key."""
        stretches: list[list[Sighting]] = []
        while (change := last[1]) and change.kind == REMOVED:
            rename, renamed_in = self.rename_at(*last), last[0].later
            if not rename or rename.kind != "renamed":
                break
            under_new = key_history(self._context, self._head, rename.new[0], ENTITIES)
            later = _within_one_life(under_new, renamed_in)
            if not later:
                break
            stretches.append(later)
            last = later[0]
        return chain.from_iterable(reversed(stretches))

    def _back(self, sightings: Iterator[Sighting]) -> Iterator[Sighting]:
        """Where an entity came from others, go on under their keys in place of its own."""
        lines: list[tuple[int, int, Sighting, Iterator[Sighting]]] = []
        order = count()
        seen = set()

        def go_on(line: Iterator[Sighting]) -> None:
            if sighting := next(line, None):
                heapq.heappush(lines, (-sighting[0].later.time, next(order), sighting, line))

        go_on(sightings)
        while lines:
            *_, (step, change), line = heapq.heappop(lines)
            # The parts of a merge may have come from one split.
            if (place := (step.later.hash, change and change[:2])) in seen:
                continue
            seen.add(place)
            yield step, change

            rename = self.rename_at(step, change) if change and change.old is None else None
            if rename and step.earlier:
                for key in rename.old:
                    go_on(key_history(self._context, step.earlier, key, ENTITIES))
            else:
                go_on(line)


def _within_one_life(sightings: Iterator[Sighting], start: VersionRow) -> list[Sighting]:
    """Return the sightings after a version, up to the first in which the record went."""
    later = list(takewhile(lambda it: it[0].later.hash != start.hash, sightings))
    later = [it for it in later if it[0].later.time >= start.time]
    ends = [place for place, (_, it) in enumerate(later) if it and it.kind == REMOVED]
    return later[max(ends, default=0) :]


def _only_adds(step: HistoryStep) -> bool:
    changes = step.later.changes
    if changes is None or step.has_gap:
        return False
    counts = (changes.get(name, [0, 0, 0]) for name in (ENTITIES, RELATIONSHIPS))
    return not any(it[REMOVED] or it[MODIFIED] for it in counts)
