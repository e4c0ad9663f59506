"""A file's content as UTF-8, and the way from edits of that back to edits of the file."""

import codecs
import mmap
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from stillframe._sources.files.splicing import CannotSplice, TextEdit

Buffer = bytes | mmap.mmap

# The marks of UTF-32 come first, since one of them starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class SourceText:
    """A file's content as UTF-8, in `data`. `start` is the offset after any byte-order mark.

    A UTF-8 file is mapped into memory, not read. `errors` names the codec error handler for new
    text that the file's encoding cannot hold.
    """

    def __init__(self, path: Path, encoding: str = "utf-8", *, errors: str = "strict") -> None:
        with path.open("rb") as stream:
            is_empty = not path.stat().st_size
            self.data: Buffer = (
                b"" if is_empty else mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            )

        self._name = path.name
        self._errors = errors
        self._encoding = _with_byte_order(encoding, self.data[:4])
        if self._encoding != "utf-8":
            try:
                self.data = str(self.data, self._encoding).encode()
            except UnicodeError:
                raise CannotSplice(f"{path.name} is not valid {encoding}") from None
        self.start = len(codecs.BOM_UTF8) if self.data[:3] == codecs.BOM_UTF8 else 0

    def file_edits(self, edits: Iterable[TextEdit]) -> list[TextEdit]:
        """Return edits of `data` as edits of the file: sorted, and in the file's encoding."""
        ordered = in_order(edits)
        if self._encoding == "utf-8":
            return ordered

        converted, position, offset = [], 0, 0
        for edit in ordered:
            start = offset + len(self._encoded(self.data[position : edit.start]))
            offset = start + len(self._encoded(self.data[edit.start : edit.end]))
            converted.append(TextEdit(start, offset, self._encoded(edit.text)))
            position = edit.end
        return converted

    def _encoded(self, text: bytes) -> bytes:
        try:
            return text.decode().encode(self._encoding, self._errors)
        except UnicodeError:
            cause = f"{self._name} is in {self._encoding}, which cannot hold the new text"
            raise CannotSplice(cause) from None


def _with_byte_order(encoding: str, head: bytes) -> str:
    """Return a codec that treats a byte-order mark as a character, and never adds one."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    marked = (codec for mark, codec in _BYTE_ORDER_MARKS.items() if head.startswith(mark))
    return next(marked, f"{name}-le")


def in_order(edits: Iterable[TextEdit]) -> list[TextEdit]:
    """Sort edits. Insertions at one offset keep their order, and an overlap is refused."""
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    if any(edit.end > after.start for edit, after in pairwise(ordered)):
        raise CannotSplice("two changes concern the same text")
    return ordered


def outermost(edits: Iterable[TextEdit]) -> list[TextEdit]:
    """Return edits without those inside text that another replaces anyway."""
    kept: list[TextEdit] = []
    for edit in sorted(edits, key=lambda it: (it.start, it.start < it.end, -it.end)):
        if not (kept and edit.start < kept[-1].end and edit.end <= kept[-1].end):
            kept.append(edit)
    return kept


def edited(
    data: Buffer, edits: Iterable[TextEdit], start: int = 0, end: int | None = None
) -> bytes:
    """Return `data[start:end]` with the edits made. They must all lie within it."""
    parts: list[bytes] = []
    for edit in in_order(edits):
        parts += (data[start : edit.start], edit.text)
        start = edit.end
    return b"".join((*parts, data[start:end]))


def as_one_edit(data: Buffer, edits: Iterable[TextEdit]) -> list[TextEdit]:
    """Join edits that come in order. One long edit takes far less memory than very many."""
    text, start, position = bytearray(), None, 0
    for edit in edits:
        if start is None:
            start = position = edit.start
        text += data[position : edit.start] + edit.text
        position = edit.end
    return [] if start is None else [TextEdit(start, position, bytes(text))]


def newline_of(data: Buffer) -> bytes:
    """Return the text's first line ending, or a line feed if it has none."""
    position = data.find(b"\n")
    if position < 0:
        return b"\r" if data.find(b"\r") >= 0 else b"\n"
    return b"\r\n" if data[position - 1 : position] == b"\r" else b"\n"
