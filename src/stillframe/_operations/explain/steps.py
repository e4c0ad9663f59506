"""Walking back through history, from each version that is still kept to the one before it."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from stillframe._core.context import Context, holding_of
from stillframe._records.reader import StateReader
from stillframe._storage.rows import VersionRow


class HistoryStep(NamedTuple):
    """Two neighbouring versions. `has_gap` says that some which matter have expired in between.

    Line 0 is that of head's first parents. A step over a merge has in `joined` the last kept
    version of each other side, by the number of the line that goes on from there.
    """

    earlier: VersionRow | None
    later: VersionRow
    has_gap: bool
    line: int = 0
    joined: tuple[tuple[int, VersionRow], ...] = ()

    def states(self, context: Context) -> tuple[StateReader, StateReader]:
        """Return the earlier state, which is empty before the first version, and the later one."""
        return context.reader(holding_of(self.earlier)), context.reader(self.later.holding)


def steps_back(
    context: Context,
    head: VersionRow,
    matters: Callable[[VersionRow], bool],
    *,
    first_parents: bool = False,
) -> Iterator[HistoryStep]:
    """Yield the steps that have a version which matters, newest first. No state is opened.

    Every merge matters, and all of its sides are walked, unless only `first_parents` are wanted.
    """
    later: VersionRow | None = None
    later_matters = has_gap = False

    for version in context.store.versions.ancestry(head):
        is_merge = len(version.parents) > 1 and not first_parents
        if version.expired and later:
            if is_merge:
                yield from _steps_on_all_lines(context, later, matters)
                return
            has_gap = has_gap or matters(version)
            continue

        if later and (later_matters or has_gap):
            yield HistoryStep(version, later, has_gap)
        if is_merge:
            yield from _steps_on_all_lines(context, version, matters)
            return
        later, later_matters, has_gap = version, matters(version), False

    if later and (later_matters or has_gap):
        yield HistoryStep(None, later, has_gap)


def _steps_on_all_lines(
    context: Context, start: VersionRow, matters: Callable[[VersionRow], bool]
) -> Iterator[HistoryStep]:
    versions = context.store.versions
    lines = {start.hash: 0}
    new_lines = count(1)

    for later in versions.history(start):
        if later.hash not in lines:
            continue  # It has expired, so a newer step went over it.

        line = lines.pop(later.hash)
        earlier, others, has_gap = _kept_parents(context, later, matters)
        joined = tuple((next(new_lines), it) for it in others)
        for number, parent in ((line, earlier), *joined):
            if parent:
                lines[parent.hash] = min(number, lines.get(parent.hash, number))
        if joined or has_gap or matters(later):
            yield HistoryStep(earlier, later, has_gap, line, joined)


def _kept_parents(
    context: Context, version: VersionRow, matters: Callable[[VersionRow], bool]
) -> tuple[VersionRow | None, list[VersionRow], bool]:
    """Return the nearest kept version by first parents, those by others, and if there is a gap."""
    first, others, has_gap = None, [], False
    waiting = [(parent, not place) for place, parent in enumerate(version.parents)][::-1]
    seen = set()
    while waiting:
        hash, is_first = waiting.pop()
        if hash in seen:
            continue
        seen.add(hash)

        parent = context.store.versions.require(hash)
        if parent.expired:
            has_gap = has_gap or matters(parent)
            above = [(it, is_first and not place) for place, it in enumerate(parent.parents)]
            waiting += reversed(above)
        elif is_first:
            first = parent
        else:
            others.append(parent)
    return first, others, has_gap


def changed_collection(version: VersionRow, collection: str) -> bool:
    """Return whether a version changed a collection, or may have."""
    return version.changes is None or collection in version.changes
