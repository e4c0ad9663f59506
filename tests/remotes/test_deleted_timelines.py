"""A timeline as a REF, and deleting one, in one repository and between several."""

from datetime import timedelta

import pytest

import stillframe

NOW = timedelta(0)


def put(repo, key, timeline="main"):
    with repo.using(timeline=timeline).edit(key) as tx:
        tx.graph.put_entity(key, name=key)
    return repo.log(f"timeline:{timeline}", take=1)[0]


def names(repo, **options):
    return [it.name for it in repo.timelines.list(**options)]


@pytest.fixture
def repo(machine):
    repo = machine("ann")
    put(repo, "base")
    repo.timelines.fork("side")
    put(repo, "one", "side")
    put(repo, "two", "side")
    return repo


def test_a_timeline_is_a_ref_unless_a_snapshot_has_its_name(repo):
    assert [it.key for it in repo.diff("main", "side").changes()] == ["one", "two"]
    assert repo.at("side~2").version == repo.at("main").version

    repo.snapshots.create("side")
    assert repo.at("side").version.message == "base"
    assert repo.at("timeline:side~1").version.message == "one"


def test_a_deleted_timeline_lasts_through_the_grace_period(repo):
    head = repo.timelines.delete("side").head
    repo.gc()
    assert (names(repo), names(repo, deleted=True)) == (["main"], ["side"])
    assert repo.verify().ok
    with pytest.raises(stillframe.SnapshotNotFound, match="was deleted"):
        repo.at("side")

    assert repo.timelines.undelete("side").head == head
    assert names(repo, deleted=True) == []
    assert repo.verify().ok

    repo.timelines.delete("side")
    assert repo.gc(grace=NOW).blocks_removed
    assert repo.verify().ok
    assert [it.expired for it in repo.log(head.id)] == [True, True, False]
    assert len(repo.audit(action="timeline-delete")) == 2
    with pytest.raises(stillframe.NotFound):
        repo.timelines.undelete("side")


def test_gc_keeps_what_a_fork_descends_from(repo):
    repo.timelines.fork("heir", at="side~1")
    head = repo.timelines.delete("side").head
    repo.gc(grace=NOW)
    assert [it.expired for it in repo.log(head.id)] == [True, False, False]
    assert repo.verify().ok


def test_the_only_timeline_stays_and_a_writer_deletes_none(repo):
    writer = repo.tokens.login(repo.tokens.create("w", role="writer").token)
    with pytest.raises(stillframe.PermissionDenied):
        writer.timelines.delete("side")
    repo.timelines.delete("side")
    with pytest.raises(stillframe.Conflict, match="only timeline"):
        repo.timelines.delete("main")


def test_a_name_can_be_used_again(repo, machine, folder):
    repo.push(folder)
    old = repo.timelines.delete("side").head
    repo.timelines.fork("side")
    repo.pull(folder)
    put(repo, "anew", "side")
    assert [it.message for it in repo.log("side")] == ["anew", "base"]
    with pytest.raises(stillframe.Conflict, match=old.id[:16]):
        repo.timelines.undelete("side")

    repo.push(folder, deletions=True)
    other = machine("bob")
    other.pull(folder)
    assert other.log("side") == repo.log("side")
    assert repo.verify().ok
    assert other.verify().ok


@pytest.mark.parametrize("remote", ["folder", "repository", "postgres"], indirect=True)
def test_a_deletion_travels_only_when_asked(repo, machine, remote):
    repo.push(remote)
    other = machine("bob")
    other.pull(remote)
    repo.timelines.delete("side")

    assert "is kept" in repo.push(remote).warnings[0]
    assert "stays so" in repo.pull(remote).warnings[0]
    assert names(repo) == ["main"]

    repo.push(remote, deletions=True)
    other.pull(remote)
    assert names(other) == ["main", "side"]
    other.pull(remote, deletions=True)
    assert (names(other), names(other, deleted=True)) == (["main"], ["side"])
    assert other.verify().ok

    other.timelines.undelete("side")
    put(other, "three", "side")
    other.push(remote)
    repo.pull(remote, deletions=True)
    assert repo.log("side") == other.log("side")
    assert repo.verify().ok
