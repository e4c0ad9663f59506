"""The active context of JSON-LD.

This module reads only what decides the shape of a document: aliases, containers and scoped
contexts. What a key or a value means is found by giving pyoxigraph a document that holds just it.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from stillframe._sources.files.rdf.syntaxes import JSON_LD, oxigraph

# No context can redefine an IRI with two slashes after its scheme.
STAND_IN = "stillframe://stand-in"

_SHAPING_KEYWORDS = {"@container", "@context", "@index", "@nest", "@protected", "@propagate"}


class JsonLdContext:
    """The terms in force at one place. `layers` are the context objects, the outermost first.

    `for_nodes` is the context that nested nodes inherit, which leaves out that of a type.
    """

    def __init__(
        self,
        layers: tuple[dict[str, Any], ...],
        base: str | None,
        for_nodes: "JsonLdContext | None" = None,
    ) -> None:
        self.layers = layers
        self.base = base
        self.for_nodes = for_nodes or self
        self.entries: dict[str, Any] = {name: it for layer in layers for name, it in layer.items()}
        self._derived: dict[tuple[str, bool], JsonLdContext] = {}

    def extended(self, context: Any, *, propagates: bool = True) -> "JsonLdContext":
        key = json.dumps(context), propagates
        if key not in self._derived:
            layers = self.layers
            for layer in context if type(context) is list else [context]:
                if layer is not None and type(layer) is not dict:
                    raise SyntaxError("a context is not an object")
                layers = () if layer is None else (*layers, layer)
                propagates = (layer or {}).get("@propagate", propagates)

            inherited: JsonLdContext | None = self.for_nodes
            if propagates:
                inherited = None if inherited is self else self.for_nodes.extended(context)
            self._derived[key] = JsonLdContext(layers, self.base, inherited)
        return self._derived[key]

    def scoped(self, term: str, *, propagates: bool = True) -> "JsonLdContext":
        """Return this context with the one that a property or a type brings."""
        definition = self.definition(term)
        if "@context" not in definition:
            return self
        return self.extended(definition["@context"], propagates=propagates)

    def definition(self, term: str) -> dict[str, Any]:
        entry = None if term.startswith("@") else self.entries.get(term, {})
        return entry if type(entry) is dict else {"@id": entry}

    def keyword(self, name: str) -> str | None:
        """Return the keyword that a name is, or is an alias of."""
        meaning = name if name.startswith("@") else self.definition(name).get("@id")
        return meaning if type(meaning) is str and meaning.startswith("@") else None

    def containers(self, term: str) -> set[str]:
        container = self.definition(term).get("@container") or []
        return {container} if type(container) is str else set(container)

    def terms_for(self, spelling: str) -> list[str]:
        """Return the terms that are defined as exactly this keyword, IRI or compact IRI."""
        return self._terms_by_spelling.get(spelling, [])

    def used_terms(self, value: Any) -> set[str]:
        """Return the terms that a JSON value may use, and those that their definitions use."""
        used: set[str] = set()
        pending = [*strings_in(value), *strings_in(self.entries.get("@vocab"))]
        while pending:
            text = pending.pop()
            for name in (text, text.partition(":")[0]):
                if name in self.entries and name not in used and not name.startswith("@"):
                    used.add(name)
                    pending += strings_in([layer.get(name) for layer in self.layers])
        return used

    def quads(self, text: str, *, keeps_shapes: bool = False) -> list[Any]:
        """Return pyoxigraph's quads for the members of a node object, which `text` holds.

        Unless `keeps_shapes`, containers and scoped contexts are ignored.
        """
        used = self.used_terms(json.loads(f"{{{text}}}", parse_int=str))
        layers = [
            {name: it for name, it in layer.items() if name in used or name.startswith("@")}
            for layer in self.layers
        ]
        if not keeps_shapes:
            layers = [
                {name: _unshaped(it) for name, it in _unshaped(layer).items()} for layer in layers
            ]
            layers = [
                {name: it for name, it in layer.items() if name != "@type"} for layer in layers
            ]

        document = f'{{"@context":{json.dumps(layers)},{text}}}'
        parser = JSON_LD.parser_format
        return list(oxigraph().parse(document, parser, base_iri=self.base, lenient=True))

    @cached_property
    def prefixes(self) -> dict[str, str]:
        ids = ((name, self.definition(name).get("@id")) for name in self.entries)
        return {name: it for name, it in ids if type(it) is str and it.endswith(tuple("/#:_"))}

    @cached_property
    def _terms_by_spelling(self) -> dict[str, list[str]]:
        terms: dict[str, list[str]] = {}
        for name in self.entries:
            if type(spelling := self.definition(name).get("@id")) is str:
                terms.setdefault(spelling, []).append(name)
        return terms


def strings_in(value: Any) -> Iterator[str]:
    """Yield the names and the strings of a JSON value."""
    pending: list[Iterable[Any]] = [[value]]
    while pending:
        for part in pending.pop():
            if type(part) is str:
                yield part
            elif type(part) is dict:
                pending += (part, part.values())
            elif type(part) is list:
                pending.append(part)


def _unshaped(entry: Any) -> Any:
    if type(entry) is not dict:
        return entry
    return {name: it for name, it in entry.items() if name not in _SHAPING_KEYWORDS}
