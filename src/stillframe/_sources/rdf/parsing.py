"""A file's quads as lines: subject, predicate and tail, spelled and joined by tabs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from stillframe._errors import InvalidInput, SourceError
from stillframe._limits import MAX_NESTING
from stillframe._sources.interface import InputFile, Reading
from stillframe._sources.rdf.blank_nodes import SLOT
from stillframe._sources.rdf.checked_input import checked_copy
from stillframe._sources.rdf.syntaxes import Syntax, oxigraph
from stillframe._sources.rdf.terms import LANGUAGE, XSD, is_absolute_iri, spell_iri, spell_string

_PLAIN_DATATYPE = f"{XSD}string"
_REMEMBERED_IRIS = 4096

_is_language = re.compile(LANGUAGE).fullmatch
_find_runaway = re.compile(r"[<\r\n]").search
_position = re.compile(r"^Parser error .*?: ")


def parse_lines(
    syntax: Syntax, file: InputFile, reading: Reading
) -> Iterator[tuple[str, list[str]]]:
    """Each quad's line, and the labels of the blank nodes whose slots it holds."""
    base = reading.options.get("base")
    if base is not None and not is_absolute_iri(base):
        raise InvalidInput(f"The option base is an absolute IRI, and {base!r} is not.")

    speller = _Speller(file, reading)
    with checked_copy(syntax, file) as copy:
        try:
            # A strict parser refuses relative IRIs, and in JSON-LD drops them without a word.
            quads = oxigraph().parse(copy, syntax.parser_format, base_iri=base, lenient=True)
            yield from map(speller.line, quads)
        except InvalidInput:
            raise
        except (SyntaxError, ValueError) as error:
            raise _explained(syntax, file, error) from error

        reading.layout.setdefault("prefixes", {}).update(quads.prefixes)


def _explained(syntax: Syntax, file: InputFile, error: Exception) -> SourceError:
    cause = _position.sub("", str(error.args[0])).rstrip(".")
    if "LoadDocumentCallback" in cause:
        return file.error(
            "its @context names another document, and nothing is fetched",
            hint="Put that context's content in place of its address.",
        )
    line = getattr(error, "lineno", None)
    return file.error(f"not valid {syntax.parser_format.name}: {cause:.300}", line=line)


class _Speller:
    def __init__(self, file: InputFile, reading: Reading) -> None:
        self._file = file
        self._reading = reading
        self._terms = oxigraph()
        self._labels: list[str] = []
        self._has_warned = False
        self._iri = lru_cache(_REMEMBERED_IRIS)(self._checked_iri)

    def line(self, quad: Any) -> tuple[str, list[str]]:
        self._labels = []
        line = f"{self._term(quad.subject)}\t{self._iri(quad.predicate.value)}"
        line = f"{line}\t{self._term(quad.object)}"
        if type(graph := quad.graph_name) is not self._terms.DefaultGraph:
            line = f"{line} {self._term(graph)}"
        return line, self._labels

    def _term(self, term: Any, depth: int = 0) -> str:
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
        start = f"{self._term(term.subject)} {self._term(term.predicate)}"
        return f"<<( {start} {self._term(term.object, depth + 1)} )>>"

    def _literal(self, literal: Any) -> str:
        text = spell_string(literal.value)
        if (language := literal.language) is None:
            datatype = literal.datatype.value
            return text if datatype == _PLAIN_DATATYPE else f"{text}^^{self._iri(datatype)}"

        if not _is_language(language.lower()):
            raise self._file.error(f"{language!r:.80} is not a language tag")
        direction = "" if literal.direction is None else f"--{literal.direction.value}"
        return f"{text}@{language.lower()}{direction}"

    def _checked_iri(self, iri: str) -> str:
        if is_absolute_iri(iri):
            return f"<{iri}>"
        if _find_runaway(iri):
            raise self._file.error(f"the IRI {iri!r:.120} holds a line break or lacks its `>`")

        if not self._has_warned:
            self._has_warned = True
            self._reading.warn(
                f"{self._file.name}: some IRIs, such as {iri!r:.80}, are relative or not valid, "
                "and are kept as written. `--option base=IRI` resolves relative ones."
            )
        return spell_iri(iri)
