"""The audit log: each line holds the hash of the one before, and a note that of the newest."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.database import EVERY_ROW, Database
from stillframe._storage.notes import Notes
from stillframe._storage.rows import facts_of
from stillframe._storage.sealing import all_rows, seal, unseal, wrong_row

_KIND = "A"
_PAGE_ROWS = 32
_NEWEST = ("audit", "newest")
_INSERT = "INSERT INTO audit (time, actor, action, outcome, body, seal) VALUES (?, ?, ?, ?, ?, ?)"


class AuditRow(NamedTuple):
    """`rows` lists what the line's transaction added to the catalog, or purged; see `ledger.py`."""

    time: int
    actor: str | None
    action: str
    outcome: str
    subject: str | None = None
    detail: str | None = None
    rows: dict[str, list[Any]] | None = None
    previous: bytes | None = None


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._notes = Notes(database)

    def append(self, line: AuditRow) -> None:
        """Call inside a transaction."""
        body, body_seal = seal(_KIND, facts_of(line._replace(previous=self.newest())))
        self._notes.set(*_NEWEST, body_seal)
        self._database.execute(_INSERT, (*line[:4], body, body_seal))

    def replace_all(self, lines: Iterable[AuditRow]) -> None:
        """Make these lines the whole log, in a new chain. Call inside a transaction."""
        rows, previous = [], None
        for line in lines:
            body, previous = seal(_KIND, facts_of(line._replace(previous=previous)))
            rows.append((*line[:4], body, previous))
        self._database.execute("DELETE FROM audit")
        self._database.execute_many(_INSERT, rows)
        self._notes.set(*_NEWEST, previous)

    def page(self, conditions: dict[str, Any], *, skip: int, take: int) -> list[AuditRow]:
        """Newest first. `conditions` maps SQL such as `actor = ?` to its value, or to None."""
        given = {sql: value for sql, value in conditions.items() if value is not None}
        where = " AND ".join(given) or "1 = 1"
        rows = self._database.query(
            f"SELECT body, seal FROM audit WHERE {where} ORDER BY seq DESC LIMIT ? OFFSET ?",
            (*given.values(), take, skip),
        )
        return [_load(*row) for row in rows]

    def between(self, older: bytes | None, newer: bytes | None) -> Iterator[AuditRow]:
        """Yield the line with the hash `newer`, and those before it that came after `older`."""
        sql = (
            f"SELECT seq, body, seal FROM audit WHERE seq < ? ORDER BY seq DESC LIMIT {_PAGE_ROWS}"
        )
        awaited, last = newer, EVERY_ROW
        while awaited != older:
            rows = self._database.query(sql, (last,))
            if not rows or not isinstance(rows[-1][0], int) or rows[-1][0] >= last:
                raise SnapshotCorrupted("The audit log has lost some lines.")
            last = rows[-1][0]
            for _, body, body_seal in rows:
                if awaited != older and body_seal == awaited:
                    yield (line := _load(body, body_seal))
                    awaited = line.previous

    def damage(self) -> Iterator[SnapshotCorrupted]:
        return (it for it in self.checked() if isinstance(it, SnapshotCorrupted))

    def checked(self) -> Iterator[AuditRow | SnapshotCorrupted]:
        """Yield every readable line, oldest first, and an error wherever the log is damaged."""
        # Read first, so that lines that a writer adds meanwhile can only come after it.
        awaited = self.newest()
        previous = None
        for row in all_rows(self._database, "audit", "time, actor, action, outcome, body, seal"):
            try:
                line = _load(*row[-2:])
                if row[1:-2] != (line.time, line.actor, line.action, line.outcome):
                    yield wrong_row(f"audit line {row[0]}")
                if line.previous != previous:
                    yield SnapshotCorrupted(f"The audit log is broken before line {row[0]}.")
                yield line
            except SnapshotCorrupted as error:
                yield error
            previous = row[-1]
            awaited = None if previous == awaited else awaited

        if awaited:
            yield SnapshotCorrupted("The audit log has lost its newest lines.")

    def newest(self) -> bytes | None:
        """Return the newest line's hash from its note, so that removed lines break the chain."""
        with suppress(SnapshotCorrupted):
            if noted := self._notes.get(*_NEWEST):
                return bytes(noted)
        last = self._database.query("SELECT seal FROM audit ORDER BY seq DESC LIMIT 1")
        return last[0][0] if last else None


def _load(body: Any, body_seal: Any) -> AuditRow:
    facts = unseal(_KIND, body, body_seal, "a line of the audit log")
    return AuditRow(*map(facts.get, AuditRow._fields))
