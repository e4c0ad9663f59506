"""The copy of one value. Nodes form a graph with the sharing and cycles of the original."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

# A name, a position or integer key, or the spelling of any other key in a tuple of one.
Step = str | int | tuple[str]

VALUE = "value"  # No children.
OBJECT = "object"
MAP = "map"
ORDERED_MAP = "ordered map"
SET = "set"
LIST = "list"  # Items are matched by content, since they move.
ARRAY = "array"  # Items are matched by position while the length stays the same.
UNREAD = "unread"  # A limit was reached first. Only the type, and any text, is known.

# Starts a digest that is an address, and so means nothing in another process.
ADDRESS = "@"

_NO_CHILDREN: dict[Step, Node] = {}


class Node:
    """Never changed once its capture has returned.

    Two nodes are the same when `kind`, `type`, `text`, `digest` and all children are, and
    neither has a reason in `unseen`.
    """

    # Class-level defaults keep the common node, a small number or string, cheap to make.
    kind = VALUE
    children = _NO_CHILDREN
    digest = ""  # Stands for content that `text` leaves out.
    unseen = ""  # Why some of the content was not read.
    length: int | None = None  # Set only if a limit left items out.
    scopes: dict[Step, str] | None = None  # For children whose scope the kind does not imply.
    token: int | None = None  # A hint for matching list items.

    def __init__(self, type: str, text: str = "") -> None:
        self.type = type
        self.text = text

    def scope_of(self, step: Step) -> str:
        if self.scopes and step in self.scopes:
            return self.scopes[step]
        return "field" if self.kind == OBJECT else "element"


def free_step(step: Step, taken: dict[Step, Any]) -> Step:
    """`step`, numbered if a sibling has it: two NaN keys, say, or a key and an attribute."""
    if step not in taken:
        return step

    spelling = step[0] if isinstance(step, tuple) else repr(step)
    return (f"{spelling} #{len(taken)}",)


def add_tokens(nearest_first: Sequence[Node]) -> None:
    """Summarise each node's content. A link back toward the root adds little, so cycles end."""
    for node in reversed(nearest_first):
        if node.children:
            parts = [child.token or child.digest or child.text for child in node.children.values()]
            node.token = hash((node.text, *parts))


def to_rows(root: Node) -> list[dict[str, Any]]:
    """The graph as flat JSON data, the root first."""
    nodes = [root]
    numbers = {id(root): 0}
    rows = []

    for node in nodes:
        row = dict(vars(node))
        row.pop("token", None)
        for child in node.children.values():
            if id(child) not in numbers:
                numbers[id(child)] = len(nodes)
                nodes.append(child)

        if "children" in row:
            row["children"] = [(step, numbers[id(it)]) for step, it in node.children.items()]
        if node.scopes is not None:
            row["scopes"] = list(node.scopes.items())
        rows.append(row)
    return rows


def from_rows(rows: list[dict[str, Any]]) -> Node:
    nodes = [Node(row["type"]) for row in rows]
    for node, row in zip(nodes, rows, strict=True):
        for name, value in row.items():
            setattr(node, name, value)

        if "children" in row:
            node.children = {_step(step): nodes[number] for step, number in row["children"]}
        if "scopes" in row:
            node.scopes = {_step(step): scope for step, scope in row["scopes"]}

    add_tokens(nodes)
    return nodes[0]


def _step(data: Any) -> Step:
    return (data[0],) if isinstance(data, list) else data
