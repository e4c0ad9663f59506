"""The names under which records hold what GraphML has besides nodes, edges and data."""

from stillframe._records.record import Fields
from stillframe._sources.files.attributes import GRAPH_ATTRIBUTES, Convention

NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
CONVENTION = Convention()

HYPEREDGES = "hyperedges"
KEYS = "keys"

# Followed by a tag: the list of such children. Followed by "@" and a name: an XML attribute.
PREFIX = "graphml:"
ATTRIBUTE = "graphml:@"
DESCRIPTION = "graphml:desc"
TEXT = "graphml:#text"
REPEATED = "graphml:#repeated"
PARENT = "graphml:#parent"
NESTED = "graphml:#nested"
GRAPH_NUMBER = "graphml:#graph"
XML = "graphml:xml"

YFILES = "yfiles:"
DEFAULT = "default"
USUAL_GRAPH_ID = "G"

# The attribute that marks a key whose text is a value in tagged JSON.
JSON_MARK = "stillframe.type"

KEY_STRUCTURE = ("id", "for", "attr.name", "attr.type", JSON_MARK)
EDGE_STRUCTURE = ("id", "source", "target", "directed")

BOOLEANS = {"true": True, "1": True, "false": False, "0": False}

MAX_ELEMENT_NESTING = 64

_SOURCE_PORT, _TARGET_PORT = ATTRIBUTE + "sourceport", ATTRIBUTE + "targetport"
_OTHER_PORT = {_SOURCE_PORT: _TARGET_PORT, _TARGET_PORT: _SOURCE_PORT}
_KINDS = {
    "boolean": "boolean",
    "int": "long",
    "integer": "long",
    "long": "long",
    "float": "double",
    "double": "double",
}


def kind_of_key(attributes: dict[str, str]) -> str:
    """Return how a key's values are parsed: as "boolean", "long", "double", "string" or "json"."""
    if attributes.get(JSON_MARK) == "json":
        return "json"
    if "attr.list" in attributes:
        return "string"
    return _KINDS.get(attributes.get("attr.type", "").lower(), "string")


def with_ports_swapped(fields: Fields) -> Fields:
    """Return an edge's fields for its ends in the other order. Each port stays with its end."""
    return {_OTHER_PORT.get(name, name): value for name, value in fields.items()}


def graph_key(number: int) -> str:
    """Return the record key for the attributes of a document's graph, counted from 1."""
    return GRAPH_ATTRIBUTES if number == 1 else f"{GRAPH_ATTRIBUTES} {number}"
