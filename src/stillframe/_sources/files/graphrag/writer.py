"""Writing GraphRAG's tables, with the rows' former order and UUIDs where those are known."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

from stillframe._merge.groups import group_of
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import CLAIMS, ENTITIES, Fields, Record
from stillframe._records.spill import SpillList, SpillMap
from stillframe._sources.files.graphrag.csv_table import write_csv
from stillframe._sources.files.graphrag.parquet import write_table
from stillframe._sources.files.graphrag.rows import (
    NUMBER,
    POSITION,
    fresh_id,
    has_fresh_ids,
    row_of,
    title_column,
)
from stillframe._sources.files.graphrag.tables import (
    CSV,
    GRAPH_TABLES,
    file_name_for,
    in_reference_order,
    referred_by,
)
from stillframe._sources.files.interface import Content, Output, plain_name
from stillframe._values.encoding import decode, encode

_LAST = 2**62
_USUAL_COLUMNS = {
    ENTITIES: ("id", NUMBER, "title", "type", "description", "text_unit_ids"),
    RELATIONSHIPS: ("id", NUMBER, "source", "target", "description", "weight", "text_unit_ids"),
    CLAIMS: ("id", NUMBER, "type", "description", "subject_id", "object_id"),
}


def write(content: Content, output: Output) -> None:
    noted = content.layout.get("tables") or {}
    present = [*(noted or (ENTITIES, RELATIONSHIPS)), *content.counts]
    collections = in_reference_order(present)
    old_names = [table["file"] for table in noted.values()]

    if content.layout.get("has_vectors"):
        output.report_loss(
            "only the tables are written: the vector store will be out of step with them until "
            "GraphRAG generates its embeddings again"
        )

    with closing(SpillMap()) as ids:
        for collection in collections[:1] if output.file_name else collections:
            table = noted.get(collection, {})
            name = table.get("file") or file_name_for(collection, beside=old_names)
            with ExitStack() as stack:
                rows = stack.enter_context(closing(_Rows(collection, table, ids)))
                rows.add_all(content.records(collection))
                stream = stack.enter_context(output.create(output.file_name or name))
                usual = table.get("columns") or _USUAL_COLUMNS.get(collection, ("id",))
                if plain_name(output.file_name or name).suffix == CSV:
                    write_csv(rows.numbered, stream, usual)
                else:
                    write_table(rows.numbered, stream, table.get("schema"), usual)


class _Rows:
    """Collects one table's rows, and adds their UUIDs to `ids` for later tables to refer to."""

    def __init__(self, collection: str, noted: Fields, ids: SpillMap) -> None:
        self._collection = collection
        self._columns = noted.get("columns") or _USUAL_COLUMNS.get(collection, ())
        self._ids = ids
        self._rows = SpillList(sort=True)
        self._taken = SpillMap()
        self._highest_number = -1
        self._spell_number: type = int

    def add_all(self, records: Iterator[Record]) -> None:
        for count, record in enumerate(records):
            local = dict(record.local_id or {})
            position = local.pop(POSITION, _LAST)
            row = self._with_ids(row_of(record, title=title_column(self._columns))) | local

            if "id" in self._columns and has_fresh_ids(self._collection, row):
                row["id"] = self._unique_id(record, local.get("id"), count)
            if not self._take_number(row.get(NUMBER), is_own=NUMBER in local):
                row.pop(NUMBER, None)

            data = encode(row)
            self._rows.add((position, record.key, data), len(data))

    def numbered(self) -> Iterator[Fields]:
        """Yield the rows in order. Those that lack a number get new ones above the highest."""
        number = self._highest_number
        for _, _, data in self._rows:
            row = decode(data)
            if NUMBER in self._columns and NUMBER not in row:
                number += 1
                row[NUMBER] = self._spell_number(number)
            yield row

    def close(self) -> None:
        self._rows.close()
        self._taken.close()

    def _unique_id(self, record: Record, id: Any, count: int) -> Any:
        if id is None or self._taken.get(f"id {id}"):
            id = fresh_id(self._collection, record.key, count)
        self._taken[f"id {id}"] = 1

        name = f"{self._collection} {group_of(record.collection, record.key)}"
        self._ids[name] = encode([*decode(self._ids.get(name) or encode([])), id])
        return id

    def _take_number(self, number: Any, *, is_own: bool) -> bool:
        """Return whether a row keeps its number. Old `nodes` tables repeat them on purpose."""
        is_repeat = self._collection in GRAPH_TABLES.values() and self._taken.get(f"n {number}")
        if not is_own or is_repeat:
            return False

        self._taken[f"n {number}"] = 1
        if type(number) is str:
            self._spell_number = str
        if str(number).isdecimal():
            self._highest_number = max(self._highest_number, int(number))
        return True

    def _with_ids(self, row: Fields) -> Fields:
        for name, cell in row.items():
            if target := referred_by(self._collection, name):
                ids = self._ids_of(cell if type(cell) is list else [cell], target)
                row[name] = ids if type(cell) is list else ids[0]
        return row

    def _ids_of(self, keys: list[Any], collection: str) -> list[Any]:
        """Return the UUIDs for keys. A key that several rows share gets each of theirs in turn."""
        ids = []
        turns: dict[str, int] = {}
        for key in keys:
            name = f"{collection} {key}"
            known = decode(found) if (found := self._ids.get(name)) else [key]
            turns[name] = turn = turns.get(name, -1) + 1
            ids.append(known[turn % len(known)])
        return ids
