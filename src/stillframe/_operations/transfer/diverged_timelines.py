"""Merging the timelines on which both sides of a pull have new versions."""

from stillframe._core import stale_sources
from stillframe._core.context import own_source
from stillframe._core.refs import ResolvedRef
from stillframe._core.results import short_version_id
from stillframe._core.transaction import Transaction
from stillframe._errors import Conflict, with_hint
from stillframe._operations.transfer.plan import TransferPlan
from stillframe._operations.write_back.commits import conclude, require_stored
from stillframe._operations.write_back.job import Request, Restore, with_warnings
from stillframe._operations.write_back.merge_job import MergeJob
from stillframe._operations.write_back.requests import deciding
from stillframe._records.reader import StateReader
from stillframe._storage.staging import Staging


def join_diverged(work: Transaction, plan: TransferPlan, request: Request) -> list[Restore]:
    """Merge each diverged timeline, in the transaction that stores the pulled versions.

    So a timeline never has versions that its head does not reach, and a conflict stores none.
    """
    merges = []
    for timeline, (_, offered) in plan.diverged.items():
        try:
            merges.append(_join(work, timeline, offered, request))
        except Conflict as error:
            if len(plan.diverged) > 1:
                error.args = (f"Timeline {timeline}: {error.args[0]}", *error.args[1:])
            raise
    return merges


def _join(work: Transaction, timeline: str, offered: bytes, request: Request) -> Restore:
    context, store = work.context, work.context.store
    ours, theirs = store.versions.head(timeline), store.versions.require(offered)
    assert ours is not None
    name = f"the remote's {timeline} ({short_version_id(offered)})"
    job = MergeJob(context, request, ResolvedRef(theirs), name, timeline)

    staging = Staging(store.blocks, locked=True)
    merged = deciding(request, job.merged)(staging, StateReader(staging, ours.holding))
    staging.store(store.database)
    require_stored(context, merged.holding, ours)
    store.versions.mark_branched([timeline])

    stale_sources.mark(context, timeline, ours, merged.holding)

    result = job.plan(merged)
    source = own_source(timeline, ours if ours.timeline == timeline else theirs)
    if source and merged.holding != ours.holding:
        warning = with_hint(
            f"Only head moved. {', '.join(source.locations)} was not written.",
            "`repo.restore('head', to=TARGET)` writes the merged state out."
            " Do that before the next capture.",
        )
        result = with_warnings(result, warning)
    return conclude(work, job, result, timeline=timeline, holding=merged.holding, source=source)
