"""A conflict of a three-way merge: as data, as JSON, and in words."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from operator import attrgetter
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

from stillframe._diff.walk import ABSENT
from stillframe._errors import Conflict, InvalidInput
from stillframe._values.tagged import from_tagged, to_tagged

ConflictKind = Literal[
    "both edited", "both added", "edited and removed", "would dangle", "cannot tell which record"
]

_ABSENT_JSON = {"$absent": True}
_PLACE_FIELDS = ("collection", "key", "path", "kind")
_VALUE_FIELDS = ("base", "ours", "theirs")
_MAX_SHOWN_CONFLICTS = 5
_MAX_SHOWN_CHARACTERS = 120


@dataclass(frozen=True)
class MergeConflict:
    """A place where two results are plausible. `path` is empty if that is a whole record.

    `ours` is what is there now, `theirs` is what would come in, and `base` is what both came from.
    In a revert, `base` is what the reverted version wrote, and `theirs` is what it replaced.
    A value that is not there is `MergeConflict.ABSENT`, since None is a value like any other.

    Where the kind is "cannot tell which record", each value lists the records in question.
    """

    ABSENT: ClassVar[Any] = ABSENT

    collection: str
    key: str
    path: str
    kind: ConflictKind
    base: Any
    ours: Any
    theirs: Any

    def to_json(self) -> dict[str, Any]:
        """Return data for `json.dumps`. An absent value is `{"$absent": true}`."""
        values = {name: _value_to_json(getattr(self, name)) for name in _VALUE_FIELDS}
        return {name: getattr(self, name) for name in _PLACE_FIELDS} | values

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Return the conflict that `to_json` was called on. Further fields are passed over."""
        if not isinstance(data, Mapping):
            raise InvalidInput(f"A conflict is a JSON object, not {data!r:.80}.")
        if missing := [name for name in (*_PLACE_FIELDS, *_VALUE_FIELDS) if name not in data]:
            raise InvalidInput(f"A conflict lacks {', '.join(missing)}: {data!r:.120}.")
        if not all(type(data[name]) is str for name in _PLACE_FIELDS):
            raise InvalidInput(f"A conflict's {', '.join(_PLACE_FIELDS)} must be text.")
        if data["kind"] not in get_args(ConflictKind):
            raise InvalidInput(f"There is no kind of conflict called {data['kind']!r:.80}.")

        values = {name: value_from_json(data[name]) for name in _VALUE_FIELDS}
        return cls(**{name: data[name] for name in _PLACE_FIELDS}, **values)


@dataclass(frozen=True)
class DecidedConflict:
    """A conflict and what was done about it.

    `choice` is keep, take, union, max or min; or "value", if the caller gave the value itself.
    """

    conflict: MergeConflict
    choice: str
    value: Any

    def to_json(self) -> dict[str, Any]:
        outcome = {"choice": self.choice, "result": _value_to_json(self.value)}
        return self.conflict.to_json() | outcome


class Wording(NamedTuple):
    """How one operation speaks of its conflicts. `when` says where our side's change was made."""

    heading: str
    when: str
    base: str
    ours: str
    theirs: str


REVERT_WORDING = Wording(
    "Later changes stand in the way", "later", "that version wrote", "it is now", "it was before"
)
RESTORE_WORDING = Wording(
    "Some records cannot be told apart, or would lack an end", "since", "", "it is now", "it was"
)


def _value_to_json(value: Any) -> Any:
    if value is ABSENT:
        return dict(_ABSENT_JSON)
    tagged = to_tagged(value)
    looks_absent = type(tagged) is dict and tagged.keys() == _ABSENT_JSON.keys()
    return {"$map": tagged} if looks_absent else tagged


def value_from_json(data: Any) -> Any:
    return ABSENT if data == _ABSENT_JSON else from_tagged(data)


def conflict_error(
    conflicts: Sequence[MergeConflict],
    wording: Wording,
    name_of: Callable[[MergeConflict], str] = attrgetter("key"),
) -> Conflict:
    """Return the error for undecided conflicts. It shows the names and values of the first few."""
    lines = [f"{wording.heading}. Nothing was changed."]
    for conflict in conflicts[:_MAX_SHOWN_CONFLICTS]:
        summary = _summary_of(conflict, wording, name_of(conflict)[:_MAX_SHOWN_CHARACTERS])
        lines.append(f"  {_one_line(summary, 4 * _MAX_SHOWN_CHARACTERS)}")
        sides = ("theirs", "base", "ours")
        values = _shown([getattr(conflict, side) for side in sides])
        labelled = list(zip((getattr(wording, side) for side in sides), values, strict=True))
        width = max(len(label) for label, _ in labelled)
        lines += (f"    {label:{width}}  {value}" for label, value in labelled if label)
    if (more := len(conflicts) - _MAX_SHOWN_CONFLICTS) > 0:
        lines.append(f"  and {more:,} more")

    return Conflict(
        "\n".join(lines),
        conflicts=[_summary_of(conflict, wording) for conflict in conflicts],
        details=conflicts,
        hint="`on_conflict='keep'` leaves these as they are now, and does the rest."
        " `on_conflict='take'` overwrites them, and `resolve=...` decides each on its own.",
    )


def _summary_of(conflict: MergeConflict, wording: Wording, name: str = "") -> str:
    """Return one line that names a conflict and says what happened there."""
    subject, when = conflict.path or "it", wording.when
    if conflict.kind == "cannot tell which record":
        event = "records that are much alike were changed, and it is not clear which is which"
    elif conflict.kind == "would dangle" and conflict.ours is ABSENT:
        event = f"its {subject} was removed {when}"
    elif conflict.kind == "would dangle":
        event = f"it was added or moved {when}, and would lose its {subject}"
    elif conflict.ours is ABSENT:
        event = f"{subject} was removed {when}"
    elif conflict.base is ABSENT:
        event = f"{subject} was added again {when}"
    else:
        event = f"{subject} was changed {when}"
    record = f"{conflict.collection} {conflict.key}"
    return f"{record}: {event}" if name in ("", conflict.key) else f"{name} ({record}): {event}"


def _shown(values: Sequence[Any]) -> list[str]:
    """Return a line for each value. A long one shows where it differs from the others."""
    from rapidfuzz.distance import Prefix

    texts = [
        "(absent)" if it is ABSENT else json.dumps(to_tagged(it), ensure_ascii=False)
        for it in values
    ]
    places = {Prefix.similarity(*pair) for pair in combinations(set(texts), 2)}
    margin = _MAX_SHOWN_CHARACTERS // 4
    late = sorted(it for it in places if it > _MAX_SHOWN_CHARACTERS - margin)

    def excerpts(text: str) -> str:
        if not late or len(text) <= _MAX_SHOWN_CHARACTERS:
            return _one_line(text, _MAX_SHOWN_CHARACTERS)
        starts = (max(0, it - margin) for it in sorted(places))
        return " ".join("…" * bool(at) + _one_line(text[at:], 2 * margin) for at in starts)

    return list(map(excerpts, texts))


def _one_line(text: str, max_characters: int) -> str:
    """Return the start of a text, with control characters spelled out."""
    start = (it if it.isprintable() else repr(it)[1:-1] for it in text[:max_characters])
    return "".join(start) + ("…" if len(text) > max_characters else "")
