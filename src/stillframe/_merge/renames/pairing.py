"""Finding the best partner of each entity, without comparing every one with every other.

In each pass, an entity is compared only with the few that share the most search terms with it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

from stillframe._merge.renames.evidence import ENOUGH, Evidence, weigh
from stillframe._merge.renames.names import search_terms
from stillframe._merge.renames.profiles import Profile
from stillframe._merge.renames.rarity import Rarity, is_small_number

# What more entities than this share leads to none of them. A small search can afford more.
_MAX_SHARERS = 12
_MAX_SHARERS_IF_FEW, _FEW = 100, 500
_MAX_CANDIDATES = 4
_MIN_TELLING_LINKS = 3
# The best partner must lead the next by this many points.
_MARGIN = 0.2
MAX_COMPARISONS = 250_000

Terms = Callable[[Profile], Iterable[Hashable]]


class Pair(NamedTuple):
    one: Profile
    other: Profile
    evidence: Evidence


def exact_terms(profile: Profile) -> Iterable[Hashable]:
    return chain(profile.values, profile.names)


def _values_and_links(profile: Profile) -> Iterable[Hashable]:
    return chain(profile.values, profile.links)


def all_terms(profile: Profile) -> Iterable[Hashable]:
    name_terms = dict.fromkeys(chain.from_iterable(map(search_terms, profile.names)))
    # Each neighbour may be shared with many, where all of them together are not.
    whole_set = [hash(frozenset(profile.links))] if len(profile.links) >= _MIN_TELLING_LINKS else []
    return chain(profile.values, profile.links, profile.names, name_terms, whole_set)


class Pairing:
    """Compares likely pairs, up to a limit.

    `unsearched` has the keys of the entities that came after the limit, and `crowded` of those
    that share several links, but each with too many others.
    """

    def __init__(self, rarity: Rarity) -> None:
        self._rarity = rarity
        self._comparisons = 0
        self.unsearched: set[str] = set()
        self.crowded: set[str] = set()

    def mutual_best(
        self, olds: Sequence[Profile], news: Sequence[Profile], terms: Terms, needed: float = ENOUGH
    ) -> list[Pair]:
        """Return the pairs in which each is clearly the other's best."""
        rows = list(self._compared(olds, news, terms, None))
        columns: defaultdict[str, list[Pair]] = defaultdict(list)
        for pair in chain.from_iterable(rows):
            columns[pair.other.key].append(pair)

        best = (_clear_best(row, needed) for row in rows)
        return [it for it in best if it and _clear_best(columns[it.other.key], needed) is it]

    def has_likeness(self, olds: Sequence[Profile], news: Sequence[Profile]) -> bool:
        """Return whether any pair comes near to a match."""
        return any(self._compared(olds, news, all_terms, None))

    def wholes(self, parts: Sequence[Profile], wholes: Sequence[Profile], side: int) -> list[Pair]:
        """Return each of the parts, which are on `side`, with the whole that clearly holds it."""
        rows = self._compared(parts, wholes, _values_and_links, side)
        return list(filter(None, (_clear_best(row, ENOUGH) for row in rows)))

    def _compared(
        self, ones: Sequence[Profile], others: Sequence[Profile], terms: Terms, side: int | None
    ) -> Iterator[list[Pair]]:
        if not (ones and others):
            return
        if self._comparisons >= MAX_COMPARISONS:
            self.unsearched.update(it.key for it in ones)
            return

        is_few = len(ones) <= _FEW
        wanted = {term for one in ones for term in terms(one)} if is_few else None
        index: defaultdict[Hashable, list[Profile]] = defaultdict(list)
        for other in others:
            for term in terms(other) if wanted is None else wanted.intersection(terms(other)):
                index[term].append(other)
        for value in self._rarity.common_values:
            index.pop(value, None)

        most = _MAX_SHARERS_IF_FEW if is_few else _MAX_SHARERS
        for one in ones:
            if self._comparisons >= MAX_COMPARISONS:
                self.unsearched.add(one.key)
                continue
            if index.keys().isdisjoint(own := list(terms(one))):
                continue
            found = [it for it in map(index.get, own) if it and len(it) <= most]
            if not found and sum(map(index.__contains__, one.links)) >= _MIN_TELLING_LINKS:
                self.crowded.add(one.key)
            if found and not is_few:
                telling = chain(filterfalse(is_small_number, one.values), one.names)
                found = _more_than_one_hint(found, [index.get(it, []) for it in telling], most)
            candidates = _likeliest(found) if found else []
            self._comparisons += len(candidates)
            if row := [Pair(one, it, weigh(one, it, self._rarity, side)) for it in candidates]:
                yield [it for it in row if it.evidence.points > ENOUGH - _MARGIN]


def _more_than_one_hint(
    sharers: list[list[Profile]], by_value: list[list[Profile]], most: int
) -> list[list[Profile]]:
    """Leave out those that share just one word, neighbour or small number: mere chance."""
    hints = [
        *chain.from_iterable(sharers),
        *(it for own in by_value if len(own) <= most for it in own),
    ]
    if len(set(hints)) == len(hints):
        return []
    counts = Counter(hints)
    return [kept for own in sharers if (kept := [it for it in own if counts[it] > 1])]


def _likeliest(sharers: list[list[Profile]]) -> list[Profile]:
    """Return those that share the most, and the rarest, terms. Ties are broken by key."""
    votes: defaultdict[Profile, int] = defaultdict(int)
    for profiles in sharers:
        for profile in profiles:
            votes[profile] += _MAX_SHARERS_IF_FEW // len(profiles)
    if len(votes) < 2:
        return list(votes)

    least = max(votes.values()) / 3
    ranked = sorted((it for it in votes if votes[it] >= least), key=lambda it: (-votes[it], it.key))
    return ranked[:_MAX_CANDIDATES]


def _clear_best(pairs: list[Pair], needed: float) -> Pair | None:
    ranked = sorted(pairs, key=lambda it: -it.evidence.points)
    if not ranked or (points := ranked[0].evidence.points) < needed:
        return None
    return None if ranked[1:] and points - ranked[1].evidence.points < _MARGIN else ranked[0]
