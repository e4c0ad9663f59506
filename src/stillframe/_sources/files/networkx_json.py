"""What node-link JSON and Cytoscape's JSON share, because networkx writes both.

A document has a heading, a list of nodes and a list of edges. The heading holds the graph's
attributes and two flags, `directed` and `multigraph`. In a multigraph each edge has a `key`.
"""

from collections.abc import Container, Iterable
from contextlib import closing
from typing import IO, Any

from stillframe._records.keys import RELATIONSHIPS, key_of, relationship_key
from stillframe._records.record import Fields
from stillframe._records.spill import SpillMap
from stillframe._sources.files.attributes import (
    DOCUMENT_ATTRIBUTES,
    GRAPH_ATTRIBUTES,
    graph_properties,
)
from stillframe._sources.files.interface import Content, InputFile
from stillframe._sources.files.text_input import is_found_in
from stillframe._sources.files.text_output import to_json

FLAGS = ("directed", "multigraph")


def may_have_flags(file: InputFile, flags: set[str]) -> bool:
    """Return whether any of the flags may be in the file. This is far quicker than parsing it."""
    quoted = [f'"{flag}"'.encode() for flag in flags]
    return bool(flags) and is_found_in(file, lambda text: any(it in text for it in quoted))


def write_list(text: IO[str], name: str | None, items: Iterable[Fields]) -> None:
    text.write(f'  "{name}": [' if name else "[")
    separator = "\n"
    for item in items:
        text.write(f"{separator}    {to_json(item)}")
        separator = ",\n"
    text.write("\n  ]")


def pair_of(value: Fields) -> str:
    """Return a key for a relationship's source and target, whatever its type."""
    return relationship_key(value["source"], None, value["target"], directed=True)


def flags_for(content: Content) -> dict[str, bool]:
    """Return the flags that the file had, changed only where the records contradict them."""
    directions, has_parallels = set[bool](), False
    with closing(SpillMap()) as pairs:
        for record in content.records(RELATIONSHIPS):
            directions.add(record.value.get("directed", True))
            if not has_parallels:
                is_repeat = not pairs.claim(pair_of(record.value))
                has_parallels = is_repeat or "discriminator" in record.value

    flags = dict(content.layout.get("flags", {"directed": True, "multigraph": False}))
    if directions and any(directions) != flags.get("directed", True):
        flags["directed"] = any(directions)
    if has_parallels and "multigraph" in flags:
        flags["multigraph"] = True
    return flags


def heading_for(
    content: Content, flags: Fields, graph_field: str, *, lists: Container[str]
) -> Fields:
    """Return the fields before the lists: the flags, and the graph's and document's attributes."""
    whole, fields = graph_properties(content), dict(flags)
    if GRAPH_ATTRIBUTES in whole or content.layout.get(f"has_{graph_field}", not content.layout):
        fields[graph_field] = whole.get(GRAPH_ATTRIBUTES, {})

    for name, value in whole.get(DOCUMENT_ATTRIBUTES, {}).items():
        if name not in lists and name not in FLAGS and not fields.get(name):
            fields[name] = value
    return fields


def write_heading(text: IO[str], heading: Fields) -> None:
    text.write("{\n")
    for name, value in heading.items():
        text.write(f"  {to_json(name)}: {to_json(value)},\n")


def claim_edge_key(used: SpillMap, pair: str, key: Any) -> bool:
    """Reserve a multigraph key between a pair of nodes, and return whether it was free."""
    return used.claim(f"{pair} [{key_of(key)}")
