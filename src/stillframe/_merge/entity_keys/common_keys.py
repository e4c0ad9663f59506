"""Merging states in which an edit can change an entity's key.

Before the merge, the base and theirs are given the keys that ours has. After it, each changed
entity gets the key that reading the source would give it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from stillframe._merge.groups import Aliases, group_of, members_of, relationship_groups_at
from stillframe._merge.lineages import States
from stillframe._merge.rewriting import Rewritten, former_keys, rewrite
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import CLAIMS, ENTITIES, RecordChange
from stillframe._records.rekey import with_ids
from stillframe._storage.blocks import Blocks


class CommonKeys(NamedTuple):
    """Three states under our keys. `aliases` has the keys that a record had before that.

    For the entities in `guessed`, it is not certain that the key stands for one true record.
    """

    states: States
    aliases: Aliases
    guessed: set[str]


class Followed(NamedTuple):
    """The key on each side of each entity of the base that is there under another.

    `guessed` has the keys in the base for which either is not certain.
    """

    to_ours: dict[str, str]
    to_theirs: dict[str, str]
    guessed: set[str]


class EntityKeys(Protocol):
    """A way in which the keys of entities follow from their values."""

    def followed(self, states: States) -> Followed: ...

    def proper_keys(self, merged: Rewritten, states: States) -> dict[str, str]:
        """Return the key that reading would give, for the entities that may not have it.

        `states` are the ones that were merged, under their own keys.
        """


def under_our_keys(blocks: Blocks, states: States, keys: EntityKeys) -> CommonKeys:
    """Return the states with each followed entity under the key that ours has for it."""
    base, ours, theirs = states
    to_ours, to_theirs, guessed = keys.followed(states)
    # A guess is followed only to make a conflict of what would else become two entities.
    unneeded = guessed - (to_ours.keys() & to_theirs.keys())
    to_ours, to_theirs = (
        {old: new for old, new in it.items() if old not in unneeded} for it in (to_ours, to_theirs)
    )
    # A key that their side gave to another entity cannot stand for this one too.
    to_ours = {
        old: new
        for old, new in to_ours.items()
        if to_theirs.get(old) == new or not theirs.stored(ENTITIES, new)
    }
    from_theirs = to_ours | {new: to_ours.get(old, old) for old, new in to_theirs.items()}

    new_base, new_theirs = renamed(blocks, base, to_ours), renamed(blocks, theirs, from_theirs)
    aliases = former_keys(new_base, new_theirs)
    guessed = {to_ours.get(key, key) for key in guessed - unneeded}
    return CommonKeys(States(new_base.state, ours, new_theirs.state), aliases, guessed)


def renamed(blocks: Blocks, state: StateReader, new_keys: Mapping[str, str]) -> Rewritten:
    """Give entities other keys, in their relationships and claims too."""
    new_keys = {old: new for old, new in new_keys.items() if old != new}

    def new_id(id: Any) -> Any:
        return id_of(new_keys[key]) if (key := key_of(id)) in new_keys else id

    changes = []
    links: set[str] = set()
    for old, new in new_keys.items():
        for member in members_of(state, ENTITIES, old):
            changes.append(RecordChange(member.record, member.record._replace(key=new)))
        links.update(relationship_groups_at(state, old))

    for group in sorted(links):
        for member in members_of(state, RELATIONSHIPS, group):
            changes.append(RecordChange(member.record, with_ids(member.record, new_id)))
    for claim in state.records(CLAIMS) if new_keys else ():
        if (moved := with_ids(claim, new_id)).value != claim.value:
            changes.append(RecordChange(claim, moved._replace(key=group_of(CLAIMS, claim.key))))
    return rewrite(blocks, state, changes)
