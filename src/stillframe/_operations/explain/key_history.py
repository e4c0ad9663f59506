"""Finding the versions that changed the record under a key, while opening as few as possible."""

import heapq
from collections.abc import Iterator
from itertools import chain, islice

from stillframe._core.context import Context, holding_of
from stillframe._merge.groups import group_of, member_key
from stillframe._operations.explain.all_changes import change_at
from stillframe._operations.explain.chosen_changes import has_repeats
from stillframe._operations.explain.following import Sighting, follow_record, is_blank_entity
from stillframe._operations.explain.steps import HistoryStep, steps_back
from stillframe._records.batch_lookup import lookup_in_each, readers_of
from stillframe._records.changes import collections_of, key_digest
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


def key_history(
    context: Context,
    head: VersionRow,
    key: str,
    collection: str | None,
    *,
    first_parents: bool = False,
) -> Iterator[Sighting]:
    """Yield the changes under a key in one collection or in all, newest first.

    A merge has changed a record only if the result is as no side had it. With `first_parents`,
    the other sides are left out, and a merge stands for all that it brought.
    """
    state = context.reader(head.holding)
    names = [collection] if collection else collections_of(state)
    repeated = [name for name in names if has_repeats(state, name, _group(name, key))]
    # Masking hides the labels by which blank nodes are paired.
    if not context.is_masked and is_blank_entity(state, given_key(key, RELATIONSHIPS)):
        repeated = [name for name in names if name in (ENTITIES, RELATIONSHIPS)]
    if not repeated:
        return _by_key(context, head, key, collection, frozenset(), first_parents)
    return _following(context, head, key, collection, repeated, frozenset(), first_parents)


def _following(
    context: Context,
    head: VersionRow,
    key: str,
    collection: str | None,
    repeated: list[str],
    followed: frozenset[str],
    first_parents: bool,
) -> Iterator[Sighting]:
    """Go on from `head` by following the record in the collections where its key can change."""
    lines = [
        follow_record(context, head, name, given_key(key, name), first_parents=first_parents)
        for name in repeated
    ]
    if collection is None:
        others = _by_key(context, head, key, None, followed.union(repeated), first_parents)
        lines.append(sighting for sighting in others if sighting[1])
    return heapq.merge(*lines, key=lambda sighting: -sighting[0].later.time)


def _by_key(
    context: Context,
    head: VersionRow,
    key: str,
    collection: str | None,
    followed: frozenset[str],
    first_parents: bool,
) -> Iterator[Sighting]:
    """Compare what is stored under the key, back to the step before which the key is repeated."""
    # Text such as `#general` is an id in some collections and a key in the others.
    own = {key_digest(given_key(key, name)) for name in (ENTITIES, RELATIONSHIPS)}
    second = {key_digest(_second_key(name, key)) for name in (ENTITIES, RELATIONSHIPS)}
    either = own | second
    steps = steps_back(
        context, head, lambda version: _may_touch(version, either), first_parents=first_parents
    )
    # Past a merge, no single version leads to all that is left. So following starts at the merge.
    merge: VersionRow | None = None
    done: set[bytes] = set()

    batch_steps = 1
    while batch := list(islice(steps, batch_steps)):
        stored = _stored_values(context, batch, key, collection)
        suspects = [step for step in batch if step.has_gap or _may_touch(step.later, second)]
        seconds = _stored_values(context, suspects, key, collection, of_second=True)
        for step in batch:
            old, new = holding_of(step.earlier), step.later.holding
            if step.joined and not merge:
                merge = step.later
            if repeated := [it for it in seconds if seconds[it].get(old) and it not in followed]:
                start = merge or step.later
                rest = _following(
                    context, start, key, collection, repeated, followed, first_parents
                )
                yield from (it for it in rest if it[0].later.hash not in done)
                return
            if merge:
                done.add(step.later.hash)

            changes = [
                change_at(name, given_key(key, name), values[old], values[new])
                for name, values in stored.items()
                if values[old] != values[new]
                and name not in followed
                and all(values[side.holding] != values[new] for _, side in step.joined)
            ]
            if step.has_gap and not changes:
                yield step, None
            yield from ((step, change) for change in changes)
        batch_steps = min(_BATCH_GROWTH * batch_steps, _MAX_BATCH_STEPS)


def _group(collection: str, key: str) -> str:
    return group_of(collection, given_key(key, collection))


def _second_key(collection: str, key: str) -> str:
    return member_key(collection, _group(collection, key), 2)


def _may_touch(version: VersionRow, digests: set[bytes]) -> bool:
    return version.touched is None or any(map(version.touched.__contains__, digests))


def _stored_values(
    context: Context,
    steps: list[HistoryStep],
    key: str,
    collection: str | None,
    *,
    of_second: bool = False,
) -> dict[str, dict[Holding, bytes | None]]:
    """Return what each collection has on either side of each step.

    That is the value under the key or, with `of_second`, of the second record given that key.
    """

    def key_in(name: str) -> str:
        return _second_key(name, key) if of_second else given_key(key, name)

    if not steps:
        return {}
    sides = (side for step in reversed(steps) for side in (step.earlier, step.later))
    joined = (side for step in steps for _, side in step.joined)
    holdings = list(dict.fromkeys(map(holding_of, chain(sides, joined))))
    if context.is_masked:
        readers = list(map(context.reader, holdings))
        names = [collection] if collection else collections_of(*readers)
        return {
            name: {
                it: reader.stored(name, key_in(name))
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
            values = lookup_in_each(blocks, roots, key_in(name))
            stored[name] = dict(zip(holdings, values, strict=True))
    return stored
