import io
import os
import shutil
from pathlib import Path

import pytest

import stillframe
from stillframe._sources import registry
from tests.support.graphs import counts, entities, put, write_graph
from tests.support.inside import block_hashes, block_holding, flip_byte


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / "project" / ".stillframe") as repo:
        yield repo


@pytest.fixture
def file(repo, tmp_path):
    return tmp_path / "project" / "graph.json"


@pytest.fixture
def tables(repo, tmp_path):
    folder = tmp_path / "project" / "tables"
    folder.mkdir()
    (folder / "nodes.csv").write_text("id,colour\na,red\nb,blue\n")
    (folder / "edges.csv").write_text("source,target\na,b\n")
    (folder / "README.md").write_text("Not a table.")
    return folder


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_restore_is_byte_exact_and_can_be_undone(repo, file):
    good = write_graph(file, a={"n": 1})
    repo.capture(file, name="good")
    unsaved = write_graph(file, a={"n": 2}, b={})

    plan = repo.restore("good", dry_run=True)
    assert (counts(plan.changes), plan.written) == ((0, 1, 1), (str(file),))
    assert files_in(file.parent) == {"graph.json": unsaved}
    assert len(repo.log()) == 1

    done = repo.restore("good")
    assert files_in(file.parent) == {"graph.json": good}
    assert not repo.status()
    repo.restore(done.undo[1])
    assert file.read_bytes() == unsaved


def test_status_stores_nothing_and_sees_past_an_equal_mtime(repo, file):
    write_graph(file, a={"n": 1})
    repo.capture(file)
    before, stat = block_hashes(repo), file.stat()
    write_graph(file, a={"n": 2})
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    assert counts(repo.status()) == (0, 0, 1)
    assert block_hashes(repo) == before


def test_an_unchanged_source_is_not_parsed(repo, file, monkeypatch):
    write_graph(file, a={})
    first = repo.capture(file)
    monkeypatch.setitem(registry.format_named("node-link").__dict__, "read", None)

    again = repo.capture()
    assert (again.version, again.snapshot, again.snapshot.existed) == (None, first.snapshot, True)


def test_changed_bytes_with_equal_records_are_a_version(repo, file):
    original = write_graph(file, a={})
    first = repo.capture(file).snapshot
    file.write_bytes(original + b"\n\n")
    second = repo.capture().snapshot

    diff = repo.diff(first, second)
    assert (first.state, list(diff)) == (second.state, [])
    assert [(it.name, it.change) for it in diff.files] == [("graph.json", "modified")]
    assert first.checksum != second.checksum


def test_a_target_that_does_not_parse_is_kept_as_bytes_and_is_never_head(repo, file):
    good = write_graph(file, a={})
    repo.capture(file, name="good")
    file.write_bytes(good[:20])
    with pytest.raises(stillframe.SourceError, match=r"graph\.json"):
        repo.capture()

    done = repo.restore("good")
    assert file.read_bytes() == good
    assert {version.state for version in repo.log()} == {repo.at("good").state}
    assert "bytes alone" in repo.diff(done.safety, "good").warnings[0]

    repo.restore(done.undo[1])
    assert (file.read_bytes(), entities(repo)) == (good[:20], {"a": {}})


def test_a_deleted_file_or_folder_comes_back(repo, tables):
    repo.capture(tables, name="good")
    expected = files_in(tables)
    shutil.rmtree(tables)

    assert repo.restore("good").safety is None
    assert files_in(tables) == {name: expected[name] for name in ("nodes.csv", "edges.csv")}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and symlinks")
def test_mode_and_symlink_are_kept(repo, file, tmp_path):
    real = tmp_path / "real.json"
    good = write_graph(real, a={})
    file.symlink_to(real)
    repo.capture(file, name="good")
    write_graph(real, b={})
    real.chmod(0o440)

    repo.restore("good")
    assert (file.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        good,
        0o440,
    )


def test_a_file_that_changes_meanwhile_is_not_replaced(repo, file):
    write_graph(file, a={})
    repo.capture(file, name="good")
    write_graph(file, b={})

    with pytest.raises(stillframe.Conflict, match="changed meanwhile"):
        repo.restore("good", confirm=lambda plan: bool(write_graph(file, newest={})))
    assert b"newest" in file.read_bytes()
    assert list(files_in(file.parent)) == ["graph.json"]


def test_a_member_that_appears_meanwhile_stops_the_restore(repo, tables):
    repo.capture(tables, name="good")
    (tables / "nodes.csv").write_text("id\nc\n")

    def add_member(plan):
        return (tables / "more.csv").write_text("source,target\nb,a\n") > 0

    with pytest.raises(stillframe.Conflict, match="changed meanwhile"):
        repo.restore("good", confirm=add_member)


def test_damaged_originals_never_reach_the_target(repo, file):
    write_graph(file, a={})
    repo.capture(file, name="good")
    flip_byte(repo, block_holding(repo, '"nodes"'))
    present = write_graph(file, b={})

    with pytest.raises(stillframe.SnapshotCorrupted):
        repo.restore("good")
    assert files_in(file.parent) == {"graph.json": present}


def test_members_that_the_snapshot_lacks_are_saved_and_removed(repo, tables):
    repo.capture(tables, name="good")
    good = files_in(tables)
    (tables / "more.csv").write_text("source,target\nb,a\n")
    later = files_in(tables)

    done = repo.restore("good")
    assert (done.removed, files_in(tables)) == ((str(tables / "more.csv"),), good)
    repo.restore(done.undo[1])
    assert files_in(tables) == later


def test_a_member_too_damaged_to_recognise_is_an_error_not_a_removal(repo, file, tmp_path):
    folder = file.parent / "graphs"
    folder.mkdir()
    write_graph(folder / "a.json", a={})
    write_graph(folder / "b.json", b={})
    repo.capture(folder)
    (folder / "b.json").write_text("garbage")

    with pytest.raises(stillframe.SourceError, match=r"b\.json"):
        repo.capture()


def test_an_interrupted_restore_is_noticed_and_can_be_finished(repo, tables, monkeypatch):
    repo.capture(tables, name="good")
    good = files_in(tables)
    (tables / "nodes.csv").write_text("id\nx\ny\n")
    (tables / "edges.csv").write_text("source,target\nx,y\n")
    replace = Path.replace

    def replace_once(path, target):
        monkeypatch.setattr(Path, "replace", lambda *_: open("/no/such/folder"))  # noqa: PTH123, SIM115
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_once)
    with pytest.raises(stillframe.StorageError):
        repo.restore("good")
    monkeypatch.undo()

    (interrupted,) = repo.interrupted_restores()
    assert interrupted.finish == ("restore", "good")
    assert sorted(entities(repo, interrupted.undo[1])) == ["x", "y"]
    repo.restore("good")
    assert (files_in(tables), repo.interrupted_restores()) == (good, [])


def test_to_and_export_leave_head_and_source_alone(repo, file, tmp_path):
    good = write_graph(file, a={})
    repo.capture(file, name="good")
    write_graph(file, b={})
    head = repo.capture().version
    other = tmp_path / "other.json"
    overwritten = write_graph(other, precious={})

    done = repo.restore("good", to=other)
    repo.export("good", tmp_path / "new" / "copy.json")
    assert other.read_bytes() == (tmp_path / "new" / "copy.json").read_bytes() == good
    repo.restore(done.undo[1])
    assert (other.read_bytes(), repo.log()[0]) == (overwritten, head)


def test_an_export_that_fails_midway_leaves_the_old_file(repo, tmp_path, monkeypatch):
    put(repo, a={})
    target = tmp_path / "out" / "graph.graphml"
    target.parent.mkdir()
    target.write_text("old")

    def write(content, output):
        output.create(output.file_name).write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(registry.format_named("graphml").__dict__, "write", write)
    with pytest.raises(stillframe.StorageError, match="No space"):
        repo.export("head", target)
    assert files_in(target.parent) == {"graph.graphml": b"old"}


def test_an_export_says_what_it_would_lose_and_needs_lossy(repo, tmp_path):
    with repo.edit() as tx:
        tx.graph.put_entity("a")
        tx.graph.put_claim("c1", subject="a", predicate="p")
    target = tmp_path / "graph.graphml"

    with pytest.raises(stillframe.DataLoss) as caught:
        repo.export("head", target)
    assert (caught.value.losses, target.exists()) == (
        ("claims: 1 would be lost, such as c1",),
        False,
    )
    assert repo.export("head", target, lossy=True).losses == caught.value.losses


def test_a_graph_that_needs_two_tables_is_pointed_to_a_folder(repo, file, tmp_path):
    write_graph(file, [("a", "b")], a={"n": 1}, b={"n": 2})
    repo.capture(file)

    with pytest.raises(stillframe.DataLoss) as caught:
        repo.export("head", tmp_path / "out.csv")

    assert "a folder, with `format='csv'`" in caught.value.hint
    assert repo.export("head", tmp_path / "out", format="csv").losses == ()


def test_revert_and_partial_restore_merge_into_the_present_file(repo, file):
    write_graph(file, a={"n": 1}, b={"n": 1})
    repo.capture(file, name="good")
    write_graph(file, a={"n": 2}, b={"n": 1})
    repo.capture(name="bad")
    write_graph(file, a={"n": 2}, b={"n": 5}, unsaved={})

    repo.revert("bad")
    assert entities(repo) == {"a": {"n": 1}, "b": {"n": 5}, "unsaved": {}}
    repo.restore("good", only="b")
    assert entities(repo) == {"a": {"n": 1}, "b": {"n": 1}, "unsaved": {}}
    assert not repo.status()


def test_keys_survive_renumbering_and_a_revert_gives_no_id_twice(repo, file):
    write_graph(file, [("1", "2")], **{"1": {"code": "ANN"}, "2": {"code": "BOB"}})
    repo.capture(file, name="first", key="code")
    write_graph(file, **{"7": {"code": "ANN"}, "2": {"code": "CY"}})
    assert counts(repo.diff("first", repo.capture().snapshot)) == (1, 1, 0)

    repo.restore("first", only=["BOB", "relationships"])
    assert sorted(entities(repo)) == ["ANN", "BOB", "CY"]
    assert [it.id for it in repo.at().graph.neighbours("ANN")] == ["BOB"]


def test_entities_that_share_a_key_stay_apart_with_their_edges(repo, file):
    nodes = {"1": {"code": "X"}, "2": {"code": "X"}, "3": {}}
    write_graph(file, [("1", "3")], **nodes)
    assert "not unique: 3" in repo.capture(file, key="code").warnings[0]
    write_graph(file, [("2", "3")], **nodes)
    assert counts(repo.status(), "relationships") == (1, 1, 0)

    with pytest.raises(stillframe.InvalidInput, match="No entity has the field cod"):
        repo.capture(file, key="cod")


def test_sides_that_are_keyed_differently_say_so(repo, file):
    write_graph(file, a={"name": "Ann", "uuid": "u1"})
    repo.capture(file, name="one", key="name")
    repo.capture(file, name="two", key="uuid")
    assert "keyed differently (by name, then by uuid)" in repo.diff("one", "two").warnings[0]


def test_a_timeline_is_captured_or_edited_not_both(repo, file, tmp_path):
    write_graph(file, a={})
    repo.capture(file)
    with pytest.raises(stillframe.Conflict) as caught:
        put(repo, b={})
    assert "fork" in caught.value.hint

    repo.timelines.fork("edits")
    with stillframe.open(tmp_path / "project" / ".stillframe", timeline="edits") as fork:
        put(fork, b={})
        assert not fork.at().version.source
        with pytest.raises(stillframe.Conflict):
            fork.capture(file)


def test_a_snapshot_from_several_places_needs_a_target(repo, file):
    twin = file.with_name("twin.json")
    twin.write_bytes(write_graph(file, a={}))
    snapshot = repo.capture(file).snapshot
    second = repo.capture(twin)
    assert (second.snapshot, "timeline=" in second.warnings[0]) == (snapshot, True)

    with pytest.raises(stillframe.InvalidInput, match="several places"):
        repo.restore(snapshot)


def test_a_copied_project_restores_its_own_files(repo, file, tmp_path):
    good = write_graph(file, a={})
    repo.capture(file, name="good")
    bad = write_graph(file, b={})
    repo.close()
    shutil.copytree(file.parent, tmp_path / "copy")

    with stillframe.open(tmp_path / "copy" / ".stillframe") as copy:
        copy.restore("good")
    assert ((tmp_path / "copy" / "graph.json").read_bytes(), file.read_bytes()) == (good, bad)


def test_a_location_from_an_archive_is_not_touched_until_it_is_named(repo, file):
    good = write_graph(file, a={})
    archive = io.BytesIO()
    with stillframe.open(":memory:") as origin:
        origin.snapshots.download(origin.capture(file, name="theirs").snapshot, archive)
    mine = write_graph(file, mine={})
    repo.snapshots.upload(io.BytesIO(archive.getvalue()))

    assert "was not written" in repo.restore("theirs").warnings[0]
    for attempt in (repo.status, repo.capture, lambda: repo.restore("theirs")):
        with pytest.raises(stillframe.InvalidInput, match="recorded elsewhere"):
            attempt()
    assert file.read_bytes() == mine

    repo.restore("theirs", to=file)
    assert file.read_bytes() == good


def test_records_only_keeps_no_bytes_and_restores_through_the_writer(repo, file):
    write_graph(file, a={"n": 1})
    repo.capture(file, name="good", records_only=True)
    with pytest.raises(ValueError, match="not enough values"):
        block_holding(repo, '"nodes"')

    bad = write_graph(file, b={})
    done = repo.restore("good")
    assert (entities(repo), bool(repo.status())) == ({"a": {"n": 1}}, False)
    repo.restore(done.undo[1])
    assert file.read_bytes() == bad
