"""The changes of one record over time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from stillframe._core.context import Context, holding_of
from stillframe._core.results import Version, version_of
from stillframe._operations.explain.diffs import Change, load_change
from stillframe._records.batch_lookup import lookup_in_each, readers_of
from stillframe._records.changes import StoredChange, collections_of, key_digest
from stillframe._records.key_lookup import given_key
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES
from stillframe._storage.blocks import BlockCache, BlockReader
from stillframe._storage.rows import Holding, VersionRow

_MAX_BATCH_STEPS = 512
_BATCH_GROWTH = 4
# Batches over this size are read past the shared cache, which they would fill with dead nodes.
_MAX_CACHED_STEPS = 64
_SCRATCH_CACHE_BYTES = 1024 * 1024


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """A version that changed a record.

    After a `gap`, versions before this one have expired: the change happened in one of them or
    in this one, and others may have come and gone. If none is to be seen, `change` is None.
    """

    version: Version
    change: Change | None
    gap: bool = False


class _Step(NamedTuple):
    earlier: VersionRow | None
    later: VersionRow
    has_gap: bool


def history(
    context: Context, head: VersionRow, key: str, collection: str | None
) -> Iterator[HistoryEntry]:
    """Newest first. Only versions that may have touched the key are opened."""
    reader = context.reader(head.holding)
    steps = _suspect_steps(context, head, key)
    batch_steps = 1
    while batch := list(islice(steps, batch_steps)):
        stored = _stored_values(context, batch, key, collection)
        for earlier, later, has_gap in batch:
            old, new = holding_of(earlier), later.holding
            changes = [
                load_change(
                    reader, StoredChange(name, given_key(key, name), values[old], values[new])
                )
                for name, values in stored.items()
                if values[old] != values[new]
            ]
            if has_gap and not changes:
                yield HistoryEntry(version_of(later), None, True)
            for change in changes:
                yield HistoryEntry(version_of(later), change, has_gap)
        batch_steps = min(_BATCH_GROWTH * batch_steps, _MAX_BATCH_STEPS)


def _suspect_steps(context: Context, head: VersionRow, key: str) -> Iterator[_Step]:
    # Text such as `#general` is an id in some collections and a key in the others.
    as_id, as_key = (key_digest(given_key(key, name)) for name in (ENTITIES, RELATIONSHIPS))
    later: VersionRow | None = None
    is_suspect = has_gap = False

    for version in context.store.versions.ancestry(head):
        touched = version.touched
        may_touch = touched is None or as_id in touched or as_key in touched
        if version.expired and later:
            has_gap = has_gap or may_touch
            continue

        if later and (is_suspect or has_gap):
            yield _Step(version, later, has_gap)
        later, is_suspect, has_gap = version, may_touch, False

    if later and (is_suspect or has_gap):
        yield _Step(None, later, has_gap)


def _stored_values(
    context: Context, steps: list[_Step], key: str, collection: str | None
) -> dict[str, dict[Holding, bytes | None]]:
    """For each collection, what it has under the key on either side of each step."""
    sides = (side for step in reversed(steps) for side in (step.earlier, step.later))
    holdings = list(dict.fromkeys(map(holding_of, sides)))
    if context.is_masked:
        readers = list(map(context.reader, holdings))
        names = [collection] if collection else collections_of(*readers)
        return {
            name: {
                it: reader.stored(name, given_key(key, name))
                for it, reader in zip(holdings, readers, strict=True)
            }
            for name in names
        }

    blocks = context.store.blocks
    if len(steps) > _MAX_CACHED_STEPS:
        scratch = BlockCache(_SCRATCH_CACHE_BYTES)
        blocks = BlockReader(blocks.fetch, is_remote=blocks.is_remote, cache=scratch)

    readers = readers_of(blocks, holdings)
    stored = {}
    for name in [collection] if collection else collections_of(*readers):
        if any(roots := [reader.root(name) for reader in readers]):
            values = lookup_in_each(blocks, roots, given_key(key, name))
            stored[name] = dict(zip(holdings, values, strict=True))
    return stored
