"""Editing the files of a LightRAG folder in place."""

import json
import re
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, overload

from stillframe._diff.walk import ABSENT
from stillframe._records.keys import id_of
from stillframe._records.record import Fields, Record, RecordChange
from stillframe._sources.files.graphml import splice_graphml
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.lightrag import stores
from stillframe._sources.files.lightrag.vectors import FLOAT_BYTES, ID, VECTOR, StoredVector
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.json_editing import JsonEditor, JsonStyle
from stillframe._sources.files.syntax.json_spans import JsonSpan
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import SourceText

_STYLE = JsonStyle(b"", b", ", b": ", b"")
_match_plain_id = re.compile(rb'\{\s*"__id__"\s*:\s*"([^"\\]*)"').match
# The matrix is encoded in pieces of this many rows. A multiple of three needs no padding.
_ROWS_PER_EDIT = 768


class _VersionsOfFile(Sequence[Sequence[InputFile]]):
    """One file in each of some versions, or none where it is missing. They are copied on demand."""

    def __init__(self, versions: Sequence[Sequence[InputFile]], name: str) -> None:
        self._versions = versions
        self._name = name

    def __len__(self) -> int:
        return len(self._versions)

    @overload
    def __getitem__(self, index: int) -> Sequence[InputFile]: ...
    @overload
    def __getitem__(self, index: slice) -> "_VersionsOfFile": ...
    def __getitem__(self, index: int | slice) -> "Sequence[InputFile] | _VersionsOfFile":
        if isinstance(index, slice):
            return _VersionsOfFile(self._versions[index], self._name)
        return [it for it in self._versions[index] if it.name.removesuffix(".gz") == self._name]


def splice(request: SpliceRequest) -> dict[str, Sequence[TextEdit]]:
    by_file = defaultdict(list)
    for change in request.changes:
        by_file[stores.file_of(change.record.collection)].append(change)

    edits: dict[str, Sequence[TextEdit]] = {}
    for name, changes in by_file.items():
        files = _VersionsOfFile([request.files], name)[0]
        earlier = _VersionsOfFile(request.earlier, name)
        if files:
            edits |= _edits(replace(request, files=files, changes=changes, earlier=earlier))
        elif former := next(chain.from_iterable(earlier), None):
            edits[former.name] = [TextEdit(0, 0, former.path.read_bytes())]
        else:
            raise CannotSplice(f"no version has kept {name}")
    return edits


def _edits(request: SpliceRequest) -> Mapping[str, Sequence[TextEdit]]:
    """Return the edits for a request that is about one file."""
    file = request.files[0]
    prefix, collection = stores.split(file.name)[0], stores.collection_of(file.name)
    if collection is None:
        changes = [
            RecordChange(*(_in_graph(it, prefix) for it in both)) for both in request.changes
        ]
        layout = request.layout["workspaces"][prefix] if prefix else request.layout
        edits: Mapping[str, Sequence[TextEdit]] = splice_graphml(
            replace(request, changes=changes, layout=layout)
        )
        return edits
    if file.name in request.layout.get("unread", ()):
        raise CannotSplice(f"the layout of {file.name} is not known")

    wanted = {str(id_of(old.key)): new for old, new in request.changes if old}
    wanted |= {str(id_of(new.key)): new for _, new in request.changes if new}
    text, earlier = _text_of(file), map(_text_of, chain.from_iterable(request.earlier))
    if collection in stores.VECTOR_FILES:
        made = _vector_edits(_VectorFile(text), wanted, map(_VectorFile, earlier))
    else:
        made = _entry_edits(text, collection, wanted, earlier)
    return {file.name: text.file_edits(made)}


def _in_graph(record: Record | None, prefix: str) -> Record | None:
    return record and record._replace(collection=record.collection.removeprefix(prefix))


def _text_of(file: InputFile) -> SourceText:
    return SourceText(file.path, json.detect_encoding(file.head))


def _entry_edits(
    text: SourceText,
    collection: str,
    wanted: Mapping[str, Record | None],
    earlier: Iterator[SourceText],
) -> Iterator[TextEdit]:
    store, former = JsonSpan.at(text.data, text.start), next(earlier, None)
    former_store = JsonSpan.at(former.data, former.start) if former else None
    groups: dict[str | None, Fields] = defaultdict(dict, {None: {}})
    for key, record in wanted.items():
        group, name = stores.place_in_store(collection, key)
        groups[group][name] = record.value["properties"] if record else ABSENT

    for group in [it for it in groups if it and not store.get(it)]:
        groups[None][group] = groups.pop(group)
    for group, entries in groups.items():
        span, then = (it and it.get(group) if group else it for it in (store, former_store))
        assert span is not None
        yield from JsonEditor().member_edits(span, entries, then, _STYLE)


class _VectorFile:
    """Finds the rows of a file of nano-vectordb by their ids, and decodes their vectors."""

    def __init__(self, text: SourceText) -> None:
        self._data = data = text.data
        store = JsonSpan.at(data, text.start)
        store.list_members(depth=1)
        rows, matrix, dimensions = map(store.get, ("data", "matrix", "embedding_dim"))
        if not (rows and matrix and dimensions):
            raise CannotSplice("a vector file is not one of nano-vectordb")

        self.rows, self.matrix = rows, matrix
        self.row_bytes: int = dimensions.value * FLOAT_BYTES
        self.indexes: dict[str, int] = {}
        for index, start in enumerate(rows.siblings.starts):
            plain = _match_plain_id(data, start)
            self.indexes[plain[1].decode() if plain else self.row(index).value.get(ID)] = index

    def row(self, index: int) -> JsonSpan:
        return JsonSpan.among(self.rows.siblings, index)

    def numbers(self, index: int) -> bytes:
        group, skipped = divmod(index * self.row_bytes, 3)
        start = self.matrix.start + 1 + 4 * group
        end = start + 4 * -(-(skipped + self.row_bytes) // 3)
        return b64decode(self._data[start:end])[skipped : skipped + self.row_bytes]

    def find(self, id: str, fingerprint: str) -> tuple[JsonSpan, StoredVector] | None:
        """Return the row with an id and its vector, if that is the one with the fingerprint."""
        if (index := self.indexes.get(id)) is None:
            return None
        row = self.row(index)
        vector = StoredVector(self.numbers(index), row.value.get(VECTOR))
        return (row, vector) if vector.fingerprint == fingerprint else None


def _vector_edits(
    file: _VectorFile, wanted: Mapping[str, Record | None], earlier: Iterator[_VectorFile]
) -> Iterator[TextEdit]:
    staying = {id: record for id, record in wanted.items() if record}
    removed = {file.indexes[id] for id in wanted.keys() - staying.keys()}
    found = _vectors(staying, chain([file], earlier))
    count, editor = len(file.rows.siblings), JsonEditor()
    added: list[NewItem] = []
    numbers: dict[int, bytes] = {}

    for id, record in staying.items():
        former, vector = found[id]
        if len(vector.numbers) != file.row_bytes:
            raise CannotSplice("the vectors have another number of dimensions now")
        row: dict[str, Any] = {ID: id, **record.value["properties"], VECTOR: vector.copy}
        if vector.copy is None:
            del row[VECTOR]

        index = file.indexes.get(id, count + len(added))
        numbers[index] = vector.numbers
        if index < count:
            yield from editor.edits(file.row(index), row, former, _STYLE)
        else:
            added.append(NewItem(editor.text(row, former, None, _STYLE)))

    file.rows.siblings.usual_gap = _STYLE.separator
    yield from file.rows.siblings.edits(removed, {count: added} if added else None)

    # Only the part from the first changed row on is encoded again.
    first = min(removed | numbers.keys()) // 3 * 3
    indexes = (it for it in range(first, count + len(added)) if it not in removed)
    rows = (numbers.get(it) or file.numbers(it) for it in indexes)
    start, end = file.matrix.start + 1 + first * file.row_bytes // 3 * 4, file.matrix.end - 1
    yield TextEdit(start, end, b"")
    while piece := b"".join(islice(rows, _ROWS_PER_EDIT)):
        yield TextEdit(end, end, b64encode(piece))


def _vectors(
    records: Mapping[str, Record], files: Iterator[_VectorFile]
) -> dict[str, tuple[JsonSpan | None, StoredVector]]:
    """Return each record's vector, and a row that has it. A new vector is the record's local id."""
    missing = {id: it.value["properties"].get(VECTOR) for id, it in records.items()}
    found: dict[str, tuple[JsonSpan | None, StoredVector]] = {}
    for id, record in records.items():
        if record.local_id and (made := StoredVector(*record.local_id)).fingerprint == missing[id]:
            found[id] = None, made

    while missing := {id: it for id, it in missing.items() if id not in found}:
        if (file := next(files, None)) is None:
            raise CannotSplice("no version has kept a vector that is needed")
        found |= {id: row for id, it in missing.items() if (row := file.find(id, it))}
    return found
