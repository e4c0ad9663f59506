"""Finding the id that a tool gave a record in the record's local id.

A local id is the id itself, a list that ends with it (after a file's name), or a map that has it
as `id` or `key`. An entity that was captured with `key=` has the file's id first in its list.
"""

from collections.abc import Hashable
from typing import Any

from stillframe._records.keys import key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES

_ID_NAMES = ("id", "key")


def tool_id_of(state: StateReader, collection: str, local_id: Any) -> Hashable | None:
    """Return the tool's id in a local id, as a key. Only a format's reader finds such ids."""
    if local_id is None or state.extras.format is None:
        return None

    if type(local_id) is dict:
        local_id = next((local_id[name] for name in _ID_NAMES if name in local_id), None)
    elif type(local_id) is list and is_rekeyed(state, collection):
        local_id = local_id[0]
    elif type(local_id) is list and local_id[-1:] == [None]:
        return None
    return None if local_id is None else key_of(local_id)


def without_tool_id(local_id: Any) -> Any:
    """Return what is left of a local id whose id is another record's now."""
    if type(local_id) is dict:
        return {name: it for name, it in local_id.items() if name not in _ID_NAMES} or None
    return [*local_id[:-1], None] if type(local_id) is list else None


def is_rekeyed(state: StateReader, collection: str) -> bool:
    return collection == ENTITIES and bool(state.extras.key)
