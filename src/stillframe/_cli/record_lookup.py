"""Looking up a record by the key or the name that a user typed."""

from typing import NamedTuple

from stillframe._api.views import View
from stillframe._errors import AmbiguousRef
from stillframe._records.record import ENTITIES

KEY_HELP = "A record: KEY, COLLECTION:KEY or an entity's name."
KEY_HINT = "Give the record's key, which a diff shows after its name."


class RecordAddress(NamedTuple):
    collection: str
    key: str


def record_with_key(view: View, text: str) -> RecordAddress | None:
    """Find the record that KEY or COLLECTION:KEY names."""
    prefix, _, rest = text.partition(":")
    if prefix in view.counts and view.records.get(prefix, rest) is not None:
        return RecordAddress(prefix, rest)

    places = [RecordAddress(collection, text) for collection in view.counts]
    return _only(text, [it for it in places if view.records.get(*it) is not None])


def entity_with_name(view: View, name: str) -> RecordAddress | None:
    """Find an entity by its name. This reads every entity, so try a key first."""
    entities = view.records.items(ENTITIES)
    return _only(
        name, [RecordAddress(ENTITIES, key) for key, it in entities if it.get("name") == name]
    )


def _only(text: str, found: list[RecordAddress]) -> RecordAddress | None:
    if len(found) <= 1:
        return next(iter(found), None)

    candidates = [f"{collection}:{key}" for collection, key in found]
    error = AmbiguousRef(f"{text!r} could mean several records.", candidates=candidates)
    error.hint = "Give one of these."
    raise error
