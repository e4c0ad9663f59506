"""Making many graph records of the plainest kind at once, which is quicker than one by one.

Each argument is a column, with an item for each record. Ids are text, and "" stands for no value.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any

from stillframe._records.keys import RELATIONSHIPS, directed_keys, keys_of
from stillframe._records.record import ENTITIES, Fields, Record, quick_record


def plain_entities(
    ids: list[str],
    types: list[str],
    properties: list[Fields],
    names: Sequence[str] = (),
    local_ids: list[str] | None = None,
) -> Iterator[Record]:
    """Yield what `entity_record` gives for each."""
    values: list[Fields] = [{"properties": it} for it in properties]
    fill(values, "type", types)
    fill(values, "name", names)
    return _records(ENTITIES, keys_of(ids), values, local_ids)


def plain_relationships(
    sources: list[str],
    types: list[str],
    targets: list[str],
    properties: list[Fields],
    local_ids: list[str] | None = None,
) -> Iterator[Record]:
    """Yield what `relationship_record` gives for each. They are directed."""
    rows = zip(sources, targets, properties, strict=True)
    values: list[Fields] = [{"source": a, "target": b, "properties": it} for a, b, it in rows]
    fill(values, "type", types)
    return _records(RELATIONSHIPS, directed_keys(sources, types, targets), values, local_ids)


def fill(
    maps: list[Fields], name: str, texts: Sequence[str], parse: Callable[[str], Any] | None = None
) -> None:
    """Give each map the value of its text, unless that is empty."""
    present = filter(None, texts)
    values = map(parse, present) if parse else present
    for fields, value in zip(compress(maps, texts), values, strict=True):
        fields[name] = value


def _records(
    collection: str, keys: list[str], values: list[Fields], local_ids: list[str] | None
) -> Iterator[Record]:
    ids = [it or None for it in local_ids] if local_ids else repeat(None)
    return map(quick_record, zip(repeat(collection), keys, values, ids))
