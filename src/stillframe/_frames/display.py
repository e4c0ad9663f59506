"""Short display text and paths for nodes. Comparison never uses this text."""

from stillframe._frames.reading.node import ARRAY, LIST, OBJECT, SET, UNREAD, Node, Step
from stillframe._frames.reading.secret_names import MASK, holds_secret
from stillframe._values.paths import child_path

WIDTH = 120
_MAX_LEVELS = 3
_CONTEXT_CHARACTERS = 30
_BRACKETS = {LIST: ("[", "]"), ARRAY: ("[", "]"), OBJECT: ("(", ")")}
_TYPES_WITH_LITERALS = ("list", "tuple", "dict", "set")


def step_path(parent: str, step: Step) -> str:
    return f"{parent}[{step[0]}]" if isinstance(step, tuple) else child_path(parent, step)


def step_name(step: Step) -> str:
    return step if isinstance(step, str) else step_path("", step)


def printable(text: str) -> str:
    """Escape the characters that could move a terminal's cursor or break a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def encodable(text: str, stream: object) -> str:
    """Escape the characters that a stream's encoding lacks, so that printing cannot fail."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def display(node: Node, *, mask: bool) -> str:
    return printable(_render(node, mask, WIDTH, _MAX_LEVELS))


def display_both(old: Node, new: Node, *, mask: bool) -> tuple[str, str]:
    """Return display text for two nodes. Long texts start shortly before their first difference."""
    if not old.children and not new.children and max(len(old.text), len(new.text)) > WIDTH:
        pairs = enumerate(zip(old.text + "\0", new.text + "\0", strict=False))
        start = next((index for index, (a, b) in pairs if a != b), 0) - _CONTEXT_CHARACTERS
        if start > 0:
            before, after = (printable(_cut("…" + it.text[start:], WIDTH)) for it in (old, new))
            return before, after
    return display(old, mask=mask), display(new, mask=mask)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width, _CONTEXT_CHARACTERS)] + "…"


def _render(node: Node, mask: bool, width: int, levels: int) -> str:
    # A sequence's `text` only names the type of its elements, so show the elements instead.
    if node.text and node.kind not in (LIST, ARRAY):
        return _cut(node.text, width)
    if node.kind == UNREAD or (node.unseen and not node.children):
        return f"<{node.type}>"
    return _with_children(node, mask, width, levels)


def _with_children(node: Node, mask: bool, width: int, levels: int) -> str:
    parts = []
    for step, child in node.children.items():
        if width <= 0 or not levels:
            break

        is_masked = mask and holds_secret(node, step)
        text = MASK if is_masked else _render(child, mask, width, levels - 1)
        parts.append(_label(node, step) + text)
        width -= len(parts[-1]) + len(", ")

    if node.kind == SET:
        parts.sort()
    if len(parts) < (node.length or len(node.children)):
        parts.append("…")
    return _enclose(node, parts)


def _label(node: Node, step: Step) -> str:
    if node.kind == OBJECT or (node.kind in (LIST, ARRAY) and isinstance(step, str)):
        return f"{step_name(step)}="
    if node.kind in (LIST, ARRAY, SET):
        return ""
    return f"{step[0] if isinstance(step, tuple) else repr(step)}: "


def _enclose(node: Node, parts: list[str]) -> str:
    inside = ", ".join(parts)
    if node.type == "tuple":
        return f"({inside},)" if len(node.children) == 1 else f"({inside})"
    if node.kind == SET and not parts:
        return f"{node.type}()"

    opening, closing = _BRACKETS.get(node.kind, ("{", "}"))
    enclosed = opening + inside + closing
    if node.kind == OBJECT:
        return node.type + enclosed
    if node.type in _TYPES_WITH_LITERALS or node.type.endswith("]"):
        return enclosed
    return f"{node.type}({enclosed}, {node.text})" if node.text else f"{node.type}({enclosed})"
