"""What an error or a Ctrl-C says about what changed, beyond the table of operations."""

import errno
import os
import sqlite3

import pytest

import stillframe
from stillframe import StorageError
from stillframe._cli.app import run
from stillframe._sources.live.sql.database import SqlDatabase
from stillframe._storage import sqlite
from tests.faults import operations
from tests.faults.source_writes import MergeFile, RevertInSqlite, memory_file
from tests.faults.transfers import EncryptedPush
from tests.support.inside import store_of


def _fail_after(patch, owner, name, error):
    real = getattr(owner, name)

    def failing(*arguments):
        real(*arguments)
        raise error

    patch.setattr(owner, name, failing)


def test_the_command_says_how_to_undo_what_ctrl_c_stopped(tmp_path, monkeypatch, capsys):
    operation = operations.Restore(tmp_path / ".stillframe", tmp_path)
    with operation.open() as repo:
        operation.prepare(repo)
    command = ["--repo", str(operation.location), "restore"]

    with monkeypatch.context() as patch:
        _fail_after(patch, os, "replace", KeyboardInterrupt())
        assert run([*command, "first", "--yes"]) == 130

    said = capsys.readouterr().err
    assert "Interrupted.\n" in said and "graph.json may have been written" in said
    safety = said.split("undo it: `stillframe restore ")[1].split("`")[0]
    assert run([*command, safety, "--yes"]) == 0
    assert operation.found() == operation.files(1)


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        (sqlite3.SQLITE_FULL, "Nothing was changed."),
        (sqlite3.SQLITE_IOERR_WRITE, "Nothing was changed."),
        (sqlite3.SQLITE_IOERR_FSYNC, "may have been stored."),
    ],
)
def test_a_commit_that_may_come_back_from_the_log_is_not_denied(code, outcome, monkeypatch):
    real, failure = sqlite.run_patiently, sqlite3.OperationalError("disk I/O error")
    failure.sqlite_errorcode = code

    def failing_commit(connection, sql, values=()):
        if sql == "COMMIT":
            raise failure
        return real(connection, sql, values)

    with stillframe.open(":memory:") as repo:
        monkeypatch.setattr(sqlite, "run_patiently", failing_commit)
        with pytest.raises(StorageError) as raised:
            operations.write(repo, 0)
    assert str(raised.value).endswith(outcome)


def test_the_hint_about_the_cause_comes_before_the_one_about_finishing(tmp_path, monkeypatch):
    operation = operations.Restore(tmp_path / ".stillframe", tmp_path)
    with operation.open() as repo:
        operation.prepare(repo)
        failure = StorageError("It is gone. Nothing was stored.", hint="Plug it in.")
        _fail_after(monkeypatch, os, "replace", failure)
        with pytest.raises(StorageError, match=r"Nothing more was stored.*may have been written"):
            operation.run(repo)
    assert failure.hint.startswith("Plug it in. Run it again, or undo it")


def test_a_database_that_refuses_a_write_does_not_hide_the_safety_snapshot(tmp_path, monkeypatch):
    def refuse(*_):
        raise StorageError("The disk is full. Nothing was changed.")

    operation = RevertInSqlite(tmp_path / ".stillframe", tmp_path)
    with operation.open() as repo:
        operation.prepare(repo)
        monkeypatch.setattr(SqlDatabase, "apply", refuse)
        truth = r"full\. A safety snapshot was taken, but .* not written\.$"
        with pytest.raises(StorageError, match=truth):
            operation.run(repo)
        assert repo.snapshots.get("safety") and not repo.interrupted_restores()


def test_a_failed_change_of_passphrase_says_to_keep_both(tmp_path, monkeypatch):
    operation = EncryptedPush(tmp_path / ".stillframe", tmp_path)
    with operation.open() as repo:
        operation.run(repo)
        _fail_after(monkeypatch, os, "replace", OSError(errno.EIO, "The disk failed"))
        with pytest.raises(StorageError, match="passphrase may have been changed") as raised:
            repo.push(operation.remote, passphrase=operation.passphrase, new_passphrase="other")
    assert "Keep both" in raised.value.hint


def test_an_error_of_the_callers_own_code_in_an_edit_stays_as_it_is(tmp_path):
    with stillframe.open(":memory:") as repo, pytest.raises(FileNotFoundError), repo.edit():
        (tmp_path / "missing").read_bytes()


def test_an_action_inside_another_does_not_deny_what_that_one_changed(tmp_path, monkeypatch):
    operation = operations.Gc(tmp_path / ".stillframe", tmp_path)

    def progress(stage, done, total):
        if stage == "Shrinking the database":
            _fail_after(monkeypatch, store_of(repo).database, "execute", KeyboardInterrupt())
            repo.timelines.fork("other")

    with stillframe.open(operation.location, progress=progress) as repo:
        with pytest.raises(KeyboardInterrupt) as raised:
            repo.gc()
        monkeypatch.undo()

    (note,) = raised.value.__notes__
    assert note.startswith("The garbage was removed")


def test_gits_driver_does_not_merge_again_what_it_may_have_written(tmp_path, monkeypatch, capsys):
    operation = MergeFile(tmp_path / ".stillframe", tmp_path)
    operation.prepare(None)
    monkeypatch.chdir(operation.source)
    _fail_after(monkeypatch, os, "replace", OSError(errno.EIO, "The disk failed"))

    assert run(["git", "merge-driver", *operation.old, "7", "memory.jsonl"]) != 0
    assert "either as it was or wholly merged" in capsys.readouterr().err
    assert operation.found()["ours.jsonl"] == memory_file(1, 1)
