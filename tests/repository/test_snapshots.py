import dataclasses
import logging
from datetime import timedelta

import pytest

import stillframe
from tests.support.graphs import entities, put


def names(snapshots):
    return [snapshot.name for snapshot in snapshots]


def test_a_snapshot_records_its_facts_and_cannot_be_changed(repo):
    version = put(repo, a={"n": 1})
    snapshot = repo.snapshots.create("v1", description="First", tags=["x", "y"], author="bo")

    assert (snapshot.version, snapshot.state) == (version.id, version.state)
    assert dict(snapshot.counts) == {"entities": 1, "relationships": 0, "claims": 0, "atoms": 0}
    assert snapshot.size_bytes == len("a") + len(b"\x81\xaaproperties\x81\xa1n\x01")
    assert (snapshot.description, snapshot.tags, snapshot.created_by) == ("First", ("x", "y"), "bo")
    for ref in (snapshot.id, snapshot.id[:11], "v1", "y"):
        assert repo.snapshots.get(ref) == snapshot
    assert repo.snapshots.get("absent") is None
    with pytest.raises(dataclasses.FrozenInstanceError):
        snapshot.name = "other"


def test_taking_the_same_snapshot_again_returns_the_first(repo):
    put(repo, a={})
    first = repo.snapshots.create("v1")
    again = repo.snapshots.create("v1")

    assert (again, first.existed, again.existed) == (first, False, True)
    assert repo.snapshots.create("v2").id != first.id
    assert repo.snapshots.list().total == 2


def test_an_empty_repository_can_be_snapshotted_and_restored(repo):
    empty = repo.snapshots.create("empty")
    put(repo, a={})
    repo.restore(empty)
    repo.gc()

    assert (empty.size_bytes, entities(repo)) == (0, {})
    assert repo.verify().ok


@pytest.mark.parametrize(
    "name", ["", "  ", "head", "a~1", "@x", "a..b", "a\0b", "x" * 256, "\ud800"]
)
def test_a_name_that_cannot_serve_is_refused(repo, name):
    with pytest.raises(stillframe.InvalidInput):
        repo.snapshots.create(name)
    assert repo.log() == []


def test_a_live_name_is_unique(repo):
    put(repo, a={})
    first = repo.snapshots.create("v1")
    put(repo, b={})
    with pytest.raises(stillframe.Conflict, match="other content"):
        repo.snapshots.create("v1")

    repo.snapshots.delete("v1")
    second = repo.snapshots.create("v1")
    with pytest.raises(stillframe.Conflict):
        repo.snapshots.undelete(first.id)
    assert repo.snapshots.get("v1") == second


def test_a_snapshot_at_a_past_version_has_that_content(repo):
    first = put(repo, a={})
    put(repo, b={})
    past = repo.snapshots.create("past", at=first.id)
    also = repo.snapshots.create("also", at="head~1")

    assert entities(repo, "past") == {"a": {}}
    assert repo.snapshots.for_version(first.id) == [also, past]


def test_a_list_filters_counts_sorts_and_then_pages(repo):
    put(repo, a={})
    for number in range(120):
        repo.snapshots.create(f"s{number:03}", tags=["keep"] if number % 18 == 0 else [])

    page = repo.snapshots.list(tag="keep", take=5)
    assert names(page.snapshots) == ["s108", "s090", "s072", "s054", "s036"]
    assert (page.total, page.has_more) == (7, True)
    rest = repo.snapshots.list(tag="keep", skip=5, take=5)
    assert (names(rest.snapshots), rest.has_more) == (["s018", "s000"], False)
    assert len(repo.snapshots.list().snapshots) == 50


def test_a_list_sorts_by_name_and_size(repo):
    for name, size in (("b", 30), ("C", 10), ("a", 20)):
        put(repo, x={"text": "." * size})
        repo.snapshots.create(name)

    assert names(repo.snapshots.list(sort="name", ascending=True).snapshots) == ["a", "b", "C"]
    assert names(repo.snapshots.list(sort="size").snapshots) == ["b", "a", "C"]


def test_a_name_filter_is_plain_text_in_any_case(repo):
    for name in ("100%", "1000", "a_b", "axb", "a!b", "ÉTÉ"):
        repo.snapshots.create(name)

    for part, expected in (("0%", "100%"), ("_", "a_b"), ("!", "a!b"), ("été", "ÉTÉ")):
        assert names(repo.snapshots.list(name=part).snapshots) == [expected]


def test_a_tag_means_its_newest_taking(repo):
    put(repo, a={})
    first = repo.snapshots.create(tags=["good"])
    put(repo, b={})
    second = repo.snapshots.create(tags=["good"])
    assert repo.snapshots.get("good") == second

    repo.restore(first)
    repo.snapshots.create(tags=["good"])
    assert repo.snapshots.get("good") == first


def test_lineage_follows_takings_and_parent_stays_the_first(repo):
    taken = []
    for name in "abc":
        put(repo, **{name: {}})
        taken.append(repo.snapshots.create(name))
    assert names(repo.snapshots.lineage("c")) == ["c", "b", "a"]

    repo.restore("a")
    assert repo.snapshots.create("a").parent is None
    assert taken[2].parent == taken[1].id
    assert names(repo.snapshots.lineage("a")) == ["a", "c", "b", "a"]


def test_delete_is_soft_and_pin_prevents_it(repo):
    put(repo, a={})
    snapshot = repo.snapshots.create("v1")
    assert repo.snapshots.pin("v1").pinned
    with pytest.raises(stillframe.Conflict, match="pinned"):
        repo.snapshots.delete("v1")

    repo.snapshots.unpin("v1")
    assert repo.snapshots.delete("v1").deleted_at
    assert repo.snapshots.get("v1") is None
    assert names(repo.snapshots.list(deleted=True).snapshots) == ["v1"]
    for ref in ("v1", snapshot.id, "never"):
        with pytest.raises(stillframe.SnapshotNotFound):
            repo.restore(ref)

    assert repo.snapshots.undelete("v1") == snapshot
    repo.snapshots.delete("v1")
    assert repo.snapshots.create("v1") == snapshot


def test_every_kind_of_ref(repo, clock):
    versions = []
    for number in range(40):
        clock.advance(hours=1)
        versions.append(put(repo, a={"n": number}))
    repo.snapshots.create("last")
    between = (versions[7].time + timedelta(minutes=5)).isoformat()

    for ref, number in {
        "head": 39,
        "HEAD~": 38,
        "head~30~2": 7,
        "last~39": 0,
        versions[3].id: 3,
        versions[4].id[:10]: 4,
        f"@{between}": 7,
        "@90m": 37,
    }.items():
        assert entities(repo, ref) == {"a": {"n": number}}, ref

    for ref in ("head~40", "@2020-01-01", "\0", ""):
        with pytest.raises(stillframe.SnapshotNotFound):
            repo.at(ref)
    with pytest.raises(stillframe.InvalidInput, match="not a time"):
        repo.at("@soon")


def test_an_ambiguous_ref_lists_the_candidates(repo):
    named = repo.snapshots.create("x")
    tagged = repo.snapshots.create("y", tags=["x"])
    with pytest.raises(stillframe.AmbiguousRef) as caught:
        repo.at("x")
    assert set(caught.value.candidates) == {named.id, tagged.id}


def test_events_follow_the_commit_and_a_failing_subscriber_cannot_undo_it(repo, caplog):
    heard = []
    repo.subscribe(lambda event: 1 / 0)
    stop = repo.subscribe(lambda event: heard.append((type(event), repo.snapshots.list().total)))

    with caplog.at_level(logging.ERROR, logger="stillframe"):
        repo.snapshots.create("v1")
        repo.restore("v1")
        repo.snapshots.delete("v1")
    stop()
    repo.snapshots.create("unheard")

    assert heard == [
        (stillframe.SnapshotCreated, 1),
        (stillframe.SnapshotRestored, 1),
        (stillframe.SnapshotDeleted, 0),
    ]
    assert "subscriber failed" in caplog.text
