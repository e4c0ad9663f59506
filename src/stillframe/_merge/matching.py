"""Which of some look-alike records is which, before and after a change.

They are matched by equal content, then by the tool's own id, then by clear similarity. Whatever
is left on both sides is unclear: it gets a likely partner, and a mark that this is a guess.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

# Up to this many pairs, each old record is compared with each new one.
_MAX_COMPARED_PAIRS = 40_000


class Matchable(Protocol):
    @property
    def content(self) -> Hashable: ...

    @property
    def tool_id(self) -> Hashable | None: ...

    @property
    def features(self) -> Mapping[Hashable, Hashable]:
        """The value of each field that may tell this record from the others."""


class IdEvidence(Protocol):
    """What the rest of two states says about the tool's ids."""

    @property
    def are_renumbered(self) -> bool:
        """Whether an id has passed from one record to another."""

    @property
    def are_lasting(self) -> bool:
        """Whether records keep their ids, so that another id means another record."""

    def has_changed_group(self, id: Hashable) -> bool:
        """Return whether an id is in both states, and under another key in each."""


@dataclass
class Matching:
    """Which old record is which new one.

    Positions in the old and the new list. `partners` leads from old to new.

    `by_id` holds the old records that an id vouches for. The partners of unclear ones are guesses.
    """

    partners: dict[int, int] = field(default_factory=dict)
    by_id: set[int] = field(default_factory=set)
    unclear_old: set[int] = field(default_factory=set)
    unclear_new: set[int] = field(default_factory=set)


def match(
    old: Sequence[Matchable],
    new: Sequence[Matchable],
    ids: IdEvidence | None = None,
    *,
    is_strict: bool = False,
) -> Matching:
    """Match two lists. If `is_strict`, records are alike only if half of their fields agree."""
    return _Matcher(old, new, is_strict).run(ids)


class _Matcher:
    def __init__(self, old: Sequence[Matchable], new: Sequence[Matchable], is_strict: bool) -> None:
        self._old, self._new = old, new
        self._is_strict = is_strict
        self._matching = Matching()
        # Maps serve as sets that keep their order.
        self._left_old = dict.fromkeys(range(len(old)))
        self._left_new = dict.fromkeys(range(len(new)))

    def run(self, ids: IdEvidence | None) -> Matching:
        old, new, matching = self._old, self._new, self._matching
        namesakes = _same_ids(old, new) if ids else {}
        unchanged = {a: b for a, b in namesakes.items() if old[a].content == new[b].content}
        self._pair(unchanged)
        shifted = self._equal_pairs()
        self._pair(shifted)

        has_ids = any(it.tool_id is not None for it in old)
        if ids and has_ids and not ids.are_renumbered:
            is_contradicted = not namesakes.keys().isdisjoint(shifted)
            is_contradicted |= not set(namesakes.values()).isdisjoint(shifted.values())
            if not is_contradicted:
                matching.by_id.update(unchanged)
                self._pair_by_id(namesakes)
                if not shifted and self._all_left_have_ids() and ids.are_lasting:
                    self._pair_renumbered(ids)
                    return matching
            elif self._left_old and self._left_new:
                # Either the ids were renumbered, or one record was given what another had.
                matching.unclear_old.update(shifted, self._left_old)
                matching.unclear_new.update(shifted.values(), self._left_new)

        while similar := self._similar_pairs():
            self._pair(similar)
        if self._left_old and self._left_new:
            matching.unclear_old.update(self._left_old)
            matching.unclear_new.update(self._left_new)
            self._pair(dict(zip(self._left_old, self._left_new, strict=False)))
        return matching

    def _pair(self, pairs: Mapping[int, int]) -> None:
        self._matching.partners.update(pairs)
        for old, new in pairs.items():
            del self._left_old[old], self._left_new[new]

    def _equal_pairs(self) -> dict[int, int]:
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for index in reversed(self._left_new):
            waiting[self._new[index].content].append(index)

        equals = ((index, waiting.get(self._old[index].content)) for index in self._left_old)
        return {index: found.pop() for index, found in equals if found}

    def _pair_by_id(self, namesakes: Mapping[int, int]) -> None:
        """Where similarity clearly says otherwise, the ids may have been renumbered after all."""
        pairs = {old: new for old, new in namesakes.items() if old in self._left_old}
        owners = {new: old for old, new in pairs.items()}
        similar = self._similar_pairs() if pairs and self._are_few_left() else {}

        matching = self._matching
        for old, new in similar.items():
            if pairs.get(old, new) != new or owners.get(new, old) != old:
                matching.unclear_old.update((old, owners.get(new, old)))
                matching.unclear_new.update((new, pairs.get(old, new)))
        matching.by_id.update(pairs.keys() - matching.unclear_old)
        self._pair(pairs)

    def _pair_renumbered(self, ids: IdEvidence) -> None:
        """Other ids mean other records, but alike ones may be the only two that were renumbered.

        That is certain if a third record has one of their ids.
        """
        similar = self._similar_pairs()
        self._pair(similar)
        for old, new in similar.items():
            if not any(
                ids.has_changed_group(it.tool_id) for it in (self._old[old], self._new[new])
            ):
                self._matching.unclear_old.add(old)
                self._matching.unclear_new.add(new)

    def _all_left_have_ids(self) -> bool:
        sides = ((self._old, self._left_old), (self._new, self._left_new))
        ids = [records[index].tool_id for records, left in sides for index in left]
        return None not in ids and len(set(ids)) == len(ids)

    def _are_few_left(self) -> bool:
        return len(self._left_old) * len(self._left_new) <= _MAX_COMPARED_PAIRS

    def _similar_pairs(self) -> dict[int, int]:
        if not (self._left_old and self._left_new):
            return {}
        pairs = self._nearest_pairs() if self._are_few_left() else self._pairs_by_unique_values()
        return {
            old: new
            for old, new in pairs
            if are_alike(self._old[old], self._new[new], is_strict=self._is_strict)
        }

    def _nearest_pairs(self) -> Iterable[tuple[int, int]]:
        """Return the pairs in which each is nearer to the other than to any third record."""
        olds, news = list(self._left_old), list(self._left_new)
        rows = [[compared(self._old[old], self._new[new])[1] for new in news] for old in olds]
        nearest_rows = [_only_least(column) for column in zip(*rows, strict=True)]
        for place, row in enumerate(rows):
            column = _only_least(row)
            if column is not None and nearest_rows[column] == place:
                yield olds[place], news[column]

    def _pairs_by_unique_values(self) -> Iterable[tuple[int, int]]:
        """Return the pairs that share a value which no others have, and none with any other."""
        in_old = _unique_features(self._old, self._left_old)
        in_new = _unique_features(self._new, self._left_new)
        links = {(in_old[it], in_new[it]) for it in in_old.keys() & in_new.keys()}
        olds, news = Counter(old for old, _ in links), Counter(new for _, new in links)
        pairs = sorted((old, new) for old, new in links if olds[old] == news[new] == 1)

        # Rounds that each settle only a few would take quadratic time.
        return pairs if 2 * len(pairs) >= min(len(self._left_old), len(self._left_new)) else []


def are_alike(old: Matchable, new: Matchable, *, is_strict: bool = False) -> bool:
    """Return whether one record could well be the other, edited."""
    shared, differing = compared(old, new)
    return differing <= 1 or shared >= (differing if is_strict else 1)


def compared(old: Matchable, new: Matchable) -> tuple[int, int]:
    """Return the numbers of fields in which two records agree, and in which they differ."""
    before, after = old.features, new.features
    shared = len(before.items() & after.items())
    return shared, len(before.keys() | after.keys()) - shared


def _same_ids(old: Sequence[Matchable], new: Sequence[Matchable]) -> dict[int, int]:
    in_old = _unique((it.tool_id, index) for index, it in enumerate(old))
    in_new = _unique((it.tool_id, index) for index, it in enumerate(new))
    return {index: in_new[id] for id, index in in_old.items() if id is not None and id in in_new}


def _unique_features(records: Sequence[Matchable], places: Iterable[int]) -> dict[Hashable, int]:
    return _unique((it, index) for index in places for it in records[index].features.items())


def _unique(marks: Iterable[tuple[Hashable, int]]) -> dict[Hashable, int]:
    """Return the position of each mark that occurs only once."""
    places: dict[Hashable, int | None] = {}
    for mark, index in marks:
        places[mark] = None if mark in places else index
    return {mark: index for mark, index in places.items() if index is not None}


def _only_least(distances: Sequence[int]) -> int | None:
    least = min(distances)
    return distances.index(least) if distances.count(least) == 1 else None
