"""Keeping the rows of the vector stores in step with the texts that a merge leaves."""

from collections.abc import Iterable, Iterator
from hashlib import md5
from typing import Any, NamedTuple

from stillframe._merge.context import MergeContext
from stillframe._merge.new_vectors import (
    approximate_warning,
    embedded,
    nearness,
    require_dimensions,
)
from stillframe._merge.values import same
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Fields
from stillframe._sources.files.lightrag import stores
from stillframe._sources.files.lightrag.shares import DESCRIPTION, names_of
from stillframe._sources.files.lightrag.vectors import VECTOR, StoredVector, dimensions_of
from stillframe._sources.files.lightrag.workspace import PendingWorkspace, field_of, with_fields

_VECTORS = {
    stores.CHUNKS: stores.CHUNK_VECTORS,
    ENTITIES: stores.ENTITY_VECTORS,
    RELATIONSHIPS: stores.RELATIONSHIP_VECTORS,
}
# The properties that a row repeats from its record.
_REPEATED = ("source_id", "file_path", "full_doc_id")


class _StaleRow(NamedTuple):
    """A row whose vector was made from another text than `text`."""

    workspace: PendingWorkspace
    collection: str
    id: str
    row: Fields
    text: str
    name: str


def follow_with_vectors(context: MergeContext, workspaces: Iterable[PendingWorkspace]) -> None:
    stale = [
        row
        for workspace in workspaces
        for collection in _VECTORS
        for key in workspace.concerned(collection)
        for row in _follow(workspace, collection, key)
    ]
    if not stale or context.referee.undecided:
        return
    if context.embed is None:
        context.notes.say(approximate_warning([it.name for it in stale]))
        return

    for it, numbers in zip(stale, embedded(context.embed, [it.text for it in stale]), strict=True):
        require_dimensions(numbers, dimensions_of(field_of(it.row, VECTOR)), it.name, "LightRAG")
        vector = StoredVector.of(numbers)
        row = with_fields(it.row, {VECTOR: vector.fingerprint})
        it.workspace.set(it.collection, it.id, row, local_id=list(vector))


def _follow(workspace: PendingWorkspace, collection: str, key: str) -> Iterator[_StaleRow]:
    """Give a record the row of the side whose text is nearest, and yield it if they differ."""
    _, ours, theirs = versions = workspace.versions(collection, key)
    value, vectors = workspace.get(collection, key), _VECTORS[collection]
    known = value or next(filter(None, versions))
    ids = _row_ids(collection, key, known)
    if same(ours, theirs) and same(value, ours):
        return

    rows = [
        (record, id, row)
        for record, state in zip((ours, theirs), workspace.states[1:], strict=True)
        for id in ids
        if record and (row := workspace.held(state, vectors, id))
    ]
    for id in ids:
        workspace.set(vectors, id, None)
    if not (value and rows):
        return

    text = _text_of(collection, key, value)

    def rank(found: tuple[Fields, str, Fields]) -> tuple[Any, ...]:
        its_text = _text_of(collection, key, found[0])
        return same(found[0], value), its_text == text, nearness(its_text, text)

    record, id, row = max(rows, key=rank)
    is_stale = _text_of(collection, key, record) != text
    fields = {
        it: field_of(value, it) for it in _REPEATED if field_of(value, it) != field_of(record, it)
    }
    fields |= {"content": text} if is_stale else {}
    row = with_fields(row, {name: it for name, it in fields.items() if name in row["properties"]})
    workspace.set(vectors, id, row)
    if is_stale:
        name = workspace.prefix + " - ".join(names_of(key, value))
        yield _StaleRow(workspace, vectors, id, row, text, name)


def _row_ids(collection: str, key: str, value: Fields) -> list[str]:
    """Return the ids that a record's row may have. A relation's ends come in either order."""
    if collection == stores.CHUNKS:
        return [key]
    names, kind = names_of(key, value), "ent" if collection == ENTITIES else "rel"
    spellings = dict.fromkeys(("".join(names), "".join(reversed(names))))
    return [f"{kind}-{md5(it.encode(), usedforsecurity=False).hexdigest()}" for it in spellings]


def _text_of(collection: str, key: str, value: Fields) -> str:
    """Return the text that LightRAG embeds for a record."""
    if collection == stores.CHUNKS:
        return str(field_of(value, "content", ""))
    text = "\n".join([*names_of(key, value), str(field_of(value, DESCRIPTION, ""))])
    return text if collection == ENTITIES else f"{field_of(value, 'keywords', '')}\t{text}"
