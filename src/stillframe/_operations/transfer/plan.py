"""Deciding what the destination's catalog gains from the origin's. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from stillframe._core.results import short_version_id, snapshot_id
from stillframe._errors import Conflict, NotFound
from stillframe._operations.transfer.snapshot_marks import TransferRules, is_live, merged
from stillframe._storage.catalog import Catalog
from stillframe._storage.rows import SnapshotRow, TakingRow


@dataclass(frozen=True)
class TransferPlan:
    """`arrived` became live at the destination, and `deleted` stopped being so.

    The rest is where the sides will still differ. `behind` names timelines on which the destination
    is further. It keeps `spared`, which the origin deleted, and does without `declined` and
    `expired`, which it dropped itself.
    """

    changes: Catalog = field(default_factory=Catalog)
    arrived: list[SnapshotRow] = field(default_factory=list)
    deleted: list[SnapshotRow] = field(default_factory=list)
    behind: list[str] = field(default_factory=list)
    spared: list[SnapshotRow] = field(default_factory=list)
    declined: list[SnapshotRow] = field(default_factory=list)
    expired: list[bytes] = field(default_factory=list)

    def summary(self) -> str:
        return f"{len(self.changes.versions)} versions, {len(self.arrived)} snapshots"


def make_plan(origin: Catalog, destination: Catalog, rules: TransferRules) -> TransferPlan:
    """Raise `Conflict` for history that has diverged, or a name that means two things."""
    if rules.timeline is not None:
        origin = _part(origin, destination, rules.timeline)

    plan = TransferPlan()
    plan.changes.features.update(origin.features - destination.features)
    _plan_heads(plan, origin, destination)
    _plan_snapshots(plan, origin, destination, rules)
    _require_free_names(plan, destination)
    _plan_versions(plan, origin, destination, rules)
    return plan


def _part(origin: Catalog, destination: Catalog, timeline: str) -> Catalog:
    """Narrow a catalog to one timeline, and those that it needs and the destination lacks."""
    if timeline not in origin.heads:
        raise NotFound(f"There is no timeline {timeline} to copy. Nothing was changed.")

    def home(taking: TakingRow) -> str | None:
        return taking.timeline or origin.versions[taking.version].timeline

    names = {timeline}
    while True:
        takings = {hash: it for hash, it in origin.takings.items() if home(it) in names}
        taken = {taking.snapshot for taking in takings.values()}
        snapshots = {hash: row for hash, row in origin.snapshots.items() if hash in taken}

        starts = [origin.heads[name] for name in names]
        starts += (taking.version for taking in takings.values())
        starts += (row.version for row in snapshots.values())
        reached = _ancestors(origin, starts)
        needed = {origin.versions[it].timeline for it in reached - destination.versions.keys()}
        if needed <= {*names, None}:
            break
        names.update(filter(None, needed))

    tags = {(taking.snapshot, tag) for taking in takings.values() for tag in taking.tags}
    for hash, row in snapshots.items():
        snapshots[hash] = row._replace(tags=tuple(it for it in row.tags if (hash, it) in tags))
    versions = {hash: row for hash, row in origin.versions.items() if hash in reached}
    heads = {name: origin.heads[name] for name in names}
    return Catalog(versions, heads, takings, snapshots, origin.features)


def _ancestors(catalog: Catalog, starts: Iterable[bytes]) -> set[bytes]:
    reached: set[bytes] = set()
    waiting = list(starts)
    while waiting:
        hash = waiting.pop()
        if hash not in reached and hash in catalog.versions:
            reached.add(hash)
            waiting += catalog.versions[hash].parents
    return reached


def _plan_heads(plan: TransferPlan, origin: Catalog, destination: Catalog) -> None:
    diverged = {}
    for name, offered in sorted(origin.heads.items()):
        held = destination.heads.get(name)
        if held == offered:
            continue
        if held is None or held in _ancestors(origin, [offered]):
            plan.changes.heads[name] = offered
        elif offered in _ancestors(destination, [held]):
            plan.behind.append(name)
        else:
            diverged[name] = f"{name} ({short_version_id(offered)} and {short_version_id(held)})"

    if diverged:
        raise Conflict(
            f"Each side has versions that the other lacks on timeline"
            f" {', '.join(diverged.values())}. Nothing was changed.",
            conflicts=list(diverged),
            hint="Pull into a new repository, and bring your work to it with"
            " `repo.snapshots.download()` and `repo.snapshots.upload()`."
            " `stillframe.open(timeline=...)` copies another timeline alone.",
        )


def _plan_snapshots(
    plan: TransferPlan, origin: Catalog, destination: Catalog, rules: TransferRules
) -> None:
    new_takings = {
        hash: it for hash, it in origin.takings.items() if hash not in destination.takings
    }
    plan.changes.takings.update(new_takings)

    known = destination.takings_by_snapshot()
    for hash, takings in origin.takings_by_snapshot().items():
        offered, held = origin.snapshots.get(hash), destination.snapshots.get(hash)
        row = offered
        if hash in known:
            row = merged(
                offered,
                held,
                rules,
                retaken_at_origin=any(it.hash in new_takings for it in takings),
                retaken_at_destination=any(it.hash not in origin.takings for it in known[hash]),
            )

        if row and row != held:
            plan.changes.snapshots[hash] = row
        if row and is_live(row) != is_live(held):
            (plan.arrived if is_live(row) else plan.deleted).append(row)
        if row and is_live(row) and not is_live(offered):
            plan.spared.append(row)
        if offered and is_live(offered) and not is_live(row):
            plan.declined.append(offered)


def _require_free_names(plan: TransferPlan, destination: Catalog) -> None:
    holders: dict[str, SnapshotRow] = {}
    clashes = {}
    for row in (destination.snapshots | plan.changes.snapshots).values():
        if row.name is None or not is_live(row):
            continue
        holder = holders.setdefault(row.name, row)
        if holder is not row:
            ids = f"{snapshot_id(holder.hash)} and {snapshot_id(row.hash)}"
            clashes[row.name] = f"{row.name!r} ({ids})"

    if clashes:
        raise Conflict(
            f"The two sides have other content under the name {', '.join(clashes.values())}."
            " Nothing was changed.",
            conflicts=list(clashes),
            hint="Delete one of the two. If you have,"
            " `deletions=True` carries that to the other side.",
        )


def _plan_versions(
    plan: TransferPlan, origin: Catalog, destination: Catalog, rules: TransferRules
) -> None:
    """Plan the versions to copy. One that expired at the destination returns only if needed."""
    changes = plan.changes
    arrived = {row.hash for row in plan.arrived}
    needed = set(changes.heads.values())
    needed.update(taking.version for taking in changes.takings.values())
    needed.update(it.version for it in origin.takings.values() if it.snapshot in arrived)

    for hash, version in origin.versions.items():
        held = destination.versions.get(hash)
        if held is None:
            changes.versions[hash] = version
        elif held.expired and not version.expired:
            if rules.revive or rules.keeps_everything or hash in needed:
                changes.versions[hash] = version
            else:
                plan.expired.append(hash)
