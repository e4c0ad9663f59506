"""The description of a table and its columns, which the reader stores for the writer."""

import io
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any

from stillframe._sources.files.tables.rows import Dialect


class Role(StrEnum):
    ID = "id"
    SOURCE = "source"
    TARGET = "target"
    TYPE = "type"
    LABELS = "labels"
    NAME = "name"
    DIRECTION = "direction"
    DISCRIMINATOR = "discriminator"
    LOCAL_ID = "local id"
    PROPERTY = "property"


@dataclass(frozen=True)
class TableColumn:
    """One column of a table.

    `header` is as the file spells it. `name` is the property that the cells go into, if any. `kind`
    is the type of the cells. `details` are the header's `{name: value}` settings, and `prefix` is
    put before each id to keep ID spaces apart.
    """

    header: str
    role: Role = Role.PROPERTY
    name: str | None = None
    kind: str = "string"
    prefix: str = ""
    details: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TableLayout:
    """One table file. `title` is the text above its header, which may be in `header_file`."""

    name: str
    columns: tuple[TableColumn, ...]
    dialect: Dialect = field(default_factory=Dialect)
    title: str = ""
    has_header: bool = True
    header_file: str | None = None

    @property
    def holds_edges(self) -> bool:
        return self.column(Role.SOURCE) is not None

    @property
    def title_lines(self) -> int:
        return len(io.StringIO(self.title, newline="").readlines())

    @property
    def implied_labels(self) -> list[str]:
        """The labels that the header gives to every node."""
        return [column.details["label"] for column in self.columns if "label" in column.details]

    def column(self, role: Role) -> TableColumn | None:
        return next((column for column in self.columns if column.role is role), None)


def to_layout(table: TableLayout) -> dict[str, Any]:
    columns = [asdict(column) | {"role": column.role.value} for column in table.columns]
    noted: dict[str, Any] = asdict(table) | {"columns": columns}
    if table.dialect.has_quotes:
        # Stored layouts lack this field, and must stay equal to those of the same files.
        del noted["dialect"]["has_quotes"]
    return noted


def from_layout(noted: Mapping[str, Any]) -> TableLayout:
    columns = tuple(TableColumn(**each | {"role": Role(each["role"])}) for each in noted["columns"])
    return TableLayout(**{**noted, "columns": columns, "dialect": Dialect(**noted["dialect"])})


def in_id_space(column: TableColumn, prefix: str) -> TableColumn:
    """Return an id column for ids that start with `prefix`, an ID space's name and a colon."""
    space = prefix and f"({prefix.removesuffix(':')})"
    return replace(column, header=column.header + space, prefix=prefix)


def unnamed(position: int) -> str:
    """Return the property name for a column that has no name."""
    return f"column {position + 1}"
