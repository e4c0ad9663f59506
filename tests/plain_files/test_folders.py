"""A folder comes back as it was, and nothing outside it, or left out of it, is touched."""

import os
import random
import shutil
import sqlite3
import subprocess
import threading
import tracemalloc
from contextlib import closing

import pytest

import stillframe
from tests.plain_files.notes import Notes, counts, listing

ODD_NAMES = ["#draft#", "#1#2", "a b\n.md", ".hidden", "Ünï/日本.md", "A.md", "a.md", "-x", "a\\b"]


def fill(notes):
    notes.put({name: f"about {name}\r\nno end" for name in ODD_NAMES})
    notes.put({"empty.md": "", "run.sh": "true\n", "d/e/x.bin": b"\0\xff", "c.yaml": "a: 1 # b\n"})
    notes.put({os.fsdecode(b"caf\xe9.txt"): b"caf\xe9", "broken.json": "{"})
    (notes / "run.sh").chmod(0o755)
    (notes / "nothing/here").mkdir(parents=True)
    (notes / "dangling").symlink_to("../nowhere")


def test_a_removed_folder_returns_and_the_restore_can_be_undone(notes, repo):
    fill(notes)
    before = notes.listing()
    notes.snap("first")
    shutil.rmtree(notes.folder)
    notes.put({"d": "now a file", "run.sh/inside": "now a folder", "new/x": "x"})
    between = notes.listing()

    done = repo.restore("first")
    assert notes.listing() == before
    assert not repo.status()
    assert repo.capture().version is None

    repo.restore(done.undo[1])
    assert notes.listing() == between
    assert repo.verify().ok


def test_a_change_to_each_odd_file_is_reverted(notes, repo):
    fill(notes)
    notes.snap("first")
    before = notes.listing()
    (notes / "run.sh").chmod(0o644)
    notes.snap("bad", dict.fromkeys(ODD_NAMES, "bad") | {"nothing/here/x": "x"})
    notes.snap("later", {"later.md": "later"})

    repo.revert("bad")
    assert notes.listing() == before | {"later.md": (b"later", 0)}


def test_an_edit_that_keeps_size_and_time_is_seen(notes, repo):
    notes.snap("first", {"a.md": "tea"})
    old = (notes / "a.md").stat()
    notes.put({"a.md": "gin"})
    os.utime(notes / "a.md", ns=(old.st_atime_ns, old.st_mtime_ns))

    assert counts(repo.status()) == (0, 0, 1)


def test_no_link_is_followed_out_of_the_folder(notes, repo, tmp_path):
    outside = Notes(repo, tmp_path / "outside")
    outside.put({"a.md": "secret", "b.md": "secret"})
    notes.snap("first", {"sub/a.md": "mine", "b.md": "mine"})
    before, untouched = notes.listing(), outside.listing()
    shutil.rmtree(notes / "sub")
    (notes / "sub").symlink_to(outside.folder)
    (notes / "b.md").unlink()
    (notes / "b.md").symlink_to(outside / "b.md")
    notes.snap("linked")

    assert "secret" not in str([it.new for it in repo.diff("first", "linked")])
    repo.restore("first")
    assert (notes.listing(), outside.listing()) == (before, untouched)

    repo.export("linked", tmp_path / "copy")
    with pytest.raises(stillframe.InvalidInput, match="in the way"):
        repo.export("first", tmp_path / "copy")
    assert outside.listing() == untouched


def test_git_special_files_and_the_repository_are_left_alone(tmp_path):
    with stillframe.open(tmp_path / "history") as repo:
        notes = Notes(repo, tmp_path)
        os.mkfifo(notes / "pipe")
        first = notes.snap("first", {"a.md": "a", "sub/.git/HEAD": "x"})
        notes.put({"sub/.git/HEAD": "y", "sub/b.md": "b"})
        repo.restore("first")

        assert first.snapshot.counts["files"] == 1
        assert "sub/.git/" in str(first.warnings)
        assert "pipe" in str(first.warnings)
        assert notes.text("sub/.git/HEAD") == "y"
        assert (notes / "pipe").is_fifo()
        assert not (notes / "sub/b.md").exists()

        notes.put({"a.md": None})
        os.mkfifo(notes / "a.md")
        with pytest.raises(stillframe.InvalidInput, match="in the way"):
            repo.restore("first")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("seed", range(12))
def test_gitignore_leaves_out_what_git_does(notes, repo, seed):
    patterns = [
        "*.log",
        "!a.log",
        "b/",
        "/a",
        "a/**",
        "!b",
        "*",
        "!*/",
        "!*.md",
        "b/*",
        "**/c",
        "[",
    ]
    chance = random.Random(seed)
    folders = ["", "a/", "b/", "a/b/", "b/a/", "b/a/c/"]
    notes.put({it + name: "x" for it in folders for name in ("a.log", "b.log", "c.md")})
    for folder in ["", *chance.sample(folders[1:], 2)]:
        notes.put({f"{folder}.gitignore": "\r\n".join(chance.sample(patterns, 3))})
    notes.snap("first", options={"gitignore": "true"})

    subprocess.run(["git", "init", "-q"], cwd=notes.folder, check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    kept = subprocess.check_output(command, cwd=notes.folder, text=True).split()
    ours = repo.at().records.keys("files")
    assert {it for it in ours if "ignore" not in it} == {it for it in kept if "ignore" not in it}


@pytest.mark.parametrize("undo", ["restore", "revert"])
def test_what_is_ignored_or_was_then_is_never_removed(notes, repo, undo):
    files = {"sub/.gitignore": "*.log\n", "sub/old.log": "old", "a.md": "a"}
    notes.snap("first", files, options={"gitignore": "true"})
    notes.snap("second", {"sub/.gitignore": "*.tmp\n", "sub/new.tmp": "new"})

    done = repo.restore("first") if undo == "restore" else repo.revert("second")
    assert [notes.text(f"sub/{it}") for it in ("old.log", "new.tmp")] == ["old", "new"]
    assert notes.text("sub/.gitignore") == "*.log\n"
    assert "sub/old.log" in str(done.warnings)


def test_a_file_that_is_ignored_now_is_not_overwritten(notes, repo):
    notes.snap("first", {".env": "old"}, options={"gitignore": "true"})
    notes.put({".env": "new", ".gitignore": ".env"})

    assert ".env" in str(repo.restore("first").warnings)
    assert notes.text(".env") == "new"


def test_an_open_database_is_copied_whole_and_not_replaced(notes, repo, tmp_path):
    with closing(sqlite3.connect(notes / "a.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES(1)"
        )
        notes.snap("first", {"a.md": "a", "trip": "x", "trip-journal": "y"})
        assert set(repo.at().records.keys("files")) == {"a.db", "a.md", "trip", "trip-journal"}
        assert not repo.status()

        database.execute("INSERT INTO t VALUES (2)")
        notes.put({"a.md": "b"})
        with pytest.raises(stillframe.Conflict, match="has open"):
            repo.restore("first")
        assert notes.text("a.md") == "b"
        repo.restore("first", only="a.md")
        assert notes.text("a.md") == "a"

    repo.restore("first")
    with closing(sqlite3.connect(notes / "a.db")) as database:
        assert database.execute("SELECT x FROM t").fetchall() == [(1,)]


@pytest.mark.long
def test_a_large_file_is_never_in_memory_whole(notes, repo):
    size_bytes = 96 * 1024 * 1024
    with (notes / "large.bin").open("wb") as stream:
        stream.truncate(size_bytes)

    tracemalloc.start()
    notes.snap("first")
    notes.put({"large.bin": None})
    repo.restore("first")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (notes / "large.bin").stat().st_size == size_bytes
    assert peak_bytes < size_bytes / 3


def test_a_private_file_returns_private(notes, repo):
    notes.put({"sub/key.md": "x"})
    (notes / "sub/key.md").chmod(0o600)
    notes.snap("first", {"a.md": "a"})
    notes.snap("gone", {"sub/key.md": None})

    repo.revert("gone")
    assert (notes / "sub/key.md").stat().st_mode & 0o777 == 0o600


def test_a_file_that_changes_before_the_write_stops_it(notes, repo):
    notes.snap("first", {"a.md": "a"})
    notes.put({"a.md": "b"})

    with pytest.raises(stillframe.Conflict, match="changed meanwhile"):
        repo.restore("first", confirm=lambda plan: notes.put({"a.md": "c"}) or True)
    assert notes.listing() == {"a.md": (b"c", 0)}


def test_an_export_only_adds_and_so_does_its_undoing(notes, repo, tmp_path):
    fill(notes)
    notes.snap("first")
    target = Notes(repo, tmp_path / "target")
    target.put({"a.md": "overwritten", "other.md": "other"})

    done = repo.export("first", target.folder)
    assert target.listing() == notes.listing() | {"other.md": (b"other", 0)}
    repo.restore(done.undo[1])
    assert (target.text("a.md"), target.text("other.md")) == ("overwritten", "other")


def test_a_folder_travels_through_an_archive(notes, repo, tmp_path):
    notes.snap("text", {"a.md": "a"})
    fill(notes)
    notes.snap("all")
    with stillframe.open(":memory:") as other:
        for name in ("text", "all"):
            repo.snapshots.download(name, tmp_path / f"{name}.tar")
            other.snapshots.upload(tmp_path / f"{name}.tar")
        other.export("all", tmp_path / "copy")
    assert listing(tmp_path / "copy") == notes.listing()


def test_a_file_and_a_folder_are_one_source(notes, repo):
    notes.put({"MEMORY.md": "a", "days/1.md": "b", "other.md": "c"})
    repo.capture([notes / "MEMORY.md", notes / "days"], name="first")
    before = notes.listing()
    notes.put({"MEMORY.md": None, "days/2.md": "d"})

    assert counts(repo.status()) == (1, 1, 0)
    repo.restore("first")
    assert notes.listing() == before


def test_watch_sees_a_file_deep_in_a_new_subfolder(notes, repo):
    notes.put({"a.md": "a"})
    stop = threading.Event()
    looks = repo.watch(notes.folder, settle_seconds=0.05, interval_seconds=600, stop=stop)
    next(looks)
    notes.put({"x/y/.z": ""})

    assert next(looks).capture.snapshot.counts["files"] == 2


def test_masking_stores_no_clear_value(notes, repo, tmp_path):
    files = {
        "a.md": "write to ann@example.org\n",
        "b.yaml": "# bob@example.org\npassword: hunter2\nport: 1\n",
        "c.json": '{"password": "hunter2",',
        "d.bin": b"\0hunter2",
    }
    rules = stillframe.Masking(patterns=["email"], fields=["password"])
    first = notes.snap("first", files, mask=rules)
    notes.snap("second", {"b.yaml": files["b.yaml"].replace("1", "2")})
    assert "d.bin" in str(first.warnings)

    with pytest.raises(stillframe.InvalidInput, match="Placeholders"):
        repo.revert("second")
    repo.revert("second", allow_masked=True, safety_file=tmp_path / "safety")
    assert notes.text("a.md") == files["a.md"]
    assert "port: 1" in notes.text("b.yaml")

    for data in stored_blocks(repo, tmp_path):
        assert b"hunter2" not in data
        assert b"@example" not in data


def stored_blocks(repo, tmp_path):
    (path,) = (it for it in (tmp_path / ".stillframe").glob("*") if it.suffix in (".db", ".sqlite"))
    with closing(sqlite3.connect(path)) as database:
        hashes = [it for (it,) in database.execute("SELECT hash FROM blocks")]
    assert hashes
    return [repo._context.store.blocks.get(it).data for it in hashes]


def test_a_masked_export_has_no_clear_value(notes, repo, tmp_path):
    files = {"a.md": "ann@example.org", "b.toml": "# ann@example.org\nname = 'Ann'\n"}
    notes.snap("first", files | {"c.bin": b"\0ann@example.org"})
    rules = stillframe.Masking(patterns=["email"], fields=["name"])

    with pytest.raises(stillframe.DataLoss):
        repo.export("first", tmp_path / "copy", mask=rules)
    repo.export("first", tmp_path / "copy", mask=rules, lossy=True)
    written = listing(tmp_path / "copy")
    assert written.keys() == files.keys()
    assert "ann" not in str(written.values()).lower()


def test_a_masked_reader_sees_no_clear_value(notes, repo, tmp_path):
    files = {"a.md": "ann@example.org\n", "b.yaml": "- {id: 1, pin: s3cret} # bob@example.org\n"}
    notes.snap("first", files | {"c.json": '{"pin": "s3cret"'}, key="id")
    notes.snap("second", {"a.md": None, "ann@example.org.md": files["a.md"]})
    repo.masking.set_for_readers(stillframe.Masking(patterns=["email"], fields=["pin"]))
    reader = repo.tokens.login(repo.tokens.create("eve").token)

    changes = [*reader.diff("first", "second"), *(it.change for it in reader.history("a.md"))]
    reader.export("second", tmp_path / "copy")
    shown = str([changes, listing(tmp_path / "copy")])
    assert len(changes) == 4
    assert "id: 1" in shown
    assert "@example" not in shown
    assert "s3cret" not in shown
