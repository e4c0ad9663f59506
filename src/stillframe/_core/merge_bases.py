"""Finding where two lines of history parted."""

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from stillframe._storage.rows import VersionRow
from stillframe._storage.versions import Versions

# What a version can be reached from: our side, their side, or a common ancestor.
_OURS, _THEIRS, _BEHIND_BASE = 1, 2, 4
_BOTH = _OURS | _THEIRS


class Divergence(NamedTuple):
    """How two sides are related.

    `bases` are the common ancestors that are no ancestor of another one, oldest first. Their order
    does not depend on which side is ours. `incoming` are the versions that only their side has.
    """

    bases: list[VersionRow]
    incoming: list[VersionRow]


def divergence(versions: Versions, ours: Sequence[VersionRow], theirs: VersionRow) -> Divergence:
    """Compare the ancestors of `theirs` with those of `ours`, following all parents.

    The walk goes back in time from both sides, as git's does, and ends once all that is left lies
    behind a common ancestor. So it reads what has happened since the fork, and nothing older.
    """
    rows = {it.hash: it for it in (*ours, theirs)}
    marks: dict[bytes, int] = {}
    queue: list[tuple[int, bool, int, bytes]] = []
    # The queued versions that are not known to lie behind a common ancestor.
    open_ends: set[bytes] = set()
    turns = count()

    def reach(hash: bytes, mark: int) -> None:
        known = marks.get(hash, 0)
        if known | mark == known:
            return
        marks[hash] = known | mark
        if hash not in rows:
            rows[hash] = versions.require(hash)
        # A parent may be as new as its child. Among equal times, a version that was seen before
        # goes first, so that a new mark catches up with the one that ran ahead of it.
        heappush(queue, (-rows[hash].time, not known, next(turns), hash))
        if marks[hash] & _BEHIND_BASE:
            open_ends.discard(hash)
        else:
            open_ends.add(hash)

    for version in ours:
        reach(version.hash, _OURS)
    reach(theirs.hash, _THEIRS)

    while open_ends or (queue and not queue[0][1]):
        hash = heappop(queue)[-1]
        open_ends.discard(hash)
        mark = marks[hash]
        for parent in rows[hash].parents:
            reach(parent, mark | _BEHIND_BASE if mark == _BOTH else mark)

    common = [rows[hash] for hash, mark in marks.items() if mark == _BOTH]
    bases = sorted(_independent(versions, common), key=lambda it: (it.time, it.hash))
    return Divergence(bases, [rows[hash] for hash, mark in marks.items() if mark == _THEIRS])


def _independent(versions: Versions, candidates: list[VersionRow]) -> list[VersionRow]:
    """Return the candidates that are no ancestor of another. Equal times can let such a one in."""
    if len(candidates) < 2:
        return candidates

    earliest = min(it.time for it in candidates)
    behind: set[bytes] = set()
    waiting = [parent for it in candidates for parent in it.parents]
    while waiting:
        if (hash := waiting.pop()) not in behind:
            behind.add(hash)
            version = versions.require(hash)
            if version.time >= earliest:
                waiting += version.parents
    return [it for it in candidates if it.hash not in behind]
