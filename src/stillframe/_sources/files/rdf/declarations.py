"""What an RDF text says besides its graph: its namespaces, and the triples that it repeats."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.rdf.parsing import parse_lines, parsed_before
from stillframe._sources.files.rdf.syntaxes import JSON_LD, RDF_XML, SYNTAXES

_TURTLE = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?[ \t]*@?(?:prefix\s+([^\s:]*:)|(base))\s*<([^<>]*)>")
_XML = re.compile(
    rb"""(?:\s(xmlns(?::[^\s=]+)?|xml:base)\s*=|<!(ENTITY\s+[^\s%]+))\s*["']([^"'<>]*)["']"""
)
_JSON_CONTEXT = re.compile(rb'"@context"\s*:\s*')
_JSON_TERM = re.compile(rb'"(?:([^"@]+)|(@vocab|@base))"\s*:\s*"([^"]*:[^"]*)"')


def namespaces_in(format_name: str, text: bytes) -> dict[bytes, bytes]:
    """Return what each prefix, and the base, is first declared as."""
    return {name: found[3] for name, found in _first_declarations(format_name, text).items()}


def rebound(format_name: str, text: bytes, moves: Mapping[bytes, bytes]) -> bytes:
    """Return a text that declares new namespaces in place of some old ones."""
    for found in reversed(_first_declarations(format_name, text).values()):
        if found[3] in moves:
            text = text[: found.start(3)] + moves[found[3]] + text[found.end(3) :]
    return text


def count_repeats(format_name: str, file: InputFile, reading: Reading) -> int:
    """Count the triples of a file that it has stated before."""
    syntax = next(it for it in SYNTAXES if it.name == format_name)
    quads = parsed_before(file, reading) or parse_lines(syntax, file, reading)
    lines = [hash(line) for line, _ in quads]
    return len(lines) - len(set(lines))


def _first_declarations(format_name: str, text: bytes) -> dict[bytes, re.Match[bytes]]:
    first: dict[bytes, re.Match[bytes]] = {}
    for found in _declarations(format_name, text):
        first.setdefault(found[1] or found[2], found)
    return first


def _declarations(format_name: str, text: bytes) -> Iterator[re.Match[bytes]]:
    if format_name != JSON_LD.name:
        yield from (_XML if format_name == RDF_XML.name else _TURTLE).finditer(text)
    elif context := _JSON_CONTEXT.search(text):
        with suppress(ValueError, RecursionError):
            # In Latin-1, a character's position is its byte's.
            _, end = json.JSONDecoder().raw_decode(text.decode("latin-1"), context.end())
            yield from _JSON_TERM.finditer(text, context.end(), end)
