"""Positions in a log or a record's history, from which a server gives the next page.

On one line of history, a version's id is enough to go on from. Past a merge it would lose the other
line, so a position is then the first version's id and how many entries to skip.
"""

import re

from stillframe._api.repository import Repository
from stillframe._core import refs
from stillframe._core.access import performing
from stillframe._core.results import Version
from stillframe._storage.features import MERGES

_COUNTED = re.compile("([0-9a-f]{64}):([0-9]{1,12})")


def read_position(repo: Repository, position: str) -> tuple[str, int]:
    """Return the version to start at, as `pinned` does, and how many entries to skip."""
    match = _COUNTED.fullmatch(position)
    start, skip = (match[1], int(match[2])) if match else (position, 0)
    return pinned(repo, start), skip


def counted_position(start: str, skip: int) -> str:
    return f"{start}:{skip}"


def pinned(repo: Repository, ref: str) -> str:
    """Return the id of the version that a REF names now, or the REF if there is none yet."""
    with performing(repo._context, "read"):
        version = refs.locate(repo._context, ref).version
    return version.hash.hex() if version else ref


def line_through(repo: Repository, ref: str) -> tuple[str, str | None]:
    """Return the id and timeline of a head whose history has a REF, or else the REF and None.

    The caller's timeline is tried first, and then the one on which the version was made.
    """
    context = repo._context
    with performing(context, "read"):
        versions = context.store.versions
        version = refs.locate(context, ref).version
        if version is None:
            return ref, context.timeline
        for timeline in filter(None, (context.timeline, version.timeline)):
            if (head := versions.head(timeline)) and versions.descends_from(head, version):
                return head.hash.hex(), timeline
    return ref, None


def passes_merge(repo: Repository, start: str, last: Version) -> bool:
    """Return whether there is a merge on the way from the id `start` down to `last`, or at it."""
    context = repo._context
    with performing(context, "read"):
        if MERGES not in context.store.features.read():
            return False
        versions = context.store.versions
        for version in versions.ancestry(versions.require(bytes.fromhex(start))):
            if len(version.parents) > 1 or version.hash.hex() == last.id:
                return len(version.parents) > 1
    return False
