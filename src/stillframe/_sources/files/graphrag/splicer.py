"""Changing some rows of GraphRAG's tables, and their vectors. All other rows stay as they are."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence

from stillframe._records.record import Fields, RecordChange
from stillframe._sources.files.graphrag.csv_editing import edited_csv
from stillframe._sources.files.graphrag.csv_table import CsvTable
from stillframe._sources.files.graphrag.parquet import write_table
from stillframe._sources.files.graphrag.references import RowIds
from stillframe._sources.files.graphrag.row_changes import RowChange, TableChanges
from stillframe._sources.files.graphrag.tables import (
    in_reference_order,
    referred_by,
    tables_among,
)
from stillframe._sources.files.graphrag.vectors import store_edits
from stillframe._sources.files.splicing import SpliceRequest, TextEdit


def splice(request: SpliceRequest) -> dict[str, Sequence[TextEdit] | None]:
    files = tables_among(request.files)
    changes: defaultdict[str, list[RecordChange]] = defaultdict(list)
    for change in request.changes:
        changes[change.record.collection].append(change)

    before, after = RowIds(), RowIds()
    changed, edits = [], dict[str, Sequence[TextEdit] | None]()
    for collection in _concerned(request, [*files], [*changes]):
        table = TableChanges(
            collection, files.get(collection), changes[collection], request.earlier
        )
        table.work_out(before, after)
        before.add(collection, table.ids(are_changed=False))
        after.add(collection, table.ids(are_changed=True))
        if table.rows:
            changed.append(table)
            name = (table.present or table.layout).file.name
            edits[name] = _edits_of(table, has_earlier=bool(request.earlier))
    return edits | store_edits(request, changed)


def _concerned(request: SpliceRequest, present: list[str], changed: list[str]) -> list[str]:
    """Return the changed tables, those that refer to them, and all that any of these refer to."""
    noted = request.layout.get("tables", {})
    targets = {
        name: {referred_by(name, column) for column in noted.get(name, {}).get("columns", ())}
        for name in present
    }
    referring = [name for name in present if not targets[name].isdisjoint(changed)]
    # A table or a column that returns may refer to any of them.
    has_references = referring or any(referred_by(name, "entity_ids") for name in changed)
    referred = [name for name in in_reference_order(present, rest=False) if has_references]
    return in_reference_order([*changed, *referring, *referred])


def _edits_of(table: TableChanges, *, has_earlier: bool) -> Sequence[TextEdit] | None:
    is_emptied = next(table.ids(are_changed=True), None) is None
    if is_emptied and has_earlier and table.earlier_version(0) is None:
        return None

    # Rows that return to one place keep their order.
    table.rows.sort(key=lambda it: (it.position, it.old is None, _earlier_place(it)))
    layout = table.layout.table
    if isinstance(layout, CsvTable):
        return edited_csv(table, has_earlier=has_earlier)

    stream = io.BytesIO()
    write_table(lambda: _rows_after(table), stream, layout.schema, ())
    size = table.present.file.path.stat().st_size if table.present else 0
    return [TextEdit(0, size, stream.getvalue())]


def _earlier_place(change: RowChange) -> tuple[int, int]:
    return (change.model.number, change.model.position) if change.model else (-1, -1)


def _rows_after(table: TableChanges) -> Iterator[Fields]:
    at: defaultdict[int, list[RowChange]] = defaultdict(list)
    for change in table.rows:
        at[change.position].append(change)

    yield from (it.new for it in at.get(-1, ()) if it.new)
    for position, row in enumerate(table.present.rows() if table.present else ()):
        changes = at.get(position, ())
        if not any(it.old for it in changes):
            yield row
        yield from (it.new for it in changes if it.new)
