"""Tables by line, which holds while no quoted cell runs over a line's end."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from stillframe._sources.files.line_rules import LineRules
from stillframe._sources.files.tables.reader import TableFile
from stillframe._sources.files.tables.rows import SEPARATORS, Dialect
from stillframe._sources.files.tables.table import to_layout
from stillframe._sources.files.tables.table_start import SAMPLE_ROWS


def rules_of_tables(sources: Sequence[TableFile]) -> LineRules | None:
    dialects = [source.table.dialect for source in sources]
    for dialect in dialects:
        if dialect.separator not in SEPARATORS or dialect.encoding not in ("utf-8", "utf-8-sig"):
            return None

    tables = [to_layout(source.table) for source in sources]

    def accepts(layout: Mapping[str, Any], warnings: Sequence[str]) -> bool:
        return layout.get("tables") == tables and not any(", line " in it for it in warnings)

    return LineRules(
        checks=[partial(_are_whole_rows, dialect) for dialect in dialects],
        accepts=accepts,
        head_lines=max(source.lines_before for source in sources) + SAMPLE_ROWS,
        implies_entities=all(source.table.holds_edges for source in sources),
    )


def _are_whole_rows(dialect: Dialect, lines: bytes) -> bool:
    if not dialect.has_quotes or b'"' not in lines:
        return True

    mark = re.escape(dialect.separator).encode()
    cell = rb'(?: *+"[^"\r\n]*+(?:""[^"\r\n]*+)*+" *+|(?! *+")[^%b\r\n]*+)' % mark
    rows = rb'(?:[^"]*\n|%b(?:%b%b)*+\r?\n)*+' % (cell, mark, cell)
    return re.fullmatch(rows, lines) is not None
