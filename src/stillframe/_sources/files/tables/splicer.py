"""The splicer for tables. It edits cells, rows and columns, and brings back or removes files."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace

from stillframe._merge.values import same
from stillframe._records.keys import key_of
from stillframe._records.record import ENTITIES, Record, RecordChange, entity_record
from stillframe._sources.files.in_place.planning import ListPlan, plan_changes
from stillframe._sources.files.in_place.record_lists import ids_of
from stillframe._sources.files.in_place.respelling import is_same_record
from stillframe._sources.files.in_place.versions import EarlierVersions
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.source_text import edited
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.reader import TableFile
from stillframe._sources.files.tables.reshaping import ColumnPlanner, HeaderParser
from stillframe._sources.files.tables.row_editing import RowEditor
from stillframe._sources.files.tables.row_list import RowList, row_lists

_Edits = dict[str, list[TextEdit] | None]
_Plans = Mapping[RowList, ListPlan[RowList]]


def splice_tables(
    request: SpliceRequest,
    conventions: Conventions,
    open_tables: Callable[[Sequence[InputFile]], Sequence[TableFile]],
    parse_header: HeaderParser,
) -> _Edits:
    def open_version(files: Sequence[InputFile]) -> list[RowList]:
        return row_lists(open_tables(files), files, conventions)

    earlier = EarlierVersions(request.earlier, open_version)
    base = EarlierVersions([request.base], open_version).first() or []
    splicer = _TableSplicer(request, open_version(request.files), earlier, base, conventions)
    return splicer.edits(parse_header)


class _TableSplicer:
    def __init__(
        self,
        request: SpliceRequest,
        present: list[RowList],
        versions: EarlierVersions[list[RowList]],
        base: list[RowList],
        conventions: Conventions,
    ) -> None:
        self._base = base
        self._request = request
        self._present = present
        self._versions = versions
        self._conventions = conventions
        self._earlier = versions.first() or []
        # For each earlier table that is gone, the same table with no rows.
        self._revived: dict[RowList, RowList] = {}

    def edits(self, parse_header: HeaderParser) -> _Edits:
        plans = plan_changes(
            self._changes(),
            self._present,
            self._versions,
            self._home_of,
            self._request.former_ids,
        )
        gone = [rows for rows in self._present if rows in plans and self._goes(rows, plans[rows])]
        gone += self._needless_node_tables(plans)
        edits: _Edits = dict.fromkeys(self._files_of(gone))

        by_header: dict[str, dict[RowList, ListPlan[RowList]]] = defaultdict(dict)
        for rows in (*self._present, *self._revived.values()):
            if rows not in gone:
                by_header[rows.table.header_file or rows.table.name][rows] = plans.get(
                    rows, ListPlan()
                )

        for group in by_header.values():
            if self._base or any(rows in plans for rows in group):
                edits |= self._group_edits(group, parse_header)
        return edits

    def _changes(self) -> list[RecordChange]:
        """Return the changes to rows. With no node table, the nodes have no rows."""
        changes = list(self._request.changes)
        if not all(rows.table.holds_edges for rows in self._present):
            return changes

        of_nodes = [it for it in changes if it.record.collection == ENTITIES]
        changes = [it for it in changes if it.record.collection != ENTITIES]
        nodes = [new for _, new in of_nodes if new]
        table_returns = any(not rows.table.holds_edges for rows in self._earlier)
        if all(map(_is_bare, nodes)) and not (
            table_returns and self._isolates_nodes(of_nodes, changes)
        ):
            return changes

        implied = {key_of(id): id for id in self._ends()}
        for old in (old for old, _ in of_nodes if old):
            implied.pop(old.key, None)
        nodes += map(entity_record, implied.values())
        return changes + [RecordChange(None, node) for node in nodes]

    def _isolates_nodes(self, of_nodes: list[RecordChange], of_edges: list[RecordChange]) -> bool:
        """Return whether a node comes that no new edge mentions."""
        ends = {key_of(id) for _, new in of_edges if new for id in ids_of(new)}
        return any(new and new.key not in ends for _, new in of_nodes)

    def _ends(self) -> Iterator[object]:
        for rows in self._present:
            for record in filter(None, map(rows.record, range(len(rows)))):
                yield from ids_of(record)

    def _home_of(self, record: Record, was_in: RowList | None) -> RowList:
        if was_in is not None:
            table = _same_table(was_in, self._present, self._earlier)
            if table is None:
                return self._revive(was_in)
            if table.may_hold(record):
                return table

        fitting = [rows for rows in self._present if rows.may_hold(record)]
        if type(record.local_id) is list:
            fitting.sort(key=lambda rows: rows.name != record.local_id[0])
        if fitting:
            return fitting[0]

        for rows in self._earlier:
            if rows.may_hold(record) and _same_table(rows, self._present, self._earlier) is None:
                return self._revive(rows)
        raise CannotSplice(f"there is no table for {record.key!r:.200}")

    def _revive(self, earlier: RowList) -> RowList:
        if earlier not in self._revived:
            self._revived[earlier] = empty = copy(earlier)
            siblings = earlier.siblings
            last = siblings.ends[-1] if len(siblings) else siblings.start
            empty.siblings = replace(siblings, start=last, starts=(), ends=())
        return self._revived[earlier]

    def _goes(self, rows: RowList, plan: ListPlan[RowList]) -> bool:
        """Return whether a table that the earlier version lacks loses all its rows."""
        is_emptied = len(plan.removed) == len(rows) and not plan.inserted
        is_added = bool(self._earlier) and _same_table(rows, self._earlier, self._present) is None
        return is_emptied and is_added and len(self._present) > 1

    def _needless_node_tables(self, plans: _Plans) -> list[RowList]:
        """Return the node tables, if there were none earlier and they now hold nothing but ids."""
        tables = [rows for rows in self._present if not rows.table.holds_edges]
        if not self._earlier or not all(rows.table.holds_edges for rows in self._earlier):
            return []
        if len(tables) == len(self._present) or not any(rows in plans for rows in tables):
            return []

        for rows in tables:
            plan = plans.get(rows, ListPlan())
            if not all(_is_bare(rewrite.new) for rewrite in plan.rewrites()):
                return []
            if not all(_is_bare(rows.record(index)) for index in plan.untouched(rows)):
                return []
        return tables

    def _files_of(self, gone: Sequence[RowList]) -> set[str]:
        """Return the names of these tables, and of the header files that only they use."""
        staying = [rows for rows in (*self._present, *self._revived.values()) if rows not in gone]
        used = {rows.table.header_file for rows in (*staying, *self._earlier)}
        headers = {rows.table.header_file for rows in gone if rows.table.header_file} - used
        return {rows.table.name for rows in gone} | {name for name in headers if name}

    def _group_edits(self, plans: _Plans, parse_header: HeaderParser) -> _Edits:
        """Return the edits for the tables that share one header."""
        tables = (_same_table(rows, self._earlier, self._present) for rows in plans)
        earlier = next((rows for rows in tables if rows is not None), None)
        base = _same_table(earlier, self._base, self._earlier) if earlier is not None else None
        wanted = ColumnPlanner(plans, earlier, self._conventions, parse_header).wanted_columns(base)
        origins = {empty: origin for origin, empty in self._revived.items()}

        edits: _Edits = {}
        for rows, plan in plans.items():
            editor = RowEditor(rows, wanted, earlier, self._conventions, self._request.former_ids)
            found, header, of_header = editor.edits(plan), rows.header, []
            if editor.changes_columns and header:
                of_header = [TextEdit(header.start, header.end, editor.header())]
            if header and rows.table.header_file:
                edits |= self._file_edits(header.file, header.text.file_edits(of_header))
            else:
                found += of_header

            if (origin := origins.get(rows)) is not None:
                found.append(TextEdit(origin.siblings.start, rows.siblings.start, b""))
                if not editor.changes_columns and _returns_whole(origin, plan):
                    found = []
            edits |= self._file_edits(rows.file, rows.text.file_edits(found))
        return edits

    def _file_edits(self, file: InputFile, edits: list[TextEdit]) -> _Edits:
        """Return a present file's edits. For an earlier file, return the result as a new file."""
        if file in self._request.files:
            return {file.name: edits} if edits else {}
        if any(file.name == present.name for present in self._request.files):
            return {}
        return {file.name: [TextEdit(0, 0, edited(file.path.read_bytes(), edits))]}


def _same_table(rows: RowList, others: Sequence[RowList], own: Sequence[RowList]) -> RowList | None:
    """Return the table of another version that has the same name, or that seems to be renamed."""
    named = next((other for other in others if other.name == rows.name), None)
    if named is not None:
        return named

    def is_renamed(other: RowList) -> bool:
        is_alike = other.table.columns == rows.table.columns or len(others) == len(own) == 1
        is_same_kind = other.table.holds_edges == rows.table.holds_edges
        return is_alike and is_same_kind and all(each.name != other.name for each in own)

    return next(filter(is_renamed, others), None)


def _returns_whole(earlier: RowList, plan: ListPlan[RowList]) -> bool:
    rewrites = list(plan.rewrites())
    if sum(earlier.record(index) is not None for index in range(len(earlier))) != len(rewrites):
        return False
    return all(
        it.earlier
        and is_same_record(it.earlier.record, it.new)
        and same(it.earlier.record.local_id, it.new.local_id)
        for it in rewrites
    )


def _is_bare(node: Record | None) -> bool:
    return node is not None and node.value == {"properties": {}}
