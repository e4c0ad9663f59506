"""Deciding to store a reordered file as copies of an earlier version's lines.

This changes only how staged chunks are packed, never which chunks there are.
"""

from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from hashlib import sha256

from stillframe._errors import SnapshotCorrupted
from stillframe._records.roots import OriginalFile, originals_of
from stillframe._storage.base_lines import MAX_BASE_BYTES
from stillframe._storage.blocks import BlockReader, BlockSource
from stillframe._storage.copied_files import copied_files
from stillframe._storage.line_copies import Copies, LineIndex, in_lines
from stillframe._storage.staging import Staging
from stillframe._tree.chunks import CHUNK_HEADER, chunk_hashes, hashes_under

# In a smaller file, copies save too little to be worth a feature.
_MIN_FILE_BYTES, _MIN_LINES = 256 * 1024, 8
# Copies are tried only if this share of the chunks is new, and their rows take this share of the
# file's size. So a few edits never cause the earlier version to be read.
_MIN_NEW_CHUNKS, _MIN_NEW_BYTES = 1 / 16, 1 / 200
# Copies must be this many times smaller. Once the base lacks too many lines for that, the file is
# stored as usual, and is the base of the next versions.
_LEAST_SAVING = 3


def copy_moved_lines(blocks: Staging, originals: bytes, earlier_originals: bytes) -> bool:
    """Repack the staged chunks of each file whose lines have moved. Return whether any had."""
    has_copied = False
    # A damaged version, or one that a gc has just removed, is no base.
    with suppress(SnapshotCorrupted):
        earlier = {it.name: it for it in originals_of(blocks.get(earlier_originals)).files}
        for file in originals_of(blocks.get(originals)).files:
            old = earlier.get(file.name)
            if old and old.root != file.root and can_be_base(old) and can_be_base(file):
                has_copied |= _copy_file(blocks, file, old.root)
    return has_copied


def can_be_base(file: OriginalFile) -> bool:
    return _MIN_FILE_BYTES <= file.size_bytes <= MAX_BASE_BYTES


def line_index(stored: BlockReader, root: bytes) -> LineIndex | None:
    """Return None if the file has too few or too many lines, or has decoded chunks."""
    try:
        lines = stored.lines_under(root)
    except ValueError:
        return None
    return LineIndex(lines) if len(lines) >= _MIN_LINES else None


def copies_of(
    blocks: BlockSource, chunks: list[bytes], wanted: Container[bytes], index: LineIndex
) -> Iterator[tuple[bytes, Copies | None]]:
    """Yield the wanted ones among all the chunks of a file, each with its copies if it has any."""
    texts = (block.data[len(CHUNK_HEADER) :] for block in blocks.stream(chunks))
    for hash, chunk in zip(chunks, in_lines(texts), strict=True):
        if hash in wanted:
            # A decoded chunk has another header, so its text does not give its hash.
            is_plain = sha256(CHUNK_HEADER + chunk.text).digest() == hash
            yield hash, index.pack(chunk) if is_plain else None


def _copy_file(blocks: Staging, file: OriginalFile, earlier_root: bytes) -> bool:
    chunks = chunk_hashes(blocks, file.root)
    sizes = blocks.packed_sizes(chunks)
    usual_bytes = sum(sizes.values())
    if len(sizes) < _MIN_NEW_CHUNKS * len(chunks) or usual_bytes < _MIN_NEW_BYTES * file.size_bytes:
        return False

    stored = blocks.stored_reader()
    base = _base_for(stored, earlier_root)
    index = line_index(stored, base) if base else None
    if base is None or index is None:
        return False

    # A block of the base is staged only to heal it, and must not come to need itself.
    wanted = sizes.keys() - hashes_under(stored, base)
    smaller: dict[bytes, Copies] = {}
    room_bytes = usual_bytes // _LEAST_SAVING
    for hash, copies in copies_of(blocks, chunks, wanted, index):
        size_bytes = sizes.pop(hash, 0)
        if copies and len(base) + len(copies.packed) < size_bytes:
            smaller[hash], size_bytes = copies, len(base) + len(copies.packed)
        room_bytes -= size_bytes
        if room_bytes < 0:
            return False

    # However much was edited, a file whose lines kept their order does not call for a feature.
    places = [it.longest_line for it in smaller.values()]
    if places == sorted(places):
        return False

    blocks.repack({hash: (base, it.packed) for hash, it in smaller.items()})
    return True


def _base_for(stored: BlockReader, root: bytes) -> bytes | None:
    """Return this file, or else the one that it copies from, so that copies never form a chain."""
    copied = copied_files(stored.fetch, hashes_under(stored, root))
    if not copied:
        return root

    ((base, _),) = Counter(copied.values()).most_common(1)
    return None if copied_files(stored.fetch, hashes_under(stored, base)) else base
