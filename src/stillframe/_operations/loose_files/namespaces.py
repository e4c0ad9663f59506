"""Following an RDF namespace that one side has moved by editing its declaration.

That one line renames every term that is spelled with the prefix, so the records show them all as
removed and added. Making the same edit in the other two texts first leaves only the other changes
to merge. The other side's new terms then move too, and its real conflicts are still found.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.decisions import TAKE, Decisions
from stillframe._merge.referee import Referee
from stillframe._operations.loose_files.texts import TextReader, ThreeSides
from stillframe._sources.files.rdf.declarations import namespaces_in, rebound

# The collection that a conflict names if both sides moved one namespace.
NAMESPACES = "namespaces"

Moves = Mapping[bytes, bytes]


class ReboundTexts(NamedTuple):
    """The three texts, with their namespaces moved alike.

    `disputed` leads from our namespace to theirs, for each conflict that is undecided.
    """

    texts: ThreeSides[bytes]
    disputed: Moves


def divided_decisions(decisions: Decisions) -> tuple[Decisions, Decisions]:
    """Return the decisions about namespaces, and those about records."""
    given = decisions.resolutions
    namespaces = tuple(it for it in given if it.conflict.collection == NAMESPACES)
    records = tuple(it for it in given if it.conflict.collection != NAMESPACES)
    return replace(decisions, resolutions=namespaces), replace(decisions, resolutions=records)


def follow_namespaces(
    reader: TextReader, texts: ThreeSides[bytes], referee: Referee
) -> ReboundTexts:
    """Return the texts with each moved namespace moved in all three."""
    if not reader.is_rdf:
        return ReboundTexts(texts, {})

    base, ours, theirs = texts
    declared = namespaces_in(reader.format.name, base)
    our_moves, their_moves = (_moves(reader, base, declared, side) for side in (ours, theirs))
    if not (our_moves or their_moves):
        return ReboundTexts(texts, {})

    moves = _followable(reader, base, theirs, our_moves, their_moves)
    moves |= _followable(reader, base, ours, their_moves, our_moves)

    disputed = {}
    for old in sorted(our_moves.keys() & their_moves.keys()):
        moves[old] = our_moves[old]
        if our_moves[old] != their_moves[old]:
            values = [it.decode(errors="replace") for it in (old, moves[old], their_moves[old])]
            conflict = MergeConflict(NAMESPACES, values[0], "", "both edited", *values)
            if referee.decide(conflict).choice == TAKE:
                moves[old] = their_moves[old]
            elif conflict in referee.undecided:
                disputed[our_moves[old]] = their_moves[old]

    def moved(text: bytes, own: Moves) -> bytes:
        return rebound(reader.format.name, text, {own.get(a, a): b for a, b in moves.items()})

    followed = ThreeSides(moved(base, {}), moved(ours, our_moves), moved(theirs, their_moves))
    return ReboundTexts(followed, disputed)


def _moves(reader: TextReader, base: bytes, before: Moves, side: bytes) -> dict[bytes, bytes]:
    """Return the namespaces that a side has moved, along with their terms.

    Tools hand out prefixes such as `ns1:` anew each time, which moves nothing. So a changed
    declaration counts only if making it in the base brings the base's graph nearer to the side's.
    """
    name = reader.format.name
    after = namespaces_in(name, side)
    moves = {old: after[it] for it, old in before.items() if after.get(it, old) != old}
    if sorted(moves) == sorted(moves.values()):
        return {}

    nearest = _distance(reader, rebound(name, base, moves), side)
    for old in list(moves):
        others = {it: new for it, new in moves.items() if it != old}
        if (distance := _distance(reader, rebound(name, base, others), side)) <= nearest:
            moves, nearest = others, distance
    return moves


def _followable(
    reader: TextReader, base: bytes, follower: bytes, moves: Moves, its_own: Moves
) -> dict[bytes, bytes]:
    """Return one side's moves, unless the other side has stopped using those declarations."""
    alone = {old: new for old, new in moves.items() if old not in its_own}
    if not alone:
        return {}
    moved = (rebound(reader.format.name, text, alone) for text in (base, follower))
    return alone if _distance(reader, *moved) <= _distance(reader, base, follower) else {}


def _distance(reader: TextReader, old: bytes, new: bytes) -> float:
    """Count the triples in which two texts differ."""
    if not (reader.parses(old) and reader.parses(new)):
        return float("inf")
    triples = reader.difference(old, new).triples
    return triples.added + triples.removed if triples else 0
