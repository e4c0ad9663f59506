"""The part of an explanation that tells of renames, and of ids that were renumbered."""

from stillframe._merge.alignment import AlignedChange
from stillframe._merge.renames.finding import find_renames
from stillframe._merge.renames.turnover import Changes, Turnover
from stillframe._operations.explain.explanation import Explanation, Rename
from stillframe._operations.explain.renames.followers import Followers
from stillframe._operations.explain.renames.key_advice import advise_key
from stillframe._records.reader import StateReader
from stillframe._sources.merge_rules import merge_rules_of


def identities(
    old: StateReader, new: StateReader, changes: Changes, *, is_whole: bool
) -> tuple[Explanation, list[AlignedChange]]:
    """Return an explanation that has only `renames`, `key_advice` and their `limits`.

    With it come the relationships that were edited as they followed a rename.
    A key is advised only if the changes are all that differ, since the advice counts them.
    """
    if not (old.state and new.state):
        return Explanation(), []

    statements = merge_rules_of(old, new).statements
    turnover = Turnover(old, new, changes, is_rdf=statements is not None)
    advice, advice_limits = advise_key(turnover) if is_whole else (None, [])
    matches, limits = find_renames(turnover)

    renames: tuple[Rename, ...] = ()
    edited: list[AlignedChange] = []
    if matches:
        followers = Followers(turnover, matches, statements and statements())
        renames = tuple(
            Rename(it.kind, it.old, it.new, it.evidence, tuple(followed))
            for it, followed in zip(matches, followers.of_each(), strict=True)
        )
        edited = followers.edited
    return Explanation(renames=renames, key_advice=advice, limits=(*limits, *advice_limits)), edited
