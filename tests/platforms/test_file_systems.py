import stat
import sys

import pytest

import stillframe
from tests.support.graphs import write_graph

RED, BLUE = b"id,colour\na,red\n", b"id,colour\nb,blue\n"
READ_ONLY = 0o444

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="makes names that only Linux allows")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def fill(folder, files):
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        path.unlink()
    for name, data in files.items():
        (folder / name).write_bytes(data)


@pytest.mark.parametrize("later", [RED, BLUE])
@pytest.mark.parametrize(
    ("old", "new"), [("nodes.csv", "Nodes.csv"), ("nodes-\xe9.csv", "nodes-e\u0301.csv")]
)
def test_a_file_renamed_to_another_spelling_is_restored(repo, caseless, old, new, later):
    fill(caseless, {old: RED})
    repo.capture(caseless, name="before")
    fill(caseless, {new: later})

    restore = repo.restore("before")
    assert files_in(caseless) == {old: RED}
    repo.restore(restore.undo[1])
    assert files_in(caseless) == {new: later}


@on_linux
@pytest.mark.parametrize("present", [{}, {"nodes.csv": RED}])
def test_two_files_are_never_written_as_one(repo, caseless, tmp_path, present):
    fill(tmp_path / "linux", {"nodes.csv": RED, "Nodes.csv": BLUE})
    repo.capture(tmp_path / "linux", name="both")
    fill(caseless, present)

    with pytest.raises(stillframe.InvalidInput, match="would be one file"):
        repo.restore("both", to=caseless)
    assert files_in(caseless) == present

    repo.restore("both", to=tmp_path / "copy")
    assert files_in(tmp_path / "copy") == files_in(tmp_path / "linux")


@on_linux
@pytest.mark.parametrize("name", ["nodes:a.csv", "NUL.csv", "com1.nodes.csv", "a\\nodes.csv"])
def test_a_name_that_windows_reserves_is_refused_there(repo, windows, tmp_path, name):
    fill(tmp_path / "linux", {name: RED})
    repo.capture(tmp_path / "linux", name="odd")

    with pytest.raises(stillframe.InvalidInput, match="cannot be the name"):
        repo.restore("odd", to=tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_read_only_files_are_replaced_and_removed_on_windows(repo, windows, tmp_path):
    folder = tmp_path / "tables"
    fill(folder, {"nodes.csv": RED})
    repo.capture(folder, name="before")
    fill(folder, {"nodes.csv": BLUE, "nodes-2.csv": RED})
    for path in folder.iterdir():
        path.chmod(READ_ONLY)

    repo.restore("before", dry_run=True)
    repo.restore("before")
    assert files_in(folder) == {"nodes.csv": RED}
    assert stat.S_IMODE((folder / "nodes.csv").stat().st_mode) == READ_ONLY


def test_a_file_held_open_on_windows_is_awaited_then_named(repo, windows, tmp_path, monkeypatch):
    file = tmp_path / "graph.json"
    good = write_graph(file, a={"n": 1})
    repo.capture(file, name="good")
    bad = write_graph(file, a={"n": 2})

    with file.open("rb") as held:
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        with pytest.raises(stillframe.StorageError, match=r"graph\.json.*close any program"):
            repo.restore("good")
        assert files_in(tmp_path) == {file.name: bad}

        monkeypatch.setattr("time.sleep", lambda seconds: held.close())
        repo.restore("good")
    assert files_in(tmp_path) == {file.name: good}


def test_a_project_behind_a_symlink_is_one_project(tmp_path):
    """The temporary folder on macOS is such a place."""
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real", target_is_directory=True)
    good = write_graph(tmp_path / "link" / "graph.json", a={"n": 1})
    with stillframe.open(tmp_path / "link" / ".stillframe") as repo:
        repo.capture(tmp_path / "link" / "graph.json", name="good")

    moved = (tmp_path / "real").rename(tmp_path / "moved")
    write_graph(moved / "graph.json", a={"n": 2})
    with stillframe.open(moved / ".stillframe") as repo:
        repo.restore("good")
    assert files_in(moved) == {"graph.json": good}
