"""Finding the timeline and the place that a restored or reverted version came from."""

from itertools import takewhile

from stillframe._core.context import Context
from stillframe._core.refs import ResolvedRef
from stillframe._errors import InvalidInput
from stillframe._storage.rows import SourceRow, VersionRow


def timeline_and_sources(context: Context, origin: ResolvedRef) -> tuple[str, list[SourceRow]]:
    """Return the timeline to restore on, and where the origin was taken, newest first."""
    takings = []
    if origin.snapshot:
        rows = context.store.snapshots.takings_of(origin.snapshot.hash)
        takings = [(row.timeline, row.source) for row in rows]
    if origin.version and not any(timeline for timeline, _ in takings):
        takings.append((origin.version.timeline, origin.version.source))

    timeline = context.timeline
    others = sorted({name for name, _ in takings if name})
    if not context.chosen_timeline and others and timeline not in others:
        if len(others) > 1:
            raise InvalidInput(
                f"{origin.label} was taken on the timelines {', '.join(others)}.",
                hint="Choose one with `stillframe.open(timeline=...)`.",
            )
        head = context.store.versions.head(timeline)
        if head is None or head.hash != (origin.version and origin.version.hash):
            timeline = others[0]
        if timeline in others and not context.store.versions.head(timeline):
            timeline = _heir(context, origin, timeline)

    if context.chosen_timeline in others:
        takings = [taking for taking in takings if taking[0] == timeline]
    return timeline, [source for _, source in takings if source]


def _heir(context: Context, origin: ResolvedRef, deleted: str) -> str:
    """Return the current timeline, if it descends from a version of a deleted one."""
    versions = context.store.versions
    head = versions.head(context.timeline)
    if head and origin.version and versions.descends_from(head, origin.version):
        return context.timeline
    raise InvalidInput(
        f"{origin.label} is on the deleted timeline {deleted}. Nothing was changed.",
        hint="`repo.timelines.undelete()` brings that back,"
        " and `stillframe.open(timeline=...)` chooses another.",
    )


def came_through_merge(context: Context, version: VersionRow) -> bool:
    """Return whether another timeline's version is in head's history only through a merge."""
    versions = context.store.versions
    head = versions.head(context.timeline)
    if head is None or version.timeline == context.timeline:
        return False
    own = takewhile(lambda it: it.time >= version.time, versions.ancestry(head))
    return version not in own and versions.descends_from(head, version)
