"""Reading a frame from any adapter, through `scopes` and `variables` requests."""

import re
from typing import NamedTuple

from stillframe._debug.connection import Body, Connection
from stillframe._debug.errors import DebugError
from stillframe._frames.reading.budget import Budget
from stillframe._frames.reading.node import (
    ARRAY,
    OBJECT,
    UNREAD,
    Node,
    Step,
    add_tokens,
    unique_step,
)
from stillframe._frames.reading.secret_names import MASK, looks_secret

# These limits are needed because each object costs a request, and a wild pointer leads anywhere.
_LEVELS_BELOW_DEPTH = 3
_MAX_REQUESTS = 2000
_PAGE_ITEMS = 1000

_POSITION = re.compile(r"\[(\d+)\]|(\d+)")
_POINTER = re.compile(r"0x[0-9a-fA-F]+")
_NULL = re.compile(r"(0x0+|nullptr|NULL|nil)$")
_LOCATION = re.compile(r" (@|at) 0x[0-9a-fA-F]+")
_INCOMPLETE = re.compile(
    r"""["']\.\.\.$|\.\.\.\+\d+ more|^<(error|optimized out|.*(not |un)available)|^\(unreadable"""
)
_LABEL = re.compile(r"(\w+)[\"']?\s*[:=]")
_TEXT_POINTER = re.compile(r"(?<!signed )\b(char|char\d+_t|wchar_t)( const)? \*(const)?$")
_RECEIVERS = ("this", "self")


class _Unexpanded(NamedTuple):
    node: Node
    row: Body
    level: int


def read_native_frame(connection: Connection, frame_id: int, depth: int) -> Node:
    return _FrameReader(connection, depth).frame(frame_id)


class _FrameReader:
    def __init__(self, connection: Connection, depth: int) -> None:
        self._connection = connection
        self._max_level = depth + _LEVELS_BELOW_DEPTH
        self._budget = Budget(max_bytes=0)
        self._requests = 0
        self._queue: list[_Unexpanded] = []
        self._shared: dict[object, Node] = {}

    def frame(self, frame_id: int) -> Node:
        root = Node("frame")
        root.kind, root.children, root.scopes = OBJECT, {}, {}

        scopes = self._connection.request("scopes", {"frameId": frame_id})["scopes"]
        for scope in [it for it in scopes if _scope_name(it)] or scopes[:1]:
            for row in self._children_of(root, scope):
                step = self._add(root, row["name"], row, 0)
                root.scopes[step] = "this" if step in _RECEIVERS else _scope_name(scope) or "local"

        for entry in self._queue:
            self._expand(*entry)
        add_tokens([entry.node for entry in self._queue])
        return root

    def _add(self, parent: Node, step: Step, row: Body, level: int) -> Step:
        step = unique_step(step, parent.children)
        parent.children[step] = self._node(row, level)
        return step

    def _node(self, row: Body, level: int) -> Node:
        text = _LOCATION.sub("", row.get("value", ""))
        node = Node(row.get("type", ""), text)
        if _INCOMPLETE.search(text):
            node.unseen = "the debugger did not give the whole value"

        # Expanding a `char *` would give only the first character of the text that it shows.
        is_pointer = _POINTER.match(text)
        is_string = is_pointer and text.endswith(('"', '"...'))
        if _NULL.match(text):
            return node
        if not row.get("variablesReference") or is_string:
            _mark_if_length_unknown(node)
            return node

        identity = (node.type, text) if is_pointer else row["variablesReference"]
        if identity not in self._shared:
            self._shared[identity] = node
            self._queue.append(_Unexpanded(node, row, level))
        return self._shared[identity]

    def _expand(self, node: Node, row: Body, level: int) -> None:
        if level > self._max_level:
            return _leave_unread(node, "it is too far below the depth; ask for a greater one")
        if self._requests >= _MAX_REQUESTS:
            return _leave_unread(node, f"one snapshot opens at most {_MAX_REQUESTS:,} objects")

        try:
            rows = self._children_of(node, row)
        except DebugError as error:
            if error.code != "REQUEST_FAILED":
                raise
            return _leave_unread(node, str(error))
        if not rows:
            return _mark_if_length_unknown(node)

        # Keep only an address or a string. Other text repeats what the children say in full.
        if pointer := _POINTER.match(node.text):
            node.text = pointer[0]
        elif not node.text.startswith('"'):
            node.text = ""

        # A pointer to a struct lists its fields. Other pointers list `*name`, and may be arrays.
        if rows[0]["name"].startswith("*"):
            _mark_if_length_unknown(node)

        steps = [_step(it["name"]) for it in rows]
        node.kind = ARRAY if 0 in steps else OBJECT
        node.children = {}
        for step, child in zip(steps, rows, strict=True):
            self._add(node, step, child, level + 1)
        return None

    def _children_of(self, node: Node, container: Body) -> list[Body]:
        reference = container["variablesReference"]
        length = container.get("indexedVariables") or 0
        if length <= _PAGE_ITEMS:
            return self._take(node, self._fetch(reference), length)

        named = self._fetch(reference, filter="named") if container.get("namedVariables") else []
        wanted = min(length, self._budget.max_items, max(0, self._budget.values))
        items: list[Body] = []
        while len(items) < wanted:
            count = min(_PAGE_ITEMS, wanted - len(items))
            page = self._fetch(reference, filter="indexed", start=len(items), count=count)
            if not page:
                break
            items += page
        return named + self._take(node, items, length)

    def _take(self, node: Node, rows: list[Body], length: int) -> list[Body]:
        if len(rows) < length:
            node.unseen = f"the debugger gave only {len(rows):,} of {length:,} items"
            node.length = length
        return self._budget.take(node, rows, max(length, len(rows)))

    def _fetch(self, reference: int, **paging: object) -> list[Body]:
        self._requests += 1
        answer = self._connection.request("variables", {"variablesReference": reference, **paging})
        rows: list[Body] = answer.get("variables") or []
        return rows


def _scope_name(scope: Body) -> str | None:
    """Return "argument" or "local" for a scope, or None for globals, registers and the like."""
    words = f"{scope.get('presentationHint', '')} {scope['name']}".lower()
    if "argument" in words or "parameter" in words:
        return "argument"
    return "local" if "local" in words else None


def _step(name: str) -> Step:
    if position := _POSITION.fullmatch(name):
        return int(position[1] or position[2])
    return (name[1:-1],) if name.startswith("[") and name.endswith("]") else name


def _mark_if_length_unknown(node: Node) -> None:
    """Mark a pointer as partly read, since it may point to an array. C strings are exempt."""
    is_pointer = _POINTER.match(node.text) and "*" in node.type and "(" not in node.type
    if is_pointer and not _TEXT_POINTER.search(node.type):
        node.unseen = "how many elements are behind this pointer is not known"


def _leave_unread(node: Node, reason: str) -> None:
    node.kind, node.unseen = UNREAD, reason

    # Only the adapter's summary of the fields is left, so one secret field masks all of it.
    if any(map(looks_secret, _LABEL.findall(node.text))):
        node.text = MASK
