"""The search for renames, merges and splits. Its cost follows what changed.

Declared replacements come first. `matching.py` then searches among the entities that are left.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stillframe._merge.renames.declared import Declaration, Declared
from stillframe._merge.renames.matching import Kind, Match, Search
from stillframe._merge.renames.pairing import Pairing
from stillframe._merge.renames.profiles import Profile
from stillframe._merge.renames.rarity import Rarity
from stillframe._merge.renames.turnover import NEW, OLD, Turnover
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES

# Where a graph of several times this size was replaced, this many entities are tried first.
_TRIED_FIRST = 200
_MIN_TRIAL_SAVING = 5
_NO_LIKENESS = (
    f"No entity kept its key, and a sample of {_TRIED_FIRST} has no match among the new ones."
    " The others were not searched for a rename."
)


class Found(NamedTuple):
    """The result of a search.

    `limits` has a sentence for each place where the search stopped early.
    """

    matches: list[Match]
    limits: list[str]


def find_renames(turnover: Turnover) -> Found:
    """Return the renames, merges and splits. An old key is in at most one of them."""
    if not turnover.changes.get(ENTITIES) and not turnover.changes.get(RELATIONSHIPS):
        return Found([], [])

    declared = Declared(turnover)
    matches = list(_declared_matches(declared.links, turnover))
    retired = {key: turnover.edited[key][OLD] for key in sorted(declared.retired)}
    gone, come = turnover.only[OLD] | retired, turnover.only[NEW]
    if gone and not come:
        gone = turnover.sharing_with_survivors(OLD, gone)
    elif come and not gone:
        come = turnover.sharing_with_survivors(NEW, come)
    if not (gone or come):
        return Found(matches, [])

    profiles = [
        {key: turnover.profile(key, stored) for key, stored in side.items()}
        for side in (gone, come)
    ]
    if not matches and _are_strangers(turnover, profiles):
        return Found([], [_NO_LIKENESS])

    search = Search(turnover, profiles, matches)
    matches = sorted(search.run(), key=lambda it: it.old)
    return Found(matches, list(search.limits()))


def _are_strangers(turnover: Turnover, profiles: list[dict[str, Profile]]) -> bool:
    """Return whether a large graph was replaced by one in which a sample of it finds no match.

    With no entity in common, relationships agree only after a first match, so they are not read.
    """
    olds, news = sides = [list(it.values()) for it in profiles]
    went = sum(not it.new for it in turnover.changes.get(ENTITIES, ()))
    if went < turnover.states[OLD].counts[ENTITIES] or len(olds) < _MIN_TRIAL_SAVING * _TRIED_FIRST:
        return False

    sample = [olds[number * len(olds) // _TRIED_FIRST] for number in range(_TRIED_FIRST)]
    return not Pairing(Rarity(turnover, sides, profiles)).has_likeness(sample, news)


def _declared_matches(links: list[Declaration], turnover: Turnover) -> Iterator[Match]:
    successors: defaultdict[str, list[Declaration]] = defaultdict(list)
    for link in sorted(links):
        successors[link.old].append(link)

    def evidence(links: list[Declaration]) -> str:
        return f"declared by {', '.join(sorted({it.field for it in links}))}"

    predecessors: defaultdict[str, list[Declaration]] = defaultdict(list)
    for old, own in successors.items():
        if len(own) > 1:
            yield Match("split", (old,), tuple(it.new for it in own), evidence(own))
        else:
            predecessors[own[0].new] += own
    for new, own in predecessors.items():
        kind: Kind = "merged" if len(own) > 1 or turnover.has(OLD, new) else "renamed"
        yield Match(kind, tuple(it.old for it in own), (new,), evidence(own))
