"""Reading the bytes of a stored file back, and checking them against its hash."""

from collections.abc import Iterator
from hashlib import sha256

from stillframe._errors import SnapshotCorrupted
from stillframe._records.roots import OriginalFile
from stillframe._storage.blocks import BlockSource
from stillframe._tree.chunks import read_bytes


def checked_pieces(blocks: BlockSource, file: OriginalFile, name: str) -> Iterator[bytes]:
    """Yield a file's bytes. If they are wrong, raise an error that calls it `name` at the end."""
    digest = sha256()
    for piece in read_bytes(blocks, file.root, file.size_bytes):
        digest.update(piece)
        yield piece

    if digest.digest() != file.sha256:
        raise SnapshotCorrupted(
            f"The original of {name} does not match its hash.",
            expected=file.sha256.hex(),
            actual=digest.hexdigest(),
        )
