"""Reading table files as records."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from stillframe._limits import MAX_RECORD_BYTES
from stillframe._records.record import Record
from stillframe._sources.files.implied_entities import edges_then_entities
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.salvage import Omissions
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.record_maker import RecordMaker
from stillframe._sources.files.tables.row_blocks import columns_in
from stillframe._sources.files.tables.rows import Cells, RowError, RowSplitter
from stillframe._sources.files.tables.table import TableLayout, to_layout
from stillframe._sources.files.text_input import open_text, split_lines, wrong_encoding
from stillframe._sources.stored_hints import IGNORE_QUOTES

_TOTALS = ("total", "totals", "grand total", "sum")
_BLOCK_CHARACTERS = 48 * 1024
# In a wider table, a block has too few rows to pay for the work on each of its columns.
_MAX_BULK_COLUMNS = 150


@dataclass(frozen=True)
class TableFile:
    """A table, and the number of lines above its first row."""

    file: InputFile
    table: TableLayout
    lines_before: int


def read_tables(
    sources: Sequence[TableFile], conventions: Conventions, reading: Reading
) -> Iterator[Record]:
    """Return the records of all tables. With no node table, the edges imply the nodes."""
    reading.layout["tables"] = [to_layout(source.table) for source in sources]
    is_edge_list = all(source.table.holds_edges for source in sources)
    makers = record_makers([source.table for source in sources], conventions)

    tables = map(partial(_read_table, reading=reading), sources, makers)
    records = chain.from_iterable(chain.from_iterable(tables))
    return edges_then_entities(records) if is_edge_list else records


def record_makers(tables: Sequence[TableLayout], conventions: Conventions) -> Iterator[RecordMaker]:
    """Yield each table's maker. Past the first table of a kind, local ids are `[file name, id]`."""
    prefixes = {column.prefix for table in tables for column in table.columns}
    kinds_seen = set()
    for table in tables:
        yield RecordMaker(table, conventions, prefixes, notes_file=table.holds_edges in kinds_seen)
        kinds_seen.add(table.holds_edges)


def _read_table(source: TableFile, maker: RecordMaker, reading: Reading) -> Iterator[list[Record]]:
    """Yield the records in short lists."""
    file, table = source.file, source.table
    omissions = Omissions(reading, "Rows")
    last = None
    _report_title(source, reading)

    with open_text(file, table.dialect.encoding) as text:
        lines = iter(partial(text.readline, MAX_RECORD_BYTES + 1), "")
        rows = RowSplitter(lines, table.dialect, lines_before=source.lines_before)
        try:
            deque(islice(lines, source.lines_before), maxlen=0)
            while block := text.read(_BLOCK_CHARACTERS) + next(lines, ""):
                if records := _all_at_once(block, table, maker):
                    rows.last_line += len(records)
                    last = records[-1]
                    yield records
                    continue

                rows.hold(split_lines(block))
                for last in _one_by_one(rows, source, maker, omissions):
                    yield [last]
        except UnicodeDecodeError as fault:
            raise wrong_encoding(file, fault.encoding, line=_undecodable_line(source)) from None

    omissions.report()
    if rows.first_short_line and not omissions.count:
        reading.warn(
            f"{file.name}, line {rows.first_short_line}: the row is shorter than the header. "
            "In such rows the last columns are taken as absent."
        )
    if rows.stray_quote_line:
        reading.warn(
            f"{file.name}, line {rows.stray_quote_line}: a quote opens a cell and does not close"
            " it. Such quotes are taken as text."
        )
    if rows.joined_rows_line and not omissions.count:
        reading.warn(
            f"{file.name}, line {rows.joined_rows_line}: a quoted cell runs over lines that look"
            f" like rows, and they are taken as its text. {IGNORE_QUOTES}"
        )
    if last and last.key.rpartition(":")[2].lower() in _TOTALS:
        reading.warn(f"{file.name}: the last row looks like a total, but is kept as a node.")
    if rows.took_empty_as_absent:
        reading.warn(f'{file.name}: every cell is in quotes, so "" is taken as absent.')


def _all_at_once(block: str, table: TableLayout, maker: RecordMaker) -> list[Record] | None:
    """Return a record for each line, or None unless all of them are plain rows."""
    width = len(table.columns)
    if not maker.takes_columns or width > _MAX_BULK_COLUMNS or len(block) > MAX_RECORD_BYTES:
        return None
    columns = columns_in(block, table.dialect, width)
    return maker.of_columns(columns) if columns else None


def _one_by_one(
    rows: RowSplitter, source: TableFile, maker: RecordMaker, omissions: Omissions
) -> Iterator[Record]:
    """Yield the records of the lines that a splitter holds. The last row may take more lines."""
    make = maker.edge if source.table.holds_edges else maker.node
    width = len(source.table.columns)
    while rows.holds_lines:
        try:
            for cells in rows:
                yield make(cells if len(cells) == width else fitted(cells, width, rows))
                if not rows.holds_lines:
                    break
        except RowError as fault:
            omissions.add(source.file.error(str(fault), line=rows.first_line, hint=fault.hint))


def _report_title(source: TableFile, reading: Reading) -> None:
    title = source.table.title.strip(source.table.dialect.separator + ' "\t\r\n')
    if title.startswith("```"):
        raise source.file.error(
            "the table is inside a Markdown code fence", line=1, hint="Remove the ``` lines."
        )
    if title and not (title.startswith("sep=") and len(title.splitlines()) == 1):
        reading.warn(
            f"{source.file.name}: the text above the header is taken as a title: {title[:60]!r}."
        )


def _undecodable_line(source: TableFile) -> int | None:
    """Return the first line that cannot be decoded. The error itself does not say which."""
    with open_text(source.file, source.table.dialect.encoding, errors="replace") as text:
        lines = iter(partial(text.readline, MAX_RECORD_BYTES), "")
        return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), None)


def fitted(cells: Cells, width: int, rows: RowSplitter) -> Cells:
    """Return one cell for each column. A short row with no line ending must not be the first."""
    if any(cell and not cell.isspace() for cell in cells[width:]):
        raise RowError(
            f"the row has {len(cells)} cells and the header has {width}",
            hint="Put quotes around a cell that holds the separator, or name the extra column.",
        )
    is_first_short = len(cells) < width and not rows.first_short_line
    if is_first_short and not rows.last_text.endswith(("\n", "\r")):
        raise RowError(
            f"the file ends in the middle of a row, after {len(cells)} of {width} cells",
            hint="If the row is complete, end it with a line break. `salvage=True` leaves it out.",
        )
    if is_first_short:
        rows.first_short_line = rows.first_line
    return cells[:width] + [None] * (width - len(cells))
