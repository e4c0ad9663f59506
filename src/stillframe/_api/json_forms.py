"""Converting results to JSON data, in the same way for the command line, HTTP and MCP."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from stillframe._api.hint_wording import reword
from stillframe._core.results import ChangeCounts, Snapshot
from stillframe._errors import HintedText
from stillframe._values.tagged import to_tagged
from stillframe._values.times import format_time

if TYPE_CHECKING:
    from stillframe._diff.fields import FieldChange
    from stillframe._operations.explain.diffs import Change, Diff
    from stillframe._operations.explain.explanation import Explanation, Pattern

_PLAIN = (str, int)


def to_json(result: Any) -> Any:
    """Return any result as JSON data. A diff's changes are left out, to be paged or streamed."""
    if result is None or isinstance(result, _PLAIN):
        return reword(result) if type(result) is HintedText else result
    if own_form := _OWN_FORMS.get(type(result).__name__):
        return own_form(result)
    if is_dataclass(result):
        return _fields(result)
    if isinstance(result, Mapping):
        return {name: to_json(value) for name, value in result.items()}
    if isinstance(result, list | tuple):
        return [to_json(item) for item in result]
    return format_time(result) if isinstance(result, datetime) else result


def _fields(result: Any) -> dict[str, Any]:
    kind: type = type(result)
    data = {name: to_json(getattr(result, name)) for name in _field_names(kind)}
    if isinstance(result, Snapshot):
        del data["existed"]
    elif isinstance(result, ChangeCounts) and result.unchanged is None:
        del data["unchanged"]
    return data


def _with_verdict(result: Any) -> dict[str, Any]:
    return {"ok": result.ok, **_fields(result)}


@cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


def _diff(diff: Diff) -> dict[str, Any]:
    data = {"summary": to_json(diff.summary), "seconds_between": diff.seconds_between}
    if diff.triples:
        data["triples"] = {"added": diff.triples.added, "removed": diff.triples.removed}
    return data | {"files": to_json(diff.files), "warnings": list(diff.warnings)}


def _explanation(found: Explanation) -> dict[str, Any]:
    renames = [
        {"kind": it.kind, "old": [*it.old], "new": [*it.new], "evidence": it.evidence}
        for it in found.renames
    ]
    rest = {name: to_json(getattr(found, name)) for name in ("rare", "key_advice", "limits")}
    return {"patterns": [*map(_pattern, found.patterns)], "renames": renames, **rest}


def _pattern(pattern: Pattern) -> dict[str, Any]:
    data = {it: getattr(pattern, it) for it in ("collection", "type", "change", "path", "count")}
    if pattern.has_new:
        data["new"] = to_tagged(pattern.new)
    if pattern.field_change in ("added", "removed"):
        data["field_change"] = pattern.field_change
    return data


def _change(change: Change) -> dict[str, Any]:
    data: dict[str, Any] = {
        "collection": change.collection,
        "key": change.key,
        "change": change.change,
        "fields": [_field_change(field) for field in change.fields],
    }
    if change.change == "added":
        data["new"] = to_tagged(change.new)
    elif change.change == "removed":
        data["old"] = to_tagged(change.old)
    return data


def _field_change(field: FieldChange) -> dict[str, Any]:
    old, new = to_tagged(field.old), to_tagged(field.new)
    return {"path": field.path, "change": field.change, "old": old, "new": new}


# Classes go by their names here, so that a command loads only those that it returns.
_OWN_FORMS: dict[str, Callable[[Any], Any]] = {
    "Change": _change,
    "DecidedConflict": methodcaller("to_json"),
    "Diff": _diff,
    "Erasure": _with_verdict,
    "Explanation": _explanation,
    "MergeConflict": methodcaller("to_json"),
    "Verification": _with_verdict,
}
