"""Reading a node-link document as records.

A link's meaning depends on the nodes and on the flags `directed` and `multigraph`. Where any of
those comes after the links, the links are read in a second pass.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._records.keys import id_of
from stillframe._records.record import Fields, Record
from stillframe._records.spill import SpillMap
from stillframe._sources import stored_hints
from stillframe._sources.files.attributes import (
    DISCRIMINATOR,
    DOCUMENT_ATTRIBUTES,
    GRAPH_ATTRIBUTES,
    AttributeReader,
    Convention,
    graph_record,
)
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_stream import JsonStream, open_json
from stillframe._sources.files.networkx_json import FLAGS, may_have_flags
from stillframe._sources.files.node_link.positions import Positions

OPTIONS = {
    "id": "The field that holds a node's id, if not `id`.",
    "endpoints": "Whether a link's numbers are an `id` or a `position` in the list of nodes.",
    "keys": "With `keep`, a multigraph's whole-number keys are data, not counters.",
}
LINKS = ("links", "edges")

_CHOICES = {"endpoints": ("id", "position"), "keys": ("keep",)}


def convention(id_field: str, *, is_multigraph: bool = True) -> Convention:
    structure = ("source", "target", "directed")
    return Convention(
        entity_structure=(id_field,),
        relationship_structure=(*structure, "key") if is_multigraph else structure,
    )


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for name, choices in _CHOICES.items():
        if reading.options.get(name, choices[0]) not in choices:
            raise InvalidInput(f"The option {name} can be {' or '.join(choices)}.")

    for file in files:
        with closing(Positions()) as positions, closing(SpillMap()) as names:
            yield from _NodeLinkReader(file, reading, positions, names).records()


def link_record(
    source: Any,
    target: Any,
    link: Fields,
    attributes: AttributeReader,
    flags: Mapping[str, bool],
    keeps_keys: bool,
) -> Record:
    """Return the record of a link whose ends have been taken out."""
    directed = flags.get("directed", True)
    if "directed" in link and type(link["directed"]) is bool:
        directed = link.pop("directed")

    counter = None
    if (key := link.get("key")) is not None and flags.get("multigraph"):
        if type(key) is int and not keeps_keys:
            counter = link.pop("key")
        elif DISCRIMINATOR not in link:
            link[DISCRIMINATOR] = link.pop("key")
    return attributes.relationship(source, target, link, directed, counter)


class _NodeLinkReader:
    """Reads one file. `names` counts how often each name has been used in place of an id."""

    def __init__(
        self, file: InputFile, reading: Reading, positions: Positions, names: SpillMap
    ) -> None:
        self._file = file
        self._reading = reading
        self._layout = reading.layout
        self._id_field = reading.options.get("id", "id")
        self._endpoints = reading.options.get("endpoints")
        self._positions = positions
        self._names = names
        self._flags: dict[str, bool] = {}
        self._lowest_id: int | None = None
        self._has_ids = False

    def records(self) -> Iterator[Record]:
        seen: set[str] = set()
        postponed: set[str] = set()
        others: Fields = {}

        with open_json(self._file) as stream:
            for name in stream.names(seen):
                seen.add(name)

                if name == "nodes":
                    yield from self._nodes(stream)
                elif name not in LINKS:
                    self._note(name, stream, others)
                elif "nodes" in seen and not may_have_flags(self._file, {*FLAGS} - seen):
                    yield from self._links(name, stream)
                else:
                    postponed.add(name)
                    stream.skip()
            stream.expect_end()

        if "nodes" not in seen:
            raise self._file.error("there is no list of `nodes` at the top of the JSON")
        if postponed:
            yield from self._second_pass(postponed)
        if not seen & {*LINKS} and any(type(value) is list for value in others.values()):
            self._reading.warn(f"{self._file.name} has no `links` or `edges`, so no relationships.")

        self._layout["flags"] = self._flags
        if type(others.get("graph")) is dict or others.get("graph") == []:
            self._layout["has_graph"] = True
            yield from graph_record(GRAPH_ATTRIBUTES, others.pop("graph"))
        yield from graph_record(DOCUMENT_ATTRIBUTES, others)

    def _note(self, name: str, stream: JsonStream, others: Fields) -> None:
        value = stream.value()
        if name not in FLAGS:
            others[name] = value
        elif value in (True, False):
            self._flags[name] = bool(value)
        else:
            raise stream.error(f"`{name}` is {value!r:.40}, not true or false")

    def _second_pass(self, postponed: set[str]) -> Iterator[Record]:
        with open_json(self._file) as stream:
            for name in stream.names():
                if name not in postponed:
                    stream.skip()
                    continue

                yield from self._links(name, stream)
                postponed.remove(name)
                if not postponed:
                    return

    def _nodes(self, stream: JsonStream) -> Iterator[Record]:
        if stream.peek() != "[":
            raise stream.error("`nodes` is not a list")

        attributes = AttributeReader(convention(self._id_field), self._layout)
        id_field, entity, note_position = self._id_field, attributes.entity, self._positions.append
        for position, node in enumerate(stream.items()):
            if type(node) is not dict:
                if type(node) not in (str, int):
                    raise stream.error(f"a node must be an object, and {node!r:.40} is not")
                node = {id_field: node}

            if id_field in node:
                id = node.pop(id_field)
                self._has_ids = True
                if type(id) is int and (self._lowest_id is None or id < self._lowest_id):
                    self._lowest_id = id
            elif "id" in self._reading.options:
                raise stream.error(f"a node has no {self._id_field!r}")
            else:
                id = self._stand_in_id(node, position)

            record = entity(id, node)
            if self._lowest_id is None or self._endpoints == "position":
                note_position(record.key)
            yield record

    def _stand_in_id(self, node: Fields, position: int) -> Any:
        """Return a missing id's stand-in: the name, numbered if repeated, or the position."""
        self._layout["lacks_ids"] = True
        name = node.get("name")
        if type(name) is not str:
            self._reading.warn(
                f"{self._file.name}: nodes with no `id` or `name` are identified by position; "
                + stored_hints.NAME_THE_ID
            )
            return position

        ordinal = (self._names.get(name) or 0) + 1
        self._names[name] = ordinal
        return name if ordinal == 1 else [name, ordinal]

    def _links(self, name: str, stream: JsonStream) -> Iterator[Record]:
        if stream.peek() != "[":
            raise stream.error(f"`{name}` is not a list")

        self._layout["links"] = name
        has_keys = self._flags.get("multigraph", False)
        keeps_keys = "keys" in self._reading.options
        rule = convention(self._id_field, is_multigraph=has_keys)
        attributes = AttributeReader(rule, self._layout)

        for link in stream.items():
            source, target = self._take_ends(link, stream)
            yield link_record(source, target, link, attributes, self._flags, keeps_keys)

    def _take_ends(self, link: Any, stream: JsonStream) -> tuple[Any, Any]:
        if type(link) is not dict:
            raise stream.error(f"a link must be an object, and {link!r:.40} is not")

        if "source" in link and "target" in link:
            source, target = link.pop("source"), link.pop("target")
        elif "from" in link and "to" in link:
            source, target = link.pop("from"), link.pop("to")
            self._layout["ends"] = ["from", "to"]
        else:
            raise stream.error(
                "a link needs `source` and `target`, or `from` and `to`",
                hint="`format='json-graph'` reads other names.",
            )

        if type(source) is str and type(target) is str:
            return source, target
        return self._id_at(source), self._id_at(target)

    def _id_at(self, end: Any) -> Any:
        if type(end) is dict and self._id_field in end:
            self._reading.warn(
                f"{self._file.name}: links hold copies of their nodes, of which the id is read."
            )
            return end[self._id_field]
        if type(end) is not int or self._endpoints == "id":
            return end

        if self._lowest_id is not None and self._endpoints is None:
            if 0 <= end < self._lowest_id:
                self._reading.warn(
                    f"{self._file.name}: a link's end is below every node's id. If links give "
                    f"positions in the list of nodes, {stored_hints.LINK_BY_POSITION}"
                )
            return end

        key = self._positions.key_at(end)
        if key is None:
            return end
        if self._has_ids and self._endpoints is None and key.isdecimal() and key != str(end):
            raise self._file.error(
                f"ids are digits in quotes, so a link's end {end} may be an id or a position",
                hint="Spell them alike, or choose with"
                " `options={'endpoints': 'id'}` or `position`.",
            )

        self._layout["by_position"] = True
        return id_of(key)
