"""The records in which two states differ, and the making of one state from another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from stillframe._records.keys import RELATIONSHIPS, incoming_key
from stillframe._records.reader import StateReader
from stillframe._records.record import STANDARD_COLLECTIONS
from stillframe._records.roots import EMPTY_TREE, Extras, Tree, put_extras, put_state
from stillframe._records.stored import logical_size
from stillframe._storage.rows import Holding
from stillframe._tree.compare import compare
from stillframe._tree.edit import Blocks, apply_edits

# For each collection, each key's new stored value, or None to remove it.
Edits = Mapping[str, Mapping[str, bytes | None]]

# The value of every entry in the index by target: an empty map.
INDEX_VALUE = b"\x80"

_MAX_TOUCHED_KEYS = 256
_MAX_COUNTED_CHANGES = 200_000
_DIGEST_BYTES = 4
ADDED, REMOVED, MODIFIED = range(3)


class StoredChange(NamedTuple):
    collection: str
    key: str
    old: bytes | None
    new: bytes | None

    @property
    def kind(self) -> int:
        return ADDED if self.old is None else REMOVED if self.new is None else MODIFIED


class Tally(NamedTuple):
    """What a version says about its own changes; see `VersionRow`."""

    changes: dict[str, list[int]] | None = None
    touched: bytes | None = None


def collections_of(*readers: StateReader) -> list[str]:
    """The standard collections in their usual order, then the others by name."""
    others = {name for reader in readers for name in reader.state}.difference(STANDARD_COLLECTIONS)
    return [*STANDARD_COLLECTIONS, *sorted(others)]


def changes_in(
    old: StateReader, new: StateReader, collection: str, *, start: str = ""
) -> Iterator[StoredChange]:
    """`new.blocks` must be able to read both states."""
    old_root, new_root = old.root(collection), new.root(collection)
    if old_root != new_root:
        for difference in compare(new.blocks, old_root, new_root, start=start):
            yield StoredChange(collection, *difference)


def changes_between(old: StateReader, new: StateReader) -> Iterator[StoredChange]:
    for collection in collections_of(old, new):
        yield from changes_in(old, new, collection)


def tally_between(old: StateReader, new: StateReader) -> Tally:
    if not old.state:
        return _tally_of_first(new)

    changes = islice(changes_between(old, new), _MAX_COUNTED_CHANGES)
    tally = tally_of(changes)
    counted = sum(map(sum, (tally.changes or {}).values()))
    return tally if counted < _MAX_COUNTED_CHANGES else Tally()


def tally_of(changes: Iterable[StoredChange]) -> Tally:
    counts: dict[str, list[int]] = {}
    keys: list[str] = []
    for change in changes:
        counts.setdefault(change.collection, [0, 0, 0])[change.kind] += 1
        if len(keys) <= _MAX_TOUCHED_KEYS:
            keys.append(change.key)

    touched = b"".join(map(key_digest, keys)) if len(keys) <= _MAX_TOUCHED_KEYS else None
    return Tally(counts, touched)


def key_digest(key: str) -> bytes:
    """If this is not in a version's `touched`, the version did not change the key."""
    return crc32(key.encode(errors="replace")).to_bytes(_DIGEST_BYTES)


def apply_changes(
    blocks: Blocks,
    base: StateReader,
    edits: Edits,
    local_ids: Edits | None = None,
    extras: Extras | None = None,
) -> tuple[Holding, Tally]:
    """The holding after some edits. A changed state has no originals.

    `extras` stands in for the base's own.
    """
    state = dict(base.state)
    changes: list[StoredChange] = []
    extras = extras or base.extras
    for collection, wanted in edits.items():
        tree = state.get(collection, EMPTY_TREE)
        root, replaced = apply_edits(blocks, tree.root, wanted)
        if root == tree.root:
            continue

        made = [
            StoredChange(collection, key, old, new)
            for key, new in wanted.items()
            if (old := replaced.get(key)) != new
        ]
        state[collection] = _recounted(tree, root, made)
        changes += made

        if collection == RELATIONSHIPS:
            extras = replace(extras, incoming=_reindexed(blocks, extras.incoming, made))
        given_ids = (local_ids or {}).get(collection, {})
        if given_ids or collection in extras.local_ids:
            id_edits = {change.key: None for change in made if change.new is None}
            roots: dict[str, bytes | None] = dict(extras.local_ids)
            roots[collection], _ = apply_edits(
                blocks, roots.get(collection), {**given_ids, **id_edits}
            )
            extras = replace(extras, local_ids={name: it for name, it in roots.items() if it})

    if not changes:
        return base.holding, Tally({}, b"")

    extras_hash = base.holding.extras
    if extras != base.extras:
        extras_hash = put_extras(blocks, extras, extras_hash)
    return Holding(put_state(blocks, state), None, extras_hash), tally_of(changes)


def _tally_of_first(new: StateReader) -> Tally:
    if sum(tree.records for tree in new.state.values()) > _MAX_TOUCHED_KEYS:
        return Tally({name: [tree.records, 0, 0] for name, tree in new.state.items()})
    return tally_of(
        StoredChange(name, key, None, b"") for name in new.state for key in new.keys(name)
    )


def _recounted(tree: Tree, root: bytes | None, changes: list[StoredChange]) -> Tree:
    _, records, size_bytes = tree
    for _, key, old, new in changes:
        if old is not None:
            records -= 1
            size_bytes -= logical_size(key, old)
        if new is not None:
            records += 1
            size_bytes += logical_size(key, new)
    return Tree(root, records, size_bytes)


def _reindexed(blocks: Blocks, root: bytes | None, changes: list[StoredChange]) -> bytes | None:
    edits = {
        incoming_key(key): None if new is None else INDEX_VALUE
        for _, key, old, new in changes
        if old is None or new is None
    }
    return apply_edits(blocks, root, edits)[0]
