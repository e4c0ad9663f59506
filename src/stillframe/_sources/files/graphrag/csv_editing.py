"""Replacing the text of just the changed cells and rows of one of GraphRAG's CSV tables."""

from collections.abc import Sequence
from functools import cache

from stillframe._merge.values import same
from stillframe._sources.files.graphrag.csv_cells import text_of
from stillframe._sources.files.graphrag.csv_table import CsvTable
from stillframe._sources.files.graphrag.row_changes import RowChange, TableChanges, TableVersion
from stillframe._sources.files.in_place.respelling import with_returning
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.delimited import line_starts, split_row
from stillframe._sources.files.syntax.source_text import SourceText, edited
from stillframe._sources.files.tables.rows import RowJoiner, quoted_cell

_HEADER = -1


class _CsvText:
    """Where the rows of one version are. The header is the row at position -1."""

    def __init__(self, version: TableVersion, table: CsvTable) -> None:
        self.columns, self.dialect = table.columns, table.start.dialect
        self.separator = self.dialect.separator.encode()
        self.text = SourceText(version.file.path, self.dialect.encoding)
        self.count = len(table.lines)

        header_line = len(list(line_starts(table.start.title.encode(), 0)))
        self._lines = [*table.lines, (header_line, table.start.line_count)]
        data = self.text.data
        self._starts = [*line_starts(data, self.text.start), len(data)]

    def span(self, position: int) -> tuple[int, int, int]:
        """Return where a row starts, where it ends, and where its line ending does."""
        first, last = self._lines[position]
        start, end = self._starts[first - 1], self._starts[last]
        return start, start + len(self.text.data[start:end].rstrip(b"\r\n")), end

    def cells(self, position: int) -> dict[str, bytes]:
        """Return a row's cells as they are written."""
        start, end, _ = self.span(position)
        cells = split_row(self.text.data[start:end], self.separator, True)
        return dict(zip(self.columns, cells, strict=False))


def edited_csv(table: TableChanges, *, has_earlier: bool) -> Sequence[TextEdit]:
    @cache
    def text_of_version(version: TableVersion) -> _CsvText | None:
        return _CsvText(version, version.table) if isinstance(version.table, CsvTable) else None

    if (own := text_of_version(table.layout)) is None:
        raise CannotSplice("the table is not CSV")
    columns = _columns_after(table, has_earlier=has_earlier)
    spell = quoted_cell if own.dialect.quotes_all else RowJoiner(own.dialect).spelled

    def joined(cells: dict[str, bytes]) -> bytes:
        return own.separator.join(cells.get(name, b"") for name in columns)

    def written(change: RowChange) -> bytes:
        _, position, old, new, model = change
        cells = own.cells(position) if old else {}
        text = model and text_of_version(model.version)
        is_alike = model and text and text.separator == own.separator
        earlier = text.cells(model.position) if model and text and is_alike else {}
        for name in columns:
            value = (new or {}).get(name)
            if old and same(old.get(name), value):
                continue
            if model and name in earlier and same(model.cells.get(name), value):
                cells[name] = earlier[name]
            else:
                cells[name] = b"" if value is None else spell(text_of(value) or "").encode()
        return joined(cells)

    newline = own.dialect.newline.encode()
    is_present = table.layout is table.present
    replaced: dict[int, bytes | None] = {} if is_present else dict.fromkeys(range(own.count))
    if columns != own.columns:
        header = {name: spell(name).encode() for name in columns} | own.cells(_HEADER)
        reshaped = {it: joined(own.cells(it)) for it in range(own.count)}
        replaced = reshaped | replaced | {_HEADER: joined(header)}

    following: dict[int, list[bytes]] = {}
    for change in table.rows:
        if change.old:
            replaced[change.position] = written(change) if change.new else None
        else:
            following.setdefault(change.position, []).append(written(change))

    edits = []
    for position in sorted({*replaced, *following}):
        start, end, after = own.span(position)
        row = replaced.get(position, own.text.data[start:end])
        rows = [it for it in (row, *following.get(position, ())) if it is not None]
        ending = own.text.data[end:after]
        edits.append(TextEdit(start, after, (ending or newline).join(rows) + ending * bool(rows)))

    if is_present:
        return own.text.file_edits(edits)
    size = table.present.file.path.stat().st_size if table.present else 0
    return [
        TextEdit(0, size, edited(table.layout.file.path.read_bytes(), own.text.file_edits(edits)))
    ]


def _columns_after(table: TableChanges, *, has_earlier: bool) -> list[str]:
    """Add the columns that are needed, and drop those that are emptied and were not there."""
    used = dict.fromkeys(name for it in table.rows for name in it.new or ())
    cleared = {name for it in table.rows for name in it.old or ()} - used.keys()
    version = table.earlier_version(0) if has_earlier else None
    earlier = version.table.columns if version else []

    columns = with_returning(table.layout.table.columns, earlier, used)
    columns += [name for name in used if name not in columns]

    if earlier and table.present and (cleared := cleared.difference(earlier)):
        changed = {it.position for it in table.rows if it.old}
        for position, row in enumerate(table.present.rows()):
            cleared.difference_update(() if position in changed else row)
        return [name for name in columns if name not in cleared]
    return columns
