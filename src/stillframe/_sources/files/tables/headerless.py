"""Guessing from their first rows what columns with no names are, and keeping to that guess.

An edit can change how the rows look. A new guess would then make every record seem changed.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import Any

from stillframe._sources.files.tables.table import from_layout
from stillframe._sources.stored_hints import NAME_THE_COLUMNS

TRIPLE = ("source", "type", "target")
_PAIR = ("source", "target")

_Rows = Sequence[Sequence[str | None]]

_is_number = re.compile(r"[-+]?(?:0|[1-9]\d*+)?(?:[.,]\d*+)?(?:[eE][-+]?\d++)?|inf|nan").fullmatch


def may_be_triples(rows: _Rows) -> bool:
    """Return whether the first three columns suit triples better than two ends and a value."""
    if not rows or not all(len(row) >= len(TRIPLE) and all(row[:3]) for row in rows):
        return False

    subjects, predicates, objects = (_column(rows, index) for index in range(3))
    if any(map(_is_number, predicates)):
        return False
    if len(subjects & predicates) > len(subjects & objects):
        return False
    # With numbers last, these may be users, the items that they rated, and their ratings.
    is_numeric = 2 * sum(bool(_is_number(row[2] or "")) for row in rows) >= len(rows)
    shared = len(subjects & objects)
    are_nodes = 2 * shared > len(subjects | objects) or (shared and len(predicates) <= len(objects))
    return not is_numeric or bool(are_nodes)


def cannot_be_triples(rows: _Rows) -> bool:
    """Return whether the rows are so unlike triples that no edit of a few would explain it.

    One row may look otherwise, as a header does.
    """
    subjects = {row[0] for row in rows if row}

    def has_two_ends_first(row: Sequence[str | None]) -> bool:
        first, middle, last = (it or "" for it in row[:3])
        is_weighted = last and _is_number(last) and not _is_number(first)
        return bool(is_weighted or (middle and (middle in subjects or _is_number(middle))))

    full = [row for row in rows if len(row) >= len(TRIPLE)]
    return sum(map(has_two_ends_first, full)) >= max(2, len(full) - 1)


def are_connected(rows: _Rows, target: int = 2) -> bool:
    """Return whether some row's target is another's source, as is usual in a graph."""
    edges = [row for row in rows if row[0] != row[target]]
    return bool(_column(edges, 0) & _column(edges, target))


def first_recurs(rows: _Rows, columns: Sequence[int]) -> bool:
    """Return whether the first row shares a value with the others, which a header does not."""
    others = [row for row in rows[1:] if row != rows[0]]
    return any(rows[0][at] in _column(others, index) for at in columns for index in columns)


def earlier_guesses(layout: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the names that were guessed for the columns of a layout's tables, by table."""
    guesses = {}
    for table in map(from_layout, layout.get("tables", ())):
        names = list(dropwhile(lambda name: not name, (it.header for it in table.columns)))
        is_like_a_guess = tuple(takewhile(bool, names)) in (TRIPLE, _PAIR)
        if is_like_a_guess and not table.has_header and not any(names[len(TRIPLE) :]):
            guesses[table.name] = names
    return guesses


def assumed_names(
    rows: _Rows, earlier: Sequence[str] = (), *, allows_pairs: bool = False
) -> list[str] | None:
    """Return names for the columns of a table whose first row seems to be an edge already.

    `earlier` is the guess for another version of the table. It gives way to a guess for another
    number of columns, if the table gained a whole column, or if these rows cannot be its triples.
    """
    width = max(map(len, rows), default=0)
    named = [name for name in earlier if name]
    if tuple(named) == TRIPLE and cannot_be_triples(rows):
        named = []
    kept = [*named, *[""] * (width - len(named))] if 0 < len(named) <= width else None
    if kept and len(earlier) == width:
        return kept
    # A remark beside a few rows moves no cell. A whole new column may have gone in anywhere.
    is_as_wide = 2 * sum(not any(row[len(earlier) :]) for row in rows) >= len(rows)
    guess = _guessed_names(rows, width, allows_pairs=allows_pairs)
    return guess or (kept if is_as_wide else None)


def _guessed_names(rows: _Rows, width: int, *, allows_pairs: bool) -> list[str] | None:
    if may_be_triples(rows):
        signs = are_connected(rows), first_recurs(rows, (0, 2)) or first_recurs(rows, (1,))
        if all(signs) or (width == len(TRIPLE) and any(signs)):
            return [*TRIPLE, *[""] * (width - len(TRIPLE))]

    has_ends = allows_pairs and width > 1 and all(len(row) > 1 and all(row[:2]) for row in rows)
    if has_ends and are_connected(rows, 1) and first_recurs(rows, (0, 1)):
        return [*_PAIR, *[""] * (width - len(_PAIR))]
    return None


def assumption(place: str, names: Sequence[str]) -> str:
    """Return the warning that says how a table with no header was read."""
    return (
        f"{place}: there is no header, so the first columns are taken as"
        f" {', '.join(filter(None, names))}. {NAME_THE_COLUMNS}"
    )


def _column(rows: _Rows, index: int) -> set[str]:
    return {row[index] or "" for row in rows}
