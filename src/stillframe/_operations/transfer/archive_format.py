"""Writing and reading an archive: one snapshot in one file, which proves its own content.

An archive is a line that names the format, a header, and then blocks, each after one that refers
to it. A frame is a length, a SHA-256 and that many bytes. The header names the roots, so no block
can be missing, changed or extra unnoticed. The whole may be one zstd stream.
"""

import io
import struct
from collections.abc import Iterator
from hashlib import sha256
from typing import IO, Any, NamedTuple, cast

import zstandard

from stillframe import _limits
from stillframe._core.context import Context
from stillframe._core.results import snapshot_hash
from stillframe._core.snapshot_writes import Labels
from stillframe._core.staged_work import Staged
from stillframe._errors import InvalidInput, SnapshotCorrupted
from stillframe._operations.transfer.catalog_checks import (
    require_plain,
)
from stillframe._records.walk import intact, references, roots_of, walk
from stillframe._storage.allowance import Allowance
from stillframe._storage.blocks import HASH_BYTES, Block
from stillframe._storage.erasures import read_erasures
from stillframe._storage.features import FORMAT_WITH_FEATURES, format_number, require_readable
from stillframe._storage.rows import Holding, SnapshotRow, SourceRow, unknown_fields
from stillframe._storage.snapshots import SNAPSHOT_FIELDS
from stillframe._values.encoding import decode, encode

_MAGIC = b"stillframe archive "
_MAX_FIRST_LINE_BYTES = 32
_FRAME = struct.Struct(f">I{HASH_BYTES}s")
_PIECE_BYTES = 256 * 1024


class ArchiveHeader(NamedTuple):
    """`unknown` holds the snapshot's fields that a newer release wrote.

    `erasures` are the ids of those that its repository had been through.
    """

    holding: Holding
    labels: Labels
    source: SourceRow | None
    features: list[str]
    unknown: dict[str, Any] | None
    erasures: list[bytes]


class ArchiveReader:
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
            raise damaged_archive("it ends too early")

        self.allowance.spend(size)
        return data

    def frame(self) -> tuple[bytes, bytes]:
        size, expected = _FRAME.unpack(self.read(_FRAME.size))
        if size > _limits.MAX_BLOCK_BYTES:
            raise damaged_archive("a block claims an impossible size")

        data = self.read(size)
        actual = sha256(data).digest()
        if actual != expected:
            raise damaged_archive(
                f"block {expected.hex()} has the hash {actual.hex()}", expected, actual
            )
        return expected, data


def is_archive(stream: IO[bytes]) -> bool:
    """Return whether a stream starts as an archive does."""
    try:
        return ArchiveReader(stream).read(len(_MAGIC)) == _MAGIC
    except (zstandard.ZstdError, SnapshotCorrupted):
        return False


def archive_pieces(context: Context, row: SnapshotRow, source: SourceRow | None) -> Iterator[bytes]:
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


def compressed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    compressor = zstandard.ZstdCompressor().compressobj()
    yield from map(compressor.compress, pieces)
    yield compressor.flush()


def read_archive(context: Context, staged: Staged, archive: ArchiveReader) -> ArchiveHeader:
    """Stage an archive's blocks, and return its header."""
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
        raise damaged_archive("its header contradicts itself")

    awaited = set(roots_of([holding]))
    received: set[bytes] = set()
    while awaited:
        hash, data = archive.frame()
        if hash not in awaited:
            raise damaged_archive(f"block {hash.hex()} is no part of the snapshot")

        context.progress("Reading blocks", len(received), None)
        staged.blocks.put(data)
        received.add(hash)
        awaited.remove(hash)
        awaited.update(it for it in references(Block(data)) if it not in received)

    if archive.stream.read(1):
        raise damaged_archive("it goes on after its last block")
    unknown = unknown_fields(facts.get("more", {}), SNAPSHOT_FIELDS)
    require_plain(unknown)
    source, erased = SourceRow.load(facts["source"]), list(facts.get("erasures", ()))
    return ArchiveHeader(holding, labels, source, features, unknown, erased)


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


def damaged_archive(why: str, expected: bytes = b"", actual: bytes = b"") -> SnapshotCorrupted:
    return SnapshotCorrupted(
        f"The archive is damaged: {why}. Nothing was stored.",
        expected=expected.hex() or None,
        actual=actual.hex() or None,
        hint="Download it again.",
    )
