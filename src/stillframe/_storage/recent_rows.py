"""Telling the catalog rows that were stored after some moment from those stored before it."""

from collections.abc import Iterable

from stillframe._storage.catalog import NeedsWholeCatalog
from stillframe._storage.database import EVERY_ROW
from stillframe._storage.rows import TakingRow, VersionRow
from stillframe._storage.sealing import all_rows, hash_range
from stillframe._storage.snapshots import load_taking
from stillframe._storage.store import Store
from stillframe._storage.versions import load_version


class RecentRows:
    """The moment is given by the hashes of the version and the taking that were then the newest.

    Versions and takings keep their order, unless the catalog is healed or rewritten.
    """

    def __init__(self, store: Store, last_version: bytes | None, last_taking: bytes | None) -> None:
        self._database = store.database
        self._version_seq = self._seq("SELECT seq FROM versions WHERE hash = ?", last_version)
        self._taking_seq = self._seq("SELECT seq FROM takings WHERE seal = ?", last_taking)

    def new_versions(self) -> dict[bytes, VersionRow]:
        rows = all_rows(self._database, "versions", "hash, body, expired", after=self._version_seq)
        return {row[1]: load_version(*row[1:]) for row in rows}

    def new_takings(self) -> dict[bytes, TakingRow]:
        rows = all_rows(self._database, "takings", "body, seal", after=self._taking_seq)
        return {row[2]: load_taking(*row[1:]) for row in rows}

    def old_versions(self, hashes: Iterable[bytes]) -> dict[bytes, VersionRow]:
        """Return those of the versions that were there at the moment, oldest first."""
        sql = "SELECT seq, hash, body, expired FROM versions WHERE hash = ? AND seq <= ?"
        rows = [row for it in hashes for row in self._database.query(sql, (it, self._version_seq))]
        return {row[1]: load_version(*row[1:]) for row in sorted(rows)}

    def old_takings(self, prefixes: Iterable[bytes]) -> dict[bytes, TakingRow]:
        """Return the old takings of the snapshots whose hashes start so, oldest first."""
        sql = "SELECT seq, body, seal FROM takings WHERE snapshot BETWEEN ? AND ? AND seq + 0 <= ?"
        ranges = (hash_range(prefix.hex()) for prefix in prefixes)
        rows = [row for it in ranges for row in self._database.query(sql, (*it, self._taking_seq))]
        return {row[2]: load_taking(*row[1:]) for row in sorted(rows)}

    def count_snapshots(self) -> int:
        """Count the snapshots of any age. The database does that without reading their rows."""
        return int(self._database.query("SELECT count(*) FROM snapshots")[0][0])

    def _seq(self, sql: str, hash: bytes | None) -> int:
        if hash is None:
            return -EVERY_ROW
        rows = self._database.query(sql, (hash,))
        if not rows or not isinstance(rows[0][0], int):
            raise NeedsWholeCatalog
        return rows[0][0]
