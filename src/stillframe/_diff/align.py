"""Which item of a new list is which item of the old one."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

Pair = tuple[int | None, int | None]
Likeness = Callable[[int, int], int]
_Run = tuple[int, int, int]  # Old start, new start and length of a stretch of equal items.

# An exact alignment needs a bit for every pair of items. Past this, unique items anchor it.
_MAX_EXACT_PAIRS = 10_000**2
# Items that differ are matched by likeness up to this many candidates, and by position past it.
_MAX_LIKENESS_PAIRS = 400


def align(old: Sequence[Hashable], new: Sequence[Hashable], likeness: Likeness) -> list[Pair]:
    """Pair every position of both lists once, in order; None stands for a missing partner.

    The lists hold a token for each item. `likeness` scores two positions whose tokens differ.
    Time is close to linear: a very long, repetitive stretch is paired by position.
    """
    pairs: list[Pair] = []
    old_at = new_at = edits = 0
    for old_start, new_start, length in _equal_runs(old, new):
        gap = _pair_gap(range(old_at, old_start), range(new_at, new_start), likeness)
        edits += len(gap)
        pairs += gap

        old_at, new_at = old_start + length, new_start + length
        pairs += zip(range(old_start, old_at), range(new_start, new_at), strict=True)

    # Items that were overwritten in place can look like a longer series of moves.
    if len(old) == len(new) and sum(a != b for a, b in zip(old, new, strict=True)) < edits:
        return [(index, index) for index in range(len(old))]
    return pairs


def _equal_runs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[_Run]:
    """Yield the runs of equal tokens. The last ends where both lists do, and may be empty."""
    shorter = min(len(old), len(new))
    head = tail = 0
    while head < shorter and old[head] == new[head]:
        head += 1
    while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
        tail += 1

    old_end, new_end = len(old) - tail, len(new) - tail
    yield 0, 0, head
    for old_start, new_start, length in _inner_runs(old[head:old_end], new[head:new_end]):
        yield head + old_start, head + new_start, length
    yield old_end, new_end, tail


def _inner_runs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[_Run]:
    anchors = _anchors(old, new) if len(old) * len(new) > _MAX_EXACT_PAIRS else []

    old_at = new_at = 0
    for old_stop, new_stop in [*anchors, (len(old), len(new))]:
        for old_start, new_start, length in _common(old[old_at:old_stop], new[new_at:new_stop]):
            yield old_at + old_start, new_at + new_start, length

        if old_stop < len(old):
            yield old_stop, new_stop, 1
        old_at, new_at = old_stop + 1, new_stop + 1


def _common(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[_Run]:
    """Return a longest common subsequence, or nothing if finding it would take too long."""
    if len(old) * len(new) > _MAX_EXACT_PAIRS or set(old).isdisjoint(new):
        return []

    from rapidfuzz.distance import LCSseq

    # The library compares hashes, which can collide. Small integers cannot.
    numbers: dict[Hashable, int] = {}
    old_numbers = [numbers.setdefault(token, len(numbers)) for token in old]
    new_numbers = [numbers.setdefault(token, len(numbers)) for token in new]

    blocks = LCSseq.editops(old_numbers, new_numbers).as_matching_blocks()
    return [(block.a, block.b, block.size) for block in blocks if block.size]


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Return the most tokens that occur once in each list and keep their order."""
    old_counts, new_counts = Counter(old), Counter(new)
    unique = {token: index for index, token in enumerate(old) if old_counts[token] == 1}

    pile_tops: list[int] = []
    links: dict[int, tuple[int, int | None]] = {}
    for new_index, token in enumerate(new):
        if token in unique and new_counts[token] == 1:
            old_index = unique[token]
            pile = bisect_left(pile_tops, old_index)
            links[old_index] = (new_index, pile_tops[pile - 1] if pile else None)
            pile_tops[pile : pile + 1] = [old_index]

    anchors = []
    last = pile_tops[-1] if pile_tops else None
    while last is not None:
        new_index, previous = links[last]
        anchors.append((last, new_index))
        last = previous
    return anchors[::-1]


def _pair_gap(old: range, new: range, likeness: Likeness) -> list[Pair]:
    """Give each item of the shorter side a partner, so that edits show inside the items."""
    if len(old) > len(new):
        return [(a, b) for b, a in _pair_gap(new, old, lambda b, a: likeness(a, b))]

    spare = len(new) - len(old)
    if spare and len(old) * len(new) <= _MAX_LIKENESS_PAIRS:
        shifts = _best_shifts(old, new, likeness)
    else:
        shifts = (0,) * len(old)

    partners = {new[rank + shift]: old[rank] for rank, shift in enumerate(shifts)}
    return [(partners.get(index), index) for index in new]


def _best_shifts(short: range, long: range, likeness: Likeness) -> tuple[int, ...]:
    """Return how many spare items of `long` come before the partner of each item of `short`."""
    spare = len(long) - len(short)
    best: list[tuple[int, tuple[int, ...]]] = [(0, ())] * (spare + 1)

    for rank, index in enumerate(short):
        for shift in range(spare + 1):
            score, shifts = best[shift]
            best[shift] = (score + likeness(index, long[rank + shift]), (*shifts, shift))
            if shift and best[shift - 1][0] >= best[shift][0]:
                best[shift] = best[shift - 1]
    return best[spare][1]
