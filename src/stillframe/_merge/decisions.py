"""The caller's decisions about conflicts, checked and parsed. `referee.py` applies them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from stillframe._diff.walk import ABSENT
from stillframe._errors import InvalidInput
from stillframe._merge.conflicts import (
    MergeConflict,
    value_from_json,
)
from stillframe._merge.new_vectors import Embed
from stillframe._values.encoding import encode

STOP, KEEP, TAKE = "stop", "keep", "take"
GIVEN_VALUE = "value"

_POLICIES = (STOP, KEEP, TAKE)
_FIELD_CHOICES = (KEEP, TAKE, "union", "max", "min")
RESOLVE_AGAIN = "Get the conflicts again, and add a choice or a value to each."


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
        raise InvalidInput("`resolve` takes a list of conflicts.", hint=RESOLVE_AGAIN)

    found: dict[Any, Resolution] = {}
    for resolution in map(_resolution, entries):
        earlier = found.setdefault(identity_of(resolution.conflict), resolution)
        if (earlier.choice, _token(earlier.value)) != (resolution.choice, _token(resolution.value)):
            raise InvalidInput(f"{named(resolution.conflict)} is resolved in two ways.")
    return tuple(found.values())


def _resolution(entry: Any) -> Resolution:
    conflict = MergeConflict.from_json(entry)
    choice = entry.get("choice")
    if GIVEN_VALUE in entry and choice in (None, GIVEN_VALUE):
        return Resolution(conflict, GIVEN_VALUE, value_from_json(entry[GIVEN_VALUE]))
    if GIVEN_VALUE in entry:
        raise InvalidInput(f"{named(conflict)} has both a choice and a value. Give only one.")
    if choice is not None and choice not in _FIELD_CHOICES:
        raise InvalidInput(
            f"{named(conflict)} has the choice {choice!r:.80}.",
            hint=f"A choice is one of {', '.join(_FIELD_CHOICES)}.",
        )
    return Resolution(conflict, choice, ABSENT)


def identity_of(conflict: MergeConflict) -> tuple[Any, ...]:
    """Return what a conflict shares with its entry in `resolve`, and with no other."""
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


def named(conflict: MergeConflict) -> str:
    """Return the words with which an error about a conflict begins."""
    path = f", {conflict.path!r:.120}," if conflict.path else ""
    return f"The record {conflict.key!r:.120} of {conflict.collection!r:.80}{path}"
