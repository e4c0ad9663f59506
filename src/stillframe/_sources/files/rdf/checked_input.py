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
from typing import IO, Any

from stillframe._limits import MAX_NESTING
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_stream import JsonStream, open_json
from stillframe._sources.files.rdf.syntaxes import JSON_LD, N_QUADS, N_TRIPLES, RDF_XML, Syntax
from stillframe._sources.files.rdf.xml_copier import XmlCopier

# In the copy, this scheme stands before each prefix that no base resolves.
RELATIVE = "stillframe-relative:"
VERSION_LINE = r'(?m)^[ \t]*+(V)ERSION[ \t]*+"[^"\r\n]*+"[ \t]*+(?=[#\r\n]|\Z)'

_MAX_TERM_CHAIN = 16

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
            XmlCopier(file, copy).run(reading)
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
