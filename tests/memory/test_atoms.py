import hashlib
import json
import math
import random

import pytest

import stillframe
from stillframe import Reference, Vector


def ids(atoms):
    return [atom.id for atom in atoms]


def test_an_atom_comes_back_as_it_went_in(repo):
    with repo.edit() as tx:
        added = tx.memory.add(
            "Thé",
            id="a1",
            tags={"drink": 0.8},
            embedding=[0.1, -2.0],
            embedding_model="m",
            namespace="users/ann",
            provenance={"source": "chat"},
            metadata={"turn": 2**70},
        )

    atom = repo.at().memory.atom("a1")
    assert atom == added
    assert (atom.content, atom.modality, atom.media_type) == ("Thé", "text", "text/plain")
    assert (atom.size_bytes, atom.sha256) == (4, hashlib.sha256("Thé".encode()).hexdigest())
    assert (atom.embedding.tolist(), atom.embedding_model) == ([0.1, -2.0], "m")
    assert (atom.tags, atom.namespace) == ({"drink": 0.8}, ("users", "ann"))
    assert (atom.provenance, atom.metadata) == ({"source": "chat"}, {"turn": 2**70})


def test_content_is_text_bytes_or_a_reference(repo):
    reference = Reference("s3://bucket/a.mp3", size_bytes=0, sha256="ab" * 32)
    with repo.edit() as tx:
        tx.memory.add("", id=1)
        tx.memory.add(b"", id="1", media_type="image/png")
        tx.memory.add(reference, id="r", media_type="audio/mpeg")

    assert [(it.id, it.content, it.modality, it.size_bytes) for it in repo.at().memory.atoms()] == [
        (1, "", "text", 0),
        ("1", b"", "image", 0),
        ("r", reference, "audio", 0),
    ]


def test_an_update_keeps_what_it_does_not_name_and_none_clears(repo):
    with repo.edit() as tx:
        old = Reference("file:///a", size_bytes=3)
        tx.memory.add(old, id="a", tags="x", embedding=[1], embedding_model="m", namespace="n")
        atom = tx.memory.update("a", content="text", embedding=None)
        with pytest.raises(stillframe.NotFound):
            tx.memory.update("b", "text")
        with pytest.raises(stillframe.NotFound):
            tx.memory.remove("b")

    assert (atom.content, atom.size_bytes, atom.embedding_model) == ("text", 4, None)
    assert (atom.tags, atom.namespace) == ({"x": 1.0}, ("n",))


def test_adding_never_overwrites_another_atom_unasked(repo):
    with repo.edit() as tx:
        first = tx.memory.add("tea")
        assert tx.memory.add("tea") == first
        assert tx.memory.add("tea", namespace="bob").id != first.id

        tx.memory.update(first.id, "coffee")
        assert tx.memory.add("tea").id != first.id
        with pytest.raises(stillframe.Conflict):
            tx.memory.add("milk", id=first.id)
        assert tx.memory.atom(first.id).content == "coffee"
        assert tx.memory.add("milk", id=first.id, replace=True).content == "milk"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"content": {"a": 1}}, "text or bytes"),
        ({"content": None}, "content"),
        ({"content": "\ud800"}, "content"),
        ({"content": Reference("nowhere")}, "scheme"),
        ({"content": Reference("a:b", sha256="12")}, "sha256"),
        ({"tags": {"a": math.nan}}, "weight"),
        ({"tags": {"a": "high"}}, "weight"),
        ({"tags": {"a": 10**400}}, "weight"),
        ({"tags": 3}, "tags"),
        ({"embedding": ["a"]}, "embedding"),
        ({"embedding_model": "m"}, "embedding"),
        ({"namespace": ["a", ""]}, "namespace"),
        ({"metadata": {"a": (1,)}}, "metadata.a"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_bad_atom_is_refused_by_the_name_of_its_field(repo, fields, named):
    with pytest.raises(stillframe.InvalidInput, match=named), repo.edit() as tx:
        tx.memory.add(**{"content": "x"} | fields)
    assert repo.log() == []


def test_an_atom_over_the_limit_is_refused(repo, monkeypatch):
    monkeypatch.setattr("stillframe._records.stored.MAX_RECORD_BYTES", 5000)
    with pytest.raises(stillframe.LimitExceeded), repo.edit() as tx:
        tx.memory.add(bytes(5001))


def test_any_version_is_queried_by_tag_namespace_and_text(repo):
    with repo.edit() as tx:
        tx.memory.add("Straße", id="a", tags={"x": 0.9, "y": 0}, namespace=("u", "a_b"))
        tx.memory.add("Cafe\u0301", id="b", tags={"x": 0.1}, namespace=("u", "a-b"))
        tx.memory.add(b"strasse", id="c", namespace=("u", "a_b2"))
        tx.memory.add("deep", id="d", namespace=("u", "a_b", "c"))
    with repo.edit() as tx:
        tx.memory.remove("a")

    atoms = repo.at("head~1").memory.atoms
    assert ids(atoms(tag="x")) == ["a", "b"]
    assert ids(atoms(tag=["x", "y"])) == ids(atoms(tag="x", min_weight=0.5)) == ["a"]
    assert ids(atoms(namespace="u/a_b")) == ["a", "d"]
    assert ids(atoms(namespace="u/a")) == []
    assert ids(atoms(text="STRASSE")) == ["a"]
    assert ids(atoms(text="café")) == ["b"]
    assert ids(atoms(modality="binary")) == ["c"]


def test_none_is_no_condition(repo):
    with repo.edit() as tx:
        atom = tx.memory.add("x")
    conditions = dict.fromkeys(["tag", "min_weight", "namespace", "text", "modality"])
    assert list(repo.at().memory.atoms(**conditions)) == [atom]


def test_1001_memories_survive_an_export_and_a_capture(repo, tmp_path):
    with repo.edit() as tx:
        for number in range(1001):
            tx.memory.add(bytes([number % 256]), embedding=[number / 3], tags={"n": number})
    repo.export("head", tmp_path / "memory.jsonl", format="stillframe")

    with stillframe.open(":memory:") as other:
        assert other.capture(tmp_path / "memory.jsonl").snapshot.state == repo.at().state
        assert len(list(other.at().memory.atoms())) == 1001


def test_an_atom_written_by_hand_is_the_same_atom_or_an_error_with_its_line(repo, tmp_path):
    def captured(*values):
        lines = [{"collection": "atoms", "key": "a", "value": value} for value in values]
        (tmp_path / "atoms.jsonl").write_text("\n".join(map(json.dumps, lines)))
        with stillframe.open(":memory:") as other:
            return other.capture(tmp_path / "atoms.jsonl").snapshot.state

    with repo.edit() as tx:
        tx.memory.add(
            "tea", id="a", tags={"x": 1.0}, namespace=["u", "v"], embedding=Vector.of([1])
        )

    loose = {"content": "tea", "tags": ["x"], "namespace": "u/v", "embedding": [1]}
    assert captured(loose | {"modality": "text", "metadata": {}}) == repo.at().state
    with pytest.raises(stillframe.SourceError, match=r"line 2.*'text'"):
        captured(loose, {"text": "tea"})


def size_on_disk(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_large_content_and_vectors_are_stored_once_however_often_tags_change(tmp_path):
    rng = random.Random(1)
    vector = Vector.of([rng.random() for _ in range(1536)])
    with stillframe.open(tmp_path) as repo, repo.edit() as tx:
        tx.memory.add(rng.randbytes(1_000_000), id="a", embedding=vector)
    before = size_on_disk(tmp_path)

    with stillframe.open(tmp_path) as repo:
        for number in range(50):
            with repo.edit() as tx:
                tx.memory.update("a", tags={"seen": number})
    assert size_on_disk(tmp_path) - before < 50 * len(vector.data) / 3


@pytest.mark.long
def test_1000_steps_that_each_append_1_kb_take_a_few_megabytes(tmp_path):
    rng, messages = random.Random(1), []
    with stillframe.open(tmp_path) as repo:
        for _ in range(1000):
            messages.append(rng.randbytes(512).hex())
            with repo.edit() as tx:
                tx.memory.add("chat", id="chat", metadata={"messages": messages}, replace=True)
        assert repo.at("head~500").memory.atom("chat").metadata["messages"] == messages[:500]
    assert size_on_disk(tmp_path) < 5_000_000
