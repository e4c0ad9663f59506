import pickle
import sqlite3
from contextlib import closing

import pytest

import stillframe
from stillframe import InvalidInput, StorageError
from tests.vectors.stores import GOOD, LATER, POISON, embed

models = pytest.importorskip("qdrant_client.models")

UUID = "5c56c793-69f3-4fbf-87e6-c4bf54c28c26"


def create_with_every_kind_of_vector(client):
    multi = models.MultiVectorConfig(comparator="max_sim")
    client.create_collection(
        "memories",
        {
            "dense": models.VectorParams(size=96, distance="Cosine"),
            "size": models.VectorParams(size=2, distance="Dot"),
            "words": models.VectorParams(size=96, distance="Cosine", multivector_config=multi),
        },
        {"sparse": models.SparseVectorParams(modifier="idf")},
        metadata={"owner": "ann"},
        hnsw_config=models.HnswConfigDiff(m=20),
    )
    alias = models.CreateAlias(collection_name="memories", alias_name="current")
    client.update_collection_aliases([models.CreateAliasOperation(create_alias=alias)])


def point(id, text, **payload):
    words = text.split()
    vectors = {
        "dense": embed(text),
        "words": [embed(word) for word in words],
        "sparse": models.SparseVector(indices=sorted({*map(len, words)}), values=[]),
    }
    vectors["sparse"].values = [0.1 * it for it in vectors["sparse"].indices]
    return models.PointStruct(id=id, vector=vectors, payload={"text": text, **payload})


def described(qdrant):
    with closing(qdrant.open()) as client:
        return client.get_collection("memories"), client.get_aliases(), qdrant_points(client)


def qdrant_points(client):
    return client.scroll("memories", limit=100, with_vectors=True)[0]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Payload indexes")
def test_every_kind_of_vector_id_and_setting_returns(repo, qdrant):
    odd = {"nested": {"list": [1, 1.0, None, {}]}, "big": 2**53 + 1, "data": 5}
    with closing(qdrant.open()) as client:
        create_with_every_kind_of_vector(client)
        client.create_payload_index("memories", "user", "keyword")
        client.create_payload_index("memories", "text", models.TextIndexParams(type="text"))
        client.upsert("memories", [point(id, f"{GOOD} {id}") for id in range(30)])
        client.upsert("memories", [point(UUID, LATER, **odd), point(2**64 - 1, LATER)])
        client.upsert("memories", [models.PointStruct(id=99, vector={})])
    good = described(qdrant)
    repo.capture(qdrant.source, name="good")

    with closing(qdrant.open()) as client:
        client.update_collection(
            "memories", metadata={"added": 1}, hnsw_config=models.HnswConfigDiff(m=8)
        )
        client.delete_payload_index("memories", "user")
        client.create_payload_index("memories", "added", "integer")
        rename = models.RenameAlias(old_alias_name="current", new_alias_name="old")
        client.update_collection_aliases([models.RenameAliasOperation(rename_alias=rename)])
        client.upsert("memories", [point(99, POISON)])
    assert repo.restore("good").warnings == ()
    assert described(qdrant) == good

    qdrant.drop()
    assert repo.restore("good").warnings == ()
    assert described(qdrant) == good


def test_named_vectors_follow_their_text_and_are_masked_with_it(repo, qdrant_folder):
    def write(text, **payload):
        with closing(qdrant_folder.open()) as client:
            client.upsert("memories", [point(1, text, **payload)])
            return qdrant_points(client)

    with closing(qdrant_folder.open()) as client:
        create_with_every_kind_of_vector(client)
    (good,) = write(GOOD)
    repo.capture(qdrant_folder.source, name="good")
    write(POISON, seen=1)

    repo.restore("good", field="content")

    assert qdrant_folder.dump() == {("memories", "1"): (GOOD, {"seen": 1}, good.vector)}
    repo.capture(mask=stillframe.Masking(fields=["content"]))
    (change,) = (it for it in repo.diff("good", "head") if it.collection == "atoms")
    assert "vectors" in change.old and "vectors" not in change.new


def test_the_text_can_be_in_any_field(repo, qdrant_folder):
    qdrant_folder.put({1: GOOD}, summary="Tea")
    repo.capture(qdrant_folder.source, options={"text": "summary"})
    (atom,) = repo.at().memory.atoms()
    assert (atom.content, atom.metadata) == ("Tea", {"text": GOOD})


def test_a_locked_folder_is_never_written_and_is_read_only_on_request(repo, qdrant_folder):
    qdrant_folder.put({1: GOOD})
    with closing(qdrant_folder.open()) as client:
        with pytest.raises(StorageError, match="locked") as caught:
            repo.capture(qdrant_folder.source)
        assert '"locked": "read"' in caught.value.hint

        repo.capture(qdrant_folder.source, name="good", options={"locked": "read"})
        client.delete("memories", [1])
        assert [it.change for it in repo.status()] == ["removed"]
        with pytest.raises(StorageError, match=r"locked.*safety snapshot .* was not written"):
            repo.restore("good")

    assert not repo.interrupted_restores()
    repo.restore("good")
    assert qdrant_folder.search("tea") == [GOOD]


def test_a_pickle_of_anything_but_a_point_is_not_loaded(repo, qdrant_folder):
    qdrant_folder.put({1: GOOD})
    path = qdrant_folder.source / "collection" / "memories" / "storage.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE points SET point = ?", [pickle.dumps(print)])

    with pytest.raises(StorageError, match=r"builtins\.print"):
        repo.capture(qdrant_folder.source)


@pytest.mark.parametrize("lost", ["meta.json", "collection/memories/storage.sqlite"])
def test_a_folder_that_lost_a_file_is_not_taken_for_an_empty_store(repo, qdrant_folder, lost):
    qdrant_folder.put({1: GOOD})
    repo.capture(qdrant_folder.source)
    (qdrant_folder.source / lost).unlink()

    with pytest.raises(InvalidInput):
        repo.capture()


def test_the_api_key_is_used_and_never_recorded(tmp_path, stand_in, qdrant_server):
    qdrant_server.put({1: GOOD})
    stand_in.api_key = "a-very-secret-key"
    folder = tmp_path / "repository"

    with stillframe.open(folder) as repo, pytest.raises(StorageError) as caught:
        repo.capture(stand_in.address)
    assert "QDRANT_API_KEY" in caught.value.hint

    with stillframe.open(folder, credentials={"QDRANT_API_KEY": stand_in.api_key}) as repo:
        repo.capture(f"{stand_in.address}/")
        assert [it.content for it in repo.at().memory.atoms()] == [GOOD]
    assert not any(b"secret" in it.read_bytes() for it in folder.rglob("*") if it.is_file())


@pytest.mark.parametrize(
    "place", ["me:secret@127.0.0.1", "127.0.0.1?key=secret", "127.0.0.1:secret", ""]
)
def test_a_bad_address_is_refused_and_not_repeated(repo, place):
    with pytest.raises(InvalidInput) as caught:
        repo.capture(f"qdrant+https://{place}")
    assert "secret" not in str(caught.value)


def test_a_capture_starts_again_if_points_come_meanwhile(repo, stand_in, qdrant_server):
    qdrant_server.put({1: GOOD})
    late = models.PointStruct(id=2, vector=embed(LATER), payload={"text": LATER})

    def write_after_the_scan(method, path):
        if path.endswith("/count"):
            stand_in.client.upsert("memories", [late])

    stand_in.before_request = write_after_the_scan
    assert repo.capture(stand_in.address).warnings == ()
    assert [it.content for it in repo.at().memory.atoms()] == [GOOD, LATER]


def test_a_server_that_fails_midway_leaves_an_interrupted_restore(repo, stand_in, qdrant_server):
    qdrant_server.put({1: GOOD})
    repo.capture(stand_in.address, name="good")
    qdrant_server.drop()
    stand_in.before_request = lambda method, path: method == "PUT" and "points" in path and 503

    with pytest.raises(StorageError, match=r"503.*may have been made"):
        repo.restore("good")

    assert len(repo.interrupted_restores()) == 1
