"""Cursors: the texts that a server needs to go on from a page, as one opaque word."""

import base64
import json


def cursor_of(*texts: str) -> str:
    return base64.urlsafe_b64encode(json.dumps(texts, ensure_ascii=False).encode()).decode()


def texts_in(cursor: str) -> list[str] | None:
    """Return the texts in a cursor, or None if `cursor_of` did not make it."""
    try:
        texts = json.loads(base64.urlsafe_b64decode(cursor))
        are_texts = type(texts) is list and all(type(it) is str for it in texts)
        return texts if are_texts and cursor == cursor_of(*texts) else None
    except (ValueError, RecursionError):
        return None
