"""Paging and shortening answers, so that they fit in an agent's context."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from stillframe import Diff, InvalidInput
from stillframe._api.cursors import cursor_of, texts_in
from stillframe._api.json_forms import to_json
from stillframe._mcp.arguments import MAX_PAGE_ITEMS
from stillframe._mcp.toolbox import to_text

_MAX_PAGE_CHARACTERS = 24_000
_MAX_ITEM_CHARACTERS = 8_000
_MAX_TEXT_CHARACTERS = 1000
_MAX_PARTS = 20


def page(items: Iterable[tuple[Any, list[str]]], limit: int) -> tuple[list[Any], str | None]:
    """Return the first items, shortened, and a cursor if more follow.

    Each of `items` is a pair: the item, and the texts that a cursor needs to continue after it.
    """
    shown: list[Any] = []
    characters = 0
    position: list[str] = []
    for item, position_after in items:
        short = shortened(item)
        characters += len(to_text(short))
        if len(shown) == limit or characters > _MAX_PAGE_CHARACTERS:
            return shown, cursor_of(*position)
        shown.append(short)
        position = position_after
    return shown, None


def whole_items(items: Iterable[Any]) -> list[Any]:
    """Return the first items that fit a page uncut, for an agent to send back as they are."""
    shown, room = [], _MAX_PAGE_CHARACTERS // 2
    for item in islice(items, MAX_PAGE_ITEMS):
        if (size := len(json.dumps(item, ensure_ascii=False))) <= room:
            shown.append(item)
            room -= size
    return shown


def counts_of(diff: Diff) -> dict[str, Any]:
    return {"total": str(diff), "summary": shortened(to_json(diff.summary))}


def decode_cursor(cursor: str, length: int) -> list[str]:
    """Return the `length` texts in a cursor that `page` made."""
    position = texts_in(cursor)
    if position is None or len(position) != length:
        raise bad_cursor()
    return position


def bad_cursor() -> InvalidInput:
    return InvalidInput("This is not a cursor that this tool gave.", hint="Start without one.")


def shortened(item: Any) -> Any:
    """Cut long texts, lists and maps, and add a mark to each that says how much was cut."""
    parts = _MAX_PARTS
    while len(to_text(short := _cut(item, parts))) > _MAX_ITEM_CHARACTERS and parts:
        parts //= 2
    return short


def _cut(value: Any, parts: int) -> Any:
    """Keep `parts` items of each list, and a proportional length of each text."""
    if isinstance(value, str):
        kept = _MAX_TEXT_CHARACTERS * max(parts, 2) // _MAX_PARTS
        return value[:kept] + _omission_mark(len(value) - kept) if len(value) > kept else value
    if isinstance(value, list):
        rest = [_omission_mark(len(value) - parts)] if len(value) > parts else []
        return [_cut(it, parts) for it in value[:parts]] + rest
    if not isinstance(value, dict):
        return value

    # Small maps are the answer's own structure, so they are the last thing to be cut.
    kept = _MAX_PARTS if parts else 0
    fields = {_cut(name, parts): _cut(it, parts) for name, it in islice(value.items(), kept)}
    return fields | {"…": _omission_mark(len(value) - kept)} if len(value) > kept else fields


def _omission_mark(count: int) -> str:
    return f"… ({count:,} more)"
