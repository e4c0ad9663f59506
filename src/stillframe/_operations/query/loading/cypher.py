"""A graph as CSV files, and the statements with which Ladybug copies them into its tables.

Ladybug keeps a node in exactly one table. So there is a table for each set of labels, and
`running/cypher_text.py` replaces each label in a query by the tables that have it.
"""

import json
from collections import defaultdict
from pathlib import Path

from stillframe._errors import LimitExceeded
from stillframe._operations.query.content import Content
from stillframe._operations.query.loading.cypher_columns import (
    ITEM_MARK,
    KEY,
    NULL_TEXT,
    ColumnNames,
    Columns,
)
from stillframe._operations.query.loading.cypher_graph import edges, nodes
from stillframe._operations.query.loading.names import UniqueNames
from stillframe._operations.query.running.cypher import PLAN, TABLES
from stillframe._operations.query.running.cypher_text import quoted
from stillframe._records.keys import id_of
from stillframe._sources.files.tables.rows import quoted_cell

# The labels of a node table, or else the type of an edge table.
Kind = tuple[str, ...] | str

MAX_PARTS = 1000

_UNLABELLED, _UNTYPED, _MISSING = "_Node", "_Edge", ("_Missing",)
_BUFFERED_LINES = 50_000
_CSV = f"header=false, parallel=false, auto_detect=false, escape='\"', null_strings=['{NULL_TEXT}']"


def write(content: Content, folder: Path) -> list[str]:
    graph = _Graph(content)
    plan = graph.write_rows(folder)
    (folder / PLAN).write_text(json.dumps(plan), encoding="utf-8")

    tables = {
        "nodes": {name: kind for kind, name in graph.names.items() if type(kind) is tuple},
        "edges": {name: [kind] for kind, name in graph.names.items() if type(kind) is str},
    }
    (folder / TABLES).write_text(json.dumps(tables), encoding="utf-8")
    return graph.warnings()


class _Graph:
    """Reads a graph twice: first for its tables and their columns, and then for their rows."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._columns: dict[Kind, Columns] = defaultdict(Columns)
        self._labels: dict[str, tuple[str, ...]] = {}
        self._missing: list[str] = []
        self._column_names = ColumnNames()
        # A part is copied from one file: a node table, or a type's edges between two such tables.
        self._parts: dict[tuple[Kind, ...], str] = {}
        self._survey()

        # Where a label and a type are spelled alike, the type keeps the name.
        names = UniqueNames()
        self.names = {
            kind: names.claim(_table_name(kind))
            for kind in sorted(self._columns, key=lambda it: (type(it) is tuple, it))
        }

    def _survey(self) -> None:
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}
        for key, labels, row in nodes(self._content):
            self._labels[key] = shared.setdefault(labels, labels)
            self._columns[labels].note(row)
            self._part(labels)

        for _, source, type, target, row in edges(self._content):
            for end in (source, target):
                if end not in self._labels:
                    self._labels[end] = _MISSING
                    self._missing.append(end)
                    self._columns[_MISSING].note({"id": id_of(end)})
                    self._part(_MISSING)
            self._columns[type or ""].note(row)
            self._part(type or "", self._labels[source], self._labels[target])

        for columns in self._columns.values():
            columns.settle()

    def _part(self, *kinds: Kind) -> str:
        """Return the name of a part's file."""
        if kinds not in self._parts:
            if len(self._parts) == MAX_PARTS:
                raise LimitExceeded(
                    f"Cypher takes at most {MAX_PARTS:,} kinds of node and edge, and this version"
                    " has more. An edge's kind is its type together with the labels of its ends.",
                    hint="SQL and SPARQL have no such limit.",
                )
            self._parts[kinds] = f"{len(self._parts)}.csv"
        return self._parts[kinds]

    def write_rows(self, folder: Path) -> list[str]:
        """Write the CSV files, and return the statements that load them from the working folder."""
        files = _Files(folder)
        for key, labels, row in nodes(self._content):
            files.add(self._part(labels), [quoted_cell(key), *self._columns[labels].spelled(row)])
        for key in self._missing:
            cells = self._columns[_MISSING].spelled({"id": id_of(key)})
            files.add(self._part(_MISSING), [quoted_cell(key), *cells])
        for key, source, type, target, row in edges(self._content):
            part = self._part(type or "", self._labels[source], self._labels[target])
            keys = map(quoted_cell, (source, target, key))
            files.add(part, [*keys, *self._columns[type or ""].spelled(row)])
        files.flush()

        tables = [self._definition(kind) for kind in reversed(self.names)]
        copies = [self._copy(file, *kinds) for kinds, file in self._parts.items() if not kinds[1:]]
        copies += [self._copy(file, *kinds) for kinds, file in self._parts.items() if kinds[1:]]
        # Without one transaction, Ladybug writes a checkpoint after each statement.
        return ["BEGIN TRANSACTION", *tables, *copies, "COMMIT"]

    def _definition(self, kind: Kind) -> str:
        name, types = quoted(self.names[kind]), self._columns[kind].types
        columns = [f"{quoted(self._column_names[it])} {types[it]}" for it in types]
        if type(kind) is tuple:
            return f"CREATE NODE TABLE {name}({', '.join([f'{KEY} STRING PRIMARY KEY', *columns])})"

        ends = [[quoted(self.names[end]) for end in it[1:]] for it in self._parts if it[0] == kind]
        pairs = [f"FROM {source} TO {target}" for source, target in ends]
        return f"CREATE REL TABLE {name}({', '.join([*pairs, f'{KEY} STRING', *columns])})"

    def _copy(self, file: str, kind: Kind, *ends: Kind) -> str:
        table = quoted(self.names[kind])
        names = (self.names[end].replace("'", "\\'") for end in ends)
        between = ["from='{}', to='{}'".format(*names)] if ends else []
        types = ["STRING"] * (1 + len(ends)) + list(self._columns[kind].types.values())
        if "STRING[]" not in types:
            return f"COPY {table} FROM '{file}' ({', '.join([_CSV, *between])})"

        read = (f"c{at} {it.replace('STRING[]', 'STRING')}" for at, it in enumerate(types))
        cut = f"regexp_extract_all(c{{}}, '{ITEM_MARK}([^{ITEM_MARK}]*)', 1)"
        kept = (cut.format(at) if it == "STRING[]" else f"c{at}" for at, it in enumerate(types))
        rows = f"LOAD WITH HEADERS ({', '.join(read)}) FROM '{file}' ({_CSV})"
        options = f" ({between[0]})" if ends else ""
        return f"COPY {table} FROM ({rows} RETURN {', '.join(kept)}){options}"

    def warnings(self) -> list[str]:
        found = [
            f"The name {name} is taken, so that property is called {column}."
            for name, column in self._column_names.items()
            if name != column
        ]
        mixed = {name for columns in self._columns.values() for name in columns.mixed()}
        if mixed:
            found.append(
                f"Values of several types are held as text in: {', '.join(sorted(mixed))}."
            )
        if self._missing and not self._content.is_rdf:
            found.append(
                f"Ends of relationships that are no entity ({len(self._missing):,}) are nodes with"
                f" the label {_MISSING[0]}."
            )
        return found


def _table_name(kind: Kind) -> str:
    name = (kind or _UNTYPED) if isinstance(kind, str) else ":".join(kind) or _UNLABELLED
    # Ladybug takes what stands before a dot for the name of a database.
    return "".join(it if it.isprintable() and it not in ".`\\" else "_" for it in name)


class _Files:
    """Appends lines to many files, with only one of them open at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._count = 0

    def add(self, name: str, cells: list[str]) -> None:
        self._lines[name].append(",".join(cells) + "\n")
        self._count += 1
        if self._count == _BUFFERED_LINES:
            self.flush()

    def flush(self) -> None:
        for name, lines in self._lines.items():
            with (self._folder / name).open("a", encoding="utf-8", newline="") as stream:
                stream.writelines(lines)
        self._lines.clear()
        self._count = 0
