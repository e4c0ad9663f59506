"""Turning records into the rows of one table, and adding the columns that they need."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from stillframe._records.keys import RELATIONSHIPS, id_of
from stillframe._records.record import Fields, Record
from stillframe._sources.files.tables.cells import CellType, is_long, spell_json
from stillframe._sources.files.tables.conventions import (
    DIRECTION_PAIRS,
    DIRECTION_WORDS,
    TRANSLATED_DIRECTIONS,
    Conventions,
)
from stillframe._sources.files.tables.rows import Cells, RowJoiner
from stillframe._sources.files.tables.table import Role, TableColumn, TableLayout

Structure = dict[Role, Any]

ENDS = (Role.SOURCE, Role.TARGET)
_TYPE = Role.TYPE  # Python 3.11 is slow to look up a member, and this is needed for each cell.
_NODE_FIELDS = (("type", Role.TYPE), ("name", Role.NAME))
_EDGE_FIELDS = (
    ("source", Role.SOURCE),
    ("target", Role.TARGET),
    ("type", Role.TYPE),
    ("discriminator", Role.DISCRIMINATOR),
)


def structure_of(record: Record, conventions: Conventions) -> Structure:
    """Return what a record has besides its properties, by the role of the column for it."""
    value = record.value
    if record.collection == RELATIONSHIPS:
        structure = {role: value[field] for field, role in _EDGE_FIELDS if field in value}
        if value.get("directed", True) != conventions.directed_by_default:
            structure[Role.DIRECTION] = "unusual"
        return structure

    structure = {role: value[field] for field, role in _NODE_FIELDS if field in value}
    structure[Role.ID] = id_of(record.key)
    if "labels" in value:
        structure[Role.LABELS] = conventions.join_labels(value["labels"])
    return structure


def id_spaces(structure: Structure, known: set[str]) -> dict[Role, str]:
    """Return the prefix of each of a record's ids that is in one of the known ID spaces."""
    prefixes = {}
    for role in (Role.ID, *ENDS):
        id = structure.get(role)
        prefix = id[: id.find(":") + 1] if type(id) is str else ""
        if prefix in known:
            prefixes[role] = prefix
    return prefixes


class RowMaker:
    """Turns records into rows. The table's columns stay as they are, and new ones follow them."""

    def __init__(
        self, table: TableLayout, conventions: Conventions, *, is_for_edges: bool = False
    ) -> None:
        """`is_for_edges` is for a new table, which has no columns yet that would show it."""
        self.holds_edges = is_for_edges or table.holds_edges
        self._conventions = conventions
        self._adopt(table)
        self._old_properties = self._properties

        self._new_properties: dict[str, set[str]] = defaultdict(set)
        self._new_roles: dict[Role, set[str]] = defaultdict(set)
        if not table.columns:
            self._new_roles.update({role: set() for role in (ENDS if is_for_edges else [Role.ID])})

    def grow_with(self, other: "RowMaker") -> None:
        """Get the same new columns as another table, whose header file this one shares."""
        self._new_roles, self._new_properties = other._new_roles, other._new_properties

    def accepts(self, prefixes: dict[Role, str], properties: Fields) -> bool:
        """Return whether a record can go here. After `make_room` for it, the answer is fixed."""
        if prefixes != self.prefixes:
            return False
        if self._conventions.mixes_types:
            return True
        return all(self._has_no_rival(name, value) for name, value in properties.items())

    def make_room(self, structure: Structure, properties: Fields) -> None:
        """Note the columns that a record needs and the table lacks. `settle` adds them."""
        kind_of = self._conventions.kind_of
        for role, value in structure.items():
            if role not in self._roles and not (role is _TYPE and self._can_label(value)):
                self._new_roles[role].add(kind_of(value))

        # Under the header `type`, these words would be read as a direction.
        word = structure.get(_TYPE, "").strip().lower()
        is_ambiguous = word in DIRECTION_WORDS or word in TRANSLATED_DIRECTIONS
        if is_ambiguous and self.holds_edges and Role.DIRECTION not in self._roles:
            self._new_roles[Role.DIRECTION].add("string")

        for name, value in properties.items():
            if name not in self._properties or self._place_of(name, value) is None:
                self._new_properties[name].add(kind_of(value))

    @property
    def needs_room(self) -> bool:
        """Whether `make_room` has found a value that no column can hold."""
        return bool(self._new_roles or self._new_properties)

    def settle(self) -> None:
        """Add the columns that `make_room` found a need for."""
        added = self._conventions.columns_for(self.table, self._new_roles, self._new_properties)
        self._adopt(replace(self.table, columns=(*self.table.columns, *added)))

    def header(self) -> str:
        cells = [column.header or None for column in self.table.columns]
        return self.table.title + self._joiner.line(cells)

    def index_of(self, role: Role) -> int:
        return self._roles[role][0]

    def held(self, properties: Fields) -> Fields:
        """Return those of the properties that a column can hold."""
        return {
            name: value
            for name, value in properties.items()
            if name in self._properties and self._place_of(name, value)
        }

    def line(self, structure: Structure, properties: Fields) -> str:
        return self._joiner.line(self.cells(structure, properties))

    def cells(self, structure: Structure, properties: Fields) -> Cells:
        cells: Cells = [None] * len(self.table.columns)
        for role, value in structure.items():
            if role in self._roles:
                index, cell_type = self._roles[role]
                if (prefix := self.prefixes.get(role)) and type(value) is str:
                    cells[index] = value.removeprefix(prefix)
                else:
                    cells[index] = _spell(cell_type, value)
            elif role is _TYPE and Role.LABELS in self._roles:
                index, cell_type = self._roles[Role.LABELS]
                cells[index] = cell_type.spell(self._conventions.join_labels([value]))

        if self._direction_words:
            is_directed = self._conventions.directed_by_default != (Role.DIRECTION in structure)
            cells[self._roles[Role.DIRECTION][0]] = self._direction_words[not is_directed]

        for name, value in properties.items():
            places = self._properties[name]
            index, cell_type = (places[1:] and self._place_of(name, value)) or places[0]
            cells[index] = _spell(cell_type, value)
        return cells

    def _adopt(self, table: TableLayout) -> None:
        self.table = table
        self._joiner = RowJoiner(table.dialect)
        self._roles: dict[Role, tuple[int, CellType]] = {}
        self._properties: dict[str, list[tuple[int, CellType]]] = {}
        self.prefixes: dict[Role, str] = {}

        for index, column in enumerate(table.columns):
            place = (index, self._conventions.cell_type(column))
            if column.name is not None:
                self._properties.setdefault(column.name, []).append(place)
            if column.role is not Role.PROPERTY:
                self._roles.setdefault(column.role, place)
            if column.prefix:
                self.prefixes.setdefault(column.role, column.prefix)

        self.has_local_ids = Role.LOCAL_ID in self._roles
        direction = table.column(Role.DIRECTION)
        self._direction_words = direction and _direction_words(direction)

    def _can_label(self, label: str) -> bool:
        """Return whether a type can be written as a label, and so needs no column of its own."""
        if Role.LABELS in self._roles:
            return bool(label)
        return label in self.table.implied_labels

    def _place_of(self, name: str, value: Any) -> tuple[int, CellType] | None:
        for place in self._properties[name]:
            if place[1].holds(value):
                return place
        return None

    def _has_no_rival(self, name: str, value: Any) -> bool:
        if name in self._old_properties:
            return self._place_of(name, value) is not None
        kinds = self._new_properties.get(name)
        return not kinds or self._conventions.kind_of(value) in kinds


def _spell(cell_type: CellType, value: Any) -> str:
    """Return a value's cell. One that does not fit becomes text, and is reported as a loss."""
    if cell_type.exact is None or type(value) is cell_type.exact:
        return cell_type.spell(value)
    return str(value) if type(value) is str or is_long(value) else spell_json(value)


def _direction_words(column: TableColumn) -> list[str]:
    """Return the words for directed and undirected, in the style that the file had."""
    like = column.details.get("like", "true")
    pair = next((pair for pair in DIRECTION_PAIRS if like.lower() in pair), DIRECTION_PAIRS[0])
    recase = str.upper if like.isupper() else str.capitalize if like[0].isupper() else str.lower
    return [recase(word) for word in pair]
