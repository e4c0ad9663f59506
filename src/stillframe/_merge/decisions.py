"""The caller's decisions about conflicts, and the referee that applies them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from operator import attrgetter
from typing import Any, NamedTuple, Self

from stillframe._diff.walk import ABSENT
from stillframe._errors import InvalidInput
from stillframe._merge.conflicts import (
    DecidedConflict,
    MergeConflict,
    Wording,
    conflict_error,
    value_from_json,
)
from stillframe._merge.new_vectors import Embed
from stillframe._values.encoding import encode
from stillframe._values.paths import format_path

STOP, KEEP, TAKE = "stop", "keep", "take"
GIVEN_VALUE = "value"

_POLICIES = (STOP, KEEP, TAKE)
_FIELD_CHOICES = (KEEP, TAKE, "union", "max", "min")
_RESOLVE_AGAIN = "Get the conflicts again, and add a choice or a value to each."
_local_name = re.compile(r"[^#/:]*$").search


class Resolution(NamedTuple):
    conflict: MergeConflict
    choice: str | None
    value: Any


@dataclass(frozen=True)
class Decisions:
    """What the caller has said about conflicts.

    A resolution of one conflict comes first, then the choice for its field, then `default`.

    `embed` settles what vector a merged text gets. With `follow_renames`, a revert takes what was
    done to a renamed entity since back to its old key.
    """

    default: str = STOP
    by_field: tuple[tuple[str, str], ...] = ()
    resolutions: tuple[Resolution, ...] = ()
    embed: Embed | None = None
    follow_renames: bool = False

    @classmethod
    def of(
        cls,
        on_conflict: str | Iterable[str] | None = STOP,
        resolve: Iterable[Mapping[str, Any]] | Mapping[str, Any] | None = None,
    ) -> Self:
        """Check the public arguments and return their decisions.

        `resolve` holds conflicts in their JSON form, each with a "choice" or a "value" added. An
        entry with neither is left to `on_conflict`. The list may be under the name "conflicts".
        """
        is_several = isinstance(on_conflict, Iterable) and not isinstance(on_conflict, str)
        given: Any = on_conflict if is_several else [STOP if on_conflict is None else on_conflict]

        choices: dict[str, str] = {}
        for field, choice in map(_policy, given):
            if choices.setdefault(field, choice) != choice:
                place = f" for {field}" if field else ""
                raise InvalidInput(f"`on_conflict` has both {choices[field]} and {choice}{place}.")
        return cls(choices.pop("", STOP), tuple(choices.items()), _resolutions(resolve))


STOP_ON_CONFLICT = Decisions()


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
        self._resolutions = {_identity(it.conflict): it for it in decisions.resolutions}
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
                    f"{_named(conflict)} cannot be resolved with that {_what(resolution)}."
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
                    f"{_named(conflict)} {fault}, so its entry in `resolve` does not apply."
                    " Nothing was changed.",
                    hint=_RESOLVE_AGAIN,
                )
        if self.undecided:
            raise conflict_error(self.undecided, wording, name_of)

    def _resolution(self, conflict: MergeConflict) -> Resolution | None:
        if not self._resolutions:
            return None
        self._places.add((conflict.collection, conflict.key, conflict.path))
        identity = _identity(conflict)
        self._unused.pop(identity, None)
        return self._resolutions.get(identity)


def _policy(text: Any) -> tuple[str, str]:
    """Return the field that a policy is for, which may be empty, and its choice."""
    field, has_field, choice = text.rpartition("=") if isinstance(text, str) else ("", "", "")
    if (field and choice in _FIELD_CHOICES) or (not has_field and choice in _POLICIES):
        return field, choice
    raise InvalidInput(
        f"`on_conflict` cannot be {text!r:.80}.",
        hint=f"It is {', '.join(_POLICIES)}, or FIELD={'|'.join(_FIELD_CHOICES)}.",
    )


def _resolutions(given: Any) -> tuple[Resolution, ...]:
    entries = given.get("conflicts", given) if isinstance(given, Mapping) else given
    if entries is None:
        return ()
    if isinstance(entries, str | bytes | Mapping) or not isinstance(entries, Iterable):
        raise InvalidInput("`resolve` takes a list of conflicts.", hint=_RESOLVE_AGAIN)

    found: dict[Any, Resolution] = {}
    for resolution in map(_resolution, entries):
        earlier = found.setdefault(_identity(resolution.conflict), resolution)
        if (earlier.choice, _token(earlier.value)) != (resolution.choice, _token(resolution.value)):
            raise InvalidInput(f"{_named(resolution.conflict)} is resolved in two ways.")
    return tuple(found.values())


def _resolution(entry: Any) -> Resolution:
    conflict = MergeConflict.from_json(entry)
    choice = entry.get("choice")
    if GIVEN_VALUE in entry and choice in (None, GIVEN_VALUE):
        return Resolution(conflict, GIVEN_VALUE, value_from_json(entry[GIVEN_VALUE]))
    if GIVEN_VALUE in entry:
        raise InvalidInput(f"{_named(conflict)} has both a choice and a value. Give only one.")
    if choice is not None and choice not in _FIELD_CHOICES:
        raise InvalidInput(
            f"{_named(conflict)} has the choice {choice!r:.80}.",
            hint=f"A choice is one of {', '.join(_FIELD_CHOICES)}.",
        )
    return Resolution(conflict, choice, ABSENT)


def _identity(conflict: MergeConflict) -> tuple[Any, ...]:
    values = map(_token, (conflict.base, conflict.ours, conflict.theirs))
    return conflict.collection, conflict.key, conflict.path, conflict.kind, *values


def _token(value: Any) -> bytes:
    """Return the bytes by which a conflict's value is recognised.

    JavaScript writes 1.0 as 1, so a conflict that has been through it must still match.
    """

    def plain(item: Any) -> Any:
        if type(item) is dict:
            return {name: plain(it) for name, it in item.items()}
        if type(item) is list:
            return list(map(plain, item))
        return int(item) if type(item) is float and item.is_integer() else item

    return b"" if value is ABSENT else encode(plain(value))


def _named(conflict: MergeConflict) -> str:
    path = f", {conflict.path!r:.120}," if conflict.path else ""
    return f"The record {conflict.key!r:.120} of {conflict.collection!r:.80}{path}"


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
