"""Catalog rows carry their facts as one MessagePack body, with its SHA-256 beside it."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from typing import Any

import ormsgpack

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.database import Database, Row

# This number is part of every hash, so it stays the same when the repository's format grows.
_BLOCK_FORMAT = 1
_PAGE_ROWS = 1000
_HEADER_BYTES = 2


@cache
def header(kind: str) -> bytes:
    """Return the start of every hashed object: a letter for its kind, then the blocks' format."""
    return kind.encode() + bytes([_BLOCK_FORMAT])


# A row of line copies is made from a file's chunks, so storage knows these two kinds of block.
CHUNK_HEADER = header("C")
LIST_HEADER = header("L")


def seal(kind: str, facts: Any) -> tuple[bytes, bytes]:
    """Return the facts as a body, and that body's hash."""
    body = header(kind) + ormsgpack.packb(facts, option=ormsgpack.OPT_SORT_KEYS)
    return body, sha256(body).digest()


def unseal(kind: str, body: Any, expected: Any, what: str) -> Any:
    actual = sha256(body).digest() if isinstance(body, bytes) else None
    if actual is None or actual != expected or body[:_HEADER_BYTES] != header(kind):
        raise SnapshotCorrupted(
            f"The repository is damaged: {what} does not match its hash.",
            expected=expected.hex() if isinstance(expected, bytes) else None,
            actual=actual.hex() if actual else None,
        )
    return ormsgpack.unpackb(body[_HEADER_BYTES:])


def wrong_row(what: str) -> SnapshotCorrupted:
    return SnapshotCorrupted(f"The repository is damaged: the catalog is wrong about {what}.")


def all_rows(
    database: Database, table: str, columns: str, *, after: int = -(2**63)
) -> Iterator[Row]:
    """Yield a table's rows in the order they were added, with `seq` as the first column."""
    sql = f"SELECT seq, {columns} FROM {table} WHERE seq > ? ORDER BY seq LIMIT {_PAGE_ROWS}"
    last = after
    while rows := database.query(sql, (last,)):
        if not isinstance(rows[-1][0], int) or rows[-1][0] <= last:
            raise wrong_row(f"the order of its {table}")
        yield from rows
        last = rows[-1][0]


def hash_range(hex_prefix: str) -> tuple[bytes, bytes]:
    """Return the lowest and the highest hash that start with some hex digits."""
    digits = 2 * sha256().digest_size
    return bytes.fromhex(hex_prefix.ljust(digits, "0")), bytes.fromhex(
        hex_prefix.ljust(digits, "f")
    )
