"""Opening a file as text, in the encoding that the user or the file names."""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from stillframe._errors import InvalidInput, SourceError
from stillframe._limits import MAX_RECORD_BYTES
from stillframe._sources.files.interface import InputFile

ENCODING_OPTION = {"encoding": "The encoding, such as cp1252, of a file that is not Unicode."}

_SEARCH_BYTES = 256 * 1024
_OVERLAP_BYTES = 256
# `splitlines` is quick, but ends a line at these too.
_OTHER_LINE_BREAKS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"


def encoding_of(file: InputFile, options: Mapping[str, str]) -> str:
    """Return the encoding that the user or a byte-order mark names, or else UTF-8."""
    return options.get("encoding") or json.detect_encoding(file.head)


@contextmanager
def open_text(
    file: InputFile, encoding: str, *, errors: str = "strict"
) -> Iterator[io.TextIOWrapper]:
    """Open a file as text whose line endings stay as they are."""
    with file.open() as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, errors, newline="")
        except (LookupError, ValueError):
            raise InvalidInput(f"There is no text encoding called {encoding!r}.") from None
        yield text


def split_lines(text: str) -> list[str]:
    """Return the lines that `open_text` would give, with their endings."""
    has_other_break = any(it in text for it in _OTHER_LINE_BREAKS)
    return list(io.StringIO(text, newline="")) if has_other_break else text.splitlines(True)


def wrong_encoding(file: InputFile, encoding: str, *, line: int | None = None) -> SourceError:
    """Return the error for a file that cannot be decoded."""
    return file.error(
        f"the text is not valid {encoding.removesuffix('-sig').upper()}",
        line=line,
        hint="Save it as UTF-8, or name its encoding: `options={'encoding': 'cp1252'}`.",
    )


def stripped_lines(file: InputFile, options: Mapping[str, str]) -> Iterator[str]:
    """Yield a file's lines without their endings, or the blanks around them."""
    encoding = encoding_of(file, options)
    try:
        with open_text(file, encoding) as text:
            for line in iter(partial(text.readline, MAX_RECORD_BYTES + 1), ""):
                if len(line) > MAX_RECORD_BYTES:
                    raise file.error(f"a line is over {MAX_RECORD_BYTES:,} characters")
                yield line.strip(" \t\r\n")
    except UnicodeError:
        raise wrong_encoding(file, encoding) from None


def is_found_in(file: InputFile, search: Callable[[bytes], object]) -> bool:
    """Return whether `search` finds some short ASCII text in a file, without decoding it."""
    text = b""
    with file.open() as stream:
        while chunk := stream.read(_SEARCH_BYTES):
            # Without its zero bytes, such text is the same in UTF-16 and UTF-32.
            text = text[-_OVERLAP_BYTES:] + chunk.replace(b"\0", b"")
            if search(text):
                return True
    return False
