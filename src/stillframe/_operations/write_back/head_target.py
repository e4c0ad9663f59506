"""A restore, a revert or a merge that moves a timeline's head and touches nothing outside."""

from dataclasses import replace

from stillframe._core import stale_sources
from stillframe._core.context import holding_of, own_source
from stillframe._core.results import short_version_id
from stillframe._core.transaction import transaction
from stillframe._errors import Conflict, SnapshotCorrupted, with_hint
from stillframe._merge.three_way import Merged
from stillframe._operations.capture.capture import file_name
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.write_back.commits import conclude, require_stored, timeline_flag
from stillframe._operations.write_back.job import Job, Restore, with_warnings
from stillframe._records.reader import StateReader
from stillframe._storage.rows import Holding, VersionRow
from stillframe._storage.staging import Staging


def move_head(job: Job, timeline: str) -> Restore:
    """Give a timeline a new head that holds what the job wants."""
    context, request, store = job.context, job.request, job.context.store
    if_head = request.if_head
    if request.dry_run or request.confirm:
        staging = Staging(store.blocks, locked=False)
        head = store.versions.head(timeline)
        plan, wanted, _ = _plan(job, staging, head, if_head)
        if wanted is None or not request.goes_ahead(plan):
            return plan
        if request.action == "restore":
            # A restore would undo any commit made since the plan. A revert keeps those.
            if_head = _id_of(head)

    with transaction(context) as work:
        head = store.versions.head(timeline)
        staging = Staging(store.blocks, locked=True)
        plan, wanted, merged = _plan(job, staging, head, if_head)
        if wanted is None:
            return plan

        if merged and merged.is_plain_edit:
            staging.store(store.database)
        else:
            require_stored(context, wanted, head, staging)
        source = own_source(timeline, head)
        if head is None and job.origin.version and not job.merge:
            source = job.origin.version.source
        if head:
            undo = ("restore", short_version_id(head.hash), *timeline_flag(timeline))
            plan = replace(plan, undo=(*undo, "--head-only") if source else undo)
        is_changed = job.second_parent is None or wanted != holding_of(head)
        if is_changed and (unwritten := source or (head and head.source)):
            warning = with_hint(
                f"Only head moved. {', '.join(unwritten.locations)} was not written.",
                "`repo.restore('head', to=TARGET)` writes the state out.",
            )
            plan = with_warnings(plan, warning)
        if job.second_parent:
            stale_sources.mark(context, timeline, head, wanted)
        tally = merged.tally if merged else None
        return conclude(
            work,
            job,
            plan,
            timeline=timeline,
            holding=wanted,
            source=source,
            tally=tally,
            head=head,
        )


def _plan(
    job: Job, staging: Staging, head: VersionRow | None, if_head: str | None
) -> tuple[Restore, Holding | None, Merged | None]:
    """Return the plan, what head is to hold (None if there is nothing to do), and any merge."""
    if if_head not in (None, _id_of(head)):
        raise Conflict("Head has moved. Nothing was changed.", hint="Preview it again.")

    merged = job.merge(staging, StateReader(staging, holding_of(head))) if job.merge else None
    wanted = merged.holding if merged else job.content
    new = StateReader(staging, wanted)
    try:
        old = StateReader(staging, holding_of(head))
        changes = Diff(old, new, file_name=file_name(head.source if head else None))
    except SnapshotCorrupted:
        # A restore must work on a damaged head, even though no diff can be shown.
        changes = None
    plan = job.plan(merged, changes=changes)
    if merged and not (merged.rewritings or job.second_parent):
        return job.nothing_to_do(plan), None, None
    return plan, wanted, merged


def _id_of(head: VersionRow | None) -> str:
    return head.hash.hex() if head else ""
