"""No side loses its copy because of what the other deleted, unless it is asked to."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stillframe
from tests.remotes.scenes import names
from tests.support.graphs import entities, put

NOW = timedelta()
KEEP_NEWEST = stillframe.Retention(keep_last=1, expire_versions=True)


@pytest.fixture
def laptop(machine):
    laptop = machine("laptop")
    for name in ("old", "new"):
        put(laptop, item={"name": name})
        laptop.snapshots.create(name, tags=[f"tag-{name}"])
    return laptop


@pytest.fixture
def shared(machine, laptop, tmp_path):
    shared = machine("shared")
    laptop.push(tmp_path / "shared")
    return shared


def test_deletion_and_expiry_leave_another_repository_whole(laptop, shared, tmp_path):
    laptop.prune(KEEP_NEWEST)
    laptop.gc(grace=NOW)

    result = laptop.push(tmp_path / "shared")
    shared.gc(grace=NOW)

    assert "kept in" in result.warnings[0]
    assert entities(shared, "old") == entities(shared, "head~1") == {"item": {"name": "old"}}


def test_a_carried_deletion_gets_a_grace_period_of_its_own(laptop, shared, tmp_path, clock):
    laptop.snapshots.delete("old")
    clock.advance(days=30)

    result = laptop.push(tmp_path / "shared", deletions=True)
    shared.gc()

    assert [it.name for it in result.deleted] == names(shared, deleted=True) == ["old"]
    assert shared.audit(action="delete")[0].actor == "laptop"


@pytest.mark.parametrize("claim", ["pin", "take again"])
def test_a_deletion_yields_to_the_other_sides_claim(laptop, shared, tmp_path, claim):
    laptop.snapshots.delete("old")
    if claim == "pin":
        shared.snapshots.pin("old")
    else:
        shared.snapshots.create("old", at="old")

    assert laptop.push(tmp_path / "shared", deletions=True).deleted == ()
    assert names(shared) == ["new", "old"]
    laptop.pull(tmp_path / "shared")
    assert names(laptop) == ["new", "old"]


def test_what_was_pruned_returns_only_on_request(laptop, remote):
    laptop.push(remote)
    laptop.prune(KEEP_NEWEST)
    laptop.gc(grace=NOW)

    result = laptop.pull(remote)
    assert (result.blocks, names(laptop), len(result.warnings)) == (0, ["new"], 2)

    laptop.pull(remote, revive=True)
    assert entities(laptop, "tag-old") == entities(laptop, "head~1") == {"item": {"name": "old"}}
    assert laptop.verify().ok


def test_a_folder_notes_a_deletion_and_keeps_the_data(laptop, machine, folder):
    laptop.push(folder)
    laptop.prune(KEEP_NEWEST)
    laptop.gc(grace=NOW)
    put(laptop, other={})
    laptop.snapshots.create("old")
    assert [it.name for it in laptop.push(folder).deleted] == ["old"]

    new = machine("new")
    new.pull(folder)
    assert (names(new), names(new, deleted=True)) == (["new", "old"], ["old"])

    laptop.pull(folder, revive=True)
    (first,) = laptop.snapshots.list(deleted=True).snapshots
    laptop.snapshots.delete("old")
    laptop.snapshots.undelete(first.id)
    assert entities(laptop, "old") == {"item": {"name": "old"}}


def test_pins_undeletions_and_tags_follow_whoever_changed_them(laptop, machine, remote):
    desk = machine("desk")

    def carry(sender, receiver):
        sender.push(remote, deletions=True)
        receiver.pull(remote, deletions=True)

    laptop.snapshots.pin("new")
    laptop.snapshots.delete("old")
    carry(laptop, desk)
    assert (desk.snapshots.get("new").pinned, names(desk)) == (True, ["new"])

    desk.snapshots.unpin("new")
    desk.snapshots.undelete("old")
    desk.snapshots.create("new", tags=["reviewed"])
    desk.pull(remote, deletions=True)
    carry(desk, laptop)
    assert (laptop.snapshots.get("reviewed").pinned, names(laptop)) == (False, ["new", "old"])


def test_a_fork_from_a_version_that_the_other_side_let_expire(laptop, shared, tmp_path):
    shared.prune(KEEP_NEWEST)
    shared.gc(grace=NOW)
    laptop.timelines.fork("side", at="old")

    laptop.push(tmp_path / "shared")
    assert entities(shared, "head~1") == {"item": {"name": "old"}}
    assert shared.verify().ok


STEPS = ["edit", "take", "delete", "undelete", "pin", "unpin", "prune", "gc", "push", "pull"]
STEP = st.tuples(st.booleans(), st.sampled_from(STEPS + STEPS[:2] + STEPS[-2:]), st.integers(0, 3))


@pytest.mark.long
@given(st.lists(STEP, min_size=15, max_size=40), st.sampled_from(["backup", ".stillframe"]))
def test_any_mix_of_work_and_transfers_leaves_all_sides_sound(tmp_path_factory, steps, kind):
    remote = tmp_path_factory.mktemp("mix") / kind
    with stillframe.open(":memory:") as one, stillframe.open(":memory:") as two:
        one.push(remote)
        for is_one, step, number in steps:
            repo = one if is_one else two
            held = set(names(repo))
            try:
                _act(repo, "one" if is_one else "two", step, number, remote)
            except (stillframe.Conflict, stillframe.SnapshotNotFound):
                continue
            if step == "push" or (step == "pull" and number != 1):
                assert held <= set(names(repo))
            assert repo.verify().problems == ()

    with stillframe.open(":memory:") as new:
        new.pull(remote)
        assert new.verify().problems == ()


def _act(repo, timeline, step, number, remote):
    own = stillframe.Repository(replace(repo._context, chosen_timeline=timeline))
    if step == "edit":
        put(own, item={"number": number})
    elif step == "take":
        own.snapshots.create(f"s{number % 2}", tags=[f"t{number}"])
    elif step == "prune":
        repo.prune(KEEP_NEWEST)
    elif step == "gc":
        repo.gc(grace=NOW)
    elif step in ("push", "pull"):
        getattr(repo, step)(remote, deletions=number == 1, revive=number == 2)
    else:
        getattr(repo.snapshots, step)(f"s{number % 2}")


def test_a_tag_that_a_purge_dropped_is_found_again_after_a_pull(machine, folder):
    laptop = machine("laptop")
    put(laptop, a={})
    laptop.snapshots.create("v1", tags=["good"])
    laptop.push(folder)
    laptop.snapshots.delete("v1")
    laptop.gc(grace=timedelta())
    laptop.snapshots.create("v1")

    laptop.pull(folder)
    assert laptop.snapshots.get("good").name == "v1"
    assert laptop.verify().ok
