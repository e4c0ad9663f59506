"""Converting a dict key or set member to text, so that equal ones match across captures."""

from __future__ import annotations

from stillframe._frames.reading.node import ARRAY, SET, Node
from stillframe._frames.reading.scalars import sha256_hex
from stillframe._frames.reading.secret_names import holds_secret

MAX_KEY_CHARACTERS = 200
_MAX_PARTS = 100
_DIGEST_CHARACTERS = 16
_SHA256_DIGITS = 64


class _NoText(Exception):
    pass


def address_of(type_name: str, value: object) -> str:
    return f"<{type_name} at {id(value):#x}>"


def key_text(node: Node) -> str | None:
    """Return a key as text, or None if it is too complex, was cut short, or holds a secret."""
    try:
        text = _to_text(node, [])
    except _NoText:
        return None

    if len(text) <= MAX_KEY_CHARACTERS:
        return text
    digest = sha256_hex(text.encode(errors="surrogatepass"))
    return f"{text[:MAX_KEY_CHARACTERS]}… {digest[:_DIGEST_CHARACTERS]}"


def _to_text(node: Node, visited: list[Node]) -> str:
    visited.append(node)
    if node.unseen or len(visited) > _MAX_PARTS:
        raise _NoText
    if node.text and (not node.children or node.text.startswith("<class ")):
        return f"{node.text} {node.digest}" if len(node.digest) == _SHA256_DIGITS else node.text

    parts = []
    for step, child in node.children.items():
        if type(step) is not int and holds_secret(node, step):
            raise _NoText
        text = _to_text(child, visited)
        parts.append(text if node.kind in (ARRAY, SET) else f"{step}={text}")

    if node.kind == SET:
        return f"{{{', '.join(sorted(parts))}}}"
    if node.kind == ARRAY:
        return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"
    head = node.text or node.type
    return f"{head}({', '.join(parts)})"
