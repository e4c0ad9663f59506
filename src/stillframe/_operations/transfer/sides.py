"""The two kinds of place that history moves between: a repository, and a store of packs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from stillframe._core import stale_sources
from stillframe._core.audit import audit_alone
from stillframe._core.context import Context
from stillframe._core.events import SnapshotCreated, SnapshotDeleted
from stillframe._core.results import snapshot_id, snapshot_of
from stillframe._core.transaction import Overtaken, Transaction, transaction
from stillframe._operations.transfer.plan import TransferPlan
from stillframe._storage import ledger
from stillframe._storage.allowance import Allowance
from stillframe._storage.blocks import Block
from stillframe._storage.catalog import Catalog, read_catalog, write_changes
from stillframe._storage.erasures import read_erasures
from stillframe._storage.remote.log import Link, RemoteLog
from stillframe._storage.remote.objects import Objects
from stillframe._storage.remote.packs import PackInventory, Packs
from stillframe._storage.staging import Staging
from stillframe._storage.sync_points import SyncPoint

# Each costs a few round trips, and storage ends a chain of patches by then anyway.
_MAX_GENERATIONS = 32
_PAST_THE_LIMIT = "No history was copied. If you trust it, pull with `unlimited=True`."


class Arrival(NamedTuple):
    """A whole block. `similar` names one that it resembles."""

    data: bytes
    similar: bytes | None


class RepositorySide:
    """A repository as one side of a transfer. Others may write to it or run gc meanwhile."""

    def __init__(
        self, context: Context, name: str, *, action: str, partner: str, unlimited: bool
    ) -> None:
        self.allowance = Allowance(name, hint=_PAST_THE_LIMIT, unlimited=unlimited)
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
        """This and `is_empty` work even if the catalog is damaged."""
        return dict(read_erasures(self.context.store))

    def is_empty(self) -> bool:
        return not self.context.store.database.query("SELECT 1 FROM versions LIMIT 1")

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
            for generation in _generations(blocks):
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

    def require_no_gc(self) -> None:
        if self.context.store.gc_count() != self._gc_count:
            raise Overtaken(f"A gc ran in {self.name} meanwhile.", hint="Try again.")

    def close(self) -> None:
        """Whoever opened the repository closes it."""


class PackSide:
    """A folder or a bucket as one side of a transfer. Only an erasure removes from it.

    With `since`, its catalog has only what it has gained since that sync point.
    """

    def __init__(
        self, objects: Objects, name: str, *, unlimited: bool, since: SyncPoint | None = None
    ) -> None:
        self.allowance = Allowance(name, hint=_PAST_THE_LIMIT, unlimited=unlimited)
        self.name = name
        self._objects = objects
        self._since = since
        self._offered_bytes = 0

        chain = [Link(*it) for it in since.chain] if since else []
        self._log = RemoteLog(objects, name, self.allowance, chain)
        inventory = PackInventory(*since.packs) if since else None
        self.packs = Packs(objects, self._log.packs, self.allowance, self.erasures(), inventory)

    def catalog(self) -> Catalog:
        return self._log.catalog

    def erasures(self) -> dict[bytes, int]:
        return dict(self._since.erasures if self._since else ()) | self._log.catalog.erasures

    def is_empty(self) -> bool:
        return not self._log.catalog.versions

    def start_anew(self, erasures: Collection[bytes]) -> None:
        """Look empty, so that the next commit replaces the whole catalog, with packs of its own."""
        self._log.start_anew()
        self.packs.close()
        self.packs = Packs(self._objects, {}, self.allowance, erasures)

    def count_superseded(self) -> int:
        """Return how many files from before an erasure are still there."""
        return len(self._log.superseded) + len(self.packs.superseded)

    def remove_superseded(self) -> None:
        self._log.empty_superseded()
        self.packs.remove_superseded()

    def read(self, hashes: Sequence[bytes]) -> dict[bytes, Block]:
        if self.packs.unlisted and not all(hash in self.packs for hash in hashes):
            self.packs.list_older(self._log.all_packs())
        return {hash: Block(data) for hash, data in self.packs.read(hashes).items()}

    def lacking(self, blocks: Mapping[bytes, Arrival]) -> dict[bytes, Arrival]:
        """Leave out the blocks that an older pack holds, if it pays to find out which those are.

        It does once the blocks that a push has offered outweigh the log that must be read for it.
        """
        self._offered_bytes += sum(len(it.data) for it in blocks.values())
        if self.packs.unlisted and self._offered_bytes >= self._log.unread_bytes():
            self.packs.list_older(self._log.all_packs())
        return {hash: it for hash, it in blocks.items() if hash not in self.packs}

    def write(self, blocks: Mapping[bytes, Arrival]) -> None:
        self.packs.write([(hash, arrival.data) for hash, arrival in blocks.items()])

    def commit(self, plan: TransferPlan) -> None:
        if not self._log.append(plan.changes, self.packs.unlogged):
            raise Overtaken(f"Someone else pushed to {self.name} meanwhile.", hint="Try again.")
        self.packs.note_logged()

    def position(self) -> tuple[list[list[Any]], list[Any]] | None:
        """Return a sync point's `chain` and `packs`, or None if the remote is not whole."""
        chain = None if self.packs.lost() else self._log.chain()
        return None if chain is None else (list(map(list, chain)), list(self.packs.inventory()))

    def audit(self, summary: str) -> None:
        """Do nothing, since a store of packs has no audit log."""

    def require_no_gc(self) -> None:
        """A store of packs has no gc, but a push that replaces its history deletes packs."""
        if self._log.is_outdated():
            raise Overtaken(f"Someone else pushed to {self.name} meanwhile.", hint="Try again.")

    def close(self) -> None:
        self.packs.close()


Side = RepositorySide | PackSide


def _generations(blocks: Mapping[bytes, Arrival]) -> list[list[Arrival]]:
    """Order blocks into batches, so that a patch's base is stored before the patch."""
    numbers: dict[bytes | None, int] = {}
    groups = defaultdict(list)
    for hash, arrival in blocks.items():
        number = numbers.get(arrival.similar, -1) + 1
        if number > _MAX_GENERATIONS:
            number, arrival = 0, Arrival(arrival.data, None)
        numbers[hash] = number
        groups[number].append(arrival)
    return [groups[number] for number in sorted(groups)]
