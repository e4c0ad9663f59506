"""An order for new rows of `blocks` in which they fill SQLite's pages.

SQLite adds a row to its last page, or else starts another, and a packed block often takes over half
of one. In the order in which they are made, the blocks of a large file leave a third of each empty.
The sizes follow "B-tree Pages" in SQLite's file format. If they are off, only some space is lost.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

# Packed leaves and chunks often leave much of a larger page empty. Smaller ones slow commits.
PAGE_BYTES = 2048

_ROOM_BYTES = PAGE_BYTES - 8
# A longer record keeps only its start on the page. The rest goes to overflow pages.
_MAX_LOCAL_BYTES = PAGE_BYTES - 35
_MIN_LOCAL_BYTES = (PAGE_BYTES - 12) * 32 // 255 - 23
_LINK_BYTES = 4
# A record's header and the block's hash; a cell's pointer, its length and its row number.
_RECORD_BYTES, _CELL_BYTES = 5 + 32, 2 + 2 + 3


def in_page_order(sizes: Mapping[bytes, int]) -> Iterator[bytes]:
    """Yield each hash once. `sizes` has the length of each row's base and data together."""
    hashes = sorted(sizes, key=lambda hash: _bytes_on_page(sizes[hash]))
    taken = [_bytes_on_page(sizes[hash]) for hash in hashes]
    room = _ROOM_BYTES
    while hashes:
        # The largest row that fits, or else the largest of all on a new page.
        place = bisect_right(taken, room) - 1
        room = (room if place >= 0 else _ROOM_BYTES) - taken.pop(place)
        yield hashes.pop(place)


def _bytes_on_page(size_bytes: int) -> int:
    record = _RECORD_BYTES + size_bytes
    if record <= _MAX_LOCAL_BYTES:
        return _CELL_BYTES + record

    local = _MIN_LOCAL_BYTES + (record - _MIN_LOCAL_BYTES) % (PAGE_BYTES - _LINK_BYTES)
    return _CELL_BYTES + _LINK_BYTES + (local if local <= _MAX_LOCAL_BYTES else _MIN_LOCAL_BYTES)
