import random
from datetime import timedelta

import pytest

import stillframe
from stillframe import Retention
from tests.support.backends import shrink_by
from tests.support.graphs import entities, fill, put, write_graph
from tests.support.inside import block_hashes, block_holding, flip_byte, forget_cache, run_sql

NOW = timedelta()


def live(repo):
    return sorted(it.name for it in repo.snapshots.list(take=1000).snapshots)


def take_twice_a_day(repo, clock, days):
    for day in range(1, days + 1):
        for half in "ab":
            put(repo, x={"day": day, "half": half})
            repo.snapshots.create(f"{day:02}{half}", tags=["release"] * (day == 2 and half == "a"))
            clock.advance(hours=11)
        clock.advance(hours=2)


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ({"keep_last": 3}, ["33b", "34a", "34b"]),
        ({"keep_daily": 2}, ["33b", "34b"]),
        ({"keep_weekly": 3}, ["25b", "32b", "34b"]),  # 1 January 2026 is a Thursday.
        ({"keep_monthly": 5}, ["31b", "34b"]),
        ({"keep_tags": ["release"], "keep_last": 1}, ["02a", "34b"]),
        ({"max_age": timedelta(hours=40)}, ["33b", "34a", "34b"]),
    ],
)
def test_each_rule_keeps_what_it_says(repo, clock, rules, kept):
    take_twice_a_day(repo, clock, 34)
    plan = repo.prune(Retention(**rules), dry_run=True)
    assert (len(plan.deleted), len(live(repo))) == (68 - len(kept), 68)

    repo.prune(Retention(**rules))
    assert live(repo) == sorted(it.snapshot.name for it in plan.kept) == kept
    assert not any(version.expired for version in repo.log())


def test_no_rule_is_an_error_and_the_default_policy_deletes_nothing(repo):
    repo.snapshots.create("v1")
    with pytest.raises(stillframe.InvalidInput):
        Retention()
    assert not repo.prune().deleted


def test_rules_count_per_source_and_spare_pins_and_safety_copies(repo, clock, tmp_path):
    for name in ("a1", "a2", "b1", "b2", "b3"):
        write_graph(tmp_path / f"{name[0]}.json", **{name: {}})
        repo.capture(tmp_path / f"{name[0]}.json", name=name)
    repo.snapshots.pin("b1")
    write_graph(tmp_path / "b.json", unsaved={})
    safety = repo.restore("b3").safety

    repo.prune(Retention(keep_last=1))
    assert live(repo) == ["a2", "b1", "b3", safety.name]
    clock.advance(days=31)
    repo.prune(Retention(keep_last=1))
    assert live(repo) == ["a2", "b1", "b3"]


def test_deleted_data_goes_only_after_the_grace_period(repo, clock):
    put(repo, a={"text": "needle"})
    repo.snapshots.create("old")
    put(repo, a={})
    repo.snapshots.create("new")
    repo.prune(Retention(keep_last=1, expire_versions=True))
    needle = block_holding(repo, "needle")

    assert repo.gc().snapshots_purged == 0
    repo.snapshots.undelete("old")
    assert entities(repo, "old") == {"a": {"text": "needle"}}

    repo.snapshots.delete("old")
    clock.advance(days=8)
    assert repo.gc().snapshots_purged == 1
    assert needle not in block_hashes(repo)
    assert repo.verify().ok


def test_gc_really_shrinks_and_keeps_patches_whose_base_goes(repo):
    noise = random.Random(1)
    fill(repo, 200)
    for number in range(10):
        put(repo, blob={"data": noise.randbytes(300_000)}, e0000100={"n": number})
    repo.snapshots.create("last")
    expected = entities(repo)

    assert repo.prune(Retention(keep_last=1, expire_versions=True)).expired_versions == 10
    shrink_by(repo, 2_000_000)
    forget_cache(repo)
    assert entities(repo) == expected
    assert repo.verify().ok


def test_an_expired_version_keeps_its_line_and_is_reported_as_a_gap(repo):
    put(repo, a={"n": 1})
    repo.snapshots.create("first", tags=["keep"])
    put(repo, a={"n": 2})
    put(repo, b={})
    repo.snapshots.create("last", tags=["keep"])
    repo.prune(Retention(keep_tags=["keep"], expire_versions=True))
    repo.gc(grace=NOW)

    assert [version.expired for version in repo.log()] == [False, True, False]
    assert [(it.gap, it.change.change) for it in repo.history("a")] == [
        (True, "modified"),
        (False, "added"),
    ]
    with pytest.raises(stillframe.SnapshotNotFound, match="expired"):
        repo.at("head~1")
    with pytest.raises(stillframe.SnapshotNotFound, match="gap"):
        repo.revert("head")
    assert repo.verify().ok


@pytest.mark.parametrize("damage", ["block", "catalog"])
def test_gc_removes_nothing_from_a_damaged_repository(repo, damage):
    put(repo, garbage={})
    put(repo, garbage=None, a={"text": "needle"})
    repo.prune(Retention(max_age=NOW, expire_versions=True))
    if damage == "block":
        flip_byte(repo, block_holding(repo, "needle"))
    else:
        run_sql(repo, "DELETE FROM versions WHERE seq = 2")
    before = block_hashes(repo)

    with pytest.raises(stillframe.SnapshotCorrupted):
        repo.gc(grace=NOW)
    assert block_hashes(repo) == before
