"""Reading one node or edge, and noting where in it each part of its record is."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from stillframe._records.record import Fields, Record, entity_record, relationship_record
from stillframe._sources.files.json_graph import vocabulary as words
from stillframe._sources.files.json_graph.vocabulary import Vocabulary, plain

# The steps from an item to one of its values.
Steps = tuple[Any, ...]

_ID_TYPES = (str, int, float, bool)


class Parsed(NamedTuple):
    """An item's record. `roles` locates its id, name, type and ends, and `properties` the rest."""

    record: Record
    roles: Mapping[str, Steps]
    properties: Mapping[str, Steps]


class _Members:
    """The values of an item that have not been given a role yet."""

    def __init__(self, item: Fields) -> None:
        self.values: dict[Steps, Any] = {(name,): value for name, value in item.items()}
        self.roles: dict[str, Steps] = {}
        for name, value in item.items():
            if type(value) is dict and plain(name) in words.PROPERTY_MAPS:
                self.open(name)
                break

        self._by_name = {plain(steps[-1]): steps for steps in reversed(self.values)}

    def open(self, name: str) -> None:
        self.values |= {(name, inner): it for inner, it in self.values.pop((name,)).items()}

    def take(self, role: str, names: Iterable[str], types: tuple[type, ...], depth: int = 2) -> Any:
        """Give a role to the first fitting value. The item's own come before nested ones."""
        found = [self._by_name[name] for name in names if name in self._by_name]
        for steps in sorted(found, key=len):
            value = self.values.get(steps)
            is_labels = type(value) is list and value and all(type(it) is str for it in value)
            if len(steps) <= depth and type(value) in types and (is_labels or type(value) != list):  # noqa: E721
                return self.take_at(role, steps)
        return None

    def take_at(self, role: str, steps: Steps) -> Any:
        self.roles[role] = steps
        return self.values.pop(steps)

    def rest(self) -> tuple[Fields, dict[str, Steps]]:
        """Return the properties, and where each is."""
        places: dict[str, Steps] = {}
        for steps, value in self.values.items():
            name = steps[-1]
            if len(steps) > 1 and plain(steps[0]) not in words.PROPERTY_MAPS:
                if value == {}:
                    continue
                name = ".".join(steps)
            while name in places:
                name = f"{steps[0]}.{name}"
            places[name] = steps
        return {name: self.values[steps] for name, steps in places.items()}, places


def read_node(
    item: Any,
    id_names: Iterable[str],
    *,
    id: Any = None,
    kind: str | None = None,
    mixed: bool = False,
) -> Parsed | None:
    """Return None if the item has no id. `id` and `kind` are what its place in the file says."""
    if type(item) is not dict:
        if id is not None:
            return Parsed(entity_record(id, properties={"value": item}), {}, {"value": ()})
        is_id = type(item) in _ID_TYPES
        return Parsed(entity_record(item, type=kind), {"id": ()}, {}) if is_id else None

    members = _Members(item)
    if mixed and item.get("type") in words.NODE_MARKS:
        members.take_at("mark", ("type",))
    if id is None:
        id = members.take("id", id_names, _ID_TYPES, depth=1)
    elif item.get("id") == id:
        members.take_at("id", ("id",))
    if id is None:
        return None

    types = kind or members.take("type", words.NODE_TYPES, (str, list))
    # Beside a name, and in the manner of property graphs, a label is a type.
    if types is None and item.keys() & {"name", "text", "properties"}:
        types = members.take("type", ("label",), (str,), depth=1)
    name = members.take("name", words.NODE_NAMES, (str,))
    properties, places = members.rest()
    labels = [types] if type(types) is str else types or ()
    record = entity_record(id, labels=labels, name=name, properties=properties)
    return Parsed(record, members.roles, places)


def read_edge(
    item: Any, names: Vocabulary, *, directed: bool = True, id: Any = None, mixed: bool = False
) -> Parsed | None:
    """Return None if the item lacks an end. `id` is its name, if the edges are in an object."""
    if type(item) is not dict:
        return _read_row(item, directed=directed) if type(item) is list else None

    for pair in names.ends_among(tuple(item)):
        source_at, target_at = (_id_place(name, item[name], names) for name in pair)
        if source_at and target_at:
            break
    else:
        return None

    members = _Members(item)
    for steps in (source_at, target_at):
        if len(steps) > 1:
            members.open(steps[0])
    source, target = members.take_at("source", source_at), members.take_at("target", target_at)
    if mixed and item.get("type") in words.EDGE_MARKS:
        members.take_at("mark", ("type",))
    elif item.get("_type") == "edge":  # GraphSON has the real type in `_label`.
        members.take_at("mark", ("_type",))
    if id is None:
        id = members.take("id", words.EDGE_IDS, (str, int), depth=1)
    for flag in ("directed", "undirected"):
        if type(item.get(flag)) is bool:
            directed = members.take_at(flag, (flag,)) == (flag == "directed")

    kind = members.take("type", names.edge_types, (str,))
    properties, places = members.rest()
    record = relationship_record(
        source, kind, target, directed=directed, properties=properties, local_id=id
    )
    return Parsed(record, members.roles, places)


def read_pair(item: Any, source: str) -> Parsed | None:
    """Read `[predicate, object]`, as LlamaIndex lists them under their subject."""
    if type(item) is not list or [type(it) for it in item] != [str, str]:
        return None
    return Parsed(relationship_record(source, *item), {"type": (0,), "target": (1,)}, {})


def _read_row(row: list[Any], *, directed: bool) -> Parsed | None:
    """Read `[subject, predicate, object]` or `[source, target]`, and a weight or a map after it."""
    is_triple = len(row) > 2 and type(row[1]) is str and type(row[2]) is not dict
    is_triple = is_triple and not (len(row) == 3 and type(row[2]) is float)
    roles = ("source", "type", "target") if is_triple else ("source", "target")
    ends, rest = row[: len(roles)], row[len(roles) :]
    if len(ends) < 2 or len(rest) > 1 or any(type(it) not in _ID_TYPES for it in ends):
        return None

    properties: Fields = {"value": rest[0]} if rest else {}
    places: dict[str, Steps] = {"value": (len(roles),)} if rest else {}
    if rest and type(rest[0]) is dict:
        properties, places = dict(rest[0]), {name: (len(roles), name) for name in rest[0]}
    kind = row[1] if is_triple else None
    record = relationship_record(ends[0], kind, ends[-1], directed=directed, properties=properties)
    return Parsed(record, {role: (index,) for index, role in enumerate(roles)}, places)


def _id_place(name: str, end: Any, names: Vocabulary) -> Steps | None:
    """Return where the id of an end is. The end may be a copy of its node."""
    if type(end) is not dict:
        return (name,) if type(end) in _ID_TYPES else None
    own = {plain(inner): inner for inner, value in end.items() if type(value) in _ID_TYPES}
    return next(((name, own[it]) for it in (*names.node_ids, "@value") if it in own), None)
