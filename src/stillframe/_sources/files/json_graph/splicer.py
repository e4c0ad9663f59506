"""Splicing a JSON graph. Only the members and items that change are replaced."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._merge.groups import place_of
from stillframe._merge.values import same
from stillframe._records.keys import id_of
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange
from stillframe._sources.files.attributes import GRAPH, record_properties
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite, plan_changes
from stillframe._sources.files.in_place.respelling import differing_names, is_same_record
from stillframe._sources.files.in_place.versions import EarlierVersions
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.json_graph.document import (
    DOCUMENTS,
    TRIPLETS,
    has_triplet_index,
    triplet_of,
)
from stillframe._sources.files.json_graph.editing import JsonEntry, rewritten, with_id
from stillframe._sources.files.json_graph.items import Steps
from stillframe._sources.files.json_graph.parsed_files import WHOLE, GraphList, ParsedFile, PartName
from stillframe._sources.files.json_graph.text_changes import ContainerChanges, TextChanges
from stillframe._sources.files.json_graph.vocabulary import EDGES_ONLY
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.json_editing import JsonEditor, JsonStyle
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.text_output import to_json

_Plans = dict[GraphList, ListPlan[GraphList]]


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    return _JsonGraphSplicer(request).edits()


class _JsonGraphSplicer:
    def __init__(self, request: SpliceRequest) -> None:
        self._request = request
        self._files = {file.name: file for file in self._opened(request.files)}
        self._versions = EarlierVersions(request.earlier, self._opened)
        self._lists = [home for file in self._files.values() for home in file.lists.values()]
        self._changes = {name: TextChanges() for name in self._files}
        self._edge_ids = {it.record.local_id for home in self._lists for it in home.entries}
        self._brought: set[tuple[str, PartName]] = set()
        self._emptied: set[tuple[str, PartName]] = set()

    def _opened(self, sources: Sequence[InputFile]) -> list[ParsedFile]:
        is_one, options = len(self._request.files) == 1, self._request.options
        return [ParsedFile(it, "" if is_one else it.name, options) for it in sources]

    def edits(self) -> dict[str, list[TextEdit]]:
        request, of_items, of_documents = self._request, [], []
        for change in request.changes:
            collection = change.record.collection
            if collection in (GRAPH, DOCUMENTS):
                of_documents.append(change)
            elif collection != ENTITIES or EDGES_ONLY not in request.layout:
                of_items.append(change)

        plans = plan_changes(
            of_items,
            self._lists,
            ([it for file in v for it in file.lists.values()] for v in self._versions),
            self._home_of,
            request.former_ids,
        )
        _extend_to_copies(self._lists, plans)
        for home, plan in plans.items():
            self._change_list(home, plan)
        self._drop_emptied(plans)
        for change in of_documents:
            self._change_document(change)

        edits = {
            file.source.name: file.text.file_edits(self._changes[name].edits())
            for name, file in self._files.items()
        }
        return {name: made for name, made in edits.items() if made}

    def _home_of(self, record: Record, was_in: GraphList | None) -> GraphList | None:
        """Return the list for a new item, or None if the item returns with its whole document."""
        if was_in is None or was_in.file.name not in self._files:
            fitting = [it for it in self._lists if it.found.collection in (None, record.collection)]
            if not fitting:
                raise CannotSplice(f"the file has no list of {record.collection}")
            return fitting[-1]

        file, part, found = self._files[was_in.file.name], was_in.part, was_in.found
        if part not in file.parts:
            self._bring(was_in.file, part)
            return None
        if (part, found.steps) not in file.lists:
            file.add_list(part, replace(found, items=type(found.items)()), skipped=set())
        return file.lists[part, found.steps]

    def _container(self, file: ParsedFile, part: PartName, steps: Steps) -> ContainerChanges:
        if (span := file.span_at(part, steps)) is None:
            raise CannotSplice(f"{file.source.name} has another shape than it had")
        then = next((it for it in self._versions.first() or () if it.name == file.name), None)
        return self._changes[file.name].of(span, then.span_at(part, steps) if then else None)

    def _change_list(self, home: GraphList, plan: ListPlan[GraphList]) -> None:
        found, removed = home.found, set(plan.removed)
        new_items: dict[int, list[tuple[Any, Any, Rewrite[GraphList]]]] = defaultdict(list)
        for gap, rewrites in plan.inserted.items():
            new_items[gap] += [(*self._new_item(home, it), it) for it in rewrites]

        for index, rewrite in plan.changed.items():
            entry, earlier = home.entries[index], _earlier_entry(rewrite)
            item = rewritten(rewrite.new, entry, earlier)
            # A name such as `Ada_KNOWS_Bo` follows the type and the ends.
            if earlier and type(found.items) is dict and entry.record.key != rewrite.new.key:
                removed.add(index)
                new_items[index].append((earlier.place, item, rewrite))
            else:
                was = rewrite.earlier
                then = was.home.item_span(was.index) if was else None
                self._changes[home.file.name].set_value(home.item_span(index), item, then)

        added = [(name, item) for items in new_items.values() for name, item, _ in items]
        if home.span is None or (found.is_group and len(removed) == len(home) and not added):
            value = dict(added) if type(found.items) is dict else [item for _, item in added]
            holder = self._container(home.file, home.part, found.steps[:-1])
            holder.members[found.steps[-1]] = value or ABSENT
            return

        container = self._container(home.file, home.part, found.steps)
        container.removed |= {home.entries[index].position for index in removed}
        for gap, items in new_items.items():
            at = home.entries[gap].position if gap < len(home) else len(found.items)
            container.inserted.setdefault(at, []).extend(_spelled(home, *it) for it in items)
        if found.steps == ("relations",) and has_triplet_index(home.file.parts[home.part].value):
            self._follow_in_triplets(home, removed, [item for _, item in added])

    def _follow_in_triplets(self, home: GraphList, removed: set[int], added: list[Any]) -> None:
        """Keep LlamaIndex's `triplets`, by which it answers queries, in step with its relations."""
        listed = home.file.parts[home.part].value[TRIPLETS]
        new = dict.fromkeys(map(triplet_of, added))
        gone = {triplet_of(home.entries[index].item) for index in removed} - new.keys()
        had = set(map(tuple, listed)) - gone
        wanted = [it for it in listed if tuple(it) in had]
        wanted += [list(it) for it in new if it not in had]
        self._container(home.file, home.part, ()).members[TRIPLETS] = wanted

    def _new_item(self, home: GraphList, rewrite: Rewrite[GraphList]) -> tuple[Any, Any]:
        """Return an item's name and value. With no earlier text, it follows another of its kind."""
        new, earlier, ids = rewrite.new, _earlier_entry(rewrite), self._edge_ids
        alike = (it for it in reversed(home.entries) if it.record.collection == new.collection)
        is_named = type(home.found.items) is dict
        model = earlier or next(alike, None)
        if model is None or (is_named and not earlier and new.collection != ENTITIES):
            raise CannotSplice(f"nothing shows how to write {new.key!r:.200}")

        item, id = rewritten(new, model, None), model.record.local_id
        if is_named:
            return model.place if earlier else id_of(new.key), item
        if id is not None and id != new.local_id and id in ids:
            others = count(len(ids)) if type(id) is int else (f"{id}_{it}" for it in count(2))
            is_free = new.local_id is not None and new.local_id not in ids
            id = new.local_id if is_free else next(it for it in others if it not in ids)
            item = with_id(item, model, id)
        ids.add(id)
        return None, item

    def _drop_emptied(self, plans: _Plans) -> None:
        """Remove the documents that held nothing but what goes."""
        touched = {(home.file.name, home.part) for home, plan in plans.items() if plan.removed}
        for home in self._lists:
            plan = plans.get(home, ListPlan())
            if (
                plan.inserted
                or (len(plan.removed) < len(home) and home.found.collection != ENTITIES)
                or (len(plan.removed) < len(home) and not home.file.parts[home.part].remainder)
            ):
                touched.discard((home.file.name, home.part))
        self._emptied = {it for it in touched if it[1] != WHOLE}
        for name, part in self._emptied:
            if not self._files[name].parts[part].remainder:
                self._drop(self._files[name], part)

    def _drop(self, file: ParsedFile, name: PartName) -> None:
        part = file.parts[name]
        self._container(file, part.parent, part.steps).removed.add(part.position)

    def _bring(self, then: ParsedFile, name: PartName) -> None:
        """Put a document back, after the nearest one that stood before it and is still there."""
        file, part = self._files[then.name], then.parts[name]
        if (then.name, name) in self._brought:
            return
        self._brought.add((then.name, name))
        if part.parent not in file.parts:
            self._bring(then, part.parent)
            return

        before = (
            file.parts[other].position + 1
            for other, it in then.parts.items()
            if other != WHOLE and other in file.parts and it[2:4] == part[2:4]
            if it.position < part.position
        )
        array = then.span_at(part.parent, part.steps)
        assert array is not None
        item = NewItem(
            array.siblings.text(part.position), array.siblings.gaps_around(part.position)
        )
        container = self._container(file, part.parent, part.steps)
        container.inserted.setdefault(max(before, default=0), []).append(item)

    def _change_document(self, change: RecordChange) -> None:
        old, new = map(record_properties, change)
        collection, key_in_file = place_of(change.record)
        key = key_in_file if collection == DOCUMENTS else None
        for file in self._files.values() if old or key is None else ():
            parts = file.parts_with(key, old)
            for part in sorted(parts, key=lambda it: (file.name, it) not in self._emptied)[:1]:
                if new or key is None:
                    self._change_remainder(file, part, (), old, new)
                else:
                    self._emptied.discard((file.name, part))
                    self._drop(file, part)
                return

        for then in (it for v in self._versions for it in v if not old and it.name in self._files):
            for part in then.parts_with(key, new):
                if part not in self._files[then.name].parts:
                    self._bring(then, part)
                    return
        raise CannotSplice("the fields beside the nodes and edges were not found")

    def _change_remainder(
        self, file: ParsedFile, part: PartName, steps: Steps, old: Fields, new: Fields
    ) -> None:
        """Change a document's own fields. The lists among them, which neither side has, stay."""
        container = self._container(file, part, steps)
        for name in differing_names(old, new):
            before, after = old.get(name, {}), new.get(name, {})
            present = container.span.get(name)
            if present and not same(present.value, before):
                if not type(before) is type(after) is dict:
                    raise CannotSplice(f"{name!r:.80} holds both records and other values")
                self._change_remainder(file, part, (*steps, name), before, after)
            else:
                container.members[name] = new.get(name, ABSENT)


def _earlier_entry(rewrite: Rewrite[GraphList]) -> JsonEntry | None:
    return rewrite.earlier.home.entries[rewrite.earlier.index] if rewrite.earlier else None


def _spelled(home: GraphList, name: Any, item: Any, rewrite: Rewrite[GraphList]) -> NewItem:
    then, gaps, editor = None, None, JsonEditor()
    model = home.item_span(len(home) - 1) if len(home) else None
    if (earlier := rewrite.earlier) and earlier.home.span:
        then = earlier.home.item_span(earlier.index)
        if model:
            editor = JsonEditor.comparing(model, then, is_same_record=False)
        if home.span and home.span.siblings.mark == earlier.home.span.siblings.mark:
            gaps = earlier.home.span.siblings.gaps_around(
                earlier.home.entries[earlier.index].position
            )

    style = JsonStyle().inner(home.span if home.span and home.span.siblings.mark else None)
    text = editor.text(item, then, model, style)
    if type(home.found.items) is dict:
        colon = JsonStyle().inner(home.span if len(home) else then).colon
        text = to_json(str(name)).encode() + colon + text
    return NewItem(text, None if editor.is_reformatted else gaps)


def _extend_to_copies(lists: list[GraphList], plans: _Plans) -> None:
    """Change a node in each document that repeats it, since those are read as one."""
    changed: dict[str, list[tuple[Record, Rewrite[GraphList] | None]]] = defaultdict(list)
    for home, plan in plans.items():
        for index in (*plan.removed, *plan.changed) if home.part != WHOLE else ():
            old = home.entries[index].record
            changed[old.key].append((old, plan.changed.get(index)))

    for home in (it for it in lists if it.part != WHOLE and it.found.collection == ENTITIES):
        for index, entry in enumerate(home.entries):
            for old, rewrite in changed.get(entry.record.key, ()):
                if is_same_record(entry.record, old):
                    plan = plans.setdefault(home, ListPlan())
                    if rewrite:
                        plan.changed[index] = rewrite
                    else:
                        plan.removed[index] = Item(home, index, old)
