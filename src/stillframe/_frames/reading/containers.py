"""Readers for values that hold others. Each returns its children's keys and live values."""

from __future__ import annotations

import gc
from contextlib import suppress
from typing import Any

from stillframe._frames.reading.budget import Budget
from stillframe._frames.reading.class_layout import class_attribute
from stillframe._frames.reading.node import (
    ADDRESS,
    ARRAY,
    LIST,
    MAP,
    OBJECT,
    ORDERED_MAP,
    SET,
    Node,
)

Items = list[tuple[Any, Any]]


def read_list(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    node.kind = LIST
    return budget.take(node, enumerate(base.__iter__(value)), base.__len__(value))


def read_deque(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    limit = base.maxlen.__get__(value)
    node.text = "" if limit is None else f"maxlen={limit}"
    return read_list(node, value, base, budget)


def read_typed_array(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    node.text = repr(base.typecode.__get__(value))
    return read_list(node, value, base, budget)


def read_tuple(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    items = read_list(node, value, tuple, budget)
    node.kind = ARRAY

    names = None if type(value) is tuple else _field_names(type(value))
    if names is None or len(names) != len(items):
        return items

    node.kind = OBJECT
    return [(names[index], item) for index, item in items]


def _field_names(cls: type) -> tuple[str, ...] | None:
    for base in class_attribute(cls, "__mro__"):
        names = class_attribute(base, "__dict__").get("_fields")
        if type(names) is tuple and all(type(name) is str for name in names):
            return names
    return None


def read_dict(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    node.kind = MAP
    return budget.take(node, dict.items(value), dict.__len__(value))


def read_ordered_dict(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    # Iterating in order hashes every key. For other key types, that could run the program's code.
    if all(type(key) is str or type(key) is int for key in dict.keys(value)):
        node.kind = ORDERED_MAP
        return budget.take(node, base.items(value), dict.__len__(value))

    node.unseen = "its order is not visible without hashing its keys"
    return read_dict(node, value, dict, budget)


def read_set(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    node.kind = SET
    members = budget.take(node, base.__iter__(value), base.__len__(value))
    return [(member, member) for member in members]


def read_view(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    """Read a mappingproxy or a dict view. Only the garbage collector can reach its mapping."""
    node.kind = OBJECT
    return [("mapping", mapping) for mapping in gc.get_referents(value)]


def read_exception(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    node.kind = OBJECT
    items = [("args", base.args.__get__(value))]
    cause, context = base.__cause__.__get__(value), base.__context__.__get__(value)
    if cause is not None:
        items.append(("__cause__", cause))
    if context is not None and context is not cause:
        items.append(("__context__", context))
    return items


def read_function(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    """Read a function's code, attributes and defaults, and the variables that it closes over."""
    code = value.__code__
    node.kind = OBJECT
    node.text = f"<function {value.__qualname__}, line {code.co_firstlineno}>"
    node.digest = f"{ADDRESS}{id(code)} {hash(code.co_code)}"

    items: Items = list(dict.items(value.__dict__))
    for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not bound yet.
            items.append((name, cell.cell_contents))

    # Defaults go under their parameters' names, so that secret ones are masked.
    parameters = reversed(code.co_varnames[: code.co_argcount])
    defaults = list(tuple.__iter__(value.__defaults__)) if value.__defaults__ is not None else []
    items += zip(parameters, reversed(defaults), strict=False)
    if value.__kwdefaults__ is not None:
        items += dict.items(value.__kwdefaults__)
    return items


def read_method(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    node.kind = OBJECT
    return [("__func__", value.__func__), ("__self__", value.__self__)]


def read_built_in(node: Node, value: Any, base: Any, budget: Budget) -> Items:
    node.kind = OBJECT
    node.text = f"<built-in {value.__name__}>"
    return [("__self__", value.__self__)]
