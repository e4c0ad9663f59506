"""Changing the parsed value of a node or an edge, so that it reads as another record."""

import copy
from typing import Any, NamedTuple

from stillframe._diff.walk import ABSENT
from stillframe._records.keys import RELATIONSHIPS, id_of
from stillframe._records.record import ENTITIES, Fields, Record, labels_of
from stillframe._sources.files.in_place.respelling import (
    differing_names,
    is_same_record,
)
from stillframe._sources.files.json_graph.items import Parsed, Steps
from stillframe._sources.files.splicing import CannotSplice


class JsonEntry(NamedTuple):
    """An item, with its position in its list. `place` is its name, or else that position."""

    position: int
    place: Any
    item: Any
    parsed: Parsed

    @property
    def record(self) -> Record:
        return self.parsed.record


def rewritten(new: Record, start: JsonEntry, earlier: JsonEntry | None) -> Any:
    """Return the item of `start`, changed where its record differs from `new`."""
    if is_same_record(start.record, new):
        return start.item
    if new.collection not in (ENTITIES, RELATIONSHIPS):
        return new.value["properties"]
    if earlier and type(earlier.item) is not type(start.item) is not dict:
        return rewritten(new, earlier, None)

    box, was = [copy.deepcopy(start.item)], earlier.parsed if earlier else start.parsed
    roles, wanted = _roles(start.record), _roles(new)
    for role in differing_names(roles, wanted):
        steps = start.parsed.roles.get(role, was.roles.get(role))
        value = wanted.get(role, ABSENT)
        if role == "type" and value is not ABSENT:
            value = _spelled_type(value, [it for it in (earlier, start) if it])
        if role == "directed" and "undirected" in {*start.parsed.roles, *was.roles}:
            steps, value = ("undirected",), not value
        if steps is not None or role != "id":
            _put(box, (role,) if steps is None else steps, value)

    old, properties = start.record.value["properties"], new.value["properties"]
    for name in differing_names(old, properties):
        steps = start.parsed.properties.get(name, was.properties.get(name))
        _put(box, (name,) if steps is None else steps, properties.get(name, ABSENT))

    if earlier and type(box[0]) is type(earlier.item) is dict:
        emptied = (name for name, it in start.item.items() if it and box[0].get(name) == {})
        for name in [it for it in emptied if it not in earlier.item]:
            del box[0][name]
    elif earlier and type(box[0]) is dict and is_same_record(earlier.record, new):
        return earlier.item
    return box[0]


def with_id(item: Any, entry: JsonEntry, id: Any) -> Any:
    box = [copy.deepcopy(item)]
    _put(box, entry.parsed.roles["id"], id)
    return box[0]


def _roles(record: Record) -> Fields:
    value = record.value
    if record.collection == ENTITIES:
        found = {"id": id_of(record.key), "type": labels_of(value), "name": value.get("name")}
    else:
        found = {name: value.get(name) for name in ("source", "target")}
        found |= {"type": labels_of(value), "directed": value.get("directed", True)}
    return {role: it for role, it in found.items() if it is not None and it != []}


def _spelled_type(labels: list[str], models: list[JsonEntry]) -> Any:
    """Return labels as a list or as one text, as the first model that has any does."""
    for model in (it for it in models if "type" in it.parsed.roles):
        value = model.item
        for step in model.parsed.roles["type"]:
            value = value[step]
        if type(value) is list:
            return [it for it in value if it in labels] + [it for it in labels if it not in value]
        break
    return labels if len(labels) > 1 else labels[0]


def _put(box: list[Any], steps: Steps, value: Any) -> None:
    *above, last = (0, *steps)
    holder: Any = box
    try:
        for step in above:
            holder = holder.setdefault(step, {}) if type(holder) is dict else holder[step]
        if value is ABSENT:
            del holder[last]
        else:
            holder[last] = value
    except (LookupError, TypeError):
        raise CannotSplice(f"an item has no place for {last!r:.80}") from None
