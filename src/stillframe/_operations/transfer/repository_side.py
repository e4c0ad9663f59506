"""A repository as one side of a transfer."""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from stillframe._core import stale_sources
from stillframe._core.audit import audit_alone
from stillframe._core.context import Context
from stillframe._core.events import SnapshotCreated, SnapshotDeleted
from stillframe._core.results import snapshot_id, snapshot_of
from stillframe._core.transaction import Overtaken, Transaction, transaction
from stillframe._errors import SnapshotCorrupted, StorageError
from stillframe._operations.transfer.arrivals import Arrival, in_generations
from stillframe._operations.transfer.catalog_checks import PAST_THE_LIMIT_HINT
from stillframe._operations.transfer.plan import TransferPlan
from stillframe._operations.transfer.recent_activity import EXPIRIES
from stillframe._storage import ledger
from stillframe._storage.allowance import Allowance
from stillframe._storage.blocks import Block
from stillframe._storage.catalog import Catalog, read_catalog, write_changes
from stillframe._storage.erasures import read_erasures
from stillframe._storage.staging import Staging


class RepositorySide:
    """Others may write to the repository or run gc while this is in use."""

    def __init__(
        self, context: Context, name: str, *, action: str, partner: str, unlimited: bool
    ) -> None:
        self.allowance = Allowance(name, hint=PAST_THE_LIMIT_HINT, unlimited=unlimited)
        if not unlimited:
            self.allowance.stored_bytes = context.store.database.size_bytes()

        self.context = context
        self.name = name
        self._action = action
        self._partner = partner
        self.stale_locations: list[str] = []
        self._gc_count = context.store.gc_count()
        self._blocks = context.store.blocks.fresh()

    def catalog(self) -> Catalog:
        return read_catalog(self.context.store)

    def erasures(self) -> dict[bytes, int]:
        """Return each erasure's time by its id. This works even if the catalog is damaged."""
        return dict(read_erasures(self.context.store))

    def is_empty(self) -> bool:
        return not self.context.store.database.query("SELECT 1 FROM versions LIMIT 1")

    @cached_property
    def lost_rows(self) -> ledger.RowIds:
        """The rows that are gone, though no audit line says so. This reads the whole audit log.

        The answer is kept, so ask a receiver only after it has received.
        """
        lost = ledger.lost_rows(self.context.store)
        if not any(lost):
            return lost
        # No lock is held, so a purge may look like a loss. By the second look, its line is there.
        return ledger.RowIds(*map(operator.and_, lost, ledger.lost_rows(self.context.store)))

    def lost_snapshots(self) -> set[bytes]:
        """Return the short hashes of the lost snapshots, or none if the log cannot be read."""
        with suppress(SnapshotCorrupted, StorageError):
            return self.lost_rows.snapshots
        return set()

    def read(self, hashes: Sequence[bytes]) -> dict[bytes, Block]:
        """Return those of the blocks that are stored intact."""
        found = {}
        for hash, outcome in self._blocks.attempt(hashes):
            if isinstance(outcome, Block):
                self.allowance.spend(len(outcome.data))
                found[hash] = outcome
        return found

    def write(self, blocks: Mapping[bytes, Arrival]) -> None:
        """Store blocks in one transaction, so that a later attempt need not copy them again."""
        store = self.context.store
        with transaction(self.context):
            self.require_no_gc()
            for generation in in_generations(blocks):
                staging = Staging(store.blocks, locked=False)
                for arrival in generation:
                    staging.put(*arrival)
                staging.store(store.database)

    def commit(
        self,
        plan_now: Callable[[], tuple[Catalog, TransferPlan]],
        finish: Callable[[Transaction, TransferPlan], None],
    ) -> tuple[Catalog, TransferPlan]:
        """Store the changes that `plan_now` plans under the lock, for the catalog that it returns.

        `finish` may add to the same transaction.
        """
        context = self.context
        with transaction(context) as work:
            self.require_no_gc()
            before, plan = plan_now()
            write_changes(context.store, before, plan.changes)
            self._mark_stale_sources(before, plan)

            work.events += (SnapshotCreated(snapshot_of(row)) for row in plan.arrived)
            for row in plan.deleted:
                work.events.append(SnapshotDeleted(snapshot_of(row)))
                work.audit("delete", snapshot_id(row.hash), row.name)
            for name in sorted(plan.changes.dropped):
                work.audit("timeline-delete", name, before.heads[name].hex())
            rows = ledger.entry(
                snapshots=plan.changes.snapshots,
                takings=plan.changes.takings,
                timelines=plan.changes.heads,
                deleted_timelines=sorted(plan.changes.dropped),
            )
            versions = plan.changes.versions.values()
            rows[EXPIRIES] = [sum(it.expired or it.hash in before.versions for it in versions)]
            work.audit(self._action, self._partner, plan.summary(), rows=rows)
            finish(work, plan)
        return before, plan

    def _mark_stale_sources(self, before: Catalog, plan: TransferPlan) -> None:
        versions = self.context.store.versions
        for name in sorted(plan.changes.heads.keys() & before.heads.keys()):
            old, new = (versions.require(it.heads[name]) for it in (before, plan.changes))
            if source := stale_sources.mark(self.context, name, old, new.holding):
                self.stale_locations += source.locations

    def audit(self, summary: str) -> None:
        done = f"The {self._action} was made"
        audit_alone(self.context, self._action, self._partner, summary, done=done)

    def has_had_gc(self) -> bool:
        return self.context.store.gc_count() != self._gc_count

    def require_no_gc(self) -> None:
        if self.has_had_gc():
            raise Overtaken(f"A gc ran in {self.name} meanwhile.", hint="Try again.")

    def close(self) -> None:
        """Whoever opened the repository closes it."""
