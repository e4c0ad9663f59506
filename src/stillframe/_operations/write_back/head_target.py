"""A restore or a revert that moves a timeline's head and touches nothing outside."""

from dataclasses import replace

from stillframe._core.context import Context, holding_of, own_source
from stillframe._core.results import short_version_id
from stillframe._errors import Conflict, SnapshotCorrupted, with_hint
from stillframe._operations.capture.capture import file_name
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.write_back.intent import (
    Intent,
    Restore,
    conclude,
    require_stored,
    timeline_flag,
)
from stillframe._records.reader import StateReader
from stillframe._storage.rows import Holding, VersionRow
from stillframe._storage.staging import Staging


def move_head(context: Context, intent: Intent, timeline: str) -> Restore:
    store = context.store
    if intent.dry_run or intent.confirm:
        staging = Staging(store.blocks, locked=False)
        head = store.versions.head(timeline)
        plan, _ = _plan(intent, staging, head)
        if not intent.goes_ahead(plan):
            return plan
        if intent.action == "restore":
            # It would undo a commit that the plan did not show. A revert keeps later edits.
            intent = replace(intent, if_head=_id_of(head))

    with context.transaction() as events:
        head = store.versions.head(timeline)
        staging = Staging(store.blocks, locked=True)
        plan, wanted = _plan(intent, staging, head)
        if intent.merge and wanted == holding_of(head):
            return plan

        staging.store(store.database)
        require_stored(context, wanted, head)
        source = own_source(timeline, head)
        if head is None and intent.origin.version and not intent.merge:
            source = intent.origin.version.source
        if head:
            undo = ("restore", short_version_id(head.hash), *timeline_flag(timeline))
            plan = replace(plan, undo=(*undo, "--head-only") if source else undo)
        if unwritten := source or (head and head.source):
            warning = with_hint(
                f"Only head moved. {', '.join(unwritten.locations)} was not written.",
                "`repo.restore('head', to=TARGET)` writes the state out.",
            )
            plan = replace(plan, warnings=(warning,))
        return conclude(
            context, events, intent, plan, timeline=timeline, holding=wanted, source=source
        )


def _plan(intent: Intent, staging: Staging, head: VersionRow | None) -> tuple[Restore, Holding]:
    if intent.if_head not in (None, _id_of(head)):
        raise Conflict("Head has moved. Nothing was changed.", hint="Preview it again.")

    wanted = intent.wanted(staging, holding_of(head))
    new = StateReader(staging, wanted)
    try:
        old = StateReader(staging, holding_of(head))
        changes = Diff(old, new, file_name=file_name(head.source if head else None))
    except SnapshotCorrupted:
        # A restore is the way out of a damaged head.
        changes = None
    return Restore(message=intent.message, changes=changes), wanted


def _id_of(head: VersionRow | None) -> str:
    return head.hash.hex() if head else ""
