"""A checked UTF-8 copy of a file, which is safe to hand to pyoxigraph.

Without these checks, pyoxigraph overflows the stack on deep nesting, expands XML entities without
bound, reads RDF/XML that is cut short as if it were whole, and keeps the CRLF that XML drops.
"""

import io
import json
import mmap
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NoReturn
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from stillframe._limits import MAX_NESTING
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_stream import JsonStream, open_json
from stillframe._sources.files.rdf.syntaxes import JSON_LD, RDF_XML, Syntax
from stillframe._sources.files.salvage import stop_at

# Ontology editors write a list as two nested elements for each item.
_MAX_XML_DEPTH = 4096
_MAX_TERM_CHAIN = 16
_OWL_XML_ROOT = ("Ontology", "http://www.w3.org/2002/07/owl#")

_turtle_tokens = re.compile(
    rb"<<|>>|<[^<>\n]*+>|#[^\r\n]*+|\\."
    rb'|"""(?:[^"\\]|\\.|"(?!""))*+"""|"(?:[^"\\]|\\.)*+"?'
    rb"|'''(?:[^'\\]|\\.|'(?!''))*+'''|'(?:[^'\\]|\\.)*+'?",
    re.DOTALL,
).finditer


@contextmanager
def checked_copy(syntax: Syntax, file: InputFile, reading: Reading) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        if syntax is RDF_XML:
            _XmlCopier(file, copy).run(reading)
        elif syntax is JSON_LD:
            _copy_json(file, copy)
        else:
            _copy_text(file, copy)
            _check_nesting(file, copy)

        copy.seek(0)
        yield copy


def _copy_text(file: InputFile, copy: IO[bytes]) -> None:
    encoding = json.detect_encoding(file.head)
    target = io.TextIOWrapper(copy, "utf-8", newline="")
    try:
        with io.TextIOWrapper(file.open(), encoding, newline="") as text:
            shutil.copyfileobj(text, target)
    except UnicodeError as error:
        raise file.error("the text is not UTF-8", hint="Save the file as UTF-8.") from error
    finally:
        target.detach()


def _check_nesting(file: InputFile, copy: IO[bytes]) -> None:
    if not copy.tell():
        return

    with mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data.find(b"<<") >= 0 and nests_too_deep(data):
            raise file.error(f"triple terms are nested more than {MAX_NESTING} deep")


def nests_too_deep(data: mmap.mmap | bytes) -> bool:
    depth = 0
    for token in _turtle_tokens(data):
        depth = max(0, depth + (token[0] == b"<<") - (token[0] == b">>"))
        if depth > MAX_NESTING:
            return True
    return False


def _copy_json(file: InputFile, copy: IO[bytes]) -> None:
    with open_json(file) as stream:
        if stream.peek() == "[":
            copy.write(b"[")
            for position, item in enumerate(stream.items()):
                copy.write((b"," if position else b"") + _checked_json(item, stream))
            copy.write(b"]")
        elif stream.peek() == "{":
            _check_top_object(stream)
            _copy_text(file, copy)
        else:
            raise stream.error("JSON-LD is an object or an array")
        stream.expect_end()


def _check_top_object(stream: JsonStream) -> None:
    """Check the object that comes next. The nodes of its `@graph` are read one at a time."""
    seen = set()
    for name in stream.names():
        if name in seen:
            raise stream.error(f"the field {name!r:.80} is given twice in one object")
        seen.add(name)

        is_graph = name == "@graph" and stream.peek() == "["
        for value in stream.items() if is_graph else [stream.value()]:
            _checked_json({name: value}, stream)


def _checked_json(value: Any, stream: JsonStream) -> bytes:
    """Return the text of the value just read. Refuse a context whose terms form a long chain."""
    pending = [(value, False)]
    while pending:
        part, is_context = pending.pop()
        if type(part) is list:
            pending.extend((item, is_context) for item in part)
        elif type(part) is dict:
            if is_context and _has_long_chain(part):
                raise stream.error(
                    f"a @context defines a term through more than {_MAX_TERM_CHAIN} others, "
                    "or through itself"
                )
            pending.extend((item, name == "@context") for name, item in part.items())
    return stream.value_text.encode()


def _has_long_chain(context: dict[str, Any]) -> bool:
    needs = {}
    for term, definition in context.items():
        parts = definition if type(definition) is dict else {"@id": definition}
        names = [term, *(parts.get(name) for name in ("@id", "@type", "@reverse", "@index"))]
        texts = [name for name in names if type(name) is str]
        splits = (text.partition(":") for text in texts)
        prefixes = (prefix for prefix, _, rest in splits if not rest.startswith("//"))
        needs[term] = {*texts, *prefixes} - {term}

    for _ in range(_MAX_TERM_CHAIN + 1):
        needs = {term: used for term, used in needs.items() if not needs.keys().isdisjoint(used)}
    return bool(needs)


class _XmlCopier:
    """Writes a document again without its DTD. Expat bounds the growth of entities."""

    def __init__(self, file: InputFile, copy: IO[bytes]) -> None:
        self._file = file
        self._copy = copy
        self._depth = 0
        self._root = ""
        # The length of the copy after the last whole child of the root.
        self._whole_bytes = 0

        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.ExternalEntityRefHandler = self._refuse_outside_content
        parser.NotStandaloneHandler = self._refuse_outside_content

    def run(self, reading: Reading) -> None:
        try:
            with self._file.open() as stream:
                self._parser.ParseFile(stream)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            if error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS]:
                cause = "the file ends before the document does"
            damage = self._file.error(f"not valid XML: {cause}", line=error.lineno)
            stop_at(damage, reading, has_records=self._whole_bytes > 0)
            self._copy.seek(self._whole_bytes)
            self._copy.truncate()
            self._copy.write(f"</{self._root}>".encode())
        except _RefusedInput as refusal:
            raise self._file.error(str(refusal), line=self._parser.CurrentLineNumber) from None
        except (LookupError, ValueError) as error:
            raise self._file.error(
                f"its encoding cannot be read ({error})", hint="Save the file as UTF-8."
            ) from error

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._depth and (name, attributes.get("xmlns")) == _OWL_XML_ROOT:
            raise _RefusedInput("this is OWL/XML, which is not RDF; save it as RDF/XML or Turtle")

        self._root = self._root or name
        self._depth += 1
        if self._depth > _MAX_XML_DEPTH:
            raise _RefusedInput(f"elements are nested more than {_MAX_XML_DEPTH} deep")

        spelled = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        self._copy.write(f"<{name}{spelled}>".encode())

    def _end(self, name: str) -> None:
        self._depth -= 1
        self._copy.write(f"</{name}>".encode())
        if self._depth == 1:
            self._whole_bytes = self._copy.tell()

    def _text(self, text: str) -> None:
        self._copy.write(escape(text, {"\r": "&#13;"}).encode())

    def _refuse_outside_content(self, *_: str | None) -> NoReturn:
        raise _RefusedInput("it needs an external entity or DTD, and those are never fetched")


class _RefusedInput(Exception):
    """Why a well-formed XML document is not read."""
