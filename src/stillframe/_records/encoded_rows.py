"""Records as rows that sort: the record's place, its encoded value, and its encoded local id."""

from collections.abc import Iterable, Iterator
from itertools import chain

from stillframe._records.record import Record
from stillframe._records.spill import Row
from stillframe._records.stored import encode_record
from stillframe._values.encoding import encode

# A place is the collection and the key as one string, which is quicker to sort by than two.
JOINT = "\0"
_BATCH_BYTES = 128 * 1024


def encoded_rows(records: Iterable[Record]) -> Iterator[tuple[list[Row], int]]:
    """Yield the rows in short lists, each with its size in bytes."""
    batch: list[Row] = []
    size_bytes = 0
    for collection, key, value, local_id in records:
        data = encode_record(collection, key, value)
        local = b"" if local_id is None else encode([local_id])
        batch.append((f"{collection}{JOINT}{key}", data, local))
        size_bytes += len(key) + len(data) + len(local)
        if size_bytes > _BATCH_BYTES:
            yield batch, size_bytes
            batch, size_bytes = [], 0
    yield batch, size_bytes


def size_of(rows: list[Row]) -> int:
    return sum(map(len, chain.from_iterable(rows)))
