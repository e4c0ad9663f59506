"""What the shared reader and writer need from SQLite or PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from stillframe._errors import DataLoss, StorageError
from stillframe._sources.live.sql.tables import Cells, Row, Schema, Table, quoted

BATCH_ROWS = 256
MAX_REASONS = 20
LOCK_WAIT_SECONDS: float = 10


class Rejected(Exception):
    """The database did not make some steps. They are undone, and the transaction goes on."""


class Step(NamedTuple):
    """One statement on one row.

    `address` finds the row, and is None for an insert. `cells` are set, and are None for a delete.
    """

    table: Table
    key: str
    address: Row | None
    cells: Row | None

    @property
    def form(self) -> tuple[str, bool, tuple[str, ...] | None]:
        """Steps of one form differ only in their parameters."""
        return self.table.name, self.address is None, (self.cells and tuple(self.cells)) or None


class Write(NamedTuple):
    """The tables that are captured, and by table and key the cells to set. None removes a row."""

    tables: dict[str, Table]
    goals: dict[str, dict[str, Row | None]]
    is_whole: bool
    warnings: list[str]


class Engine(ABC):
    """One database. All else is called inside `transaction`, which has its own connection."""

    # What finds a row of a table that has no key.
    row_address: tuple[str, ...] = ()

    @abstractmethod
    def transaction(self, *, writes: bool) -> AbstractContextManager[None]:
        """Begin a transaction, and turn the driver's errors into ours. Commit if none is raised."""

    @abstractmethod
    def schema(self) -> Schema: ...

    def hold(self, tables: Sequence[Table], *, writes: bool) -> None:  # noqa: B027
        """Lock the tables to read or write, unless the transaction holds the whole database."""

    @abstractmethod
    def scan(self, table: Table, further: Sequence[str] = ()) -> Iterator[Sequence[Cells]]:
        """Yield all rows, in batches that are not empty. `further` columns follow the table's."""

    @abstractmethod
    def fetch(self, table: Table, addresses: Sequence[Row]) -> Iterator[Cells]:
        """Yield the rows that have some keys."""

    @abstractmethod
    def run(self, steps: Sequence[Step]) -> None:
        """Make steps of one form, or raise `Rejected`. No foreign key may delete further rows."""

    @abstractmethod
    def run_together(self, steps: Sequence[Step]) -> None:
        """Make steps that keep the foreign keys only if all are made, or raise `Rejected`."""

    def run_deferred(self) -> None:  # noqa: B027
        """Run any checks and triggers that wait for the commit, and refuse if one objects."""

    @abstractmethod
    def exposed_tables(self, write: Write) -> list[Table]:
        """Return the captured tables that triggers or foreign keys may change during a write."""

    @abstractmethod
    def without_triggers(self, tables: Sequence[Table]) -> AbstractContextManager[None]:
        """Switch off the triggers of some tables, as far as the user is allowed to."""

    @abstractmethod
    def checking(self, write: Write) -> AbstractContextManager[None]:
        """Surround a write: refuse it if it breaks a foreign key, and keep the rest in step."""

    def creating(self, definitions: Sequence[Sequence[str]]) -> AbstractContextManager[None]:
        """Create tables from their `definition`. Their indexes and triggers follow at the end."""
        return nullcontext()


def select_sql(table: Table, further: Sequence[str] = ()) -> str:
    columns = [column.expression or quoted(column.name) for column in table.columns]
    return f"SELECT {', '.join([*columns, *further])} FROM {table.only}{table.sql}"


def refusal(*reasons: str, hint: str | None = None) -> DataLoss:
    return DataLoss(
        "The database cannot take this. Nothing was written.", losses=reasons, hint=hint
    )


def locked(name: str) -> StorageError:
    """Return the error for a database whose lock did not come free in time."""
    return StorageError(
        f"{name} is locked by another connection. Nothing was changed.",
        hint="Try again when its program has ended its transaction, or stop the program.",
    )
