"""Pages of bounded size, and the cursors that continue a diff."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from stillframe._api.cursors import texts_in
from stillframe._errors import InvalidInput

_MAX_PAGE_BYTES = 8 * 1024 * 1024


def page_of(name: str, items: Sequence[Any], take: int) -> dict[str, Any]:
    """Return the first `take` items and `has_more`. The caller fetches one extra item for that."""
    return {name: items[:take], "has_more": len(items) > take}


def take_bounded(items: Iterable[Any], take: int) -> tuple[list[Any], Any]:
    """Return up to `take` JSON items, fewer if they are large, and the next item or None."""
    page: list[Any] = []
    size_bytes = 0
    for item in items:
        if len(page) == take or size_bytes > _MAX_PAGE_BYTES:
            return page, item
        page.append(item)
        size_bytes += len(json.dumps(item))
    return page, None


def position_in_cursor(cursor: str | None) -> tuple[str, str] | None:
    """Return the collection and key after which the next page of a diff starts."""
    if cursor is None:
        return None

    match texts_in(cursor):
        case [collection, key]:
            return collection, key
    raise InvalidInput("The cursor is not one that this server gave.")
