"""Small patches are folded together, on the word of the database and never of the cache."""

from datetime import timedelta
from itertools import product

import pytest

import stillframe
from stillframe._storage.blocks import BlockCache
from tests.support.graphs import entities, fill, put
from tests.support.inside import block_hashes, block_holding, flip_byte, forget_cache, store_of


def depths(repo):
    blocks = store_of(repo).blocks.fresh()
    return [blocks.get(hash).depth for hash in block_hashes(repo)]


def retouch(repo, number):
    return put(repo, **{f"e{number * 37 % 2000:07}": {"n": number}})


def test_many_small_edits_leave_short_chains_and_every_version_readable(repo):
    fill(repo, 2000)
    versions = [retouch(repo, number) for number in range(120)]

    assert max(depths(repo)) <= 6
    assert len(store_of(repo).patches()) > 2 * 120 - 10
    forget_cache(repo)
    for number, version in enumerate(versions):
        entity = repo.at(version).graph.entity(f"e{number * 37 % 2000:07}")
        assert entity.properties == {"n": number}


def test_a_record_that_keeps_changing_stays_one_patch_deep(repo):
    fill(repo, 2000)
    texts = ["x" * (number * 7 % 30) + str(number) for number in range(40)]
    versions = [put(repo, e0001000={"text": text}) for text in texts]

    assert max(depths(repo)) == 1
    forget_cache(repo)
    found = [it.change.new["properties"]["text"] for it in repo.history("e0001000", take=40)]
    assert found == texts[::-1]
    assert entities(repo, versions[17])["e0001000"] == {"text": texts[17]}


def test_an_edit_is_whole_after_another_process_collected_the_base_it_remembers(lasting_location):
    with stillframe.open(lasting_location) as writer, stillframe.open(lasting_location) as other:
        fill(writer, 2000)
        retouch(writer, 1)
        other.prune(stillframe.Retention(max_age=timedelta(), expire_versions=True))
        assert other.gc().blocks_removed

        retouch(writer, 2)

        assert other.verify().ok
        assert entities(other) == entities(writer)


def test_an_edit_does_not_stand_on_damage_that_another_process_has_healed(
    lasting_location, tmp_path
):
    with stillframe.open(lasting_location) as writer, stillframe.open(lasting_location) as other:
        fill(writer, 2000)
        first_root = other._context.reader(store_of(other).versions.head("main").holding)
        retouch(writer, 1)
        archive = tmp_path / "head.archive"
        other.snapshots.download(other.snapshots.create(), archive)
        flip_byte(other, first_root.root("entities"))
        forget_cache(other)
        with pytest.raises(stillframe.SnapshotCorrupted):
            entities(other)
        other.snapshots.upload(archive)

        retouch(writer, 2)

        forget_cache(other)
        assert entities(other) == entities(writer)


def test_a_step_back_is_counted_like_any_other_restore(repo):
    first = put(repo, a={"n": 1}, b={"n": 1})
    put(repo, a={"n": 2}, b=None, c={}, d={})

    back = repo.restore(first)

    assert str(back.version.changes["entities"]) == "+1 -2 ~1"
    assert str(back.changes) == str(repo.diff("head~1")) == "+1 -2 ~1 =0"
    assert [it.change.change for it in repo.history("c")] == ["removed", "added"]


def test_what_a_revert_changed_can_be_read_after_it_has_left_the_cache(repo):
    fill(repo, 2000)
    reverted = repo.revert(retouch(repo, 1))

    forget_cache(repo)

    assert [(it.key, it.old["properties"]) for it in reverted.changes] == [("e0000037", {"n": 1})]


def test_an_edit_that_outgrows_the_cache_can_take_twin_collections_back(repo):
    def write(number, keys):
        with repo.edit() as tx:
            for collection, key in product(("left", "right"), keys):
                tx.records.put(collection, key, {"n": number, "text": key * 20})

    keys = [f"k{number:05}" for number in range(8000)]
    write(0, keys)
    first = repo.at().state
    write(1, keys[::40])

    store_of(repo).blocks.cache = BlockCache(0)
    write(0, keys[::40])

    assert repo.at().state == first
    assert repo.verify().ok


def test_an_edit_heals_the_damaged_chunk_that_it_writes_again(repo):
    large = {"text": "a long field " * 200}
    first = put(repo, a=large)
    put(repo, a=None, b={})
    flip_byte(repo, block_holding(repo, large["text"]))
    forget_cache(repo)

    put(repo, c=large)

    forget_cache(repo)
    assert entities(repo, first) == {"a": large}
