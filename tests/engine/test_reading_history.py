"""Reading old versions misses no change, and passes over no damage."""

import pytest

import stillframe
from tests.support.graphs import fill, put
from tests.support.inside import block_holding, flip_byte, forget_cache


@pytest.fixture
def repo():
    with stillframe.open(":memory:") as repo:
        yield repo


def changes(repo, key):
    return [(it.change.collection, it.change.change) for it in repo.history(key)]


def test_history_finds_a_marked_key_in_a_collection_that_head_no_longer_has(repo):
    with repo.edit() as tx:
        tx.records.put("channels", "#general", {})
    with repo.edit() as tx:
        tx.records.delete("channels", "#general")

    assert changes(repo, "#general") == [("channels", "removed"), ("channels", "added")]


def test_history_finds_a_marked_id_whatever_other_collections_there_are(repo):
    put(repo, **{"#general": {}})
    with repo.edit() as tx:
        tx.records.put("channels", "#general", {})

    assert changes(repo, "#general") == [("channels", "added"), ("entities", "added")]
    assert [it.change.key for it in repo.history("#general")] == ["#general", '#"#general"']


def test_damage_that_a_long_diff_meets_while_reading_ahead_is_audited(repo):
    fill(repo, 20_000)
    edits = {f"e{number:07}": {} for number in range(0, 20_000, 20)}
    put(repo, **edits, e0019999={"text": "the last one"})
    flip_byte(repo, block_holding(repo, "the last one"))
    forget_cache(repo)

    with pytest.raises(stillframe.SnapshotCorrupted):
        list(repo.diff("head~1"))

    assert "damaged" in [it.outcome for it in repo.audit()]


@pytest.mark.parametrize("source", [["airport", "ATL"], [["nested"]], "#[x]", 1])
def test_a_relationship_is_found_by_its_key_whatever_ids_its_ends_have(repo, source):
    target = ["airport", "LHR"]
    with repo.edit() as tx:
        tx.graph.put_entity(source)
        tx.graph.put_entity(target)
        tx.graph.put_relationship(source, "ROUTE", target)
    (key,) = repo.at().records.keys("relationships")

    assert changes(repo, key) == [("relationships", "added")]
    assert len(repo.validity(key, collection="relationships")) == 1
    assert repo.at().prove(key, collection="relationships").key == key
