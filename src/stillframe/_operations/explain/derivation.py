"""Which versions may have been derived from a change to an atom.

A version records the fingerprints of the atoms that its thread had read. Once a thread has read an
affected value, all that it writes may be derived from it, and is affected in turn. A later value of
the same atom stays affected if it has any of the texts, numbers or other leaves that were brought.

All origins are traced in one pass. Each has a bit, and a mask says which of them affect something.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from stillframe._core.context import Context
from stillframe._records.changes import changes_in, key_digest
from stillframe._records.field_lookup import value_at
from stillframe._records.record import ATOMS, Fields
from stillframe._records.roots import EMPTY
from stillframe._storage.rows import VersionRow, split_reads
from stillframe._values.encoding import encode

_DIGEST_BYTES = len(key_digest(""))
# The rest of a LangGraph item is its address and its vectors.
_ITEM_VALUE = ("metadata", "value")


class AtomChange(NamedTuple):
    version: VersionRow
    key: str
    old: Fields | None
    new: Fields | None


class Consequence(NamedTuple):
    """A derived version, the atoms that it changed, and a bit for each origin that led to it."""

    version: VersionRow
    keys: tuple[str, ...]
    mask: int


def trace(
    context: Context, head: VersionRow, origins: Sequence[Sequence[AtomChange]]
) -> list[Consequence]:
    """Return the versions in head's history that may be derived from any origin, oldest first."""
    seeds: defaultdict[bytes, list[tuple[AtomChange, int]]] = defaultdict(list)
    for number, changes in enumerate(origins):
        for change in changes:
            seeds[change.version.hash].append((change, 1 << number))
    if not seeds:
        return []

    since = min(change.version.time for changes in origins for change in changes)
    versions = list(takewhile(lambda it: it.time >= since, context.store.versions.history(head)))
    if not any(it.reads for it in versions):
        return []

    affected, found = _Affected(context), []
    for version in reversed(versions):
        if mask := affected.mask_of_writer(version):
            changes = list(atom_changes(context, version))
            found.append(Consequence(version, tuple(it.key for it in changes), mask))
            for change in changes:
                affected.add(change, mask)
        for change, bit in seeds.get(version.hash, ()):
            affected.add(change, bit)
        affected.follow(version)
    return found


def atom_changes(context: Context, version: VersionRow) -> Iterator[AtomChange]:
    """Yield a version's changes to atoms, or none if it or its parent has expired."""
    parent = context.store.versions.require(version.parents[0]) if version.parents else None
    if version.expired or (parent and parent.expired):
        return

    old, new = context.reader(parent.holding if parent else EMPTY), context.reader(version.holding)
    for _, key, _, _ in changes_in(old, new, ATOMS):
        yield AtomChange(version, key, old.get(ATOMS, key), new.get(ATOMS, key))


class _Affected:
    """The masks of the threads, values and leaves that are affected so far."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._threads: defaultdict[str, int] = defaultdict(int)
        self._fingerprints: defaultdict[bytes, int] = defaultdict(int)
        self._leaves: defaultdict[str, defaultdict[int, int]] = defaultdict(
            lambda: defaultdict(int)
        )
        self._keys_by_digest: defaultdict[bytes, set[str]] = defaultdict(set)

    def mask_of_writer(self, version: VersionRow) -> int:
        if version.thread is None:
            return 0
        for fingerprint in split_reads(version.reads):
            self._threads[version.thread] |= self._fingerprints.get(fingerprint, 0)
        return self._threads[version.thread]

    def add(self, change: AtomChange, mask: int) -> None:
        version, key, old, new = change
        if fingerprint := self._context.reader(version.holding).fingerprint(key):
            self._fingerprints[fingerprint] |= mask
            self._keys_by_digest[key_digest(key)].add(key)
            for leaf in _leaves_of(new) - _leaves_of(old):
                self._leaves[key][leaf] |= mask

    def follow(self, version: VersionRow) -> None:
        """Mark the values that a version gave to affected atoms, if they keep an affected leaf."""
        if version.expired or not (keys := self._keys_changed_by(version)):
            return

        state = self._context.reader(version.holding)
        for key in keys:
            if fingerprint := state.fingerprint(key):
                for leaf in _leaves_of(state.get(ATOMS, key)):
                    self._fingerprints[fingerprint] |= self._leaves[key].get(leaf, 0)

    def _keys_changed_by(self, version: VersionRow) -> list[str]:
        """Return the affected atoms that a version may have changed.

        For a merge, that is all of them: it can change just an item's times, which are part of its
        fingerprint.
        """
        if len(version.parents) > 1:
            return list(self._leaves)
        if (touched := version.touched) is None:
            return [it.key for it in atom_changes(self._context, version) if it.key in self._leaves]

        starts = range(0, len(touched), _DIGEST_BYTES)
        digests = (touched[start : start + _DIGEST_BYTES] for start in starts)
        return [key for it in digests for key in self._keys_by_digest.get(it, ())]


def _leaves_of(atom: Fields | None) -> set[int]:
    """Return a hash of each leaf with its path. A place in a list is no part of a path."""
    if atom is None:
        return set()

    leaves = set()
    waiting: list[tuple[tuple[str, ...], Any]] = [((), value_at(atom, _ITEM_VALUE, atom))]
    for path, value in waiting:
        if type(value) is dict:
            waiting += (((*path, name), it) for name, it in value.items())
        elif type(value) is list:
            waiting += ((path, it) for it in value)
        else:
            leaves.add(hash((path, encode(value))))
    return leaves
