"""One database, with its blocks and the parts of its catalog."""

import time
from collections.abc import Iterator

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.audit import AuditLog
from stillframe._storage.blocks import BlockReader
from stillframe._storage.database import Database
from stillframe._storage.features import RequiredFeatures
from stillframe._storage.notes import Notes
from stillframe._storage.sealing import wrong_row
from stillframe._storage.snapshots import SnapshotCatalog
from stillframe._storage.versions import Versions

UNKNOWN_COUNT = -1

_PAGE_ROWS = 4096


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.blocks = BlockReader.of(database)
        self.versions = Versions(database)
        self.snapshots = SnapshotCatalog(database)
        self.audit = AuditLog(database)
        self.notes = Notes(database)
        self.features = RequiredFeatures(database)

    @property
    def unmasked(self) -> "Store":
        """This store or, if it masks what it shows, the one behind it."""
        return self

    def gc_count(self) -> int:
        """Return how often gc has removed anything. While that is unchanged, no block is gone."""
        try:
            return int(self.notes.get("gc", "count") or 0)
        except SnapshotCorrupted:
            return UNKNOWN_COUNT

    def count_gc(self) -> None:
        """Raise the count. A damaged one restarts at a number that nobody can have read."""
        count = self.gc_count()
        self.notes.set("gc", "count", time.time_ns() if count == UNKNOWN_COUNT else count + 1)

    def block_pages(self) -> Iterator[list[bytes]]:
        """Yield the hash of every stored block, a page at a time."""
        sql = f"SELECT hash FROM blocks WHERE hash > ? ORDER BY hash LIMIT {_PAGE_ROWS}"
        last = b""
        while page := [hash for (hash,) in self.database.query(sql, (last,))]:
            if not all(isinstance(hash, bytes) for hash in page) or page[-1] <= last:
                raise wrong_row("the order of its blocks")
            yield page
            last = page[-1]

    def patches(self) -> list[tuple[bytes, bytes]]:
        """Return the hash of each block that is stored as a patch, with the hash of its base."""
        return self.database.query("SELECT hash, base FROM blocks WHERE base IS NOT NULL")

    def remove_blocks(self, hashes: list[bytes]) -> None:
        self.database.execute_many("DELETE FROM blocks WHERE hash = ?", [(h,) for h in hashes])
