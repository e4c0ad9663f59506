"""An audit line is written, or the failure to write it is reported."""

from contextlib import suppress

import pytest

import stillframe
from stillframe._storage import sqlite_locks
from tests.support.graphs import put
from tests.support.inside import store_of


@pytest.fixture
def broken_log(repo, monkeypatch):
    def fail(line):
        raise stillframe.StorageError("The disk is full.")

    put(repo, a={"n": 1})
    monkeypatch.setattr(store_of(repo).audit, "append", fail)


def give_out(repo, action, path):
    return (
        repo.export("head", path) if action == "export" else repo.snapshots.download("head", path)
    )


@pytest.mark.parametrize("action", ["export", "download"])
@pytest.mark.parametrize("ending", ["commit", "no change", "rollback"])
def test_what_leaves_during_an_edit_is_audited(repo, tmp_path, action, ending):
    put(repo, a={"n": 1})
    with suppress(ZeroDivisionError), repo.edit() as edit:
        if ending != "no change":
            edit.graph.put_entity("b")
        give_out(repo, action, tmp_path / "out.json")
        if ending == "rollback":
            raise ZeroDivisionError

    assert [line.action for line in repo.audit()] == [action]
    assert len(repo.log()) == (2 if ending == "commit" else 1)
    assert repo.verify().ok


def test_a_refusal_during_an_edit_is_audited(repo):
    put(repo, a={"n": 1})
    writer = repo.tokens.login(repo.tokens.create("bob", role="writer").token)
    with pytest.raises(stillframe.PermissionDenied), writer.edit():
        writer.gc()

    assert [(it.actor, it.action) for it in repo.audit(outcome="refused")] == [("bob", "gc")]


@pytest.mark.parametrize("action", ["export", "download"])
def test_a_line_that_cannot_be_written_is_an_error(repo, broken_log, tmp_path, action):
    with pytest.raises(stillframe.StorageError, match=r"was written, but .* audit log.* is full"):
        give_out(repo, action, tmp_path / "out.json")
    assert (tmp_path / "out.json").stat().st_size


def test_a_refusal_says_that_its_line_is_missing(repo, broken_log):
    with pytest.raises(stillframe.InvalidToken) as refusal:
        repo.tokens.login("no such token")
    assert refusal.value.__notes__ == [
        "The audit log has no line for this login. The disk is full."
    ]


def test_no_version_is_made_without_its_line(repo, broken_log):
    put(repo, a={"n": 2})
    with pytest.raises(stillframe.StorageError, match="is full"):
        repo.restore("head~1")
    assert len(repo.log()) == 2


@pytest.mark.parametrize("action", ["export", "download"])
def test_a_second_handle_does_not_wait_for_its_own_threads_edit(tmp_path, monkeypatch, action):
    monkeypatch.setattr(sqlite_locks, "LOCK_WAIT_SECONDS", 0.2)
    with stillframe.open(tmp_path / "own") as first, stillframe.open(tmp_path / "own") as second:
        put(first, a={"n": 1})
        with first.edit():
            give_out(second, action, tmp_path / "out.json")
            with pytest.raises(stillframe.Conflict, match="already writing"):
                put(second, b={})

        assert [line.action for line in first.audit()] == [action]
