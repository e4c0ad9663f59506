"""An encrypted remote works as any other, shows nothing, and never turns into clear text."""

import shutil
import struct
from hashlib import sha256

import pytest

import stillframe
from stillframe._storage.remote.objects import FolderObjects
from tests.erase.traces import hashes_of, surviving
from tests.remotes.scenes import AfterPacks, everything, files_of, interrupt
from tests.support.graphs import entities, put
from tests.support.inside import store_of

pytestmark = pytest.mark.usefixtures("cheap_keys")
SECRET = {"passphrase": "open sesame"}


@pytest.fixture
def laptop(machine):
    laptop = machine("laptop")
    put(laptop, lovelace={"born": 1815})
    laptop.snapshots.create("first-draft")
    return laptop


@pytest.fixture
def vault(laptop, folder):
    laptop.push(folder, encrypt=True, **SECRET)
    return folder


@pytest.mark.parametrize("remote", ["folder", "s3"], indirect=True)
def test_push_pull_and_merge(laptop, machine, remote, credentials):
    assert laptop.push(remote, encrypt=True, **SECRET).encrypted
    desk = machine("desk", credentials=credentials | {"STILLFRAME_PASSPHRASE": "open sesame"})
    assert desk.pull(remote).warnings == ()
    assert everything(desk) == everything(laptop)
    assert store_of(desk).features.read() == set()

    put(laptop, babbage={})
    put(desk, menabrea={})
    laptop.push(remote, **SECRET)
    desk.pull(remote, merge=True)
    desk.push(remote)
    laptop.pull(remote, **SECRET)
    assert set(entities(laptop, "head")) == {"lovelace", "babbage", "menabrea"}
    assert laptop.push(remote, encrypt=True, **SECRET).blocks == 0


def test_it_shows_no_content_name_or_hash(laptop, vault, tmp_path):
    laptop.push(tmp_path / "clear")
    laptop.push(tmp_path / "other", encrypt=True, **SECRET)
    seen = b"".join(name.encode() + data for name, data in files_of(vault).items())

    assert surviving(hashes_of(laptop), seen) == []
    for word in (b"lovelace", b"first-draft", b"laptop", b"main", b"\x28\xb5\x2f\xfd"):
        assert word not in seen
    assert len({it.name for it in tmp_path.glob("*/packs/*")}) == 3


def test_without_the_right_passphrase_nothing_is_written(laptop, vault):
    put(laptop, babbage={})
    before = files_of(vault)
    for transfer in (laptop.push, laptop.pull):
        with pytest.raises(stillframe.InvalidInput, match="needs a passphrase"):
            transfer(vault)
        with pytest.raises(stillframe.PermissionDenied, match="passphrase is wrong"):
            transfer(vault, passphrase="open barley")
    assert files_of(vault) == before


def flip(path, _):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


@pytest.mark.parametrize(
    ("harm", "problem"),
    [
        (flip, "was changed"),
        (lambda path, _: path.write_bytes(path.read_bytes()[:-1]), "was changed"),
        (lambda path, _: path.write_bytes(b""), "was changed"),
        (lambda path, _: path.unlink(), "is missing"),
        (lambda path, others: shutil.copy(others["own"], path), "was swapped: it holds"),
        (lambda path, others: shutil.copy(others["foreign"], path), "was swapped for a file of"),
    ],
)
def test_each_harm_to_a_pack_is_named_and_healed(laptop, machine, vault, tmp_path, harm, problem):
    (pack,) = (vault / "packs").iterdir()
    put(laptop, babbage={})
    laptop.push(vault, **SECRET)
    laptop.push(tmp_path / "other", encrypt=True, **SECRET)
    (own,) = set((vault / "packs").iterdir()) - {pack}
    harm(pack, {"own": own, "foreign": next(tmp_path.glob("other/packs/*"))})

    new = machine("new")
    with pytest.raises(stillframe.SnapshotCorrupted, match=f"packs/{pack.name} {problem}"):
        new.pull(vault, **SECRET)
    assert laptop.push(vault, heal=True, **SECRET).healed
    new.pull(vault, **SECRET)
    assert everything(new) == everything(laptop)


def test_it_heals_a_repository(laptop, machine, vault):
    database = store_of(laptop).database
    with database.transaction():
        database.execute("DELETE FROM blocks")
    assert laptop.pull(vault, heal=True, **SECRET).healed
    assert machine("laptop").verify().ok


def test_an_old_log_entry_cannot_pass_for_a_newer_one(laptop, vault):
    shutil.copy(vault / "log/000000000001", vault / "log/000000000002")
    with pytest.raises(stillframe.SnapshotCorrupted, match="log/000000000002 was swapped"):
        laptop.pull(vault, **SECRET)


@pytest.mark.parametrize(
    ("harm", "problem"), [(flip, "damaged"), (lambda it, _: it.unlink(), "missing")]
)
def test_a_hurt_key_file_is_not_a_wrong_passphrase_and_is_not_replaced(
    laptop, vault, harm, problem
):
    harm(vault / "key", None)
    before = files_of(vault)
    with pytest.raises(stillframe.SnapshotCorrupted, match=f"key file .* is {problem}"):
        laptop.push(vault, encrypt=True, **SECRET)
    assert files_of(vault) == before


@pytest.mark.parametrize("cost", [(2**32 - 1, 1, 8), (1, 1, 2**32 - 1), (1, 0, 8), (1, 4, 8)])
def test_a_key_file_cannot_ask_for_any_cost(laptop, vault, cost):
    body = struct.pack(">III", *cost) + (vault / "key").read_bytes()[12:120]
    (vault / "key").write_bytes(body + sha256(body).digest())
    with pytest.raises(stillframe.LimitExceeded, match="outside the limits"):
        laptop.pull(vault, **SECRET)


def test_changing_the_passphrase_writes_only_the_key_file(laptop, machine, vault):
    before = files_of(vault)
    with pytest.raises(stillframe.PermissionDenied, match="admin"):
        laptop.tokens.login(laptop.tokens.create("bo", role="writer").token).push(
            vault, new_passphrase="other", **SECRET
        )
    laptop.push(vault, new_passphrase="other", **SECRET)

    assert [name for name, data in files_of(vault).items() if data != before[name]] == ["key"]
    with pytest.raises(stillframe.PermissionDenied):
        machine("new").pull(vault, **SECRET)
    assert machine("new").pull(vault, passphrase="other").versions == 1
    assert len(laptop.audit(action="passphrase")) == 2


def test_what_cannot_be_encrypted_is_not_sent(laptop, folder, tmp_path):
    for place, options, problem in [
        (folder, {"encrypt": True}, "needs a passphrase"),
        (folder, {"encrypt": True, "passphrase": " "}, "is empty"),
        (folder, SECRET, "not an encrypted remote yet"),
        (tmp_path / "other/.stillframe", {"encrypt": True, **SECRET}, "is a repository"),
    ]:
        with pytest.raises(stillframe.InvalidInput, match=problem):
            laptop.push(place, **options)
        assert files_of(place) == {}

    laptop.push(folder)
    put(laptop, babbage={})
    before = files_of(folder)
    with pytest.raises(stillframe.Conflict, match="is not encrypted"):
        laptop.push(folder, encrypt=True, **SECRET)
    assert files_of(folder) == before


def test_a_place_that_was_encrypted_gets_no_clear_text(laptop, machine, vault):
    shutil.rmtree(vault)
    with pytest.raises(stillframe.Conflict, match="is empty now"):
        laptop.push(vault)

    stranger = machine("stranger", credentials={"STILLFRAME_PASSPHRASE": "unused"})
    assert "is not encrypted" in stranger.push(vault).warnings[0]
    for transfer in (laptop.push, laptop.pull):
        with pytest.raises(stillframe.Conflict, match="is not encrypted now"):
            transfer(vault)


@pytest.mark.parametrize("writes", range(1, 8))
def test_a_start_that_was_cut_short_stays_closed_and_can_be_finished(
    laptop, machine, folder, monkeypatch, writes
):
    write, left = FolderObjects._write, iter(range(writes))

    def write_some(*arguments, **options):
        if next(left, None) is None:
            interrupt()
        write(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FolderObjects, "_write", write_some)
        laptop.push(folder, encrypt=True, **SECRET)

    with pytest.raises(stillframe.StillframeError):
        machine("other").push(folder)
    laptop.push(folder, encrypt=True, **SECRET)
    assert machine("new").pull(folder, **SECRET).versions == 1


@pytest.mark.parametrize("has_feature", [False, True])
def test_a_first_push_that_stopped_before_the_key_is_not_called_damage(
    laptop, machine, folder, has_feature
):
    (folder / "features").mkdir(parents=True)
    (folder / "stillframe-remote").write_text("stillframe remote 2\n")
    if has_feature:
        (folder / "features" / "encrypted").write_text("required\n")

    for transfer in (machine("other").pull, laptop.push):
        with pytest.raises(stillframe.NotFound, match="first push has not finished"):
            transfer(folder, **SECRET)
    with pytest.raises(stillframe.NotFound if has_feature else stillframe.StorageError):
        laptop.push(folder)

    laptop.push(folder, encrypt=True, **SECRET)
    machine("other").pull(folder, **SECRET)


@pytest.mark.usefixtures("small_packs")
def test_an_interrupted_push_keeps_its_packs(laptop, machine, folder, tmp_path):
    put(laptop, **{f"e{number}": {"n": number} for number in range(500)})
    whole = laptop.push(tmp_path / "whole").blocks
    with pytest.raises(KeyboardInterrupt):
        machine("laptop", progress=AfterPacks(2, interrupt)).push(folder, encrypt=True, **SECRET)
    assert laptop.push(folder, **SECRET).blocks == whole - 10
