"""The fewest edits that give a JSON text another value, with new text in the style around it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from stillframe._diff.walk import ABSENT
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.json_spans import JsonSpan
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import edited
from stillframe._sources.files.text_output import to_json
from stillframe._values.encoding import encode


class JsonStyle(NamedTuple):
    """The blanks in an object or array: after its opening, between its parts, and at its end."""

    opening: bytes = b""
    separator: bytes = b","
    colon: bytes = b":"
    closing: bytes = b""

    def inner(self, span: JsonSpan | None = None) -> "JsonStyle":
        """Return the style of a value inside this one, as far as `span` does not show another."""
        style = self._replace(opening=b"", closing=b"")
        if b"\n" in self.opening:
            deeper = self.opening + self.opening.removeprefix(self.closing).lstrip(b"\r\n")
            style = JsonStyle(deeper, b"," + deeper, self.colon, self.opening)
        if span is None or not (span.is_object or span.is_array) or not len(span.siblings):
            return style

        siblings = span.siblings
        colon = span.members[0].colon if span.members else self.colon
        if len(siblings) > 1:
            separator = siblings.separator()
        elif b"\n" in siblings.gap(0):
            separator = b"," + siblings.gap(0)
        else:
            separator = b", " if colon.endswith(b" ") else b","
        return JsonStyle(siblings.gap(0), separator, colon, siblings.gap(len(siblings)))


@dataclass(frozen=True)
class JsonEditor:
    """Edits values, and takes what it can from their earlier text.

    Strings and numbers always keep their earlier spelling. Their blanks and the order of members
    are kept too, unless the file has been reformatted or reordered since.
    """

    is_reformatted: bool = False
    is_reordered: bool = False

    @classmethod
    def comparing(cls, now: JsonSpan, then: JsonSpan, *, is_same_record: bool) -> "JsonEditor":
        """Return the editor for a file in which `now` is like the earlier `then`."""
        is_reordered = _has_other_order(now.value, then.value) and (
            is_same_record or _is_sorted(now)
        )
        return cls(is_reformatted(now, then), is_reordered)

    def edits(
        self, span: JsonSpan, value: Any, earlier: JsonSpan | None, outer: JsonStyle
    ) -> Iterator[TextEdit]:
        """Yield the edits that give `span` this value. `outer` is the style of its container."""
        if encode(span.value) == encode(value):
            return

        if span.is_object and type(value) is dict and span.value and value:
            removed = dict.fromkeys(span.value.keys() - value.keys(), ABSENT)
            yield from self.member_edits(span, value | removed, earlier, outer)
        elif span.is_array and type(value) is list and span.value and value:
            yield from self._item_edits(span, value, earlier, outer)
        else:
            yield TextEdit(span.start, span.end, self.text(value, earlier, span, outer))

    def member_edits(
        self, span: JsonSpan, members: Mapping[str, Any], earlier: JsonSpan | None, outer: JsonStyle
    ) -> Iterator[TextEdit]:
        """Set some members of an object, and remove those that are `ABSENT`.

        The other members are not even parsed.
        """
        values = {name: value for name, value in members.items() if value is not ABSENT}
        removed = members.keys() - values.keys()
        style = outer.inner(span)
        indexes = {member.name: index for index, member in enumerate(span.members)}
        for name, value in values.items():
            if (present := span.get(name)) is not None:
                own = earlier and (earlier.get(name) or _renamed(earlier, value, indexes))
                yield from self.edits(present, value, own, style)

        gap, inserted = 0, dict[int, list[NewItem]]()
        is_sorted = self.is_reordered and _is_sorted(span)
        for index, member in enumerate(earlier.members if earlier and not is_sorted else ()):
            if member.name in indexes:
                gap = indexes[member.name] + 1
            elif earlier and member.name in values:
                text = self._member_text(member.name, values[member.name], earlier, None, style)
                gaps = None if self.is_reformatted else earlier.siblings.gaps_around(index)
                inserted.setdefault(gap, []).append(NewItem(text, gaps))

        places = {} if earlier else _places_by_order(values, indexes)
        for name in sorted(values) if is_sorted else values:
            if name not in indexes and (is_sorted or not (earlier and earlier.get(name))):
                gap = places.get(name, len(indexes))
                gap = sum(other < name for other in indexes) if is_sorted else gap
                text = self._member_text(name, values[name], earlier, None, style)
                inserted.setdefault(gap, []).append(NewItem(text))

        span.siblings.usual_gap = style.separator
        yield from span.siblings.edits([indexes[it] for it in removed if it in indexes], inserted)

    def text(
        self, value: Any, earlier: JsonSpan | None, model: JsonSpan | None, outer: JsonStyle
    ) -> bytes:
        """Return the text of a value. `model` is a present value whose style it should have."""
        is_container = type(value) in (dict, list) and bool(value)
        keeps_layout = not (self.is_reformatted or self.is_reordered)
        if earlier and (keeps_layout or not is_container):
            if encode(earlier.value) == encode(value):
                return earlier.text
            if is_container and type(earlier.value) is type(value) and earlier.value:
                edits = self.edits(earlier, value, None, outer)
                return edited(earlier.data, edits, earlier.start, earlier.end)
        if not is_container:
            return to_json(value).encode()

        if model and model.is_object != (type(value) is dict):
            model = None
        style = outer.inner(model if self.is_reformatted or not earlier else earlier)
        if type(value) is dict:
            names = self._ordered(list(value), model)
            parts = [self._member_text(it, value[it], earlier, model, style) for it in names]
        else:
            spellings = _items_by_value(earlier)
            first = model.items[0] if model and model.items else None
            parts = [self.text(it, spellings.get(encode(it)), first, style) for it in value]

        brackets = b"{%b}" if type(value) is dict else b"[%b]"
        return brackets % (style.opening + style.separator.join(parts) + style.closing)

    def _member_text(
        self,
        name: str,
        value: Any,
        earlier: JsonSpan | None,
        model: JsonSpan | None,
        style: JsonStyle,
    ) -> bytes:
        own = earlier and earlier.member(name)
        text = self.text(value, own.value if own else None, model and model.get(name), style)
        colon = own.colon if own and not self.is_reformatted else style.colon
        return (own.name_text if own else to_json(name).encode()) + colon + text

    def _ordered(self, names: list[str], model: JsonSpan | None) -> list[str]:
        if not self.is_reordered or model is None:
            return names
        if _is_sorted(model):
            return sorted(names)
        ranks = {member.name: rank for rank, member in enumerate(model.members)}
        return sorted(names, key=lambda name: ranks.get(name, len(ranks)))

    def _item_edits(
        self, span: JsonSpan, values: Sequence[Any], earlier: JsonSpan | None, outer: JsonStyle
    ) -> Iterator[TextEdit]:
        style, spellings = outer.inner(span), _items_by_value(earlier)
        numbers: dict[bytes, int] = {}
        present = [numbers.setdefault(encode(it), len(numbers)) for it in span.value]
        wanted = [numbers.setdefault(encode(it), len(numbers)) for it in values]

        removed, inserted = [], dict[int, list[NewItem]]()
        for step in Levenshtein.editops(present, wanted):
            operation, index, wanted_index = step.tag, step.src_pos, step.dest_pos
            if operation == "delete":
                removed.append(index)
                continue

            value = values[wanted_index]
            own = spellings.get(encode(value))
            if operation == "insert":
                text = self.text(value, own, span.items[0], style)
                inserted.setdefault(index, []).append(NewItem(text))
            else:
                if own is None and earlier and wanted_index < len(earlier.items):
                    own = earlier.items[wanted_index]
                yield from self.edits(span.items[index], value, own, style)

        span.siblings.usual_gap = style.separator
        yield from span.siblings.edits(removed, inserted)


def value_edits(
    span: JsonSpan, value: Any, earlier: JsonSpan | None, outer: JsonStyle
) -> Iterator[TextEdit]:
    """Yield the edits that give `span` a value. `earlier` is the same span in another version."""
    editor = JsonEditor.comparing(span, earlier, is_same_record=True) if earlier else JsonEditor()
    return editor.edits(span, value, earlier, outer)


def is_reformatted(now: JsonSpan, then: JsonSpan) -> bool:
    """Return whether two objects differ in their indentation, or in the blanks at their colons."""
    ours, theirs = (JsonStyle().inner(span)._replace(separator=b"") for span in (now, then))
    return ours != theirs


def _places_by_order(names: Collection[str], indexes: Mapping[str, int]) -> dict[str, int]:
    """Return the gap for each new member, if `names` has all present ones and in their order."""
    if [name for name in names if name in indexes] != list(indexes):
        return {}
    places, gap = {}, 0
    for name in names:
        if name in indexes:
            gap = indexes[name] + 1
        else:
            places[name] = gap
    return places


def _renamed(earlier: JsonSpan, value: Any, names: Collection[str]) -> JsonSpan | None:
    """Return an earlier member's text for a string, if that member's name is no longer used."""
    gone = (member.value for member in earlier.members if member.name not in names)
    texts = (span for span in gone if not (span.is_object or span.is_array))
    return (
        next((span for span in texts if span.value == value), None) if type(value) is str else None
    )


def _items_by_value(span: JsonSpan | None) -> dict[bytes, JsonSpan]:
    if span is None or not span.is_array:
        return {}
    return dict(zip(map(encode, span.value), span.items, strict=True))


def _is_sorted(span: JsonSpan) -> bool:
    names = [member.name for member in span.members]
    return names == sorted(names)


def _has_other_order(now: Any, then: Any) -> bool:
    """Return whether the members that two objects share are in another order, at any depth."""
    if not type(now) is type(then) is dict:
        return False
    shared = [name for name in now if name in then]
    if shared != [name for name in then if name in now]:
        return True
    return any(_has_other_order(now[name], then[name]) for name in shared)
