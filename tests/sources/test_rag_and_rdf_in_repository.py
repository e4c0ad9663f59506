import json
import subprocess
from pathlib import Path

import pytest

import stillframe
from stillframe._errors import DataLoss
from tests.sources.files import contents, read, save
from tests.sources.rag_and_rdf_samples import (
    LIGHTRAG_GRAPH,
    RDF,
    graphrag_tables,
    lightrag_files,
    parquet_files,
)
from tests.support.outside import real_data, service

pytest.importorskip("pyoxigraph")
parquet = pytest.importorskip("pyarrow.parquet")

GRAPH = "graph_chunk_entity_relation.graphml"


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as opened:
        yield opened


def snap(repo, name, path, **settings):
    repo.capture([path], **settings)
    return repo.snapshots.create(name)


def test_rdf_exports_to_every_syntax_without_loss(repo, tmp_path):
    source = save(tmp_path / "in", dict([RDF["turtle"]])) / "people.ttl"
    first = snap(repo, "first", source)

    for syntax, (name, _) in RDF.items():
        repo.export("first", tmp_path / name)
        assert snap(repo, syntax, tmp_path / name).state == first.state
    assert (tmp_path / "people.ttl").read_bytes() == source.read_bytes()


def test_a_revert_in_rdf_keeps_later_triples(repo, tmp_path):
    text = "@prefix : <http://ex.org/> . :a :p [ :v 1 ] ."
    steps = {"first": "", "bad": ":a :q [ :v 2 ] .", "later": ":a :q [ :v 2 ] . :b :p [ :v 3 ] ."}
    for name, more in steps.items():
        snap(repo, name, save(tmp_path, {"a.ttl": text + more}) / "a.ttl")
    repo.revert("bad")

    save(tmp_path, {"expected.ttl": f"{text} :b :p [ :v 3 ] ."})
    assert read(tmp_path / "a.ttl").state == read(tmp_path / "expected.ttl").state


def test_a_property_graph_becomes_rdf_only_on_request(repo, tmp_path):
    snap(repo, "graph", save(tmp_path, {"a.graphml": LIGHTRAG_GRAPH}) / "a.graphml")
    with pytest.raises(DataLoss):
        repo.export("graph", tmp_path / "a.ttl")
    repo.export("graph", tmp_path / "a.ttl", lossy=True)

    assert 'property:description "A writer"' in (tmp_path / "a.ttl").read_text("utf-8")


def test_rdf_links_become_edges_in_graphml(repo, tmp_path):
    networkx = pytest.importorskip("networkx")
    source = save(tmp_path, dict([RDF["turtle"]])) / "people.ttl"
    snap(repo, "rdf", source, options={"links": "relationships"})
    repo.export("rdf", tmp_path / "a.graphml", lossy=True)

    graph = networkx.read_graphml(tmp_path / "a.graphml")
    assert graph.has_edge("http://ex.org/ada", "http://ex.org/charles")


def test_a_graphrag_reindex_changes_no_record_and_restores_byte_for_byte(repo, tmp_path):
    folder = save(tmp_path / "output", parquet_files(graphrag_tables()) | {"stats.json": "{}"})
    before, first = contents(folder), snap(repo, "first", folder)
    second = snap(repo, "second", save(folder, parquet_files(graphrag_tables(1))))
    repo.restore("first")

    assert second.state == first.state
    assert contents(folder) == before


def test_a_revert_in_graphrag_keeps_the_newest_uuids(repo, tmp_path):
    folder = tmp_path / "output"
    for run, name in enumerate(["first", "bad", "later"]):
        tables = graphrag_tables(run)
        for row in tables["entities"] if run else []:
            row["description"] = "Wrong"
        if name == "later":
            tables["relationships"][0]["weight"] = 9.0
        snap(repo, name, save(folder, parquet_files(tables)))
    repo.revert("bad")

    entities = parquet.read_table(folder / "entities.parquet").to_pylist()
    assert {row["description"] for row in entities} == {"A writer", "Brass"}
    assert [row["id"] for row in entities] == [row["id"] for row in tables["entities"]]
    assert parquet.read_table(folder / "relationships.parquet")["weight"].to_pylist() == [9.0]


def test_real_graphrag_indexes_differ_as_published(repo):
    for month in ("2025-08", "2026-01"):
        snap(repo, month, real_data(f"graphrag-verbs/{month}"))
    summary = repo.diff("2025-08", "2026-01").summary

    for name, expected in {"entities": (417, 27, 112), "relationships": (880, 94, 98)}.items():
        assert (summary[name].added, summary[name].removed, summary[name].modified) == expected


def test_lightrag_goes_back_as_a_unit(repo, tmp_path):
    folder = save(tmp_path / "rag", lightrag_files() | {"lightrag.log": "one"})
    snap(repo, "first", folder)
    changed = {GRAPH: LIGHTRAG_GRAPH.replace("Brass", "Tin"), "vdb_entities.json": "{}"}
    snap(repo, "second", save(folder, changed | {"vdb_chunks.json": "{}", "lightrag.log": "two"}))

    repo.revert("second")
    assert contents(folder) == lightrag_files() | {"lightrag.log": b"two"}

    repo.restore("second")
    before = contents(save(folder, {"vdb_chunks.json": '{"later": 1}'}))
    with pytest.raises(DataLoss) as refusal:
        repo.revert("second")
    assert "out of step" in " ".join(refusal.value.losses)
    assert contents(folder) == before

    repo.restore("first")
    assert contents(folder) == lightrag_files() | {"lightrag.log": b"two"}


@pytest.mark.long
def test_the_real_lightrag_queries_and_extends_a_restored_folder(repo, tmp_path):
    python = service("STILLFRAME_TEST_LIGHTRAG_PYTHON", "LightRAG")
    driver, folder = Path(__file__).with_name("lightrag_driver.py"), tmp_path / "rag"

    def lightrag(*arguments):
        output = subprocess.check_output([python, "-I", driver, folder, *arguments], cwd=tmp_path)
        return json.loads(output.splitlines()[-1])

    lightrag("insert", "Ada knows Babbage.")
    snap(repo, "good", folder)
    assert "Mallory" in lightrag("insert", "Mallory knows Ada.")["labels"]
    snap(repo, "bad", folder)
    assert repo.diff("good", "bad").summary["entities"].added == 1

    repo.restore("good")
    assert lightrag("query", "Mallory knows Ada") == {
        "entities": ["Ada", "Babbage"],
        "chunks": ["Ada knows Babbage."],
        "labels": ["Ada", "Babbage"],
    }
    # It would skip this document if its status had outlived the restore.
    assert "Mallory" in lightrag("insert", "Mallory knows Ada.")["labels"]
