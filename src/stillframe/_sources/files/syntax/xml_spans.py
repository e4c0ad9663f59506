"""Where each element and attribute of an XML text is. Only what is asked for is looked into.

    root = XmlSpan.root(data)
    edits = root.siblings.edits(removed=[3], inserted={0: [NewItem(b"<key/>")]})

Names are as they are written, with their prefixes, and text is not unescaped: a parser gives the
meaning. expat has offsets too, but calls Python for each tag, which takes longer than a snapshot.
"""

import re
from array import array
from functools import cached_property
from typing import NamedTuple

from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.siblings import BLANKS, Siblings
from stillframe._sources.files.syntax.source_text import Buffer

_QUOTED = rb""""[^"]*+"|'[^']*+'"""
_NAME = rb"[^\s<>/!?=]++"
_REST_OF_TAG = rb"""[^"'>]*+(?:(?:%b)[^"'>]*+)*+>""" % _QUOTED
_NOT_AN_ELEMENT = rb"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>"
_SUBSET = rb"""\[(?:%b|%b|[^\]"'])*+\]""" % (_NOT_AN_ELEMENT, _QUOTED)
_DOCTYPE = rb"""<!DOCTYPE(?:%b|%b|[^>\["'])*+>""" % (_QUOTED, _SUBSET)
_GAP = rb"[^<]*+(?:(?:%b|%b)[^<]*+)*+" % (_NOT_AN_ELEMENT, _DOCTYPE)

_match_gap = re.compile(_GAP, re.DOTALL).match
_match_start_tag = re.compile(rb"<(%b)%b" % (_NAME, _REST_OF_TAG)).match
# An element that holds no comment, no CDATA section and no element of its own name.
_match_simple_element = re.compile(
    rb"(<(%b)%b(?:(?<=/>)|[^<]*+(?:<(?![!?]|/?\2[\s/>])[^<]*+)*+</\2\s*+>))[^<]*+"
    % (_NAME, _REST_OF_TAG)
).match
_find_tags = re.compile(
    rb"%b|<(/?)%b%b" % (_NOT_AN_ELEMENT, _NAME, _REST_OF_TAG), re.DOTALL
).finditer
_find_attributes = re.compile(rb"(%b)\s*+=\s*+(%b)" % (_NAME, _QUOTED)).finditer
_declaration = re.compile(rb"\A(?:\xef\xbb\xbf)?(?:<\?xml\s.*?\?>)?", re.DOTALL)
_find_encoding = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""").match
_WIDE_STARTS = {
    b"\xff\xfe\0\0": "utf-32",
    b"\0\0\xfe\xff": "utf-32",
    b"\xff\xfe": "utf-16",
    b"\xfe\xff": "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}


class XmlAttribute(NamedTuple):
    """`name="value"` is `data[start:end]`. The value, without its quotes, ends at `end - 1`."""

    name: str
    start: int
    value_start: int
    end: int


class XmlSpan:
    """One element, which is `data[start:end]`. Its start tag ends at `content_start`."""

    def __init__(self, data: Buffer, start: int, end: int | None = None) -> None:
        tag = _match_start_tag(data, start)
        if tag is None:
            raise CannotSplice("the XML is damaged")

        self.data = data
        self.start = start
        self.name = tag[1].decode()
        self.name_end = tag.end(1)
        self.content_start = tag.end()
        self.is_self_closing = data[tag.end() - 2 : tag.end()] == b"/>"
        self._end = tag.end() if self.is_self_closing else end

    @classmethod
    def root(cls, data: Buffer) -> "XmlSpan":
        return cls(data, _gap_end(data, 0))

    @property
    def prolog(self) -> bytes:
        """What stands before a root element, such as a document type, after the declaration."""
        return _declaration.sub(b"", self.data[: self.start])

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def end(self) -> int:
        if self._end is None:
            self._end = self.data.find(b">", self.siblings.end) + 1 or len(self.data)
        return self._end

    @property
    def content_end(self) -> int:
        """Where the end tag starts."""
        return self.end if self.is_self_closing else self.data.rfind(b"<", 0, self.end)

    @property
    def text(self) -> bytes:
        return self.data[self.start : self.end]

    @property
    def start_tag(self) -> bytes:
        return self.data[self.start : self.content_start]

    @property
    def content(self) -> bytes:
        """What stands between the tags, as it is written."""
        return self.data[self.content_start : self.content_end]

    @cached_property
    def attributes(self) -> dict[str, XmlAttribute]:
        """The attributes by name, in order, with the namespace declarations."""
        return {
            (name := found[1].decode()): XmlAttribute(
                name, found.start(), found.start(2) + 1, found.end()
            )
            for found in _find_attributes(self.data, self.name_end, self.content_start)
        }

    def attribute_text(self, name: str) -> bytes | None:
        """Return an attribute's value as it is written, without the quotes."""
        found = self.attributes.get(name)
        return None if found is None else self.data[found.value_start : found.end - 1]

    @cached_property
    def siblings(self) -> Siblings:
        """The child elements. Text and comments are in the gaps."""
        return self._find_siblings(may_be_cut=False)

    def _find_siblings(self, *, may_be_cut: bool) -> Siblings:
        data, starts, ends = self.data, array("q"), array("q")
        position = self.content_start
        while not self.is_self_closing:
            position = _gap_end(data, position)
            while found := _match_simple_element(data, position):
                starts.append(position)
                ends.append(found.end(1))
                position = found.end()

            position = _gap_end(data, position)
            if data[position : position + 2] == b"</":
                break

            end = _element_end(data, position)
            if end is None and not may_be_cut:
                raise CannotSplice("the XML is damaged")
            if end is None:
                self._end = len(data)
                break
            starts.append(position)
            ends.append(position := end)
        return Siblings(data, self.content_start, position, starts, ends)

    @cached_property
    def children(self) -> list["XmlSpan"]:
        spans = zip(self.siblings.starts, self.siblings.ends, strict=True)
        return [XmlSpan(self.data, start, end) for start, end in spans]

    def child(self, index: int) -> "XmlSpan":
        """Return one of `children`, without making a span of every other."""
        return XmlSpan(self.data, self.siblings.starts[index], self.siblings.ends[index])

    def list_children(self) -> list["XmlSpan"]:
        """Return `children`, and find the `siblings` of each on the way.

        That saves a second pass over a large document whose root has few, long children. The
        document may be cut short, and then the unfinished grandchild is left out.
        """
        children: list[XmlSpan] = []
        position = self.content_start
        while not self.is_self_closing:
            position = _gap_end(self.data, position)
            if self.data[position : position + 2] in (b"</", b"<", b""):
                break
            children.append(child := XmlSpan(self.data, position))
            child.siblings = child._find_siblings(may_be_cut=True)
            position = child.end

        starts, ends = [child.start for child in children], [child.end for child in children]
        self.siblings = Siblings(self.data, self.content_start, position, starts, ends)
        self.children = children
        return children

    @property
    def indentation(self) -> bytes:
        """The line ending and blanks before the start tag, or nothing if it starts no line."""
        start = self.start
        while start and self.data[start - 1 : start] in (b" ", b"\t"):
            start -= 1
        ending = self.data[max(0, start - 2) : start]
        if not ending.endswith(b"\n"):
            return b""
        return (ending if ending == b"\r\n" else b"\n") + self.data[start : self.start]

    def set_content(self, content: bytes) -> TextEdit:
        """Replace what stands between the tags. A self-closing element gets an end tag."""
        if not self.is_self_closing:
            return TextEdit(self.content_start, self.content_end, content)
        return TextEdit(self.attributes_end, self.end, b">%b</%b>" % (content, self.name.encode()))

    def emptied_like(self, model: "XmlSpan") -> TextEdit:
        """Remove the content, and close the element as an empty one does."""
        if not model.is_self_closing:
            return self.set_content(model.content if model.indentation == self.indentation else b"")
        return TextEdit(self.attributes_end, self.end, model.data[model.attributes_end : model.end])

    def set_attribute(self, name: str, value: bytes, *, after: str | None = None) -> TextEdit:
        """Give an attribute a value, in which `&` and `<` are already escaped.

        A new one goes after the attribute `after`, or else last, and is quoted as that one is.
        """
        own = self.attributes.get(name)
        like = (
            own
            or self.attributes.get(after or "")
            or next(reversed(self.attributes.values()), None)
        )
        quote = self.data[like.end - 1 : like.end] if like else b'"'
        value = value.replace(quote, b"&quot;" if quote == b'"' else b"&apos;")
        if own:
            return TextEdit(own.value_start, own.end - 1, value)

        position = like.end if like else self.name_end
        gap = self.data[self._blanks_start(like.start) : like.start] if like else b" "
        return TextEdit(
            position, position, b"%b%b=%b%b%b" % (gap, name.encode(), quote, value, quote)
        )

    def remove_attribute(self, name: str) -> TextEdit:
        attribute = self.attributes[name]
        return TextEdit(self._blanks_start(attribute.start), attribute.end, b"")

    @property
    def attributes_end(self) -> int:
        """Where the blanks and the bracket that close the start tag begin."""
        return max((attribute.end for attribute in self.attributes.values()), default=self.name_end)

    def _blanks_start(self, position: int) -> int:
        return self.start + len(self.data[self.start : position].rstrip(BLANKS))


def xml_encoding(head: bytes) -> str:
    """Return the encoding that the start of a document shows or declares."""
    for start, encoding in _WIDE_STARTS.items():
        if head.startswith(start):
            return encoding
    declared = _find_encoding(head)
    return declared[1].decode() if declared else "utf-8"


def _gap_end(data: Buffer, position: int) -> int:
    """Return where the next start tag or end tag is."""
    found = _match_gap(data, position)
    assert found is not None
    return found.end()


def _element_end(data: Buffer, start: int) -> int | None:
    depth = 0
    for tag in _find_tags(data, start):
        if tag[1] is not None:
            depth += -1 if tag[1] else not tag[0].endswith(b"/>")
            if depth == 0:
                return tag.end()
    return None
