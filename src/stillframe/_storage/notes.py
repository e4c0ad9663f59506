"""Small facts that belong to this repository alone, and never travel in an archive or a push."""

from collections.abc import Iterator, Sequence
from typing import Any

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.database import Database
from stillframe._storage.sealing import seal, unseal, wrong_row

_KIND = "M"


class Notes:
    """Plain values by topic and name. Write inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, topic: str, name: str) -> Any:
        sql = "SELECT body, seal FROM notes WHERE topic = ? AND name = ?"
        rows = self._database.query(sql, (topic, name))
        return _load(topic, name, *rows[0]) if rows else None

    def seal_of(self, topic: str, name: str) -> bytes | None:
        """Return a hash that changes with a note's value, or None if there is no such note."""
        sql = "SELECT seal FROM notes WHERE topic = ? AND name = ?"
        rows = self._database.query(sql, (topic, name))
        return rows[0][0] if rows else None

    def get_many(self, places: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Any]:
        """Return the notes that exist among some topics and names, with one query."""
        wanted = " OR ".join(["(topic = ? AND name = ?)"] * len(places))
        sql = f"SELECT topic, name, body, seal FROM notes WHERE {wanted}"
        rows = self._database.query(sql, [part for place in places for part in place])
        return {(row[0], row[1]): _load(*row) for row in rows}

    def all(self, topic: str) -> dict[str, Any]:
        sql = "SELECT name, body, seal FROM notes WHERE topic = ? ORDER BY name"
        return {row[0]: _load(topic, *row) for row in self._database.query(sql, (topic,))}

    def every(self) -> Iterator[tuple[str, str, Any]]:
        """Yield the topic, name and value of every note."""
        for row in self._database.query("SELECT topic, name, body, seal FROM notes"):
            yield row[0], row[1], _load(*row)

    def topics_with(self, name: str) -> list[str]:
        sql = "SELECT topic FROM notes WHERE name = ?"
        return [row[0] for row in self._database.query(sql, (name,))]

    def set(self, topic: str, name: str, value: Any) -> None:
        self._database.execute(
            "INSERT INTO notes (topic, name, body, seal) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (topic, name) DO UPDATE SET body = excluded.body, seal = excluded.seal",
            (topic, name, *seal(_KIND, [topic, name, value])),
        )

    def remove(self, topic: str, name: str) -> None:
        self._database.execute("DELETE FROM notes WHERE topic = ? AND name = ?", (topic, name))

    def damage(self) -> Iterator[SnapshotCorrupted]:
        for row in self._database.query("SELECT topic, name, body, seal FROM notes"):
            try:
                _load(*row)
            except SnapshotCorrupted as error:
                yield error


def _load(topic: str, name: str, body: Any, body_seal: Any) -> Any:
    *place, value = unseal(_KIND, body, body_seal, f"a note on {topic}")
    if place != [topic, name]:
        raise wrong_row(f"a note on {topic}")
    return value
