"""The records in which two states differ, and the making of one state from another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, filterfalse, islice
from typing import NamedTuple
from zlib import crc32

from stillframe._records.keys import RELATIONSHIPS, incoming_key
from stillframe._records.reader import StateReader
from stillframe._records.record import STANDARD_COLLECTIONS, Fields
from stillframe._records.roots import EMPTY_TREE, Extras, State, Tree, put_extras, put_state
from stillframe._records.stored import logical_size
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import DIGEST_BYTES, Holding
from stillframe._tree.edit import apply_edits

# For each collection, each key's new stored value, or None to remove it.
Edits = Mapping[str, Mapping[str, bytes | None]]

# The value of every entry in the index by target: an empty map.
INDEX_VALUE = b"\x80"

_MAX_TOUCHED_KEYS = 256
_MAX_COUNTED_CHANGES = 200_000
ADDED, REMOVED, MODIFIED = range(3)


class StoredChange(NamedTuple):
    """The stored values under one key in two states. None stands for no record."""

    collection: str
    key: str
    old: bytes | None
    new: bytes | None

    @property
    def kind(self) -> int:
        return ADDED if self.old is None else REMOVED if self.new is None else MODIFIED


class Tally(NamedTuple):
    """A version's counts of added, removed and modified keys, and the digests of those keys."""

    changes: dict[str, list[int]] | None = None
    touched: bytes | None = None

    def undone(self) -> "Tally":
        """Return the tally of the step that takes these changes back."""
        if self.changes is None:
            return self
        back = {name: [it[REMOVED], it[ADDED], it[MODIFIED]] for name, it in self.changes.items()}
        return Tally(back, self.touched)


def collections_of(*readers: StateReader) -> list[str]:
    """Return the standard collections in their usual order, then the others by name."""
    return collections_in(reader.state for reader in readers)


def collections_in(states: Iterable[State]) -> list[str]:
    others = set(chain.from_iterable(states)).difference(STANDARD_COLLECTIONS)
    return [*STANDARD_COLLECTIONS, *sorted(others)]


def changes_in(
    old: StateReader, new: StateReader, collection: str, *, start: str = ""
) -> Iterator[StoredChange]:
    """Yield the keys of a collection that differ. `new.blocks` must be able to read both states."""
    if old.root(collection) != new.root(collection):
        for difference in new.differences(old, collection, start):
            yield StoredChange(collection, *difference)


def changed_values(
    old: StateReader, new: StateReader, collection: str
) -> Iterator[tuple[str, Fields, Fields]]:
    """Yield each key that differs, with its old and its new value. A missing value is empty."""
    for _, key, _, _ in changes_in(old, new, collection):
        yield key, old.get(collection, key) or {}, new.get(collection, key) or {}


def changes_between(old: StateReader, new: StateReader) -> Iterator[StoredChange]:
    """Yield the keys that differ in every collection. Repeated records are not aligned."""
    for collection in collections_of(old, new):
        yield from changes_in(old, new, collection)


def tally_between(old: StateReader, new: StateReader) -> Tally:
    """Count the keys in which two states differ. With too many, the tally is left empty."""
    if not old.state:
        return _tally_of_first(new)

    changes = islice(changes_between(old, new), _MAX_COUNTED_CHANGES)
    tally = tally_of(changes)
    counted = sum(map(sum, (tally.changes or {}).values()))
    return tally if counted < _MAX_COUNTED_CHANGES else Tally()


def tally_of(changes: Iterable[StoredChange]) -> Tally:
    """Count some changes by collection and kind."""
    counts: dict[str, list[int]] = {}
    keys: list[str] = []
    for change in changes:
        counts.setdefault(change.collection, [0, 0, 0])[change.kind] += 1
        if len(keys) <= _MAX_TOUCHED_KEYS:
            keys.append(change.key)
    return _tally(counts, keys)


def key_digest(key: str) -> bytes:
    """Return a key's digest. A version whose `touched` lacks it did not change that key."""
    return crc32(key.encode(errors="replace")).to_bytes(DIGEST_BYTES)


def apply_changes(
    blocks: Blocks,
    base: StateReader,
    edits: Edits,
    local_ids: Edits | None = None,
    extras: Extras | None = None,
) -> tuple[Holding, Tally]:
    """Return the holding after some edits, and their tally. A changed state has no originals.

    `extras` stands in for the base's own.
    """
    state, extras = dict(base.state), extras or base.extras
    counts: dict[str, list[int]] = {}
    touched: list[str] = []
    for collection, wanted in edits.items():
        tree = state.get(collection, EMPTY_TREE)
        root, replaced = apply_edits(blocks, tree.root, wanted)
        if root == tree.root:
            continue

        old = {key: value for key, value in replaced.items() if value != wanted[key]}
        new = {key: value for key, value in wanted.items() if value and value != replaced.get(key)}
        added, removed = list(filterfalse(old.__contains__, new)), old.keys() - new.keys()
        counts[collection] = [len(added), len(removed), len(old) - len(removed)]
        touched += islice(chain(added, old), _MAX_TOUCHED_KEYS + 1)

        size_bytes = tree.size_bytes + logical_size(new) - logical_size(old)
        state[collection] = Tree(root, tree.records + len(new) - len(old), size_bytes)
        if collection == RELATIONSHIPS:
            extras = replace(extras, incoming=_reindexed(blocks, extras.incoming, added, removed))
        id_edits = {**(local_ids or {}).get(collection, {}), **dict.fromkeys(removed)}
        if id_edits:
            extras = _with_local_ids(blocks, extras, collection, id_edits)

    if not counts:
        return base.holding, Tally({}, b"")

    extras_hash = base.holding.extras
    if extras is not base.extras and extras != base.extras:
        extras_hash = put_extras(blocks, extras, extras_hash)
    return Holding(put_state(blocks, state), None, extras_hash), _tally(counts, touched)


def _tally(counts: dict[str, list[int]], keys: list[str]) -> Tally:
    touched = b"".join(map(key_digest, keys)) if len(keys) <= _MAX_TOUCHED_KEYS else None
    return Tally(counts, touched)


def _tally_of_first(new: StateReader) -> Tally:
    if sum(tree.records for tree in new.state.values()) > _MAX_TOUCHED_KEYS:
        return Tally({name: [tree.records, 0, 0] for name, tree in new.state.items()})
    return tally_of(
        StoredChange(name, key, None, b"") for name in new.state for key in new.keys(name)
    )


def _reindexed(
    blocks: Blocks, root: bytes | None, added: Iterable[str], removed: Iterable[str]
) -> bytes | None:
    edits: dict[str, bytes | None] = dict.fromkeys(map(incoming_key, added), INDEX_VALUE)
    edits.update(dict.fromkeys(map(incoming_key, removed)))
    return apply_edits(blocks, root, edits)[0]


def _with_local_ids(
    blocks: Blocks, extras: Extras, collection: str, edits: Mapping[str, bytes | None]
) -> Extras:
    root, _ = apply_edits(blocks, extras.local_ids.get(collection), edits)
    roots = {**extras.local_ids, collection: root}
    return replace(extras, local_ids={name: root for name, root in roots.items() if root})
