"""Finding the versions that changed the record under a key, while opening as few as possible."""

import heapq
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

from stillframe._core.context import Context, holding_of
from stillframe._merge.groups import group_of, member_key
from stillframe._operations.explain.all_changes import change_at
from stillframe._operations.explain.chosen_changes import has_repeats
from stillframe._operations.explain.following import Sighting, follow_record, is_blank_entity
from stillframe._operations.explain.steps import HistoryStep, steps_back
from stillframe._records.batch_lookup import lookup_in_each, states_of
from stillframe._records.changes import collections_in, collections_of, key_digest
from stillframe._records.key_lookup import given_key
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES
from stillframe._records.roots import EMPTY_TREE
from stillframe._storage.blocks import BlockCache, BlockReader
from stillframe._storage.rows import Holding, VersionRow

# The nodes of a larger batch would outgrow the processor's cache.
_MAX_BATCH_STEPS = 255
_BATCH_GROWTH = 4
# Batches over this size are read past the shared cache, which they would fill with dead nodes.
_MAX_CACHED_STEPS = 64
_SCRATCH_CACHE_BYTES = 512 * 1024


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
    may_touch_second = _touch_test(second)
    steps = steps_back(context, head, _touch_test(own | second), first_parents=first_parents)
    # Past a merge, no single version leads to all that is left. So following starts at the merge.
    merge: VersionRow | None = None
    done: set[bytes] = set()

    batch_steps = 1
    while batch := list(islice(steps, batch_steps)):
        stored = _stored_values(context, batch, key, collection)
        suspects = [step for step in batch if step.has_gap or may_touch_second(step.later)]
        seconds = _stored_values(context, suspects, key, collection, of_second=True)
        keys = {name: given_key(key, name) for name in stored if name not in followed}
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

            has_change = False
            for name, own_key in keys.items():
                values = stored[name]
                before, after = values[old], values[new]
                if before != after and after not in [values[it.holding] for _, it in step.joined]:
                    has_change = True
                    yield step, change_at(name, own_key, before, after)
            if step.has_gap and not has_change:
                yield step, None
        batch_steps = min(_BATCH_GROWTH * batch_steps, _MAX_BATCH_STEPS)


def _group(collection: str, key: str) -> str:
    return group_of(collection, given_key(key, collection))


def _second_key(collection: str, key: str) -> str:
    return member_key(collection, _group(collection, key), 2)


def _touch_test(digests: set[bytes]) -> Callable[[VersionRow], bool]:
    """Return a test of whether a version may have changed a key that has one of some digests."""
    search = re.compile(b"|".join(map(re.escape, digests))).search
    return lambda version: version.touched is None or search(version.touched) is not None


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

    states = states_of(blocks, holdings)
    used = set(chain.from_iterable(states))
    stored = {}
    for name in [collection] if collection else collections_in(states):
        if name in used:
            roots = [state.get(name, EMPTY_TREE).root for state in states]
            values = lookup_in_each(blocks, roots, key_in(name))
            stored[name] = dict(zip(holdings, values, strict=True))
    return stored
