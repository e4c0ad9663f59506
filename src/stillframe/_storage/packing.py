"""How a block's bytes are stored: whole, or as a patch on a similar block.

A patch keeps a prefix and a suffix of its base, and replaces the middle. The first few bytes of a
block hold a count that most edits change, so a patch always spells those out.
"""

import struct
import threading

import zstandard

from stillframe._limits import MAX_BLOCK_BYTES

_RAW, _ZSTD, _PATCH_RAW, _PATCH_ZSTD = range(4)

_HEAD_BYTES = 6
_PATCH = struct.Struct(f"<BII{_HEAD_BYTES}s")
_MIN_COMPRESSED_BYTES = 200
_MAX_RAW_MIDDLE_BYTES = 400
_MIN_DICTIONARY_BYTES = 64
_LEVEL = 3

UNPACK_FAILURES = (zstandard.ZstdError, struct.error, ValueError, IndexError, TypeError)


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=_LEVEL).compress
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(data: bytes, base: bytes | None) -> tuple[bool, bytes]:
    """Whether a patch on `base` was worth making, and the bytes to store."""
    if base is None or min(len(data), len(base)) < _MIN_COMPRESSED_BYTES:
        return False, pack_whole(data)

    patch = _pack_patch(data, base)
    if len(patch) * 6 < len(data):
        return True, patch

    whole = pack_whole(data)
    return (True, patch) if len(patch) * 3 < len(whole) * 2 else (False, whole)


def pack_whole(data: bytes) -> bytes:
    if len(data) >= _MIN_COMPRESSED_BYTES:
        compressed = _codecs.compress(data)
        if len(compressed) < len(data):
            return bytes([_ZSTD]) + compressed
    return bytes([_RAW]) + data


def unpack_whole(packed: bytes) -> bytes:
    """Raise one of `UNPACK_FAILURES`, or return bytes that the caller must still hash."""
    if packed[0] == _RAW:
        return packed[1:]
    return _decompress(_codecs.decompressor, packed[1:])


def unpack_patch(packed: bytes, base: bytes) -> bytes:
    method, start, kept_at_end, head = _PATCH.unpack_from(packed)
    end = len(base) - kept_at_end
    middle = packed[_PATCH.size :]
    if method == _PATCH_ZSTD:
        decompressor = zstandard.ZstdDecompressor(dict_data=_dictionary(base[start:end]))
        middle = _decompress(decompressor, middle)
    return b"".join((head, base[_HEAD_BYTES:start], middle, base[end:]))


def _pack_patch(data: bytes, base: bytes) -> bytes:
    start = _common_prefix_end(data, base)
    kept_at_end = _common_suffix_length(data, base, min(len(data), len(base)) - start)
    middle = data[start : len(data) - kept_at_end]

    method = _PATCH_RAW
    if len(middle) > _MAX_RAW_MIDDLE_BYTES:
        dictionary = _dictionary(base[start : len(base) - kept_at_end])
        middle = zstandard.ZstdCompressor(level=_LEVEL, dict_data=dictionary).compress(middle)
        method = _PATCH_ZSTD
    return _PATCH.pack(method, start, kept_at_end, data[:_HEAD_BYTES]) + middle


def _common_prefix_end(data: bytes, base: bytes) -> int:
    low, high = _HEAD_BYTES, min(len(data), len(base))
    while low < high:
        middle = (low + high + 1) >> 1
        if data[low:middle] == base[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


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
