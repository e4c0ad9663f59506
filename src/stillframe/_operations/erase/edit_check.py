"""Comparing what an edited file holds with what it was to hold.

Some readers make a record's key from its content, and put lists of keys in order. An erasure then
changes such a key, and whatever refers to it, without changing what the records say.
"""

from collections.abc import Collection
from typing import Any

from stillframe._records.changes import changes_between
from stillframe._records.reader import StateReader
from stillframe._records.stored import load_value
from stillframe._values.encoding import encode


def says_the_same(
    wanted: StateReader, read: StateReader, edited: Collection[tuple[str, str]]
) -> bool:
    """Return whether two states differ only in the keys of `edited` records, and in order."""
    if wanted.counts != read.counts:
        return False

    gone: dict[tuple[str, bytes], str] = {}
    come: dict[tuple[str, bytes], str] = {}
    modified = []
    for collection, key, *stored in changes_between(wanted, read):
        old, new = (it and load_value(read.blocks, it) for it in stored)
        if old and new:
            modified.append(((collection, key) in edited, old, new))
        elif new:
            come[collection, encode(new)] = key
        elif (collection, key) in edited and (collection, encode(old)) not in gone:
            gone[collection, encode(old)] = key
        else:
            return False
    if gone.keys() != come.keys():
        return False

    new_keys = {gone[it]: come[it] for it in gone}
    for is_edited, old, new in modified:
        if not is_edited and _in_order(old, {}) == _in_order(new, {}):
            return False
        if _in_order(old, new_keys) != _in_order(new, {}):
            return False
    return True


def _in_order(value: Any, new_keys: dict[str, str]) -> bytes:
    def settled(part: Any) -> Any:
        if type(part) is dict:
            return {name: settled(it) for name, it in part.items()}
        if type(part) is list:
            return sorted(map(settled, part), key=encode)
        return new_keys.get(part, part) if type(part) is str else part

    return encode(settled(value))
