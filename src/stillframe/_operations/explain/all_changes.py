"""Every change to a collection, quickly in the usual case.

Records that a source gave under one key (repeats) must be paired by their content, which is slow.
So changes are paired by key until one turns up that may be to a repeat.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice

from stillframe._merge.alignment import AlignedChange, aligned_changes
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields
from stillframe._records.stored import load_value
from stillframe._tree.compare import Difference

_MAX_BATCH = 256
_JOINT = "\0"
# What the keys of repeats start with where the id is text. Other repeats follow their first record.
_TEXT_REPEATS = '#"'
# These search joined keys. A false alarm only costs time.
_find_repeated_relationship = re.compile(r" \[##").search
_find_other_repeat = re.compile(r"#(?<=[^\0]#)[0-9]+(?:\0|$)").search


def all_changes(
    old: StateReader, new: StateReader, collection: str, start: str = ""
) -> Iterator[AlignedChange]:
    """Return the same changes as `aligned_changes`, sooner if no repeated record has changed."""
    if start > _JOINT or old.root(collection) == new.root(collection):
        return aligned_changes(old, new, collection, start=start)
    return chain.from_iterable(_batches(old, new, collection, start))


def change_at(collection: str, key: str, old: bytes | None, new: bytes | None) -> AlignedChange:
    """Return the change of a record that has kept its key."""
    return AlignedChange(collection, key, old, new, key if old else None, key if new else None)


def values_of(change: AlignedChange, reader: StateReader) -> tuple[Fields | None, Fields | None]:
    """Return a change's old and new value. Each is None on a side that lacks the record."""
    old = load_value(reader.blocks, change.old) if change.old else None
    new = load_value(reader.blocks, change.new) if change.new else None
    return old, new


def _batches(
    old: StateReader, new: StateReader, collection: str, start: str
) -> Iterator[Iterator[AlignedChange] | list[AlignedChange]]:
    """Yield batches of changes paired by key, and from any repeat on, the aligned changes."""
    find_repeat = _find_repeated_relationship if collection == RELATIONSHIPS else _find_other_repeat
    differences = new.differences(old, collection, start)
    held: list[Difference] = []
    size = 2
    while more := list(islice(differences, max(size, len(held)))):
        is_first, size = not held, min(2 * size, _MAX_BATCH)
        held += more
        keys = [key for key, _, _ in held]
        precedes_its_repeats = is_first and collection != RELATIONSHIPS and keys[0] < _TEXT_REPEATS
        if find_repeat(_JOINT.join(keys)) or (
            precedes_its_repeats and _has_changed_text_repeat(old, new, collection)
        ):
            yield aligned_changes(old, new, collection, start=start)
            return

        # A key that starts the last one may have repeats that are still to come.
        settled = list(map(keys[-1].startswith, keys)).index(True)
        yield [
            AlignedChange(collection, key, a, b, key if a else None, key if b else None)
            for key, a, b in held[:settled]
        ]
        if settled:
            held, start = held[settled:], keys[settled]
    yield [change_at(collection, *difference) for difference in held]


def _has_changed_text_repeat(old: StateReader, new: StateReader, collection: str) -> bool:
    following = islice(new.differences(old, collection, _TEXT_REPEATS), 1)
    return any(key.startswith(_TEXT_REPEATS) for key, _, _ in following)
