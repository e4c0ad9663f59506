"""The command `query`."""

import sys
from typing import Any

import click

from stillframe._cli.declarations import option
from stillframe._cli.formatting import columns, count
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import Part, say, say_lines, stream_json, warn
from stillframe._errors import InvalidInput
from stillframe._operations.explain.story.value_text import shortened, spelled
from stillframe._operations.query.results import DEFAULT_MEMORY_MB, DEFAULT_SECONDS, QueryResult
from stillframe._values.saved_text import decode_saved_text
from stillframe._values.tagged import to_tagged

_PAGE = 100
_MAX_CELL_CHARACTERS = 200
_TAKE_HELP = f"Show at most N rows. Default: {_PAGE}, or all with --json."


@command("query")
@option("--sql", "TEXT", "A query in SQLite's SQL. For any language, - reads standard input.")
@option("--sparql", "TEXT", "A query in SPARQL.")
@option("--cypher", "TEXT", "A query in Cypher.")
@option("--at", "REF", "The snapshot or version to ask.", default="head")
@option("--take", "N", _TAKE_HELP, type=click.IntRange(0))
@option("--timeout-seconds", "N", "Stop after this long.", type=float, default=DEFAULT_SECONDS)
@option("--max-memory-mb", "N", "Stop at this much memory.", type=int, default=DEFAULT_MEMORY_MB)
def query(call: Invocation, take: int | None, **keywords: Any) -> None:
    """Ask any version a question in SQL, SPARQL or Cypher, without restoring it.

    SQL sees entities(key, type, name, properties), relationships(key, source, type, target,
    properties), claims, atoms and a captured database's own tables. A query changes nothing, and
    reaches no file or host.

    Examples:
      stillframe query --sql 'SELECT type, count(*) FROM entities GROUP BY type'
      stillframe query --sparql 'SELECT ?class { ?class a owl:Class }' --at head~3
      stillframe query --cypher 'MATCH (a:airport)-[:route]->(b) RETURN a.code, b.code' --json
    """
    for language in ("sql", "sparql", "cypher"):
        if keywords[language] == "-":
            keywords[language] = _standard_input()

    with call.open() as repo:
        result = repo.query(take=_PAGE if take is None and not call.as_json else take, **keywords)

    if call.as_json:
        stream_json({"columns": result.columns}, "rows", map(to_tagged, result.rows))
        if result.has_more:
            warn("The answer has more rows than these.")
    else:
        _print_table(result)
    warn(*result.warnings)


def _standard_input() -> str:
    try:
        return decode_saved_text(sys.stdin.buffer.read())
    except UnicodeDecodeError:
        raise InvalidInput("The query on standard input is not UTF-8.") from None


def _print_table(result: QueryResult) -> None:
    headings = [(shortened(name, _MAX_CELL_CHARACTERS), "bold") for name in result.columns]
    say_lines(columns([headings, *(list(map(_cell, row)) for row in result.rows)]))
    more = ", and there are more. --take N shows N, and --json all." if result.has_more else ""
    say((count(len(result.rows), "rows") + more, "dim"))


def _cell(value: Any) -> Part:
    if value is None:
        return "null", "dim"
    is_bare = type(value) is str and value == value.strip() and value not in ("", "null")
    return shortened(value if is_bare else spelled(value), _MAX_CELL_CHARACTERS)
