"""Converting a graph to and from networkx.

An entity's type, labels and name, and a relationship's type, become attributes of those names.
A property that would be mistaken for one of them gets an underscore in front, and loses it again
on the way back. List ids become tuples.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import networkx

from stillframe._errors import DataLoss
from stillframe._graph.model import Entity, Relationship
from stillframe._records.keys import RELATIONSHIPS, key_of, repeat_key
from stillframe._records.record import Fields, Record, entity_record, relationship_record
from stillframe._values.encoding import encode

_NODE_STRUCTURE = ("type", "labels", "name")
_EDGE_STRUCTURE = ("type", "directed", "discriminator")


def to_networkx(
    entities: Iterable[Entity], relationships: Iterable[Relationship]
) -> networkx.MultiGraph[Any]:
    edges = list(relationships)
    is_directed = not edges or any(edge.directed for edge in edges)
    graph: networkx.MultiGraph[Any]
    graph = networkx.MultiDiGraph() if is_directed else networkx.MultiGraph()

    for entity in entities:
        node = _hashable(entity.id)
        if node in graph:
            raise DataLoss(f"networkx would merge two entities under the id {node!r}.")

        labels = list(entity.labels) if len(entity.labels) > 1 else None
        structure: Fields = {"type": entity.type, "labels": labels, "name": entity.name}
        graph.add_nodes_from([(node, _attributes(structure, entity.properties))])

    for edge in edges:
        directed = None if edge.directed == is_directed else False
        structure = {"type": edge.type, "directed": directed, "discriminator": edge.discriminator}
        ends = _hashable(edge.source), _hashable(edge.target)
        graph.add_edges_from([(*ends, _attributes(structure, edge.properties))])
    return graph


def from_networkx(graph: networkx.Graph[Any]) -> Iterator[Record]:
    for node, attributes in graph.nodes(data=True):
        structure, properties = _split(attributes, _NODE_STRUCTURE)
        yield entity_record(_tuples_to_lists(node), properties=properties, **structure)

    edges = []
    rows: Any = (
        graph.edges(keys=True, data=True)
        if isinstance(graph, networkx.MultiGraph)
        else ((source, target, 0, data) for source, target, data in graph.edges(data=True))
    )
    for source, target, edge_key, attributes in rows:
        structure, properties = _split(attributes, _EDGE_STRUCTURE)
        # networkx makes up integer keys itself, so only other keys mean something.
        defaults: Fields = {
            "type": None,
            "directed": graph.is_directed(),
            "discriminator": None if type(edge_key) is int else _tuples_to_lists(edge_key),
        }
        ends = {"source": _tuples_to_lists(source), "target": _tuples_to_lists(target)}
        edges.append(relationship_record(properties=properties, **ends, **defaults | structure))

    seen: Counter[str] = Counter()
    for edge in sorted(edges, key=lambda edge: (edge.key, encode(edge.value))):
        seen[edge.key] += 1
        if seen[edge.key] > 1:
            yield edge._replace(key=repeat_key(RELATIONSHIPS, edge.key, seen[edge.key]))
        else:
            yield edge


def _attributes(structure: Fields, properties: Fields) -> Fields:
    attributes = {name: value for name, value in structure.items() if value is not None}
    for name, value in properties.items():
        is_escaped = name.startswith("_") and name.lstrip("_") in structure
        would_clash = name in structure and (
            structure[name] is not None or _is_structural(name, value)
        )
        attributes["_" + name if is_escaped or would_clash else name] = value
    return attributes


def _split(attributes: Fields, structural: tuple[str, ...]) -> tuple[Fields, Fields]:
    structure, properties = {}, {}
    for name, value in attributes.items():
        if name in structural and _is_structural(name, value):
            structure[name] = value
            continue

        is_escaped = isinstance(name, str) and name.lstrip("_") in structural
        plain_name = name.removeprefix("_") if is_escaped else name
        if plain_name in properties:
            raise DataLoss(f"The attributes {plain_name} and _{plain_name} would be merged.")
        properties[plain_name] = value
    return structure, properties


def _is_structural(name: str, value: Any) -> bool:
    """Return whether an attribute's value is valid for the record field of that name."""
    if name == "labels":
        is_texts = type(value) is list and all(type(label) is str for label in value)
        return is_texts and len(value) > 1 and value == sorted(set(value))
    if name == "directed":
        return value is False
    return value is not None if name == "discriminator" else type(value) is str


def _hashable(id: Any) -> Any:
    if type(id) is list:
        return tuple(map(_hashable, id))
    return key_of(id) if type(id) is dict else id


def _tuples_to_lists(node: Any) -> Any:
    return list(map(_tuples_to_lists, node)) if type(node) is tuple else node
