"""The splicer for all formats that are JSON or JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from stillframe._records.record import ENTITIES, Fields, Record, RecordChange
from stillframe._sources.files.attributes import GRAPH
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.json_files import (
    NOTES,
    UNREADABLE,
    JsonList,
    JsonPlans,
    JsonRecordFile,
    MissingList,
)
from stillframe._sources.files.in_place.planning import (
    ListPlan,
    Rewrite,
    plan_changes,
    same_list_or_last,
)
from stillframe._sources.files.in_place.respelling import ItemFields, respelled
from stillframe._sources.files.in_place.versions import EarlierVersions, open_files
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._sources.files.syntax.json_editing import (
    JsonEditor,
    JsonStyle,
    is_reformatted,
    value_edits,
)
from stillframe._sources.files.syntax.json_spans import JsonSpan
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import edited


def splice_json(
    request: SpliceRequest, open_file: Callable[[InputFile, SpliceRequest], JsonRecordFile]
) -> dict[str, list[TextEdit]]:
    files, earlier = open_files(request, open_file)
    lists = [home for file in files for home in file.lists]

    def home_of(record: Record, was_in: JsonList | None) -> JsonList:
        fitting = [home for file in files for home in file.lists if home.may_hold(record)]
        if not fitting:
            return files[0].add_list(record.collection, was_in.file if was_in else None)
        return same_list_or_last(fitting, was_in)

    by_collection: dict[str, list[RecordChange]] = defaultdict(list)
    for change in request.changes:
        by_collection[change.record.collection].append(change)
    of_root = by_collection.pop(GRAPH, []) if files[0].root else []
    for name in files[0].derived_collections:
        by_collection.pop(name, None)

    plans = plan_changes(
        [change for changes in by_collection.values() for change in changes],
        lists,
        ([home for file in version for home in file.lists] for version in earlier),
        home_of,
        request.former_ids,
    )

    edits = {}
    for file in files:
        found = _file_edits(file, plans, of_root if file is files[0] else [], earlier)
        if made := file.text.file_edits(found):
            edits[file.source.name] = made
    return edits


def _file_edits(
    file: JsonRecordFile,
    plans: JsonPlans,
    of_root: Sequence[RecordChange],
    versions: EarlierVersions[list[JsonRecordFile]],
) -> Iterator[TextEdit]:
    def earlier_file() -> JsonRecordFile | None:
        files = versions.first() or []
        return next(
            (it for it in files if len(files) == 1 or it.source.name == file.source.name), None
        )

    wanted = file.prepare(plans, earlier_file)
    for home in file.lists:
        edits = _ListEditor(home, wanted).edits(plans.get(home, ListPlan()))
        yield from _as_new_member(home, edits) if isinstance(home, MissingList) else edits

    if file.root and (of_root or wanted is not file):
        earlier = then.root if (then := earlier_file()) else None
        members = wanted.root_members(of_root, earlier)
        editor = JsonEditor(is_reformatted=bool(earlier and is_reformatted(file.root, earlier)))
        yield from editor.member_edits(file.root, members, earlier, JsonStyle())


def _as_new_member(home: MissingList, edits: Iterable[TextEdit]) -> Iterator[TextEdit]:
    """Yield the edits that put a list into its file, as the last member of its holder."""
    assert home.span is not None
    text, holder = edited(home.span.data, edits, home.span.start, home.span.end), home.holder
    style = JsonStyle().inner(holder)
    holder.siblings.usual_gap = style.separator
    member = NewItem(json.dumps(home.member_name).encode() + style.colon + text)
    yield from holder.siblings.edits([], {len(holder.members): [member]})


class _ListEditor:
    """Makes the edits in one list. `wanted` is its file as it will be."""

    def __init__(self, home: JsonList, wanted: JsonRecordFile) -> None:
        self._home = home
        self._wanted = wanted
        outer = JsonStyle().inner(home.holder) if isinstance(home, MissingList) else home.file.style
        self._style = outer.inner(home.span) if home.span else JsonStyle()

    def edits(self, plan: ListPlan[JsonList]) -> Iterator[TextEdit]:
        home = self._home
        for index, rewrite in plan.changed.items():
            yield from self._item_edits(index, self._value(rewrite), rewrite)

        for rewrite in self._wanted.dependents(home):
            assert rewrite.present is not None
            index = rewrite.present.index
            if index not in plan.changed and index not in plan.removed:
                value = self._wanted.pack(home, home.fields(index), rewrite)
                yield from self._item_edits(index, value, rewrite)

        inserted = {
            gap: [self._new_item(rewrite, gap) for rewrite in rewrites]
            for gap, rewrites in plan.inserted.items()
        }
        if home.span and inserted:
            model = self._model(0, ENTITIES)
            is_inline = b"\n" not in self._style.separator and len(home) < 2
            home.siblings.usual_gap = (
                JsonStyle().inner(model).separator if is_inline and model else self._style.separator
            )
            if not len(home):
                texts = self._style.separator.join(item.text for item in inserted[0])
                text = self._style.opening + texts + self._style.closing
                yield TextEdit(home.siblings.start, home.siblings.end, text)
                return
        yield from home.siblings.edits(plan.removed, inserted)

    def _item_edits(self, index: int, value: Any, rewrite: Rewrite[JsonList]) -> Iterator[TextEdit]:
        return value_edits(self._home.item(index), value, _span_of(rewrite.earlier), self._style)

    def _value(self, rewrite: Rewrite[JsonList]) -> Any:
        home, wanted = self._home, self._wanted

        def item_fields(item: Item[JsonList] | None, file: JsonRecordFile) -> ItemFields | None:
            if item is None:
                return None
            actual = item.home.fields(item.index)
            return ItemFields(actual, file.write(home, item.record, actual))

        def read(fields: Fields) -> Record | None:
            try:
                return wanted.read(home, _copied(fields))
            except UNREADABLE:
                return None

        earlier = rewrite.earlier
        fields = respelled(
            rewrite.new,
            item_fields(rewrite.present, home.file),
            item_fields(earlier, earlier.home.file if earlier else wanted),
            write=lambda record, model: wanted.write(home, record, model),
            read=read,
        )
        return wanted.pack(home, dict(fields), rewrite)

    def _new_item(self, rewrite: Rewrite[JsonList], gap: int) -> NewItem:
        home, earlier = self._home, _span_of(rewrite.earlier)
        model, editor = self._model(gap, rewrite.new.collection), JsonEditor()
        if rewrite.neighbours:
            now, then = (item.home.item(item.index) for item in rewrite.neighbours)
            editor = JsonEditor.comparing(now, then, is_same_record=True)
        elif model and earlier:
            editor = JsonEditor.comparing(model, earlier, is_same_record=False)

        value = self._value(rewrite)
        text = editor.text(value, earlier, model, self._style)
        if home.span and home.span.is_object:
            text = json.dumps(str(value.get("id"))).encode() + self._style.colon + text

        if rewrite.earlier is None or editor.is_reformatted:
            return NewItem(text)
        ours, theirs = home.siblings, rewrite.earlier.home.siblings
        # Without commas the items are lines, and the usual gap is the file's line ending.
        is_alike = ours.mark == theirs.mark and (ours.mark or ours.usual_gap == theirs.usual_gap)
        return NewItem(text, theirs.gaps_around(rewrite.earlier.index) if is_alike else None)

    def _model(self, gap: int, collection: str) -> JsonSpan | None:
        """Return an item near a gap whose style a new one can follow, if possible of its kind."""
        home = self._home
        for index in (gap - 1, gap):
            record = home.record(index) if 0 <= index < len(home) else None
            if record and record.collection == collection:
                return home.item(index)
        return next((each.item(0) for each in (home, *home.file.lists) if len(each)), None)


def _span_of(item: Item[JsonList] | None) -> JsonSpan | None:
    return item.home.item(item.index) if item else None


def _copied(value: Any) -> Any:
    """Copy the objects in a value, without `NOTES`. Readers change those, but not arrays."""
    if type(value) is not dict:
        return value
    return {name: _copied(item) for name, item in value.items() if name != NOTES}
