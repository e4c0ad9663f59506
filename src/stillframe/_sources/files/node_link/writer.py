"""Records as a node-link document, one node or link to a line."""

from collections.abc import Container, Iterable, Iterator
from contextlib import closing
from typing import IO, Any

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, relationship_key
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._records.spill import SpillMap
from stillframe._sources.files.attributes import (
    DISCRIMINATOR,
    DOCUMENT_ATTRIBUTES,
    GRAPH_ATTRIBUTES,
    AttributeWriter,
    graph_properties,
)
from stillframe._sources.files.interface import Content, Output
from stillframe._sources.files.node_link.reader import FLAGS, LINKS, convention
from stillframe._sources.files.text_output import create_text, to_json


def write(content: Content, output: Output) -> None:
    with (
        create_text(output, "graph.json") as text,
        closing(SpillMap()) as positions,
        closing(SpillMap()) as used_keys,
    ):
        document = _NodeLinkWriter(content, output, positions, used_keys)
        text.write("{\n")
        for name, value in document.heading().items():
            text.write(f"  {to_json(name)}: {to_json(value)},\n")

        write_list(text, "nodes", document.nodes())
        text.write(",\n")
        write_list(text, content.layout.get("links", "edges"), document.links())
        text.write("\n}\n")


def write_list(text: IO[str], name: str | None, items: Iterable[Fields]) -> None:
    text.write(f'  "{name}": [' if name else "[")
    separator = "\n"
    for item in items:
        text.write(f"{separator}    {to_json(item)}")
        separator = ",\n"
    text.write("\n  ]")


def pair_of(value: Fields) -> str:
    return relationship_key(value["source"], None, value["target"], directed=True)


def flags_for(content: Content) -> dict[str, bool]:
    """Return the flags that the file had, changed only where the records contradict them."""
    directions, has_parallels = set[bool](), False
    with closing(SpillMap()) as pairs:
        for record in content.records(RELATIONSHIPS):
            directions.add(record.value.get("directed", True))
            if not has_parallels:
                pair = pair_of(record.value)
                has_parallels = bool(pairs.get(pair)) or "discriminator" in record.value
                pairs[pair] = 1

    flags = dict(content.layout.get("flags", {"directed": True, "multigraph": False}))
    if directions and any(directions) != flags.get("directed", True):
        flags["directed"] = any(directions)
    if has_parallels and "multigraph" in flags:
        flags["multigraph"] = True
    return flags


def heading_for(
    content: Content, flags: Fields, graph_field: str, *, lists: Container[str]
) -> Fields:
    """What comes before the lists: the flags, the graph's attributes and the document's own."""
    whole, fields = graph_properties(content), dict(flags)
    if GRAPH_ATTRIBUTES in whole or content.layout.get(f"has_{graph_field}", not content.layout):
        fields[graph_field] = whole.get(GRAPH_ATTRIBUTES, {})

    for name, value in whole.get(DOCUMENT_ATTRIBUTES, {}).items():
        if name not in lists and name not in FLAGS and not fields.get(name):
            fields[name] = value
    return fields


def claim(used: SpillMap, place: str) -> bool:
    """Take a place, and return whether it was free."""
    is_free = used.get(place) is None
    used[place] = 1
    return is_free


class _NodeLinkWriter:
    def __init__(
        self, content: Content, output: Output, positions: SpillMap, used_keys: SpillMap
    ) -> None:
        self._content = content
        self._layout = layout = content.layout
        self._id_field = content.options.get("id", "id")
        self._flags = flags_for(content)
        rule = convention(self._id_field, is_multigraph=self._flags.get("multigraph", False))
        self._attributes = AttributeWriter(rule, layout, output.report_loss)
        self._by_position = layout.get(
            "by_position", content.options.get("endpoints") == "position"
        )
        self._keeps_keys = "keys" in content.options
        self._positions = positions
        self._used_keys = used_keys

    def heading(self) -> Fields:
        return heading_for(self._content, self._flags, "graph", lists=("nodes", *LINKS))

    def nodes(self) -> Iterator[Fields]:
        for position, record in enumerate(self._content.records(ENTITIES)):
            id, fields = id_of(record.key), self._attributes.entity(record.value)
            if self._by_position:
                self._positions[record.key] = position

            is_named_by_id = type(id) is str and record.key == id == fields.get("name")
            if is_named_by_id and self._layout.get("lacks_ids"):
                yield fields
            else:
                yield {self._id_field: id, **fields}

    def links(self) -> Iterator[Fields]:
        for record in self._content.records(RELATIONSHIPS):
            value, fields = record.value, self._attributes.relationship(record.value)
            if value.get("directed", True) != self._flags.get("directed", True):
                fields["directed"] = False

            if self._flags.get("multigraph"):
                self._add_key(record, fields)

            names = self._layout.get("ends", ("source", "target"))
            source, target = ("source", "target") if fields.keys() & set(names) else names
            yield {source: self._end(value["source"]), target: self._end(value["target"]), **fields}

    def _add_key(self, record: Record, fields: Fields) -> None:
        """Give each link between two nodes a key of its own, or networkx would merge them."""
        pair, key = pair_of(record.value), fields.get(DISCRIMINATOR)
        is_data = type(key) is str or (key is not None and self._keeps_keys)
        if is_data and self._claim(pair, key):
            fields["key"] = fields.pop(DISCRIMINATOR)
        elif self._keeps_keys:
            return
        elif type(record.local_id) is int and self._claim(pair, record.local_id):
            fields["key"] = record.local_id
        else:
            counter = self._used_keys.get(pair) or 0
            while not self._claim(pair, counter):
                counter += 1
            self._used_keys[pair] = counter + 1
            fields["key"] = counter

    def _claim(self, pair: str, key: Any) -> bool:
        return claim(self._used_keys, f"{pair} [{key_of(key)}")

    def _end(self, id: Any) -> Any:
        position = self._positions.get(key_of(id)) if self._by_position else None
        return id if position is None else position
