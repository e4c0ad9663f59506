"""Where the rows of delimited text are, and the cells of a row as they are written."""

import re
from array import array
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice

from stillframe._sources.files.syntax.siblings import SiblingLines
from stillframe._sources.files.syntax.source_text import Buffer, newline_of

# A line without the blanks around it.
STRIPPED_LINE = rb"[^ \t\r\n](?:[^\r\n]*[^ \t\r\n])?"

_find_line_endings = re.compile(rb"\r\n?|\n").finditer
_LINE = rb"[^\r\n]++"


def line_starts(data: Buffer, start: int) -> Iterator[int]:
    """Yield `start`, and then the offset after each line ending."""
    return chain([start], (ending.end() for ending in _find_line_endings(data, start)))


def line_start(data: Buffer, start: int, count: int) -> int:
    """Return the offset after `count` lines from `start`."""
    return next(islice(line_starts(data, start), count, None), len(data))


def matching_lines(
    data: Buffer, pattern: bytes, start: int, *, first: int, follows_header: bool = False
) -> SiblingLines:
    """Return the matches of a pattern from offset `first` on, as the lines after `start`.

    If the pattern has a group, a line starts where that does.
    """
    starts, ends = array("q"), array("q")
    add_start, add_end = starts.append, ends.append
    compiled = re.compile(pattern)
    group = compiled.groups
    for found in compiled.finditer(data, first):
        add_start(found.start(group))
        add_end(found.end())
    return SiblingLines(data, start, len(data), starts, ends, b"", newline_of(data), follows_header)


def row_pattern(data: Buffer, separator: bytes, has_quotes: bool) -> bytes:
    """Return the pattern of a row that is not empty. A quoted cell may hold line endings."""
    if not has_quotes or data.find(b'"') < 0:
        return _LINE
    cell = _cell_pattern(separator)
    return rb'[^"\r\n]++(?![^\r\n])|(?=[^\r\n])%b(?:%b%b)*+' % (cell, re.escape(separator), cell)


def split_row(row: bytes, separator: bytes, has_quotes: bool) -> list[bytes]:
    """Return the cells with their quotes and padding, so that joining them gives the row."""
    if not has_quotes or b'"' not in row:
        return row.split(separator)

    cells, position, match = [], 0, _compiled_cell(separator).match
    while position <= len(row) and (found := match(row, position)):
        cells.append(found[0])
        position = found.end() + len(separator)
    return cells


def _cell_pattern(separator: bytes) -> bytes:
    mark, padding = re.escape(separator), b"" if separator == b" " else b" *+"
    quoted = rb'%b"[^"]*+(?:""[^"]*+)*+"%b(?=%b|[\r\n]|\Z)' % (padding, padding, mark)
    bare = rb"[^%b\r\n]*+" if len(separator) == 1 else rb"(?:(?!%b)[^\r\n])*+"
    return b"(?:%b|%b)" % (quoted, bare % mark)


@cache
def _compiled_cell(separator: bytes) -> re.Pattern[bytes]:
    return re.compile(_cell_pattern(separator))
