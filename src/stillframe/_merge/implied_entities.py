"""Entities that are there only as the ends of relationships, as in an edge list or in RDF."""

from stillframe._merge.groups import ends_of, relationship_keys_at
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange


def says_something(entity: Fields | None) -> bool:
    """Return whether an entity has any content, and so is more than an end."""
    return bool(entity) and entity != {"properties": {}}


def with_implied_entities(ours: StateReader, changes: list[RecordChange]) -> list[RecordChange]:
    """Amend the changes, so that an empty entity is there exactly if it has a relationship."""
    old_links = [old for old, _ in changes if old and old.collection == RELATIONSHIPS]
    new_links = [new for _, new in changes if new and new.collection == RELATIONSHIPS]
    leaving = {it.key for it in old_links}
    needed = {end for it in new_links for end in ends_of(it.value)}
    loose = {end for it in old_links for end in ends_of(it.value)}
    made = {new.key for _, new in changes if new and new.collection == ENTITIES}
    edited = {old.key for old, _ in changes if old and old.collection == ENTITIES}

    def is_linked(key: str) -> bool:
        return key in needed or any(it not in leaving for it in relationship_keys_at(ours, key))

    # An entity that goes stays as an empty one, if it is still an end.
    amended = []
    for old, new in changes:
        if old and not new and old.collection == ENTITIES and is_linked(old.key):
            new = None if old.key in made else _empty(old.key)
        amended.append(RecordChange(old, new))

    # Ends come and go with their relationships.
    settled = {new.key for _, new in amended if new and new.collection == ENTITIES}
    for key in sorted((needed | loose) - settled):
        value = None if key in edited else ours.get(ENTITIES, key)
        if value is None and key in needed:
            amended.append(RecordChange(None, _empty(key)))
        elif value == _empty(key).value and not is_linked(key):
            amended.append(RecordChange(_empty(key), None))
    return amended


def _empty(key: str) -> Record:
    return Record(ENTITIES, key, {"properties": {}})
