"""Turning a table's rows into records."""

from typing import Any

from stillframe._errors import verbatim
from stillframe._records.plain_records import fill, plain_entities, plain_relationships
from stillframe._records.record import (
    Fields,
    Record,
    entity_record,
    relationship_record,
)
from stillframe._sources.files.tables.cells import PARSE_ERRORS, CellType
from stillframe._sources.files.tables.conventions import DIRECTION_PAIRS, Conventions
from stillframe._sources.files.tables.rows import RowError
from stillframe._sources.files.tables.table import Role, TableColumn, TableLayout

_DIRECTIONS = {word: word == pair[0] for pair in DIRECTION_PAIRS for word in pair}
_ABSENT = object()


class RecordMaker:
    """Makes a record of each row. The columns are analysed once, so that each row is cheap."""

    def __init__(
        self, table: TableLayout, conventions: Conventions, prefixes: set[str], *, notes_file: bool
    ) -> None:
        self._table = table
        self._conventions = conventions
        self._notes_file = notes_file
        self._labels = table.implied_labels

        self._properties: list[tuple[int, str, TableColumn, CellType | None]] = []
        self._typed_structure: list[tuple[int, TableColumn, CellType]] = []
        self._prefixed: list[tuple[int, str, tuple[str, ...]]] = []
        self._places: dict[Role, list[int]] = {role: [] for role in Role}

        for index, column in enumerate(table.columns):
            cell_type = None if column.kind == "string" else conventions.cell_type(column)
            if column.name is not None:
                self._properties.append((index, column.name, column, cell_type))
            if cell_type and column.role is not Role.PROPERTY:
                self._typed_structure.append((index, column, cell_type))
            self._places[column.role].append(index)

        for role in (Role.ID, Role.SOURCE, Role.TARGET):
            for index in self._places[role][:1]:
                prefix = table.columns[index].prefix
                rivals = () if prefix else tuple(prefixes - {""})
                if prefix or rivals:
                    self._prefixed.append((index, prefix, rivals))

        # Each row gets one more cell, always absent, which stands in for a missing column.
        place = {role: indexes[0] if indexes else -1 for role, indexes in self._places.items()}
        self._id, self._name = place[Role.ID], place[Role.NAME]
        self._source, self._target = place[Role.SOURCE], place[Role.TARGET]
        self._type, self._local_id = place[Role.TYPE], place[Role.LOCAL_ID]
        self._direction, self._discriminator = place[Role.DIRECTION], place[Role.DISCRIMINATOR]
        self._id_parts, self._label_places = self._places[Role.ID], self._places[Role.LABELS]
        self.takes_columns = self._is_plain()

    def node(self, cells: list[Any]) -> Record:
        properties = self._parse(cells)
        if cells[self._id] is None:
            raise self._blank(self._id)

        labels = self._labels
        for index in self._label_places:
            if cells[index]:
                labels = labels + self._conventions.split_labels(cells[index])

        local_id = cells[self._local_id]
        return entity_record(
            cells[self._id],
            type=cells[self._type],
            labels=labels,
            name=cells[self._name],
            properties=properties,
            local_id=[self._table.name, local_id] if self._notes_file else local_id,
        )

    def edge(self, cells: list[Any]) -> Record:
        properties = self._parse(cells)
        source, target = cells[self._source], cells[self._target]
        if source is None or target is None:
            raise self._blank(self._source if source is None else self._target)

        word, local_id = cells[self._direction], cells[self._local_id]
        return relationship_record(
            source,
            cells[self._type],
            target,
            directed=self._is_directed(word) if word else self._conventions.directed_by_default,
            discriminator=cells[self._discriminator],
            properties=properties,
            local_id=[self._table.name, local_id] if self._notes_file else local_id,
        )

    def of_columns(self, columns: list[list[str]]) -> list[Record] | None:
        """Make many records at once, if `takes_columns`. In `columns`, an absent cell is "".

        Return None if a row is blank or faulty, which `node` or `edge` must then deal with.
        """
        holds_edges = self._table.holds_edges
        ids = columns[self._source if holds_edges else self._id]
        if not all(map(str.strip, ids)) or (holds_edges and "" in columns[self._target]):
            return None

        properties: list[Fields] = [{} for _ in ids]
        try:
            for index, name, _, cell_type in self._properties:
                fill(properties, name, columns[index], cell_type.parse if cell_type else None)
        except PARSE_ERRORS:
            return None

        columns = [*columns, [""] * len(ids)]
        types, local_ids = columns[self._type], columns[self._local_id]
        if holds_edges:
            targets = columns[self._target]
            return list(plain_relationships(ids, types, targets, properties, local_ids))
        return list(plain_entities(ids, types, properties, columns[self._name], local_ids))

    def _is_plain(self) -> bool:
        """Return whether each cell goes to one field of its own, whatever the others hold."""
        names = {name for _, name, _, _ in self._properties}
        has_odd_ids = len(self._id_parts) > 1 or self._prefixed or self._notes_file
        has_odd_roles = self._labels or self._label_places or self._typed_structure
        return (
            len(names) == len(self._properties)
            and not (has_odd_ids or has_odd_roles)
            and self._direction == self._discriminator == -1
            and (self._conventions.directed_by_default or not self._table.holds_edges)
        )

    def _parse(self, cells: list[Any]) -> dict[str, Any]:
        """Return the properties, and turn the other cells into values in place."""
        properties = {}
        for index, name, column, cell_type in self._properties:
            value = cells[index]
            if value is None:
                continue
            if cell_type and (value := _value(value, column, cell_type)) is _ABSENT:
                continue
            if name in properties:
                raise RowError(f"two columns give a value for {name!r}", hint="Rename one of them.")
            properties[name] = value

        for index, column, cell_type in self._typed_structure:
            if cells[index] is not None:
                value = _value(cells[index], column, cell_type)
                cells[index] = None if value is _ABSENT else value

        if len(self._id_parts) > 1:
            parts = [str(cells[index]) for index in self._id_parts if cells[index] is not None]
            cells[self._id] = "".join(parts) or None

        for index, prefix, rivals in self._prefixed:
            if cells[index] is not None:
                id = f"{prefix}{cells[index]}"
                if id.startswith(rivals):
                    raise RowError(
                        f"the id {id!r:.80} could be one of another ID space",
                        hint="Give this column an ID space of its own, as in :ID(Name).",
                    )
                cells[index] = id if prefix else cells[index]

        cells.append(None)
        return properties

    def _is_directed(self, word: str) -> bool:
        directed = _DIRECTIONS.get(word.strip().lower())
        if directed is None:
            header = self._table.columns[self._direction].header.strip()
            raise RowError(
                f"{word!r:.80} under {header!r} is neither directed nor undirected",
                hint=verbatim(f"If the column is data, head it {header}:string."),
            )
        return directed

    def _blank(self, index: int) -> RowError:
        column = self._table.columns[index]
        return RowError(
            f"the row has no {column.role} (under {column.header.strip()!r})",
            hint="Fill the cell in, or remove the row if it is a note or a total.",
        )


def _value(cell: str, column: TableColumn, cell_type: CellType) -> Any:
    try:
        return cell_type.parse(cell)
    except PARSE_ERRORS:
        if not cell.strip():
            return _ABSENT
        raise RowError(
            f"{cell!r:.80} under {column.header.strip()!r} is not {cell_type.expected}",
            hint="Correct the cell, or make the column's type `string` to keep it as text.",
        ) from None
