"""Writing terms and properties in Turtle, with a document's own prefixes and habits."""

import re
from dataclasses import dataclass

from stillframe._sources.files.rdf.splice.parts import NewTerm
from stillframe._sources.files.rdf.splice.quads import NIL
from stillframe._sources.files.rdf.splice.turtle_parser import TurtleScope
from stillframe._sources.files.rdf.terms import QUOTED_TEXT, RDF_TYPE, XSD
from stillframe._sources.files.splicing import CannotSplice

_is_local_name = re.compile(r"(?:\w(?:[\w.-]*[\w-])?)?", re.ASCII).fullmatch
_strings_and_iris = re.compile(rf"{QUOTED_TEXT}|<[^<>]*+>")
_match_typed = re.compile(rf'"([^"]*)"\^\^<{re.escape(XSD)}(\w+)>').fullmatch
_BARE_FORMS = {
    "integer": r"[+-]?[0-9]+",
    "decimal": r"[+-]?[0-9]*\.[0-9]+",
    "boolean": r"true|false",
}


@dataclass
class TurtleWriter:
    """Spells terms and properties with the prefixes of one scope.

    `line_break` is the line ending, or a blank in a minified file. `step` indents one level.
    `is_plain` writes every term in full, and `types_strings` gives each string its datatype.
    """

    scope: TurtleScope
    line_break: str
    step: str
    is_plain: bool
    types_strings: bool

    def iri(self, term: str) -> str:
        """Return an IRI, which is in angle brackets, with a prefix if one fits."""
        iri = term[1:-1]
        if self.scope.base and ":" not in iri:
            raise CannotSplice("a relative IRI cannot be written where a base is in force")

        names = [
            f"{prefix}:{iri[len(namespace) :]}"
            for prefix, namespace in self.scope.prefixes.items()
            if iri.startswith(namespace) and _is_local_name(iri[len(namespace) :])
        ]
        return min(names, key=len, default=term)

    def term(self, term: str) -> str:
        if self.types_strings and term.endswith('"'):
            term += f"^^<{XSD}string>"
        if self.is_plain:
            return term
        if term == NIL:
            return "()"
        typed = _match_typed(term)
        if typed and re.fullmatch(_BARE_FORMS.get(typed[2], "(?!)"), typed[1]):
            return typed[1]
        return _strings_and_iris.sub(lambda it: self.iri(it[0]) if it[0][0] == "<" else it[0], term)

    def value(self, value: NewTerm, indent: str) -> str:
        if value.items is not None:
            return f"( {' '.join(self.value(item, indent) for item in value.items)} )"
        if value.term:
            return self.term(value.term)
        if not value.properties:
            return "[]"
        inner = indent + self.step
        return f"[{self._line(inner)}{self.properties(value, inner)}{self._line(indent)}]"

    def property(self, predicate: str, values: list[NewTerm], indent: str) -> str:
        verb = "a" if predicate == RDF_TYPE else self.iri(predicate)
        return f"{verb} {', '.join(self.value(value, indent) for value in values)}"

    def properties(self, node: NewTerm, indent: str) -> str:
        written = (self.property(*each, indent) for each in node.properties.items())
        return f" ;{self._line(indent)}".join(written)

    def _line(self, indent: str) -> str:
        return self.line_break if self.line_break == " " else self.line_break + indent
