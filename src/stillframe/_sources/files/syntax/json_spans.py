"""Where each value of a JSON text is. Only the parts that are asked for are looked into.

    document = JsonSpan.at(data, 0)
    nodes = document.get("nodes")
    edits = nodes.siblings.edits(removed=[3], inserted={0: [NewItem(b'{"id": "a"}')]})

The standard parser gives offsets only in characters and only by building every value, so a
pattern finds where a value ends. Values themselves are read by the standard parser.
"""

import json
import re
from array import array
from functools import cached_property
from typing import Any

from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.siblings import SiblingLines, Siblings
from stillframe._sources.files.syntax.source_text import Buffer, newline_of

_PATTERN_DEPTH = 12
_BLANKS = rb"[ \t\r\n]*+"
STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_FILLING = rb'[^"\[\]{}]*+'


def _container_pattern(depth: int) -> bytes:
    inner = STRING + (b"|" + _container_pattern(depth - 1) if depth else b"")
    return rb"[\[{]%b(?:(?:%b)%b)*+[\]}]" % (_FILLING, inner, _FILLING)


_VALUE = rb"%b|%b|[-+.\w]++" % (_container_pattern(_PATTERN_DEPTH), STRING)
_match_value = re.compile(_VALUE).match
_match_item = re.compile(rb"(%b)%b,?%b" % (_VALUE, _BLANKS, _BLANKS)).match
_match_name = re.compile(rb"(%b)%b:%b" % (STRING, _BLANKS, _BLANKS)).match
_match_gap = re.compile(rb"%b,?%b" % (_BLANKS, _BLANKS)).match
_match_blanks = re.compile(_BLANKS).match
_find_tokens = re.compile(rb"%b|([\[{])|([\]}])" % STRING).finditer
_find_object_lines = re.compile(rb"\{.*\}").finditer
_find_irregular_line = re.compile(rb"\n(?:(?!\{|\s*+\Z)|(?<!\}\n)(?<!\}\r\n)(?=\{))").search
_OPENING, _CLOSING = 1, 2
_FIRST_WINDOW_BYTES = 1024
# A fault this near to the end of a window may only be a word or an escape that the window cut.
_MARGIN_BYTES = 16


class JsonSpan:
    """One value, which is `data[start:end]`. Its end is looked for when it is first needed."""

    def __init__(self, data: Buffer, start: int, end: int | None = None) -> None:
        self.data = data
        self.start = start
        self._end = end
        self.is_object = data[start : start + 1] == b"{"
        self.is_array = data[start : start + 1] == b"["

    @classmethod
    def at(cls, data: Buffer, position: int) -> "JsonSpan":
        """Return the value that starts at `position`, after any blanks."""
        return cls(data, _after(_match_blanks(data, position)))

    @classmethod
    def of_lines(cls, lines: Siblings) -> "JsonSpan":
        """Return JSON Lines as an array, for its `items` and `siblings`. It has no `value`."""
        span = cls(lines.data, lines.start - 1, lines.end)
        span.is_object, span.is_array, span.siblings = False, True, lines
        return span

    @classmethod
    def among(cls, siblings: Siblings, index: int) -> "JsonSpan":
        """Return one item of an array or of JSON Lines, without making a span of every other."""
        return cls(siblings.data, siblings.starts[index], siblings.ends[index])

    @property
    def end(self) -> int:
        if self._end is None:
            self._end = _value_end(self.data, self.start)
        return self._end

    @property
    def text(self) -> bytes:
        return self.data[self.start : self.end]

    @cached_property
    def value(self) -> Any:
        """The parsed value. It is kept, so callers must not change it."""
        return json.loads(self.text.decode())

    @cached_property
    def siblings(self) -> Siblings:
        """The items of an array, or the members of an object, each from its name to its end."""
        if self.is_object:
            starts = [member.start for member in self.members]
            ends = [member.value.end for member in self.members]
            return self._siblings(array("q", starts), array("q", ends))

        data, item_starts, item_ends = self.data, array("q"), array("q")
        position = _after(_match_blanks(data, self.start + 1))
        while True:
            item_starts.append(position)
            if found := _match_item(data, position):
                item_ends.append(found.end(1))
                position = found.end()
            elif data[position : position + 1] == b"]":
                return self._siblings(item_starts[:-1], item_ends)
            else:
                item_ends.append(_value_end(data, position))
                position = _after(_match_gap(data, item_ends[-1]))

    @cached_property
    def members(self) -> list["JsonMember"]:
        """The members of an object, in order. Any other value has none."""
        return self.list_members(depth=0)

    def list_members(self, *, depth: int) -> list["JsonMember"]:
        """Return `members`, and find the `siblings` of the values down to `depth` on the way.

        That saves a second pass over the long arrays of a large document.
        """
        members: list[JsonMember] = []
        position = _after(_match_blanks(self.data, self.start + 1))
        while self.is_object and (found := _match_name(self.data, position)):
            value = JsonSpan(self.data, found.end())
            if depth > 1 and value.is_object:
                value.list_members(depth=depth - 1)
            if depth and (value.is_object or value.is_array):
                value._end = value.siblings.end + 1

            name = found[1][1:-1].decode() if b"\\" not in found[1] else json.loads(found[1])
            members.append(JsonMember(name, position, found.end(1), value))
            position = _after(_match_gap(self.data, value.end))

        self.members = members
        return members

    @cached_property
    def items(self) -> list["JsonSpan"]:
        """The items of an array, in order. Any other value has none."""
        spans = zip(self.siblings.starts, self.siblings.ends, strict=True) if self.is_array else ()
        return [JsonSpan(self.data, start, end) for start, end in spans]

    def get(self, name: str) -> "JsonSpan | None":
        """Return the value of the member with this name, if there is one."""
        member = self._by_name.get(name)
        return member.value if member else None

    def member(self, name: str) -> "JsonMember | None":
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, "JsonMember"]:
        return {member.name: member for member in self.members}

    def _siblings(self, starts: "array[int]", ends: "array[int]") -> Siblings:
        closing = _after(_match_blanks(self.data, ends[-1] if ends else self.start + 1))
        self._end = closing + 1
        is_spaced = bool(self.members) and self.members[0].colon != b":"
        usual_gap = b", " if is_spaced else b","
        return Siblings(self.data, self.start + 1, closing, starts, ends, b",", usual_gap)


class JsonMember:
    """A member of an object. Its name, with the quotes, is `data[start:name_end]`."""

    def __init__(self, name: str, start: int, name_end: int, value: JsonSpan) -> None:
        self.name = name
        self.start = start
        self.name_end = name_end
        self.value = value

    @property
    def name_text(self) -> bytes:
        return self.value.data[self.start : self.name_end]

    @property
    def colon(self) -> bytes:
        """The colon, with the blanks around it."""
        return self.value.data[self.name_end : self.value.start]


def json_lines(data: Buffer, start: int) -> SiblingLines:
    """Return the values of JSON Lines, which may be pretty-printed. Damaged lines are left in gaps.

    A damaged line that starts and ends with a brace may be listed, and then fails to parse.
    """
    starts, ends = array("q"), array("q")
    position = _after(_match_blanks(data, start))

    is_one_a_line = not _find_irregular_line(data, position) and data.find(b"}{") < 0
    if is_one_a_line and _parsed_end(data, position):
        for found in _find_object_lines(data, position):
            starts.append(found.start())
            ends.append(found.end())
        if ends and data[ends[-1] :].strip():
            # The last line is torn, and what was found is only a part of it.
            del starts[-1], ends[-1]
    else:
        while position < len(data):
            if end := _parsed_end(data, position):
                starts.append(position)
                ends.append(end)
            position = _after(
                _match_blanks(data, end or data.find(b"\n{", position) + 1 or len(data))
            )
    return SiblingLines(data, start, len(data), starts, ends, usual_gap=newline_of(data))


def _parsed_end(data: Buffer, start: int) -> int | None:
    """Return where the value at `start` ends, or None if it is not valid JSON."""
    size = _FIRST_WINDOW_BYTES
    while True:
        try:
            # Latin-1 has one character for each byte, so the parser's offset is in bytes.
            return start + _raw_decode(data[start : start + size].decode("latin-1"))[1]
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") or error.pos > size - _MARGIN_BYTES
            if not is_cut or start + size >= len(data):
                return None
            size *= 4
        except (ValueError, RecursionError):
            return None


_raw_decode = json.JSONDecoder().raw_decode


def _value_end(data: Buffer, start: int) -> int:
    if found := _match_value(data, start):
        return found.end()

    # The value is nested more deeply than the pattern goes.
    depth = 0
    for token in _find_tokens(data, start):
        depth += (token.lastindex == _OPENING) - (token.lastindex == _CLOSING)
        if depth == 0 and data[start : start + 1] in (b"[", b"{"):
            return token.end()
    raise CannotSplice("the JSON is damaged")


def _after(found: re.Match[bytes] | None) -> int:
    """Return the end of a match of a pattern that also matches nothing."""
    assert found is not None
    return found.end()
