"""Parsing a neo4j-admin header. A cell is `name:TYPE(ID space){settings}`, or a part of that."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stillframe._sources.files.tables.cells import INTEGER_KINDS, KINDS, VECTOR_TYPES
from stillframe._sources.files.tables.notation import parse_settings
from stillframe._sources.files.tables.rows import RowError
from stillframe._sources.files.tables.table import Role, TableColumn, unnamed

HEADERS = {
    Role.ID: ":ID",
    Role.SOURCE: ":START_ID",
    Role.TARGET: ":END_ID",
    Role.TYPE: ":TYPE",
    Role.LABELS: ":LABEL",
}

_ROLES = {header[1:].lower(): role for role, header in HEADERS.items()}
_KINDS = KINDS - {"text", "json"}
_FIELD = re.compile(r":\s*+([a-z_]++(?:\[\])?)\s*+(?:\(([^():]*+)\))?\s*+(\{[^{}]*+\})?\Z", re.I)
# Other vocabularies have names such as `dc:id`, so after a name only capitals count for sure.
_is_key_field = re.compile(r"(?i:\A:(?:id|start_id)\b|:start_id\b|:id\()|:ID\s*+(?:[({]|\Z)").search


def is_header(header: Sequence[str]) -> bool:
    cells = [_tidied(cell) for cell in header]
    if any(map(_is_key_field, cells)):
        return True
    return any(cell.lower() == "id:id" for cell in cells) or (
        any(cell.lower().endswith(":id") for cell in cells)
        and any(cell.lower() == ":label" for cell in cells)
    )


def may_be_header(header: Sequence[str]) -> bool:
    """Test more loosely than `is_header`, for a file that is known to be in this format."""
    return is_header(header) or any(cell.strip().lower().endswith(":id") for cell in header)


def columns_of(header: Sequence[str]) -> list[TableColumn]:
    """Return a header's columns. Raise `RowError` if neo4j-admin would refuse it too."""
    columns = [_column(cell, position) for position, cell in enumerate(header)]
    roles = [column.role for column in columns]

    if Role.ID in roles:
        misplaced = {Role.SOURCE, Role.TARGET, Role.TYPE}.intersection(roles)
        if misplaced:
            raise RowError(f"a header with :ID cannot have {HEADERS[min(misplaced)]}")
        names = [column.name for column in columns if column.role is Role.ID]
        if len(names) > 1 and None in names:
            raise RowError("each of several :ID columns needs a name")
        return _with_name_column(columns)

    if roles.count(Role.SOURCE) != 1 or roles.count(Role.TARGET) != 1:
        raise RowError("a header needs :ID, or one :START_ID and one :END_ID")
    if Role.LABELS in roles or roles.count(Role.TYPE) > 1:
        raise RowError("a relationship has one :TYPE and no :LABEL")
    return columns


def column_of_kind(name: str, kind: str) -> TableColumn:
    return _column(f"{name}:{kind}", 0)


def _tidied(cell: str) -> str:
    """Strip a cell, and correct `:START ID` with a space and full-width brackets."""
    text = re.sub(r"(?i):(start|end) id\b", r":\1_id", cell.strip())
    return re.sub(r"(?i)([:_]id)（([^（）]*+)）", r"\1(\2)", text)


def _with_name_column(columns: list[TableColumn]) -> list[TableColumn]:
    for index, column in enumerate(columns):
        if column.header.strip().lower() == "name":
            columns[index] = TableColumn(column.header, Role.NAME)
            break
    return columns


def _column(cell: str, position: int) -> TableColumn:
    text = _tidied(cell)
    match = _FIELD.search(text)
    if not match:
        return TableColumn(cell, name=text or unnamed(position))

    name, kind, space = text[: match.start()].strip(), match[1].lower(), (match[2] or "").strip()
    details = parse_settings(match[3] or "{}")
    if kind in _ROLES:
        return _structure(cell, name, _ROLES[kind], space, details)

    name = name or unnamed(position)
    if kind in ("ignore", "action"):
        return TableColumn(cell, name=name)
    if kind == "byte[]":
        return TableColumn(cell, name=name, kind="bytes")
    if kind == "vector":
        coordinates = details.get("coordinatetype", "").lower()
        if coordinates not in VECTOR_TYPES or "dimensions" not in details:
            raise RowError(f"{text!r:.80} needs a coordinateType and dimensions")
    elif kind.removesuffix("[]") not in _KINDS:
        raise RowError(
            f"{match[1]!r:.80} in {text!r:.80} is not a type",
            hint=f"The types are {', '.join(sorted(_KINDS))} and vector.",
        )

    details.pop("label", None)
    if kind.removesuffix("[]") in ("time", "datetime"):
        details.setdefault("timezone", "Z")
    return TableColumn(cell, name=name, kind=kind, details=details)


def _structure(
    cell: str, name: str, role: Role, space: str, details: dict[str, str]
) -> TableColumn:
    if role in (Role.TYPE, Role.LABELS):
        return TableColumn(cell, role)

    column = TableColumn(cell, role, prefix=space and f"{space}:")
    if role is not Role.ID:
        return column

    kind = "long" if details.get("id-type", "").lower() in INTEGER_KINDS else "string"
    return replace(column, name=name or None, kind=kind, details=details)
