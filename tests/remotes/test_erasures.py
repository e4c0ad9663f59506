"""What was erased does not come back through a remote, and nobody's later work is lost."""

import itertools
import random
import shutil
from datetime import timedelta

import pytest
import zstandard

import stillframe
from stillframe._storage.remote.objects import FolderObjects
from tests.erase.traces import everything_stored, hashes_of, surviving
from tests.remotes.scenes import AfterPacks, everything, files_of, interrupt, names
from tests.support.graphs import entities, put

SECRET = "hushhush"
ERASED = "has not followed that erasure"


@pytest.fixture
def laptop(machine):
    laptop = machine("laptop")
    put(laptop, ada={"born": 1815})
    put(laptop, ann={"note": SECRET})
    laptop.snapshots.create("v1", tags=["first"])
    put(laptop, bob={})
    return laptop


@pytest.fixture
def desk(laptop, machine, remote):
    laptop.push(remote)
    desk = machine("desk")
    desk.pull(remote)
    return desk


only_folder = pytest.mark.parametrize("remote", ["folder"], indirect=True)


def unpacked(folder):
    """Each file of a remote in clear text, with its zstd frame expanded."""
    parts = []
    for data in files_of(folder).values():
        head, magic, rest = data.partition(zstandard.FRAME_HEADER)
        parts += (head, zstandard.decompress(magic + rest) if magic else b"")
    return b"".join(parts)


def require_clean(repo):
    assert repo.verify().problems == ()
    assert SECRET.encode() not in everything_stored(repo)


def test_an_old_copy_is_refused_until_it_follows(laptop, desk, machine, remote):
    old_hashes = hashes_of(laptop)
    laptop.forget("ann")
    for transfer in (laptop.push, laptop.pull, lambda it: laptop.pull(it, heal=True, merge=True)):
        with pytest.raises(stillframe.Conflict, match=ERASED) as refusal:
            transfer(remote)
        assert "push(REMOTE, replace=True)" in refusal.value.hint
    require_clean(laptop)

    assert laptop.push(remote, replace=True).replaced
    for transfer in (desk.push, desk.pull, lambda it: desk.push(it, replace=True, discard=True)):
        with pytest.raises(stillframe.Conflict, match=ERASED) as refusal:
            transfer(remote)
        assert "pull(REMOTE, replace=True" in refusal.value.hint

    followed = desk.pull(remote, replace=True)
    assert (followed.replaced, followed.warnings) == (True, ())
    new = machine("new")
    new.pull(remote)
    for repo in (desk, new):
        require_clean(repo)
        assert everything(repo) == everything(laptop)
        assert surviving(old_hashes - hashes_of(laptop), everything_stored(repo)) == []

    put(desk, cy={})
    desk.push(remote)
    assert laptop.pull(remote).versions == 1
    assert not laptop.push(remote, replace=True).replaced


def test_a_folder_keeps_no_trace_and_its_log_goes_on(laptop, machine, folder):
    for round in range(3):
        for number in range(5):
            put(laptop, **{f"e{round}": {"note": SECRET, "number": number}})
            laptop.push(folder)
        (folder / "packs" / ".left.tmp").write_text(SECRET)
        old_hashes = hashes_of(laptop)
        laptop.forget(text=SECRET)
        laptop.push(folder, replace=True)

        assert SECRET.encode() not in unpacked(folder)
        assert surviving(old_hashes - hashes_of(laptop), unpacked(folder)) == []
    for number in range(6):
        put(laptop, ada={"number": number})
        laptop.push(folder)
        new = machine(f"new{number}")
        new.pull(folder)
        assert new.log() == laptop.log()


@pytest.mark.parametrize("remote", ["folder", "s3"], indirect=True)
@pytest.mark.usefixtures("cheap_keys")
def test_an_encrypted_remote_is_replaced_and_stays_encrypted(laptop, machine, remote, credentials):
    from stillframe._operations.transfer.remote_addresses import _objects

    objects = _objects(laptop._context, remote)
    laptop.push(remote, encrypt=True, passphrase="sesame")
    old = objects.sizes("packs")
    laptop.forget("ann")
    assert laptop.push(remote, replace=True, passphrase="sesame").encrypted

    assert not old.keys() & objects.sizes("packs").keys()
    assert objects.sizes("log")["000000000001"] < 64
    new = machine("new")
    new.pull(remote, passphrase="sesame")
    assert everything(new) == everything(laptop)


@only_folder
def test_work_that_was_not_seen_is_discarded_only_on_request(laptop, desk, folder):
    put(desk, cy={"likes": "tea"})
    desk.snapshots.create("from-desk")
    desk.snapshots.pin("v1")
    desk.push(folder)
    laptop.forget("ann")

    before = files_of(folder)
    unseen = r"1 version \(\w+ by desk\) and 1 snapshot \(from-desk"
    with pytest.raises(stillframe.Conflict, match=unseen):
        laptop.push(folder, replace=True)
    assert files_of(folder) == before
    assert b"from-desk" not in everything_stored(laptop)

    assert "Discarded" in laptop.push(folder, replace=True, discard=True).warnings[0]
    desk.pull(folder, replace=True)
    desk.push(folder)
    laptop.pull(folder)
    assert set(entities(laptop, "from-desk")) == {"ada", "bob", "cy"}
    assert desk.snapshots.get("v1").pinned
    require_clean(laptop)


@only_folder
def test_the_hinted_way_keeps_unseen_work(laptop, desk, machine, folder, tmp_path):
    put(desk, cy={})
    desk.push(folder)
    put(laptop, di={})
    laptop.forget("ann")

    helper = machine("helper")
    helper.pull(folder)
    helper.pull(tmp_path / "laptop", replace=True, merge=True)
    helper.push(tmp_path / "laptop")
    assert laptop.push(folder, replace=True).warnings == ()
    assert set(entities(laptop, "head")) == {"ada", "bob", "cy", "di"}
    require_clean(laptop)


@pytest.mark.parametrize("remote", ["repository", "postgres"], indirect=True)
def test_a_repository_keeps_its_own_work_when_it_is_replaced(laptop, desk, remote):
    put(desk, cy={}, ann={"note": SECRET, "more": 1})
    desk.push(remote)
    laptop.forget("ann")
    assert any("was kept" in it for it in laptop.push(remote, replace=True).warnings)

    laptop.pull(remote)
    assert set(entities(laptop, "head")) == {"ada", "bob", "cy"}
    with stillframe.open(remote) as shared:
        require_clean(shared)


@only_folder
@pytest.mark.parametrize(
    ("erasure", "ann", "copy"),
    [
        ({"text": SECRET}, {"note": "ERASED_1 again", "age": 3}, "says ERASED_1"),
        ({"only": "ann", "field": "note"}, {"age": 3}, f"says {SECRET}"),
        ({"only": "ann"}, None, f"says {SECRET}"),
    ],
)
def test_own_work_loses_just_what_was_erased(laptop, desk, remote, erasure, ann, copy):
    put(desk, ann={"note": f"{SECRET} again", "age": 3})
    desk.snapshots.create("own", tags=["mine"])
    desk.timelines.fork("side")
    with desk.using(timeline="side").edit("Link") as tx:
        tx.graph.put_entity("cy", properties={"text": f"says {SECRET}"})
        tx.graph.put_relationship("cy", "KNOWS", "ann")
    put(laptop, di={})
    laptop.forget(**erasure)
    laptop.push(remote, replace=True)

    warnings = "\n".join(desk.pull(remote, replace=True, merge=True).warnings)
    assert desk.verify().problems == ()
    assert {"ada", "bob", "di"} <= set(entities(desk, "head"))
    assert desk.snapshots.get("mine").name == "own"
    for ref in ("head", "own", "side"):
        found = desk.at(ref).graph.entity("ann")
        assert (found and found.properties) == ann
    side = desk.at("side").graph
    assert len(list(side.relationships("cy"))) == (ann is not None)

    # A copy in another record stays, as it would in `forget`, and is pointed out.
    assert side.entity("cy").properties["text"] == copy
    assert ("entities:cy" in warnings) == (SECRET in copy)
    assert (SECRET.encode() in everything_stored(desk)) == (SECRET in copy)


@only_folder
def test_a_text_goes_from_keys_messages_and_names(laptop, desk, remote):
    with laptop.edit(f"Add {SECRET}") as tx:
        tx.graph.put_entity(f"key-{SECRET}", properties={SECRET: 1})
    laptop.snapshots.create(f"with-{SECRET}", description=f"Has {SECRET}", tags=[SECRET])
    laptop.timelines.fork(f"{SECRET}-side")
    laptop.push(remote)
    desk.pull(remote)
    with desk.edit(f"More on {SECRET.upper()}") as tx:
        tx.graph.put_entity(f"key-{SECRET}", properties={SECRET: 2})
    laptop.forget(text=SECRET)
    laptop.push(remote, replace=True)

    desk.pull(remote, replace=True)
    require_clean(desk)
    assert desk.log()[0].message == "More on ERASED_1"
    assert desk.at("head").graph.entity("key-ERASED_1").properties == {"ERASED_1": 2}
    assert names(desk) == names(laptop)


@pytest.mark.parametrize(
    ("name", "text", "erasure"),
    [
        ("g.csv", f"id,note\nann,{SECRET}\nbob,\nOWN", {"only": "ann"}),
        ("g.csv", f"id,note\nann,{SECRET}\nbob,\nOWN", {"field": "note"}),
        ("g.ttl", f"# {SECRET}\n<x:a> <x:p> 1 .\nOWN", {"text": SECRET}),
        ("g.ttl", f"<x:ann> <x:p> '{SECRET}' .\n<x:b> <x:q> <x:ann> .\nOWN", {"only": "x:ann"}),
        ("notes.md", f"# Notes\n\nThe key is {SECRET}.\n\nOWN", {"text": SECRET}),
    ],
)
def test_own_files_are_edited_in_place(machine, folder, tmp_path, name, text, erasure):
    own = {"csv": "cy,\n", "ttl": "<x:b>   <x:q>   <x:c> .\n", "md": "Mine\n"}[name.split(".")[1]]
    if name.endswith("ttl"):
        pytest.importorskip("pyoxigraph")
    laptop, desk = machine("laptop"), machine("desk")
    (tmp_path / "laptop" / name).write_text(text.replace("OWN", ""))
    laptop.capture(tmp_path / "laptop" / name)
    laptop.push(folder)
    desk.pull(folder)
    source = tmp_path / "desk" / name
    source.write_text(text.replace("OWN", own))
    desk.capture(source)
    laptop.forget(**erasure)
    laptop.push(folder, replace=True)

    warnings = desk.pull(folder, replace=True).warnings
    assert any("still holds what was erased" in it for it in warnings)
    source.unlink()
    desk.restore("head")
    require_clean(desk)
    assert source.read_text().endswith(own) and SECRET not in source.read_text()


@only_folder
def test_diverged_work_is_kept_and_the_error_says_that_the_erasure_was_followed(
    laptop, desk, remote
):
    put(desk, cy={})
    put(laptop, di={})
    laptop.forget("ann")
    laptop.push(remote, replace=True)
    with pytest.raises(stillframe.Conflict, match=r"(?s)erasure was followed.*Each side has"):
        desk.pull(remote, replace=True)
    require_clean(desk)
    assert desk.pull(remote, merge=True).merged


@only_folder
def test_a_clone_follows_past_what_has_expired_or_was_purged(laptop, desk, remote, clock):
    desk.snapshots.delete("v1")
    put(laptop, cy={})
    put(laptop, di={})
    laptop.snapshots.delete("v1")
    laptop.gc(grace=timedelta())
    put(laptop, ed={})
    laptop.snapshots.create("v2")
    laptop.prune(stillframe.Retention(keep_last=1, expire_versions=True))
    laptop.gc(grace=timedelta())
    laptop.forget("ann")
    assert "expired versions" in laptop.push(remote, replace=True).warnings[0]

    assert "3 expired versions and 1 purged" in desk.pull(remote, replace=True).warnings[0]
    require_clean(desk)
    assert everything(desk) == everything(laptop)


@only_folder
def test_a_live_snapshot_that_the_other_side_purged_is_kept(laptop, desk, remote):
    laptop.snapshots.delete("v1")
    laptop.gc(grace=timedelta())
    laptop.forget("ann")
    laptop.push(remote, replace=True)

    assert any("though purged" in it for it in desk.pull(remote, replace=True).warnings)
    require_clean(desk)
    assert set(entities(desk, "v1")) == {"ada"}


@only_folder
def test_two_separate_erasures_are_joined_by_the_hinted_steps(laptop, desk, remote):
    laptop.forget("bob")
    laptop.push(remote, replace=True)
    desk.forget("ann")
    for transfer in (desk.push, desk.pull):
        with pytest.raises(stillframe.Conflict, match="each may hold what the other erased"):
            transfer(remote, replace=True)

    assert "given up" in desk.pull(remote, replace=True, discard=True).warnings[0]
    desk.forget("ann")
    desk.push(remote, replace=True)
    laptop.pull(remote, replace=True)
    require_clean(laptop)
    assert everything(laptop) == everything(desk)
    assert set(entities(laptop, "head")) == {"ada"}


@only_folder
def test_only_an_admin_replaces(laptop, desk, remote):
    writer = laptop.tokens.login(laptop.tokens.create("bo", role="writer").token)
    with pytest.raises(stillframe.PermissionDenied, match="admin"):
        writer.push(remote, replace=True)
    with pytest.raises(stillframe.InvalidInput, match="replaces history"):
        laptop.push(remote, discard=True)


@only_folder
@pytest.mark.usefixtures("small_packs")
def test_an_old_push_that_overlaps_two_replacements_leaves_nothing(laptop, desk, machine, folder):
    def replace_twice():
        for key in ("ann", "bob"):
            laptop.forget(key)
            laptop.push(folder, replace=True)

    put(desk, **{f"e{number}": {"note": SECRET} for number in range(500)})
    with pytest.raises(stillframe.Conflict, match=ERASED):
        machine("desk", progress=AfterPacks(1, replace_twice)).push(folder)
    assert SECRET.encode() not in unpacked(folder)


@pytest.mark.usefixtures("small_packs")
def test_a_replacement_that_stops_at_any_write_is_whole_and_is_finished_by_the_next(
    laptop, machine, folder, tmp_path, monkeypatch
):
    laptop.push(tmp_path / "old")
    put(laptop, cy={})
    laptop.push(tmp_path / "old")
    old_log = laptop.log()
    laptop.forget("ann")

    def limited(function, left):
        return lambda *a, **b: interrupt() if next(left, None) is None else function(*a, **b)

    outcomes = set()
    for writes in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(tmp_path / "old", folder)
        with monkeypatch.context() as patch:
            left = iter(range(writes))
            for name in ("_write", "remove"):
                patch.setattr(FolderObjects, name, limited(getattr(FolderObjects, name), left))
            try:
                laptop.push(folder, replace=True)
                break
            except KeyboardInterrupt:
                pass

        with stillframe.open(":memory:") as new:
            new.pull(folder)
            assert new.log() in (old_log, laptop.log()) and new.verify().ok
            outcomes.add(new.log() == old_log)
            if new.log() != old_log and SECRET.encode() in unpacked(folder):
                assert "from before an erasure" in laptop.push(folder).warnings[0]
        laptop.push(folder, replace=True)
        assert SECRET.encode() not in unpacked(folder)
    assert outcomes == {True, False}


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
@only_folder
def test_following_gives_what_the_same_forget_would(laptop, desk, machine, remote, seed, tmp_path):
    """The oracle is a copy of the clone in which `forget` itself is run."""
    chance, keys = random.Random(seed), ["ann", "bob", "cy", f"key-{SECRET}"]

    def edit(repo):
        with repo.edit() as tx:
            for key in chance.sample(keys, 2):
                values = [SECRET, f"a {SECRET} b", [1, SECRET], {"in": SECRET}, "plain", 7]
                fields = chance.sample(["note", "age", "more"], 2)
                tx.graph.put_entity(key, properties={it: chance.choice(values) for it in fields})
            if chance.random() < 0.5:
                source, target = chance.sample([it.id for it in tx.graph.entities()], 2)
                tx.graph.put_relationship(source, "KNOWS", target)
        if chance.random() < 0.4:
            repo.snapshots.create(tags=[f"t{chance.randrange(1000)}"])

    for _ in range(5):
        edit(laptop)
    laptop.push(remote)
    desk.pull(remote)
    for _ in range(5):
        edit(desk)
    oracle = machine("oracle")
    oracle.pull(tmp_path / "desk")

    erasures = [{"text": SECRET}, {"only": "ann"}, {"only": "ann", "field": "note"}]
    for erasure in [erasures[seed % 3], {"only": "bob"}][: 1 + seed // 3]:
        laptop.forget(**erasure)
        oracle.forget(**erasure)
    laptop.push(remote, replace=True)
    desk.pull(remote, replace=True)

    assert desk.verify().problems == ()
    assert [desk.at(it.id).state for it in desk.log()] == [
        oracle.at(it.id).state for it in oracle.log()
    ]
