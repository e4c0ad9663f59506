"""What a restore, a revert or an export asks for, and what came of it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from hashlib import sha256

from stillframe._core.bookmarks import Labels, take
from stillframe._core.context import MAIN, Context, holding_of
from stillframe._core.events import Event, SnapshotRestored
from stillframe._core.refs import ResolvedRef
from stillframe._core.results import Snapshot, Version, snapshot_of, version_of
from stillframe._operations.capture.capture import advance, tally_from
from stillframe._operations.explain.diffs import Diff, note_counts
from stillframe._records.changes import Tally
from stillframe._records.reader import StateReader
from stillframe._records.walk import require_intact, walk_new
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding, SourceRow, VersionRow
from stillframe._values import times

SAFETY_TAG = "safety"
_SAFETY_DIGEST_CHARACTERS = 6


@dataclass(frozen=True, kw_only=True)
class Restore:
    """What a restore, a revert or an export did or, if not `applied`, would do.

    `changes` leads from what was there to what is there now; it is None if the target was not
    read as records. `version` is the new head, if head moved. `undo` holds the arguments of the
    `stillframe` command that takes it all back.
    """

    message: str
    applied: bool = False
    changes: Diff | None = None
    version: Version | None = None
    safety: Snapshot | None = None
    target: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    undo: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Intent:
    """`merge` makes the wanted holding from the present one. Without it, that is `origin`'s.

    `command` holds the arguments that would do the same again. `if_head` is the id of the version
    that head must be, where nothing but head is written.
    """

    action: str
    origin: ResolvedRef
    message: str
    command: tuple[str, ...]
    merge: Callable[[Blocks, StateReader], Holding] | None = None
    dry_run: bool = False
    lossy: bool = False
    confirm: Callable[[Restore], bool] | None = None
    masked: Callable[[Blocks], Holding] | None = None
    allow_masked: bool = False
    safety_file: str | os.PathLike[str] | None = None
    if_head: str | None = None

    def content(self, blocks: Blocks) -> Holding:
        """The origin's holding or, in a masked export, the one that is made from it."""
        return self.masked(blocks) if self.masked else self.origin.holding

    def wanted(self, blocks: Blocks, present: Holding) -> Holding:
        if self.merge is None:
            return self.content(blocks)
        return self.merge(blocks, StateReader(blocks, present))

    def goes_ahead(self, plan: Restore) -> bool:
        return not self.dry_run and (self.confirm is None or self.confirm(plan))


@dataclass(frozen=True)
class Destination:
    """Something outside to write. `timeline` is the one that follows it, if any does."""

    source: SourceRow
    timeline: str | None = None


def require_stored(context: Context, holding: Holding, head: VersionRow | None) -> None:
    """Read back from storage the blocks in which a holding differs from head."""
    blocks = context.store.blocks
    require_intact(walk_new(blocks.fresh(), holding, blocks, holding_of(head)))


def take_safety(
    context: Context,
    events: list[Event],
    destination: Destination,
    present: Holding,
    *,
    is_parsed: bool,
) -> Snapshot:
    """Keep what a destination holds now. Bytes that did not parse never become head."""
    source, timeline = destination.source, destination.timeline
    message = f"Found in {', '.join(source.locations)} before it was overwritten"
    if timeline and is_parsed:
        version, _ = advance(context, timeline, present, source, message)
    else:
        version = context.append(None, None, present, message, source=source, tally=Tally())

    stamp = times.from_micros(context.now()).strftime("%Y%m%d-%H%M%S")
    digest = sha256(version.hash).hexdigest()[:_SAFETY_DIGEST_CHARACTERS]
    labels = Labels(f"{SAFETY_TAG}-{stamp}-{digest}", message, (SAFETY_TAG,))
    return take(context, events, version, labels, timeline=None, is_safety=True)


def conclude(
    context: Context,
    events: list[Event],
    intent: Intent,
    plan: Restore,
    *,
    timeline: str | None,
    holding: Holding,
    source: SourceRow | None,
) -> Restore:
    """Record that it was done, inside the last transaction."""
    version = None
    if timeline:
        head = context.store.versions.head(timeline)
        tally = _tally(context, head, holding, intent.origin.version)
        if plan.changes is not None:
            note_counts(plan.changes, holding_of(head), holding, tally)
        row = context.append(timeline, head, holding, intent.message, source=source, tally=tally)
        version = version_of(row)

    context.audit(intent.action, intent.origin.label, ", ".join(plan.target) or timeline)
    if intent.action == "restore":
        snapshot = intent.origin.snapshot
        events.append(SnapshotRestored(snapshot_of(snapshot) if snapshot else None, version))
    return replace(plan, applied=True, version=version)


def _tally(
    context: Context, head: VersionRow | None, holding: Holding, origin: VersionRow | None
) -> Tally:
    """A step back to head's parent has been counted already, when head was made."""
    is_origin = origin is not None and origin.holding.state == holding.state
    if head and origin and is_origin and head.parents[:1] == (origin.hash,):
        return Tally(head.changes, head.touched).undone()
    return tally_from(context, head, holding)


def undo_by(safety: Snapshot | None) -> tuple[str, ...] | None:
    return ("restore", safety.name or safety.id) if safety else None


def timeline_flag(timeline: str) -> tuple[str, ...]:
    return () if timeline == MAIN else ("--timeline", timeline)
