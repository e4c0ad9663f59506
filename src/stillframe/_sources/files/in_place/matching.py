"""Which present item holds a record, and which earlier item held it.

Records are matched by value and local id. Among equal ones, their neighbours decide.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Generic

from stillframe._merge.groups import place_of
from stillframe._records.keys import key_of
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._records.rekey import with_ids
from stillframe._sources.files.in_place.finding import Item, ItemFinder
from stillframe._sources.files.in_place.record_lists import MAX_SEARCHES, ListT, ids_of
from stillframe._sources.files.in_place.versions import EarlierVersions
from stillframe._sources.files.splicing import CannotSplice
from stillframe._values.encoding import encode

# Among more repeats than this, only so many are compared, which keeps the cost linear.
_MAX_COMPARED = 32
_SEARCHES_PER_CHANGE = 3


class ItemMatcher(Generic[ListT]):
    """Finds the items for some changes. No item is given to two changes."""

    def __init__(
        self,
        present: Sequence[ListT],
        earlier: Iterable[Sequence[ListT]],
        changes: Sequence[RecordChange],
        former_ids: Mapping[str, Any],
    ) -> None:
        self._former_ids = former_ids
        self._is_thorough = len(changes) * _SEARCHES_PER_CHANGE > MAX_SEARCHES
        self._present = ItemFinder(present, is_thorough=self._is_thorough)
        self._earlier = EarlierVersions(earlier, self._new_finder)
        self._finder_of: dict[ListT, ItemFinder[ListT]] = {}
        self._taken: set[tuple[ListT, int]] = set()
        # For each list of candidates, by its `id`, how many at its end are known to be taken.
        self._taken_at_end: dict[int, tuple[list[Item[ListT]], int]] = {}
        self._wanted_values: dict[str, set[bytes]] = defaultdict(set)
        self._successors: dict[tuple[ListT, int], Item[ListT]] = {}
        for wanted in (change.new for change in changes if change.new):
            self._wanted_values[place_of(wanted)[1]].add(encode(wanted.value))

    def _new_finder(self, lists: Sequence[ListT]) -> ItemFinder[ListT]:
        finder = ItemFinder(lists, is_thorough=self._is_thorough)
        self._finder_of |= dict.fromkeys(lists, finder)
        return finder

    def present_item(self, old: Record, new: Record | None) -> Item[ListT]:
        """Return the item that holds `old`, and that no other change has taken."""
        if not (items := self._equal(old, self._present)):
            self._present.become_thorough()
            items = self._equal(old, self._present)

        if not items:
            raise CannotSplice(f"the text of {old.key!r:.200} was not found")
        if len({encode(item.record.local_id) for item in items}) > 1:
            raise CannotSplice(f"several records could be {old.key!r:.200}")

        if len(items) > 1 and (finder := self._earlier.first()):
            # The copy to change stands where `new` stood, and not where a copy of `old` did.
            return self._take(
                _best_placed(items, like=_copies(finder, new), unlike=_copies(finder, old))
            )
        return self._take(items[0])

    def earlier_item(self, new: Record, present: Item[ListT] | None) -> Item[ListT] | None:
        """Return the item that held `new`, or the one most like it, in the likeliest version."""
        new = with_other_ids(new, self._former_ids) if self._former_ids else new
        for finder in self._earlier:
            if not finder.namesakes(new).items and not all(map(_is_plain_id, ids_of(new))):
                finder.become_thorough()

            items = self._equal(new, finder)
            if len(items) > 1:
                others = [it for it in _copies(self._present, new) if it is not present]
                items = [_best_placed(items, like=[present] if present else [], unlike=others)]
            if items := items or self._changed_since(new, finder, self._present):
                if present:
                    self._successors[items[0].place] = present
                return self._take(items[0])
        return None

    def _equal(self, record: Record, finder: ItemFinder[ListT]) -> list[Item[ListT]]:
        """Return the free items with the record's value. Those with its local id, if any have."""
        namesakes = finder.namesakes(record)
        with_id = self._free(namesakes.like(record, value=True, local_id=True))
        return with_id or self._free(namesakes.like(record, value=True, local_id=False))

    def _changed_since(
        self, record: Record, here: ItemFinder[ListT], there: ItemFinder[ListT]
    ) -> list[Item[ListT]]:
        """Return the items `here` that may be the record with other values, the likeliest first."""
        namesakes = here.namesakes(record)
        items = self._free(namesakes.items)
        if record.local_id is not None:
            items = self._free(namesakes.like(record, value=False, local_id=True)) or items

        def is_another(item: Item[ListT]) -> bool:
            is_wanted = encode(item.record.value) in self._wanted_values.get(item.record.key, ())
            return is_wanted or bool(_copies(there, item.record))

        items = [item for item in items if not is_another(item)]
        return sorted(items, key=lambda item: -_similarity(item.record, record))

    def now_and_then(
        self, earlier: ListT, index: int, home: ListT
    ) -> tuple[Item[ListT], Item[ListT]] | None:
        """Return the present and the earlier item of a record that is still in `home`."""
        record = earlier.record(index) if index < len(earlier) else None
        then = Item(earlier, index, record) if record else None
        now = then and self._successor(then)
        return (now, then) if then and now and now.home is home else None

    def _successor(self, earlier: Item[ListT]) -> Item[ListT] | None:
        """Return the present item for an earlier one, if it has the same id or ends."""
        if earlier.place in self._successors:
            return self._successors[earlier.place]

        record, finder = earlier.record, self._finder_of[earlier.home]
        namesakes = self._present.namesakes(record)
        items = namesakes.like(record, value=True, local_id=True)
        if items := items or namesakes.like(record, value=True, local_id=False):
            item = _best_placed(items[:_MAX_COMPARED], like=[earlier], unlike=[])
            return self._edited_twin(earlier, item) or item

        # Among parallel edges, each of the two must be the other's closest match.
        for item in self._changed_since(record, self._present, finder)[:1]:
            origins = self._changed_since(item.record, finder, self._present)
            if origins and origins[0].place == earlier.place:
                return item
        return None

    def _edited_twin(self, earlier: Item[ListT], equal: Item[ListT]) -> Item[ListT] | None:
        """Return what one of several equal items became, if `equal` is rather another of them."""
        record, finder = earlier.record, self._finder_of[earlier.home]
        twins = _copies(finder, record)
        if len(twins) <= len(_copies(self._present, record)):
            return None
        if _best_placed([earlier, *twins], like=[equal], unlike=[]).place == earlier.place:
            return None

        edited = self._changed_since(record, self._present, finder)
        return _best_placed([equal, *edited], like=[earlier], unlike=[])

    def stands_for(self, now: Record | None, then: Record | None, earlier: ListT) -> bool:
        """Return whether a present item seems to be an earlier one under another key."""
        if now is None or then is None:
            return now is then
        is_alike = now.collection == then.collection and _similarity(now, then) >= 1 / 2
        return is_alike and not self._finder_of[earlier].namesakes(now).items

    def is_later_entity(self, now: Record | None, earlier: ListT) -> bool:
        """Return whether a present item is an entity that an earlier version lacks."""
        is_entity = now is not None and now.collection == ENTITIES
        return bool(now and is_entity and not self._finder_of[earlier].namesakes(now).items)

    def _free(self, items: list[Item[ListT]]) -> list[Item[ListT]]:
        """Return the last few of the items that are not taken, from the last backwards."""
        end = len(items) - self._taken_at_end.get(id(items), (items, 0))[1]
        while end and items[end - 1].place in self._taken:
            end -= 1
        if len(items) > _MAX_COMPARED:
            self._taken_at_end[id(items)] = items, len(items) - end

        last = islice(range(end - 1, -1, -1), _MAX_COMPARED)
        return [items[index] for index in last if items[index].place not in self._taken]

    def _take(self, item: Item[ListT]) -> Item[ListT]:
        self._taken.add(item.place)
        return item


def with_other_ids(record: Record, ids: Mapping[str, Any]) -> Record:
    """Return a record with its own id, or those of its ends, replaced. `ids` goes by their keys."""
    if record.collection == ENTITIES and record.key in ids:
        return record._replace(key=key_of(ids[record.key]))
    return with_ids(record, lambda id: ids.get(key_of(id), id))


def _copies(finder: ItemFinder[ListT], record: Record | None) -> list[Item[ListT]]:
    if record is None:
        return []
    return finder.namesakes(record).like(record, value=True, local_id=False)[-_MAX_COMPARED:]


def _best_placed(
    items: list[Item[ListT]], *, like: list[Item[ListT]], unlike: list[Item[ListT]]
) -> Item[ListT]:
    """Return the first item whose surroundings are most those of `like`, and least of `unlike`."""
    if len(items) == 1:
        return items[0]

    def overlap(item: Item[ListT], others: list[Item[ListT]]) -> int:
        return max((len(item.surroundings & other.surroundings) for other in others), default=0)

    return max(items, key=lambda item: overlap(item, like) - overlap(item, unlike))


def _similarity(first: Record, second: Record) -> float:
    """Return the share of the fields that two records agree on."""

    def facts(record: Record) -> set[bytes]:
        fields = {**record.value, "local id": record.local_id}
        properties = fields.pop("properties", None)
        pairs = [*fields.items(), *(properties.items() if type(properties) is dict else ())]
        return {encode([name, value]) for name, value in pairs if value is not None}

    ours, theirs = facts(first), facts(second)
    return len(ours & theirs) / max(len(ours), len(theirs), 1)


def _is_plain_id(id: object) -> bool:
    """Return whether an id has no character that a program would escape."""
    return type(id) is int or (
        type(id) is str and id.isascii() and set(id).isdisjoint("\"'&<>/=\\")
    )
