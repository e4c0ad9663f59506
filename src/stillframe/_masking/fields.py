"""Field paths with wildcards, matched one step at a time while a value is walked.

A path matches wherever it is the end of a field's path, in any letter case. It may leave out
positions in lists, so `contacts.phone` is `contacts[*].phone`.
"""

import ast
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from stillframe._errors import InvalidInput
from stillframe._values.paths import Step

_STEP = re.compile(
    r"""(?:^|\.) (?P<name> [^.\[\]]+ )
      | \[ (?: (?P<position> [0-9]{1,18} | \* )
             | (?P<quoted> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" ) ) \]
    """,
    re.VERBOSE,
)
_ANY_DEPTH = "**"
# What stands before the last part of an IRI, or of a column such as `user.email`.
_QUALIFIER = re.compile("^.*[/#:.]", re.DOTALL)
_MAX_REMEMBERED_STEPS = 4096


class _Wanted(NamedTuple):
    """A name, which unless it was quoted may hold `*`; or a position, where None is any."""

    step: Step | None
    is_exact: bool = False

    def accepts(self, step: Step) -> bool:
        if isinstance(step, int) or not isinstance(self.step, str):
            return isinstance(step, int) and self.step in (None, step)
        name = step.casefold().strip()
        if self.is_exact:
            return name == self.step
        return fnmatchcase(name, self.step) or _QUALIFIER.sub("", name) == self.step


# A path as it was written, and the steps of it that are still to come.
_Progress = tuple[str, tuple[_Wanted, ...]]


def parse_path(path: str) -> tuple[_Wanted, ...]:
    steps = []
    position = 0
    while match := _STEP.match(path, position):
        position = match.end()
        if match["name"]:
            steps.append(_Wanted(match["name"].casefold().strip()))
        elif match["position"]:
            steps.append(_Wanted(None if match["position"] == "*" else int(match["position"])))
        else:
            try:
                steps.append(_Wanted(ast.literal_eval(match["quoted"]).casefold().strip(), True))
            except (SyntaxError, ValueError):
                raise _not_a_path(path) from None

    if not steps or position < len(path):
        raise _not_a_path(path)
    return tuple(steps)


class Place:
    """Where a walk is. `matched` holds the paths that end here."""

    def __init__(self, live: frozenset[_Progress], places: "_Places") -> None:
        self._live = live
        self._places = places
        self._children: dict[Step, Place] = {}
        self.matched = frozenset(path for path, rest in live if not rest)

    def child(self, step: Step) -> "Place":
        known = self._children.get(step)
        if known is None:
            known = self._places.place(self._after(step))
            if len(self._children) < _MAX_REMEMBERED_STEPS:
                self._children[step] = known
        return known

    def _after(self, step: Step) -> set[_Progress]:
        live = set()
        for path, rest in self._live:
            if not rest:
                continue
            if rest[0].accepts(step):
                live.add((path, rest[1:]))
            is_skipped = isinstance(step, int) and isinstance(rest[0].step, str)
            if is_skipped or rest[0] == _Wanted(_ANY_DEPTH):
                live.add((path, rest))
        return live


class _Places:
    def __init__(self, starts: set[_Progress]) -> None:
        self._starts = starts
        self._known: dict[frozenset[_Progress], Place] = {}

    def place(self, reached: set[_Progress]) -> Place:
        live = reached | self._starts
        live |= {(path, rest[1:]) for path, rest in live if rest[1:] and rest[0].step == _ANY_DEPTH}
        frozen = frozenset(live)
        return self._known.get(frozen) or self._known.setdefault(frozen, Place(frozen, self))


def top_place(paths: Sequence[str]) -> Place:
    """A path also matches a field whose one name it is, as with a column `user.email` or an IRI."""
    starts: set[_Progress] = {(path, parse_path(path)) for path in paths}
    for path in (it for it in paths if "[" not in it):
        name = path.removeprefix("properties.")
        above = () if name == path else (_Wanted("properties"),)
        starts.add((path, (*above, _Wanted(name.casefold()))))
    return _Places(starts).place(set())


def _not_a_path(path: str) -> InvalidInput:
    return InvalidInput(
        f"{path!r} is not a field path.",
        hint="Write it like ssn, *_token, contacts[*].phone or properties['a.b'].",
    )
