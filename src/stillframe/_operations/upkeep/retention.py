"""`prune`, which deletes the snapshots and expires the versions that no rule keeps."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime, timedelta

from stillframe._core.context import Context
from stillframe._core.failed_checks import with_baselines
from stillframe._core.policy import Retention
from stillframe._core.results import Snapshot, snapshot_of
from stillframe._core.snapshot_writes import soft_delete
from stillframe._core.transaction import Transaction, transaction
from stillframe._errors import Conflict
from stillframe._operations.upkeep.lost_rows import require_no_lost_rows
from stillframe._storage import ledger
from stillframe._storage.rows import SnapshotRow, TakingRow, VersionRow
from stillframe._storage.version_graph import fork_points
from stillframe._values import times

SAFETY_MICROS = times.span_micros(timedelta(days=30))


@dataclass(frozen=True, slots=True)
class KeptSnapshot:
    snapshot: Snapshot
    reasons: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pruning:
    """What `prune` did or, if `applied` is false, what it would do."""

    deleted: tuple[Snapshot, ...] = ()
    kept: tuple[KeptSnapshot, ...] = ()
    expired_versions: int = 0
    applied: bool = False


def prune(
    context: Context,
    retention: Retention,
    *,
    dry_run: bool,
    confirm: Callable[[Pruning], bool] | None = None,
) -> Pruning:
    plan = None
    if dry_run or confirm:
        plan = _prune(context, retention, None)
        if dry_run or (confirm and not confirm(plan)):
            return plan

    with transaction(context) as work:
        done = _prune(context, retention, work)
        if plan and _exceeds_plan(done, plan):
            raise Conflict(
                "More would go than the plan showed, as time passed or snapshots were taken."
                " Nothing was changed.",
                hint="Try again.",
            )
        return done


def _exceeds_plan(done: Pruning, plan: Pruning) -> bool:
    unplanned = {it.id for it in done.deleted} - {it.id for it in plan.deleted}
    return bool(unplanned) or done.expired_versions > plan.expired_versions


def _prune(context: Context, retention: Retention, work: Transaction | None) -> Pruning:
    """Apply the rules in the transaction `work`. Without one, only return what they would do."""
    catalog = context.store.snapshots
    live = {row.hash: row for row in catalog.all() if row.deleted is None}
    takings = [taking for taking in catalog.all_takings() if taking.snapshot in live]

    reasons = _reasons_to_keep(context, retention, live, takings)
    _keep_baselines(takings, reasons)
    unwanted = [row for hash, row in live.items() if hash not in reasons]
    kept_takings = [taking for taking in takings if taking.snapshot in reasons]
    expiring = _expiring(context, retention, kept_takings) if retention.expire_versions else []

    if work is None:
        deleted = [snapshot_of(row) for row in unwanted]
    else:
        if unwanted or expiring:
            # A lost row might have been the reason to keep them.
            require_no_lost_rows(context.store, ledger.lost_rows(context.store))
        deleted = [soft_delete(work, row, "prune") for row in unwanted]
        for version in expiring:
            context.store.versions.set_expired(version.hash, True)
        if expiring:
            work.audit("prune", None, f"{len(expiring)} versions expired")

    kept = [
        KeptSnapshot(snapshot_of(row), tuple(reasons[hash]))
        for hash, row in live.items()
        if hash in reasons
    ]
    return Pruning(tuple(deleted[::-1]), tuple(kept[::-1]), len(expiring), work is not None)


def _reasons_to_keep(
    context: Context, retention: Retention, live: dict[bytes, SnapshotRow], takings: list[TakingRow]
) -> dict[bytes, dict[str, None]]:
    """Return the reasons for keeping each snapshot. One that has no reason is left out."""
    now = context.now()
    reasons: defaultdict[bytes, dict[str, None]] = defaultdict(dict)
    by_source: defaultdict[Hashable, list[TakingRow]] = defaultdict(list)

    for taking in sorted(takings, key=lambda taking: taking.time)[::-1]:
        row = live[taking.snapshot]
        age = now - taking.time
        is_young = retention.max_age is not None and age < times.span_micros(retention.max_age)
        holds = {
            "pinned": row.pinned,
            "age": is_young,
            "safety": row.is_safety and age < SAFETY_MICROS,
            "tag": not set(retention.keep_tags).isdisjoint(taking.tags),
            "other timeline": context.chosen_timeline not in (None, taking.timeline),
        }
        for reason in filter(holds.__getitem__, holds):
            reasons[row.hash][reason] = None
        if not row.is_safety:
            by_source[taking.timeline, taking.source and taking.source.locations].append(taking)

    for group in by_source.values():
        for reason, count, period_of in _periodic_rules(retention):
            newest: dict[Hashable, bytes] = {}
            for taking in group:
                if len(newest) == count:
                    break
                period = period_of(times.from_micros(taking.time), taking)
                newest.setdefault(period, taking.snapshot)
            for hash in newest.values():
                reasons[hash][reason] = None
    return dict(reasons)


def _keep_baselines(takings: list[TakingRow], reasons: dict[bytes, dict[str, None]]) -> None:
    """Keep the last good snapshot before each failing one that is kept.

    A timeline's latest snapshot stays if it is in doubt, since the next check goes by its tag.
    """
    latest = {taking.timeline: taking for taking in takings}
    for taking, baseline in reversed(list(with_baselines(takings))):
        if taking is latest[taking.timeline]:
            reasons.setdefault(taking.snapshot, {"failed check": None})
        if taking.snapshot in reasons:
            reasons.setdefault(baseline.snapshot, {})["last good"] = None


def _periodic_rules(
    retention: Retention,
) -> list[tuple[str, int, Callable[[datetime, TakingRow], Hashable]]]:
    return [
        ("last", retention.keep_last, lambda time, taking: taking.snapshot),
        ("daily", retention.keep_daily, lambda time, taking: time.date()),
        ("weekly", retention.keep_weekly, lambda time, taking: time.isocalendar()[:2]),
        ("monthly", retention.keep_monthly, lambda time, taking: (time.year, time.month)),
    ]


def _expiring(context: Context, retention: Retention, kept: list[TakingRow]) -> list[VersionRow]:
    """Return the versions that are old enough to expire, and that nothing kept needs."""
    versions = context.store.versions
    heads = (versions.head(name) for name in versions.timelines())
    ends = {head.hash for head in heads if head}
    # A deleted timeline can be brought back, until gc lets its head expire.
    by_hash = {version.hash: version for version in versions.all()}
    deleted = (by_hash.get(head) for _, head in versions.deleted_heads())
    ends.update(head.hash for head in deleted if head and not head.expired)
    # Without their merge base, two timelines could no longer be merged.
    held = {taking.version for taking in kept} | ends | fork_points(by_hash, ends)
    newest_taking = {it.timeline: it.time for it in sorted(kept, key=lambda taking: taking.time)}

    def cutoff(timeline: str) -> int:
        if retention.max_age is not None:
            return context.now() - times.span_micros(retention.max_age)
        return newest_taking.get(timeline, 0)

    return [
        version
        for version in by_hash.values()
        if version.timeline
        and context.chosen_timeline in (None, version.timeline)
        and not version.expired
        and version.hash not in held
        and version.time <= cutoff(version.timeline)
    ]
