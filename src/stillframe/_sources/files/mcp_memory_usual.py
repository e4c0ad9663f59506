"""Reading many lines at once that have just the fields which the MCP memory server writes."""

from itertools import chain
from operator import itemgetter
from typing import Any

from stillframe._records.plain_records import plain_entities, plain_relationships
from stillframe._records.record import Record

_FIELD_COUNT = 4


def usual_records(lines: list[Any]) -> list[Record] | None:
    """Return the records of some lines, or None unless each is a usual one that holds only text."""
    try:
        entities = [it for it in lines if it["type"] == "entity"]
        relations = [it for it in lines if it["type"] == "relation"]
        names, kinds, observations = _columns(entities, "name", "entityType", "observations")
        sources, types, targets = _columns(relations, "from", "relationType", "to")
    except (KeyError, TypeError):
        return None

    texts = chain(names, kinds, sources, types, targets, chain.from_iterable(observations))
    is_usual = (
        len(entities) + len(relations) == len(lines)
        and set(map(len, lines)) == {_FIELD_COUNT}
        and set(map(type, observations)) <= {list}
        and set(map(type, texts)) == {str}
        and "" not in kinds + types
    )
    if not is_usual:
        return None

    properties = [{"observations": it} for it in observations]
    return [
        *plain_entities(names, kinds, properties),
        *plain_relationships(sources, types, targets, [{} for _ in relations]),
    ]


def _columns(lines: list[Any], *names: str) -> list[list[Any]]:
    return [list(map(itemgetter(name), lines)) for name in names]
