"""Entities whose own id both sides changed, each to another.

An entity with another id is otherwise one that went and one that came. That would make two
entities of this one, so it is a conflict about its id.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from stillframe._merge.choosing import UNCHOSEN, Chooser
from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.context import MergeContext
from stillframe._merge.entity_keys.common_keys import Followed
from stillframe._merge.groups import StoredRecord, members_of
from stillframe._merge.lineages import Lineage, States
from stillframe._merge.rewriting import Rewritten
from stillframe._records.keys import id_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, labels_of
from stillframe._values.encoding import encode


class DecidedIds(NamedTuple):
    """The `EntityKeys` of entities that both sides renamed.

    `taken` leads from our key to theirs, where the conflict was decided for their side.
    """

    renames: Followed
    taken: dict[str, str]

    def followed(self, states: States) -> Followed:
        return self.renames

    def proper_keys(self, merged: Rewritten, states: States) -> dict[str, str]:
        return self.taken


def renamed_twice(context: MergeContext, states: States) -> DecidedIds | None:
    """Decide the id of each chosen entity that both sides renamed. Return None if there is none."""
    base, ours, theirs = states
    if base.holding == ours.holding:
        return None
    their_renames = _renames(context, base, theirs, ours)
    if not their_renames:
        return None

    chooser = Chooser(context, states, ENTITIES, {})
    decided = DecidedIds(Followed({}, {}, set()), {})
    for old, our in _renames(context, base, ours, theirs).items():
        their = their_renames.get(old)
        if their is None or theirs.stored(ENTITIES, our.key) or ours.stored(ENTITIES, their.key):
            continue
        if chooser.wanted(Lineage(None, None, their)) is UNCHOSEN:
            continue

        decided.renames.to_ours[old], decided.renames.to_theirs[old] = our.key, their.key
        ids = map(id_of, (old, our.key, their.key))
        conflict = MergeConflict(ENTITIES, our.key, "id", "both edited", *ids)
        if context.referee.takes_their_name(conflict):
            decided.taken[our.key] = their.key
    return decided if decided.renames.to_ours else None


def _renames(
    context: MergeContext, base: StateReader, side: StateReader, gone_too: StateReader
) -> dict[str, StoredRecord]:
    """Return what each entity became that is missing from both `side` and `gone_too`.

    That is known where just one entity went and one came with the same content.
    """
    gone, come = list[StoredRecord](), list[StoredRecord]()
    for _, key, was, is_now in context.changes_in(base, side, ENTITIES):
        if was and not is_now:
            gone.append(StoredRecord(base, ENTITIES, key, was))
        elif is_now and not was:
            come.append(StoredRecord(side, ENTITIES, key, is_now))
    if not come or all(gone_too.stored(ENTITIES, it.key) for it in gone):
        return {}

    news = _by_content(come)
    return {
        old.key: news[content]
        for content, old in _by_content(gone).items()
        if content in news and not gone_too.stored(ENTITIES, old.key)
    }


def _by_content(entities: Iterable[StoredRecord]) -> dict[bytes, StoredRecord]:
    """Return the entities whose content is theirs alone. Fields that repeat the id do not count."""
    groups: defaultdict[bytes, list[StoredRecord]] = defaultdict(list)
    for entity in entities:
        fields = {"name": entity.value.get("name"), **entity.value["properties"]}
        own = {name: it for name, it in fields.items() if it and it != entity.key}
        if own:
            groups[encode([own, list(labels_of(entity.value))])].append(entity)

    return {
        content: first
        for content, (first, *others) in groups.items()
        if not others
        and [it.key for it in members_of(first.state, ENTITIES, first.group)] == [first.key]
    }
