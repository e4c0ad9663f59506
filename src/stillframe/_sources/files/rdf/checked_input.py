"""A checked UTF-8 copy of a file, which is safe to hand to pyoxigraph.

Without these checks, pyoxigraph overflows the stack on deep nesting, expands XML entities without
bound, reads RDF/XML that is cut short as if it were whole, and keeps the CRLF that XML drops.
The copy also respells what pyoxigraph refuses or misreads: a relative prefix in Turtle, the line
`VERSION` in N-Triples, and an XML literal.
"""

import io
import json
import mmap
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import IO, Any, NoReturn
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from stillframe._limits import MAX_NESTING
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_stream import JsonStream, open_json
from stillframe._sources.files.rdf.syntaxes import JSON_LD, N_QUADS, N_TRIPLES, RDF_XML, Syntax
from stillframe._sources.files.rdf.terms import RDF
from stillframe._sources.files.salvage import stop_at

# In the copy, this scheme stands before each prefix that no base resolves.
RELATIVE = "stillframe-relative:"
VERSION_LINE = r'(?m)^[ \t]*+(V)ERSION[ \t]*+"[^"\r\n]*+"[ \t]*+(?=[#\r\n]|\Z)'

# Ontology editors write a list as two nested elements for each item.
_MAX_XML_DEPTH = 4096
_MAX_TERM_CHAIN = 16
_OWL_XML_ROOT = ("Ontology", "http://www.w3.org/2002/07/owl#")

_TURTLE_TOKEN = (
    rb"<<|>>|<[^<>\n]*+>|#[^\r\n]*+|\\."
    rb'|"""(?:[^"\\]|\\.|"(?!""))*+"""|"(?:[^"\\]|\\.)*+"?'
    rb"|'''(?:[^'\\]|\\.|'(?!''))*+'''|'(?:[^'\\]|\\.)*+'?"
)
_SCHEME = rb"[A-Za-z][A-Za-z0-9+.-]*+:"
_DECLARATION = rb"(?<![\w:-])(?i:(prefix)\s++[^\s:]*+:|base)\s*+<([^<>\n]*+)>"

_turtle_tokens = re.compile(_TURTLE_TOKEN, re.DOTALL).finditer
_declarations_and_tokens = re.compile(_DECLARATION + b"|" + _TURTLE_TOKEN, re.DOTALL).finditer
# This starts with a literal, so that a large file is searched quickly.
_find_relative_prefix = re.compile(rb":\s*+<(?!%b|<)" % _SCHEME).search


@contextmanager
def checked_copy(syntax: Syntax, file: InputFile, reading: Reading) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        if syntax is RDF_XML:
            _XmlCopier(file, copy).run(reading)
        elif syntax is JSON_LD:
            _copy_json(file, copy)
        else:
            _copy_text(file, copy)
            _check_text(syntax, file, copy, has_base="base" in reading.options)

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


def _check_text(syntax: Syntax, file: InputFile, copy: IO[bytes], *, has_base: bool) -> None:
    if not copy.tell():
        return

    with mmap.mmap(copy.fileno(), 0) as data:
        if data.find(b"<<") >= 0 and nests_too_deep(data):
            raise file.error(f"triple terms are nested more than {MAX_NESTING} deep")

        if syntax in (N_TRIPLES, N_QUADS):
            for found in (
                re.finditer(VERSION_LINE.encode(), data) if data.find(b"VERSION") >= 0 else ()
            ):
                data[found.start(1)] = ord("#")
            return
        if has_base or not _find_relative_prefix(data):
            return
        offsets = [0, *_relative_prefixes(data), len(data)]
        parts = [data[start:end] for start, end in pairwise(offsets)]

    copy.seek(0)
    copy.write(RELATIVE.encode().join(parts))


def _relative_prefixes(data: mmap.mmap) -> Iterator[int]:
    """Yield the offsets of the relative IRIs that are declared as prefixes before any base."""
    for found in _declarations_and_tokens(data):
        is_prefix, iri = found.groups()
        if iri and not is_prefix:
            return
        if is_prefix and not re.match(_SCHEME, iri):
            yield found.start(2)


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
    seen: set[str] = set()
    for name in stream.names(seen):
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
        # The attributes of each open element.
        self._open: list[dict[str, str]] = []
        # Within an XML literal, `_copy` gathers it, and this holds its depth and the real copy.
        self._literal: tuple[int, IO[bytes]] | None = None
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
            self._copy = self._literal[1] if self._literal else self._copy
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
        if not self._open and (name, attributes.get("xmlns")) == _OWL_XML_ROOT:
            raise _RefusedInput("this is OWL/XML, which is not RDF; save it as RDF/XML or Turtle")

        self._root = self._root or name
        self._open.append(attributes)
        if len(self._open) > _MAX_XML_DEPTH:
            raise _RefusedInput(f"elements are nested more than {_MAX_XML_DEPTH} deep")

        starts_literal = "Literal" in attributes.values() and self._retype_literal(attributes)
        self._copy.write(f"<{name}{_spelled(attributes)}>".encode())
        if starts_literal:
            self._literal, self._copy = (len(self._open), self._copy), io.BytesIO()

    def _retype_literal(self, attributes: dict[str, str]) -> bool:
        """Replace `rdf:parseType="Literal"` by the datatype. Return whether it was there."""
        for key, namespace in () if self._literal else self._namespaces().items():
            prefix = key.removeprefix("xmlns:")
            if namespace == RDF and attributes.get(f"{prefix}:parseType") == "Literal":
                del attributes[f"{prefix}:parseType"]
                attributes[f"{prefix}:datatype"] = f"{RDF}XMLLiteral"
                return True
        return False

    def _namespaces(self) -> dict[str, str]:
        pairs = (pair for attributes in self._open for pair in attributes.items())
        return {key: value for key, value in pairs if key.partition(":")[0] == "xmlns"}

    def _end(self, name: str) -> None:
        if self._literal and self._literal[0] == len(self._open):
            self._copy.seek(0)
            content = _canonical_xml(self._copy.read(), self._namespaces())
            self._copy, self._literal = self._literal[1], None
            self._text(content)

        self._open.pop()
        self._copy.write(f"</{name}>".encode())
        if len(self._open) == 1:
            self._whole_bytes = self._copy.tell()

    def _text(self, text: str) -> None:
        self._copy.write(escape(text, {"\r": "&#13;"}).encode())

    def _refuse_outside_content(self, *_: str | None) -> NoReturn:
        raise _RefusedInput("it needs an external entity or DTD, and those are never fetched")


def _spelled(attributes: dict[str, str]) -> str:
    return "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())


def _canonical_xml(content: bytes, namespaces: dict[str, str]) -> str:
    """Return a literal in exclusive canonical form, which declares only the namespaces it uses."""
    from lxml import etree

    # libxml2 refuses a relative namespace even if nothing uses it.
    used = {key: iri for key, iri in namespaces.items() if re.match(_SCHEME, iri.encode())}
    opening = f"<stillframe:_{_spelled(used | {'xmlns:stillframe': RELATIVE})}>".encode()
    try:
        parser = etree.XMLParser(huge_tree=True)
        wrapper = etree.fromstring(opening + content + b"</stillframe:_>", parser)
        text = etree.tostring(wrapper, method="c14n", exclusive=True).decode()
    except etree.LxmlError as error:
        raise _RefusedInput(f"an XML literal has a namespace that is not valid ({error})") from None
    return text[text.index(">") + 1 : text.rindex("<")]


class _RefusedInput(Exception):
    """Why a well-formed XML document is not read."""
