"""A file's quads as lines: subject, predicate and tail, spelled and joined by tabs."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice
from typing import IO, Any

from stillframe._errors import SourceError
from stillframe._limits import MAX_NESTING, MAX_RECORD_BYTES
from stillframe._sources import stored_hints
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.rdf.blank_nodes import SLOT
from stillframe._sources.files.rdf.checked_input import (
    RELATIVE,
    VERSION_LINE,
    checked_copy,
    nests_too_deep,
)
from stillframe._sources.files.rdf.jsonld_batches import graph_batches
from stillframe._sources.files.rdf.options import base_in
from stillframe._sources.files.rdf.spelled_lines import spelled_and_others
from stillframe._sources.files.rdf.syntaxes import JSON_LD, N_QUADS, N_TRIPLES, Syntax, oxigraph
from stillframe._sources.files.rdf.terms import (
    LANGUAGE,
    PLAIN_DATATYPE,
    is_absolute_iri,
    spell_iri,
    spell_string,
)
from stillframe._sources.files.salvage import LINES_HINT, Omissions, stop_at

# A line with a slot for each blank node, and the labels of those nodes.
_Line = tuple[str, list[str]]

_REMEMBERED_IRIS = 4096
_BLOCK_CHARACTERS, _MAX_BLOCK_CHARACTERS = 32 * 1024, 4 * 1024 * 1024

_is_language = re.compile(LANGUAGE).fullmatch
_find_runaway = re.compile(r"[<\r\n]").search
_position = re.compile(r"^Parser error .*?: ")


def parse_lines(syntax: Syntax, file: InputFile, reading: Reading) -> Iterator[_Line]:
    """Yield each quad as a line with a slot for each blank node, and those nodes' labels."""
    base_in(reading.options)  # This refuses a base that is not absolute.

    parser = _QuadParser(syntax, file, reading)
    is_by_line = syntax in (N_TRIPLES, N_QUADS)
    if is_by_line and reading.salvage:
        quads = parser.good_lines()
    elif is_by_line and reading.memo is None:
        quads = chain.from_iterable(parser.by_blocks())
    else:
        quads = parser.up_to_damage()
    if reading.memo is None:
        return quads
    reading.memo["files"][file.path] = kept = list(quads)
    return iter(kept)


def parsed_before(file: InputFile, reading: Reading) -> list[_Line] | None:
    """Return what `parse_lines` gave for a file, if the reading's memo has it."""
    return None if reading.memo is None else reading.memo["files"].get(file.path)


class _QuadParser:
    def __init__(self, syntax: Syntax, file: InputFile, reading: Reading) -> None:
        self._syntax = syntax
        self._file = file
        self._reading = reading
        self._speller = QuadSpeller(file, reading)

    def up_to_damage(self) -> Iterator[_Line]:
        """Yield the quads that come before any damage.

        Damage may have cut an object short, so a quad is yielded only once the next is read.
        """
        syntax, latest, count = self._syntax, None, 0
        with checked_copy(syntax, self._file, self._reading) as copy:
            try:
                for document in graph_batches(copy) if syntax is JSON_LD else [copy]:
                    quads = self._parse(document)
                    for quad in self._speller.lines(quads):
                        if latest:
                            yield latest
                        latest, count = quad, count + 1
            except (SyntaxError, ValueError) as error:
                damage = self._damage(error)
                if syntax in (N_TRIPLES, N_QUADS):
                    raise SourceError(str(damage), hint=LINES_HINT) from error
                stop_at(damage, self._reading, has_records=count > 1 and syntax is not JSON_LD)
                latest = None

            prefixes = {name: it for name, it in quads.prefixes.items() if RELATIVE not in it}
            self._reading.layout.setdefault("prefixes", {}).update(prefixes)
        if latest:
            yield latest

    def by_blocks(self) -> Iterator[Iterable[_Line]]:
        """Yield what `up_to_damage` does, in another order, parsing only the lines that need it."""
        count, encoding = 0, json.detect_encoding(self._file.head)
        with (
            suppress(SyntaxError, ValueError, SourceError),
            io.TextIOWrapper(self._file.open(), encoding, newline="\n") as text,
        ):
            while block := text.read(_BLOCK_CHARACTERS) + text.readline(_MAX_BLOCK_CHARACTERS):
                lines = self._lines_in(block)
                count += len(lines)
                yield lines
            self._reading.layout.setdefault("prefixes", {})
            return
        yield islice(self.up_to_damage(), count, None)

    def _lines_in(self, block: str) -> list[_Line]:
        """Raise `ValueError` unless each line is plainly a statement, a comment or blank."""
        if len(block) >= _MAX_BLOCK_CHARACTERS or RELATIVE in block:
            raise ValueError
        spelled, others = spelled_and_others(block + "\n", has_graphs=self._syntax is N_QUADS)
        lines: list[_Line] = [(line, []) for line in spelled]
        if others:
            rest = "".join(others).encode()
            if (b"<<" in rest and nests_too_deep(rest)) or b"\r" in rest.replace(b"\r\n", b""):
                raise ValueError
            quads = list(self._parse(rest))
            # With fewer, a statement ran on to the next line, which may have been picked out.
            if len(quads) != len(others):
                raise ValueError
            lines += self._speller.lines(quads)
        return lines

    def good_lines(self) -> Iterator[_Line]:
        """Yield the quads of valid lines. Each is parsed alone, so an open quote spoils only it."""
        file, omissions = self._file, Omissions(self._reading, "Lines")
        self._reading.layout.setdefault("prefixes", {})
        with io.TextIOWrapper(
            file.open(), json.detect_encoding(file.head), "surrogateescape"
        ) as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_RECORD_BYTES), ""), 1):
                if "VERSION" in line and re.match(VERSION_LINE, line):
                    continue
                try:
                    if "<<" in line and nests_too_deep(line.encode()):
                        raise ValueError("triple terms are nested too deeply")
                    yield from [self._speller.line(it) for it in self._parse(line.encode())]
                except (SyntaxError, ValueError):
                    cause = f"not valid {self._syntax.parser_format.name}"
                    omissions.add(file.error(cause, line=number))
        omissions.report()

    def _parse(self, content: IO[bytes] | bytes) -> Any:
        # A strict parser refuses relative IRIs, and in JSON-LD drops them without a word.
        base = self._reading.options.get("base")
        return oxigraph().parse(content, self._syntax.parser_format, base_iri=base, lenient=True)

    def _damage(self, error: Exception) -> SourceError:
        if isinstance(error, SourceError):
            return error
        return _explained(self._syntax, self._file, error)


def _explained(syntax: Syntax, file: InputFile, error: Exception) -> SourceError:
    cause = _position.sub("", str(error.args[0])).replace(RELATIVE, "").rstrip(".")
    if "LoadDocumentCallback" in cause:
        return file.error(
            "its @context names another document, and nothing is fetched",
            hint="Put that context's content in place of its address.",
        )
    line = getattr(error, "lineno", None)
    return file.error(f"not valid {syntax.parser_format.name}: {cause:.300}", line=line)


class QuadSpeller:
    """Spells pyoxigraph's quads and terms as records hold them."""

    def __init__(self, file: InputFile, reading: Reading) -> None:
        self._file = file
        self._reading = reading
        self._terms = oxigraph()
        self._labels: list[str] = []
        self._has_warned = False
        self._iri = lru_cache(_REMEMBERED_IRIS)(self._checked_iri)

    def lines(self, quads: Iterable[Any]) -> Iterator[_Line]:
        memo = self._reading.memo
        return map(self.line, quads) if memo is None else self._remembered(quads, memo["lines"])

    def _remembered(self, quads: Iterable[Any], known: dict[Any, _Line]) -> Iterator[_Line]:
        for quad in quads:
            if (line := known.get(quad)) is None:
                line = self.line(quad)
                # The parser makes up new labels each time, and each reading must give its warning.
                if not (self._labels or self._has_warned):
                    known[quad] = line
            yield line

    def line(self, quad: Any) -> tuple[str, list[str]]:
        self._labels = []
        subject, object, iri, named = quad.subject, quad.object, self._iri, self._terms.NamedNode
        line = (
            f"{iri(subject.value) if type(subject) is named else self.term(subject)}"
            f"\t{iri(quad.predicate.value)}"
            f"\t{iri(object.value) if type(object) is named else self.term(object)}"
        )
        if type(graph := quad.graph_name) is not self._terms.DefaultGraph:
            line = f"{line} {self.term(graph)}"
        return line, self._labels

    def term(self, term: Any, depth: int = 0) -> str:
        kind = type(term)
        if kind is self._terms.NamedNode:
            return self._iri(term.value)
        if kind is self._terms.Literal:
            return self._literal(term)
        if kind is self._terms.BlankNode:
            self._labels.append(term.value)
            return SLOT

        if depth >= MAX_NESTING:
            raise self._file.error(f"triple terms are nested more than {MAX_NESTING} deep")
        start = f"{self.term(term.subject)} {self.term(term.predicate)}"
        return f"<<( {start} {self.term(term.object, depth + 1)} )>>"

    def _literal(self, literal: Any) -> str:
        text = spell_string(literal.value)
        if (language := literal.language) is None:
            datatype = literal.datatype.value
            return text if datatype == PLAIN_DATATYPE else f"{text}^^{self._iri(datatype)}"

        if not language:
            return text  # In RDF/XML, `xml:lang=""` takes back an inherited language.
        if not _is_language(language.lower()):
            raise self._file.error(f"{language!r:.80} is not a language tag")
        direction = "" if literal.direction is None else f"--{literal.direction.value}"
        return f"{text}@{language.lower()}{direction}"

    def _checked_iri(self, iri: str) -> str:
        iri = iri.removeprefix(RELATIVE)
        if is_absolute_iri(iri):
            return f"<{iri}>"
        if _find_runaway(iri):
            raise self._file.error(f"the IRI {iri!r:.120} holds a line break or lacks its `>`")

        if not self._has_warned:
            self._has_warned = True
            self._reading.warn(
                f"{self._file.name}: some IRIs, such as {iri!r:.80}, are relative or not valid, "
                f"and are kept as written. {stored_hints.GIVE_A_BASE}"
            )
        return spell_iri(iri)
