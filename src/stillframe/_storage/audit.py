"""The audit log: each line holds the hash of the one before."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.database import Database
from stillframe._storage.rows import facts_of
from stillframe._storage.sealing import all_rows, seal, unseal, wrong_row

_KIND = "A"


class AuditRow(NamedTuple):
    time: int
    actor: str | None
    action: str
    outcome: str
    subject: str | None = None
    detail: str | None = None
    previous: bytes | None = None


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, line: AuditRow) -> None:
        """Call inside a transaction."""
        last = self._database.query("SELECT seal FROM audit ORDER BY seq DESC LIMIT 1")
        line = line._replace(previous=last[0][0] if last else None)
        self._database.execute(
            "INSERT INTO audit (time, actor, action, outcome, body, seal)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (line.time, line.actor, line.action, line.outcome, *seal(_KIND, facts_of(line))),
        )

    def page(self, conditions: dict[str, Any], *, skip: int, take: int) -> list[AuditRow]:
        """Newest first. `conditions` maps SQL such as `actor = ?` to its value, or to None."""
        given = {sql: value for sql, value in conditions.items() if value is not None}
        where = " AND ".join(given) or "1 = 1"
        rows = self._database.query(
            f"SELECT body, seal FROM audit WHERE {where} ORDER BY seq DESC LIMIT ? OFFSET ?",
            (*given.values(), take, skip),
        )
        return [_load(*row) for row in rows]

    def damage(self) -> Iterator[SnapshotCorrupted]:
        previous = None
        for row in all_rows(self._database, "audit", "time, actor, action, outcome, body, seal"):
            try:
                line = _load(*row[-2:])
                if row[1:-2] != (line.time, line.actor, line.action, line.outcome):
                    yield wrong_row(f"audit line {row[0]}")
                if line.previous != previous:
                    yield SnapshotCorrupted(f"The audit log is broken before line {row[0]}.")
            except SnapshotCorrupted as error:
                yield error
            previous = row[-1]


def _load(body: Any, body_seal: Any) -> AuditRow:
    facts = unseal(_KIND, body, body_seal, "a line of the audit log")
    return AuditRow(*map(facts.get, AuditRow._fields))
