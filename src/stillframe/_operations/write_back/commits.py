"""The two commits around a write: the safety snapshot before it, and the new head after it."""

from dataclasses import replace
from hashlib import sha256

from stillframe._core import outcomes, recorded_locations, stale_sources
from stillframe._core.access import require
from stillframe._core.context import MAIN, Context, holding_of
from stillframe._core.events import SnapshotRestored
from stillframe._core.results import snapshot_of
from stillframe._core.snapshot_writes import Labels, take_snapshot
from stillframe._core.transaction import Overtaken, Transaction
from stillframe._errors import Conflict
from stillframe._operations.capture.head_commit import commit_reading, is_head, tally_from
from stillframe._operations.explain.diffs import note_counts
from stillframe._operations.explain.version_counts import counted_version
from stillframe._operations.write_back.job import Job, Restore
from stillframe._records.changes import Tally
from stillframe._records.walk import require_intact, walk_new
from stillframe._storage.rows import Holding, SourceRow, VersionRow
from stillframe._storage.staging import Staging
from stillframe._values import times

SAFETY_TAG = "safety"
_SAFETY_DIGEST_CHARACTERS = 6


def require_stored(
    context: Context, holding: Holding, head: VersionRow | None, staging: Staging | None = None
) -> None:
    """Read back from storage the blocks in which a holding differs from head.

    `staging` is stored first. A block that is read back in doing so is not read again.
    """
    blocks = context.store.blocks
    stored = blocks.fresh()
    if staging is not None:
        staging.store(context.store.database, stored.cache)
    require_intact(walk_new(stored, holding, blocks, holding_of(head)))


def masking_of_target(job: Job, source: SourceRow, head: VersionRow | None) -> str | None:
    """Return the masking under which what a target holds now may be stored."""
    return (
        (head.source.masking if head and head.source else None)
        or source.masking
        or recorded_locations.masking_of(job.context, source)
        or job.context.reader(job.origin.holding).extras.masking
    )


def require_unchanged_masking(job: Job) -> None:
    """Raise `Overtaken` if the target's masking has changed since the job began.

    Call this under the write lock, before storing anything that was read from the target.
    """
    head = job.context.store.versions.head(job.timeline) if job.timeline else None
    if masking_of_target(job, job.source, head) != job.source.masking:
        raise Overtaken(
            "The target was captured with other masking meanwhile. Nothing was changed.",
            hint="Try again.",
        )


def require_current_source(job: Job, present: Holding) -> None:
    """Refuse to merge into a source that lacks what a pull has brought, which would undo that."""
    if (
        stale_sources.is_stale(job.context, job.timeline)
        and present.state != holding_of(job.head).state
    ):
        raise Conflict(
            f"Head has moved, and {', '.join(job.source.locations)} has not been written since."
            " Nothing was changed.",
            hint="`repo.restore('head')` writes it. If it is right as it is, capture it first.",
        )


def take_safety(
    work: Transaction,
    job: Job,
    plan: Restore,
    source: SourceRow,
    present: Holding,
    *,
    is_parsed: bool,
) -> Restore:
    """Take a safety snapshot of what the target holds now, and add it to the plan.

    If the target is a timeline's source and could be parsed, this also becomes that timeline's
    head, unless it is stale: history would then show the pulled changes as undone and made again.
    """
    require(job.context, "create")
    message = f"Found in {', '.join(source.locations)} before it was overwritten"
    if job.start and is_parsed and not stale_sources.is_stale(job.context, job.timeline):
        version, _ = commit_reading(work, job.start, present, source, message)
    else:
        version = work.commit(
            "create",
            present,
            message,
            timeline=None,
            expected_head=None,
            source=source,
            tally=Tally(),
        )

    stamp = times.from_micros(job.context.now()).strftime("%Y%m%d-%H%M%S")
    digest = sha256(version.hash).hexdigest()[:_SAFETY_DIGEST_CHARACTERS]
    labels = Labels(f"{SAFETY_TAG}-{stamp}-{digest}", message, (SAFETY_TAG,))
    safety = take_snapshot(work, version, labels, timeline=None, is_safety=True)
    return replace(plan, safety=safety, undo=("restore", safety.name or safety.id))


def note_not_written(plan: Restore) -> None:
    """Call this once a safety snapshot or file may exist, which needs no finishing or undoing."""
    fact = f"{', '.join(plan.target)} was not written."
    if plan.safety:
        fact = f"A safety snapshot was taken, but {fact}"
    outcomes.note_untouched(fact, has_stored=plan.safety is not None)


def note_writing(plan: Restore) -> outcomes.Outcome:
    """Call this before the target is touched. Return the earlier outcome."""
    undo = f", or undo it: `repo.restore({plan.undo[1]!r})`." if plan.undo else "."
    return outcomes.note_change(
        f"{', '.join(plan.target)} may have been written,"
        f" but the {outcomes.action()} was not finished.",
        f"Run it again{undo}",
    )


def conclude(
    work: Transaction,
    job: Job,
    plan: Restore,
    *,
    timeline: str | None,
    holding: Holding,
    source: SourceRow | None,
    tally: Tally | None = None,
    head: VersionRow | None = None,
) -> Restore:
    """Commit the new head, audit the action and return the result, in the last transaction.

    The caller may pass `head` if it has read that in this transaction, and `tally` if it has
    counted the changes from there.
    """
    context, action, version = job.context, job.request.action, None
    if timeline and head is None:
        head = context.store.versions.head(timeline)
    if timeline and job.start and stale_sources.is_stale(context, timeline):
        stale_sources.clear(context, timeline)
        if source and not job.second_parent and is_head(head, timeline, holding, source):
            # The source has only caught up. A version for that would make clones diverge.
            timeline = None
    if timeline:
        if source and head and head.source and head.source.masking:
            # A live source is written without the lock, so masking may have begun meanwhile.
            source = source._replace(masking=head.source.masking)

        parents = [it for it in (head, job.second_parent) if it]
        first = parents[0] if parents else None
        tally = tally or _tally(context, first, holding, job.origin.version)
        if plan.changes is not None:
            note_counts(plan.changes, holding_of(first), holding, tally)
        row = work.commit(
            action,
            holding,
            job.message,
            timeline=timeline,
            expected_head=head,
            parents=parents,
            source=source,
            tally=tally,
        )
        version = counted_version(context, row)

    work.audit(action, job.origin.label, ", ".join(plan.target) or timeline)
    if action == "restore":
        snapshot = job.origin.snapshot
        work.events.append(SnapshotRestored(snapshot_of(snapshot) if snapshot else None, version))
    return replace(plan, applied=True, version=version)


def timeline_flag(timeline: str) -> tuple[str, ...]:
    return () if timeline == MAIN else ("--timeline", timeline)


def _tally(
    context: Context, head: VersionRow | None, holding: Holding, origin: VersionRow | None
) -> Tally:
    """Count the changes. A step back to head's parent reuses head's own counts, reversed."""
    is_origin = origin is not None and origin.holding.state == holding.state
    if head and origin and is_origin and head.parents[:1] == (origin.hash,):
        return Tally(head.changes, head.touched).undone()
    return tally_from(context, head, holding)
