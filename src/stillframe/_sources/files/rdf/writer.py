"""Writing RDF: records become sorted lines, which pyoxigraph turns into the syntax asked for."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import IO

from stillframe._records.spill import Row, SpillList
from stillframe._sources.files.interface import Content, Output
from stillframe._sources.files.rdf.options import DEFAULT_BASE, base_in
from stillframe._sources.files.rdf.syntaxes import (
    JSON_LD,
    N_QUADS,
    N_TRIPLES,
    RDF_XML,
    TRIG,
    TURTLE,
    Syntax,
    oxigraph,
)
from stillframe._sources.files.rdf.terms import OWL, RDF, RDFS, XSD, split_tail
from stillframe._sources.files.rdf.triples import triples_of

_USUAL_PREFIXES = {"rdf": RDF, "rdfs": RDFS, "xsd": XSD, "owl": OWL}
_XML_KEYWORDS = "Description|li|RDF|ID|about|parseType|resource|nodeID|datatype|bagID|aboutEach"

_is_prefix = re.compile(r"(?:[A-Za-z][A-Za-z0-9_-]*)?").fullmatch
_is_xml_keyword = re.compile(f"<{re.escape(RDF)}(?:{_XML_KEYWORDS})(?:Prefix)?>").fullmatch
_ends_in_xml_name = re.compile(r">[\d.-]*+[^\W\d]").match
_find_iri_breaker = re.compile(r"\\u00(?:3E|5C)").search
_find_non_xml = re.compile(r"(?<!\\)(?:\\\\)*+\\(?:[bf]|u00[01])|[\ufffe\uffff]").search


def write(syntax: Syntax, content: Content, output: Output) -> None:
    base = base_in(content.options)
    in_folder = content.layout.get("members") or [f"graph{syntax.suffixes[0]}"]
    names = [output.file_name] if output.file_name else in_folder
    with closing(SpillList(sort=True)) as rows:
        for name in names:
            # A file that has lost its last triple must still be written.
            rows.add((name, "", ""), 0)
        for row in _rows(syntax, content, output, base, names):
            rows.add(row, len(row[2]))

        for name, group in groupby(rows, itemgetter(0)):
            with output.create(name) as stream:
                _serialize(syntax, group, _prefixes(syntax, content, base), stream)


def _rows(
    syntax: Syntax, content: Content, output: Output, base: str, names: list[str]
) -> Iterator[Row]:
    """Yield each triple after the names of its file and its graph, and report what is lost."""
    obstacles = set()
    for collection in content.counts:
        for record in content.records(collection):
            homes = record.local_id or {}
            usual = [name for name in next(iter(homes.values()), ()) if name in names] or names
            for subject, predicate, tail in triples_of(record, base):
                parts = split_tail(tail)
                assert parts
                if obstacle := _obstacle(syntax, subject, predicate, parts["object"]):
                    obstacles.add(obstacle)
                    continue

                graph = (syntax.has_graphs and parts["graph"]) or ""
                if parts["graph"] and not graph:
                    obstacles.add("named graphs, whose triples go into the default graph")

                noted = [name for name in homes.get(f"{predicate} {tail}", ()) if name in names]
                for name in noted or usual[:1]:
                    yield name, graph, f"{subject} {predicate} {parts['object']}"

    for obstacle in sorted(obstacles):
        output.report_loss(f"{syntax.parser_format.name} cannot carry {obstacle}")


def _obstacle(syntax: Syntax, subject: str, predicate: str, object: str) -> str | None:
    if syntax is JSON_LD and object.startswith("<<"):
        return "triple terms"
    if syntax is RDF_XML and _find_non_xml(subject + predicate + object):
        return "control characters"
    if syntax is RDF_XML and (_is_xml_keyword(predicate) or not _ends_in_xml_name(predicate[::-1])):
        return "predicates that are not XML names, such as those that end in /1"
    return None


def _prefixes(syntax: Syntax, content: Content, base: str) -> dict[str, str]:
    if syntax is JSON_LD:
        return {}

    prefixes = content.layout.get("prefixes") or _USUAL_PREFIXES
    if base == DEFAULT_BASE and not content.layout:
        prefixes = prefixes | {kind: f"{base}{kind}/" for kind in ("entity", "type", "property")}
    return {name: iri for name, iri in prefixes.items() if _is_prefix(name) and _is_valid(iri)}


def _is_valid(iri: str) -> bool:
    try:
        oxigraph().NamedNode(iri)
    except ValueError:
        return False
    return True


def _serialize(
    syntax: Syntax, rows: Iterable[Row], prefixes: dict[str, str], stream: IO[bytes]
) -> None:
    quads = ((graph, triple) for (_, graph, triple), _ in groupby(rows) if triple)
    if syntax in (N_TRIPLES, N_QUADS):
        for graph, triple in quads:
            stream.write((f"{triple} {graph} .\n" if graph else f"{triple} .\n").encode())
        return

    with tempfile.TemporaryFile() as plain:
        needs_escapes = False
        for graph, triple in quads:
            plain.write((f"{graph} {{ {triple} }}\n" if graph else f"{triple} .\n").encode())
            needs_escapes = needs_escapes or bool(_find_iri_breaker(graph + triple))
        plain.seek(0)

        # pyoxigraph would write such an IRI unescaped, and the plain lines are Turtle already.
        if needs_escapes and syntax in (TURTLE, TRIG):
            shutil.copyfileobj(plain, stream)
            return

        parsed = oxigraph().parse(plain, TRIG.parser_format, lenient=True)
        target = _EscapedReturns(stream) if syntax is RDF_XML else stream
        oxigraph().serialize(parsed, target, syntax.parser_format, prefixes=prefixes)


class _EscapedReturns:
    """A stream that escapes carriage returns. pyoxigraph does not, and XML readers drop them."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, data: bytes) -> int:
        self._stream.write(data.replace(b"\r", b"&#13;"))
        return len(data)

    def flush(self) -> None:
        self._stream.flush()
