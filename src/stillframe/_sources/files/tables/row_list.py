"""One version of one table, as the splicer sees it."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Record
from stillframe._sources.files.in_place.record_lists import Spellings, TextList
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax import delimited
from stillframe._sources.files.syntax.siblings import Siblings
from stillframe._sources.files.syntax.source_text import SourceText
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.reader import TableFile, fitted, record_makers
from stillframe._sources.files.tables.record_maker import RecordMaker
from stillframe._sources.files.tables.row_maker import RowMaker, id_spaces, structure_of
from stillframe._sources.files.tables.rows import Cells, Dialect, RowError, RowSplitter
from stillframe._sources.files.tables.table import Role, TableLayout
from stillframe._sources.files.text_input import encoding_of


class HeaderText:
    """A header is `text.data[start:end]`. `lines_above` is the number of lines of its title."""

    def __init__(
        self, file: InputFile, text: SourceText, dialect: Dialect, lines_above: int
    ) -> None:
        self.file = file
        self.text = text
        separator = dialect.separator.encode()
        pattern = re.compile(delimited.row_pattern(text.data, separator, dialect.has_quotes))
        found = pattern.search(text.data, delimited.line_start(text.data, text.start, lines_above))
        if found is None:
            raise CannotSplice(f"{file.name} has no header")
        self.start, self.end = found.span()
        self.cells = delimited.split_row(found[0], separator, dialect.has_quotes)


class RowList(TextList):
    """The rows of a table. `prefixes` are those of the ID spaces of all tables of its version."""

    def __init__(
        self,
        source: TableFile,
        maker: RecordMaker,
        conventions: Conventions,
        prefixes: set[str],
        header: HeaderText | None,
    ) -> None:
        self.file, self.table = source.file, source.table
        self.prefixes = prefixes
        self.separator = self.table.dialect.separator.encode()
        self.text = SourceText(self.file.path, self.table.dialect.encoding)
        self.header = header
        self._maker = maker
        self._conventions = conventions

        lines_above = self.table.title_lines
        self._rows_start = delimited.line_start(self.text.data, self.text.start, lines_above)
        if self.table.has_header:
            self.header = HeaderText(self.file, self.text, self.table.dialect, lines_above)
            self._rows_start = self.header.end
        super().__init__(self.table.name)

    def list_items(self) -> Siblings:
        data, start = self.text.data, self._rows_start
        pattern = delimited.row_pattern(data, self.separator, self.table.dialect.has_quotes)
        return delimited.matching_lines(
            data, pattern, start, first=start, follows_header=self.table.has_header
        )

    @cached_property
    def row_maker(self) -> RowMaker:
        return RowMaker(self.table, self._conventions)

    def written_cells(self, index: int) -> list[bytes]:
        return delimited.split_row(
            self.siblings.text(index), self.separator, self.table.dialect.has_quotes
        )

    def cells(self, index: int) -> Cells | None:
        return row_cells(self.siblings.text(index) + b"\n" * self.may_be_short(index), self.table)

    def is_short(self, row: bytes, width: int) -> bool:
        """Return whether a row has something in it, but fewer than `width` cells."""
        cells = delimited.split_row(row, self.separator, self.table.dialect.has_quotes)
        return len(cells) < width and any(cell.strip() for cell in cells)

    def may_be_short(self, index: int) -> bool:
        """Return whether a short row would be whole here: it ends, or one above it is short."""
        if index < len(self) - 1 or self.siblings.gap(len(self)):
            return True
        return self._has_short_rows

    @cached_property
    def _has_short_rows(self) -> bool:
        width = len(self.table.columns)
        return any(self.is_short(self.siblings.text(it), width) for it in range(len(self) - 1))

    def record(self, index: int) -> Record | None:
        return row_record(self.cells(index), self._maker, holds_edges=self._holds_edges)

    def may_hold(self, record: Record) -> bool:
        if record.collection != (RELATIONSHIPS if self._holds_edges else ENTITIES):
            return False
        if not self.prefixes:
            return True
        return self.row_maker.prefixes == id_spaces(
            structure_of(record, self._conventions), self.prefixes
        )

    def spellings(self, id: Any) -> Spellings:
        id_columns = sum(column.role is Role.ID for column in self.table.columns)
        if type(id) not in (str, int) or id_columns > 1:
            return ()

        text = str(id)
        prefix = next(
            (each for each in self.row_maker.prefixes.values() if text.startswith(each)), ""
        )
        word = text.removeprefix(prefix).encode()
        return list({word, word.replace(b'"', b'""')}) if word else ()

    @cached_property
    def _holds_edges(self) -> bool:
        return self.table.holds_edges


def row_lists(
    sources: Sequence[TableFile], files: Sequence[InputFile], conventions: Conventions
) -> list[RowList]:
    tables = [source.table for source in sources]
    prefixes = {column.prefix for table in tables for column in table.columns} - {""}

    headers = {}
    for table in tables:
        for file in files:
            if file.name == table.header_file and file.name not in headers:
                text = SourceText(file.path, encoding_of(file, conventions.options))
                header = HeaderText(file, text, table.dialect, 0)
                if len(header.cells) == len(table.columns):
                    headers[file.name] = header

    return [
        RowList(source, maker, conventions, prefixes, headers.get(source.table.header_file or ""))
        for source, maker in zip(sources, record_makers(tables, conventions), strict=True)
    ]


def row_cells(line: bytes, table: TableLayout) -> Cells | None:
    """Return a row's cells, one for each column. Return None if it is blank or damaged."""
    try:
        rows = RowSplitter(iter([line.decode()]), table.dialect)
        cells = next(iter(rows), None)
        if cells is None or len(cells) == len(table.columns):
            return cells
        return fitted(cells, len(table.columns), rows)
    except (RowError, UnicodeError):
        return None


def row_record(cells: Cells | None, maker: RecordMaker, *, holds_edges: bool) -> Record | None:
    try:
        return None if cells is None else (maker.edge if holds_edges else maker.node)(cells)
    except RowError:
        return None
