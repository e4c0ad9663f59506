"""Splitting lines into cells, and joining them. None is an absent cell, and "" is two quotes.

The standard `csv` module tells those apart only from Python 3.13, and its limit on the size of
a cell is global to the process, so it is not used.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from stillframe._limits import MAX_RECORD_BYTES
from stillframe._sources.stored_hints import IGNORE_QUOTES

Cells = list[str | None]

SEPARATORS = ",\t;|"

_QUOTED_TEXT = r'[^"]*+(?:""[^"]*+)*+'
_closes_quote = re.compile(_QUOTED_TEXT + '"').match
_opens_quote = re.compile(' *"').match
# It has the groups of `_cell_pattern`, of which the first takes no part.
_match_unquoted_cell = re.compile(r"(?:(?!)()|([^\t\r\n]*+))(\t)?").match
_TOO_LONG = f"the row is longer than the limit of {MAX_RECORD_BYTES:,} characters"


@dataclass(frozen=True)
class Dialect:
    """How cells are written. `padded` puts a space after each separator."""

    separator: str = ","
    newline: str = "\n"
    encoding: str = "utf-8"
    padded: bool = False
    quotes_all: bool = False
    has_quotes: bool = True


class RowError(ValueError):
    """A fault in a row. The caller adds the file and the line."""

    def __init__(self, cause: str, *, hint: str | None = None) -> None:
        super().__init__(cause)
        self.hint = hint


class RowSplitter:
    """Yields the rows that are not blank. After a `RowError`, iterate again to go on.

    `stray_quote_line` is the first line with an opening quote that was taken as text.
    `joined_rows_line` is the first whose quoted cell runs over lines that look like rows.
    """

    def __init__(self, lines: Iterator[str], dialect: Dialect, *, lines_before: int = 0) -> None:
        self._lines = lines
        self._read_ahead = deque[str]()
        self._dialect = dialect
        self._match_cell = _cell_pattern(dialect.separator).match

        self.first_line = self.last_line = lines_before
        self.last_text = ""
        self.was_all_quoted = False
        self.took_empty_as_absent = False
        self.stray_quote_line = self.joined_rows_line = self.first_short_line = 0

    @property
    def holds_lines(self) -> bool:
        """Whether any line has been taken from the source, or given to `hold`, and not yet used."""
        return bool(self._read_ahead)

    def hold(self, lines: list[str]) -> None:
        """Take lines that come before the rest of the source."""
        self._read_ahead += lines

    def _next_lines(self) -> Iterator[str]:
        waiting = self._read_ahead
        while line := (waiting.popleft() if waiting else next(self._lines, "")):
            yield line

    def __iter__(self) -> Iterator[Cells]:
        separator, padded = self._dialect.separator, self._dialect.padded
        blanks = separator + " \t\u00a0"
        has_quotes = self._dialect.has_quotes

        # This is `_next_lines`, without a generator's cost for each row.
        waiting, lines = self._read_ahead, self._lines
        while line := (waiting.popleft() if waiting else next(lines, "")):
            self.first_line = self.last_line = self.last_line + 1
            self.last_text = line
            if len(line) > MAX_RECORD_BYTES:
                raise RowError(_TOO_LONG)

            if has_quotes and '"' in line:
                cells = self._split_quoted(line)
                if cells.count(None) < len(cells):
                    yield cells
                continue

            line = line.rstrip("\r\n")
            if not line.lstrip(blanks):
                continue

            parts: list[Any] = line.split(separator)
            if padded:
                parts = [part.strip(" ") for part in parts]
            yield [part or None for part in parts] if "" in parts else parts

    def _split_quoted(self, text: str) -> Cells:
        cells: Cells = []
        position = 0
        all_quoted = True

        while True:
            match = self._match_cell(text, position)
            if match is None and (longer := self._with_rest_of_cell(text[position:])):
                text, position = longer, 0
                continue
            match = match or _match_unquoted_cell(text, position)
            assert match is not None

            quoted, bare, separator = match.groups()
            if bare is None:
                cells.append(quoted.replace('""', '"'))
            else:
                cells.append((bare.strip(" ") if self._dialect.padded else bare) or None)
                all_quoted = False
            if not separator:
                break
            position = match.end()

        self.was_all_quoted = all_quoted
        if all_quoted and self._dialect.quotes_all and "" in cells:
            # A program that quotes everything has no other way to write an absent cell.
            self.took_empty_as_absent = True
            return [cell or None for cell in cells]
        return cells

    def _with_rest_of_cell(self, start: str) -> str | None:
        """Add lines to a cell whose opening quote is not closed on its own line.

        Return None if that quote is only text, in a tab-separated file that quotes nothing.
        """
        opening = _opens_quote(start)
        if opening is None or _closes_quote(start, opening.end()):
            raise RowError(
                "text follows the quote that closes a cell",
                hint='Inside a quoted cell, write each quote twice: "a ""b"" c". ' + IGNORE_QUOTES,
            )

        more, size, closing = [], len(start), None
        for line in self._next_lines():
            more.append(line)
            size += len(line)
            if size > MAX_RECORD_BYTES or (closing := _closes_quote(line)):
                break

        separator = self._dialect.separator
        are_rows = self._look_like_rows(more)
        is_closed = closing and line[closing.end() :].lstrip(" ")[:1] in ("", "\r", "\n", separator)
        if separator == "\t" and are_rows and not is_closed and start.endswith(("\n", "\r")):
            self._read_ahead.extendleft(reversed(more))
            self.stray_quote_line = self.stray_quote_line or self.last_line
            return None

        if are_rows:
            self.joined_rows_line = self.joined_rows_line or self.last_line
        self.last_line += len(more)
        self.last_text = more[-1] if more else self.last_text
        if size > MAX_RECORD_BYTES:
            raise RowError(_TOO_LONG)
        if not closing:
            raise RowError(
                "a quoted cell is never closed",
                hint=f"The file is cut short, or a quote is missing. {IGNORE_QUOTES}",
            )
        return start + "".join(more)

    def _look_like_rows(self, lines: list[str]) -> bool:
        """Return whether lines would be rows like the last one. Text seldom holds a tab."""
        separator = self._dialect.separator
        counts = {line.count(separator) for line in lines if line.strip()}
        if separator == "\t":
            return 0 not in counts
        return counts == {self.last_text.count(separator)} != {0}


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    padding = "" if separator == " " else " *+"
    # Many programs write tabs with no quoting at all, so `"Hi" she said` is a cell there.
    opening = rf'{padding}"(?!{_QUOTED_TEXT}"[^\r\n\t])' if separator == "\t" else f'{padding}"'
    bare = rf"(?!{opening})([^{mark}\r\n]*+)"
    return re.compile(rf'(?:{padding}"({_QUOTED_TEXT})"{padding}|{bare})(?:({mark})|\r?\n?\Z)')


class RowJoiner:
    """Makes the line that `RowSplitter` reads back as the same cells."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._gap = dialect.separator + " " * dialect.padded
        self._has_special = re.compile(rf'["\r\n{re.escape(dialect.separator)}]').search

    def line(self, cells: Sequence[str | None]) -> str:
        if self._dialect.quotes_all and "" not in cells:
            parts = [quoted_cell(cell or "") for cell in cells]
        elif len(cells) == 1 and cells[0] and not set(SEPARATORS).isdisjoint(cells[0]):
            # A header of one column shows no separator, so any of them could split this row.
            parts = [quoted_cell(cells[0])]
        else:
            # Most cells are one word or number, which is quicker to see than what needs quotes.
            parts = [cell if cell and cell.isalnum() else self.spelled(cell) for cell in cells]
        return self._gap.join(parts) + self._dialect.newline

    def spelled(self, cell: str | None) -> str:
        if cell is None or not self._dialect.has_quotes:
            return cell or ""
        is_plain = cell and cell == cell.strip() and not self._has_special(cell)
        return cell if is_plain else quoted_cell(cell)


def quoted_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
