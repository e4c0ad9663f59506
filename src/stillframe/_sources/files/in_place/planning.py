"""Which items of a file change, which go, and where new ones are put.

A record that returns goes after the nearest item that stood before it in the earlier version and
is still there. Any other new record goes after the records of its kind.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, TypeVar

from stillframe._errors import StillframeError
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._sources.files.in_place.finding import (
    MAX_SEARCHES,
    Item,
    ListT,
    RecordFinder,
    identity_of,
    ids_of,
)
from stillframe._sources.files.in_place.pairing import with_edges_paired
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest
from stillframe._values.encoding import encode

_Opened = TypeVar("_Opened")

# Among more repeats than this, only so many are compared, which keeps the cost linear.
_MAX_COMPARED = 32
_SEARCHES_PER_CHANGE = 3


@dataclass
class Rewrite(Generic[ListT]):
    """A record to write, the item that holds it now, and the item that held it earlier.

    `neighbours` is one other record as it is now and as it was, which shows a change of style.
    """

    new: Record
    present: Item[ListT] | None
    earlier: Item[ListT] | None
    neighbours: tuple[Item[ListT], Item[ListT]] | None = None


@dataclass
class ListPlan(Generic[ListT]):
    """What happens in one list. `inserted` goes by the index of the item that will follow."""

    removed: dict[int, Item[ListT]] = field(default_factory=dict)
    changed: dict[int, Rewrite[ListT]] = field(default_factory=dict)
    inserted: dict[int, list[Rewrite[ListT]]] = field(default_factory=dict)

    def rewrites(self) -> Iterator[Rewrite[ListT]]:
        yield from self.changed.values()
        for rewrites in self.inserted.values():
            yield from rewrites


class EarlierVersions(Generic[_Opened]):
    """The earlier versions that can be read, each opened when it is first needed."""

    def __init__(
        self, request: SpliceRequest, open_version: Callable[[Sequence[InputFile]], _Opened]
    ) -> None:
        self._waiting = list(request.earlier)
        self._open = open_version
        self._opened: list[_Opened] = []

    def __iter__(self) -> Iterator[_Opened]:
        position = 0
        while position < len(self._opened) or self._waiting:
            if position < len(self._opened):
                yield self._opened[position]
                position += 1
                continue
            try:
                self._opened.append(self._open(self._waiting.pop(0)))
            except (CannotSplice, StillframeError):
                continue

    def first(self) -> _Opened | None:
        return next(iter(self), None)


def plan_changes(
    changes: Sequence[RecordChange],
    present: Sequence[ListT],
    earlier: Callable[[], Iterator[Sequence[ListT]]],
    home_of: Callable[[Record, ListT | None], ListT | None],
) -> dict[ListT, ListPlan[ListT]]:
    """Return the plan for each list that changes.

    `earlier` yields the lists of each earlier version. `home_of` is given a new record and the
    list that it was in, and returns the present list for it, or None if it needs no item.
    """
    is_thorough = len(changes) * _SEARCHES_PER_CHANGE > MAX_SEARCHES
    return _Planner(present, earlier, is_thorough=is_thorough).plan(
        with_edges_paired(changes), home_of
    )


def flips_direction(
    lists: Sequence[ListT], plans: Mapping[ListT, ListPlan[ListT]], *, directed: bool
) -> bool:
    """Return whether edges lose the file's usual direction, and no edge is left that has it."""

    def is_usual(record: Record | None) -> bool:
        is_edge = record is not None and record.collection == RELATIONSHIPS
        return bool(record and is_edge and record.value.get("directed", True) == directed)

    own = [plans[home] for home in lists if home in plans]
    rewrites = [rewrite for plan in own for rewrite in plan.rewrites()]
    new_edges = [it.new for it in rewrites if it.new.collection == RELATIONSHIPS]
    olds = [it.present for it in rewrites] + [it for plan in own for it in plan.removed.values()]
    if (
        not new_edges
        or any(map(is_usual, new_edges))
        or not any(it and is_usual(it.record) for it in olds)
    ):
        return False

    for home in lists:
        plan = plans.get(home, ListPlan())
        kept = (it for it in range(len(home)) if it not in plan.changed and it not in plan.removed)
        if any(is_usual(home.record(index)) for index in kept):
            return False
    return True


class _Planner(Generic[ListT]):
    def __init__(
        self,
        present: Sequence[ListT],
        earlier: Callable[[], Iterator[Sequence[ListT]]],
        *,
        is_thorough: bool,
    ) -> None:
        self._is_thorough = is_thorough
        self._present = RecordFinder(present, is_thorough=is_thorough)
        self._earlier_lists = earlier
        self._earlier_finders: list[RecordFinder[ListT]] = []
        self._finder_of: dict[ListT, RecordFinder[ListT]] = {}
        self._taken: set[tuple[ListT, int]] = set()
        # For each list of candidates, by its `id`, how many at its end are known to be taken.
        self._taken_at_end: dict[int, tuple[list[Item[ListT]], int]] = {}
        self._wanted_values: dict[str, set[bytes]] = defaultdict(set)
        self._successors: dict[tuple[ListT, int], Item[ListT]] = {}

    def plan(
        self,
        changes: Sequence[RecordChange],
        home_of: Callable[[Record, ListT | None], ListT | None],
    ) -> dict[ListT, ListPlan[ListT]]:
        for wanted in (change.new for change in changes if change.new):
            self._wanted_values[identity_of(wanted)[1]].add(encode(wanted.value))

        plans: dict[ListT, ListPlan[ListT]] = defaultdict(ListPlan)
        for old, new in changes:
            if old:
                item = self._present_item(old, new)
                if not new:
                    plans[item.home].removed[item.index] = item
                    continue

                earlier = self._earlier_item(new, item)
                plans[item.home].changed[item.index] = Rewrite(new, item, earlier)
                if earlier:
                    self._successors[earlier.place] = item

        returning: dict[tuple[ListT, ListT], list[tuple[Item[ListT], Record]]] = defaultdict(list)
        others: list[tuple[ListT, Record]] = []
        for new in (new for old, new in changes if new and not old):
            earlier = self._earlier_item(new, None)
            home = home_of(new, earlier.home if earlier else None)
            if home is not None and earlier:
                returning[home, earlier.home].append((earlier, new))
            elif home is not None:
                others.append((home, new))

        for (home, _), pairs in returning.items():
            self._put_back(pairs, home, plans[home])

        ends: dict[tuple[ListT, str], int] = {}
        for home, new in sorted(others, key=lambda pair: pair[1].collection != ENTITIES):
            if (home, new.collection) not in ends:
                ends[home, new.collection] = _end_of_kind(home, new)
            gap = ends[home, new.collection]
            plans[home].inserted.setdefault(gap, []).append(Rewrite(new, None, None))
        return dict(plans)

    def _earlier(self) -> Iterator[RecordFinder[ListT]]:
        for position, lists in enumerate(self._earlier_lists()):
            if position == len(self._earlier_finders):
                finder = RecordFinder(lists, is_thorough=self._is_thorough)
                self._earlier_finders.append(finder)
                self._finder_of |= dict.fromkeys(lists, finder)
            yield self._earlier_finders[position]

    def _present_item(self, old: Record, new: Record | None) -> Item[ListT]:
        """Return the item that holds `old`, and that no other change has taken."""
        if not (items := self._equal(old, self._present)):
            self._present.become_thorough()
            items = self._equal(old, self._present)

        if not items:
            raise CannotSplice(f"the text of {old.key!r:.200} was not found")
        if len({encode(item.record.local_id) for item in items}) > 1:
            raise CannotSplice(f"several records could be {old.key!r:.200}")

        if len(items) > 1 and (finder := next(self._earlier(), None)):
            # The copy to change stands where `new` stood, and not where a copy of `old` did.
            return self._take(
                _best_placed(items, like=_copies(finder, new), unlike=_copies(finder, old))
            )
        return self._take(items[0])

    def _earlier_item(self, new: Record, present: Item[ListT] | None) -> Item[ListT] | None:
        """Return the item that held `new`, or the one most like it, in the likeliest version."""
        for finder in self._earlier():
            if not finder.namesakes(new).items and not all(map(_is_plain_id, ids_of(new))):
                finder.become_thorough()

            items = self._equal(new, finder)
            if len(items) > 1:
                others = [it for it in _copies(self._present, new) if it is not present]
                return self._take(
                    _best_placed(items, like=[present] if present else [], unlike=others)
                )
            if items := items or self._changed_since(new, finder, self._present):
                return self._take(items[0])
        return None

    def _equal(self, record: Record, finder: RecordFinder[ListT]) -> list[Item[ListT]]:
        """Return the free items with the record's value. Those with its local id, if any have."""
        namesakes = finder.namesakes(record)
        with_id = self._free(namesakes.like(record, value=True, local_id=True))
        return with_id or self._free(namesakes.like(record, value=True, local_id=False))

    def _changed_since(
        self, record: Record, here: RecordFinder[ListT], there: RecordFinder[ListT]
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

    def _put_back(
        self, pairs: list[tuple[Item[ListT], Record]], home: ListT, plan: ListPlan[ListT]
    ) -> None:
        """Insert records that all come from one earlier list."""
        gap, neighbours, previous = 0, None, -1
        for earlier, new in sorted(pairs, key=lambda pair: pair[0].index):
            missing: list[Record | None] = []
            for index in range(earlier.index - 1, previous, -1):
                if found := self._now_and_then(earlier.home, index, home):
                    gap, neighbours = found[0].index + 1, found
                    break
                missing.append(earlier.home.record(index))
            neighbours = neighbours or self._now_and_then(earlier.home, earlier.index + 1, home)

            # What seems to be gone may only have another key now, or may never have been a record.
            for record in reversed(missing):
                if gap < len(home) and self._stands_for(home.record(gap), record, earlier.home):
                    gap += 1

            plan.inserted.setdefault(gap, []).append(Rewrite(new, None, earlier, neighbours))
            previous = earlier.index

    def _now_and_then(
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
            return _best_placed(items[:_MAX_COMPARED], like=[earlier], unlike=[])

        return next(iter(self._changed_since(record, self._present, finder)), None)

    def _stands_for(self, now: Record | None, then: Record | None, earlier: ListT) -> bool:
        if now is None or then is None:
            return now is then
        is_alike = now.collection == then.collection and _similarity(now, then) >= 1 / 2
        return is_alike and not self._finder_of[earlier].namesakes(now).items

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


def _copies(finder: RecordFinder[ListT], record: Record | None) -> list[Item[ListT]]:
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


def _end_of_kind(home: ListT, record: Record) -> int:
    """Return the gap after the nodes for a node, and the last gap for anything else."""
    if record.collection != ENTITIES:
        return len(home)

    def is_edge(index: int) -> bool:
        found = home.record(index)
        return found is not None and found.collection == RELATIONSHIPS

    return bisect_left(range(len(home)), True, key=is_edge)
