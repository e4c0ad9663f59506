"""Packs: many whole blocks in one object, which is named by its digest.

A pack is a count, that many hashes with sizes, and one zstd frame of the blocks end to end. The
frame's window spans the pack, so that like blocks cost little without being patches.

After an erasure, a name starts with the erasures that the pack's writer had been through. So a pack
from before is never taken up again, and can be deleted while others push.
"""

import re
import struct
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import IO, NamedTuple

import zstandard

from stillframe._limits import MAX_BLOCK_BYTES
from stillframe._storage.allowance import Allowance
from stillframe._storage.blocks import HASH_BYTES
from stillframe._storage.catalog import NeedsWholeCatalog
from stillframe._storage.remote.objects import Objects, Tampered

# A pack is closed by the block that takes it to either of these.
PACK_BYTES = 16 * 1024 * 1024
PACK_BLOCKS = 16 * 1024

_FOLDER = "packs"
_NAME = re.compile("((?:([0-9]{1,9})-[0-9a-f]{16}-)?)[0-9a-f]{64}")
_PREFIX_DIGITS = 16
_COUNT = struct.Struct(">I")
_ENTRY = struct.Struct(f">{HASH_BYTES}sI")
_MAX_PLAIN_BYTES = PACK_BYTES + MAX_BLOCK_BYTES
_OPEN_PACKS = 4
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(3, window_log=24, enable_ldm=True)


class Listing(NamedTuple):
    """A pack's size, and the hashes of its blocks end to end."""

    size_bytes: int
    hashes: bytes

    def blocks(self) -> list[bytes]:
        starts = range(0, len(self.hashes), HASH_BYTES)
        return [self.hashes[start : start + HASH_BYTES] for start in starts]


class PackInventory(NamedTuple):
    """The folder of packs at some moment.

    `digest` covers the names and sizes of the logged packs in it. `others` names its other files.
    """

    digest: bytes
    others: list[str]


class Packs:
    """`unlogged` lists the packs that the log does not know: new, or from an interrupted push.

    `superseded` names the packs whose writers lacked one of the `erasures`, which are ids.

    With `since`, `logged` has only the packs that were logged after that inventory. The older ones
    must all still be there, or `NeedsWholeCatalog` is raised. Their blocks are unknown until
    `list_older` is called.
    """

    def __init__(
        self,
        objects: Objects,
        logged: Mapping[str, Listing],
        allowance: Allowance,
        erasures: Collection[bytes] = (),
        since: PackInventory | None = None,
    ) -> None:
        self.superseded: list[str] = []
        digits = objects.digest(b"".join(sorted(erasures)))[:_PREFIX_DIGITS]
        self._prefix = f"{len(erasures)}-{digits}-" if erasures else ""
        self.unlogged: dict[str, Listing] = {}
        self._objects = objects
        self._logged = dict(logged)
        self._allowance = allowance
        self._homes: defaultdict[bytes, list[str]] = defaultdict(list)
        self._sound: dict[str, Listing] = {}
        self._downloads: IO[bytes] | None = None
        self._downloaded: dict[str, tuple[int, int]] = {}
        self._opened = lru_cache(_OPEN_PACKS)(self._open)

        self._sizes = objects.sizes(_FOLDER)
        self.unlisted = self._older_packs(since) if since else {}
        allowance.stored_bytes += sum(self.unlisted.values())
        for name, size_bytes in self._sizes.items():
            if name in self.unlisted:
                continue
            if name in logged and logged[name].size_bytes == size_bytes:
                self._add(name, logged[name])
            elif name not in logged and (parts := _NAME.fullmatch(name)):
                if parts[1] == self._prefix:
                    self._adopt(name, size_bytes)
                # A pack with more erasures belongs to a replacement that is under way.
                elif int(parts[2] or 0) <= len(erasures):
                    self.superseded.append(name)

    def __contains__(self, hash: bytes) -> bool:
        return any(name in self._sound for name in self._homes.get(hash, ()))

    def list_older(self, logged: Mapping[str, Listing]) -> None:
        """Learn which blocks the `unlisted` packs hold, from all the listings of the log."""
        self._allowance.stored_bytes -= sum(self.unlisted.values())
        for name in self.unlisted.keys() & logged.keys():
            self._logged[name] = logged[name]
            self._add(name, logged[name])
        self.unlisted = {}

    def note_logged(self) -> None:
        """Call this once the log has taken up the `unlogged` packs."""
        self._logged |= self.unlogged
        self.unlogged = {}

    def inventory(self) -> PackInventory:
        sound = {name: it.size_bytes for name, it in self._sound.items() if name in self._logged}
        sound |= self.unlisted
        return PackInventory(_digest_of(sound), sorted(self._sizes.keys() - sound.keys()))

    def lost(self) -> list[bytes]:
        """Return the blocks that the log lists and that are in no sound pack."""
        gone = (listing for name, listing in self._logged.items() if name not in self._sound)
        return list({hash: None for it in gone for hash in it.blocks() if hash not in self})

    def check(self) -> None:
        """Download every pack, and stop counting on those that are damaged."""
        for name in list(self._sound):
            if self._name_of(self._get(name)) != name:
                del self._sound[name]
                self.unlogged.pop(name, None)

    def damage_around(self, hash: bytes) -> str | None:
        """Return what is wrong with the pack that should hold a block, if anything is."""
        for name, listing in self._logged.items():
            if hash in listing.blocks() and (problem := self._problem(name)):
                return f"{_FOLDER}/{name} {problem}"
        return None

    def read(self, hashes: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return those of the blocks that are stored and match their hashes."""
        wanted = defaultdict(list)
        for hash in filter(self._homes.__contains__, hashes):
            # So that packs which would expand too far are refused before any of them has.
            self._download(self._homes[hash][0])
            for name in self._homes[hash]:
                wanted[name].append(hash)

        found: dict[bytes, bytes] = {}
        for name, inside in wanted.items():
            for hash in (hash for hash in inside if hash not in found):
                data = self._opened(name).get(hash)
                if data is not None and sha256(data).digest() == hash:
                    found[hash] = bytes(data)
        return found

    def write(self, blocks: Sequence[tuple[bytes, bytes]]) -> None:
        """Store one pack of hashes and their blocks."""
        entries = (_ENTRY.pack(hash, len(data)) for hash, data in blocks)
        compressor = zstandard.ZstdCompressor(compression_params=_COMPRESSION)
        frame = compressor.compress(b"".join(data for _, data in blocks))
        pack = b"".join((_COUNT.pack(len(blocks)), *entries, frame))

        name = self._name_of(pack)
        self._objects.put(f"{_FOLDER}/{name}", pack)
        self._add(name, Listing(len(pack), b"".join(hash for hash, _ in blocks)))

    def remove_superseded(self) -> None:
        if self.superseded:
            self._objects.remove([f"{_FOLDER}/{name}" for name in self.superseded])
        self._objects.remove_unfinished(_FOLDER)
        self.superseded = []

    def close(self) -> None:
        self._opened.cache_clear()
        if self._downloads:
            self._downloads.close()

    def _older_packs(self, since: PackInventory) -> dict[str, int]:
        """Return the sizes of the packs that an inventory's digest covers. None may be lost."""
        newer = {*self._logged, *since.others}
        older = {name: size for name, size in self._sizes.items() if name not in newer}
        are_there = (self._sizes.get(name) == it.size_bytes for name, it in self._logged.items())
        if _digest_of(older) != since.digest or not all(are_there):
            raise NeedsWholeCatalog
        return older

    def _name_of(self, pack: bytes) -> str:
        return self._prefix + self._objects.digest(pack)

    def _get(self, name: str) -> bytes:
        """Return a pack, or no bytes if it is missing or has been tampered with."""
        try:
            return self._objects.get(f"{_FOLDER}/{name}") or b""
        except Tampered:
            return b""

    def _problem(self, name: str) -> str | None:
        try:
            pack = self._objects.get(f"{_FOLDER}/{name}")
        except Tampered as error:
            return str(error)
        if pack is None:
            return "is missing"
        return None if self._name_of(pack) == name else "does not match its hash"

    def _add(self, name: str, listing: Listing) -> None:
        self._sound[name] = listing
        self._allowance.stored_bytes += listing.size_bytes
        if name not in self._logged:
            self.unlogged[name] = listing
        for hash in listing.blocks():
            self._homes[hash].append(name)

    def _adopt(self, name: str, size_bytes: int) -> None:
        """Use a pack that the log does not list, if it matches its hash."""
        pack = self._get(name)
        if self._name_of(pack) == name:
            hashes = b"".join(hash for hash, _ in _parts(pack).entries)
            self._add(name, Listing(size_bytes, hashes))

    def _open(self, name: str) -> dict[bytes, memoryview]:
        downloads = self._download(name)
        start, size_bytes = self._downloaded[name]
        downloads.seek(start)
        return _unpack(downloads.read(size_bytes))

    def _download(self, name: str) -> IO[bytes]:
        """Return the temporary file that holds a pack. It is downloaded only the first time."""
        self._downloads = self._downloads or tempfile.TemporaryFile()  # noqa: SIM115
        if name not in self._downloaded:
            pack = self._get(name)
            self._allowance.spend(_parts(pack).plain_bytes)
            self._downloaded[name] = (self._downloads.seek(0, 2), len(pack))
            self._downloads.write(pack)
        return self._downloads


class _PackParts(NamedTuple):
    entries: Sequence[tuple[bytes, int]] = ()
    frame: bytes = b""
    plain_bytes: int = 0


def _digest_of(sizes: Mapping[str, int]) -> bytes:
    return sha256("".join(f"{name} {sizes[name]}\n" for name in sorted(sizes)).encode()).digest()


def _parts(pack: bytes) -> _PackParts:
    """Split a pack into its parts, which are empty if it cannot be read."""
    try:
        end = _COUNT.size + _COUNT.unpack_from(pack)[0] * _ENTRY.size
        entries, frame = list(_ENTRY.iter_unpack(pack[_COUNT.size : end])), pack[end:]
        plain_bytes = zstandard.frame_content_size(frame)
    except (struct.error, zstandard.ZstdError):
        return _PackParts()
    return (
        _PackParts(entries, frame, plain_bytes)
        if 0 <= plain_bytes <= _MAX_PLAIN_BYTES
        else _PackParts()
    )


def _unpack(pack: bytes) -> dict[bytes, memoryview]:
    """Return a pack's blocks, without checking their hashes."""
    entries, frame, _ = _parts(pack)
    try:
        plain = memoryview(zstandard.decompress(frame))
    except zstandard.ZstdError:
        return {}

    blocks, start = {}, 0
    for hash, size_bytes in entries:
        blocks[hash] = plain[start : start + size_bytes]
        start += size_bytes
    return blocks
