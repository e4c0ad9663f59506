import gzip
import os
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from stillframe._errors import SourceError
from stillframe._records.record import entity_record, relationship_record
from stillframe._values.types import PreciseTime
from tests.sources.files import Graph, read, save, summary, write_folder
from tests.sources.fuzzing import mutations, read_or_refuse
from tests.sources.rag_and_rdf_samples import graphrag_tables, parquet_files
from tests.support.outside import real_data

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

ROUNDS = 5000 if os.environ.get("STILLFRAME_TORTURE") else 150


@pytest.fixture
def index(tmp_path_factory):
    def index(tables, prefix=""):
        return save(tmp_path_factory.mktemp("index"), parquet_files(tables, prefix))

    return index


def tables_in(folder):
    return {path.stem: parquet.read_table(path) for path in folder.glob("*.parquet")}


def test_tables_become_records_and_references_become_keys(index):
    content = read(index(graphrag_tables()))
    (claim_key,) = content.values("claims")

    assert content.values("entities") == {
        "ADA": {"type": "PERSON", "properties": {"description": "A writer", "mood": 0.5}},
        "ENGINE": {"properties": {"description": "Brass", "type": ""}},
    }
    assert content.values("relationships") == {
        "ADA -[]-> ENGINE": {"source": "ADA", "target": "ENGINE", "properties": {"weight": 2.0}}
    }
    assert content.values("claims")[claim_key] == {
        "subject": "ADA",
        "predicate": "AUTHOR",
        "object": "NONE",
        "properties": {"status": "OK"},
    }
    assert content.values("text_units")["5d41"]["properties"] == {
        "id": "5d41",
        "text": "Ada wrote.",
        "entity_ids": ["ADA", "ENGINE"],
        "relationship_ids": ["ADA -[]-> ENGINE"],
        "covariate_ids": [claim_key],
    }
    assert list(content.values("embeddings.entity.description")) == ["ADA"]


@pytest.mark.parametrize("run", range(1, 5))
def test_a_reindex_with_fresh_uuids_is_no_change(index, run):
    assert read(index(graphrag_tables(run))).state == read(index(graphrag_tables())).state


def test_a_claim_with_a_new_status_is_modified_not_replaced(index):
    tables = graphrag_tables(1)
    tables["covariates"][0]["status"] = "FALSE"
    assert summary(read(index(graphrag_tables())), read(index(tables)), "claims") == (0, 0, 1)


def test_older_names_and_gzip_give_the_same_state(index, tmp_path):
    tables = graphrag_tables()
    expected = read(index(tables)).state
    zipped = {f"{name}.gz": gzip.compress(data) for name, data in parquet_files(tables).items()}
    for row in tables["entities"]:
        row["name"] = row.pop("title")

    assert read(index(tables, "create_final_")).state == expected
    assert read(save(tmp_path, zipped)).state == expected


def test_an_old_nodes_table_follows_its_entities(index):
    def with_nodes(run):
        rows = graphrag_tables(run)["entities"]
        nodes = [row | {"level": n, "top_level_node_id": row["id"]} for row in rows for n in (0, 1)]
        return read(index({"entities": rows, "nodes": nodes}, "create_final_"))

    assert len(with_nodes(0).values("nodes")) == 4
    assert with_nodes(0).state == with_nodes(1).state


def test_every_table_is_kept_even_where_names_clash(index, tmp_path):
    rows = graphrag_tables()["entities"]
    extra = [{"note": "a"}, {"note": "b"}]
    source = index({"entities": rows, "create_final_entities": rows, "claims": extra, "my": extra})
    write_folder(read(source), tmp_path / "out", "graphrag")

    assert sorted(read(source).counts.values()) == [2, 2, 2, 2]
    assert read(source).counts["claims"] == 0
    assert tables_in(tmp_path / "out") == tables_in(source)


def test_unknown_columns_of_any_type_are_kept_exactly(index, tmp_path):
    kinds = {
        "title": ("A", pyarrow.string()),
        "seen": (1_000_000_001, pyarrow.timestamp("ns", "Asia/Tokyo")),
        "whole": (2_000_000_000, pyarrow.timestamp("ns")),
        "stamps": ([5], pyarrow.list_(pyarrow.timestamp("ns"))),
        "day": (date(1815, 12, 10), pyarrow.date32()),
        "took": (timedelta(seconds=3), pyarrow.duration("ms")),
        "price": (Decimal("1.50"), pyarrow.decimal128(5, 2)),
        "big": (2**64 - 1, pyarrow.uint64()),
        "single": (0.1, pyarrow.float32()),
        "raw": (b"\0\xff", pyarrow.binary()),
        "pairs": ([(1, "a")], pyarrow.map_(pyarrow.int8(), pyarrow.string())),
        "kind": ("x", pyarrow.dictionary(pyarrow.int32(), pyarrow.string())),
    }
    columns = {name: pyarrow.array([cell, None], kind) for name, (cell, kind) in kinds.items()}
    source = index({"entities": pyarrow.table(columns)})
    content = read(source)
    write_folder(content, tmp_path / "out", "graphrag")

    properties = content.values("entities")["A"]["properties"]
    assert properties["seen"] == PreciseTime(datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC), 1)
    assert properties["pairs"] == [{"key": 1, "value": "a"}]
    assert tables_in(tmp_path / "out") == tables_in(source)


def test_after_a_merge_ids_are_unique_and_references_follow(index, tmp_path):
    content = read(index(graphrag_tables(), "create_final_"))
    engine = next(record for record in content.items if record.key == "ENGINE")
    content.items = [
        each._replace(local_id=None) if each.key == "ADA" else each for each in content.items
    ]
    content.items.append(entity_record("MILL", properties={"new": 1}, local_id=engine.local_id))
    write_folder(content, tmp_path / "out", "graphrag")

    tables = tables_in(tmp_path / "out")
    rows = tables["create_final_entities"].to_pylist()
    titles = {row["id"]: row["title"] for row in rows}
    (mentioned,) = tables["create_final_text_units"]["entity_ids"].to_pylist()
    assert len(titles) == len({row["human_readable_id"] for row in rows}) == 3
    assert [titles[id] for id in mentioned] == ["ADA", "ENGINE"]
    assert read(tmp_path / "out").state == content.state


def test_two_entities_with_one_title_keep_their_own_references(index, tmp_path):
    entities = [{"id": "1", "title": "A", "type": "X"}, {"id": "2", "title": "A", "type": "Y"}]
    source = index({"entities": entities, "text_units": [{"id": "t", "entity_ids": ["1", "2"]}]})
    write_folder(read(source), tmp_path / "out", "graphrag")
    assert tables_in(tmp_path / "out") == tables_in(source)


def test_a_graph_from_elsewhere_becomes_tables(tmp_path):
    content = Graph(
        [
            entity_record("ada", type="Person", properties={"born": 1815, "tags": ["a"]}),
            entity_record("bob"),
            relationship_record("ada", "KNOWS", "bob", properties={"weight": 0.5}),
        ]
    )
    write_folder(content, tmp_path / "out", "graphrag")
    assert read(tmp_path / "out").state == content.state


def test_a_column_of_mixed_types_is_written_as_text(tmp_path):
    cells = {"a": 1, "b": "x", "c": {}}
    records = [entity_record(id, properties={"v": cell, "w": {}}) for id, cell in cells.items()]
    write_folder(Graph(records), tmp_path / "out", "graphrag")
    assert tables_in(tmp_path / "out")["entities"]["v"].to_pylist() == ["1", "x", "{}"]


def test_a_vector_store_that_is_left_out_is_named(index):
    folder = index(graphrag_tables())
    assert read(folder).warnings == []

    (folder / "lancedb/entities.lance/data").mkdir(parents=True)
    assert "lancedb/ is not captured" in read(folder).warnings[0]


def test_a_half_written_or_foreign_table_is_refused(index, tmp_path):
    whole = parquet_files(graphrag_tables())["entities.parquet"]
    with pytest.raises(SourceError, match=r"entities\.parquet: not a whole, valid Parquet"):
        read(save(tmp_path, {"entities.parquet": whole[:-9]}))
    with pytest.raises(SourceError, match="column 'source', and this table has from, to"):
        read(index({"relationships": [{"from": 1, "to": 2}]}))


def test_a_damaged_table_is_read_or_refused(index):
    folder = index(graphrag_tables())
    results = [
        read_or_refuse(save(folder, {"entities.parquet": data}) / "entities.parquet")
        for data in mutations((folder / "entities.parquet").read_bytes(), ROUNDS)
    ]
    assert 0 < results.count(None) < ROUNDS


def sizes(content):
    return [content.counts[name] for name in ("entities", "relationships", "claims")]


def test_the_dulce_index_is_read_as_published_and_written_back(tmp_path):
    source = real_data("graphrag-dulce")
    content = read(source)
    titles = content.values("entities").keys()
    edges = [record.value for record in content.records("relationships")]
    write_folder(content, tmp_path / "out", "graphrag")

    assert sizes(content) == [39, 107, 41]
    assert sum(not {edge["source"], edge["target"]} <= titles for edge in edges) == 2
    assert read(tmp_path / "out").state == content.state
    for name in ("entities", "relationships", "covariates"):
        assert tables_in(tmp_path / "out")[name] == tables_in(source)[name]


def test_two_indexes_of_one_book_differ_as_published():
    old, new = (read(real_data(f"graphrag-verbs/{month}")) for month in ("2025-08", "2026-01"))

    assert (sizes(old), sizes(new)) == ([139, 192, 120], [529, 978, 406])
    assert summary(old, new, "entities") == (417, 27, 112)
    assert summary(old, new, "relationships") == (880, 94, 98)
    assert not {each.local_id["id"] for each in old.items} & {
        each.local_id["id"] for each in new.items
    }
