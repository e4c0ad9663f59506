"""Working out the role of each column from a plain table's header.

If the header has `~id` or `~from`, only columns that start with `~` have a role, such as id or
source. Otherwise roles are found by their usual names, and a column with a type, such as
`name:string`, is a property.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stillframe._sources.files.tables.cells import KINDS
from stillframe._sources.files.tables.conventions import DIRECTION_WORDS
from stillframe._sources.files.tables.rows import Cells
from stillframe._sources.files.tables.table import Role, TableColumn, unnamed

NODE_OPTIONS = {Role.ID: "id", Role.TYPE: "node-type", Role.NAME: "name"}
EDGE_OPTIONS = {Role.SOURCE: "source", Role.TARGET: "target", Role.TYPE: "type"}

_END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("source", "destination"),
    ("source", "dest"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("subject", "object"),
    ("node1", "node2"),
    ("id1", "id2"),
)
# Beside an id, these are more likely a node's dates or relatives.
_WEAK_END_NAMES = (("start", "end"), ("head", "tail"), ("parent", "child"))
_END_SPELLINGS = ("{}id", "id{}", "{}node", "{}nodeid")

_ID_NAMES = ("id", "nodeid", "node", "vertexid", "vertex", "entityid")
_NODE_NAMES = {
    Role.ID: (*_ID_NAMES, "name", "label"),
    Role.TYPE: ("type", "nodetype", "entitytype"),
    Role.LABELS: ("labels",),
    Role.NAME: ("name", "label"),
}
_EDGE_NAMES = {
    Role.LOCAL_ID: ("id", "edgeid"),
    Role.DIRECTION: ("directed",),
    Role.TYPE: (
        *("type", "edgetype", "relation", "relationtype", "relationship", "relationshiptype"),
        *("predicate", "interaction", "label"),
    ),
    Role.DISCRIMINATOR: ("discriminator",),
}
MARKED_NODE_NAMES = {Role.ID: "~id", Role.TYPE: "~type", Role.LABELS: "~label", Role.NAME: "~name"}
MARKED_EDGE_NAMES = {
    Role.SOURCE: "~from",
    Role.TARGET: "~to",
    Role.LOCAL_ID: "~id",
    Role.TYPE: "~label",
    Role.DIRECTION: "~directed",
    Role.DISCRIMINATOR: "~discriminator",
}

_ANY_KIND_ROLES = (Role.ID, Role.SOURCE, Role.TARGET, Role.DISCRIMINATOR)
_TYPE = re.compile(r"\s*+([a-z]++)(\[\])?(?:\((?:single|set)\))?(\[\])?")
_ESCAPED = re.compile(r"\\([\\:~#=+@＝＋－＠\s-])")
_TO_ESCAPE = re.compile(r"[\\:]|\A[~#=+@＝＋－＠\s-]")
_DECORATION = re.compile(r"[\s_.#-]+")


def typed_header(name: str, kind: str) -> str:
    """Return a header that is read as this property, and never as a spreadsheet's formula."""
    return _TO_ESCAPE.sub(r"\\\g<0>", name) + ":" + kind


def is_marked(columns: Sequence[TableColumn]) -> bool:
    return any(_marked_word(column) in ("~id", "~from") for column in columns)


def columns_of(
    header: Sequence[str], options: Mapping[str, str], sample: Sequence[Cells] = ()
) -> list[TableColumn] | None:
    """Return the columns of a node table or an edge table, or None if the header is neither."""
    roles = _Roles(header, options)
    if is_marked(roles.columns):
        is_known = roles.find_marked()
    else:
        is_known = roles.find_edge(sample) if roles.find_ends() else roles.find_node()
    if not is_known:
        return None

    if not header[0].strip() and _counts_rows(sample):
        roles.give(Role.LOCAL_ID, 0)
    if (index := roles.places.get(Role.DIRECTION)) is not None:
        spelling = next(iter(_cells_under(index, sample)), "true")
        roles.columns[index] = replace(roles.columns[index], details={"like": spelling})
    return roles.columns


def option_names(column: TableColumn, wanted: str) -> bool:
    """Return whether an option's value names this column, with or without its type."""
    header = column.header.strip().casefold()
    return wanted.strip().casefold() in (header, header.rpartition(":")[0] or header)


class _Roles:
    """Gives each role to at most one column. What is left over stays a property."""

    def __init__(self, header: Sequence[str], options: Mapping[str, str]) -> None:
        self._options = options
        self.columns = [_property(cell, index) for index, cell in enumerate(header)]
        self.places: dict[Role, int] = {}

        self._untyped: dict[str, int] = {}
        self._typed: dict[str, int] = {}
        for index, column in enumerate(self.columns):
            if column.name is not None and column.header.strip():
                words = self._untyped if column.name == column.header.strip() else self._typed
                words.setdefault(_DECORATION.sub("", column.name.casefold()), index)

    def give(self, role: Role, index: int | None) -> None:
        if index is None or role in self.places or index in self.places.values():
            return

        column = self.columns[index]
        if role in _ANY_KIND_ROLES or column.kind in ("string", "text"):
            self.places[role] = index
            self.columns[index] = replace(column, role=role, name=None)

    def find_marked(self) -> bool:
        words = [_marked_word(column) for column in self.columns]
        is_edge = "~from" in words
        self._give_named(EDGE_OPTIONS if is_edge else NODE_OPTIONS)

        for role, word in (MARKED_EDGE_NAMES if is_edge else MARKED_NODE_NAMES).items():
            self.give(role, words.index(word) if word in words else None)
        return {Role.SOURCE, Role.TARGET} <= self.places.keys() if is_edge else "~to" not in words

    def find_ends(self) -> bool:
        named = (self._named("source"), self._named("target"))
        if None in named and self._named("id") not in (None, self._untyped.get("id")):
            return False

        has_id = any(name in self._untyped for name in _ID_NAMES)
        names = [*_END_NAMES, *(() if has_id else _WEAK_END_NAMES)]
        for spelling in _END_SPELLINGS:
            names += [
                (spelling.format(source), spelling.format(target))
                for source, target in (*_END_NAMES, *_WEAK_END_NAMES)
            ]

        words = self._untyped if has_id else self._typed | self._untyped
        for source_name, target_name in names:
            source = words.get(source_name) if named[0] is None else named[0]
            target = words.get(target_name) if named[1] is None else named[1]
            if source is not None and target is not None and source != target:
                self.give(Role.SOURCE, source)
                self.give(Role.TARGET, target)
                return True
        return False

    def find_edge(self, sample: Sequence[Cells]) -> bool:
        self._give_named(EDGE_OPTIONS)

        # Gephi's Type column gives the direction. Anyone else's gives the type.
        index = self._untyped.get("type")
        if index is not None and "directed" not in self._untyped:
            cells = _cells_under(index, sample)
            if 2 * sum(cell.lower() in DIRECTION_WORDS for cell in cells) > len(cells):
                self.give(Role.DIRECTION, index)

        self._give_usual(_EDGE_NAMES)
        return True

    def find_node(self) -> bool:
        self._give_named(NODE_OPTIONS)
        for words in (self._untyped, self._typed):
            for name in _ID_NAMES:
                self.give(Role.ID, words.get(name))

        self._give_usual(_NODE_NAMES)
        return Role.ID in self.places

    def _give_usual(self, names: Mapping[Role, Sequence[str]]) -> None:
        for role, usual in names.items():
            for name in usual:
                self.give(role, self._untyped.get(name))

    def _give_named(self, options: Mapping[Role, str]) -> None:
        for role, option in options.items():
            self.give(role, self._named(option))

    def _named(self, option: str) -> int | None:
        if option not in self._options:
            return None
        wanted = self._options[option]
        return next((i for i, each in enumerate(self.columns) if option_names(each, wanted)), None)


def _property(cell: str, position: int) -> TableColumn:
    name, colon, suffix = cell.strip().rpartition(":")
    match = _TYPE.fullmatch(suffix.lower()) if colon else None
    is_escaped = (len(name) - len(name.rstrip("\\"))) % 2
    if not match or match[1] not in KINDS or is_escaped:
        return TableColumn(cell, name=cell.strip() or unnamed(position))

    kind = match[1] + ("[]" if match[2] or match[3] else "")
    return TableColumn(cell, name=_ESCAPED.sub(r"\1", name), kind=kind)


def _marked_word(column: TableColumn) -> str:
    return column.header.strip().lower().partition(":")[0]


def _cells_under(index: int, sample: Sequence[Cells]) -> list[str]:
    cells = (row[index] for row in sample if index < len(row))
    return [cell.strip() for cell in cells if cell and cell.strip()]


def _counts_rows(sample: Sequence[Cells]) -> bool:
    """Return whether the first column holds the row numbers that pandas and R write."""
    cells = _cells_under(0, sample)
    return bool(cells) and all(cell.isdecimal() for cell in cells)
