"""One attempt at a transfer: plan, copy blocks in packs, then change the catalog in one step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from stillframe._core.context import Context
from stillframe._core.results import snapshot_of
from stillframe._core.transaction import Overtaken, Transaction, transaction
from stillframe._errors import SnapshotCorrupted, with_hint
from stillframe._operations.transfer import block_copying, catalog_checks
from stillframe._operations.transfer.block_feed import BlockFeed
from stillframe._operations.transfer.comparison import Comparison
from stillframe._operations.transfer.diverged_timelines import join_diverged
from stillframe._operations.transfer.erasure_guard import ErasureGuard
from stillframe._operations.transfer.pack_side import PackSide
from stillframe._operations.transfer.plan import TransferPlan, make_plan
from stillframe._operations.transfer.plan_warnings import plan_warnings
from stillframe._operations.transfer.repository_side import RepositorySide
from stillframe._operations.transfer.results import Transfer
from stillframe._operations.transfer.rules import TransferRules
from stillframe._operations.transfer.sides import Side
from stillframe._operations.upkeep.lost_rows import REPAIR_HINT, require_no_lost_rows
from stillframe._operations.write_back.job import Request, Restore
from stillframe._storage.catalog import Catalog
from stillframe._storage.mending import mend_catalog
from stillframe._storage.rows import Holding

_MEND_REMOTE = "`repo.push(REMOTE, heal=True)` puts back those that this repository has."


@dataclass(frozen=True)
class _Planned:
    """A plan whose blocks are copied, with what it was made from. `held` was there before."""

    offered: Catalog
    before: Catalog
    plan: TransferPlan
    rules: TransferRules
    held: set[Holding]

    def adjusted_to(self, current: Catalog) -> TransferPlan | None:
        """Return the plan for the destination as it is now, or None if that needs a new attempt."""
        if current == self.before:
            return self.plan
        if self.plan.changes.erasures or current.erasures != self.before.erasures:
            return None

        plan = make_plan(self.offered, current, self.rules)
        stored = self.held | block_copying.holdings_of(self.plan.changes)
        return plan if block_copying.holdings_of(plan.changes) <= stored else None


@dataclass
class TransferRun:
    """One push or pull. Its counts add up over all attempts, since copied blocks stay."""

    context: Context
    remote: str
    guard: ErasureGuard
    deletions: bool
    revive: bool
    heal: bool
    merge: Request | None
    merges: Sequence[Restore] = ()
    blocks: int = 0
    size_bytes: int = 0
    healed: int = 0
    unhealed: int = 0

    def copy(self, comparison: Comparison, origin: Side, destination: Side) -> Transfer | None:
        """Return None if the destination has followed an erasure, and must be read afresh."""
        feed = BlockFeed(origin, destination, self.context.progress)
        try:
            plan = self._copy(comparison, feed, origin, destination)
        except SnapshotCorrupted:
            # What looks like damage may be a gc that removed expired data on the way.
            origin.require_no_gc()
            destination.require_no_gc()
            raise
        finally:
            self.blocks += feed.blocks_sent
            self.size_bytes += feed.bytes_sent

        if plan is None:
            return None

        origin.audit(plan.summary())
        changed = plan.changes.snapshots.keys() | {
            it.snapshot for it in plan.changes.takings.values()
        }
        return Transfer(
            remote=self.remote,
            timelines=(*plan.changes.heads, *plan.diverged),
            versions=len(plan.changes.versions),
            snapshots=len(plan.arrived),
            updated=len(changed) - len(plan.arrived) - len(plan.deleted),
            deleted=tuple(map(snapshot_of, plan.deleted)),
            blocks=self.blocks,
            size_bytes=self.size_bytes,
            healed=self.healed,
            unhealed=self.unhealed,
            warnings=tuple(self._warnings(comparison, plan, origin.name, destination)),
            merged=tuple(it.version for it in self.merges if it.version),
            conflicts=tuple(conflict for it in self.merges for conflict in it.conflicts),
        )

    def _copy(
        self, comparison: Comparison, feed: BlockFeed, origin: Side, destination: Side
    ) -> TransferPlan | None:
        offered = at_origin = comparison.catalog(origin)
        if offered.erasures and isinstance(origin, RepositorySide):
            # Versions that were read before an erasure must not travel under its name.
            origin.require_no_gc()
        with catalog_checks.distrusting(origin.name):
            catalog_checks.require_connected(offered)

        rules = TransferRules(
            timeline=self.context.chosen_timeline,
            deletions=self.deletions,
            revive=self.revive,
            keeps_everything=isinstance(destination, PackSide),
            marks=comparison.marks,
            now=self.context.now(),
            merges=self.merge is not None,
            lost_at_origin=partial(comparison.lost_at, origin),
        )
        if self.guard.must_follow(offered, origin, destination):
            old = _sound_catalog(comparison, destination)
            if isinstance(destination, RepositorySide):
                self.guard.rewrite_repository(feed, offered, origin, destination, old, rules)
                return None
            offered = self.guard.restart_packs(offered, destination, rules)

        with catalog_checks.distrusting(origin.name):
            self._heal(feed, offered, destination)
        before = _sound_catalog(comparison, destination)
        held = set() if self.unhealed else block_copying.holdings_of(before)
        with catalog_checks.distrusting(origin.name):
            plan = make_plan(offered, before, rules)
            catalog_checks.require_sound_rows(plan.changes)
            comparison.require_enough_for(plan, rules)
            is_absent = any(row.hash not in offered.snapshots for row in plan.deleted)
            if is_absent and isinstance(origin, RepositorySide):
                # A snapshot that the origin has lost looks like one that it has purged.
                require_no_lost_rows(origin.context.store, origin.lost_rows)
            allowance = None if rules.keeps_everything else origin.allowance
            block_copying.copy_content(feed, before, plan.changes, held, allowance)

        if plan.changes or feed.blocks_sent:
            if isinstance(destination, PackSide):
                destination.commit(plan)
            else:
                planned = _Planned(offered, before, plan, rules, held)
                before, plan = self._commit_rows(comparison, destination, planned)
        self.guard.note_commit()
        comparison.remember(at_origin, before | plan.changes)
        return plan

    def _commit_rows(
        self, comparison: Comparison, destination: RepositorySide, planned: _Planned
    ) -> tuple[Catalog, TransferPlan]:
        """Return the destination's catalog as it was under the lock, and the plan for that."""

        def plan_now() -> tuple[Catalog, TransferPlan]:
            current = comparison.current_catalog(destination)
            if plan := planned.adjusted_to(current):
                return current, plan
            raise Overtaken(f"{destination.name} changed meanwhile.", hint="Try again.")

        def finish(work: Transaction, plan: TransferPlan) -> None:
            if self.merge:
                self.merges = join_diverged(work, plan, self.merge)
            comparison.note_own_commit(destination)

        return destination.commit(plan_now, finish)

    def _heal(self, feed: BlockFeed, offered: Catalog, destination: Side) -> None:
        """Replace missing packs. With `heal`, also read everything and mend what is damaged."""
        if isinstance(destination, PackSide):
            if self.heal:
                destination.packs.check()
            self.unhealed = block_copying.heal_blocks(feed, destination.packs.lost())
        elif self.heal:
            catalog_checks.require_sound_rows(offered)
            context = destination.context
            with transaction(context) as work:
                destination.require_no_gc()
                if rows := mend_catalog(context.store, offered):
                    work.audit("heal", None, f"{rows} rows")
            self.healed += rows
            self.unhealed = block_copying.heal_holdings(feed, destination.catalog())
        self.healed += feed.blocks_sent

    def _warnings(
        self, comparison: Comparison, plan: TransferPlan, origin: str, receiver: Side
    ) -> Iterator[str]:
        destination = receiver.name
        if isinstance(receiver, RepositorySide) and receiver.stale_locations:
            yield with_hint(
                f"Only head moved in {destination}."
                f" {', '.join(receiver.stale_locations)} was not written.",
                "`repo.restore('head')` writes it. Do that before the next capture.",
            )
        yield from (warning for it in self.merges for warning in it.warnings)
        expired = len(plan.expired) + comparison.expired_left_out
        yield from plan_warnings(
            plan, origin, destination, deletions=self.deletions, expired=expired
        )
        for side, lost in comparison.lost_snapshots.items():
            fact = f"Snapshots that are gone from {side.name}, and were not purged: {len(lost):,}."
            yield with_hint(fact, _MEND_REMOTE if comparison.is_remote(side) else REPAIR_HINT)
        if self.unhealed:
            yield f"Blocks lost in {destination} that {origin} lacks too: {self.unhealed:,}."


def _sound_catalog(comparison: Comparison, destination: Side) -> Catalog:
    try:
        catalog = comparison.catalog(destination)
    except SnapshotCorrupted as error:
        error.hint = "`heal=True` mends what the other side has a copy of."
        raise

    with catalog_checks.distrusting(destination.name):
        catalog_checks.require_connected(catalog)
    return catalog
