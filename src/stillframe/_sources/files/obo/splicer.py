"""The splicer for OBO. An item is a stanza or the header."""

import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite, plan_changes
from stillframe._sources.files.in_place.record_lists import TextList, ids_of
from stillframe._sources.files.in_place.versions import open_files
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.obo.stanza_editing import StanzaDraft, StanzaLine
from stillframe._sources.files.obo.stanzas import (
    Stanza,
    StanzaError,
    clause_of,
    has_content,
)
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.delimited import STRIPPED_LINE
from stillframe._sources.files.syntax.siblings import Gaps, NewItem, Siblings
from stillframe._sources.files.syntax.source_text import SourceText, newline_of
from stillframe._sources.files.text_input import encoding_of

_lines_in = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+").findall


class _Stanzas(TextList):
    """The items of a file. Each ends with its last clause, so later comments are in the gaps."""

    def __init__(self, file: InputFile, request: SpliceRequest) -> None:
        super().__init__(file.name)
        self.file = file
        self.text = SourceText(file.path, encoding_of(file, request.options))
        self.newline = newline_of(self.text.data).decode()

    def list_items(self) -> Siblings:
        data, starts, ends = self.text.data, list[int](), list[int]()
        for line in re.compile(STRIPPED_LINE).finditer(data, self.text.start):
            if has_content(line[0].decode()):
                if line[0].startswith(b"[") or not starts:
                    starts.append(line.start())
                    ends.append(line.end())
                ends[-1] = line.end()
        blank_line = 2 * self.newline.encode()
        return Siblings(data, self.text.start, len(data), starts, ends, usual_gap=blank_line)

    def stanza(self, index: int) -> Stanza | None:
        try:
            return Stanza(_lines_in(self.siblings.text(index).decode()))
        except StanzaError:
            return None

    def record(self, index: int) -> Record | None:
        stanza = self.stanza(index)
        return stanza.record() if stanza else None

    def lines(self, index: int) -> list[StanzaLine]:
        stanza = self.stanza(index)
        assert stanza is not None
        texts = _lines_in(self.siblings.text(index).decode() + self.newline)
        edges = (it and stanza.edge(it) for it in stanza.clauses)
        return [
            StanzaLine(text, clause_of(edge) if edge else clause, is_link=bool(edge))
            for text, clause, edge in zip(texts, stanza.clauses, edges, strict=True)
        ]

    @cached_property
    def by_id(self) -> dict[Any, list[int]]:
        indexes = defaultdict(list)
        for index in range(len(self)):
            if stanza := self.stanza(index):
                indexes[stanza.id].append(index)
        return indexes


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    return _StanzaEditor(request).edits()


class _StanzaEditor:
    def __init__(self, request: SpliceRequest) -> None:
        self._request = request
        self._present, self._versions = open_files(request, _Stanzas)
        self._edited: dict[tuple[_Stanzas, int], StanzaDraft] = {}
        self._new: dict[tuple[_Stanzas, int], list[tuple[StanzaDraft, Gaps | None]]] = defaultdict(
            list
        )
        self._new_by_id: dict[Any, list[StanzaDraft]] = defaultdict(list)

    def edits(self) -> dict[str, list[TextEdit]]:
        links, others = list[RecordChange](), list[RecordChange]()
        for change in self._request.changes:
            (links if change.record.collection == RELATIONSHIPS else others).append(change)

        plans = plan_changes(others, self._present, self._versions)
        self._plans = defaultdict(ListPlan, plans)
        for home, plan in plans.items():
            for index, rewrite in plan.changed.items():
                self._draft(home, index, rewrite).set_record(rewrite.new)
            for gap, rewrites in plan.inserted.items():
                for rewrite in rewrites:
                    self._add_stanza(home, gap, rewrite)

        for old in (it.old for it in links if it.old):
            drafts = self._drafts_of(old.value["source"], also_removed=True)
            if not any(draft.remove_link(clause_of(old)) for draft in drafts):
                raise CannotSplice(f"the text of {old.key!r:.200} was not found")
        for new in (it.new for it in links if it.new):
            self._add_link(new)

        edits = {home: self._file_edits(home) for home in self._present}
        return {home.file.name: home.text.file_edits(it) for home, it in edits.items() if it}

    def _draft(self, home: _Stanzas, index: int, rewrite: Rewrite[_Stanzas] | None) -> StanzaDraft:
        if (home, index) not in self._edited:
            stanza = home.stanza(index)
            earlier = self._earlier_lines(stanza.id if stanza else None, rewrite)
            self._edited[home, index] = StanzaDraft(home.lines(index), earlier, home.newline)
        return self._edited[home, index]

    def _earlier_lines(self, id: Any, rewrite: Rewrite[_Stanzas] | None) -> list[StanzaLine]:
        if rewrite and rewrite.earlier:
            return rewrite.earlier.home.lines(rewrite.earlier.index)
        homes = (home for version in self._versions for home in version)
        return next((home.lines(at) for home in homes for at in home.by_id.get(id, ())), [])

    def _add_stanza(self, home: _Stanzas, gap: int, rewrite: Rewrite[_Stanzas]) -> None:
        """Start from the earlier stanza, with its comments. Its links return one by one."""
        id = ids_of(rewrite.new)[0] if rewrite.new.collection == ENTITIES else None
        earlier = self._earlier_lines(id, rewrite)
        lines = [
            StanzaLine(it.text.rstrip("\r\n") + home.newline, it.clause)
            for it in earlier
            if not it.is_link
        ]
        draft = StanzaDraft(lines or [StanzaLine("")], earlier, home.newline)
        draft.set_record(rewrite.new)
        item = rewrite.earlier
        is_alike = item is not None and item.home.newline == home.newline
        gaps = item.home.siblings.gaps_around(item.index) if item and is_alike else None
        self._new[home, gap if id else 0].append((draft, gaps))
        self._new_by_id[id].append(draft)

    def _drafts_of(self, id: Any, *, also_removed: bool) -> list[StanzaDraft]:
        places = [(home, index) for home in self._present for index in home.by_id.get(id, ())]
        return self._new_by_id[id] + [
            self._draft(home, index, None)
            for home, index in places
            if also_removed or index not in self._plans[home].removed
        ]

    def _add_link(self, edge: Record) -> None:
        clause, drafts = clause_of(edge), self._drafts_of(edge.value["source"], also_removed=False)
        if not drafts:
            raise CannotSplice(f"no stanza is there to hold {edge.key!r:.200}")
        had_it = (it for it in drafts if any(line.clause == clause for line in it.earlier))
        next(had_it, drafts[0]).add_link(clause)

    def _file_edits(self, home: _Stanzas) -> list[TextEdit]:
        siblings, removed = home.siblings, self._plans[home].removed
        inserted = {
            gap: [NewItem(draft.text, gaps) for draft, gaps in drafts]
            for (its_home, gap), drafts in self._new.items()
            if its_home is home
        }
        return list(siblings.edits(removed, inserted)) + [
            TextEdit(siblings.starts[index], siblings.ends[index], draft.text)
            for (its_home, index), draft in self._edited.items()
            if its_home is home and index not in removed
        ]
