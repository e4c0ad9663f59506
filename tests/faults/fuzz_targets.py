"""The readers and decoders that take bytes from outside, each with inputs to start from.

A target returns, or raises one of its `errors`. Anything else is a fault.
"""

import io
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from pathlib import Path

import ormsgpack
import zstandard

import stillframe
from stillframe import Proof, StillframeError
from stillframe._debug.connection import _next_message
from stillframe._masking.field_paths import parse_path
from stillframe._operations.capture.members import unreadable_as_error
from stillframe._records.stored import encode_record
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.registry import formats
from stillframe._storage import line_copies, packing
from stillframe._storage.remote.packs import _unpack
from stillframe._values import times
from stillframe._values.encoding import encode
from stillframe._values.tagged import from_tagged, to_tagged
from tests.faults.forging import Forger
from tests.faults.operations import put_files
from tests.sources.samples import SAMPLES
from tests.support.values import EVERY_KIND

_NEXT_FILE = b"\n=== next file ===\n"
_BASE = bytes(range(256)) * 4


@dataclass(frozen=True)
class Target:
    """`run` gets the bytes and a scratch folder."""

    run: Callable
    seeds: list[bytes]
    errors: tuple = (StillframeError,)

    def __call__(self, data, folder):
        with suppress(*self.errors):
            self.run(data, folder)
            return True
        return False


def _format(name):
    files = SAMPLES[name].make()

    def run(data, folder):
        parts = dict(zip(files, data.split(_NEXT_FILE), strict=False))
        put_files(folder, parts)
        inputs = [InputFile(it, folder / it) for it in sorted(parts)]
        with unreadable_as_error():
            formats()[name].recognises(inputs[0])
            for collection, key, value, _ in formats()[name].read(inputs, Reading()):
                encode_record(collection, key, value)

    seeds = [_NEXT_FILE.join(files.values())]
    if formats()[name].write and not SAMPLES[name].is_folder:
        seeds.append(_every_kind_as(name, Path(SAMPLES[name].main)))
    return Target(run, seeds)


def _every_kind_as(format, path):
    """A file with each kind of value that the format can spell, which mutation would not find."""
    path.unlink(missing_ok=True)
    with stillframe.open(":memory:") as repo:
        with repo.edit() as tx:
            values = {f"v{number}": it for number, it in enumerate(EVERY_KIND)}
            tx.graph.put_entity("a", type="T", name="A", properties=values)
            tx.graph.put_entity("b")
            tx.graph.put_relationship("a", "R", "b", properties={"weight": 0.5})
            tx.graph.put_claim("c", subject="a", predicate="p", object="o", confidence=0.5)
        repo.export("head", path, format=format, lossy=True)
    return path.read_bytes()


def _filled():
    repo = stillframe.open(":memory:")
    with repo.edit() as tx:
        tx.graph.put_entity("a", properties={"text": "x" * 2100})
        tx.records.put("things", "k", {"values": EVERY_KIND[20:]})
    repo.snapshots.create("name", tags=["tag"])
    return repo


def _upload(archive):
    """What is accepted can be read."""
    with stillframe.open(":memory:") as repo:
        view = repo.at(repo.snapshots.upload(archive))
        for collection in view.counts:
            list(view.records.items(collection))
        list(view.graph.entities())
        assert repo.verify().ok


def _archive():
    plain, compressed = io.BytesIO(), io.BytesIO()
    with _filled() as repo:
        repo.snapshots.download("name", plain, compress=False)
        repo.snapshots.download("name", compressed)
    seeds = [plain.getvalue(), compressed.getvalue()]
    return Target(lambda data, _: _upload(io.BytesIO(data)), seeds)


def _forged_record():
    """Past the hashes, which a fuzzer cannot guess."""

    def run(data, folder):
        forger = Forger()
        _upload(forger.archive(forger.one_record("entities", value=data)))

    return Target(run, [encode({"properties": {"v": it}}) for it in EVERY_KIND[11:]])


def _forged_node():
    def run(data, folder):
        forger = Forger()
        _upload(forger.archive(forger.state(forger.put(b"N", data), 2)))

    return Target(run, [b"\0" + encode(["k", b"\x80"])])


def _remote_log():
    def run(data, folder):
        frame = zstandard.compress(data)
        entry.write_bytes(sha256(frame).digest() + frame)
        with stillframe.open(":memory:") as repo:
            repo.pull(remote)
            repo.log()

    remote = Path("remote").absolute()
    with _filled() as repo:
        repo.push(remote)
    (entry,) = remote.rglob("000000000001")
    return Target(run, [zstandard.decompress(entry.read_bytes()[sha256().digest_size :])])


def _remote_pack():
    with _filled() as repo:
        repo.push("packed")
    seeds = [it.read_bytes() for it in Path("packed/packs").rglob("*") if it.is_file()]
    return Target(lambda data, _: _unpack(data), seeds)


def _patch():
    middle = _BASE[:100] + b"new" * 200 + _BASE[200:]
    seeds = [packing.pack(middle, _BASE)[1], b"\2" + ormsgpack.packb([[1, 2, b"x"]])]
    return Target(
        lambda data, _: packing.unpack_patches([data], _BASE), seeds, packing.UNPACK_FAILURES
    )


def _line_copies():
    lines = [b"line %d\n" % number for number in range(300)]
    texts = (b"new\n" + b"".join(lines[::-step]) for step in (1, 50))
    index = line_copies.LineIndex(lines)
    seeds = [index.pack(line_copies.ChunkInLines(b"", it, b"")).packed for it in texts]
    return Target(lambda data, _: line_copies.unpack(data, lines), seeds, packing.UNPACK_FAILURES)


def _proof():
    with _filled() as repo:
        state, proof = repo.at().state, repo.at().prove("k", collection="things")
    return Target(lambda data, _: Proof.from_json(data).check(state), [proof.to_json().encode()])


def _tagged_json():
    def run(data, folder):
        try:
            parsed = json.loads(data)
        except (ValueError, RecursionError):
            return
        with unreadable_as_error():
            encode(from_tagged(parsed))

    return Target(run, [json.dumps(to_tagged(it)).encode() for it in EVERY_KIND[11:]])


def _typed_text():
    """REFs, times, spans, scopes and paths of fields."""
    repo, present = _filled(), datetime(2026, 1, 1, tzinfo=UTC)

    def run(data, folder):
        text = data.decode(errors="surrogateescape")
        for parse in (
            repo.at,
            times.parse_span,
            partial(times.parse_time, present=present),
            parse_path,
            lambda it: list(repo.diff("head", only=[it])),
            lambda it: list(repo.diff("head", ignore=[it])),
        ):
            with suppress(StillframeError):
                parse(text)

    seeds = [b"name~0", b"@2026-01-01 10:00", b"@2h", b"7d", b'namespace:["a"]', b'a[*]."b"']
    return Target(run, seeds)


def _debug_message():
    seeds = [b'Content-Length: 16\r\n\r\n{"type":"event"}']
    return Target(lambda data, _: _next_message(io.BytesIO(data)), seeds, (ValueError,))


_DECODERS = (
    *(_archive, _forged_record, _forged_node, _remote_log, _remote_pack, _patch, _proof),
    *(_line_copies, _tagged_json, _typed_text, _debug_message),
)
# Each makes its target, in a working directory that it may write to.
TARGETS = {name: partial(_format, name) for name in SAMPLES} | {
    make.__name__[1:].replace("_", "-"): make for make in _DECODERS
}
