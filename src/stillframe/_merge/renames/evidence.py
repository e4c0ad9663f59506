"""Weighing what speaks for and against two entities being one. A match needs `ENOUGH` points."""

from collections.abc import Hashable
from typing import NamedTuple

from stillframe._merge.renames import names
from stillframe._merge.renames.profiles import Profile
from stillframe._merge.renames.rarity import FAIR, WEAK, Rarity, sentences_of
from stillframe._merge.renames.turnover import NEW, OLD
from stillframe._records.vocabulary import local_name

ENOUGH = 1.0

_MAX_VALUE_POINTS = 3.0
_MAX_WEAK_POINTS = 0.5
_MAX_LINK_POINTS = 1.5
# This makes half of the neighbours worth a third of all of them.
_OVERLAP_POWER = 1.5
_MOOT_SHARE = 0.8
_MAX_SIZE_RATIO = 5
_COMMON_VALUE = 0.05
_OTHER_TYPE = 0.5
_OTHER_IDENTIFIER = 0.4
_OTHER_VALUE = 0.15
_OTHER_NUMBER_IN_NAME = 0.3
_MIN_TEXT_LIKENESS = 0.3
_MAX_TEXT_POINTS = 0.7
_MAX_COMPARED_TEXTS = 4
_MAX_NAMED_FIELDS = 3
_MIN_SOLID_LINKS = 3


class Evidence(NamedTuple):
    """What two entities have in common, and the points for it.

    `fields` hold values that only these two have. `reworded` holds much the same text.
    """

    points: float
    fields: tuple[str, ...] = ()
    name: float = 0
    reworded: str = ""
    shared_links: int = 0
    all_links: int = 0
    is_moved_along: bool = False

    @property
    def is_only_links(self) -> bool:
        return not (self.fields or self.name or self.reworded)

    @property
    def is_more_than_a_name(self) -> bool:
        return bool(self.fields or self.reworded) or self.shared_links >= _MIN_SOLID_LINKS

    def __str__(self) -> str:
        if self.is_moved_along:
            return "same local name, in a namespace that moved"
        parts = []
        if self.fields:
            parts.append(f"same {', '.join(map(local_name, self.fields[:_MAX_NAMED_FIELDS]))}")
        if self.name:
            parts.append("same name" if self.name == names.SAME else "similar name")
        if self.reworded:
            parts.append(f"similar {local_name(self.reworded)}")
        if self.shared_links:
            noun = "link" if self.all_links == 1 else "links"
            parts.append(f"{self.shared_links:,} of {self.all_links:,} {noun} in common")
        return "; ".join(parts)


def weigh(one: Profile, other: Profile, rarity: Rarity, part_side: int | None = None) -> Evidence:
    """Return the evidence that two entities are the same.

    With `part_side`, it is that `one`, which is on that side, is a part of `other`. What else
    `other` has then does not count against it.
    """
    is_part = part_side is not None
    shared = [it for it in one.values if it in other.values]
    points, fields = _for_values(one, shared, rarity, part_side)

    name, name_points = _for_names(one, other, rarity)
    points += min(name_points, names.CLOSE) if is_part else name_points
    if one.types != other.types and one.types and other.types:
        points -= _OTHER_TYPE * set(one.types).isdisjoint(other.types)

    differing = set()
    if len(shared) < len(one.values):
        differing = set(one.values.values()).intersection(other.values.values())
        differing.difference_update([one.values[it] for it in shared])
    prose = {one.values[it] for it in sentences_of(one)} & differing if differing else set()
    identifying = {it for value, it in one.values.items() if type(value) is str} & differing - prose
    identifiers = sum(map(rarity.identifies, identifying))
    against = _OTHER_IDENTIFIER * identifiers + _OTHER_VALUE * (len(differing) - identifiers)
    # Duplicates that are merged seldom agree in everything.
    points -= against / 2 if is_part else against

    links = one.links & other.links
    all_links = len(one.links) + (0 if is_part else len(other.links) - len(links))
    if links:
        weight = min(_MAX_LINK_POINTS, rarity.of_links(links, looks_up=False))
        if part_side is not None and points + weight >= ENOUGH:
            # A link that the whole had anyway says nothing either way.
            all_links -= rarity.turnover.count_held(1 - part_side, other.key, one.links - links)
        share = (len(links) / all_links) ** _OVERLAP_POWER
        is_near = _MIN_SOLID_LINKS <= len(links) < all_links <= _MAX_SIZE_RATIO * len(links)
        if is_near and not is_part:
            # A link to an entity that itself went or came could not have been kept.
            ends = zip((one, other), rarity.unmatched, strict=True)
            moot = sum(key in left for it, left in ends for _, key in it.links - links)
            share = (len(links) / (all_links - _MOOT_SHARE * moot)) ** _OVERLAP_POWER
        most = share * weight
        # Reading the neighbours is worth it only if the links decide.
        if points < ENOUGH <= points + most + _MAX_TEXT_POINTS * bool(prose):
            most = share * min(_MAX_LINK_POINTS, rarity.of_links(links, looks_up=True))
        points += most

    reworded = ""
    if prose and points + _MAX_TEXT_POINTS + _OTHER_VALUE >= ENOUGH:
        likeness, field = _most_alike(one, other, prose, rarity)
        if likeness >= _MIN_TEXT_LIKENESS:
            points, reworded = points + _OTHER_VALUE + _MAX_TEXT_POINTS * likeness, field
    return Evidence(round(points, 6), fields, name, reworded, len(links), all_links)


def _for_values(
    one: Profile, shared: list[Hashable], rarity: Rarity, part_side: int | None
) -> tuple[float, tuple[str, ...]]:
    """Return the points for shared values, and their fields. Each field counts once."""
    weights: dict[str, float] = {}
    for value in shared:
        field = one.values[value]
        holders = [rarity.holders[OLD][value], rarity.holders[NEW][value]]
        if part_side is not None:
            # Two duplicates may both have the value that their merged entity has.
            holders[part_side] -= 1
        crowd = max(1, *holders)
        weight = (
            rarity.of_value(value, field) / crowd**2 if value not in rarity.common_values else 0
        )
        weights[field] = max(weight, weights.get(field, _COMMON_VALUE))

    telling = sorted((it for it in weights if weights[it] >= FAIR), key=lambda it: -weights[it])
    strong = sum(weights[it] for it in telling)
    points = min(strong, _MAX_VALUE_POINTS) + min(sum(weights.values()) - strong, _MAX_WEAK_POINTS)
    return points, tuple(telling or (it for it in weights if weights[it] >= WEAK))


def _for_names(one: Profile, other: Profile, rarity: Rarity) -> tuple[float, float]:
    """Return how alike the closest two names are, and the points for that."""
    pairs = [(ours, theirs) for ours in one.names for theirs in other.names]
    if not pairs:
        return 0, 0
    likeness, name = max((names.likeness(*pair), pair[0]) for pair in pairs)
    if likeness >= names.RESPELT and not rarity.is_own_name(name):
        return likeness, FAIR
    if not likeness and names.are_numbered_apart(*pairs[0]):
        return 0, -_OTHER_NUMBER_IN_NAME
    return likeness, likeness


def _most_alike(
    one: Profile, other: Profile, fields: set[str], rarity: Rarity
) -> tuple[float, str]:
    ours, theirs = (
        [it for it in sentences_of(side) if side.values[it] in fields][:_MAX_COMPARED_TEXTS]
        for side in (one, other)
    )
    found = ((rarity.text_likeness(a, b), one.values[a]) for a in ours for b in theirs)
    return max(found, default=(0, ""))
