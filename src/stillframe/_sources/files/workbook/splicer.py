"""The splicer for workbooks. It works out which cells and rows change, and keeps all else."""

from collections.abc import Sequence
from dataclasses import replace

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Record
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite, plan_changes
from stillframe._sources.files.in_place.record_lists import RecordList
from stillframe._sources.files.in_place.versions import EarlierVersions
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.tables.plain import PlainConventions, key_columns
from stillframe._sources.files.tables.reader import record_makers
from stillframe._sources.files.tables.record_maker import RecordMaker
from stillframe._sources.files.tables.reshaping import matching_columns
from stillframe._sources.files.tables.row_editing import own_id
from stillframe._sources.files.tables.row_maker import RowMaker, structure_of
from stillframe._sources.files.tables.rows import Cells, RowError
from stillframe._sources.files.tables.table import Role, TableColumn, unnamed
from stillframe._sources.files.workbook.archive import edited_archive
from stillframe._sources.files.workbook.grids import GridCell
from stillframe._sources.files.workbook.reader import SheetTable, open_sheets
from stillframe._sources.files.workbook.sheet_xml import NewCell, SheetChanges


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    conventions = PlainConventions(request.options)

    def open_version(files: Sequence[InputFile]) -> list[_SheetRows]:
        key = key_columns(request.layout)
        reading = Reading(options=request.options, key=key, earlier_layout=request.layout)
        sheets = open_sheets(files, reading)
        makers = record_makers([it.table for it in sheets], conventions)
        return [_SheetRows(*pair, conventions) for pair in zip(sheets, makers, strict=True)]

    present, versions = open_version(request.files), EarlierVersions(request.earlier, open_version)
    earlier = versions.first() or []

    def home_of(record: Record, was_in: _SheetRows | None) -> _SheetRows:
        fitting = (it for it in present if it.may_hold(record))
        home = next(fitting, None) if was_in is None else _same_sheet(was_in, present, earlier)
        if home is None:
            raise CannotSplice(f"the workbook has no sheet for {record.key!r:.200} any more")
        return home

    changes = request.changes
    if all(it.source.table.holds_edges for it in present):
        changes = [it for it in changes if present[0].may_hold(it.record)]

    by_file: dict[InputFile, list[SheetChanges]] = {}
    for home, plan in plan_changes(changes, present, versions, home_of).items():
        planner = _CellPlanner(home, plan, _same_sheet(home, earlier, present), conventions)
        by_file.setdefault(home.source.file, []).append(planner.changes())
    return {
        file.name: [TextEdit(0, file.path.stat().st_size, edited_archive(file, sheets))]
        for file, sheets in by_file.items()
    }


class _SheetRows(RecordList):
    """The rows of a sheet that are not blank. `numbers` has the number of each."""

    def __init__(
        self, source: SheetTable, maker: RecordMaker, conventions: PlainConventions
    ) -> None:
        super().__init__(source.table.name)
        self.source = source
        self.numbers = source.numbers
        self.row_maker = RowMaker(source.table, conventions)
        self._maker = maker

    def __len__(self) -> int:
        return len(self.numbers)

    def record(self, index: int) -> Record | None:
        try:
            return self.source.record(self.numbers[index], self._maker)
        except RowError:
            return None

    def may_hold(self, record: Record) -> bool:
        return self.row_maker.holds_edges == (record.collection == RELATIONSHIPS)


def _same_sheet(
    rows: _SheetRows, others: Sequence[_SheetRows], own: Sequence[_SheetRows]
) -> _SheetRows | None:
    """Return the sheet of another version that has the same name, or that seems to be renamed."""
    names = {it.name for it in own} - {rows.name}
    alike = [it for it in others if it.row_maker.holds_edges == rows.row_maker.holds_edges]
    free = (it for it in alike if it.name not in names)
    return min(free, key=lambda it: it.name != rows.name, default=None)


class _CellPlanner:
    """Plans one sheet. No column moves: one that goes is cleared, and others take free places."""

    def __init__(
        self,
        home: _SheetRows,
        plan: ListPlan[_SheetRows],
        earlier: _SheetRows | None,
        conventions: PlainConventions,
    ) -> None:
        self._home = home
        self._plan = plan
        self._conventions = conventions
        self._present = columns = list(home.source.table.columns)
        if home.source.table.has_header:
            columns = self._with_room(self._like_earlier(earlier) if earlier else columns)
        self._row_maker = self._row_maker_for(columns)

    def changes(self) -> SheetChanges:
        home, plan, numbers = self._home, self._plan, self._home.numbers
        edited = {numbers[index]: self._new_cells(it) for index, it in plan.changed.items()}
        headers = {
            at: NewCell(GridCell(column.header or None))
            for at, column in enumerate(self._row_maker.table.columns)
            if self._present[at : at + 1] != [column]
        }
        inserted = {
            numbers[gap - 1] if gap else home.source.top: [*map(self._new_cells, rewrites)]
            for gap, rewrites in plan.inserted.items()
        }
        removed = {numbers[index] for index in plan.removed}
        edited |= {home.source.top: headers} if headers else {}
        return SheetChanges(home.source.grid, home.source.top, edited, removed, inserted)

    def _like_earlier(self, earlier: _SheetRows) -> list[TableColumn]:
        """Return the columns without added ones that are emptied, and with those that return."""
        home, plan, columns = self._home, self._plan, list(self._present)
        then = earlier.source.table.columns
        matches = matching_columns(then, columns, self._conventions)

        kept = [home.numbers[index] for index in plan.untouched(home)]
        needed = self._filled(home.row_maker)
        for at in set(range(len(columns))).difference(matches, needed):
            having = {it for it in home.numbers if home.source.grid.cell(it, at).text}
            if having and having.isdisjoint(kept):
                columns[at] = TableColumn("", name=unnamed(at))

        row_maker = self._row_maker_for(columns)
        for at in sorted(self._filled(earlier.row_maker)):
            column = then[at]
            if matches[at] is not None or (
                column.name is None and row_maker.table.column(column.role)
            ):
                continue
            is_free = at < len(columns) and not columns[at].header
            if is_free and not any(home.source.grid.cell(it, at).text for it in kept):
                columns[at] = column
            else:
                columns.append(column)
        return columns

    def _filled(self, row_maker: RowMaker) -> set[int]:
        """Return the columns in which the new records have values."""
        rows = (self._cells(row_maker, it.new) for it in self._plan.rewrites())
        return {at for cells in rows for at, cell in enumerate(cells) if cell is not None}

    def _with_room(self, columns: list[TableColumn]) -> list[TableColumn]:
        row_maker = self._row_maker_for(columns)
        for record in (it.new for it in self._plan.rewrites()):
            row_maker.make_room(structure_of(record, self._conventions), record.value["properties"])
        row_maker.settle()
        return list(row_maker.table.columns)

    def _row_maker_for(self, columns: list[TableColumn]) -> RowMaker:
        table = replace(self._home.source.table, columns=tuple(columns))
        return RowMaker(table, self._conventions)

    def _cells(self, row_maker: RowMaker, record: Record) -> Cells:
        structure = structure_of(record, self._conventions)
        if (id := own_id(record)) is not None:
            structure[Role.LOCAL_ID] = id
        return row_maker.cells(structure, row_maker.held(record.value["properties"]))

    def _new_cells(self, rewrite: Rewrite[_SheetRows]) -> dict[int, NewCell]:
        """Return the cells of a row that change. Where it can be, each is the earlier row's."""
        present, columns = rewrite.present, self._row_maker.table.columns
        was = self._cells(self._home.row_maker, present.record) if present else []
        earlier = self._earlier_cells(rewrite.earlier) if rewrite.earlier else {}

        cells = {}
        for at, text in enumerate(self._cells(self._row_maker, rewrite.new)):
            if not (at < len(was) and text == was[at] and columns[at] == self._present[at]):
                cells[at] = earlier.get((at, text)) or NewCell(GridCell(text))
        return cells

    def _earlier_cells(self, item: Item[_SheetRows]) -> dict[tuple[int, str | None], NewCell]:
        """Return an earlier row's cells, by their present column and by what they stand for."""
        source, number = item.home.source, item.home.numbers[item.index]
        texts = self._cells(item.home.row_maker, item.record)
        columns = self._row_maker.table.columns, source.table.columns
        return {
            (at, texts[match]): NewCell(source.grid.cell(number, match), (number, match))
            for at, match in enumerate(matching_columns(*columns, self._conventions))
            if match is not None
        }
