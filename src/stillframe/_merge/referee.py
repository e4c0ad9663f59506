"""Applying the caller's decisions to the conflicts of one merge."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from operator import attrgetter
from typing import Any, NamedTuple

from stillframe._diff.walk import ABSENT
from stillframe._errors import InvalidInput
from stillframe._merge.conflicts import DecidedConflict, MergeConflict, Wording, conflict_error
from stillframe._merge.decisions import (
    GIVEN_VALUE,
    KEEP,
    RESOLVE_AGAIN,
    STOP,
    TAKE,
    Decisions,
    Resolution,
    identity_of,
    named,
)
from stillframe._values.paths import format_path

_local_name = re.compile(r"[^#/:]*$").search


class Ruling(NamedTuple):
    """What is to stand in the place of a conflict.

    An undecided conflict is kept, so that the merge can go on to find the others.
    """

    choice: str
    value: Any


class Referee:
    """Applies decisions to the conflicts of one merge, and keeps a list of both kinds."""

    def __init__(self, decisions: Decisions) -> None:
        self._decisions = decisions
        self._resolutions = {identity_of(it.conflict): it for it in decisions.resolutions}
        self._unused = dict(self._resolutions)
        self._places: set[tuple[str, str, str]] = set()
        self.decided: list[DecidedConflict] = []
        self.undecided: list[MergeConflict] = []

    def decide(
        self,
        conflict: MergeConflict,
        steps: Sequence[str] = (),
        *,
        union: Callable[[Any, Any], Any] | None = None,
        order: Callable[[Any], Any] = lambda value: value,
        accepts: Callable[[Any], bool] = lambda value: False,
        otherwise: str = STOP,
    ) -> Ruling:
        """Return what becomes of a conflict. `steps` lead to its field, if it is about one.

        `union` joins ours and theirs, or returns `ABSENT` if it cannot. `order` gives what `max`
        and `min` compare. `accepts` says whether a value of the caller's may stand there.
        `otherwise` is the choice to make if the caller has made none.
        """

        def value_of(choice: str) -> Ruling | None:
            if choice in (KEEP, TAKE):
                return Ruling(choice, conflict.ours if choice == KEEP else conflict.theirs)
            if not steps or conflict.ours is ABSENT or conflict.theirs is ABSENT:
                return None
            if choice == "union":
                value = union(conflict.ours, conflict.theirs) if union else ABSENT
            else:
                value = _extreme(choice, conflict.ours, conflict.theirs, order)
            return None if value is ABSENT else Ruling(choice, value)

        ruling = None
        if (resolution := self._resolution(conflict)) and resolution.choice:
            if resolution.choice != GIVEN_VALUE:
                ruling = value_of(resolution.choice)
            elif accepts(resolution.value):
                ruling = Ruling(GIVEN_VALUE, resolution.value)
            if ruling is None:
                raise InvalidInput(
                    f"{named(conflict)} cannot be resolved with that {_what(resolution)}."
                    " Nothing was changed.",
                    hint='The choices "keep" and "take" settle any conflict.',
                )

        by_field = (choice for field, choice in self._decisions.by_field if _names(field, steps))
        ruling = ruling or next(filter(None, map(value_of, by_field)), None)
        default = otherwise if self._decisions.default == STOP else self._decisions.default
        if ruling is None and default != STOP:
            ruling = value_of(default)

        if ruling is None:
            self.undecided.append(conflict)
            return Ruling(KEEP, conflict.ours)
        self.decided.append(DecidedConflict(conflict, *ruling))
        return ruling

    def takes_their_name(self, conflict: MergeConflict) -> bool:
        """Decide a conflict about an id or a path. Names have no order for `max` and `min`."""
        return self.decide(conflict, [conflict.path], order=lambda _: ABSENT).choice == TAKE

    def conclude(
        self, wording: Wording, name_of: Callable[[MergeConflict], str] = attrgetter("key")
    ) -> None:
        """Raise if a resolution fitted no conflict, or if a conflict is left undecided."""
        for conflict, choice, _ in self._unused.values():
            if choice:
                is_stale = (conflict.collection, conflict.key, conflict.path) in self._places
                fault = "has other values now" if is_stale else "is not in conflict"
                raise InvalidInput(
                    f"{named(conflict)} {fault}, so its entry in `resolve` does not apply."
                    " Nothing was changed.",
                    hint=RESOLVE_AGAIN,
                )
        if self.undecided:
            raise conflict_error(self.undecided, wording, name_of)

    def _resolution(self, conflict: MergeConflict) -> Resolution | None:
        if not self._resolutions:
            return None
        self._places.add((conflict.collection, conflict.key, conflict.path))
        identity = identity_of(conflict)
        self._unused.pop(identity, None)
        return self._resolutions.get(identity)


def _what(resolution: Resolution) -> str:
    return "value" if resolution.choice == GIVEN_VALUE else f"choice, {resolution.choice}"


def _names(field: str, steps: Sequence[str]) -> bool:
    """Return whether FIELD names a place or one above it, by its path or by one name on the way.

    An IRI is also named by its last part, with or without a prefix.
    """
    steps = [it for it in steps if isinstance(it, str)]
    for end, step in enumerate(steps, 1):
        paths = (steps[:end], steps[1:end])
        if field == step or any(field in (".".join(it), format_path(it)) for it in paths):
            return True

        is_iri = "://" in step or step.startswith("urn:")
        name = _local_name(step)
        if is_iri and name and "/" not in field and field.rpartition(":")[2] == name[0]:
            return True
    return False


def _extreme(choice: str, ours: Any, theirs: Any, order: Callable[[Any], Any]) -> Any:
    """Return the greater or the lesser value, or `ABSENT` if the two have no order."""
    first, second = order(ours), order(theirs)
    if type(first) in (dict, list) or first is ABSENT or second is ABSENT:
        return ABSENT

    try:
        # A table's cells and RDF's literals hold their numbers as text.
        numbers = [_number(first), _number(second)]
        if None not in numbers:
            first, second = numbers
        is_ours = first >= second if choice == "max" else first <= second
    except (TypeError, InvalidOperation):
        return ABSENT
    return ours if is_ours else theirs


def _number(value: Any) -> Decimal | None:
    try:
        return Decimal(value) if type(value) in (str, int, float, Decimal) else None
    except InvalidOperation:
        return None
