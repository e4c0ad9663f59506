"""Telling a JSON graph from other JSON, and from the JSON that another format reads in full."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stillframe._errors import SourceError
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Fields, labels_of
from stillframe._sources.files.interface import InputFile, Reading, plain_name
from stillframe._sources.files.json_graph import vocabulary as words
from stillframe._sources.files.json_graph.document import (
    GraphDocument,
    ItemList,
    is_triple,
    sequence_of,
)
from stillframe._sources.files.json_graph.items import Parsed
from stillframe._sources.files.json_graph.reader import as_document
from stillframe._sources.files.json_graph.vocabulary import Vocabulary, plain
from stillframe._sources.files.json_stream import JsonStream, head_text
from stillframe._sources.files.networkx_json import may_have_flags
from stillframe._sources.files.tables.headerless import TRIPLE, are_connected, may_be_triples

_CERTAIN = 3
_MAX_DEPTH = 4
_SAMPLED_ITEMS = 200
_SEARCH_BYTES = 1024 * 1024
_ITEM_BYTES = 16 * 1024
_NAMES = Vocabulary({})

_find_plurals = re.compile(rb's"\s*+:\s*+(?=[\[{])').finditer
_is_named_for_edges = re.compile(r"(?<![a-z])(edge|link|relation|tripl|graph|kg)").search
_is_named_for_triples = re.compile(r"(?<![a-z])(relation|tripl|graph|kg)").search
_is_named_for_nodes = re.compile("(nodes|entities|vertices)$").search


def recognises(file: InputFile) -> int:
    head = head_text(file)
    values, open_objects = _start_of(file, head)
    if not values or (type(values[0]) is dict and "@context" in values[0]):
        return 0
    sequence = sequence_of(values, _NAMES)
    is_alone = head.startswith("{") and len(values) == 1
    if is_alone and _is_networkx(file, values[0]):
        return 0
    _add_lists_beyond_head(file, open_objects)

    documents = [as_document(it, is_alone, sequence, _NAMES, Reading()) for it in values]
    if is_alone and (document := documents[0]):
        is_taken = _is_node_link(document) or _is_memory(document.value)
        return _CERTAIN if _is_graph(document) and not is_taken else 0
    if any(it and _is_graph(it) for it in documents):
        return 0 if _is_memory(values[0]) else _CERTAIN
    return _CERTAIN if _is_graph_sequence(sequence, plain_name(file.name).stem) else 0


def _start_of(file: InputFile, head: str) -> tuple[list[Any], list[Fields]]:
    """Return the values that a text starts with, and the objects that its end cuts short."""
    stream = JsonStream(file, io.StringIO(head))
    values: list[Any] = []
    open_objects: list[Fields] = []

    def fill(put: Any, depth: int) -> None:
        # Only a value that cannot be read whole is taken apart, which is far slower.
        with suppress(SourceError):
            put(stream.value())
            return

        if stream.peek() == "{" and depth < _MAX_DEPTH:
            members: Fields = {}
            put(members)
            open_objects.append(members)
            for name in stream.names():
                fill(lambda value, name=name: members.__setitem__(name, value), depth + 1)
            open_objects.pop()
        elif stream.peek() == "[" and depth < _MAX_DEPTH:
            items: list[Any] = []
            put(items)
            for _ in stream.places():
                fill(items.append, depth + 1)
        else:
            put(stream.value())

    with suppress(SourceError):
        while stream.peek() and len(values) < _SAMPLED_ITEMS:
            fill(values.append, 0)
    is_array = len(values) == 1 and type(values[0]) is list
    return (values[0][:_SAMPLED_ITEMS] if is_array else values), open_objects


def _add_lists_beyond_head(file: InputFile, open_objects: list[Fields]) -> None:
    """Where the head ends among the nodes or the edges, add the start of the others."""
    for holder in open_objects:
        kinds = (words.NODE_LISTS, words.EDGE_LISTS)
        missing = [names for names in kinds if not any(plain(it) in names for it in holder)]
        if len(missing) == 1:
            holder |= _first_list(file, missing[0])
        if len(missing) < len(kinds):
            return


def _first_list(file: InputFile, names: tuple[str, ...]) -> Fields:
    """Return the start of the first list that has one of the names and is not empty, if any."""
    empty: Fields = {}
    for name, start in _likely_lists(file, names):
        (found, *_), _ = _start_of(file, f'{{"{name}":{start}')
        lists = GraphDocument({name: found.get(name)}, _NAMES, Reading()).lists
        if any(it.items for it in lists):
            return {name: found[name]}
        empty = {name: found[name]} if lists else empty
    return empty


def _likely_lists(file: InputFile, names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield names with the text after them. Searching is far quicker than parsing.

    Items may have members of the same names, so each name's first and last places are tried.
    """
    last: dict[str, str] = {}
    with file.open() as stream:
        text = b""
        while chunk := stream.read(_SEARCH_BYTES):
            text = text[-_ITEM_BYTES:] + chunk.replace(b"\0", b"")
            ends: dict[bytes, int] = {}
            for found in _find_plurals(text):
                name_end = found.start() + 1
                ends[text[text.rfind(b'"', 0, name_end) + 1 : name_end]] = found.end()
            for spelled, end in ends.items():
                if plain(name := spelled.decode(errors="replace")) in names:
                    is_first = name not in last
                    last[name] = text[end : end + _ITEM_BYTES].decode(errors="replace")
                    if is_first:
                        yield name, last[name]
    yield from last.items()


def _is_graph(document: GraphDocument) -> bool:
    lists = list(document.all_lists())
    if any(it.steps == ("graph", "nodes") and it.sample() for it in lists):
        return True
    has_nodes = any(it.collection == ENTITIES for it in lists)
    for found in (it for it in lists if it.collection == RELATIONSHIPS):
        name, edges = plain(found.steps[-1]), found.sample()
        is_telling = name in ("edges", "triples", "triplets") and len(found.steps) <= 2
        if has_nodes or name == "graphdict" or any(map(is_triple, edges)):
            return True
        if edges and (
            is_telling or (name != "facts" and "type" in edges[0].roles and len(found.steps) == 1)
        ):
            return True
        if found.steps in (("triples",), ("triplets",)):
            return True
    return False


def _is_networkx(file: InputFile, start: Fields) -> bool:
    if "multigraph" in start:
        return type(start.get("nodes", [])) is list and bool(
            start.keys() & {"links", "edges", "graph"}
        )
    # Sorted members put the links before the flag.
    return (
        list(start)[:1] == ["directed"]
        and "nodes" not in start
        and may_have_flags(file, {"multigraph"})
    )


def _is_node_link(document: GraphDocument) -> bool:
    """Return whether the format `node-link` finds the same ids, ends and types."""
    if type(document.value.get("nodes")) is not list:
        return False

    for found in document.all_lists():
        if found.steps not in (("nodes",), ("links",), ("edges",)) or type(found.items) is dict:
            if found.items or not document.value.keys() & {"links", "edges"}:
                return False
            continue
        for item in found.items[:1]:
            parsed = found.parse(item, None)
            if parsed and not _has_node_link_names(parsed, item, document):
                return False
    return True


def _has_node_link_names(parsed: Parsed, item: Any, document: GraphDocument) -> bool:
    if parsed.record.collection == ENTITIES:
        links = (it for each in document.lists[1:] for it in each.sample())
        may_be_positions = any(type(it.record.value.get("source")) is int for it in links)
        id = parsed.roles["id"]
        is_named = id == ("name",) and "id" not in item
        return id in ((), ("id",)) or is_named or (may_be_positions and id != ("key",))

    kind = plain(str(parsed.roles.get("type", ("",))[0]))
    has_ends = parsed.roles["source"][0] in ("source", "from")
    return has_ends and (kind not in words.PREDICATES or type(parsed.record.value["source"]) is int)


def _is_memory(value: Any) -> bool:
    """Return whether this is a saved answer of the MCP memory server."""
    if type(value) is not dict or value.keys() != {"entities", "relations"}:
        return False
    entities = value["entities"]
    first = entities[0] if type(entities) is list and entities else None
    return entities == [] or (
        type(first) is dict and first.keys() >= {"entityType", "observations"}
    )


def _is_graph_sequence(sequence: ItemList, stem: str) -> bool:
    untyped = []
    for item in sequence.items:
        parsed = sequence.parse(item, None)
        is_memory_line = type(item) is dict and item.get("type") in ("entity", "relation")
        if parsed and not (is_memory_line and item.keys() & {"name", "from"}):
            untyped.append((item, parsed))

    for item, parsed in untyped:
        if parsed.record.collection == RELATIONSHIPS:
            is_marked = "mark" in parsed.roles and item["type"] != "link"
            if is_triple(parsed) or is_marked or (type(item) is dict and _is_named_for_edges(stem)):
                return True
            if parsed.roles.get("type") == (1,) and _is_named_for_triples(stem):
                return True
            continue

        is_kgx = any(it.startswith("biolink:") for it in labels_of(parsed.record.value))
        if is_kgx or (item.keys() >= {"name", "entityType", "observations"} and "type" not in item):
            return True

    is_whole = bool(untyped) and len(untyped) == len(sequence.items)
    records = [parsed.record.value for _, parsed in untyped]
    return is_whole and bool(_is_named_for_nodes(stem) or _are_linked_triples(records))


def _are_linked_triples(edges: list[Fields]) -> bool:
    """Return whether all have a type and some form a path, which translations and rows do not."""
    rows = [[it.get(role) for role in TRIPLE] for it in edges]
    is_text = all(type(it) is str for row in rows for it in row)
    return is_text and may_be_triples(rows) and are_connected(rows)
