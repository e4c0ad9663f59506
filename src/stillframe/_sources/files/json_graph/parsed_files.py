"""One version of a JSON graph: its documents and lists, and where each is in the text."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from stillframe._merge.values import same
from stillframe._records.record import Fields
from stillframe._sources.files.in_place.record_lists import ReadList
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_graph.document import GraphDocument, ItemList, sequence_of
from stillframe._sources.files.json_graph.editing import JsonEntry
from stillframe._sources.files.json_graph.items import Steps
from stillframe._sources.files.json_graph.reader import as_document, top_values
from stillframe._sources.files.json_graph.vocabulary import Vocabulary
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.json_spans import JsonSpan, json_lines
from stillframe._sources.files.syntax.source_text import SourceText

# A document's key, and its number among those that share the key.
PartName = tuple[str | None, int]
WHOLE: PartName = (None, 0)


class Part(NamedTuple):
    """A document. It is item `position` of the array at `steps` from the document `parent`."""

    value: Fields
    remainder: Fields
    parent: PartName = WHOLE
    steps: Steps = ()
    position: int = 0


class GraphList(ReadList[JsonEntry]):
    def __init__(self, file: "ParsedFile", part: PartName, found: ItemList) -> None:
        super().__init__((file.name, part, found.steps))
        self.file = file
        self.part = part
        self.found = found

    @cached_property
    def span(self) -> JsonSpan | None:
        """The list's text, or None if it has yet to be added to the file."""
        return self.file.span_at(self.part, self.found.steps)

    def item_span(self, index: int) -> JsonSpan:
        assert self.span is not None
        at = self.entries[index].position
        return self.span.members[at].value if self.span.is_object else self.span.items[at]


class ParsedFile:
    """One version of one file, parsed whole. `name` is the same in every version."""

    def __init__(self, source: InputFile, name: str, options: Mapping[str, str]) -> None:
        self.source = source
        self.name = name
        self.text = SourceText(source.path, json.detect_encoding(source.head))
        self.parts: dict[PartName, Part] = {}
        self.lists: dict[tuple[PartName, Steps], GraphList] = {}
        self._reading = Reading(salvage=True)
        self._counts = Counter[str]()

        names, values = Vocabulary(options), list(top_values(source, self._reading))
        sequence = sequence_of([value for value, _ in values], names)
        documents = [as_document(*it, sequence, names, self._reading) for it in values]
        self._root = JsonSpan.at(self.text.data, self.text.start)
        if values and values[0][1] and (whole := documents[0]):
            self._add(WHOLE, whole, Part(whole.value, whole.remainder))
            return

        if not self._root.is_array or self.text.data[self._root.end :].strip():
            self._root = JsonSpan.of_lines(json_lines(self.text.data, self.text.start))
        if len(self._root.siblings) != len(values):
            raise CannotSplice(f"the lines of {source.name} cannot be told apart")
        self.parts[WHOLE] = Part({}, {})
        self.add_list(WHOLE, sequence, skipped={at for at, it in enumerate(documents) if it})
        for position, document in enumerate(documents):
            if document:
                self._add_part(document, WHOLE, (), position)

    def _add_part(self, document: GraphDocument, parent: PartName, steps: Steps, at: int) -> None:
        self._counts[key := document.key] += 1
        part = Part(document.value, document.remainder, parent, steps, at)
        self._add((key, self._counts[key]), document, part)

    def _add(self, name: PartName, document: GraphDocument, part: Part) -> None:
        self.parts[name] = part
        for found in document.lists:
            self.add_list(name, found, skipped=set())
        for steps, position, inner in document.parts:
            self._add_part(inner, name, steps, position)

    def add_list(self, part: PartName, found: ItemList, *, skipped: set[int]) -> None:
        home = self.lists[part, found.steps] = GraphList(self, part, found)
        for position, (place, item) in enumerate(found.places()):
            if position not in skipped:
                parsed = found.read(place, item, self._reading)
                home.entries.append(JsonEntry(position, place, item, parsed))

    def span_at(self, name: PartName, steps: Steps = ()) -> JsonSpan | None:
        """Return the value at some steps from a document, if the file has it."""
        if (part := self.parts.get(name)) is None:
            return None
        span: JsonSpan | None = self._root
        if name != WHOLE:
            array = self.span_at(part.parent, part.steps)
            span = array and array.items[part.position]
        for step in steps:
            span = span and span.get(step)
        return span

    def parts_with(self, key: str | None, remainder: Fields) -> list[PartName]:
        named = (name for name in self.parts if name[0] == key)
        return [name for name in named if same(self.parts[name].remainder, remainder)]
