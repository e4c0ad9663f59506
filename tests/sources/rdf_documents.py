"""Random RDF documents that can be edited, and printed in each syntax and in several styles.

A document is a list of nodes. A node is a dict with an `id` (None if anonymous) and `properties`,
a list of `[predicate, values]`. A value is a string literal, an `Iri`, a node, or a `Collection`.
"""

import copy
import json
from dataclasses import dataclass
from itertools import count

NAMESPACE = "http://e.org/"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


class Iri(str):
    """A local name, or a blank node's label with its `_:`."""


class Collection(list):
    pass


class Author:
    """Makes documents and edits. No two literals or named subjects are the same."""

    def __init__(self, chance):
        self.chance = chance
        self._numbers = count()

    def document(self):
        return [self.node(self._id()) for _ in range(self.chance.choice([2, 4, 40]))]

    def node(self, id, depth=0):
        names = self.chance.sample(range(6), self.chance.randint(1, 3))
        return {"id": id, "properties": [self._property(f"p{name}", depth) for name in names]}

    def edited(self, document):
        """A copy with one edit."""
        document, chance = copy.deepcopy(document), self.chance
        index = chance.randrange(len(document))
        rows = [(document, index, lambda: self.node(self._id()))]
        rows += self._rows(document[index])
        row, position, make = chance.choice(rows)

        action = chance.choice(["add", "remove", "change"])
        if action == "remove" and len(row) > 1:
            del row[position]
        elif action == "change" and type(row[position]) in (str, Iri):
            row[position] = self._literal()
        else:
            row.insert(position + chance.randrange(2), make())
        return document

    def _rows(self, value):
        if type(value) is dict:
            properties = value["properties"]
            for index, (_, values) in enumerate(properties):
                yield properties, index, lambda: self._property(f"q{next(self._numbers)}", 1)
                yield from self._rows(values)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield value, index, lambda: self._value(1)
                yield from self._rows(item)

    def _property(self, name, depth):
        return [name, [self._value(depth) for _ in range(self.chance.choice([1, 1, 2, 3]))]]

    def _value(self, depth):
        kind = self.chance.random()
        if kind < 0.2 and depth < 2:
            return self.node(None, depth + 1)
        if kind < 0.3 and depth < 2:
            return Collection(self._value(depth + 1) for _ in range(self.chance.randint(1, 3)))
        if kind < 0.35:
            return Iri(f"_:n{self.chance.randrange(4)}")
        return Iri(f"o{next(self._numbers)}") if kind < 0.6 else self._literal()

    def _literal(self):
        return f"v{next(self._numbers)}" + self.chance.choice(["", " . # ;", ' "é<&]', "\n  x"])

    def _id(self):
        return self.chance.choice([None, f"_:n{self.chance.randrange(4)}", *[self._name()] * 6])

    def _name(self):
        return f"s{next(self._numbers)}"


@dataclass(frozen=True)
class Style:
    """`step` is None for a minified file."""

    prefix: str = "e"
    step: str | None = "  "
    newline: str = "\n"
    has_comments: bool = False

    @classmethod
    def random(cls, chance):
        step = chance.choice(["  ", "    ", "\t", None])
        has_comments = step is not None and chance.random() < 0.5
        return cls(chance.choice("ex"), step, chance.choice(["\n", "\r\n"]), has_comments)

    def line(self, depth, instead=""):
        return instead if self.step is None else self.newline + self.step * depth


def printed(document, suffix, style):
    return _PRINTERS[suffix](document, style).encode()


def _turtle(document, style, graph=False):
    def term(value, depth):
        if type(value) is dict:
            inner = properties(value, depth + 1)
            return f"[{style.line(depth + 1, ' ')}{inner}{style.line(depth, ' ')}]"
        if type(value) is Collection:
            return f"( {' '.join(term(item, depth) for item in value)} )"
        if type(value) is Iri:
            return value if value.startswith("_:") else f"{style.prefix}:{value}"
        return json.dumps(value)

    def properties(node, depth):
        return f" ;{style.line(depth, ' ')}".join(
            f"{style.prefix}:{name} {', '.join(term(value, depth) for value in values)}"
            for name, values in node["properties"]
        )

    def statement(node):
        subject = term(Iri(node["id"]), 0) if node["id"] else "[]"
        is_commented = style.has_comments and (node["id"] or "").startswith("s")
        comment = f"# About {node['id']}{style.newline}" if is_commented else ""
        return f"{comment}{subject}{style.line(1, ' ')}{properties(node, 1)} ."

    gap = style.line(0, " ") + style.line(0)
    body = gap.join(map(statement, document))
    if graph:
        body = f"{style.prefix}:g {{{style.line(0, ' ')}{body}{style.line(0, ' ')}}}"
    return f"@prefix {style.prefix}: <{NAMESPACE}> .{gap}{body}{style.newline}"


def _xml(document, style):
    def reference(attribute, name):
        if name.startswith("_:"):
            return f' rdf:nodeID="{name[2:]}"'
        return f' rdf:{attribute}="{NAMESPACE}{name}"'

    def element(name, attributes, children, depth):
        if not children:
            return f"<{name}{attributes}/>"
        content = "".join(style.line(depth + 1) + child for child in children)
        return f"<{name}{attributes}>{content}{style.line(depth)}</{name}>"

    def node(value, depth):
        if type(value) is Iri:
            return element("rdf:Description", reference("about", value), [], depth)
        if type(value) is not dict:
            return node({"id": None, "properties": [["boxed", [value]]]}, depth)
        pairs = [(name, it) for name, values in value["properties"] for it in values]
        children = [statement(f"{style.prefix}:{name}", it, depth + 1) for name, it in pairs]
        identity = reference("about", value["id"]) if value["id"] else ""
        return element("rdf:Description", identity, children, depth)

    def statement(name, value, depth):
        if type(value) is dict:
            return element(name, "", [node(value, depth + 1)], depth)
        if type(value) is Collection:
            items = [node(item, depth + 1) for item in value]
            return element(name, ' rdf:parseType="Collection"', items, depth)
        if type(value) is Iri:
            return element(name, reference("resource", value), [], depth)
        return f"<{name}>{value.replace('&', '&amp;').replace('<', '&lt;')}</{name}>"

    def block(value):
        is_commented = style.has_comments and (value["id"] or "").startswith("s")
        return (f"<!-- {value['id']} -->{style.line(1)}" if is_commented else "") + node(value, 1)

    declarations = f' xmlns:rdf="{RDF}" xmlns:{style.prefix}="{NAMESPACE}"'
    return element("rdf:RDF", declarations, list(map(block, document)), 0) + style.newline


def _json_ld(document, style):
    def value_of(value):
        if type(value) is Collection:
            return {"@list": list(map(value_of, value))}
        if type(value) is Iri:
            return {"@id": value if value.startswith("_:") else f"{style.prefix}:{value}"}
        if type(value) is str:
            return value
        members = value_of(Iri(value["id"])) if value["id"] else {}
        for name, values in value["properties"]:
            members[f"{style.prefix}:{name}"] = list(map(value_of, values))
        return members

    top = {"@context": {style.prefix: NAMESPACE}, "@graph": list(map(value_of, document))}
    separators = (",", ":") if style.step is None else None
    return json.dumps(top, indent=style.step, separators=separators).replace("\n", style.newline)


_PRINTERS = {
    "ttl": _turtle,
    "trig": lambda document, style: _turtle(document, style, graph=True),
    "rdf": _xml,
    "jsonld": _json_ld,
}
