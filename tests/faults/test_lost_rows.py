"""A row that vanishes from the catalog is reported, costs no data, and can be brought back."""

from datetime import timedelta

import pytest

import stillframe
from stillframe import Retention, SnapshotCorrupted
from stillframe._storage import ledger
from tests.faults.operations import content, read, write
from tests.remotes.scenes import everything
from tests.support.inside import block_hashes, run_sql, store_of

_OLD = "(SELECT hash FROM snapshots WHERE name = 'old')"
_LOSSES = {
    "snapshot": ["DELETE FROM snapshots WHERE name = 'old'"],
    "every trace of a snapshot": [
        f"DELETE FROM tags WHERE snapshot = {_OLD}",
        f"DELETE FROM takings WHERE snapshot = {_OLD}",
        "DELETE FROM snapshots WHERE name = 'old'",
    ],
    "first taking of two": ["DELETE FROM takings WHERE seq = (SELECT min(seq) FROM takings)"],
    "last taking of two": ["DELETE FROM takings WHERE seq = (SELECT max(seq) FROM takings)"],
    "all snapshots": ["DELETE FROM tags", "DELETE FROM takings", "DELETE FROM snapshots"],
    "fork": ["DELETE FROM timelines WHERE name = 'fork'"],
}


def _fill(repo):
    write(repo, 0)
    repo.snapshots.create("old", tags=["tag"])
    repo.snapshots.pin("old")
    write(repo, 40)
    repo.snapshots.create("new", tags=["tag"])
    repo.snapshots.create("old", at="old")
    repo.timelines.fork("fork")


@pytest.fixture(params=["made here", "pulled"])
def repo(request, clock, tmp_path):
    with stillframe.open(":memory:", clock=clock) as repo:
        _fill(repo)
        repo.push(tmp_path / "remote")
        if request.param == "made here":
            yield repo
            return

    with stillframe.open(":memory:", clock=clock) as repo:
        repo.pull(tmp_path / "remote")
        yield repo


@pytest.mark.parametrize("loss", _LOSSES)
def test_a_lost_row_is_reported_stops_cleaning_and_heals(repo, loss, tmp_path):
    for step in (41, 42):
        write(repo, step)
    expected, blocks = everything(repo), block_hashes(repo)
    for sql in _LOSSES[loss]:
        assert run_sql(repo, sql)

    assert any("gone from the catalog" in it for it in repo.verify().problems)
    with pytest.raises(SnapshotCorrupted):
        repo.prune(Retention(max_age=timedelta(), expire_versions=True))
    with pytest.raises(SnapshotCorrupted):
        repo.gc(grace=timedelta())
    assert block_hashes(repo) == blocks

    repo.pull(tmp_path / "remote", heal=True)
    assert repo.verify().problems == ()
    assert everything(repo) == expected


def test_a_lost_snapshot_is_not_pushed_as_a_deletion(repo, tmp_path):
    run_sql(repo, "DELETE FROM snapshots WHERE name = 'new'")
    with pytest.raises(SnapshotCorrupted, match="gone from the catalog"):
        repo.push(tmp_path / "remote")

    with stillframe.open(":memory:") as other:
        other.pull(tmp_path / "remote")
        assert read(other, "new") == content(40)


def test_a_push_looks_for_lost_rows_once(repo, tmp_path, monkeypatch):
    repo.snapshots.delete("new")
    repo.gc(grace=timedelta())
    scans, scan = [], ledger.lost_rows
    monkeypatch.setattr(ledger, "lost_rows", lambda store: scans.append(store) or scan(store))

    # With `heal`, the whole catalogs are compared.
    (deleted,) = repo.push(tmp_path / "remote", heal=True).deleted
    assert deleted.name == "new"
    assert len(scans) == 1


def test_a_lost_snapshot_can_be_taken_again_from_the_version_that_verify_names(repo):
    snapshot = repo.snapshots.get("new")
    run_sql(repo, "DELETE FROM snapshots WHERE name = 'new'")

    (problem,) = repo.verify().problems
    assert problem.startswith(f"Snapshot {snapshot.id} of version {snapshot.version[:16]} ")
    repo.snapshots.create("new", at=snapshot.version[:16])
    assert repo.verify().ok


def test_a_purged_snapshot_is_lost_only_once_it_has_come_back(repo, tmp_path):
    repo.snapshots.delete("new")
    assert repo.gc(grace=timedelta()).snapshots_purged == 1
    assert repo.verify().ok

    repo.pull(tmp_path / "remote", revive=True)
    run_sql(repo, "DELETE FROM snapshots WHERE name = 'new'")
    assert not repo.verify().ok


def test_a_damaged_line_about_a_purge_does_not_stop_gc(repo):
    repo.snapshots.delete("new")
    repo.gc(grace=timedelta())
    run_sql(repo, "DELETE FROM audit WHERE action = 'purge'")

    (problem,) = repo.verify().problems
    assert "audit log" in problem
    repo.gc()


def test_a_purge_during_verify_is_no_loss(tmp_path, monkeypatch):
    with stillframe.open(tmp_path) as repo, stillframe.open(tmp_path) as other:
        _fill(repo)
        repo.snapshots.delete("new")
        query, purged = store_of(repo).database.query, []

        def purge_first(sql, *values):
            if sql == "SELECT hash FROM snapshots":
                purged.append(other.gc(grace=timedelta()).snapshots_purged)
            return query(sql, *values)

        monkeypatch.setattr(store_of(repo).database, "query", purge_first)
        assert repo.verify().problems == ()
        assert purged[0] == 1


def test_the_only_other_timeline_does_not_stand_in_for_a_lost_one(repo):
    run_sql(repo, "DELETE FROM timelines WHERE name = 'main'")
    with pytest.raises(SnapshotCorrupted):
        read(repo)


@pytest.mark.parametrize("sql", [*_LOSSES["first taking of two"], "UPDATE audit SET body = 'x'"])
def test_what_cannot_be_mended_stays_behind_in_a_copy(repo, sql, tmp_path):
    run_sql(repo, sql)
    repo.push(tmp_path / ".stillframe")

    with stillframe.open(tmp_path / ".stillframe") as copy:
        assert copy.verify().ok
        assert (read(copy, "old"), read(copy, "new")) == (content(0), content(40))
