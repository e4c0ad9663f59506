"""Finding the lists of nodes and edges in a JSON value.

A file is one document, or a sequence (an array, or JSON Lines) of nodes, edges and documents. A
document is an object that has such lists, at its top or a few levels down. What else it holds is
its remainder.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ENTITIES, Fields
from stillframe._sources.files.interface import Reading
from stillframe._sources.files.json_graph import vocabulary as words
from stillframe._sources.files.json_graph.items import (
    Parsed,
    Steps,
    read_edge,
    read_node,
    read_pair,
)
from stillframe._sources.files.json_graph.vocabulary import Vocabulary, plain
from stillframe._sources.files.unknown_records import unknown_record
from stillframe._values.encoding import encode

DOCUMENTS = "documents"
TRIPLETS = "triplets"

_MAX_DEPTH = 4
_SAMPLED_ITEMS = 20
_DIGEST_DIGITS = 12
_MAX_TITLE_CHARACTERS = 200
_PLAIN_SOURCES = ("source", "subject", "head", "from")


@dataclass
class ItemList:
    """An array of items, or an object of items by name, at `steps` from its document.

    `parse` is given an item and its name. A group is one of several lists in an object.
    """

    steps: Steps
    collection: str | None
    items: Any
    parse: Callable[[Any, str | None], Parsed | None]
    is_group: bool = False

    def places(self) -> Iterator[tuple[Any, Any]]:
        """Yield each item after its index or name."""
        return iter(self.items.items()) if type(self.items) is dict else enumerate(self.items)

    def read(self, place: Any, item: Any, reading: Reading) -> Parsed:
        name = place if type(self.items) is dict else None
        if parsed := self.parse(item, name):
            return parsed
        fields = item if type(item) is dict and name is None else {name or "value": item}
        return Parsed(unknown_record(fields, reading), {}, {})

    def sample(self) -> list[Parsed]:
        named = type(self.items) is dict
        found = (self.parse(it, at if named else None) for at, it in self.places())
        return [it for it in islice(found, _SAMPLED_ITEMS) if it]


class GraphDocument:
    """An object that holds lists of nodes or edges.

    `parts` are the documents in its arrays, each with the steps to its array and its index there.
    """

    def __init__(self, value: Fields, names: Vocabulary, reading: Reading, depth: int = 0) -> None:
        self.value = value
        self.lists: list[ItemList] = []
        self.parts: list[tuple[Steps, int, GraphDocument]] = []
        self._names = names
        self._reading = reading
        rest = self._search(value, (), depth)
        self.remainder: Fields = {} if rest is ABSENT else rest

    def all_lists(self) -> Iterator[ItemList]:
        yield from self.lists
        for _, _, part in self.parts:
            yield from part.all_lists()

    @property
    def has_items(self) -> bool:
        return any(it.items for it in self.all_lists())

    @property
    def key(self) -> str:
        """What identifies it among several: its id or title, or else its remainder."""
        for name in ("id", "label", "name", "title"):
            if type(title := self.remainder.get(name)) in (str, int):
                return key_of(str(title)[:_MAX_TITLE_CHARACTERS])
        return hashlib.sha256(encode(self.remainder)).hexdigest()[:_DIGEST_DIGITS]

    def _search(self, holder: Fields, steps: Steps, depth: int) -> Any:
        """Note the lists in and below an object, and return what is left of it."""
        rest = dict(holder)
        edges = list(self._edge_lists(holder, steps, rest))
        # Further down, a list of `entities` with no edges beside it could be anything.
        if edges or not steps or (steps == ("graph",) and "nodes" in holder):
            self.lists += self._node_lists(holder, steps, rest, edges)
        self.lists += edges

        for name, value in list(rest.items()) if depth < _MAX_DEPTH and not edges else ():
            if type(value) is dict:
                rest[name] = self._search(value, (*steps, name), depth + 1)
            elif type(value) is list:
                rest[name] = self._search_array(value, (*steps, name), depth + 1)
        rest = {name: value for name, value in rest.items() if value is not ABSENT}
        return rest if rest or not holder else ABSENT

    def _search_array(self, array: list[Any], steps: Steps, depth: int) -> Any:
        found = ItemList(steps, RELATIONSHIPS, array, self._edge_parser({}))
        if any(map(is_triple, found.sample())):
            self.lists.append(found)
            return ABSENT

        rest = []
        for index, item in enumerate(array):
            if part := document_in(item, self._names, self._reading, depth):
                self.parts.append((steps, index, part))
            else:
                rest.append(item)
        return rest if rest or not array else ABSENT

    def _edge_parser(self, holder: Fields) -> Callable[[Any, str | None], Parsed | None]:
        options = holder.get("options")
        is_undirected = type(options) is dict and options.get("type") == "undirected"
        directed = holder.get("directed") is not False and not is_undirected
        return lambda item, name: read_edge(item, self._names, directed=directed, id=name)

    def _edge_lists(self, holder: Fields, steps: Steps, rest: Fields) -> Iterator[ItemList]:
        for name, value in holder.items():
            if name == "graph_dict" and type(value) is dict:
                yield ItemList((*steps, name), RELATIONSHIPS, {}, lambda item, name: None)
                yield from _groups(name, steps, rest, RELATIONSHIPS, read_pair)
            elif name == TRIPLETS and has_triplet_index(holder):
                listed = set(map(triplet_of, holder["relations"].values()))
                rest[name] = sorted((it for it in value if tuple(it) not in listed), key=repr)
                if not rest[name]:
                    del rest[name]
            elif plain(name) in words.EDGE_LISTS and type(value) in (list, dict):
                found = ItemList((*steps, name), RELATIONSHIPS, value, self._edge_parser(holder))
                if not value or found.sample():
                    del rest[name]
                    yield found
                elif type(value) is list and type(value[0]) is dict and not steps:
                    self._reading.warn(
                        f"No ends were found in `{name}`, so it is kept whole, and not as edges."
                        " The options `source` and `target` name their fields."
                    )

    def _node_lists(
        self, holder: Fields, steps: Steps, rest: Fields, edges: list[ItemList]
    ) -> Iterator[ItemList]:
        for name, value in holder.items():
            if plain(name) not in words.NODE_LISTS or type(value) not in (list, dict):
                continue
            members = value.values() if type(value) is dict else ()
            if members and all(type(it) is list for it in members):
                ids = self._id_names([it for group in members for it in group], edges)
                yield from _groups(name, steps, rest, ENTITIES, partial(_typed_node, ids))
                continue

            ids = self._id_names([] if members else value, edges)
            del rest[name]
            yield ItemList((*steps, name), ENTITIES, value, partial(_named_node, ids))

    def _id_names(self, nodes: list[Any], edges: list[ItemList]) -> tuple[str, ...]:
        """Return the fields that may hold a node's id, first the one that the edges mention."""
        usual = self._names.node_ids
        first = next((it for it in nodes if type(it) is dict), {})
        own = {plain(name): name for name in first}
        fields = [own[it] for it in usual if it in own]
        if len(fields) < 2:
            return usual

        sampled = (parsed.record.value for each in edges for parsed in each.sample())
        ends = {str(edge[end]) for edge in sampled for end in ("source", "target")}
        best = max(fields, key=lambda name: len(ends & _texts(nodes, name)))
        if best != fields[0]:
            self._reading.warn(
                f"Nodes are identified by `{best}`, not `{fields[0]}`, since edges mention that."
                " The option `id` names another field."
            )
        return (plain(best), *usual)


def document_in(
    item: Any, names: Vocabulary, reading: Reading, depth: int = 0
) -> GraphDocument | None:
    """Return an item of a sequence as a document, if it has a list of edges."""
    if type(item) is not dict or not any(type(it) in (dict, list) for it in item.values()):
        return None
    found = GraphDocument(item, names, reading, depth)
    lists = list(found.all_lists())
    has_edges = any(it.collection == RELATIONSHIPS and it.items for it in lists)
    is_pair = len({it.collection for it in lists}) > 1
    is_bare = bool(lists) and not found.has_items and not read_node(item, ("id", "name"))
    return found if has_edges or is_pair or is_bare else None


def sequence_of(items: list[Any], names: Vocabulary) -> ItemList:
    """Return a file's own array or lines, which may hold both nodes and edges."""
    ids = [it for it in names.node_ids if it not in words.WEAK_IDS] or names.node_ids

    def parse(item: Any, name: str | None) -> Parsed | None:
        if type(item) is not dict:
            return read_edge(item, names)
        edge = read_edge(item, names, mixed=True)
        # A node may have a `start` and an `end`, as a gene does.
        pairs = [pair for pair in names.ends_among(tuple(item)) if pair[0] in _PLAIN_SOURCES]
        if pairs or (edge and (is_triple(edge) or not item.keys() & {"name", "category"})):
            return edge
        return read_node(item, ids, mixed=True) or edge

    return ItemList((), None, items, parse)


def is_triple(parsed: Parsed) -> bool:
    """Return whether an item is an edge by its own field names, wherever it stands."""
    if parsed.record.collection != RELATIONSHIPS or "type" not in parsed.roles:
        return False
    source, kind = (plain(str(parsed.roles[role][0])) for role in ("source", "type"))
    return (
        kind in words.PREDICATES
        or source.startswith(("subj", "head"))
        or source + kind in ("sp", "hr")
    )


def has_triplet_index(holder: Mapping[str, Any]) -> bool:
    """Return whether this is LlamaIndex's property graph, whose `triplets` repeat its relations."""
    triplets = holder.get(TRIPLETS)
    return (
        type(holder.get("relations")) is dict
        and type(triplets) is list
        and all(type(it) is list and all(type(word) is str for word in it) for it in triplets)
    )


def triplet_of(relation: Any) -> tuple[str, ...]:
    fields = relation if type(relation) is dict else {}
    return tuple(str(fields.get(name)) for name in ("source_id", "label", "target_id"))


def _groups(
    name: str,
    steps: Steps,
    rest: Fields,
    collection: str,
    read: Callable[[Any, str], Parsed | None],
) -> Iterator[ItemList]:
    """Yield the arrays of an object, each of which says something about all of its items."""
    members = rest.pop(name)
    for group, items in members.items():
        if type(items) is list and items:
            parse = partial(lambda group, item, _: read(item, group), group)
            yield ItemList((*steps, name, group), collection, items, parse, is_group=True)
        else:
            rest.setdefault(name, {})[group] = items


def _typed_node(ids: tuple[str, ...], item: Any, kind: str) -> Parsed | None:
    return read_node(item, ids, kind=kind)


def _named_node(ids: tuple[str, ...], item: Any, name: str | None) -> Parsed | None:
    return read_node(item, ids, id=name)


def _texts(nodes: list[Any], name: str) -> set[str]:
    return {str(it[name]) for it in nodes if type(it) is dict and name in it}
