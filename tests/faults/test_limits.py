"""Input past a limit, or forged to exhaust the reader, is refused within a cap on both."""

import io
import os
import sys
from functools import partial
from hashlib import sha256
from pathlib import Path

import pytest
import zstandard

import stillframe
from stillframe import LimitExceeded, SnapshotCorrupted, StillframeError, _limits, frames
from stillframe._values.encoding import encode
from tests.faults.children import in_child
from tests.faults.forging import CHUNK_BYTES, Forger

resource = pytest.importorskip("resource")

_MIB = 1024 * 1024
_CPU_SECONDS = 20
_MEMORY_BYTES = 256 * _MIB


def _attempt(job, folder, memory_bytes):
    """The error's kind and words. Past the caps the process dies, or raises MemoryError."""
    os.chdir(folder)
    with stillframe.open(":memory:") as repo:
        resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
        if sys.platform == "linux":
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            cap = pages * resource.getpagesize() + memory_bytes
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

        try:
            job(repo)
        except StillframeError as error:
            assert repo.verify().blocks_checked == 0
            return type(error), str(error)
    return None, ""


def _put(repo, value, key="k"):
    with repo.edit() as tx:
        tx.records.put("things", key, value)


def _nested(depth, inner=1):
    for _ in range(depth):
        inner = {"a": inner}
    return inner


def _capture(repo, name, text):
    Path(name).write_text(text)
    repo.capture(name)


def key(repo):
    _put(repo, {}, "k" * (_limits.MAX_KEY_CHARACTERS + 1))


def record(repo):
    _put(repo, {"text": "x" * _limits.MAX_RECORD_BYTES})


def nesting(repo):
    _put(repo, _nested(_limits.MAX_NESTING + 1))


def cycle(repo):
    value = {}
    value["a"] = value["b"] = value
    _put(repo, value)


def name(repo):
    repo.snapshots.create("n" * (_limits.MAX_NAME_CHARACTERS + 1))


def description(repo):
    repo.snapshots.create(description="d" * (_limits.MAX_TEXT_CHARACTERS + 1))


def masked_fields(repo):
    stillframe.Masking(fields=[f"f{it}" for it in range(_limits.MAX_MASKED_FIELDS + 1)])


def json_nesting(repo):
    _capture(repo, "deep.json", '{"links": [], "nodes": [{"id": 1, "a": ' + "[" * 1_000_000)


def xml_nesting(repo):
    start = '<graphml><graph edgedefault="directed"><node id="a"><data key="d">'
    _capture(repo, "deep.graphml", start + "<a>" * 1_000_000)


def compressed_archive(repo):
    """Distinct blocks of zeroes, each of which the archive awaits."""
    size = 8 * _MIB
    numbers = range(_limits.ARCHIVE_BYTES_ALWAYS_ALLOWED // size + 1)

    def chunk(number):
        return b"C\1" + bytes([number]) + bytes(size)

    hashes, forger = [sha256(chunk(it)).digest() for it in numbers], Forger()
    start = _with_original(forger, forger.put(b"L", b"".join(hashes)), 1).getvalue()
    compressor = zstandard.ZstdCompressor().compressobj()
    pieces = [compressor.compress(start)]
    for number, hash in zip(numbers, hashes, strict=True):
        pieces.append(compressor.compress((size + 3).to_bytes(4) + hash + chunk(number)))
    repo.snapshots.upload(io.BytesIO(b"".join(pieces) + compressor.flush()))


def _with_original(forger, root, size_bytes):
    originals = forger.put(b"O", encode([None, [["", size_bytes, bytes(32), root]]]))
    return forger.archive(forger.one_record(), originals)


def _with_stub(forger, root, *, part_bytes, record_bytes, state_bytes):
    stub = b"\0" + encode([record_bytes, None, [[[], root, part_bytes]]])
    return forger.archive(forger.state(forger.node(0, "k", stub), state_bytes))


def huge_original(repo):
    forger = Forger()
    root = forger.repeated(bytes(CHUNK_BYTES), 3)
    repo.snapshots.upload(_with_original(forger, root, CHUNK_BYTES * 1024**3))


def huge_record(repo):
    forger, size = Forger(), CHUNK_BYTES * 1024**3
    root = forger.repeated(bytes(CHUNK_BYTES), 3)
    archive = _with_stub(forger, root, part_bytes=size, record_bytes=size, state_bytes=size)
    repo.snapshots.upload(archive)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (key, "16,384 characters"),
        (record, "268,435,456 bytes"),
        (nesting, "255 deep"),
        (cycle, "holds itself"),
        (name, "255 characters"),
        (description, "65,536 characters"),
        (masked_fields, "256"),
        (compressed_archive, "2,000 times"),
        (huge_original, "2,000 times"),
        (huge_record, "2,000 times"),
    ],
)
def test_input_past_a_limit_is_refused(job, words, tmp_path):
    # A record is measured once it is encoded, beside the caller's own copy.
    memory_bytes = 6 * _limits.MAX_RECORD_BYTES if job is record else _MEMORY_BYTES
    kind, message = in_child(_attempt, job, tmp_path, memory_bytes)
    assert kind is LimitExceeded and words in message


@pytest.mark.parametrize("job", [json_nesting, xml_nesting])
def test_a_file_nested_a_million_deep_is_refused(job, tmp_path):
    kind, message = in_child(_attempt, job, tmp_path, _MEMORY_BYTES)
    assert issubclass(kind, stillframe.InvalidInput) and "deep" in message


def vast_variables(repo):
    many = [[]] * 5_000_000
    wide = [[None, *range(row, row + 1000)] for row in range(300)]
    long = [bytes(_MIB) + bytes([it % 256]) for it in range(20)]
    for limit, value, budget in (
        ("max_items", many, {}),
        ("max_values", wide, {}),
        ("max_bytes", long, {"max_bytes": 10 * _MIB}),
    ):
        diff = frames.diff(_frame_of(value, budget), _frame_of(value, budget))
        assert any(limit in it.reason for it in diff.unknown), limit


def _frame_of(value, budget):
    return frames.capture(**budget)


def test_a_frame_past_its_budgets_is_unknown_not_unchanged(tmp_path):
    assert in_child(_attempt, vast_variables, tmp_path, _MEMORY_BYTES) == (None, "")


def test_input_at_the_limits_is_kept_and_travels(tmp_path):
    longest = "é" * _limits.MAX_KEY_CHARACTERS
    records = {
        longest: _nested(_limits.MAX_NESTING),
        "large": _nested(_limits.MAX_NESTING, "x" * 5000),
    }
    label = "n" * _limits.MAX_NAME_CHARACTERS
    with stillframe.open(":memory:") as repo, stillframe.open(":memory:") as other:
        for its_key, value in records.items():
            _put(repo, value, its_key)
        repo.snapshots.create(label, description="d" * _limits.MAX_TEXT_CHARACTERS)
        repo.snapshots.download(label, tmp_path / "archive")
        other.snapshots.upload(tmp_path / "archive")
        assert dict(other.at(label).records.items("things")) == records


def understated_state(forger):
    root, size = forger.repeated(bytes(CHUNK_BYTES), 3), CHUNK_BYTES * 1024**3
    return _with_stub(forger, root, part_bytes=size, record_bytes=size, state_bytes=9)


def understated_record(forger):
    root, size = forger.repeated(bytes(CHUNK_BYTES), 3), CHUNK_BYTES * 1024**3
    return _with_stub(forger, root, part_bytes=size, record_bytes=8, state_bytes=9)


def tiny_chunks(forger):
    return _with_original(forger, forger.repeated(b"x", 3), 1000 * _MIB)


def empty_chunks(forger):
    return _with_original(forger, forger.repeated(b"", 6), 0)


def wrong_original(forger):
    return _with_original(forger, forger.put(b"C", b"text"), 4)


def paths_to_a_leaf(forger):
    return forger.archive(forger.state(forger.many_paths(forger.node(0, "k", b"\x80")), 1000))


def paths_to_nothing(forger):
    return forger.archive(forger.state(forger.many_paths(forger.node(1)), 1000))


def paths_in_local_ids(forger):
    root = forger.many_paths(forger.node(0, "k", b"\x91\1"))
    extras = forger.put(b"X", encode({"local_ids": {"things": root}}))
    return forger.archive(forger.one_record(), None, extras)


def wrong_index(forger):
    link = encode({"source": "a", "target": "b", "properties": {}})
    extras = forger.put(b"X", encode({"incoming": forger.node(0, "c [a -[]-> b", b"\x80")}))
    return forger.archive(forger.one_record("relationships", "a -[]-> b", link), None, extras)


def shapeless_entity(forger):
    return forger.archive(forger.one_record("entities"))


def shapeless_notes(forger):
    return forger.archive(forger.one_record(), None, forger.put(b"X", encode({"warnings": 7})))


def shapeless_source(forger):
    return forger.archive(forger.one_record(), source=["file", [7], "csv", [], []])


def _upload(forge, repo):
    repo.snapshots.upload(forge(Forger()))


@pytest.mark.parametrize(
    "forge",
    [
        *(understated_state, understated_record, tiny_chunks, empty_chunks, wrong_original),
        *(paths_to_a_leaf, paths_to_nothing, paths_in_local_ids, wrong_index),
        *(shapeless_entity, shapeless_notes, shapeless_source),
    ],
)
def test_a_forged_archive_with_valid_hashes_is_refused(forge, tmp_path):
    kind, message = in_child(_attempt, partial(_upload, forge), tmp_path, _MEMORY_BYTES)
    assert kind is SnapshotCorrupted
    assert "no part" not in message and "too early" not in message


def test_the_forger_can_make_a_sound_archive():
    forger = Forger()
    with stillframe.open(":memory:") as repo:
        snapshot = repo.snapshots.upload(forger.archive(forger.one_record()))
        assert repo.at(snapshot).records.get("things", "k") == {}
