"""A mistake gets a message and a status, and leaves nothing behind."""

import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import stillframe
from stillframe._cli import app
from stillframe._cli.invocation import Invocation
from stillframe._cli.passwords import without_password
from tests.cli.running import program, write_memory


@pytest.mark.parametrize(
    "arguments",
    [
        ("snap", "missing.graphml"),
        ("snap", "torn.jsonl"),
        ("snap", "torn.jsonl", "--repo", "a/b/repo"),
        ("snap", "--name", " "),
        ("upload", "torn.jsonl"),
        ("watch", "missing.graphml"),
        ("list",),
    ],
)
def test_a_failed_first_command_leaves_no_repository(shell, arguments):
    Path("torn.jsonl").write_text('{"type": "entity", "name": "Ad')

    assert shell(*arguments, status=2).err.startswith("error: ")
    assert [it.name for it in Path().iterdir()] == ["torn.jsonl"]


def test_a_new_repository_that_another_has_opened_stays(shell):
    with pytest.raises(RuntimeError), Invocation().open(create=True):
        other = stillframe.open(".stillframe")
        raise RuntimeError

    with other:
        other.snapshots.create("kept")
    assert shell.names() == ["kept"]


def test_a_new_repository_stays_if_another_commits_while_the_failed_command_ends(
    shell, monkeypatch
):
    def commit_then_close(repo, close=stillframe.Repository.close):
        other = stillframe.open(".stillframe")
        other.snapshots.create("kept")
        close(other)
        close(repo)

    with monkeypatch.context() as patch:
        patch.setattr(stillframe.Repository, "close", commit_then_close)
        shell("snap", "missing.graphml", status=2)
    assert shell.names() == ["kept"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8, and bash")
def test_a_printed_command_names_a_path_that_is_not_utf_8(shell):
    name = os.fsdecode(b"l'\\caf\xe9 \xc3\xa9")
    Path(f"{name}.csv").write_text("source,target\na,b\n")
    shell("snap", f"{name}.csv", "--name", "first", "--repo", name)
    Path(f"{name}.csv").write_text("source,target\n")

    printed = shell("restore", "first", "--repo", name).out
    command = printed.partition("To undo: stillframe")[2]
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {command}"]).splitlines()

    assert words[-1] == os.fsencode(name)
    assert "files: ~ l'\\caf\\udce9 é.csv" in printed


@pytest.mark.parametrize(
    "arguments",
    [
        ("diff",),
        ("diff", "nothing"),
        ("diff", "v1", "--only", "nothing"),
        ("diff", "@tuesday"),
        ("list", "--take", "many"),
        ("list", "--take", "-1"),
        ("list", "--sort", "colour"),
        ("list", "--repo", ""),
        ("list", "--timeline", ""),
        ("log", "--take", "-1"),
        ("history", "nobody"),
        ("gc", "--grace", "soon"),
        ("prune", "--keep-last", "0"),
        ("snap", "--format", "nothing"),
        ("watch", "--settle", "nan"),
        ("timeline", "nothing"),
        ("restor",),
    ],
)
def test_bad_input_exits_with_two(shell, memory, arguments):
    result = shell(*arguments, status=2)

    assert (result.out, result.err[:7]) == ("", "error: ")
    assert shell.names() == ["v2", "v1"]


def test_a_broken_source_is_told_with_its_line_the_outcome_and_a_hint(shell):
    path = Path("g.graphml")
    path.write_text('<graphml><graph><node id="a"/></graph></graphml>')
    shell("snap", path)
    path.write_text("<graphml>\n<graph><node")

    error, hint = shell("snap", status=2).err.splitlines()
    assert error.startswith("error: g.graphml, line 2: ")
    assert error.endswith("Nothing was stored.")
    assert hint.startswith("hint: ")


def test_conflicts_are_named(shell, memory):
    write_memory(memory, {"Ada": ["born 1851"], "Charles": [], "Luigi": ["wrote the sketch"]})
    shell("snap")

    assert "Luigi" in shell("revert", "v2", status=3).err
    assert "hint: " in shell("snap", "--name", "v1", status=3).err


def test_candidates_are_listed(shell, memory):
    shell("snap", "--name", "good")
    message = shell("show", "good", status=2).err

    assert shell.json("show", "v1")["id"] in message
    assert message.count("snap_") == 2


def test_damage_exits_with_one_and_names_the_snapshot(shell, memory):
    state = bytes.fromhex(shell.json("show", "v1")["state"])
    with closing(sqlite3.connect(".stillframe/repository.sqlite")) as database, database:
        database.execute("UPDATE blocks SET data = x'00ff' WHERE hash = ?", (state,))

    assert "Hurt: snapshot v1" in shell("verify", status=1).out
    assert shell.json("verify", status=1)["ok"] is False
    shell("diff", "v1", status=1)


def test_verify_notices_a_missing_version(shell, memory):
    shell("verify", "--expect", shell.json("show", "v1")["version"])
    shell("verify", "--expect", "ab" * 32, status=1)


def test_a_failing_disk_exits_with_four(shell, memory):
    assert "cannot hold a repository" in shell("snap", "--repo", memory / "repo", status=4).err


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hun/ter2", "hun ter2"])
def test_a_password_is_never_echoed(shell, password):
    address = f"postgresql://ada:{password}@localhost/graphs"

    assert "ter2" not in program("list", address, status=2).err
    assert shlex.split(Invocation(repo=address).command_line(["log"]))[-1] == (
        "postgresql://ada@localhost/graphs"
    )


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://h/db?password=x&sslmode=require", "postgresql://h/db?sslmode=require"),
        ("postgresql://h:5432/db?user=a&password=x@y", "postgresql://h:5432/db?user=a"),
        ("postgresql://ada@h:5432/db", "postgresql://ada@h:5432/db"),
        ("folder/a:b@c", "folder/a:b@c"),
    ],
)
def test_only_the_password_is_taken_out_of_an_address(address, shown):
    assert without_password(address) == shown


@pytest.mark.parametrize(("remedy", "name"), [("finish", "old"), ("undo", "new")])
def test_every_command_warns_of_an_interrupted_restore(shell, monkeypatch, remedy, name):
    nodes, edges = Path("nodes.csv"), Path("edges.csv")
    for each in ("old", "new"):
        nodes.write_text(f"id,label\n{each},A\n")
        edges.write_text(f"source,target\n{each},{each}\n")
        shell("snap", nodes, edges, "--name", each)

    def interrupt_after(source, target, replace=os.replace):
        replace(source, target)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", interrupt_after)
        shell("restore", "old", status=130)

    assert "interrupted" in shell("log", "--json").err
    (advice,) = [it for it in shell("list").err.splitlines() if f"To {remedy} it" in it]
    shell(*shlex.split(advice.partition("stillframe")[2]))

    assert name in nodes.read_text()
    assert name in edges.read_text()
    assert shell("list").err == ""


def test_ctrl_c_while_python_makes_a_class_is_no_fault(shell, monkeypatch):
    class Interrupting:
        def __set_name__(self, owner, name):
            raise KeyboardInterrupt

    monkeypatch.setattr(app, "load_command", lambda _: type("Any", (), {"it": Interrupting()}))
    assert shell("list", status=130).err.strip() == "Interrupted."


def test_a_restore_that_stops_halfway_prints_the_command_that_finishes_it(capsys, monkeypatch):
    half_done = SimpleNamespace(target=["neo4j://db"], finish=["restore", "v1"], undo=None)
    error = stillframe.StorageError("It stopped.", hint="`repo.interrupted_restores()` says how.")

    with pytest.raises(stillframe.StorageError), Invocation(repo=":memory:").open() as repo:
        monkeypatch.setattr(repo, "interrupted_restores", lambda: [half_done])
        raise error
    assert "To finish it: stillframe restore v1" in capsys.readouterr().err
