"""Finding the key that a caller means."""

from collections.abc import Iterable
from typing import Any

from stillframe._errors import StillframeError
from stillframe._records.keys import id_of, key_of
from stillframe._records.record import STANDARD_COLLECTIONS


def given_key(key: Any, collections: Iterable[str]) -> str:
    """What cannot be a key in these collections, such as `7` or `"#general"`, is a record's id."""
    if not isinstance(key, str):
        return key_of(key)

    try:
        id_of(key)
    except (ValueError, RecursionError, StillframeError):
        # In a collection of one's own, any text is a key.
        return key_of(key) if set(collections) <= set(STANDARD_COLLECTIONS) else key
    return key
