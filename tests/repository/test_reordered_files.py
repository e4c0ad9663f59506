"""Versions of a file whose lines move are stored as line copies, and are as safe as any other."""

import json
from datetime import timedelta

import pytest

import stillframe
from stillframe import Retention
from stillframe._core import staged_work
from stillframe._storage import base_lines
from stillframe._tree.chunks import chunk_hashes
from tests.erase.traces import everything_stored
from tests.support.inside import counted_reads, flip_byte, run_sql, store_of, stored_bytes
from tests.support.reordered import Memory, copy_bases, exported


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "memory.jsonl")


@pytest.fixture
def repo(lasting_location):
    with stillframe.open(lasting_location) as repo:
        yield repo


@pytest.fixture
def local(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as repo:
        yield repo


def assert_whole(repo, memory, names=None):
    assert repo.verify().ok
    for name in names or memory.saved:
        assert exported(repo, name, memory.path.parent) == memory.saved[name]


def expire_all_but(repo, count):
    repo.prune(Retention(keep_last=count, expire_versions=True))
    repo.gc(grace=timedelta())


def base_chunk(repo):
    (base,) = copy_bases(repo)
    return chunk_hashes(store_of(repo).blocks, base)[3]


def test_ids_do_not_depend_on_how_a_file_is_stored(local, memory):
    memory.capture(local)
    memory.capture(local, shuffle=False)
    assert not store_of(local).features.read()

    last = memory.capture(local)
    assert store_of(local).features.read() == {"line-copies"}
    with stillframe.open(":memory:") as new:
        assert new.capture(memory.path, name="s2").snapshot.id == last.snapshot.id


def test_edits_reverts_and_restores_build_on_copies(local, memory):
    for shuffle in (True, True, False, True):
        memory.capture(local, shuffle=shuffle)
    local.revert("s2")
    assert len(set(memory.path.read_bytes().splitlines(True)) - set(memory.lines)) == 3

    local.restore("s1")
    assert memory.path.read_bytes() == memory.saved["s1"]
    assert_whole(local, memory)


def test_gc_of_the_base_leaves_the_rest_whole_and_small(repo, memory):
    for shuffle in (True, True, False, True, True, True, False):
        memory.capture(repo, shuffle=shuffle)
    size_bytes, bases = stored_bytes(repo), copy_bases(repo)

    repo.gc()
    assert copy_bases(repo) == bases

    expire_all_but(repo, 5)
    assert len(copy_bases(repo)) == 1 and copy_bases(repo) != bases
    assert stored_bytes(repo) < 1.1 * size_bytes
    memory.capture(repo)
    assert_whole(repo, memory, ["s2", "s3", "s4", "s5", "s6", "s7"])

    expire_all_but(repo, 1)
    assert not copy_bases(repo)
    assert_whole(repo, memory, ["s7"])


def test_a_gc_that_takes_the_base_during_a_capture_loses_nothing(local, memory, monkeypatch):
    memory.capture(local)
    memory.capture(local)
    copy, runs = staged_work.copy_moved_lines, []

    def copy_then_collect(*arguments):
        runs.append(copy(*arguments))
        if len(runs) == 1:
            expire_all_but(local, 1)
        return runs[-1]

    monkeypatch.setattr(staged_work, "copy_moved_lines", copy_then_collect)
    memory.capture(local)
    assert runs == [True, True]
    assert_whole(local, memory, ["s1", "s2"])


@pytest.mark.parametrize("is_lost", [False, True])
def test_damage_to_the_base_is_named_stops_gc_and_is_healed_by_a_pull(repo, memory, is_lost):
    for _ in range(3):
        memory.capture(repo)
    remote, chunk = memory.path.parent / "remote", base_chunk(repo)
    repo.push(remote)
    if is_lost:
        run_sql(repo, "DELETE FROM blocks WHERE hash = ?", chunk)
    else:
        flip_byte(repo, chunk)

    assert {it.name for it in repo.verify().damaged_snapshots} == {"s0", "s1", "s2"}
    with pytest.raises(stillframe.SnapshotCorrupted, match=chunk.hex()):
        exported(repo, "s2", memory.path.parent)
    with pytest.raises(stillframe.SnapshotCorrupted):
        repo.gc()

    repo.pull(remote, heal=True)
    assert_whole(repo, memory)


def test_a_capture_never_builds_on_a_damaged_base(local, memory):
    memory.capture(local)
    memory.capture(local)
    flip_byte(local, base_chunk(local))

    memory.capture(local, shuffle=False)
    memory.capture(local)
    assert {it.name for it in local.verify().damaged_snapshots} == {"s0", "s1"}

    memory.path.write_bytes(memory.saved["s0"])
    local.capture(memory.path)
    assert_whole(local, memory)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_base_is_not_read_again_for_each_chunk(local, memory, is_damaged):
    for _ in range(4):
        memory.capture(local)
    first_chunk = chunk_hashes(store_of(local).blocks, *copy_bases(local))[0]
    if is_damaged:
        flip_byte(local, base_chunk(local))

    with counted_reads(local) as fetched:
        local.verify()
    assert 1 <= fetched.count(first_chunk) <= 4


def test_gc_reads_large_bases_once_though_a_file_needs_both(local, memory, monkeypatch):
    memory.lines = [memory.line(number) for number in range(1500)]
    memory.capture(local)
    memory.capture(local)
    for start in range(0, len(memory.lines), 300):
        memory.lines[start : start + 100] = reversed(memory.lines[start : start + 100])
    memory.capture(local, shuffle=False)
    memory.capture(local)

    reads, lines_of = [], base_lines._lines_of
    monkeypatch.setattr(base_lines, "_KEPT_BYTES", 0)
    monkeypatch.setattr(base_lines, "_lines_of", lambda it: reads.append(it) or lines_of(it))
    expire_all_but(local, 3)
    assert 2 <= len(reads) <= 5
    assert_whole(local, memory, ["s1", "s2", "s3"])


def test_remotes_and_archives_need_no_feature(repo, memory, tmp_path):
    for _ in range(3):
        memory.capture(repo)
    repo.push(tmp_path / "remote")
    repo.snapshots.download("s2", tmp_path / "archive")

    with stillframe.open(":memory:") as clone, stillframe.open(":memory:") as other:
        clone.pull(tmp_path / "remote")
        other.snapshots.upload(tmp_path / "archive")
        assert_whole(clone, memory)
        assert_whole(other, memory, ["s2"])
        assert not store_of(clone).features.read() and not store_of(other).features.read()


@pytest.mark.long
@pytest.mark.parametrize("since", [0, 1])
def test_forget_leaves_nothing_in_a_base_or_in_copies(repo, memory, since):
    entity = {"type": "entity", "name": "n-1", "entityType": "t", "observations": ["Zebulon"]}
    secret = json.dumps(entity).encode() + b"\n"
    for number in range(4):
        memory.lines += [secret] * (number == since)
        memory.capture(repo)
    size_bytes = stored_bytes(repo)

    assert repo.forget("n-1").ok
    assert b"Zebulon" not in everything_stored(repo)
    assert stored_bytes(repo) < 1.25 * size_bytes
    memory.saved = {name: it.replace(secret, b"") for name, it in memory.saved.items()}
    assert_whole(repo, memory)
