"""What holds for Chroma, a local Qdrant and a Qdrant server alike."""

import threading

import pytest

import stillframe
from stillframe import Conflict, DataLoss, StorageError
from stillframe._sources.live.vectors import writing
from stillframe.sources import check_source
from tests.vectors.stores import GOOD, LATER, POISON, QdrantProgram


def changes(diff):
    return sorted((it.change, it.key) for it in diff)


@pytest.mark.long
def test_the_contract(program):
    program.put({1: GOOD, 2: "Bob likes coffee", 3: "Cy likes milk"}, user="ann")
    program.put({1: "A note"}, "notes")
    edits = [
        lambda: program.put({4: LATER}),
        lambda: program.put({2: "Bob likes cocoa"}, user="bob", trusted=True),
        lambda: program.delete([3]),
        lambda: program.drop("notes"),
    ]
    check_source(program.source, edits=edits, contents=program.dump)


@pytest.mark.long
def test_a_reverted_poison_is_no_longer_found(repo, program):
    for id, (name, text) in enumerate({"good": GOOD, "poison": POISON, "later": LATER}.items()):
        program.put({id: text})
        repo.capture(program.source, name=name)
    assert program.search("money")[0] == POISON
    before = program.dump()

    repo.revert("poison")

    assert sorted(program.search("money")) == [GOOD, LATER]
    assert program.dump() == {key: it for key, it in before.items() if it[0] != POISON}
    assert changes(repo.status()) == []
    for name in (POISON, "1", "memories/1"):
        assert [it.change.change for it in repo.history(name)] == ["removed", "added"]

    program.put({3: "Ann has a cat"})
    assert program.search("cat")[0] == "Ann has a cat"
    assert changes(repo.status()) == [("added", "memories/3")]


@pytest.mark.long
def test_a_dropped_collection_returns_bit_for_bit_past_any_page(repo, program):
    program.put({id: f"memory {id}" for id in range(1001)}, score=0.1 + 0.2)
    before = program.dump()
    repo.capture(program.source, name="full")
    program.drop()

    assert repo.restore("full").warnings == ()

    assert len(before) == 1001
    assert program.dump() == before
    assert changes(repo.status()) == []


@pytest.mark.long
def test_a_collection_stays_or_returns_with_the_points_that_need_it(repo, program):
    program.put({1: "A note"}, "notes")
    repo.capture(program.source)
    program.put({1: POISON})
    repo.capture(name="creates")
    program.put({2: GOOD, 3: LATER})
    repo.capture(name="full")

    repo.revert("creates")
    assert sorted(program.search("Ann")) == [GOOD, LATER]
    assert changes(repo.status()) == []

    program.drop()
    repo.restore("full", only="memories/2")
    assert program.search("Ann") == [GOOD]
    assert changes(repo.status()) == []


@pytest.mark.long
def test_selections(repo, program):
    program.put({1: GOOD}, user="ann")
    program.put({2: "Bob likes coffee"}, user="bob")
    program.put({1: "A note"}, "notes", user="ann")
    repo.capture(program.source, name="good")
    good = program.dump()
    program.put({1: POISON}, user="ann", trusted=True)
    program.put({2: POISON}, user="bob")
    program.put({1: POISON}, "notes", user="ann")
    bad = program.dump()

    repo.restore("good", only="namespace:memories", where="user=ann", field="content")

    text, _, vector = good["memories", "1"]
    assert program.dump() == bad | {
        ("memories", "1"): (text, {"user": "ann", "trusted": True}, vector)
    }


@pytest.mark.long
def test_a_vector_follows_its_text_and_outlasts_a_merged_one(repo, program):
    program.put({1: GOOD, 2: "a\nb\nc\nd"})
    repo.capture(program.source)
    good = program.dump()
    program.put({1: POISON, 2: "x\nb\nc\nd"})
    repo.capture(name="bad")
    program.put({1: POISON, 2: "x\nb\nc\ny"}, seen=1)
    later = program.dump()

    result = repo.revert("bad")

    assert program.dump() == {
        ("memories", "1"): (GOOD, {"seen": 1}, good["memories", "1"][2]),
        ("memories", "2"): ("a\nb\nc\ny", {"seen": 1}, later["memories", "2"][2]),
    }
    assert any("approximate" in it and "memories/2" in it for it in result.warnings)


@pytest.mark.long
@pytest.mark.parametrize("goes_on", [True, False])
def test_an_interrupted_write_is_resumed_or_undone(repo, program, monkeypatch, tmp_path, goes_on):
    monkeypatch.setattr(writing, "BATCH_POINTS", 2)
    program.put({id: f"good {id}" for id in range(6)})
    repo.capture(program.source)
    good = program.dump()
    program.put({id: f"bad {id}" for id in range(6)})
    repo.capture(name="bad")
    bad = program.dump()

    def fail(stage, done, total):
        if stage == "Writing":
            raise OSError("The disk is full")

    with (
        stillframe.open(tmp_path / ".stillframe", progress=fail) as failing,
        pytest.raises(StorageError, match="may have been made"),
    ):
        failing.revert("bad")

    assert program.dump() not in (good, bad)
    (interrupted,) = repo.interrupted_restores()
    repo.revert("bad") if goes_on else repo.restore(interrupted.undo[1])
    assert program.dump() == (good if goes_on else bad)
    assert not repo.interrupted_restores()


def test_a_point_that_changed_after_the_plan_is_not_written_over(repo, program):
    program.put({1: GOOD})
    repo.capture(program.source, name="good")
    program.put({1: POISON})

    with pytest.raises(Conflict, match="Nothing was changed"):
        repo.restore("good", confirm=lambda plan: program.put({1: LATER}) or True)

    assert program.search("Ann") == [LATER]
    assert not repo.interrupted_restores()


def test_masked_text_takes_its_vector_along(repo, program):
    program.put({1: "Write to ann@example.com", 2: GOOD}, ssn="078-05-1120")
    repo.capture(program.source, mask=stillframe.Masking(patterns=["email"], fields=["ssn"]))

    hidden, clear = repo.at().memory.atoms()
    assert hidden.content.startswith("Write to masked_email_")
    assert (hidden.embedding, len(clear.embedding)) == (None, 96)
    assert clear.metadata["ssn"].startswith("masked_")
    assert changes(repo.status()) == []


def test_a_store_goes_through_a_file_into_a_new_folder(repo, program, tmp_path):
    program.put({1: GOOD, 2: LATER}, user="ann")
    format = "qdrant" if isinstance(program, QdrantProgram) else "chroma"
    repo.capture(program.source)
    repo.export("head", tmp_path / "kept.jsonl", format="stillframe")

    other = repo.using(timeline="other")
    other.capture(tmp_path / "kept.jsonl")
    other.export("head", tmp_path / "new", format=format)

    assert type(program)(tmp_path / "new").dump() == program.dump()


def test_one_kind_of_store_is_not_written_into_the_other(repo, chroma, tmp_path):
    qdrant = QdrantProgram(tmp_path / "other")
    for program in (chroma, qdrant):
        program.put({1: GOOD})
    for origin, target in ((chroma, qdrant), (qdrant, chroma)):
        before = target.dump()
        repo.capture(origin.source)
        with pytest.raises(DataLoss):
            repo.export("head", target.source)
        assert target.dump() == before


def test_watch_captures_a_change(repo, program):
    program.put({1: GOOD})
    stop = threading.Event()
    looks = repo.watch(program.source, settle_seconds=0, interval_seconds=0.1, stop=stop)
    assert next(looks).capture
    program.put({2: LATER})
    assert next(looks).capture
    stop.set()
    assert list(looks) == []
    assert [it.content for it in repo.at().memory.atoms()] == [GOOD, LATER]
