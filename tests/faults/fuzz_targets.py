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
from unittest.mock import patch

import ormsgpack
import zstandard

import stillframe
from stillframe import Proof, StillframeError
from stillframe._debug.connection import _next_message
from stillframe._masking.field_paths import parse_path
from stillframe._operations.capture.members import unreadable_as_error
from stillframe._sources.registry import formats
from stillframe._storage import line_copies, packing
from stillframe._storage.remote import key_file
from stillframe._storage.remote.packs import _unpack
from stillframe._values import times
from stillframe._values.encoding import encode
from stillframe._values.tagged import from_tagged, to_tagged
from tests.faults import fuzz_lines, fuzz_seeds, fuzz_sources
from tests.faults.forging import Forger
from tests.faults.fuzz_seeds import SOURCE_FORMATS
from tests.faults.operations import put_files
from tests.support.values import EVERY_KIND

_RULES = b"""\
[[rule]]
name = "People stay"
collection = ["entities"]
type = "Person"
where = { born = [1851, 1816] }
max_removed = "5.5%"
min_count = 1

[[rule]]
field = "weight"
where = "weight=1816"
max_modified = 0
max_dangling = "1%"
"""
_BASE = bytes(range(256)) * 4


@dataclass(frozen=True)
class Target:
    """`run` gets the bytes and a scratch folder. A call returns None if they are refused."""

    run: Callable
    seeds: list[bytes]
    errors: tuple = (StillframeError,)

    def __call__(self, data, folder):
        with suppress(*self.errors):
            outcome = self.run(data, folder)
            return outcome if isinstance(outcome, str) else "accepted"
        return None


def _source(format):
    return Target(partial(fuzz_sources.read, format), fuzz_seeds.seeds(format))


def _scene(check, format, seeds):
    """A random edit of a binary file hardly ever reads, so such seeds are left out."""
    return Target(partial(check, format), [it for it in seeds(format) if b"\0" not in it])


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


def _rules():
    def run(data, folder):
        put_files(folder, {"rules.toml": data})
        repo.check("head~1", "head", rules=folder / "rules.toml")

    repo = _with_conflict()
    return Target(run, [_RULES])


def _with_conflict():
    repo = stillframe.open(":memory:")
    for born in (1815, 1851, 1816):
        with repo.edit() as tx:
            tx.graph.put_entity("a", type="Person", properties={"born": born, "tags": [born]})
            tx.graph.put_relationship("a", "R", "a", properties={"weight": born})
    return repo


def _resolutions():
    def run(data, folder):
        put_files(folder, {"choices.json": data})
        path = folder / "choices.json"
        repo.revert("head~1", resolve=path, conflicts=path, dry_run=True)

    repo, listed = _with_conflict(), Path("conflicts.json")
    with suppress(stillframe.Conflict):
        repo.revert("head~1", conflicts=listed)
    conflicts = json.loads(listed.read_bytes())
    answers = ({"choice": "take"}, {"choice": "keep"}, {"value": to_tagged([b"a", {"n": 1.5}])})
    return Target(run, [json.dumps([it | each for it in conflicts]).encode() for each in answers])


def _encrypted_remote():
    """The first byte chooses the file of the remote that the others replace."""

    def run(data, folder):
        path = paths[data[0] % len(paths)] if data else paths[0]
        whole = path.read_bytes()
        path.write_bytes(data[1:])
        try:
            with stillframe.open(":memory:") as repo:
                repo.pull(remote, passphrase="secret")
                assert repo.at().state == state
        finally:
            path.write_bytes(whole)

    remote, cheap = Path("encrypted").absolute(), key_file.Cost(1, 1, 8)
    with _filled() as repo, patch.object(key_file, "COST", cheap):
        repo.push(remote, encrypt=True, passphrase="secret")
        state = repo.at().state
    paths = sorted(it for it in remote.rglob("*") if it.is_file())
    return Target(run, [bytes([number]) + it.read_bytes() for number, it in enumerate(paths)])


def _gitignore():
    def run(data, folder):
        put_files(folder, {"a.log": b"", "days/b.md": b"", "days/[c].txt": b"", ".gitignore": data})
        with stillframe.open(":memory:") as repo:
            repo.capture(folder, format="files", options={"gitignore": "true"})

    return Target(run, [b"# Kept.\n*.log\n!/a.log\n**/b.[a-m]?\ndays/\n\\[c\\].txt \n"])


_DECODERS = (
    *(_archive, _forged_record, _forged_node, _remote_log, _remote_pack, _encrypted_remote, _patch),
    *(_proof, _tagged_json, _typed_text, _debug_message, _rules, _resolutions, _gitignore),
    _line_copies,
)
# Each value makes its target, in a working directory that it may write to.
READERS = {name: partial(_source, name) for name in SOURCE_FORMATS} | {
    make.__name__[1:].replace("_", "-"): make for make in _DECODERS
}
_SPLICED = [name for name, it in formats().items() if it.splice]
_OF_LINES = [name for name, it in formats().items() if it.line_rules]
# These do more with each input than read it.
SCENES = {
    f"{name} {check.__name__}": partial(_scene, check, name, seeds)
    for check, names, seeds in (
        (fuzz_sources.revert, SOURCE_FORMATS, fuzz_seeds.seeds),
        (fuzz_sources.splice, _SPLICED, fuzz_seeds.seeds),
        (fuzz_lines.capture_by_line, _OF_LINES, fuzz_seeds.long_seeds),
        (fuzz_lines.capture_in_pieces, _OF_LINES, fuzz_seeds.long_seeds),
        (fuzz_lines.capture_in_bulk, _OF_LINES, fuzz_seeds.long_seeds),
    )
    for name in names
}
