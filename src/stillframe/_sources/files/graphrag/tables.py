"""Which files are GraphRAG's tables, and which collection each becomes."""

from collections.abc import Sequence

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import CLAIMS, ENTITIES, STANDARD_COLLECTIONS
from stillframe._sources.files.interface import InputFile, plain_name

COVARIATES = "covariates"
COMMUNITY_REPORTS = "community_reports"
GRAPH_TABLES = {"entities": ENTITIES, "relationships": RELATIONSHIPS, COVARIATES: CLAIMS}
VECTOR_STORE = "lancedb"

_SUFFIX = ".parquet"
_OLD_PREFIX = "create_final_"
_PARQUET_MAGIC = b"PAR1"
_REFERENCES = {
    "entity_ids": ENTITIES,
    "top_level_node_id": ENTITIES,
    "relationship_ids": RELATIONSHIPS,
    "covariate_ids": CLAIMS,
}


def recognises(file: InputFile) -> int:
    if _table_name(file) not in GRAPH_TABLES:
        return int(file.suffix == _SUFFIX and _stem(file).startswith(_OLD_PREFIX))
    return 2 if file.head.startswith(_PARQUET_MAGIC) else int(file.suffix == _SUFFIX)


def members(files: Sequence[InputFile]) -> Sequence[InputFile]:
    tables = [file for file in files if file.suffix == _SUFFIX]
    return tables if any(_table_name(file) in GRAPH_TABLES for file in tables) else []


def by_collection(files: Sequence[InputFile]) -> dict[str, InputFile]:
    """Return the tables by collection, each after those that it refers to.

    If a table is there under both its current and its old name, the old one gets its own
    collection.
    """
    tables: dict[str, InputFile] = {}
    for file in sorted(files, key=lambda file: _stem(file).startswith(_OLD_PREFIX)):
        name = _table_name(file)
        collection = GRAPH_TABLES.get(name, name)
        if collection in tables or (name in STANDARD_COLLECTIONS and name not in GRAPH_TABLES):
            collection = f"{_stem(file)}{_SUFFIX}"
        if collection in tables:
            raise file.error(f"{tables[collection].name} holds the same table")
        tables[collection] = file

    return {name: tables[name] for name in in_reference_order([*tables])}


def in_reference_order(collections: Sequence[str]) -> list[str]:
    """Return the distinct collections, starting with those that other tables refer to."""
    first = [name for name in (*GRAPH_TABLES.values(), COMMUNITY_REPORTS) if name in collections]
    return list(dict.fromkeys([*first, *collections]))


def file_name_for(collection: str, *, beside: Sequence[str]) -> str:
    """Return a file name for a new table, in the style of the names `beside` it."""
    name = COVARIATES if collection == CLAIMS else collection.removesuffix(_SUFFIX)
    is_old = bool(beside) and all(each.startswith(_OLD_PREFIX) for each in beside)
    return f"{_OLD_PREFIX * is_old}{name.replace('/', '_')}{_SUFFIX}"


def referred_by(collection: str, column: str) -> str | None:
    """Return the collection whose UUIDs a column holds, if any."""
    if collection in GRAPH_TABLES.values():
        return None
    if column == "id" and (collection == "nodes" or collection.startswith("embeddings.entity")):
        return ENTITIES
    if column == "id" and collection.startswith("embeddings.relationship"):
        return RELATIONSHIPS
    if column == "id" and collection.startswith("embeddings.community"):
        return COMMUNITY_REPORTS
    return _REFERENCES.get(column)


def _stem(file: InputFile) -> str:
    return plain_name(file.name).name.removesuffix(_SUFFIX)


def _table_name(file: InputFile) -> str:
    return _stem(file).removeprefix(_OLD_PREFIX)
