"""What a write to SQLite must leave in order: foreign keys and full-text indexes.

Foreign keys are switched off during a write, so that no cascade runs, and are checked at its end.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from stillframe._sources.live.sql.engine import MAX_REASONS, Write, refusal, select_sql
from stillframe._sources.live.sql.sqlite.schema import NAME, SchemaEntry, entries, read_schema
from stillframe._sources.live.sql.steps import row_name
from stillframe._sources.live.sql.tables import Table, quoted

_WRITTEN = re.compile(rf"\b(?:into|update(?:\s+or\s+\w+)?|delete\s+from)\b\s*(?=({NAME}))")
_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--[^\n]*|/\*.*?\*/""", re.DOTALL)

# A table, the key of one of its rows, and the table in which that row's parent is missing.
_Orphan = tuple[str, str, str]


def written_by(trigger: SchemaEntry) -> set[str]:
    """Return words in lower case, which include the name of each table that a trigger writes."""
    names = _WRITTEN.findall(_COMMENT.sub(lambda it: it[1] or " ", trigger.sql).lower())
    return {it[1:-1].replace(it[0] * 2, it[0]) if it[0] in "\"'`[" else it for it in names}


def reached_tables(everything: list[SchemaEntry], written: set[str]) -> set[str]:
    """Return the tables that writing to some others sets off writes to. All are in lower case."""
    triggers = [entry for entry in everything if entry.kind == "trigger"]
    reached: set[str] = set()
    while True:
        firing = (it for it in triggers if it.table.lower() in written | reached)
        named = {name for trigger in firing for name in written_by(trigger)}
        if named <= reached:
            return reached
        reached |= named


@contextmanager
def keeping_references(
    connection: sqlite3.Connection, write: Write, *, is_as_read: bool
) -> Iterator[None]:
    """Refuse a write that leaves a row without its parent, unless the row was so before.

    A whole restore brings back such rows too. `is_as_read` says that nobody has added one since.
    """
    tables = read_schema(connection).tables
    written = {name.lower() for name in write.goals}
    written |= reached_tables(entries(connection), written)
    children = {
        key.child: tables[key.child]
        for name, table in tables.items()
        for key in table.referrers
        if written & {name.lower(), key.child.lower()}
    }
    before = _orphans(connection, children.values())
    yield

    captured = {name.lower() for name in write.tables}
    reasons: list[str] = []
    for child, key, parent in sorted(_orphans(connection, children.values()) - before):
        if write.is_whole and is_as_read and {child.lower(), parent.lower()} <= captured:
            continue

        fault = f"{row_name(key)} refers to a row of {parent} that is not there"
        if _is_only_edited(connection, write, child, key):
            # Programs that do not enforce foreign keys leave such rows, as LangGraph's store does.
            write.warnings.append(f"{fault}.")
        elif len(reasons) < MAX_REASONS:
            reasons.append(fault.replace(" refers ", " would refer "))
    if reasons:
        raise refusal(
            *reasons,
            hint="Choose the rows that belong together, or leave a table out with `type=...`.",
        )


@contextmanager
def keeping_indexes(connection: sqlite3.Connection, write: Write) -> Iterator[None]:
    """Rebuild the full-text indexes that the write put out of step with their tables."""
    everything = entries(connection)
    written = {name.lower() for name in write.goals}
    reached = reached_tables(everything, written)
    views = {it.name.lower() for it in everything if it.kind == "view"}
    made = [
        it for it in everything if it.content and it.content.lower() in written | reached | views
    ]
    was_sound = {it: _is_sound(connection, it) or _is_empty(connection, it) for it in made}
    yield

    for index in (it for it in made if not _is_sound(connection, it)):
        if was_sound[index]:
            _command(connection, index, "'rebuild'")
        elif index.name.lower() not in reached:
            write.warnings.append(f"The index {index.name} was out of date already, and stays so.")

    readable = read_schema(connection).tables
    virtual = (it for it in everything if it.module and it.name not in readable and not it.content)
    if stale := [it.name for it in virtual if it.name.lower() not in reached]:
        write.warnings.append(f"Not captured, and so perhaps out of date now: {', '.join(stale)}.")


def _orphans(connection: sqlite3.Connection, children: Iterable[Table]) -> set[_Orphan]:
    found: set[_Orphan] = set()
    for child in children:
        # SQLite cannot check a foreign key that names no unique columns, and never enforces one.
        with suppress(sqlite3.OperationalError):
            faults = connection.execute(f"PRAGMA foreign_key_check({child.sql})")
            for parent, number in {(parent, number) for _, _, parent, number in faults}:
                rows = connection.execute(_orphans_query(connection, child, parent, number))
                found.update((child.name, child.key_of(child.row_from(it)), parent) for it in rows)
    return found


def _orphans_query(connection: sqlite3.Connection, child: Table, parent: str, number: int) -> str:
    """Return the query for the rows that break a foreign key. SQLite's check gives only rowids."""
    pairs = connection.execute(
        'SELECT "from", coalesce("to", (SELECT name FROM pragma_table_info(?1) WHERE pk = seq + 1))'
        " FROM pragma_foreign_key_list(?2) WHERE id = ?3",
        [parent, child.name, number],
    ).fetchall()
    tests = [f"child.{quoted(own)} NOT NULL" for own, _ in pairs]
    if connection.execute("SELECT 1 FROM pragma_table_info(?)", [parent]).fetchall():
        # The + leaves the comparison to the parent's column, as in a foreign key.
        same = (f"parent.{quoted(theirs)} = +child.{quoted(own)}" for own, theirs in pairs)
        tests += [f"NOT EXISTS (SELECT 1 FROM {quoted(parent)} parent WHERE {' AND '.join(same)})"]
    return f"{select_sql(child)} child WHERE {' AND '.join(tests)}"


def _is_only_edited(connection: sqlite3.Connection, write: Write, child: str, key: str) -> bool:
    """Return whether the write just edits a row whose own key holds that of its parent."""
    goal = write.goals.get(child, {}).get(key)
    query = 'SELECT "from" FROM pragma_foreign_key_list(?)'
    referring = {name for (name,) in connection.execute(query, [child])}
    return bool(goal and referring <= set(write.tables[child].key) and not referring & goal.keys())


def _is_sound(connection: sqlite3.Connection, index: SchemaEntry) -> bool:
    try:
        _command(connection, index, "'integrity-check'", with_content=index.module == "fts5")
    except sqlite3.DatabaseError:
        return False
    return True


def _is_empty(connection: sqlite3.Connection, index: SchemaEntry) -> bool:
    with suppress(sqlite3.OperationalError):
        return not connection.execute(f"SELECT 1 FROM {quoted(index.name + '_docsize')}").fetchone()
    return False


def _command(
    connection: sqlite3.Connection, index: SchemaEntry, command: str, *, with_content: bool = False
) -> None:
    name = quoted(index.name)
    columns, values = (f"{name}, rank", f"{command}, 1") if with_content else (name, command)
    connection.execute(f"INSERT INTO {name} ({columns}) VALUES ({values})")
