"""The six syntaxes, and how a file in each is recognised."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stillframe._errors import import_extra
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.json_stream import head_text
from stillframe._sources.files.text_input import is_found_in

_COMMENTS = r"(?:\s|#[^\n]*+)*+"
_VERSION = r"""(?i:@?version)\s*(?:"[^"\n]*"|'[^'\n]*')"""
_LINES_START = rf"{_COMMENTS}(?:(?=VERSION){_VERSION}{_COMMENTS})?"
_RESOURCE = r"(?:<[^<>\s]*>|_:\S++)[ \t]*+"
_OBJECT = rf'(?:{_RESOURCE}|"(?:[^"\\\n]|\\.)*+"\S*+[ \t]*+)'
_XML_PROLOG = r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+"
_CX_ASPECT = "(?:numberVerification|CXVersion|metaData)"


_find_xml_literal = re.compile(rb"parseType\s*=\s*.Literal").search
_find_keyword = re.compile(r'"@(?:context|id)"\s*:').search

# OWL's Manchester and functional syntaxes share `.owl`, and Cytoscape's CX has a `@context`.
_starts_otherwise = re.compile(
    rf'{_COMMENTS}(?:(?:Prefix|Ontology)(?::\s|\s*\()|\[\s*\{{\s*"{_CX_ASPECT}")'
).match


@dataclass(frozen=True)
class Syntax:
    """A syntax. `constant` is pyoxigraph's name for it, and `start` matches a file's start."""

    name: str
    constant: str
    suffixes: tuple[str, ...]
    start: str | None = None
    has_graphs: bool = False

    def recognises(self, file: InputFile) -> int:
        head = head_text(file)
        if _starts_otherwise(head):
            return 0
        starts_right = self.start and re.match(self.start, head, re.DOTALL)
        if file.suffix in self.suffixes:
            return 3 if starts_right or file.suffix in _TELLING_SUFFIXES else 1
        if file.suffix in _TELLING_SUFFIXES:
            return 0
        if starts_right:
            return 2
        return int(self is JSON_LD and head.startswith(("{", "[")) and bool(_find_keyword(head)))

    def was_misread(self, files: Sequence[InputFile], options: Mapping[str, str]) -> bool:
        """Return whether there are XML literals. They once gained every namespace in scope."""
        return self is RDF_XML and any(is_found_in(file, _find_xml_literal) for file in files)

    @property
    def parser_format(self) -> Any:
        return getattr(oxigraph().RdfFormat, self.constant)


def oxigraph() -> Any:
    return import_extra("pyoxigraph", extra="rdf")


N_TRIPLES = Syntax("ntriples", "N_TRIPLES", (".nt",), rf"{_LINES_START}{_RESOURCE * 2}{_OBJECT}\.")
N_QUADS = Syntax(
    "nquads", "N_QUADS", (".nq",), rf"{_LINES_START}{_RESOURCE * 2}{_OBJECT}{_RESOURCE}\.", True
)
TURTLE = Syntax(
    "turtle",
    "TURTLE",
    (".ttl", ".n3"),
    rf"{_COMMENTS}(?i:@?prefix\s+\S*:\s*<|@?base\s*<|{_VERSION})",
)
TRIG = Syntax("trig", "TRIG", (".trig",), has_graphs=True)
RDF_XML = Syntax("rdfxml", "RDF_XML", (".rdf", ".owl", ".rdfs"), rf"{_XML_PROLOG}<(?:\w+:)?RDF\b")
JSON_LD = Syntax(
    "jsonld", "JSON_LD", (".jsonld",), r'\[?\s*\{\s*"@(?:context|graph|id|type)"\s*:', True
)
SYNTAXES = (N_TRIPLES, N_QUADS, TURTLE, TRIG, RDF_XML, JSON_LD)

# Ontologies are saved as `.owl` and `.rdf` in any syntax, so those suffixes prove little.
_TELLING_SUFFIXES = {
    suffix for syntax in SYNTAXES if syntax is not RDF_XML for suffix in syntax.suffixes
}
