"""The JSON that Neo4j's `apoc.export.json` writes, in its four layouts."""

import re

from stillframe._sources.files.apoc.reader import read
from stillframe._sources.files.apoc.writer import OPTIONS, write
from stillframe._sources.files.interface import FileFormat, InputFile, on_use
from stillframe._sources.files.json_stream import first_fields, head_text

_starts_with_nodes = re.compile(r'\{\s*"(nodes|rels)"\s*:').match
_find_node = re.compile(r'"type"\s*:\s*"(node|relationship)"').search
_find_node_line = re.compile(r'\n\{"type": ?"node", ?"id":').search
_find_own_field = re.compile(r'"(labels|start)"\s*:').search


def _recognises(file: InputFile) -> int:
    first = first_fields(file)
    if first.get("type") in ("node", "relationship") and first.keys() & {"id", "start"}:
        return 3
    if first.keys() == {"nodes", "rels"}:
        return 3

    # In a large file the head ends among the nodes.
    head = head_text(file)
    is_cut_short = list(first.values()) == [None] and _starts_with_nodes(head)
    if is_cut_short and _find_node(head) and _find_own_field(head):
        return 3

    # If the first line is damaged, match on a later one, so that the reader can report it.
    return int(bool(_find_node_line(head)))


FORMAT = FileFormat(
    name="apoc",
    recognises=_recognises,
    read=read,
    write=write,
    splice=on_use(f"{__name__}.splicer", "splice"),
    options=OPTIONS,
)
