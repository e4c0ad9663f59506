"""Keeping an answer small enough for an agent's context, however large the memory is."""

import base64
import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._mcp.registration import to_text

MAX_PAGE_ITEMS = 200

_MAX_PAGE_CHARACTERS = 24_000
_MAX_ITEM_CHARACTERS = 8_000
_MAX_TEXT_CHARACTERS = 1000
_MAX_PARTS = 20


def page(items: Iterable[tuple[Any, list[str]]], limit: int) -> tuple[list[Any], str | None]:
    """The first items, and a cursor if more follow. Each comes with the place just after it."""
    shown: list[Any] = []
    characters = 0
    place: list[str] = []
    for item, place_after in items:
        short = shortened(item)
        characters += len(to_text(short))
        if len(shown) == limit or characters > _MAX_PAGE_CHARACTERS:
            return shown, base64.urlsafe_b64encode(json.dumps(place).encode()).decode()
        shown.append(short)
        place = place_after
    return shown, None


def place_of(cursor: str, length: int) -> list[str]:
    try:
        place = json.loads(base64.urlsafe_b64decode(cursor))
    except (ValueError, RecursionError):
        place = None

    if type(place) is not list or [type(it) for it in place] != [str] * length:
        raise bad_cursor()
    return place


def bad_cursor() -> InvalidInput:
    return InvalidInput("This is not a cursor that this tool gave.", hint="Start without one.")


def shortened(item: Any) -> Any:
    """Long texts, lists and maps are cut, each with a mark that says how much is missing."""
    parts = _MAX_PARTS
    while len(to_text(short := _cut(item, parts))) > _MAX_ITEM_CHARACTERS and parts:
        parts //= 2
    return short


def _cut(value: Any, parts: int) -> Any:
    if isinstance(value, str):
        kept = _MAX_TEXT_CHARACTERS * max(parts, 2) // _MAX_PARTS
        return value[:kept] + _more(len(value) - kept) if len(value) > kept else value
    if isinstance(value, list):
        rest = [_more(len(value) - parts)] if len(value) > parts else []
        return [_cut(it, parts) for it in value[:parts]] + rest
    if not isinstance(value, dict):
        return value

    # Small maps are the answer's own structure, so they are the last thing to be cut.
    kept = _MAX_PARTS if parts else 0
    fields = {_cut(name, parts): _cut(it, parts) for name, it in islice(value.items(), kept)}
    return fields | {"…": _more(len(value) - kept)} if len(value) > kept else fields


def _more(count: int) -> str:
    return f"… ({count:,} more)"
