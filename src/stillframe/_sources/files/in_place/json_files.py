"""A JSON file as lists of records.

A format subclasses `JsonRecordFile`, to say which lists hold its records and how an item is read
and written.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._errors import StillframeError
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange
from stillframe._sources.files.attributes import DOCUMENT_ATTRIBUTES, record_properties
from stillframe._sources.files.in_place.planning import (
    ListPlan,
    Rewrite,
)
from stillframe._sources.files.in_place.record_lists import Spellings, TextList
from stillframe._sources.files.in_place.respelling import differing_names
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest
from stillframe._sources.files.syntax.json_editing import JsonStyle
from stillframe._sources.files.syntax.json_spans import JsonSpan, json_lines
from stillframe._sources.files.syntax.siblings import Siblings
from stillframe._sources.files.syntax.source_text import SourceText

JsonPlans = Mapping["JsonList", ListPlan["JsonList"]]

# A field in which `unpack` leaves notes for `pack`. It is neither read nor written.
NOTES = "\0notes"

_GRAPH_PARTS = (ENTITIES, RELATIONSHIPS)
UNREADABLE = (ValueError, LookupError, RecursionError, StillframeError)


class JsonList(TextList):
    """An array of items, an object whose values are items, or, with no `span`, the file's lines.

    `collection` is what the list is for, or None if it may hold any record.
    """

    def __init__(
        self, file: "JsonRecordFile", span: JsonSpan | None, collection: str | None = None
    ) -> None:
        super().__init__((file.source.name, collection))
        self.file = file
        self.span = span
        self.collection = collection

    def list_items(self) -> Siblings:
        text = self.file.text
        return self.span.siblings if self.span else json_lines(text.data, text.start)

    def item(self, index: int) -> JsonSpan:
        if self.span and self.span.is_object:
            member = self.span.members[index].value
            return JsonSpan(member.data, member.start, member.end)
        return JsonSpan.among(self.siblings, index)

    def fields(self, index: int) -> Fields:
        """Parse an item. The result is the caller's to change."""
        return self.file.unpack(self, index, self.item(index).value)

    def record(self, index: int) -> Record | None:
        try:
            fields = self.fields(index)
            fields.pop(NOTES, None)
            return self.file.read(self, fields)
        except UNREADABLE:
            return None

    def may_hold(self, record: Record) -> bool:
        return self.collection in (None, record.collection) or record.collection not in _GRAPH_PARTS

    def spellings(self, id: Any) -> Spellings:
        return self.file.spellings(self, id)


class MissingList(JsonList):
    """An empty array that is not yet a member of `holder`. Its edits apply to its own text."""

    def __init__(
        self, file: "JsonRecordFile", holder: JsonSpan, member_name: str, collection: str
    ) -> None:
        super().__init__(file, JsonSpan.at(b"[]", 0), collection)
        self.holder = holder
        self.member_name = member_name


class JsonRecordFile(ABC):
    """One version of one file. A subclass sets `lists`, and `root` if the file is an object."""

    # Collections whose records are not items, and that `prepare` deals with.
    derived_collections: tuple[str, ...] = ()

    def __init__(self, source: InputFile, request: SpliceRequest) -> None:
        self.source = source
        self.request = request
        self.text = SourceText(source.path, json.detect_encoding(source.head))
        self.first_value = JsonSpan.at(self.text.data, self.text.start)
        self.root: JsonSpan | None = None
        self.lists: list[JsonList] = []
        self._holder: tuple[JsonSpan, Mapping[str, str]] | None = None

    @abstractmethod
    def read(self, home: JsonList, fields: Fields) -> Record:
        """Return the record of an item. It may change `fields`."""

    @abstractmethod
    def write(self, home: JsonList, record: Record, model: Fields) -> Fields:
        """Return a record's fields, without its local id, under the names that `model` uses."""

    def unpack(self, home: JsonList, index: int, value: Any) -> Fields:
        """Return an item's fields, in a form that does not depend on its place in the file."""
        if type(value) is not dict:
            raise ValueError("an item is not an object")
        return value

    def pack(self, home: JsonList, fields: Fields, rewrite: Rewrite[JsonList]) -> Any:
        """Return the value to write: undo `unpack`, and give a new item its local id."""
        return fields

    def prepare(self, plans: JsonPlans, earlier: Callable[[], Any]) -> "JsonRecordFile":
        """Take note of the plans before anything is written. Return the file as it will be.

        `earlier` returns the likeliest earlier version of this file, if there is one.
        """
        return self

    def dependents(self, home: JsonList) -> Iterable[Rewrite[JsonList]]:
        """Return the items that must be packed again, since they refer to others that change."""
        return ()

    def root_members(self, changes: Sequence[RecordChange], earlier: JsonSpan | None) -> Fields:
        """Return the members of `root` that change. `ABSENT` is the value of one that goes."""
        members: Fields = {}
        for old, new in changes:
            if any(record and record.key != DOCUMENT_ATTRIBUTES for record in (old, new)):
                raise CannotSplice("the file has no place for the graph's attributes")
            before, after = record_properties(old), record_properties(new)
            members |= {name: after.get(name, ABSENT) for name in differing_names(before, after)}
        return members

    def spellings(self, home: JsonList, id: Any) -> Spellings:
        if type(id) not in (str, int):
            return ()
        texts = (json.dumps(id, ensure_ascii=False), json.dumps(id))
        return list(dict.fromkeys(text.encode() for text in texts))

    def list_lines(self) -> None:
        """Set `lists` for JSON Lines, which may have been gathered into one array."""
        self.lists = [JsonList(self, self.first_value if self.first_value.is_array else None)]

    def list_members(self, holder: JsonSpan, collections: Mapping[str, str]) -> None:
        """Add to `lists` those members of an object that `collections` names."""
        self._holder = holder, collections
        for member in holder.members:
            if member.name in collections and (member.value.is_array or member.value.is_object):
                self.lists.append(JsonList(self, member.value, collections[member.name]))

    def add_list(self, collection: str, earlier: "JsonRecordFile | None") -> JsonList:
        """Add a list that the file lacks, under the name that it had in an earlier version."""
        holder, collections = self._holder or (None, {})
        names = [name for name, its in collections.items() if its == collection]
        if holder is None or not names:
            raise CannotSplice(f"the file has no list of {collection}")

        then = earlier._holder[0] if earlier and earlier._holder else holder
        name = next((it for it in names if then.member(it)), names[0])
        self.lists.append(MissingList(self, holder, name, collection))
        return self.lists[-1]

    @cached_property
    def style(self) -> JsonStyle:
        """The style of the object that holds the lists."""
        return JsonStyle().inner(self.root)
