"""Reading nodes and relationships: all of them, or some by id.

A node's row is `[id, properties, labels]`, and a relationship's is
`[id, properties, type, start id, end id]`. Rows travel in lists, because the driver spends far
more on each message than on each value. The ids are those of `id()`: unlike element ids, they can
be counted through, which is what lets the server fill those lists without sorting the graph.

Relationships are always matched by `id(e) IN` a list. A plan made while there were few of them
scans them all, and with `id(e) =` it would do that once for every id.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import neo4j
from neo4j.exceptions import BrokenRecordError, ClientError

from stillframe._errors import UnsupportedValue
from stillframe._sources.live.neo4j import times
from stillframe._sources.live.neo4j.wire_values import from_wire

ElementRow = list[Any]

_IDS_PER_PAGE = 128
_PAGES_PER_QUERY = 256
_MAX_REREADS = 20
_SPELLED_PROPERTIES = f"[name IN keys(e) | [name, [v IN [e[name]] | {times.SPELL}][0]]]"

_DELETED_MEANWHILE = "Neo.ClientError.Statement.EntityNotFound"


@dataclass(frozen=True)
class ElementKind:
    """The Cypher that differs between nodes and relationships.

    `pattern` binds an element to `e`. `columns` are the parts of its row after the properties.
    """

    pattern: str
    columns: str

    @property
    def match_ids(self) -> str:
        """A clause that binds `e` to each element whose id is in `$ids`."""
        return f"MATCH {self.pattern} WHERE id(e) IN $ids"

    @property
    def spelled_row(self) -> str:
        """An expression for the row of `e`, with its dates and times as text."""
        return f"[id(e), {_SPELLED_PROPERTIES}, {self.columns}]"


NODE = ElementKind("(e)", "labels(e)")
RELATIONSHIP = ElementKind("(start)-[e]->(finish)", "type(e), id(start), id(finish)")


def count(session: neo4j.Session, kind: ElementKind) -> int:
    return int(session.run(f"MATCH {kind.pattern} RETURN count(e)").value()[0])


def scan(
    session: neo4j.Session, kind: ElementKind, after_query: Callable[[], None]
) -> Iterator[ElementRow]:
    """Yield every element's row, using many short transactions.

    `after_query` is called after each transaction.
    """
    pages = session.run(
        f"MATCH {kind.pattern} RETURN collect(DISTINCT id(e) / {_IDS_PER_PAGE})"
    ).value()[0]
    pages.sort()

    # Spelling times out slows the server, so it starts only when one has been seen.
    spells_times = False
    planned = None
    done = rereads = 0
    while done < len(pages):
        query = _page_query(kind, spells_times)
        if query != planned:
            # A cached plan may date from when the database was nearly empty.
            planned, query = query, f"CYPHER replan=force {query}"
        try:
            result = session.run(query, pages=pages[done : done + _PAGES_PER_QUERY])
            for (rows,) in result:
                yield from decoded_rows(rows, spells_times=spells_times)
                done += 1
                rereads = 0
        except (UnsupportedValue, BrokenRecordError):
            if spells_times:
                raise
            result.consume()
            spells_times = True
        except ClientError as error:
            rereads += 1
            if error.code != _DELETED_MEANWHILE or rereads > _MAX_REREADS:
                raise
        after_query()


def lock(
    transaction: neo4j.Transaction, kind: ElementKind, ids: Sequence[int]
) -> dict[int, ElementRow]:
    """Lock elements against other writers until the commit, and return their rows by id.

    An id that does not exist is left out.
    """
    # This takes the write lock, and leaves no trace.
    transaction.run(f"{kind.match_ids} SET e += {{}}", ids=ids).consume()

    query = f"{kind.match_ids} RETURN collect({kind.spelled_row})"
    return {row[0]: row for row in decoded_rows(transaction.run(query, ids=ids).value()[0])}


def decoded_rows(rows: list[ElementRow], *, spells_times: bool = True) -> list[ElementRow]:
    """Convert the rows' properties to Stillframe's types, in place, and return the rows."""
    for row in rows:
        if spells_times:
            # A null is a property that someone removed while it was being read.
            row[1] = {name: value for name, value in row[1] if value is not None}
        row[1] = from_wire(row[1])
    return rows


def _page_query(kind: ElementKind, spells_times: bool) -> str:
    row = kind.spelled_row if spells_times else f"[id(e), properties(e), {kind.columns}]"
    return f"""
        UNWIND $pages AS page
        CALL {{
            WITH page
            MATCH {kind.pattern}
            WHERE id(e) IN range(page * {_IDS_PER_PAGE}, (page + 1) * {_IDS_PER_PAGE} - 1)
            RETURN collect({row}) AS rows
        }}
        RETURN rows"""
