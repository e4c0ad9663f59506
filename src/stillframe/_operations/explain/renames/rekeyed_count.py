"""Counting the changes that a diff would have under another key, without reading it again."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

from stillframe._diff.fields import same_value
from stillframe._merge.renames.turnover import NEW, OLD, Turnover
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import CLAIMS, ENTITIES, Fields, Record
from stillframe._records.rekey import with_ids
from stillframe._records.stored import load_values
from stillframe._values.encoding import encode

# With more than one entity in this many moved, one scan is cheaper than a look-up for each.
_SCANNED_FROM = 8


class Rekeyed:
    """Both sides as a capture with `key=fields` would identify their entities.

    `old` and `new` have the changed entities. `identified` is the share of all entities that the
    fields tell apart without the help of their ids.
    """

    def __init__(
        self,
        turnover: Turnover,
        fields: tuple[str, ...],
        unchanged: dict[str, Fields],
        old: dict[str, Fields],
        new: dict[str, Fields],
    ) -> None:
        self._turnover, self.fields = turnover, fields
        self._entities = [unchanged | old, unchanged | new]
        self._edited = old.keys() | new.keys()
        self.identified = 1.0
        # Each entity's id under the new key, as a number that both sides share.
        self._ids: list[dict[str, int]] = []

        numbers: dict[Hashable, int] = {}
        shared = self._values_of(unchanged)
        for side in (old, new):
            values = shared | self._values_of(side)
            uses = Counter(values.values())
            unclear = {key for key, it in values.items() if uses[it] > 1 or None in it}
            self.identified = min(self.identified, 1 - len(unclear) / len(values))
            ids = ((key, (*it, key) if key in unclear else it) for key, it in values.items())
            self._ids.append({key: numbers.setdefault(it, len(numbers)) for key, it in ids})

    def count_changes(self) -> int:
        old, new = self._ids
        moved = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
        entities = (
            [(ids[key], values[key]) for key in self._edited | moved if key in ids]
            for ids, values in zip(self._ids, self._entities, strict=True)
        )
        changes = self._turnover.changes
        others = (
            it for name, it in changes.items() if name not in (ENTITIES, RELATIONSHIPS, CLAIMS)
        )
        graph = _count_differing(*entities) + self._count_relationships(moved)
        return graph + self._count_claims() + sum(map(len, others))

    def _values_of(self, entities: dict[str, Fields]) -> dict[str, tuple[Any, ...]]:
        columns = (_column(field, entities) for field in self.fields)
        return dict(zip(entities, zip(*columns, strict=True), strict=True))

    def _count_relationships(self, moved: set[str]) -> int:
        """Count the relationships that would differ under the new key.

        That includes one that is stored unchanged, if the id at its end now means another entity.
        """
        turnover, state = self._turnover, self._turnover.states[OLD]
        changes = turnover.changes.get(RELATIONSHIPS, ())
        reused = moved & self._ids[OLD].keys() & self._ids[NEW].keys()
        around: Iterable[tuple[str, Fields]]
        if _SCANNED_FROM * len(reused) > len(self._ids[OLD]):
            around = state.items(RELATIONSHIPS)
        else:
            around = (
                it for key in reused for it in chain(state.outgoing(key), state.incoming(key))
            )

        changed = {it.old_key for it in changes}
        unchanged = list({key: it for key, it in around if key not in changed}.values())
        blocks = turnover.states[NEW].blocks
        sides = [it.old for it in changes if it.old], [it.new for it in changes if it.new]
        return _count_differing(
            *(
                self._placed(chain(unchanged, load_values(blocks, it) if it else ()), ids)
                for it, ids in zip(sides, self._ids, strict=True)
            )
        )

    def _placed(
        self, relationships: Iterable[Fields], ids: dict[str, int]
    ) -> Iterable[tuple[Hashable, Fields]]:
        for it in relationships:
            source, target = key_of(it["source"]), key_of(it["target"])
            ends = ids.get(source, source), ids.get(target, target)
            mark = key_of(it["discriminator"]) if "discriminator" in it else None
            place = frozenset(ends) if "directed" in it else ends
            yield (place, it.get("type"), mark), it["properties"]

    def _count_claims(self) -> int:
        def rekeyed(stored: bytes, ids: dict[str, int]) -> Fields:
            claim = Record(CLAIMS, "", self._turnover.value(stored))
            return with_ids(claim, lambda id: ids.get(key_of(id), [id])).value

        old, new = self._ids
        return sum(
            not (it.old and it.new and same_value(rekeyed(it.old, old), rekeyed(it.new, new)))
            for it in self._turnover.changes.get(CLAIMS, ())
        )


def _column(field: str, entities: dict[str, Fields]) -> list[Hashable]:
    """Return each entity's value for a key field, in a form that can be hashed."""
    values = (
        it["properties"].get(field, it.get(field) if field in ("type", "name") else None)
        for it in entities.values()
    )
    return [it if it is None or type(it) is str else encode(it) for it in values]


def _count_differing(
    old: Iterable[tuple[Hashable, Fields]], new: Iterable[tuple[Hashable, Fields]]
) -> int:
    """Count the changes between records by place. Unequal ones in one place pair up as edits."""
    befores, afters = sides = [defaultdict[Hashable, list[Fields]](list) for _ in (OLD, NEW)]
    for side, records in zip(sides, (old, new), strict=True):
        for place, value in records:
            side[place].append(value)

    count = 0
    for place, before in befores.items():
        after = afters.pop(place, ())
        if not after:
            count += len(before)
        elif len(before) == len(after) == 1:
            count += not same_value(before[0], after[0])
        else:
            equal = Counter(map(encode, before)) & Counter(map(encode, after))
            count += max(len(before), len(after)) - equal.total()
    return count + sum(map(len, afters.values()))
