"""Reading and writing GraphRAG's CSV tables as rows. An empty cell is an absent field."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO

from stillframe._limits import MAX_RECORD_BYTES
from stillframe._records.record import Fields
from stillframe._sources.files.graphrag.csv_cells import KNOWN_COLUMNS, text_of, value_of
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.salvage import Omissions
from stillframe._sources.files.tables import table_start
from stillframe._sources.files.tables.reader import fitted
from stillframe._sources.files.tables.rows import Dialect, RowError, RowJoiner, RowSplitter
from stillframe._sources.files.text_input import open_text

_INDEX = "__index_level_0__"


class CsvTable:
    """One CSV table. `lines` has the first and last line of each row that `rows` has yielded."""

    schema = None

    def __init__(self, file: InputFile, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self.lines: list[tuple[int, int]] = []

        lines = table_start.first_lines(file, {})
        found = table_start.find_table_start(file, lines, {}, _is_header)
        # For a table without rows, pandas writes one empty line.
        if found is None and not (lines and not "".join(lines).strip('"\r\n')):
            error = table_start.no_header(
                file,
                lines,
                cause="there is no header with GraphRAG's columns",
                hint="If GraphRAG is still indexing, wait until it ends.",
            )
            omissions = Omissions(reading, "Tables")
            omissions.add(error)
            omissions.report()

        self.start = found or table_start.TableStart([], Dialect(), "", 0, [])
        self.columns = [_column_name(*it) for it in enumerate(self.start.header)]

    def rows(self) -> Iterator[Fields]:
        if not self.columns:
            return
        file, dialect, above = self._file, self.start.dialect, self.start.line_count
        omissions = Omissions(self._reading, "Rows")
        with open_text(file, dialect.encoding) as text:
            lines = iter(partial(text.readline, MAX_RECORD_BYTES + 1), "")
            splitter = RowSplitter(islice(lines, above, None), dialect, lines_before=above)
            while True:
                try:
                    yield from self._rows_of(splitter)
                    break
                except RowError as fault:
                    omissions.add(file.error(str(fault), line=splitter.first_line))
                except UnicodeError:
                    raise file.error(
                        "the text is not valid UTF-8", hint="Save it as UTF-8, as GraphRAG does."
                    ) from None

        omissions.report()
        if splitter.first_short_line:
            self._reading.warn(
                f"{file.name}, line {splitter.first_short_line}: the row is shorter than the"
                " header. In such rows the last columns are taken as absent."
            )

    def _rows_of(self, splitter: RowSplitter) -> Iterator[Fields]:
        for cells in splitter:
            named = zip(self.columns, fitted(cells, len(self.columns), splitter), strict=True)
            self.lines.append((splitter.first_line, splitter.last_line))
            yield {name: value_of(name, cell) for name, cell in named if cell}


def _is_header(cells: list[str]) -> bool:
    return any(cell.strip().lower() in KNOWN_COLUMNS for cell in cells)


def _column_name(place: int, cell: str) -> str:
    """Return a column's name. A first column without one is the index of a data frame."""
    name = cell.strip()
    if not name:
        return f"column {place + 1}" if place else _INDEX
    return name.lower() if name.lower() in KNOWN_COLUMNS else name


def write_csv(
    rows: Callable[[], Iterator[Fields]], stream: IO[bytes], usual: Sequence[str]
) -> None:
    """Write rows under the columns `usual`, and any more that they need."""
    columns = list(dict.fromkeys(usual) | {name: None for row in rows() for name in row})
    joiner = RowJoiner(Dialect())
    stream.write(joiner.line(columns).encode())
    for row in rows():
        stream.write(joiner.line([text_of(row.get(name)) for name in columns]).encode())
