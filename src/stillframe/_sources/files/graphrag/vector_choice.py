"""Choosing the vector of each row that comes, or gets another text."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from stillframe._merge.new_vectors import embedded, nearness, require_dimensions
from stillframe._records.record import Fields
from stillframe._sources.files.graphrag import embeddings
from stillframe._sources.files.graphrag.embeddings import Embedding
from stillframe._sources.files.graphrag.lance import LanceTable, UnusableTable, VectorRow
from stillframe._sources.files.graphrag.row_changes import RowChange, TableChanges, TableVersion
from stillframe._sources.files.splicing import SpliceRequest

# A service's vectors for one text differ a little from call to call.
_MIN_COSINE_OF_ONE_MODEL = 0.98


class _Stored(NamedTuple):
    """A stored vector, and the text that it was made from.

    `text` is None if it is not known, or if the vector may be from another model.
    """

    text: str | None
    row: VectorRow


class VectorChoice:
    """The vectors that one table needs. `rows` has those to write, by id.

    `approximate` has the keys of the rows whose vector was made from another text, and `missing`
    those of the rows that get no vector.
    """

    def __init__(
        self,
        request: SpliceRequest,
        table: TableChanges,
        embedding: Embedding,
        store: LanceTable,
        name: str,
    ) -> None:
        self._request, self._table, self._embedding = request, table, embedding
        self._store, self._name = store, name
        self._earlier: dict[int, dict[str, list[_Stored]]] = {}
        self.rows: dict[str, VectorRow] = {}
        self.approximate: list[str] = []
        self.missing: list[str] = []

        changes = [
            (it, it.new) for it in embedding.changes(table.rows) if it.new and "id" in it.new
        ]
        self._ours = store.rows({str(new["id"]) for _, new in changes})
        self._present = self._by_key(table.present, store) if table.present else {}

        inexact: list[tuple[RowChange, str, str, VectorRow | None]] = []
        for change, new in changes:
            id, text = str(new["id"]), embedding.text_of(new)
            found = self._nearest(change, id, text)
            if found and found.text == text:
                self.rows[id] = VectorRow(found.row.vector, _with_text({}, text) | found.row.cells)
            else:
                inexact.append((change, id, text, found and found.row))
        self._make_up(inexact)

    def _make_up(self, inexact: list[tuple[RowChange, str, str, VectorRow | None]]) -> None:
        embed = self._request.embed
        made = embedded(embed, [text for _, _, text, _ in inexact]) if embed and inexact else []
        for place, (change, id, text, nearest) in enumerate(inexact):
            cells = _with_text(nearest.cells if nearest else {}, text)
            if made:
                require_dimensions(made[place], self._store.dimensions, change.key, "GraphRAG")
                self.rows[id] = VectorRow(self._store.as_stored(made[place]), cells)
            elif nearest:
                self.rows[id] = VectorRow(nearest.vector, cells)
                self.approximate.append(change.key)
            else:
                self.missing.append(change.key)

    def _nearest(self, change: RowChange, id: str, text: str) -> _Stored | None:
        seen = []
        for found in self._candidates(change, id):
            if found.text == text:
                return found
            seen.append(found)
        return max(seen, key=lambda it: nearness(it.text or "", text), default=None)

    def _candidates(self, change: RowChange, id: str) -> Iterator[_Stored]:
        for number, version in self._table.earlier_versions():
            if change.key in version.positions:
                if number not in self._earlier:
                    self._earlier[number] = self._of_earlier(number, version)
                # Of two rows with one key and one text, each has its own vector back.
                found = self._earlier[number].get(change.key, [])
                yield from sorted(found, key=lambda it: id not in it.row.cells.values())

        yield from self._present.get(change.key, ())
        if id in self._ours:
            text = self._embedding.text_of(change.old) if change.old else None
            yield _Stored(text, self._ours[id])

    def _of_earlier(self, number: int, version: TableVersion) -> dict[str, list[_Stored]]:
        """Return an earlier version's vectors. An upgrade of GraphRAG renames their table."""
        paths = self._request.earlier_subfolder(number)
        alike = [it for it in paths if it.name == self._name] or [
            it for it in paths if embeddings.named(it.name) == self._embedding
        ]
        for path in alike:
            with suppress(UnusableTable):
                if (store := LanceTable(path)).dimensions == self._store.dimensions:
                    found = self._by_key(version, store)
                    if self._is_same_model(found):
                        return found
                    return {key: [_Stored(None, it.row) for it in found[key]] for key in found}
        return {}

    def _by_key(self, version: TableVersion, store: LanceTable) -> dict[str, list[_Stored]]:
        rows = store.rows({str(row.get("id")) for row in version.kept.values()})
        found = defaultdict(list)
        for position, cells in version.kept.items():
            if row := rows.get(str(cells.get("id"))):
                found[version.keys[position]].append(_Stored(self._embedding.text_of(cells), row))
        return found

    def _is_same_model(self, earlier: dict[str, list[_Stored]]) -> bool:
        """Return whether texts that did not change have the vectors that they had."""
        pairs = [
            (now.row.vector, then.row.vector)
            for key in (self._table.present.sample if self._table.present else ())
            for now in self._present.get(key, ())
            for then in earlier.get(key, ())
            if now.text == then.text
        ]
        return not pairs or any(_are_alike(*pair) for pair in pairs)


def _are_alike(first: Any, second: Any) -> bool:
    lengths = math.sqrt(float(first @ first) * float(second @ second))
    return float(first @ second) >= _MIN_COSINE_OF_ONE_MODEL * lengths


def _with_text(cells: Fields, text: str) -> Fields:
    """Return a vector's other cells with a new text.

    Before 3.0, a row repeats its text, and has it once more as the title among its attributes.
    """
    attributes = {}
    with suppress(ValueError, TypeError):
        attributes = dict(json.loads(cells.get("attributes", "")))
    if attributes.get("title") == cells.get("text"):
        attributes["title"] = text
    return cells | {"text": text, "attributes": json.dumps(attributes)}
