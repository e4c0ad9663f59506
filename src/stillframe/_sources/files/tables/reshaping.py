"""Which columns a table has after a splice.

A column of the earlier table returns if a change gives it a value. A column that the earlier table
lacks goes if the changes take values out of it and leave none. A value that still has no place gets
the column that the writer would give it. In a whole merge, columns with no values come and go too.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

from stillframe._records.record import Record
from stillframe._sources.files.in_place.planning import ListPlan
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.row_list import RowList
from stillframe._sources.files.tables.row_maker import RowMaker, structure_of
from stillframe._sources.files.tables.rows import Cells, RowError
from stillframe._sources.files.tables.table import Role, TableColumn, TableLayout
from stillframe._sources.files.tables.table_start import SAMPLE_ROWS

# Says what a header means, given the first rows below it. Returns None if it is no header.
HeaderParser = Callable[[Sequence[str], Sequence[Cells]], Sequence[TableColumn] | None]


@dataclass(frozen=True)
class WantedColumn:
    """A column, with its index in the present table or else in the earlier one, if any."""

    column: TableColumn
    present: int | None = None
    earlier: int | None = None


def matching_columns(
    columns: Sequence[TableColumn], others: Sequence[TableColumn], conventions: Conventions
) -> list[int | None]:
    """Return, for each column, the index of the other with the same header, or else meaning."""

    def header(column: TableColumn) -> object:
        return column.header.strip()

    def meaning(column: TableColumn) -> object:
        return column.role, column.name, conventions.cell_type(column).exact or column.kind

    matches: list[int | None] = [None] * len(columns)
    for mark in (header, meaning):
        free: dict[object, list[int]] = {}
        for index in sorted(set(range(len(others))).difference(matches), reverse=True):
            free.setdefault(mark(others[index]), []).append(index)
        for index, column in enumerate(columns):
            if matches[index] is None and free.get(mark(column)):
                matches[index] = free[mark(column)].pop()
    return matches


def changes_meaning(wanted: Sequence[WantedColumn], table: TableLayout) -> bool:
    """Return whether a column that stays is read differently, as `label` is beside a `name`."""
    kept = (
        (each.column, table.columns[each.present]) for each in wanted if each.present is not None
    )
    return any((now.role, now.name) != (then.role, then.name) for now, then in kept)


class ColumnPlanner:
    """Plans the columns of the tables that share one header. `plans` has each of them."""

    def __init__(
        self,
        plans: Mapping[RowList, ListPlan[RowList]],
        earlier: RowList | None,
        conventions: Conventions,
        parse_header: HeaderParser,
    ) -> None:
        self._plans = plans
        self._present = next(iter(plans))
        self._earlier = earlier
        self._conventions = conventions
        self._parse_header = parse_header

    def wanted_columns(self, base: RowList | None) -> list[WantedColumn]:
        """Return the columns. Those that came or went from `base` to the earlier table do so."""
        columns = self._present.table.columns
        wanted = [WantedColumn(column, index) for index, column in enumerate(columns)]
        if self._earlier is not None and self._present.header:
            matches = matching_columns(self._earlier.table.columns, columns, self._conventions)
            came, went = set[int](), set[int]()
            if base is not None:
                came = self._unmatched(self._earlier, base)
                went = set(range(len(columns))) - self._unmatched(self._present, base)

            wanted = self._with_returning(wanted, self._earlier, matches, came)
            for index in self._emptied(set(range(len(columns))).difference(matches), went):
                fewer = self._parsed([each for each in wanted if each.present != index])
                if fewer and not any(maker.needs_room for maker in self._filling(fewer)):
                    wanted = fewer
        return self._with_room(wanted)

    def _unmatched(self, rows: RowList, other: RowList) -> set[int]:
        matches = matching_columns(rows.table.columns, other.table.columns, self._conventions)
        return {index for index, match in enumerate(matches) if match is None}

    def _with_returning(
        self,
        wanted: list[WantedColumn],
        earlier: RowList,
        matches: Sequence[int | None],
        came: set[int],
    ) -> list[WantedColumn]:
        missing = {index for index, match in enumerate(matches) if match is None}
        pairs = ((new, old) for old, new in self._changes if new)
        returning = self._columns_with_own_values(earlier.row_maker, missing, pairs) | (
            missing & came
        )
        if not returning:
            return wanted

        wanted, position = list(wanted), 0
        for index, match in enumerate(matches):
            if match is not None:
                position = 1 + next(at for at, each in enumerate(wanted) if each.present == match)
            elif index in returning:
                wanted.insert(position, WantedColumn(earlier.table.columns[index], earlier=index))
                position += 1
        return self._required(wanted)

    def _emptied(self, added: set[int], went: set[int]) -> list[int]:
        """Return the added columns that lose values or `went`, if no unchanged row has one."""
        maker = self._present.row_maker
        pairs = ((old, new) for old, new in self._changes if old)
        emptied = self._columns_with_own_values(maker, added, pairs) | (added & went)

        for rows, index in self._unchanged_rows() if emptied else ():
            written = rows.written_cells(index)
            is_filled = any(written[at].strip() for at in emptied if at < len(written))
            if is_filled and (record := rows.record(index)):
                emptied -= self._columns_with_own_values(maker, emptied, iter([(record, None)]))
                if not emptied:
                    break
        return sorted(emptied)

    def _with_room(self, wanted: list[WantedColumn]) -> list[WantedColumn]:
        *_, maker = self._filling(wanted)
        if not maker.needs_room:
            return wanted

        name = self._present.table.name
        if self._present.header is None:
            raise CannotSplice(f"{name} needs another column, but has no header")
        maker.settle()
        added = maker.table.columns[len(wanted) :]
        names = {each.column.name for each in wanted} - {None}
        if not self._conventions.mixes_types and any(column.name in names for column in added):
            raise CannotSplice(f"a value is not of the type that its column in {name} has")
        return self._required([*wanted, *map(WantedColumn, added)])

    def _filling(self, wanted: Sequence[WantedColumn]) -> Iterator[RowMaker]:
        """Yield a row maker for these columns: empty, and then after each record is added."""
        table = replace(self._present.table, columns=tuple(each.column for each in wanted))
        maker = RowMaker(table, self._conventions)
        yield maker

        records: Iterator[Record | None] = (new for _, new in self._changes)
        if changes_meaning(wanted, self._present.table):
            records = chain(records, (rows.record(index) for rows, index in self._unchanged_rows()))
        for record in filter(None, records):
            maker.make_room(structure_of(record, self._conventions), record.value["properties"])
            yield maker

    def _columns_with_own_values(
        self, maker: RowMaker, columns: set[int], pairs: Iterator[tuple[Record, Record | None]]
    ) -> set[int]:
        """Return the columns where a pair's first record has a value that its second lacks."""
        found: set[int] = set()
        for first, second in pairs if columns else ():
            ours = self._values(maker, first)
            theirs = self._values(maker, second) if second else [None] * len(ours)
            found |= {index for index in columns if ours[index] not in (None, theirs[index])}
            if found == columns:
                break
        return found

    def _values(self, maker: RowMaker, record: Record) -> Cells:
        """Return a record's cells. The usual direction counts as no value."""
        structure = structure_of(record, self._conventions)
        cells = maker.cells(structure, maker.held(record.value["properties"]))
        for index, column in enumerate(maker.table.columns):
            if column.role is Role.DIRECTION and Role.DIRECTION not in structure:
                cells[index] = None
        return cells

    def _required(self, wanted: list[WantedColumn]) -> list[WantedColumn]:
        if parsed := self._parsed(wanted):
            return parsed
        raise CannotSplice(f"{self._present.table.name} cannot have the columns that it needs")

    def _parsed(self, wanted: list[WantedColumn]) -> list[WantedColumn] | None:
        """Return the columns with the meanings that the reader will give them."""
        samples = [self._sample(each) for each in wanted]
        try:
            headers = [each.column.header for each in wanted]
            parsed = (
                self._parse_header(headers, [list(row) for row in zip_longest(*samples)])
                if wanted
                else None
            )
        except RowError:
            return None
        if (
            parsed is None
            or any(it.role is Role.SOURCE for it in parsed) != self._present.table.holds_edges
        ):
            return None

        return [
            each
            if (column.role, column.name) == (each.column.role, each.column.name)
            else replace(each, column=column)
            for each, column in zip(wanted, parsed, strict=True)
        ]

    def _sample(self, wanted: WantedColumn) -> Cells:
        if wanted.present is not None:
            return [cells[wanted.present] for cells in self._first_rows[0]]
        if wanted.earlier is not None:
            return [cells[wanted.earlier] for cells in self._first_rows[1]]
        return []

    @cached_property
    def _first_rows(self) -> list[list[Cells]]:
        """The first rows of the present table and of the earlier one."""
        versions = [rows for rows in (self._present, self._earlier) if rows is not None]
        return [
            [*filter(None, map(rows.cells, range(min(len(rows), SAMPLE_ROWS))))]
            for rows in versions
        ]

    @cached_property
    def _changes(self) -> list[tuple[Record | None, Record | None]]:
        changes: list[tuple[Record | None, Record | None]] = []
        for plan in self._plans.values():
            changes += [(item.record, None) for item in plan.removed.values()]
            changes += [
                (it.present.record if it.present else None, it.new) for it in plan.rewrites()
            ]
        return changes

    def _unchanged_rows(self) -> Iterator[tuple[RowList, int]]:
        return ((rows, at) for rows, plan in self._plans.items() for at in plan.untouched(rows))
