"""Reading JSON of any size, one record at a time.

The standard library parses each record. ijson would refuse the `NaN` and the long integers that
Python programs write, and could not say on which line a fault is.
"""

import io
import json
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeVar

from stillframe._errors import SourceError
from stillframe._limits import MAX_NESTING, MAX_RECORD_BYTES
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.salvage import LINES_HINT
from stillframe._sources.files.text_output import to_json

_CHUNK_CHARACTERS = 256 * 1024
# Longer than any word or escape, so what is this far from the buffer's end was not cut by it.
_MARGIN_CHARACTERS = 16
_BULK_CHARACTERS = 64 * 1024
_BETWEEN_LINES = ",null,"
_MAX_LISTED_LINES = 10
_TOO_DEEP = f"a record is nested more than {MAX_NESTING} deep"

_next_token = re.compile(r"[^ \t\r\n]").search
_after_blanks = re.compile(r"[ \t\r\n]*+(?=\{)").match
_after_comma = re.compile(r"[ \t\r\n]*+,[ \t\r\n]*+(?=\{)").match
_find_surrogate_escape = re.compile(r"\\u[dD][89a-fA-F]").search

_Made = TypeVar("_Made")


class ErrorSource(Protocol):
    """A stream or a file. It makes errors that say where a bad record is."""

    def error(self, cause: str) -> SourceError: ...


class _Fault(Exception):
    """Invalid JSON. The arguments are the cause and its position in the buffer."""


def unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return an object's fields. As the JSON parser's hook, this refuses a repeated name."""
    fields = {}
    for name, value in pairs:  # This is quicker than `dict`.
        fields[name] = value
    if len(fields) < len(pairs):
        repeated = next(name for name, _ in pairs if fields.pop(name, pairs) is pairs)
        raise ValueError(f"the field {repeated!r:.80} is given twice in one object")
    return fields


_DECODER: Any = json.JSONDecoder(object_pairs_hook=unique_fields)
_decode, _scan = _DECODER.raw_decode, _DECODER.scan_once


def head_text(file: InputFile) -> str:
    """Return the start of a file as text without leading blanks, for recognising a format."""
    return file.head.decode(json.detect_encoding(file.head), "replace").lstrip()


def first_fields(file: InputFile) -> dict[str, Any]:
    """Return the fields of the first object in a file's head, for recognising a format.

    The object may be the first in an array. A value that the head cuts short is None.
    """
    fields: dict[str, Any] = {}
    stream = JsonStream(file, io.StringIO(head_text(file).removeprefix("[")))
    with suppress(SourceError):
        for name in stream.names():
            fields[name] = None
            fields[name] = stream.value()
    return fields


@contextmanager
def open_json(file: InputFile) -> Iterator["JsonStream"]:
    encoding = json.detect_encoding(file.head)
    with io.TextIOWrapper(file.open(), encoding, "surrogateescape", newline="\n") as text:
        try:
            yield JsonStream(file, text)
        except UnicodeError as error:
            raise file.error(f"the text is not valid {encoding.upper()}") from error


class JsonStream:
    """A cursor in JSON text. Any fault in the text raises a `SourceError` with its line."""

    def __init__(self, file: InputFile, text: io.TextIOBase) -> None:
        self._file = file
        self._text = text
        self._buffer = ""
        self._is_last_chunk = False
        self._may_hold_surrogates = False
        self._has_read_lines = False
        self._start = 0
        self._position = 0
        self._counted_position = 0
        self._counted_line = 1

    @property
    def value_text(self) -> str:
        """The source text of the value that was just read."""
        return self._buffer[self._start : self._position]

    def error(self, cause: str, *, hint: str | None = None) -> SourceError:
        """Return an error located at the value that was just read."""
        return self._file.error(cause, line=self._line_at(self._start), hint=hint)

    def peek(self) -> str:
        """Return the first character of the next token, or "" at the end."""
        while not (token := _next_token(self._buffer, self._position)):
            self._start = self._position = len(self._buffer)
            if not self._read_more():
                return ""

        self._start = self._position = token.start()
        return token[0]

    def value(self) -> Any:
        """Read and return the whole next value."""
        self.peek()
        try:
            return self._parse()
        except _Fault as fault:
            cause, position = fault.args
            raise self._file.error(cause, line=self._line_at(position)) from None

    def items(self) -> Iterator[Any]:
        """Yield each item of the array that comes next."""
        self._expect("[")
        is_closed = self.peek() == "]" and self._expect("]") == "]"
        while not is_closed:
            yield self.value()
            yield from self._run_of_objects(_after_comma)
            is_closed = self._expect(",]") == "]"

    def places(self) -> Iterator[None]:
        """Stop before each item of the array that comes next. The caller must then read it."""
        self._expect("[")
        is_closed = self.peek() == "]" and self._expect("]") == "]"
        while not is_closed:
            yield
            is_closed = self._expect(",]") == "]"

    def objects(self, reading: Reading) -> Iterator[dict[str, Any]]:
        """Yield the records of `lines`, and raise an error for one that is not an object."""
        for line in self.lines(reading):
            if type(line) is not dict:
                raise self.error(f"a record must be an object, and {line!r:.40} is not")
            yield line

    def names(self, seen: Container[str] = ()) -> Iterator[str]:
        """Yield each name in the object that comes next. The caller must then read its value.

        The caller may add names to `seen`, and it is an error if one of those comes again.
        """
        self._expect("{")
        is_closed = self.peek() == "}" and self._expect("}") == "}"
        while not is_closed:
            if self.peek() != '"':
                self._expect('"')
            name = self.value()
            self._expect(":")
            if name in seen:
                raise self.error(f"the field {name!r:.80} is given twice in one object")
            yield name
            is_closed = self._expect(",}") == "}"

    def skip(self) -> None:
        """Skip the next value. An array is skipped item by item, to save memory."""
        if self.peek() != "[":
            self.value()
            return

        for _ in self.items():
            pass

    def expect_end(self) -> None:
        if self.peek():
            raise self.error("more text follows the end of the JSON")

    def lines(self, reading: Reading) -> Iterator[Any]:
        """Yield each record of JSON Lines, even if pretty-printed or gathered into one array.

        With `reading.salvage`, lines that are not JSON are left out, with a warning.
        """
        if self.peek() == "[" and not self._has_read_lines:
            yield from self.items()
            self.expect_end()
            return

        skipped: list[int] = []
        while self.peek():
            try:
                yield self._parse()
            except _Fault as fault:
                if not reading.salvage:
                    raise self._line_error(*fault.args) from None
                skipped.append(self._line_at(self._start))
                self._skip_to_next_record()
            yield from self._run_of_objects(_after_blanks)

        if skipped:
            listing = ", ".join(map(str, skipped[:_MAX_LISTED_LINES]))
            more = "…" if len(skipped) > _MAX_LISTED_LINES else ""
            reading.warn(
                f"{self._file.name}: left out {len(skipped)} damaged record(s), "
                f"at line {listing}{more}."
            )

    def lines_in_bulk(self, make: Callable[[list[Any]], _Made | None]) -> Iterator[_Made]:
        """Yield what `make` gives for the first records of JSON Lines, many at a time.

        This stops at any fault, or when `make` returns None. Then `lines` can read the rest.
        `make` must refuse records that hold a null, or that are deeply nested.
        """
        while self.peek() == "{":
            buffer, start = self._buffer, self._start
            end = buffer.rfind("\n", start, start + _BULK_CHARACTERS)
            if end < 0 and len(buffer) < start + _BULK_CHARACTERS and self._read_more():
                continue

            lines = buffer[start : max(start, end)].rstrip("\r\n")
            values = self._one_on_each(lines)
            if not values or (made := make(values)) is None:
                return
            self._position, self._has_read_lines = end, True
            yield made

    def _one_on_each(self, lines: str) -> list[Any] | None:
        """Parse lines as one array. A record that runs over a line's end comes to hold a null."""
        text = lines.replace("\n", "\n" + _BETWEEN_LINES)
        gap_count = (len(text) - len(lines)) // len(_BETWEEN_LINES)
        try:
            values: list[Any] = _DECODER.decode(f"[{text}]")
        except (ValueError, RecursionError):
            return None
        if len(values) != 2 * gap_count + 1 or values[1::2].count(None) != gap_count:
            return None
        return (
            None if self._may_hold_surrogates and not _is_unicode(to_json(values)) else values[::2]
        )

    def _run_of_objects(self, separator: Callable[[str, int], Any]) -> Iterator[Any]:
        """Yield the valid objects that are wholly in the buffer. This is the fast path."""
        buffer, end = self._buffer, self._position
        longest_unchecked = 0 if self._may_hold_surrogates else 2 * MAX_NESTING
        opening, gap_length = "{", 0
        while True:
            # Records mostly stand apart in the same way, and that is quick to see.
            if not (gap_length and buffer.startswith(opening, end)):
                if not (gap := separator(buffer, end)):
                    return
                opening, gap_length = gap[0] + "{", len(gap[0])

            self._start = start = end + gap_length
            try:
                value, end = _scan(buffer, start)
                if end - start > longest_unchecked:
                    self._check(value, buffer[start:end])
            except (ValueError, StopIteration, RecursionError, _Fault):
                return
            self._position = end
            yield value

    def _parse(self) -> Any:
        while True:
            try:
                value, end = _decode(self._buffer, self._start)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
                if not (is_cut and self._read_more()):
                    raise _Fault(self._cause_of(error), error.pos) from None
            except RecursionError:
                raise _Fault(_TOO_DEEP, self._start) from None
            except ValueError as error:
                raise _Fault(str(error).partition(";")[0], self._start) from None
            else:
                if type(value) is dict or not (self._is_near_end(end) and self._read_more()):
                    break

        if self._may_hold_surrogates or end - self._start > 2 * MAX_NESTING:
            self._check(value, self._buffer[self._start : end])
        self._position = end
        return value

    def _check(self, value: Any, text: str) -> None:
        if text.count("[") + text.count("{") > MAX_NESTING and _is_too_deep(value):
            raise _Fault(_TOO_DEEP, self._start)

        if self._may_hold_surrogates:
            if not _is_unicode(text):
                raise _Fault("the text is not UTF-8", self._start)
            if _find_surrogate_escape(text) and not _is_unicode(to_json(value)):
                raise _Fault("a text holds half of a surrogate pair", self._start)

    def _cause_of(self, error: json.JSONDecodeError) -> str:
        if error.msg.startswith("Unterminated") or not _next_token(self._buffer, error.pos):
            return "the file ends in the middle of a record"

        found = self._buffer[error.pos : error.pos + _MARGIN_CHARACTERS]
        cause = self._common_mistake_at(error.pos) or error.msg.removesuffix(" at").lower()
        return f"not valid JSON at {found!r}: {cause}"

    def _common_mistake_at(self, position: int) -> str | None:
        """Describe the mistake at `position`, if it is one that hand-written JSON often has."""
        if self._buffer.startswith("```", position):
            return "it has a Markdown code fence"
        if self._buffer.startswith(("//", "/*"), position):
            return "it has a comment"
        is_closing = self._buffer.startswith(("}", "]"), position)
        if is_closing and self._buffer[:position].rstrip().endswith(","):
            return "a comma comes before the closing bracket"
        return None

    def _line_error(self, cause: str, position: int) -> SourceError:
        """Return the error for a bad record. It names a cut line, not the one after it."""
        first_line = self._buffer[self._start : position + 1].partition("\n")
        is_pretty = first_line[0].strip() == "{" and self._buffer[position - 1] != "\n"
        if first_line[1] and not is_pretty:
            cause, position = "the line ends in the middle of a record", self._start

        return self._file.error(cause, line=self._line_at(position), hint=LINES_HINT)

    def _skip_to_next_record(self) -> None:
        while (found := self._buffer.find("\n{", self._start)) < 0:
            self._start = self._position = max(self._start, len(self._buffer) - 1)
            if not self._read_more():
                self._position = len(self._buffer)
                return
        self._position = found + 1

    def _expect(self, characters: str) -> str:
        found = self.peek()
        if not found:
            raise self.error("the file ends in the middle of the JSON")
        if found not in characters:
            expected = " or ".join(map(repr, characters))
            cause = (
                self._common_mistake_at(self._position)
                or f"expected {expected} and found {found!r}"
            )
            raise self.error(f"not valid JSON: {cause}")

        self._position += 1
        return found

    def _is_near_end(self, position: int) -> bool:
        return position + _MARGIN_CHARACTERS > len(self._buffer)

    def _read_more(self) -> bool:
        """Drop consumed text and at least double the rest. Return False at the end of the file."""
        held = len(self._buffer) - self._start
        if held > MAX_RECORD_BYTES:
            raise self.error(f"a record is larger than {MAX_RECORD_BYTES // 2**20} MB")

        chunk = "" if self._is_last_chunk else self._text.read(max(held, _CHUNK_CHARACTERS))
        if not chunk:
            self._is_last_chunk = True
            return False

        self._line_at(self._start)
        self._buffer = buffer = self._buffer[self._start :] + chunk
        self._start = self._position = self._counted_position = 0
        has_escape = "\\" in buffer and bool(_find_surrogate_escape(buffer))
        self._may_hold_surrogates = has_escape or not _is_unicode(buffer)
        return True

    def _line_at(self, position: int) -> int:
        """Return a position's line. Positions must ascend, so that each newline is counted once."""
        self._counted_line += self._buffer.count("\n", self._counted_position, position)
        self._counted_position = max(position, self._counted_position)
        return self._counted_line


def _is_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_NESTING + 1):
        contents = (each.values() if type(each) is dict else each for each in level)
        level = [item for items in contents for item in items if type(item) in (dict, list)]
        if not level:
            return False
    return True
