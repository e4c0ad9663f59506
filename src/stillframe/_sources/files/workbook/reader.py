"""Finding the table in each sheet, and reading its rows as records."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from stillframe._errors import InvalidInput, verbatim
from stillframe._records.record import Record
from stillframe._sources.files.implied_entities import edges_then_entities
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.salvage import Omissions
from stillframe._sources.files.tables import headerless, plain
from stillframe._sources.files.tables.plain_header import columns_of
from stillframe._sources.files.tables.reader import record_makers
from stillframe._sources.files.tables.record_maker import RecordMaker
from stillframe._sources.files.tables.rows import Cells, RowError
from stillframe._sources.files.tables.table import TableLayout, to_layout
from stillframe._sources.files.tables.table_start import MAX_TITLE_LINES, SAMPLE_ROWS, header_line
from stillframe._sources.files.workbook.grids import Grid, read_grids


class SheetTable(NamedTuple):
    """The table in a sheet. Its rows are those below row `top`, which is its header, if any."""

    file: InputFile
    grid: Grid
    table: TableLayout
    top: int

    @property
    def numbers(self) -> list[int]:
        return [number for number in self.grid.rows if number > self.top]

    def record(self, number: int, maker: RecordMaker) -> Record:
        """Return a row's record, or raise `RowError`."""
        cells = [self.grid.cell(number, at).text for at in range(len(self.table.columns))]
        return maker.edge(cells) if self.table.holds_edges else maker.node(cells)


def has_tables(file: InputFile) -> bool:
    return any(_table(file, it, it.title, Reading()) for it in read_grids(file, SAMPLE_ROWS))


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    sheets = open_sheets(files, reading)
    tables = [sheet.table for sheet in sheets]
    plain.check_named_columns(tables, reading.options)
    reading.layout["tables"] = [to_layout(table) for table in tables]

    makers = record_makers(tables, plain.PlainConventions(reading.options))
    pairs = zip(sheets, makers, strict=True)
    records = chain.from_iterable(_records(sheet, maker, reading) for sheet, maker in pairs)
    return edges_then_entities(records) if all(it.holds_edges for it in tables) else records


def open_sheets(files: Sequence[InputFile], reading: Reading) -> list[SheetTable]:
    """Return the sheets that hold nodes or edges, and warn of the others."""
    chosen = {it.strip() for it in reading.options.get("sheets", "").split(",")} - {""}
    found, titles = list[SheetTable](), list[str]()
    for file in files:
        left_out = []
        for grid in read_grids(file):
            titles.append(grid.title)
            if not grid.rows or (chosen and grid.title.strip() not in chosen):
                continue
            name = grid.title if len(files) == 1 else f"{file.name}/{grid.title}"
            if table := _table(file, grid, name, reading):
                found.append(table)
            else:
                left_out.append(repr(grid.title))
        if left_out:
            reading.warn(
                f"{file.name}: these sheets have no header that names an id, or a source and a"
                f" target, so their cells are not compared: {', '.join(left_out):.400}."
            )

    if unknown := chosen.difference(map(str.strip, titles)):
        hint = verbatim(f"The sheets are: {', '.join(titles):.400}.")
        raise InvalidInput(f"There is no sheet called {min(unknown)!r}.", hint=hint)
    if not found:
        cause = "no sheet has a header that names an id column, or a source and a target column"
        raise files[0].error(cause, hint=plain.COLUMN_HINT)
    return found


def _table(file: InputFile, grid: Grid, name: str, reading: Reading) -> SheetTable | None:
    options, key = reading.options, reading.key
    cells = (enumerate(row, 1) for row in grid.rows.values())
    width = max((at for row in cells for at, cell in row if cell.text), default=0)
    rows = {
        number: [grid.cell(number, at).text for at in range(width)]
        for number in islice(grid.rows, MAX_TITLE_LINES + SAMPLE_ROWS)
    }

    def below(top: int) -> list[Cells]:
        return [row for number, row in rows.items() if number > top]

    for top in _possible_headers(rows, options):
        header = [cell or "" for cell in rows[top]]
        if columns := columns_of(header, {**_nodexl_columns(header), **options}, below(top), key):
            return SheetTable(file, grid, TableLayout(name, tuple(columns)), top)

    # With no header, the table starts at the first row that is more than a title.
    top = next((number for number, row in rows.items() if _filled(row) > 1), 1) - 1
    sample = below(top)
    margin = next((at for at in range(width) if any(row[at] for row in sample)), 0)
    names: list[str] | None = None
    if "columns" in options:
        names = options["columns"].split(",")
    elif not plain.names_columns(options):
        earlier = headerless.earlier_guesses(reading.earlier_layout).get(name, ())
        table = [row[margin:] for row in sample]
        names = headerless.assumed_names(table, earlier, allows_pairs=True)

    header = [*[""] * margin, *(names or ())]
    header += [""] * (width - len(header))
    if names and (columns := columns_of(header, options, sample, key)):
        return SheetTable(file, grid, TableLayout(name, tuple(columns), has_header=False), top)
    return None


def _nodexl_columns(header: Sequence[str]) -> dict[str, str]:
    """Name the columns of NodeXL's two sheets, in which `ID` is only the number of the row."""
    if list(header[:2]) == ["Vertex 1", "Vertex 2"]:
        return {"source": header[0], "target": header[1]}
    return {"id": "Vertex"} if list(header[:1]) == ["Vertex"] else {}


def _possible_headers(rows: Mapping[int, Cells], options: Mapping[str, str]) -> list[int]:
    """Return the rows with only a title above them. Those with one cell come last."""
    if (chosen := header_line(options)) is not None:
        return [chosen + 1] if chosen + 1 in rows else []

    found, widest_above = [], 0
    for number, row in islice(rows.items(), MAX_TITLE_LINES):
        widest_above = widest_above if number - 1 in rows else 0
        if _filled(row) > widest_above:
            found.append(number)
        widest_above = max(widest_above, _filled(row))
    return sorted(found, key=lambda number: _filled(rows[number]) == 1)


def _filled(row: Cells) -> int:
    return sum(1 for cell in row if cell and cell.strip())


def _records(sheet: SheetTable, maker: RecordMaker, reading: Reading) -> Iterator[Record]:
    place, rows = f"sheet {sheet.grid.title!r}", sheet.grid.rows
    omissions = Omissions(reading, "Rows")
    for number in sheet.numbers:
        try:
            yield sheet.record(number, maker)
        except RowError as fault:
            omissions.add(sheet.file.error(f"{place}, row {number}: {fault}", hint=fault.hint))
    omissions.report()

    place = f"{sheet.file.name}, {place}"
    if not (sheet.table.has_header or "columns" in reading.options):
        reading.warn(headerless.assumption(place, [it.header for it in sheet.table.columns]))
    if (first := min(rows)) <= sheet.top - sheet.table.has_header:
        title = next(it.text for it in rows[first] if it.text)
        reading.warn(f"{place}: the text above the table is taken as a title: {title!r:.60}.")
    if any(it.formula and it.value is None for at in sheet.numbers for it in rows[at]):
        reading.warn(f"{place}: some formulas were saved with no result, and are read as text.")
