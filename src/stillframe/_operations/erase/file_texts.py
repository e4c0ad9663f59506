"""The text inside a stored file, whatever its encoding, and inside a gzip or a zip archive."""

import codecs
import gzip
import io
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO, cast

from stillframe._sources.files.gzipped import GZIP_ERRORS, GZIP_MAGIC, gzipped

_ZIP_MAGIC = b"PK\x03\x04"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError, OSError)
_WINDOW_BYTES = 4 * 1024 * 1024
# Room for the longest text to erase, with each of its characters escaped.
_OVERLAP_BYTES = 256 * 1024
_MAX_ARCHIVE_DEPTH = 3
_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def texts_of_file(pieces: Iterable[bytes]) -> Iterator[str]:
    """Yield a file's content in overlapping windows, in each encoding that it may have."""
    with tempfile.SpooledTemporaryFile(_WINDOW_BYTES) as copy:
        for piece in pieces:
            copy.write(piece)
        yield from _texts(cast(IO[bytes], copy), _MAX_ARCHIVE_DEPTH)


def _texts(stream: IO[bytes], depth: int) -> Iterator[str]:
    stream.seek(0)
    window = start = stream.read(_WINDOW_BYTES)
    while True:
        yield from _decodings(window)
        if not (more := stream.read(_WINDOW_BYTES)):
            break
        window = window[-_OVERLAP_BYTES:] + more

    stream.seek(0)
    if depth and start.startswith(GZIP_MAGIC):
        with suppress(*GZIP_ERRORS), gzip.open(stream) as inside:
            yield from _texts(cast(IO[bytes], inside), depth - 1)
    elif depth and start.startswith(_ZIP_MAGIC):
        with suppress(*_ZIP_ERRORS), zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                with suppress(*_ZIP_ERRORS), archive.open(member) as content:
                    yield from _texts(content, depth - 1)


def _decodings(data: bytes) -> Iterator[str]:
    try:
        yield data.decode()
    except UnicodeDecodeError:
        yield data.decode(errors="replace")
        yield data.decode("cp1252", errors="replace")
    if b"\0" in data or data[:2] in _MARKS:
        yield from (data.decode(it, errors="replace") for it in _MARKS.values())


def is_text(data: bytes) -> bool:
    """Return whether a file is text in some encoding, so that it survives a change of length."""
    return data[:2] in _MARKS or b"\0" not in data


def with_text_replaced(data: bytes, replace: Callable[[str], str]) -> bytes:
    """Return a file with its text passed through `replace`. All other bytes stay."""
    if data.startswith(GZIP_MAGIC):
        with suppress(*GZIP_ERRORS):
            plain = gzip.decompress(data)
            new = with_text_replaced(plain, replace)
            # The header can name the file, so that is searched too.
            is_same = new == plain and _in_plain_file(data, replace) == data
            return data if is_same else gzipped(new)
    if data.startswith(_ZIP_MAGIC):
        with suppress(*_ZIP_ERRORS):
            return with_members_replaced(data, lambda _, it: with_text_replaced(it, replace))
    return _in_plain_file(data, replace) if is_text(data) else data


def with_members_replaced(data: bytes, replace: Callable[[str, bytes], bytes]) -> bytes:
    """Return a zip archive with each member passed through `replace`, with its name."""
    result, is_same = io.BytesIO(), True
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        for member in old.infolist():
            content = old.read(member)
            new.writestr(member, replaced := replace(member.filename, content))
            is_same = is_same and replaced == content
    return data if is_same else result.getvalue()


def _in_plain_file(data: bytes, replace: Callable[[str], str]) -> bytes:
    if encoding := _MARKS.get(data[:2]):
        with suppress(UnicodeError):
            return replace(data.decode(encoding, "surrogatepass")).encode(encoding, "surrogatepass")
    with suppress(UnicodeDecodeError):
        return replace(data.decode()).encode()
    for encoding in ("utf-8", "cp1252"):
        data = replace(data.decode(encoding, "surrogateescape")).encode(encoding, "surrogateescape")
    return data
