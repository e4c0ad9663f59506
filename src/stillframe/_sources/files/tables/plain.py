"""CSV and TSV: node tables with edge tables, or a bare edge list."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stillframe._errors import InvalidInput, SourceError, verbatim
from stillframe._records.record import Record
from stillframe._sources.files.interface import Content, FileFormat, InputFile, Output, Reading
from stillframe._sources.files.line_rules import LineRules
from stillframe._sources.files.options import boolean_option
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._sources.files.tables import headerless, table_start
from stillframe._sources.files.tables.cells import is_formula, is_long, natural_kind
from stillframe._sources.files.tables.column_changes import divided_columns
from stillframe._sources.files.tables.conventions import Conventions
from stillframe._sources.files.tables.line_rules import rules_of_tables
from stillframe._sources.files.tables.merge_rules import RULES
from stillframe._sources.files.tables.plain_header import (
    EDGE_OPTIONS,
    MARKED_EDGE_NAMES,
    MARKED_NODE_NAMES,
    NODE_OPTIONS,
    columns_of,
    is_marked,
    is_newly_understood,
    option_names,
    typed_header,
)
from stillframe._sources.files.tables.reader import TableFile, read_tables
from stillframe._sources.files.tables.table import Role, TableColumn, TableLayout, from_layout
from stillframe._sources.files.tables.writer import write_tables

COLUMN_HINT = (
    "Name the columns: `options={'source': COLUMN, 'target': COLUMN}`, "
    "or `options={'id': COLUMN}`. "
    "If there is no header: `options={'columns': 'source,target'}`. If it is further down: "
    "`options={'header-line': N}`."
)
_INT_RANGE = range(-(2**31), 2**31)
_WIDER = {"int": "long", "string": "text"}


class PlainConventions(Conventions):
    escapes = True
    mixes_types = True
    edge_file_name = "edges.csv"

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self.directed_by_default = boolean_option(options, "directed") is not False

    def kind_of(self, value: Any) -> str:
        if type(value) is str:
            return "text" if is_formula(value) else "string"
        if type(value) is int:
            return "int" if value in _INT_RANGE else "long" if is_long(value) else "json"

        kind = natural_kind(value)
        if kind is None:
            return "json"

        cell_type = self.type_of_kind(kind)
        if cell_type.exact:
            return kind
        return kind if cell_type.holds(value) and not is_formula(cell_type.spell(value)) else "json"

    def columns_for(
        self, table: TableLayout, roles: Mapping[Role, set[str]], properties: Mapping[str, set[str]]
    ) -> list[TableColumn]:
        is_edge = table.holds_edges or Role.SOURCE in roles
        options = EDGE_OPTIONS if is_edge else NODE_OPTIONS
        named = {role: self.options[name] for role, name in options.items() if name in self.options}

        kinds = {role: _one_kind(each) for role, each in roles.items()}
        if not table.columns:
            kinds = dict.fromkeys(named, "string") | kinds
        needs_marks = not table.columns and not named and set(kinds.values()) != {"string"}

        columns = []
        for role in sorted(kinds, key=list(Role).index):
            if needs_marks or is_marked(table.columns):
                header = (MARKED_EDGE_NAMES if is_edge else MARKED_NODE_NAMES)[role]
            else:
                header = named.get(role) or _usual_header(role, table)
            suffix = "" if kinds[role] == "string" else f":{kinds[role]}"
            columns.append(TableColumn(header + suffix, role, kind=kinds[role]))

        for name in sorted(properties):
            kind = _one_kind(properties[name])
            columns.append(TableColumn(typed_header(name, kind), name=name, kind=kind))
        return columns


def _one_kind(kinds: set[str]) -> str:
    widest = kinds - {kind for kind in kinds if _WIDER.get(kind) in kinds}
    return "json" if len(widest) > 1 else next(iter(widest), "string")


def _usual_header(role: Role, table: TableLayout) -> str:
    if role is Role.DIRECTION:
        return "directed"
    is_taken = any(option_names(column, "type") for column in table.columns)
    return "relation" if role is Role.TYPE and is_taken and table.holds_edges else role.value


def _recognises(file: InputFile) -> int:
    if table_start.looks_like(file, lambda header: columns_of(header, {}) is not None):
        return 2
    return int(file.suffix in table_start.SUFFIXES)


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    conventions = PlainConventions(reading.options)
    sources = _open_all(files, reading)
    check_named_columns([source.table for source in sources], reading.options)

    for source in sources:
        if not (source.table.has_header or "columns" in reading.options):
            headers = [column.header for column in source.table.columns]
            reading.warn(headerless.assumption(source.file.name, headers))
        first = source.table.columns[0]
        if first.role is Role.LOCAL_ID and not first.header.strip():
            reading.warn(
                f"{source.file.name}: the first column has no name and is taken for row numbers, "
                "which are kept but not compared."
            )
    return read_tables(sources, conventions, reading)


def _line_rules(files: Sequence[InputFile], options: Mapping[str, str]) -> LineRules | None:
    # Where only an earlier guess names the columns, the lines do not say enough by themselves.
    with suppress(SourceError):
        return rules_of_tables([_open(file, options) for file in files])
    return None


def _open_all(files: Sequence[InputFile], reading: Reading) -> list[TableFile]:
    guesses = headerless.earlier_guesses(reading.earlier_layout)
    if len(files) == len(reading.earlier_layout.get("tables", ())) == 1:
        # The versions of a lone file may go by different names.
        guesses = {files[0].name: next(iter(guesses.values()), [])}
    return [_open(it, reading.options, reading.key, guesses.get(it.name, ())) for it in files]


def _open(
    file: InputFile, options: Mapping[str, str], key: Sequence[str] = (), guess: Sequence[str] = ()
) -> TableFile:
    lines = table_start.first_lines(file, options)
    if "columns" in options:
        return _open_without_header(file, lines, options)

    found = table_start.find_table_start(
        file, lines, options, lambda header: columns_of(header, options, key=key) is not None
    )
    columns = found and columns_of(found.header, options, found.sample, key)
    if not found or not columns:
        if triples := _open_triples(file, lines, options, guess):
            return triples
        cause = "no header names an id column, or a source and a target column"
        raise table_start.no_header(file, lines, cause=cause, hint=COLUMN_HINT)

    table = TableLayout(file.name, tuple(columns), found.dialect, found.title)
    return TableFile(file, table, found.line_count)


def names_columns(options: Mapping[str, str]) -> bool:
    """Return whether the options speak of a header, so that there must be one."""
    return bool(options.keys() & {*NODE_OPTIONS.values(), *EDGE_OPTIONS.values(), "header-line"})


def _open_triples(
    file: InputFile, lines: list[str], options: Mapping[str, str], guess: Sequence[str]
) -> TableFile | None:
    """Return the table if the file seems to hold triples, with at most a title above them."""
    width = len(headerless.TRIPLE)
    found = table_start.find_table_start(file, lines, options, lambda row: len(row) >= width)
    if found is None or names_columns(options):
        return None

    rows: list[Sequence[str | None]] = [found.header, *found.sample]
    # A read by line knows no earlier guess, so one that the rows allow must come first.
    names = headerless.assumed_names(rows) or headerless.assumed_names(rows, guess)
    if not (names and (columns := columns_of(names, options))):
        return None
    dialect = replace(found.dialect, quotes_all=False)
    table = TableLayout(file.name, tuple(columns), dialect, found.title, has_header=False)
    return TableFile(file, table, table.title_lines)


def _open_without_header(
    file: InputFile, lines: list[str], options: Mapping[str, str]
) -> TableFile:
    header = options["columns"].split(",")
    found = table_start.find_table_start(file, lines, options, lambda row: True)
    columns = columns_of(header, options, [[*found.header], *found.sample] if found else [])
    if not columns:
        raise InvalidInput("The option columns must name an id, or a source and a target.")
    if not found:
        raise table_start.no_header(file, lines, cause="no row can be read", hint=COLUMN_HINT)

    # Nothing marks a title here, so every line is a row.
    dialect = replace(found.dialect, quotes_all=False)
    return TableFile(file, TableLayout(file.name, tuple(columns), dialect, has_header=False), 0)


def check_named_columns(tables: Sequence[TableLayout], options: Mapping[str, str]) -> None:
    for role, option in (*NODE_OPTIONS.items(), *EDGE_OPTIONS.items()):
        holds_edges = option in EDGE_OPTIONS.values()
        relevant = [table for table in tables if table.holds_edges == holds_edges]
        if option not in options or not (relevant or holds_edges):
            continue

        columns = [column for table in relevant for column in table.columns]
        if not any(each.role is role and option_names(each, options[option]) for each in columns):
            headers = {column.header.strip(): None for table in tables for column in table.columns}
            raise SourceError(
                f"No {'edge' if holds_edges else 'node'} table has a column "
                f"{options[option]!r} that can be its {role}.",
                hint=verbatim(f"The columns are: {', '.join(headers):.400}."),
            )


def _was_misread(files: Sequence[InputFile], options: Mapping[str, str]) -> bool:
    with suppress(SourceError):
        return any(is_newly_understood(_open(file, options).table.columns) for file in files)
    return False


def key_columns(layout: Mapping[str, Any]) -> list[str]:
    """Return the columns that a key has made properties, although they have a role too."""
    columns = (it for table in layout.get("tables", ()) for it in from_layout(table).columns)
    return [it.name for it in columns if it.name and it.role is not Role.PROPERTY]


def _write(content: Content, output: Output) -> None:
    write_tables(content, output, PlainConventions(content.options))


def _splice(request: SpliceRequest) -> Mapping[str, Sequence[TextEdit] | None]:
    from stillframe._sources.files.tables.splicer import splice_tables

    options, key = request.options, key_columns(request.layout)
    reading = Reading(options=options, key=key, earlier_layout=request.layout)
    return splice_tables(
        request,
        PlainConventions(options),
        lambda files: _open_all(files, reading),
        lambda header, sample: columns_of(header, options, sample, key),
    )


FORMAT = FileFormat(
    name="csv",
    recognises=_recognises,
    merge_rules=RULES,
    read=_read,
    write=_write,
    line_rules=_line_rules,
    splice=_splice,
    suffixes=table_start.SUFFIXES,
    fills_folder=True,
    has_columns=True,
    was_misread=_was_misread,
    warnings_of_merge=divided_columns,
    shares_suffixes=True,
    options={
        "id": "The column of a node table that identifies a node.",
        "name": "The column of a node table that holds a node's name.",
        "node-type": "The column of a node table that holds a node's type.",
        "source": "The column of an edge table where an edge starts.",
        "target": "The column of an edge table where an edge ends.",
        "type": "The column of an edge table that holds an edge's type.",
        "directed": "`false` if edges are undirected unless a column says otherwise.",
        "columns": "The names of the columns, with commas, for a file that has no header.",
        **table_start.OPTIONS,
    },
)
