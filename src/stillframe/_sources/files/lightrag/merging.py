"""What ties LightRAG's records together in a merge.

A document is cut into chunks. Each chunk adds its share to some entities and relations. Vectors and
cached answers are made from all of those, and follow them.
"""

from collections.abc import Collection
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.context import MergeContext
from stillframe._merge.decisions import KEEP
from stillframe._merge.embeddings import ValueSides
from stillframe._merge.groups import ends_of
from stillframe._merge.lineages import States
from stillframe._merge.record_merge import merge_record
from stillframe._merge.values import same
from stillframe._records.changes import collections_of
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields, RecordChange
from stillframe._sources.files.interface import ADDITIONS_NOTE
from stillframe._sources.files.lightrag import stores
from stillframe._sources.files.lightrag.cache import forget_answers
from stillframe._sources.files.lightrag.embedding import follow_with_vectors
from stillframe._sources.files.lightrag.shares import (
    SOURCES,
    SharedRecord,
    merged_parts,
    names_of,
    share_of,
)
from stillframe._sources.files.lightrag.stores import CHUNKS, DOCUMENTS, STATUS
from stillframe._sources.files.lightrag.workspace import (
    PendingWorkspace,
    field_of,
    parts_of,
    with_fields,
)

_CHUNK_LISTS = {ENTITIES: stores.ENTITY_CHUNKS, RELATIONSHIPS: stores.RELATION_CHUNKS}
_CHUNK_IDS, _OWNER = "chunk_ids", "full_doc_id"
# These say when and how a record was last written, so two values of one are no conflict.
_BOOKKEEPING = frozenset(
    {"created_at", "updated_at", "create_time", "update_time", "track_id", "metadata", "truncate"}
)
_ALONE = "Documents that return without their chunks and entities, which were not chosen"


def linked_records(context: MergeContext, states: States) -> "LightragRecords | None":
    has_stores = stores.STORES.name in states.ours.extras.layout.get(ADDITIONS_NOTE, ())
    return LightragRecords(context, states) if has_stores else None


class LightragRecords:
    """The `LinkedRecords` of one step of a merge."""

    def __init__(self, context: MergeContext, states: States) -> None:
        self._context = context
        self._states = states
        self._workspaces = {
            prefix: PendingWorkspace(context, states, prefix)
            for prefix in stores.prefixes(collections_of(*states))
        }

    def merge(self, collection: str, key: str, base: Any, ours: Any, theirs: Any) -> Any:
        prefix, own = stores.split(collection)
        workspace, values = self._workspaces[prefix], (base, ours, theirs)
        if own in stores.VECTOR_FILES:
            return ours
        if own == stores.CACHE:
            return ABSENT if theirs is ABSENT else ours
        if own in _CHUNK_LISTS.values():
            return _merged_chunk_list(workspace, *values) or ABSENT
        if own not in (*_CHUNK_LISTS, *stores.KEY_VALUE_FILES):
            return None

        if own in _CHUNK_LISTS and parts_of(base, SOURCES) != parts_of(theirs, SOURCES):
            shared = SharedRecord(workspace, own, key, *values)
            if shared.sources:
                return _merged_shares(workspace, own, key, shared, *values)
            if ours is ABSENT:
                return ABSENT

        is_taken_over = own == CHUNKS and field_of(base, _OWNER) != field_of(ours, _OWNER)
        if is_taken_over or same(_essence(ours), _essence(theirs)):
            return ours
        if same(_essence(base), _essence(ours)):
            return theirs
        return None if ABSENT in values else _merged_rest(workspace, own, key, {}, *values)

    def follow(self, changes: list[RecordChange]) -> list[RecordChange]:
        base, ours, _ = self._states
        if base.holding.state == ours.holding.state and not self._context.selection:
            return changes

        repeats = []
        for change in changes:
            collection, key = change.record[:2]
            prefix, own = stores.split(collection)
            if self._workspaces[prefix].changes.setdefault((own, key), change) is not change:
                repeats.append(change)

        workspaces = self._workspaces.values()
        for workspace in workspaces:
            _follow_documents(workspace)
            gone = {it for it in workspace.concerned(CHUNKS) if not workspace.get(CHUNKS, it)}
            emptied = _take_out_shares(workspace, gone)
            _keep_ends(workspace, workspace.removed(ENTITIES) if workspace.prefix else emptied)
            _follow_with_chunk_lists(workspace, gone)
            forget_answers(workspace, gone)
        follow_with_vectors(self._context, workspaces)
        return [*repeats, *(it for workspace in workspaces for it in workspace.changes.values())]


def _essence(value: Any) -> Any:
    if value is ABSENT:
        return value
    properties = value.get("properties", {})
    return value | {"properties": {it: properties[it] for it in properties.keys() - _BOOKKEEPING}}


def _merged_shares(
    workspace: PendingWorkspace, collection: str, key: str, shared: SharedRecord, *values: Any
) -> Any:
    merged = _merged_rest(workspace, collection, key, shared.properties(), *values)
    if collection == ENTITIES and merged is not ABSENT and (type := shared.entity_type()):
        return merged | {"type": type}
    return merged


def _merged_rest(
    workspace: PendingWorkspace, collection: str, key: str, settled: Fields, *values: Any
) -> Any:
    """Return a record with the `settled` properties, and the others merged in the usual way."""
    base, ours, theirs = values
    if ABSENT in values:
        return with_fields(theirs if ours is ABSENT else ours, settled)

    if settled and "type" in ours:
        base, theirs = (it | {"type": ours["type"]} for it in (base, theirs))
    for name in _BOOKKEEPING & ours["properties"].keys():
        if field_of(base, name) != field_of(ours, name):
            settled = settled | {name: field_of(ours, name)}
    base, ours, theirs = (with_fields(it, settled) for it in (base, ours, theirs))
    sides = ValueSides(base, ours, theirs, theirs)
    return merge_record(workspace.context, workspace.prefix + collection, key, sides)


def _merged_chunk_list(workspace: PendingWorkspace, *values: Any) -> Fields | None:
    base, ours, theirs = (parts_of(it, _CHUNK_IDS) for it in values)
    chunks = merged_parts(base, ours, theirs, workspace.is_taken_over)
    return _with_chunks(values[1] if ours else values[2], chunks)


def _with_chunks(value: Any, chunks: list[str]) -> Fields | None:
    return with_fields(value, {_CHUNK_IDS: chunks, "count": len(chunks)}) if chunks else None


def _follow_documents(workspace: PendingWorkspace) -> None:
    """Remove the status, the lists and the chunks of each document that goes."""
    gone = workspace.removed(DOCUMENTS)
    for key in gone:
        for collection in (STATUS, stores.ENTITIES_OF_DOCUMENT, stores.RELATIONS_OF_DOCUMENT):
            workspace.set(collection, key, None)

    ids = set(map(id_of, gone))
    for key in workspace.changed_by_either(CHUNKS) if ids else ():
        if field_of(workspace.get(CHUNKS, key), _OWNER) in ids:
            workspace.set(CHUNKS, key, None)
    for key in workspace.changed_by_either(STATUS) if ids else ():
        # A second attempt to insert a document leaves a status that points at the first.
        details = field_of(workspace.get(STATUS, key), "metadata")
        if type(details) is dict and details.get("original_doc_id") in ids:
            workspace.set(STATUS, key, None)

    for key in workspace.changed(DOCUMENTS) if not workspace.changed(CHUNKS) else ():
        if workspace.context.selection and not workspace.versions(DOCUMENTS, key)[1]:
            workspace.context.notes.add(_ALONE, key)


def _take_out_shares(workspace: PendingWorkspace, gone: Collection[str]) -> list[str]:
    """Take the shares of chunks that go out of the records that the merge did not reach.

    Those were not chosen, or have been renamed since. Return the entities that this removes.
    """
    emptied = []
    for collection in _CHUNK_LISTS if gone else ():
        merged = set(workspace.concerned(collection))
        for key in workspace.changed_by_either(collection):
            value = None if key in merged else workspace.get(collection, key)
            chunks = [it for it in parts_of(value, SOURCES) if it in gone]
            if not (value and chunks):
                continue

            values = (share_of(workspace, key, value, chunks), value, ABSENT)
            shared = SharedRecord(workspace, collection, key, *values)
            rest = shared.sources and _merged_shares(workspace, collection, key, shared, *values)
            workspace.set(collection, key, rest or None)
            if not rest and collection == ENTITIES:
                emptied.append(key)
    return emptied


def _keep_ends(workspace: PendingWorkspace, going: Collection[str]) -> None:
    """Let no relation lose an end. The merge itself sees to that only for its own entities."""
    _, ours, theirs = workspace.states
    going, returning = set(going), set(workspace.changed(RELATIONSHIPS) if workspace.prefix else ())
    for key in workspace.changed_by_either(RELATIONSHIPS) if going or returning else ():
        for end, name in enumerate(("source", "target")):
            value = workspace.get(RELATIONSHIPS, key)
            entity = ends_of(value)[end] if value else None
            if not entity or workspace.get(ENTITIES, entity):
                continue
            is_new = key in returning and not workspace.held(ours, RELATIONSHIPS, key)
            if not (is_new or entity in going):
                continue

            values = (ABSENT, ABSENT, value) if is_new else (ABSENT, value, ABSENT)
            collection = workspace.prefix + RELATIONSHIPS
            conflict = MergeConflict(collection, key, name, "would dangle", *values)
            if (workspace.context.referee.decide(conflict).choice == KEEP) == is_new:
                workspace.set(RELATIONSHIPS, key, None)
            else:
                side = theirs if is_new else ours
                workspace.set(ENTITIES, entity, workspace.held(side, ENTITIES, entity))


def _follow_with_chunk_lists(workspace: PendingWorkspace, gone: Collection[str]) -> None:
    for collection, lists in _CHUNK_LISTS.items():
        reached = set(workspace.concerned(lists))
        for key in workspace.changed(collection):
            old, new = (it and it.value for it in workspace.changes[collection, key])
            name = key_of(stores.SEPARATOR.join(names_of(key, new or old or {})))
            _, ours, theirs = workspace.versions(lists, name)
            if name not in reached and (ours or theirs):
                before, after = (parts_of(it, SOURCES) for it in (old, new))
                chunks = merged_parts(before, parts_of(ours, _CHUNK_IDS) or before, after)
                is_theirs = chunks == parts_of(theirs, _CHUNK_IDS)
                value = theirs if is_theirs else _with_chunks(ours or theirs, chunks)
                workspace.set(lists, name, value if new else None)

        for name in workspace.changed_by_either(lists) if gone else ():
            chunks = parts_of(value := workspace.get(lists, name), _CHUNK_IDS)
            if (staying := [it for it in chunks if it not in gone]) != chunks:
                workspace.set(lists, name, _with_chunks(value, staying))
