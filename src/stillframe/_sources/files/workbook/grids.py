"""The cells of a workbook's sheets, as openpyxl reads them."""

import io
import warnings
import zipfile
from datetime import date, datetime, time, timedelta
from itertools import compress, count, islice, repeat
from operator import is_not
from typing import Any, NamedTuple

from stillframe._errors import import_extra
from stillframe._limits import GZIP_BYTES_ALWAYS_ALLOWED, MAX_GZIP_EXPANSION
from stillframe._sources.files.interface import InputFile

DATE_TYPES = (date, time, timedelta)

# Above this, a float no longer tells whole numbers apart.
_MAX_EXACT_FLOAT = 2**53
# Excel's own limit.
_MAX_ROWS = 2**20
# They take no room in the file, but do in memory.
_MAX_BLANK_CELLS = 50_000_000


class GridCell(NamedTuple):
    """A formula's `value` is the result that was saved with it. `is_date` is about its format."""

    value: Any = None
    formula: str | None = None
    is_date: bool = False

    @property
    def text(self) -> str | None:
        """The cell as a CSV file would have it. A formula with no result stands for itself."""
        value = self.value
        if value is None:
            return self.formula
        if type(value) is bool:
            return str(value).lower()
        if type(value) is float and value.is_integer() and abs(value) < _MAX_EXACT_FLOAT:
            return str(int(value))
        if isinstance(value, datetime) and value.time() == time():
            return value.date().isoformat()
        return (value.isoformat() if isinstance(value, date | time) else str(value)) or None


BLANK = GridCell()


class Grid(NamedTuple):
    """One sheet. `part` is its name in the archive. `rows` has those that show anything."""

    title: str
    part: str
    epoch: datetime
    rows: dict[int, list[GridCell]]

    def cell(self, number: int, index: int) -> GridCell:
        cells = self.rows.get(number, ())
        return cells[index] if index < len(cells) else BLANK


def content_of(file: InputFile) -> io.BytesIO:
    with file.open() as stream:
        return io.BytesIO(stream.read())


def read_grids(file: InputFile, max_rows: int | None = None) -> list[Grid]:
    """Return the sheets, or only the first rows of each."""
    openpyxl = import_extra("openpyxl", extra="xlsx")
    content = content_of(file)

    # openpyxl raises errors of many kinds for damage, and warns of what it would lose in saving.
    try:
        with warnings.catch_warnings(action="ignore"):
            _require_bounded(zipfile.ZipFile(content))
            books = [
                openpyxl.load_workbook(content, read_only=True, data_only=it, keep_links=False)
                for it in (False, True)
            ]
            pairs = zip(*(book.worksheets for book in books), strict=True)
            return [_grid(sheet, results, max_rows) for sheet, results in pairs]
    except Exception as error:
        raise file.error(
            f"this cannot be read as a workbook ({error!s:.200})",
            hint="If it has a password or is in the old .xls format, save it as a plain .xlsx.",
        ) from error


def _require_bounded(archive: zipfile.ZipFile) -> None:
    size = sum(it.file_size for it in archive.infolist())
    zipped = sum(it.compress_size for it in archive.infolist())
    if size > max(GZIP_BYTES_ALWAYS_ALLOWED, MAX_GZIP_EXPANSION * zipped):
        raise ValueError(f"it unzips to more than {MAX_GZIP_EXPANSION} times its size")


def _grid(sheet: Any, results: Any, max_rows: int | None) -> Grid:
    from openpyxl.cell.read_only import EMPTY_CELL

    rows, blanks = dict[int, list[GridCell]](), 0
    for number, row in enumerate(_rows(sheet, max_rows), 1):
        if number > _MAX_ROWS:
            raise ValueError(f"a sheet has over {_MAX_ROWS:,} rows")
        if not row:
            continue

        # openpyxl pads a row up to its last cell, which may be a bare format in the last column.
        places = compress(count(), map(is_not, row, repeat(EMPTY_CELL)))
        cells = {at: cell for at in places if (cell := _cell(row[at])) != BLANK}
        if any(text and text.strip() for text in (it.text for it in cells.values())):
            rows[number] = [cells.get(at, BLANK) for at in range(max(cells) + 1)]
            blanks += len(rows[number]) - len(cells)
            if blanks > _MAX_BLANK_CELLS:
                raise ValueError(
                    f"a sheet has over {_MAX_BLANK_CELLS:,} blank cells between others"
                )

    if any(it.formula for cells in rows.values() for it in cells):
        for number, row in enumerate(_rows(results, max_rows), 1):
            held = rows.get(number, [])
            for index, (cell, result) in enumerate(zip(held, row, strict=False)):
                if cell.formula:
                    # A result that is empty text is still a result.
                    saved = GridCell("") if result.data_type == "str" else _cell(result)
                    held[index] = saved._replace(formula=cell.formula)
    return Grid(sheet.title, sheet._worksheet_path, sheet.parent.epoch, rows)


def _rows(sheet: Any, max_rows: int | None) -> Any:
    # Some programs state a wrong size, at which openpyxl would stop.
    sheet.reset_dimensions()
    return islice(sheet.iter_rows(), max_rows)


def _cell(cell: Any) -> GridCell:
    value = cell.value
    if cell.data_type == "f":
        return GridCell(formula=value if type(value) is str else getattr(value, "text", "="))
    return GridCell(value, None, cell.is_date if value is None else isinstance(value, DATE_TYPES))
