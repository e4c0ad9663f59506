"""What a release stored opens, whole, in every later one. Never edit these expectations."""

import shutil
from pathlib import Path

import pytest

import stillframe
from stillframe._values.encoding import encode
from tests.compatibility import format_1
from tests.support.inside import store_of
from tests.support.values import EVERY_KIND

V1_ID = "snap_575d8a51b82c8a90"
V1_STATE = "7bafcc8e922c61e4cd3cd6391fd57ea1aef82c28e5dfe2ce9119320f946febb5"
TABLES_ID = "snap_2acf6ef61420f7f6"
MAIN_HEAD = "9c688efcc2c73e663443f254f4e48a964d890bc449ad07ea4109771bb03e29c7"


@pytest.fixture
def fixtures(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "format-1")


@pytest.fixture
def repo(fixtures):
    with stillframe.open(fixtures / "project" / ".stillframe", mask_key=format_1.MASK_KEY) as repo:
        yield repo


def check_v1(repo):
    view = repo.at("v1")
    assert (repo.snapshots.get("release").id, view.state) == (V1_ID, V1_STATE)
    assert repr(view.graph.entity("values").properties["all"]) == repr(EVERY_KIND)
    assert view.graph.entity(["list", 1]).properties == {"long": format_1.LONG_BYTES}
    assert view.graph.entity(7).properties["field899"] == 899
    assert len(list(view.graph.relationships(7, direction="in"))) == 3
    assert view.graph.claim("c").object_entity == 7
    assert [atom.content for atom in view.memory.atoms()] == ["Tea", b"\x00\x01"]
    assert encode(next(iter(view.memory.atoms())).embedding) == encode(format_1.VECTOR)
    assert view.records.get("own", "key") == {"field": 1}


def check_history(repo):
    assert repo.verify(expect=MAIN_HEAD).ok
    assert [it.name for it in repo.timelines.list()] == ["fork", "main", "masked", "tables"]
    assert [(it.message, it.expired) for it in repo.log()] == [
        ("Restored from snapshot: v1", False),
        ("Insert", False),
        ("Overwrite", False),
        ("First", False),
        ("To expire", True),
    ]
    assert str(repo.diff("v1", "v2", only="entities")) == "+1 -0 ~2 =151"
    assert [it.version.message for it in repo.history("e010")][1] == "Overwrite"
    assert repo.snapshots.get("v1").pinned


def check_tables(repo, folder):
    assert repo.snapshots.get("tables").id == TABLES_ID
    repo.restore("tables", to=folder)
    assert (folder / "nodes.csv").read_bytes() == format_1.NODES
    assert (folder / "edges.csv").read_bytes() == format_1.EDGES


def test_the_fixture_has_every_kind_of_block_and_packing(repo):
    store = store_of(repo)
    rows = store.database.query("SELECT hash, data FROM blocks")
    assert {data[0] for _, data in rows} == {0, 1, 2, 3}
    assert {chr(store.blocks.get(hash).data[0]) for hash, _ in rows} == set("SNCLOX")


def test_the_repository_opens_whole(repo, fixtures, tmp_path):
    check_v1(repo)
    check_history(repo)
    assert repo.snapshots.undelete("deleted").state == repo.at("v2").state
    assert repo.audit(action="pin")[0].actor == "ada"
    assert "example.org" not in repo.at("masked").graph.entity("p").properties["mail"]

    reader = repo.tokens.login((fixtures / "token.txt").read_text())
    assert reader.at("v1").graph.entity("e000").type == "Filler"
    with pytest.raises(stillframe.PermissionDenied):
        reader.snapshots.download("v1", tmp_path / "refused")


def test_its_files_and_its_safety_snapshot_restore(repo, fixtures, tmp_path):
    safety = repo.snapshots.get("safety")
    repo.restore(safety)
    assert (fixtures / "project" / "tables" / "nodes.csv").read_bytes() == format_1.TORN
    check_tables(repo, tmp_path / "out")


def test_it_can_still_be_written_and_collected(repo):
    repo.revert("head")
    repo.gc()
    assert not repo.diff("v2")
    assert repo.verify().ok


def test_the_archives_upload(fixtures, tmp_path):
    with stillframe.open(":memory:") as repo:
        for name in ("v1.archive", "tables.archive"):
            repo.snapshots.upload(fixtures / name)
        check_v1(repo)
        check_tables(repo, tmp_path / "out")


def test_the_remote_pulls(fixtures, tmp_path):
    with stillframe.open(tmp_path / "new" / ".stillframe") as repo:
        repo.pull(fixtures / "remote")
        check_v1(repo)
        check_history(repo)
        check_tables(repo, tmp_path / "out")


def test_the_same_content_still_gets_the_same_ids(tmp_path):
    (tmp_path / "nodes.csv").write_bytes(format_1.NODES)
    (tmp_path / "edges.csv").write_bytes(format_1.EDGES)
    with stillframe.open(":memory:") as repo, stillframe.open(":memory:") as files:
        with repo.edit() as tx:
            format_1.first_edit(tx)
        assert repo.snapshots.create("v1").id == V1_ID
        assert files.capture(tmp_path, name="tables", key="code").snapshot.id == TABLES_ID
