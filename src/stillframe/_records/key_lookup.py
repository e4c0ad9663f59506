"""Turning what a caller gives as a key, which may be an id, into the stored key."""

from typing import Any

from stillframe._errors import StillframeError
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import STANDARD_COLLECTIONS


def given_key(key: Any, collection: str) -> str:
    """Return the key a caller means. What cannot be one, like `7` or `"#general"`, is an id."""
    if not isinstance(key, str):
        return key_of(key)

    # A relationship has no id, and in a collection of one's own any text is a key.
    if collection == RELATIONSHIPS or collection not in STANDARD_COLLECTIONS:
        return key

    try:
        id_of(key)
    except (ValueError, RecursionError, StillframeError):
        return key_of(key)
    return key
