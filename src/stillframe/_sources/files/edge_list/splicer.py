"""The splicer for edge lists. An edge is a line, and the nodes have no text of their own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import Any

from stillframe._merge.values import same
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Fields, Record
from stillframe._sources.files.attributes import AttributeReader, attributes_like
from stillframe._sources.files.edge_list import lines
from stillframe._sources.files.edge_list.line_editing import WrittenLine, attributes_text
from stillframe._sources.files.edge_list.reader import CONVENTION, EdgeListReader
from stillframe._sources.files.edge_list.writer import spelled_word
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.planning import (
    ListPlan,
    Rewrite,
    plan_changes,
)
from stillframe._sources.files.in_place.record_lists import Spellings, TextList
from stillframe._sources.files.in_place.respelling import (
    ItemFields,
    ends_like,
    is_same_record,
    respelled,
    with_returning,
)
from stillframe._sources.files.in_place.versions import open_files
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.delimited import STRIPPED_LINE, matching_lines
from stillframe._sources.files.syntax.siblings import NewItem, Siblings
from stillframe._sources.files.syntax.source_text import SourceText, as_one_edit, in_order
from stillframe._sources.files.text_input import encoding_of

_EDGE_LINE = rb"(?:\A|(?<=[\r\n])|(?<=\A\xef\xbb\xbf))[ \t]*+(?!%b)(%b)"
_COMMENT, _COMMENT_BUT_NO_HASHTAG = rb"[#%]", rb"[#%](?![^\s#%!])"
_ATTRIBUTES = "attributes"


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    present, earlier = open_files(request, _EdgeLines)
    changes = [it for it in request.changes if it.record.collection == RELATIONSHIPS]

    edits = {}
    for home, plan in plan_changes(changes, present, earlier).items():
        versions = earlier.first() or []
        then = next((it for it in versions if len(versions) == 1 or it.name == home.name), None)
        if found := home.text.file_edits(_LineEditor(home, plan, then, request).edits()):
            edits[home.file.name] = found
    return edits


class _EdgeLines(TextList):
    """The edges of one file. `header` is the line that names the columns, if there is one."""

    def __init__(self, file: InputFile, request: SpliceRequest) -> None:
        super().__init__(file.name)
        self.file = file
        self.text = SourceText(file.path, encoding_of(file, request.options))
        reading = Reading(options=request.options, earlier_layout=request.layout)
        self.reader = EdgeListReader(file, reading, is_alone=len(request.files) == 1)
        self.heading = heading = self.reader.heading
        self.header: re.Match[bytes] | None = None

        self._first_edge = self.text.start
        for line in re.compile(STRIPPED_LINE).finditer(self.text.data, self.text.start):
            columns = heading.columns
            with suppress(ValueError):
                if heading.is_edge(line[0].decode()):
                    break
            self.header = self.header if heading.columns is columns else line
            self._first_edge = line.end()

        # The first edge sets how many words a line may have.
        if len(self):
            self.record(0)

    def list_items(self) -> Siblings:
        comment = _COMMENT_BUT_NO_HASHTAG if self.reader.has_hashtags else _COMMENT
        pattern = _EDGE_LINE % (comment, STRIPPED_LINE)
        return matching_lines(self.text.data, pattern, self.text.start, first=self._first_edge)

    def record(self, index: int) -> Record | None:
        try:
            return self.reader.edge(self.siblings.text(index).decode())
        except ValueError:
            return None

    def fields(self, index: int) -> Fields:
        source, target, fields = self.reader.parts(self.siblings.text(index).decode())
        return {"source": source, "target": target, _ATTRIBUTES: fields}

    def line(self, index: int) -> WrittenLine:
        return WrittenLine(self.siblings.text(index).decode(), self.heading.separator)

    def words(self, index: int) -> dict[str, str]:
        """Return a line's words as they are written, by the names of their columns."""
        line = self.line(index)
        names = (
            lines.ENDS
            if line.attributes
            else self.reader.columns or lines.usual_columns(len(line.words))
        )
        return dict(zip(names, line.words, strict=False))

    def spellings(self, id: Any) -> Spellings:
        return list({id.encode(), id.replace('"', '""').encode()}) if type(id) is str else ()


class _LineEditor:
    """Makes the edits in one file. `earlier` is the same file in the likeliest earlier version."""

    def __init__(
        self,
        home: _EdgeLines,
        plan: ListPlan[_EdgeLines],
        earlier: _EdgeLines | None,
        request: SpliceRequest,
    ) -> None:
        self._home = home
        self._plan = plan
        self._layout = request.layout
        self._attributes = AttributeReader(CONVENTION, {})
        self._separator = (home if len(home) or earlier is None else earlier).heading.separator
        self._columns = home.reader.columns
        if earlier and home.header and earlier.header and "columns" not in request.options:
            self._columns = self._wanted_columns(earlier)

    def edits(self) -> list[TextEdit]:
        home, plan, siblings = self._home, self._plan, self._home.siblings
        inserted = {
            gap: [self._new_line(rewrite, gap) for rewrite in rewrites]
            for gap, rewrites in plan.inserted.items()
        }
        edits = list(siblings.edits(plan.removed, inserted))

        changes_columns = self._columns != home.reader.columns
        for index in range(len(home)) if changes_columns else plan.changed:
            rewrite = plan.changed.get(index)
            if rewrite is None and index not in plan.removed and (record := home.record(index)):
                rewrite = Rewrite(record, Item(home, index, record), None)
            if rewrite:
                text = self._text(rewrite, index - 1 if index else 1)
                edits.append(TextEdit(siblings.starts[index], siblings.ends[index], text))

        if changes_columns and home.header:
            edits.append(TextEdit(*home.header.span(), self._header(home.header[0].decode())))
            return as_one_edit(siblings.data, in_order(edits))
        return edits

    def _wanted_columns(self, earlier: _EdgeLines) -> list[str]:
        """Return the header's names. Dropped ones may return, and new ones go if emptied."""
        home, plan = self._home, self._plan
        now, then = home.reader.columns or [], earlier.reader.columns or []
        if set(now) == set(then):
            return now

        changed = plan.changed.keys() | plan.removed.keys()
        touched = {name for index in changed for name in home.fields(index)[_ATTRIBUTES]}
        used = {name for it in plan.rewrites() for name in self._fields(it)[_ATTRIBUTES]}
        for index in plan.untouched(home):
            if home.record(index):
                used |= home.fields(index)[_ATTRIBUTES].keys()

        staying = (it for it in now if it in then or it in used or it not in touched)
        return with_returning(staying, then, used)

    def _header(self, text: str) -> bytes:
        names = text.lstrip("#% \t")
        line = WrittenLine(names, self._separator)
        words = dict(zip(self._home.reader.columns or (), line.words, strict=False))
        wanted = [words.get(name, name) for name in self._columns or ()]
        return (text.removesuffix(names) + line.with_words(wanted, self._separator)).encode()

    def _new_line(self, rewrite: Rewrite[_EdgeLines], gap: int) -> NewItem:
        earlier, text = rewrite.earlier, self._text(rewrite, max(gap - 1, 0))
        if earlier and earlier.home.siblings.usual_gap == self._home.siblings.usual_gap:
            return NewItem(text, earlier.home.siblings.gaps_around(earlier.index))
        return NewItem(text)

    def _fields(self, rewrite: Rewrite[_EdgeLines]) -> Fields:
        def write(record: Record, model: Fields) -> Fields:
            source, target = ends_like(record.value, model.get("source"), model.get("target"), {})
            fields = attributes_like(CONVENTION, self._layout, record, model.get(_ATTRIBUTES, {}))
            return {"source": source, "target": target, _ATTRIBUTES: fields}

        def read(fields: Fields) -> Record:
            ends, directed = (fields["source"], fields["target"]), self._home.reader.is_directed
            return self._attributes.relationship(*ends, dict(fields[_ATTRIBUTES]), directed)

        def of(item: Item[_EdgeLines] | None) -> ItemFields | None:
            actual = item and item.home.fields(item.index)
            return ItemFields(actual, write(item.record, actual)) if item and actual else None

        return respelled(
            rewrite.new, of(rewrite.present), of(rewrite.earlier), write=write, read=read
        )

    def _text(self, rewrite: Rewrite[_EdgeLines], neighbour: int) -> bytes:
        """Return a line in columns or with a dict, whichever suits the record and the file."""
        now, then = (
            it.home.line(it.index) if it else None for it in (rewrite.present, rewrite.earlier)
        )
        beside = self._home.line(neighbour) if neighbour < len(self._home) else None
        line = now or then or WrittenLine("", self._separator)

        fields = self._fields(rewrite)
        words = self._words(fields, rewrite)
        attributes = attributes_text(
            fields[_ATTRIBUTES], *(it.attributes if it else "" for it in (now, then))
        )
        forms = [*self._in_columns(words), [words["source"], words["target"], attributes]]

        # The line's own form, its earlier one and its neighbour's each have a vote.
        votes = [bool(it.attributes) for it in (now, then, beside) if it]
        if rewrite.neighbours:
            ours, theirs = (bool(it.home.line(it.index).attributes) for it in rewrite.neighbours)
            votes = votes[:1] if ours == theirs else [ours]
        if 2 * sum(votes) + sum(votes[:1]) > len(votes):
            forms.reverse()

        reader = copy(self._home.reader)
        for form in forms:
            reader.start_again(self._columns, self._separator)
            text = line.with_words(form, self._separator)
            with suppress(ValueError):
                if is_same_record(reader.edge(text), rewrite.new):
                    return text.encode()
        raise CannotSplice(f"an edge list cannot hold {rewrite.new.key!r:.200}")

    def _words(self, fields: Fields, rewrite: Rewrite[_EdgeLines]) -> dict[str, str]:
        """Return each value as a word: the present one, else the earlier one, else a new one."""
        values = _flat(fields)
        words = {name: spelled_word(str(value), self._separator) for name, value in values.items()}
        for item in filter(None, (rewrite.earlier, rewrite.present)):
            own = _flat(item.home.fields(item.index))
            for name, word in item.home.words(item.index).items():
                fits = self._separator not in word or word.startswith('"')
                if fits and name in own and same(own[name], values.get(name)):
                    words[name] = word
        return words

    def _in_columns(self, words: dict[str, str]) -> Iterator[list[str]]:
        names = self._columns or lines.usual_columns(len(words))
        if words.keys() <= set(names):
            last = max(map(names.index, words))
            yield [words.get(name, "") for name in names[: last + 1]]


def _flat(fields: Fields) -> Fields:
    return {**fields[_ATTRIBUTES], "source": fields["source"], "target": fields["target"]}
