import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from stillframe import DataLoss, SourceError, StorageError
from tests.vectors.stores import GOOD, LATER, POISON, embed

HOLDS_OPEN = """
import sys, chromadb
client = chromadb.PersistentClient(sys.argv[1], chromadb.Settings(anonymized_telemetry=False))
print(client.get_collection("memories").count(), flush=True)
sys.stdin.read()
"""


def test_an_added_field_document_or_uri_does_not_survive_a_restore(repo, chroma):
    with chroma.collection() as collection:
        collection.add(["a", "b"], [embed(GOOD), embed(LATER)], [{"n": 1, "tags": ["x"]}, None])
    repo.capture(chroma.source, name="good")
    good = chroma.dump()
    with chroma.collection() as collection:
        collection.update("a", metadatas={"admin": True, "n": [1.5], "tags": "x"})
        collection.update("b", embed(POISON), {"admin": True}, POISON, uris="file:///x")

    repo.restore("good")

    assert chroma.dump() == good
    with chroma.collection() as collection:
        assert collection.get(include=["uris"])["uris"] == [None, None]
        assert collection.get(where={"admin": True})["ids"] == []
        assert collection.get(where_document={"$contains": "money"})["ids"] == []


def test_every_float_of_the_metadata_returns(repo, chroma):
    random = np.random.default_rng(0)
    numbers = (random.random(3000) * 10.0 ** random.integers(-30, 30, 3000)).tolist()
    with chroma.collection() as collection:
        collection.add(
            "a", embed(GOOD), {"many": numbers} | {f"f{n}": numbers[n] for n in range(99)}
        )
    repo.capture(chroma.source, name="good")
    good = chroma.dump()
    chroma.delete(["a"])

    repo.restore("good")

    assert chroma.dump() == good


def test_the_database_file_stands_for_its_folder(repo, chroma):
    chroma.put({1: GOOD})
    repo.capture(chroma.source / "chroma.sqlite3", name="good")
    chroma.put({1: POISON})

    repo.restore("good")

    assert [it.content for it in repo.at().memory.atoms()] == chroma.search("money") == [GOOD]


def described(client):
    return {
        it.name: (it.metadata, it.configuration_json, it.schema.serialize_to_json())
        for it in client.list_collections()
    }


def test_settings_return_and_no_embedding_function_is_built(repo, chroma, monkeypatch):
    chromadb = chroma.chromadb
    schema = chromadb.Schema().delete_index(chromadb.StringInvertedIndexConfig(), "secret")
    with closing(chroma.open()) as client:
        client.create_collection("default", metadata={"owner": "ann"}).add("a", [1, 2], None, GOOD)
        client.create_collection("legacy", metadata={"hnsw:space": "ip", "hnsw:M": 20})
        client.create_collection("schema", schema=schema)
        client.create_collection("tuned")
        good = described(client)
    repo.capture(chroma.source, name="good")
    with closing(chroma.open()) as client:
        for name in ("default", "legacy", "schema"):
            client.delete_collection(name)
        client.get_collection("tuned").modify(None, {"a": 1}, {"hnsw": {"ef_search": 7}})
        client.create_collection("added")

    with monkeypatch.context() as patch:
        patch.delattr(chromadb.api.types.DefaultEmbeddingFunction, "build_from_config")
        patch.delattr(chromadb.api.types.DefaultEmbeddingFunction, "__call__")
        patch.setattr(chromadb.api.types.DefaultEmbeddingFunction, "__init__", None)
        assert repo.restore("good").warnings == ()

    with closing(chroma.open()) as client:
        assert described(client) == good


def test_other_tenants_are_captured(repo, chroma, tmp_path):
    chromadb = chroma.chromadb
    with closing(chroma.open()) as client:
        client._server.create_tenant("acme")
        client._server.create_database("sales", "acme")
        client.set_tenant("acme", "sales")
        client.create_collection("leads").add("a", [1, 2])
    repo.capture(chroma.source)
    assert [it.id for it in repo.at().memory.atoms()] == ["acme:sales:leads/a"]

    repo.export("head", tmp_path / "copy")

    settings = chromadb.Settings(anonymized_telemetry=False)
    with closing(chromadb.PersistentClient(tmp_path / "copy", settings, "acme", "sales")) as client:
        assert client.get_collection("leads").get()["ids"] == ["a"]


def test_a_collection_that_was_rebuilt_for_another_model_goes_back_as_a_whole(repo, chroma):
    chroma.put({1: GOOD})
    repo.capture(chroma.source, name="good")
    good = chroma.dump()
    chroma.drop()
    with chroma.collection() as collection:
        collection.add(["1", "2"], [[1, 2], [3, 4]])
    rebuilt = chroma.dump()

    with pytest.raises(DataLoss):
        repo.restore("good", only="memories/1")
    assert chroma.dump() == rebuilt

    repo.restore("good")
    assert chroma.dump() == good


def test_a_field_that_would_break_the_store_is_refused(repo, chroma, tmp_path):
    chroma.put({1: GOOD}, field="value")
    repo.capture(chroma.source)
    file = tmp_path / "edited.jsonl"
    repo.export("head", file, format="stillframe")
    file.write_text(file.read_text().replace('"field":"value"', '"chroma:document":null'))
    repo.capture(file)

    with pytest.raises(DataLoss) as caught:
        repo.export("head", chroma.source)
    assert "chroma:document" in caught.value.losses[0]
    assert chroma.search("tea") == [GOOD]


def test_a_client_in_this_process_sees_a_revert_at_once(repo, chroma):
    with chroma.collection() as collection:
        for name, text in {"good": GOOD, "poison": POISON, "later": LATER}.items():
            collection.upsert("a" if text != LATER else "b", embed(text), None, text)
            repo.capture(chroma.source, name=name)

        repo.revert("poison")

        found = collection.query([embed(GOOD)])
        assert found["documents"] == [[GOOD, LATER]]
        assert found["distances"][0][0] == pytest.approx(0, abs=1e-5)
        collection.add("c", embed("A cat"), None, "A cat")
    assert [it.key for it in repo.status()] == ["memories/c"]


@pytest.mark.long
def test_a_folder_that_another_process_uses_is_read_but_not_written(repo, chroma):
    chroma.put({1: GOOD})
    repo.capture(chroma.source, name="good")
    chroma.put({2: POISON})

    command = [sys.executable, "-c", HOLDS_OPEN, chroma.source]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline().strip() == b"2"
        assert [it.key for it in repo.status()] == ["memories/2"]
        with pytest.raises(StorageError, match=f"process {other.pid} .*was not written"):
            repo.restore("good")

    assert not repo.interrupted_restores()
    repo.restore("good")
    assert chroma.search("money") == [GOOD]


def test_a_capture_changes_no_byte_and_names_what_it_leaves_out(repo, chroma, monkeypatch):
    def files():
        return {it: it.read_bytes() for it in chroma.source.rglob("*") if it.is_file()}

    chroma.put({1: GOOD})
    (chroma.source / "notes.md").write_text("Mine.")
    before = files()
    monkeypatch.setenv("CHROMA_API_IMPL", "no.such.Module")

    (warning,) = repo.capture(chroma.source).warnings

    assert "notes.md" in warning
    assert files() == before


@pytest.mark.parametrize("content", [b"", b"Not a database, but long enough to be looked at."])
def test_a_damaged_store_is_an_error(repo, chroma, content):
    chroma.put({1: GOOD})
    (chroma.source / "chroma.sqlite3").write_bytes(content)
    with pytest.raises(SourceError, match=r"chroma\.sqlite3"):
        repo.capture(chroma.source)
