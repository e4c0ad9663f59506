"""How a record's value sits in a leaf: inline, or as a stub with its large fields out of line.

The rule looks at the value alone. A value of up to `MAX_INLINE_BYTES` is inline. In a larger one,
each field (at any depth of maps) that is not a map and is over `_LARGE_FIELD_BYTES` is stored as
chunks. If the stub would still be too large, the whole value is stored as chunks instead.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from stillframe._errors import LimitExceeded, UnsupportedValue
from stillframe._limits import MAX_KEY_CHARACTERS, MAX_RECORD_BYTES
from stillframe._records.record import Fields
from stillframe._storage.blocks import HASH_BYTES, Blocks, BlockSource
from stillframe._tree.chunks import put_bytes, read_bytes
from stillframe._values.encoding import check_text, decode, encode

MAX_INLINE_BYTES = 2048

_LARGE_FIELD_BYTES = 1024
_MAX_STUB_BYTES = 4096
# No inline value starts with this, since each is a map or a list; and it sorts before them all.
_STUB = b"\x00"
# The mark of a stub, and the header of its list of three.
STUB_START = _STUB + b"\x93"


def encode_record(collection: str, key: str, value: Fields) -> bytes:
    """Return the canonical bytes of a record, or raise if it is over a limit."""
    try:
        data = encode(value)
        if not key.isascii():
            check_text(key, [])
    except (UnsupportedValue, LimitExceeded) as error:
        error.args = (f"{collection} {key[:80]!r}: {error}",)
        raise

    if len(key) > MAX_KEY_CHARACTERS:
        raise LimitExceeded(
            f"{collection} {key[:80]!r}…: the key is over {MAX_KEY_CHARACTERS:,} characters."
        )
    if len(data) > MAX_RECORD_BYTES:
        raise LimitExceeded(
            f"{collection} {key[:80]!r}: the record is over {MAX_RECORD_BYTES:,} bytes."
        )
    return data


def stored_form(blocks: Blocks, data: bytes, previous: bytes | None = None) -> bytes:
    """Return what a leaf holds for a value: the value itself, or a stub if it is too large."""
    return data if len(data) <= MAX_INLINE_BYTES else to_stub(blocks, data, previous)


def to_stub(blocks: Blocks, data: bytes, previous: bytes | None) -> bytes:
    """Store a value that is too large to be inline. `previous` is what the leaf held before."""
    similar = {tuple(path): root for path, root, _ in _parts(previous)} if previous else {}
    rest = decode(data)
    large: list[tuple[list[str], bytes]] = []
    if type(rest) is dict:
        _lift(rest, [], large)

    placeholders = [[path, bytes(HASH_BYTES), len(content)] for path, content in large]
    if not large or not _fits_stub([rest, placeholders]):
        rest, large = None, [([], data)]

    parts = [
        [path, put_bytes(blocks, content, similar=similar.get(tuple(path))), len(content)]
        for path, content in large
    ]
    return _STUB + encode([len(data), rest, parts])


def is_inline(stored: bytes) -> bool:
    return bool(stored[0])


def load_value(blocks: BlockSource, stored: bytes) -> Any:
    """Return the value that a leaf holds, reading any fields that are stored out of line."""
    if stored[0]:
        return decode(stored)

    _, value, parts = decode(stored[1:])
    for path, root, size_bytes in parts:
        part = decode(b"".join(read_bytes(blocks, root, size_bytes)))
        if not path:
            return part

        parent = value
        for name in path[:-1]:
            parent = parent[name]
        parent[path[-1]] = part
    return value


def load_values(blocks: BlockSource, stored: list[bytes]) -> Iterable[Any]:
    """Decode the values of a leaf: in one call if all are inline, else one at a time."""
    if _has_stub(stored):
        return (load_value(blocks, each) for each in stored)

    array_header = b"\xdd" + len(stored).to_bytes(4)
    values: list[Any] = decode(b"".join([array_header, *stored]))
    return values


def logical_size(records: Mapping[str, bytes]) -> int:
    """Return the bytes of some keys, and of their values as if all were inline."""
    size_bytes = sum(map(len, map(str.encode, records))) + sum(map(len, records.values()))
    if records and _has_stub(records.values()):
        stubs = (each for each in records.values() if not each[0])
        size_bytes += sum(decode(stub[1:])[0] - len(stub) for stub in stubs)
    return size_bytes


def has_true_size(stored: bytes) -> bool:
    """Return whether loading a value reads no more than it declares and a record may have."""
    if stored[0]:
        return True
    size_bytes, _, parts = decode(stored[1:])
    sizes = [size for _, _, size in parts]
    return min(sizes) >= 0 and bool(sum(sizes) <= size_bytes <= MAX_RECORD_BYTES)


def roots_in(stored: list[bytes]) -> list[bytes]:
    """Return the roots of the out-of-line content that a leaf's values refer to."""
    return [root for each in stored for _, root, _ in _parts(each)] if _has_stub(stored) else []


def stub_pieces(stored: bytes) -> list[tuple[bytes, int]]:
    """Return the root and the size of each field that a value keeps out of line."""
    return [(root, size_bytes) for _, root, size_bytes in _parts(stored)]


def _fits_stub(content: list[Any]) -> bool:
    try:
        return len(encode(content)) <= _MAX_STUB_BYTES
    except LimitExceeded:
        # A stub is one level deeper than its value, which may be as deep as any can be.
        return False


def _has_stub(stored: Iterable[bytes]) -> bool:
    return min(stored).startswith(_STUB)


def _parts(stored: bytes) -> list[Any]:
    return [] if stored[0] else list(decode(stored[1:])[2])


def _lift(fields: Fields, path: list[str], large: list[tuple[list[str], bytes]]) -> None:
    for name, value in fields.items():
        if type(value) is dict:
            _lift(value, [*path, name], large)
        elif len(content := encode(value)) > _LARGE_FIELD_BYTES:
            large.append(([*path, name], content))
            fields[name] = None
