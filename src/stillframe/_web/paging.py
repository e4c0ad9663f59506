"""Pages of bounded size, and the cursors that continue a diff."""

import base64
import json
from collections.abc import Iterable, Sequence
from typing import Any

from stillframe._errors import InvalidInput

_MAX_PAGE_BYTES = 8 * 1024 * 1024


def page_of(name: str, items: Sequence[Any], take: int) -> dict[str, Any]:
    """`items` holds one more than was asked for, if there is one."""
    return {name: items[:take], "has_more": len(items) > take}


def take_bounded(items: Iterable[Any], take: int) -> tuple[list[Any], Any]:
    """Up to `take` items of JSON data, fewer if they are large, and the next item or None."""
    page: list[Any] = []
    size_bytes = 0
    for item in items:
        if len(page) == take or size_bytes > _MAX_PAGE_BYTES:
            return page, item
        page.append(item)
        size_bytes += len(json.dumps(item))
    return page, None


def cursor_after(collection: str, key: str) -> str:
    place = json.dumps([collection, key], ensure_ascii=False)
    return base64.urlsafe_b64encode(place.encode()).decode()


def place_of(cursor: str | None) -> tuple[str, str] | None:
    if cursor is None:
        return None
    try:
        match json.loads(base64.urlsafe_b64decode(cursor)):
            case [str(collection), str(key)] if cursor == cursor_after(collection, key):
                return collection, key
    except (ValueError, RecursionError):
        pass
    raise InvalidInput("The cursor is not one that this server gave.")
