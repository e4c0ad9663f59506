"""Judging how an endpoint differs from what was just written to it."""

import json
import re
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from stillframe._records.spill import SpillMap
from stillframe._sources.files.rdf.terms import QUOTED_TEXT, XSD
from stillframe._sources.live.sparql.quad_lines import QuadLines, shown, unlabelled

_MAX_EXAMPLES = 5
_BOOLEANS = {"true": "1", "false": "0"}
# Some stores keep a float's seven digits, and no more.
_COMPARED_DIGITS = 6

_literal = re.compile(rf"({QUOTED_TEXT})(?:\^\^<{re.escape(XSD)}(\w+)>)?")


@dataclass(frozen=True)
class Verdict:
    """How an endpoint differs from what was written. With no field set, it does not.

    `respelled` describes literals that the store keeps in another form than it was given.
    `fault` is a quad that is wrong in a place that was written to. `has_other_changes` says that
    there are differences elsewhere, which others must have made.
    """

    respelled: tuple[str, ...] = ()
    fault: str | None = None
    has_other_changes: bool = False


def judge(wanted: QuadLines, found: QuadLines, changed: tuple[QuadLines, ...]) -> Verdict:
    """Compare what was wanted with what is there, given the quads that were removed and added."""
    missing, surplus = QuadLines(wanted.without(found)), QuadLines(found.without(wanted))
    if not missing and not surplus:
        return Verdict()

    with closing(SpillMap()) as places:
        for line in chain(*changed):
            places[_place_of(line)] = 1
        has_others = any(not places.get(_place_of(line)) for line in chain(missing, surplus))
        missing = QuadLines(line for line in missing if places.get(_place_of(line)))
        surplus = QuadLines(line for line in surplus if places.get(_place_of(line)))

    if not missing and not surplus:
        return Verdict(has_other_changes=True)
    if respelled := _respelled(missing, surplus, found):
        return Verdict(respelled, has_other_changes=has_others)
    if missing.first:
        return Verdict(fault=f"lacks {shown(missing.first)}")
    return Verdict(fault=f"has {shown(surplus.first or '')}")


def _place_of(line: str) -> str:
    return unlabelled(line).rpartition("\t")[0]


def _respelled(missing: QuadLines, surplus: QuadLines, found: QuadLines) -> tuple[str, ...]:
    """Describe the missing quads, if the spelling of their values is all that differs."""
    with closing(SpillMap()) as by_value, closing(SpillMap()) as as_spelled:
        for line in missing:
            by_value[_value_of(line)] = ""
        if any(by_value.get(_value_of(line)) is None for line in surplus):
            return ()

        for line in found:
            if by_value.get(value := _value_of(line)) is not None:
                by_value[value] = line
                as_spelled[unlabelled(line)] = 1

        examples, count = [], 0
        for line in missing:
            if not (stored := by_value.get(_value_of(line))):
                return ()
            # A quad that has only got new labels, from a respelled neighbour, is no example.
            if not as_spelled.get(unlabelled(line)) and (count := count + 1) <= _MAX_EXAMPLES:
                examples.append(f"{shown(line)} is stored as {shown(stored.split(chr(9))[2])}")

    more = [f"{count - _MAX_EXAMPLES:,} more literals are respelled"] * (count > _MAX_EXAMPLES)
    return (*examples, *more)


def _value_of(line: str) -> str:
    """Return a quad without its labels, and with each typed literal reduced to its rough value."""
    return _literal.sub(_rough_value, unlabelled(line))


def _rough_value(literal: re.Match[str]) -> str:
    if not literal[2]:
        return literal[0]

    text = json.loads(literal[1]).strip()
    with suppress(ValueError):
        number = float(_BOOLEANS.get(text, text)) + 0.0
        return f"{number:.{_COMPARED_DIGITS}g}" if literal[2] == "float" else repr(number)
    with suppress(ValueError, OverflowError, OSError):
        # XSD also writes midnight as hour 24 of the day before.
        moment = datetime.fromisoformat(text.replace("T24:", "T00:"))
        return f"{(moment + timedelta(days='T24:' in text)).timestamp():.3f}"
    return "a value"
