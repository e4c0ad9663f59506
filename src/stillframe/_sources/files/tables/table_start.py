"""Finding a table file's dialect and header."""

import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from stillframe._errors import InvalidInput, SourceError
from stillframe._sources.files.interface import InputFile, plain_name
from stillframe._sources.files.options import boolean_option, character_option
from stillframe._sources.files.tables.rows import SEPARATORS, Cells, Dialect, RowError, RowSplitter
from stillframe._sources.files.text_input import (
    ENCODING_OPTION,
    encoding_of,
    open_text,
    split_lines,
    wrong_encoding,
)

SUFFIXES = (".csv", ".tsv", ".tab")
OPTIONS = {
    "separator": "The character between cells, or `tab`. By default the header shows it.",
    **ENCODING_OPTION,
    "header-line": "The number of the header's line, if a title above it looks like a row.",
    "quotes": "`false` if a quote is a character like any other, and never encloses a cell.",
    "array-separator": "The character between the items of an array or of labels (;).",
}

MAX_TITLE_LINES = 30
_START_CHARACTERS = 1024 * 1024
SAMPLE_ROWS = 200

IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class TableStart:
    """The start of a table file.

    `line_count` is the number of lines up to the header's end. `sample` has the first rows below
    it.
    """

    header: list[str]
    dialect: Dialect
    title: str
    line_count: int
    sample: list[Cells]


def default_dialect(name: str, options: Mapping[str, str]) -> Dialect:
    is_tabbed = plain_name(name).suffix in (".tsv", ".tab")
    separator = character_option(options, "separator") or ("\t" if is_tabbed else ",")
    has_quotes = boolean_option(options, "quotes") is not False
    return Dialect(separator, encoding=options.get("encoding", "utf-8"), has_quotes=has_quotes)


def first_lines(file: InputFile, options: Mapping[str, str]) -> list[str]:
    """Return a file's first whole lines. Bad bytes are replaced here, and reported later."""
    encoding = encoding_of(file, options)
    try:
        with open_text(file, encoding, errors="replace") as text:
            start = text.read(_START_CHARACTERS)
    except UnicodeError:
        raise wrong_encoding(file, encoding) from None

    lines = split_lines(start)
    if len(start) == _START_CHARACTERS:
        lines.pop()
        if not lines:
            raise file.error(f"the first line is over {_START_CHARACTERS:,} characters long")
    return lines


def looks_like(file: InputFile, is_header: IsHeader) -> bool:
    """Return whether a file has such a header. Without a table's suffix, it must be on line 1."""
    text = file.head.decode(encoding_of(file, {}), errors="replace")
    if file.suffix in SUFFIXES:
        return find_table_start(file, split_lines(text), {}, is_header) is not None
    if text.lstrip().startswith(("{", "[", "<", "#")):
        return False

    found = find_table_start(file, [io.StringIO(text, newline="").readline()], {}, is_header)
    return found is not None and len(found.header) > 1


def find_table_start(
    file: InputFile, lines: list[str], options: Mapping[str, str], is_header: IsHeader
) -> TableStart | None:
    """Find the first line that is a header under some separator, with at most a title above."""
    base = replace(default_dialect(file.name, options), encoding=encoding_of(file, options))
    separators = base.separator + ("" if "separator" in options else SEPARATORS)
    chosen = header_line(options)

    # Any number of comments may come first, such as the metadata of SSSOM.
    comments = sum(1 for _ in takewhile(lambda line: line.startswith("#"), lines))
    first = max(0, comments - MAX_TITLE_LINES)
    starts = range(first, min(len(lines), comments + MAX_TITLE_LINES))

    candidates = []
    for start in starts if chosen is None else [chosen]:
        splits = (_header_at(lines, start, replace(base, separator=mark)) for mark in separators)
        candidates += [
            found
            for found in sorted(filter(None, splits), key=_width, reverse=True)
            if (chosen is not None or _has_only_a_title_above(found)) and is_header(found.header)
        ][:1]
        if candidates and not _may_be_a_title(candidates[-1]):
            break

    if not candidates:
        return None

    best = min(candidates, key=_may_be_a_title)
    sample: list[Cells] = []
    with suppress(RowError):
        sample.extend(
            islice(RowSplitter(islice(lines, best.line_count, None), best.dialect), SAMPLE_ROWS)
        )
    return replace(best, sample=sample)


def no_header(file: InputFile, lines: list[str], *, cause: str, hint: str) -> SourceError:
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        return file.error("the file is empty", hint="A table with no rows still has its header.")
    if file.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return file.error("this is a workbook or an archive", hint="Save the sheet as CSV.")
    return file.error(f"{cause}; the file starts {first[:120]!r}", hint=hint)


def header_line(options: Mapping[str, str]) -> int | None:
    if "header-line" not in options:
        return None
    with suppress(ValueError):
        if (number := int(options["header-line"])) > 0:
            return number - 1
    raise InvalidInput("The option header-line must be a line number, counted from 1.")


def _header_at(lines: list[str], start: int, dialect: Dialect) -> TableStart | None:
    rows = RowSplitter(islice(lines, start, None), dialect, lines_before=start)
    try:
        cells = next(iter(rows), None)
    except RowError:
        return None
    if cells is None or rows.first_line != start + 1:
        return None

    line = rows.last_text
    gaps = line.count(dialect.separator)
    dialect = replace(
        dialect,
        newline=line[len(line.rstrip("\r\n")) :] or "\n",
        padded=0 < gaps == line.count(dialect.separator + " "),
        quotes_all=rows.was_all_quoted,
    )
    header = [(cell or "").lstrip(" ") if dialect.padded else cell or "" for cell in cells]
    return TableStart(header, dialect, "".join(lines[:start]), rows.last_line, [])


def _width(found: TableStart) -> int:
    return sum(1 for cell in found.header if cell.strip())


def _may_be_a_title(found: TableStart) -> bool:
    return _width(found) == 1 or found.header[0].startswith("#")


def _has_only_a_title_above(found: TableStart) -> bool:
    """Return whether the lines above the header can be skipped without losing a row.

    A line as wide as the header, with no blank line below it, counts as a row.
    """
    for line in reversed(found.title.splitlines()):
        filled = [cell for cell in line.split(found.dialect.separator) if cell.strip(' "')]
        if not filled:
            return True
        if len(filled) >= _width(found) and not line.lstrip('"').startswith(("#", "sep=")):
            return False
    return True
