"""Matching the entities that went with those that came, by what they have in common.

They are paired by exact values, then by all evidence, again and again, since each pair makes its
neighbours' links agree. What is left may be a part of another entity, which is a merge or a split.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from stillframe._merge.renames.names import is_serial
from stillframe._merge.renames.namespaces import moved_along
from stillframe._merge.renames.pairing import MAX_COMPARISONS, Pair, Pairing, all_terms, exact_terms
from stillframe._merge.renames.profiles import Link, Profile
from stillframe._merge.renames.rarity import STRONG, Rarity
from stillframe._merge.renames.turnover import NEW, OLD, Turnover
from stillframe._records.record import ENTITIES

Kind = Literal["renamed", "merged", "split"]

_MAX_ROUNDS = 5
# Two graphs are unrelated if less than this share of the smaller one is found in the other.
_MIN_RELATED_SHARE = 0.2
_MIN_NAMESAKE_SHARE = 0.6
_MAX_SAMPLED_EDITS = 50
_MAX_QUOTED_PARTS = 3


class Match(NamedTuple):
    """A rename, a merge or a split.

    An entity that lives on after a merge is only in `new`, and before a split only in `old`.
    """

    kind: Kind
    old: tuple[str, ...]
    new: tuple[str, ...]
    evidence: str


class Search:
    """One search among the entities that went and came.

    `_left` has, for each side, the entities that are in no match yet.
    """

    def __init__(
        self, turnover: Turnover, sides_by_key: list[dict[str, Profile]], known: list[Match]
    ) -> None:
        self._turnover = turnover
        self._profiles = sides_by_key
        # The links of those that stay matter only if the other side has a part to look for.
        self._links = [
            turnover.lone_links(side, own, None if self._profiles[1 - side] else own)
            for side, own in enumerate(self._profiles)
        ]
        for profiles, links in zip(self._profiles, self._links, strict=True):
            for key, profile in profiles.items():
                profile.links = links.pop(key, profile.links)

        sides = [list(it.values()) for it in self._profiles]
        self._left = [dict(it) for it in self._profiles]
        self._pairing = Pairing(Rarity(turnover, sides, self._left))
        self._declared = known
        self._pairs: list[Pair] = []
        self._new_keys: dict[str, str] = {}
        for match in known:
            self._settle(match.old, match.new)

    def run(self) -> list[Match]:
        self._pair(self._pairing.mutual_best(*self._unmatched(), exact_terms, STRONG))
        for _ in range(_MAX_ROUNDS):
            self._pair(list(moved_along(self._pairs, *self._left)))
            found = self._pairing.mutual_best(*self._unmatched(), all_terms)
            self._pair(found)
            if not any(it.one.links for it in found):
                break
        self._pair(list(moved_along(self._pairs, *self._left)))

        groups = [*self._groups(OLD), *self._groups(NEW)]
        if not self._are_related(len(groups)):
            return self._declared

        renames = [
            Match("renamed", (old.key,), (new.key,), str(evidence))
            for old, new, evidence in self._pairs
        ]
        return [*self._declared, *renames, *groups]

    def limits(self) -> Iterator[str]:
        left = self._left[OLD].keys() | self._left[NEW].keys()
        if unsearched := left & self._pairing.unsearched:
            yield (
                f"The search for renames stopped after {MAX_COMPARISONS:,} comparisons. Entities"
                f" that were not fully searched: {len(unsearched):,}."
            )
        if crowded := left & self._pairing.crowded - unsearched:
            yield (
                "Entities that were not searched for a rename, because each of their neighbours is"
                f" shared with many others: {len(crowded):,}."
            )

    def _unmatched(self) -> tuple[list[Profile], list[Profile]]:
        """Return both sides, with the old one's links leading to the new keys."""
        if self._new_keys:
            for profile in self._left[OLD].values():
                profile.links = self._moved(profile.links)
        return list(self._left[OLD].values()), list(self._left[NEW].values())

    def _moved(self, links: set[Link]) -> set[Link]:
        if not self._new_keys:
            return links
        return {(kind, self._new_keys.get(key, key)) for kind, key in links}

    def _pair(self, pairs: list[Pair]) -> None:
        self._pairs += pairs
        for old, new, _ in pairs:
            self._settle([old.key], [new.key])

    def _settle(self, olds: Iterable[str], news: Iterable[str]) -> None:
        news = list(news)
        for key in olds:
            self._left[OLD].pop(key, None)
            if len(news) == 1:
                self._new_keys[key] = news[0]
        for key in news:
            self._left[NEW].pop(key, None)

    def _groups(self, side: int) -> list[Match]:
        """Return the merges of parts that are on the old side, or the splits into new parts."""
        parts, other = self._unmatched()[side], 1 - side
        if not parts:
            return []

        partners = {(it.one, it.other)[other].key: it for it in self._pairs}
        wholes = [*self._left[other].values(), *self._gains(other, partners.values())]
        by_whole: defaultdict[str, list[Pair]] = defaultdict(list)
        for pair in self._pairing.wholes(parts, wholes, side):
            by_whole[pair.other.key].append(pair)

        groups = []
        for whole, claims in by_whole.items():
            pairs = _with_something_of_their_own(claims)
            if not pairs:
                continue
            if whole in self._left[other] and not _make_up(pairs):
                continue
            # A newcomer that only takes over links, as a new manager does, was not split off.
            is_only_links = all(it.evidence.is_only_links for it in pairs)
            if side == NEW and is_only_links and whole not in self._profiles[OLD]:
                continue

            named = {it.one.key: it.evidence for it in pairs}
            if partner := partners.pop(whole, None):
                named[(partner.one, partner.other)[side].key] = partner.evidence

            keys = tuple(sorted(named))
            texts = dict.fromkeys(str(named[it]) for it in keys[:_MAX_QUOTED_PARTS])
            evidence = " | ".join(texts)
            if side == OLD:
                groups.append(Match("merged", keys, (whole,), evidence))
            else:
                groups.append(Match("split", (whole,), keys, evidence))
            self._settle(groups[-1].old, groups[-1].new)
        self._pairs = list(partners.values())
        return groups

    def _gains(self, side: int, pairs: Iterable[Pair]) -> Iterator[Profile]:
        """Yield the entities that are on both sides, each with what it has on this side alone."""
        for old, new, _ in pairs:
            links = (self._moved(old.links), new.links)
            whole, partner = (old, new)[side], (old, new)[1 - side]
            yield _beyond(whole, partner, links[side] - links[1 - side])

        turnover = self._turnover
        parts = self._left[1 - side].values()
        wanted = {link for it in parts for link in it.links}
        values = {value for it in parts for value in it.values}
        edits = turnover.lone_contents(side).items()
        holders = {key for key, it in edits if not values.isdisjoint(it.values)}
        holders.update(key for key, it in self._links[side].items() if self._moved(it) & wanted)
        for key in sorted(holders):
            links = (
                self._moved(self._links[OLD].get(key, set())),
                self._links[NEW].get(key, set()),
            )
            gained = links[side] - links[1 - side]
            if key in self._profiles[OLD]:
                continue
            if key in turnover.edited:
                pair = [turnover.profile(key, it) for it in turnover.edited[key]]
                if _is_same_entity(*pair):
                    yield _beyond(pair[side], pair[1 - side], gained)
            elif gained & wanted and (stored := turnover.states[side].stored(ENTITIES, key)):
                profile = turnover.profile(key, stored)
                yield _beyond(profile, profile, gained)

    def _are_related(self, groups: int) -> bool:
        """Return whether enough stayed or was matched for a likeness to be no coincidence."""
        turnover = self._turnover
        changes = turnover.changes.get(ENTITIES, ())
        unchanged = turnover.states[OLD].counts[ENTITIES] - sum(1 for it in changes if it.old)
        step = len(turnover.edited) // _MAX_SAMPLED_EDITS + 1
        sample = [
            _is_same_entity(turnover.profile(key, before), turnover.profile(key, after))
            for key, (before, after) in islice(turnover.edited.items(), 0, None, step)
        ]
        kept = unchanged + step * sum(sample) + groups + len(self._declared)
        smaller, larger = sorted(unchanged + len(turnover.edited) + len(it) for it in turnover.only)

        # Strangers have names in common, as most ontologies have a `Person`.
        solid = sum(it.evidence.is_more_than_a_name for it in self._pairs)
        if kept + solid >= _MIN_RELATED_SHARE * smaller:
            return True
        return kept + len(self._pairs) >= _MIN_NAMESAKE_SHARE * larger


def _with_something_of_their_own(parts: list[Pair]) -> list[Pair]:
    """Drop each part whose only evidence is links, if other parts have most of those too."""
    holders = Counter(link for it in parts for link in it.one.links)
    return [
        it
        for it in parts
        if not it.evidence.is_only_links
        or 2 * sum(holders[link] == 1 for link in it.one.links) > len(it.one.links)
    ]


def _make_up(parts: list[Pair]) -> bool:
    """Return whether several parts account for a whole. A hub has the links of many strangers."""
    covered = sum(it.evidence.shared_links for it in parts)
    is_only_links = all(it.evidence.is_only_links for it in parts)
    return len(parts) > 1 and (not is_only_links or 3 * covered >= 2 * len(parts[0].other.links))


def _beyond(whole: Profile, before: Profile, links: set[Link]) -> Profile:
    """Return the profile of what `whole` has gained since `before`."""
    values = {it: field for it, field in whole.values.items() if it not in before.values}
    return replace(whole, values=values, links=links)


def _is_same_entity(old: Profile, new: Profile) -> bool:
    """Return whether an edited entity is still itself, and not another that got its number."""
    if not is_serial(old.key) or not set(old.names).isdisjoint(new.names):
        return True
    return 2 * len(old.values.keys() & new.values.keys()) >= max(1, len(old.values))
