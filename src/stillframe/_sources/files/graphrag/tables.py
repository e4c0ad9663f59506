"""Which files are GraphRAG's tables, and which collection each becomes."""

from collections.abc import Sequence
from contextlib import suppress

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import CLAIMS, ENTITIES, STANDARD_COLLECTIONS
from stillframe._sources.files.gzipped import GZIP_ERRORS
from stillframe._sources.files.interface import InputFile, plain_name

COVARIATES = "covariates"
COMMUNITY_REPORTS = "community_reports"
GRAPH_TABLES = {"entities": ENTITIES, "relationships": RELATIONSHIPS, COVARIATES: CLAIMS}
VECTOR_STORE = "lancedb"
CSV = ".csv"
LISTS_OF_IDS = {"entity_ids": ENTITIES, "relationship_ids": RELATIONSHIPS, "covariate_ids": CLAIMS}

_SUFFIX = ".parquet"
_OLD_PREFIX = "create_final_"
_PARQUET_MAGIC = b"PAR1"
_REFERENCES = LISTS_OF_IDS | {"top_level_node_id": ENTITIES}
# The columns that tell GraphRAG's CSV tables from anyone's entities.csv and relationships.csv.
_TELLING_COLUMNS = {
    "entities": {"id", "human_readable_id", "title"},
    "relationships": {"id", "human_readable_id", "source", "target"},
}
_OTHER_TABLES = ("communities", COMMUNITY_REPORTS, "text_units", "documents")


def recognises(file: InputFile) -> int:
    """Score a Parquet file. A CSV table counts only in a folder, which `members` sees to."""
    if file.suffix == CSV or _table_name(file) not in GRAPH_TABLES:
        return int(file.suffix == _SUFFIX and _stem(file).startswith(_OLD_PREFIX))
    return 2 if file.head.startswith(_PARQUET_MAGIC) else int(file.suffix == _SUFFIX)


def members(files: Sequence[InputFile]) -> Sequence[InputFile]:
    tables = [file for file in files if file.suffix == _SUFFIX]
    if any(_table_name(file) in GRAPH_TABLES for file in tables):
        return tables

    tables = [file for file in files if file.suffix == CSV]
    if not any(_has_columns(file, _TELLING_COLUMNS.get(_stem(file))) for file in tables):
        return []
    known = (*GRAPH_TABLES, *_OTHER_TABLES)
    return [file for file in tables if _stem(file) in known or _has_columns(file, {"id"})]


def _has_columns(file: InputFile, names: set[str] | None) -> bool:
    from stillframe._sources.files.tables.table_start import looks_like

    with suppress(*GZIP_ERRORS):
        return names is not None and looks_like(
            file, lambda header: names <= {cell.strip().lower() for cell in header}
        )
    return False


def tables_among(files: Sequence[InputFile]) -> dict[str, InputFile]:
    """Return the tables by collection, each after those that it refers to.

    If a table is there under both its current and its old name, the old one gets its own
    collection.
    """
    tables: dict[str, InputFile] = {}
    own = (file for file in files if not file.name.startswith(f"{VECTOR_STORE}/"))
    for file in sorted(own, key=lambda file: _stem(file).startswith(_OLD_PREFIX)):
        name = _table_name(file)
        collection = GRAPH_TABLES.get(name, name)
        if collection in tables or (name in STANDARD_COLLECTIONS and name not in GRAPH_TABLES):
            collection = f"{_stem(file)}{CSV if file.suffix == CSV else _SUFFIX}"
        if collection in tables:
            raise file.error(f"{tables[collection].name} holds the same table")
        tables[collection] = file

    return {name: tables[name] for name in in_reference_order([*tables])}


def in_reference_order(collections: Sequence[str], *, rest: bool = True) -> list[str]:
    """Return the collections that other tables refer to and then, with `rest`, the others."""
    first = [name for name in (*GRAPH_TABLES.values(), COMMUNITY_REPORTS) if name in collections]
    return list(dict.fromkeys([*first, *collections])) if rest else first


def file_name_for(collection: str, *, beside: Sequence[str]) -> str:
    """Return a file name for a new table, in the style of the names `beside` it."""
    name = (
        COVARIATES if collection == CLAIMS else collection.removesuffix(_SUFFIX).removesuffix(CSV)
    )
    is_old = bool(beside) and all(each.startswith(_OLD_PREFIX) for each in beside)
    suffix = CSV if beside and all(plain_name(it).suffix == CSV for it in beside) else _SUFFIX
    return f"{_OLD_PREFIX * is_old}{name.replace('/', '_')}{suffix}"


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
    return plain_name(file.name).name.removesuffix(CSV if file.suffix == CSV else _SUFFIX)


def _table_name(file: InputFile) -> str:
    return _stem(file).removeprefix(_OLD_PREFIX)
