"""How unlikely it is that two entities share a value, a name or a neighbour by chance.

Weights are in points, of which a match needs one. Counts come from every entity that went or came,
and from those that stayed: all of them in a small graph, and a sample in a large one.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

from stillframe._merge.renames.names import Name
from stillframe._merge.renames.profiles import IN, OUT, Link, Profile, profile_of
from stillframe._merge.renames.turnover import BLANK_PREFIX, NEW, OLD, Turnover
from stillframe._records.record import ENTITIES

STRONG, FAIR, WEAK = 1.3, 0.6, 0.2
_RARE_LINK, _HUB_LINK = 0.4, 0.15

# A value that more of those which went, or came, have than this is no evidence.
_MAX_SHARING = 4
_MAX_SAMPLED = 1000
_SAMPLED_RUNS = 5
# A field identifies its entities if this many have it, and at most this share of values repeat.
_MIN_HOLDERS = 12
_MAX_REPEATED_SHARE = 0.005
_MIN_CODE_CHARACTERS = 6
_MIN_CODE_NUMBER = 10 ** (_MIN_CODE_CHARACTERS - 1)
MIN_SENTENCE_CHARACTERS = 20
_MIN_LONG_CHARACTERS = 40
_HUB_LINKS = 8
_MAX_NEIGHBOURS_READ = 2000

_is_date = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}").fullmatch
_is_number = re.compile(r"[-+]?[\d.]+").fullmatch
_looks_like_code = re.compile(r"[\d@]").search
_find_words = re.compile(r"\w+").findall


class Rarity:
    """Weighs what two entities share, by how many others have it too.

    `sides` has all that went and came, and `unmatched` those that have no partner so far.
    """

    def __init__(
        self,
        turnover: Turnover,
        sides: Sequence[Sequence[Profile]],
        unmatched: Sequence[Container[str]],
    ) -> None:
        self.unmatched = unmatched
        self.turnover = turnover
        self._sides = sides
        self.holders = [Counter(chain.from_iterable(it.values for it in side)) for side in sides]
        self.common_values = {
            value for side in self.holders for value, count in side.items() if count > _MAX_SHARING
        }
        self._hubs: dict[Link, bool] = {}

    def of_value(self, value: Hashable, field: str) -> float:
        """Return the weight of a value if no other entity that went or came had it too."""
        if value in self._staying_values:
            return 0
        if type(value) is bytes:
            return STRONG

        text = str(value[1]) if type(value) is tuple else str(value)
        if len(text) >= _MIN_LONG_CHARACTERS:
            return STRONG
        if (type(value) is tuple and type(value[1]) is bytes) or _is_date(text):
            return WEAK

        holders, repeats = self._fields.get(field, (0, False))
        is_long = len(text.strip("-0.")) >= _MIN_CODE_CHARACTERS
        if type(value) is tuple or _is_number(text):
            return WEAK if not is_long else FAIR if repeats or "." in text else STRONG
        if len(text) >= MIN_SENTENCE_CHARACTERS and not (repeats and self._is_crowded):
            return STRONG
        if repeats:
            return FAIR if is_long else WEAK
        is_code = is_long and _looks_like_code(text)
        return STRONG if is_code or (holders >= _MIN_HOLDERS and len(text) > 2) else FAIR

    def identifies(self, field: str) -> bool:
        """Return whether no two entities are seen to have the same value in a field."""
        return not self._fields.get(field, (0, True))[1]

    def is_own_name(self, name: Name) -> bool:
        """Return whether a name is nobody else's, in a graph where namesakes are unusual."""
        counts, repeats = self._names
        return counts[name] <= 1 and not (repeats and self._is_crowded)

    def of_links(self, links: set[Link], *, looks_up: bool) -> float:
        """Return the weight of shared links. Unless it `looks_up` neighbours, it may be high."""
        is_hub = self._is_hub if looks_up else self._is_known_hub
        # Several links to one neighbour, such as a route there and back, tend to come together.
        neighbours = {neighbour for _, neighbour in links}
        rare = {link[1] for link in links if not is_hub(link)}
        return _RARE_LINK * len(rare) + _HUB_LINK * (len(neighbours) - len(rare))

    def text_likeness(self, one: str, other: str) -> float:
        """Return the share of words that two texts have in common. A usual word counts little."""
        counts, texts = self._words
        ours, theirs = (set(_find_words(it.casefold())) for it in (one, other))
        weights = {it: math.log((texts + 2) / (counts.get(it, 0) + 1)) for it in ours | theirs}
        return math.fsum(weights[it] for it in ours & theirs) / (math.fsum(weights.values()) or 1)

    @property
    def _is_crowded(self) -> bool:
        """Whether so many went and came that a rare coincidence is to be expected."""
        return len(self._sides[OLD]) * len(self._sides[NEW]) > 10 * _MAX_SAMPLED

    @cached_property
    def _staying(self) -> list[Profile]:
        """The entities that stayed, as they were. Those near a removed key are most like it."""
        turnover, state = self.turnover, self.turnover.states[OLD]
        starts, size = [""], _MAX_SAMPLED
        if state.counts[ENTITIES] > _MAX_SAMPLED:
            keys = [it.key for it in self._sides[OLD]]
            starts += keys[:: len(keys) // _SAMPLED_RUNS + 1]
            size //= _SAMPLED_RUNS

        own = {it.key for it in self._sides[OLD]}
        runs = (islice(state.items(ENTITIES, start=it), size) for it in starts)
        return [
            profile_of(key, value, is_rdf=turnover.is_rdf)
            for key, value in dict(chain.from_iterable(runs)).items()
            if key not in own and not key.startswith(BLANK_PREFIX)
        ]

    @cached_property
    def _staying_values(self) -> Counter[Hashable]:
        return Counter(chain.from_iterable(it.values for it in self._staying))

    @cached_property
    def _fields(self) -> dict[str, tuple[int, bool]]:
        """For each field, the number of its values on one side, and whether they repeat."""
        found: dict[str, tuple[int, bool]] = {}
        for side in self._sides:
            values: defaultdict[str, list[Hashable]] = defaultdict(list)
            for profile in chain(self._staying, side):
                for value, field in profile.values.items():
                    values[field].append(value)
            for field, held in values.items():
                count, repeats = found.get(field, (0, False))
                found[field] = max(count, len(held)), repeats or _repeat(held)
        return found

    @cached_property
    def _names(self) -> tuple[Counter[Name], bool]:
        staying = [name for it in self._staying for name in it.names]
        old, new = ([*staying, *(name for it in side for name in it.names)] for side in self._sides)
        return Counter(old) | Counter(new), _repeat(old) or _repeat(new)

    @cached_property
    def _words(self) -> tuple[Counter[str], int]:
        profiles = chain(self._staying, *(side[:_MAX_SAMPLED] for side in self._sides))
        texts = [it for profile in profiles for it in sentences_of(profile)]
        words = (set(_find_words(it.casefold())) for it in texts)
        return Counter(chain.from_iterable(words)), len(texts)

    @cached_property
    def _link_holders(self) -> Counter[Link]:
        """The number of entities that have each link.

        A renamed entity has its links on both sides, and counts once.
        """
        old, new = (chain(self._staying, side) for side in self._sides)
        holders = Counter(chain.from_iterable(it.links for it in old))
        holders |= Counter(chain.from_iterable(it.links for it in new))
        return holders

    def _is_known_hub(self, link: Link) -> bool:
        return self._link_holders[link] > _HUB_LINKS

    def _is_hub(self, link: Link) -> bool:
        if self._is_known_hub(link):
            return True
        # In a search that needs more than this, the changed links are sample enough.
        if link not in self._hubs and len(self._hubs) < _MAX_NEIGHBOURS_READ:
            self._hubs[link] = any(islice(self._others_with(link), _HUB_LINKS, None))
        return self._hubs.get(link, False)

    def _others_with(self, link: Link) -> Iterator[object]:
        (kind, neighbour), state = link, self.turnover.states[NEW]
        if kind[0] != OUT:
            yield from state.outgoing(neighbour)
        if kind[0] != IN:
            yield from state.incoming(neighbour)


def is_small_number(value: Hashable) -> bool:
    """Return whether a value is a whole number that is too short to be a code."""
    return type(value) is tuple and type(value[1]) is int and abs(value[1]) < _MIN_CODE_NUMBER


def sentences_of(profile: Profile) -> list[str]:
    """Return the values that are prose, and may be reworded."""
    texts = (it for it in profile.values if type(it) is str)
    return [it for it in texts if len(it) >= MIN_SENTENCE_CHARACTERS and " " in it]


def _repeat(values: Sequence[Hashable]) -> bool:
    return len(values) - len(set(values)) > _MAX_REPEATED_SHARE * len(values)
