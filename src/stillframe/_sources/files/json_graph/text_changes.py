"""Gathering what comes and goes in each array and object of a file, and making the edits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from stillframe._records.record import Fields
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.json_editing import JsonEditor, JsonStyle, value_edits
from stillframe._sources.files.syntax.json_spans import JsonSpan
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import outermost


@dataclass
class ContainerChanges:
    """What comes and goes in one array or object.

    `removed` and `inserted` go by position. `members` has an object's new values by name, and
    `ABSENT` for a member that goes.
    """

    span: JsonSpan
    earlier: JsonSpan | None = None
    removed: set[int] = field(default_factory=set)
    inserted: dict[int, list[NewItem]] = field(default_factory=dict)
    members: Fields = field(default_factory=dict)

    def edits(self) -> Iterator[TextEdit]:
        span = self.span
        if self.members:
            yield from JsonEditor().member_edits(span, self.members, self.earlier, JsonStyle())

        if self.inserted and span.siblings.mark:
            style = JsonStyle().inner(span if len(span.siblings) > 1 else self.earlier or span)
            span.siblings.usual_gap = style.separator
            if not len(span.siblings):
                texts = style.separator.join(item.text for item in self.inserted[0])
                yield TextEdit(span.start + 1, span.end - 1, style.opening + texts + style.closing)
                return
        yield from span.siblings.edits(self.removed, self.inserted)


class TextChanges:
    def __init__(self) -> None:
        self._containers: dict[tuple[int, int], ContainerChanges] = {}
        self._edits: list[TextEdit] = []

    def of(self, span: JsonSpan, earlier: JsonSpan | None = None) -> ContainerChanges:
        changes = self._containers.setdefault((span.start, span.end), ContainerChanges(span))
        changes.earlier = changes.earlier or earlier
        return changes

    def set_value(self, span: JsonSpan, value: Any, earlier: JsonSpan | None) -> None:
        self._edits += value_edits(span, value, earlier, JsonStyle())

    def edits(self) -> list[TextEdit]:
        return outermost(
            [*self._edits, *(e for it in self._containers.values() for e in it.edits())]
        )
