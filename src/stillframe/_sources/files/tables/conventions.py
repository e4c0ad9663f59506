"""What differs between the tabular formats, apart from how a header is read."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from stillframe._sources.files.options import character_option
from stillframe._sources.files.tables.cells import CellType, cell_type, join_items, split_items
from stillframe._sources.files.tables.table import Role, TableColumn, TableLayout

DIRECTION_WORDS = {"directed", "undirected", "mutual"}
# Gephi writes the direction in the language of its menus.
_TRANSLATED_PAIRS = (
    ("orienté", "non orienté"),
    ("dirigé", "non dirigé"),
    ("dirigida", "no dirigida"),
    ("dirigido", "não dirigido"),
    ("dirigido", "no dirigido"),
    ("dirigit", "no dirigit"),
    ("orientato", "non orientato"),
    ("orientat", "neorientat"),
    ("gerichtet", "ungerichtet"),
    ("gericht", "ongericht"),
    ("řízené", "neřízené"),
    ("irányított", "irányítatlan"),
    ("yönlü", "yönsüz"),
    ("ориентированное", "неориентированное"),
    ("有向", "無向"),
    ("有向", "无向"),
    ("有向的", "无向的"),
    ("有向性", "無向性"),
)
TRANSLATED_DIRECTIONS = {word for pair in _TRANSLATED_PAIRS for word in pair}
DIRECTION_PAIRS = (
    ("true", "false"),
    ("directed", "undirected"),
    ("directed", "mutual"),
    ("yes", "no"),
    ("1", "0"),
    *_TRANSLATED_PAIRS,
)


class Conventions(ABC):
    """How one tabular format types and names its columns.

    With `escapes`, a backslash keeps a separator inside an item of an array. With `mixes_types`,
    one table may hold values of several types under one property's name.
    """

    escapes: bool
    mixes_types: bool
    edge_file_name: str

    def __init__(self, options: Mapping[str, str]) -> None:
        self.options = options
        self.directed_by_default = True
        self._array_separator = character_option(options, "array-separator") or ";"
        self._types: dict[str, CellType] = {}

    def cell_type(self, column: TableColumn) -> CellType:
        return cell_type(column, self._array_separator, escapes=self.escapes)

    def type_of_kind(self, kind: str) -> CellType:
        if kind not in self._types:
            self._types[kind] = self.new_type(kind)
        return self._types[kind]

    def new_type(self, kind: str) -> CellType:
        """Return the cell type of a new column, for a kind that `kind_of` gave."""
        return self.cell_type(TableColumn("", kind=kind))

    def split_labels(self, text: str) -> list[str]:
        labels = split_items(text, self._array_separator, escapes=self.escapes)
        return [label for label in labels if label]

    def join_labels(self, labels: list[str]) -> str:
        return join_items(labels, self._array_separator, escapes=self.escapes)

    @abstractmethod
    def kind_of(self, value: Any) -> str:
        """Return the kind of a new column that is to hold this value."""

    @abstractmethod
    def columns_for(
        self, table: TableLayout, roles: Mapping[Role, set[str]], properties: Mapping[str, set[str]]
    ) -> list[TableColumn]:
        """Return the columns to add to a table, given the kinds of the values that lack one."""
