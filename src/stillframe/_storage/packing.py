"""How a block's bytes are stored: whole, or as a patch on a similar block.

A patch replaces stretches of its base. Where the writer does not know which, the common prefix
and suffix are kept, and a long middle is compressed with the base's middle as its dictionary.
"""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, cast

import ormsgpack
import zstandard

from stillframe._limits import MAX_BLOCK_BYTES

# The start and end of a stretch of the base, and the bytes that take its place.
Splice = tuple[int, int, bytes]

# The first byte of a stored block. In `_SPLICES_ZSTD` the last splice holds a zstd frame.
_RAW, _ZSTD, _SPLICES, _SPLICES_ZSTD = b"\0", b"\1", b"\2", b"\3"

# A block starts with a count that an insertion changes, so the common prefix is sought after it.
_HEAD_BYTES = 6
_MIN_COMPRESSED_BYTES = 200
# No smaller block has a patch on it.
MIN_BASE_BYTES = 200
_MAX_RAW_MIDDLE_BYTES = 400
_MIN_DICTIONARY_BYTES = 64
# Two stretches this short are compared sooner as numbers than by halving them.
_XORED_BYTES = 128
_LEVEL = 3
# Left to itself, zstd takes matches of four bytes in a small block, which cost more than they save.
_WHOLE = zstandard.ZstdCompressionParameters.from_level(_LEVEL, min_match=5, write_content_size=1)
# Short leaves are slow to make, which leaves another core the time to shrink them by 5% more.
_SHORT = zstandard.ZstdCompressionParameters.from_level(
    _LEVEL, min_match=5, write_content_size=1, strategy=zstandard.STRATEGY_LAZY, search_log=2
)
_SHORT_BYTES = 8000
# A patch is taken without a look at the whole block's compressed size if it is this many times
# smaller than the plain block, and else if it is this many times smaller than that size.
_SURE_SAVING, _LEAST_SAVING = 6, 1.5
# A patch of one or two hashes is smaller than its row's overhead, and costs a look-up to read.
SMALL_PATCH_BYTES, _MAX_FOLDED_BYTES = 96, 300
# Higher nodes are mostly hashes. What little they shrink is not worth the time to expand them.
_WORTHWHILE_COMPRESSION = 0.8

UNPACK_FAILURES = (zstandard.ZstdError, ValueError, LookupError, TypeError)


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(compression_params=_WHOLE).compress
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(
    data: bytes, base: bytes | None, splices: list[Splice] | None = None
) -> tuple[bool, bytes]:
    """Return whether a patch on `base` was worth making, and the bytes to store.

    `splices`, if known, turn `base` into `data`.
    """
    if base is None or len(data) < _MIN_COMPRESSED_BYTES or len(base) < MIN_BASE_BYTES:
        return False, pack_whole(data)

    patch = _SPLICES + ormsgpack.packb(splices) if splices else _find_patch(data, base)
    if len(patch) * _SURE_SAVING < len(data):
        return True, patch

    whole = pack_whole(data)
    return (True, patch) if len(patch) * _LEAST_SAVING < len(whole) else (False, whole)


def pack_whole(data: bytes) -> bytes:
    return _smaller(data, _codecs.compress(data) if len(data) >= _MIN_COMPRESSED_BYTES else data)


def pack_all_whole(blocks: list[bytes]) -> list[bytes]:
    """As `pack_whole` for each. It lets go of the GIL once, so it can run beside busy Python."""
    if "multi_compress_to_buffer" not in zstandard.backend_features:
        return list(map(pack_whole, blocks))

    are_short = sum(map(len, blocks)) < _SHORT_BYTES * len(blocks)
    compressor = zstandard.ZstdCompressor(compression_params=_SHORT if are_short else _WHOLE)
    frames = compressor.multi_compress_to_buffer(cast(Any, blocks))
    return [_smaller(data, frames[index].tobytes()) for index, data in enumerate(blocks)]


def _smaller(data: bytes, frame: bytes) -> bytes:
    is_worthwhile = len(frame) < len(data) * _WORTHWHILE_COMPRESSION
    return _ZSTD + frame if is_worthwhile and len(data) >= _MIN_COMPRESSED_BYTES else _RAW + data


def is_foldable(packed: bytes) -> bool:
    """Whether a stored block is a patch that has room for a small one more."""
    return len(packed) < _MAX_FOLDED_BYTES and packed[:1] == _SPLICES


def may_be_folded(packed: bytes) -> bool:
    """Whether a stored block is a patch that `folded` could have made."""
    return packed[:1] == _SPLICES and len(ormsgpack.unpackb(packed[1:])) > 1


def folded(first: bytes, second: bytes) -> bytes:
    """One patch that does what two foldable ones do in turn. Splices apply from last to first."""
    earlier, later = ormsgpack.unpackb(first[1:]), ormsgpack.unpackb(second[1:])
    start, end, written = earlier[0]
    if later[-1][:2] == [start, start + len(written)]:
        # One splice writes over the other, so a record that keeps changing needs only one.
        later[-1][1] = end
        del earlier[0]
    return _SPLICES + ormsgpack.packb(later + earlier)


def unpack_whole(packed: bytes) -> bytes:
    """Raise one of `UNPACK_FAILURES`, or return bytes that the caller must still hash."""
    return packed[1:] if packed[:1] == _RAW else _decompress(_codecs.decompressor, packed[1:])


def unpack_compressed(rows: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """As `unpack_whole` for the rows that are compressed. It lets go of the GIL once.

    It returns none of them if any is damaged, or if together they are very large.
    """
    frames = {hash: memoryview(it)[1:] for hash, it in rows.items() if it[:1] == _ZSTD}
    if frames and "multi_decompress_to_buffer" in zstandard.backend_features:
        with suppress(*UNPACK_FAILURES):
            sizes = list(map(zstandard.frame_content_size, frames.values()))
            # The library crashes on a frame that claims to be empty, as a damaged one may.
            if min(sizes) > 0 and sum(sizes) <= MAX_BLOCK_BYTES:
                found = _codecs.decompressor.multi_decompress_to_buffer(
                    cast(Any, [*frames.values()])
                )
                return {hash: found[index].tobytes() for index, hash in enumerate(frames)}
    return {}


def unpack_patches(chain: Iterable[bytes], base: bytes) -> bytes:
    """Apply patches, oldest first. They all work in place on one copy of the base."""
    data = bytearray(base)
    for packed in chain:
        for start, end, replacement in reversed(splices_of(packed, data)):
            data[start:end] = replacement
    return bytes(data)


def splices_of(packed: bytes, base: bytes | bytearray) -> list[Splice]:
    """Return the splices of a patch on `base`. They apply from the last to the first."""
    splices: list[Splice] = ormsgpack.unpackb(packed[1:])
    if packed[:1] == _SPLICES_ZSTD:
        start, end, frame = splices[-1]
        dictionary = _dictionary(bytes(base[start:end]))
        middle = _decompress(zstandard.ZstdDecompressor(dict_data=dictionary), frame)
        splices[-1] = start, end, middle
    return splices


def spliced(base: bytes, splices: Sequence[Splice]) -> bytes:
    """The splices are in order, and do not overlap."""
    pieces: list[bytes | memoryview] = []
    view, done = memoryview(base), 0
    for start, end, replacement in splices:
        pieces += (view[done:start], replacement)
        done = end
    pieces.append(view[done:])
    return b"".join(pieces)


def _find_patch(data: bytes, base: bytes) -> bytes:
    start = common_prefix_end(data, base, _HEAD_BYTES)
    kept_at_end = _common_suffix_length(data, base, min(len(data), len(base)) - start)
    end, middle = len(base) - kept_at_end, data[start : len(data) - kept_at_end]

    method = _SPLICES
    if len(middle) > _MAX_RAW_MIDDLE_BYTES:
        compressor = zstandard.ZstdCompressor(level=_LEVEL, dict_data=_dictionary(base[start:end]))
        method, middle = _SPLICES_ZSTD, compressor.compress(middle)

    head = data[:_HEAD_BYTES]
    splices = [] if base.startswith(head) else [(0, _HEAD_BYTES, head)]
    return method + ormsgpack.packb([*splices, (start, end, middle)])


def common_prefix_end(data: bytes, base: bytes, start: int) -> int:
    """Return the first offset from `start` on at which two strings differ, or one of them ends."""
    low, high = start, max(start, min(len(data), len(base)))
    while high - low > _XORED_BYTES:
        middle = (low + high) >> 1
        if data.startswith(base[low:middle], low):
            low = middle
        else:
            high = middle
    difference = int.from_bytes(data[low:high]) ^ int.from_bytes(base[low:high])
    return high - (difference.bit_length() + 7) // 8


def _common_suffix_length(data: bytes, base: bytes, most: int) -> int:
    data_end, base_end = len(data), len(base)
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) >> 1
        if data[data_end - middle : data_end - low] == base[base_end - middle : base_end - low]:
            low = middle
        else:
            high = middle - 1
    return low


def _dictionary(content: bytes) -> zstandard.ZstdCompressionDict | None:
    if len(content) < _MIN_DICTIONARY_BYTES:
        return None
    return zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _decompress(decompressor: zstandard.ZstdDecompressor, frame: bytes) -> bytes:
    if not 0 <= zstandard.frame_content_size(frame) <= MAX_BLOCK_BYTES:
        raise ValueError("the frame claims an impossible size")
    return decompressor.decompress(frame)
