"""Spelling a dict key or set member, so that equal ones meet in two captures."""

from __future__ import annotations

from stillframe._frames.reading.masking import holds_secret
from stillframe._frames.reading.node import ARRAY, SET, Node
from stillframe._frames.reading.scalars import digest_of

MAX_KEY_CHARACTERS = 200
_MAX_PARTS = 100
_DIGEST_CHARACTERS = 16
_SHA256_DIGITS = 64


class _Unspellable(Exception):
    pass


def address_of(type_name: str, value: object) -> str:
    return f"<{type_name} at {id(value):#x}>"


def spell_key(node: Node) -> str | None:
    """None for a key that is too intricate, was not read whole, or holds a secret."""
    try:
        text = _spell(node, [])
    except _Unspellable:
        return None

    if len(text) <= MAX_KEY_CHARACTERS:
        return text
    digest = digest_of(text.encode(errors="surrogatepass"))
    return f"{text[:MAX_KEY_CHARACTERS]}… {digest[:_DIGEST_CHARACTERS]}"


def _spell(node: Node, spelled: list[Node]) -> str:
    spelled.append(node)
    if node.unseen or len(spelled) > _MAX_PARTS:
        raise _Unspellable
    if node.text and (not node.children or node.text.startswith("<class ")):
        return f"{node.text} {node.digest}" if len(node.digest) == _SHA256_DIGITS else node.text

    parts = []
    for step, child in node.children.items():
        if type(step) is not int and holds_secret(node, step):
            raise _Unspellable
        text = _spell(child, spelled)
        parts.append(text if node.kind in (ARRAY, SET) else f"{step}={text}")

    if node.kind == SET:
        return f"{{{', '.join(sorted(parts))}}}"
    if node.kind == ARRAY:
        return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"
    head = node.text or node.type
    return f"{head}({', '.join(parts)})"
