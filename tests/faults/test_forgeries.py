"""An archive or a remote that is forged to exhaust its reader is refused, under a cap."""

import io
from functools import partial
from hashlib import sha256

import pytest
import zstandard

import stillframe
from stillframe import LimitExceeded, SnapshotCorrupted, _limits
from stillframe._values.encoding import encode
from tests.faults.capping import MEMORY_BYTES, capped
from tests.faults.forging import CHUNK_BYTES, Forger, RemoteForger
from tests.faults.scale import IS_LONG

_MIB = 1024 * 1024
_SOURCE = ["file", ["graph.json"], "node-link", [], []]


def _upload(forge, repo):
    repo.snapshots.upload(forge(Forger()))


def _pull(forge, repo):
    repo.pull(forge(RemoteForger()))


def _allowed_bytes():
    """Call in the capped process. The quick form allows just more than its memory could hold."""
    if not IS_LONG:
        _limits.ARCHIVE_BYTES_ALWAYS_ALLOWED = MEMORY_BYTES + 32 * _MIB
    return _limits.ARCHIVE_BYTES_ALWAYS_ALLOWED


def compressed_archive(repo):
    """Distinct blocks of zeroes, each of which the archive awaits."""
    size = 8 * _MIB
    numbers = range(_allowed_bytes() // size + 1)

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
    originals = forger.put(b"O", encode(["node-link", [["", size_bytes, bytes(32), root]]]))
    return forger.archive(forger.one_record(), originals, source=_SOURCE)


def _with_stub(forger, root, *, part_bytes, record_bytes, state_bytes):
    stub = b"\0" + encode([record_bytes, None, [[[], root, part_bytes]]])
    return forger.archive(forger.state(forger.node(0, "k", stub), state_bytes))


def huge_original(forger):
    root = forger.repeated(bytes(CHUNK_BYTES), 3)
    return _with_original(forger, root, CHUNK_BYTES * 1024**3)


def huge_record(forger):
    size = CHUNK_BYTES * 1024**3
    root = forger.repeated(bytes(CHUNK_BYTES), 3)
    return _with_stub(forger, root, part_bytes=size, record_bytes=size, state_bytes=size)


def compressed_packs(repo):
    """The same blocks of zeroes, in a pack each."""
    size, forger, hashes = 16 * _MIB, RemoteForger(), []
    for number in range(_allowed_bytes() // size + 1):
        chunk = b"C\1" + bytes([number]) + bytes(size)
        hashes.append(sha256(chunk).digest())
        forger.packs.write([(hashes[-1], chunk)])
    repo.pull(_with_original(forger, forger.put(b"L", b"".join(hashes)), 1))


def compressed_log(repo):
    """A list of empty lists, each of which would take a byte to send and dozens to hold."""
    forger, count = RemoteForger(), _limits.CATALOG_BYTES_ALWAYS_ALLOWED
    (entry,) = (forger.archive(forger.one_record()) / "log").iterdir()
    frame = zstandard.compress(b"\xdd" + count.to_bytes(4) + b"\x90" * count)
    entry.write_bytes(sha256(frame).digest() + frame)
    repo.pull(forger.folder)


@pytest.mark.long
@pytest.mark.parametrize("job", [compressed_archive, compressed_packs, compressed_log])
def test_bytes_that_expand_too_far_are_refused(job, tmp_path):
    kind, message = capped(job, tmp_path)
    assert issubclass(kind, LimitExceeded)
    assert ("100 times" if job is compressed_log else "2,000 times") in message


@pytest.mark.parametrize("receive", [_upload, _pull])
@pytest.mark.parametrize("forge", [huge_original, huge_record])
def test_shared_chunks_that_expand_too_far_are_refused(forge, receive, tmp_path):
    kind, message = capped(partial(receive, forge), tmp_path)
    assert issubclass(kind, LimitExceeded) and "2,000 times" in message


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


def _many_large_records(forger, *more):
    """Each is within the limit on a record, and the state says that they are tiny."""
    size = CHUNK_BYTES * 1024
    start = forger.put(
        b"C", b"\xc6" + (size + CHUNK_BYTES - 5).to_bytes(4) + bytes(CHUNK_BYTES - 5)
    )
    root = forger.put(b"L", start + forger.put(b"C", bytes(CHUNK_BYTES)) * 1024)
    total = size + CHUNK_BYTES
    stub = b"\0" + encode([total, {"a": None}, [[["a"], root, total]]])
    entries = [it for number in range(5000) for it in (f"k{number:04}", stub)]
    return forger.archive(forger.state(forger.node(0, *entries, *more), 9))


def understated_changes(forger):
    """A pull checks a second version by its changes from the first."""
    forger.archive(forger.one_record())
    forger.blocks.clear()
    return _many_large_records(forger)


def negative_size(forger):
    offset = b"\0" + encode([-(2**62), None, [[[], forger.put(b"C", b"x"), 1]]])
    return _many_large_records(forger, "z", offset)


_OF_RECORDS = (
    *(understated_state, understated_record, understated_changes, negative_size),
    *(paths_to_a_leaf, paths_to_nothing, shapeless_entity, shapeless_notes, shapeless_source),
)
# A pull does not read these through, as that would cost their whole size for each version.
_OF_FILES_AND_INDEXES = (tiny_chunks, empty_chunks, wrong_original, paths_in_local_ids, wrong_index)


@pytest.mark.parametrize("forge", _OF_RECORDS + _OF_FILES_AND_INDEXES)
def test_a_forged_archive_with_valid_hashes_is_refused(forge, tmp_path):
    kind, message = capped(partial(_upload, forge), tmp_path)
    assert kind is SnapshotCorrupted
    assert "no part" not in message and "too early" not in message


@pytest.mark.parametrize("forge", _OF_RECORDS)
def test_a_forged_remote_with_valid_hashes_is_refused(forge, tmp_path):
    kind, message = capped(partial(_pull, forge), tmp_path)
    assert kind is SnapshotCorrupted and "does not match its hash" not in message


def _pull_and_restore(forge, repo):
    with stillframe.open(":memory:") as other:
        _pull(forge, other)
        other.restore("head", to="restored.json")


@pytest.mark.parametrize("forge", [tiny_chunks, empty_chunks, wrong_original])
def test_a_forged_file_that_was_pulled_is_not_restored(forge, tmp_path):
    assert capped(partial(_pull_and_restore, forge), tmp_path)[0] is SnapshotCorrupted
    assert not (tmp_path / "restored.json").exists()


def test_the_forger_can_make_a_sound_archive_and_a_sound_remote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with stillframe.open(":memory:") as repo:
        snapshot = repo.snapshots.upload((forger := Forger()).archive(forger.one_record()))
        assert repo.at(snapshot).records.get("things", "k") == {}

        repo.pull((forger := RemoteForger()).archive(forger.one_record(key="pulled")))
        assert repo.at().records.get("things", "pulled") == {}
