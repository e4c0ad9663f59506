"""The one function that builds an explanation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from stillframe._merge.alignment import AlignedChange
from stillframe._operations.explain.explanation import Explanation, Rename
from stillframe._operations.explain.renames.identities import identities
from stillframe._operations.explain.story.listing import Listing, Place
from stillframe._operations.explain.story.patterns import Family, PatternFinder
from stillframe._records.record import ENTITIES

if TYPE_CHECKING:
    from stillframe._operations.explain.diffs import Diff

# Renames are looked for with all changes at hand. Patterns need only one at a time.
_MAX_HELD_CHANGES = 1_000_000


class Explained(NamedTuple):
    """An explanation, and the `changes` of its listing, which leaves out what the renames tell."""

    explanation: Explanation
    listing: Listing
    changes: int
    family_sizes: Mapping[Family, int]


def explain(diff: Diff) -> Explained:
    """Explain the chosen changes of a diff. It reads through the diff, so masking holds."""
    if (changes := _all_changes(diff)) is not None:
        is_whole = not (diff._is_partial or diff._ignored)
        found, edited = identities(diff._old, diff._new, changes, is_whole=is_whole)
    else:
        limit = f"Renames were not looked for, since over {_MAX_HELD_CHANGES:,} records changed."
        found, edited = Explanation(limits=(limit,)), []

    told = {place for it in found.renames for place in _told_by(it, diff)}
    listing = Listing(diff, told, () if diff._chosen.selection.fields else edited)
    finder = PatternFinder(listing)
    explanation = replace(
        found,
        patterns=tuple(finder.patterns),
        rare=tuple(finder.rare()),
        limits=(*found.limits, *listing.limits, *finder.limits),
    )
    return Explained(explanation, listing, finder.count, finder.sizes)


def _all_changes(diff: Diff) -> dict[str, list[AlignedChange]] | None:
    """Return the changes, unless they are too many. The diff will not compare again."""
    changes, room = {}, _MAX_HELD_CHANGES
    for collection in diff._chosen.collections:
        found = list(islice(diff._stored_changes(collection, ""), room + 1))
        if (room := room - len(found)) < 0:
            return None
        diff._remembered[collection] = found
        changes[collection] = list(diff._significant(collection))
    return changes


def _told_by(rename: Rename, diff: Diff) -> Iterator[Place]:
    """Yield the changes that a rename stands for, and that are therefore not listed.

    An entity that a merge or a split created is still listed as added.
    """
    yield from rename.followed
    yield from ((ENTITIES, key) for key in rename.old if not diff._new.stored(ENTITIES, key))
    if rename.kind == "renamed":
        yield from ((ENTITIES, key) for key in rename.new if not diff._old.stored(ENTITIES, key))
