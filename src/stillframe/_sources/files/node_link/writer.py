"""Writing a node-link document, with one node or link on each line."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._records.spill import SpillMap
from stillframe._sources.files.attributes import DISCRIMINATOR, AttributeWriter
from stillframe._sources.files.interface import Content, Output
from stillframe._sources.files.networkx_json import (
    claim_edge_key,
    flags_for,
    heading_for,
    pair_of,
    write_heading,
    write_list,
)
from stillframe._sources.files.node_link.reader import LINKS, convention
from stillframe._sources.files.text_output import create_text


def write(content: Content, output: Output) -> None:
    with (
        create_text(output, "graph.json") as text,
        closing(SpillMap()) as positions,
        closing(SpillMap()) as used_keys,
    ):
        document = _NodeLinkWriter(content, output, positions, used_keys)
        write_heading(text, document.heading())
        write_list(text, "nodes", document.nodes())
        text.write(",\n")
        write_list(text, content.layout.get("links", "edges"), document.links())
        text.write("\n}\n")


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
        if is_data and claim_edge_key(self._used_keys, pair, key):
            fields["key"] = fields.pop(DISCRIMINATOR)
        elif self._keeps_keys:
            return
        elif type(record.local_id) is int and claim_edge_key(
            self._used_keys, pair, record.local_id
        ):
            fields["key"] = record.local_id
        else:
            counter = self._used_keys.get(pair) or 0
            while not claim_edge_key(self._used_keys, pair, counter):
                counter += 1
            self._used_keys[pair] = counter + 1
            fields["key"] = counter

    def _end(self, id: Any) -> Any:
        position = self._positions.get(key_of(id)) if self._by_position else None
        return id if position is None else position
