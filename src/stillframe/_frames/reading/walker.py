"""Walking over live objects breadth first, copying each once and without recursion."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from stillframe._frames.reading.budget import Budget
from stillframe._frames.reading.class_layout import class_attribute
from stillframe._frames.reading.keys import MAX_KEY_CHARACTERS, address_of, key_text
from stillframe._frames.reading.node import (
    ADDRESS,
    OBJECT,
    SET,
    UNREAD,
    VALUE,
    Node,
    Step,
    add_tokens,
    unique_step,
)
from stillframe._frames.reading.readers import Reader, reader_for
from stillframe._frames.reading.scalars import MAX_DECIMAL_BITS

_MAX_KEY_NESTING = 8
_MAX_KEY_VALUES = 100
_BY_ADDRESS = " at 0x"


class Walker:
    """Copies every object that some variables reach. It calls properties to `property_depth`."""

    def __init__(self, budget: Budget, *, property_depth: int = 0) -> None:
        self._budget = budget
        self._property_depth = property_depth
        self._key_nesting = 0

        # Both are keyed by id, since hashing an object or a class can run the program's code.
        self._readers: dict[int, Reader] = {}
        self._nodes: dict[int, Node] = {}
        self._scalars: dict[str | int, Node] = {}

        # The queue keeps every value alive until the walk ends, so that no id is reused.
        self._queue: list[tuple[Node, Any, Reader, int]] = []

    def copy(self, variables: Iterable[tuple[Any, Any]]) -> Node:
        root = Node("frame")
        root.kind = OBJECT
        root.children = {}
        self._add_children(root, variables, 0)

        for node, value, reader, level in self._queue:
            try:
                self._read(node, value, reader, level)
            except Exception as error:  # The object is half built, or another thread changed it.
                node.kind, node.children = UNREAD, {}
                node.unseen = f"reading it raised {type(error).__name__}"

        add_tokens([entry[0] for entry in self._queue])
        self._queue.clear()
        self._nodes.clear()
        return root

    def _add_children(self, parent: Node, items: Iterable[tuple[Any, Any]], level: int) -> None:
        """Add a node for each item. This is the hot loop, so simple keys and values are inlined."""
        children, scalars = parent.children, self._scalars
        is_set = parent.kind == SET

        for key, value in items:
            kind = type(key)
            if is_set or not (
                (kind is str and len(key) <= MAX_KEY_CHARACTERS)
                or (kind is int and key.bit_length() <= MAX_DECIMAL_BITS)
            ):
                key = self._step(parent, key, level)
            if key in children:
                key = unique_step(key, children)

            kind = type(value)
            if (kind is str and len(value) <= MAX_KEY_CHARACTERS) or (
                kind is int and value.bit_length() <= MAX_DECIMAL_BITS
            ):
                node = scalars.get(value)
                if node is None:
                    node = scalars[value] = Node("str" if kind is str else "int", repr(value), 1)
                children[key] = node
            elif kind is float or kind is bool or value is None:
                children[key] = Node(kind.__name__, repr(value), 1)
            else:
                children[key] = self._nodes.get(id(value)) or self._enqueue(value, level)

    def _step(self, parent: Node, key: Any, level: int) -> Step:
        """Return the step for a set's member, or for a key that is not a short str or an int."""
        kind = type(key)
        if (kind is str and len(key) <= MAX_KEY_CHARACTERS) or (
            kind is int and key.bit_length() <= MAX_DECIMAL_BITS
        ):
            return (repr(key),)

        text = self._describe_key(key)
        if parent.kind != SET and _BY_ADDRESS in text:
            # An address says nothing of the key's content, so that becomes a child of its own.
            step = unique_step((f"key {text}",), parent.children)
            parent.children[step] = self._nodes.get(id(key)) or self._enqueue(key, level)
        return (text,)

    def _enqueue(self, value: Any, level: int) -> Node:
        cls = type(value)
        reader = self._readers.get(id(cls))
        if reader is None:
            reader = self._readers[id(cls)] = reader_for(cls)

        node = self._nodes[id(value)] = Node(reader.layout.name)
        node.origin = reader.layout.origin
        self._queue.append((node, value, reader, level))
        return node

    def _read(self, node: Node, value: Any, reader: Reader, level: int) -> None:
        layout, read, base, with_attributes = reader
        if self._key_nesting and read is None and layout.hashed_by_identity:
            node.text = address_of(node.type, value)
            return

        attributes = layout.attributes(value) if with_attributes else []
        if read is None:
            node.kind = OBJECT
            items = self._budget.take(node, attributes, len(attributes))
            attributes = []
        else:
            items = read(node, value, base, self._budget) or []

        if with_attributes and (layout.hides_dict or (read is None and layout.hides_state)):
            node.digest = f"{ADDRESS}{id(value)}"
            node.unseen = f"the state of a {node.type} is not visible without running its code"

        if items:
            node.children = {}
            self._add_children(node, items, level + 1)
        if attributes:
            self._add_extras(node, attributes, "field", level + 1)
        if with_attributes and level < self._property_depth:
            results = [(name, _call(it, value)) for name, it in layout.properties()]
            self._add_extras(node, results, "property", level + 1)

        if node.kind == VALUE and node.children:
            node.kind = OBJECT

    def _add_extras(self, node: Node, items: list[tuple[Any, Any]], scope: str, level: int) -> None:
        before = len(node.children)
        node.children = dict(node.children)
        self._budget.values -= len(items)
        self._add_children(node, items, level)

        added: list[Step] = list(node.children)[before:]
        node.scopes = {**(node.scopes or {}), **dict.fromkeys(added, scope)}

    def _describe_key(self, key: Any) -> str:
        """Return a key's content as text if that identifies the key, or else its address."""
        text = None
        if self._key_nesting < _MAX_KEY_NESTING:
            # Keys inside a key share its budget, so that nesting cannot multiply the work.
            budget = self._budget
            if not self._key_nesting:
                budget = Budget(_MAX_KEY_VALUES, _MAX_KEY_VALUES, budget.bytes)

            walker = Walker(budget)
            walker._readers, walker._key_nesting = self._readers, self._key_nesting + 1
            text = key_text(walker.copy([(0, key)]).children[0])
            self._budget.bytes = budget.bytes

        return text or address_of(class_attribute(type(key), "__name__"), key)


def _call(getter: property, value: object) -> Any:
    try:
        return getter.__get__(value)
    except Exception as error:
        return error.with_traceback(None)
