"""What a live database implements. Importing this module imports no driver."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from stillframe._errors import Conflict, StorageError, import_extra
from stillframe._records.record import Record, RecordChange
from stillframe._sources.files.interface import Content, Reading

_NEO4J_SCHEMES = ("neo4j", "neo4j+s", "neo4j+ssc", "bolt", "bolt+s", "bolt+ssc")

# Called with the number of steps that are committed, and the number there are.
Progress = Callable[[int, int], object]


class ChangedWhileReading(Conflict):
    """The database was written to during a capture, so the records may be of no one moment."""


class PartlyWritten(StorageError):
    """Writing stopped after some changes had been, or may have been, committed."""


@dataclass
class Translation:
    """What `translate` cannot do at all, what it left out or altered, and what it chose."""

    refusals: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class LiveSource(Protocol):
    """`location` is canonical, holds no secret, and names the database if one was chosen."""

    format: str
    location: str

    def read(self, reading: Reading, key: Sequence[str]) -> Iterator[Record]:
        """Every record, with `key` applied and `reading.keyed_by` set.

        Raises `ChangedWhileReading`, unless `reading.salvage` asks for a warning instead.
        """

    def translate(
        self, content: Content, notes: Translation, *, is_capture: bool
    ) -> Iterator[Record]:
        """What the last `read` would have given, had the database held `content`.

        `is_capture` says that the content was read from a database of this format.
        """

    def refusals(self, changes: Iterable[RecordChange]) -> list[str]:
        """What the database could not hold. Writes nothing."""

    def apply(self, changes: Iterable[RecordChange], progress: Progress | None) -> list[str]:
        """Make and check changes that start from the last `read`. Returns warnings.

        After any `StillframeError` but `PartlyWritten`, the database is as it was.
        """

    def close(self) -> None: ...


def is_database(location: str) -> bool:
    scheme, separator, _ = location.partition("://")
    return bool(separator) and scheme.lower() in _NEO4J_SCHEMES


def open_database(location: str, *, credentials: Mapping[str, str]) -> LiveSource:
    """`credentials` holds the `NEO4J_*` variables. Nothing is contacted until the first use."""
    import_extra("neo4j", extra="neo4j")
    from stillframe._sources.live.neo4j.database import Neo4jDatabase

    return Neo4jDatabase(location, credentials)


def open_recorded(location: str, *, credentials: Mapping[str, str]) -> LiveSource:
    """Open a `Database.location`. One that names no database goes on meaning the home database."""
    login = {name: value for name, value in credentials.items() if name != "NEO4J_DATABASE"}
    return open_database(location, credentials=login)
