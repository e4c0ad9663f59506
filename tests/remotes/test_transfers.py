from dataclasses import replace
from datetime import timedelta

import pytest

import stillframe
from tests.remotes.scenes import AfterPacks, everything, interrupt, names
from tests.support.graphs import entities, fill, put, write_graph
from tests.support.inside import block_hashes, store_of


def test_a_lost_laptop_is_recovered_with_one_pull(machine, remote, tmp_path):
    laptop = machine("laptop")
    put(laptop, forgotten={})
    laptop.snapshots.create("purged", tags=["release", "gone"])
    fill(laptop, 300)
    laptop.snapshots.create("first", tags=["release"])
    laptop.snapshots.delete("purged")
    laptop.prune(stillframe.Retention(keep_last=5, expire_versions=True))
    laptop.gc(grace=timedelta())
    put(laptop, long={"text": "".join(map(str, range(30_000)))})
    laptop.snapshots.create("second", description="With a long text", tags=["release"])
    laptop.snapshots.pin("first")
    laptop.restore("first")
    laptop.snapshots.create("first", tags=["again"])
    laptop.snapshots.create("deleted")
    laptop.snapshots.delete("deleted")
    laptop.timelines.fork("idle", at="second")
    original = write_graph(tmp_path / "laptop" / "graph.json", [("a", "b")], a={}, b={})
    machine("laptop", timeline="file").capture(tmp_path / "laptop" / "graph.json", name="file")
    laptop.push(remote)

    new = machine("new")
    result = new.pull(remote)

    assert everything(new) == everything(laptop)
    assert [it.expired for it in new.log()] == [False, False, False, True]
    assert (result.timelines, result.snapshots) == (("file", "idle", "main"), 3)
    assert new.verify().ok
    new.export("file", tmp_path / "recovered.json")
    assert (tmp_path / "recovered.json").read_bytes() == original


def test_only_what_is_missing_moves(machine, remote):
    laptop, desk = machine("laptop"), machine("desk")
    fill(laptop, 3000)
    assert laptop.push(remote).blocks == desk.pull(remote).blocks == len(block_hashes(laptop))

    before = block_hashes(laptop)
    put(laptop, e0001500={"edited": True})
    put(laptop, e0000007=None)
    laptop.restore("head~2")
    new = len(block_hashes(laptop) - before)
    assert laptop.push(remote).blocks == desk.pull(remote).blocks == new < 12

    for result in (laptop.push(remote), desk.pull(remote), desk.push(remote)):
        assert (result.blocks, result.versions, result.updated, result.warnings) == (0, 0, 0, ())


def test_pulled_history_is_stored_as_patches(machine, folder):
    laptop, desk = machine("laptop"), machine("desk")
    fill(laptop, 2000)
    for number in range(80):
        put(laptop, **{f"e{number * 23:07}": {"number": number}})
    laptop.push(folder)
    desk.pull(folder)

    sql = "SELECT sum(length(data)) FROM blocks"
    pulled, made = (store_of(repo).database.query(sql)[0][0] for repo in (desk, laptop))
    assert pulled < made * 1.25


def test_a_pack_carries_nothing_of_a_patch_base_that_was_not_asked_for(machine, folder):
    laptop, desk = machine("laptop"), machine("desk")
    fill(laptop, 10)
    put(laptop, e0000001={})
    laptop.snapshots.create("kept")
    laptop.prune(stillframe.Retention(keep_last=1, expire_versions=True))
    assert store_of(laptop).patches()

    assert laptop.push(folder).blocks == desk.pull(folder).blocks == 2
    assert entities(desk) == entities(laptop)


@pytest.mark.usefixtures("small_packs")
def test_an_interrupted_transfer_shows_nothing_and_resumes(machine, remote):
    laptop, desk = machine("laptop"), machine("desk")
    fill(laptop, 1000)
    total = len(block_hashes(laptop))

    with pytest.raises(KeyboardInterrupt):
        machine("laptop", progress=AfterPacks(2, interrupt)).push(remote)
    assert desk.pull(remote).versions == 0
    assert laptop.push(remote).blocks == total - 10

    with pytest.raises(KeyboardInterrupt):
        machine("desk", progress=AfterPacks(3, interrupt)).pull(remote)
    assert desk.log() == []
    assert desk.verify().ok
    assert desk.pull(remote).blocks == total - 15
    assert everything(desk) == everything(laptop)


def test_diverged_history_is_refused_and_other_timelines_can_still_go(machine, remote):
    laptop, desk = machine("laptop"), machine("desk")
    put(laptop, a={})
    laptop.timelines.fork("side")
    laptop.push(remote)
    desk.pull(remote)
    put(laptop, b={})
    laptop.push(remote)
    put(desk, c={})
    put(machine("desk", timeline="side"), d={})
    before = everything(desk)

    for transfer in (desk.push, desk.pull):
        with pytest.raises(stillframe.Conflict, match="timeline main") as refusal:
            transfer(remote)
        assert refusal.value.conflicts == ("main",)
    assert everything(desk) == before
    assert [it.action for it in desk.audit(outcome="refused")] == ["pull", "push"]

    assert machine("desk", timeline="side").push(remote).timelines == ("side",)
    laptop.pull(remote)
    assert set(entities(laptop)) == {"a", "b"}
    assert set(entities(machine("laptop", timeline="side"))) == {"a", "d"}


def test_one_timeline_brings_the_one_that_it_forked_from(machine, folder):
    laptop = machine("laptop")
    put(laptop, a={})
    laptop.timelines.fork("side")
    put(machine("laptop", timeline="private"), secret={})

    assert machine("laptop", timeline="side").push(folder).timelines == ("main", "side")
    with pytest.raises(stillframe.NotFound, match="no timeline private"):
        machine("desk", timeline="private").pull(folder)


def test_a_side_that_is_further_is_left_alone_and_said_to_be(machine, folder):
    laptop = machine("laptop")
    put(laptop, a={})
    laptop.push(folder)
    newest = put(laptop, b={})

    assert "newer versions in this repository" in laptop.pull(folder).warnings[0]
    assert laptop.log()[0] == newest


def test_a_live_name_with_other_content_is_refused(machine, remote):
    laptop, desk = machine("laptop"), machine("desk", timeline="other")
    put(laptop, a={})
    laptop.snapshots.create("v1")
    laptop.push(remote)
    put(desk, b={})
    desk.snapshots.create("v1")

    for transfer in (desk.push, machine("desk").pull):
        with pytest.raises(stillframe.Conflict, match="'v1'"):
            transfer(remote)

    desk.snapshots.delete("v1")
    machine("desk").pull(remote)
    assert set(entities(desk, "v1")) == {"a"}


@pytest.mark.parametrize("timeline", ["main", "other"])
def test_of_two_pushes_at_once_neither_is_overwritten(machine, remote, timeline):
    desk = machine("desk", timeline=timeline)
    put(desk, theirs={})
    laptop = machine("laptop", progress=AfterPacks(1, lambda: desk.push(remote)))
    put(laptop, mine={})

    if timeline == "main":
        with pytest.raises(stillframe.Conflict, match="timeline main"):
            laptop.push(remote)
    else:
        laptop.push(remote)

    new = machine("new")
    new.pull(remote)
    held = {it.name: set(entities(new, it.head.id)) for it in new.timelines.list()}
    assert held == {"main": {"mine"}, timeline: {"theirs"}}


@pytest.mark.usefixtures("small_packs")
@pytest.mark.parametrize("packs", [1, 3, 6])
def test_a_gc_at_the_destination_takes_nothing_that_arrives(machine, folder, packs):
    laptop = machine("laptop")
    fill(laptop, 1000)
    laptop.push(folder)
    removed = []
    gc = AfterPacks(packs, lambda: removed.append(machine("desk").gc().blocks_removed))

    desk = machine("desk", progress=gc)
    desk.pull(folder)

    assert removed == [gc.blocks_by_then]
    assert desk.verify().ok
    assert everything(desk) == everything(laptop)


@pytest.mark.usefixtures("small_packs")
def test_a_gc_at_the_origin_is_not_taken_for_damage(machine, folder):
    laptop = machine("laptop")
    fill(laptop, 9000)
    with laptop.edit() as tx:
        for id in entities(laptop):
            tx.graph.delete_entity(id)
    laptop.snapshots.create("empty")

    def forget():
        laptop.prune(stillframe.Retention(keep_last=1, expire_versions=True))
        laptop.gc()

    machine("laptop", progress=AfterPacks(1, forget)).push(folder)
    desk = machine("desk")
    desk.pull(folder)
    assert [it.expired for it in desk.log()] == [False, True]


def test_a_pulled_location_is_not_touched_until_it_is_named(machine, folder, tmp_path):
    laptop, desk = machine("laptop"), machine("desk")
    write_graph(tmp_path / "laptop" / "graph.json", a={})
    laptop.capture(tmp_path / "laptop" / "graph.json", name="v1")
    laptop.push(folder)
    desk.pull(folder)
    own = write_graph(tmp_path / "desk" / "graph.json", unrelated={})

    with pytest.raises(stillframe.InvalidInput, match="recorded elsewhere"):
        desk.restore("v1")
    assert (tmp_path / "desk" / "graph.json").read_bytes() == own


def test_both_repositories_audit_a_transfer_and_subscribers_hear_of_it(machine, tmp_path):
    laptop, shared, desk = machine("laptop"), machine("shared"), machine("desk")
    put(laptop, a={})
    snapshot = laptop.snapshots.create("v1")
    heard = []
    desk.subscribe(heard.append)

    laptop.push(tmp_path / "shared")
    desk.pull(tmp_path / "shared")

    assert heard == [stillframe.SnapshotCreated(snapshot)]
    assert [(it.actor, it.action) for it in shared.audit()] == [
        ("desk", "send"),
        ("laptop", "receive"),
    ]
    assert laptop.audit(action="push")[0].subject == str((tmp_path / "shared").resolve())
    assert desk.audit(action="pull")[0].detail == "1 versions, 1 snapshots"
    assert names(shared) == ["v1"]


@pytest.mark.parametrize(("flag", "action"), [("deletions", "delete"), ("revive", "undelete")])
def test_a_writer_cannot_delete_or_undelete_by_pushing(machine, folder, flag, action):
    laptop = machine("laptop")
    writer = laptop.tokens.login(laptop.tokens.create("job", role="writer").token)

    with pytest.raises(stillframe.PermissionDenied):
        writer.push(folder, **{flag: True})
    assert not folder.exists()
    assert laptop.audit(outcome="refused")[0].action == action


@pytest.mark.parametrize(("role", "action"), [("reader", "push"), ("writer", "pull")])
def test_a_transfer_needs_its_role(machine, folder, role, action):
    laptop = machine("laptop")
    acting = stillframe.Repository(replace(laptop._context, role=role))

    with pytest.raises(stillframe.PermissionDenied):
        getattr(acting, action)(folder)
    assert not folder.exists()
    assert laptop.audit(outcome="refused")[0].action == action


def test_a_sound_remote_past_the_limit_is_pulled_when_it_is_trusted(machine, remote, monkeypatch):
    monkeypatch.setattr("stillframe._limits.ARCHIVE_BYTES_ALWAYS_ALLOWED", 1000)
    monkeypatch.setattr("stillframe._limits.MAX_ARCHIVE_EXPANSION", 1)
    laptop, desk = machine("laptop"), machine("desk")
    put(laptop, long={"text": "x" * 3_000_000})
    laptop.push(remote)

    with pytest.raises(stillframe.LimitExceeded) as refusal:
        desk.pull(remote)
    assert "unlimited=True" in refusal.value.hint and desk.log() == []

    desk.pull(remote, unlimited=True)
    assert entities(desk) == entities(laptop)
