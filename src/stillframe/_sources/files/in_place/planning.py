"""Which items of a file change, which go, and where new ones are put.

A record that returns goes after the nearest item that stood before it in the earlier version and
is still there. Any other new record goes after the records of its kind.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Generic

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._sources.files.in_place.edge_pairs import with_edges_paired
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.matching import ItemMatcher
from stillframe._sources.files.in_place.record_lists import ListT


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

    def insertions(self) -> Iterator[Rewrite[ListT]]:
        return chain.from_iterable(self.inserted.values())

    def rewrites(self) -> Iterator[Rewrite[ListT]]:
        return chain(self.changed.values(), self.insertions())

    def untouched(self, home: ListT) -> Iterator[int]:
        """Yield the indexes of the items that neither change nor go."""
        return (it for it in range(len(home)) if it not in self.changed and it not in self.removed)


def plan_changes(
    changes: Sequence[RecordChange],
    present: Sequence[ListT],
    versions: Iterable[Sequence[ListT]],
    home_of: Callable[[Record, ListT | None], ListT | None] | None = None,
    former_ids: Mapping[str, Any] | None = None,
) -> dict[ListT, ListPlan[ListT]]:
    """Return the plan for each list that changes.

    `versions` yields the lists of each earlier version. `home_of` is given a new record and the
    list that it was in, and returns the present list for it, or None if it needs no item.
    By default, that is `same_list_or_last`.
    """
    changes = with_edges_paired(changes)
    matcher = ItemMatcher(present, versions, changes, former_ids or {})
    plans: dict[ListT, ListPlan[ListT]] = defaultdict(ListPlan)
    for old, new in changes:
        if old:
            item = matcher.present_item(old, new)
            if not new:
                plans[item.home].removed[item.index] = item
                continue

            earlier = matcher.earlier_item(new, item)
            plans[item.home].changed[item.index] = Rewrite(new, item, earlier)

    returning: dict[tuple[ListT, ListT], list[tuple[Item[ListT], Record]]] = defaultdict(list)
    others: list[tuple[ListT, Record]] = []
    for new in (new for old, new in changes if new and not old):
        earlier = matcher.earlier_item(new, None)
        was_in = earlier.home if earlier else None
        home = home_of(new, was_in) if home_of else same_list_or_last(present, was_in)
        if home is not None and earlier:
            returning[home, earlier.home].append((earlier, new))
        elif home is not None:
            others.append((home, new))

    for (home, _), pairs in returning.items():
        _put_back(matcher, pairs, home, plans[home])

    ends: dict[tuple[ListT, str], int] = {}
    for home, new in sorted(others, key=lambda pair: pair[1].collection != ENTITIES):
        if (home, new.collection) not in ends:
            ends[home, new.collection] = _end_of_kind(home, new)
        gap = ends[home, new.collection]
        plans[home].inserted.setdefault(gap, []).append(Rewrite(new, None, None))
    return dict(plans)


def same_list_or_last(lists: Sequence[ListT], earlier: ListT | None) -> ListT:
    """Return the list that has the name of an earlier one, or else the last list."""
    return next((it for it in lists if earlier and it.name == earlier.name), lists[-1])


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
        kept = plans.get(home, ListPlan()).untouched(home)
        if any(is_usual(home.record(index)) for index in kept):
            return False
    return True


def _put_back(
    matcher: ItemMatcher[ListT],
    pairs: list[tuple[Item[ListT], Record]],
    home: ListT,
    plan: ListPlan[ListT],
) -> None:
    """Insert records that all come from one earlier list."""
    gap, neighbours, previous = 0, None, -1
    for earlier, new in sorted(pairs, key=lambda pair: pair[0].index):
        missing: list[Record | None] = []
        for index in range(earlier.index - 1, previous, -1):
            if found := matcher.now_and_then(earlier.home, index, home):
                gap, neighbours = found[0].index + 1, found
                break
            missing.append(earlier.home.record(index))
        neighbours = neighbours or matcher.now_and_then(earlier.home, earlier.index + 1, home)

        # What seems to be gone may only have another key now, or may never have been a record.
        for record in reversed(missing):
            if gap < len(home) and matcher.stands_for(home.record(gap), record, earlier.home):
                gap += 1

        # The first edge goes after the nodes that were added since, as it was after the others.
        if (
            new.collection == RELATIONSHIPS
            and neighbours
            and neighbours[0].record.collection == ENTITIES
        ):
            while gap < len(home) and matcher.is_later_entity(home.record(gap), earlier.home):
                gap += 1

        plan.inserted.setdefault(gap, []).append(Rewrite(new, None, earlier, neighbours))
        previous = earlier.index


def _end_of_kind(home: ListT, record: Record) -> int:
    """Return the gap after the nodes for a node, and the last gap for anything else."""
    if record.collection != ENTITIES:
        return len(home)

    def is_edge(index: int) -> bool:
        found = home.record(index)
        return found is not None and found.collection == RELATIONSHIPS

    return bisect_left(range(len(home)), True, key=is_edge)
