"""Edits that give a GraphML element other fields, and copies of earlier elements."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from stillframe._merge.values import same
from stillframe._records.record import Fields
from stillframe._sources.files.graphml import vocabulary as words
from stillframe._sources.files.graphml.document import GraphmlDocument, ParsedElement
from stillframe._sources.files.graphml.element_writer import ElementWriter
from stillframe._sources.files.graphml.key_editing import KeyChooser
from stillframe._sources.files.in_place.respelling import differing_names
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.siblings import BLANKS, NewItem
from stillframe._sources.files.syntax.source_text import edited
from stillframe._sources.files.syntax.xml_spans import XmlSpan
from stillframe._sources.files.syntax.xml_text import quote


@dataclass
class ChildChanges:
    """The children that an element loses and gains. `earlier` shows how it looked with none."""

    span: XmlSpan
    removed: set[int] = field(default_factory=set)
    inserted: dict[int, list[NewItem]] = field(default_factory=dict)
    earlier: XmlSpan | None = None


class _KeyedWriter(ElementWriter):
    """Writes values under the keys that the document has."""

    def __init__(self, keys: KeyChooser) -> None:
        super().__init__({}, {})
        self._chooser = keys

    def key(self, domain: str, name: str, kind: str, *, exact: bool = False) -> dict[str, str]:
        return {"id": self._chooser.for_value(domain, name, kind.replace("bare markup", "string"))}


class ElementEditor:
    """Gathers edits of one text, whose elements stand in `document` or are about to."""

    def __init__(self, document: GraphmlDocument, keys: KeyChooser) -> None:
        self._document = document
        self._keys = keys
        self._writer = _KeyedWriter(keys)
        self._edits: list[TextEdit] = []
        self._children: dict[int, ChildChanges] = {}

    def edits(self) -> list[TextEdit]:
        return [
            *self._edits,
            *(it for each in self._children.values() for it in self._child_edits(each)),
        ]

    def add(self, edit: TextEdit) -> None:
        self._edits.append(edit)

    def children_of(self, span: XmlSpan) -> ChildChanges:
        return self._children.setdefault(span.start, ChildChanges(span))

    def change(self, element: ParsedElement, wanted: Fields, earlier: ParsedElement | None) -> None:
        """Give an element the wanted fields, as `earlier` spells them wherever it has them."""
        differing = set(differing_names(element.fields, wanted))
        for name in {**(earlier.fields if earlier else {}), **wanted, **element.fields}:
            if name not in differing:
                continue

            has_value = (
                earlier and name in earlier.fields and same(earlier.fields[name], wanted.get(name))
            )
            source = earlier if has_value else None
            if (
                name.startswith(words.ATTRIBUTE)
                and name not in element.children
                and type(wanted.get(name, "")) is str
            ):
                self._change_attribute(element, name, wanted.get(name), source)
            elif name == words.NESTED and element.nested and type(wanted.get(name)) is dict:
                kept = {
                    it: element.nested.fields[it]
                    for it in element.nested.fields.keys() - element.fields[name].keys()
                }
                self.change(element.nested, kept | wanted[name], earlier and earlier.nested)
            elif name in (words.NESTED, words.TEXT):
                raise CannotSplice(f"the {name} of a <{element.domain}> cannot be edited in place")
            else:
                self._change_children(element, name, wanted, source)
                self.children_of(element.span).earlier = earlier.span if earlier else None

    def copy(
        self, span: XmlSpan, source: GraphmlDocument, domain: str, indentation: bytes
    ) -> bytes:
        """Return an element of `source`, with this document's keys, prefixes and indentation.

        `domain` is the tag of the element that it stands in.
        """
        is_like = self._document.is_formatted_like(source)
        text = self._copied(span, source, domain, None if is_like else indentation)
        declared = XmlSpan(text, 0)
        missing = [
            declared.set_attribute(name, uri)
            for name, uri in source.namespaces.items()
            if self._document.namespaces.get(name) != uri
            and name not in declared.attributes
            and name.removeprefix("xmlns:").encode() + b":" in text
        ]
        return edited(text, missing)

    def inner_indentation(self, span: XmlSpan) -> bytes:
        """Return the line ending and blanks that go before a child of an element."""
        if len(span.siblings):
            return span.child(-1).indentation
        indent = self._document.indent
        return b"" if indent is None or not span.indentation else span.indentation + indent

    def _change_attribute(
        self, element: ParsedElement, name: str, value: str | None, source: ParsedElement | None
    ) -> None:
        name = name.removeprefix(words.ATTRIBUTE)
        if name.startswith("{"):
            raise CannotSplice(f"the XML attribute {name} cannot be edited in place")
        if value is None:
            self.add(element.span.remove_attribute(name))
            return

        names = list(source.span.attributes) if source else [name]
        before = (
            it for it in reversed(names[: names.index(name)]) if it in element.span.attributes
        )
        text = source.span.attribute_text(name) if source else None
        text = quote(value)[1:-1].encode() if text is None else text
        self.add(element.span.set_attribute(name, text, after=next(before, None)))

    def _change_children(
        self, element: ParsedElement, name: str, wanted: Fields, source: ParsedElement | None
    ) -> None:
        present, changes = element.children.get(name, []), self.children_of(element.span)
        items = list(self._new_children(element, name, wanted, source)) if name in wanted else []
        if len(present) == len(items):
            for index, item in zip(present, items, strict=True):
                self._replace(element.span.child(index), XmlSpan(item.text, 0))
            return

        changes.removed.update(present)
        if items:
            gap = present[0] if present else _gap_for(element, name, source)
            changes.inserted.setdefault(gap, []).extend(items)

    def _new_children(
        self, element: ParsedElement, name: str, wanted: Fields, source: ParsedElement | None
    ) -> Iterator[NewItem]:
        if source:
            is_like = self._document.is_formatted_like(source.document)
            indentation = self.inner_indentation(element.span)
            for index in source.children[name]:
                text = self.copy(
                    source.span.child(index), source.document, element.domain, indentation
                )
                yield NewItem(text, source.span.siblings.gaps_around(index) if is_like else None)
            return

        markup = self._writer.children(wanted, element.domain, name).encode()
        for child in XmlSpan(b"<fields>%b</fields>" % markup, 0).children:
            yield NewItem(self._renamed(child, "", child.start_tag, child.content))

    def _replace(self, present: XmlSpan, new: XmlSpan) -> None:
        """Replace a child. Of a plain <data>, only the key and the content change."""
        spans = present, new
        if all(list(it.attributes) == ["key"] and not it.is_self_closing for it in spans):
            if (key := new.attribute_text("key") or b"") != present.attribute_text("key"):
                self.add(present.set_attribute("key", key))
            self.add(present.set_content(new.content))
        else:
            self.add(TextEdit(present.start, present.end, new.text))

    def _copied(
        self, span: XmlSpan, source: GraphmlDocument, domain: str | None, indentation: bytes | None
    ) -> bytes:
        """Return the text of an earlier element and its children, fitted to this document.

        `domain` is None inside a value. With no `indentation`, the blanks stay as they are.
        """
        start_tag = span.start_tag
        if domain is not None and span.local_name == "data":
            id = (span.attribute_text("key") or b"").decode()
            key = source.key(id, domain)
            if key and (now := self._keys.for_earlier(key, source, domain)) != id:
                edit = span.set_attribute("key", quote(now)[1:-1].encode())
                start_tag = edited(span.data, [edit], span.start, span.content_start)

        is_value = domain is None or span.local_name in ("data", "default")
        content = span.content
        if b"<" in content and not (is_value and indentation is None):
            gaps = [span.siblings.gap(index) for index in range(len(span.siblings) + 1)]
            is_text = (
                b"".join(gaps).strip(BLANKS) or span.attribute_text("xml:space") == b"preserve"
            )
            inner = None if is_text else indentation
            if inner is not None and len(gaps) > 1:
                indent = self._document.indent
                outer = b"" if indent is None else inner
                inner = outer and outer + (indent or b"")
                gaps = [*[inner] * (len(gaps) - 1), outer]
            own = None if is_value else span.local_name
            children = [self._copied(child, source, own, inner) for child in span.children]
            content = b"".join(gap + text for gap, text in zip(gaps, [*children, b""], strict=True))
        return self._renamed(span, None if domain is None else source.prefix, start_tag, content)

    def _renamed(
        self, span: XmlSpan, prefix: str | None, start_tag: bytes, content: bytes
    ) -> bytes:
        """Return an element whose tags have this document's prefix, if they had `prefix`."""
        end_tag = span.data[span.content_end : span.end]
        if prefix is None or span.name != prefix + span.local_name:
            return start_tag + content + end_tag

        old, new = span.name.encode(), (self._document.prefix + span.local_name).encode()
        return start_tag.replace(old, new, 1) + content + end_tag.replace(old, new, 1)

    def _child_edits(self, changes: ChildChanges) -> list[TextEdit]:
        span, siblings, inserted = changes.span, changes.span.siblings, changes.inserted
        is_emptied = len(changes.removed) == len(siblings) > 0 and not inserted
        if is_emptied and changes.earlier and not len(changes.earlier.siblings):
            gaps = (siblings.gap(index) for index in range(len(siblings) + 1))
            if not b"".join(gaps).strip(BLANKS):
                return [span.emptied_like(changes.earlier)]

        if len(siblings) or not inserted or span.content.strip(BLANKS):
            return list(siblings.edits(changes.removed, inserted))

        items, inner = inserted[0], self.inner_indentation(span)
        first, last = items[0].gaps, items[-1].gaps
        if (
            first
            and last
            and first.is_first
            and last.is_last
            and not (first.before + last.after).strip(BLANKS)
        ):
            inner, outer = first.before, last.after
        else:
            outer = inner and span.indentation
        return [span.set_content(b"".join(inner + item.text for item in items) + outer)]


def _gap_for(element: ParsedElement, name: str, source: ParsedElement | None) -> int:
    """Return the gap for the children of a new field: after the field that they followed."""
    own = [index for indexes in element.children.values() for index in indexes]
    keys = element.document.keys if element.domain == "graphml" else []
    first = keys[-1].position + 1 if keys else 0
    if source is None:
        return first if name == words.DESCRIPTION else max(own, default=first - 1) + 1

    names = {index: each for each, indexes in source.children.items() for index in indexes}
    for index in range(source.children[name][0] - 1, -1, -1):
        if index not in names:
            return (
                first
                if source.span.child(index).local_name == "key"
                else len(element.span.siblings)
            )
        if names[index] in element.children:
            return element.children[names[index]][-1] + 1
    return 0
