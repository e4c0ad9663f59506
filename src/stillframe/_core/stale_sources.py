"""Remembering that a pull or a merge has moved head, and left the timeline's source behind.

Such a source lacks changes that nobody took out of it, so it must not pass for a newer state.
"""

from stillframe._core import recorded_locations
from stillframe._core.context import Context, own_source
from stillframe._storage.rows import Holding, SourceRow, VersionRow
from stillframe._storage.timeline_notes import STALE_SOURCE


def mark(
    context: Context, timeline: str, old_head: VersionRow | None, new: Holding
) -> SourceRow | None:
    """Note that head now holds `new`. Return the source, if this user has one that is now stale."""
    source = own_source(timeline, old_head)
    if old_head is None or source is None or old_head.holding[:2] == new[:2]:
        return None
    if not all(recorded_locations.is_named(context, it) for it in source.locations):
        return None
    context.store.notes.set(STALE_SOURCE, timeline, True)
    return source


def is_stale(context: Context, timeline: str | None) -> bool:
    return timeline is not None and bool(context.store.notes.get(STALE_SOURCE, timeline))


def clear(context: Context, timeline: str) -> None:
    """Note that the source has been captured or written. Call this inside a transaction."""
    context.store.notes.remove(STALE_SOURCE, timeline)
