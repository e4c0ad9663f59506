"""The CSV files that `neo4j-admin database import` takes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stillframe._records.record import Record
from stillframe._sources.files.interface import (
    Content,
    FileFormat,
    InputFile,
    Output,
    Reading,
    plain_name,
)
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._sources.files.tables import neo4j_header, table_start
from stillframe._sources.files.tables.cells import VECTOR_TYPES, CellType, is_long, natural_kind
from stillframe._sources.files.tables.column_changes import divided_columns
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.merge_rules import RULES
from stillframe._sources.files.tables.reader import TableFile, read_tables
from stillframe._sources.files.tables.rows import RowError
from stillframe._sources.files.tables.table import Role, TableColumn, TableLayout
from stillframe._sources.files.tables.writer import write_tables
from stillframe._sources.files.text_input import encoding_of
from stillframe._values.types import PreciseTime, Vector

_HEADER_WORD = re.compile(r"headers?", re.IGNORECASE)
_COORDINATE_TYPES = {dtype: name for name, dtype in VECTOR_TYPES.items()}


class _Neo4j(Conventions):
    escapes = False
    mixes_types = False
    edge_file_name = "relationships.csv"

    def kind_of(self, value: Any) -> str:
        """Return a value's Neo4j type. What Neo4j cannot hold is a string, and so a loss."""
        if type(value) is bytes:
            return "byte[]"
        if type(value) is int and not is_long(value):
            return "string"
        if type(value) is Vector and len(value):
            coordinates = _COORDINATE_TYPES[value.dtype]
            return f"vector{{coordinateType:{coordinates},dimensions:{len(value)}}}"

        kind = natural_kind(value) or "string"
        if kind.startswith(("time", "datetime")):
            moment = value[0] if type(value) is list else value
            moment = moment.base if type(moment) is PreciseTime else moment
            kind = kind if moment.tzinfo else f"local{kind}"
        return kind if self.type_of_kind(kind).holds(value) else "string"

    def new_type(self, kind: str) -> CellType:
        return self.cell_type(neo4j_header.column_of_kind("any", kind))

    def columns_for(
        self, table: TableLayout, roles: Mapping[Role, set[str]], properties: Mapping[str, set[str]]
    ) -> list[TableColumn]:
        columns = []
        for role in sorted(roles, key=list(Role).index):
            if role is Role.ID and roles[role] == {"long"}:
                columns.append(TableColumn(":ID{id-type:long}", role, kind="long"))
            elif role is Role.NAME and "name" not in properties:
                columns.append(TableColumn("name", role))
            elif role is Role.TYPE and not (table.holds_edges or Role.SOURCE in roles):
                if Role.LABELS not in roles:
                    columns.append(TableColumn(":LABEL", Role.LABELS))
            elif role in neo4j_header.HEADERS:
                columns.append(TableColumn(neo4j_header.HEADERS[role], role))

        for name in sorted(properties):
            column = neo4j_header.column_of_kind(name, min(properties[name]))
            columns.append(replace(column, name=name))
        return columns


def _recognises(file: InputFile) -> int:
    if table_start.looks_like(file, neo4j_header.is_header):
        return 3
    if file.suffix not in table_start.SUFFIXES:
        return 0

    # A file of rows alone is known by the header file beside it. An emptied file is known by
    # any neighbour, so that it is refused instead of being left out of the folder.
    is_blank = not file.head.strip()
    with suppress(OSError, EOFError):
        for path in file.path.parent.iterdir():
            is_relevant = path.is_file() if is_blank else _is_header_of(path.name, file.name)
            if is_relevant and table_start.looks_like(
                InputFile(path.name, path), neo4j_header.is_header
            ):
                return 3
    return 0


def _stem(name: str) -> str:
    """Return a file's name without its suffix, the word "header" and punctuation."""
    base = plain_name(name).stem
    return re.sub(r"[\W_]+", "", _HEADER_WORD.sub("", base))


def _is_header_of(header_name: str, name: str) -> bool:
    return bool(_HEADER_WORD.search(header_name)) and _stem(name).startswith(_stem(header_name))


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    conventions = _Neo4j(reading.options)
    return read_tables(_open_tables(files, reading.options), conventions, reading)


def _open_tables(files: Sequence[InputFile], options: Mapping[str, str]) -> list[TableFile]:
    opened = {file.name: _open(file, options) for file in files}
    headers = [source for source, has_rows in opened.values() if source and not has_rows]

    sources = [opened[file.name][0] or _under_header(file, headers, options) for file in files]
    used = {source.table.header_file for source in sources}
    return _with_typed_ends([source for source in sources if source.file.name not in used])


def _open(file: InputFile, options: Mapping[str, str]) -> tuple[TableFile | None, bool]:
    """Return the table, or None if the file has no header, and whether the file has rows."""
    lines = table_start.first_lines(file, options)
    found = table_start.find_table_start(file, lines, options, neo4j_header.may_be_header)
    if not found:
        return None, True

    try:
        columns = neo4j_header.columns_of(found.header)
    except RowError as fault:
        raise file.error(str(fault), line=found.line_count, hint=fault.hint) from None

    table = TableLayout(file.name, tuple(columns), found.dialect, found.title)
    return TableFile(file, table, found.line_count), bool(found.sample)


def _under_header(
    file: InputFile, headers: Sequence[TableFile], options: Mapping[str, str]
) -> TableFile:
    fitting = [header for header in headers if _is_header_of(header.file.name, file.name)]
    if not fitting:
        raise table_start.no_header(
            file,
            table_start.first_lines(file, options),
            cause="no header has :ID, or :START_ID and :END_ID",
            hint="A header in a file of its own is found by name: give movies-header.csv "
            "together with movies.csv or movies-part1.csv.",
        )

    header = max(fitting, key=lambda each: len(_stem(each.file.name))).table
    dialect = replace(header.dialect, encoding=encoding_of(file, options))
    table = TableLayout(
        file.name, header.columns, dialect, has_header=False, header_file=header.name
    )
    return TableFile(file, table, 0)


def _with_typed_ends(sources: Sequence[TableFile]) -> list[TableFile]:
    """Give each source and target column the type that its ID space has in a node table."""
    kinds = {}
    for source in sources:
        ids = [column for column in source.table.columns if column.role is Role.ID]
        if len(ids) == 1:
            kinds[ids[0].prefix] = ids[0].kind

    def typed(column: TableColumn) -> TableColumn:
        is_end = column.role in (Role.SOURCE, Role.TARGET)
        return replace(column, kind=kinds.get(column.prefix, "string")) if is_end else column

    return [
        replace(each, table=replace(each.table, columns=tuple(map(typed, each.table.columns))))
        for each in sources
    ]


def _write(content: Content, output: Output) -> None:
    write_tables(content, output, _Neo4j(content.options))


def _splice(request: SpliceRequest) -> Mapping[str, Sequence[TextEdit] | None]:
    from stillframe._sources.files.tables.splicer import splice_tables

    return splice_tables(
        request,
        _Neo4j(request.options),
        lambda files: _open_tables(files, request.options),
        lambda header, sample: neo4j_header.columns_of(header),
    )


FORMAT = FileFormat(
    name="neo4j-csv",
    recognises=_recognises,
    merge_rules=RULES,
    read=_read,
    write=_write,
    splice=_splice,
    suffixes=table_start.SUFFIXES,
    fills_folder=True,
    has_columns=True,
    warnings_of_merge=divided_columns,
    options=table_start.OPTIONS,
)
