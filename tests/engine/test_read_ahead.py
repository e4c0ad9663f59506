"""Work on another core gives what it would give on this one."""

import hashlib
import io
import random
import threading

import pytest
import zstandard

from stillframe._errors import SnapshotCorrupted
from stillframe._operations.capture.hashing_stream import HashingStream
from stillframe._storage import packing, packing_queue
from stillframe._storage.background import in_background
from stillframe._storage.blocks import BlockReader


def refuse_to_start(thread):
    raise RuntimeError("can't start new thread")


def outcomes(rows, hashes):
    reader = BlockReader(
        lambda wanted: {it: rows[it] for it in wanted if it in rows}, is_remote=False
    )
    return [
        (hash, str(it) if isinstance(it, SnapshotCorrupted) else it.data)
        for hash, it in reader.attempt(hashes)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_reading_ahead_finds_the_same_blocks_and_the_same_damage(seed):
    rng = random.Random(seed)
    blocks = [rng.randbytes(20) * rng.choice([1, 40]) for _ in range(400)]
    hashes = [hashlib.sha256(it).digest() for it in blocks]
    rows = {hash: (None, packing.pack_whole(it)) for hash, it in zip(hashes, blocks, strict=True)}

    for hash in rng.sample(hashes, seed % 5):
        packed = rows.pop(hash)[1]
        place = rng.randrange(len(packed))
        flipped = packed[:place] + bytes([packed[place] ^ 4]) + packed[place + 1 :]
        if damaged := rng.choice([None, packed[:place], flipped, packing.pack_whole(blocks[0])]):
            rows[hash] = (None, damaged)

    assert outcomes(rows, hashes) == [outcomes(rows, [hash])[0] for hash in hashes]


def test_an_empty_frame_is_left_to_the_plain_reader():
    assert packing.unpack_compressed({b"hash": b"\1" + zstandard.compress(b"")}) == {}


@pytest.mark.parametrize("has_threads", [True, False])
@pytest.mark.parametrize("backlog_bytes", [0, 10**9])
def test_batches_are_packed_in_order_by_whoever_can(monkeypatch, has_threads, backlog_bytes):
    monkeypatch.setattr(packing_queue, "_BACKLOG_BYTES", backlog_bytes)
    if not has_threads:
        monkeypatch.setattr(threading.Thread, "start", refuse_to_start)
    blocks = {bytes([number]): bytes([number]) * 3000 for number in range(200)}

    queue, taken = packing_queue.PackingQueue(), []
    for first in range(0, len(blocks), 10):
        queue.add(dict(list(blocks.items())[first : first + 10]))
        taken += queue.take(wait=False)
        assert backlog_bytes or not queue.hashes
    taken += queue.take(wait=True)

    assert [(hash, packing.unpack_whole(it)) for hash, it in taken] == list(blocks.items())
    assert not queue.hashes


def test_a_long_stream_is_hashed_in_order():
    content = random.Random(0).randbytes(7_000_000)
    stream = HashingStream(io.BytesIO(content))
    assert b"".join(iter(lambda: stream.read(300_000), b"")) == content
    assert (stream.digest(), stream.size_bytes) == (hashlib.sha256(content).digest(), len(content))


def test_an_error_in_the_background_reaches_the_caller():
    result = in_background(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result()


def test_a_call_is_made_even_if_no_thread_can_start(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", refuse_to_start)
    assert in_background(lambda: 7)() == 7
