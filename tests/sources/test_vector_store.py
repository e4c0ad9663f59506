"""GraphRAG's vector store comes and goes with its tables."""

import shutil

import pytest

import stillframe
from stillframe._errors import Conflict, DataLoss, StillframeError
from stillframe._operations.capture import members
from stillframe._sources.files.interface import InputFile
from tests.sources.samples import SAMPLES

pytest.importorskip("pyarrow")

FIRST = {
    "lancedb/entity.lance/_versions/1.manifest": b"one",
    "lancedb/entity.lance/data/a.lance": b"vectors",
}
SECOND = {
    "lancedb/entity.lance/_versions/2.manifest": b"two",
    "lancedb/entity.lance/data/b.lance": b"other vectors",
    "lancedb/text.lance/data/c.lance": b"more",
}


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def tree(folder):
    """Folders too, since LanceDB lists an empty one as a table."""
    paths = folder.rglob("*")
    return {it.relative_to(folder).as_posix(): it.is_file() and it.read_bytes() for it in paths}


@pytest.fixture
def output(tmp_path):
    put(tmp_path / "output", SAMPLES["graphrag"].make() | FIRST)
    return tmp_path / "output"


@pytest.fixture
def repo(tmp_path, output):
    with stillframe.open(tmp_path / ".stillframe") as repo:
        assert not any("lancedb" in it for it in repo.capture([output]).warnings)
        repo.snapshots.create("first")
        yield repo


def test_a_restore_and_its_undo_take_the_store_along(repo, output):
    first = tree(output)
    put(output, SAMPLES["graphrag"].make("Edited") | SECOND)
    second = tree(output)

    restored = repo.restore("first")
    assert tree(output) == first

    repo.restore(restored.safety.id, dry_run=True)
    assert tree(output) == first
    repo.restore(restored.safety.id)
    assert tree(output) == second


def test_a_change_to_the_store_alone_is_seen(repo, output):
    put(output, SECOND)
    assert {it.name for it in repo.status().files} == set(SECOND)


def test_the_store_is_restored_where_the_tables_or_everything_is_gone(repo, output, tmp_path):
    first = tree(output)
    put(output, SECOND)
    for table in output.glob("*.parquet"):
        table.unlink()
    repo.restore("first")
    assert tree(output) == first

    shutil.rmtree(output)
    repo.restore("first")
    repo.export("first", tmp_path / "copy")
    assert tree(output) == tree(tmp_path / "copy") == first


def test_a_store_that_stood_alone_is_saved_and_not_mixed_in(repo, output, tmp_path):
    put(tmp_path / "other", SECOND)
    alone = tree(tmp_path / "other")

    restored = repo.restore("first", to=tmp_path / "other")
    assert tree(tmp_path / "other") == tree(output)
    repo.restore(restored.safety.id)
    assert tree(tmp_path / "other") == alone


def test_other_subfolders_are_left_alone(repo, output):
    put(output, {"cache/entities.parquet": b"mine"} | SECOND)
    repo.restore("first")
    assert (output / "cache/entities.parquet").read_bytes() == b"mine"


def test_a_store_that_is_written_to_meanwhile_stops_the_restore(repo, output):
    put(output, SAMPLES["graphrag"].make("Edited"))
    with pytest.raises(Conflict, match="changed meanwhile"):
        repo.restore("first", confirm=lambda plan: put(output, SECOND) or True)
    assert tree(output).items() >= SECOND.items()


def test_writing_tables_alone_needs_lossy_and_leaves_the_store(repo, output):
    put(output, SAMPLES["graphrag"].make("Edited"))
    repo.capture([output])
    with pytest.raises(DataLoss) as refusal:
        repo.revert("head", only=["entities", "relationships"])
    assert "vector store" in refusal.value.losses[0]

    repo.revert("head", only=["entities", "relationships"], lossy=True)
    assert tree(output).items() >= FIRST.items()
    assert not repo.status().files


@pytest.mark.parametrize("name", ["lancedb/../../x", "lancedb//x", "cache/x", "/lancedb/x"])
def test_a_stored_name_cannot_lead_out_of_the_store(repo, output, tmp_path, monkeypatch, name):
    with monkeypatch.context() as patch:
        file = InputFile("lancedb/x", output / next(iter(FIRST)))
        found = members.member_files(
            repo._context, repo._context.store.versions.head("main").source
        )
        patch.setattr(members, "existing_members", lambda *_: found | {name: file})
        forged = repo.capture([output]).snapshot

    with pytest.raises(StillframeError, match=r"cannot be the name|is unsafe"):
        repo.export(forged.id, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
