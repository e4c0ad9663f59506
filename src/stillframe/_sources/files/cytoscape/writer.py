"""Writing Cytoscape's JSON, in the shape that was read or else as networkx does."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields
from stillframe._records.spill import SpillMap
from stillframe._sources.files.attributes import DISCRIMINATOR, AttributeWriter
from stillframe._sources.files.cytoscape import reader
from stillframe._sources.files.interface import Content, Output
from stillframe._sources.files.networkx_json import (
    claim_edge_key,
    flags_for,
    heading_for,
    pair_of,
    write_heading,
    write_list,
)
from stillframe._sources.files.text_output import create_text


def write(content: Content, output: Output) -> None:
    flags = flags_for(content)
    heading = heading_for(content, flags, "data", lists=("elements", *reader.GROUPS))
    attributes = AttributeWriter(reader.convention(flags), content.layout, output.report_loss)
    nodes, edges = _nodes(content, attributes, flags), _edges(content, attributes, flags)
    shape = content.layout.get("shape", reader.GROUPED)
    listed = chain(_in_group("nodes", nodes), _in_group("edges", edges))

    with create_text(output, "graph.cyjs") as text:
        if shape == reader.BARE_LIST and not heading:
            write_list(text, None, listed)
            text.write("\n")
            return

        write_heading(text, heading)
        if shape in (reader.LIST, reader.BARE_LIST):
            write_list(text, "elements", listed)
        else:
            is_wrapped = shape == reader.GROUPED or bool(heading)
            text.write('  "elements": {\n' if is_wrapped else "")
            write_list(text, "nodes", nodes)
            text.write(",\n")
            write_list(text, "edges", edges)
            text.write("}" if is_wrapped else "")
        text.write("\n}\n")


def _nodes(content: Content, attributes: AttributeWriter, flags: Fields) -> Iterator[Fields]:
    for record in content.records(ENTITIES):
        id = id_of(record.key)
        ids = {"id": reader.spelled_id(id), "value": id} if "multigraph" in flags else {"id": id}
        yield element_of(ids, attributes.entity(record.value))


def _edges(content: Content, attributes: AttributeWriter, flags: Fields) -> Iterator[Fields]:
    """Yield edges with unique ids and keys. Cytoscape drops repeats, and networkx merges them."""
    with closing(SpillMap()) as used:
        for number, record in enumerate(content.records(RELATIONSHIPS)):
            value, local = record.value, record.local_id or {}
            fields = attributes.relationship(value)
            keeps_id = "id" in local and used.claim(key_of([local["id"]]))
            data = {"id": local["id"]} if keeps_id else {}
            data |= {"source": value["source"], "target": value["target"]}
            if value.get("directed", True) != flags.get("directed", True):
                data["directed"] = False

            if flags.get("multigraph"):
                pair, name = pair_of(value), fields.get(DISCRIMINATOR)
                if type(name) is str and claim_edge_key(used, pair, name):
                    data["key"] = fields.pop(DISCRIMINATOR)
                else:
                    key = local.get("key", number)
                    while not claim_edge_key(used, pair, key):
                        key += 1
                    data["key"] = key
            yield element_of(data, fields)


def element_of(data: Fields, fields: Fields) -> Fields:
    element = {"data": data}
    for name, value in fields.items():
        outer = name.removeprefix(reader.PREFIX)
        if outer in (name, "data", "group"):
            data[name] = value
        else:
            element[outer] = value
    return element


def _in_group(group: str, elements: Iterator[Fields]) -> Iterator[Fields]:
    return ({"group": group, **element} for element in elements)
