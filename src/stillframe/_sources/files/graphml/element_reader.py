"""Reading GraphML's <key> declarations, and the fields of its elements."""

import json
from collections.abc import Callable, Container
from typing import Any

from lxml import etree

from stillframe._errors import SourceError
from stillframe._limits import MAX_TEXT_CHARACTERS
from stillframe._records.record import Fields
from stillframe._sources.files.graphml import vocabulary as words
from stillframe._sources.files.graphml.markup import BLANKS, canonical_content
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._values.tagged import from_tagged

_Key = tuple[str, Callable[[str], Any]]

_PARSERS: dict[str, Callable[[str], Any]] = {
    "string": str,
    "long": int,
    "double": float,
    "boolean": lambda text: words.BOOLEANS[text.strip().lower()],
    "json": lambda text: from_tagged(json.loads(text)),
}
_NOT_OF_ITS_TYPE = (ValueError, KeyError, RecursionError)
_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"


class ElementReader:
    """Reads the fields of elements. `key_notes` collects the keys' defaults and descriptions."""

    def __init__(self, file: InputFile, reading: Reading, root: Any) -> None:
        self._file = file
        self._reading = reading
        self._prefix: str = root.tag.removesuffix("graphml")
        self._data_tag = self._prefix + "data"
        self._by_id: dict[str, _Key] = {}
        self._by_domain: dict[str, dict[str, _Key]] = {}
        self._undeclared: set[str] = set()
        self.key_notes: Fields = {}

    def error(self, element: Any, cause: str) -> SourceError:
        return self._file.error(cause, line=element.sourceline)

    def name_of(self, element: Any) -> str:
        """Return an element's tag, without the document's own namespace."""
        tag: str = element.tag
        return tag.removeprefix(self._prefix)

    def declare(self, element: Any) -> None:
        declared = dict(element.items())
        id, domain = declared.get("id"), declared.get("for", "all")
        if id is None:
            raise self.error(element, "a <key> has no id")
        if id in self._undeclared:
            raise self.error(element, f"the key {id!r} is declared after the data that uses it")

        name, structure = declared.get("attr.name", id), [*words.KEY_STRUCTURE]
        if "attr.name" not in declared and "yfiles.type" in declared:
            name = words.YFILES + declared["yfiles.type"]
            structure.append("yfiles.type")

        # Neo4j gives a node's and an edge's key the same id.
        key = (name, _PARSERS[words.kind_of_key(declared)])
        if self._by_domain.setdefault(domain, {}).setdefault(id, key) != key:
            raise self.error(element, f"two different keys have the id {id!r}")
        self._by_id.setdefault(id, key)
        self._reading.layout.setdefault("keys", []).append([domain, name, declared])

        notes = self.xml_attributes(element, structure)
        for child in element:
            if self.name_of(child) == words.DEFAULT and words.DEFAULT not in notes:
                notes[words.DEFAULT] = self._value(child, key)
            else:
                self.add_child(notes, child, "key")
        if notes:
            self.key_notes.setdefault(domain, {}).setdefault(name, {}).update(notes)

    def fields(self, element: Any, domain: str, depth: int = 0) -> Fields:
        """Return an element's data and other children. Most of the reading time is spent here."""
        fields: Fields = {}
        keys = self._by_domain.get(domain) or self._by_id
        data_tag = self._data_tag
        if (text := element.text) and not text.isspace():
            self.add_text(fields, text)

        for child in element:
            try:
                (id,) = child.values()
                name, parse = keys[id]
                if child.tag == data_tag and name not in fields and not len(child):
                    fields[name] = parse(child.text or "")
                    if (text := child.tail) and not text.isspace():
                        self.add_text(fields, text)
                    continue
            except _NOT_OF_ITS_TYPE:
                pass
            self.add_child(fields, child, domain, depth)
        return fields

    def xml_attributes(self, element: Any, structure: Container[str] = ()) -> Fields:
        """Return an element's XML attributes as fields, except `structure` and parser hints."""
        return {
            words.ATTRIBUTE + name: text
            for name, text in element.items()
            if name not in structure and name != _SCHEMA_LOCATION and not name.startswith("parse.")
        }

    def add_child(self, fields: Fields, child: Any, domain: str, depth: int = 0) -> None:
        """Add any child, and the text after it, to its parent's fields."""
        if depth > words.MAX_ELEMENT_NESTING:
            raise self.error(child, f"elements are nested over {words.MAX_ELEMENT_NESTING} deep")

        tag = self.name_of(child)
        if tag == "data":
            self._add_data(fields, child, domain)
        elif tag == "desc" and not (len(child) or child.keys() or words.DESCRIPTION in fields):
            fields[words.DESCRIPTION] = child.text or ""
        elif tag == "desc":
            raise self.error(child, "an element may have one <desc>, of plain text")
        else:
            inner = self.xml_attributes(child) | self.fields(child, tag, depth + 1)
            self._part(fields, words.PREFIX + tag, [], child).append(inner)
        self.add_text(fields, child.tail)

    def add_text(self, fields: Fields, text: str | None) -> None:
        """Keep text that stands where GraphML expects none."""
        if text and not text.isspace():
            fields[words.TEXT] = f"{fields.get(words.TEXT, '')}{text.strip(BLANKS)}"
            if len(fields[words.TEXT]) > MAX_TEXT_CHARACTERS:
                raise self._file.error(
                    f"over {MAX_TEXT_CHARACTERS:,} characters of text stand outside any <data>"
                )

    def _add_data(self, fields: Fields, data: Any, domain: str) -> None:
        id = data.get("key")
        if id is None:
            raise self.error(data, "a <data> has no key")

        key = self._by_domain.get(domain, {}).get(id) or self._by_id.get(id)
        if key is None:
            self._undeclared.add(id)
            key = (id, str)

        name, value = key[0], self._value(data, key)
        if extra := self.xml_attributes(data, ("key",)):
            value = extra | {words.TEXT: value}

        if name in fields:
            repeated = self._part(fields, words.REPEATED, {}, data)
            self._part(repeated, name, [], data).append(value)
        else:
            fields[name] = value

    def _part(self, fields: Fields, name: str, empty: Any, element: Any) -> Any:
        part = fields.setdefault(name, empty)
        if type(part) is not type(empty):
            raise self.error(element, f"the name {name!r} is kept for GraphML's own structure")
        return part

    def _value(self, element: Any, key: _Key) -> Any:
        if len(element):
            try:
                return {words.XML: canonical_content(element)}
            except etree.LxmlError:
                cause = "the XML in this value has a namespace that is not an absolute URI"
                raise self.error(element, cause) from None

        (name, parse), text = key, element.text or ""
        try:
            return parse(text)
        except _NOT_OF_ITS_TYPE:
            if text.strip():
                self._reading.warn(
                    f"{self._file.name}: some values of {name!r} are not of the type that "
                    "its key declares, and are kept as text."
                )
            return text
