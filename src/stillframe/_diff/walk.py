"""The one differ behind records and frames. A `ValueSplitter` takes their values apart."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, Final, Literal, Protocol

from stillframe._diff.align import align

ChangeKind = Literal["added", "removed", "modified"]


class _Absence(Enum):
    ABSENT = "absent"

    def __repr__(self) -> str:
        return self.name


ABSENT: Final[Any] = _Absence.ABSENT

# A step (a name or a position), then the old and the new value there, either of them ABSENT.
Part = tuple[Any, Any, Any]

# A part and the place that holds it. Places are linked so that deep nesting costs no copying.
Place = tuple[Part, "Place | None"]


class ValueSplitter(Protocol):
    """Tells the differ how to take a pair of values apart."""

    def split(self, old: Any, new: Any, /) -> Sequence[Part] | None:
        """Return the parts that may differ. There are none if the values are the same.

        None says that the values differ as wholes.
        """


def differences(
    root: Part, splitter: ValueSplitter, *, nearest_first: bool = False
) -> Iterator[Place]:
    """Yield the deepest places that differ, in reading order unless `nearest_first`."""
    pending: deque[Place] = deque([(root, None)])
    split = splitter.split

    while pending:
        place = pending.popleft()
        _, old, new = place[0]
        parts = None if old is ABSENT or new is ABSENT else split(old, new)

        if parts is None:
            yield place
        elif nearest_first:
            pending.extend([(part, place) for part in parts])
        else:
            pending.extendleft([(part, place) for part in reversed(parts)])


def trail(place: Place | None) -> list[Part]:
    """Return the parts that lead from the root, inclusive, to a place."""
    parts = []
    while place is not None:
        part, place = place
        parts.append(part)
    return parts[::-1]


def change_of(old: Any, new: Any) -> ChangeKind:
    """Return whether a value was added, removed or modified."""
    if old is ABSENT:
        return "added"
    return "removed" if new is ABSENT else "modified"


def pair_fields(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> list[Part]:
    """Pair values by name: the old names in their order, then the added ones."""
    parts = [(name, value, new.get(name, ABSENT)) for name, value in old.items()]
    if old.keys() != new.keys():
        parts += [(name, ABSENT, value) for name, value in new.items() if name not in old]
    return parts


def pair_items(
    old: Sequence[Any],
    new: Sequence[Any],
    token: Callable[[Any], Hashable],
    likeness: Callable[[Any, Any], int],
) -> list[Part]:
    """Pair items by content. A step is the new position, or the old one of a removed item.

    Tokens only guide the matching, so unequal items may share one.
    """
    pairs = align(
        [token(item) for item in old],
        [token(item) for item in new],
        lambda old_index, new_index: likeness(old[old_index], new[new_index]),
    )
    return [
        (
            old_index if new_index is None else new_index,
            ABSENT if old_index is None else old[old_index],
            ABSENT if new_index is None else new[new_index],
        )
        for old_index, new_index in pairs
    ]
