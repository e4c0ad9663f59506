"""Writing records to the table files that they were read from, or else to new ones."""

import codecs
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import count, groupby
from pathlib import PurePosixPath
from typing import Any

from stillframe._errors import DataLoss
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Record
from stillframe._records.spill import SpillList, SpillMap
from stillframe._sources.files.implied_entities import DistinctEnds
from stillframe._sources.files.interface import Content, Output
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.row_maker import (
    ENDS,
    RowMaker,
    Structure,
    id_spaces,
    structure_of,
)
from stillframe._sources.files.tables.table import Role, TableLayout, from_layout, in_id_space
from stillframe._sources.files.tables.table_start import default_dialect

_CHUNK_CHARACTERS = 64 * 1024
_MAX_NEW_TABLES = 100
_MAX_COUNTED_DIGITS = 18


def write_tables(content: Content, output: Output, conventions: Conventions) -> None:
    tables = [from_layout(noted) for noted in content.layout.get("tables", ())]
    if output.file_name:
        tables = _as_single_file(tables, output.file_name, content)
        has_edges = bool(content.counts.get(RELATIONSHIPS)) or not content.counts.get(ENTITIES)
        kinds = [tables[0].holds_edges if tables else has_edges]
    elif tables and all(table.holds_edges for table in tables) and _is_edge_list(content):
        kinds = [True]
    else:
        has_edges = any(table.holds_edges for table in tables) or RELATIONSHIPS in content.counts
        kinds = [False, True] if has_edges or not tables else [False]

    for holds_edges in kinds:
        _Tables(tables, conventions, output, holds_edges=holds_edges).write(content)


def _as_single_file(tables: list[TableLayout], name: str, content: Content) -> list[TableLayout]:
    if len(tables) != 1:
        return []

    table = replace(tables[0], name=name)
    if table.header_file:
        table = replace(table, has_header=True, header_file=None)

    separator = default_dialect(name, content.options).separator
    if separator != default_dialect(tables[0].name, content.options).separator:
        table = replace(table, dialect=replace(table.dialect, separator=separator), title="")
    return [table]


def _is_edge_list(content: Content) -> bool:
    """Return whether the relationships alone imply every entity."""
    if any(record.value != {"properties": {}} for record in content.records(ENTITIES)):
        return False

    with closing(DistinctEnds()) as ends:
        for record in content.records(RELATIONSHIPS):
            ends.add(record)
        return sum(1 for _ in ends) >= content.counts.get(ENTITIES, 0)


class _Tables:
    """The node tables or the edge tables, and which of them each record goes to."""

    def __init__(
        self,
        tables: list[TableLayout],
        conventions: Conventions,
        output: Output,
        *,
        holds_edges: bool,
    ) -> None:
        self._conventions = conventions
        self._output = output
        self._holds_edges = holds_edges
        self._taken = {name for table in tables for name in (table.name, table.header_file)}
        self._new_count = 0
        self._id_roles = ENDS if holds_edges else (Role.ID,)
        self._prefixes = {column.prefix for table in tables for column in table.columns} - {""}

        self._makers = {
            table.name: RowMaker(table, conventions)
            for table in tables
            if table.holds_edges == holds_edges
        }
        if not self._makers:
            self._add_table({})

        self._header_owners: dict[str, RowMaker] = {}
        for maker in self._makers.values():
            if maker.table.header_file:
                maker.grow_with(self._header_owners.setdefault(maker.table.header_file, maker))

    def write(self, content: Content) -> None:
        collection = RELATIONSHIPS if self._holds_edges else ENTITIES
        highest_id = 0
        for record in content.records(collection):
            maker, structure, local_id = self._place(record)
            maker.make_room(structure, record.value["properties"])
            if local_id and local_id.isdecimal() and len(local_id) <= _MAX_COUNTED_DIGITS:
                highest_id = max(highest_id, int(local_id))

        for maker in self._makers.values():
            maker.settle()

        # Rows for all files come mixed, so they wait here, and one file at a time is open.
        with closing(SpillList(sort=True)) as chunks:
            for number, (name, text) in enumerate(self._chunks(content, collection, highest_id)):
                chunks.add((name, number, text), len(text))
            for name, group in groupby(chunks, key=lambda chunk: chunk[0]):
                self._write_file(name, self._makers[name], (chunk[2] for chunk in group))

        for name, maker in self._header_owners.items():
            self._write_file(name, maker, iter([maker.header()]))

    def _chunks(
        self, content: Content, collection: str, highest_id: int
    ) -> Iterator[tuple[str, str]]:
        """Yield file names with pieces of text. Missing or repeated local ids get new numbers."""
        waiting = {
            name: [maker.header() if maker.table.has_header else ""]
            for name, maker in self._makers.items()
        }
        sizes = dict.fromkeys(waiting, 0)
        fresh_ids = map(str, count(highest_id + 1))

        with closing(SpillMap()) as used_ids:
            for record in content.records(collection):
                maker, structure, local_id = self._place(record)
                name = maker.table.name
                if maker.has_local_ids:
                    if local_id is None or used_ids.get(f"{name}/{local_id}"):
                        local_id = next(fresh_ids)
                    used_ids[f"{name}/{local_id}"] = 1
                    structure[Role.LOCAL_ID] = local_id

                line = maker.line(structure, record.value["properties"])
                waiting[name].append(line)
                sizes[name] += len(line)
                if sizes[name] > _CHUNK_CHARACTERS:
                    yield name, "".join(waiting[name])
                    waiting[name], sizes[name] = [], 0

        for name, lines in waiting.items():
            yield name, "".join(lines)

    def _write_file(self, name: str, maker: RowMaker, chunks: Iterator[str]) -> None:
        # A character that the file's encoding lacks becomes "?", which reading back reports.
        encoder = codecs.getincrementalencoder(maker.table.dialect.encoding)("replace")
        with self._output.create(name) as stream:
            for chunk in chunks:
                stream.write(encoder.encode(chunk))
            stream.write(encoder.encode("", final=True))

    def _place(self, record: Record) -> tuple[RowMaker, Structure, str | None]:
        """Choose a record's table: its own if that still fits, or else the first that does."""
        structure, properties = structure_of(record, self._conventions), record.value["properties"]
        local_id: Any = record.local_id
        home = None
        if type(local_id) is list:
            home, local_id = self._makers.get(local_id[0]), local_id[-1]
        local_id = local_id if type(local_id) is str else None

        prefixes = id_spaces(structure, self._prefixes) if self._prefixes else {}
        if home and home.accepts(prefixes, properties):
            return home, structure, local_id
        for maker in self._makers.values():
            if self._output.file_name or maker.accepts(prefixes, properties):
                return maker, structure, local_id
        return self._add_table(prefixes), structure, local_id

    def _add_table(self, prefixes: dict[Role, str]) -> RowMaker:
        self._new_count += 1
        if self._new_count > _MAX_NEW_TABLES:
            raise DataLoss(
                f"The types of the properties differ so much that over {_MAX_NEW_TABLES} "
                "tables would be needed. Nothing was written.",
                hint="Export to a format that gives each value its own type.",
            )

        first = PurePosixPath(
            self._conventions.edge_file_name if self._holds_edges else "nodes.csv"
        )
        names = (f"{first.stem}-{number}{first.suffix}" for number in count(2))
        name = self._output.file_name or first.name
        while name in self._taken:
            name = next(names)
        self._taken.add(name)

        table = TableLayout(name, (), default_dialect(name, self._conventions.options))
        if prefixes:
            ids = self._conventions.columns_for(table, {role: set() for role in self._id_roles}, {})
            columns = (in_id_space(column, prefixes.get(column.role, "")) for column in ids)
            table = replace(table, columns=tuple(columns))
        self._makers[name] = RowMaker(table, self._conventions, is_for_edges=self._holds_edges)
        return self._makers[name]
