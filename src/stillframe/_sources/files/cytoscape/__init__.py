"""Cytoscape's JSON, as written by Cytoscape.js, the desktop program and networkx."""

import re

from stillframe._sources.files.interface import FileFormat, InputFile, on_use
from stillframe._sources.files.json_stream import first_fields, head_text

_find_elements = re.compile(
    r'"elements"\s*:\s*(?:\{\s*(?:"(?:nodes|edges)"|\})|\[\s*(?:\{\s*"(?:data|group)"|\]))'
).search
_starts_with_element = re.compile(
    r'(?:\{\s*"(?:nodes|edges)"\s*:\s*)?\[\s*\{\s*'
    r'(?:"group"\s*:\s*"(?:nodes|edges)"\s*,\s*)?"data"\s*:\s*\{'
).match


def _recognises(file: InputFile) -> int:
    head = head_text(file)
    if not head.startswith(("{", "[")):
        return 0

    fields = first_fields(file)
    if "elements" in fields and "nodes" not in fields:
        return 3 if _find_elements(head) else int(file.suffix == ".cyjs")
    if _starts_with_element(head) and not _has_own_id(fields):
        return 3
    return int(file.suffix == ".cyjs")


def _has_own_id(fields: dict[str, object]) -> bool:
    """Return whether the first node has a top-level `id`, as it does in node-link JSON."""
    nodes = fields.get("nodes")
    return "id" in (
        nodes[0] if type(nodes) is list and nodes and type(nodes[0]) is dict else fields
    )


FORMAT = FileFormat(
    name="cytoscape",
    recognises=_recognises,
    read=on_use(f"{__name__}.reader", "read"),
    write=on_use(f"{__name__}.writer", "write"),
    splice=on_use(f"{__name__}.splicer", "splice"),
    suffixes=(".cyjs",),
)
