"""Records as rows that sort: the record's place, its encoded value, and its encoded local id."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from stillframe._errors import StillframeError
from stillframe._limits import MAX_KEY_CHARACTERS, MAX_RECORD_BYTES
from stillframe._records.record import Record
from stillframe._records.spill import Row
from stillframe._records.stored import encode_record
from stillframe._values.encoding import encode, encode_parsed

# A place is the collection and the key as one string, which is quicker to sort by than two.
JOINT = "\0"
_BATCH_BYTES = 128 * 1024
_BATCH_RECORDS = 256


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


def parsed_rows(records: Iterable[Record]) -> Iterator[tuple[list[Row], int]]:
    """As `encoded_rows`, but quicker. It is for the records of a text that is known to be short."""
    stream = iter(records)
    while batch := list(islice(stream, _BATCH_RECORDS)):
        collections, keys, values, local_ids = zip(*batch, strict=True)
        try:
            encoded = encode_parsed(values)
            key_bytes, value_bytes = len("".join(keys).encode()), sum(map(len, encoded))
            is_within_limits = max(map(len, keys)) <= MAX_KEY_CHARACTERS
        except (StillframeError, UnicodeError):
            is_within_limits = False
        if not is_within_limits or value_bytes > MAX_RECORD_BYTES:
            yield from encoded_rows(batch)
            continue

        places = [f"{it}{JOINT}{key}" for it, key in zip(collections, keys, strict=True)]
        ids = [b"" if it is None else encode([it]) for it in local_ids]
        rows: list[Row] = list(zip(places, encoded, ids, strict=True))
        yield rows, key_bytes + value_bytes + len(b"".join(ids))


def size_of(rows: list[Row]) -> int:
    return sum(map(len, chain.from_iterable(rows)))
