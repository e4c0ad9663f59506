"""`verify`, which rereads the whole repository and names what is damaged. It never writes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from stillframe._core import refs
from stillframe._core.context import Context
from stillframe._core.results import Snapshot, snapshot_id, snapshot_of
from stillframe._core.transaction import transaction
from stillframe._errors import SnapshotCorrupted, StillframeError
from stillframe._operations.upkeep.lost_rows import describe_lost_rows
from stillframe._records.walk import references, roots_of, walk
from stillframe._storage import ledger
from stillframe._storage.blocks import Block
from stillframe._storage.copied_files import copied_files
from stillframe._storage.rows import SnapshotRow, TakingRow, VersionRow
from stillframe._storage.store import Store
from stillframe._storage.version_graph import stray_tips

_MAX_PROBLEMS = 100
_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Verification:
    """The result of `verify`: the first 100 problems, and every damaged snapshot and version."""

    problems: tuple[str, ...]
    damaged_snapshots: tuple[Snapshot, ...]
    damaged_versions: tuple[str, ...]
    blocks_checked: int
    versions_checked: int

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass
class _CheckedRows:
    versions: dict[bytes, VersionRow] = field(default_factory=dict)
    snapshots: list[SnapshotRow] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def verify(context: Context, expect: refs.Ref | None) -> Verification:
    """Verify without blocking writers, and retry if a concurrent gc may explain a problem."""
    for _ in range(_ATTEMPTS - 1):
        gc_count = context.store.gc_count()
        result = _verify(context, expect)
        if result.ok or context.store.gc_count() == gc_count:
            return result

    with transaction(context):
        return _verify(context, expect)


def catalog_damage(store: Store) -> list[str]:
    return _read_catalog(store).problems


def _verify(context: Context, expect: refs.Ref | None) -> Verification:
    store = context.store
    catalog = _read_catalog(store)
    problems = catalog.problems
    if expect is not None:
        problems += _check_expected(context, expect)

    kept = [version for version in catalog.versions.values() if not version.expired]
    roots = roots_of(row.holding for rows in (kept, catalog.snapshots) for row in rows)
    seen: set[bytes] = set()
    damaged: set[bytes] = set()
    try:
        for count, (hash, outcome) in enumerate(_every_block(store, roots, seen)):
            context.progress("Verifying blocks", count, None)
            if isinstance(outcome, SnapshotCorrupted):
                damaged.add(hash)
                problems.append(str(outcome))
        affected = _with_ancestors(store, roots, damaged) if damaged else damaged
        problems += map(str, (*store.audit.damage(), *store.notes.damage()))
    except SnapshotCorrupted as error:
        problems.append(str(error))
        affected = set(roots)

    return Verification(
        problems=tuple(problems[:_MAX_PROBLEMS]),
        damaged_snapshots=tuple(
            snapshot_of(row) for row in catalog.snapshots if not affected.isdisjoint(row.holding)
        ),
        damaged_versions=tuple(it.hash.hex() for it in kept if not affected.isdisjoint(it.holding)),
        blocks_checked=len(seen),
        versions_checked=len(catalog.versions),
    )


def _every_block(
    store: Store, roots: list[bytes], seen: set[bytes]
) -> Iterator[tuple[bytes, Block | SnapshotCorrupted]]:
    blocks = store.blocks.fresh()
    yield from walk(blocks, roots, seen)

    unheld = [hash for page in store.block_pages() for hash in page if hash not in seen]
    seen.update(unheld)
    # Chunks that copy from one file are read together, so that the file is read once.
    files = copied_files(blocks.fetch, unheld)
    yield from blocks.attempt(sorted(unheld, key=lambda hash: files.get(hash, b"")))


def _with_ancestors(store: Store, roots: list[bytes], damaged: set[bytes]) -> set[bytes]:
    """Return the damaged blocks, and every block that refers to one, directly or not."""
    parents: defaultdict[bytes, list[bytes]] = defaultdict(list)
    for hash, outcome in walk(store.blocks.fresh(), roots, set()):
        for child in references(outcome) if isinstance(outcome, Block) else ():
            parents[child].append(hash)

    affected, waiting = set(damaged), list(damaged)
    while waiting:
        above = [parent for parent in parents[waiting.pop()] if parent not in affected]
        affected.update(above)
        waiting += above
    return affected


def _read_catalog(store: Store) -> _CheckedRows:
    """Read and check the catalog.

    Each row is read before the rows that it refers to, so a concurrent write cannot look like loss.
    """
    catalog = _CheckedRows()
    try:
        catalog.problems += (f"The database is damaged: {it}" for it in store.database.check())
        taken = _read_snapshots(store, catalog)
        _read_versions(store, catalog)
        catalog.problems += _missing_versions(catalog, taken)
        catalog.problems += _wrong_heads(store, catalog)
        catalog.problems += describe_lost_rows(store, ledger.lost_rows(store))
        misplaced = store.snapshots.misplaced_tags()
        catalog.problems += (f"The tag {it} may name the wrong snapshot." for it in misplaced)
    except SnapshotCorrupted as error:
        catalog.problems.append(str(error))
    return catalog


def _read_snapshots(store: Store, catalog: _CheckedRows) -> dict[bytes, TakingRow]:
    takings: dict[bytes, TakingRow] = {}
    for row in store.snapshots.checked():
        if isinstance(row, SnapshotCorrupted):
            catalog.problems.append(str(row))
        elif isinstance(row, SnapshotRow):
            catalog.snapshots.append(row)
        else:
            takings[row.hash] = row
    return takings


def _read_versions(store: Store, catalog: _CheckedRows) -> None:
    for row in store.versions.checked():
        if isinstance(row, SnapshotCorrupted):
            catalog.problems.append(str(row))
        else:
            catalog.versions[row.hash] = row


def _missing_versions(catalog: _CheckedRows, takings: dict[bytes, TakingRow]) -> Iterator[str]:
    versions = catalog.versions
    earlier = set()
    for version in versions.values():
        for parent in version.parents:
            if parent not in versions:
                yield f"The chain is broken: {version.hash.hex()} follows the lost {parent.hex()}."
            elif parent not in earlier:
                yield f"Version {version.hash.hex()} is stored before its parent."
        earlier.add(version.hash)

    taken = {taking.snapshot for taking in takings.values()}
    for row in catalog.snapshots:
        if row.version not in versions or row.hash not in taken:
            yield f"Snapshot {snapshot_id(row.hash)} has lost its version or its taking."

    for taking in takings.values():
        if taking.version not in versions:
            yield f"A taking of {snapshot_id(taking.snapshot)} has lost its version."


def _wrong_heads(store: Store, catalog: _CheckedRows) -> Iterator[str]:
    names = {it.timeline for it in catalog.versions.values() if it.timeline}
    heads: dict[str, bytes] = {}
    settled = set()
    for name in names.union(store.versions.timelines()):
        try:
            head = store.versions.head(name)
        except SnapshotCorrupted as error:
            yield str(error)
            settled.add(name)
            continue

        if head and head.expired:
            yield f"The head of timeline {name} is not its newest version."
        if head:
            heads[name] = head.hash
            if head.expired or head.hash not in catalog.versions:
                settled.add(name)

    # A timeline that was written since its versions were read cannot be judged by them.
    deleted = store.versions.deleted_heads()
    for name, hash in deleted:
        if hash not in catalog.versions:
            settled.add(name)
            if store.versions.get(hash) is None:
                yield f"The deleted timeline {name} has lost its head."

    for name in stray_tips(catalog.versions, heads, deleted).keys() - settled:
        yield f"The head of timeline {name} is not its newest version."


def _check_expected(context: Context, expect: refs.Ref) -> list[str]:
    """Return a problem unless the expected version is in the history of some timeline."""
    versions = context.store.versions
    try:
        expected = refs.locate(context, expect).version
        heads = filter(None, map(versions.head, versions.timelines()))
        if expected and any(expected in versions.history(head) for head in heads):
            return []
    except StillframeError as error:
        return [f"The expected version is not in the history. {error}"]
    return [f"The expected version {refs.ref_text(expect)} is not in any timeline's history."]
