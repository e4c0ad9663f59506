"""Writing fields as the markup of a GraphML element, and declaring the keys that they need."""

import json
import re
from collections.abc import Container, Iterator, Mapping
from typing import Any

from stillframe._records.record import Fields
from stillframe._sources.files.graphml import vocabulary as words
from stillframe._sources.files.graphml.markup import is_name, parse_content
from stillframe._sources.files.syntax.xml_text import escape, find_illegal, quote
from stillframe._values.tagged import to_tagged
from stillframe._values.types import INT64

_INT_RANGE = range(-(2**31), 2**31)
_DOUBLES = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"

_is_plain_id = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII).fullmatch


def _spell(value: Any) -> tuple[str, str]:
    """Return the kind of key that a value needs, and the value's markup."""
    kind = type(value)
    if kind is str and not find_illegal(value):
        return "string", escape(value)
    if kind is bool:
        return "boolean", "true" if value else "false"
    if kind is int and value in INT64:
        return "long", str(value)
    if kind is float:
        return "double", _DOUBLES.get(repr(value), repr(value))

    is_markup = kind is dict and len(value) == 1 and type(value.get(words.XML)) is str
    if is_markup and (element := parse_content(value[words.XML])) is not None:
        has_bare_tag = any(each.tag[0] != "{" for each in element.iterdescendants())
        return "bare markup" if has_bare_tag else "string", value[words.XML]

    text = json.dumps(to_tagged(value), ensure_ascii=False)
    return "json", escape(json.dumps(to_tagged(value)) if find_illegal(text) else text)


def _element(tag: str, attributes: str, kind: str, markup: str) -> str:
    if kind == "bare markup":
        # Tags of no namespace must not fall into GraphML's.
        namespaces = f'xmlns="" xmlns:graphml="{words.NAMESPACE}"'
        return f"<graphml:{tag} {namespaces}{attributes}>{markup}</graphml:{tag}>"
    return f"<{tag}{attributes}>{markup}</{tag}>"


def _is_list_of(kind: type, value: Any) -> bool:
    return type(value) is list and bool(value) and all(type(item) is kind for item in value)


class ElementWriter:
    """Writes fields. Keys keep their ids and types, because Gephi and yEd depend on those."""

    def __init__(self, layout: Mapping[str, Any], key_notes: Fields) -> None:
        self._declared: dict[tuple[str, str, str], dict[str, str]] = {}
        self._ids: set[str] = set()
        self._notes = {
            (domain, name): notes
            for domain, by_name in key_notes.items()
            if type(by_name) is dict
            for name, notes in by_name.items()
            if type(notes) is dict
        }

        structure = words.KEY_STRUCTURE
        for domain, name, given in layout.get("keys", ()):
            kept = structure if "attr.name" in given else (*structure, "yfiles.type")
            declared = {each: text for each, text in given.items() if each in kept}
            signature = (domain, name, words.kind_of_key(given))
            if "attr.list" in given and (domain, name) not in self._notes:
                continue
            if signature not in self._declared:
                self._declare(signature, declared, wanted_id=given["id"])

    def parts(self, fields: Fields, domain: str, structure: Container[str] = ()) -> tuple[str, str]:
        """Return the XML attributes and children of an element that reads back as `fields`."""
        attributes, children, after = "", "", ""
        for name, value in fields.items():
            if not name.startswith(words.PREFIX):
                children += self._data(domain, name, value)
            elif self._is_xml_attribute(name, value, structure):
                attributes += self._xml_attribute(name, value, number=len(attributes))
            elif name == words.DESCRIPTION and _is_text(value):
                children = f"<desc>{escape(value)}</desc>{children}"
            elif name == words.TEXT and _is_text(value):
                after += escape(value)
            elif markup := self._structure(fields, domain, name):
                after += markup
            else:
                children += self._data(domain, name, value)
        return attributes, children + after

    def children(self, fields: Fields, domain: str, name: str) -> str:
        """Return the children that hold one of the fields."""
        markup = self._structure(fields, domain, name) if name == words.REPEATED else None
        return markup or self.parts({name: fields[name]}, domain)[1]

    def keys(self) -> Iterator[str]:
        """Yield the <key> elements. Call this after all other elements have been written."""
        kinds = {(domain, name): kind for domain, name, kind in reversed(self._declared)}
        noted: dict[str, tuple[str, str]] = {}
        for (domain, name), notes in self._notes.items():
            others = {each: item for each, item in notes.items() if each != words.DEFAULT}
            attributes, children = self.parts(others, "key", words.KEY_STRUCTURE)

            kind = kinds.get((domain, name), "string")
            if words.DEFAULT in notes:
                kind, markup = _spell(notes[words.DEFAULT])
                children += _element(words.DEFAULT, "", kind, markup)
            noted[self.key(domain, name, kind, exact=True)["id"]] = (attributes, children)

        for declared in self._declared.values():
            attributes, children = noted.get(declared["id"], ("", ""))
            spelled = "".join(f" {name}={quote(text)}" for name, text in declared.items())
            ending = f">{children}</key>" if children else "/>"
            yield f"<key{spelled}{attributes}{ending}"

    def _data(self, domain: str, name: str, value: Any) -> str:
        attributes = ""
        if type(value) is dict and words.TEXT in value and len(value) > 1:
            extra = {each: item for each, item in value.items() if each != words.TEXT}
            if all(self._is_xml_attribute(*pair, ("key",)) for pair in extra.items()):
                attributes, value = self.parts(extra, "data")[0], value[words.TEXT]

        kind, markup = _spell(value)
        key = self._declared.get((domain, name, kind)) or self.key(domain, name, kind)
        if kind == "long" and value not in _INT_RANGE:
            key["attr.type"] = "long"
        return _element("data", f" key={quote(key['id'])}{attributes}", kind, markup)

    def _structure(self, fields: Fields, domain: str, name: str) -> str | None:
        """Return the markup for repeated data or children such as ports, or None for others."""
        value, tag = fields[name], name.removeprefix(words.PREFIX)
        if name == words.REPEATED and type(value) is dict:
            if not all(each in fields and type(items) is list for each, items in value.items()):
                return None
            pairs = ((each, item) for each, items in value.items() for item in items)
            return "".join(self._data(domain, each, item) for each, item in pairs)

        if tag in ("data", "desc") or not is_name(tag) or not _is_list_of(dict, value):
            return None

        namespace, _, local = tag.removeprefix("{").rpartition("}")
        spelled = f"other:{local}" if namespace else local
        declaration = f" xmlns:other={quote(namespace)}" if namespace else ""
        return "".join(
            f"<{spelled}{declaration}{attributes}>{children}</{spelled}>"
            for attributes, children in (self.parts(item, tag) for item in value)
        )

    def _is_xml_attribute(self, name: str, value: Any, structure: Container[str]) -> bool:
        bare = name.removeprefix(words.ATTRIBUTE)
        return bare != name and bare not in structure and _is_text(value) and is_name(bare)

    def _xml_attribute(self, name: str, text: str, *, number: int) -> str:
        namespace, _, local = name.removeprefix(words.ATTRIBUTE).removeprefix("{").rpartition("}")
        if namespace == _XML_NAMESPACE:
            return f" xml:{local}={quote(text)}"
        if namespace:
            return f" xmlns:ns{number}={quote(namespace)} ns{number}:{local}={quote(text)}"
        return f" {local}={quote(text)}"

    def key(self, domain: str, name: str, kind: str, *, exact: bool = False) -> dict[str, str]:
        """Return the XML attributes of the key for a kind of value, which may be a new one."""
        kind = "string" if kind == "bare markup" else kind
        for place in (domain,) if exact else (domain, "all"):
            if (place, name, kind) in self._declared:
                return self._declared[place, name, kind]

        declared = {"id": "", "for": domain}
        if name.startswith(words.YFILES) and kind == "string":
            declared["yfiles.type"] = name.removeprefix(words.YFILES)
        elif kind == "json":
            declared |= {"attr.name": name, "attr.type": "string", words.JSON_MARK: "json"}
        else:
            declared |= {"attr.name": name, "attr.type": kind}

        self._declare((domain, name, kind), declared, wanted_id=name if _is_plain_id(name) else "")
        return declared

    def _declare(
        self, signature: tuple[str, str, str], declared: dict[str, str], *, wanted_id: str
    ) -> None:
        id, number = wanted_id, len(self._ids)
        while not id or id in self._ids:
            id, number = f"d{number}", number + 1

        if "yfiles.type" not in declared:
            declared["attr.name"] = signature[1]
        declared["id"] = id
        self._ids.add(id)
        self._declared[signature] = declared


def _is_text(value: Any) -> bool:
    return type(value) is str and not find_illegal(value)
