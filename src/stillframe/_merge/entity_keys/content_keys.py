"""Following entities that have no id, and whose keys therefore end with a hash of their content."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from stillframe._merge.entity_keys.common_keys import Followed
from stillframe._merge.groups import StoredRecord
from stillframe._merge.lineages import States
from stillframe._merge.matching import match
from stillframe._merge.rewriting import Rewritten
from stillframe._records.changes import changes_in
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields


class _Unnamed(NamedTuple):
    """An entity with no id, as `match` compares it.

    `content` is the entity's key. Its labels are no features, since all its rivals have them.
    """

    content: str
    features: Mapping[Hashable, Hashable]
    tool_id: None = None


class ContentKeys:
    """The `EntityKeys` of a source whose keys end with a mark, made by `mark_of` from content."""

    def __init__(self, mark_of: Callable[[Fields], str]) -> None:
        self._mark_of = mark_of

    def followed(self, states: States) -> Followed:
        """Return the new key of each edited entity, on each side.

        Where ours is as in the base, their change can stay one removal and one addition.
        """
        base, ours, theirs = states
        their_pairs, their_guesses = self._pairs(base, theirs)
        our_pairs, our_guesses = self._pairs(base, ours)

        to_theirs = {old: new for old, new in their_pairs.items() if not ours.stored(ENTITIES, old)}
        return Followed(our_pairs, to_theirs, our_guesses | their_guesses)

    def proper_keys(self, merged: Rewritten, states: States) -> dict[str, str]:
        keys: dict[str, str] = {}
        taken: set[str] = set()
        for _, new in merged.changes:
            if new is None or new.collection != ENTITIES:
                continue
            values = filter(None, (state.get(ENTITIES, new.key) for state in states))
            stems = (self._stem(new.key, value) for value in values)
            if (stem := next((it for it in stems if it is not None), None)) is None:
                continue

            # An entity that has become equal to another must not take over its relationships.
            key, copy = stem + self._mark_of(new.value), 1
            while key != new.key and (key in taken or merged.state.stored(ENTITIES, key)):
                copy += 1
                key = f"{stem}{self._mark_of(new.value)}.{copy}"
            keys[new.key] = key
            taken.add(key)
        return keys

    def _pairs(self, base: StateReader, side: StateReader) -> tuple[dict[str, str], set[str]]:
        """Return the side's key for entities of the base, and those for which that is a guess."""
        gone: defaultdict[str, list[_Unnamed]] = defaultdict(list)
        come: defaultdict[str, list[_Unnamed]] = defaultdict(list)
        for _, key, old, new in changes_in(base, side, ENTITIES):
            if old and new:
                continue
            entity = StoredRecord(base if old else side, ENTITIES, key, old or new or b"")
            if (stem := self._stem(key, entity.value)) is not None:
                features = {
                    at: it for at, it in entity.features.items() if at not in ("type", "labels")
                }
                (gone if old else come)[stem].append(_Unnamed(key, features))

        pairs: dict[str, str] = {}
        guesses: set[str] = set()
        for stem in gone.keys() & come.keys():
            before, after = gone[stem], come[stem]
            matching = match(before, after, is_strict=True)
            pairs |= {
                before[old].content: after[new].content for old, new in matching.partners.items()
            }
            guesses.update(before[index].content for index in matching.unclear_old)
        return pairs, guesses

    def _stem(self, key: str, entity: Fields) -> str | None:
        """Return what comes before the hash in a key, or None if the key is not made that way."""
        mark = self._mark_of(entity)
        return key.removesuffix(mark) if key.endswith(mark) else None
