"""Frame snapshots as records, so that a repository can compare one run with another."""

import re
from ast import literal_eval
from typing import Any

from stillframe._frames.display import display, step_path
from stillframe._frames.reading.masking import MASK, holds_secret
from stillframe._frames.reading.node import ADDRESS, ARRAY, LIST, SET, VALUE, Node, Step, free_step
from stillframe._frames.snapshot import FrameSnapshot

COLLECTION = "variables"

_NOT_COMPARED = "(not compared)"
_MAX_LISTED = 50
# Keeps records well inside the limit on nesting.
_MAX_LEVELS = 100
_ADDRESS_IN_KEY = re.compile(r" at 0x[0-9a-f]+>")
_CONSTANTS = {"None": None, "True": True, "False": False}


def to_records(snapshot: FrameSnapshot) -> dict[str, dict[str, Any]]:
    """One record for each variable, with all that was read of it, whatever the depth."""
    root = snapshot._root
    writer = _Writer(mask=snapshot._mask)
    records = {}
    for step, node in root.children.items():
        writer.start_variable()
        name = step_path("", step)
        records[_text(name)] = {"type": _text(node.type), "value": writer.child(root, step, "", 0)}

    # The label makes this record differ between runs, so that a diff always shows it.
    if paths := writer.not_compared:
        listed = ", ".join(paths[:_MAX_LISTED]) + (", …" if paths[_MAX_LISTED:] else "")
        records[_NOT_COMPARED] = {"value": _text(f"{listed} (in {snapshot.label})")}
    return records


class _Writer:
    def __init__(self, *, mask: bool) -> None:
        self._mask = mask
        self._paths: dict[Node, str] = {}
        self.not_compared: list[str] = []

    def start_variable(self) -> None:
        self._paths.clear()

    def child(self, parent: Node, step: Step, parent_path: str, level: int) -> Any:
        node, path = parent.children[step], _portable(step_path(parent_path, step))
        if self._mask and holds_secret(parent, step):
            self.not_compared.append(path)
            return MASK

        is_too_deep = level >= _MAX_LEVELS and node.children
        if node.unseen or is_too_deep:
            self.not_compared.append(path)
        if is_too_deep:
            return f"<{_text(node.type)}>"
        if not node.children:
            return _leaf(node)
        if node in self._paths:
            return f"<same as {self._paths[node]}>"

        self._paths[node] = path
        return self._container(node, path, level + 1)

    def _container(self, node: Node, path: str, level: int) -> Any:
        # A set's own order differs from one process to the next.
        steps = sorted(node.children, key=str) if node.kind == SET else list(node.children)
        values = [self.child(node, step, path, level) for step in steps]
        if node.type == "list" and node.kind == LIST:
            return values

        fields: dict[Step, Any] = {}
        if node.type != "dict":
            fields["(type)"] = _text(f"{node.type} {node.text}".strip())
        if node.kind == SET:
            fields["members"] = sorted(values, key=repr)
            return fields

        for step, value in zip(steps, values, strict=True):
            if type(step) is int and node.kind in (LIST, ARRAY):
                fields.setdefault("(items)", []).append(value)
            else:
                name = _text(step) if isinstance(step, str) else _portable(step_path("", step))
                fields[free_step(name, fields)] = value
        return {key[0] if isinstance(key, tuple) else key: it for key, it in fields.items()}


def _leaf(node: Node) -> Any:
    """A number, constant or empty container as itself, and anything else as its exact spelling."""
    if node.type in ("NoneType", "bool") and node.text in _CONSTANTS:
        return _CONSTANTS[node.text]
    if node.type == "int" and node.text.lstrip("-").isdecimal():
        return int(node.text)
    if node.type == "float" and node.text and node.kind == VALUE:
        return float(node.text)
    if node.type in ("list", "dict") and not node.unseen:
        return [] if node.type == "list" else {}
    if node.type == "str" and node.text and not node.digest:
        return _text(literal_eval(node.text))

    text = node.text if node.text and node.kind not in (LIST, ARRAY) else display(node, mask=True)
    spelled = {"(type)": _text(node.type), "value": _text(text)}
    is_portable = node.digest and not node.digest.startswith(ADDRESS)
    return spelled | {"digest": _text(node.digest)} if is_portable else spelled


def _portable(path: str) -> str:
    return _text(_ADDRESS_IN_KEY.sub(">", path))


def _text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
