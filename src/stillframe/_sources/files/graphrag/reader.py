"""Reading GraphRAG's tables as records. UUIDs that refer to other rows become those rows' keys."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from stillframe._records.record import Record
from stillframe._records.spill import SpillMap
from stillframe._sources.files.graphrag.parquet import open_table
from stillframe._sources.files.graphrag.rows import needed_columns, record_of, title_column
from stillframe._sources.files.graphrag.tables import VECTOR_STORE, by_collection, referred_by
from stillframe._sources.files.interface import InputFile, Reading


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    reading.keyed_by = "title"
    reading.layout["tables"] = {}
    tables = [file for file in files if not file.name.startswith(f"{VECTOR_STORE}/")]
    if len(tables) < len(files):
        reading.layout["has_vectors"] = True
    elif any(any(file.path.parent.glob(f"{VECTOR_STORE}/*/*")) for file in tables):
        reading.warn(
            f"The vector store in {VECTOR_STORE}/ is not captured. Name the folder to take it too."
        )

    with closing(SpillMap()) as keys:
        for collection, file in by_collection(tables).items():
            for record in _read_table(collection, file, keys, reading):
                if "id" in record.local_id:
                    keys[f"{collection} {record.local_id['id']}"] = record.key
                yield record


def _read_table(
    collection: str, file: InputFile, keys: SpillMap, reading: Reading
) -> Iterator[Record]:
    with open_table(file) as table:
        title = title_column(table.columns)
        for column in needed_columns(collection, title):
            if column not in table.columns:
                raise file.error(
                    f"GraphRAG's {collection} have a column {column!r}, "
                    f"and this table has {', '.join(table.columns) or 'none':.200}"
                )

        noted = {"file": file.name, "schema": table.schema, "columns": table.columns}
        reading.layout["tables"][collection] = noted
        references = {name: to for name in table.columns if (to := referred_by(collection, name))}

        for position, row in enumerate(table.rows()):
            for name in references.keys() & row.keys():
                row[name] = _with_keys(row[name], references[name], keys)
            yield record_of(collection, row, position, title=title)


def _with_keys(cell: Any, collection: str, keys: SpillMap) -> Any:
    """Replace UUIDs with keys. A list is sorted, because GraphRAG orders some by UUID."""
    if type(cell) is list:
        return sorted((_with_keys(item, collection, keys) for item in cell), key=str)

    key = keys.get(f"{collection} {cell}")
    return cell if key is None else key
