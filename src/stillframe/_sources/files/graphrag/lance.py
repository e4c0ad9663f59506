"""Reading and changing one LanceDB table. It is always a private copy, never the user's own."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from stillframe._errors import FeatureNotAvailable, import_extra
from stillframe._records.record import Fields

SUFFIX = ".lance"
_BATCH_ROWS = 1024


class UnusableTable(Exception):
    """LanceDB cannot open, read or change a table. The message says why."""


class VectorRow(NamedTuple):
    """A row of a LanceDB table: its vector as a NumPy array, and all of its other cells."""

    vector: Any
    cells: Fields


@contextmanager
def _explained() -> Iterator[None]:
    """LanceDB raises errors of many classes, and its own failures as `RuntimeError`."""
    try:
        yield
    except FeatureNotAvailable as error:
        raise UnusableTable("the package lancedb is not installed") from error
    except Exception as error:
        raise UnusableTable(f"{str(error).strip().rstrip('.'):.200}") from error


class LanceTable:
    """The folder `path`. GraphRAG's settings can rename the columns, so they go by their types."""

    def __init__(self, path: Path) -> None:
        with _explained():
            self._arrow = arrow = import_extra("pyarrow", extra="graphrag")
            database = import_extra("lancedb", extra="graphrag").connect(path.parent)
            self._table = database.open_table(path.name.removesuffix(SUFFIX))
            self._schema = schema = self._table.schema

        texts = [it.name for it in schema if str(it.type) in ("string", "large_string")]
        vectors = [it for it in schema if arrow.types.is_fixed_size_list(it.type)]
        if not (texts and vectors):
            raise UnusableTable("it has no column of ids, or none of vectors")
        self._id = "id" if "id" in texts else texts[0]
        vector = next((it for it in vectors if it.name == "vector"), vectors[0])
        self._vector: str = vector.name
        self.dimensions: int = vector.type.list_size

    def ids(self) -> set[str]:
        with _explained():
            return {id for it in self._batches([self._id]) for id in it[self._id].to_pylist()}

    def rows(self, ids: Collection[str]) -> dict[str, VectorRow]:
        found = {}
        with _explained():
            for batch in self._batches(self._schema.names) if ids else ():
                places = [at for at, id in enumerate(batch[self._id].to_pylist()) if id in ids]
                chosen = batch.take(self._arrow.array(places, self._arrow.int64()))
                others = chosen.select([it for it in self._schema.names if it != self._vector])
                for cells, vector in zip(others.to_pylist(), chosen[self._vector], strict=True):
                    if vector.is_valid:
                        found[cells[self._id]] = VectorRow(vector.values.to_numpy(), cells)
        return found

    def change(self, going: Collection[str], coming: dict[str, VectorRow]) -> None:
        """Delete the rows with some ids, and then add others."""
        with _explained():
            if going:
                listed = ", ".join("'" + id.replace("'", "''") + "'" for id in sorted(going))
                self._table.delete(f"`{self._id}` IN ({listed})")
            if coming:
                rows = [
                    row.cells | {self._id: id, self._vector: row.vector}
                    for id, row in coming.items()
                ]
                self._table.add(self._arrow.Table.from_pylist(rows, schema=self._schema))

    def as_stored(self, numbers: Sequence[float]) -> Any:
        """Return a vector with the precision of this table's."""
        kind = self._schema.field(self._vector).type.value_type
        return self._arrow.array(numbers).cast(kind).to_numpy()

    def _batches(self, columns: list[str]) -> Any:
        return self._table.search().select(columns).limit(None).to_batches(_BATCH_ROWS)
