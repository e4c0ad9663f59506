"""One snapshot in one file, which proves its own content.

An archive is a line that names the format, a header, and then blocks, each after one that refers
to it. A frame is a length, a SHA-256 and that many bytes. The header names the roots, so no block
can be missing, changed or extra unnoticed. The whole may be one zstd stream.
"""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import zstandard

from stillframe import _limits
from stillframe._core import refs
from stillframe._core.audit import audit_alone
from stillframe._core.context import Context
from stillframe._core.results import Snapshot, snapshot_hash, snapshot_of
from stillframe._core.snapshot_writes import Labels, take_snapshot, unsaved_snapshot
from stillframe._core.staged_work import Staged
from stillframe._errors import Conflict, InvalidInput, SnapshotCorrupted, SnapshotNotFound
from stillframe._operations.capture.permissions import mode_for_archive
from stillframe._operations.transfer.catalog_checks import (
    MALFORMED,
    Unsound,
    require_plain,
    require_sound_header,
)
from stillframe._records.changes import Tally
from stillframe._records.forgery import declared_bytes, require_genuine
from stillframe._records.reader import StateReader
from stillframe._records.walk import intact, references, roots_of, walk
from stillframe._storage.allowance import Allowance
from stillframe._storage.atomic_files import atomically_written
from stillframe._storage.blocks import HASH_BYTES, Block
from stillframe._storage.erasures import read_erasures
from stillframe._storage.features import FORMAT_WITH_FEATURES, format_number, require_readable
from stillframe._storage.rows import Holding, SnapshotRow, SourceRow, unknown_fields
from stillframe._storage.snapshots import SNAPSHOT_FIELDS
from stillframe._values import times
from stillframe._values.encoding import decode, encode

File = str | os.PathLike[str] | IO[bytes]

_MAGIC = b"stillframe archive "
_MAX_FIRST_LINE_BYTES = 32
_FRAME = struct.Struct(f">I{HASH_BYTES}s")
_PIECE_BYTES = 256 * 1024


class _ArchiveHeader(NamedTuple):
    """`unknown` holds the snapshot's fields that a newer release wrote.

    `erasures` are the ids of those that its repository had been through.
    """

    holding: Holding
    labels: Labels
    source: SourceRow | None
    features: list[str]
    unknown: dict[str, Any] | None
    erasures: list[bytes]


def download(context: Context, ref: refs.Ref, file: File, *, compress: bool) -> Snapshot:
    snapshot, pieces = open_archive(context, ref, compress=compress)
    with ExitStack() as cleanup:
        if isinstance(file, str | os.PathLike):
            _require_no_other_file(Path(file))
            version = refs.resolve(context, ref).version
            mode = mode_for_archive(context, version.source if version else None)
            file = cleanup.enter_context(atomically_written(Path(file), mode))
        for piece in pieces:
            file.write(piece)
    audit_download(context, snapshot, done="The archive was written")
    return snapshot


def audit_download(context: Context, snapshot: Snapshot, *, done: str) -> None:
    audit_alone(context, "download", snapshot.id, snapshot.name, done=done)


def open_archive(
    context: Context, ref: refs.Ref, *, compress: bool
) -> tuple[Snapshot, Iterator[bytes]]:
    """Return a snapshot and its archive in pieces. A version becomes an unnamed snapshot."""
    target = refs.resolve(context, ref)
    if target.version is None:
        raise SnapshotNotFound("The timeline has no version to download.")

    row = target.snapshot or unsaved_snapshot(context, target.version, Labels())
    frames = _frames(context, row, target.version.source)
    return snapshot_of(row), _compressed(frames) if compress else frames


def upload(context: Context, file: File, *, unlimited: bool, allow_older: bool) -> Snapshot:
    staged = Staged(context)
    with ExitStack() as cleanup:
        if isinstance(file, str | os.PathLike):
            if not Path(file).is_file():
                raise InvalidInput(f"{file}: there is no such file.")
            file = cleanup.enter_context(Path(file).open("rb"))
        try:
            archive = _ArchiveReader(file, unlimited=unlimited)
            holding, labels, source, features, unknown, erased = _read(context, staged, archive)
            require_sound_header(holding, source)
            with staged.minding_gc():
                reader = StateReader(staged.blocks, holding)
                room = archive.allowance.room_after(declared_bytes(reader))
                require_genuine(reader, max_id_bytes=room)
        except InvalidInput:
            raise
        except (zstandard.ZstdError, Unsound, *MALFORMED) as error:
            raise _damaged(f"it cannot be decoded ({error})") from error

    with staged.committing(holding) as work:
        if not allow_older:
            _require_not_older(context, erased)
        context.store.features.add(features)
        version = work.commit(
            "upload",
            holding,
            "Uploaded",
            timeline=None,
            expected_head=None,
            source=source,
            tally=Tally(),
        )
        snapshot = take_snapshot(work, version, labels, timeline=None, action="upload")
        if unknown and (row := context.store.snapshots.get(snapshot_hash(holding, labels.name))):
            context.store.snapshots.save(row._replace(unknown=unknown | (row.unknown or {})))
        return snapshot


def _require_not_older(context: Context, erased: list[bytes]) -> None:
    """Refuse an archive that has missed an erasure, since it would bring back what that took."""
    missed = [it for it in read_erasures(context.store) if it.id not in erased]
    if missed:
        raise Conflict(
            "This archive was not made from this history after its erasure on"
            f" {times.from_micros(missed[-1].time):%Y-%m-%d}, so it may hold what was erased."
            " Nothing was stored.",
            hint="If you know that it does not, add `allow_older=True`. Otherwise upload it with"
            " that, and run the same `forget` again.",
        )


def _require_no_other_file(path: Path) -> None:
    """Refuse to write over anything but an empty file or another archive."""
    if path.is_dir():
        raise InvalidInput(f"{path} is a folder.", hint="Name the archive's file.")
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as stream:
        try:
            is_archive = _ArchiveReader(stream).read(len(_MAGIC)) == _MAGIC
        except (zstandard.ZstdError, SnapshotCorrupted):
            is_archive = False
    if not is_archive:
        raise InvalidInput(f"{path} exists and is not an archive. It was left alone.")


def _frames(context: Context, row: SnapshotRow, source: SourceRow | None) -> Iterator[bytes]:
    facts = {
        "holding": list(row.holding),
        "hash": row.hash,
        "name": row.name,
        "description": row.description,
        "tags": list(row.tags),
        "source": source.facts() if source else None,
    }
    features = sorted(context.store.features.to_pass_on())
    erased = [it.id for it in read_erasures(context.store)]
    optional = {"features": features, "more": row.unknown, "erasures": erased}
    header = encode(facts | {name: value for name, value in optional.items() if value})
    yield b"%s%d\n" % (_MAGIC, format_number(features))
    yield _FRAME.pack(len(header), sha256(header).digest()) + header

    visits = walk(context.store.blocks.fresh(), roots_of([row.holding]), set())
    pending = bytearray()
    for count, (hash, block) in enumerate(intact(visits)):
        context.progress("Writing blocks", count, None)
        pending += _FRAME.pack(len(block.data), hash) + block.data
        if len(pending) > _PIECE_BYTES:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending)


def _compressed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    compressor = zstandard.ZstdCompressor().compressobj()
    yield from map(compressor.compress, pieces)
    yield compressor.flush()


def _read(context: Context, staged: Staged, archive: "_ArchiveReader") -> _ArchiveHeader:
    first_line = archive.stream.readline(_MAX_FIRST_LINE_BYTES)
    version = first_line.removeprefix(_MAGIC).strip()
    if not first_line.startswith(_MAGIC) or not version.isdigit():
        raise InvalidInput("This is not a Stillframe archive. Nothing was stored.")
    # Only a format that is known can be counted on to have a header.
    if int(version) != FORMAT_WITH_FEATURES or not archive.stream.peek(1):
        require_readable("The archive", int(version))

    facts = decode(archive.frame()[1])
    features = facts.get("features", [])
    require_readable("The archive", int(version), features)

    holding = Holding(*facts["holding"])
    labels = Labels(facts["name"], facts["description"], facts["tags"]).checked()
    if snapshot_hash(holding, labels.name) != facts["hash"]:
        raise _damaged("its header contradicts itself")

    awaited = set(roots_of([holding]))
    received: set[bytes] = set()
    while awaited:
        hash, data = archive.frame()
        if hash not in awaited:
            raise _damaged(f"block {hash.hex()} is no part of the snapshot")

        context.progress("Reading blocks", len(received), None)
        staged.blocks.put(data)
        received.add(hash)
        awaited.remove(hash)
        awaited.update(it for it in references(Block(data)) if it not in received)

    if archive.stream.read(1):
        raise _damaged("it goes on after its last block")
    unknown = unknown_fields(facts.get("more", {}), SNAPSHOT_FIELDS)
    require_plain(unknown)
    source, erased = SourceRow.load(facts["source"]), list(facts.get("erasures", ()))
    return _ArchiveHeader(holding, labels, source, features, unknown, erased)


class _ArchiveReader:
    """An archive's plain bytes, refused if they expand without bound."""

    def __init__(self, file: IO[bytes], *, unlimited: bool = False) -> None:
        hint = "Nothing was stored. If you trust it, use `repo.snapshots.upload(unlimited=True)`."
        self.allowance = Allowance("The archive", hint=hint, unlimited=unlimited)
        self.stream: io.BufferedReader = io.BufferedReader(_CountingStream(file, self.allowance))
        if self.stream.peek(len(zstandard.FRAME_HEADER)).startswith(zstandard.FRAME_HEADER):
            plain = zstandard.ZstdDecompressor().stream_reader(self.stream, closefd=False)
            self.stream = io.BufferedReader(cast(Any, plain))

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        if len(data) < size:
            raise _damaged("it ends too early")

        self.allowance.spend(size)
        return data

    def frame(self) -> tuple[bytes, bytes]:
        size, expected = _FRAME.unpack(self.read(_FRAME.size))
        if size > _limits.MAX_BLOCK_BYTES:
            raise _damaged("a block claims an impossible size")

        data = self.read(size)
        actual = sha256(data).digest()
        if actual != expected:
            raise _damaged(f"block {expected.hex()} has the hash {actual.hex()}", expected, actual)
        return expected, data


class _CountingStream(io.RawIOBase):
    def __init__(self, file: IO[bytes], allowance: Allowance) -> None:
        self._file = file
        self._allowance = allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._allowance.stored_bytes += len(data)
        return len(data)


def _damaged(why: str, expected: bytes = b"", actual: bytes = b"") -> SnapshotCorrupted:
    return SnapshotCorrupted(
        f"The archive is damaged: {why}. Nothing was stored.",
        expected=expected.hex() or None,
        actual=actual.hex() or None,
        hint="Download it again.",
    )
